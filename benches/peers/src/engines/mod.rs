//! The engines behind one interface.

#[cfg(feature = "rivals")]
mod box3d;
#[cfg(feature = "rivals")]
mod joints;
mod ours;
#[cfg(feature = "rivals")]
mod rapier;

use crate::Outcome;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::rayon::ThreadPool;
use tumble3d::scenes::{Meter, Scene};
use tumble3d::{Backend, BodyDesc, Mass, World};

const GRAVITY: Vec3 = vec3(0.0, -9.81, 0.0);
const TIME_STEP: f32 = 1.0 / 60.0;
/// Box3D has no round cylinder or cone, so it gets a prism or a pyramid with this many sides, and the same volume.
pub const BOX3D_SIDES: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Tumble3d,
    Rapier,
    Box3d,
}

/// A world that holds a scene.
pub trait Simulation {
    /// The only call that is timed.
    fn step(&mut self) -> Outcome;
    fn record(&self, meter: &mut Meter) -> Outcome;
}

impl Engine {
    /// Every engine, with tumble3d first.
    pub const ALL: [Self; 3] = [Self::Tumble3d, Self::Rapier, Self::Box3d];

    pub fn name(self) -> &'static str {
        match self {
            Self::Tumble3d => "tumble3d",
            Self::Rapier => "rapier",
            Self::Box3d => "box3d",
        }
    }

    /// Sets a scene up to run on as many threads as the pool has.
    pub fn load(self, scene: &Scene, pool: &Arc<ThreadPool>) -> Outcome<Box<dyn Simulation>> {
        // Rapier has no rolling resistance, so no engine gets any.
        let mut scene = scene.clone();
        scene.bodies.iter_mut().flat_map(|body| &mut body.colliders).for_each(|c| c.material.rolling_resistance = 0.0);
        scene.bodies.iter_mut().try_for_each(weigh_by_density)?;
        let scene = &scene;
        Ok(match self {
            Self::Tumble3d => Box::new(ours::Ours::new(scene, pool)?),
            #[cfg(feature = "rivals")]
            Self::Rapier => Box::new(rapier::Rapier::new(scene, pool)?),
            #[cfg(feature = "rivals")]
            Self::Box3d => Box::new(box3d::Box3d::new(scene, pool.current_num_threads())?),
            #[cfg(not(feature = "rivals"))]
            Self::Rapier | Self::Box3d => return Err("this build leaves out the feature `rivals`".into()),
        })
    }
}

/// Replaces a body's total mass with equivalent densities, which every engine interprets alike.
fn weigh_by_density(body: &mut BodyDesc) -> Outcome {
    let Mass::Total(total) = body.mass else { return Ok(()) };
    body.mass = Mass::FromDensity;
    let mut scales = World::on(&Backend::cpu());
    let handle = scales.add_body(body.clone())?;
    if let Some(found) = scales.mass_properties(handle)? {
        body.colliders.iter_mut().for_each(|collider| collider.density *= total / found.mass);
    }
    Ok(())
}

/// A body's only collider. Refuses features that the rivals are not given, since they would simulate a different scene.
#[cfg(feature = "rivals")]
fn sole_collider(body: &BodyDesc) -> Outcome<&tumble3d::ColliderDesc> {
    let collider = body.colliders.first().ok_or("the rivals are not set up for a body without a collider")?;
    let plain_collider = tumble3d::ColliderDesc::new(collider.shape.clone())
        .density(collider.density)
        .friction(collider.material.friction)
        .restitution(collider.material.restitution);
    let plain = BodyDesc::new(body.kind)
        .collider(plain_collider)
        .position(body.position)
        .rotation(body.rotation)
        .linear_velocity(body.linear_velocity)
        .angular_velocity(body.angular_velocity);
    if *body == plain { Ok(collider) } else { Err(format!("the rivals are not set up for {body:?}").into()) }
}

/// Refuses a heightfield with holes or its own materials, which the rivals are not given.
#[cfg(feature = "rivals")]
fn check_plain(field: &tumble3d::Heightfield) -> Outcome {
    let plain = tumble3d::Heightfield::new(field.samples(), field.size(), field.heights())?;
    if *field == plain { Ok(()) } else { Err("the rivals are not set up for terrain with holes or materials".into()) }
}

/// Refuses a mesh with its own materials, which the rivals are not given.
#[cfg(feature = "rivals")]
fn check_plain_mesh(mesh: &tumble3d::TriangleMesh) -> Outcome {
    let plain = tumble3d::TriangleMesh::new(mesh.vertices().iter().copied(), mesh.triangles().iter().copied())?;
    if *mesh == plain { Ok(()) } else { Err("the rivals are not set up for a mesh with materials".into()) }
}
