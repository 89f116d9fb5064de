//! Joints between two bodies' entities.

use crate::{PhysicsWorld, RigidBody};
use bevy::ecs::{entity::EntityIndexSet, entity_disabling::Disabled};
use bevy::prelude::*;
use serde::{Deserialize, Serialize};
use tumble3d::{JointAxis, JointDesc, JointFrame, JointHandle, Limit, Motor, Spring};

/// Joins two bodies. It may be on any entity, and waits until both bodies exist.
///
/// The joint's angles and offsets are zero at the poses that the bodies have when it is first made. An anchor that you leave
/// out coincides with the other one, and with neither they are at the second body's origin.
///
/// ```
/// # use {bevy::prelude::*, bevy_tumble3d::prelude::*};
/// fn hang(commands: &mut Commands, frame: Entity, door: Entity) {
///     commands.spawn(Joint::revolute(frame, door, Vec3::Y).with_local_anchor2(Vec3::X * -0.5).with_limits(0.0, 1.6));
/// }
/// ```
#[derive(Component, Reflect, Debug, Clone, PartialEq)]
#[reflect(Component)]
#[non_exhaustive]
pub struct Joint {
    /// The first body, or `None` for the world.
    #[entities]
    pub body1: Option<Entity>,
    /// The second body.
    #[entities]
    pub body2: Entity,
    /// The anchor in the first body's frame, m, without its scale.
    pub local_anchor1: Option<Vec3>,
    /// The anchor in the second body's frame.
    pub local_anchor2: Option<Vec3>,
    /// The joint's X axis in the first body's frame: a hinge's or a slider's free axis, and the middle of a cone.
    pub axis: Vec3,
    desc: Axes,
    /// The second body's pose in the first one's frame when the joint was first made. A saved scene keeps it.
    rest: Option<Isometry3d>,
}

/// The engine's description. Its frames are not used.
#[derive(Reflect, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[reflect(opaque, Serialize, Deserialize, Clone)]
struct Axes(JointDesc, JointAxis);

/// Takes a joint out of force. A joint that breaks gets it, and removing it mends the joint.
#[derive(Component, Reflect, Debug, Clone, Copy, Default)]
#[reflect(Component, Default)]
pub struct JointDisabled;

/// A joint broke. It is triggered for the joint's entity, and written as a message.
#[derive(EntityEvent, Message, Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct JointBreak {
    /// The joint's entity.
    pub entity: Entity,
    /// Its mean force on the second body in that step, N.
    pub force: Vec3,
    /// Its mean torque, N·m.
    pub torque: Vec3,
}

impl Joint {
    /// Any of the engine's joints. `main_axis` is the one that [`with_limits`](Self::with_limits) and
    /// [`with_motor`](Self::with_motor) set.
    pub fn new(body1: impl Into<Option<Entity>>, body2: Entity, desc: JointDesc, main_axis: JointAxis) -> Self {
        let desc = Axes(desc, main_axis);
        Self { body1: body1.into(), body2, local_anchor1: None, local_anchor2: None, axis: Vec3::X, desc, rest: None }
    }

    /// A weld: no relative motion.
    pub fn fixed(body1: impl Into<Option<Entity>>, body2: Entity) -> Self {
        Self::new(body1, body2, JointDesc::weld(Vec3::ZERO), JointAxis::X)
    }

    /// A hinge about this axis.
    pub fn revolute(body1: impl Into<Option<Entity>>, body2: Entity, axis: Vec3) -> Self {
        Self { axis, ..Self::new(body1, body2, JointDesc::hinge(Vec3::ZERO, Vec3::X), JointAxis::AboutX) }
    }

    /// A slider along this axis.
    pub fn prismatic(body1: impl Into<Option<Entity>>, body2: Entity, axis: Vec3) -> Self {
        Self { axis, ..Self::new(body1, body2, JointDesc::slider(Vec3::ZERO, Vec3::X), JointAxis::X) }
    }

    /// A ball joint. Its limits are on the twist about this axis.
    pub fn spherical(body1: impl Into<Option<Entity>>, body2: Entity, axis: Vec3) -> Self {
        Self { axis, ..Self::new(body1, body2, JointDesc::ball(Vec3::ZERO), JointAxis::AboutX) }
    }

    /// Keeps the anchors between two distances: a rod if they are equal, and a rope if the first is zero. The anchors
    /// start at the bodies' origins.
    pub fn distance(body1: impl Into<Option<Entity>>, body2: Entity, min: f32, max: f32) -> Self {
        let rope = Self::between_origins(body1.into(), body2, JointDesc::rope(Vec3::ZERO, Vec3::ZERO, max));
        if min == 0.0 { rope } else { rope.with_limits(min, max) }
    }

    /// A spring between the anchors, which start at the bodies' origins.
    pub fn spring(body1: impl Into<Option<Entity>>, body2: Entity, rest_length: f32, spring: Spring) -> Self {
        Self::between_origins(body1.into(), body2, JointDesc::spring(Vec3::ZERO, Vec3::ZERO, rest_length, spring))
    }

    fn between_origins(body1: Option<Entity>, body2: Entity, desc: JointDesc) -> Self {
        Self::new(body1, body2, desc, JointAxis::Distance).with_local_anchor1(Vec3::ZERO).with_local_anchor2(Vec3::ZERO)
    }

    /// Sets the first anchor. For a joint to the world it is in world space.
    pub fn with_local_anchor1(self, anchor: Vec3) -> Self {
        Self { local_anchor1: Some(anchor), ..self }
    }

    /// Sets the second anchor.
    pub fn with_local_anchor2(self, anchor: Vec3) -> Self {
        Self { local_anchor2: Some(anchor), ..self }
    }

    /// Limits the main axis, in rad or m.
    pub fn with_limits(self, min: f32, max: f32) -> Self {
        let axis = self.desc.1;
        self.with_desc(|desc| desc.limit(axis, Limit::new(min, max)))
    }

    /// Limits a ball joint's swing away from its axis, rad.
    pub fn with_swing_limit(self, angle: f32) -> Self {
        self.with_desc(|desc| desc.limit(JointAxis::Cone, Limit::at_most(angle)))
    }

    /// Drives the main axis.
    pub fn with_motor(mut self, motor: Motor) -> Self {
        self.set_motor(motor);
        self
    }

    /// Changes the main axis's motor, or removes it with `None`.
    pub fn set_motor(&mut self, motor: impl Into<Option<Motor>>) {
        self.desc.0 = self.desc.0.clone().motor(self.desc.1, motor);
    }

    /// Makes it break above this force, N, or this torque, N·m. Either may be infinite.
    pub fn breaks_at(self, force: f32, torque: f32) -> Self {
        self.with_desc(|desc| desc.breaks_at(force, torque))
    }

    /// Sets whether the two bodies collide. By default only those of a distance joint or a spring do.
    pub fn with_collision(self, collide: bool) -> Self {
        self.with_desc(|desc| desc.collide(collide))
    }

    /// Edits the engine's description, for the other axes' limits and motors.
    pub fn with_desc(self, edit: impl FnOnce(JointDesc) -> JointDesc) -> Self {
        Self { desc: Axes(edit(self.desc.0), self.desc.1), ..self }
    }

    /// `offset` is the second body's pose in the first one's frame.
    fn desc(&self, entity: Entity, offset: Isometry3d) -> JointDesc {
        let second = self.local_anchor2.or(self.local_anchor1.map(|it| offset.inverse_transform_point(it).into()));
        let second = second.unwrap_or_default();
        let first = JointFrame::along(self.local_anchor1.unwrap_or(offset * second), self.axis);
        let second = JointFrame { position: second, rotation: offset.rotation.inverse() * first.rotation };
        self.desc.0.clone().local(first, second).user_data(entity.to_bits())
    }
}

pub(crate) struct JointLink {
    pub handle: Option<JointHandle>,
    /// The bodies between which it was first made, and their offset then.
    rest: Option<((Option<Entity>, Entity), Isometry3d)>,
    is_refused: bool,
}

#[derive(Resource, Default)]
pub(crate) struct EditedJoints(EntityIndexSet);

pub(crate) fn plugin(app: &mut App) {
    app.init_resource::<EditedJoints>()
        .add_observer(|it: On<Remove<Joint>>, mut edited: ResMut<EditedJoints>| _ = edited.0.insert(it.entity))
        .add_observer(|it: On<Remove<JointDisabled>>, mut edited: ResMut<EditedJoints>| _ = edited.0.insert(it.entity))
        .add_observer(note_if_joint::<Add<Disabled>>)
        .add_observer(note_if_joint::<Remove<Disabled>>);
}

fn note_if_joint<E: bevy::ecs::event::EventPattern<Event: EntityEvent>>(
    event: On<E>,
    joints: Query<Entity, (With<Joint>, Allow<Disabled>)>,
    mut edited: ResMut<EditedJoints>,
) {
    edited.0.extend(joints.get(event.event_target()));
}

pub(crate) fn send(
    physics: ResMut<PhysicsWorld>,
    mut edited: ResMut<EditedJoints>,
    mut queries: ParamSet<(
        Query<Entity, (With<Joint>, Or<(Changed<Joint>, Added<JointDisabled>)>)>,
        Query<(&mut Joint, Has<JointDisabled>, Has<Disabled>)>,
    )>,
    not_bodies: Query<(), Without<RigidBody>>,
) {
    let PhysicsWorld { engine, links, errors, .. } = physics.into_inner();
    edited.0.extend(queries.p0().iter());
    let mut joints = queries.p1();
    if std::mem::take(&mut links.has_new_bodies) {
        let is_loose = |link: &JointLink| !link.is_refused && link.handle.is_none_or(|it| engine.joint(it).is_err());
        edited.0.extend(links.joints.iter().filter(|(_, link)| is_loose(link)).map(|(entity, _)| entity));
    }
    for entity in std::mem::take(&mut edited.0) {
        let Ok((mut joint, is_disabled, is_hidden)) = joints.get_mut(entity) else {
            links.joints.swap_remove(&entity).and_then(|link| link.handle).map(|handle| engine.remove_joint(handle));
            continue;
        };
        let link = links.joints.entry(entity).or_insert(JointLink { handle: None, rest: None, is_refused: false });
        let (pair, is_on) = ((joint.body1, joint.body2), !is_disabled && !is_hidden);
        if link.rest.take_if(|rest| rest.0 != pair).is_some() {
            joint.bypass_change_detection().rest = None;
        }
        let is_stale = |handle: &mut JointHandle| !is_on || link.rest.is_none() || engine.joint(*handle).is_err();
        link.handle.take_if(is_stale).map(|handle| engine.remove_joint(handle));

        let mut ends = joint.body1.into_iter().chain([joint.body2]);
        if let Some(missing) = ends.find(|body| !links.bodies.contains_key(body)) {
            if not_bodies.contains(missing) && joint.is_changed() {
                errors.0.push((entity, format!("its joint names entity {missing}, which has no RigidBody")));
            }
            continue;
        }
        let (first, second) = (joint.body1.map(|body| &links.bodies[&body]), &links.bodies[&joint.body2]);
        let offset = first.map_or(second.pose, |first| first.pose.inverse_mul(second.pose));
        let (_, rest) = *link.rest.get_or_insert((pair, joint.rest.unwrap_or(offset)));
        joint.bypass_change_detection().rest = Some(rest);
        let desc = joint.desc(entity, rest);
        let outcome = match link.handle {
            Some(handle) => engine.set_joint(handle, desc),
            None if is_on => {
                engine.add_joint(first.map(|it| it.handle), second.handle, desc).map(|it| link.handle = Some(it))
            }
            None => Ok(()),
        };
        link.is_refused = errors.check(entity, outcome).is_none();
    }
}
