//! A scene that is running.

use super::Scene;
use crate::{BodyHandle, Result, World};

/// A scene in a world, with whatever steers it. It holds in that world and in copies of it.
#[derive(Debug, Clone, Default)]
pub struct Play {
    bodies: Vec<BodyHandle>,
}

impl Scene {
    /// Adds the whole scene to a world, or nothing if a part is refused. Call [`Play::drive`] before each step.
    pub fn start(&self, world: &mut World) -> Result<Play> {
        Ok(Play { bodies: self.add_to(world)? })
    }
}

impl Play {
    /// The handles of [`Scene::bodies`], in order.
    pub fn bodies(&self) -> &[BodyHandle] {
        &self.bodies
    }

    /// Whether [`drive`](Self::drive) does anything. If not, several steps may be taken in one recording.
    pub fn is_driven(&self) -> bool {
        false
    }

    /// Gives the scene its input for the next step.
    pub fn drive(&mut self, _world: &mut World) -> Result<()> {
        Ok(())
    }
}
