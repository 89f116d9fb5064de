//! Takes in the bodies' new states.

use super::{Links, Role};
use crate::prelude::*;
use bevy::ecs::system::SystemChangeTick;
use bevy::prelude::*;

/// Move events cost about this many times as much for a body as reading it does.
const EVENT_COST: usize = 6;

impl PhysicsWorld {
    /// While most bodies sleep, a list of the others is cheaper than reading them all. On a GPU it would be read back.
    pub(crate) fn choose_tracking(&mut self) {
        self.links.tracks_moves =
            !self.backend().is_gpu() && EVENT_COST * self.stats().awake < self.links.watched.len();
        self.engine.track_moves(self.links.tracks_moves);
    }
}

pub fn receive(
    mut commands: Commands,
    physics: ResMut<PhysicsWorld>,
    mut components: Query<(&mut Transform, &mut LinearVelocity, &mut AngularVelocity)>,
    ticks: SystemChangeTick,
) {
    let PhysicsWorld { engine, links, events, steps, has_stepped, .. } = physics.into_inner();
    *events = engine.take_events();
    let is_still = engine.stats().awake == 0;
    if is_still && links.received.1 && links.received.0 >= links.edited_step {
        return;
    }
    let has_moves = links.tracks_moves && *has_stepped;
    let latest = if has_moves { None } else { engine.latest() };
    let Some(step) = latest.as_ref().map(|it| it.step()).or(has_moves.then_some(*steps)) else { return };
    if step > links.received.0 {
        links.previous_step = links.received.0;
        links.forget_late_states();
    }
    links.received = (step, is_still);
    let listed = events.moves().iter().map(|it| it.body).chain(events.faults().iter().map(|it| it.body));
    let listed = listed.take_while(|_| has_moves).filter_map(|body| Some((body, engine.body(body).ok()?)));
    let lists_moves = links.eases || !links.ancestors.is_empty();
    let Links { bodies, slots, moving, own_writes, .. } = links;
    own_writes.received = ticks.this_run();
    for (handle, state) in latest.iter().flat_map(|it| it.bodies()).chain(listed) {
        let Some(Some((entity, last))) = slots.get_mut(handle.slot() as usize) else { continue };
        if *last == Some(state) {
            continue;
        }
        let entity = *entity;
        let link = bodies.get_mut(&entity).filter(|link| link.handle == handle && link.edited_step <= step);
        let Some(link) = link.filter(|link| matches!(link.role, Role::Body(_))) else { continue };
        *last = Some(state);
        let Ok((mut transform, mut linear, mut angular)) = components.get_mut(entity) else { continue };
        let pose = Isometry3d::new(state.position, state.rotation);
        if pose != link.pose && !link.follows_transform {
            link.arrive(entity, pose, &mut transform, lists_moves.then_some(moving));
            link.is_late = lists_moves && step < *steps;
            own_writes.mixed.extend((*transform != link.local).then_some(entity));
        }
        let velocity = [state.linear_velocity, state.angular_velocity];
        if velocity != link.velocity {
            (linear.0, angular.0, link.velocity) = (velocity[0], velocity[1], velocity);
        }
        match (std::mem::replace(&mut link.is_asleep, state.asleep), state.asleep) {
            (false, true) => _ = commands.entity(entity).try_insert(Sleeping),
            (true, false) => _ = commands.entity(entity).try_remove::<Sleeping>(),
            _ => {}
        }
    }
}
