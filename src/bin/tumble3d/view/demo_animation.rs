//! Procedural animation for a file with none of its own: a humanoid dances, and other rigs sway from side to side.

use std::collections::BTreeMap;
use std::f32::consts::{PI, TAU};
use tumble3d::glam::{EulerRot, Quat, Vec3, vec3};
use tumble3d::io::{Avatar, Document, Transform};

/// The period of one bar, from one side to the other and back, s.
const BAR: f32 = 1.5;
/// The time to fade the animation in or out, s.
const FADE: f32 = 0.6;
/// The sway amplitude of a non-humanoid rig, as a fraction of its chains' reach.
const SWAY: f32 = 0.25;

pub struct DemoAnimation {
    pub is_on: bool,
    /// The time in bars. The animation repeats every four.
    time: f32,
    fade: f32,
    humanoid: BTreeMap<String, usize>,
    /// The rotation from the frame of a figure that faces +Z to the world frame.
    facing: Quat,
    /// The root nodes of a non-humanoid rig, and their sway amplitude in m.
    swayed: Vec<usize>,
    reach: f32,
}

impl DemoAnimation {
    /// `None` if it would move nothing.
    pub fn new(document: &Document, avatar: &Avatar) -> Option<Self> {
        let (nodes, mut swayed, mut reach) = (document.nodes(), Vec::new(), 0f32);
        let chains = avatar.rig.iter().flat_map(|rig| &rig.chains).filter(|_| avatar.humanoid.is_empty());
        for last in chains.filter_map(|chain| chain.joints.last()).map(|joint| joint.node) {
            let top = std::iter::successors(Some(last), |&node| nodes[node].parent).last()?;
            let tip = std::iter::successors(Some(last), |&node| nodes[node].children.first().copied()).last()?;
            reach = reach.max(SWAY * nodes[top].world.w_axis.distance(nodes[tip].world.w_axis));
            swayed.push(top);
        }
        swayed.sort_unstable();
        swayed.dedup();
        let facing = Quat::from_rotation_y(avatar.facing.x.atan2(avatar.facing.z));
        let dance =
            Self { is_on: true, time: 0.0, fade: 0.0, humanoid: avatar.humanoid.clone(), facing, swayed, reach };
        (!dance.humanoid.is_empty() || !dance.swayed.is_empty()).then_some(dance)
    }

    pub fn advance(&mut self, time_step: f32) {
        self.time = (self.time + time_step / BAR) % 4.0;
        self.fade = (self.fade + time_step / if self.is_on { FADE } else { -FADE }).clamp(0.0, 1.0);
    }

    /// A faded sine wave with `rate` cycles per bar, delayed by `lag` cycles.
    fn wave(&self, rate: f32, lag: f32) -> f32 {
        self.fade * self.fade * (3.0 - 2.0 * self.fade) * (TAU * (rate * self.time - lag)).sin()
    }

    /// The local transform of each animated node.
    pub fn locals(&self, document: &Document) -> Vec<(usize, Transform)> {
        let sway = |&node: &usize| {
            let mut local = document.nodes()[node].local;
            local.translation += self.reach * vec3(self.wave(0.5, 0.0), 0.0, 0.4 * self.wave(0.75, 0.1));
            (node, local)
        };
        let mut figure = Figure { dance: self, document, locals: self.swayed.iter().map(sway).collect() };
        figure.pose();
        figure.locals
    }
}

/// Poses a humanoid in the frame of its rest pose, facing +Z with +X to its left, so the bones' own axes do not matter.
struct Figure<'a> {
    dance: &'a DemoAnimation,
    document: &'a Document,
    locals: Vec<(usize, Transform)>,
}

impl Figure<'_> {
    /// The offset from one bone to another in the rest pose.
    fn offset(&self, from: &str, to: &str) -> Option<Vec3> {
        let at = |name| Some(self.document.nodes()[*self.dance.humanoid.get(name)?].world.w_axis.truncate());
        Some(self.dance.facing.conjugate() * (at(to)? - at(from)?))
    }

    fn set(&mut self, name: &str, rotation: Quat, shift: Vec3) {
        let Some(&index) = self.dance.humanoid.get(name) else { return };
        let (node, facing) = (&self.document.nodes()[index], self.dance.facing);
        let above = node.parent.map(|parent| self.document.nodes()[parent].world).unwrap_or_default();
        let into = Transform::from_matrix(above).rotation.conjugate() * facing;
        let mut local = node.local;
        local.rotation = (into * rotation * into.conjugate() * local.rotation).normalize();
        local.translation +=
            Some(above.inverse().transform_vector3(facing * shift)).filter(|v| v.is_finite()).unwrap_or_default();
        self.locals.push((index, local));
    }

    fn pose(&mut self) {
        let dance = self.dance;
        let wave = |rate, lag, height: f32| height * dance.wave(rate, lag);
        let turned = |yaw, pitch, roll| Quat::from_euler(EulerRot::YXZ, yaw, pitch, roll);
        // The knees bend on each beat, and the hips move down and sideways just enough to keep the feet planted.
        let (bend, lean) = (wave(1.0, 0.0, 0.65).powi(2), wave(1.0, 0.0, 0.13));
        let leg = self.offset("leftUpperLeg", "leftFoot").map_or(0.0, Vec3::length) * vec3(0.0, 1.0, 0.0);
        let hips = turned(wave(0.5, 0.0, 0.3), 0.0, wave(1.0, 0.0, 0.05));
        let tilt = Quat::from_rotation_z(-lean);
        self.set("hips", hips, tilt * leg * bend.cos() - leg);
        self.set("spine", turned(wave(0.5, 0.05, 0.2), 0.2 * bend, wave(1.0, 0.08, 0.1)), Vec3::ZERO);
        self.set("chest", turned(wave(1.0, 0.2, 0.15), 0.0, wave(1.0, 0.15, -0.08)), Vec3::ZERO);
        self.set("head", turned(wave(0.75, 0.3, 0.4), wave(2.0, 0.1, 0.12), wave(1.0, 0.2, -0.2)), Vec3::ZERO);
        for (side, sign) in [("left", 1.0), ("right", -1.0)] {
            let name = |bone: &str| format!("{side}{bone}");
            self.set(&name("UpperLeg"), hips.conjugate() * tilt * Quat::from_rotation_x(-bend), Vec3::ZERO);
            self.set(&name("LowerLeg"), Quat::from_rotation_x(2.0 * bend), Vec3::ZERO);
            self.set(&name("Foot"), Quat::from_rotation_x(-bend) * tilt.conjugate(), Vec3::ZERO);

            let Some(arm) = self.offset(&name("UpperArm"), &name("LowerArm")).and_then(Vec3::try_normalize) else {
                continue;
            };
            let down = Quat::from_rotation_z(sign * (0.11 * PI + wave(2.0, 0.2, 0.08))) * Vec3::NEG_Y;
            let swing = Quat::from_rotation_x(wave(1.0, 0.1, 0.45 * sign));
            self.set(&name("UpperArm"), swing * Quat::from_rotation_arc(arm, down), Vec3::ZERO);
            let elbow = 0.3 + 0.7 * dance.fade + wave(1.0, 0.2, -0.5 * sign);
            self.set(&name("LowerArm"), Quat::from_scaled_axis(arm.cross(Vec3::Z) * elbow), Vec3::ZERO);
        }
    }
}
