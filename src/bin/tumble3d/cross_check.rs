//! Runs a world on a GPU, repeats some of its steps on the CPU, and compares them. The tests include this file too.

use crate::difference::Difference;
use crate::variations::VARIATIONS;
use tumble3d::{Backend, Result, World};

/// Steps between comparisons. Each comparison copies the whole world.
const INTERVAL: u64 = 5;
/// Steps between rounds of the variations.
const VARIATION_INTERVAL: u64 = 12 * INTERVAL;
/// The largest fraction of the results that may be excused as rounding.
pub const MOST_EXCUSED: f64 = 0.01;

/// A *result* is one awake body in one compared step, or that step's counts.
#[derive(Default)]
pub struct CrossCheck {
    pub steps: u64,
    pub steps_compared: u64,
    /// Compared steps in which every body was asleep.
    pub steps_asleep: u64,
    pub results: usize,
    pub excused: usize,
    /// The largest velocity difference that is within tolerance, m/s.
    pub speed: f32,
    pub first_difference: Option<String>,
}

impl CrossCheck {
    /// Drives and steps a world. If the step is compared, returns the clone of `play` that drove the CPU's copy.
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
        // Copy before driving, so that each back end applies the edits itself instead of inheriting the GPU's results.
        let (mut start, mut cpu_play) = (world.copy_to(cpu)?, play.clone());
        drive(&mut cpu_play, &mut start)?;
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
        Ok(Some(cpu_play))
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

    /// Describes how the back ends disagree so far, or `None` if they agree.
    pub fn failure(&self) -> Option<String> {
        let Self { excused, results, .. } = self;
        let too_many = (self.excused_share() > MOST_EXCUSED).then(|| {
            format!("in {excused} of {results} results, and rounding may excuse only {}%", 100.0 * MOST_EXCUSED)
        });
        self.first_difference.clone().or(too_many)
    }
}
