//! How well a scene stood.

use super::Scene;
use crate::{BodyKind, Result, World};
use glam::Vec3;

/// Unrest is taken over this many steps at the end of a run.
const LAST_STEPS: u64 = 60;

/// The worst over all bodies that are not static, in SI units. A body that is not finite makes them NaN.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Measures {
    /// The largest drop from start to end.
    pub sag: f32,
    /// The largest horizontal shift from start to end.
    pub drift: f32,
    /// The highest speed in the last 60 steps.
    pub unrest: f32,
    /// The highest upward speed after any step.
    pub rebound: f32,
}

/// Takes the [`Measures`] of a run, on this engine or any other.
#[derive(Debug, Clone)]
pub struct Meter {
    /// Where each body began, unless it is static.
    starts: Vec<Option<Vec3>>,
    steps_left: u64,
    measures: Measures,
}

impl Meter {
    /// For a run of this many steps.
    pub fn new(scene: &Scene, steps: u64) -> Self {
        let starts = scene.bodies.iter().map(|body| (body.kind != BodyKind::Static).then_some(body.position)).collect();
        Self { starts, steps_left: steps, measures: Measures::default() }
    }

    /// Call after each step, with the position and linear velocity of every body of the scene, in its order.
    pub fn record(&mut self, bodies: impl IntoIterator<Item = (Vec3, Vec3)>) {
        let raise =
            |worst: &mut f32, value: f32| *worst = if value > *worst || value.is_nan() { value } else { *worst };
        let measures = &mut self.measures;
        (measures.sag, measures.drift) = (0.0, 0.0);
        for (start, (position, velocity)) in self.starts.iter().zip(bodies) {
            let Some(start) = *start else { continue };
            raise(&mut measures.sag, start.y - position.y);
            raise(&mut measures.drift, (position - start).with_y(0.0).length());
            raise(&mut measures.rebound, velocity.y);
            if self.steps_left <= LAST_STEPS {
                raise(&mut measures.unrest, velocity.length());
            }
        }
        self.steps_left = self.steps_left.saturating_sub(1);
    }

    /// The same for a world to which the scene was added first.
    pub fn record_world(&mut self, world: &World) -> Result<()> {
        self.record(world.bodies()?.into_iter().map(|(_, body)| (body.position, body.linear_velocity)));
        Ok(())
    }

    /// The measures so far.
    pub fn measures(&self) -> Measures {
        self.measures
    }
}
