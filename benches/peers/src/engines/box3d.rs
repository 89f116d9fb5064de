//! Box3D, through the crate boxddd.

use super::joints::{Joint, joints};
use super::{BOX3D_SIDES, GRAVITY, Simulation, TIME_STEP, check_plain, check_plain_mesh, sole_collider};
use crate::Outcome;
use boxddd::{BodyId, BodyType, BoxHull, Capsule, Foundation, HeightField, Hull, Quat, ShapeDef, Sphere, World};
use boxddd::{MeshData, RevoluteJointDef, SphericalJointDef, Transform, WeldJointDef};
use std::f32::consts::{FRAC_PI_2, TAU};
use tumble3d::glam::{self, Vec3, vec3};
use tumble3d::scenes::{Meter, Scene};
use tumble3d::{BodyDesc, BodyKind, Part, Shape};

/// Box3D has no default, and recommends this substep count.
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
        let bodies: Vec<_> =
            scene.bodies.iter().map(|body| add(foundation, &mut world, body)).collect::<Outcome<_>>()?;
        let ground = world.create_body(foundation.body_def_builder().body_type(BodyType::Static).build()?)?;
        for joint in joints(scene)? {
            join(&mut world, joint.first.map_or(ground, |index| bodies[index]), bodies[joint.second], &joint)?;
        }
        Ok(Self { world, bodies })
    }
}

fn quat(rotation: glam::Quat) -> Quat {
    Quat::new(rotation.xyz().to_array().into(), rotation.w)
}

fn join(world: &mut World, first: BodyId, second: BodyId, joint: &Joint) -> Outcome {
    // Box3D's hinge and cone axes are Z, and ours are X.
    let z_to_x = glam::Quat::from_rotation_y(FRAC_PI_2);
    let [a, b] =
        joint.frames.map(|frame| Transform::new(frame.position.to_array().into(), quat(frame.rotation * z_to_x)));
    let ([min, max], friction) = (joint.twist.unwrap_or_default(), joint.friction.unwrap_or_default());
    if joint.free_axes == 0 {
        let [force, torque] = joint.strength.map(|limit| limit.min(f32::MAX));
        let def = WeldJointDef::new(first, second).force_threshold(force).torque_threshold(torque);
        world.create_weld_joint(def.local_frame_a(a).local_frame_b(b))?;
    } else if joint.free_axes == 1 {
        let def = RevoluteJointDef::new(first, second).limit(joint.twist.is_some(), min, max);
        let def = def.motor(joint.friction.is_some(), 0.0, friction);
        world.create_revolute_joint(def.local_frame_a(a).local_frame_b(b))?;
    } else {
        // Box3D limits the total friction torque, not the torque about each axis.
        let def = SphericalJointDef::new(first, second)
            .twist_limit(joint.twist.is_some(), min, max)
            .cone_limit(joint.cone.is_some(), joint.cone.unwrap_or_default())
            .motor(joint.friction.is_some(), [0.0; 3], friction);
        world.create_spherical_joint(def.local_frame_a(a).local_frame_b(b))?;
    }
    Ok(())
}

fn add(foundation: &Foundation, world: &mut World, body: &BodyDesc) -> Outcome<BodyId> {
    let collider = sole_collider(body)?;
    let kind = match body.kind {
        BodyKind::Static => BodyType::Static,
        BodyKind::Kinematic => BodyType::Kinematic,
        BodyKind::Dynamic => BodyType::Dynamic,
    };
    // Box3D's heightfields start at their body's origin, and ours are centred there.
    let origin = match &collider.shape {
        Shape::Heightfield(field) => body.position - body.rotation * (0.5 * vec3(field.size().x, 0.0, field.size().y)),
        _ => body.position,
    };
    let def = foundation
        .body_def_builder()
        .body_type(kind)
        .position(origin.to_array())
        .rotation(quat(body.rotation))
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
            // Box3D triangulates cells as we do, and quantises the heights to 16 bits.
            let [across, along] = field.samples().map(|samples| samples as i32);
            let cell = [field.size().x / (across - 1) as f32, 1.0, field.size().y / (along - 1) as f32];
            world.create_height_field_shape(
                id,
                &def,
                HeightField::builder(along, across, field.heights()).build(cell)?,
            )?;
        }
        Shape::Mesh(ref mesh) => {
            check_plain_mesh(mesh)?;
            let vertices: Vec<boxddd::Vec3> = mesh.vertices().iter().map(|vertex| vertex.to_array().into()).collect();
            let indices: Vec<_> = mesh.triangles().as_flattened().iter().map(|&index| index as i32).collect();
            let data = MeshData::builder(vertices, indices).identify_edges(true).build()?;
            world.create_mesh_shape(id, &def, data, [1.0; 3])?;
        }
        // Box3D's compounds are for static bodies only, so each part is a shape of the body.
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

/// The vertices of a shape's convex hull, or of a hull that approximates it.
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
        self.world.step(TIME_STEP, SUBSTEPS)?;
        // Box3D reports an overloaded joint, and leaves breaking it to its caller.
        for event in self.world.joint_events()? {
            self.world.destroy_joint(event.joint_id, true)?;
        }
        Ok(())
    }

    fn record(&self, meter: &mut Meter) -> Outcome {
        let state = |&body: &BodyId| {
            let (p, v) = (self.world.body_position(body)?, self.world.body_linear_velocity(body)?);
            Ok((vec3(p.x, p.y, p.z), vec3(v.x, v.y, v.z)))
        };
        let rotation = |&body: &BodyId| {
            let Quat { v, s } = self.world.body_rotation(body)?;
            Ok(glam::Quat::from_xyzw(v.x, v.y, v.z, s))
        };
        let states = self.bodies.iter().map(state).collect::<Outcome<Vec<_>>>()?;
        let rotations = self.bodies.iter().map(rotation).collect::<Outcome<Vec<_>>>()?;
        meter.record_poses(states.iter().map(|&(position, _)| position).zip(rotations));
        meter.record(states);
        Ok(())
    }
}
