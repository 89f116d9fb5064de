//! Sends the poses and velocities that the game has written.

use super::hierarchy::Placement;
use super::{Hierarchy, Links, Role};
use crate::prelude::*;
use crate::scaling::SCALE_ROUNDING;
use bevy::ecs::{entity::EntityIndexSet, entity_disabling::Disabled};
use bevy::prelude::*;

/// A pose that has been through a chain of transforms and back differs by up to this fraction.
const POSE_ROUNDING: f32 = 4e-6;
/// A kinematic body whose `Transform` jumps faster than this, m/s, is teleported. It would fling all that is in its way.
const MAX_GLIDE_SPEED: f32 = 100.0;
/// Two edits of one body within this many steps count as a game that keeps rewriting it. Results are seldom as late.
const REWRITE_STEPS: u64 = 8;

type Placed = Or<(With<RigidBody>, With<Collider>, With<CharacterController>, With<Children>)>;

pub fn send_moves(
    physics: ResMut<PhysicsWorld>,
    mut queries: ParamSet<(Query<(Entity, Ref<Transform>), (Changed<Transform>, Placed, Allow<Disabled>)>, Hierarchy)>,
    roles: Query<
        (),
        (Or<(With<RigidBody>, With<CharacterController>, With<Collider>)>, Without<Swarm>, Allow<Disabled>),
    >,
    time: Res<Time<Physics>>,
) {
    let (physics, mut moved) = (physics.into_inner(), EntityIndexSet::default());
    moved.extend(physics.links.own_writes.mixed.drain(..));
    let links = &physics.links;
    let is_news = |&(entity, ref transform): &(Entity, Ref<Transform>)| {
        let is_edit =
            || links.bodies.get(&entity).map_or_else(|| roles.contains(entity), |link| **transform != link.local);
        let is_own = [links.own_writes.restored, links.own_writes.received].contains(&transform.last_changed());
        links.ancestors.contains(&entity) || (!is_own && is_edit())
    };
    moved.extend(queries.p0().iter().filter(is_news).map(|(entity, _)| entity));
    // An entity with a new parent keeps its `Transform`.
    moved.extend(links.edited.iter().filter(|&&entity| links.knows(entity)));

    let (mut hierarchy, mut next) = (queries.p1(), 0);
    while let Some(&entity) = moved.get_index(next) {
        next += 1;
        let links = &mut physics.links;
        if links.ancestors.contains(&entity) {
            moved.extend(hierarchy.children.get(entity).into_iter().flatten().copied());
        }
        if !roles.contains(entity) {
            continue;
        }
        match links.colliders.get(&entity) {
            _ if links.bodies.contains_key(&entity) => physics.send_pose(entity, &mut hierarchy, time.is_paused()),
            Some(it) if it.body != entity && it.path == hierarchy.path(entity, Some(it.body)) => {}
            // The collider has moved on its body, or the body may have been refused for its pose.
            _ => links.note_edit(entity),
        }
    }
}

impl PhysicsWorld {
    fn send_pose(&mut self, entity: Entity, hierarchy: &mut Hierarchy, is_paused: bool) {
        let Self { engine, characters, links, errors, steps, .. } = self;
        let Some(link) = links.bodies.get_mut(&entity) else { return };
        let Placement { pose, stretch, local, depth } = hierarchy.placement(entity, link.is_character());
        let tolerance = if depth > 0 { POSE_ROUNDING } else { 0.0 };
        let reach = 1.0 + link.pose.translation.abs().max_element() + link.local.translation.abs().max_element();
        let has_moved = !pose.translation.abs_diff_eq(link.pose.translation, tolerance * reach);
        let has_turned =
            ![pose.rotation, -pose.rotation].iter().any(|it| it.abs_diff_eq(link.pose.rotation, tolerance));

        let is_driven = link.role == Role::Body(RigidBody::Kinematic)
            && (link.follows_transform || link.velocity == [Vec3::ZERO; 2]);
        let speed = pose.translation.distance(link.pose.translation) / engine.settings().time_step;
        let glides = is_driven && speed <= MAX_GLIDE_SPEED && !is_paused && engine.is_enabled(link.handle) == Ok(true);
        let (body, position) = (link.handle, Vec3::from(pose.translation));
        let outcome = match (has_moved, has_turned) {
            (false, false) => Ok(()),
            _ if glides => engine.set_target(body, position, pose.rotation),
            _ if link.is_character() => characters.set_position(engine, body, position),
            (true, false) if !is_driven => engine.set_position(body, position),
            (false, true) if !is_driven => engine.set_rotation(body, pose.rotation),
            _ => engine.set_pose(body, position, pose.rotation),
        };
        if errors.check(entity, outcome).is_none() {
            _ = hierarchy.transforms.get_mut(entity).map(|mut transform| *transform = link.local);
            link.shown = link.local;
            return;
        }
        (link.local, link.shown, link.depth) = (local, local, depth);
        let size = link.stretch.to_cols_array().into_iter().fold(0.0, |most, entry| entry.abs().max(most));
        if !stretch.abs_diff_eq(link.stretch, SCALE_ROUNDING * size) {
            links.edited.insert(entity);
        }
        if has_moved || has_turned {
            link.follows_transform = is_driven;
            if glides {
                link.glide_to(entity, pose, &mut links.moving);
                links.aimed.push(entity);
            } else {
                (link.pose, link.previous) = (pose, pose);
            }
            if !is_driven && matches!(link.role, Role::Body(RigidBody::Dynamic | RigidBody::Kinematic)) {
                links.note_motion_edit(entity, *steps + 1);
            }
        }
    }
}

pub fn send_velocities(
    physics: ResMut<PhysicsWorld>,
    mut queries: ParamSet<(
        Query<
            (Entity, Ref<LinearVelocity>, Ref<AngularVelocity>),
            Or<(Changed<LinearVelocity>, Changed<AngularVelocity>)>,
        >,
        Query<(&mut LinearVelocity, &mut AngularVelocity), Without<RigidBodyDisabled>>,
    )>,
) {
    let PhysicsWorld { engine, links, errors, steps, .. } = physics.into_inner();
    // This is the last reader of the edits.
    let mut entities = std::mem::take(&mut links.edited);
    let own = [links.own_writes.received; 2];
    entities.extend(queries.p0().iter().filter(|it| [it.1.last_changed(), it.2.last_changed()] != own).map(|it| it.0));
    let mut velocities = queries.p1();
    for entity in entities {
        let (Some(link), Ok((mut linear, mut angular))) = (links.bodies.get_mut(&entity), velocities.get_mut(entity))
        else {
            continue;
        };
        let before = link.velocity;
        if before == [linear.0, angular.0] || link.is_character() {
            continue;
        }
        if link.role == Role::Body(RigidBody::Static) {
            (linear.0, angular.0) = default();
            continue;
        }
        if linear.0 != before[0] && errors.check(entity, engine.set_linear_velocity(link.handle, linear.0)).is_none() {
            linear.0 = before[0];
        }
        if angular.0 != before[1] && errors.check(entity, engine.set_angular_velocity(link.handle, angular.0)).is_none()
        {
            angular.0 = before[1];
        }
        (link.velocity, link.follows_transform) = ([linear.0, angular.0], false);
        links.note_motion_edit(entity, *steps + 1);
    }
    // A new velocity or kind cancels a kinematic target, and so does disabling.
    for entity in std::mem::take(&mut links.aimed) {
        let Some(link) = links.bodies.get(&entity) else { continue };
        if !link.follows_transform || engine.is_enabled(link.handle) == Ok(false) {
            errors.check(entity, engine.set_pose(link.handle, link.pose.translation, link.pose.rotation));
            links.note_motion_edit(entity, *steps + 1);
        }
    }
}

impl Links {
    /// `step` is the first that has the edit.
    fn note_motion_edit(&mut self, entity: Entity, step: u64) {
        let Some(link) = self.bodies.get_mut(&entity) else { return };
        let last = std::mem::replace(&mut link.edited_step, step);
        self.needs_wait |= last > 0 && last < step && step - last <= REWRITE_STEPS;
        self.edited_step = step;
        // Its next state must be written, even if that equals the last.
        self.slots.get_mut(link.handle.slot() as usize).into_iter().flatten().for_each(|(_, last)| *last = None);
    }
}
