//! Rapier.

use super::{GRAVITY, Simulation, TIME_STEP, check_plain, sole_collider};
use crate::Outcome;
use rapier3d::geometry::{Array2, SharedShape};
use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, Pose, RigidBodyBuilder, RigidBodyHandle, RigidBodyType};
use std::sync::Arc;
use tumble3d::glam::vec3;
use tumble3d::rayon::ThreadPool;
use tumble3d::scenes::{Meter, Scene};
use tumble3d::{BodyDesc, BodyKind, Part, Shape};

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
        let mut shapes = Shapes::default();
        let bodies = scene.bodies.iter().map(|body| add(&mut world, &mut shapes, body)).collect::<Outcome<_>>()?;
        Ok(Self { world, bodies })
    }
}

/// The hulls and compounds so far, so that Rapier's bodies share them as ours do.
#[derive(Default)]
struct Shapes(Vec<(Shape, SharedShape)>);

impl Shapes {
    fn get(&mut self, shape: &Shape) -> Outcome<SharedShape> {
        if let Some((_, known)) = self.0.iter().find(|(known, _)| known == shape) {
            return Ok(known.clone());
        }
        let made = self.make(shape)?;
        if matches!(shape, Shape::Hull(_) | Shape::Compound(_)) {
            self.0.push((shape.clone(), made.clone()));
        }
        Ok(made)
    }

    fn make(&mut self, shape: &Shape) -> Outcome<SharedShape> {
        Ok(match *shape {
            Shape::Sphere { radius } => SharedShape::ball(radius),
            Shape::Capsule { radius, half_height } => SharedShape::capsule_y(half_height, radius),
            Shape::Cuboid { half_extents: half } => SharedShape::cuboid(half.x, half.y, half.z),
            Shape::Cylinder { radius, half_height } => SharedShape::cylinder(half_height, radius),
            Shape::Cone { radius, half_height } => SharedShape::cone(half_height, radius),
            Shape::Hull(ref hull) => SharedShape::convex_hull(hull.vertices()).ok_or("Rapier refused a hull")?,
            Shape::Heightfield(ref field) => {
                check_plain(field)?;
                // Its rows run along Z, and it cuts its cells as we do.
                let ([across, along], size) = (field.samples(), field.size());
                let heights = Array2::from_fn(along, across, |z, x| field.heights()[z * across + x]);
                SharedShape::heightfield(heights, vec3(size.x, 1.0, size.y))
            }
            Shape::Compound(ref compound) => {
                let part = |part: &Part| Ok((Pose::from_parts(part.position, part.rotation), self.get(&part.shape)?));
                SharedShape::compound(compound.parts().iter().map(part).collect::<Outcome<_>>()?)
            }
            ref other => return Err(format!("Rapier is not set up for {other:?}").into()),
        })
    }
}

fn add(world: &mut PhysicsWorld, shapes: &mut Shapes, body: &BodyDesc) -> Outcome<RigidBodyHandle> {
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
    let shape = ColliderBuilder::new(shapes.get(&collider.shape)?);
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
