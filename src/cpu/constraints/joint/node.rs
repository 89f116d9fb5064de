//! Assembles the matrix of a batch of articulations, from their links and their joints' placed rows.

use super::batch::{AngularRows, LinearRows};
use super::block::Factor;
use super::bounded::{Axis, Bounded, Equation, eased};
use super::coordinates::world_axes;
use super::pair::{Published, inward_drift};
use super::placed::PlacedRows;
use crate::cpu::Step;
use crate::cpu::solver::{bodies::Bodies, bodies::gather_rows, substeps::with_extra_moment};
use crate::simd::{LANES, Row, Symmetric, Wide3, gather, lane, splat};
use crate::state::*;
use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use glam::{Mat3, Vec3};

/// A 3 x 3 matrix, by columns.
pub type Cell = [[Row; 3]; 3];
pub type Matrix<S> = [Wide3<S>; 3];

/// What the solve reads.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub step: Step<'a>,
    pub linear_rows: &'a [LinearRows],
    pub angular_rows: &'a [AngularRows],
    pub placed: &'a [PlacedRows],
    pub bodies: &'a Bodies,
}

/// Where a node finds its joints and their bodies.
#[derive(Clone, Copy)]
pub struct Source {
    /// Each lane's index in `Joints::edges`, or `NONE`.
    pub edges: [u32; LANES],
    /// For each side, the index of its `Link`.
    pub links: [u32; 2],
    /// Whether any lane has a limit or a motor here.
    pub is_bounded: bool,
}

/// A body of each articulation, gathered once for all its joints.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Link {
    /// The trial's linear and angular velocity, and the last substep's spin.
    velocity: [[Row; 3]; 2],
    true_spin: [Row; 3],
    /// The inverse inertia's diagonal and off-diagonal, with the extra moment that its tension needs.
    inertia: [[Row; 3]; 2],
    inverse_mass: [Row; 3],
    /// The inverse mass, ignoring locked axes, and the trace of the inverse inertia if a rotation is locked.
    unlocked: [Row; 2],
    /// The solver index, which is exact as a float.
    index: Row,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Node {
    /// The world-space Jacobian rows, unless they are the world's axes.
    pub rows: Cell,
    /// For each body: the torque of a unit impulse on each row, and the spin that it gives.
    levers: [Cell; 2],
    spins: [Cell; 2],
    inverse_masses: [[Row; 3]; 2],
    /// Each `Link::index`, or zero in a lane with no awake and unbroken joint.
    bodies: [Row; 2],
    /// The velocity to remove. The solve turns it into the impulse that does so.
    pub excess: [Row; 3],
    /// The impulse that the constraint pass applied.
    warm_start: [Row; 3],
    /// The diagonal and the off-diagonal of its own cell, and the velocity to remove, with every row as a lock.
    locked: [[Row; 3]; 3],
    pub axes: [Axis; 3],
}

impl Link {
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, bodies: &Bodies, indices: &[u32; LANES]) {
        Published::of(bodies).true_velocities(indices, 1, &mut self.true_spin);
        let [linear, angular] = gather_rows(simd, indices, |index| &bodies.published.as_flattened()[index]);
        let [diagonal, off] =
            vectors(simd, indices, |index| &bodies.rotations[index / LANES].bearings[1][index % LANES]);
        let ((spin, extra), mut inertia) = (Wide3::split(angular), Symmetric { diagonal, off });
        if extra.abs().simd_gt(0.0).any_true() {
            let ([x, y, z], ratio) = (world_axes(simd), with_extra_moment(simd, inertia, extra.abs()));
            // A chord that is longer than the spin which the extra moment leaves would pull the load up.
            let last = Wide3::get(simd, &self.true_spin);
            ratio.solve(last).or(extra.simd_gt(0.0), last).store(&mut self.true_spin);
            inertia = symmetric([ratio.solve(inertia * x), ratio.solve(inertia * y), ratio.solve(inertia * z)]);
        }
        let mut mobility = [&bodies.mobility[0][0]; LANES];
        for (mobility, &index) in mobility.iter_mut().zip(indices) {
            *mobility = &bodies.mobility.as_flattened()[index as usize];
        }
        let (by_axis, whole) = Wide3::split(gather(simd, &mobility, 0));
        Wide3::split(linear).0.store(&mut self.velocity[0]);
        spin.store(&mut self.velocity[1]);
        inertia.diagonal.store(&mut self.inertia[0]);
        inertia.off.store(&mut self.inertia[1]);
        by_axis.store(&mut self.inverse_mass);
        self.unlocked[0].set(whole);
        // Only a body with a locked axis counts, since a wire's own moments differ as much.
        let Wide3 { x, y, z } = inertia.diagonal;
        self.unlocked[1].set(x.min(y).min(z).simd_eq(0.0).select(x + y + z, splat(simd, 0.0)));
        self.index = Row(indices.map(|index| index as i32 as f32));
    }
}

impl Node {
    /// A lane's warm start, along the rows and in world space.
    pub fn warm_start(&self, planned: &PlanNode, i: usize) -> [Vec3; 2] {
        let (own, [x, y, z]) = (lane(&self.warm_start, i), self.rows.each_ref().map(|row| lane(row, i)));
        [own, if planned.is_ball { own } else { Mat3::from_cols(x, y, z) * own }]
    }

    /// Fills the node, for all the solves of a substep.
    #[inline(always)]
    pub fn place<S: Simd>(
        &mut self,
        simd: S,
        Inputs { step, linear_rows, placed, .. }: Inputs<'_>,
        (planned, source): (&PlanNode, &Source),
        links: &[Link],
    ) {
        static NOTHING: PlacedRows = PlacedRows::ZERO;
        let (h, group, can_break) =
            (step.substep(), usize::from(planned.is_angular), step.model.features.breakable > 0);
        // A lane with no awake and unbroken joint reads zeros, and has no bodies to move.
        let (mut own, mut holds) = ([&NOTHING; LANES], Row::default());
        for (i, joint) in source.edges.iter().map(|&joint| joint as usize).enumerate() {
            if let Some(placed) = placed.get(joint / LANES)
                && !(can_break && linear_rows[joint / LANES].spent.0[joint % LANES] > 0.0)
            {
                (own[i], holds.0[i]) = (placed, 1.0);
            }
        }
        let (own, lanes) = (&own, std::array::from_fn(|i| i as u32));
        let part = |part: usize| move |i: usize| &own[i].by_joint[part][source.edges[i] as usize % LANES];
        let [error, impulse] = vectors(simd, &lanes, part(1 + 3 * group));
        let (zero, none) = (splat(simd, 0.0), Wide3::zero(simd));
        let (mut rows, mut arms, mut scales) = (world_axes(simd), [none; 2], Wide3 { y: splat(simd, 1.0), ..none });
        if !planned.is_ball {
            [rows[0], rows[1]] = vectors(simd, &lanes, part(2 + 3 * group));
            [rows[2], scales] = vectors(simd, &lanes, part(3 + 3 * group));
            store(rows, &mut self.rows);
        }
        if !planned.is_angular {
            arms = vectors(simd, &lanes, part(0));
        }
        let (mut rate, mut masses, mut unlocked) = (none, none, zero);
        let (mut cell, holds) = (Symmetric { diagonal: none, off: none }, holds.get(simd));
        for (side, &link) in source.links.iter().enumerate() {
            let (link, sign) = (&links[link as usize], splat(simd, [-1.0, 1.0][side]));
            let (spin, arm) = (Wide3::get(simd, &link.velocity[1]), arms[side] * sign);
            let inertia =
                Symmetric { diagonal: Wide3::get(simd, &link.inertia[0]), off: Wide3::get(simd, &link.inertia[1]) };
            let levers = if planned.is_angular {
                rate = rate.add_scaled(spin, sign);
                [rows[0] * sign, rows[1] * sign, rows[2] * sign]
            } else {
                let inverse_mass = Wide3::get(simd, &link.inverse_mass) * holds;
                inverse_mass.store(&mut self.inverse_masses[side]);
                rate = rate.add_scaled(Wide3::get(simd, &link.velocity[0]), sign).add_cross(spin, arm);
                (rate, masses) =
                    (rate + inward_drift(simd, h, Wide3::get(simd, &link.true_spin), arm), masses + inverse_mass);
                if planned.is_ball {
                    [Wide3::new(zero, arm.z, -arm.y), Wide3::new(-arm.z, zero, arm.x), Wide3::new(arm.y, -arm.x, zero)]
                } else {
                    [arm.cross(rows[0]), arm.cross(rows[1]), arm.cross(rows[2])]
                }
            };
            let spins = [inertia * levers[0], inertia * levers[1], inertia * levers[2]];
            (cell, unlocked) = (cell + Symmetric::of(levers, spins), unlocked + link.unlocked[group].get(simd));
            store(levers, &mut self.levers[side]);
            store(spins, &mut self.spins[side]);
            self.bodies[side].set(link.index.get(simd) * holds);
        }
        if planned.is_ball {
            cell.diagonal = cell.diagonal + masses;
        } else {
            rate = rate.along(rows);
            if !planned.is_angular {
                cell =
                    cell + Symmetric::of(rows, [rows[0].times(masses), rows[1].times(masses), rows[2].times(masses)]);
            }
        }
        impulse.store(&mut self.warm_start);
        let (mut fields, mut size) = ([none; 7], error.dot(error).sqrt());
        if source.is_bounded {
            let is_bounded =
                |i: usize| linear_rows.get(source.edges[i] as usize / LANES).is_some_and(|it| it.is_bounded_in(group));
            let own: [_; LANES] = std::array::from_fn(|i| if is_bounded(i) { own[i] } else { &NOTHING });
            for (part, pair) in fields.chunks_mut(2).enumerate() {
                let both = vectors(simd, &lanes, |i| &own[i].bounded[group][part][source.edges[i] as usize % LANES]);
                pair.copy_from_slice(&both[..pair.len()]);
            }
        }
        let (Wide3 { x, y, z }, correction) = (cell.diagonal, BAUMGARTE * SOFTNESS / h);
        let (most, mut least, mut softness, mut part) =
            (x.max(y).max(z), splat(simd, MIN_PIVOT), zero, eased(size, scales.y));
        if planned.is_in_loop {
            for axis in (0..3).filter(|_| source.is_bounded) {
                size += Bounded::of_axis(&fields, axis).violation(simd, h);
            }
            let load = most * impulse.dot(impulse).sqrt() * (SOFTNESS / (correction * ARTICULATION_GAP));
            least = size.mul_add([LOOP_YIELD, LOOP_ANGLE_YIELD][group], LOOP_SOFTNESS).min(SOFTNESS);
            least *= if planned.is_in_chain { CHAIN_SOFTNESS } else { 1.0 };
            (softness, part) = (most * SOFTNESS / (load + 1.0), splat(simd, 1.0));
        }
        let (compliance, error) = (most.mul_add(least, softness), rate.add_scaled(error, part * correction));
        let axes = [(x, error.x, impulse.x), (y, error.y, impulse.y), (z, error.z, impulse.z)];
        for (axis, (diagonal, error, impulse)) in axes.into_iter().enumerate() {
            // A row that locked axes keep from moving is made so soft that it takes no impulse.
            let moves = diagonal.simd_gt(unlocked * MIN_PIVOT);
            let compliance = moves.select(compliance, unlocked.simd_gt(0.0).select(unlocked, splat(simd, 1.0)));
            let excess = moves.select(error, splat(simd, 0.0)) + impulse * compliance;
            self.locked[0][axis].set(diagonal + compliance);
            self.locked[2][axis].set(excess);
            if source.is_bounded {
                let (own, free) = (Bounded::of_axis(&fields, axis), Equation { diagonal, excess: error });
                self.axes[axis].start(simd, (own, moves), free, most * least);
            }
        }
        cell.off.store(&mut self.locked[1]);
    }

    /// Sets the velocity to remove in this solve, and returns the diagonal cell.
    #[inline(always)]
    pub fn equations<S: Simd>(&mut self, simd: S, (planned, source): (&PlanNode, &Source), round: u32) -> Matrix<S> {
        let [mut diagonal, off, mut excess] = get(simd, &self.locked);
        if source.is_bounded {
            let rows =
                [(&mut diagonal.x, &mut excess.x), (&mut diagonal.y, &mut excess.y), (&mut diagonal.z, &mut excess.z)];
            for (axis, (diagonal, excess)) in self.axes.iter_mut().zip(rows) {
                let row =
                    axis.equation(simd, Equation { diagonal: *diagonal, excess: *excess }, planned.is_in_loop, round);
                (*diagonal, *excess) = (row.diagonal, row.excess);
            }
        }
        excess.store(&mut self.excess);
        [
            Wide3::new(diagonal.x, off.z, off.y),
            Wide3::new(off.z, diagonal.y, off.x),
            Wide3::new(off.y, off.x, diagonal.z),
        ]
    }
}

/// The change of a node's velocities from a unit impulse on each row of another.
#[inline(always)]
pub fn coupling<S: Simd>(simd: S, (node, planned): (&Node, &PlanNode), (other, its): (&Node, &PlanNode)) -> Matrix<S> {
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
pub fn factor<S: Simd>(simd: S, cell: Matrix<S>) -> Factor<S> {
    Factor::whole(simd, symmetric(cell))
}

#[inline(always)]
pub fn get<S: Simd>(simd: S, [x, y, z]: &Cell) -> Matrix<S> {
    [Wide3::get(simd, x), Wide3::get(simd, y), Wide3::get(simd, z)]
}

#[inline(always)]
pub fn store<S: Simd>(matrix: Matrix<S>, cell: &mut Cell) {
    for (column, rows) in matrix.into_iter().zip(cell) {
        column.store(rows);
    }
}
