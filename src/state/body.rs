//! The body records, each kept in its own array. A `Vec3` is always followed by one scalar, to match WGSL's alignment.

use super::{ASLEEP, HAS_JOINT, MIN_INERTIA_RATIO};
use crate::Fault;
use crate::wgsl::{constants, record};
use glam::{BVec3, Mat3, Mat3A, Quat, Vec3, Vec3A};

constants! {
    /// The body kinds. `FREE` marks an unused slot, and is zero so that fresh memory is empty.
    FREE: u32 = 0;
    STATIC: u32 = 1;
    KINEMATIC: u32 = 2;
    DYNAMIC: u32 = 3;
    /// A kinematic body has reached its target within this length or angle, m or rad: a few `f32` roundings of one.
    ON_TARGET: f32 = 5e-7;
    /// The largest rotation in one slice of the gyroscopic integration, rad. It makes each slice's iteration converge.
    GYRO_SLICE: f32 = 0.25;
    /// The most slices in a step. A faster spin has its gyroscopic term scaled down, which also conserves energy.
    GYRO_SLICES: f32 = 16.0;
    /// `GYRO_SLICE` for a substep of a body with no joint. It lets a disc precess at up to 850 rad/s. The iteration
    /// converges less far there, which damps the disc's wobble.
    GYRO_SUBSTEP: f32 = 1.0;
    /// Fixed-point iterations in a slice. Within `GYRO_SLICE`, each divides the error by 8 or more.
    GYRO_ITERATIONS: u32 = 4;
    /// A fast spin counts as a top's or a roller's if it changes the body's world inertia by under this fraction in a step.
    /// At 0.25 an elastic bounce can gain 7% in energy.
    MAX_WOBBLE: f32 = 0.1;
    /// A body is a rod if one principal moment is under this fraction of the median one, as in a cylinder five times as
    /// long as it is wide. A slight swing then turns its twist into a tumble of far more energy.
    ROD_RATIO: f32 = 1.0 / 16.0;
    /// The most bodies whose angular momentum is restored together. One GPU thread searches for them.
    MAX_FREE_GROUP: u32 = 64;
    /// Below this rotation per step, rad, the gyroscopic term is smaller than the precision of the angular velocity.
    GYRO_MIN_TURN: f32 = 1e-5;
    /// The squared half angle, rad², up to which four terms of a series give a sine and cosine to `f32` precision.
    SERIES_RANGE: f32 = 0.0625;
    /// The most halvings of a rotation angle. They bring any step's rotation within `SERIES_RANGE`.
    MAX_DOUBLINGS: u32 = 32;
    /// Speeds under this, m/s or rad/s, are flushed to zero before they become subnormal, which is slow on many CPUs.
    MIN_SPEED: f32 = 1e-15;
}

record! {
    /// The velocity of a body's centre of mass, and its sleep state.
    Velocity {
        linear: Vec3,
        /// The time at rest, s. It is zero if the body cannot stay in one spot, and `TINY` if it may but is not at rest. See also `SLEEP_NOW`. A
        /// disabled body holds its negated fault code here: see `fault_cause`.
        sleep_timer: f32,
        angular: Vec3,
        /// Asleep: `ASLEEP` plus the island's id, its lowest body slot. Otherwise: the `stamp` of the last step in
        /// which the body is *active* (awake, moving or just edited). Stamps expire, so static bodies need no upkeep.
        rest: u32,
    }

    /// A force, an impulse or a small displacement, at the centre of mass.
    Spatial {
        linear: Vec3,
        /// In the body impulses it is summed too, as a mass-splitting weight or a count. In a published velocity it is
        /// the share of the mass that hits have claimed. In a body's forces, this and `tension` are the linear and angular
        /// damping that volumes add, 1/s.
        weight: f32,
        angular: Vec3,
        /// In the body impulses: an articulated joint's impulse times its arm, negated if the body holds nothing else. In a
        /// published velocity: the extra moment of inertia that their sum needs, with its sign.
        tension: f32,
    }

    /// A body's mass properties and settings. Only `kind`, `axes` and `jointed` are set unless it is dynamic.
    Body {
        /// The inverse moments of inertia about the principal axes, 1/(kg·m²).
        inverse_inertia: Vec3,
        inverse_mass: f32,
        /// The rotation from the principal axes to the body's frame.
        axes: Quat,
        /// The centre of mass in the body's frame.
        center: Vec3,
        gravity_scale: f32,
        linear_damping: f32,
        angular_damping: f32,
        /// Bits 0 to 2 lock translation, and 3 to 5 rotation.
        locks: u32,
        kind: u32,
        /// The bounding radius about the centre of mass, m.
        reach: f32,
        /// The speed under which the body is at rest, m/s. Zero if it cannot sleep.
        sleep_speed: f32,
        /// The largest distance of a collider's centre from the centre of mass, in that collider's inner radii.
        eccentricity: f32,
        /// Zero, `HAS_JOINT` or `IN_ARTICULATION`. With a joint, the rotation and inertia are updated in every substep.
        jointed: u32,
        /// One over the diameter of the sphere inside its thinnest collider, 1/m. See also `SMALL_REACH`.
        inverse_thickness: f32,
        min_substeps: u32,
        /// One if the user has disabled the body. Its kind is then `STATIC`, and it has no colliders.
        disabled: u32,
        /// The slot of its first collider, or `NONE`. See `Collider::next`.
        first_collider: u32,
    }
}

/// The value of `Velocity::rest` in a body that is active in the next step, after `steps` steps.
pub fn stamp(steps: u64) -> u32 {
    (steps + 1) as u32 % ASLEEP
}

/// The angle between two orientations, rad. Accurate for small angles only.
pub fn turn_between(before: Quat, after: Quat) -> f32 {
    2.0 * (after * before.conjugate()).xyz().length()
}

impl Velocity {
    pub const ZERO: Self = Self { linear: Vec3::ZERO, sleep_timer: 0.0, angular: Vec3::ZERO, rest: 0 };

    /// The island's id, if the body is asleep.
    pub fn island(&self) -> Option<u32> {
        self.rest.checked_sub(ASLEEP)
    }

    /// The velocity record of a body that a fault disables in the step with this stamp.
    pub fn failed(cause: u32, stamp: u32) -> Self {
        Self { sleep_timer: -(cause as f32), rest: stamp, ..Self::ZERO }
    }

    pub fn is_disabled(&self) -> bool {
        self.sleep_timer < 0.0
    }

    pub fn fault(&self) -> Option<Fault> {
        Fault::of(self.fault_cause())
    }

    /// The fault code, or zero unless the body is disabled.
    pub fn fault_cause(&self) -> u32 {
        -self.sleep_timer as u32
    }

    pub fn is_still(&self) -> bool {
        self.linear == Vec3::ZERO && self.angular == Vec3::ZERO
    }
}

impl Spatial {
    pub const ZERO: Self = Self::new(Vec3::ZERO, Vec3::ZERO);

    pub const fn new(linear: Vec3, angular: Vec3) -> Self {
        Self { linear, weight: 0.0, angular, tension: 0.0 }
    }
}

pub fn median(Vec3 { x, y, z }: Vec3) -> f32 {
    x.min(y).max(x.max(y).min(z))
}

impl Body {
    /// A mask with one for each world axis along which the body can move, and zero for each locked axis.
    pub fn free_linear(&self) -> Vec3 {
        free_axes(self.locks)
    }

    pub fn free_angular(&self) -> Vec3 {
        free_axes(self.locks >> 3)
    }

    /// Whether the body has a gyroscopic term: its inertia is not uniform, and no rotation is locked.
    pub fn tumbles(&self) -> bool {
        self.inverse_inertia != Vec3::splat(self.inverse_inertia.x) && self.locks >> 3 == 0
    }

    /// The body with `MIN_INERTIA_RATIO` enforced, if these counts of contacts and joint edges call for it.
    pub fn with_min_inertia(&self, [contacts, edges]: [u32; 2]) -> Self {
        let applies = edges > 0 && contacts + edges > 1 && self.jointed == HAS_JOINT;
        let max_inverse = if applies { median(self.inverse_inertia) / MIN_INERTIA_RATIO } else { f32::MAX };
        Self { inverse_inertia: self.inverse_inertia.min(Vec3::splat(max_inverse)), ..*self }
    }

    /// For each principal axis, the fraction by which its inverse inertia exceeds the median one.
    pub fn slenderness(&self) -> Vec3 {
        (self.inverse_inertia / median(self.inverse_inertia) - 1.0).max(Vec3::ZERO)
    }

    /// Zero, but for the long axis of a rod: there, the fraction by which its moment is under the median one.
    pub fn rod_axis(&self) -> Vec3A {
        let ratios = median(self.inverse_inertia) / Vec3A::from(self.inverse_inertia);
        Vec3A::select(ratios.cmplt(Vec3A::splat(ROD_RATIO)), 1.0 - ratios, Vec3A::ZERO)
    }

    /// The world-space inertia tensor of a dynamic body, ignoring locked axes.
    pub fn world_inertia(&self, rotation: Quat) -> Mat3 {
        let axes = Mat3::from_quat(rotation * self.axes);
        axes * Mat3::from_diagonal(self.inverse_inertia.recip()) * axes.transpose()
    }

    /// The world-space inverse inertia tensor, with the locked axes removed.
    #[inline]
    pub fn world_inverse_inertia(&self, rotation: Quat) -> Mat3 {
        let (axes, d) = (Mat3A::from_quat(rotation * self.axes), self.inverse_inertia);
        let scaled = Mat3A::from_cols(axes.x_axis * d.x, axes.y_axis * d.y, axes.z_axis * d.z);
        let mut inverse = Mat3::from(scaled * axes.transpose());
        if self.locks >> 3 == 0 {
            return inverse;
        }
        // A lock applies a reaction torque. Just zeroing rows would leave a tilted body too easy to rotate.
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

pub fn free_axes(locks: u32) -> Vec3 {
    Vec3::from(BVec3::new(locks & 1 == 0, locks & 2 == 0, locks & 4 == 0))
}
