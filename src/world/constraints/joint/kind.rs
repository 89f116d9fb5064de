//! The [`Kind`] implementation for joints: snapshots and the cross-check.

use super::registry::{JointEntry, Joints};
use crate::snapshot::{Extended, Reader, Writer, each_once, filled, require, stored};
use crate::state::{Joint, JointCache, Motion};
use crate::world::deviations::{Comparison, Subject, tolerances::*};
use crate::world::{constraints::Kind, registry::Registry};
use crate::{JointDesc, Result};
use bytemuck::Zeroable;
use glam::{Vec3, Vec4};

struct SavedJoint {
    generation: u32,
    bodies: (Option<u32>, u32),
    desc: JointDesc,
    /// `None` before the joint's first step.
    cache: Option<SavedCache>,
}

stored!(SavedJoint { generation, bodies, desc, cache });

struct SavedCache {
    limits: [Vec4; 2],
    motors: [Vec4; 2],
    force: Vec3,
    torque: Vec3,
    twist: f32,
    is_broken: bool,
}

stored!(SavedCache { limits, motors, force, torque, twist, is_broken });

impl Kind for Joints {
    const SECTION: Option<&'static str> = None;

    /// Disables and enables the joints with their body. A change of mass voids their warm starts, which would jolt it.
    fn body_changed(registry: &mut Registry, body: u32, has_new_mass: bool) -> bool {
        for slot in registry.constraints.joints.of_body(body).filter(|_| has_new_mass).collect::<Vec<_>>() {
            let joint = registry.model.constraints.joints[slot as usize];
            registry.write_joint(slot, Joint { revision: joint.revision.wrapping_add(1), ..joint });
            let entry = registry.constraints.joints.entries[slot as usize].as_ref();
            if let Some(entry) = entry.filter(|it| registry.is_joint_disabled(it) != joint.is_disabled()).cloned() {
                registry.store_joint(slot, joint.generation, entry);
            }
        }
        false
    }

    fn save(writer: &mut Writer, Registry { constraints, model, .. }: &Registry, motion: &Motion) {
        let Joints { entries, free, ends: _, once_breakable: _, retired: _, stale_bodies: _, plans: _ } =
            &constraints.joints;
        writer.list(entries.iter().zip(&model.constraints.joints).enumerate(), |writer, (slot, (entry, joint))| {
            let cached = motion.caches.joints.get(slot).filter(|cached| cached.generation == joint.generation);
            let saved = entry.as_ref().map(|JointEntry { bodies, desc }| SavedJoint {
                generation: joint.generation,
                bodies: (bodies.0.map(|body| body.slot), bodies.1.slot),
                desc: desc.clone(),
                cache: cached.map(|_| SavedCache::of(joint.cache(cached))),
            });
            let enabled = saved.as_ref().is_some_and(|saved| !saved.desc.enabled).then_some(false);
            writer.put(&Extended(saved, enabled));
        });
        writer.put(free);
        writer.put(&constraints.generations);
    }

    fn restore(reader: &mut Reader<'_>, registry: &mut Registry, motion: &mut Motion) -> Result<()> {
        let (joints, free): (Vec<Extended<Box<SavedJoint>, bool>>, Vec<u32>) = reader.get()?;
        let count =
            each_once("a joint's slot", filled(joints.iter().map(|it| it.0.as_ref())).chain(free.iter().copied()))?;
        require(count == joints.len(), "the number of free and used slots of joints", count, "that of all")?;
        registry.constraints.joints = Joints { entries: vec![None; count], free, ..Joints::default() };
        registry.model.constraints.joints = vec![Joint::zeroed(); count];
        motion.caches.joints = vec![JointCache::zeroed(); count];
        for (slot, Extended(saved, enabled)) in (0..).zip(joints) {
            let Some(saved) = saved else { continue };
            let SavedJoint { generation, bodies: (first, second), desc, cache } = *saved;
            let are_there = first != Some(second) && first.into_iter().chain([second]).all(|it| registry.is_filled(it));
            require(are_there, "a joint's pair", (first, second), "the slots of two bodies")?;
            require(generation != 0, "a joint's generation", generation, "at least 1")?;
            let bodies = (first.map(|first| registry.handle(first)), registry.handle(second));
            registry.fill_joint(slot, generation, JointEntry { bodies, desc: desc.enabled(enabled.unwrap_or(true)) });
            let revision = registry.model.constraints.joints[slot as usize].revision;
            let cache = cache.map_or(JointCache::zeroed(), |it| it.restore(generation, revision));
            motion.caches.joints[slot as usize] = cache;
        }
        reader.get().map(|generations| registry.constraints.generations = generations)
    }

    fn compare(comparison: &mut Comparison<'_>, motions: [&Motion; 2]) {
        for (slot, joint) in (0..).zip(&comparison.model.constraints.joints).filter(|(_, it)| it.generation != 0) {
            let caches = motions.map(|motion| joint.cache(motion.caches.joints.get(slot as usize)));
            let (scale, [step, substep]) = (comparison.force_scale(joint.bodies()), comparison.times());
            let sizes = [caches[1].force.length(), caches[1].torque.length()];
            let mean = scale.load(sizes, step);
            let last = scale.load([0, 1].map(|quad| sizes[quad].max(caches[1].limits[quad].length())), substep);
            // Load sharing that has not converged bounds its own error. The bound of the run under test is not trusted.
            let [mean, last] = [mean, last].map(|it| [0, 1].map(|quad| it[quad] + caches[1].error[quad]));
            let mut joint = comparison.of(Subject::Constraint("joint", slot), joint.bodies(), caches.each_ref());
            joint.same("break", |it| it.broken);
            joint.near("twist", |it| it.twist, scale.slack * DIRECTION);
            joint.near("force", |it| it.force, mean[0]);
            joint.near("torque", |it| it.torque, mean[1]);
            joint.near("forces of limits and motors", |it| [it.limits[0], it.motors[0]], last[0]);
            joint.near("torques of limits and motors", |it| [it.limits[1], it.motors[1]], last[1]);
        }
    }
}

impl SavedCache {
    fn of(cache: JointCache) -> Self {
        let JointCache { limits, motors, force, torque, twist, broken, generation: _, revision: _, error: _ } = cache;
        Self { limits, motors, force, torque, twist, is_broken: broken != 0 }
    }

    fn restore(self, generation: u32, revision: u32) -> JointCache {
        let Self { limits, motors, force, torque, twist, is_broken } = self;
        let broken = is_broken.into();
        JointCache { limits, motors, force, torque, twist, broken, generation, revision, ..JointCache::zeroed() }
    }
}
