//! Box3D, through the crate boxddd.

use super::{GRAVITY, Simulation, TIME_STEP, sole_collider};
use crate::Outcome;
use boxddd::{BodyId, BodyType, BoxHull, Capsule, Foundation, Quat, Sphere, World};
use tumble3d::glam::vec3;
use tumble3d::scenes::{Meter, Scene};
use tumble3d::{BodyDesc, BodyKind, Shape};

/// Box3D has no default, and recommends this.
const SUBSTEPS: i32 = 4;

pub struct Box3d {
    world: World,
    bodies: Vec<BodyId>,
}

impl Box3d {
    pub fn new(scene: &Scene, threads: usize) -> Outcome<Self> {
        let foundation = Foundation::initialize_default()?;
        // The count includes the caller: Box3D starts the other threads itself.
        let def = foundation.world_def_builder().worker_count(threads.try_into()?);
        let mut world = foundation.create_world(def.gravity(GRAVITY.to_array()).enable_sleep(false).build()?)?;
        let bodies = scene.bodies.iter().map(|body| add(foundation, &mut world, body)).collect::<Outcome<_>>()?;
        Ok(Self { world, bodies })
    }
}

fn add(foundation: &Foundation, world: &mut World, body: &BodyDesc) -> Outcome<BodyId> {
    let collider = sole_collider(body)?;
    let kind = match body.kind {
        BodyKind::Static => BodyType::Static,
        BodyKind::Kinematic => BodyType::Kinematic,
        BodyKind::Dynamic => BodyType::Dynamic,
    };
    let def = foundation
        .body_def_builder()
        .body_type(kind)
        .position(body.position.to_array())
        .rotation(Quat::new(body.rotation.xyz().to_array().into(), body.rotation.w))
        .linear_velocity(body.linear_velocity.to_array())
        .angular_velocity(body.angular_velocity.to_array());
    let id = world.create_body(def.build()?)?;
    let def = foundation
        .shape_def_builder()
        .density(collider.density)
        .friction(collider.material.friction)
        .restitution(collider.material.restitution)
        .build()?;
    match collider.shape {
        Shape::Sphere { radius } => world.create_sphere_shape(id, &def, &Sphere::new([0.0; 3], radius))?,
        Shape::Capsule { radius, half_height: half } => {
            world.create_capsule_shape(id, &def, &Capsule::new([0.0, -half, 0.0], [0.0, half, 0.0], radius))?
        }
        Shape::Cuboid { half_extents: half } => {
            world.create_hull_shape(id, &def, &BoxHull::new(half.x, half.y, half.z)?)?
        }
        ref other => return Err(format!("Box3D is not set up for {other:?}").into()),
    };
    Ok(id)
}

impl Simulation for Box3d {
    fn step(&mut self) -> Outcome {
        Ok(self.world.step(TIME_STEP, SUBSTEPS)?)
    }

    fn record(&self, meter: &mut Meter) -> Outcome {
        let state = |&body: &BodyId| {
            let (p, v) = (self.world.body_position(body)?, self.world.body_linear_velocity(body)?);
            Ok((vec3(p.x, p.y, p.z), vec3(v.x, v.y, v.z)))
        };
        meter.record(self.bodies.iter().map(state).collect::<Outcome<Vec<_>>>()?);
        Ok(())
    }
}
