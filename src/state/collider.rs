//! The collider record, its flags and its swept bounds.

use super::{Bounds, DYNAMIC, FULL_SIZE, HYSTERESIS, KINEMATIC, MARGIN, Pose, Velocity, has_volume};
use crate::Material;
use crate::wgsl::{constants, record};
use glam::{Quat, Vec3};

constants! {
    /// The flags of a collider, and of a manifold that has such a collider: it is a sensor, it asks for contact events.
    SENSOR: u32 = 1;
    REPORTS_CONTACTS: u32 = 2;
    /// What a revision grows by when its slot gets another collider. A lesser change voids loads, but ends no event.
    REPLACEMENT: u32 = 1 << 14;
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
            && (has_volume(self.shape) || has_volume(other.shape))
            && self.layers & other.mask != 0
            && other.layers & self.mask != 0
    }
}
