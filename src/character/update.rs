//! One character's update: it is carried, gets clear, walks, falls, and loads what it touches.

use super::Character;
use super::clip::clip;
use super::footing::Footing;
use super::loads::Load;
use super::mover::Mover;
use super::obstacles::Obstacles;
use crate::limits;
use crate::query::prediction::Prediction;
use glam::DVec3;

/// The most that dynamic ground speeds a character up sideways, m/s². Beyond it the feet slip, or a ball that is kicked
/// from under them would take the character along.
const GRIP: f64 = 15.0;

/// What changes from one update to the next.
#[derive(Debug, Clone, Copy, Default)]
pub struct Progress {
    pub middle: DVec3,
    pub velocity: DVec3,
    pub footing: Option<Footing>,
    /// How fast its ground carried it, or else how fast it flew. Unknown before its first move.
    pub carried: Option<DVec3>,
    /// Its velocity in the air, without its walking.
    pub flight: DVec3,
    /// See [`Character::weigh`].
    pub sinking: f64,
    /// It has been put here, and has yet to look for ground.
    pub fresh: bool,
}

impl Progress {
    pub fn at(middle: DVec3) -> Self {
        Self { middle, fresh: true, ..Self::default() }
    }
}

pub struct Outcome {
    pub progress: Progress,
    pub loads: Vec<Load>,
    /// How far it rose to get onto a dynamic body. A straight way there would cut that body's edge, and shove it.
    pub hop: Option<DVec3>,
}

impl Character {
    /// The footing of one that has just been put somewhere, in the world as it is. It may be on a platform already.
    pub(super) fn arrive(&self, obstacles: Obstacles<'_>) -> Progress {
        if !self.progress.fresh {
            return self.progress;
        }
        let mut mover = Mover::new(obstacles, self.progress.middle);
        mover.get_clear(None);
        let feet = mover.feet_height();
        mover.settle(feet - self.build.skin - self.build.snap, feet + self.build.step_height, 0.0);
        Progress { middle: mover.middle, footing: mover.footing, ..Progress::default() }
    }

    /// How far its ground takes it in the next step.
    pub(super) fn carry(&self, prediction: &Prediction<'_>, progress: &Progress) -> DVec3 {
        let Some(Footing { owner, .. }) = progress.footing else { return DVec3::ZERO };
        // The centre of its round foot keeps its distance from the ground however that turns.
        let foot = progress.middle - self.build.up * self.build.capsule.half_height;
        let ride = owner.placement.zip(prediction.course(owner.collider.body)).map(|(last, course)| {
            // It is measured from where the ground was expected, so a wrong guess is made good and never adds up.
            let foot = if self.covers(&course) { last.to_world(course.body.center.as_dvec3()) } else { foot };
            let anchor = last.to_local(foot);
            let surprise = course.start.to_world(anchor).distance(foot);
            let has_jumped = surprise > self.build.capsule.radius * (1.0 + prediction.lag);
            if has_jumped { DVec3::ZERO } else { course.end.to_world(anchor) - foot }
        });
        let carry = ride.unwrap_or_default() + owner.belt * prediction.time_step;
        let Some(last) = progress.carried.filter(|_| owner.dynamic) else { return carry };
        let change = self.build.level(carry - last * prediction.time_step);
        carry - change + change.clamp_length_max(GRIP * prediction.time_step.powi(2))
    }

    /// No update takes it further than this from where its ground carries it, unless it is stuck in something.
    pub(super) fn range(&self, progress: &Progress, gravity: DVec3, time_step: f64) -> DVec3 {
        let build = &self.build;
        let speed = progress.flight.length() + self.jump + self.pull(gravity).abs() * time_step;
        let (walk, flight) = (self.walk.length() * time_step, speed * time_step);
        let climb = build.step_height.max(build.snap) + build.rise_over(walk);
        2.0 * walk + flight + build.skin + climb * build.up.abs()
    }

    /// Its acceleration downwards.
    fn pull(&self, gravity: DVec3) -> f64 {
        -self.build.height_of(gravity) * f64::from(self.desc.gravity_scale)
    }

    pub(super) fn advance(&self, obstacles: Obstacles<'_>, last: &Progress, gravity: DVec3) -> Outcome {
        let (build, prediction, pull) = (&self.build, obstacles.prediction, self.pull(gravity));
        let (time_step, carried) = (prediction.time_step, obstacles.carry / prediction.time_step);
        let mut mover = Mover::new(obstacles, last.middle);
        // Its ground has moved already, and is no obstacle to following it. A belt's own rails are.
        let rides = |body| obstacles.ground == Some(body) && prediction.course(body).is_some();
        mover.slide(obstacles.carry, |hit| !rides(hit.owner.collider.body), |_| false);
        mover.get_clear(obstacles.ground);

        let mut flight = last.flight;
        if let Some(footing) = last.footing {
            flight = carried + self.jump * build.up;
            let stays = self.jump == 0.0 && pull >= 0.0;
            mover.footing = stays.then_some(Footing { point: footing.point + obstacles.carry, ..footing });
        }
        let before = mover.middle;
        let walls = mover.walk(self.walk * time_step);
        let rise = build.height_of(mover.middle - before);
        let mut sinking = if last.footing.is_some() { last.sinking } else { -build.height_of(flight) };
        if mover.footing.is_none() {
            let mean = flight - 0.5 * pull * time_step * build.up;
            // In the update in which it leaves the ground, that has carried it already.
            let way = (mean - carried) * time_step;
            let normals = if build.height_of(way) <= 0.0 && pull >= 0.0 {
                // The level part goes first, or a landing on a platform would lose some of the way that both have gone.
                let walls = mover.slide(build.level(way), |_| true, |_| false);
                [walls, mover.fall(way - build.level(way), mover.feet_height() + build.step_height)].concat()
            } else {
                mover.slide(way, |_| true, |_| false)
            };
            flight = clip(flight - pull * time_step * build.up, &normals).clamp_length_max(limits::MAX_SPEED.into());
        }

        let Mover { middle, footing, .. } = mover;
        let mut loads = self.push(prediction, middle, &walls, self.walk + carried);
        // A body cannot push the one that it stands on along.
        loads.retain(|load| footing.is_none_or(|footing| footing.owner.collider.body != load.body));
        sinking += pull * time_step;
        let weight = footing.and_then(|footing| self.weigh(prediction, &footing, &mut sinking));
        loads.extend(weight);
        let progress = Progress {
            middle,
            velocity: (middle - last.middle) / time_step,
            footing,
            carried: Some(if last.footing.is_some() { carried } else { build.level(flight) }),
            flight: if footing.is_some() { DVec3::ZERO } else { flight },
            sinking: if weight.is_some() { sinking } else { 0.0 },
            fresh: false,
        };
        Outcome { progress, loads, hop: (weight.is_some() && rise > build.skin).then(|| rise * build.up) }
    }
}
