//! The player in a car.

use super::paint;
use super::player::{self, Player, Steering};
use tumble3d::glam::{Quat, Vec3};
use tumble3d::{BodyHandle, Controls, Result, World, scenes};

/// The car's starting height above the ground, m, which keeps its wheels out of a slope.
const CLEARANCE: f32 = 0.5;
/// The camera's starting distance from the car, m.
const CAMERA_DISTANCE: f32 = 16.0;
/// Above this speed, the key that opposes the motion brakes; below it, that key drives. In m/s.
const CRAWL: f32 = 0.5;
/// The speed at which the steering range is halved, m/s. Keys are on or off, and full lock at speed would only skid.
const HALF_LOCK_SPEED: f32 = 12.0;
/// How fast the steering follows the keys, in full locks per second.
const STEERING_RATE: f32 = 4.0;

pub struct Motorist {
    car: BodyHandle,
}

impl Motorist {
    pub fn enter(world: &mut World, near: Vec3, ahead: Vec3) -> Result<Self> {
        let (car, ground) = (scenes::car().user_data(paint::PLAYER), player::ground(world, near)?);
        let place = ground + car.position + Vec3::Y * CLEARANCE;
        Ok(Self { car: world.add_body(car.position(place).rotation(Quat::from_rotation_y(ahead.x.atan2(ahead.z))))? })
    }
}

impl Player for Motorist {
    fn drive(&mut self, world: &mut World, &Steering { stick, fast, .. }: &Steering) -> Result<()> {
        let state = world.body(self.car)?;
        let speed = state.linear_velocity.dot(state.rotation * Vec3::Z);
        let (now, most) = (world.controls(self.car)?.steering, STEERING_RATE * world.settings().time_step);
        let steering = (-stick.x / (1.0 + speed.abs() / HALF_LOCK_SPEED)).clamp(now - most, now + most);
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
        CAMERA_DISTANCE
    }

    fn vehicle(&self) -> Option<BodyHandle> {
        Some(self.car)
    }

    fn leave(&mut self, world: &mut World) -> Result<()> {
        world.remove_body(self.car)
    }
}
