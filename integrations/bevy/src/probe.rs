//! Lets characters meet the members of swarms. A character sees only the bodies that are read back, so a sensor around it
//! has the members nearby read back.

use crate::sync::{Links, Role, set_colliders};
use crate::{CharacterController, PhysicsWorld, world::entity_in};
use bevy::prelude::*;
use tumble3d::{ColliderDesc, SensorEvent, Shape};

/// The sensor's user data.
pub const PROBE: u64 = Entity::PLACEHOLDER.to_bits();
/// How far it reaches past the capsule, m: a fast fall, over the few steps by which a GPU's results are late.
const REACH: f32 = 1.0;

/// Gives each character a probe while there is any swarm.
pub fn send(physics: ResMut<PhysicsWorld>, characters: Query<Entity, With<CharacterController>>) {
    let PhysicsWorld { engine, links, errors, .. } = physics.into_inner();
    for link in characters.iter().filter_map(|entity| links.bodies.get(&entity)) {
        let Role::Character(character) = &link.role else { continue };
        let probe = (!links.swarms.is_empty()).then(|| {
            let (shape, middle) =
                (Shape::sphere(0.5 * character.height + REACH), character.up.normalize() * 0.5 * character.height);
            ColliderDesc::new(shape)
                .position(middle)
                .sensor()
                .layers(character.layers)
                .mask(character.mask)
                .user_data(PROBE)
        });
        if engine.colliders(link.handle).unwrap_or_default().iter().find(|it| it.user_data == PROBE) != probe.as_ref() {
            set_colliders(engine, link.handle, &[(Entity::PLACEHOLDER, probe)], errors);
        }
    }
}

impl Links {
    /// Returns whether the event is a probe's, and so is not for the game.
    pub(crate) fn take_probe_event(&mut self, event: &SensorEvent) -> bool {
        let other = match [event.sensor, event.visitor] {
            [probe, other] | [other, probe] if probe.collider_data == PROBE => other,
            _ => return false,
        };
        if event.entered && self.swarms.contains_key(&entity_in(other.body_data)) {
            *self.probed.entry(other.body).or_default() += 1;
            self.is_watch_current &= !self.watched.insert(other.body);
        } else if let Some(probes) = self.probed.get_mut(&other.body) {
            *probes -= 1;
            if *probes == 0 {
                self.probed.remove(&other.body);
                self.is_watch_current &= !self.watched.remove(&other.body);
            }
        }
        true
    }
}
