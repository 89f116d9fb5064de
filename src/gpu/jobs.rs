//! A job is an edit batch, usually followed by a step. The host keeps it until the device has finished it.

use super::capacity::{Capacity, buckets};
use super::{edits::EditBatch, event_buffers, layout::*};
use crate::state::{ByKind, ConstraintKind, Edit, FeatureCounts, Model};
use crate::{Penalty, Settings};

#[derive(Default)]
pub struct Job {
    pub edit_batch: EditBatch,
    /// The motion edits that are complete once this job has run, to apply to the backup.
    pub edits: Vec<(u32, Edit)>,
    /// This job's copies of the forces that a host's shader wrote.
    pub forces: Vec<wgpu::Buffer>,
    pub step: Option<Step>,
    /// Whether nothing can move in this step, so that the device only counts it.
    pub idle: bool,
    /// Receives the step's raw events.
    pub event_buffer: Option<wgpu::Buffer>,
}

/// Everything that a step needs from the host, apart from edits.
#[derive(Clone, Copy, Default)]
pub struct Step {
    pub settings: Settings,
    pub bodies: u64,
    pub colliders: u64,
    pub moving_bodies: u64,
    pub moving_colliders: u64,
    pub kinematic_colliders: u64,
    pub ignored: u64,
    pub slots: ByKind<u64>,
    pub members: u64,
    pub looped_structures: u64,
    pub articulations: u64,
    pub statics: bool,
    /// See `Params::table`.
    pub table: u32,
    pub volumes: u32,
    pub material_pairs: u32,
    pub features: FeatureCounts,
    pub epoch: u64,
    /// See `Params::passes`.
    pub passes: u32,
}

impl Step {
    pub fn new(model: &Model, settings: Settings) -> Self {
        Self {
            settings,
            bodies: model.bodies.len() as u64,
            colliders: model.colliders.len() as u64,
            moving_bodies: model.moving_bodies.len() as u64,
            moving_colliders: model.moving_colliders.len() as u64,
            kinematic_colliders: model.kinematic_colliders.len() as u64,
            ignored: model.ignored.len() as u64,
            slots: model.constraints.slots(),
            members: model.members.len() as u64,
            looped_structures: model.looped_structures.len() as u64,
            articulations: model.articulations.len() as u64,
            statics: model.statics.len() > 0,
            table: model.geometry.table.unwrap_or(0) as u32,
            volumes: model.volumes.len() as u32,
            material_pairs: model.material_pairs.len() as u32,
            features: model.features,
            epoch: model.epoch,
            passes: 0,
        }
    }

    pub fn slot_bits(&self) -> u32 {
        (self.colliders.max(2) - 1).ilog2() + 1
    }

    pub fn max_touching(&self) -> usize {
        crate::limits::max_touching(self.colliders as usize)
    }
}

impl Job {
    pub fn may_wake(&self) -> bool {
        self.edit_batch.len() > 0 || !self.forces.is_empty()
    }

    pub fn event_capacity(&self) -> u64 {
        self.event_buffer.as_ref().map_or(0, event_buffers::capacity_of)
    }

    pub fn params(&self, number: u32, moved: u32, capacity: Capacity, limit: u64) -> Params {
        let step = self.step.unwrap_or_default();
        let settings = step.settings;
        let (substep, penalty) = (settings.substep(), settings.penalty.unwrap_or(Penalty::new(0.0)));
        let mut slots = [0; 8];
        ConstraintKind::ALL.iter().for_each(|&kind| slots[kind as usize] = *kind.of(&step.slots) as u32);
        let features = [
            (HAS_STATICS, step.statics),
            (HAS_RESTITUTION, settings.bounces(step.features)),
            (HAS_SURFACES, step.features.surfaces > 0),
            (HAS_SLEEP, settings.sleep),
            (HAS_MIN_SUBSTEPS, step.features.min_substeps > 0),
            (HAS_IMPULSE_CAPS, step.features.capped > 0),
            (HAS_MOVE_EVENTS, step.features.tracks_moves),
        ];
        Params {
            gravity: settings.gravity,
            time_step: settings.time_step,
            substep,
            substeps_per_second: substep.recip(),
            extras_capacity: capacity.extras as u32,
            min_bounce_speed: settings.min_bounce_speed,
            job: number,
            moved,
            first_task: self.edit_batch.data.len() as u32,
            tasks: self.edit_batch.tasks.len() as u32,
            bodies: step.bodies as u32,
            moving_bodies: step.moving_bodies as u32,
            moving_colliders: step.moving_colliders as u32,
            kinematic_colliders: step.kinematic_colliders as u32,
            ignored: step.ignored as u32,
            slots: bytemuck::cast(slots),
            members: step.members as u32,
            looped_structures: step.looped_structures as u32,
            articulations: step.articulations as u32,
            substeps: settings.substeps,
            slot_bits: step.slot_bits(),
            max_touching: step.max_touching() as u32,
            max_refinement: settings.max_refinement(),
            passes: step.passes,
            table: step.table,
            volumes: step.volumes,
            material_pairs: step.material_pairs,
            body_quads: capacity.body_quads(),
            penalty_stiffness: penalty.stiffness,
            penalty_damping: penalty.damping,
            penalty_distance: penalty.distance,
            features: features.into_iter().map(|(flag, is_set)| flag * u32::from(is_set)).sum(),
            drop: settings.drop(),
            bucket_mask: buckets(step.moving_colliders) as u32 - 1,
            pair_capacity: capacity.pairs as u32,
            contact_capacity: capacity.contacts as u32,
            manifold_capacity: capacity.manifolds as u32,
            high_degree_capacity: capacity.high_degree as u32,
            chunked_capacity: capacity.chunked as u32,
            turning_capacity: capacity.turning as u32,
            overflow_capacity: capacity.overflow_tasks as u32,
            event_capacity: self.event_capacity() as u32,
            most_pairs: (limit / size_of::<glam::UVec4>() as u64) as u32,
            ..bytemuck::Zeroable::zeroed()
        }
    }
}
