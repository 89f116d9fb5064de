//! The records, each in an array of its own. A `Vec3` is always followed by one scalar, as WGSL aligns it.

use super::constants::*;
use super::record;
use crate::{BodyState, Fault, Material};
use glam::{BVec3, Mat3, Quat, Vec3, Vec4};

record! {
    /// A body's origin and orientation.
    Pose {
        position: Vec3,
        /// The turn that rounding has kept from the rotation so far: a signed byte of `LOST_TURN_UNIT`s for each axis.
        /// Without it a resting body can be stuck turning too slowly to get anywhere, and roll on for good.
        lost_turn: u32,
        rotation: Quat,
    }
}

record! {
    /// How a body's centre of mass moves, and whether it rests.
    Velocity {
        linear: Vec3,
        /// How near it is to sleep, s: up to `SLOW_TIME` while it is slow, and on from there while it is calm.
        /// A disabled body has the negative of its cause here.
        sleep_timer: f32,
        angular: Vec3,
        /// `ASLEEP` and its island, which is named by its lowest slot. Or else the `stamp` of the last step that it is
        /// *active* in: awake, moving or just edited. A stamp runs out by itself, so static bodies need no upkeep.
        rest: u32,
    }
}

record! {
    /// Where a drowsy body has stayed.
    SleepTest {
        position: Vec3,
        /// For how long, s.
        time: f32,
        rotation: Quat,
    }
}

record! {
    /// A force, an impulse or a small displacement, at the centre of mass.
    Spatial {
        linear: Vec3,
        spare_a: f32,
        angular: Vec3,
        spare_b: f32,
    }
}

record! {
    /// How a body answers to forces. All but `kind` and `axes` is zero unless it is dynamic.
    Body {
        /// On the principal axes.
        inverse_inertia: Vec3,
        inverse_mass: f32,
        /// From the principal axes to the body's frame.
        axes: Quat,
        /// The centre of mass in the body's frame.
        center: Vec3,
        gravity_scale: f32,
        linear_damping: f32,
        angular_damping: f32,
        /// Bits 0 to 2 lock translation, and 3 to 5 rotation.
        locks: u32,
        kind: u32,
        /// How far its surface lies from its centre of mass, at most.
        reach: f32,
        /// It is calm, and it is slow, under these speeds. Zero if it cannot sleep.
        sleep_speed: f32,
        slow_speed: f32,
        /// One if it has a joint. Its rotation and inertia then follow every substep. Any kind may have this.
        jointed: u32,
    }
}

record! {
    /// A shape on a body: a core, and for a sphere or a capsule a radius around it.
    Collider {
        /// The shape's middle, in the body's frame.
        position: Vec3,
        body: u32,
        rotation: Quat,
        /// The half extents of the core's box.
        half: Vec3,
        radius: f32,
        /// The body's centre of mass, repeated here to save kernels a binding.
        center: Vec3,
        /// How far the surface moves outwards when the body turns one radian.
        swing: f32,
        friction: f32,
        restitution: f32,
        /// The friction's rule, and `RULE_BITS` above it the restitution's.
        rules: u32,
        flags: u32,
        shape: u32,
        /// The body's kind.
        kind: u32,
        /// The bounding radius. It is worked out once, on the host, since it decides which side of a pair is which.
        size: f32,
        /// Grows with each change that voids this slot's manifolds.
        revision: u32,
        /// How fast its surface slides, in the body's frame.
        surface: Vec3,
        /// The least impulse that makes an event. It may be negative, for zero.
        threshold: f32,
        layers: u32,
        mask: u32,
        /// Where its shape starts in the buffer of geometry.
        data: u32,
        /// The radius of the largest ball about its middle that it holds.
        inner: f32,
        rolling_resistance: f32,
        /// The radius on which it rolls, or zero.
        rolling_radius: f32,
        /// How many slots its user's collider has.
        pieces: u32,
        spare: u32,
    }
}

record! {
    /// A collider's box in world space.
    Bounds {
        low: Vec3,
        collider: u32,
        high: Vec3,
        /// One more than the next collider in its bucket of the GPU's grid, or zero.
        next: u32,
    }
}

record! {
    /// Up to four contact points with one normal. Side `b` is the smaller collider.
    ///
    /// The normal, arms and offset stay as they were built, in world space: arms that follow the bodies make tall stacks
    /// buckle. Only the gaps follow. The CPU loads the fields four words at a time, so their order matters.
    Manifold {
        /// From `a` to `b`.
        normal: Vec3,
        margin: f32,
        /// From the centre of mass of `a` to that of `b`.
        offset: Vec3,
        /// Overlap that the solver does not see, m.
        hidden_depth: f32,
        /// Each point's arm from the centre of mass of `b`, and its gap now. Unused points come last, with `NO_POINT`.
        points: [Vec4; 4],
        /// The force on each point, N. Forces, unlike impulses, stay right when the substep changes.
        normal_forces: Vec4,
        /// The friction force on `b`.
        friction_force: Vec3,
        /// The friction torque about the normal.
        twist: f32,
        friction: f32,
        restitution: f32,
        body_a: u32,
        body_b: u32,
        a: u32,
        b: u32,
        /// Tells apart several manifolds of one pair, such as one for each triangle of a mesh.
        part: u32,
        /// Its flags and its colliders' revisions: see `REVISION_UNIT`.
        state: u32,
        /// How fast the surface of `b` slides against that of `a`, with both bodies still.
        surface: Vec3,
        /// The impulse along the normal in the whole of the last step that solved it, N·s.
        impulse: f32,
        /// The torque on `b` that resists rolling.
        rolling_torque: Vec3,
        /// The most that it can be for each newton of load, m.
        rolling_arm: f32,
        built_gaps: Vec4,
        built_rotation_a: Quat,
        built_rotation_b: Quat,
    }
}

record! {
    /// A step's word that a pair of colliders began or ceased to touch.
    RawEvent {
        point: Vec3,
        a: u32,
        /// Zero where a collider is gone, and the point with it.
        normal: Vec3,
        b: u32,
        impulse: f32,
        /// `BEGIN_REPORTED` unless it is an end, `STILL_TOUCHING`, and `SENSOR`. Or else `JOINT_BROKE` or `BODY_FAILED`.
        flags: u32,
        /// The impulse that the pair's pieces need together.
        threshold: f32,
        spare: u32,
    }
}

/// What `Velocity::rest` holds in a body that is active in the step after this many.
pub fn stamp(steps: u64) -> u32 {
    (steps + 1) as u32 % ASLEEP
}

/// In radians, for a small one.
pub fn turn_between(before: Quat, after: Quat) -> f32 {
    2.0 * (after * before.conjugate()).xyz().length()
}

impl Velocity {
    pub const ZERO: Self = Self { linear: Vec3::ZERO, sleep_timer: 0.0, angular: Vec3::ZERO, rest: 0 };

    /// There while it is asleep.
    pub fn island(&self) -> Option<u32> {
        self.rest.checked_sub(ASLEEP)
    }

    /// That of a body that is disabled in the step with this stamp.
    pub fn failed(cause: u32, stamp: u32) -> Self {
        Self { sleep_timer: -(cause as f32), rest: stamp, ..Self::ZERO }
    }

    pub fn is_disabled(&self) -> bool {
        self.sleep_timer < 0.0
    }

    pub fn fault(&self) -> Option<Fault> {
        Fault::of(-self.sleep_timer as u32)
    }

    pub fn is_still(&self) -> bool {
        self.linear == Vec3::ZERO && self.angular == Vec3::ZERO
    }
}

impl Pose {
    pub const IDENTITY: Self = Self { position: Vec3::ZERO, lost_turn: 0, rotation: Quat::IDENTITY };

    pub fn with(&self, velocity: &Velocity) -> BodyState {
        let (linear_velocity, angular_velocity) = (velocity.linear, velocity.angular);
        let (asleep, fault) = (velocity.island().is_some(), velocity.fault());
        BodyState { position: self.position, rotation: self.rotation, linear_velocity, angular_velocity, asleep, fault }
    }
}

impl Spatial {
    pub const ZERO: Self = Self::new(Vec3::ZERO, Vec3::ZERO);

    pub const fn new(linear: Vec3, angular: Vec3) -> Self {
        Self { linear, spare_a: 0.0, angular, spare_b: 0.0 }
    }
}

impl Body {
    /// One along each world axis on which the body can move, and zero along the others.
    pub fn free_linear(&self) -> Vec3 {
        free_axes(self.locks)
    }

    pub fn free_angular(&self) -> Vec3 {
        free_axes(self.locks >> 3)
    }

    /// Whether its inertia changes as it turns, so that it has a gyroscopic term.
    pub fn tumbles(&self) -> bool {
        self.inverse_inertia != Vec3::splat(self.inverse_inertia.x) && self.locks >> 3 == 0
    }

    /// As the solver takes it in a step in which it has this many contacts and ties: see `MIN_INERTIA_RATIO`.
    pub fn thickened(&self, [contacts, edges]: [u32; 2]) -> Self {
        let most = if edges > 0 && contacts + edges > 1 && self.jointed != 0 {
            self.middle_inverse() / MIN_INERTIA_RATIO
        } else {
            f32::MAX
        };
        Self { inverse_inertia: self.inverse_inertia.min(Vec3::splat(most)), ..*self }
    }

    /// For each principal axis, how much more easily it turns about that than about its middle one.
    pub fn slenderness(&self) -> Vec3 {
        (self.inverse_inertia / self.middle_inverse() - 1.0).max(Vec3::ZERO)
    }

    fn middle_inverse(&self) -> f32 {
        let Vec3 { x, y, z } = self.inverse_inertia;
        x.min(y).max(x.max(y).min(z))
    }

    /// Of a dynamic body, as if no axis were locked.
    pub fn world_inertia(&self, rotation: Quat) -> Mat3 {
        let axes = Mat3::from_quat(rotation * self.axes);
        axes * Mat3::from_diagonal(self.inverse_inertia.recip()) * axes.transpose()
    }

    /// The inverse inertia in world space, as the locks leave it.
    pub fn world_inverse_inertia(&self, rotation: Quat) -> Mat3 {
        let axes = Mat3::from_quat(rotation * self.axes);
        let d = self.inverse_inertia;
        let mut inverse = Mat3::from_cols(axes.x_axis * d.x, axes.y_axis * d.y, axes.z_axis * d.z) * axes.transpose();
        if self.locks >> 3 == 0 {
            return inverse;
        }
        // A lock answers with a torque of its own. Zeroing rows alone would leave a tilted body too easy to turn.
        let free = self.free_angular();
        for axis in 0..3 {
            let column = inverse.col(axis);
            if free[axis] == 0.0 && column[axis] > 0.0 {
                let share = column / column[axis];
                inverse -= Mat3::from_cols(column * share.x, column * share.y, column * share.z);
            }
        }
        Mat3::from_diagonal(free) * inverse * Mat3::from_diagonal(free)
    }
}

fn free_axes(locks: u32) -> Vec3 {
    Vec3::from(BVec3::new(locks & 1 == 0, locks & 2 == 0, locks & 4 == 0))
}

impl Collider {
    pub fn margin(&self) -> f32 {
        MARGIN * (self.size * (1.0 / FULL_SIZE)).min(1.0)
    }

    /// Its box over one step. Two boxes overlap when their colliders may come close enough to hold a manifold.
    pub fn swept_bounds(&self, slot: u32, pose: &Pose, velocity: &Velocity, time_step: f32) -> Bounds {
        let axes = glam::Mat3A::from_quat(pose.rotation * self.rotation);
        let middle = pose.position + pose.rotation * self.position;
        // No point swings further than across the circle that it moves on.
        let swing = self.swing * (velocity.angular.length() * time_step).min(2.0);
        let extent = axes.abs() * self.half + (self.radius + 0.5 * HYSTERESIS * self.margin() + swing);
        let travel = velocity.linear * time_step;
        let (low, high) = (middle - extent + travel.min(Vec3::ZERO), middle + extent + travel.max(Vec3::ZERO));
        Bounds { low, collider: slot, high, next: 0 }
    }

    /// The friction, the restitution, their rules and the rolling resistance: a triangle's `own`, or else the collider's.
    #[inline(always)]
    pub fn grips(&self, own: Option<&Material>) -> (f32, f32, u32, f32) {
        own.map_or((self.friction, self.restitution, self.rules, self.rolling_resistance), |own| {
            (own.friction, own.restitution, own.rules(), own.rolling_resistance)
        })
    }

    /// Whether it is the collider that had this revision, however it has changed.
    pub fn is_still(&self, revision: u32) -> bool {
        (self.revision ^ revision) < REPLACEMENT
    }

    pub fn may_touch(&self, other: &Self) -> bool {
        let least_kind = if (self.flags | other.flags) & SENSOR == 0 { DYNAMIC } else { KINEMATIC };
        self.body != other.body
            && self.kind.max(other.kind) >= least_kind
            && self.shape.min(other.shape) < PLANE
            && self.layers & other.mask != 0
            && other.layers & self.mask != 0
    }
}

impl Bounds {
    pub fn overlaps(&self, other: &Self) -> bool {
        (self.low.cmple(other.high) & other.low.cmple(self.high)).all()
    }
}

/// A pair's place in the order of manifolds: by `b`, then by `a`.
pub fn pair_key(a: u32, b: u32) -> u64 {
    u64::from(b) << 32 | u64::from(a)
}

impl Manifold {
    pub fn key(&self) -> u64 {
        pair_key(self.a, self.b)
    }

    pub fn point_count(&self) -> usize {
        self.points.iter().filter(|point| point.w < NO_POINT).count()
    }

    pub fn least_gap(&self) -> f32 {
        self.points.iter().fold(NO_POINT, |least, point| least.min(point.w))
    }

    /// False once either collider was removed or replaced.
    pub fn is_current(&self, a: &Collider, b: &Collider) -> bool {
        self.state & !(REVISION_UNIT - 1) == Self::state_of(a, b) & !(REVISION_UNIT - 1)
    }

    /// Whether its colliders are still those that it was made for, however they have changed.
    pub fn is_of(&self, a: &Collider, b: &Collider) -> bool {
        (self.state ^ Self::state_of(a, b)) < REPLACEMENT * REVISION_UNIT
    }

    /// The state of a manifold whose beginning has not been logged.
    pub fn state_of(a: &Collider, b: &Collider) -> u32 {
        a.revision.wrapping_add(b.revision).wrapping_mul(REVISION_UNIT) | a.flags | b.flags
    }
}
