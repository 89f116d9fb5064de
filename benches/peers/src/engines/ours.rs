//! tumble3d's CPU back end.

use super::{GRAVITY, Simulation, TIME_STEP};
use crate::Outcome;
use std::sync::Arc;
use tumble3d::rayon::ThreadPool;
use tumble3d::scenes::{Meter, Scene};
use tumble3d::{Backend, World};

pub struct Ours(World);

impl Ours {
    pub fn new(scene: &Scene, pool: &Arc<ThreadPool>) -> Outcome<Self> {
        let mut world = World::on(&Backend::cpu_on(pool.clone()));
        world.set_settings(world.settings().gravity(GRAVITY).time_step(TIME_STEP).sleep(false))?;
        scene.add_to(&mut world)?;
        Ok(Self(world))
    }
}

impl Simulation for Ours {
    fn step(&mut self) -> Outcome {
        Ok(self.0.step()?)
    }

    fn record(&self, meter: &mut Meter) -> Outcome {
        Ok(meter.record_world(&self.0)?)
    }
}
