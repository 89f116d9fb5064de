//! A scene's spring-bone rigs, and their animation. It depends only on time, so nothing is read back from a GPU.

use super::Scene;
use crate::assembly::body_at;
use crate::snapshot::{Reader, Sectioned, Writer};
use crate::spring::{Mount, RigDesc, RigHandle, Springs, Transform};
use crate::{BodyHandle, BodyKind, Error, Result, World};
use glam::{EulerRot, Quat, vec3};

/// The dance's amplitude ramps up from zero over this time, s.
const WARM_UP: f64 = 1.0;

/// A rig with spring bones in a [`Scene`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SceneRig {
    /// Its nodes, chains and colliders.
    pub desc: RigDesc,
    /// The index of a kinematic body at the rig's root. If set, the body and the rig dance on the spot together.
    pub dancer: Option<usize>,
}

impl SceneRig {
    /// A rig that does not dance.
    pub fn new(desc: RigDesc) -> Self {
        Self { desc, dancer: None }
    }

    pub(super) fn scaled(&self, factor: f32) -> Result<Self> {
        let mut desc = self.desc.clone().position(self.desc.position * factor).scale(self.desc.scale * factor);
        for collider in desc.colliders.iter_mut().filter(|collider| !matches!(collider.mount, Mount::Node(_))) {
            *collider = collider.scaled(factor);
        }
        crate::spring::check::placement(desc.position, desc.rotation, desc.scale)?;
        Ok(Self { desc, dancer: self.dancer })
    }
}

#[derive(Debug, Clone)]
pub struct Dancers {
    pub springs: Springs,
    pub rigs: Vec<RigHandle>,
    /// Each dancer's rig, body and initial root transform.
    dancers: Vec<(RigHandle, BodyHandle, Transform)>,
    time: f64,
}

impl Dancers {
    /// Does everything that can fail, before the world is changed. `None` for a scene with no rigs.
    pub fn of(scene: &Scene, world: &World) -> Result<Option<Self>> {
        if scene.rigs.is_empty() {
            return Ok(None);
        }
        for index in scene.rigs.iter().filter_map(|rig| rig.dancer) {
            if body_at(&scene.bodies, "a dancer", index)?.kind != BodyKind::Kinematic {
                return Err(Error::invalid("a dancer", index, "a kinematic body"));
            }
        }
        let mut springs = Springs::on(world.backend());
        let rigs = scene.rigs.iter().map(|rig| springs.add(&rig.desc)).collect::<Result<_>>()?;
        Ok(Some(Self { springs, rigs, dancers: Vec::new(), time: 0.0 }))
    }

    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        let Self { springs, rigs, dancers, time } = self;
        springs.write_section(writer)?;
        writer.put(rigs);
        writer.put(dancers);
        writer.put(time);
        Ok(())
    }

    pub fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let springs = Springs::read_section(reader)?;
        Ok(Self { springs, rigs: reader.get()?, dancers: reader.get()?, time: reader.get()? })
    }

    pub fn join(&mut self, scene: &Scene, bodies: &[BodyHandle]) -> Result<()> {
        for (&rig, index) in self.rigs.iter().zip(&scene.rigs).filter_map(|(handle, rig)| Some((handle, rig.dancer?))) {
            self.dancers.push((rig, bodies[index], self.springs.root(rig)?));
        }
        Ok(())
    }

    pub fn drive(&mut self, world: &mut World) -> Result<()> {
        self.time += f64::from(world.settings().time_step);
        for (index, &(rig, body, home)) in self.dancers.iter().enumerate() {
            if !self.springs.contains(rig) || world.kind(body) != Ok(BodyKind::Kinematic) {
                continue;
            }
            let pose = dance(self.time, index as f64);
            let position = home.matrix().transform_point3(pose.translation);
            let rotation = home.rotation * pose.rotation;
            world.set_target(body, position, rotation)?;
            self.springs.set_root(rig, position, rotation)?;
        }
        self.springs.keep_up_with(world)
    }
}

/// A dancer's offset from its initial root: it twists, sways and hops, out of phase with the next dancer.
fn dance(time: f64, index: f64) -> Transform {
    let size = (time / WARM_UP).min(1.0).powi(2);
    let wave = |rate: f64, height: f64| (size * height * (rate * time + 2.4 * index).sin()) as f32;
    let rotation = Quat::from_euler(EulerRot::YXZ, wave(3.1, 1.1), wave(4.3, 0.04), wave(2.6, 0.09));
    Transform::at(vec3(wave(2.0, 0.1), wave(9.0, 0.04), wave(1.3, 0.1))).rotation(rotation)
}
