//! Joints: locks, limits and motors.

mod articulation;
mod batch;
pub mod block;
mod bounded;
pub mod coordinates;
mod elimination;
mod node;
mod pair;
mod pass;
mod placed;
mod solve;

use super::edge::{JointEdge, wake_request};
use super::{Force, Kind, weld::Welds};
use crate::cpu::solver::bodies::{Bodies, BodyImpulses};
use crate::cpu::{Step, broad_phase::Pairs, fit, islands::wake::Wake};
use crate::memory::{bytes_of, fit_with};
use crate::simd::LANES;
use crate::state::*;
use articulation::Articulations;
use batch::{AngularRows, LinearRows};
use fearless_simd::dispatch;
use rayon::prelude::*;
use {node::Inputs, pair::Published, placed::PlacedRows};

/// Joint batches per parallel task: a few microseconds of work.
const GRAIN: usize = 4;

#[derive(Default)]
pub struct Joints {
    /// The awake joints to solve, sorted by their rows, and the awake welds whose bodies are merged.
    edges: Vec<JointEdge>,
    merged: Vec<JointEdge>,
    /// By slot: a joint's index in `edges`, or `NONE`.
    indices: Vec<u32>,
    /// The slot, bodies and `rows` of each unbroken joint with a dynamic body. It makes sleeping joints cheap to scan.
    holding: Vec<(u32, [u32; 2], u32)>,
    /// Whether joints or bodies have been edited since `edges` was listed.
    edited: bool,
    /// False in a new group, which has missed the earlier edits.
    has_holding: bool,
    had_groups: bool,
    /// The bodies of the joints that broke in the last step, sorted.
    pub freed: Vec<u32>,
    pub linear_rows: Vec<LinearRows>,
    pub angular_rows: Vec<AngularRows>,
    /// Empty if no articulation is awake.
    placed_rows: Vec<PlacedRows>,
    pub articulations: Articulations,
}

impl Kind for Joints {
    const HAS_LCP_ROWS: bool = true;

    fn take_edits(&mut self, Step { model, .. }: Step<'_>, changes: &Changes, motion: &Motion) {
        self.edited |= !changes.bodies.is_empty() || changes.articulations;
        let is_new = !std::mem::replace(&mut self.has_holding, true);
        if is_new || !changes.constraints.joints.is_empty() || !self.freed.is_empty() {
            let is_dynamic = |body: u32| model.is_dynamic(body);
            let joints = (0..).zip(&model.constraints.joints).zip(&motion.caches.joints);
            let joints = joints
                .filter(|((_, joint), cache)| joint.holds(Some(cache)) && joint.bodies().into_iter().any(is_dynamic));
            self.edited = true;
            self.holding.clear();
            self.holding.extend(joints.map(|((slot, joint), _)| (slot, joint.bodies(), joint.rows)));
            // Group like joints, since a batch pays for every row that any of its lanes has.
            self.holding.sort_by_key(|&(slot, _, rows)| (rows, model.constraints.joints[slot as usize].articulated));
        }
    }

    fn collide(&mut self, step: Step<'_>, motion: &mut Motion, _: &Pairs, requests: &mut Vec<u32>) {
        requests.extend(self.holding.iter().filter_map(|&(_, bodies, _)| wake_request(step, motion, bodies)));
    }

    fn couples<'a>(&self, _: Step<'a>, _: &'a Motion) -> impl Iterator<Item = [u32; 2]> {
        self.holding.iter().map(|&(_, bodies, _)| bodies)
    }

    fn list(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake, welds: &Welds) -> bool {
        let joints = &step.model.constraints.joints;
        // A merged body's offset in its group changes as it turns.
        let has_groups = std::mem::replace(&mut self.had_groups, !welds.groups.is_empty()) || self.had_groups;
        let is_stale = std::mem::take(&mut self.edited) || wake.slots_changed || has_groups;
        if is_stale {
            let edge = |&(slot, bodies, _): &_| JointEdge::new(step, motion, wake, welds, slot, bodies);
            self.edges.clear();
            self.edges.extend(self.holding.iter().filter_map(edge));
            self.merged.clear();
            self.merged.extend(self.edges.extract_if(.., |edge| welds.is_merged(edge.slot)));
            self.indices.clear();
            fit_with(&mut self.indices, joints.len(), NONE);
            (0..).zip(&self.edges).for_each(|(index, edge)| self.indices[edge.slot as usize] = index);
            self.articulations.list(step.model, &self.indices, &self.edges);
        }
        if step.finds_islands(motion) {
            for edge in self.edges.iter_mut().chain(&mut self.merged) {
                edge.is_running = runs(motion, edge.bodies, joints[edge.slot as usize].rows);
            }
        }
        is_stale
    }

    fn edges(&self) -> &[JointEdge] {
        &self.edges
    }

    fn unsolved_edges(&self) -> &[JointEdge] {
        &self.merged
    }

    fn prepare(&mut self, step: Step<'_>, motion: &Motion, bodies: &Bodies, out: &mut [BodyImpulses]) {
        fit(&mut self.linear_rows, out.len());
        fit(&mut self.angular_rows, out.len());
        fit(&mut self.placed_rows, if self.articulations.is_empty() { 0 } else { out.len() });
        let batches = (&mut self.linear_rows, &mut self.angular_rows, self.edges.par_chunks(LANES));
        step.parallel.for_each(batches.into_par_iter(), GRAIN, |(linear, angular, edges)| {
            dispatch!(step.level, simd => linear.fill(simd, angular, step, motion, edges, bodies.mobility.as_flattened()));
        });
        self.pass::<false>(step, bodies, out);
    }

    fn solve(&mut self, step: Step<'_>, bodies: &Bodies, out: &mut [BodyImpulses], _: bool) {
        self.pass::<true>(step, bodies, out);
    }

    fn store(&mut self, step: Step<'_>, motion: &mut Motion) {
        self.freed.clear();
        let slots = (&mut motion.caches.joints, &step.model.constraints.joints, &self.indices).into_par_iter();
        let slots = slots.take(if self.edges.is_empty() { 0 } else { usize::MAX });
        step.parallel.for_each(slots, GRAIN * LANES, |(cache, joint, &index)| {
            let (batch, i) = (index as usize / LANES, index as usize % LANES);
            if let Some(linear) = self.linear_rows.get(batch) {
                linear.store(&self.angular_rows[batch], i, step, joint, cache);
            }
        });
    }

    fn forces(&self, step: Step<'_>, motion: &Motion) -> impl Iterator<Item = Force> {
        self.edges.iter().map(move |edge| {
            let arms = edge.arms_to(step, motion, step.model.constraints.joints[edge.slot as usize].anchor_b);
            let JointCache { force, torque, .. } = motion.caches.joints[edge.slot as usize];
            Force { bodies: edge.bodies, arms, force, torque }
        })
    }

    fn bytes(&self) -> u64 {
        let lists = bytes_of(&self.edges) + bytes_of(&self.merged) + bytes_of(&self.holding) + bytes_of(&self.indices);
        lists
            + bytes_of(&self.linear_rows)
            + bytes_of(&self.angular_rows)
            + bytes_of(&self.placed_rows)
            + self.articulations.bytes()
    }
}

impl Joints {
    /// Runs one pass over all batches. Without `SOLVE` it only applies the warm-start impulses.
    fn pass<const SOLVE: bool>(&mut self, step: Step<'_>, bodies: &Bodies, out: &mut [BodyImpulses]) {
        let published = Published::of(bodies);
        let rows = self.linear_rows.par_chunks_mut(GRAIN).zip(self.angular_rows.par_chunks_mut(GRAIN));
        let (h, none) = (step.substep(), (0..out.len()).into_par_iter().map(|_| &mut [][..]));
        let placed = self.placed_rows.par_chunks_mut(GRAIN).chain(none);
        step.parallel.for_each(
            rows.zip(out.par_chunks_mut(GRAIN)).zip(placed),
            1,
            |(((linear, angular), out), placed)| {
                dispatch!(step.level, simd => {
                    for (i, (batch, out)) in linear.iter_mut().zip(angular).zip(out).enumerate() {
                        pass::pass::<_, SOLVE>(simd, h, published, batch, placed.get_mut(i), out);
                    }
                });
            },
        );
    }

    /// Solves the articulations, and adds the changes to the joints' impulses.
    pub fn articulate(&mut self, step: Step<'_>, bodies: &Bodies, out: &mut [BodyImpulses]) {
        let Self { linear_rows, angular_rows, placed_rows, articulations, .. } = self;
        articulations.solve(Inputs { step, linear_rows, angular_rows, placed: placed_rows, bodies });
        let batches = (linear_rows, angular_rows, &*placed_rows, out).into_par_iter().enumerate();
        step.parallel.for_each(batches, 4 * GRAIN, |(number, (linear, angular, placed, out))| {
            if linear.has_articulated() {
                let changes = (&*articulations, number * LANES);
                dispatch!(step.level, simd => placed.add_changes(simd, changes, (linear, angular), out));
            }
        });
    }

    /// Breaks the joints whose reactions exceed their limits, and returns their events. Their bodies stay awake.
    pub fn break_overloaded(&mut self, model: &Model, motion: &mut Motion) -> Vec<RawEvent> {
        let mut events = Vec::new();
        for edge in self.edges.iter_mut().chain(&mut self.merged).take_while(|_| model.features.breakable > 0) {
            let (slot, cache) = (edge.slot, &mut motion.caches.joints[edge.slot as usize]);
            let (joint, JointCache { force, torque, error, .. }) = (&model.constraints.joints[slot as usize], *cache);
            if (glam::vec2(force.length(), torque.length()) - error).cmpgt(joint.strength()).any() {
                (cache.broken, edge.is_running) = (1, true);
                events.push(RawEvent::of_break(RawBreak { slot, generation: joint.generation, force, torque }));
                self.freed.extend(edge.bodies);
            }
        }
        self.freed.sort_unstable();
        events
    }
}

/// Whether a joint keeps its bodies awake.
fn runs(motion: &Motion, bodies: [u32; 2], rows: u32) -> bool {
    let creeps = || {
        let [a, b] = bodies.map(|body| motion.velocities.get(body as usize).unwrap_or(&Velocity::ZERO));
        a.linear.distance(b.linear).max(a.angular.distance(b.angular)) > CREEP_SPEED
    };
    rows & MOTOR_RUNNING != 0 || (rows & HAS_SPRING != 0 && creeps())
}
