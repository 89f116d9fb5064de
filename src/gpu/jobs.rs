//! A job is a parcel of edits and, most often, a step after them. The host keeps it until the device has finished it.

use super::edits::Parcel;
use super::layout::Params;
use super::room::{Room, buckets};
use crate::Settings;
use crate::state::{Manifold, Model};

#[derive(Default)]
pub struct Job {
    pub parcel: Parcel,
    /// Its own copies of the forces that a host's shader wrote.
    pub forces: Vec<wgpu::Buffer>,
    pub step: Option<Step>,
}

/// All that a step takes from the host, apart from edits.
#[derive(Clone, Copy, Default)]
pub struct Step {
    pub settings: Settings,
    pub bodies: u64,
    pub colliders: u64,
    pub statics: bool,
    pub bouncy: bool,
}

impl Step {
    pub fn new(model: &Model, settings: Settings) -> Self {
        let (bodies, colliders) = (model.bodies.len() as u64, model.colliders.len() as u64);
        Self { settings, bodies, colliders, statics: model.statics.len() > 0, bouncy: model.census.bouncy > 0 }
    }
}

impl Job {
    pub fn params(&self, number: u32, moved: u32, room: Room, limit: u64) -> Params {
        let Step { settings, bodies, colliders, statics, bouncy } = self.step.unwrap_or_default();
        let substep = settings.time_step / settings.substeps as f32;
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
            bodies: bodies as u32,
            colliders: colliders as u32,
            statics: statics.into(),
            bouncy: bouncy.into(),
            bucket_mask: buckets(colliders) as u32 - 1,
            pair_room: room.pairs as u32,
            contact_room: room.contacts as u32,
            chunk_room: room.chunks as u32,
            most_pairs: (limit / size_of::<Manifold>() as u64) as u32,
            ..bytemuck::Zeroable::zeroed()
        }
    }
}
