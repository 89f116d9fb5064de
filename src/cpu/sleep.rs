//! Lets islands fall asleep, at the end of the finish phase. `shaders/sleep.wgsl` is its twin.
//!
//! An island is the dynamic bodies that constraints join. It falls asleep as one, once all of them have been calm.

use super::Step;
use super::contacts::Contacts;
use super::wake::Wake;
use crate::state::constants::*;
use crate::state::{Motion, Velocity, stamp};
use glam::Vec3;

/// Both lists are by the places of the solver's bodies.
#[derive(Default)]
pub struct Islands {
    /// A body of the same island with a lower place, or the body itself.
    parents: Vec<u32>,
    restless: Vec<bool>,
}

impl Islands {
    pub fn run(&mut self, step: Step<'_>, motion: &mut Motion, wake: &Wake, contacts: &Contacts) {
        if !step.settings.sleep || !motion.steps.is_multiple_of(SLEEP_INTERVAL.into()) {
            return;
        }
        let next = stamp(motion.steps + 1);
        let Motion { poses, previous, velocities, .. } = motion;
        self.parents.clear();
        self.parents.extend(0..wake.slots.len() as u32);
        for manifold in contacts.starting_at(0) {
            let bodies = [manifold.body_a, manifold.body_b].map(|body| body as usize);
            let dynamic = bodies.map(|body| step.model.bodies[body].kind == DYNAMIC);
            // What a conveyor or a kinematic body moves, however slowly, stays awake.
            let driven = (0..2).any(|side| !dynamic[side] && velocities[bodies[side]].rest == next);
            if driven || manifold.surface != Vec3::ZERO {
                velocities[bodies[usize::from(!dynamic[0])]].calm = 0.0;
            }
            if dynamic == [true; 2] {
                let [a, b] = bodies.map(|body| self.root(wake.places[body]));
                self.parents[a.max(b) as usize] = a.min(b);
            }
        }

        self.restless.clear();
        self.restless.resize(wake.slots.len(), false);
        for (place, &slot) in (0..).zip(&wake.slots).skip(1) {
            let root = self.root(place);
            self.restless[root as usize] |= velocities[slot as usize].calm < CALM_TIME;
        }
        for (place, &slot) in (0..).zip(&wake.slots).skip(1) {
            let (root, slot) = (self.root(place) as usize, slot as usize);
            if !self.restless[root] {
                (velocities[slot], previous[slot]) =
                    (Velocity { rest: ASLEEP + wake.slots[root], ..Velocity::ZERO }, poses[slot]);
            }
        }
    }

    fn root(&mut self, mut place: u32) -> u32 {
        while self.parents[place as usize] != place {
            let grandparent = self.parents[self.parents[place as usize] as usize];
            (self.parents[place as usize], place) = (grandparent, grandparent);
        }
        place
    }
}
