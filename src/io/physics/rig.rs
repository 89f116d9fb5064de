//! The mapping between a file's nodes and a scene's bodies, colliders and joints, and the animations that play.

use crate::Result;
use crate::io::transform::{Frame, diagonal, signs};
use crate::io::{Animation, Document, Options, Pose, Transform, Warning};
use crate::io::{animation::Property, report::quoted};
use glam::{Mat3, Mat4, Vec3};

#[derive(Debug, Default)]
pub struct Rig {
    /// By the scene's body index. The scene may end with an extra static body for the world, which has no entry.
    pub bodies: Vec<BodyLink>,
    /// By node: its own body, or else the nearest one above it.
    pub body_of: Vec<Option<usize>>,
    /// The node of each of the scene's joints.
    pub joints: Vec<usize>,
    /// By node: whether a playing animation has a channel for it.
    pub animated: Vec<bool>,
    pub playing: Vec<usize>,
    pub repeats: bool,
}

#[derive(Debug)]
pub struct BodyLink {
    pub node: usize,
    /// The body follows its animated node. Otherwise the node follows the body.
    pub follows: bool,
    /// The node's initial world transform.
    pub start: Mat4,
    /// The node's scale in the body's frame, and the signs of its diagonal.
    pub scale: Mat3,
    pub signs: Vec3,
    /// One for each collider.
    pub parts: Vec<PartLink>,
}

#[derive(Debug)]
pub struct PartLink {
    pub node: usize,
    /// For a trigger: its compound trigger's node, or else its own.
    pub trigger: Option<usize>,
    /// The signs of its scale, if an animation moves it relative to its body.
    pub moving: Option<Vec3>,
}

impl BodyLink {
    pub fn new(node: usize, follows: bool, frame: &Frame, pose: &Pose) -> Self {
        let (start, scale) = (pose.worlds()[node], frame.scale);
        Self { node, follows, start, scale, signs: signs(diagonal(scale)), parts: Vec::new() }
    }

    pub fn has_moving_parts(&self) -> bool {
        self.parts.iter().any(|part| part.moving.is_some())
    }
}

impl Rig {
    /// Chooses the animations. Unless one is named, each plays unless it shares a node with an earlier one that plays.
    pub fn new(document: &Document, options: &Options, warnings: &mut Vec<Warning>) -> Result<Self> {
        let (list, mut rig) = (document.root().get("animations")?, Self { repeats: options.repeat, ..Self::default() });
        rig.animated = vec![false; document.nodes().len()];
        let named = options.animation.as_deref().map(|name| {
            let found = document.animations().iter().position(|animation| animation.name() == Some(name));
            let by_index = || name.parse().ok().filter(|&index| index < document.animations().len());
            found.or_else(by_index).ok_or_else(|| list.error(format_args!("there is no animation {}", quoted(name))))
        });
        let named = named.transpose()?;
        for (index, animation) in document.animations().iter().enumerate() {
            if options.no_animation || named.is_some_and(|named| named != index) {
                continue;
            }
            if let Some(node) = animation.nodes().find(|&node| rig.animated[node]) {
                let message = format!(
                    "it is not played, as an earlier one moves {}; --animation (`Options::animation`) picks one",
                    document.label(node)
                );
                warnings.push(list.at(index).warning(message));
                continue;
            }
            animation.nodes().for_each(|node| rig.animated[node] = true);
            rig.playing.push(index);
        }
        Ok(rig)
    }

    /// Warns of each animation that changes the size of a collider.
    pub fn check_scales(&self, document: &Document, warnings: &mut Vec<Warning>) -> Result<()> {
        let mut holds_part = vec![false; document.nodes().len()];
        self.bodies.iter().flat_map(|body| &body.parts).for_each(|part| holds_part[part.node] = true);
        for &node in document.order().iter().rev() {
            document.nodes()[node].parent.inspect(|&parent| holds_part[parent] |= holds_part[node]);
        }
        for &index in &self.playing {
            let channels = &document.animations()[index].channels;
            for channel in channels.iter().filter(|c| c.property == Property::Scale && holds_part[c.node]) {
                let first = channel.keys().next().unwrap_or_default();
                if channel.keys().any(|key| !key.abs_diff_eq(first, 1e-3 * first.length())) {
                    let label = document.label(channel.node);
                    let message = format!("the scale of {label} is animated, but its colliders keep their size");
                    warnings.push(document.root().get("animations")?.at(index).warning(message));
                }
            }
        }
        Ok(())
    }

    /// The number of times that an animation has looped by this time.
    pub fn lap(&self, animation: &Animation, time: f64) -> f64 {
        let duration = f64::from(animation.duration());
        if self.repeats && duration > 0.0 { (time / duration).floor() } else { 0.0 }
    }

    /// Whether any playing animation loops between these times.
    pub fn laps_between(&self, document: &Document, from: f64, to: f64) -> bool {
        let mut animations = self.playing.iter().map(|&index| &document.animations()[index]);
        animations.any(|animation| self.lap(animation, from) != self.lap(animation, to))
    }

    /// The pose from the animations alone.
    pub fn animated_pose(&self, document: &Document, time: f64) -> Pose {
        self.pose_in_lap(document, time, time)
    }

    /// The animated pose at `time`, with each animation kept in the loop iteration that it is in at `lap_time`.
    pub fn pose_in_lap(&self, document: &Document, time: f64, lap_time: f64) -> Pose {
        Pose::new(document, self.locals_in_lap(document, time, lap_time))
    }

    pub fn locals_in_lap(&self, document: &Document, time: f64, lap_time: f64) -> Vec<Transform> {
        let mut locals: Vec<_> = document.nodes().iter().map(|node| node.local).collect();
        for animation in self.playing.iter().map(|&index| &document.animations()[index]) {
            let start = self.lap(animation, lap_time) * f64::from(animation.duration());
            animation.sample((time - start) as f32, &mut locals);
        }
        locals
    }
}
