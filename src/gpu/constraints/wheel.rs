//! The wheels' buffers and kernels.

use super::*;
use crate::state::{ConstraintKind, Wheel, WheelContact};
use glam::{UVec2, Vec3, Vec4};

pub const WHEEL_CONTACTS: Name = Name::Of("wheel_contacts");

pub const PART: Part = Part {
    kind: Some(Persistent { kind: ConstraintKind::Wheel, name: "wheel", edges: 1, shares_kernels: true }),
    shaders: shaders!("constraints/wheel/hooks" "constraints/wheel/casts" "constraints/wheel/solve"),
    constants: &[crate::state::wheel::wgsl],
    records: layouts!(Wheel WheelContact Cast Suspension),
    buffers: &[
        Spec::lasting::<Wheel>("wheels", |it| it.slots.wheels),
        Spec::lasting::<WheelContact>("wheel_contacts", |it| it.slots.wheels),
        Spec::scratch::<WheelContact>("pending_wheel_contacts", |it| it.slots.wheels),
        Spec::scratch::<Cast>("casts", |it| it.slots.wheels),
        Spec::scratch::<Suspension>("suspensions", |it| it.slots.wheels),
    ],
    kernels: &[
        (Stage::Collide, "cast_at_statics", |it| it.step.slots.wheels),
        (Stage::Collide, "cast_at_moving", |it| it.step.slots.wheels),
        (Stage::Collide, "land_wheels", |it| it.step.slots.wheels),
        (Stage::Prepare, "prepare_wheels", |it| it.step.slots.wheels),
    ],
};

record! {
    /// A wheel's suspension ray, and its nearest hit so far.
    Cast {
        origin: Vec3,
        body: u32,
        direction: Vec3,
        /// Zero for a slot with no wheel.
        mask: u32,
        normal: Vec3,
        distance: f32,
        /// `NONE` for no hit.
        collider: u32,
        part: u32,
        /// The ray ignores moving colliders whose bounding radius is under this, m.
        min_ground_radius: f32,
        /// It ignores colliders whose `max_impulse` is under this, which the fully compressed spring gives in a step, N·s.
        min_impulse: f32,
        /// That of `origin`.
        residual: Vec3,
        spare: u32,
    }

    /// `Suspensions` in `src/cpu/constraints/wheel/batch.rs` explains the fields.
    Suspension {
        body_impulses: UVec2,
        friction: f32,
        resistance: f32,
        arm_a: Vec3,
        body_a: u32,
        arm_b: Vec3,
        /// `NONE` unless the wheel is awake, and then the other fields are stale.
        body_b: u32,
        normal: Vec3,
        /// The cosine of the angle between the suspension axis and the normal.
        cosine: f32,
        heading: Vec3,
        spin: f32,
        diagonal: Vec3,
        mass: f32,
        off: Vec3,
        rest_length: f32,
        surface: Vec3,
        gap: f32,
        impulses: Vec4,
        impulse: Vec3,
        rate: f32,
        angle: f32,
        skid: f32,
        refinement: u32,
        spare: u32,
    }
}
