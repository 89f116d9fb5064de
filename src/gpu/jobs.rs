//! A job is a parcel of edits and, most often, a step after them. The host keeps it until the device has finished it.

use super::capacity::{Room, buckets};
use super::edits::Parcel;
use super::event_buffers::room_of;
use super::layout::Params;
use crate::state::{Census, Edit, Model};
use crate::{Penalty, Settings};

#[derive(Default)]
pub struct Job {
    pub parcel: Parcel,
    /// Those of the motion that it completes, for the backup.
    pub edits: Vec<(u32, Edit)>,
    /// Its own copies of the forces that a host's shader wrote.
    pub forces: Vec<wgpu::Buffer>,
    pub step: Option<Step>,
    /// Nothing can move in its step, so the device only counts it.
    pub idle: bool,
    /// For its step's notices.
    pub log: Option<wgpu::Buffer>,
}

/// All that a step takes from the host, apart from edits.
#[derive(Clone, Copy, Default)]
pub struct Step {
    pub settings: Settings,
    pub bodies: u64,
    pub colliders: u64,
    pub moving_bodies: u64,
    pub moving_colliders: u64,
    pub kinematic_colliders: u64,
    pub ignored: u64,
    pub joints: u64,
    pub members: u64,
    pub wheels: u64,
    pub statics: bool,
    pub census: Census,
    pub epoch: u64,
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
            joints: model.joints.len() as u64,
            members: model.members.len() as u64,
            wheels: model.wheels.len() as u64,
            statics: model.statics.len() > 0,
            census: model.census,
            epoch: model.epoch,
        }
    }

    pub fn ties(&self) -> u64 {
        self.joints + self.wheels
    }
}

impl Job {
    /// Whether it may wake a body.
    pub fn stirs(&self) -> bool {
        self.parcel.len() > 0 || !self.forces.is_empty()
    }

    pub fn params(&self, number: u32, moved: u32, room: Room, limit: u64) -> Params {
        let step = self.step.unwrap_or_default();
        let settings = step.settings;
        let (substep, penalty) = (settings.substep(), settings.penalty.unwrap_or(Penalty::new(0.0)));
        Params {
            gravity: settings.gravity,
            time_step: settings.time_step,
            substep,
            substeps_per_second: substep.recip(),
            fall: settings.gravity.length() * substep,
            min_bounce_speed: settings.min_bounce_speed,
            job: number,
            moved,
            first_task: self.parcel.data.len() as u32,
            tasks: self.parcel.tasks.len() as u32,
            bodies: step.bodies as u32,
            moving_bodies: step.moving_bodies as u32,
            moving_colliders: step.moving_colliders as u32,
            kinematic_colliders: step.kinematic_colliders as u32,
            ignored: step.ignored as u32,
            joints: step.joints as u32,
            members: step.members as u32,
            wheels: step.wheels as u32,
            mover_quads: room.mover_quads(),
            penalty_stiffness: penalty.stiffness,
            penalty_damping: penalty.damping,
            penalty_distance: penalty.distance,
            zero: 0,
            spare: 0,
            statics: step.statics.into(),
            bouncy: settings.bounces(step.census).into(),
            surfaces: (step.census.surfaces > 0).into(),
            sleep: settings.sleep.into(),
            drop: settings.drop(),
            bucket_mask: buckets(step.moving_colliders) as u32 - 1,
            pair_room: room.pairs as u32,
            contact_room: room.contacts as u32,
            draft_room: room.drafts as u32,
            hub_room: room.hubs as u32,
            giant_room: room.giants as u32,
            errand_room: room.errands as u32,
            notice_room: self.log.as_ref().map_or(0, room_of) as u32,
            most_pairs: (limit / size_of::<glam::UVec4>() as u64) as u32,
        }
    }
}
