//! The [`Kind`] implementation for paths: changes of their joints, snapshots and the cross-check.

use super::registry::{PathEntry, Paths, address};
use crate::snapshot::{Reader, Writer, require, stored};
use crate::state::{Motion, PathCache, PathJoint};
use crate::world::deviations::{Comparison, Subject, tolerances::*};
use crate::world::{World, constraints::Kind, registry::Registry};
use crate::{JointFrame, JointHandle, Path, PathDesc, PathRotation, Result};
use bytemuck::Zeroable;
use glam::{Vec3, Vec4};
use std::collections::HashMap;

/// In the order of their tags in a snapshot.
const ROTATIONS: [PathRotation; 3] = [PathRotation::Free, PathRotation::Tangent, PathRotation::Locked];

struct SavedPath {
    joint: u32,
    curve: usize,
    rotation: usize,
    speed: f32,
    /// `None` if it is infinite.
    max_force: Option<f32>,
    distance: f32,
    loads: [Vec4; 2],
    force: Vec3,
    torque: Vec3,
}

stored!(SavedPath { joint, curve, rotation, speed, max_force, distance, loads, force, torque });

impl Kind for Paths {
    const SECTION: Option<&'static str> = Some("paths");

    fn joint_changed(registry: &mut Registry, joint: u32) {
        registry.update_path(joint);
    }

    fn release_joint(world: &mut World, joint: JointHandle) {
        world.registry.set_path(joint.slot, None);
    }

    fn is_empty(registry: &Registry) -> bool {
        registry.constraints.paths.by_joint.is_empty()
    }

    fn save(writer: &mut Writer, Registry { constraints, model, .. }: &Registry, motion: &Motion) {
        let (mut curves, mut numbers) = (Vec::new(), HashMap::new());
        let saved = |(slot, path): (usize, &PathJoint)| {
            let PathEntry { desc, .. } =
                constraints.paths.by_joint.get(&path.joint).filter(|_| path.generation != 0)?;
            let curve = *numbers.entry(address(&desc.path)).or_insert_with(|| {
                curves.push((desc.path.0.frames.clone(), desc.path.is_closed()));
                curves.len() - 1
            });
            let PathCache { distance, loads, force, torque, .. } = path.cache(motion.caches.paths.get(slot));
            let rotation = ROTATIONS.iter().position(|&it| it == desc.rotation)?;
            let (speed, max_force) = (desc.speed, Some(desc.max_force).filter(|it| it.is_finite()));
            Some(SavedPath { joint: path.joint, curve, rotation, speed, max_force, distance, loads, force, torque })
        };
        let paths: Vec<_> = model.constraints.paths.iter().enumerate().map(saved).collect();
        writer.put(&(curves, paths));
    }

    fn restore(reader: &mut Reader<'_>, registry: &mut Registry, motion: &mut Motion) -> Result<()> {
        let curves = reader.list(|reader| Path::from_frames(reader.get::<Vec<JointFrame>>()?, reader.get()?))?;
        let paths: Vec<Option<SavedPath>> = reader.get()?;
        registry.model.constraints.paths = vec![PathJoint::zeroed(); paths.len()];
        motion.caches.paths = vec![PathCache::zeroed(); paths.len()];
        // Paths have no handles, so any generation will do that no later path in the slot can get.
        let generation = registry.constraints.generations.max(1);
        for (slot, saved) in paths.into_iter().enumerate() {
            let Some(SavedPath { joint, curve, rotation, speed, max_force, distance, loads, force, torque }) = saved
            else {
                registry.constraints.paths.free.insert(slot as u32);
                continue;
            };
            let is_joint = registry.constraints.joints.entries.get(joint as usize).is_some_and(Option::is_some);
            let is_new = !registry.constraints.paths.by_joint.contains_key(&joint);
            require(is_joint && is_new, "a path's joint", joint, "the slot of a joint, once")?;
            require(curve < curves.len(), "a path's curve", curve, "one of those saved")?;
            require(rotation < ROTATIONS.len(), "a path's rotation", rotation, "under 3")?;
            let desc = PathDesc::new(curves[curve].clone()).rotation(ROTATIONS[rotation]);
            let desc = desc.motor(speed, max_force.unwrap_or(f32::INFINITY));
            desc.validate()?;
            registry.model.constraints.paths[slot].generation = generation;
            registry.fill_path(slot as u32, joint, desc);
            let fresh = registry.model.constraints.paths[slot].cache(None);
            motion.caches.paths[slot] = PathCache { distance, loads, force, torque, ..fresh };
        }
        Ok(())
    }

    fn compare(comparison: &mut Comparison<'_>, motions: [&Motion; 2]) {
        for (slot, record) in (0..).zip(&comparison.model.constraints.paths).filter(|(_, it)| it.generation != 0) {
            let caches = motions.map(|motion| record.cache(motion.caches.paths.get(slot as usize)));
            let (scale, [step, substep]) = (comparison.force_scale(record.bodies()), comparison.times());
            let mean = scale.load([caches[1].force.length(), caches[1].torque.length()], step);
            let last = scale.load(caches[1].loads.map(Vec4::length), substep);
            let nodes = &comparison.model.path_nodes[record.first_node as usize..][..record.nodes as usize];
            // Compare the points, since the distance wraps on a closed path.
            let point =
                |it: &PathCache| crate::state::PathPoint::at(nodes, record.is_closed != 0, it.distance).position;
            let mut path = comparison.of(Subject::Constraint("path", slot), record.bodies(), caches.each_ref());
            path.near("place", point, scale.slack * DIRECTION);
            path.near("force", |it| it.force, mean[0]);
            path.near("torque", |it| it.torque, mean[1]);
            path.near("last forces", |it| it.loads[0], last[0]);
            path.near("last torques", |it| it.loads[1], last[1]);
        }
    }
}
