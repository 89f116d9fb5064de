//! The step's interface to the kinds of constraint. Each kind owns its lists and batches, in its own folder.
//!
//! Contacts come first in every pass. Welds add no rows: they merge bodies before the solver sees them. Every other
//! kind implements [`Kind`], and is listed only here. `docs/extending.md` says how to add one.

pub mod contact;
pub mod edge;
mod gear;
pub mod joint;
mod path;
pub mod row;
pub mod weld;
pub mod wheel;

use super::solver::bodies::{Bodies, BodyImpulses};
use super::{Lists, Solver, Step, broad_phase::Pairs, fit, islands::wake::Wake, narrow_phase::Contacts};
use crate::simd::LANES;
use crate::state::{Changes, Motion};
use edge::JointEdge;
use glam::Vec3;
use std::ops::Range;
use weld::Welds;

#[derive(Default)]
pub struct Constraints {
    pub contacts: contact::ContactSolver,
    pub joints: joint::Joints,
    pub wheels: wheel::Wheels,
    pub gears: gear::Gears,
    pub paths: path::Paths,
}

/// Evaluates an expression for each persistent kind in order, and gives an array of the results.
macro_rules! each_kind {
    ($constraints:expr, $kind:ident => $body:expr) => { each_kind!($constraints, $kind => $body; joints wheels gears paths) };
    ($constraints:expr, $kind:ident => $body:expr; $($field:ident)*) => {{
        let Constraints { contacts: _, $($field),* } = $constraints;
        [$({ let $kind = $field; $body }),*]
    }};
}

/// A persistent kind of constraint. The step calls these in the order of their declaration.
pub trait Kind {
    /// Whether the LCP solvers support this kind. If not, the default solver takes every island that contains it.
    const HAS_LCP_ROWS: bool = false;

    /// Edits phase: reacts to changed records. The kind's caches have already been updated.
    fn take_edits(&mut self, _: Step<'_>, _: &Changes, _: &Motion) {}
    /// Contacts phase: runs the kind's queries, and requests waking each island that it joins to an active body.
    fn collide(&mut self, step: Step<'_>, motion: &mut Motion, pairs: &Pairs, requests: &mut Vec<u32>);
    /// Wake phase: the pairs of bodies that must take the same substeps, awake or not.
    fn couples<'a>(&self, step: Step<'a>, motion: &'a Motion) -> impl Iterator<Item = [u32; 2]>;
    /// Wake phase: lists its awake edges. Returns whether they may differ from the last step's.
    fn list(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake, welds: &Welds) -> bool;
    /// The edges to solve. Each run of `LANES` edges has one batch of body impulses.
    fn edges(&self) -> &[JointEdge];
    /// Edges that only hold an island together.
    fn unsolved_edges(&self) -> &[JointEdge] {
        &[]
    }
    /// Prepare phase: fills its batches, and writes the warm-start impulses to `out`.
    fn prepare(&mut self, step: Step<'_>, motion: &Motion, bodies: &Bodies, out: &mut [BodyImpulses]);
    /// Substeps phase: one Jacobi pass. `first` says that no substep has been taken yet.
    fn solve(&mut self, step: Step<'_>, bodies: &Bodies, out: &mut [BodyImpulses], first: bool);
    /// Finish phase: writes its caches. No body has moved yet.
    fn store(&mut self, step: Step<'_>, motion: &mut Motion);
    /// The mean forces that its constraints applied to their bodies, for weld reactions.
    fn forces(&self, step: Step<'_>, motion: &Motion) -> impl Iterator<Item = Force>;
    fn bytes(&self) -> u64;
}

/// A constraint's mean force (N) and torque (N·m) on its second body over a step. The first gets the opposite.
pub struct Force {
    pub bodies: [u32; 2],
    /// From each centre of mass to where the force acts.
    pub arms: [Vec3; 2],
    pub force: Vec3,
    pub torque: Vec3,
}

impl Constraints {
    pub fn take_edits(&mut self, step: Step<'_>, changes: &Changes, motion: &Motion) {
        each_kind!(self, kind => kind.take_edits(step, changes, motion));
    }

    pub fn collide(&mut self, step: Step<'_>, motion: &mut Motion, pairs: &Pairs, requests: &mut Vec<u32>) {
        each_kind!(self, kind => kind.collide(step, motion, pairs, requests));
    }

    pub fn couples(&self, step: Step<'_>, motion: &Motion, mut visit: impl FnMut([u32; 2])) {
        each_kind!(self, kind => kind.couples(step, motion).for_each(&mut visit));
    }

    pub fn list(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake, welds: &Welds) -> bool {
        each_kind!(self, kind => kind.list(step, motion, wake, welds)).contains(&true)
    }

    /// Each kind's edges to solve.
    pub fn edges(&self) -> impl Iterator<Item = &[JointEdge]> + Clone {
        each_kind!(self, kind => kind.edges()).into_iter()
    }

    pub fn island_edges(&self) -> impl Iterator<Item = &JointEdge> {
        self.edges().chain(each_kind!(self, kind => kind.unsolved_edges())).flatten()
    }

    /// The edges that only the default solver can take.
    pub fn edges_without_lcp_rows(&self) -> impl Iterator<Item = &JointEdge> {
        fn edges<K: Kind>(kind: &K) -> &[JointEdge] {
            if K::HAS_LCP_ROWS { &[] } else { kind.edges() }
        }
        each_kind!(self, kind => edges(kind)).into_iter().flatten()
    }

    pub fn store(
        &mut self,
        step: Step<'_>,
        motion: &mut Motion,
        contacts: &mut Contacts,
        lists: Lists<'_>,
        bodies: &Bodies,
    ) {
        self.contacts.store(step, motion, contacts, lists, bodies);
        each_kind!(self, kind => kind.store(step, motion));
    }

    pub fn forces(&self, step: Step<'_>, motion: &Motion, contacts: &Contacts, mut apply: impl FnMut(Force)) {
        contact::forces(step, contacts).for_each(&mut apply);
        each_kind!(self, kind => kind.forces(step, motion).for_each(&mut apply));
    }

    pub fn bytes(&self) -> u64 {
        self.contacts.bytes() + each_kind!(self, kind => kind.bytes()).iter().sum::<u64>()
    }
}

pub fn prepare(step: Step<'_>, motion: &Motion, contacts: &Contacts, lists: Lists<'_>, solver: &mut Solver) {
    solver.constraints.contacts.resize(step, contacts);
    let first = solver.constraints.contacts.batches.len();
    fit(
        &mut solver.impulses,
        first + solver.constraints.edges().map(|edges| edges.len().div_ceil(LANES)).sum::<usize>(),
    );
    contact::prepare(step, motion, contacts, lists, solver);
    let mut rest = &mut solver.impulses[first..];
    each_kind!(&mut solver.constraints, kind => kind.prepare(step, motion, &solver.bodies, take(&mut rest, kind.edges())));
}

/// One constraint pass. A world with persistent constraints is a single cache tile.
pub fn solve(step: Step<'_>, Solver { bodies, constraints, impulses }: &mut Solver, first: bool, tasks: &Range<usize>) {
    let (of_contacts, mut rest) = impulses.split_at_mut(constraints.contacts.batches.len());
    constraints.contacts.solve(step, bodies, of_contacts, first, tasks);
    each_kind!(constraints, kind => if !kind.edges().is_empty() {
        kind.solve(step, bodies, take(&mut rest, kind.edges()), first);
    });
}

/// Solves the articulations, once a trial body pass has published what the constraint pass would give.
pub fn articulate(step: Step<'_>, Solver { bodies, constraints, impulses }: &mut Solver) {
    let mut rest = &mut impulses[constraints.contacts.batches.len()..];
    let out = take(&mut rest, constraints.joints.edges());
    constraints.joints.articulate(step, bodies, out);
}

/// Splits these edges' batches of body impulses off the front of `impulses`.
fn take<'a>(impulses: &mut &'a mut [BodyImpulses], edges: &[JointEdge]) -> &'a mut [BodyImpulses] {
    impulses.split_off_mut(..edges.len().div_ceil(LANES)).unwrap_or_default()
}
