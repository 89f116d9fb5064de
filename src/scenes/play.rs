//! A scene that is running.

use super::Scene;
use super::stroll::Strolls;
use crate::character::{CharacterDesc, Characters};
use crate::{BodyHandle, Result, World};

/// A scene in a world, with whatever steers it. It holds in that world and in copies of it.
#[derive(Debug, Clone, Default)]
pub struct Play {
    bodies: Vec<BodyHandle>,
    strolls: Strolls,
}

impl Scene {
    /// Adds the whole scene to a world, or nothing if a part is refused. Call [`Play::drive`] before each step.
    pub fn start(&self, world: &mut World) -> Result<Play> {
        self.characters.iter().try_for_each(CharacterDesc::validate)?;
        let mut play = Play { bodies: self.add_to(world)?, ..Play::default() };
        self.characters.iter().try_for_each(|desc| play.strolls.add(world, desc))?;
        Ok(play)
    }
}

impl Play {
    /// The handles of [`Scene::bodies`], in order.
    pub fn bodies(&self) -> &[BodyHandle] {
        &self.bodies
    }

    /// Those of [`Scene::characters`].
    pub fn characters(&self) -> &Characters {
        self.strolls.characters()
    }

    /// Whether [`drive`](Self::drive) does anything. If not, several steps may be taken in one recording.
    pub fn is_driven(&self) -> bool {
        self.characters().handles().len() > 0
    }

    /// Gives the scene its input for the next step. With characters, this waits for a GPU's steps so far.
    pub fn drive(&mut self, world: &mut World) -> Result<()> {
        self.strolls.drive(world)
    }
}
