//! A scene that is running.

use super::Scene;
use super::drivers::Drivers;
use super::joints::body_at;
use super::stroll::Strolls;
use crate::character::{CharacterDesc, Characters};
use crate::{BodyHandle, Error, JointHandle, Result, World};

/// A scene in a world, with whatever steers it. It holds in that world and in copies of it.
#[derive(Debug, Clone, Default)]
pub struct Play {
    bodies: Vec<BodyHandle>,
    joints: Vec<JointHandle>,
    strolls: Strolls,
    drivers: Drivers,
}

impl Scene {
    /// Adds the whole scene to a world, or nothing if a part is refused. Call [`Play::drive`] before each step.
    pub fn start(&self, world: &mut World) -> Result<Play> {
        self.characters.iter().try_for_each(CharacterDesc::validate)?;
        self.check_drivers()?;
        let (bodies, joints) = self.assemble(world)?;
        let drivers = Drivers::of(self.driven.iter().map(|&index| bodies[index]));
        let mut play = Play { bodies, joints, drivers, strolls: Strolls::default() };
        self.characters.iter().try_for_each(|desc| play.strolls.add(world, desc))?;
        Ok(play)
    }

    fn check_drivers(&self) -> Result<()> {
        for &index in &self.driven {
            if body_at(&self.bodies, "a driven body", index)?.wheels.is_empty() {
                return Err(Error::invalid("a driven body", index, "one that has wheels"));
            }
        }
        Ok(())
    }
}

impl Play {
    /// The handles of [`Scene::bodies`], in order.
    pub fn bodies(&self) -> &[BodyHandle] {
        &self.bodies
    }

    /// Those of [`Scene::joints`].
    pub fn joints(&self) -> &[JointHandle] {
        &self.joints
    }

    /// Those of [`Scene::characters`].
    pub fn characters(&self) -> &Characters {
        self.strolls.characters()
    }

    /// Whether [`drive`](Self::drive) does anything. If not, several steps may be taken in one recording.
    pub fn is_driven(&self) -> bool {
        self.characters().handles().len() > 0 || !self.drivers.is_empty()
    }

    /// Gives the scene its input for the next step. With characters, this waits for a GPU's steps so far. Drivers never do.
    pub fn drive(&mut self, world: &mut World) -> Result<()> {
        self.drivers.drive(world)?;
        self.strolls.drive(world)
    }
}
