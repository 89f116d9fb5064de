//! Joints with their strains, and the treads of wheels. What an earlier tenant of a slot has left is not saved.

use super::{ConstraintRegistry, JointEntry};
use crate::snapshot::{Reader, Writer, each_once, filled, require, stored};
use crate::state::{JointCache, Model, Motion, NONE, REPLACEMENT, Wheel, WheelContact};
use crate::world::registry::Registry;
use crate::{JointDesc, Result, limits};
use bytemuck::Zeroable;
use glam::{Vec3, Vec4};

struct SavedJoint {
    generation: u32,
    bodies: (Option<u32>, u32),
    desc: JointDesc,
    /// `None` before its first step.
    cache: Option<SavedCache>,
}

struct SavedCache {
    limits: [Vec4; 2],
    motors: [Vec4; 2],
    force: Vec3,
    torque: Vec3,
    twist: f32,
    is_broken: bool,
}

struct SavedContact {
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

stored!(SavedJoint { generation, bodies, desc, cache });
stored!(SavedCache { limits, motors, force, torque, twist, is_broken });
stored!(SavedContact {
    ground,
    normal,
    surface,
    length,
    loads,
    force,
    spin,
    angle,
    skid,
    friction,
    rolling_resistance
});
stored!(Ground { body, collider });

pub fn put(writer: &mut Writer, Registry { constraints, model, .. }: &Registry, motion: &Motion) {
    // The vehicles and their free wheels go with the bodies.
    let ConstraintRegistry {
        joints,
        free_joints,
        generations,
        vehicles: _,
        free_wheels: _,
        ends: _,
        retired: _,
        stale_welds: _,
    } = constraints;
    writer.list(joints.iter().zip(&model.joints).enumerate(), |writer, (slot, (fitted, joint))| {
        let kept = motion.joint_caches.get(slot).filter(|kept| kept.generation == joint.generation);
        writer.put(&fitted.as_ref().map(|JointEntry { bodies, desc }| SavedJoint {
            generation: joint.generation,
            bodies: (bodies.0.map(|body| body.slot), bodies.1.slot),
            desc: desc.clone(),
            cache: kept.map(|_| SavedCache::of(joint.cache(kept))),
        }));
    });
    writer.put(free_joints);
    writer.put(generations);
    for (slot, wheel) in model.wheels.iter().enumerate() {
        let kept =
            motion.wheel_contacts.get(slot).filter(|kept| kept.generation == wheel.generation && wheel.generation != 0);
        writer.put(&kept.map(|&contact| SavedContact::of(contact, model)));
    }
}

pub fn get(reader: &mut Reader<'_>, registry: &mut Registry, motion: &mut Motion) -> Result<()> {
    let (joints, free_joints): (Vec<Option<Box<SavedJoint>>>, Vec<u32>) = reader.get()?;
    let slots = filled(joints.iter().map(Option::as_ref)).chain(free_joints.iter().copied());
    let count = each_once("a joint's slot", slots)?;
    require(count == joints.len(), "the number of free and used slots of joints", count, "that of all")?;
    (registry.constraints.joints, registry.constraints.free_joints) = (vec![None; count], free_joints);
    (registry.model.joints, motion.joint_caches) = (vec![Zeroable::zeroed(); count], vec![JointCache::zeroed(); count]);
    for (slot, saved) in (0..).zip(joints).filter_map(|(slot, saved)| Some((slot, saved?))) {
        let SavedJoint { generation, bodies: (first, second), desc, cache } = *saved;
        let are_there = first != Some(second) && first.into_iter().chain([second]).all(|it| registry.is_filled(it));
        require(are_there, "a joint's pair", (first, second), "the slots of two bodies")?;
        require(generation != 0, "a joint's generation", generation, "at least 1")?;
        let bodies = (first.map(|first| registry.handle(first)), registry.handle(second));
        registry.constraints.generations = generation - 1;
        registry.store_joint(slot, Some(JointEntry { bodies, desc }));
        let joint = &registry.model.joints[slot as usize];
        motion.joint_caches[slot as usize] =
            cache.map_or(JointCache::zeroed(), |it| it.restore(joint.generation, joint.revision));
    }
    registry.constraints.generations = reader.get()?;
    for wheel in &registry.model.wheels {
        let saved: Option<SavedContact> = reader.get()?;
        motion
            .wheel_contacts
            .push(saved.map_or(Ok(wheel.contact(None)), |saved| saved.restore(wheel, &registry.model))?);
    }
    Ok(())
}

impl SavedCache {
    fn of(cache: JointCache) -> Self {
        let JointCache {
            limits,
            motors,
            force,
            torque,
            twist,
            broken,
            generation: _,
            revision: _,
            spare_a: _,
            spare_b: _,
        } = cache;
        Self { limits, motors, force, torque, twist, is_broken: broken != 0 }
    }

    fn restore(self, generation: u32, revision: u32) -> JointCache {
        let Self { limits, motors, force, torque, twist, is_broken } = self;
        JointCache {
            limits,
            motors,
            force,
            torque,
            twist,
            broken: is_broken.into(),
            generation,
            revision,
            spare_a: 0,
            spare_b: 0,
        }
    }
}

impl SavedContact {
    fn of(contact: WheelContact, model: &Model) -> Self {
        #[rustfmt::skip]
        let WheelContact {
            normal, ground, surface, length, loads, force, spin, friction, rolling_resistance, angle, skid, collider,
            revision, generation: _, spare: _,
        } = contact;
        let collider =
            Some(collider).filter(|_| ground != NONE && model.colliders[collider as usize].is_still(revision));
        let ground = (ground != NONE).then_some(Ground { body: ground, collider });
        Self { ground, normal, surface, length, loads, force, spin, angle, skid, friction, rolling_resistance }
    }

    fn restore(self, wheel: &Wheel, model: &Model) -> Result<WheelContact> {
        let Self { ground, normal, surface, length, loads, force, spin, angle, skid, friction, rolling_resistance } =
            self;
        require(wheel.generation != 0, "a wheel with a tread", "not on a dynamic body", "on one")?;
        limits::within("the normal under a wheel", normal, crate::world::snapshot::manifolds::UNIT)?;
        let (ground, collider, revision) = ground.map_or(Ok((NONE, 0, 0)), |ground| ground.restore(wheel, model))?;
        #[rustfmt::skip]
        let contact = WheelContact {
            normal, ground, surface, length, loads, force, spin, friction, rolling_resistance, angle, skid, collider,
            revision, generation: wheel.generation, spare: 0,
        };
        Ok(contact)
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
