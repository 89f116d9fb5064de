//! A scene that is running.

use super::Scene;
use super::dancers::Dancers;
use super::drivers::Drivers;
use super::stroll::Strolls;
use crate::assembly::{assemble, body_at};
use crate::character::{CharacterDesc, Characters};
use crate::snapshot::{Reader, Sectioned, Tag, Writer};
use crate::spring::{RigHandle, Springs};
use crate::{BodyHandle, Error, JointHandle, Result, World};

/// A scene that has been added to a world, with its controllers. It is valid in that world and in copies of it.
#[derive(Debug, Clone, Default)]
pub struct Play {
    bodies: Vec<BodyHandle>,
    joints: Vec<JointHandle>,
    strolls: Strolls,
    drivers: Drivers,
    dancers: Option<Dancers>,
}

impl Scene {
    /// Adds the whole scene to a world, or nothing if a part is refused. Call [`Play::drive`] before each step.
    pub fn start(&self, world: &mut World) -> Result<Play> {
        self.characters.iter().try_for_each(CharacterDesc::validate)?;
        for &index in &self.driven {
            if body_at(&self.bodies, "a driven body", index)?.wheels.is_empty() {
                return Err(Error::invalid("a driven body", index, "one that has wheels"));
            }
        }
        let mut dancers = Dancers::of(self, world)?;
        let (bodies, joints) = assemble(world, &self.bodies, &self.joints)?;
        dancers.iter_mut().try_for_each(|dancers| dancers.join(self, &bodies))?;
        let drivers = Drivers::of(self.driven.iter().map(|&index| bodies[index]));
        let mut play = Play { bodies, joints, drivers, dancers, strolls: Strolls::default() };
        self.characters.iter().try_for_each(|desc| play.strolls.add(world, desc))?;
        Ok(play)
    }
}

impl Play {
    /// The handles of [`Scene::bodies`], in order.
    pub fn bodies(&self) -> &[BodyHandle] {
        &self.bodies
    }

    /// The handles of [`Scene::joints`], in order.
    pub fn joints(&self) -> &[JointHandle] {
        &self.joints
    }

    /// The controllers of [`Scene::characters`].
    pub fn characters(&self) -> &Characters {
        &self.strolls.characters
    }

    /// The spring bones, if the scene has rigs. [`drive`](Self::drive) steps them, on the back end of its world.
    pub fn springs(&self) -> Option<&Springs> {
        self.dancers.as_ref().map(|dancers| &dancers.springs)
    }

    /// The spring bones, mutably, to tune them or to bind their buffer.
    pub fn springs_mut(&mut self) -> Option<&mut Springs> {
        self.dancers.as_mut().map(|dancers| &mut dancers.springs)
    }

    /// The handles of [`Scene::rigs`], in order.
    pub fn rigs(&self) -> &[RigHandle] {
        self.dancers.as_ref().map_or(&[], |dancers| &dancers.rigs)
    }

    /// Whether [`drive`](Self::drive) does anything. If not, several steps can share one recording.
    pub fn is_driven(&self) -> bool {
        self.characters().handles().len() > 0 || !self.drivers.is_empty() || self.dancers.is_some()
    }

    /// Applies the scene's input for the next step. This waits for a GPU only if there are characters.
    pub fn drive(&mut self, world: &mut World) -> Result<()> {
        self.drivers.drive(world)?;
        self.dancers.iter_mut().try_for_each(|dancers| dancers.drive(world))?;
        self.strolls.drive(world)
    }
}

impl Sectioned for Play {
    const TAG: Tag = *b"PLAY";
    const KIND: &'static str = "scene";

    fn write_section(&self, writer: &mut Writer) -> Result<()> {
        let Self { bodies, joints, strolls, drivers, dancers } = self;
        writer.put(bodies);
        writer.put(joints);
        writer.put(strolls);
        writer.put(drivers);
        writer.put(&dancers.is_some());
        dancers.iter().try_for_each(|dancers| dancers.write(writer))
    }

    fn read_section(reader: &mut Reader<'_>) -> Result<Self> {
        let ((bodies, joints), (strolls, drivers)) = reader.get()?;
        let dancers = reader.get::<bool>()?.then(|| Dancers::read(reader)).transpose()?;
        Ok(Self { bodies, joints, strolls, drivers, dancers })
    }
}
