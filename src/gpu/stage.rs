//! The buffers that a renderer binds. They are separate from the solver's, so their layout stays stable when the
//! solver's changes, and either back end can fill them.

use super::{Access, Readback, Recorded, Ticket};
use crate::state::drawn::{BodyPose, Instance, Instances, ShapeKind, catalog::Batch};
use crate::{Result, state::Model, state::Spatial};
use bytemuck::{bytes_of, cast_slice, pod_collect_to_vec};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use wgpu::BufferUsages as Usage;

/// The buffers that a renderer binds, from [`World::render_buffers`](crate::World::render_buffers).
///
/// Each may be used as a storage buffer, as a vertex buffer or as the source of a copy.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RenderBuffers {
    /// A [`BodyPose`] for each body slot. The buffer may be longer than the slots in use; the rest are not live.
    pub poses: wgpu::Buffer,
    /// A list for each kind of shape, in the order of [`ShapeKind::ALL`].
    pub instances: Vec<InstanceBuffer>,
    /// The wheels, as cylinders with their suspension's travel, their steering and their roll. Each has its
    /// [index](Instance::collider_data), and no user data. An unused entry has no size, as have the wheels of a body that is not dynamic.
    pub wheels: InstanceBuffer,
    /// Changes when a buffer is replaced by a larger one, and differs between worlds. Make new bind groups then.
    pub generation: u64,
}

impl RenderBuffers {
    /// The list for one kind of shape.
    pub fn instances(&self, kind: ShapeKind) -> &InstanceBuffer {
        &self.instances[kind as usize]
    }
}

/// The colliders of one kind of shape, to be drawn with one call, or with one for each batch.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct InstanceBuffer {
    /// The colliders' kind of shape.
    pub kind: ShapeKind,
    /// An [`Instance`] for each collider, grouped by batch and otherwise in no set order.
    pub buffer: wgpu::Buffer,
    /// The number of instances. The buffer may be longer.
    pub count: u32,
    /// For hulls, heightfields and meshes, each geometry's range of instances. Empty for other kinds.
    ///
    /// A geometry that you have not seen is new, and one that is in no batch has gone for good.
    pub batches: std::sync::Arc<[Batch]>,
}

/// Changed instances whose indices are closer than this are uploaded in one copy, with those between them.
const MAX_GAP: u32 = 16;

pub struct RenderStage {
    pub access: Access,
    pub buffers: RenderBuffers,
    /// The current force buffer is last, after any outgrown ones that the host may have written since the last step.
    forces: Vec<wgpu::Buffer>,
    /// The GPU back end's recent copies of the forces, with the encoders that fill them.
    copies: VecDeque<(Ticket, Vec<wgpu::Buffer>)>,
    /// Each step's forces, being read back for the CPU back end.
    pending: VecDeque<PendingForces>,
    /// Encoders with uploads that are not known to have finished.
    tickets: Vec<Ticket>,
}

struct PendingForces {
    parts: Vec<Readback>,
    ticket: Ticket,
    /// Slots whose bodies have been removed since the readback was recorded.
    vacated: Vec<u32>,
}

pub fn next_generation() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

/// Returns `old` if it holds `count` of `T`, and otherwise a new buffer with spare capacity.
pub fn fitted<T>(
    access: &Access,
    name: &'static str,
    old: Option<&wgpu::Buffer>,
    count: usize,
) -> Result<wgpu::Buffer> {
    let (size, limit, have) = (size_of::<T>() as u64, access.limit, old.map_or(0, wgpu::Buffer::size));
    let needed = count.max(1) as u64 * size;
    if let Some(old) = old.filter(|_| needed <= have) {
        return Ok(old.clone());
    }
    let usage = Usage::STORAGE | Usage::VERTEX | Usage::COPY_SRC | Usage::COPY_DST;
    access.buffer(name, needed.max((2 * have).min(limit) / size * size), usage)
}

impl RenderStage {
    pub fn new(access: Access) -> Result<Self> {
        let list = |&kind| -> Result<_> {
            let buffer = fitted::<Instance>(&access, "instances", None, 0)?;
            Ok(InstanceBuffer { kind, buffer, count: 0, batches: Default::default() })
        };
        let instances = ShapeKind::ALL.iter().map(list).collect::<Result<_>>()?;
        let poses = fitted::<BodyPose>(&access, "poses", None, 0)?;
        let buffers =
            RenderBuffers { poses, instances, wheels: list(&ShapeKind::Cylinder)?, generation: next_generation() };
        let (copies, pending) = Default::default();
        Ok(Self { access, buffers, forces: Vec::new(), copies, pending, tickets: Vec::new() })
    }

    pub fn has_unsubmitted(&self) -> bool {
        self.tickets.iter().any(Ticket::is_open)
    }

    /// Grows the buffers, and marks the instance lists that need a full upload.
    pub fn fit(&mut self, model: &Model, instances: &mut Instances) -> Result<()> {
        self.tickets.retain(|ticket| !ticket.is_finished());
        if self.tickets.extract_if(.., |ticket| ticket.is_dropped()).count() > 0 {
            instances.lists.iter_mut().for_each(|list| list.changed = None);
        }
        let poses = fitted::<BodyPose>(&self.access, "poses", Some(&self.buffers.poses), model.bodies.len())?;
        let (RenderBuffers { poses: old_poses, wheels, generation, .. }, count) =
            (&mut self.buffers, model.constraints.wheels.len());
        let new_wheels = fitted::<Instance>(&self.access, "wheels", Some(&wheels.buffer), count)?;
        if poses != *old_poses || new_wheels != wheels.buffer {
            (*old_poses, wheels.buffer, *generation) = (poses, new_wheels, next_generation());
        }
        wheels.count = count as u32;
        for (list, drawn) in instances.lists.iter_mut().zip(&mut self.buffers.instances) {
            let buffer = fitted::<Instance>(&self.access, "instances", Some(&drawn.buffer), list.instances.len())?;
            if buffer != drawn.buffer {
                (drawn.buffer, list.changed, self.buffers.generation) = (buffer, None, next_generation());
            }
        }
        Ok(())
    }

    pub fn upload_motion(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        poses: &[BodyPose],
        wheels: &[Instance],
    ) -> Result<()> {
        let parts = [(cast_slice(poses), &self.buffers.poses), (cast_slice(wheels), &self.buffers.wheels.buffer)];
        for (bytes, buffer) in parts.into_iter().filter(|(bytes, _)| !bytes.is_empty()) {
            let upload = self.access.upload(bytes)?;
            encoder.copy_buffer_to_buffer(&upload, 0, buffer, 0, upload.size());
        }
        Ok(())
    }

    pub fn upload_instances(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        instances: &mut Instances,
        recorded: &Recorded,
    ) -> Result<()> {
        const SIZE: u64 = size_of::<Instance>() as u64;
        self.tickets.push(recorded.ticket());
        instances.gather();
        for (list, drawn) in instances.lists.iter_mut().zip(&mut self.buffers.instances) {
            (drawn.count, drawn.batches) = (list.instances.len() as u32, list.batches.clone());
            let mut changed = list.changed.replace(Vec::new()).unwrap_or_else(|| (0..drawn.count).collect());
            changed.retain(|&index| index < drawn.count);
            if changed.is_empty() {
                continue;
            }
            changed.sort_unstable();
            let runs = changed.chunk_by(|a, b| b - a < MAX_GAP).map(|it| it[0] as usize..it[it.len() - 1] as usize + 1);
            let fresh: Vec<_> = runs.clone().flat_map(|run| list.instances[run].iter().copied()).collect();
            let upload = self.access.upload(cast_slice(&fresh))?;
            let mut offset = 0;
            for run in runs {
                let bytes = run.len() as u64 * SIZE;
                encoder.copy_buffer_to_buffer(&upload, offset, &drawn.buffer, run.start as u64 * SIZE, bytes);
                offset += bytes;
            }
        }
        Ok(())
    }

    pub fn forces(&mut self, slots: usize) -> Result<wgpu::Buffer> {
        let forces = fitted::<Spatial>(&self.access, "forces", self.forces.last(), slots)?;
        if self.forces.last() != Some(&forces) {
            self.forces.push(forces.clone());
            self.buffers.generation = next_generation();
        }
        Ok(forces)
    }

    /// For the GPU back end: gives `add_step` its own copy of the forces, which a replay needs, and records the copying.
    ///
    /// The copies are new, and so hold zeros until the encoder runs. A step that overtook its encoder may have found
    /// them empty, so the next step gets them too.
    pub fn copy_forces(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        recorded: &Recorded,
        add_step: impl FnOnce(Vec<wgpu::Buffer>) -> Result<()>,
    ) -> Result<()> {
        let new_copy = |it: &wgpu::Buffer| self.access.buffer("forces", it.size(), Usage::STORAGE | Usage::COPY_DST);
        let copies = self.forces.iter().map(new_copy).collect::<Result<Vec<_>>>()?;
        let closed = self.copies.iter().take_while(|(ticket, _)| !ticket.is_open()).count();
        let late = self.copies.range(..closed).filter(|(ticket, _)| ticket.is_overtaken()).flat_map(|it| &it.1);
        add_step(late.chain(&copies).cloned().collect())?;
        self.copies.drain(..closed);
        for (forces, copy) in self.forces.iter().zip(&copies) {
            encoder.copy_buffer_to_buffer(forces, 0, copy, 0, forces.size());
        }
        if !copies.is_empty() {
            self.clear_forces(encoder);
            self.copies.push_back((recorded.ticket(), copies));
        }
        Ok(())
    }

    /// Discards the forces that no step has applied yet.
    pub fn discard_forces(&mut self) {
        (self.copies, self.pending) = Default::default();
        // A device failure is reported by the next step.
        if let Some(Ok(mut encoder)) = (!self.forces.is_empty()).then(|| self.access.encoder()) {
            self.clear_forces(&mut encoder);
            _ = self.access.submit(encoder);
        }
    }

    fn clear_forces(&mut self, encoder: &mut wgpu::CommandEncoder) {
        self.forces.drain(..self.forces.len() - 1);
        encoder.clear_buffer(&self.forces[0], 0, None);
    }

    /// Clears a removed body's forces, so that they do not reach the next body in its slot.
    pub fn vacate(&mut self, slot: u32) {
        let offset = u64::from(slot) * size_of::<Spatial>() as u64;
        let late = self.copies.iter().filter(|(ticket, _)| ticket.is_overtaken()).flat_map(|it| &it.1);
        for forces in self.forces.iter().chain(late).filter(|forces| offset < forces.size()) {
            // This write precedes the host's next submission. A device failure is reported by the next step.
            _ = self.access.guarded(|| {
                self.access.queue.write_buffer(forces, offset, bytes_of(&Spatial::ZERO));
                Ok(())
            });
        }
        self.pending.iter_mut().for_each(|pending| pending.vacated.push(slot));
    }

    /// For the CPU back end: starts a readback of this step's forces, and returns all forces that have arrived.
    ///
    /// Several steps' forces may then act in one step. The total impulse is the same, and no lag builds up.
    pub fn exchange_forces(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        recorded: &Recorded,
    ) -> Result<Vec<Vec<Spatial>>> {
        let (access, mut arrived) = (self.access.clone(), Vec::new());
        if self.forces.is_empty() {
            return Ok(arrived);
        }
        access.guarded(|| {
            access.poll()?;
            self.pending.retain(|pending| !pending.ticket.is_dropped());
            while let Some(oldest) = self.pending.pop_front_if(|it| it.parts.iter().all(Readback::is_settled)) {
                for part in oldest.parts {
                    let (mut forces, _) = part.read(pod_collect_to_vec)?;
                    for &slot in &oldest.vacated {
                        forces.get_mut(slot as usize).into_iter().for_each(|force| *force = Spatial::ZERO);
                    }
                    arrived.push(forces);
                }
            }
            let parts = self.forces.iter().map(|it| Readback::record(&access, encoder, &[(it, 0..it.size())], None));
            let parts = parts.collect::<Result<_>>()?;
            self.pending.push_back(PendingForces { parts, ticket: recorded.ticket(), vacated: Vec::new() });
            self.clear_forces(encoder);
            Ok(arrived)
        })
    }
}
