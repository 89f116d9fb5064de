//! Adds, changes and removes bodies and colliders, after their components have been edited.

use super::descs::{ColliderChange, set_colliders};
use super::hierarchy::Placement;
use super::links::Attachment;
use super::{BodyParts, ColliderParts, Hierarchy, Link, Pending, Role};
use crate::prelude::*;
use bevy::ecs::entity::EntityIndexMap;
use bevy::ecs::{entity_disabling::Disabled, system::SystemParam};
use bevy::math::Affine3A;
use bevy::prelude::*;

type BodyEdits = Or<(
    Changed<RigidBody>,
    Changed<Mass>,
    Changed<CenterOfMass>,
    Changed<GravityScale>,
    Changed<LinearDamping>,
    Changed<AngularDamping>,
    Changed<LockedAxes>,
    Added<RigidBodyDisabled>,
    Added<SleepingDisabled>,
    Changed<CharacterController>,
    Changed<Wheel>,
    Added<Swarm>,
)>;

type ColliderEdits = Or<(
    Changed<Collider>,
    Changed<ColliderDensity>,
    Changed<Friction>,
    Changed<Restitution>,
    Changed<RollingResistance>,
    Changed<SurfaceVelocity>,
    Changed<OneWay>,
    Changed<ColliderVolume>,
    Changed<CollisionLayers>,
    Added<Sensor>,
    Added<ColliderDisabled>,
    Added<CollisionEventsEnabled>,
    Added<CollidingEntities>,
)>;

pub fn note_edits(
    mut physics: ResMut<PhysicsWorld>,
    edited: Query<Entity, (Or<(BodyEdits, ColliderEdits)>, Allow<Disabled>)>,
) {
    physics.links.edited.extend(edited.iter());
}

#[derive(SystemParam)]
pub struct Components<'w, 's> {
    roles: Query<'w, 's, AnyOf<(&'static RigidBody, &'static CharacterController)>, (Without<Swarm>, Allow<Disabled>)>,
    bodies: Query<'w, 's, BodyParts>,
    colliders: Query<'w, 's, ColliderParts, Without<Swarm>>,
    pending: Query<'w, 's, (), (With<Pending>, Allow<Disabled>)>,
    sleeping: Query<'w, 's, (), (With<Sleeping>, Allow<Disabled>)>,
    hierarchy: Hierarchy<'w, 's>,
}

impl Components<'_, '_> {
    /// A character's own entity has only its capsule.
    fn collider(&self, entity: Entity) -> Option<&Collider> {
        self.colliders.get(entity).ok()?.collider.filter(|_| !matches!(self.roles.get(entity), Ok((_, Some(_)))))
    }

    /// The entity whose body a collider here would be part of.
    fn owner(&self, entity: Entity) -> Option<Entity> {
        let body = std::iter::once(entity).chain(self.hierarchy.ancestors(entity)).find(|&it| self.roles.contains(it));
        body.or_else(|| self.collider(entity).map(|_| entity))
    }

    fn role(&self, entity: Entity) -> Option<Role> {
        match self.roles.get(entity) {
            Ok((_, Some(character))) => {
                let layers = self.colliders.get(entity).ok()?.layers.copied().unwrap_or_default();
                // The engine cannot disable a character.
                self.bodies
                    .get(entity)
                    .ok()?
                    .is_enabled()
                    .then(|| Role::Character(character.desc(entity, layers).into()))
            }
            Ok((kind, None)) => kind.copied().map(Role::Body),
            Err(_) => (self.owner(entity) == Some(entity)).then_some(Role::Body(RigidBody::Static)),
        }
    }

    fn is_pending(&self, entity: Entity) -> bool {
        let mut entities = std::iter::once(entity).chain(self.hierarchy.children.iter_descendants(entity));
        !self.pending.is_empty() && entities.any(|it| self.pending.contains(it))
    }
}

pub fn send_edits(mut commands: Commands, physics: ResMut<PhysicsWorld>, components: Components) {
    let (physics, mut edited, mut next) = (physics.into_inner(), default(), 0);
    std::mem::swap(&mut edited, &mut physics.links.edited);
    edited.extend(physics.links.waiting.drain(..));
    let mut changes = EntityIndexMap::<Vec<ColliderChange>>::default();
    while let Some(&entity) = edited.get_index(next) {
        next += 1;
        edited.extend(components.hierarchy.children.get(entity).into_iter().flatten().copied());
        let role = components.role(entity);
        if physics.links.bodies.get(&entity).is_some_and(|link| !can_become(&link.role, role.as_ref())) {
            physics.remove(entity);
        }
        // The marker may also have come with a clone, or with a saved scene.
        let may_sleep = physics.links.bodies.contains_key(&entity) && role == Some(Role::Body(RigidBody::Dynamic));
        if !may_sleep && components.sleeping.contains(entity) {
            commands.entity(entity).try_remove::<Sleeping>();
        }
        if role.is_some() {
            changes.entry(entity).or_default();
        }
        let owner = components.owner(entity);
        // A body that was refused needs its other colliders too.
        edited.extend(owner.filter(|owner| !physics.links.bodies.contains_key(owner)));
        let owner = owner.filter(|_| components.collider(entity).is_some());
        if let Some(old) = physics.links.colliders.remove(&entity).filter(|old| Some(old.body) != owner) {
            changes.entry(old.body).or_default().push((entity, None));
        }
        if let Some(body) = owner {
            let path = components.hierarchy.path(entity, owner);
            physics.links.colliders.insert(entity, Attachment { body, path });
            let between = components.hierarchy.ancestors(entity).take_while(|&it| it != body && entity != body);
            physics.links.ancestors.extend(between);
            changes.entry(body).or_default().push((entity, None));
        }
    }
    for (entity, colliders) in changes {
        if let Some(role) = components.role(entity) {
            physics.send_body(entity, (role, edited.contains(&entity)), colliders, &components);
        }
    }
    // The wheels and the swarms read it too.
    physics.links.edited = edited;
}

/// Whether a body can take a new role, or must be replaced. Of a character, only the height can change.
fn can_become(old: &Role, new: Option<&Role>) -> bool {
    match (old, new) {
        (Role::Body(_), Some(Role::Body(_))) => true,
        (Role::Character(old), Some(Role::Character(new))) => {
            let mut resized = old.clone();
            resized.height = new.height;
            resized == *new
        }
        _ => false,
    }
}

impl PhysicsWorld {
    fn remove(&mut self, entity: Entity) {
        let Some(link) = self.links.bodies.remove(&entity) else { return };
        // The game may have removed it through the engine.
        _ = match link.role {
            Role::Body(_) => self.engine.remove_body(link.handle),
            Role::Character(_) => self.characters.remove(&mut self.engine, link.handle),
        };
        self.links.watch(link.handle, None);
        self.links.has_new_bodies = true;
    }

    /// `colliders` lists the entities that have joined the body, changed or left it. `is_edited` is about its own components.
    fn send_body(
        &mut self,
        entity: Entity,
        (role, is_edited): (Role, bool),
        mut colliders: Vec<ColliderChange>,
        components: &Components,
    ) {
        let Self { engine, characters, links, errors, steps, .. } = self;
        let old = links.bodies.get(&entity).map(|link| link.handle);
        let is_static = role == Role::Body(RigidBody::Static);
        if old.is_none() && !is_static && components.is_pending(entity) {
            return links.waiting.push(entity);
        }
        let (Ok(parts), Ok(shared)) = (components.bodies.get(entity), components.colliders.get(entity)) else { return };
        let Placement { pose, stretch, local, depth } =
            components.hierarchy.placement(entity, matches!(role, Role::Character(_)));
        links.ancestors.extend(components.hierarchy.ancestors(entity));
        for (part, desc) in &mut colliders {
            if let Some(attachment) = links.colliders.get(part).filter(|it| it.body == entity)
                && let (Some(collider), Ok(own)) = (components.collider(*part), components.colliders.get(*part))
            {
                *desc = errors
                    .check(*part, own.desc(*part, collider, &shared, Affine3A::from_mat3(stretch) * attachment.path));
            }
        }

        let handle = match (&role, old) {
            (&Role::Body(kind), Some(handle)) if !is_edited => {
                parts.spec(entity, kind).update_colliders(engine, handle, &colliders, errors);
                old
            }
            (&Role::Body(kind), Some(handle)) => {
                parts.spec(entity, kind).update(engine, handle, &colliders, errors);
                old
            }
            (&Role::Body(kind), None) => parts.spec(entity, kind).add(engine, pose, &colliders, errors),
            (Role::Character(desc), Some(handle)) => {
                errors.check(entity, characters.set_height(handle, desc.height));
                old
            }
            (Role::Character(desc), None) => {
                errors.check(entity, characters.add(engine, desc.clone().position(pose.translation)))
            }
        };
        let Some(handle) = handle else { return };
        if let (Role::Character(_), Ok([capsule, ..])) = (&role, engine.colliders(handle)) {
            let capsule = shared.with_surface(entity, &shared, capsule.clone());
            errors.check(entity, engine.colliders_of(handle).and_then(|all| engine.set_collider(all[0], capsule)));
            // The capsule has the entity's user data, as any earlier `Collider` of the entity had.
            colliders.retain(|&(part, _)| part != entity);
            set_colliders(engine, handle, &colliders, errors);
        }

        links.has_new_bodies |= old.is_none();
        links.edited_step = *steps + 1;
        links.watch(handle, (!is_static).then_some(entity));
        let link = links.bodies.entry(entity).or_insert_with(|| Link {
            handle,
            role: role.clone(),
            pose,
            previous: pose,
            stretch,
            local,
            shown: local,
            depth,
            velocity: default(),
            edited_step: 0,
            follows_transform: false,
            is_asleep: false,
            is_moving: false,
            is_late: false,
        });
        let is_new_kind = matches!((&link.role, &role), (Role::Body(old), Role::Body(new)) if old != new);
        if is_new_kind && is_static {
            // A GPU may be ahead of the `Transform`, and a static body is never read back.
            errors.check(entity, engine.set_pose(handle, link.pose.translation, link.pose.rotation));
        }
        if is_static || !parts.is_enabled() {
            // The engine has stopped it, so its velocity components must be sent again when it goes on.
            (link.velocity, link.edited_step) = (default(), *steps + 1);
        }
        link.follows_transform &= !is_new_kind;
        link.is_asleep &= !is_new_kind;
        (link.role, link.stretch, link.depth) = (role, stretch, depth);
    }
}
