//! Takes in the bodies' new states.

use super::{Links, Role};
use crate::prelude::*;
use bevy::prelude::*;

pub fn receive(
    mut commands: Commands,
    physics: ResMut<PhysicsWorld>,
    mut velocities: Query<(&mut LinearVelocity, &mut AngularVelocity)>,
) {
    let PhysicsWorld { engine, links, .. } = physics.into_inner();
    let Links { bodies, slots, received, edited_step, moving, .. } = links;
    let is_still = engine.stats().awake == 0;
    if is_still && received.1 && received.0 >= *edited_step {
        return;
    }
    let Some(latest) = engine.latest() else { return };
    *received = (latest.step(), is_still);
    for (handle, state) in latest.bodies() {
        let Some(Some((entity, last))) = slots.get_mut(handle.slot() as usize) else { continue };
        if *last == Some(state) {
            continue;
        }
        let entity = *entity;
        let link = bodies.get_mut(&entity).filter(|link| link.handle == handle && link.edited_step <= latest.step());
        let Some(link) = link.filter(|link| matches!(link.role, Role::Body(_))) else { continue };
        *last = Some(state);
        let pose = Isometry3d::new(state.position, state.rotation);
        if pose != link.pose && !link.follows_transform {
            link.glide_to(entity, pose, moving);
        }
        let velocity = [state.linear_velocity, state.angular_velocity];
        if velocity != link.velocity
            && let Ok((mut linear, mut angular)) = velocities.get_mut(entity)
        {
            linear.set_if_neq(LinearVelocity(velocity[0]));
            angular.set_if_neq(AngularVelocity(velocity[1]));
            link.velocity = velocity;
        }
        match (std::mem::replace(&mut link.is_asleep, state.asleep), state.asleep) {
            (false, true) => _ = commands.entity(entity).try_insert(Sleeping),
            (true, false) => _ = commands.entity(entity).try_remove::<Sleeping>(),
            _ => {}
        }
    }
}
