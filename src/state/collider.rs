//! The collider record, its flags and its swept bounds.

use super::{Bounds, CUBOID, DYNAMIC, HALF_ULP, HUGE, HYSTERESIS, KINEMATIC, LINEAR_SLOP, Pose, ROD_RATIO, Velocity};
use super::{has_volume, two_sum};
use crate::Material;
use crate::portable::PortableQuat;
use crate::wgsl::{constants, record};
use glam::{Mat3A, Quat, Vec3, Vec3A};

constants! {
    /// Collider flags, which its manifolds inherit: the collider is a sensor; the collider asks for contact or hit events.
    SENSOR: u32 = 1;
    REPORTS_CONTACTS: u32 = 2;
    /// Added to a revision when the slot gets a new collider. Smaller changes drop warm starts, but end no contact.
    REPLACEMENT: u32 = 1 << 10;
    /// Those smaller changes are counted modulo this, so that the sum of two counts never passes for a replacement.
    EDITS: u32 = REPLACEMENT / 2;
    /// In a box's `data`, this shifted by a face's number says that the surface bends up at one of that face's seams.
    CONCAVE: u32 = 1 << 24;
    /// A one-way collider is solid where the cosine between its direction and a contact's normal is over this.
    ONE_WAY_COSINE: f32 = 0.5;
}

/// The bit of a box's `data` which says that another box continues `face` past one of its four sides. The faces are
/// numbered -X, +X, -Y and so on, and a face's sides are the faces of the next two axes, in that order.
pub fn seam_bit(face: u32, side: u32) -> u32 {
    1 << (4 * face + side)
}

record! {
    /// A shape on a body: a core shape, plus a radius around it for a sphere or a capsule.
    Collider {
        /// The shape's centre, in the body's frame.
        position: Vec3,
        body: u32,
        rotation: Quat,
        /// The half extents of the core's local AABB.
        half: Vec3,
        radius: f32,
        /// The body's centre of mass, repeated here to save kernels a binding.
        center: Vec3,
        /// How far the surface can move outwards per radian of the body's rotation, m.
        swing: f32,
        friction: f32,
        restitution: f32,
        /// The combine rules: friction's in the low `RULE_BITS` bits, restitution's above them, and then the material's id.
        rules: u32,
        flags: u32,
        shape: u32,
        /// The body's kind.
        kind: u32,
        /// The bounding radius, m. It is computed once, on the host, since it decides which side of a pair is which.
        size: f32,
        /// Increases with each change that invalidates this slot's manifolds.
        revision: u32,
        /// The surface (conveyor) velocity, m/s, in the body's frame.
        surface: Vec3,
        /// The minimum impulse that makes an event, N·s. A negative value acts as zero.
        threshold: f32,
        layers: u32,
        mask: u32,
        /// The shape's offset in the `geometry` buffer. A box has its seams here instead: see `seam_bit`.
        data: u32,
        /// The radius of the inscribed sphere about the shape's centre, m.
        inner: f32,
        rolling_resistance: f32,
        /// The radius on which the shape rolls, m, or zero if it does not roll.
        rolling_radius: f32,
        /// The number of slots that the user's collider takes: one per piece of a compound.
        pieces: u32,
        /// The speculative margin, m. See `MARGIN`.
        margin: f32,
        /// The direction from which it is solid, in the body's frame, as signed bytes. Zero unless it is one-way.
        one_way: u32,
        /// The cap on a contact's normal impulse in a step, N·s, and the least speed of a hit event, m/s. `HUGE` is none.
        max_impulse: f32,
        hit_speed: f32,
        /// The slot of a dynamic body's next collider, or `NONE`.
        next: u32,
    }
}

pub fn pack_direction(direction: Vec3) -> u32 {
    u32::from_le_bytes((direction.normalize() * 127.0).round().extend(0.0).to_array().map(|part| part as i8 as u8))
}

impl Collider {
    /// The AABB of a collider that stands still.
    #[inline]
    pub fn bounds(&self, slot: u32, pose: &Pose) -> Bounds {
        self.swept_bounds(slot, pose, &Velocity::ZERO, 0.0, 0.0)
    }

    /// The swept AABB over one step, grown by `pad` and rounded outwards. Two overlap whenever their colliders may come
    /// close enough to have a manifold.
    #[inline]
    pub fn swept_bounds(&self, slot: u32, pose: &Pose, velocity: &Velocity, time_step: f32, pad: f32) -> Bounds {
        let axes = Mat3A::from_quat(pose.rotation * self.rotation);
        // `Quat * Vec3` would load `body` as a fourth lane, and multiplying that subnormal is very slow on Intel's CPUs.
        let offset =
            if self.position == Vec3::ZERO { Vec3::ZERO } else { Mat3A::from_quat(pose.rotation) * self.position };
        let [middle, residual] = two_sum(Vec3A::from(pose.position), offset.into(), pose.residual.into());
        // Rotation moves no point further than the diameter of its circle.
        let swing = self.swing * (velocity.angular.length() * time_step).min(2.0);
        let extent =
            axes.abs() * Vec3A::from(self.half) + (self.radius + 0.5 * HYSTERESIS * self.margin + (swing + pad));
        let extent = extent + middle.abs() * HALF_ULP;
        let travel = Vec3A::from(velocity.linear) * time_step;
        let low = middle + (residual - extent + travel.min(Vec3A::ZERO));
        let high = middle + (residual + extent + travel.max(Vec3A::ZERO));
        Bounds { low: low.into(), collider: slot, high: high.into(), next: 0 }
    }

    /// The bounding radius about the body's centre of mass, m.
    #[inline(always)]
    pub fn reach(&self) -> f32 {
        self.swing + self.radius
    }

    /// The widest gap or step between this box and a neighbour that still counts as a seam, m.
    pub fn slop(&self) -> f32 {
        LINEAR_SLOP * self.margin.min(self.inner)
    }

    /// Whether it is dynamic, and as slender as a cylinder that has a `Body::rod_axis`.
    pub fn is_rod(&self) -> bool {
        let width = super::median(self.half) + self.radius;
        self.kind == DYNAMIC && ROD_RATIO * self.size * self.size > 1.5 * width * width
    }

    /// The direction from which it is solid, if its body has this rotation. Zero unless it is one-way.
    pub fn solid_side(&self, rotation: Quat) -> Vec3 {
        let [x, y, z, _] = self.one_way.to_le_bytes().map(|byte| f32::from(byte as i8) / 127.0);
        rotation.rotate(Vec3::new(x, y, z))
    }

    /// Whether it is solid where its surface has this outward normal.
    #[inline(always)]
    pub fn blocks(&self, rotation: Quat, normal: Vec3) -> bool {
        self.one_way == 0 || self.solid_side(rotation).dot(normal) > ONE_WAY_COSINE
    }

    pub fn is_capped(&self) -> bool {
        self.max_impulse < HUGE
    }

    /// Whether it is a box that nothing passes through, and so can hide a neighbour's edge.
    pub fn is_solid_box(&self) -> bool {
        self.shape == CUBOID && self.flags & SENSOR == 0 && self.one_way == 0 && !self.is_capped()
    }

    pub fn has_seams(&self) -> bool {
        self.shape == CUBOID && self.data != 0
    }

    /// Friction, restitution, combine rules and rolling resistance, from a triangle's `own` material if it has one.
    #[inline(always)]
    pub fn grips(&self, own: Option<&Material>) -> (f32, f32, u32, f32) {
        own.map_or((self.friction, self.restitution, self.rules, self.rolling_resistance), |own| {
            (own.friction, own.restitution, own.rules(), own.rolling_resistance)
        })
    }

    /// Its revision after a change that ends no contact.
    pub fn edited_revision(&self) -> u32 {
        self.revision / EDITS * EDITS + self.revision.wrapping_add(1) % EDITS
    }

    /// Whether this is the same collider that had `revision`: possibly edited, but not replaced.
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
