//! Solves the rows of each articulation together. GPU version: `shaders/constraints/joint/articulation.wgsl`.
//!
//! Jacobi passes stiffness along one joint in a substep, so light links under a heavy load would stretch. This runs after
//! the constraint pass, on the velocities that its impulses would give. No two articulations share a body, so each takes
//! the true masses, and their order does not matter. Eight with the same plan share a SIMD batch.

use super::elimination::{self, Scratch};
use super::node::{Inputs, Node, Source};
use crate::cpu::{constraints::edge::JointEdge, fit};
use crate::memory::{bytes_of, fit_with};
use crate::simd::{LANES, Row};
use crate::state::{Articulation, Model, NONE, Plan, group_bits, limited_or_motored};
use fearless_simd::dispatch;
use glam::Vec3;
use rayon::prelude::*;
use std::{collections::HashMap, ops::Range, sync::Arc};

/// The least number of nodes in a parallel task: a few microseconds of work.
const GRAIN: usize = 16;

/// The awake articulations.
#[derive(Default)]
pub struct Articulations {
    /// Only the first `used` are current. The others keep their memory.
    tasks: Vec<Task>,
    used: usize,
    /// By index in `Joints::edges`, for the linear and the angular node: a task or `NONE`, and a row of its `changes`.
    places: Vec<[[u32; 2]; 2]>,
    /// While a batch is listed, the index of each of its links.
    links: HashMap<[u32; LANES], u32>,
}

#[derive(Default)]
struct Task {
    /// For each batch, the index of its first articulation, and its range of `bodies`.
    batches: Vec<(usize, Range<usize>)>,
    /// The solver indices of each link.
    bodies: Vec<[u32; LANES]>,
    /// For each of the batches' nodes in turn: its source, and each lane's change of impulse, also in world space.
    sources: Vec<Source>,
    changes: Vec<[Row; LANES]>,
    scratch: Scratch,
}

impl Articulations {
    /// Lists the articulations with an awake joint. `indices` gives each slot's index in `edges`.
    pub fn list(&mut self, model: &Model, indices: &[u32], edges: &[JointEdge]) {
        self.used = 0;
        self.places.clear();
        fit_with(&mut self.places, if model.articulations.is_empty() { 0 } else { edges.len() }, [[NONE; 2]; 2]);
        let is_awake = |(_, it): &(usize, &Articulation)| it.joints.iter().any(|&slot| indices[slot as usize] != NONE);
        let mut awake = model.articulations.iter().enumerate().filter(is_awake).peekable();
        while let Some((first, head)) = awake.next() {
            let mut lanes = [Some(head); LANES];
            lanes[1..].fill_with(|| awake.next_if(|(_, it)| Arc::ptr_eq(&it.plan, &head.plan)).map(|(_, it)| it));
            let edges_of =
                |joint: u32| lanes.map(|it| it.map_or(NONE, |it| indices[it.joints[joint as usize] as usize]));
            self.add_batch(model, first, edges, edges_of);
        }
    }

    /// `edges_of` gives each lane's index in `edges`, for a joint of the plan.
    fn add_batch(&mut self, model: &Model, first: usize, edges: &[JointEdge], edges_of: impl Fn(u32) -> [u32; LANES]) {
        if self.used == 0 || self.tasks[self.used - 1].sources.len() >= GRAIN {
            self.tasks.resize_with(self.tasks.len().max(self.used + 1), Task::default);
            let task = &mut self.tasks[self.used];
            task.batches.clear();
            task.bodies.clear();
            task.sources.clear();
            self.used += 1;
        }
        let Task { batches, bodies, sources, .. } = &mut self.tasks[self.used - 1];
        let start = bodies.len();
        self.links.clear();
        for node in &model.articulations[first].plan.nodes {
            let (indices, group) = (edges_of(node.joint), usize::from(node.is_angular));
            let own = indices.map(|index| edges.get(index as usize));
            let links = [0, 1].map(|side| {
                let link = own.map(|edge| edge.map_or(0, |edge| edge.refs[side].index));
                *self.links.entry(link).or_insert_with(|| {
                    bodies.push(link);
                    (bodies.len() - 1 - start) as u32
                })
            });
            let bounded = |edge: &JointEdge| limited_or_motored(model.constraints.joints[edge.slot as usize].bounded);
            let is_bounded = own.iter().flatten().any(|edge| bounded(edge) & group_bits(group) != 0);
            for (lane, &index) in indices.iter().enumerate().filter(|&(_, &index)| index != NONE) {
                self.places[index as usize][group] = [self.used as u32 - 1, (sources.len() * LANES + lane) as u32];
            }
            sources.push(Source { edges: indices, links, is_bounded });
        }
        batches.push((first, start..bodies.len()));
    }

    pub fn is_empty(&self) -> bool {
        self.used == 0
    }

    pub fn solve(&mut self, inputs: Inputs<'_>) {
        inputs.step.parallel.for_each(self.tasks[..self.used].par_iter_mut(), 1, |task| task.solve(inputs));
    }

    /// The solution for the linear (0) or the angular (1) node of an awake joint: see `Task::changes`.
    #[inline(always)]
    pub fn change(&self, index: usize, group: usize) -> &Row {
        let [task, row] = self.places.get(index).map_or([NONE; 2], |places| places[group]);
        self.tasks.get(task as usize).map_or(&Row([0.0; LANES]), |task| &task.changes.as_flattened()[row as usize])
    }

    pub fn bytes(&self) -> u64 {
        let of_tasks = self.tasks.iter().map(|Task { batches, bodies, sources, changes, scratch }| {
            let lists = bytes_of(batches) + bytes_of(bodies) + bytes_of(sources) + bytes_of(changes);
            lists + bytes_of(&scratch.links) + bytes_of(&scratch.nodes) + bytes_of(&scratch.cells)
        });
        bytes_of(&self.tasks) + bytes_of(&self.places) + of_tasks.sum::<u64>()
    }
}

impl Task {
    fn solve(&mut self, inputs: Inputs<'_>) {
        let plans = self.batches.iter().map(|(first, links)| (&*inputs.step.model.articulations[*first].plan, links));
        fit(&mut self.changes, self.sources.len());
        fit(&mut self.scratch.links, plans.clone().map(|(_, links)| links.len()).fold(0, usize::max));
        fit(&mut self.scratch.nodes, plans.clone().map(|(plan, _)| plan.nodes.len()).fold(0, usize::max));
        fit(&mut self.scratch.cells, plans.clone().map(|(plan, _)| plan.cells.len()).fold(0, usize::max));
        let mut first = 0;
        for (plan, links) in plans {
            let (sources, changes) = (&self.sources[first..], &mut self.changes[first..]);
            let (own, scratch) = ((sources, &self.bodies[links.clone()]), &mut self.scratch);
            dispatch!(inputs.step.level, simd => elimination::solve(simd, inputs, plan, own, scratch, changes));
            if inputs.step.model.features.breakable > 0 {
                (0..LANES).for_each(|lane| stop_at_first_break(inputs, plan, sources, &scratch.nodes, changes, lane));
            }
            first += plan.nodes.len();
        }
    }
}

/// Scales one articulation's impulses down to where a joint breaks. Limiting that joint alone would throw its links.
fn stop_at_first_break(
    inputs: Inputs<'_>,
    plan: &Plan,
    sources: &[Source],
    nodes: &[Node],
    changes: &mut [[Row; LANES]],
    lane: usize,
) {
    let allowed = |number: usize| {
        let (joint, planned) = (sources[number].edges[lane] as usize, &plan.nodes[number]);
        let (batch, i, group) = (joint / LANES, joint % LANES, usize::from(planned.is_angular));
        let rows = inputs.linear_rows.get(batch).filter(|rows| rows.has_breakable() && rows.spent.0[i] == 0.0)?;
        let (sum, [_, warm]) = (rows.sums(&inputs.angular_rows[batch], i), nodes[number].warm_start(planned, lane));
        Some(rows.budgets[i][group].allows(sum[group] - warm, warm + Vec3::from_slice(&changes[number][lane].0[4..])))
    };
    let part = (0..plan.nodes.len()).filter_map(allowed).fold(1.0, f32::min);
    for ((planned, node), changes) in plan.nodes.iter().zip(nodes).zip(changes).take_while(|_| part < 1.0) {
        for (change, warm) in changes[lane].0.chunks_mut(4).zip(node.warm_start(planned, lane)) {
            (Vec3::from_slice(change) * part - warm * (1.0 - part)).write_to_slice(change);
        }
    }
}
