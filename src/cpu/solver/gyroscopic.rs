//! The per-substep rotation of jointed bodies and of tops. The GPU version is `shaders/solver/gyroscopic.wgsl`.
//!
//! Their rotation, inertia and gyroscopic term are updated in every substep. With the inertia of the step's start a
//! thin link gains energy, and a rotation applied after the substeps would pull its joints apart. A top would
//! answer its contacts as if it did not spin.

use super::{bodies::BodyBatch, rollers};
use crate::cpu::Step;
use crate::portable::PortableQuat;
use crate::simd::{LANES, Row, Wide3, get_all, lane, quat::Turn, scatter, scatter_quads, set_lane, splat};
use crate::state::{Body, FAST_TURN, GYRO_ITERATIONS, GYRO_SLICE, GYRO_SUBSTEP, MAX_WOBBLE, TINY};
use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use glam::{Quat, Vec3, Vec3A, Vec3Swizzles};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Rotations {
    /// The rotation since the step began.
    pub turn: [Row; 4],
    /// The principal axes at the start of the step.
    axes: [Row; 4],
    /// The inverse principal moments. Zero where the inertia does not change with rotation.
    inverse_inertia: [Row; 3],
    /// See `Body::slenderness`. Zero for a body with no contact.
    slenderness: [Row; 3],
    /// One for a body with no joint.
    is_free: Row,
    /// What `roller_of` gave for a roller, and zero for any other body.
    rollers: [Row; 4],
    /// The rows that joints gather: the displacement and the rotation; the inverse inertia's diagonal and off-diagonal.
    pub bearings: [[Row; LANES]; 2],
    /// Whether any lane's rotation is followed, whether any of those has a gyroscopic term, and whether any is a roller.
    flags: [u32; LANES],
}

/// Whether a spin is too fast for the inertia of the step's start. Only the default solver treats such a body apart.
pub fn spins_fast(step: Step<'_>, spin: Vec3) -> bool {
    step.settings.solver.is_none() && spin.length() * step.settings.time_step > FAST_TURN
}

/// Whether a fast spin is about an axis of symmetry, as a top's is. A rod or a body that tumbles would
/// swing far from the lever arms of its contacts, which would then give it energy.
fn spins_as_top(body: &Body, rotation: Quat, spin: Vec3, time_step: f32) -> bool {
    let inertia = body.inverse_inertia.min_element() / body.inverse_inertia;
    let wobble = (rotation * body.axes).conjugate().rotate(spin) * (inertia.yzx() - inertia.zxy());
    wobble.length() * time_step < MAX_WOBBLE && body.rod_axis() == Vec3A::ZERO
}

impl Rotations {
    /// Clears the batch. `first` marks the batch with solver body 0, which stands for all bodies that do not move.
    pub fn reset(&mut self, first: bool) {
        (self.turn, self.inverse_inertia, self.slenderness, self.is_free, self.rollers) = Zeroable::zeroed();
        self.turn[3] = Row([1.0; LANES]);
        (self.axes, self.flags) = (self.turn, [0; LANES]);
        self.flags[0] = first.into();
    }

    pub fn set(&mut self, step: Step<'_>, lane: usize, body: &Body, (rotation, spin): (Quat, Vec3), touches: bool) {
        self.flags[0] |= body.jointed;
        let (time_step, gravity) = (step.settings.time_step, step.settings.gravity);
        let spins = touches && body.jointed == 0 && spins_fast(step, spin) && body.tumbles();
        if let Some(roller) = spins.then(|| rollers::roller_of(body, rotation, spin * time_step, gravity)).flatten() {
            self.flags[2] = 1;
            set_lane(&mut self.rollers, lane, roller);
        } else if body.jointed != 0 && body.tumbles() || spins && spins_as_top(body, rotation, spin, time_step) {
            self.flags[..2].fill(1);
            self.is_free.0[lane] = f32::from(body.jointed == 0);
            set_lane(&mut self.axes, lane, rotation * body.axes);
            set_lane(&mut self.inverse_inertia, lane, body.inverse_inertia);
            set_lane(&mut self.slenderness, lane, if touches { body.slenderness() } else { Vec3::ZERO });
        }
    }

    /// Whether any lane's rotation is followed, as that of every jointed body is.
    pub fn has_followers(&self) -> bool {
        self.flags[0] != 0
    }

    /// Whether a lane's inertia turns in the substeps.
    pub fn tumbles(&self, lane: usize) -> bool {
        self.inverse_inertia[0].0[lane] > 0.0
    }

    /// A lane's axis, if it is a roller.
    pub fn roller_axis(&self, i: usize) -> Option<Vec3> {
        let [axis @ .., ratio] = &self.rollers;
        (ratio.0[i] > 0.0).then(|| lane(axis, i))
    }

    /// The gyroscopic change of each angular velocity in a substep, by the implicit midpoint rule. The constraints add
    /// `pushed` meanwhile. That counts in the midpoint, or a top would slowly fall.
    #[inline(always)]
    pub fn gyroscopic<S: Simd>(&self, simd: S, h: f32, batch: &BodyBatch, pushed: Wide3<S>) -> Option<Wide3<S>> {
        let nutation =
            if self.flags[2] != 0 { Some(rollers::nutation(simd, h, &self.rollers, batch, pushed)) } else { None };
        if self.flags[1] == 0 {
            return nutation;
        }
        let axes = (Turn::get(simd, &self.turn) * Turn::get(simd, &self.axes)).axes(simd);
        let (pushed, is_free) = (pushed + Wide3::get(simd, &batch.drive[1]), self.is_free.get(simd));
        let spin = Wide3::get(simd, &batch.velocity[1]).add_scaled(pushed, splat(simd, 0.5)).along(axes);
        let (inverse, one, tiny) = (Wide3::get(simd, &self.inverse_inertia), splat(simd, 1.0), splat(simd, TINY));
        let [x, y, z] = [one / inverse.x.max(tiny), one / inverse.y.max(tiny), one / inverse.z.max(tiny)];
        let rates = Wide3::new(y - z, z - x, x - y).times(inverse) * splat(simd, h);
        let needed = (spin.dot(spin) * rates.dot(rates)).sqrt();
        let most = is_free.mul_add(GYRO_SUBSTEP - GYRO_SLICE, GYRO_SLICE);
        let half_rates = rates * (most * 0.5 / needed.max(most));
        let mut half = Wide3::zero(simd);
        for _ in 0..GYRO_ITERATIONS {
            let middle = spin + half;
            half = half_rates.times(Wide3::new(middle.y * middle.z, middle.z * middle.x, middle.x * middle.y));
        }
        Some((half + half).out_of(axes) + nutation.unwrap_or(Wide3::zero(simd)))
    }

    /// The inverse moments, reduced as a thin axis swings away, since contacts keep their initial effective masses.
    #[inline(always)]
    fn stiffened<S: Simd>(&self, simd: S, axes: [Wide3<S>; 3]) -> Wide3<S> {
        let (start, mut inverse) = (Turn::get(simd, &self.axes).axes(simd), get_all(simd, &self.inverse_inertia));
        for i in 0..3 {
            let (swing, slenderness) = (axes[i].cross(start[i]), self.slenderness[i].get(simd));
            inverse[i] /= (swing.dot(swing) * slenderness) + 1.0;
        }
        Wide3::new(inverse[0], inverse[1], inverse[2])
    }

    /// Rotates the bodies at their new angular velocities for `time`, and publishes `bearings`.
    #[inline(always)]
    pub fn follow<S: Simd>(&mut self, simd: S, time: f32, batch: &mut BodyBatch) {
        if self.flags[0] == 0 {
            return;
        }
        // Three terms of the tangent's series, which stay finite for any angle.
        let half = Wide3::get(simd, &batch.velocity[1]) * splat(simd, 0.5 * time);
        let square = half.dot(half).min(splat(simd, 1.0));
        let stretch = square.mul_add(square.mul_add(2.0 / 15.0, 1.0 / 3.0), 1.0);
        let turn = (Turn { v: half * stretch, w: splat(simd, 1.0) } * Turn::get(simd, &self.turn)).normalize(simd);
        turn.store(&mut self.turn);
        let [diagonal, off] = &mut batch.inverse_inertia;
        if self.flags[1] != 0 {
            let [x, y, z] = (turn * Turn::get(simd, &self.axes)).axes(simd);
            let inverse = self.stiffened(simd, [x, y, z]);
            let rows = [Wide3::new(x.x, y.x, z.x), Wide3::new(x.y, y.y, z.y), Wide3::new(x.z, y.z, z.z)];
            let [a, b, c] = [rows[0].times(inverse), rows[1].times(inverse), rows[2].times(inverse)];
            let tumbles = inverse.x.simd_gt(splat(simd, 0.0));
            let new = Wide3::new(a.dot(rows[0]), b.dot(rows[1]), c.dot(rows[2]));
            new.or(tumbles, Wide3::get(simd, diagonal)).store(diagonal);
            Wide3::new(b.dot(rows[2]), a.dot(rows[2]), a.dot(rows[1])).or(tumbles, Wide3::get(simd, off)).store(off);
        }
        let shift = Wide3::get(simd, &batch.moved[0]).extend(splat(simd, 0.0));
        scatter_quads(simd, &mut self.bearings[0], shift, turn.v.extend(turn.w));
        scatter(simd, &mut self.bearings[1], Wide3::get(simd, diagonal), Wide3::get(simd, off));
    }
}
