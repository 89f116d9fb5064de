//! A path joint's record, its cache and its solver rows, and the evaluation of its curve.
//!
//! Its six rows are in the path's frame at the point nearest to the anchor. `shaders/constraints/path/curve.wgsl` is the
//! GPU version of the curve.

use super::RowEnd;
use crate::portable::PortableQuat;
use crate::wgsl::{constants, record};
use bytemuck::Zeroable;
use glam::{Quat, UVec2, Vec2, Vec3, Vec4};

constants! {
    /// The Newton steps that find the nearest point again in each substep. One would lag on a tight curve.
    PATH_ITERATIONS: u32 = 2;
}

record! {
    /// The curve is a cubic between two nodes, with their X axes as its tangents.
    PathNode {
        position: Vec3,
        /// From the path's start, m.
        distance: f32,
        rotation: Quat,
    }

    /// A path on a joint, with a copy of that joint's bodies and frames.
    PathJoint {
        anchor_a: Vec3,
        /// `NONE` for the world.
        body_a: u32,
        anchor_b: Vec3,
        body_b: u32,
        frame_a: Quat,
        frame_b: Quat,
        joint: u32,
        /// The curve's range in `Model::path_nodes`.
        first_node: u32,
        nodes: u32,
        is_closed: u32,
        /// The mask of the locked rows, as in `Joint::rows`.
        locks: u32,
        speed: f32,
        max_force: f32,
        /// The distance of a new cache.
        start: f32,
        /// Zero in a free slot. It changes when the anchor is put at a new `start`.
        generation: u32,
        /// Changes with each edit that voids the cached forces.
        revision: u32,
        joint_revision: u32,
        spare: u32,
    }

    /// A path joint's state between steps.
    PathCache {
        /// The last substep's forces: of the motor, the two locks and the end stop; then the torques of the locks.
        loads: [Vec4; 2],
        /// The mean force on `b` over the last step, N. `torque` is about its anchor.
        force: Vec3,
        distance: f32,
        torque: Vec3,
        generation: u32,
        revision: u32,
        spare: u32,
        more_spare: UVec2,
    }

    /// A path joint's rows, which live for one step.
    PathRows {
        a: RowEnd,
        b: RowEnd,
        /// The offset between the anchors as the step began.
        gap: Vec3,
        distance: f32,
        /// See `PathCache::loads`.
        impulses: [Vec4; 2],
        /// The last impulse in world space: its linear part, and its moments about each centre of mass.
        last: [Vec4; 3],
        /// The total impulse on `b` in the step so far.
        total: Vec3,
        /// The pivot floor: see `block::pivot`.
        floor: f32,
        total_turn: Vec3,
        /// On the GPU, that of its island.
        refinement: u32,
        /// On the GPU, each body's row of the body impulses. If both are `NONE`, the other fields are stale.
        rows: UVec2,
        more_spare: Vec2,
    }
}

impl PathJoint {
    pub fn bodies(&self) -> [u32; 2] {
        [self.body_a, self.body_b]
    }

    /// The part of the slot's old cache that is still valid. An edit voids its forces, but it keeps its place.
    pub fn cache(&self, kept: Option<&PathCache>) -> PathCache {
        let Self { generation, revision, start, .. } = *self;
        let kept = kept.filter(|kept| kept.generation == generation);
        let distance = kept.map_or(start, |kept| kept.distance);
        let fresh = PathCache { distance, generation, revision, ..PathCache::zeroed() };
        kept.copied().filter(|kept| kept.revision == revision).unwrap_or(fresh)
    }
}

/// A point of a curve, in the curve's own space.
pub struct PathPoint {
    pub position: Vec3,
    pub distance: f32,
    pub rotation: Quat,
    /// The rotation for each metre along the path (the Darboux vector), in the point's own frame, rad/m.
    pub turn: Vec3,
}

impl PathPoint {
    pub fn at(nodes: &[PathNode], is_closed: bool, distance: f32) -> Self {
        let length = nodes[nodes.len() - 1].distance;
        let laps = if is_closed { (distance / length).floor() } else { 0.0 };
        let distance = (distance - laps * length).max(0.0).min(length);
        let next = 1 + nodes[1..nodes.len() - 1].partition_point(|node| node.distance <= distance);
        let (from, to) = (&nodes[next - 1], &nodes[next]);
        let (span, slopes) = (to.distance - from.distance, [from, to].map(|node| node.rotation.rotate(Vec3::X)));
        let t = (distance - from.distance) / span;
        let [offset, slope] = hermite(to.position - from.position, slopes.map(|it| it * span), t);
        let (rotation, tangent) = (from.rotation.nlerp(to.rotation, t), slope.normalize());
        let (axis, change) = (rotation.rotate(Vec3::X), from.rotation.conjugate() * to.rotation);
        let aligned = Quat::from_vec4(axis.cross(tangent).extend(1.0 + axis.dot(tangent))).normalized();
        let turn = change.xyz() * (2.0 / span).copysign(change.w);
        Self { position: from.position + offset, distance, rotation: aligned * rotation, turn }
    }

    /// The point nearest to `target`, searched for from the distance `guess`.
    pub fn near(nodes: &[PathNode], is_closed: bool, guess: f32, target: Vec3) -> Self {
        (0..PATH_ITERATIONS).fold(Self::at(nodes, is_closed, guess), |point, _| {
            let offset = point.rotation.conjugate().rotate(target - point.position);
            // Outside a bend, the target moves farther than its nearest point.
            Self::at(nodes, is_closed, point.distance + offset.x / (1.0 + point.turn.cross(offset).x.max(0.0)))
        })
    }
}

/// The offset from its start and the derivative of a cubic, at `t` from 0 to 1.
pub fn hermite(chord: Vec3, [start, end]: [Vec3; 2], t: f32) -> [Vec3; 2] {
    let (square, cube) = (3.0 * chord - 2.0 * start - end, start + end - 2.0 * chord);
    [(start + (square + cube * t) * t) * t, start + (2.0 * square + 3.0 * t * cube) * t]
}
