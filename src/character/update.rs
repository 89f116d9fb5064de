//! One character's update: ride the ground, depenetrate, walk, fall, and apply forces to the bodies that it touches.

use super::clip::clip;
use super::loads::Load;
use super::mover::Mover;
use super::obstacles::Obstacles;
use super::support::Support;
use super::{Character, Impact};
use crate::limits;
use crate::query::prediction::Prediction;
use glam::DVec3;

/// The maximum horizontal acceleration that dynamic ground gives a character, m/s². Beyond it the feet slip; otherwise
/// a ball that is kicked from under them would take the character along. It also brakes a character that has been hit.
const MAX_TRACTION: f64 = 15.0;

/// The state that persists from one update to the next.
#[derive(Debug, Clone, Copy, Default)]
pub struct State {
    pub center: DVec3,
    pub velocity: DVec3,
    pub support: Option<Support>,
    /// The ground's velocity under it, or in the air its horizontal `flight`. `None` before its first move.
    pub carried: Option<DVec3>,
    /// Its ballistic velocity in the air, or the velocity at which it slides after a hit. The walking input adds to it.
    pub flight: DVec3,
    /// The downward speed of its mass on dynamic ground. See [`Character::weight_on`].
    pub sinking: f64,
    /// It has just been added or teleported, and has yet to look for ground.
    pub fresh: bool,
    pub impact: Option<Impact>,
}

impl State {
    pub fn at(center: DVec3) -> Self {
        Self { center, fresh: true, ..Self::default() }
    }
}

pub struct Outcome {
    pub state: State,
    pub loads: Vec<Load>,
    /// Its rise onto a dynamic body, applied as a teleport. A straight path would cut that body's edge and shove it. After
    /// a hit, its body also starts further back, so that it has the new velocity for the whole step.
    pub hop: Option<DVec3>,
    /// Whether it now takes its wanted height.
    pub resizes: bool,
}

impl Character {
    /// The state to start from. A newly placed character first finds its ground, which may be a moving platform.
    pub(super) fn initial_state(&self, obstacles: Obstacles<'_>) -> State {
        if !self.state.fresh {
            return self.state;
        }
        let mut mover = Mover::new(obstacles, self.state.center);
        mover.depenetrate(None);
        let feet = mover.feet_height();
        mover.snap_to_ground(feet - self.dims.skin - self.dims.snap, feet + self.dims.step_height, 0.0);
        State { center: mover.center, support: mover.support, ..State::default() }
    }

    /// The displacement by which the ground carries the character in the next step.
    pub(super) fn carry(&self, prediction: &Prediction<'_>, state: &State) -> DVec3 {
        let Some(Support { owner, .. }) = state.support else { return DVec3::ZERO };
        // The centre of the round foot keeps its distance from the ground however the ground rotates.
        let foot = state.center - self.dims.up * self.dims.capsule.half_height;
        let ride = owner.placement.zip(prediction.course(owner.collider.body)).map(|(last, course)| {
            // Measuring from the ground's last predicted pose corrects prediction errors, so they never accumulate.
            let foot = if self.covers(&course) { last.to_world(course.body.center.as_dvec3()) } else { foot };
            let anchor = last.to_local(foot);
            let error = course.start.to_world(anchor).distance(foot);
            let was_teleported = error > self.dims.capsule.radius * (1.0 + prediction.lag);
            if was_teleported { DVec3::ZERO } else { course.end.to_world(anchor) - foot }
        });
        let carry = ride.unwrap_or_default() + owner.belt * prediction.time_step;
        let Some(last) = state.carried.filter(|_| owner.dynamic) else { return carry };
        let change = self.dims.horizontal(carry - last * prediction.time_step);
        carry - change + change.clamp_length_max(MAX_TRACTION * prediction.time_step.powi(2))
    }

    /// A bound per axis on how far it moves in one update, beyond its ground's carry and any depenetration.
    pub(super) fn range(&self, state: &State, gravity: DVec3, time_step: f64) -> DVec3 {
        let dims = &self.dims;
        let speed = state.flight.length() + self.jump + self.pull(gravity).abs() * time_step;
        let (walk, flight) = (self.walk.length() * time_step, speed * time_step);
        let climb = dims.step_height.max(dims.snap) + dims.rise_over(walk) + self.growth().max(0.0);
        2.0 * walk + flight + dims.skin + climb * dims.up.abs()
    }

    fn growth(&self) -> f64 {
        f64::from(self.wanted_height - self.height)
    }

    /// The downward acceleration of gravity, m/s².
    fn pull(&self, gravity: DVec3) -> f64 {
        -self.dims.height_of(gravity) * f64::from(self.desc.gravity_scale)
    }

    pub(super) fn advance(&self, obstacles: Obstacles<'_>, last: &State, gravity: DVec3) -> Outcome {
        let (dims, prediction, pull) = (&self.dims, obstacles.prediction, self.pull(gravity));
        let (time_step, carried) = (prediction.time_step, obstacles.carry / prediction.time_step);
        let mut mover = Mover::new(obstacles, last.center);
        // Moving ground is at its end pose already, so it must not block the carry. A conveyor's static rails do.
        let rides = |body| obstacles.ground == Some(body) && prediction.course(body).is_some();
        mover.slide(obstacles.carry, |hit| !rides(hit.owner.collider.body), |_| false);
        mover.depenetrate(obstacles.ground);

        let (mut flight, mut slide) = (last.flight, DVec3::ZERO);
        if last.support.is_some() {
            (flight, slide) = (carried, flight - flight.clamp_length_max(MAX_TRACTION * time_step));
        }
        let impact = self.impact(obstacles, last.center, flight + slide);
        let kick = impact.map_or(DVec3::ZERO, |(impact, _)| impact.impulse.as_dvec3() / f64::from(self.desc.mass));
        let time = impact.map_or(0.0, |(_, time)| time);
        flight += slide + kick;
        if let Some(support) = last.support {
            (flight, slide) = (flight + self.jump * dims.up, slide + kick);
            let stays = self.jump == 0.0 && pull >= 0.0;
            mover.support = stays.then_some(Support { point: support.point + obstacles.carry, ..support });
        }
        // A jump takes the slide into its flight.
        let slid = if mover.support.is_some() { slide * time_step - kick * time } else { DVec3::ZERO };
        if slid != DVec3::ZERO {
            let walls = mover.walk(slid);
            slide = clip(
                slide,
                &walls.iter().map(|wall| dims.horizontal(wall.normal).normalize_or_zero()).collect::<Vec<_>>(),
            );
        }
        let before = mover.center;
        let walls = mover.walk(self.walk * time_step);
        let rise = dims.height_of(mover.center - before);
        let mut sinking = if last.support.is_some() { last.sinking } else { -dims.height_of(flight) };
        if mover.support.is_none() {
            let mean = flight - 0.5 * pull * time_step * dims.up;
            // In the update in which it leaves the ground, the ground's carry has been applied already.
            let motion = (mean - carried) * time_step - kick * time - slid;
            let normals = if dims.height_of(motion) <= 0.0 && pull >= 0.0 {
                // Move horizontally first, or landing on a platform would lose some of their shared motion.
                let walls = mover.slide(dims.horizontal(motion), |_| true, |_| false);
                [walls, mover.fall(motion - dims.horizontal(motion), mover.feet_height() + dims.step_height)].concat()
            } else {
                mover.slide(motion, |_| true, |_| false)
            };
            flight = clip(flight - pull * time_step * dims.up, &normals).clamp_length_max(limits::MAX_SPEED.into());
        }

        let Mover { center, support, .. } = mover;
        let resizes =
            self.growth() < 0.0 || self.growth() > 0.0 && mover.advance(self.growth() * dims.up, |_| true).is_none();
        let mut loads = self.push(prediction, center, &walls, self.walk + carried);
        // A character cannot push along the body that it stands on.
        loads.retain(|load| support.is_none_or(|support| support.owner.collider.body != load.body));
        sinking += pull * time_step;
        let weight = support.and_then(|support| self.weight_on(prediction, &support, &mut sinking));
        loads.extend(weight);
        let state = State {
            center,
            velocity: (center - last.center) / time_step,
            support,
            carried: Some(if last.support.is_some() { carried } else { dims.horizontal(flight) }),
            flight: if support.is_some() { slide } else { flight },
            sinking: if weight.is_some() { sinking } else { 0.0 },
            fresh: false,
            impact: impact.map(|(impact, _)| impact),
        };
        let hop = if weight.is_some() && rise > dims.skin { rise * dims.up } else { DVec3::ZERO } - kick * time;
        Outcome { state, loads, resizes, hop: Some(hop).filter(|&hop| hop != DVec3::ZERO) }
    }
}
