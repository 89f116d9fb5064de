//! Copies of a world perturbed by a few rounding errors, with which the cross-check measures a step's sensitivity.

use super::World;
use crate::Result;
use crate::state::{DYNAMIC, hash};
use glam::{Quat, Vec3};

/// The rounding error that a step can accumulate, 16 ulps of 1.0: relative for a velocity, and in m or rad for a pose.
const NUDGE: f32 = 2e-6;

impl World {
    /// For `tumble3d check`: a copy with each awake dynamic body's pose and velocities perturbed by rounding errors.
    ///
    /// Unlike an edit, this wakes no body, resets no timer and changes nothing else. Each trial uses other directions.
    #[doc(hidden)]
    pub fn nudged(&self, trial: u32) -> Result<Self> {
        let mut carried = self.engine.carried()?;
        let motion = &mut carried.motion;
        for (slot, body) in (0..).zip(&self.registry.model.bodies).filter(|(_, body)| body.kind == DYNAMIC) {
            let (pose, velocity) = (&mut motion.poses[slot as usize], &mut motion.velocities[slot as usize]);
            if velocity.island().is_none() && !velocity.is_disabled() {
                let [shift, tilt, linear, angular] = [0, 1, 2, 3].map(|part| perturbation(slot, part, trial));
                *pose = pose.shifted(shift * body.free_linear());
                pose.rotation = Quat::from_scaled_axis(tilt * body.free_angular()) * pose.rotation;
                velocity.linear *= 1.0 + linear;
                velocity.angular *= 1.0 + angular;
            }
        }
        let mut copy = self.copy_to(&self.backend)?;
        copy.start_from(carried);
        Ok(copy)
    }
}

/// A hashed offset of up to `NUDGE` per axis. An odd trial negates the one before, to reach both sides of a threshold.
fn perturbation(slot: u32, part: u32, trial: u32) -> Vec3 {
    let bits = hash([slot, trial / 2, part].into_iter());
    // The low bits of that hash are poorly mixed.
    let fractions = Vec3::from([16, 32, 48].map(|shift| f32::from((bits >> shift) as i16) / 32768.0));
    fractions * if trial.is_multiple_of(2) { NUDGE } else { -NUDGE }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::{Carried, Pose, Velocity, turn_between};
    use crate::{Backend, BodyKind, BodyState, scenes::Scene};

    /// A world with sleeping bodies, running sleep timers, reused manifolds, joints and wheels.
    fn busy_world() -> World {
        let mut world = World::on(&Backend::cpu());
        for name in ["medley:1", "traffic:1"] {
            let mut scene = Scene::named(name).unwrap();
            scene.bodies.iter_mut().filter(|_| name != "medley:1").for_each(|body| body.position.y += 100.0);
            scene.add_to(&mut world).unwrap();
        }
        (0..50).for_each(|_| world.step().unwrap());
        world
    }

    #[test]
    fn a_nudge_changes_only_the_roundings_of_awake_bodies() {
        let world = busy_world();
        let before = world.engine.carried().unwrap();
        let Carried { motion, manifolds, .. } = &before;
        assert!(motion.velocities.iter().any(|it| it.island().is_some()) && !manifolds.is_empty());
        assert!(motion.velocities.iter().any(|it| it.sleep_timer > 0.0));
        assert!(motion.poses.iter().any(|it| it.lost_turn != 0));

        let mut after = world.nudged(0).unwrap().engine.carried().unwrap();
        for (body, state) in world.bodies().unwrap() {
            if world.kind(body).unwrap() != BodyKind::Dynamic || state.asleep {
                continue;
            }
            let slot = body.slot as usize;
            let (pose, velocity) = (&mut after.motion.poses[slot], &mut after.motion.velocities[slot]);
            let BodyState { position, residual, rotation, linear_velocity: linear, angular_velocity: angular, .. } =
                state;
            assert!((pose.position, pose.rotation) != (position, rotation));
            assert!(pose.position.abs_diff_eq(position, 2.0 * NUDGE));
            assert!(turn_between(pose.rotation, rotation) <= 2.0 * NUDGE);
            assert!(velocity.linear.distance(linear) <= 2.0 * NUDGE * linear.length());
            assert!(velocity.angular.distance(angular) <= 2.0 * NUDGE * angular.length());
            (*pose, *velocity) =
                (Pose { position, residual, rotation, ..*pose }, Velocity { linear, angular, ..*velocity });
        }
        assert!(format!("{after:?}") == format!("{before:?}"), "something else changed");
    }
}
