//! The player on foot.

use super::paint;
use super::player::{self, Player, Steering};
use tumble3d::character::{CharacterDesc, Characters};
use tumble3d::glam::Vec3;
use tumble3d::{BodyHandle, Result, World};

/// Speeds, in m/s. The jump is 1.3 m high.
const WALK: f32 = 3.0;
const RUN: f32 = 7.0;
const JUMP: f32 = 5.0;
/// The height of the camera's focus above the feet, and the camera's starting distance, m.
const CHEST: f32 = 1.3;
const CAMERA_DISTANCE: f32 = 9.0;

pub struct Walker {
    characters: Characters,
    body: BodyHandle,
}

impl Walker {
    pub fn enter(world: &mut World, near: Vec3) -> Result<Self> {
        let feet = player::ground(world, near)?;
        let mut characters = Characters::new();
        let body = characters.add(world, CharacterDesc::default().position(feet).user_data(paint::PLAYER))?;
        Ok(Self { characters, body })
    }
}

impl Player for Walker {
    fn drive(&mut self, world: &mut World, &Steering { stick, ahead, fast, jump }: &Steering) -> Result<()> {
        let way = (stick.x * ahead.cross(Vec3::Y) + stick.y * ahead).normalize_or_zero();
        self.characters.walk(self.body, way * if fast { RUN } else { WALK })?;
        if jump {
            self.characters.jump(self.body, JUMP)?;
        }
        self.characters.update(world)
    }

    fn focus(&self, world: &World, blend: f32) -> Result<Vec3> {
        let state = self.characters.state(self.body)?;
        Ok(state.position - (1.0 - blend) * world.settings().time_step * state.velocity + Vec3::Y * CHEST)
    }

    fn distance(&self) -> f32 {
        CAMERA_DISTANCE
    }

    fn leave(&mut self, world: &mut World) -> Result<()> {
        self.characters.remove(world, self.body)
    }
}
