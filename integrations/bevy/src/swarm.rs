//! Many bodies on one entity.

use crate::sync::{BodyParts, ColliderParts, Pending};
use crate::{PhysicsWorld, RigidBody, world::Errors, world::clone_as_default};
use bevy::math::Affine3A;
use bevy::platform::collections::HashSet;
use bevy::prelude::*;
use tumble3d::BodyHandle;

/// Any number of alike dynamic bodies that have no entities, and whose poses are read back only near a character.
///
/// Each member has this entity's [`Collider`](crate::Collider), and its other body and collider components, such as `Friction`,
/// `Mass` or `CollisionLayers`. Its `Transform` does not count. Despawning the entity removes them all.
///
/// ```
/// # use {bevy::prelude::*, bevy_tumble3d::prelude::*};
/// fn hail(mut commands: Commands) {
///     let positions = (0..100_000).map(|i| Vec3::new((i % 100) as f32, (i / 10_000) as f32 + 5.0, (i / 100 % 100) as f32));
///     commands.spawn((Swarm::new(positions), Collider::sphere(0.2)));
/// }
/// ```
#[derive(Component, Reflect, Debug, Default)]
#[reflect(Component, Default)]
#[component(clone_behavior = Custom(clone_as_default::<Self>))]
pub struct Swarm {
    /// The members to add in the next tick.
    queued: Vec<SwarmBody>,
    #[reflect(ignore)]
    leaving: HashSet<BodyHandle>,
    #[reflect(ignore)]
    members: Vec<BodyHandle>,
    /// The number of first members that have not changed since they were last drawn.
    #[reflect(ignore)]
    pub(crate) unchanged: usize,
}

/// A member's initial state, in world space. A position converts into one at rest.
#[derive(Reflect, Debug, Clone, Copy, PartialEq, Default)]
pub struct SwarmBody {
    /// Its origin, m.
    pub position: Vec3,
    /// Its orientation.
    pub rotation: Quat,
    /// Its velocity, m/s.
    pub linear_velocity: Vec3,
    /// Its angular velocity, rad/s.
    pub angular_velocity: Vec3,
}

impl From<Vec3> for SwarmBody {
    fn from(position: Vec3) -> Self {
        Self { position, ..default() }
    }
}

impl Swarm {
    /// A swarm that starts with these members.
    pub fn new(bodies: impl IntoIterator<Item = impl Into<SwarmBody>>) -> Self {
        Self { queued: bodies.into_iter().map(Into::into).collect(), ..default() }
    }

    /// Adds members in the next tick.
    pub fn spawn(&mut self, bodies: impl IntoIterator<Item = impl Into<SwarmBody>>) {
        self.queued.extend(bodies.into_iter().map(Into::into));
    }

    /// Removes a member in the next tick. Any other handle is ignored.
    pub fn despawn(&mut self, member: BodyHandle) {
        self.leaving.insert(member);
    }

    /// Removes all members in the next tick, and forgets those that were about to be added.
    pub fn clear(&mut self) {
        self.queued.clear();
        self.leaving.extend(&self.members);
    }

    /// The members, oldest first. With these, [`PhysicsWorld`] pushes, moves or reads single members.
    pub fn members(&self) -> &[BodyHandle] {
        &self.members
    }
}

pub(crate) fn plugin(app: &mut App) {
    app.add_observer(|it: On<Remove<Swarm>>, physics: ResMut<PhysicsWorld>| {
        let PhysicsWorld { engine, links, .. } = physics.into_inner();
        links.swarms.remove(&it.entity).into_iter().flatten().for_each(|body| _ = engine.remove_body(body));
    });
}

pub(crate) fn send(
    physics: ResMut<PhysicsWorld>,
    mut swarms: Query<(Entity, &mut Swarm, BodyParts, ColliderParts), Without<Pending>>,
) {
    let PhysicsWorld { engine, links, errors, .. } = physics.into_inner();
    for (entity, mut swarm, body, parts) in &mut swarms {
        let is_edited = links.edited.contains(&entity);
        if !is_edited && !swarm.is_changed() {
            continue;
        }
        let Swarm { queued, leaving, members, unchanged } = &mut *swarm;
        let (leaving, known) = (std::mem::take(leaving), links.swarms.entry(entity).or_default());
        if members.is_empty() {
            // The game may have assigned a new swarm to the component.
            known.iter().for_each(|&body| _ = engine.remove_body(body));
        }
        if !leaving.is_empty()
            && let Some(first) = members.iter().position(|it| leaving.contains(it))
        {
            *unchanged = first.min(*unchanged);
            members.extract_if(first.., |it| leaving.contains(it)).for_each(|body| _ = engine.remove_body(body));
        }

        // A mistake in the components would otherwise be reported for every member.
        let mut own_errors = Errors::default();
        let collider = own_errors.check(entity, parts.collider.ok_or("a Swarm needs a Collider"));
        let collider =
            collider.and_then(|it| own_errors.check(entity, parts.desc(entity, it, &parts, Affine3A::IDENTITY)));
        let spec = body.spec(entity, RigidBody::Dynamic);
        if collider.is_some() {
            let colliders = [(entity, collider)];
            if is_edited {
                members.iter().for_each(|&member| spec.update(engine, member, &colliders, &mut own_errors));
            }
            for SwarmBody { position, rotation, linear_velocity, angular_velocity } in std::mem::take(queued) {
                let Some(member) = spec.add(engine, Isometry3d::new(position, rotation), &colliders, &mut own_errors)
                else {
                    continue;
                };
                if [linear_velocity, angular_velocity] != [Vec3::ZERO; 2] {
                    own_errors.check(entity, engine.set_linear_velocity(member, linear_velocity));
                    own_errors.check(entity, engine.set_angular_velocity(member, angular_velocity));
                }
                members.push(member);
            }
        }
        errors.0.extend(own_errors.0.into_iter().next());
        known.clone_from(members);
    }
}
