//! Spring bones on a GPU. The bone state stays on the device, and only changed table entries are uploaded.

mod dispatches;
mod kernels;

pub use kernels::MODULE;

use super::embed::DeviceOutput;
use super::model::Model;
use super::records::{BoneState, BoneTransform, PassTime, RootMotion, Solid};
use super::table::Table;
use super::timing::Timing;
use crate::gpu::{Access, Context, Ticket, fitted};
use crate::{Recorded, Result};
use bytemuck::{Pod, Zeroable, cast_slice};
use dispatches::DispatchList;
use glam::Quat;
use kernels::{Own, TABLES};
use std::sync::{Arc, OnceLock};

pub struct Gpu {
    context: Arc<Context>,
    /// Indexed by [`Own`], up to and including the solids.
    buffers: [Option<wgpu::Buffer>; TABLES + 2],
    /// Whether the buffers matched the tables after the last recording.
    in_sync: bool,
    /// The initial bone states, until the first recording uploads them.
    initial: Vec<BoneState>,
    /// Recordings that may still be dropped, each with the rigs that must restart from rest if it is.
    in_flight: Vec<(Ticket, Vec<u32>)>,
    /// The first slot and the transforms of each rig added or removed since the last recording.
    patches: Vec<(u32, Vec<BoneTransform>)>,
    copy: OnceLock<Vec<BoneTransform>>,
    pub dispatches: u32,
}

/// Records an upload to the start of a buffer, and returns its size in bytes.
pub fn upload(access: &Access, encoder: &mut wgpu::CommandEncoder, bytes: &[u8], to: &wgpu::Buffer) -> Result<u64> {
    if !bytes.is_empty() {
        encoder.copy_buffer_to_buffer(&access.upload(bytes)?, 0, to, 0, bytes.len() as u64);
    }
    Ok(bytes.len() as u64)
}

impl Gpu {
    pub fn new(context: Arc<Context>, initial: Vec<BoneState>, transforms: Vec<BoneTransform>) -> Self {
        let ((buffers, in_flight, copy), patches) = (Default::default(), vec![(0, transforms)]);
        Self { context, buffers, in_sync: false, initial, in_flight, patches, copy, dispatches: 0 }
    }

    pub fn patch(&mut self, first: u32, transforms: Vec<BoneTransform>) {
        self.patches.push((first, transforms));
        self.copy.take();
    }

    /// After a dropped recording, resets the affected rigs and schedules a full upload of the tables.
    pub fn recover(&mut self, model: &mut Model) {
        self.reset_lost(model);
        self.in_sync &= !self.in_flight.iter().any(|(ticket, _)| ticket.is_dropped());
        self.in_flight.retain(|(ticket, _)| !ticket.is_dropped() && !ticket.is_finished());
    }

    fn reset_lost(&self, model: &mut Model) {
        for &slot in self.in_flight.iter().filter(|(ticket, _)| ticket.is_dropped()).flat_map(|(_, rigs)| rigs) {
            model.rigs[slot as usize].iter_mut().for_each(|rig| rig.motion.resets = 1);
        }
    }

    /// Records one update, and returns the number of bytes uploaded.
    pub fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        recorded: &Recorded,
        model: &Model,
        timing: &Timing,
        transforms: &wgpu::Buffer,
    ) -> Result<u64> {
        let states = self.buffers[Own::States as usize].as_ref();
        let grows = states.is_none_or(|old| (old.size() as usize) < model.nodes.len() * size_of::<BoneState>());
        let jumps = |root: &RootMotion| root.resets != 0 || root.rotation != Quat::IDENTITY || root.growth != 1.0;
        let rigs = (0..).zip(&model.motions[..]).filter_map(|(slot, motion)| (grows || jumps(motion)).then_some(slot));
        // An error below drops the `Recorded`, and so counts as a dropped recording.
        self.in_flight.push((recorded.ticket(), rigs.collect()));
        let context = self.context.clone();
        let (access, kernels) = (&context.access, context.compiler.module(MODULE)?);
        let mut list = DispatchList::default();
        self.fit_states(encoder, &mut list, model)?;
        self.mirror(encoder, &mut list, Own::Nodes, "bone nodes", &model.nodes)?;
        self.mirror(encoder, &mut list, Own::Inputs, "bone inputs", &model.inputs)?;
        self.mirror(encoder, &mut list, Own::Strands, "bone strands", &model.strands)?;
        self.mirror(encoder, &mut list, Own::Lists, "bone lists", &model.lists)?;
        self.mirror(encoder, &mut list, Own::Obstacles, "bone colliders", &model.obstacles)?;
        self.mirror(encoder, &mut list, Own::Motions, "bone rigs", &model.motions)?;
        if model.motions.iter().any(|motion| motion.resets != 0) {
            list.add("rest_bones", PassTime::shown(1.0, 1.0), model.nodes.len(), 0);
        }
        let levels = model.rigs.iter().flatten().map(|rig| rig.levels).max().unwrap_or(0);
        for time in (0..timing.steps).map(|step| timing.step(step)) {
            list.add("place_solids", time, model.obstacles.len(), 0);
            (1..=levels).for_each(|level| list.add("swing_strands", time, model.strands.len(), level));
        }
        list.add("show_bones", timing.shown, model.nodes.len(), 0);
        let buffers: Vec<_> = self.buffers.iter().flatten().chain([transforms]).collect();
        self.dispatches = access.guarded(|| list.record(encoder, access, kernels, &buffers))?;
        self.in_sync = true;
        self.patches.clear();
        self.copy.take();
        Ok(list.uploaded)
    }

    /// Grows a buffer to hold `count` items. Returns the buffer, and whether it is new.
    fn fit<T>(&mut self, own: Own, name: &'static str, count: usize) -> Result<(wgpu::Buffer, bool)> {
        let slot = &mut self.buffers[own as usize];
        let buffer = fitted::<T>(&self.context.access, name, slot.as_ref(), count)?;
        Ok((buffer.clone(), slot.replace(buffer) != *slot))
    }

    fn fit_states(&mut self, encoder: &mut wgpu::CommandEncoder, list: &mut DispatchList, model: &Model) -> Result<()> {
        self.fit::<Solid>(Own::Solids, "bone solids", model.obstacles.len())?;
        let old = self.buffers[Own::States as usize].clone();
        let (states, is_new) = self.fit::<BoneState>(Own::States, "bone motion", model.nodes.len())?;
        if let Some(old) = old.filter(|_| is_new) {
            encoder.copy_buffer_to_buffer(&old, 0, &states, 0, old.size());
        }
        let initial = std::mem::take(&mut self.initial);
        list.uploaded += upload(&self.context.access, encoder, cast_slice(&initial), &states)?;
        Ok(())
    }

    fn mirror<T: Pod>(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        list: &mut DispatchList,
        own: Own,
        name: &'static str,
        table: &Table<T>,
    ) -> Result<()> {
        let ((buffer, is_new), changed) = (self.fit::<T>(own, name, table.len())?, table.changed.list());
        if is_new || !self.in_sync || changed.len() == table.len() {
            list.uploaded += upload(&self.context.access, encoder, cast_slice(table), &buffer)?;
        } else if !changed.is_empty() {
            let items: Vec<T> = changed.iter().map(|&index| *table.at(index)).collect();
            list.add_changes(&self.context.access, changed, cast_slice(&items), buffer)?;
        }
        Ok(())
    }

    pub fn transforms(&self, output: Option<&DeviceOutput>) -> Result<&[BoneTransform]> {
        if let Some(copy) = self.copy.get() {
            return Ok(copy);
        }
        let mut copy = output.map_or(Ok(Vec::new()), |out| out.read(&out.buffer, out.count.unwrap_or(0) as usize))?;
        for (first, patch) in &self.patches {
            let slots = *first as usize..*first as usize + patch.len();
            copy.resize(copy.len().max(slots.end), BoneTransform::zeroed());
            copy[slots].copy_from_slice(patch);
        }
        Ok(self.copy.get_or_init(|| copy))
    }

    /// Reads back the bone states for a copy of the set, and resets rigs in its `model` that lost a recording.
    pub fn states(&self, model: &mut Model, output: Option<&DeviceOutput>) -> Result<Vec<BoneState>> {
        let mut states = match output.zip(self.buffers[Own::States as usize].as_ref()) {
            Some((output, buffer)) => output.read(buffer, model.nodes.len())?,
            None => self.initial.clone(),
        };
        states.resize(model.nodes.len(), BoneState::zeroed());
        self.reset_lost(model);
        Ok(states)
    }

    pub fn bytes(&self) -> u64 {
        self.buffers.iter().flatten().map(wgpu::Buffer::size).sum()
    }
}
