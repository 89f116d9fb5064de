//! One rig on the CPU. Purely animated nodes are posed one by one, and the rest in SIMD batches.

use super::batch::{Batch, WideNode, nodes_of};
use super::swing::{self, Pass, Task};
use super::{Job, TASK_NODES};
use crate::memory::bytes_of;
use crate::simd::LANES;
use crate::spring::model::{Model, Rig};
use crate::spring::{records::*, timing::Timing};
use crate::state::NONE;
use bytemuck::Zeroable;
use fearless_simd::dispatch;
use glam::{Affine3A, Vec3};
use rayon::prelude::*;
use std::ops::Range;

/// Where a node is stored: at an index of `CpuRig::fixed`, or in a lane of a batch.
#[derive(Clone, Copy)]
enum NodeRef {
    Fixed(u32),
    Lane { batch: u32, depth: u8, lane: u8 },
}

pub struct CpuRig {
    first: u32,
    refs: Vec<NodeRef>,
    /// The nodes with no bone at or above them, parents first, and their root-relative frames.
    fixed: Vec<u32>,
    frames: Vec<Affine3A>,
    batches: Vec<Batch>,
    /// The end index of each level's batches.
    levels: Vec<usize>,
    obstacles: Range<u32>,
    solids: Vec<Solid>,
    /// The centre nodes, with `NONE` first. Each has a space: the matrices that read and write a stored tail.
    centers: Vec<u32>,
    spaces: Vec<[Affine3A; 2]>,
    /// The batched nodes whose two input poses differ.
    pub moving: Vec<u32>,
}

/// Computes any node's root-relative frame.
#[derive(Clone, Copy)]
struct Finder<'a> {
    model: &'a Model,
    first: u32,
    refs: &'a [NodeRef],
    frames: &'a [Affine3A],
    /// The batches whose swings are applied. Nodes in later batches use the animated pose alone.
    batches: &'a [Batch],
    time: PassTime,
}

impl Finder<'_> {
    #[inline]
    fn frame(&self, mut node: u32) -> Affine3A {
        let mut below: Option<Affine3A> = None;
        loop {
            let (batch, depth, lane) = match self.refs[(node - self.first) as usize] {
                NodeRef::Fixed(i) => {
                    let frame = self.frames[i as usize];
                    return below.map_or(frame, |below| frame * below);
                }
                NodeRef::Lane { batch, depth, lane } => (batch as usize, usize::from(depth), usize::from(lane)),
            };
            let mut pose = self.model.inputs.at(node).at(self.time.input).pose();
            if let Some(wide) = self.batches.get(batch).map(|batch| &batch.nodes[depth]) {
                pose.rotation = wide.swing(1, lane).lerp(wide.swing(0, lane), self.time.blend) * pose.rotation;
            }
            below = Some(below.map_or(pose.affine(), |below| pose.affine() * below));
            node = self.model.nodes.at(node).parent;
        }
    }
}

impl CpuRig {
    pub fn new(model: &Model, rig: &Rig, states: &[BoneState]) -> Self {
        let (first, mut strands) = (rig.nodes.start, model.strands.part(&rig.strands).to_vec());
        strands.sort_by_cached_key(|strand| (strand.level, nodes_of(model, strand).count(), strand.list));
        let (mut refs, mut centers) = (vec![None; rig.nodes.len()], vec![NONE]);
        let (mut batches, mut levels) = (Vec::new(), Vec::new());
        for level in strands.chunk_by(|a, b| a.level == b.level) {
            for strands in level.rchunks(LANES).rev() {
                let batch = batches.len() as u32;
                for (lane, strand) in (0..).zip(strands) {
                    for (node, depth) in nodes_of(model, strand).zip(0..) {
                        refs[(node - first) as usize] = Some(NodeRef::Lane { batch, depth, lane });
                    }
                }
                batches.push(Batch::new(model, strands, rig.obstacles.start, states, &mut centers));
            }
            levels.push(batches.len());
        }
        let mut fixed = Vec::new();
        for node in rig.nodes.clone() {
            let (start, parent) = (fixed.len(), |&node: &u32| Some(model.nodes.at(node).parent).filter(|&p| p != NONE));
            let ancestors = std::iter::successors(Some(node), parent);
            fixed.extend(ancestors.take_while(|n| refs[(n - first) as usize].is_none()));
            fixed[start..].reverse();
            (start..fixed.len()).for_each(|i| refs[(fixed[i] - first) as usize] = Some(NodeRef::Fixed(i as u32)));
        }
        Self {
            first,
            refs: refs.into_iter().flatten().collect(),
            frames: vec![Affine3A::IDENTITY; fixed.len()],
            fixed,
            batches,
            levels,
            obstacles: rig.obstacles.clone(),
            solids: vec![Solid::zeroed(); rig.obstacles.len()],
            spaces: vec![[Affine3A::IDENTITY; 2]; centers.len()],
            centers,
            moving: Vec::new(),
        }
    }

    fn lane(&mut self, node: u32) -> Option<(&mut WideNode, usize)> {
        let NodeRef::Lane { batch, depth, lane } = self.refs[(node - self.first) as usize] else { return None };
        Some((&mut self.batches[batch as usize].nodes[usize::from(depth)], lane.into()))
    }

    pub fn take_tuning(&mut self, model: &Model, node: u32) {
        if let Some((wide, lane)) = self.lane(node) {
            wide.set_tuning(lane, model.nodes.at(node));
        }
    }

    pub fn take_pose(&mut self, model: &Model, node: u32, t: f32) {
        if let Some((wide, lane)) = self.lane(node) {
            wide.set_pose(lane, &model.inputs.at(node).at(t));
        }
    }

    pub fn note_moving(&mut self, node: u32) {
        if self.lane(node).is_some() {
            self.moving.push(node);
        }
    }

    pub fn run(&mut self, job: Job<'_>, motion: &RootMotion, timing: &Timing) {
        if motion.resets != 0 {
            self.pass(job, motion, Task::Rest, PassTime::shown(1.0, 1.0), false);
        }
        // If the last step is shown without interpolation, it writes the transforms itself, which saves a pass.
        let is_shown = |i: u32| i + 1 == timing.steps && PassTime::shown(timing.step(i).input, 1.0) == timing.shown;
        (0..timing.steps).for_each(|step| self.pass(job, motion, Task::Swing, timing.step(step), is_shown(step)));
        if !(0..timing.steps).any(is_shown) {
            self.pass(job, motion, Task::Show, timing.shown, true);
        }
    }

    fn pass(&mut self, job: Job<'_>, motion: &RootMotion, task: Task, time: PassTime, writes: bool) {
        let (model, root) = (job.model, job.model.inputs.at(motion.root));
        let Local { translation: origin, scale: Vec3 { x: scale, .. }, .. } = root.at(time.input);
        (0..self.moving.len()).for_each(|i| self.take_pose(model, self.moving[i], time.input));
        self.pose_fixed(job, time, origin, writes);
        let Self { first, refs, frames, batches, levels, obstacles, solids, centers, spaces, .. } = self;
        let animated = Finder { model, first: *first, refs, frames, batches: &[], time };
        if task != Task::Show {
            spaces[0][0] = motion.carry(root, &time);
            for (space, &center) in spaces.iter_mut().zip(&*centers).skip(1) {
                let frame = animated.frame(center);
                *space = [frame, inverse_or_zero(&frame)];
            }
        }
        if task == Task::Swing {
            for (solid, obstacle) in solids.iter_mut().zip(model.obstacles.part(obstacles)) {
                let frame = Finder { batches, ..animated }.frame(obstacle.node);
                *solid = obstacle.solid.placed(&frame, if obstacle.scales != 0 { scale } else { 1.0 });
            }
        }
        let pass = Pass { origin, scale, blend: time.blend, solids, spaces, output: writes.then_some(job.output) };
        let mut start = 0;
        for &end in &*levels {
            let (done, level) = batches[..end].split_at_mut(start);
            let finder = Finder { batches: done, ..animated };
            let grain = TASK_NODES.div_ceil(LANES * level[level.len() / 2].nodes.len());
            job.parallel.for_each(level.par_iter_mut(), grain, |batch| {
                let mut parents = [finder.frame(batch.parents[0]); LANES];
                for lane in (1..LANES).filter(|&lane| batch.parents[lane] != batch.parents[0]) {
                    parents[lane] = finder.frame(batch.parents[lane]);
                }
                dispatch!(job.level, simd => swing::run(simd, task, &pass, &parents, batch));
            });
            start = end;
        }
    }

    pub fn nodes(&self) -> usize {
        self.refs.len()
    }

    fn pose_fixed(&mut self, job: Job<'_>, time: PassTime, origin: Vec3, writes: bool) {
        for (i, &index) in self.fixed.iter().enumerate() {
            let node = job.model.nodes.at(index);
            let local = job.model.inputs.at(index).at(time.input).pose().affine();
            self.frames[i] = match self.refs.get(node.parent.wrapping_sub(self.first) as usize) {
                Some(&NodeRef::Fixed(parent)) => self.frames[parent as usize] * local,
                _ => Affine3A { translation: local.translation - origin.to_vec3a(), ..local },
            };
            if writes {
                let transform = BoneTransform::new(self.frames[i], origin, Vec3::ZERO, node.flags);
                // SAFETY: a node belongs to one rig, and has one location in it.
                unsafe { job.output.set(index, transform) };
            }
        }
    }

    pub fn copy_states(&self, states: &mut [BoneState]) {
        for (state, &node_ref) in states[self.first as usize..].iter_mut().zip(&self.refs) {
            if let NodeRef::Lane { batch, depth, lane } = node_ref {
                *state = self.batches[batch as usize].nodes[usize::from(depth)].state(lane.into());
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        let batches = self.batches.iter().map(|batch| bytes_of(&batch.nodes) + bytes_of(&batch.colliders));
        bytes_of(&self.refs) + bytes_of(&self.frames) + bytes_of(&self.batches) + batches.sum::<u64>()
    }
}
