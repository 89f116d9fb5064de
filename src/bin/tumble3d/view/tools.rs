//! The interactive tools: throw, explode and pour. Each is scaled to the scene.

use super::camera::Ray;
use super::session::Session;
use super::{colors, grab};
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::query::Hit;
use tumble3d::{BodyDesc, BodyKind, ColliderDesc, Result, Shape};

/// A thrown ball reaches its target in about this time, s.
const FLIGHT_TIME: f32 = 0.7;
const POURED: u32 = 1000;
/// The number of poured bodies along each side of a layer.
const POUR_SIDE: u32 = 8;

impl Session {
    fn width(&self) -> f32 {
        self.region[0].distance(self.region[1])
    }

    /// The point that a ray aims at: a body, nearby ground, or else the ray's closest point to the scene's centre.
    fn aim(&self, ray: Ray) -> Result<Vec3> {
        let middle = (self.region[0].midpoint(self.region[1]) - ray.origin).dot(ray.direction).max(self.unit);
        let near =
            |hit: &Hit| hit.distance < 2.0 * middle || self.world.kind(hit.collider.body) != Ok(BodyKind::Static);
        Ok(grab::pick(&self.world, ray)?.filter(near).map_or(ray.at(middle), |hit| hit.point))
    }

    pub fn throw(&mut self, ray: Ray) -> Result<()> {
        let radius = (0.03 * self.width()).clamp(0.6 * self.unit, 3.0 * self.unit);
        let (start, target) = (ray.at(4.0 * radius), self.aim(ray)?);
        let velocity = (target - start) / FLIGHT_TIME - 0.5 * FLIGHT_TIME * self.world.settings().gravity;
        let ball = BodyDesc::dynamic(ColliderDesc::new(Shape::sphere(radius)).density(7800.0)).user_data(colors::STEEL);
        self.world.add_body(ball.position(start).linear_velocity(velocity.clamp_length_max(200.0))).map(drop)
    }

    pub fn explode(&mut self, ray: Ray) -> Result<()> {
        let reach = (0.25 * self.width()).clamp(4.0 * self.unit, 20.0 * self.unit);
        // Centre the blast a little below and behind the surface, so that debris flies up and towards the camera.
        let center = self.aim(ray)? + self.unit * (ray.direction - Vec3::Y);
        let top_speed = 9.0 * reach.sqrt();
        for (body, state) in self.world.bodies()? {
            let away = state.position - center;
            if let Some(mass) = self.world.mass_properties(body)?.filter(|_| away.length() < reach) {
                let impulse = away.normalize_or(Vec3::Y) * top_speed * (1.0 - away.length() / reach) * mass.mass;
                // Apply the impulse off centre, so that the body tumbles.
                let lever = 0.1 * (mass.inertia.x_axis.x / mass.mass).sqrt() * random3(body.slot());
                self.world.apply_impulse_at(body, impulse, state.position + lever)?;
            }
        }
        Ok(())
    }

    /// Drops a block of bodies from above everything near `over`.
    pub fn pour(&mut self, over: Vec3) -> Result<()> {
        let pitch = self.unit;
        let mut floor = self.region[1].y;
        for (body, state) in self.world.bodies()? {
            let below = (state.position - over).with_y(0.0).length() < pitch * POUR_SIDE as f32;
            if below && self.world.kind(body)? != BodyKind::Static {
                floor = floor.max(state.position.y);
            }
        }
        let seed = self.world.stats().bodies as u32;
        let body = |i: u32| {
            let (layer, middle) = (i / (POUR_SIDE * POUR_SIDE), 0.5 * (POUR_SIDE - 1) as f32);
            let cell =
                vec3((i % POUR_SIDE) as f32 - middle, 3.0 + layer as f32, (i / POUR_SIDE % POUR_SIDE) as f32 - middle);
            let reach = pitch * (0.3 + 0.15 * colors::random(seed + i));
            let shape = match i % 3 {
                0 => Shape::sphere(reach),
                1 => Shape::capsule(0.5 * reach, 0.5 * reach),
                _ => Shape::cuboid(0.6 * reach, 0.6 * reach, 0.5 * reach),
            };
            let body =
                BodyDesc::dynamic(shape).position(over.with_y(floor) + pitch * (cell + 0.04 * random3(seed + i)));
            let color = colors::color(i as f32 / POURED as f32, seed + i);
            body.rotation(Quat::from_scaled_axis(2.0 * random3(!i))).damping(0.0, 0.5).user_data(color)
        };
        self.world.add_bodies((0..POURED).map(body)).map(drop)
    }
}

/// A pseudo-random vector with components from -1 to 1.
fn random3(seed: u32) -> Vec3 {
    Vec3::from([0, 1, 2].map(|axis| 2.0 * colors::random(seed.wrapping_mul(3).wrapping_add(axis)) - 1.0))
}
