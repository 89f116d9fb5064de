//! What the keyboard steers and the camera follows.

use egui::{InputState, Key};
use tumble3d::glam::{Vec2, Vec3};
use tumble3d::query::{Filter, Ray};
use tumble3d::{BodyHandle, Result, World};

pub const HELP: &[(&str, &str)] = &[("Arrows", "steer either"), ("Shift", "run, or handbrake"), ("J", "jump")];

/// A player starts on the highest thing within this distance above or below the chosen place, m.
const SEARCH: f32 = 500.0;

/// Where a player starts.
pub fn ground(world: &mut World, near: Vec3) -> Result<Vec3> {
    let down = Ray::new(near + Vec3::Y * SEARCH, Vec3::NEG_Y, 2.0 * SEARCH);
    Ok(world.query()?.cast_ray(down, &Filter::new())?.map_or(near, |hit| hit.point))
}

/// What the keys ask for.
#[derive(Default)]
pub struct Steering {
    /// To the right and forwards, each from -1 to 1.
    pub stick: Vec2,
    /// The level direction in which the camera looks.
    pub ahead: Vec3,
    pub fast: bool,
    /// It stays set until a step has used it, since a frame may have none.
    pub jump: bool,
}

impl Steering {
    pub fn read(&mut self, input: &InputState, ahead: Vec3) {
        let axis = |less, more| f32::from(input.key_down(more)) - f32::from(input.key_down(less));
        self.stick = Vec2::new(axis(Key::ArrowLeft, Key::ArrowRight), axis(Key::ArrowDown, Key::ArrowUp));
        (self.ahead, self.fast) = (ahead, input.modifiers.shift);
        self.jump |= input.key_pressed(Key::J);
    }
}

pub trait Player {
    /// Gives it its input for the next step.
    fn drive(&mut self, world: &mut World, steering: &Steering) -> Result<()>;

    /// The point that the camera looks at, where it is drawn at this blend of the last step.
    fn focus(&self, world: &World, blend: f32) -> Result<Vec3>;

    /// How far away the camera starts, m.
    fn distance(&self) -> f32;

    /// Its body, if that has wheels.
    fn vehicle(&self) -> Option<BodyHandle> {
        None
    }

    /// Takes it out of the world.
    fn leave(&mut self, world: &mut World) -> Result<()>;
}
