//! Joints with their strains, and the treads of wheels. What an earlier tenant of a slot has left is not saved.

use super::{Fitted, Fittings};
use crate::snapshot::{Reader, Writer, each_once, filled, require, stored};
use crate::state::constants::{NONE, REPLACEMENT};
use crate::state::{Model, Motion, Strain, Tread, Wheel};
use crate::world::registry::Registry;
use crate::{JointDesc, Result, limits};
use bytemuck::Zeroable;
use glam::{Vec3, Vec4};

struct SavedJoint {
    generation: u32,
    bodies: (Option<u32>, u32),
    desc: JointDesc,
    /// `None` before its first step.
    strain: Option<SavedStrain>,
}

struct SavedStrain {
    limits: [Vec4; 2],
    motors: [Vec4; 2],
    force: Vec3,
    torque: Vec3,
    twist: f32,
    is_broken: bool,
}

struct SavedTread {
    ground: Option<Ground>,
    normal: Vec3,
    surface: Vec3,
    length: f32,
    loads: Vec4,
    force: Vec3,
    spin: f32,
    angle: f32,
    skid: f32,
    friction: f32,
    rolling_resistance: f32,
}

struct Ground {
    body: u32,
    /// `None` if it has gone since.
    collider: Option<u32>,
}

stored!(SavedJoint { generation, bodies, desc, strain });
stored!(SavedStrain { limits, motors, force, torque, twist, is_broken });
stored!(SavedTread { ground, normal, surface, length, loads, force, spin, angle, skid, friction, rolling_resistance });
stored!(Ground { body, collider });

pub fn put(writer: &mut Writer, Registry { fittings, model, .. }: &Registry, motion: &Motion) {
    // The vehicles and their free wheels go with the bodies.
    let Fittings { joints, free_joints, tenants, vehicles: _, free_wheels: _, ends: _, retired: _, stale_welds: _ } =
        fittings;
    writer.list(joints.iter().zip(&model.joints).enumerate(), |writer, (slot, (fitted, joint))| {
        let kept = motion.strains.get(slot).filter(|kept| kept.tenant == joint.tenant);
        writer.put(&fitted.as_ref().map(|Fitted { bodies, desc }| SavedJoint {
            generation: joint.tenant,
            bodies: (bodies.0.map(|body| body.slot), bodies.1.slot),
            desc: desc.clone(),
            strain: kept.map(|_| SavedStrain::of(joint.strain(kept))),
        }));
    });
    writer.put(free_joints);
    writer.put(tenants);
    for (slot, wheel) in model.wheels.iter().enumerate() {
        let kept = motion.treads.get(slot).filter(|kept| kept.tenant == wheel.tenant && wheel.tenant != 0);
        writer.put(&kept.map(|&tread| SavedTread::of(tread, model)));
    }
}

pub fn get(reader: &mut Reader<'_>, registry: &mut Registry, motion: &mut Motion) -> Result<()> {
    let (joints, free_joints): (Vec<Option<Box<SavedJoint>>>, Vec<u32>) = reader.get()?;
    let slots = filled(joints.iter().map(Option::as_ref)).chain(free_joints.iter().copied());
    let count = each_once("a joint's slot", slots)?;
    require(count == joints.len(), "the number of free and used slots of joints", count, "that of all")?;
    (registry.fittings.joints, registry.fittings.free_joints) = (vec![None; count], free_joints);
    (registry.model.joints, motion.strains) = (vec![Zeroable::zeroed(); count], vec![Strain::zeroed(); count]);
    for (slot, saved) in (0..).zip(joints).filter_map(|(slot, saved)| Some((slot, saved?))) {
        let SavedJoint { generation, bodies: (first, second), desc, strain } = *saved;
        let are_there = first != Some(second) && first.into_iter().chain([second]).all(|it| registry.is_filled(it));
        require(are_there, "a joint's pair", (first, second), "the slots of two bodies")?;
        require(generation != 0, "a joint's generation", generation, "at least 1")?;
        let bodies = (first.map(|first| registry.handle(first)), registry.handle(second));
        registry.fittings.tenants = generation - 1;
        registry.store_joint(slot, Some(Fitted { bodies, desc }));
        let joint = &registry.model.joints[slot as usize];
        motion.strains[slot as usize] = strain.map_or(Strain::zeroed(), |it| it.restore(joint.tenant, joint.revision));
    }
    registry.fittings.tenants = reader.get()?;
    for wheel in &registry.model.wheels {
        let saved: Option<SavedTread> = reader.get()?;
        motion.treads.push(saved.map_or(Ok(wheel.tread(None)), |saved| saved.restore(wheel, &registry.model))?);
    }
    Ok(())
}

impl SavedStrain {
    fn of(strain: Strain) -> Self {
        let Strain { limits, motors, force, torque, twist, broken, tenant: _, revision: _, spare_a: _, spare_b: _ } =
            strain;
        Self { limits, motors, force, torque, twist, is_broken: broken != 0 }
    }

    fn restore(self, tenant: u32, revision: u32) -> Strain {
        let Self { limits, motors, force, torque, twist, is_broken } = self;
        Strain {
            limits,
            motors,
            force,
            torque,
            twist,
            broken: is_broken.into(),
            tenant,
            revision,
            spare_a: 0,
            spare_b: 0,
        }
    }
}

impl SavedTread {
    fn of(tread: Tread, model: &Model) -> Self {
        #[rustfmt::skip]
        let Tread {
            normal, ground, surface, length, loads, force, spin, friction, rolling_resistance, angle, skid, collider,
            revision, tenant: _, spare: _,
        } = tread;
        let collider =
            Some(collider).filter(|_| ground != NONE && model.colliders[collider as usize].is_still(revision));
        let ground = (ground != NONE).then_some(Ground { body: ground, collider });
        Self { ground, normal, surface, length, loads, force, spin, angle, skid, friction, rolling_resistance }
    }

    fn restore(self, wheel: &Wheel, model: &Model) -> Result<Tread> {
        let Self { ground, normal, surface, length, loads, force, spin, angle, skid, friction, rolling_resistance } =
            self;
        require(wheel.tenant != 0, "a wheel with a tread", "not on a dynamic body", "on one")?;
        limits::within("the normal under a wheel", normal, crate::world::snapshot::manifolds::UNIT)?;
        let (ground, collider, revision) = ground.map_or(Ok((NONE, 0, 0)), |ground| ground.restore(wheel, model))?;
        #[rustfmt::skip]
        let tread = Tread {
            normal, ground, surface, length, loads, force, spin, friction, rolling_resistance, angle, skid, collider,
            revision, tenant: wheel.tenant, spare: 0,
        };
        Ok(tread)
    }
}

impl Ground {
    /// Its body, its collider and that one's revision. Any collider stands in for one that has gone.
    fn restore(self, wheel: &Wheel, model: &Model) -> Result<(u32, u32, u32)> {
        let (Self { body, collider }, slot) = (&self, self.collider.unwrap_or(0));
        let is_other = (*body as usize) < model.bodies.len() && *body != wheel.body;
        let record =
            model.colliders.get(slot as usize).filter(|it| is_other && (collider.is_none() || it.body == *body));
        require(record.is_some(), "a wheel's ground", (body, collider), "another body, and a collider of that")?;
        let age = if collider.is_some() { 0 } else { REPLACEMENT };
        Ok((*body, slot, record.map_or(0, |record| record.revision.wrapping_sub(age))))
    }
}
