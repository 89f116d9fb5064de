//! The benchmark: each family of scenes on each back end, at increasing sizes, until time or memory runs out.

use super::budget::{self, Budget};
use super::crossover::{Crossover, Point};
use super::device::Adapter;
use super::machine;
use super::plan::Plan;
use super::sample::{MIN_TIMED_STEPS, Sample};
use super::supervisor::Supervisor;
use super::task::{Side, Status, Task};
use serde::Serialize;

/// Host memory per body outside the simulation's buffers: its description, its records and their uploads.
const HOST_BYTES_PER_BODY: f64 = 2500.0;
/// The fraction of the free memory that one size may use.
const MEMORY_FRACTION: f64 = 0.8;

struct Family {
    name: &'static str,
    summary: &'static str,
    /// The N of each scene `name:N`.
    sizes: [u32; 9],
    bodies_per_n: u32,
    /// Steps until the bodies have landed and the buffers have grown.
    warm_up_steps: u32,
}

const FAMILIES: [Family; 2] = [
    Family {
        name: "walls",
        summary: "stacked boxes at rest",
        sizes: [2, 6, 18, 54, 181, 545, 1818, 5454, 18_181],
        bodies_per_n: 55,
        warm_up_steps: 5,
    },
    Family {
        name: "mixed",
        summary: "a pile of spheres, capsules and boxes that has just been poured",
        sizes: [100, 300, 1000, 3000, 10_000, 30_000, 100_000, 300_000, 1_000_000],
        bodies_per_n: 1,
        warm_up_steps: 300,
    },
];

#[derive(Serialize)]
pub struct Benchmark {
    pub family: &'static str,
    pub summary: &'static str,
    pub crossover: Crossover,
    pub sizes: Vec<Size>,
}

#[derive(Serialize)]
pub struct Size {
    pub scene: String,
    pub body_count: u32,
    /// `None` on a machine with no GPU.
    pub gpu: Option<Status<Sample>>,
    pub cpu: Option<Status<Sample>>,
}

impl Size {
    pub fn status(&self, side: Side) -> Option<&Status<Sample>> {
        if side == Side::Gpu { self.gpu.as_ref() } else { self.cpu.as_ref() }
    }

    pub fn sample(&self, side: Side) -> Option<&Sample> {
        self.status(side)?.result()
    }
}

/// The measurements of one family on one back end.
struct Series {
    family: &'static Family,
    side: Side,
    buffers_are_on_host: bool,
    /// One status per size tried so far.
    statuses: Vec<Status<Sample>>,
}

pub fn measure_all(worker: &mut Supervisor, plan: &Plan, adapter: Option<&Adapter>, budget: &Budget) -> Vec<Benchmark> {
    let new_series = |family, side| {
        let buffers_are_on_host = side == Side::Cpu || !adapter.is_some_and(Adapter::has_own_memory);
        Series { family, side, buffers_are_on_host, statuses: Vec::new() }
    };
    let sides = Side::all(adapter.is_some());
    let mut all: Vec<_> =
        FAMILIES.iter().flat_map(|family| sides.iter().map(|&side| new_series(family, side))).collect();
    while let Some(series) = cheapest(&mut all, plan) {
        let skip_reason = series.skip_reason(budget.left() - plan.timing_seconds, machine::free_memory());
        let status = skip_reason.unwrap_or_else(|| series.measure_next(worker, plan, budget));
        series.statuses.push(status);
    }
    all.chunks(sides.len()).map(|series| Benchmark::of(series, adapter)).collect()
}

/// Running the cheapest next measures the most sizes, and interleaves the back ends, which cancels drift in speed.
fn cheapest<'a>(all: &'a mut [Series], plan: &Plan) -> Option<&'a mut Series> {
    let has_more =
        |series: &Series| series.next_size().is_some_and(|n| n * series.family.bodies_per_n <= plan.max_bodies);
    all.iter_mut().filter(|series| has_more(series)).min_by(|a, b| a.next_seconds().total_cmp(&b.next_seconds()))
}

impl Series {
    fn next_size(&self) -> Option<u32> {
        self.family.sizes.get(self.statuses.len()).copied()
    }

    /// The largest sample so far, and the ratio of the next size to it.
    fn last_sample(&self) -> Option<(&Sample, f64)> {
        let mut measured = self.statuses.iter().zip(self.family.sizes).rev();
        let (sample, size) = measured.find_map(|(status, size)| Some((status.result()?, size)))?;
        Some((sample, f64::from(self.next_size()?) / f64::from(size)))
    }

    /// Estimates the next size's time as proportional to its bodies, which overestimates for a GPU not yet saturated.
    fn next_seconds(&self) -> f64 {
        let seconds = |sample: &Sample| sample.setup_s + 1e-3 * sample.ms_waited * MIN_TIMED_STEPS as f64;
        self.last_sample().map_or(0.0, |(sample, growth)| growth * seconds(sample))
    }

    fn next_host_bytes(&self) -> f64 {
        let buffers =
            self.last_sample().filter(|_| self.buffers_are_on_host).map(|(last, growth)| growth * last.bytes as f64);
        let bodies = self.next_size().unwrap_or(0) * self.family.bodies_per_n;
        f64::from(bodies) * HOST_BYTES_PER_BODY + buffers.unwrap_or(0.0)
    }

    fn measure_next(&self, worker: &mut Supervisor, plan: &Plan, budget: &Budget) -> Status<Sample> {
        let Family { name, sizes, warm_up_steps, .. } = *self.family;
        let (scene, seconds) = (format!("{name}:{}", sizes[self.statuses.len()]), plan.timing_seconds);
        let limit = budget::limit(self.next_seconds() + seconds, budget.left());
        worker.run(&Task::Time { scene, side: self.side, warm_up_steps, seconds }, limit)
    }

    /// The reason to skip the next size, if any. One failure may be isolated, but two end the series.
    fn skip_reason(&self, seconds_left: f64, free_bytes: Option<u64>) -> Option<Status<Sample>> {
        let failures = self.statuses.iter().filter_map(Status::failure).count();
        let gib = |bytes: f64| bytes / f64::from(1 << 30);
        let (seconds, bytes) = (self.next_seconds(), self.next_host_bytes());
        let planned = budget::MARGIN * seconds;
        match self.statuses.last() {
            Some(Status::TooLarge { .. }) => Some(Status::left_out("a smaller size was too large")),
            Some(Status::TimedOut { .. }) => Some(Status::left_out("a smaller size timed out")),
            Some(Status::Failed { .. }) if failures > 1 => Some(Status::left_out("two smaller sizes failed")),
            Some(Status::LeftOut { .. }) => Some(Status::left_out("so was a smaller size")),
            _ => match free_bytes.map(|free| free as f64) {
                Some(free) if bytes > MEMORY_FRACTION * free => {
                    let (needed, free) = (gib(bytes), gib(free));
                    let reason = format!("it needs about {needed:.1} GiB of host memory, and {free:.1} are free");
                    Some(Status::TooLarge { reason })
                }
                _ if budget::fits(seconds, seconds_left) => None,
                _ if seconds_left < 1.0 => Some(Status::left_out("no time was left")),
                _ => Some(Status::left_out(format!("it could take {planned:.0} s, and {seconds_left:.0} s were left"))),
            },
        }
    }
}

impl Benchmark {
    /// Combines one family's series, one per back end.
    fn of(series: &[Series], adapter: Option<&Adapter>) -> Self {
        let family = series[0].family;
        let status = |side, index: usize| series.iter().find(|it| it.side == side).map(|it| it.statuses[index].clone());
        let size = |(index, n)| Size {
            scene: format!("{}:{n}", family.name),
            body_count: n * family.bodies_per_n,
            gpu: status(Side::Gpu, index),
            cpu: status(Side::Cpu, index),
        };
        let sizes: Vec<_> = family.sizes.into_iter().take(series[0].statuses.len()).enumerate().map(size).collect();
        let point = |size: &Size| {
            let ms = |side| size.sample(side).map(|sample| sample.ms_per_step);
            Some(Point { bodies: size.body_count, gpu_ms: ms(Side::Gpu)?, cpu_ms: ms(Side::Cpu)? })
        };
        let points: Vec<_> = sizes.iter().filter_map(point).collect();
        let is_hardware = adapter.is_some_and(|adapter| !adapter.is_software());
        let crossover = if is_hardware { Crossover::of(&points) } else { Crossover::NoHardwareGpu };
        Self { family: family.name, summary: family.summary, crossover, sizes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tumble3d::BodyKind;

    /// A series of `mixed`, whose second size is three times its first.
    fn series(statuses: impl IntoIterator<Item = Status<Sample>>) -> Series {
        Series { family: &FAMILIES[1], side: Side::Gpu, buffers_are_on_host: true, statuses: Vec::from_iter(statuses) }
    }

    fn done(setup_s: f64, ms_waited: f64, bytes: u64) -> Status<Sample> {
        Status::Done { result: Sample { setup_s, ms_waited, bytes, ..Sample::default() } }
    }

    fn why_not(series: &Series, seconds: f64, bytes: Option<u64>) -> Option<String> {
        series.skip_reason(seconds, bytes).and_then(|status| status.explained().err())
    }

    #[test]
    fn the_next_size_is_tried_only_if_the_last_says_that_it_fits_in_the_time() {
        let series = series([done(5.0, 1000.0, 0)]);
        assert_eq!(why_not(&series, 91.0, None), None);
        assert_eq!(why_not(&series, 89.0, None).unwrap(), "left out: it could take 90 s, and 89 s were left");
    }

    #[test]
    fn buffers_count_against_the_hosts_memory_unless_the_gpu_has_its_own() {
        let (shared, free) = (series([done(0.0, 1.0, 1 << 30)]), Some(2 << 30));
        assert!(why_not(&shared, 9.0, free).unwrap().starts_with("too large: it needs about 3.0 GiB"));
        assert_eq!(why_not(&Series { buffers_are_on_host: false, ..shared }, 9.0, free), None);
    }

    #[test]
    fn a_series_goes_on_after_one_failure_but_not_after_two_or_a_limit() {
        let (failed, limit) = (Status::Failed { reason: String::new() }, Status::TooLarge { reason: String::new() });
        assert_eq!(why_not(&series([done(0.0, 1.0, 0), failed.clone()]), 9.0, None), None);
        assert!(why_not(&series([failed.clone(), failed]), 9.0, None).is_some());
        assert!(why_not(&series([limit]), 9.0, None).is_some());
    }

    #[test]
    fn only_a_hardware_gpu_has_a_crossover() {
        let timed = |side, times: [f64; 2]| {
            let sample = |ms_per_step| Status::Done { result: Sample { ms_per_step, ..Sample::default() } };
            Series { side, ..series(times.map(sample)) }
        };
        let crossover = |kind: &str| {
            let adapter = Adapter { kind: kind.into(), ..Adapter::default() };
            Benchmark::of(&[timed(Side::Gpu, [2.0, 2.0]), timed(Side::Cpu, [1.0, 3.0])], Some(&adapter)).crossover
        };
        assert_eq!(crossover("discrete"), Crossover::At { bodies: 200, between: [100, 300] });
        assert_eq!(crossover("software"), Crossover::NoHardwareGpu);
    }

    #[test]
    fn the_scenes_have_the_bodies_that_the_report_states() {
        for family in &FAMILIES {
            let scene = tumble3d::scenes::Scene::named(&format!("{}:{}", family.name, family.sizes[1])).unwrap();
            let dynamic = scene.bodies.iter().filter(|body| body.kind == BodyKind::Dynamic).count();
            assert_eq!(dynamic as u32, family.sizes[1] * family.bodies_per_n);
        }
    }
}
