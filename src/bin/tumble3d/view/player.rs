//! The keyboard-controlled player, a character or a car, which the camera follows.

use egui::{InputState, Key};
use tumble3d::glam::{Vec2, Vec3};
use tumble3d::query::{Filter, Ray};
use tumble3d::{BodyHandle, Result, World};

pub const HELP: &[(&str, &str)] = &[("Arrows", "steer either"), ("Shift", "run, or handbrake"), ("J", "jump")];

/// A player spawns on the highest surface within this distance above or below the chosen point, m.
const SEARCH: f32 = 500.0;

/// Finds the point where a player spawns.
pub fn ground(world: &mut World, near: Vec3) -> Result<Vec3> {
    let down = Ray::new(near + Vec3::Y * SEARCH, Vec3::NEG_Y, 2.0 * SEARCH);
    Ok(world.query()?.cast_ray(down, &Filter::new())?.map_or(near, |hit| hit.point))
}

/// The player's input from the keyboard.
#[derive(Default)]
pub struct Steering {
    /// The right and forward axes, each from -1 to 1.
    pub stick: Vec2,
    /// The camera's horizontal view direction.
    pub ahead: Vec3,
    pub fast: bool,
    /// Stays set until a step consumes it, since a frame may take no step.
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
    /// Applies the input for the next step.
    fn drive(&mut self, world: &mut World, steering: &Steering) -> Result<()>;

    /// The point that the camera looks at, interpolated by `blend` within the last step.
    fn focus(&self, world: &World, blend: f32) -> Result<Vec3>;

    /// The camera's starting distance, m.
    fn distance(&self) -> f32;

    /// The player's body, if it is a vehicle.
    fn vehicle(&self) -> Option<BodyHandle> {
        None
    }

    /// Removes the player from the world.
    fn leave(&mut self, world: &mut World) -> Result<()>;
}
