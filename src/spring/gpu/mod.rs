//! Spring bones on a GPU. The bone state stays on the device, and only changed table entries are uploaded.

mod kernels;
mod script;

pub use kernels::MODULE;

use super::embed::Outlet;
use super::model::Model;
use super::pace::Pace;
use super::records::{BoneTransform, Moment, Solid, Stance, Sway};
use super::table::Table;
use crate::gpu::{Access, Context, Ticket, fitted};
use crate::{Recorded, Result};
use bytemuck::{Pod, Zeroable, cast_slice};
use glam::Quat;
use kernels::{Own, TABLES};
use script::Script;
use std::sync::{Arc, OnceLock};

pub struct Gpu {
    context: Arc<Context>,
    /// Indexed by [`Own`], up to and including the solids.
    buffers: [Option<wgpu::Buffer>; TABLES + 2],
    /// Whether the buffers matched the tables after the last recording.
    in_step: bool,
    /// The initial bone states, until the first recording uploads them.
    inherited: Vec<Sway>,
    /// Recordings that may still be dropped, each with the rigs that must restart from rest if it is.
    at_stake: Vec<(Ticket, Vec<u32>)>,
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
    pub fn new(context: Arc<Context>, inherited: Vec<Sway>, transforms: Vec<BoneTransform>) -> Self {
        let ((buffers, at_stake, copy), patches) = (Default::default(), vec![(0, transforms)]);
        Self { context, buffers, in_step: false, inherited, at_stake, patches, copy, dispatches: 0 }
    }

    pub fn patch(&mut self, first: u32, transforms: Vec<BoneTransform>) {
        self.patches.push((first, transforms));
        self.copy.take();
    }

    /// After a dropped recording, resets the affected rigs and schedules a full upload of the tables.
    pub fn recover(&mut self, model: &mut Model) {
        self.reset_lost(model);
        self.in_step &= !self.at_stake.iter().any(|(ticket, _)| ticket.is_dropped());
        self.at_stake.retain(|(ticket, _)| !ticket.is_dropped() && !ticket.is_finished());
    }

    fn reset_lost(&self, model: &mut Model) {
        for &slot in self.at_stake.iter().filter(|(ticket, _)| ticket.is_dropped()).flat_map(|(_, rigs)| rigs) {
            model.rigs[slot as usize].iter_mut().for_each(|rig| rig.stance.resets = 1);
        }
    }

    /// Records one update, and returns the number of bytes uploaded.
    pub fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        recorded: &Recorded,
        model: &Model,
        pace: &Pace,
        transforms: &wgpu::Buffer,
    ) -> Result<u64> {
        let sways = self.buffers[Own::Sways as usize].as_ref();
        let grows = sways.is_none_or(|old| (old.size() as usize) < model.nodes.len() * size_of::<Sway>());
        let jumps = |stance: &Stance| stance.resets != 0 || stance.turn != Quat::IDENTITY || stance.growth != 1.0;
        let rigs = (0..).zip(&model.stances[..]).filter_map(|(slot, stance)| (grows || jumps(stance)).then_some(slot));
        // An error below drops the `Recorded`, and so counts as a dropped recording.
        self.at_stake.push((recorded.ticket(), rigs.collect()));
        let context = self.context.clone();
        let (access, kernels) = (&context.access, context.compiler.module(MODULE)?);
        let mut script = Script::default();
        self.fit_motion(encoder, &mut script, model)?;
        self.mirror(encoder, &mut script, Own::Nodes, "bone nodes", &model.nodes)?;
        self.mirror(encoder, &mut script, Own::Inputs, "bone inputs", &model.inputs)?;
        self.mirror(encoder, &mut script, Own::Strands, "bone strands", &model.strands)?;
        self.mirror(encoder, &mut script, Own::Lists, "bone lists", &model.lists)?;
        self.mirror(encoder, &mut script, Own::Obstacles, "bone colliders", &model.obstacles)?;
        self.mirror(encoder, &mut script, Own::Stances, "bone rigs", &model.stances)?;
        if model.stances.iter().any(|stance| stance.resets != 0) {
            script.add("rest_bones", Moment::shown(1.0, 1.0), model.nodes.len(), 0);
        }
        let levels = model.rigs.iter().flatten().map(|rig| rig.levels).max().unwrap_or(0);
        for moment in (0..pace.steps).map(|step| pace.step(step)) {
            script.add("place_solids", moment, model.obstacles.len(), 0);
            (1..=levels).for_each(|level| script.add("swing_strands", moment, model.strands.len(), level));
        }
        script.add("show_bones", pace.shown, model.nodes.len(), 0);
        let buffers: Vec<_> = self.buffers.iter().flatten().chain([transforms]).collect();
        self.dispatches = access.guarded(|| script.record(encoder, access, kernels, &buffers))?;
        self.in_step = true;
        self.patches.clear();
        self.copy.take();
        Ok(script.uploaded)
    }

    /// Grows a buffer to hold `count` items. Returns the buffer, and whether it is new.
    fn fit<T>(&mut self, own: Own, name: &'static str, count: usize) -> Result<(wgpu::Buffer, bool)> {
        let slot = &mut self.buffers[own as usize];
        let buffer = fitted::<T>(&self.context.access, name, slot.as_ref(), count)?;
        Ok((buffer.clone(), slot.replace(buffer) != *slot))
    }

    fn fit_motion(&mut self, encoder: &mut wgpu::CommandEncoder, script: &mut Script, model: &Model) -> Result<()> {
        self.fit::<Solid>(Own::Solids, "bone solids", model.obstacles.len())?;
        let old = self.buffers[Own::Sways as usize].clone();
        let (sways, is_new) = self.fit::<Sway>(Own::Sways, "bone motion", model.nodes.len())?;
        if let Some(old) = old.filter(|_| is_new) {
            encoder.copy_buffer_to_buffer(&old, 0, &sways, 0, old.size());
        }
        let inherited = std::mem::take(&mut self.inherited);
        script.uploaded += upload(&self.context.access, encoder, cast_slice(&inherited), &sways)?;
        Ok(())
    }

    fn mirror<T: Pod>(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        script: &mut Script,
        own: Own,
        name: &'static str,
        table: &Table<T>,
    ) -> Result<()> {
        let ((buffer, is_new), changed) = (self.fit::<T>(own, name, table.len())?, table.changed.list());
        if is_new || !self.in_step || changed.len() == table.len() {
            script.uploaded += upload(&self.context.access, encoder, cast_slice(table), &buffer)?;
        } else if !changed.is_empty() {
            let items: Vec<T> = changed.iter().map(|&index| *table.at(index)).collect();
            script.add_changes(&self.context.access, changed, cast_slice(&items), buffer)?;
        }
        Ok(())
    }

    pub fn transforms(&self, outlet: Option<&Outlet>) -> Result<&[BoneTransform]> {
        if let Some(copy) = self.copy.get() {
            return Ok(copy);
        }
        let mut copy = outlet.map_or(Ok(Vec::new()), |out| out.read(&out.buffer, out.count.unwrap_or(0) as usize))?;
        for (first, patch) in &self.patches {
            let slots = *first as usize..*first as usize + patch.len();
            copy.resize(copy.len().max(slots.end), BoneTransform::zeroed());
            copy[slots].copy_from_slice(patch);
        }
        Ok(self.copy.get_or_init(|| copy))
    }

    /// Reads back the bone states for a copy of the set, and resets rigs in its `model` that lost a recording.
    pub fn sways(&self, model: &mut Model, outlet: Option<&Outlet>) -> Result<Vec<Sway>> {
        let mut sways = match outlet.zip(self.buffers[Own::Sways as usize].as_ref()) {
            Some((outlet, buffer)) => outlet.read(buffer, model.nodes.len())?,
            None => self.inherited.clone(),
        };
        sways.resize(model.nodes.len(), Sway::zeroed());
        self.reset_lost(model);
        Ok(sways)
    }

    pub fn bytes(&self) -> u64 {
        self.buffers.iter().flatten().map(wgpu::Buffer::size).sum()
    }
}
