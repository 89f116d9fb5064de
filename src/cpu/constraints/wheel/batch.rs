//! The wheels' part of a constraint pass (see `docs/solver.md`). GPU version: `shaders/constraints/wheel/solve.wgsl`.
//!
//! A wheel has three rows in its ground's frame: longitudinal, lateral and normal. It also integrates its own spin.

use crate::cpu::Step;
use crate::cpu::constraints::edge::{JointEdge, splits};
use crate::cpu::constraints::row::RowState;
use crate::cpu::solver::bodies::{BodyImpulses, Mobility, gather_rows};
use crate::cpu::solver::{sanitize, sanitize_quad};
use crate::portable::PortableQuat;
use crate::simd::{LANES, Row, Symmetric, Wide, Wide3, get_all, lane, scatter, set_all, set_lane, splat};
use crate::state::*;
use bytemuck::{Pod, Zeroable, cast};
use fearless_simd::prelude::*;
use glam::{Mat3, Vec3, Vec4};

/// The wheel constraints, eight to a SIMD batch.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Suspensions {
    indices: [[u32; LANES]; 2],
    normal: [Row; 3],
    /// The heading and the arms rotate with the body in the substeps, or a car would lose speed in every bend.
    heading: [Row; 3],
    arms: [[Row; 3]; 2],
    /// The three rows' inverse effective mass matrix: its diagonal, and its off-diagonal entries.
    mobility: [[Row; 3]; 2],
    /// The normal row's effective mass, or zero in the air or if locked axes keep the row from moving.
    mass: Row,
    surface: [Row; 3],
    /// Along the normal: the spring's extension, the travel from rest to the bump stop, and the true extension rate.
    gap: Row,
    travel: Row,
    rate: Row,
    /// The stiffness and the damping, along the normal.
    spring: [Row; 2],
    /// The impulses, in the order of `WheelContact::loads`.
    impulses: [Row; 4],
    friction: Row,
    /// The drive's and the brake's angular impulse per substep, and the lever arm of rolling resistance.
    torques: [Row; 3],
    /// The radius, the inertia and the top speed.
    wheel: [Row; 3],
    ramps: [[Row; 8]; 2],
    spin: Row,
    angle: Row,
    skid: Row,
    /// The total impulse of the step so far.
    impulse: [Row; 3],
}

impl Suspensions {
    pub fn fill(&mut self, step: Step<'_>, motion: &Motion, edges: &[JointEdge], mobility: &[Mobility]) {
        let h = step.substep();
        *self = Self { gap: Row([NO_POINT; LANES]), wheel: [Row([1.0; LANES]); 3], ..Self::zeroed() };
        for (i, edge) in edges.iter().enumerate() {
            let (wheel, contact) =
                (&step.model.constraints.wheels[edge.slot as usize], &motion.caches.wheels[edge.slot as usize]);
            let own = &motion.poses[wheel.body as usize];
            let (frame, stands) = (own.rotation * wheel.rotation, contact.ground != NONE);
            let (up, axle) = (frame.rotate(Vec3::Y), frame.rotate(Vec3::new(wheel.cosine, 0.0, -wheel.sine)));
            let normal = if stands { contact.normal } else { up };
            let (heading, cosine) = (axle.cross(normal).normalize_or_zero(), up.dot(normal).max(MIN_GROUND_COSINE));
            let (axes, splits) =
                (Mat3::from_cols(heading, normal.cross(heading), normal), splits(&edge.refs, mobility));
            let (arms, mut k, mut unlocked) = (edge.arms_to(step, motion, wheel.foot(contact)), Mat3::ZERO, 0.0);
            for (side, end) in edge.refs.into_iter().enumerate() {
                let arm = arms[side] + end.shift;
                let [linear, [xx, yy, zz, _], [yz, xz, xy, _]] = mobility[end.index as usize];
                let turns = Mat3::from_cols(arm.cross(axes.x_axis), arm.cross(axes.y_axis), arm.cross(normal));
                let moves = axes.transpose() * Mat3::from_diagonal(Vec3::from_slice(&linear)) * axes;
                k += (moves + turns.transpose() * Mat3::from_cols_array(&[xx, xy, xz, xy, yy, yz, xz, yz, zz]) * turns)
                    * splits[side];
                unlocked += end.inverse_mass * splits[side];
                self.indices[side][i] = end.index;
                set_lane(&mut self.arms[side], i, arm);
            }
            let floor = MIN_MOBILITY * unlocked;
            set_lane(&mut self.mobility[0], i, [k.x_axis.x.max(floor), k.y_axis.y.max(floor), k.z_axis.z]);
            set_lane(&mut self.mobility[1], i, [k.y_axis.z, k.x_axis.z, k.x_axis.y]);
            let bears = stands && k.z_axis.z > floor;
            self.mass.0[i] = if bears { k.z_axis.z.recip() } else { 0.0 };
            set_lane(&mut self.impulses, i, if bears { contact.loads * h } else { Vec4::ZERO });
            set_lane(&mut self.normal, i, normal);
            set_lane(&mut self.heading, i, heading);
            set_lane(&mut self.surface, i, contact.surface);
            (self.gap.0[i], self.travel.0[i]) =
                ((contact.length - wheel.rest_length) * cosine, wheel.rest_length * cosine);
            set_lane(&mut self.spring, i, [wheel.stiffness, wheel.damping].map(|gain| gain / (cosine * cosine)));
            let resistance = contact.rolling_resistance * wheel.radius;
            set_lane(&mut self.torques, i, [wheel.drive * h, wheel.brake * h, resistance]);
            set_lane(&mut self.wheel, i, [wheel.radius, wheel.inertia, wheel.top_speed]);
            set_lane(&mut self.ramps[0], i, cast::<_, [f32; 8]>(wheel.ramp_starts));
            set_lane(&mut self.ramps[1], i, cast::<_, [f32; 8]>(wheel.ramp_slopes));
            (self.friction.0[i], self.spin.0[i], self.angle.0[i]) = (contact.friction, contact.spin, contact.angle);
        }
    }

    /// Writes lane `i`'s forces and spin to the wheel contact.
    pub fn store(&self, i: usize, step: Step<'_>, rest_length: f32, up: Vec3, contact: &mut WheelContact) {
        contact.loads = sanitize_quad(Vec4::from(self.impulses.each_ref().map(|row| row.0[i])) / step.substep());
        contact.force = sanitize(lane(&self.impulse, i) / step.settings.time_step);
        let [spin, angle, skid, gap] =
            sanitize_quad([self.spin, self.angle, self.skid, self.gap].map(|row| row.0[i]).into()).to_array();
        (contact.spin, contact.angle, contact.skid) = (spin, angle - TAU * (angle / TAU).floor(), skid);
        if contact.ground != NONE {
            contact.length = rest_length + gap / up.dot(contact.normal).max(MIN_GROUND_COSINE);
        }
    }

    /// Runs one pass. Without `SOLVE` it only initialises the batch and applies the warm-start impulses.
    #[inline(always)]
    pub fn pass<S: Simd, const SOLVE: bool>(
        &mut self,
        simd: S,
        h: f32,
        first: bool,
        velocities: &[Row],
        out: &mut BodyImpulses,
    ) {
        let (normal, mut heading) = (Wide3::get(simd, &self.normal), Wide3::get(simd, &self.heading));
        let mut arms = [Wide3::get(simd, &self.arms[0]), Wide3::get(simd, &self.arms[1])];
        let (mut at_foot, mut yaws) = (arms, [normal.x; 2]);
        for side in 0..2 {
            let [linear, angular] = gather_rows(simd, &self.indices[side], |index| &velocities[index]);
            let angular = Wide3::split(angular).0;
            (at_foot[side], yaws[side]) = (Wide3::split(linear).0.add_cross(angular, arms[side]), angular.dot(normal));
        }
        let relative = at_foot[1] - at_foot[0];
        let axes = [heading, normal.cross(heading), normal];
        let rates = (relative - Wide3::get(simd, &self.surface)).along(axes);
        let mut spin_impulse = splat(simd, 0.0);
        if SOLVE {
            if !first {
                // As in a contact, the true velocity is the mean of the prediction and the last true velocity.
                self.rate.set((self.rate.get(simd) + relative.dot(normal)) * 0.5);
                self.gap.set(self.rate.get(simd).mul_add(h, self.gap.get(simd)));
            }
            let change = self.solve_suspension(simd, h, relative.dot(normal));
            spin_impulse = self.solve_tyre(simd, h, rates, change);
        } else {
            self.rate.set(relative.dot(normal));
        }
        let [along, across, spring, stop] = get_all(simd, &self.impulses);
        let impulse = Wide3::new(along, across, spring + stop).out_of(axes);
        scatter(simd, &mut out[0], -impulse, impulse.cross(arms[0]));
        scatter(simd, &mut out[1], impulse, (axes[1] * -spin_impulse).add_cross(arms[1], impulse));
        if SOLVE {
            (Wide3::get(simd, &self.impulse) + impulse).store(&mut self.impulse);
            heading = heading.add_scaled(axes[1], yaws[1] * h);
            for side in 0..2 {
                arms[side] = arms[side].add_scaled(normal.cross(arms[side]), yaws[side] * h);
            }
            arms[0] = arms[0].add_scaled(relative, splat(simd, h));
            heading.store(&mut self.heading);
            arms[0].store(&mut self.arms[0]);
            arms[1].store(&mut self.arms[1]);
        }
    }

    /// Solves the spring, and then the bump stop. Returns the change of their impulses.
    #[inline(always)]
    fn solve_suspension<S: Simd>(&mut self, simd: S, h: f32, rate: Wide<S>) -> Wide<S> {
        let (zero, gap, mass, mobility) =
            (splat(simd, 0.0), self.gap.get(simd), self.mass.get(simd), self.mobility[0][2].get(simd));
        let ([.., old_spring, old_stop], [stiffness, damping]) =
            (get_all(simd, &self.impulses), get_all(simd, &self.spring));
        let state = RowState { mass, rate, lag: old_spring * mobility * SOFTNESS };
        let spring = state.spring(simd, h, mobility, [gap, zero, stiffness, damping], old_spring);
        // The damper fades in over `SOFTNESS_RAMP`, so that rounding does not decide a landing.
        let spring = spring.max(zero) * gap.mul_add(-1.0 / SOFTNESS_RAMP, 1.0).max(zero).min(splat(simd, 1.0));
        let state =
            RowState { mass, rate: mobility.mul_add(spring - old_spring, rate), lag: old_stop * mobility * SOFTNESS };
        let stop = state.stop(simd, h, gap + self.travel.get(simd), old_stop);
        self.impulses[2].set(spring);
        self.impulses[3].set(stop);
        (spring - old_spring) + (stop - old_stop)
    }

    /// Solves the tyre together with the wheel's spin. Returns the angular momentum that the wheel gained.
    ///
    /// The tyre is an implicit damper, whose gain is its curve's force over its sliding speed. The gain grows without
    /// bound as the wheel slows, so a parked car does not creep.
    #[inline(always)]
    fn solve_tyre<S: Simd>(&mut self, simd: S, h: f32, rates: Wide3<S>, load_change: Wide<S>) -> Wide<S> {
        let (zero, one, tiny) = (splat(simd, 0.0), splat(simd, 1.0), splat(simd, TINY));
        let k = Symmetric { diagonal: Wide3::get(simd, &self.mobility[0]), off: Wide3::get(simd, &self.mobility[1]) };
        let ([old_along, old_across, spring, stop], spin) = (get_all(simd, &self.impulses), self.spin.get(simd));
        let ([radius, inertia, top_speed], [drive, brake, resistance]) =
            (get_all(simd, &self.wheel), get_all(simd, &self.torques));
        let (forward, sideways) = (k.off.y.mul_add(load_change, rates.x), k.off.x.mul_add(load_change, rates.y));

        let (rim, square) = (spin * radius, sideways * sideways);
        let skid = (forward - rim).mul_add(forward - rim, square).sqrt();
        let speed = forward.mul_add(forward, square).sqrt().max(rim.abs());
        let slip = (skid / speed.max(tiny)).max(splat(simd, MIN_SLIP)).min(one);
        let mut grip = zero;
        for (start, slope) in self.ramps[0].iter().zip(&self.ramps[1]) {
            grip = (slip - start.get(simd)).max(zero).mul_add(slope.get(simd), grip);
        }
        let max_impulse = self.friction.get(simd) * (spring + stop);
        let (force, give) = (max_impulse * grip, skid.max(speed * slip) + tiny);
        let masses = [force / force.mul_add(k.diagonal.x, give), force / force.mul_add(k.diagonal.y, give)];

        // The brake locks the wheel if it can, and otherwise applies its full torque.
        let driven = inertia.mul_add(spin, (forward * drive).simd_lt(top_speed * drive.abs()).select(drive, zero));
        let (brake, free) = (resistance.mul_add(spring + stop, brake), forward - k.diagonal.x * old_along);
        let braked = driven - (driven + radius * masses[0] * free).max(-brake).min(brake);
        let along = masses[0] * (radius * braked - inertia * free) / (masses[0] * radius).mul_add(radius, inertia);
        let across = -masses[1] * (k.off.z.mul_add(along - old_along, sideways) - k.diagonal.y * old_across);
        let scale = (max_impulse / along.mul_add(along, across.mul_add(across, tiny)).sqrt()).min(one);
        let (along, across) = (along * scale, across * scale);
        let left = driven - radius * along;
        let fastest = top_speed.max(forward.abs()).max(rim.abs()) / radius;
        let new_spin = ((left - left.max(-brake).min(brake)) / inertia).max(-fastest).min(fastest);

        set_all(&mut self.impulses, [along, across, spring, stop]);
        self.spin.set(new_spin);
        self.skid.set(skid);
        self.angle.set(new_spin.mul_add(h, self.angle.get(simd)));
        (new_spin - spin) * inertia
    }
}
