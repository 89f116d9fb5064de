//! The joints' buffers and kernels.

use super::*;
use crate::state::{ConstraintKind, Joint, JointCache};
use glam::{Quat, UVec2, Vec2, Vec3, Vec4};

pub const PART: Part = Part {
    kind: Some(Persistent { kind: ConstraintKind::Joint, name: "joint", edges: 1, shares_kernels: true }),
    shaders: shaders! {
        "constraints/joint/hooks" "constraints/joint/prepare" "constraints/joint/solve" "constraints/joint/block"
        "constraints/joint/coordinates" "constraints/joint/budget"
    },
    constants: &[crate::state::joint::wgsl],
    records: layouts!(Joint JointCache JointRows),
    buffers: &[
        Spec::lasting::<Joint>("joints", |it| it.slots.joints),
        Spec::lasting::<JointCache>("joint_caches", |it| it.slots.joints),
        Spec::scratch::<JointCache>("pending_joint_caches", |it| it.slots.joints),
        Spec::scratch::<JointRows>("joint_rows", |it| it.slots.joints),
    ],
    kernels: &[
        (Stage::Prepare, "prepare_joints", |it| it.step.slots.joints),
        (Stage::Break, "break_joints", |it| if it.step.features.breakable > 0 { it.step.slots.joints } else { 0 }),
    ],
};

record! {
    /// `LinearRows` and `AngularRows` in `src/cpu/constraints/joint/batch.rs` explain the fields.
    JointRows {
        /// Each body's row in the buffer `body_impulses`. If both are `NONE`, the other fields are stale.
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
        /// See `Joint::articulated`.
        articulated: u32,
        /// The effect of the joint's last impulse: see `effect_of`.
        last: [Vec4; 3],
        /// The impulses of the locks and the limits, and of the motors.
        limits: [Vec4; 2],
        motors: [Vec4; 2],
        frame_a: Quat,
        frame_b: Quat,
        angular_impulse: Vec3,
        twist: f32,
        own_linear: Vec3,
        is_spent: u32,
        /// The effective masses that scale springs whose stiffness is given per unit mass.
        masses: [Vec4; 2],
        spare: Vec3,
        refinement: u32,
    }
}
