//! Rapier.

use super::{GRAVITY, Simulation, TIME_STEP, sole_collider};
use crate::Outcome;
use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, Pose, RigidBodyBuilder, RigidBodyHandle, RigidBodyType};
use std::sync::Arc;
use tumble3d::rayon::ThreadPool;
use tumble3d::scenes::{Meter, Scene};
use tumble3d::{BodyDesc, BodyKind, Shape};

pub struct Rapier {
    world: PhysicsWorld,
    bodies: Vec<RigidBodyHandle>,
}

impl Rapier {
    pub fn new(scene: &Scene, pool: &Arc<ThreadPool>) -> Outcome<Self> {
        let mut world = PhysicsWorld::new();
        world.gravity = GRAVITY;
        world.integration_parameters.dt = TIME_STEP;
        world.set_thread_pool(Some(pool.clone()));
        let bodies = scene.bodies.iter().map(|body| add(&mut world, body)).collect::<Outcome<_>>()?;
        Ok(Self { world, bodies })
    }
}

fn add(world: &mut PhysicsWorld, body: &BodyDesc) -> Outcome<RigidBodyHandle> {
    let collider = sole_collider(body)?;
    let kind = match body.kind {
        BodyKind::Static => RigidBodyType::Fixed,
        BodyKind::Kinematic => RigidBodyType::KinematicVelocityBased,
        BodyKind::Dynamic => RigidBodyType::Dynamic,
    };
    let rigid = RigidBodyBuilder::new(kind)
        .pose(Pose::from_parts(body.position, body.rotation))
        .linvel(body.linear_velocity)
        .angvel(body.angular_velocity)
        .can_sleep(false);
    let shape = match collider.shape {
        Shape::Sphere { radius } => ColliderBuilder::ball(radius),
        Shape::Capsule { radius, half_height } => ColliderBuilder::capsule_y(half_height, radius),
        Shape::Cuboid { half_extents: half } => ColliderBuilder::cuboid(half.x, half.y, half.z),
        ref other => return Err(format!("Rapier is not set up for {other:?}").into()),
    };
    let material = collider.material;
    let shape = shape.density(collider.density).friction(material.friction).restitution(material.restitution);
    Ok(world.insert(rigid, shape).0)
}

impl Simulation for Rapier {
    fn step(&mut self) -> Outcome {
        self.world.step();
        Ok(())
    }

    fn record(&self, meter: &mut Meter) -> Outcome {
        let bodies = self.bodies.iter().map(|&handle| &self.world.bodies[handle]);
        meter.record(bodies.map(|body| (body.translation(), body.linvel())));
        Ok(())
    }
}
