//! The [`Kind`] implementation for gears: changes of their joints, snapshots and the cross-check.

use super::registry::{GearEntry, Gears, ROPE};
use crate::snapshot::{Reader, Writer, each_once, filled, require, stored};
use crate::state::{GEAR_ANGLE, Gear, GearCache, Motion};
use crate::world::deviations::{Comparison, Subject, tolerances::*};
use crate::world::{World, constraints::Kind, registry::Registry};
use crate::{GearDesc, JointHandle, Result};
use bytemuck::Zeroable;
use glam::Vec2;

struct SavedGear {
    joints: [u32; 2],
    axes: [u32; 2],
    ratio: f32,
    /// `None` before its first step.
    cache: Option<SavedCache>,
}

struct SavedCache {
    positions: [f32; 2],
    error: f32,
    force: f32,
    mean_force: f32,
}

stored!(SavedGear { joints, axes, ratio, cache });
stored!(SavedCache { positions, error, force, mean_force });

impl Kind for Gears {
    const SECTION: Option<&'static str> = Some("gears");

    fn joint_changed(registry: &mut Registry, joint: u32) {
        for (_, slot) in registry.constraints.gears.of_joint(joint) {
            let old = registry.model.constraints.gears[slot as usize];
            if let Some(entry) = registry.constraints.gears.entries[slot as usize] {
                // Positions that were measured in other frames mean nothing.
                let is_same = registry.gear_sides(entry) == [old.first, old.second];
                let generation = if is_same { old.generation } else { registry.constraints.next_generation() };
                registry.fill_gear(slot, generation, entry);
            }
        }
    }

    fn release_joint(world: &mut World, joint: JointHandle) {
        for (other, _) in world.registry.constraints.gears.of_joint(joint.slot) {
            // Both handles are live, so this cannot fail.
            _ = world.set_gear(joint, world.registry.joint_handle(other), None);
        }
    }

    fn is_empty(registry: &Registry) -> bool {
        registry.constraints.gears.by_joints.is_empty()
    }

    fn save(writer: &mut Writer, Registry { constraints, model, .. }: &Registry, motion: &Motion) {
        let Gears { entries, free, by_joints: _ } = &constraints.gears;
        writer.list(entries.iter().zip(&model.constraints.gears).enumerate(), |writer, (slot, (entry, gear))| {
            let GearCache { positions, error, force, mean_force, is_started, generation: _, revision: _ } =
                gear.cache(motion.caches.gears.get(slot));
            let cache =
                (is_started != 0).then_some(SavedCache { positions: positions.into(), error, force, mean_force });
            writer.put(&entry.map(|GearEntry { joints, axes, desc: GearDesc { ratio } }| SavedGear {
                joints,
                axes,
                ratio,
                cache,
            }));
        });
        writer.put(free);
    }

    fn restore(reader: &mut Reader<'_>, registry: &mut Registry, motion: &mut Motion) -> Result<()> {
        let (gears, free): (Vec<Option<SavedGear>>, Vec<u32>) = reader.get()?;
        let count = each_once("a gear's slot", filled(gears.iter().map(Option::as_ref)).chain(free.iter().copied()))?;
        require(count == gears.len(), "the number of free and used slots of gears", count, "that of all")?;
        registry.constraints.gears = Gears { entries: vec![None; count], free, ..Gears::default() };
        registry.model.constraints.gears = vec![Gear::zeroed(); count];
        motion.caches.gears = vec![GearCache::zeroed(); count];
        for (slot, saved) in (0..).zip(gears).filter_map(|(slot, saved)| Some((slot, saved?))) {
            let SavedGear { joints: joints @ [first, second], axes, ratio, cache } = saved;
            let is_joint =
                |&slot: &u32| registry.constraints.joints.entries.get(slot as usize).is_some_and(Option::is_some);
            let is_new = first != second && registry.constraints.gears.between(first, second).is_none();
            require(is_new && joints.iter().all(is_joint), "a gear's pair", joints, "the slots of two joints, once")?;
            require(axes.iter().all(|&axis| axis <= ROPE), "a gear's axes", axes, "under 7")?;
            let entry = GearEntry { joints, axes, desc: GearDesc::new(ratio) };
            entry.validate()?;
            // Gears have no handles, so any generation will do that no later gear in this slot can get.
            registry.fill_gear(slot, registry.constraints.generations.max(1), entry);
            let fresh = registry.model.constraints.gears[slot as usize].cache(None);
            motion.caches.gears[slot as usize] =
                cache.map_or(fresh, |SavedCache { positions, error, force, mean_force }| GearCache {
                    positions: positions.into(),
                    error,
                    force,
                    mean_force,
                    is_started: 1,
                    ..fresh
                });
        }
        Ok(())
    }

    fn compare(comparison: &mut Comparison<'_>, motions: [&Motion; 2]) {
        for (slot, record) in (0..).zip(&comparison.model.constraints.gears).filter(|(_, gear)| gear.generation != 0) {
            let caches = motions.map(|motion| record.cache(motion.caches.gears.get(slot as usize)));
            // The force is the second joint's. The first has `ratio` times that.
            let tolerance = |size: f32, time: f32| {
                let of = |side: usize, scale: f32| {
                    let [force, torque] =
                        comparison.force_scale(record.sides()[side].bodies()).load([scale * size; 2], time);
                    (if record.sides()[side].coordinate == GEAR_ANGLE { torque } else { force }) / scale
                };
                of(0, record.ratio.abs()).max(of(1, 1.0))
            };
            let [step, substep] = comparison.times();
            let (mean, last) = (tolerance(caches[1].mean_force.abs(), step), tolerance(caches[1].force.abs(), substep));
            let bodies = [record.first.body_b, record.second.body_b];
            let position = comparison.slack(bodies) * DIRECTION;
            let mut gear = comparison.of(Subject::Constraint("gear", slot), bodies, caches.each_ref());
            gear.same("start", |it| it.is_started);
            // Compare each angle as a point on a circle, since it wraps at half a turn.
            gear.near("positions", |it| it.positions.to_array().map(Vec2::from_angle), position);
            gear.near("error", |it| it.error, position * record.ratio.abs().max(1.0));
            gear.near("force", |it| it.mean_force, mean);
            gear.near("last force", |it| it.force, last);
        }
    }
}
