//! A file's physics in a world.

use super::Model;
use super::rig::{BodyLink, PartLink};
use super::triggers::Overlaps;
use crate::io::{Pose, Transform, Warning, transform::Frame};
use crate::scenes::Play;
use crate::{BodyHandle, BodyKind, ColliderHandle, ColliderRef, JointHandle, Result, World};
use glam::{Mat3, Mat4, Quat, Vec3};
use std::collections::HashMap;

/// Refers to a node. An index or a name converts into it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum NodeRef<'a> {
    /// Its index in the file.
    Index(usize),
    /// The first node that has this name.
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

/// A [`Model`] in a world: its nodes' handles and their motion. It is valid in that world and in copies of it.
#[derive(Debug, Clone)]
pub struct Loaded {
    pub(super) model: Model,
    pub(super) play: Play,
    /// The scene's index of each body, and the node of each joint.
    pub(super) bodies: HashMap<BodyHandle, usize>,
    pub(super) joints: HashMap<JointHandle, usize>,
    /// The animations' time, s.
    pub(super) time: f64,
    pub(super) needs: Needs,
    /// The nodes that the user has posed.
    pub(super) posed: HashMap<usize, Transform>,
    pub(super) overlaps: Overlaps,
}

/// The work that [`Loaded::drive`] has to do.
#[derive(Debug, Clone)]
pub(super) struct Needs {
    /// An animation moves a body or a collider.
    animation: bool,
    /// An animated body is below a simulated one, so the world's poses have to be read.
    poses_for_bodies: bool,
    /// A spring bone or one of its colliders is below a simulated body.
    pub poses_for_springs: bool,
}

impl Loaded {
    pub(super) fn new(model: Model, play: Play) -> Self {
        let (rig, nodes) = (&model.rig, model.document.nodes());
        let mut is_simulated = Vec::<bool>::new();
        for (link, desc) in rig.bodies.iter().zip(&model.scene.bodies) {
            let parent = nodes[link.node].parent;
            let above = parent.and_then(|parent| rig.body_of[parent]).is_some_and(|body| is_simulated[body]);
            is_simulated.push(if link.follows { above } else { desc.kind != BodyKind::Static });
        }
        let is_on_simulated = |node: usize| rig.body_of[node].is_some_and(|body| is_simulated[body]);
        let needs = Needs {
            animation: rig.bodies.iter().any(|link| link.follows || link.has_moving_parts()),
            poses_for_bodies: rig.bodies.iter().zip(&is_simulated).any(|(link, &simulated)| link.follows && simulated),
            poses_for_springs: model.avatar.rig.iter().flat_map(super::springs::anchors).any(is_on_simulated),
        };
        Self {
            needs,
            posed: HashMap::new(),
            bodies: play.bodies().iter().copied().zip(0..rig.bodies.len()).collect(),
            joints: play.joints().iter().copied().zip(rig.joints.iter().copied()).collect(),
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

    /// The model's warnings.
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

    /// A node's body, or else that of its nearest ancestor that has one.
    pub fn body<'a>(&self, node: impl Into<NodeRef<'a>>) -> Option<BodyHandle> {
        self.model.rig.body_of[self.index(node)?].map(|body| self.bodies()[body])
    }

    /// A node's collider: its body, and its index among that body's [`colliders`](World::colliders).
    pub fn collider<'a>(&self, node: impl Into<NodeRef<'a>>) -> Option<(BodyHandle, usize)> {
        self.part(self.index(node)?, false)
    }

    /// The sensor of a node's own trigger: its body, and its index among that body's colliders.
    pub fn trigger<'a>(&self, node: impl Into<NodeRef<'a>>) -> Option<(BodyHandle, usize)> {
        self.part(self.index(node)?, true)
    }

    /// The handle of a node's collider. Unlike its index, this holds when another collider of the body is removed.
    pub fn collider_handle<'a>(&self, node: impl Into<NodeRef<'a>>) -> Option<ColliderHandle> {
        self.collider(node).map(|(body, id)| ColliderHandle { body, id: id as u32 })
    }

    /// The same for a node's trigger.
    pub fn trigger_handle<'a>(&self, node: impl Into<NodeRef<'a>>) -> Option<ColliderHandle> {
        self.trigger(node).map(|(body, id)| ColliderHandle { body, id: id as u32 })
    }

    fn part(&self, node: usize, is_trigger: bool) -> Option<(BodyHandle, usize)> {
        let body = self.model.rig.body_of[node]?;
        let is_it = |part: &PartLink| part.node == node && part.trigger.is_some() == is_trigger;
        Some((self.bodies()[body], self.model.rig.bodies[body].parts.iter().position(is_it)?))
    }

    /// The engine joints for a node's joint. There may be several, as when it limits three angles, or one axis twice.
    pub fn joints<'a>(&self, node: impl Into<NodeRef<'a>>) -> &[JointHandle] {
        let (node, nodes) = (self.index(node), &self.model.rig.joints);
        let start = nodes.iter().position(|&own| Some(own) == node).unwrap_or(nodes.len());
        &self.play.joints()[start..][..nodes[start..].iter().take_while(|&&own| Some(own) == node).count()]
    }

    /// The index of a body's node.
    pub fn node_of_body(&self, body: BodyHandle) -> Option<usize> {
        Some(self.model.rig.bodies[*self.bodies.get(&body)?].node)
    }

    /// The index of the node of a collider or trigger from an event, a contact or a hit.
    pub fn node_of_collider(&self, collider: ColliderRef) -> Option<usize> {
        self.link_of(collider).map(|part| part.node)
    }

    pub(super) fn link_of(&self, collider: ColliderRef) -> Option<&PartLink> {
        self.model.rig.bodies[*self.bodies.get(&collider.body)?].parts.get(collider.id as usize)
    }

    /// The index of a joint's node.
    pub fn node_of_joint(&self, joint: JointHandle) -> Option<usize> {
        self.joints.get(&joint).copied()
    }

    /// Whether [`drive`](Self::drive) moves any body or spring bone. If not, several steps can share one recording.
    pub fn is_driven(&self) -> bool {
        self.needs.animation || self.springs().is_some()
    }

    /// Call before each step. Advances the animations by one time step, and sets the animated bodies' targets.
    ///
    /// The spring bones then take a step, from the new animated pose and the bodies' current poses.
    ///
    /// It waits for a GPU only if an animated body or a spring bone is below a simulated body. It skips removed bodies.
    pub fn drive(&mut self, world: &mut World) -> Result<()> {
        let (rig, document) = (&self.model.rig, &*self.model.document);
        let next = self.time + f64::from(world.settings().time_step);
        if self.needs.animation {
            // Looping back to the start is a teleport, so that it pushes nothing.
            if rig.laps_between(document, self.time, next) {
                self.follow(world, rig.pose_in_lap(document, self.time, next), |world, body, position, rotation| {
                    world.set_position(body, position).and_then(|()| world.set_rotation(body, rotation))
                })?;
            }
            let pose = rig.animated_pose(document, next);
            self.move_colliders(world, &pose)?;
            self.follow(world, pose, World::set_target)?;
        }
        self.step_springs(world, next)?;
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
        if self.needs.poses_for_bodies {
            self.read_bodies(world, &mut pose)?;
        }
        for (link, body) in self.links().filter(|(link, _)| link.follows) {
            let matrix = pose.worlds[link.node];
            if world.kind(body) == Ok(BodyKind::Kinematic) {
                let position = matrix.w_axis.truncate() * self.model.unit;
                if let Err(error) = send(world, body, position, Frame::rotation_in(matrix, link.signs)) {
                    return Err(self.model.document.node_json(link.node)?.error(format!("in its animation, {error}")));
                }
            }
        }
        Ok(())
    }

    /// Moves the animated colliders of dynamic bodies.
    fn move_colliders(&self, world: &mut World, pose: &Pose) -> Result<()> {
        for (link, body) in self.links().filter(|(link, _)| link.has_moving_parts()) {
            let Ok(mut colliders) = world.colliders(body).map(<[_]>::to_vec) else { continue };
            let own = pose.worlds[link.node];
            let rotation = Frame::rotation_in(own, link.signs);
            let frame = Frame { position: own.w_axis.truncate(), rotation, scale: Mat3::IDENTITY };
            for (collider, handle) in colliders.iter_mut().zip(world.colliders_of(body)?) {
                let Some(part) = link.parts.get(handle.id as usize) else { continue };
                let (Some(signs), matrix) = (part.moving, pose.worlds[part.node]) else { continue };
                let (position, rotation) = frame.localize(matrix.w_axis.truncate(), Frame::rotation_in(matrix, signs));
                (collider.position, collider.rotation) = (position * self.model.unit, rotation);
            }
            world.set_colliders(body, colliders)?;
        }
        Ok(())
    }

    /// The current pose of every node, including spring bones. On a GPU this waits for the submitted steps.
    pub fn pose(&self, world: &World) -> Result<Pose> {
        let mut pose = self.posed_at(self.time, true)?;
        self.read_bodies(world, &mut pose)?;
        let unit = Mat4::from_scale(Vec3::splat(self.model.unit));
        pose.worlds.iter_mut().for_each(|matrix| *matrix = unit * *matrix);
        Ok(pose)
    }

    /// Moves the nodes of simulated bodies to the bodies' current poses.
    pub(super) fn read_bodies(&self, world: &World, pose: &mut Pose) -> Result<()> {
        let (Model { rig, scene, document, unit, .. }, states) = (&self.model, world.bodies()?);
        pose.propagate(document, |node, carried| {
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
