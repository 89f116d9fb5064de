//! Lets islands fall asleep, at the end of the finish phase. `shaders/islands/sleep.wgsl` is its twin.
//!
//! An island is the dynamic bodies that constraints join. It falls asleep as one, once all of them have been calm.

use crate::cpu::narrow_phase::Contacts;
use crate::cpu::{Lists, Step};
use crate::state::constants::*;
use crate::state::{Anchor, Body, Motion, Notice, Spatial, Velocity, stamp, turn_between};
use glam::Vec3;

/// Both lists are by the places of the solver's bodies.
#[derive(Default)]
pub struct Islands {
    forest: Forest,
    restless: Vec<bool>,
}

/// For each place, a body of the same island with a lower place, or the body itself.
#[derive(Default)]
pub struct Forest {
    parents: Vec<u32>,
}

/// A body's `calm` after a step in which it moved and turned this far. One that touches nothing keeps its momentum.
pub fn calm_after(
    step: Step<'_>,
    body: &Body,
    velocity: &Velocity,
    speed_before: f32,
    moved: &Spatial,
    links: usize,
) -> f32 {
    let (time_step, shift) = (step.settings.time_step, moved.linear.length());
    if !step.settings.sleep || shift >= body.slow_speed * time_step || !(links > 0 || velocity.is_still()) {
        return 0.0;
    }
    let is_calm = shift + moved.angular.length() * body.reach < body.calm_speed * time_step;
    let gain = velocity.linear.length() - speed_before;
    let gathers = gain > LEAST_PULL * time_step;
    // A long pendulum is calm for a while at each end of its swing.
    if is_calm && velocity.calm >= DROWSY && !(gathers && body.jointed != 0) {
        return velocity.calm + time_step;
    }
    if gathers {
        return velocity.calm.min(DROWSY);
    }
    if !is_calm && links > 1 && gain < -SWING_PULL * time_step {
        return DROWSY;
    }
    (velocity.calm + time_step * if is_calm { CALM_HASTE } else { 1.0 }).min(DROWSY)
}

impl Islands {
    pub fn run(
        &mut self,
        step: Step<'_>,
        motion: &mut Motion,
        Lists { wake, ties, .. }: Lists<'_>,
        contacts: &Contacts,
        breaks: &[Notice],
    ) {
        if !step.finds_islands(motion) {
            return;
        }
        let next = stamp(motion.steps + 1);
        let Motion { poses, previous, velocities, anchors, .. } = motion;
        self.forest.reset(wake.slots.len());
        let touches = contacts.starting_at(0).map(|(m, _)| ([m.body_a, m.body_b], m.surface != Vec3::ZERO));
        let broken = breaks.iter().map(|notice| (step.model.joints[notice.a as usize].bodies(), true));
        for (bodies, is_running) in touches.chain(ties.all().map(|tie| (tie.bodies, tie.is_running))).chain(broken) {
            let dynamic = bodies.map(|body| step.model.is_dynamic(body));
            let bodies = bodies.map(|body| body as usize);
            // What a conveyor, a motor or a kinematic body moves, however slowly, stays awake.
            let moves = |side: usize| !dynamic[side] && velocities.get(bodies[side]).is_some_and(|it| it.rest == next);
            if is_running || moves(0) || moves(1) {
                velocities[bodies[usize::from(!dynamic[0])]].calm = 0.0;
            }
            if dynamic == [true; 2] {
                self.forest.join(bodies.map(|body| wake.places[body]));
            }
        }

        self.restless.clear();
        self.restless.resize(wake.slots.len(), false);
        for (place, &slot) in (0..).zip(&wake.slots).skip(1) {
            let root = self.forest.root(place);
            let (body, pose, calm) =
                (&step.model.bodies[slot as usize], &poses[slot as usize], velocities[slot as usize].calm);
            let anchor = &mut anchors[slot as usize];
            let way = pose.position.distance(anchor.position) / (body.slow_speed * STAY_WAY).max(TINY);
            let stray = way.max(turn_between(anchor.rotation, pose.rotation) / STAY_TURN).max(1.0);
            anchor.time += SLEEP_INTERVAL as f32 * step.settings.time_step;
            if calm < DROWSY || stray > if body.jointed == 0 { STAY_LEEWAY } else { 1.0 } {
                *anchor = Anchor { position: pose.position, time: 0.0, rotation: pose.rotation };
            }
            self.restless[root as usize] |= calm < DROWSY + CALM_TIME && anchor.time < STAY_TIME * stray;
        }
        for (place, &slot) in (0..).zip(&wake.slots).skip(1) {
            let (root, slot) = (self.forest.root(place) as usize, slot as usize);
            if !self.restless[root] {
                (velocities[slot], previous[slot]) =
                    (Velocity { rest: ASLEEP + wake.slots[root], ..Velocity::ZERO }, poses[slot]);
            }
        }
    }
}

impl Forest {
    pub fn reset(&mut self, places: usize) {
        self.parents.clear();
        self.parents.extend(0..places as u32);
    }

    pub fn join(&mut self, places: [u32; 2]) {
        let [a, b] = places.map(|place| self.root(place));
        self.parents[a.max(b) as usize] = a.min(b);
    }

    pub fn root(&mut self, mut place: u32) -> u32 {
        while self.parents[place as usize] != place {
            let grandparent = self.parents[self.parents[place as usize] as usize];
            (self.parents[place as usize], place) = (grandparent, grandparent);
        }
        place
    }
}
