//! Random shapes, bodies, wheels and joints.

use crate::narrow_phase::solids::*;
use crate::support::*;
use fastrand::Rng;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::{
    BodyDesc, BodyKind, ColliderDesc, ForceVolume, JointAxis, JointDesc, JointFrame, Motor, Shape, WheelDesc,
};

/// Half the width of the square in which bodies are placed, m.
pub const ARENA: f32 = 5.0;

pub struct Things {
    pub rng: Rng,
    /// Shapes that own geometry data, kept so that several bodies can share them.
    stock: Vec<Shape>,
    serial: u64,
}

impl Things {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), stock: Vec::new(), serial: 0 }
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn vector(&mut self, most: f32) -> Vec3 {
        any_vector(&mut self.rng, most)
    }

    /// Returns unique user data.
    pub fn serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn kind(&mut self) -> BodyKind {
        *[BodyKind::Static, BodyKind::Kinematic].get(self.rng.usize(..8)).unwrap_or(&BodyKind::Dynamic)
    }

    /// Half of the rotations are upright, so that those bodies come to rest soon.
    pub fn rotation(&mut self) -> Quat {
        if self.rng.bool() { Quat::IDENTITY } else { any_rotation(&mut self.rng) }
    }

    /// A shape of any kind that a dynamic body can have.
    pub fn shape(&mut self) -> Shape {
        if self.one_in(4) && !self.stock.is_empty() {
            return self.stock[self.rng.usize(..self.stock.len())].clone();
        }
        let (kind, size) = (self.rng.u32(..10), if self.one_in(12) { 1.5 } else { 0.6 });
        let shape = match kind {
            ..CONVEX_KINDS => any_convex(&mut self.rng, kind, size),
            CONVEX_KINDS => crate_mesh(self.vector(0.3).abs() + 0.15),
            7 => {
                let (count, rng) = (self.rng.u32(1..5), &mut self.rng);
                let part = |i| any_convex(rng, count * i, 0.4).at(any_vector(rng, 0.4), any_rotation(rng));
                Shape::compound((0..count).map(part)).unwrap()
            }
            _ => any_shape(&mut self.rng, 2, size),
        };
        self.stock.extend((5..8).contains(&kind).then(|| shape.clone()));
        shape
    }

    /// A floor that is wider than the arena, with its top near y = 0.
    pub fn floor(&mut self) -> BodyDesc {
        let (bumps, width) = (0.15 * self.rng.f32(), 4.0 * ARENA);
        let [mesh, field] = surfaces(width, 12, |x, z| bumps * x.sin() * z.cos());
        let slab = ColliderDesc::new(Shape::cuboid(width, 1.0, width)).position(Vec3::NEG_Y);
        let floor = self.rng.choice([slab, Shape::Plane.into(), mesh.into(), field.into()]).unwrap();
        BodyDesc::fixed(floor.rolling_resistance(0.3).layers(u32::MAX).user_data(self.serial()))
    }

    pub fn collider(&mut self) -> ColliderDesc {
        let mut collider = ColliderDesc::new(self.shape()).user_data(self.serial());
        (0..self.rng.u32(..3)).for_each(|_| self.alter(&mut collider));
        collider
    }

    pub fn alter(&mut self, collider: &mut ColliderDesc) {
        match self.rng.u32(..18) {
            0 => collider.sensor ^= true,
            1 => collider.layers = self.rng.u32(1..4),
            2 => collider.mask = self.rng.u32(..4),
            3 => collider.material.friction = self.rng.f32(),
            4 => collider.material.restitution = 0.5 * self.rng.f32(),
            5 => (collider.position, collider.rotation) = (self.vector(0.4), self.rotation()),
            6 => collider.shape = self.shape(),
            7 => collider.density = between(&mut self.rng, 300.0, 3000.0),
            8 => collider.user_data = self.serial(),
            9 => collider.contact_events = self.rng.bool().then_some(50.0),
            10 | 11 => collider.hit_events = Some(self.rng.f32()),
            12 => collider.one_way = self.rng.bool().then(|| self.vector(1.0)),
            13 => collider.max_impulse = self.rng.bool().then_some(500.0),
            14 => collider.material.id = self.rng.u16(..3),
            15 => (collider.sensor, collider.volume) = (true, Some(ForceVolume::water().flow(self.vector(1.0)))),
            _ => collider.contact_events = Some(0.0),
        }
    }

    pub fn body(&mut self, position: Vec3) -> BodyDesc {
        let mut body = BodyDesc::new(self.kind()).position(position).user_data(self.serial());
        if self.one_in(8) {
            let chassis = ColliderDesc::new(Shape::cuboid(0.6, 0.15, 0.9)).user_data(self.serial());
            return body.collider(chassis).mass(400.0).wheels(self.wheels(4));
        }
        body.colliders = (0..self.rng.choice([0, 1, 1, 1, 1, 1, 1, 2, 3]).unwrap()).map(|_| self.collider()).collect();
        if body.colliders.is_empty() || self.one_in(4) {
            body = body.mass(between(&mut self.rng, 50.0, 500.0));
        }
        if body.kind != BodyKind::Static && self.one_in(4) {
            body = body.linear_velocity(self.vector(2.0)).angular_velocity(self.vector(2.0));
        }
        body.rotation(self.rotation()).damping(0.0, 3.0 * self.rng.f32())
    }

    pub fn wheels(&mut self, count: usize) -> Vec<WheelDesc> {
        let length = between(&mut self.rng, 0.3, 0.5);
        let wheel = |[x, z]: [f32; 2]| WheelDesc::new(vec3(x, -0.1, z), 0.25).suspension(length, 1e4, 1.5e3);
        let wheels = [[0.5, 0.7], [-0.5, 0.7], [0.5, -0.7], [-0.5, -0.7]].map(wheel).into_iter().take(count);
        wheels.map(|wheel| wheel.drive(50.0).brake(200.0).steering(0.4)).collect()
    }

    /// A joint that is at rest about a point in world space.
    pub fn joint(&mut self, point: Vec3) -> JointDesc {
        let kind = self.rng.u32(..JOINT_KINDS + 4);
        let mut joint = match kind {
            ..JOINT_KINDS => passive_joint(&mut self.rng, kind, point),
            JOINT_KINDS => JointDesc::hinge(point, Vec3::Y).motor(JointAxis::AboutX, Motor::velocity(1.0, 500.0)),
            _ => JointDesc::weld(JointFrame::from(point)),
        };
        if self.one_in(3) {
            joint = joint.breaks_at(5e3 * self.rng.f32(), 1e4);
        }
        joint.collide ^= self.one_in(6);
        joint.user_data(self.serial())
    }
}
