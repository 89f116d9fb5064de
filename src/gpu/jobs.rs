//! A job is a parcel of edits and, most often, a step after them. The host keeps it until the device has finished it.

use super::edits::Parcel;
use super::layout::Params;
use super::room::{Room, buckets};
use crate::Settings;
use crate::state::Model;
use std::collections::VecDeque;

pub struct Job {
    /// It wraps round.
    pub number: u32,
    pub parcel: Parcel,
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
        Self { settings, bodies, colliders, statics: model.statics.len() > 0, bouncy: model.bouncy > 0 }
    }
}

impl Job {
    pub fn params(&self, room: Room, most: Room) -> Params {
        let Step { settings, bodies, colliders, statics, bouncy } = self.step.unwrap_or_default();
        let substep = settings.time_step / settings.substeps as f32;
        Params {
            gravity: settings.gravity,
            time_step: settings.time_step,
            substep,
            substeps_per_second: substep.recip(),
            fall: settings.gravity.length() * substep,
            min_bounce_speed: settings.min_bounce_speed,
            job: self.number,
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
            most_pairs: most.pairs as u32,
        }
    }
}

/// The jobs that are not known to have finished, oldest first.
#[derive(Default)]
pub struct Jobs {
    queue: VecDeque<Job>,
    /// How many of them the device has been given.
    sent: usize,
    /// The number of the last that has finished.
    done: u32,
}

impl Jobs {
    /// Adds a job for each parcel. The last takes the step.
    pub fn add(&mut self, parcels: Vec<Parcel>, step: Option<Step>) {
        let count = parcels.len();
        for (i, parcel) in parcels.into_iter().enumerate() {
            let number = self.last().wrapping_add(1);
            self.queue.push_back(Job { number, parcel, step: step.filter(|_| i + 1 == count) });
        }
    }

    /// The number of the newest job.
    pub fn last(&self) -> u32 {
        self.done.wrapping_add(self.queue.len() as u32)
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn unsent(&self) -> impl ExactSizeIterator<Item = &Job> {
        self.queue.range(self.sent..)
    }

    pub fn mark_sent(&mut self) {
        self.sent = self.queue.len();
    }

    /// Has every job sent again.
    pub fn rewind(&mut self) {
        self.sent = 0;
    }

    /// Keeps every job's edits, and gives up its step.
    pub fn cancel_steps(&mut self) {
        self.queue.iter_mut().for_each(|job| job.step = None);
    }

    /// Forgets the jobs up to this one, and returns how many steps they took.
    pub fn finish(&mut self, done: u32) -> u64 {
        let count = (done.wrapping_sub(self.done) as usize).min(self.queue.len());
        (self.done, self.sent) = (done, self.sent.saturating_sub(count));
        self.queue.drain(..count).filter(|job| job.step.is_some()).count() as u64
    }
}
