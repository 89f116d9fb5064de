//! Puts islands to sleep, at the end of the finish phase. The GPU version is `shaders/islands/sleep.wgsl`.
//!
//! An island is a set of dynamic bodies connected by constraints. It sleeps as a whole, once all of them are at rest.

use super::wake::Wake;
use crate::cpu::{Step, constraints::Constraints, narrow_phase::Contacts};
use crate::state::*;
use glam::Vec3;

/// Both fields are indexed by solver index.
#[derive(Default)]
pub struct Islands {
    forest: Forest,
    /// At a root: the votes of its island, such as `RESTLESS`.
    votes: Vec<u32>,
}

/// Union-find over solver indices. A parent has a lower index than its children, and a root is its own parent.
#[derive(Default)]
pub struct Forest {
    parents: Vec<u32>,
}

/// A body's `sleep_timer` after it `moved` in a step. A moving body that touches nothing stays awake, to keep its momentum.
pub fn sleep_timer_after(
    step: Step<'_>,
    body: &Body,
    velocity: &Velocity,
    speed_before: f32,
    moved: &Spatial,
    (links, is_in_fluid): (usize, bool),
) -> f32 {
    if velocity.sleep_timer == SLEEP_NOW && step.settings.sleep && body.sleep_speed > 0.0 {
        return SLEEP_NOW;
    }
    let floats = is_in_fluid && velocity.linear.length() < FLOAT_SLEEP_FRACTION * body.sleep_speed;
    let (time_step, travel) = (step.settings.time_step, moved.linear.length() + moved.angular.length() * body.reach);
    if !step.settings.sleep
        || travel >= body.sleep_speed * TIME_TO_SLEEP
        || !(links > 0 || floats || velocity.is_still())
    {
        return 0.0;
    }
    let speeds_up = velocity.linear.length() - speed_before > MIN_ACCELERATION * time_step;
    // A jointed body must not speed up at all: a long pendulum seems at rest for a while at each end of its swing.
    if travel >= body.sleep_speed * time_step || (speeds_up && body.jointed != 0) {
        return TINY;
    }
    velocity.sleep_timer.max(2.0 * TINY) + if speeds_up { 0.0 } else { time_step }
}

impl Islands {
    pub fn run(&mut self, step: Step<'_>, motion: &mut Motion, wake: &Wake, contacts: &Contacts, joints: &Constraints) {
        let is_due = step.finds_islands(motion);
        let asks = |&slot: &u32| motion.velocities[slot as usize].sleep_timer == SLEEP_NOW;
        if !is_due && !wake.slots.iter().skip(1).any(asks) {
            return;
        }
        let next = stamp(motion.steps + 1);
        let Motion { poses, previous, velocities, sleep_tests, .. } = motion;
        self.forest.reset(wake.slots.len());
        self.votes.clear();
        self.votes.resize(wake.slots.len(), 0);
        let touches = contacts.starting_at(step, 0).map(|(m, _)| ([m.body_a, m.body_b], keeps_awake(m)));
        let edges = joints.island_edges().map(|edge| (edge.bodies, edge.is_running));
        for (bodies, is_running) in touches.chain(edges) {
            let dynamic = bodies.map(|body| step.model.is_dynamic(body));
            let bodies = bodies.map(|body| body as usize);
            // A body that a conveyor, a motor or a kinematic body drives stays awake, however slowly it moves.
            let moves = |side: usize| !dynamic[side] && velocities.get(bodies[side]).is_some_and(|it| it.rest == next);
            if is_running || moves(0) || moves(1) {
                let driven = bodies[usize::from(!dynamic[0])];
                self.votes[wake.indices[driven] as usize] = RESTLESS | MOVES;
                velocities[driven].sleep_timer *= f32::from(!is_due);
            }
            if dynamic == [true; 2] {
                self.forest.join(bodies.map(|body| wake.indices[body]));
            }
        }

        for (index, &slot) in (0..).zip(&wake.slots).skip(1).filter(|(_, slot)| step.owns(**slot)) {
            let root = self.forest.root(index);
            let (body, pose, sleep_timer) =
                (&step.model.bodies[slot as usize], &poses[slot as usize], velocities[slot as usize].sleep_timer);
            let anchor = &mut sleep_tests[slot as usize];
            let strays = anchor.offset_to(pose).length() > body.sleep_speed * TIME_TO_SLEEP
                || turn_between(anchor.rotation, pose.rotation) > STAY_TURN;
            if is_due {
                anchor.time += SLEEP_INTERVAL as f32 * step.settings.time_step;
                *anchor = if sleep_timer <= 0.0 || strays { SleepTest::at(pose) } else { *anchor };
            }
            let is_restless = sleep_timer < TIME_TO_SLEEP && anchor.time < STAY_TIME;
            let vote = RESTLESS * u32::from(is_restless) + ASKS_TO_SLEEP * u32::from(sleep_timer == SLEEP_NOW);
            self.votes[root as usize] |= vote | (MOVES * u32::from(sleep_timer <= TINY)) | self.votes[index as usize];
        }
        for (index, &slot) in (0..).zip(&wake.slots).skip(1).filter(|(_, slot)| step.owns(**slot)) {
            let (root, slot) = (self.forest.root(index) as usize, slot as usize);
            let (votes, has_asked) = (self.votes[root], velocities[slot].sleep_timer == SLEEP_NOW);
            if (votes & RESTLESS != 0 || !is_due) && votes & (ASKS_TO_SLEEP | MOVES) != ASKS_TO_SLEEP {
                velocities[slot].sleep_timer *= f32::from(!has_asked);
            } else {
                // A body that was put to sleep stays where it was then.
                poses[slot] = if has_asked { previous[slot] } else { poses[slot] };
                (velocities[slot], previous[slot]) =
                    (Velocity { rest: ASLEEP + wake.slots[root], ..Velocity::ZERO }, poses[slot]);
            }
        }
    }
}

/// Whether a contact is a conveyor, or is still pushing its bodies out of each other, which may be too slow to count as motion.
fn keeps_awake(manifold: &Manifold) -> bool {
    manifold.surface != Vec3::ZERO || manifold.hidden_depth > LINEAR_SLOP * manifold.margin
}

impl Forest {
    pub fn reset(&mut self, indices: usize) {
        self.parents.clear();
        self.parents.extend(0..indices as u32);
    }

    pub fn bytes(&self) -> u64 {
        crate::memory::bytes_of(&self.parents)
    }

    pub fn join(&mut self, indices: [u32; 2]) {
        let [a, b] = indices.map(|index| self.root(index));
        self.parents[a.max(b) as usize] = a.min(b);
    }

    pub fn root(&mut self, mut index: u32) -> u32 {
        while self.parents[index as usize] != index {
            let grandparent = self.parents[self.parents[index as usize] as usize];
            (self.parents[index as usize], index) = (grandparent, grandparent);
        }
        index
    }
}
