//! The shaders' working records for joints, welds and wheels. They live for one step.

use crate::state::{Body, Spatial};
use crate::wgsl::record;
use glam::{Quat, UVec2, Vec2, Vec3, Vec4};

record! {
    /// A joint's or a wheel's part in one step.
    JointEdge {
        /// Both are `NONE` unless it is awake. The first is so for the world, or for the air under a wheel.
        bodies: UVec2,
        /// Whether it keeps its bodies awake.
        runs: u32,
        spare: u32,
    }
}

record! {
    /// `JointRows` and `AngularRows` in `src/cpu/constraints/joint/batch.rs` explain the fields.
    JointRows {
        /// Each side's row of the pushes. The rest is stale if both are `NONE`.
        body_impulses: UVec2,
        splits: Vec2,
        arm_a: Vec3,
        body_a: u32,
        arm_b: Vec3,
        body_b: u32,
        gap: Vec3,
        rows: u32,
        linear: Vec3,
        floor: f32,
        impulse: Vec3,
        spare_a: u32,
        /// What its last push did: see `effect_of`.
        last: [Vec4; 3],
        /// The impulses of the locks and the limits, and of the motors.
        limits: [Vec4; 2],
        motors: [Vec4; 2],
        frame_a: Quat,
        frame_b: Quat,
        angular_impulse: Vec3,
        twist: f32,
        own_linear: Vec3,
        spare_b: u32,
        /// What springs that are given per mass are multiplied by.
        masses: [Vec4; 2],
    }
}

record! {
    /// A fused body's place in its whole.
    BodyRef {
        /// From the whole's centre of mass to its own.
        shift: Vec3,
        /// The head's slot.
        carrier: u32,
        /// The whole's.
        inverse_mass: f32,
        /// It counts only while the status has the same.
        tries: u32,
        /// Its own number among the members, and the head's.
        member: u32,
        head: u32,
    }
}

record! {
    /// Fused bodies as one. Its axes are in world space.
    WeldGroup {
        body: Body,
        velocity: Spatial,
        force: Spatial,
    }
}

record! {
    /// As in `src/cpu/constraints/weld/reactions.rs`.
    Reaction {
        load: Spatial,
        /// From the whole's centre of mass to the member's, and from there to its weld.
        arms: Spatial,
    }
}

record! {
    /// A wheel's ray, and its best hit so far.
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
        /// The least bounding radius of a moving collider that it meets.
        pebble: f32,
        spare: u32,
    }
}

record! {
    /// `Suspensions` in `src/cpu/constraints/wheel/batch.rs` explains the fields.
    Suspension {
        body_impulses: UVec2,
        friction: f32,
        resistance: f32,
        arm_a: Vec3,
        body_a: u32,
        arm_b: Vec3,
        /// `NONE` unless it is awake. The rest is then stale.
        body_b: u32,
        normal: Vec3,
        /// Of the strut with the normal.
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
        spare: UVec2,
    }
}
