//! A brute-force search of all collider pairs with parry, for the contacts that a step must and may find.

use super::editor::Editor;
use crate::narrow_phase::solids::oracle;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::math::Pose;
use parry3d::query;
use parry3d::shape::SharedShape;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use tumble3d::glam::Vec3;
use tumble3d::{BodyHandle, BodyKind, ColliderDesc, ColliderHandle, ColliderRef, Shape};

/// Colliders that overlap by more than this must have a contact, m. Edges may graze by half of it.
const DEEP: f32 = 0.01;
/// A body may poke this far through a heightfield from below, m: the margin.
const SKIN: f32 = 0.02;
/// Colliders that are further apart than this plus their travel cannot meet in a step, m.
const FAR: f32 = 0.1;

/// Two colliders in sorted order, each as its handle and user data.
pub type Pair = [(ColliderHandle, u64); 2];

pub fn pair(colliders: [ColliderRef; 2]) -> Pair {
    let [a, b] = colliders.map(|it| (it.handle(), it.collider_data));
    [a.min(b), a.max(b)]
}

/// A pair that the filters allow.
#[derive(Debug)]
pub struct Allowed {
    pub is_sensed: bool,
    /// Whether either collider asks for an event at every touch.
    pub reports: bool,
    pub is_one_way: bool,
    /// `None` if the colliders cannot meet in this step.
    pub distance: Option<f32>,
}

impl Allowed {
    pub fn touches(&self) -> bool {
        self.distance.is_some_and(|distance| distance < -DEEP) && !self.is_one_way
    }
}

struct Piece {
    shape: SharedShape,
    pose: Pose,
    bounds: Aabb,
    is_scenery: bool,
}

struct Placed<'a> {
    name: (ColliderHandle, u64),
    desc: &'a ColliderDesc,
    kind: BodyKind,
    pieces: Vec<Piece>,
    bounds: Aabb,
    travel: f32,
}

/// Caches parry's hulls. The key is the address of our hull's vertices, which the entry keeps alive.
#[derive(Default)]
pub struct Search(HashMap<usize, (Shape, SharedShape)>);

impl Search {
    fn cut(&mut self, shape: &Shape, pose: Pose, kind: BodyKind, pieces: &mut Vec<Piece>) {
        let mut push = |shape: SharedShape, pose: Pose, is_scenery| {
            pieces.push(Piece { bounds: shape.compute_aabb(&pose), shape, pose, is_scenery })
        };
        let triangle = |[a, b, c]: [Vec3; 3]| SharedShape::triangle(a, b, c);
        match shape {
            Shape::Compound(compound) => compound.parts().iter().for_each(|part| {
                self.cut(&part.shape, pose * Pose::from_parts(part.position, part.rotation), kind, pieces)
            }),
            Shape::Mesh(mesh) if kind == BodyKind::Dynamic => {
                self.cut(&Shape::Compound(mesh.decomposition().unwrap()), pose, kind, pieces)
            }
            Shape::Mesh(mesh) => {
                let corners = mesh.triangles().iter().map(|corners| corners.map(|i| mesh.vertices()[i as usize]));
                corners.for_each(|corners| push(triangle(corners), pose, true))
            }
            Shape::Heightfield(field) => {
                let corners = (0..field.triangle_count()).filter_map(|number| field.triangle(number));
                corners.for_each(|corners| push(triangle(corners), pose, true))
            }
            Shape::Plane => {
                let bounds = Aabb::new(Vec3::splat(-1e6), Vec3::splat(1e6));
                pieces.push(Piece { shape: SharedShape::halfspace(Vec3::Y), pose, bounds, is_scenery: true })
            }
            Shape::Hull(hull) => {
                let kept = self.0.entry(hull.vertices().as_ptr().addr());
                push(kept.or_insert_with(|| (shape.clone(), oracle(shape))).1.clone(), pose, false)
            }
            _ => push(oracle(shape), pose, false),
        }
    }

    fn placed<'a>(&mut self, world: &'a tumble3d::World, aimed: &BTreeSet<BodyHandle>) -> Vec<Placed<'a>> {
        let mut placed = Vec::new();
        for (body, state) in world.bodies().unwrap() {
            let (kind, origin) = (world.kind(body).unwrap(), Pose::from_parts(state.position, state.rotation));
            let center = origin * world.mass_properties(body).unwrap().map_or(Vec3::ZERO, |mass| mass.center);
            let colliders = world.colliders_of(body).unwrap().into_iter().zip(world.colliders(body).unwrap());
            for (handle, desc) in colliders.filter(|(_, desc)| desc.enabled && world.is_enabled(body).unwrap()) {
                let mut pieces = Vec::new();
                self.cut(&desc.shape, origin * Pose::from_parts(desc.position, desc.rotation), kind, &mut pieces);
                let bounds = pieces.iter().fold(Aabb::new_invalid(), |all, piece| all.merged(&piece.bounds));
                let reach = bounds.center().distance(center) + bounds.half_extents().length();
                let speed = state.linear_velocity.length() + state.angular_velocity.length() * reach;
                // No kinematic target is further away than 0.11 m.
                let travel = speed * world.settings().time_step + if aimed.contains(&body) { 0.11 } else { 0.0 };
                placed.push(Placed { name: (handle, desc.user_data), desc, kind, pieces, bounds, travel });
            }
        }
        placed
    }

    /// Finds the allowed pairs for the next step.
    pub fn run(&mut self, Editor { world, ignored, driven, .. }: &Editor) -> BTreeMap<Pair, Allowed> {
        let filters = |desc: &tumble3d::JointDesc| desc.enabled && !desc.collide;
        let parts = |&joint: &_| filters(world.joint(joint).unwrap()) && !world.joint_state(joint).unwrap().is_broken;
        let joined: Vec<_> = world.joints().filter(parts).map(|joint| world.joint_bodies(joint).unwrap()).collect();
        let (placed, mut found) = (self.placed(world, driven), BTreeMap::new());
        for (a, b) in placed.iter().enumerate().flat_map(|(i, a)| placed[..i].iter().map(move |b| (a, b))) {
            let (x, y, kinds, is_sensed) =
                (a.name.0.body(), b.name.0.body(), [a.kind, b.kind], a.desc.sensor || b.desc.sensor);
            let meets = x != y
                && (kinds.contains(&BodyKind::Dynamic) || is_sensed && kinds.contains(&BodyKind::Kinematic))
                && a.desc.layers & b.desc.mask != 0
                && b.desc.layers & a.desc.mask != 0
                && !ignored.contains(&[x, y])
                && !joined.iter().any(|&ends| ends == (Some(x), y) || ends == (Some(y), x));
            if meets {
                let distance = distance(a, b, FAR + if is_sensed { 0.0 } else { a.travel + b.travel });
                let reports = [a, b].iter().any(|it| it.desc.contact_events == Some(0.0));
                let is_one_way = !is_sensed && a.desc.one_way.or(b.desc.one_way).is_some();
                found.insert(
                    [a.name.min(b.name), a.name.max(b.name)],
                    Allowed { is_sensed, reports, is_one_way, distance },
                );
            }
        }
        found
    }
}

/// The signed distance, or `None` if it exceeds `most`. Overlap with a heightfield counts only beyond `SKIN`.
fn distance(a: &Placed<'_>, b: &Placed<'_>, most: f32) -> Option<f32> {
    let near = |bounds: &Aabb, other: &Aabb| bounds.loosened(most).intersects(other);
    let ours = a.pieces.iter().filter(|x| near(&x.bounds, &b.bounds));
    let pairs = ours.flat_map(|x| b.pieces.iter().map(move |y| (x, y)));
    let pairs = pairs.filter(|(x, y)| !(x.is_scenery && y.is_scenery) && near(&x.bounds, &y.bounds));
    let apart = |(x, y): (&Piece, &Piece)| {
        let (x, y) = if y.is_scenery { (y, x) } else { (x, y) };
        // parry gives up on a few poses, which may then touch or not.
        let Some(contact) = query::contact(&x.pose, &*x.shape, &y.pose, &*y.shape, 1e4).unwrap() else { return 0.0 };
        // parry can greatly overestimate the distance to a large box, but the separation along an axis never does.
        let reach = |it: &Piece, axis: Vec3| Some(it.shape.as_support_map()?.support_point(&it.pose, axis).dot(axis));
        let along = reach(x, contact.normal1).zip(reach(y, -contact.normal1)).map(|(x, y)| (-x - y).max(0.0));
        let is_field = [a, b].iter().any(|it| matches!(it.desc.shape, Shape::Heightfield(_)));
        contact.dist.min(along.unwrap_or(f32::MAX)) + if is_field && contact.dist < 0.0 { SKIN } else { 0.0 }
    };
    pairs.map(apart).reduce(f32::min).filter(|&distance| distance <= most)
}
