//! A file's physics in a world.

use super::Model;
use super::rig::{BodyLink, PartLink};
use super::triggers::Overlaps;
use crate::io::transform::Frame;
use crate::io::{Pose, Transform, Warning};
use crate::scenes::Play;
use crate::{BodyHandle, BodyKind, ColliderRef, JointHandle, Result, World};
use glam::{Mat3, Mat4, Quat, Vec3};
use std::collections::HashMap;

/// Names a node. An index or a name converts into one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum NodeRef<'a> {
    /// Its index in the file.
    Index(usize),
    /// The first that has this name.
    Name(&'a str),
}

impl From<usize> for NodeRef<'_> {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl<'a> From<&'a str> for NodeRef<'a> {
    fn from(name: &'a str) -> Self {
        Self::Name(name)
    }
}

/// A [`Model`] in a world: the handles of its nodes, and their motion. It holds in that world and in copies of it.
#[derive(Debug, Clone)]
pub struct Loaded {
    pub(super) model: Model,
    pub(super) play: Play,
    /// The scene's index of each body, and the node of each joint.
    pub(super) bodies: HashMap<BodyHandle, usize>,
    pub(super) joints: HashMap<JointHandle, usize>,
    /// Of the animations, s.
    pub(super) time: f64,
    pub(super) is_driven: bool,
    /// An animated body hangs below a simulated one, so driving has to read the world.
    pub(super) rides: bool,
    /// Likewise for a spring bone, or one of its colliders.
    pub(super) carries_springs: bool,
    /// The nodes that the user has posed.
    pub(super) posed: HashMap<usize, Transform>,
    pub(super) overlaps: Overlaps,
}

impl Loaded {
    pub(super) fn new(model: Model, play: Play) -> Self {
        let (rig, nodes) = (&model.rig, model.document.nodes());
        let mut is_simulated = Vec::<bool>::new();
        for (link, desc) in rig.bodies.iter().zip(&model.scene.bodies) {
            let above =
                nodes[link.node].parent.and_then(|parent| rig.body_of[parent]).is_some_and(|body| is_simulated[body]);
            is_simulated.push(if link.follows { above } else { desc.kind != BodyKind::Static });
        }
        let mut anchors = model.avatar.rig.iter().flat_map(super::springs::anchors);
        let carries_springs = anchors.any(|node| rig.body_of[node].is_some_and(|body| is_simulated[body]));
        drop(anchors);
        Self {
            carries_springs,
            posed: HashMap::new(),
            bodies: play.bodies().iter().copied().zip(0..rig.bodies.len()).collect(),
            joints: play.joints().iter().copied().zip(rig.joints.iter().copied()).collect(),
            is_driven: rig.bodies.iter().any(|link| link.follows || link.parts.iter().any(|part| part.loose.is_some())),
            rides: rig.bodies.iter().zip(is_simulated).any(|(link, is_simulated)| link.follows && is_simulated),
            time: 0.0,
            overlaps: Overlaps::default(),
            model,
            play,
        }
    }

    /// What was loaded.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Those of its model.
    pub fn warnings(&self) -> &[Warning] {
        self.model.warnings()
    }

    /// The handles of the bodies of [`Model::scene`], in order.
    pub fn bodies(&self) -> &[BodyHandle] {
        self.play.bodies()
    }

    pub(super) fn index<'a>(&self, node: impl Into<NodeRef<'a>>) -> Option<usize> {
        match node.into() {
            NodeRef::Index(index) => Some(index).filter(|&index| index < self.model.document.nodes().len()),
            NodeRef::Name(name) => self.model.document.find(name),
        }
    }

    /// The body that a node is, or else the nearest one above it.
    pub fn body<'a>(&self, node: impl Into<NodeRef<'a>>) -> Option<BodyHandle> {
        self.model.rig.body_of[self.index(node)?].map(|body| self.bodies()[body])
    }

    /// A node's collider: its body, and its place among that body's [`colliders`](World::colliders).
    pub fn collider<'a>(&self, node: impl Into<NodeRef<'a>>) -> Option<(BodyHandle, usize)> {
        self.part(self.index(node)?, false)
    }

    /// The same for the sensor of a node's own trigger.
    pub fn trigger<'a>(&self, node: impl Into<NodeRef<'a>>) -> Option<(BodyHandle, usize)> {
        self.part(self.index(node)?, true)
    }

    fn part(&self, node: usize, is_trigger: bool) -> Option<(BodyHandle, usize)> {
        let body = self.model.rig.body_of[node]?;
        let is_it = |part: &PartLink| part.node == node && part.trigger.is_some() == is_trigger;
        Some((self.bodies()[body], self.model.rig.bodies[body].parts.iter().position(is_it)?))
    }

    /// A node's joint. It may take several, as when it limits each of the three angles on its own, or one axis twice.
    pub fn joints<'a>(&self, node: impl Into<NodeRef<'a>>) -> &[JointHandle] {
        let (node, nodes) = (self.index(node), &self.model.rig.joints);
        let start = nodes.iter().position(|&own| Some(own) == node).unwrap_or(nodes.len());
        &self.play.joints()[start..][..nodes[start..].iter().take_while(|&&own| Some(own) == node).count()]
    }

    /// The index of the node that a body is.
    pub fn node_of_body(&self, body: BodyHandle) -> Option<usize> {
        Some(self.model.rig.bodies[*self.bodies.get(&body)?].node)
    }

    /// That of the collider or trigger in an event, a contact or a hit.
    pub fn node_of_collider(&self, collider: ColliderRef) -> Option<usize> {
        self.link_of(collider).map(|part| part.node)
    }

    pub(super) fn link_of(&self, collider: ColliderRef) -> Option<&PartLink> {
        self.model.rig.bodies[*self.bodies.get(&collider.body)?].parts.get(collider.index as usize)
    }

    /// That of a joint.
    pub fn node_of_joint(&self, joint: JointHandle) -> Option<usize> {
        self.joints.get(&joint).copied()
    }

    /// Whether [`drive`](Self::drive) moves any body or spring bone. If not, several steps may be taken in one recording.
    pub fn is_driven(&self) -> bool {
        self.is_driven || self.springs().is_some()
    }

    /// Call before each step. It plays the animations on by one, and sends the bodies that follow them there.
    ///
    /// The spring bones then take a step, after that animation and after the bodies as they are now.
    ///
    /// It waits for a GPU only if an animated body or a spring bone hangs below a simulated body. It passes over removed
    /// bodies.
    pub fn drive(&mut self, world: &mut World) -> Result<()> {
        let (rig, document) = (&self.model.rig, &*self.model.document);
        let next = self.time + f64::from(world.settings().time_step);
        if self.is_driven {
            // The way back to the start is a jump, which must push nothing.
            if rig.laps_between(document, self.time, next) {
                self.follow(world, rig.pose_in_lap(document, self.time, next), |world, body, position, rotation| {
                    world.set_position(body, position).and_then(|()| world.set_rotation(body, rotation))
                })?;
            }
            let pose = rig.animated_pose(document, next);
            self.shift_parts(world, &pose)?;
            self.follow(world, pose, World::set_target)?;
        }
        self.swing(world, next)?;
        self.time = next;
        Ok(())
    }

    fn links(&self) -> impl Iterator<Item = (&BodyLink, BodyHandle)> {
        self.model.rig.bodies.iter().zip(self.bodies().iter().copied())
    }

    fn follow(
        &self,
        world: &mut World,
        mut pose: Pose,
        send: fn(&mut World, BodyHandle, Vec3, Quat) -> Result<()>,
    ) -> Result<()> {
        if self.rides {
            self.add_bodies(world, &mut pose)?;
        }
        for (link, body) in self.links().filter(|(link, _)| link.follows) {
            let place = pose.worlds[link.node];
            if world.kind(body) == Ok(BodyKind::Kinematic) {
                let sent =
                    send(world, body, place.w_axis.truncate() * self.model.unit, Frame::rotation_in(place, link.signs));
                sent.or_else(|error| {
                    Err(self.model.document.node_json(link.node)?.error(format_args!("in its animation, {error}")))
                })?;
            }
        }
        Ok(())
    }

    /// Moves the animated colliders of dynamic bodies.
    fn shift_parts(&self, world: &mut World, pose: &Pose) -> Result<()> {
        for (link, body) in self.links().filter(|(link, _)| link.parts.iter().any(|part| part.loose.is_some())) {
            let Ok(mut colliders) = world.colliders(body).map(<[_]>::to_vec) else { continue };
            let own = pose.worlds[link.node];
            let frame = Frame {
                position: own.w_axis.truncate(),
                rotation: Frame::rotation_in(own, link.signs),
                scale: Mat3::IDENTITY,
            };
            for (collider, part) in colliders.iter_mut().zip(&link.parts) {
                let (Some(signs), place) = (part.loose, pose.worlds[part.node]) else { continue };
                let (position, rotation) = frame.holding(place.w_axis.truncate(), Frame::rotation_in(place, signs));
                (collider.position, collider.rotation) = (position * self.model.unit, rotation);
            }
            world.set_colliders(body, colliders)?;
        }
        Ok(())
    }

    /// Where every node is now, with the swing of spring bones. On a GPU this waits for the steps so far.
    pub fn pose(&self, world: &World) -> Result<Pose> {
        let mut pose = self.posed_at(self.time, true)?;
        self.add_bodies(world, &mut pose)?;
        let unit = Mat4::from_scale(Vec3::splat(self.model.unit));
        pose.worlds.iter_mut().for_each(|place| *place = unit * *place);
        Ok(pose)
    }

    /// Puts the nodes of simulated bodies where those are.
    pub(super) fn add_bodies(&self, world: &World, pose: &mut Pose) -> Result<()> {
        let (Model { rig, scene, document, unit, .. }, states) = (&self.model, world.bodies()?);
        pose.place(document, |node, carried| {
            let index = rig.body_of[node].filter(|&body| rig.bodies[body].node == node && !rig.bodies[body].follows)?;
            let (link, start) = (&rig.bodies[index], &scene.bodies[index]);
            let state = states[states.binary_search_by_key(&self.bodies()[index], |entry| entry.0).ok()?].1;
            let is_still = (state.position, state.rotation, carried) == (start.position, start.rotation, link.start);
            (!is_still).then(|| {
                Mat4::from_rotation_translation(state.rotation, state.position / *unit) * Mat4::from_mat3(link.scale)
            })
        });
        Ok(())
    }
}
