//! The keyboard-controlled player, a character or a car, which the camera follows.

use super::colors;
use egui::{InputState, Key};
use tumble3d::character::{CharacterDesc, Characters};
use tumble3d::glam::{Quat, Vec2, Vec3};
use tumble3d::query::{Filter, Ray};
use tumble3d::{BodyHandle, Controls, Result, World, scenes};

pub const HELP: &[(&str, &str)] = &[("Arrows", "steer either"), ("Shift", "run, or handbrake"), ("J", "jump")];

/// A player spawns on the highest surface within this distance above or below the chosen point, m.
const SEARCH: f32 = 500.0;

/// Finds the point where a player spawns.
fn ground(world: &mut World, near: Vec3) -> Result<Vec3> {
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

/// Speeds, in m/s. The jump is 1.3 m high.
const WALK: f32 = 3.0;
const RUN: f32 = 7.0;
const JUMP: f32 = 5.0;
/// The height of the camera's focus above the feet, and the camera's starting distance, m.
const CHEST: f32 = 1.3;
const FOOT_CAMERA_DISTANCE: f32 = 9.0;

pub struct FootPlayer {
    characters: Characters,
    body: BodyHandle,
}

impl FootPlayer {
    pub fn enter(world: &mut World, near: Vec3) -> Result<Self> {
        let feet = ground(world, near)?;
        let mut characters = Characters::new();
        let body = characters.add(world, CharacterDesc::default().position(feet).user_data(colors::PLAYER))?;
        Ok(Self { characters, body })
    }
}

impl Player for FootPlayer {
    fn drive(&mut self, world: &mut World, &Steering { stick, ahead, fast, jump }: &Steering) -> Result<()> {
        let direction = (stick.x * ahead.cross(Vec3::Y) + stick.y * ahead).normalize_or_zero();
        self.characters.walk(self.body, direction * if fast { RUN } else { WALK })?;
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
        FOOT_CAMERA_DISTANCE
    }

    fn leave(&mut self, world: &mut World) -> Result<()> {
        self.characters.remove(world, self.body)
    }
}

/// The car's starting height above the ground, m, which keeps its wheels out of a slope.
const CLEARANCE: f32 = 0.5;
/// The camera's starting distance from the car, m.
const CAR_CAMERA_DISTANCE: f32 = 16.0;
/// Above this speed, the key that opposes the motion brakes; below it, that key drives. In m/s.
const CRAWL: f32 = 0.5;
/// The speed at which the steering range is halved, m/s. Keys are on or off, and full lock at speed would only skid.
const HALF_LOCK_SPEED: f32 = 12.0;
/// How fast the steering follows the keys, in full locks per second.
const STEERING_RATE: f32 = 4.0;

pub struct CarPlayer {
    car: BodyHandle,
}

impl CarPlayer {
    pub fn enter(world: &mut World, near: Vec3, ahead: Vec3) -> Result<Self> {
        let (car, ground) = (scenes::car().user_data(colors::PLAYER), ground(world, near)?);
        let start = ground + car.position + Vec3::Y * CLEARANCE;
        Ok(Self { car: world.add_body(car.position(start).rotation(Quat::from_rotation_y(ahead.x.atan2(ahead.z))))? })
    }
}

impl Player for CarPlayer {
    fn drive(&mut self, world: &mut World, &Steering { stick, fast, .. }: &Steering) -> Result<()> {
        let state = world.body(self.car)?;
        let speed = state.linear_velocity.dot(state.rotation * Vec3::Z);
        let (now, max_turn) = (world.controls(self.car)?.steering, STEERING_RATE * world.settings().time_step);
        let steering = (-stick.x / (1.0 + speed.abs() / HALF_LOCK_SPEED)).clamp(now - max_turn, now + max_turn);
        let controls = Controls::default().steering(steering).handbrake(fast.into());
        // Brake when idle, or the car would roll down the gentlest hill.
        let brakes = speed * stick.y < -CRAWL || (stick.y == 0.0 && speed.abs() < CRAWL);
        world.set_controls(self.car, if brakes { controls.brake(1.0) } else { controls.throttle(stick.y) })
    }

    fn focus(&self, world: &World, blend: f32) -> Result<Vec3> {
        let state = world.body(self.car)?;
        Ok(state.position - (1.0 - blend) * world.settings().time_step * state.linear_velocity)
    }

    fn distance(&self) -> f32 {
        CAR_CAMERA_DISTANCE
    }

    fn vehicle(&self) -> Option<BodyHandle> {
        Some(self.car)
    }

    fn leave(&mut self, world: &mut World) -> Result<()> {
        world.remove_body(self.car)
    }
}
