//! Box3D, through the crate boxddd.

use super::{BOX3D_SIDES, GRAVITY, Simulation, TIME_STEP, check_plain, sole_collider};
use crate::Outcome;
use boxddd::{BodyId, BodyType, BoxHull, Capsule, Foundation, HeightField, Hull, Quat, ShapeDef, Sphere, World};
use std::f32::consts::TAU;
use tumble3d::glam::{self, Vec3, vec3};
use tumble3d::scenes::{Meter, Scene};
use tumble3d::{BodyDesc, BodyKind, Part, Shape};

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
    // Its heightfields start at their body's origin, and ours are centred there.
    let origin = match &collider.shape {
        Shape::Heightfield(field) => body.position - body.rotation * (0.5 * vec3(field.size().x, 0.0, field.size().y)),
        _ => body.position,
    };
    let def = foundation
        .body_def_builder()
        .body_type(kind)
        .position(origin.to_array())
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
        Shape::Cuboid { half_extents: half } => {
            world.create_hull_shape(id, &def, &BoxHull::new(half.x, half.y, half.z)?)?;
        }
        Shape::Heightfield(ref field) => {
            check_plain(field)?;
            // It cuts its cells as we do, and rounds the heights to 16 bits.
            let [across, along] = field.samples().map(|samples| samples as i32);
            let cell = [field.size().x / (across - 1) as f32, 1.0, field.size().y / (along - 1) as f32];
            world.create_height_field_shape(
                id,
                &def,
                HeightField::builder(along, across, field.heights()).build(cell)?,
            )?;
        }
        // Its own compounds are for static bodies only, so each part is a shape of the body.
        Shape::Compound(ref compound) => {
            compound.parts().iter().try_for_each(|part| add_part(world, id, &def, part))?
        }
        ref other => add_part(world, id, &def, &other.clone().at(Vec3::ZERO, glam::Quat::IDENTITY))?,
    }
    Ok(id)
}

fn add_part(world: &mut World, body: BodyId, def: &ShapeDef, part: &Part) -> Outcome {
    let placed = |point: Vec3| boxddd::Vec3::from((part.position + part.rotation * point).to_array());
    match part.shape {
        Shape::Sphere { radius } => world.create_sphere_shape(body, def, &Sphere::new(placed(Vec3::ZERO), radius))?,
        Shape::Capsule { radius, half_height } => {
            let [low, high] = [-half_height, half_height].map(|y| placed(Vec3::Y * y));
            world.create_capsule_shape(body, def, &Capsule::new(low, high, radius))?
        }
        ref other => {
            let points: Vec<_> = corners(other)?.into_iter().map(placed).collect();
            world.create_created_hull_shape(body, def, &Hull::from_points(&points, points.len().try_into()?)?)?
        }
    };
    Ok(())
}

/// The corners of the hull that is, or stands in for, a shape.
fn corners(shape: &Shape) -> Outcome<Vec<Vec3>> {
    let ring = |radius: f32, y: f32| {
        let turn = TAU / BOX3D_SIDES as f32;
        // A polygon with the circle's area.
        let spoke = vec3(radius * (turn / turn.sin()).sqrt(), y, 0.0);
        (0..BOX3D_SIDES).map(move |side| glam::Quat::from_rotation_y(turn * side as f32) * spoke)
    };
    Ok(match *shape {
        Shape::Cuboid { half_extents: half } => {
            (0..8).map(|i| half * Vec3::from([1, 2, 4].map(|bit| if i & bit == 0 { -1.0 } else { 1.0 }))).collect()
        }
        Shape::Cylinder { radius, half_height } => {
            ring(radius, -half_height).chain(ring(radius, half_height)).collect()
        }
        Shape::Cone { radius, half_height } => ring(radius, -half_height).chain([Vec3::Y * half_height]).collect(),
        Shape::Hull(ref hull) => hull.vertices().to_vec(),
        ref other => return Err(format!("Box3D is not set up for {other:?}").into()),
    })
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
