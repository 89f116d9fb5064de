//! The rows that a constraint pass leaves for the articulations, and how their solutions come back.
//!
//! A node has a row for each axis. A rope's distance or a cone takes the row of Y, which its joint does not use.

use super::articulation::Articulations;
use super::batch::{AngularRows, LinearRows};
use super::bounded::{self, Bounded};
use super::coordinates::Coordinates;
use super::pair::{BodyPair, Published};
use crate::cpu::solver::bodies::{BodyImpulses, apply_at, gather_rows};
use crate::simd::{LANES, Mask, Row, Wide, Wide3, scatter, splat};
use crate::state::{slots::bits, *};
use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

/// A batch's nodes in this substep.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PlacedRows {
    pub arms: [[Row; 3]; 2],
    /// Two vectors in each lane's row. First come the arms. Then, for the linear and again for the angular node: its
    /// errors and impulses, the Jacobian rows of X and Y, and that of Z with the scales. A row that is left out has zeros.
    pub by_joint: [[Row; LANES]; 7],
    /// Likewise for each node, if the batch has bounded rows: the `bounded::Fields`.
    pub bounded: [[[Row; LANES]; 4]; 2],
}

/// One row of a node.
#[derive(Clone, Copy)]
struct NodeRow<S: Simd> {
    direction: Wide3<S>,
    error: Wide<S>,
    impulse: Wide<S>,
    /// See `bounded::scale_of`.
    scale: Wide<S>,
    bounded: [Wide<S>; 7],
}

impl PlacedRows {
    pub const ZERO: Self = {
        let row = Row([0.0; LANES]);
        Self { arms: [[row; 3]; 2], by_joint: [[row; LANES]; 7], bounded: [[[row; LANES]; 4]; 2] }
    };

    /// The fast path of `place`, for joints with only three linear locks.
    #[inline(always)]
    pub fn place_balls<S: Simd>(&mut self, simd: S, batch: &LinearRows, gap: Wide3<S>) {
        let errors = gap.times(Wide3::get(simd, &batch.locked));
        scatter(simd, &mut self.by_joint[1], errors, Wide3::get(simd, &batch.impulses));
    }

    #[inline(always)]
    pub fn place<S: Simd>(
        &mut self,
        simd: S,
        h: f32,
        bodies: (&BodyPair<S>, Published<'_>),
        coordinates: &[Coordinates<S>; 2],
        (batch, angular): (&LinearRows, &AngularRows),
    ) {
        let one = splat(simd, 1.0);
        for (group, coordinates) in coordinates.iter().enumerate() {
            let [locked, impulses] = [[&batch.locked, &batch.impulses], [&angular.locked, &angular.impulses]][group];
            let (locked, mut impulses) = (Wide3::get(simd, locked), Wide3::get(simd, impulses));
            let ([x, y, z], mut errors) = (coordinates.rows, coordinates.values.times(locked));
            let (mut rows, mut scales) = ([x * locked.x, y * locked.y, z * locked.z], Wide3::new(one, one, one));
            let is_bounded = batch.is_bounded_in(group);
            if is_bounded {
                let [x, y, z] =
                    node_rows(simd, h, bodies, (coordinates, group), (rows, errors, impulses), (batch, angular));
                (rows, errors) = ([x.direction, y.direction, z.direction], Wide3::new(x.error, y.error, z.error));
                (impulses, scales) =
                    (Wide3::new(x.impulse, y.impulse, z.impulse), Wide3::new(x.scale, y.scale, z.scale));
                let field = |i: usize| Wide3::new(x.bounded[i], y.bounded[i], z.bounded[i]);
                for (i, rows) in self.bounded[group].iter_mut().enumerate() {
                    scatter(simd, rows, field(2 * i), field((2 * i + 1).min(6)));
                }
            } else if group == 1 && !batch.locks_angles() {
                continue;
            }
            let parts = &mut self.by_joint[1 + 3 * group..];
            scatter(simd, &mut parts[0], errors, impulses);
            // Three linear locks use the world's axes.
            if group == 1 || is_bounded || batch.rows[0] & FRAMED != 0 {
                scatter(simd, &mut parts[1], rows[0], rows[1]);
                scatter(simd, &mut parts[2], rows[2], scales);
            }
        }
    }

    /// Adds the articulations' solutions for the joints from index `first` on.
    #[inline(always)]
    pub fn add_changes<S: Simd>(
        &self,
        simd: S,
        (articulations, first): (&Articulations, usize),
        (batch, angular): (&mut LinearRows, &mut AngularRows),
        out: &mut BodyImpulses,
    ) {
        let (mut total, count) =
            ([Wide3::zero(simd); 2], 1 + usize::from(batch.locks_angles() || batch.is_bounded_in(1)));
        for (group, total) in total.iter_mut().enumerate().take(count) {
            let lanes = std::array::from_fn(|i| (first + i) as u32);
            let [change, in_world] = gather_rows(simd, &lanes, |index| articulations.change(index, group));
            let mut change = Wide3::split(change).0;
            if batch.is_bounded_in(group) {
                let on_locks = change.times(Wide3::get(simd, [&batch.locked, &angular.locked][group]));
                bounded::add(simd, (batch, angular), group, change - on_locks);
                change = on_locks;
            }
            let (locks, sum) = if group == 0 {
                (&mut batch.impulses, &mut batch.impulse)
            } else {
                (&mut angular.impulses, &mut angular.impulse)
            };
            *total = Wide3::split(in_world).0;
            (Wide3::get(simd, locks) + change).store(locks);
            (Wide3::get(simd, sum) + *total).store(sum);
        }
        let (mut more, [a, b]) = (BodyImpulses::default(), &self.arms);
        apply_at(simd, [Wide3::get(simd, a), Wide3::get(simd, b)], total[0], total[1], &mut more);
        for (row, more) in out.as_flattened_mut().iter_mut().zip(more.as_flattened()) {
            row.set(row.get(simd) + more.get(simd));
        }
    }
}

/// Adds the bounded rows to the locked ones of a linear (0) or an angular (1) node.
#[inline(always)]
fn node_rows<S: Simd>(
    simd: S,
    h: f32,
    bodies: (&BodyPair<S>, Published<'_>),
    (coordinates, group): (&Coordinates<S>, usize),
    (directions, errors, impulses): ([Wide3<S>; 3], Wide3<S>, Wide3<S>),
    (batch, angular): (&LinearRows, &AngularRows),
) -> [NodeRow<S>; 3] {
    let zero = splat(simd, 0.0);
    let lock = |i: usize, error, impulse| NodeRow {
        direction: directions[i],
        error,
        impulse,
        scale: splat(simd, 1.0),
        bounded: [zero; 7],
    };
    let mut rows = [lock(0, errors.x, impulses.x), lock(1, errors.y, impulses.y), lock(2, errors.z, impulses.z)];
    for j in bits(batch.bounded_coordinates().into()).filter(|j| j / 4 == group) {
        let (value, direction) = coordinates.pick(simd, j % 4);
        let own = NodeRow {
            direction: direction.out_of(coordinates.rows),
            error: bounded::is_fixed(simd, batch, angular, j)
                .select(value - angular.limits[j].terms[0].get(simd), zero),
            impulse: bounded::warm_start(simd, batch, angular, j),
            scale: bounded::scale_of(simd, j, value),
            bounded: Bounded::new(simd, h, batch, angular, j, value).to_array(),
        };
        let has = batch.is_bounded(simd, LIMITED, j) | batch.is_bounded(simd, MOTORED, j);
        if 1 << j == DISTANCE_BIT {
            for (row, own) in rows.iter_mut().zip(rope_rows(simd, h, bodies, own, batch, angular)) {
                *row = own.or(has, *row);
            }
        } else {
            let row = &mut rows[[0, 1, 2, 1][j % 4]];
            *row = own.or(has, *row);
        }
    }
    rows
}

/// The three rows of a rope, from the one along it.
///
/// Tension makes a rope a spring across its length. Where that is too stiff for the substep, as for a light bead above a
/// heavy load, the two rows across it are the dampers of an implicit step.
#[inline(always)]
fn rope_rows<S: Simd>(
    simd: S,
    h: f32,
    (pair, published): (&BodyPair<S>, Published<'_>),
    along: NodeRow<S>,
    batch: &LinearRows,
    angular: &AngularRows,
) -> [NodeRow<S>; 3] {
    let (zero, first) = (splat(simd, 0.0), along.direction.tangent(simd));
    let across = [first, along.direction.cross(first)];
    let (mut velocity, mut mobility, mut rows) = (Wide3::zero(simd), zero, [[Row::default(); 3]; 2]);
    for (side, indices) in batch.indices.iter().enumerate() {
        (0..2).for_each(|part| published.true_velocities(indices, part, &mut rows[part]));
        velocity = Wide3::get(simd, &rows[0]).add_cross(Wide3::get(simd, &rows[1]), pair.arms[side]) - velocity;
        let lever = pair.arms[side].cross(across[0]);
        let other = pair.arms[side].cross(across[1]);
        mobility += lever.dot(pair.inertias[side] * lever) + other.dot(pair.inertias[side] * other);
    }
    let (linear, length) = (Wide3::get(simd, &angular.own_linear), along.scale);
    mobility += across[0].dot(across[0].times(linear)) + across[1].dot(across[1].times(linear));
    let gain =
        along.impulse.abs() * (TENSION_INERTIA * h) / length - splat(simd, 2.0) / mobility.max(splat(simd, TINY));
    let (damper, sideways) = (Bounded::damper(simd, gain), along.direction.cross(velocity.cross(along.direction)));
    // The row points to the middle of the substep, or a whirling rope would lengthen. A bias would add energy in a snap.
    let tilt = sideways * (splat(simd, 0.5) / (length / h).max(sideways.dot(sideways).sqrt()));
    let damped = |direction: Wide3<S>| NodeRow {
        direction: direction.or(damper.exists(), Wide3::zero(simd)),
        error: zero,
        impulse: zero,
        scale: splat(simd, 1.0),
        bounded: damper.to_array(),
    };
    [damped(across[0]), NodeRow { direction: along.direction + tilt, ..along }, damped(across[1])]
}

impl<S: Simd> NodeRow<S> {
    /// Selects `self` in the marked lanes, and `other` in the rest.
    #[inline(always)]
    fn or(mut self, marked: Mask<S>, other: Self) -> Self {
        for (own, other) in self.bounded.iter_mut().zip(other.bounded) {
            *own = marked.select(*own, other);
        }
        Self {
            direction: self.direction.or(marked, other.direction),
            error: marked.select(self.error, other.error),
            impulse: marked.select(self.impulse, other.impulse),
            scale: marked.select(self.scale, other.scale),
            bounded: self.bounded,
        }
    }
}
