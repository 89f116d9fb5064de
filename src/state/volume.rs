//! The record of a force volume, and the constants of its forces.

use super::{Body, ROUNDING, Spatial};
use crate::ForceVolume;
use crate::portable::PortableQuat;
use crate::wgsl::{constants, record};
use glam::{Quat, Vec3};

constants! {
    /// The size of a `Volume` in quads.
    VOLUME_QUADS: u32 = (size_of::<Volume>() / 16) as u32;
    /// The least damping that a volume gives a body, 1/s. It marks forces that a retried step must not add again.
    MIN_DRAG: f32 = 1e-9;
    /// A round shape displaces as a prism with this many sides. The next three are the sines of 1, 2 and 3 of their angles.
    PRISM_SIDES: u32 = 16;
    PRISM_SINE_1: f32 = 0.382_683_43;
    PRISM_SINE_2: f32 = std::f32::consts::FRAC_1_SQRT_2;
    PRISM_SINE_3: f32 = 0.923_879_5;
    /// Buoyancy is held for a whole step, which is unstable once a float's `(ω·step)²` nears 4. Each unit of that above
    /// one adds this much damping per step.
    STIFF_FLOAT_DAMPING: f32 = 2.0;
    /// Faces of a volume whose normals are within 45° cut much the same part off a shape, so only one of them counts.
    SAME_SIDE_COSINE: f32 = 0.707;
}

record! {
    /// A `ForceVolume`, in its shape's frame.
    Volume {
        gravity: Vec3,
        collider: u32,
        flow: Vec3,
        density: f32,
        pull: f32,
        pull_distance: f32,
        drag: f32,
        damping: f32,
        pull_center: Vec3,
        overrides: u32,
        pull_rotation: Quat,
        pull_half_extents: Vec3,
        /// The bits of an `i32`.
        priority: u32,
    }
}

impl Volume {
    /// `middle` is that of the collider's shape.
    #[rustfmt::skip]
    pub fn new(collider: u32, desc: &ForceVolume, middle: Vec3) -> Self {
        let ForceVolume {
            density, flow, drag, damping, gravity, pull, pull_center, pull_rotation, pull_half_extents, pull_distance,
            overrides, priority,
        } = *desc;
        Self {
            gravity, collider, flow, density, pull, pull_distance, drag, damping, pull_center: pull_center - middle,
            overrides: overrides.into(), pull_rotation, pull_half_extents, priority: priority as u32,
        }
    }

    /// Volumes act in this order. At one priority, those that override come last, and so keep the others' gravity.
    pub fn order(&self) -> impl Ord + use<> {
        (std::cmp::Reverse(self.priority as i32), self.overrides, self.collider)
    }

    /// Its gravity at a point of its own frame, which has this `rotation`. Within `reach` of its box, the pull grows no more.
    pub fn gravity_at(&self, point: Vec3, rotation: Quat, reach: f32) -> Vec3 {
        let local = self.pull_rotation.conjugate().rotate(point - self.pull_center);
        let outwards = self.pull_rotation.rotate(local - local.clamp(-self.pull_half_extents, self.pull_half_extents));
        let ratio = if self.pull_distance > 0.0 { self.pull_distance / outwards.length().max(reach) } else { 1.0 };
        rotation
            .rotate(self.gravity - outwards * (self.pull * (ratio * ratio) / outwards.length().max(ROUNDING * reach)))
    }
}

impl Body {
    /// The body with the damping that volumes have added to its `force`.
    pub fn with_drag(&self, force: &Spatial) -> Self {
        let (linear_damping, angular_damping) =
            (self.linear_damping + force.weight, self.angular_damping + force.tension);
        Self { linear_damping, angular_damping, ..*self }
    }
}
