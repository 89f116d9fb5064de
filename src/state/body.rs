//! A body's records, each in an array of its own. A `Vec3` is always followed by one scalar, as WGSL aligns it.

use super::{ASLEEP, MIN_INERTIA_RATIO};
use crate::wgsl::{constants, record};
use crate::{BodyState, Fault, JointFrame};
use glam::{BVec3, Mat3, Quat, Vec3};

constants! {
    /// The kind of a slot that holds nothing. Zero, so that fresh memory is empty.
    FREE: u32 = 0;
    STATIC: u32 = 1;
    KINEMATIC: u32 = 2;
    DYNAMIC: u32 = 3;
    /// A kinematic body that is within this share of its coordinates, or these radians, of its target is there.
    ON_TARGET: f32 = 5e-7;
    /// A free body's spin is advanced in slices of at most this angle, rad, so that the iteration in each converges.
    GYRO_SLICE: f32 = 0.25;
    /// Beyond this many slices in a step the gyroscopic term is weakened, which keeps energy too.
    GYRO_SLICES: f32 = 16.0;
    /// Fixed-point iterations in a slice. Each divides the error by 8 or more.
    GYRO_ITERATIONS: u32 = 4;
    /// A body that turns less than this in a step, rad, has a gyroscopic term below the precision of its spin.
    GYRO_MIN_TURN: f32 = 1e-5;
    /// The squared half angle, rad², up to which four terms of a series give a sine and cosine to `f32` precision.
    SERIES_RANGE: f32 = 0.0625;
    /// Halvings that bring any turn in a step down to where a short series gives its sine.
    MAX_DOUBLINGS: u32 = 32;
    /// The unit, in rad, of the turn that a pose keeps for later. A byte of them holds two roundings of a rotation.
    LOST_TURN_UNIT: f32 = 2e-9;
    /// Speeds under this are set to zero before they become subnormal numbers, which are slow on many CPUs.
    MIN_SPEED: f32 = 1e-15;
}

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
    /// A force, an impulse or a small displacement, at the centre of mass.
    Spatial {
        linear: Vec3,
        /// Zero in a velocity or a force. Among the body impulses it is summed too: a mass-splitting weight or a count.
        weight: f32,
        angular: Vec3,
        spare: f32,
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
        Fault::of(self.fault_cause())
    }

    /// Zero unless it is disabled.
    pub fn fault_cause(&self) -> u32 {
        -self.sleep_timer as u32
    }

    pub fn is_still(&self) -> bool {
        self.linear == Vec3::ZERO && self.angular == Vec3::ZERO
    }
}

impl Pose {
    pub const IDENTITY: Self = Self { position: Vec3::ZERO, lost_turn: 0, rotation: Quat::IDENTITY };

    /// Where a frame of this body is in the world.
    pub fn place(&self, frame: JointFrame) -> JointFrame {
        JointFrame {
            position: self.position + self.rotation * frame.position,
            rotation: self.rotation * frame.rotation,
        }
    }

    pub fn with(&self, velocity: &Velocity) -> BodyState {
        let (linear_velocity, angular_velocity) = (velocity.linear, velocity.angular);
        let (asleep, fault) = (velocity.island().is_some(), velocity.fault());
        BodyState { position: self.position, rotation: self.rotation, linear_velocity, angular_velocity, asleep, fault }
    }
}

impl Spatial {
    pub const ZERO: Self = Self::new(Vec3::ZERO, Vec3::ZERO);

    pub const fn new(linear: Vec3, angular: Vec3) -> Self {
        Self { linear, weight: 0.0, angular, spare: 0.0 }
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
