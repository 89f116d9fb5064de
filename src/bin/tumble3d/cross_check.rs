//! A run on a GPU in which the CPU repeats some of the steps, and the verdict on it. The tests use this file too.

use crate::difference::Difference;
use crate::variations::VARIATIONS;
use tumble3d::{Backend, Result, World};

/// Steps from one comparison to the next. Each copies the whole world.
const INTERVAL: u64 = 5;
/// Steps from one round of the variations to the next.
const VARIATION_INTERVAL: u64 = 12 * INTERVAL;
/// The greatest share of the results that rounding may excuse.
pub const MOST_EXCUSED: f64 = 0.01;

/// A *result* is one awake body in one compared step, or that step's counts.
#[derive(Default)]
pub struct CrossCheck {
    pub steps: u64,
    pub steps_compared: u64,
    /// Those of them in which every body slept.
    pub steps_asleep: u64,
    pub results: usize,
    pub excused: usize,
    /// The largest difference in velocity among those that are within their tolerance, m/s.
    pub speed: f32,
    pub first_difference: Option<String>,
}

impl CrossCheck {
    /// Drives and steps a world. If the step is compared, returns the twin of `play` that drove the CPU's copy.
    pub fn step<P: Clone>(
        &mut self,
        world: &mut World,
        play: &mut P,
        drive: fn(&mut P, &mut World) -> Result<()>,
        cpu: &Backend,
    ) -> Result<Option<P>> {
        let before = self.steps;
        self.steps += 1;
        if !before.is_multiple_of(INTERVAL) {
            drive(play, world)?;
            return world.step().map(|()| None);
        }
        // Earlier events are not compared, and would pile up in every copy.
        world.wait()?;
        world.take_events();
        // Each back end makes the edits itself. A copy that was taken after them would have the GPU's results.
        let (mut start, mut twin) = (world.copy_to(cpu)?, play.clone());
        drive(&mut twin, &mut start)?;
        drive(play, world)?;
        self.compare(world, &start, "")?;
        self.steps_compared += 1;
        self.steps_asleep += u64::from(world.stats().awake == 0);

        for (name, vary) in VARIATIONS.into_iter().filter(|_| before.is_multiple_of(VARIATION_INTERVAL)) {
            let (mut on_gpu, mut on_cpu) = (start.copy_to(world.backend())?, start.copy_to(cpu)?);
            vary(&mut on_gpu)?;
            vary(&mut on_cpu)?;
            self.compare(&mut on_gpu, &on_cpu, &format!(" {name}"))?;
        }
        Ok(Some(twin))
    }

    fn compare(&mut self, world: &mut World, start: &World, variation: &str) -> Result<()> {
        if self.first_difference.is_some() {
            return Ok(());
        }
        world.step()?;
        let difference = Difference::after_a_step(world, start)?;
        self.results += world.stats().awake + 1;
        self.excused += difference.excused.len();
        self.speed = self.speed.max(difference.speed);
        if !difference.is_none() {
            self.first_difference = Some(format!("in step {}{variation}: {difference}", self.steps));
        }
        Ok(())
    }

    pub fn excused_share(&self) -> f64 {
        self.excused as f64 / self.results.max(1) as f64
    }

    /// Why the back ends do not agree over the steps so far, if they do not.
    pub fn failure(&self) -> Option<String> {
        let Self { excused, results, .. } = self;
        let too_many = (self.excused_share() > MOST_EXCUSED).then(|| {
            format!("in {excused} of {results} results, and rounding may excuse only {}%", 100.0 * MOST_EXCUSED)
        });
        self.first_difference.clone().or(too_many)
    }
}
