//! Drives a scene's vehicles open loop, so that nothing is read back from a GPU. Each driver keeps turning to one side,
//! which holds it near its start, and now and then reverses out of whatever it may have hit.

use super::random::Random;
use crate::snapshot::stored;
use crate::{BodyHandle, Controls, Result, World};

/// The ranges of the throttle, and of the steering towards the side that the driver turns to.
const THROTTLE: [f32; 2] = [0.5, 1.0];
const STEERING: [f32; 2] = [0.5, 1.0];
/// The range of the time for which controls are held, s.
const HOLD_TIME: [f32; 2] = [2.0, 5.0];
/// The fractions of those intervals that are spent braking and reversing.
const BRAKING: f32 = 0.05;
const REVERSING: f32 = 0.15;

#[derive(Debug, Clone, Default)]
pub struct Drivers {
    /// Each vehicle, and the time until its controls change, s.
    vehicles: Vec<(BodyHandle, f32)>,
    random: Random,
}

stored!(Drivers { vehicles, random });

impl Drivers {
    pub fn of(vehicles: impl IntoIterator<Item = BodyHandle>) -> Self {
        Self { vehicles: vehicles.into_iter().map(|vehicle| (vehicle, 0.0)).collect(), random: Random::default() }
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
            let [throttle, steering, hold_time, choice] =
                [THROTTLE, STEERING, HOLD_TIME, [0.0, 1.0]].map(|[low, high]| self.random.between(low, high));
            let turning = Controls::default().steering(side * steering);
            let controls = match choice {
                ..BRAKING => turning.brake(1.0),
                _ if choice < BRAKING + REVERSING => turning.throttle(-throttle),
                _ => turning.throttle(throttle),
            };
            world.set_controls(*vehicle, controls)?;
            *time_left = hold_time;
        }
        Ok(())
    }
}
