//! Records and constants shared by both back ends. `shaders/spring/frames.wgsl` has the GPU versions of the functions.
//!
//! Bones are simulated in world axes but relative to their rig's root, so a rig far from the origin loses no precision.

use super::{Transform, Tuning};
use crate::state::NONE;
use crate::wgsl::{constants, record};
use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Mat3A, Mat4, Quat, Vec3, Vec3A, Vec4};

constants! {
    /// A node flag, alongside the `BoneTransform` flags: the slot holds a node, real or hidden.
    NODE_USED: u32 = 1 << 31;
    /// Values of `Solid::kind`: a capsule that keeps tails out, one that keeps them in, and a plane. Zero is off.
    OUTSIDE: u32 = 1;
    INSIDE: u32 = 2;
    HALF_SPACE: u32 = 3;
    /// A vector can be normalized if its squared length is between these. NaN fails the test, so it cannot persist.
    MIN_SQUARE: f32 = 1e-30;
    MAX_SQUARE: f32 = 1e30;
    /// Two unit vectors are opposite if their sum's squared length is below this, where rounding would pick the axis.
    OPPOSITE: f32 = 1e-10;
}

/// A node's slot in the buffer of transforms: 64 bytes, in world space.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct BoneTransform {
    /// The top three rows of the matrix from the node's frame to the world's.
    pub rows: [Vec4; 3],
    /// The end of the node's bone: the next joint, or the virtual end. For a node that is not a bone, its origin.
    pub tail: Vec3,
    /// [`LIVE`](Self::LIVE) and [`SWINGS`](Self::SWINGS). More bits may come.
    pub flags: u32,
}

impl BoneTransform {
    /// The slot holds a node. If not, it is all zeros.
    pub const LIVE: u32 = 1;
    /// The node is a spring bone.
    pub const SWINGS: u32 = 2;

    pub(super) fn new(frame: Affine3A, origin: Vec3, tail: Vec3, flags: u32) -> Self {
        if flags & Self::LIVE == 0 {
            return Self::zeroed();
        }
        let (transposed, position) = (frame.matrix3.transpose(), Vec3::from(frame.translation) + origin);
        let rows = [0, 1, 2].map(|row| transposed.col(row).extend(position[row]));
        Self { rows, tail: frame.transform_point3(tail) + origin, flags: flags & !NODE_USED }
    }

    /// The matrix from the node's frame to the world's.
    pub fn matrix(&self) -> Mat4 {
        self.affine().into()
    }

    pub(super) fn affine(&self) -> Affine3A {
        let [x, y, z] = self.rows.map(Vec3A::from_vec4);
        Affine3A { matrix3: Mat3A::from_cols(x, y, z).transpose(), translation: self.position().into() }
    }

    /// The node's origin, which is the head of its bone.
    pub fn position(&self) -> Vec3 {
        Vec3::from(self.rows.map(|row| row.w))
    }

    /// Whether the slot holds a spring bone.
    pub fn swings(&self) -> bool {
        self.flags & Self::SWINGS != 0
    }
}

record! {
    /// A node of a rig. Hidden nodes represent the root, virtual starts, and the mounts of world and body colliders.
    Node {
        force: Vec3,
        stiffness: f32,
        drag: f32,
        radius: f32,
        /// `NONE` for a root or a mount, whose pose is in world space.
        parent: u32,
        /// The next node of its strand, or `NONE`.
        next: u32,
        rig: u32,
        flags: u32,
        /// The node in whose frame the tail is stored, or `NONE`.
        center: u32,
        spare: u32,
    }

    /// A node's animated pose.
    Local {
        translation: Vec3,
        spare_a: f32,
        rotation: Quat,
        scale: Vec3,
        spare_b: f32,
        /// The bone's tail, in the node's own frame. Zero if the node is not a bone.
        tail: Vec3,
        spare_c: f32,
    }

    /// A node's pose at the last two updates. Steps interpolate between them.
    Input {
        before: Local,
        now: Local,
    }

    /// A bone's simulation state (Verlet), owned by the back end.
    BoneState {
        /// The tail's position after the last step and the one before, in the centre node's frame if there is one.
        tail: Vec3,
        spare_a: f32,
        tail_before: Vec3,
        spare_b: f32,
        /// The rotation away from the animated pose, in the parent's frame, after the same two steps.
        swing: Quat,
        swing_before: Quat,
    }

    /// A run of nodes, each the child of the previous one, with the same colliders and centre. One thread steps it.
    Strand {
        first: u32,
        /// One more than the level of the parent strand. Zero marks a free slot.
        level: u32,
        /// The strand's range in `Model::lists`.
        list: u32,
        count: u32,
    }

    Solid {
        point: Vec3,
        radius: f32,
        /// The offset to a capsule's other end (zero for a sphere), or a plane's normal.
        axis: Vec3,
        kind: u32,
    }

    /// A collider in its node's frame.
    Obstacle {
        solid: Solid,
        node: u32,
        rig: u32,
        /// Whether the model scale applies.
        scales: u32,
        spare: u32,
    }

    /// Root motion that has not yet been applied to a rig's tails.
    RootMotion {
        /// The root's displacement since the last step, as of the previous update.
        lag: Vec3,
        /// The scale factor and the rotation of the teleports since that step.
        growth: f32,
        rotation: Quat,
        root: u32,
        /// Whether this update starts from rest.
        resets: u32,
        spare_a: u32,
        spare_b: u32,
    }
}

/// The time of one pass over the nodes.
#[derive(Debug, Clone, Copy, PartialEq, Zeroable)]
pub struct PassTime {
    /// Interpolation factors, from 0 to 1: between the two input poses, and between the last two swings.
    pub input: f32,
    pub blend: f32,
    /// Steps only: the fraction of the root's travel that this step covers, and whether it is the update's first.
    pub stride: f32,
    pub first: u32,
}

impl Node {
    pub fn new(parent: u32, flags: u32) -> Self {
        Self { parent, next: NONE, flags: flags | NODE_USED, center: NONE, ..Self::zeroed() }
    }

    pub fn is_bone(&self) -> bool {
        self.flags & BoneTransform::SWINGS != 0
    }

    pub fn tuning(&self) -> Tuning {
        Tuning::new(self.stiffness, self.drag, self.force).radius(self.radius)
    }

    pub fn tune(&mut self, Tuning { stiffness_force, drag_force, spring_force, radius }: Tuning) {
        (self.stiffness, self.drag, self.force, self.radius) = (stiffness_force, drag_force, spring_force, radius);
    }
}

impl Local {
    pub fn new(Transform { translation, rotation, scale }: Transform, tail: Vec3) -> Self {
        Self { translation, rotation, scale, tail, ..Self::zeroed() }
    }

    pub fn pose(&self) -> Transform {
        Transform { translation: self.translation, rotation: self.rotation, scale: self.scale }
    }
}

impl Input {
    pub fn at(&self, t: f32) -> Local {
        let Self { before, now } = self;
        let between = |a: Vec3, b: Vec3| b + (a - b) * (1.0 - t);
        Local {
            translation: between(before.translation, now.translation),
            rotation: before.rotation.lerp(now.rotation, t),
            scale: between(before.scale, now.scale),
            tail: between(before.tail, now.tail),
            ..*now
        }
    }
}

impl Solid {
    pub fn placed(&self, frame: &Affine3A, scale: f32) -> Self {
        let axis = match self.kind {
            HALF_SPACE => (frame.matrix3.inverse().transpose() * self.axis).normalize_or_zero(),
            _ => frame.transform_vector3(self.axis),
        };
        Self { point: frame.transform_point3(self.point), radius: self.radius * scale, axis, kind: self.kind }
    }
}

impl RootMotion {
    pub fn new(root: u32, resets: bool) -> Self {
        Self { growth: 1.0, rotation: Quat::IDENTITY, root, resets: resets.into(), ..Self::zeroed() }
    }

    /// The transform from the last step's root-relative space to this step's, for tails that have no centre node.
    pub fn carry(&self, root: &Input, time: &PassTime) -> Affine3A {
        let travel = (root.now.translation - root.before.translation) * time.stride;
        if time.first == 0 {
            return Affine3A::from_translation(-travel);
        }
        Affine3A::from_scale_rotation_translation(Vec3::splat(self.growth), self.rotation, -travel - self.lag)
    }
}

impl PassTime {
    pub fn shown(input: f32, blend: f32) -> Self {
        Self { input, blend, ..Self::zeroed() }
    }
}

/// The inverse, or zero for a singular matrix.
pub fn inverse_or_zero(frame: &Affine3A) -> Affine3A {
    if (MIN_SQUARE..MAX_SQUARE).contains(&frame.matrix3.determinant().abs()) { frame.inverse() } else { Affine3A::ZERO }
}
