//! The GPU back end. State stays on the device: edits go up, and a few counts come back.

mod buffers;
mod context;
mod edits;
mod jobs;
mod layout;
mod phases;
mod readback;
mod recorder;
mod room;
mod runner;
mod source;

pub use context::Context;

use crate::state::{Carried, Changes, Edit, Manifold, Model, Motion, Spatial};
use crate::{Error, Result, Settings, Stats};
use buffers::Name;
use edits::Packer;
use jobs::Step;
use room::Room;
use runner::Runner;
use std::sync::Arc;

pub struct Gpu {
    runner: Runner,
    /// The state to start from, until the device has been given it.
    seed: Option<Carried>,
    /// Edits that no job has taken yet.
    pending: Vec<(u32, Edit)>,
    /// The host's copy of the motion with those edits, from a read until the next job. Its forces are not kept up.
    mirror: Option<Motion>,
}

impl Gpu {
    pub fn new(context: Arc<Context>, carried: Carried) -> Self {
        Self { runner: Runner::new(context, carried.steps), seed: Some(carried), pending: Vec::new(), mirror: None }
    }

    pub fn edit(&mut self, slot: u32, edit: Edit) {
        if let Some(mirror) = &mut self.mirror {
            mirror.apply(slot, &edit);
        }
        self.pending.push((slot, edit));
    }

    pub fn step(&mut self, model: &Model, changes: &mut Changes, settings: &Settings) -> Result<()> {
        let step = Step::new(model, *settings);
        let mut packer = self.packer();
        let statics = packer.model(model, changes);
        let Step { bodies, colliders, bouncy, .. } = step;
        self.runner.wish(Room::guess(colliders - model.statics.len() as u64));
        self.queue(packer, Some(step), Room { bodies, colliders, statics, bouncy: bouncy.into(), ..Room::default() })?;
        changes.clear();
        self.runner.send()
    }

    fn packer(&self) -> Packer {
        Packer::new(Room::most(self.runner.context.limit).edits)
    }

    /// Hands over the pending edits, or after an error keeps them.
    fn queue(&mut self, mut packer: Packer, step: Option<Step>, need: Room) -> Result<()> {
        if let Some(seed) = &self.seed {
            self.runner.wish(need);
            self.runner.load(seed)?;
            self.seed = None;
        }
        packer.motion(&self.pending);
        self.runner.add(packer.finish(), step, need)?;
        (self.pending, self.mirror) = (Vec::new(), None);
        Ok(())
    }

    pub fn wait(&mut self) -> Result<()> {
        self.runner.wait()
    }

    pub fn motion(&mut self) -> Result<&Motion> {
        let mirror = match self.mirror.take() {
            Some(mirror) => mirror,
            None => self.download(false)?,
        };
        Ok(self.mirror.insert(mirror))
    }

    fn download(&mut self, with_forces: bool) -> Result<Motion> {
        let mut motion = match &self.seed {
            Some(seed) => seed.motion.clone(),
            None => {
                // A pose has the size of a velocity, so both come in one trip.
                let [poses, velocities] = self.runner.download_bodies([Name::Poses, Name::Velocities])?;
                let [forces] = if with_forces {
                    self.runner.download_bodies([Name::Forces])?
                } else {
                    [vec![Spatial::ZERO; velocities.len()]]
                };
                Motion { poses: bytemuck::pod_collect_to_vec(&poses), velocities, forces }
            }
        };
        self.pending.iter().for_each(|(slot, edit)| motion.apply(*slot, edit));
        Ok(motion)
    }

    pub fn manifolds(&mut self) -> Result<Vec<Manifold>> {
        match &self.seed {
            Some(seed) => Ok(seed.manifolds.clone()),
            None => self.runner.download_manifolds(),
        }
    }

    pub fn carried(&mut self) -> Result<Carried> {
        self.runner.wait()?;
        // The device rounds a push in its own way, and a copy has to go on exactly as this world does.
        if self.pending.iter().any(|(_, edit)| matches!(edit, Edit::Force(_) | Edit::Impulse(_))) {
            let bodies = self.pending.iter().map(|&(slot, _)| u64::from(slot) + 1).max().unwrap_or(0);
            match self.queue(self.packer(), None, Room { bodies, ..Room::default() }) {
                // The host applies them then. A world that has outgrown its device must be able to leave it.
                Ok(()) | Err(Error::DeviceLimit { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Carried { motion: self.download(true)?, manifolds: self.manifolds()?, steps: self.runner.stats().steps })
    }

    pub fn reserve(&mut self, contacts: usize) {
        let contacts = contacts.min(u32::MAX as usize) as u64;
        let chunks = 2 * contacts / u64::from(layout::HUB_LINKS);
        // A pile has about two pairs for each contact.
        self.runner.wish(Room { pairs: 2 * contacts, contacts, chunks, ..Room::default() });
    }

    pub fn stats(&mut self) -> Stats {
        self.runner.stats()
    }
}
