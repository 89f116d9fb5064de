//! Assembles and solves the matrix of a batch of articulations, by block `L·D·Lᵀ` elimination.

use super::batch::{AngularRows, LinearRows, PlacedRows};
use super::bounded::{Bounded, Equation, Pivoting, eased};
use super::{block::Factor, solve::inward_drift, solve::world_axes};
use crate::cpu::solver::{bodies::Bodies, bodies::gather_rows, substeps::with_extra_moment};
use crate::cpu::{Step, constraints::edge::JointEdge};
use crate::simd::{LANES, Row, Symmetric, Wide3, gather, lane, scatter, set_lane, splat};
use crate::state::*;
use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use glam::{Mat3, Vec3};

/// A 3 x 3 matrix, by columns.
pub type Cell = [[Row; 3]; 3];
type Matrix<S> = [Wide3<S>; 3];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Node {
    /// The world-space Jacobian rows.
    rows: Cell,
    /// For each body: the torque of a unit impulse on each row, and the spin that it gives.
    levers: [Cell; 2],
    spins: [Cell; 2],
    inverse_masses: [[Row; 3]; 2],
    /// The solver indices, which are exact as floats.
    bodies: [Row; 2],
    /// The velocity to remove. The solve turns it into the impulse that does so.
    excess: [Row; 3],
    /// The impulse that the constraint pass applied.
    warm_start: [Row; 3],
    /// Whether any lane has a limit or a motor here, and then the state of each row.
    is_bounded: [u32; LANES],
    pivoting: [Pivoting; 3],
}

/// What the solve reads.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub step: Step<'a>,
    pub edges: &'a [JointEdge],
    pub linear_rows: &'a [LinearRows],
    pub angular_rows: &'a [AngularRows],
    pub placed: &'a [PlacedRows],
    pub bodies: &'a Bodies,
}

/// Writes each node's change of impulse, and that change in world space. `edges` has each node's joints.
#[inline(always)]
pub fn solve<S: Simd>(
    simd: S,
    inputs: Inputs<'_>,
    plan: &Plan,
    edges: &[[u32; LANES]],
    (nodes, cells): (&mut [Node], &mut [Cell]),
    changes: &mut [[Row; LANES]],
) {
    // A lane keeps its first solution that needs no pivot, so that it does not depend on the others.
    let mut is_open = [true; LANES];
    for round in 0..ARTICULATION_SOLVES {
        for (number, planned) in plan.nodes.iter().enumerate() {
            store(nodes[number].place(simd, inputs, planned, &edges[number], round), &mut cells[number]);
        }
        eliminate(simd, plan, nodes, cells);
        let mut left = splat(simd, 0.0);
        for ((node, planned), changes) in nodes.iter_mut().zip(&plan.nodes).zip(&mut *changes) {
            let mut change = -Wide3::get(simd, &node.excess);
            if node.is_bounded[0] != 0 {
                for (row, change) in node.pivoting.iter_mut().zip([&mut change.x, &mut change.y, &mut change.z]) {
                    left = row.pivot(simd, change).select(splat(simd, 1.0), left);
                }
            }
            let in_world = if planned.is_ball { change } else { change.out_of(get(simd, &node.rows)) };
            if round == 0 {
                scatter(simd, changes, change, in_world);
                continue;
            }
            let mut new = [Row::default(); LANES];
            scatter(simd, &mut new, change, in_world);
            (0..LANES).filter(|&i| is_open[i]).for_each(|i| changes[i] = new[i]);
        }
        is_open = std::array::from_fn(|i| is_open[i] & (left[i] > 0.0));
        if is_open == [false; LANES] {
            return;
        }
    }
}

/// Fills the cells off the diagonal, and turns each node's `excess` into the impulse that removes it.
#[inline(always)]
fn eliminate<S: Simd>(simd: S, plan: &Plan, nodes: &mut [Node], cells: &mut [Cell]) {
    for (cell, pair) in cells.iter_mut().zip(&plan.cells).skip(plan.nodes.len()) {
        let [first, second] = pair.map(|it| (&nodes[it as usize], &plan.nodes[it as usize]));
        store(coupling(simd, first, second), cell);
    }
    let mut targets = plan.updates.iter();
    for (number, planned) in plan.nodes.iter().enumerate() {
        let pivot = factor(simd, get(simd, &cells[number]));
        let share = pivot.solve(Wide3::get(simd, &nodes[number].excess));
        share.store(&mut nodes[number].excess);
        for second in planned.later.clone().rev() {
            let (right, excess) = (get(simd, &cells[second]), &mut nodes[plan.cells[second][1] as usize].excess);
            (Wide3::get(simd, excess) - share.along(right)).store(excess);
            let solved = [pivot.solve(right[0]), pivot.solve(right[1]), pivot.solve(right[2])];
            for (first, &target) in (planned.later.start..second + 1).zip(&mut targets) {
                let left = get(simd, &cells[first]);
                for (column, solved) in cells[target as usize].iter_mut().zip(solved) {
                    (Wide3::get(simd, column) - solved.along(left)).store(column);
                }
            }
            store(solved, &mut cells[second]);
        }
    }
    for (number, planned) in plan.nodes.iter().enumerate().rev() {
        let mut impulse = Wide3::get(simd, &nodes[number].excess);
        for cell in planned.later.clone() {
            let later = Wide3::get(simd, &nodes[plan.cells[cell][1] as usize].excess);
            impulse = impulse - later.out_of(get(simd, &cells[cell]));
        }
        impulse.store(&mut nodes[number].excess);
    }
}

impl Node {
    /// A lane's warm start, along the rows and in world space.
    pub fn warm_start(&self, planned: &PlanNode, i: usize) -> [Vec3; 2] {
        let (own, [x, y, z]) = (lane(&self.warm_start, i), self.rows.each_ref().map(|row| lane(row, i)));
        [own, if planned.is_ball { own } else { Mat3::from_cols(x, y, z) * own }]
    }

    /// Fills the node from the joints at these indices in `Joints::edges`. Returns its diagonal cell.
    #[inline(always)]
    fn place<S: Simd>(
        &mut self,
        simd: S,
        inputs: Inputs<'_>,
        planned: &PlanNode,
        joints: &[u32; LANES],
        round: u32,
    ) -> Matrix<S> {
        let (Inputs { step, edges, placed, bodies, .. }, group) = (inputs, usize::from(planned.is_angular));
        let can_break = step.model.features.breakable > 0;
        let is_spent = |joint: usize| can_break && inputs.linear_rows[joint / LANES].spent.0[joint % LANES] > 0.0;
        // A lane with no awake and unbroken joint reads zeros, and has no bodies to move.
        let (mut indices, mut own) = ([[0; LANES]; 2], [(&[[Row([0.0; LANES]); LANES]; 7], 0); LANES]);
        let mut extras = [(&[[Row([0.0; LANES]); LANES]; 4], 0); LANES];
        self.is_bounded[0] = 0;
        for (i, joint) in joints.iter().map(|&joint| joint as usize).enumerate() {
            if let Some(JointEdge { refs, .. }) = edges.get(joint).filter(|_| !is_spent(joint)) {
                own[i] = (&placed[joint / LANES].by_joint, joint % LANES);
                (indices[0][i], indices[1][i]) = (refs[0].index, refs[1].index);
                if !planned.is_ball && inputs.linear_rows[joint / LANES].any_bounded() != 0 {
                    (extras[i], self.is_bounded[0]) = ((&placed[joint / LANES].bounded[group], joint % LANES), 1);
                }
            }
        }
        let (own, lanes) = (&own, std::array::from_fn(|i| i as u32));
        let part = |part: usize| move |i: usize| &own[i].0[part][own[i].1];
        let (mut rows, mut arms) = (world_axes(simd), [Wide3::zero(simd); 2]);
        if !planned.is_ball {
            let ([x, y], [z, _]) =
                (vectors(simd, &lanes, part(2 + 3 * group)), vectors(simd, &lanes, part(3 + 3 * group)));
            rows = [x, y, z];
            store(rows, &mut self.rows);
        }
        if !planned.is_angular {
            arms = vectors(simd, &lanes, part(0));
        }
        let (mut rate, mut unlocked) = (Wide3::zero(simd), splat(simd, 0.0));
        for (side, indices) in indices.iter().enumerate() {
            let sign = splat(simd, [-1.0, 1.0][side]);
            let [linear, angular] = gather_rows(simd, indices, |index| &bodies.published.as_flattened()[index]);
            let [diagonal, off] =
                vectors(simd, indices, |index| &bodies.rotations[index / LANES].bearings[1][index % LANES]);
            let ((spin, extra), mut inertia) = (Wide3::split(angular), Symmetric { diagonal, off });
            if extra.simd_gt(0.0).any_true() {
                let ([x, y, z], ratio) = (world_axes(simd), with_extra_moment(simd, inertia, extra));
                inertia = symmetric([ratio.solve(inertia * x), ratio.solve(inertia * y), ratio.solve(inertia * z)]);
            }
            let mut levers = [rows[0] * sign, rows[1] * sign, rows[2] * sign];
            if planned.is_angular {
                rate = rate.add_scaled(spin, sign);
                // Only a body with a locked axis counts, since a wire's own moments differ as much.
                let Wide3 { x, y, z } = inertia.diagonal;
                unlocked += x.min(y).min(z).simd_eq(0.0).select(x + y + z, splat(simd, 0.0));
            } else {
                let mut mobility = [&bodies.mobility[0][0]; LANES];
                for (mobility, &index) in mobility.iter_mut().zip(indices) {
                    *mobility = &bodies.mobility.as_flattened()[index as usize];
                }
                let (by_axis, whole) = Wide3::split(gather(simd, &mobility, 0));
                by_axis.store(&mut self.inverse_masses[side]);
                let anchor = Wide3::split(linear).0.add_cross(spin, arms[side]);
                let drift = inward_drift(simd, step.substep(), true_spins(simd, bodies, indices), arms[side]);
                rate = rate.add_scaled(anchor + drift, sign);
                levers = [arms[side].cross(levers[0]), arms[side].cross(levers[1]), arms[side].cross(levers[2])];
                unlocked += whole;
            }
            store(levers, &mut self.levers[side]);
            store([inertia * levers[0], inertia * levers[1], inertia * levers[2]], &mut self.spins[side]);
            self.bodies[side] = Row(indices.map(|index| index as f32));
        }
        let mut cell = coupling(simd, (self, planned), (self, planned));
        let [error, impulse] = vectors(simd, &lanes, part(1 + 3 * group));
        impulse.store(&mut self.warm_start);
        let (most, correction) = (cell[0].x.max(cell[1].y).max(cell[2].z), BAUMGARTE * SOFTNESS / step.substep());
        let size = error.dot(error).sqrt();
        let (mut least, mut softness, mut part) = (splat(simd, MIN_PIVOT), splat(simd, 0.0), eased(size));
        if planned.is_in_loop {
            let load = most * impulse.dot(impulse).sqrt() * (SOFTNESS / (correction * ARTICULATION_GAP));
            least = size.mul_add([LOOP_YIELD, LOOP_ANGLE_YIELD][group], LOOP_SOFTNESS).min(SOFTNESS);
            (softness, part) = (most * SOFTNESS / (load + 1.0), splat(simd, 1.0));
        }
        let compliance = most.mul_add(least, softness);
        let error = rate.along(rows).add_scaled(error, part * correction);
        let mut fields = [Wide3::zero(simd); 8];
        for (part, pair) in fields.chunks_mut(2).enumerate().take_while(|_| self.is_bounded[0] != 0) {
            pair.copy_from_slice(&vectors(simd, &lanes, |i| &extras[i].0[part][extras[i].1]));
        }
        let [x, y, z] = &mut cell;
        let axes = [(&mut x.x, error.x, impulse.x), (&mut y.y, error.y, impulse.y), (&mut z.z, error.z, impulse.z)];
        for (axis, (diagonal, error, impulse)) in axes.into_iter().enumerate() {
            // A row that locked axes keep from moving is made so soft that it takes no impulse.
            let moves = diagonal.simd_gt(unlocked * MIN_PIVOT);
            let compliance = moves.select(compliance, unlocked.simd_gt(0.0).select(unlocked, splat(simd, 1.0)));
            let excess = moves.select(error, splat(simd, 0.0)) + impulse * compliance;
            let mut row = Equation { diagonal: *diagonal + compliance, excess };
            if self.is_bounded[0] != 0 {
                let (own, free) = (Bounded::of_axis(&fields, axis), Equation { diagonal: *diagonal, excess: error });
                row = self.pivoting[axis].equation(
                    simd,
                    (own, moves),
                    [free, row],
                    (most * least, planned.is_in_loop),
                    round,
                );
            }
            *diagonal = row.diagonal;
            self.excess[axis].set(row.excess);
        }
        cell
    }
}

/// The change of a node's velocities from a unit impulse on each row of another.
#[inline(always)]
fn coupling<S: Simd>(simd: S, (node, planned): (&Node, &PlanNode), (other, its): (&Node, &PlanNode)) -> Matrix<S> {
    let (mut cell, mut masses) = ([Wide3::zero(simd); 3], Wide3::zero(simd));
    let are_linear = !planned.is_angular && !its.is_angular;
    for (side, other_side) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let body = node.bodies[side].get(simd);
        let is_shared = body.simd_eq(other.bodies[other_side].get(simd)) & body.simd_gt(0.0);
        if !is_shared.any_true() {
            continue;
        }
        let levers = get(simd, &node.levers[side]);
        for (column, spin) in cell.iter_mut().zip(&other.spins[other_side]) {
            *column = (*column + Wide3::get(simd, spin).along(levers)).or(is_shared, *column);
        }
        if are_linear {
            let own = Wide3::get(simd, &node.inverse_masses[side]);
            masses = if side == other_side { masses + own } else { masses - own }.or(is_shared, masses);
        }
    }
    if are_linear && planned.is_ball && its.is_ball {
        (cell[0].x, cell[1].y, cell[2].z) = (cell[0].x + masses.x, cell[1].y + masses.y, cell[2].z + masses.z);
    } else if are_linear {
        let rows = if planned.is_ball { world_axes(simd) } else { get(simd, &node.rows) };
        let columns = if its.is_ball { world_axes(simd) } else { get(simd, &other.rows) };
        for (column, direction) in cell.iter_mut().zip(columns) {
            *column = *column + direction.times(masses).along(rows);
        }
    }
    cell
}

/// The angular velocities of the last substep. A trial's can be wild, since the locks have yet to answer a hit or a limit.
#[inline(always)]
fn true_spins<S: Simd>(simd: S, bodies: &Bodies, indices: &[u32; LANES]) -> Wide3<S> {
    let mut spins = [Row::default(); 3];
    for (i, index) in indices.iter().map(|&index| index as usize).enumerate() {
        set_lane(&mut spins, i, lane(&bodies.batches[index / LANES].velocity[1], index % LANES));
    }
    Wide3::get(simd, &spins)
}

/// Gathers the two vectors of a `Row` for each lane.
#[inline(always)]
fn vectors<'a, S: Simd>(simd: S, indices: &[u32; LANES], row: impl Fn(usize) -> &'a Row) -> [Wide3<S>; 2] {
    let [first, second] = gather_rows(simd, indices, row);
    [Wide3::split(first).0, Wide3::split(second).0]
}

#[inline(always)]
fn symmetric<S: Simd>([x, y, z]: Matrix<S>) -> Symmetric<S> {
    Symmetric { diagonal: Wide3::new(x.x, y.y, z.z), off: Wide3::new(z.y, z.x, y.x) }
}

#[inline(always)]
fn factor<S: Simd>(simd: S, cell: Matrix<S>) -> Factor<S> {
    Factor::whole(simd, symmetric(cell))
}

#[inline(always)]
fn get<S: Simd>(simd: S, [x, y, z]: &Cell) -> Matrix<S> {
    [Wide3::get(simd, x), Wide3::get(simd, y), Wide3::get(simd, z)]
}

#[inline(always)]
fn store<S: Simd>(matrix: Matrix<S>, cell: &mut Cell) {
    for (column, rows) in matrix.into_iter().zip(cell) {
        column.store(rows);
    }
}
