//! Steers a scene's characters: each wanders between random goals near its start.

use super::random::Random;
use crate::character::{CharacterDesc, Characters};
use crate::snapshot::stored;
use crate::{BodyHandle, Result, World};
use glam::Vec3;

/// The maximum distance of a goal from the start along each axis. This and the speeds are in character heights, so that
/// they suit a scene of any scale.
const ROAMING: f32 = 5.0;
/// The range of walking speeds, in heights per second.
const PACE: [f32; 2] = [0.6, 1.1];
/// The range of the time after which a character gives up on a goal, s.
const TIMEOUT: [f32; 2] = [3.0, 8.0];

#[derive(Debug, Clone, Default)]
pub struct Strolls {
    pub characters: Characters,
    strollers: Vec<Stroller>,
    random: Random,
}

#[derive(Debug, Clone)]
struct Stroller {
    body: BodyHandle,
    desc: CharacterDesc,
    goal: Vec3,
    speed: f32,
    time_left: f32,
}

stored!(Strolls { characters, strollers, random });
stored!(Stroller { body, desc, goal, speed, time_left });

impl Strolls {
    pub fn add(&mut self, world: &mut World, desc: &CharacterDesc) -> Result<()> {
        let body = self.characters.add(world, desc.clone())?;
        self.strollers.push(Stroller { body, desc: desc.clone(), goal: desc.position, speed: 0.0, time_left: 0.0 });
        Ok(())
    }

    pub fn drive(&mut self, world: &mut World) -> Result<()> {
        for Stroller { body, desc, goal, speed, time_left } in &mut self.strollers {
            let position = self.characters.state(*body)?.position;
            let offset_to = |goal: Vec3| (goal - position).reject_from(desc.up);
            *time_left -= world.settings().time_step;
            if *time_left <= 0.0 || offset_to(*goal).length() < desc.radius {
                *goal = desc.position + desc.height * self.random.vector(-ROAMING, ROAMING);
                *speed = (desc.height * self.random.between(PACE[0], PACE[1])).min(crate::limits::MAX_SPEED);
                *time_left = self.random.between(TIMEOUT[0], TIMEOUT[1]);
            }
            self.characters.walk(*body, offset_to(*goal).normalize_or_zero() * *speed)?;
        }
        self.characters.update(world)
    }
}
