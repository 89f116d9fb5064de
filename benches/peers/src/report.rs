//! The results, as tables or as JSON.

use crate::builds;
use crate::engines::Engine;
use crate::worker::{Figures, Job, SLICE};
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

#[derive(Serialize)]
pub struct Report {
    steps: u32,
    builds: BTreeMap<Engine, String>,
    races: Vec<Race>,
    /// The geometric mean of the speed-ups, for each thread count.
    geometric_means: BTreeMap<u32, f64>,
}

/// The results of all engines on one scene and thread count.
#[derive(Serialize)]
pub struct Race {
    scene: String,
    threads: u32,
    engines: Vec<Entry>,
    faster_rival: Engine,
    /// The faster rival's time divided by tumble3d's.
    speed_up: f64,
}

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    figures: Figures,
    /// This engine's time divided by tumble3d's.
    ratio: f64,
}

impl Race {
    /// Takes the figures in the order of [`Engine::ALL`].
    pub fn new(job: Job<'_>, figures: Vec<Figures>) -> Self {
        let ours = figures[0].ms_per_step;
        let entry = |figures: Figures| Entry { ratio: figures.ms_per_step / ours, figures };
        let engines: Vec<_> = figures.into_iter().map(entry).collect();
        let best = engines[1..].iter().min_by(|a, b| a.ratio.total_cmp(&b.ratio)).expect("there are rivals");
        let (faster_rival, speed_up) = (best.figures.engine, best.ratio);
        Self { scene: job.scene.into(), threads: job.threads, engines, faster_rival, speed_up }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out)?;
        let Self { scene, threads, .. } = self;
        for Entry { figures, ratio } in &self.engines {
            let Figures { engine, ms_per_step, ms_p99, unevenness, rebound, .. } = figures;
            let [sag, drift, unrest, gap] =
                [figures.sag, figures.drift, figures.unrest, figures.gap].map(|si| 1e3 * si);
            write!(out, "{scene:<14}{threads:>7}  {:<9}{ms_per_step:>9.3}{ms_p99:>9.3}", engine.name())?;
            write!(out, "{unevenness:>10.2}{ratio:>7.2}")?;
            writeln!(out, "{sag:>11.1}{drift:>11.1}{unrest:>13.1}{rebound:>13.3}{gap:>9.1}")?;
        }
        Ok(())
    }
}

impl Report {
    pub fn new(steps: u32) -> Self {
        let builds = Engine::ALL.map(|engine| (engine, builds::describe(engine))).into();
        Self { steps, builds, races: Vec::new(), geometric_means: BTreeMap::new() }
    }

    pub fn add(&mut self, race: Race) {
        let threads = race.threads;
        self.races.push(race);
        let logs: Vec<_> = self.races_on(threads).map(|race| race.speed_up.ln()).collect();
        self.geometric_means.insert(threads, (logs.iter().sum::<f64>() / logs.len() as f64).exp());
    }

    fn races_on(&self, threads: u32) -> impl Iterator<Item = &Race> {
        self.races.iter().filter(move |race| race.threads == threads)
    }

    pub fn write_header(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{} steps of 1/60 s in turns of {SLICE}; default solver settings; no sleep", self.steps)?;
        for (engine, build) in &self.builds {
            writeln!(out, "{:<10}{build}", engine.name())?;
        }
        writeln!(out, "The ratio is an engine's mean time over tumble3d's, so above 1 tumble3d is faster.")?;
        writeln!(out, "p99/mean is of the second half of the run.\n")?;
        write!(out, "scene         threads  engine     mean ms   p99 ms  p99/mean  ratio")?;
        writeln!(out, "     sag mm   drift mm  unrest mm/s  rebound m/s   gap mm")
    }

    pub fn write_summary(&self, out: &mut impl Write) -> io::Result<()> {
        for (&threads, mean) in &self.geometric_means {
            let plural = if threads == 1 { "" } else { "s" };
            writeln!(out, "\nSpeed-up against the faster rival on {threads} thread{plural}")?;
            for Race { scene, speed_up, faster_rival, .. } in self.races_on(threads) {
                writeln!(out, "{scene:<14}{speed_up:>7.2}  {}", faster_rival.name())?;
            }
            writeln!(out, "geometric mean{mean:>7.2}")?;
        }
        Ok(())
    }
}
