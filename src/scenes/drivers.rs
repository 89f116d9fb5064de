//! What steers a scene's vehicles. The drivers are blind, so that nothing is read back from a GPU: each keeps turning to
//! one side, which holds it near its start, and now and then backs out of whatever it may have run into.

use super::random::Random;
use crate::snapshot::stored;
use crate::{BodyHandle, Controls, Result, World};

/// The ranges of the throttle, and of the steering to a driver's side.
const THROTTLE: [f32; 2] = [0.5, 1.0];
const STEERING: [f32; 2] = [0.5, 1.0];
/// The least and the most time for which controls are held, s.
const PATIENCE: [f32; 2] = [2.0, 5.0];
/// The shares of those spells that are spent braking, and reversing.
const BRAKING: f32 = 0.05;
const REVERSING: f32 = 0.15;

#[derive(Debug, Clone)]
pub struct Drivers {
    /// Each vehicle, and the time until its controls change, s.
    vehicles: Vec<(BodyHandle, f32)>,
    random: Random,
}

stored!(Drivers { vehicles, random });

impl Default for Drivers {
    fn default() -> Self {
        Self::of([])
    }
}

impl Drivers {
    pub fn of(vehicles: impl IntoIterator<Item = BodyHandle>) -> Self {
        Self { vehicles: vehicles.into_iter().map(|vehicle| (vehicle, 0.0)).collect(), random: Random::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.vehicles.is_empty()
    }

    pub fn drive(&mut self, world: &mut World) -> Result<()> {
        let step = world.settings().time_step;
        for ((vehicle, time_left), side) in self.vehicles.iter_mut().zip([1.0, -1.0].into_iter().cycle()) {
            *time_left -= step;
            if *time_left > 0.0 || !world.contains(*vehicle) {
                continue;
            }
            let [throttle, steering, patience, mood] =
                [THROTTLE, STEERING, PATIENCE, [0.0, 1.0]].map(|[low, high]| self.random.between(low, high));
            let turning = Controls::default().steering(side * steering);
            let controls = match mood {
                ..BRAKING => turning.brake(1.0),
                _ if mood < BRAKING + REVERSING => turning.throttle(-throttle),
                _ => turning.throttle(throttle),
            };
            world.set_controls(*vehicle, controls)?;
            *time_left = patience;
        }
        Ok(())
    }
}
