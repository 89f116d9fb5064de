//! Rapier.

use super::joints::{Joint, joints};
use super::{GRAVITY, Simulation, TIME_STEP, check_plain, check_plain_mesh, sole_collider};
use crate::Outcome;
use rapier3d::geometry::{Array2, SharedShape, TriMeshFlags};
use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, Pose, RigidBodyBuilder, RigidBodyHandle, RigidBodyType};
use rapier3d::prelude::{GenericJoint, ImpulseJointHandle, JointAxesMask, JointAxis};
use std::sync::Arc;
use tumble3d::glam::vec3;
use tumble3d::rayon::ThreadPool;
use tumble3d::scenes::{Meter, Scene};
use tumble3d::{BodyDesc, BodyKind, Part, Shape};

/// The damping of a motor that models dry friction, 1/s: so high that only its force limit matters.
const FRICTION_GAIN: f32 = 1e6;

pub struct Rapier {
    world: PhysicsWorld,
    bodies: Vec<RigidBodyHandle>,
    /// Rapier leaves breaking to its caller. Each has its `Joint::strength`.
    breakable: Vec<(ImpulseJointHandle, [f32; 2])>,
}

impl Rapier {
    pub fn new(scene: &Scene, pool: &Arc<ThreadPool>) -> Outcome<Self> {
        let mut world = PhysicsWorld::new();
        world.gravity = GRAVITY;
        world.integration_parameters.dt = TIME_STEP;
        world.set_thread_pool(Some(pool.clone()));
        let mut shapes = Shapes::default();
        let bodies: Vec<_> =
            scene.bodies.iter().map(|body| add(&mut world, &mut shapes, body)).collect::<Outcome<_>>()?;
        let (mut ground, mut breakable) = (None, Vec::new());
        for joint in joints(scene)? {
            let fixed = || *ground.get_or_insert_with(|| world.bodies.insert(RigidBodyBuilder::fixed()));
            let first = joint.first.map_or_else(fixed, |index| bodies[index]);
            let handle = world.insert_impulse_joint(first, bodies[joint.second], generic(&joint));
            breakable.extend(joint.can_break().then_some((handle, joint.strength)));
        }
        Ok(Self { world, bodies, breakable })
    }
}

/// A cache of converted hulls and compounds, so that Rapier's bodies share them as ours do.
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
                // Rapier's rows run along Z, and it triangulates cells as we do.
                let ([across, along], size) = (field.samples(), field.size());
                let heights = Array2::from_fn(along, across, |z, x| field.heights()[z * across + x]);
                SharedShape::heightfield(heights, vec3(size.x, 1.0, size.y))
            }
            Shape::Mesh(ref mesh) => {
                check_plain_mesh(mesh)?;
                let (vertices, triangles) = (mesh.vertices().to_vec(), mesh.triangles().to_vec());
                SharedShape::trimesh_with_flags(vertices, triangles, TriMeshFlags::FIX_INTERNAL_EDGES)?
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

fn generic(joint: &Joint) -> GenericJoint {
    let locked = match joint.free_axes {
        0 => JointAxesMask::LOCKED_FIXED_AXES,
        1 => JointAxesMask::LOCKED_REVOLUTE_AXES,
        _ => JointAxesMask::LOCKED_SPHERICAL_AXES,
    };
    let [first, second] = joint.frames.map(|frame| Pose::from_parts(frame.position, frame.rotation));
    let mut generic = GenericJoint::new(locked);
    generic.set_local_frame1(first).set_local_frame2(second).set_contacts_enabled(false);
    if let Some(range) = joint.twist.filter(|_| joint.free_axes > 0) {
        generic.set_limits(JointAxis::AngX, range);
    }
    if let Some(cone) = joint.cone {
        // Two coupled axes share the first one's limit, which makes a cone. Rapier ignores their motors, so the swing
        // has no friction.
        generic.coupled_axes = JointAxesMask::ANG_Y | JointAxesMask::ANG_Z;
        generic.set_limits(JointAxis::AngY, [-cone, cone]);
    }
    if let Some(most) = joint.friction {
        for &axis in &[JointAxis::AngX, JointAxis::AngY, JointAxis::AngZ][..joint.free_axes] {
            generic.set_motor_velocity(axis, 0.0, FRICTION_GAIN).set_motor_max_force(axis, most);
        }
    }
    generic
}

impl Simulation for Rapier {
    fn step(&mut self) -> Outcome {
        self.world.step();
        let substep = TIME_STEP / self.world.integration_parameters.num_solver_iterations as f32;
        self.breakable.retain(|&(handle, [force, torque])| {
            let Some(joint) = self.world.impulse_joints.get(handle) else { return false };
            let load = |first: usize| {
                vec3(joint.impulses[first], joint.impulses[first + 1], joint.impulses[first + 2]).length() / substep
            };
            let holds = load(0) <= force && load(3) <= torque;
            if !holds {
                self.world.remove_impulse_joint(handle);
            }
            holds
        });
        Ok(())
    }

    fn record(&self, meter: &mut Meter) -> Outcome {
        let bodies = self.bodies.iter().map(|&handle| &self.world.bodies[handle]);
        meter.record(bodies.clone().map(|body| (body.translation(), body.linvel())));
        meter.record_poses(bodies.map(|body| (body.translation(), *body.rotation())));
        Ok(())
    }
}
