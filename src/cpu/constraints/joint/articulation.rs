//! Solves the locked rows of each articulation together. GPU version: `shaders/constraints/joint/articulation.wgsl`.
//!
//! Jacobi passes stiffness along one joint in a substep, so light links under a heavy load would stretch. This runs after
//! the constraint pass, on the velocities that its impulses would give. No two articulations share a body, so each takes
//! the true masses, and their order does not matter. Eight with the same plan share a SIMD batch.

use super::elimination::{self, Cell, Inputs, Node};
use crate::cpu::fit;
use crate::memory::{bytes_of, fit_with};
use crate::simd::{LANES, Row};
use crate::state::{Model, NONE, Plan};
use fearless_simd::dispatch;
use glam::Vec3;
use rayon::prelude::*;
use std::sync::Arc;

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
}

#[derive(Default)]
struct Task {
    /// For each batch, the index of its first articulation.
    batches: Vec<usize>,
    /// For each of their nodes in turn, and each lane: the joint's index in `Joints::edges`, or `NONE`.
    edges: Vec<[u32; LANES]>,
    /// Likewise, the change of the node's impulses, and that change in world space.
    changes: Vec<[Row; LANES]>,
    nodes: Vec<Node>,
    cells: Vec<Cell>,
}

impl Articulations {
    /// Lists the articulations with an awake joint. `indices` gives each slot's index among the `edges` awake joints.
    pub fn list(&mut self, Model { articulations, .. }: &Model, indices: &[u32], edges: usize) {
        self.used = 0;
        self.places.clear();
        fit_with(&mut self.places, if articulations.is_empty() { 0 } else { edges }, [[NONE; 2]; 2]);
        let (mut first, mut lane) = (0, LANES);
        for (number, own) in articulations.iter().enumerate() {
            if own.joints.iter().all(|&slot| indices[slot as usize] == NONE) {
                continue;
            }
            if lane == LANES || !Arc::ptr_eq(&own.plan, &articulations[first].plan) {
                (first, lane) = (number, 0);
                self.add_batch(number, own.plan.nodes.len());
            }
            let (task, number) = (&mut self.tasks[self.used - 1], self.used as u32 - 1);
            for (at, node) in (task.edges.len() - own.plan.nodes.len()..).zip(&own.plan.nodes) {
                task.edges[at][lane] = indices[own.joints[node.joint as usize] as usize];
                if let Some(places) = self.places.get_mut(task.edges[at][lane] as usize) {
                    places[usize::from(node.is_angular)] = [number, (at * LANES + lane) as u32];
                }
            }
            lane += 1;
        }
    }

    fn add_batch(&mut self, first: usize, nodes: usize) {
        if self.used == 0 || self.tasks[self.used - 1].edges.len() >= GRAIN {
            self.tasks.resize_with(self.tasks.len().max(self.used + 1), Task::default);
            self.tasks[self.used].batches.clear();
            self.tasks[self.used].edges.clear();
            self.used += 1;
        }
        let task = &mut self.tasks[self.used - 1];
        task.batches.push(first);
        task.edges.resize(task.edges.len() + nodes, [NONE; LANES]);
    }

    pub fn is_empty(&self) -> bool {
        self.used == 0
    }

    pub fn solve(&mut self, inputs: Inputs<'_>) {
        inputs.step.parallel.for_each(self.tasks[..self.used].par_iter_mut(), 1, |task| task.solve(inputs));
    }

    /// The solution for the linear (0) or the angular (1) locks of an awake joint: see `Task::changes`.
    #[inline(always)]
    pub fn change(&self, index: usize, group: usize) -> &Row {
        let [task, row] = self.places.get(index).map_or([NONE; 2], |places| places[group]);
        self.tasks.get(task as usize).map_or(&Row([0.0; LANES]), |task| &task.changes.as_flattened()[row as usize])
    }

    pub fn bytes(&self) -> u64 {
        let lists = |it: &Task| bytes_of(&it.batches) + bytes_of(&it.edges) + bytes_of(&it.changes);
        let of_tasks = self.tasks.iter().map(|task| lists(task) + bytes_of(&task.nodes) + bytes_of(&task.cells));
        bytes_of(&self.tasks) + bytes_of(&self.places) + of_tasks.sum::<u64>()
    }
}

impl Task {
    fn solve(&mut self, inputs: Inputs<'_>) {
        let plans = self.batches.iter().map(|&first| &*inputs.step.model.articulations[first].plan);
        fit(&mut self.changes, self.edges.len());
        fit(&mut self.nodes, plans.clone().map(|plan| plan.nodes.len()).fold(0, usize::max));
        fit(&mut self.cells, plans.clone().map(|plan| plan.cells.len()).fold(0, usize::max));
        let mut first = 0;
        for plan in plans {
            let (edges, changes) = (&self.edges[first..], &mut self.changes[first..]);
            let scratch = (&mut self.nodes[..], &mut self.cells[..]);
            dispatch!(inputs.step.level, simd => elimination::solve(simd, inputs, plan, edges, scratch, changes));
            if inputs.step.model.features.breakable > 0 {
                (0..LANES).for_each(|lane| stop_at_first_break(inputs, plan, edges, &self.nodes, changes, lane));
            }
            first += plan.nodes.len();
        }
    }
}

/// Scales one articulation's impulses down to where a joint breaks. Limiting that joint alone would throw its links.
fn stop_at_first_break(
    inputs: Inputs<'_>,
    plan: &Plan,
    edges: &[[u32; LANES]],
    nodes: &[Node],
    changes: &mut [[Row; LANES]],
    lane: usize,
) {
    let allowed = |number: usize| {
        let (joint, planned) = (edges[number][lane] as usize, &plan.nodes[number]);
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
