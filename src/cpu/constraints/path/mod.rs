//! Path joints: an anchor held to a curve. A scene has few, so each is solved by itself and not in SIMD lanes.
//! `shaders/constraints/path/hooks.wgsl` is the GPU version.

mod solve;

use super::edge::{JointEdge, row_ends};
use super::{Force, Kind, weld::Welds};
use crate::cpu::solver::bodies::{Bodies, BodyImpulses};
use crate::cpu::solver::{sanitize, sanitize_quad};
use crate::cpu::{Step, broad_phase::Pairs, islands::wake::Wake};
use crate::memory::bytes_of;
use crate::simd::LANES;
use crate::state::*;
use bytemuck::Zeroable;
use rayon::prelude::*;

/// Batches for one task: a few microseconds of work.
const GRAIN: usize = 1;

#[derive(Default)]
pub struct Paths {
    edges: Vec<JointEdge>,
    rows: Vec<PathRows>,
}

impl Kind for Paths {
    /// The joint that a path is on wakes the same bodies.
    fn collide(&mut self, _: Step<'_>, _: &mut Motion, _: &Pairs, _: &mut Vec<u32>) {}

    /// The joint that a path is on couples the same bodies.
    fn couples<'a>(&self, _: Step<'a>, _: &'a Motion) -> impl Iterator<Item = [u32; 2]> {
        std::iter::empty()
    }

    fn list(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake, welds: &Welds) -> bool {
        let (had_any, Records { joints, paths, .. }) = (!self.edges.is_empty(), &step.model.constraints);
        let edge = |(slot, path): (u32, &PathJoint)| {
            let holds = joints[path.joint as usize].holds(motion.caches.joints.get(path.joint as usize));
            let edge = JointEdge::new(step, motion, wake, welds, slot, path.bodies())?;
            let is_running = path.speed != 0.0 && path.max_force > 0.0;
            (holds && edge.refs.iter().any(|end| end.is_linked)).then_some(JointEdge { is_running, ..edge })
        };
        self.edges.clear();
        self.edges.extend((0..).zip(paths).filter(|(_, path)| path.generation != 0).filter_map(edge));
        had_any || !self.edges.is_empty()
    }

    fn edges(&self) -> &[JointEdge] {
        &self.edges
    }

    fn prepare(&mut self, step: Step<'_>, motion: &Motion, bodies: &Bodies, out: &mut [BodyImpulses]) {
        self.rows.clear();
        self.rows.extend(self.edges.iter().map(|edge| {
            let (path, cache) =
                (&step.model.constraints.paths[edge.slot as usize], &motion.caches.paths[edge.slot as usize]);
            let frames = [(path.anchor_a, path.frame_a), (path.anchor_b, path.frame_b)];
            let carriers = edge.refs.map(|end| (end.index, end.shift));
            let ([a, b], gap) = row_ends(step, motion, bodies, (path.bodies(), &edge.refs), frames, carriers);
            let has_locks =
                edge.bodies.iter().filter_map(|&it| step.model.bodies.get(it as usize)).any(|it| it.locks != 0);
            let floor =
                f32::from(has_locks) * (edge.refs[0].inverse_mass * a.split + edge.refs[1].inverse_mass * b.split);
            let impulses = cache.loads.map(|load| load * step.substep());
            PathRows { a, b, gap, distance: cache.distance, impulses, floor, ..PathRows::zeroed() }
        }));
        self.pass(step, bodies, out, false);
    }

    fn solve(&mut self, step: Step<'_>, bodies: &Bodies, out: &mut [BodyImpulses], _: bool) {
        self.pass(step, bodies, out, true);
    }

    fn store(&mut self, step: Step<'_>, motion: &mut Motion) {
        for (rows, edge) in self.rows.iter().zip(&self.edges) {
            let cache = &mut motion.caches.paths[edge.slot as usize];
            cache.loads = rows.impulses.map(|impulse| sanitize_quad(impulse / step.substep()));
            [cache.force, cache.torque] =
                [rows.total, rows.total_turn].map(|it| sanitize(it / step.settings.time_step));
            cache.distance = rows.distance;
        }
    }

    fn forces(&self, step: Step<'_>, motion: &Motion) -> impl Iterator<Item = Force> {
        self.edges.iter().map(move |edge| {
            let arms = edge.arms_to(step, motion, step.model.constraints.paths[edge.slot as usize].anchor_b);
            let PathCache { force, torque, .. } = motion.caches.paths[edge.slot as usize];
            Force { bodies: edge.bodies, arms, force, torque }
        })
    }

    fn bytes(&self) -> u64 {
        bytes_of(&self.edges) + bytes_of(&self.rows)
    }
}

impl Paths {
    fn pass(&mut self, step: Step<'_>, bodies: &Bodies, out: &mut [BodyImpulses], solves: bool) {
        let batches = self.rows.par_chunks_mut(LANES).zip(self.edges.par_chunks(LANES)).zip(out);
        step.parallel.for_each(batches, GRAIN, |((rows, edges), out)| {
            for (lane, (rows, edge)) in rows.iter_mut().zip(edges).enumerate() {
                let path = &step.model.constraints.paths[edge.slot as usize];
                [out[0][lane], out[1][lane]] = solve::pass(step, path, rows, bodies, solves).map(bytemuck::cast);
            }
        });
    }
}
