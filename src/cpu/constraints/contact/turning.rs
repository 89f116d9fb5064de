//! Turns a contact's frame with the face that it lies on, in every substep. The GPU version is `turning.wgsl`.
//!
//! With a fixed frame, a body on a turning face follows the tangent for a whole step, and so drifts off a turntable or
//! sinks through a drum's wall. Here the frame's records stay as they are: velocities are rotated into the frame, and
//! impulses out of it. The effective masses stay fixed too, which limits how far spins and lever arms may follow.

use super::batch::{Axes, ContactBatch, Frame};
use crate::cpu::Step;
use crate::cpu::solver::bodies::{Bodies, BodyImpulses, Mobility};
use crate::portable::PortableQuat;
use crate::simd::{LANES, Row, Wide, Wide3, lane, quat::Turn, scatter, set_lane, splat};
use crate::state::*;
use bytemuck::{Pod, Zeroable, cast};
use fearless_simd::{dispatch, prelude::*};
use glam::{Mat3, Quat, Vec3};

/// A lane whose frame is fixed has zeros, and gets the same results as in a batch that does not turn.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Turning {
    /// The angular velocity of the face's body as the step began.
    spin: [Row; 3],
    /// The time since the step began, s.
    time: Row,
    /// The displacement of `b` over the face, from where the manifold was built.
    slide: [Row; 3],
    /// How much of that the face's lever arm may follow, m. See `MAX_SLIDE`.
    max_slide: Row,
    /// For how long the angular directions turn too, s. See `MAX_INERTIA_CHANGE`.
    max_time: Row,
    /// One where the face is `b`'s, and zero where it is `a`'s.
    is_on_b: Row,
}

/// A turning frame at one time.
pub struct Turned<S: Simd> {
    axes: Axes<S>,
    /// The rotation of the linear directions, and of the angular ones.
    turns: [Turn<S>; 2],
}

/// Starts the frames of a prepared batch's turning lanes.
pub fn prepare(
    step: Step<'_>,
    motion: &Motion,
    manifolds: [&Manifold; LANES],
    bodies: &Bodies,
    batch: &mut ContactBatch,
    turning: &mut Turning,
) {
    let (mobility, velocities) = (bodies.mobility.as_flattened(), bodies.published.as_flattened());
    (batch.turns, *turning) = (1, Turning::zeroed());
    for (i, manifold) in manifolds.iter().enumerate().filter(|(_, manifold)| manifold.state & TURNS != 0) {
        let side = usize::from(manifold.state & TURNS_WITH_B != 0);
        let [own, other] = [side, 1 - side].map(|side| batch.frame.bodies[side][i] as usize);
        let [(a, to_a), (b, to_b)] = [manifold.body_a, manifold.body_b]
            .map(|body| (motion.pose(body), motion.pose(body).rotation.rotate(step.model.center(body))));
        set_lane(&mut turning.slide, i, b.offset_from(a) + (to_b - to_a) - manifold.offset);
        turning.is_on_b.0[i] = side as f32;
        // Mass splitting scales each body's inverse mass to the sum of its weights, and its inverse inertia alike.
        let [[.., inverse_mass], [x, y, z, weights], _] = mobility[own];
        let (linear, angular) = (inverse_mass * (weights + mobility[other][1][3]), (x + y + z) * weights);
        turning.max_slide.0[i] = if angular > TINY { MAX_SLIDE * (linear / angular).sqrt() } else { NO_POINT };
        // A frame that turned on while its lever arm could not follow would push the two bodies at different places.
        let [of_a, of_b] = batch.frame.bodies.map(|side| cast::<Row, Spatial>(velocities[side[i] as usize]));
        let spin = [of_a, of_b][side].angular;
        let slide = (of_b.linear - of_a.linear - spin.cross(manifold.offset)).length() * step.settings.time_step;
        let spin = spin * (turning.max_slide.0[i] / slide.max(turning.max_slide.0[i]));
        set_lane(&mut turning.spin, i, spin);
        turning.max_time.0[i] = max_time(&mobility[own], spin).min(max_time(&mobility[other], spin));
    }
    dispatch!(step.level, simd => batch.relative(simd, turning, velocities)[0].store(&mut batch.normal_part));
}

/// For how long a body's inverse inertia stays nearly the same in a frame with this spin, s.
fn max_time(&[_, [x, y, z, _], [yz, xz, xy, _]]: &Mobility, spin: Vec3) -> f32 {
    if x + y + z <= TINY {
        return HUGE;
    }
    let inverse = Mat3::from_cols_array(&[x, xy, xz, xy, y, yz, xz, yz, z]) / (x + y + z);
    let turned = Mat3::from_cols(spin.cross(inverse.x_axis), spin.cross(inverse.y_axis), spin.cross(inverse.z_axis));
    let square = |matrix: Mat3| matrix.to_cols_array().iter().map(|entry| entry * entry).sum::<f32>();
    // The determinant over the sum of the principal minors is from a third to all of the least eigenvalue.
    let least = inverse.determinant().max(0.0) / (0.5 * (1.0 - square(inverse))).max(TINY);
    MAX_INERTIA_CHANGE * least.min(1.0) / (square(turned + turned.transpose()) + TINY).sqrt()
}

impl Turning {
    /// The frame as it is now. The points stay on one body, and slide over the other's face.
    #[inline(always)]
    pub fn now<S: Simd>(&self, simd: S, frame: &Frame) -> Turned<S> {
        let (mut axes, is_on_b, time) = (frame.axes(simd), self.is_on_b.get(simd), self.time.get(simd));
        let slide = self.followed(simd, Wide3::get(simd, &self.slide));
        axes.arms = [axes.arms[0].add_scaled(slide, -is_on_b + 1.0), axes.arms[1].add_scaled(slide, -is_on_b)];
        Turned { axes, turns: [self.turn(simd, time), self.turn(simd, time.min(self.max_time.get(simd)))] }
    }

    /// The rotation after some time, by a series that is good to 2e-5 up to `FAST_TURN`.
    #[inline(always)]
    fn turn<S: Simd>(&self, simd: S, time: Wide<S>) -> Turn<S> {
        let half = Wide3::get(simd, &self.spin) * (time * 0.5);
        let square = half.dot(half);
        let sinc = square.mul_add(square.mul_add(1.0 / 120.0, -1.0 / 6.0), 1.0);
        Turn { v: half * sinc, w: square.mul_add(square.mul_add(1.0 / 24.0, -0.5), 1.0) }
    }

    /// Moves the frame on by a substep. Returns the change that this makes to each part of the relative velocity.
    ///
    /// `bodies` are from [`Turned::seen`].
    #[inline(always)]
    pub fn advance<S: Simd>(&mut self, simd: S, h: f32, now: &Turned<S>, [a, b]: [[Wide3<S>; 2]; 2]) -> [Wide3<S>; 2] {
        let (spin, h, time) = (Wide3::get(simd, &self.spin), splat(simd, h), self.time.get(simd));
        let (before, travel, turn) = (Wide3::get(simd, &self.slide), (b[0] - a[0]) * h, spin * h);
        let halfway = travel.add_scaled(travel.cross(turn), splat(simd, 0.5));
        let after = (before + halfway).add_cross(now.axes.arms[0] - now.axes.arms[1], turn);
        after.store(&mut self.slide);
        self.time.set(time + h);
        let slid = self.followed(simd, after) - self.followed(simd, before);
        let (zero, turn) = (Wide3::zero(simd), spin * (self.max_time.get(simd) - time).min(h).max(splat(simd, 0.0)));
        let (linear, angular) =
            now.axes.at_centre([[zero, a[1].cross(turn)], [(travel + slid).cross(spin), b[1].cross(turn)]]);
        now.axes.parts(linear, angular)
    }

    #[inline(always)]
    fn followed<S: Simd>(&self, simd: S, slide: Wide3<S>) -> Wide3<S> {
        slide * (self.max_slide.get(simd) / (slide.dot(slide) + TINY).sqrt()).min(splat(simd, 1.0))
    }

    /// A lane's rotation so far.
    pub fn rotation(&self, i: usize) -> Quat {
        crate::cpu::solver::finish::turn_by(lane(&self.spin, i) * self.time.0[i])
    }
}

impl<S: Simd> Turned<S> {
    /// The bodies' velocities in the frame. Only the difference of the linear ones is right, which is all that counts.
    #[inline(always)]
    pub fn seen(&self, [a, b]: [[Wide3<S>; 2]; 2]) -> [[Wide3<S>; 2]; 2] {
        let (linear, angular) = (self.turns[0].conjugate(), self.turns[1].conjugate());
        [[a[0], a[1] + angular.shift(a[1])], [b[0] + linear.shift(b[0] - a[0]), b[1] + angular.shift(b[1])]]
    }

    /// As `ContactBatch::relative`, from velocities that [`Self::seen`] gave.
    #[inline(always)]
    pub fn relative(&self, bodies: [[Wide3<S>; 2]; 2]) -> [Wide3<S>; 2] {
        let (linear, angular) = self.axes.at_centre(bodies);
        self.axes.parts(linear, angular)
    }

    /// As `ContactBatch::apply`.
    #[inline(always)]
    pub fn apply(&self, simd: S, parts: [Wide3<S>; 2], out: &mut BodyImpulses) {
        let (linear, angular) = self.axes.impulses(parts);
        let (on_a, on_b) = (angular.add_cross(self.axes.arms[0], linear), angular.add_cross(self.axes.arms[1], linear));
        let linear = linear + self.turns[0].shift(linear);
        scatter(simd, &mut out[0], -linear, -(on_a + self.turns[1].shift(on_a)));
        scatter(simd, &mut out[1], linear, on_b + self.turns[1].shift(on_b));
    }
}
