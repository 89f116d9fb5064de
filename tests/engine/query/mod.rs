//! Queries on the host, against parry and closed forms.

#[cfg(feature = "gpu")]
pub mod batches;

use crate::support::*;
use fastrand::Rng;
use parry3d::math::Pose;
use parry3d::query::{self, ShapeCastOptions};
use parry3d::shape::SharedShape;
use std::sync::atomic::{AtomicUsize, Ordering};
use tumble3d::glam::{Quat, Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use tumble3d::query::{Filter, Hit, Ray, View};
use tumble3d::rayon::prelude::*;
use tumble3d::{Backend, BodyDesc, BodyHandle, BodyKind, ColliderDesc, Heightfield, Shape, TriangleMesh, Watch, World};

/// The number of kinds of [`shape_of`] that can be cast, and the number of all kinds.
pub const SOLIDS: u32 = 7;
pub const KINDS: u32 = 10;
const DOWN: Vec3 = Vec3::NEG_Y;
const UPRIGHT: Quat = Quat::IDENTITY;

/// A shape of about a metre: a sphere, capsule, box, cylinder, cone, hull, compound, plane, heightfield or mesh.
pub fn shape_of(rng: &mut Rng, kind: u32) -> Shape {
    let [a, b] = [(); 2].map(|()| between(rng, 0.3, 1.0));
    match kind % KINDS {
        kind @ 0..3 => any_shape(rng, kind, 1.0),
        3 => Shape::cylinder(a, b),
        4 => Shape::cone(a, b),
        5 => Shape::hull([(); 20].map(|()| any_vector(rng, 0.8) + 0.2)).unwrap(),
        6 => {
            let part = |kind| shape_of(rng, kind).at(any_vector(rng, 0.7), any_rotation(rng));
            Shape::compound([0, 2, 5].map(part)).unwrap()
        }
        7 => Shape::Plane,
        8 => {
            let heights = [(); 11 * 7].map(|()| between(rng, 0.0, 0.6));
            Heightfield::new([11, 7], [4.0, 3.0], heights).unwrap().with_holes([[4, 2], [5, 3]]).unwrap().into()
        }
        _ => {
            let middles = [(); 80].map(|()| any_vector(rng, 1.2) + 0.3);
            let vertices: Vec<_> = middles.iter().flat_map(|&m| [(); 3].map(|()| m + any_vector(rng, 0.5))).collect();
            Shape::mesh(vertices, (0..80).map(|i| [3 * i, 3 * i + 1, 3 * i + 2])).unwrap()
        }
    }
}

fn triangle_of(shape: &Shape, number: u32) -> Option<[Vec3; 3]> {
    match shape {
        Shape::Heightfield(field) => field.triangle(number as usize),
        Shape::Mesh(mesh) => Some(mesh.triangles()[number as usize].map(|vertex| mesh.vertices()[vertex as usize])),
        _ => None,
    }
}

/// Splits a shape into parry's convex shapes, which are then tested one by one.
pub fn oracles(shape: &Shape, pose: Pose) -> Vec<(Pose, SharedShape)> {
    let triangles = |count: usize| {
        let corners = (0..count as u32).filter_map(|number| triangle_of(shape, number));
        corners.map(|[a, b, c]| (pose, SharedShape::triangle(a, b, c))).collect()
    };
    let one = match shape {
        Shape::Plane => SharedShape::halfspace(Vec3::Y),
        Shape::Heightfield(field) => return triangles(field.triangle_count()),
        Shape::Mesh(mesh) => return triangles(mesh.triangles().len()),
        Shape::Compound(compound) => {
            let parts = compound.parts().iter();
            return parts.flat_map(|p| oracles(&p.shape, pose * Pose::from_parts(p.position, p.rotation))).collect();
        }
        _ => crate::narrow_phase::solids::oracle(shape),
    };
    vec![(pose, one)]
}

/// A world with one collider. Both the collider and its body are offset and rotated.
struct Case {
    world: World,
    shape: Shape,
    pose: Pose,
    oracles: Vec<(Pose, SharedShape)>,
}

impl Case {
    fn new(rng: &mut Rng, kind: u32) -> Self {
        let shape = shape_of(rng, kind);
        let [body, own] = [3.0, 1.0].map(|most| Pose::from_parts(any_vector(rng, most), any_rotation(rng)));
        let collider = ColliderDesc::new(shape.clone()).position(own.translation).rotation(own.rotation);
        let desc = BodyDesc::new(if rng.bool() { BodyKind::Static } else { BodyKind::Kinematic }).collider(collider);
        let mut world = World::on(&Backend::cpu());
        add(&mut world, desc.position(body.translation).rotation(body.rotation));
        Self { world, oracles: oracles(&shape, body * own), shape, pose: body * own }
    }

    fn near(&self, rng: &mut Rng, most: f32) -> Vec3 {
        self.pose.translation + any_vector(rng, most)
    }

    fn ray(&self, rng: &mut Rng, from: f32) -> Ray {
        let origin = self.near(rng, from);
        Ray::new(origin, (self.near(rng, 1.2) - origin).normalize(), between(rng, 0.3, 2.5) * from)
    }

    /// The minimum of a function over the collider's parts.
    fn least(&self, of: impl Fn(&Pose, &SharedShape) -> Option<f32>) -> Option<f32> {
        self.oracles.iter().filter_map(|(pose, shape)| of(pose, shape)).reduce(f32::min)
    }

    /// The minimum of a function over all pairs of the collider's parts and another shape's parts.
    fn least_with(
        &self,
        others: &[(Pose, SharedShape)],
        of: impl Fn(&Pose, &dyn parry3d::shape::Shape, &Pose, &dyn parry3d::shape::Shape) -> Option<f32>,
    ) -> Option<f32> {
        self.least(|pose, shape| others.iter().filter_map(|(at, it)| of(at, &**it, pose, &**shape)).reduce(f32::min))
    }

    /// Checks that the point is on the collider, and on the given triangle.
    fn assert_on_surface(&self, point: Vec3, triangle: Option<u32>) {
        assert_eq!(triangle.is_some(), matches!(self.shape, Shape::Mesh(_) | Shape::Heightfield(_)));
        let away = match triangle.map(|number| triangle_of(&self.shape, number).unwrap()) {
            Some([a, b, c]) => SharedShape::triangle(a, b, c).distance_to_point(&self.pose, point, true),
            None => self.least(|pose, shape| Some(shape.distance_to_point(pose, point, false))).unwrap(),
        };
        assert!(away < PARRY_ERROR, "{point} is {away} from {:?}", self.shape);
    }
}

/// The error of parry's own iterative searches, which run in `f32`, on shapes of a metre.
const PARRY_ERROR: f32 = 2e-3;

fn everything() -> Filter<'static> {
    Filter::new()
}

fn alone(backend: &Backend, shape: impl Into<ColliderDesc>) -> World {
    let mut world = World::on(backend);
    add(&mut world, BodyDesc::fixed(shape));
    world
}

fn first(view: &View<'_>, ray: Ray) -> Option<Hit> {
    view.cast_ray(ray, &everything()).unwrap()
}

/// Counts the outcomes of the cases, so that a test cannot pass by finding nothing.
#[derive(Default, Debug)]
struct Tally {
    hits: u32,
    misses: u32,
    inside: u32,
}

impl Tally {
    fn count(&mut self, hit: Option<Hit>) {
        *match hit {
            None => &mut self.misses,
            Some(hit) if hit.inside => &mut self.inside,
            Some(_) => &mut self.hits,
        } += 1;
    }
}

#[test]
fn rays_agree_with_parry_on_every_shape() {
    let mut rng = Rng::with_seed(1);
    for kind in 0..KINDS {
        let mut tally = Tally::default();
        for _ in 0..20 {
            let case = Case::new(&mut rng, kind);
            for _ in 0..50 {
                let ray = case.ray(&mut rng, 2.0);
                let line = query::Ray::new(ray.origin, ray.direction);
                let cast = |(pose, shape): &(Pose, SharedShape)| {
                    shape.cast_ray_and_get_normal(pose, &line, ray.max_distance, true)
                };
                let theirs = case.oracles.iter().filter_map(cast).min_by_key(|hit| hit.time_of_impact.to_bits());
                let ours = first(&case.world.query().unwrap(), ray);
                tally.count(ours);
                assert_eq!(ours.is_some(), theirs.is_some(), "{:?} {ray:?} {ours:?} {theirs:?}", case.shape);
                let Some((ours, theirs)) = ours.zip(theirs) else { continue };
                assert_near!(ours.distance, theirs.time_of_impact, PARRY_ERROR);
                assert_near!(ours.point, ray.origin + ray.direction * ours.distance, 1e-5);
                assert_eq!(ours.inside, theirs.time_of_impact == 0.0);
                if !ours.inside {
                    case.assert_on_surface(ours.point, ours.triangle);
                    // Parry's normals on round rims are rough. The closed forms below check those.
                    assert_near!(ours.normal, theirs.normal, if matches!(kind, 1 | 3 | 4) { 0.1 } else { 1e-2 });
                }
            }
        }
        assert!(tally.hits > 50 && tally.misses > 50 && (tally.inside > 0) == (kind < 8), "{kind}: {tally:?}");
    }
}

/// The signed distance to a round shape, computed from its outline in a plane through its axis.
fn outline_distance(shape: &Shape, point: Vec3) -> f32 {
    let p = vec2(point.xz().length(), point.y);
    let to = |a: Vec2, b: Vec2| p.distance(a.lerp(b, ((p - a).dot(b - a) / a.distance_squared(b)).clamp(0.0, 1.0)));
    let polygon = |corners: &[Vec2]| {
        let inside = corners.windows(2).all(|edge| (edge[1] - edge[0]).perp_dot(p - edge[0]) > 0.0);
        corners.windows(2).map(|edge| to(edge[0], edge[1])).fold(f32::MAX, f32::min) * if inside { -1.0 } else { 1.0 }
    };
    match *shape {
        Shape::Sphere { radius } => p.length() - radius,
        Shape::Capsule { radius, half_height: h } => to(vec2(0.0, -h), vec2(0.0, h)) - radius,
        Shape::Cylinder { radius: r, half_height: h } => {
            polygon(&[vec2(0.0, -h), vec2(r, -h), vec2(r, h), vec2(0.0, h)])
        }
        Shape::Cone { radius: r, half_height: h } => polygon(&[vec2(0.0, -h), vec2(r, -h), vec2(0.0, h)]),
        _ => unreachable!(),
    }
}

#[test]
fn round_shapes_of_any_size_agree_with_their_outlines() {
    let mut rng = Rng::with_seed(2);
    for (case, size) in (0..240).zip([1e-3, 1.0, 1e3].into_iter().cycle()) {
        let [r, h] = [(); 2].map(|()| size * between(&mut rng, 0.2, 1.0));
        let shape =
            [Shape::sphere(r), Shape::capsule(r, h), Shape::cylinder(r, h), Shape::cone(r, h)][case % 4].clone();
        let (world, near) = (alone(&Backend::cpu(), shape.clone()), 2e-5 * size);
        let (view, distance) = (world.query().unwrap(), |point| outline_distance(&shape, point));
        // A normal is right if the signed distance has a slope of 1 along it.
        let assert_on_surface = |point: Vec3, normal: Vec3| {
            assert_near!(distance(point), 0.0, near);
            assert_near!(distance(point + normal * size), size, near);
        };
        for round in 0..30 {
            let origin = any_vector(&mut rng, 2.0 * size) * if round % 5 == 0 { Vec3::Y } else { Vec3::ONE };
            let slant = vec3(r, -2.0 * h, 0.0);
            let aims = [any_vector(&mut rng, size) - origin, DOWN, Vec3::Y, Vec3::X, slant, -slant];
            let ray = Ray::new(origin, aims[if rng.bool() { 0 } else { round % 6 }].normalize(), 5.0 * size);
            let ball = size * between(&mut rng, 0.1, 0.5);
            let swept = view.cast_shape(&Shape::sphere(ball), UPRIGHT, ray, &everything()).unwrap();
            for (hit, radius) in [(first(&view, ray), 0.0), (swept, ball)] {
                let gap = |along: f32| distance(origin + ray.direction * along) - radius;
                assert_eq!(hit.is_some_and(|hit| hit.inside), gap(0.0) < 0.0);
                let free = hit.map_or(ray.max_distance, |hit| hit.distance);
                assert!(free == 0.0 || (0..=200).all(|i| gap(free * i as f32 / 200.0) > -near), "{shape:?} {ray:?}");
                if let Some(hit) = hit.filter(|hit| !hit.inside) {
                    assert_near!(gap(hit.distance), 0.0, near);
                    assert_on_surface(hit.point, hit.normal);
                }
            }
            let nearest = view.nearest(origin, f32::INFINITY, &everything()).unwrap().unwrap();
            assert_near!(nearest.distance, distance(origin).max(0.0), near);
            assert_on_surface(nearest.point - nearest.normal * distance(origin).min(0.0), nearest.normal);
            let overlap = view.overlaps(&Shape::sphere(ball), origin, UPRIGHT, &everything()).unwrap().pop();
            assert_near!(overlap.map_or(0.0, |overlap| overlap.depth), (ball - distance(origin)).max(0.0), near);
        }
    }
}

#[test]
fn shape_casts_agree_with_parry_on_every_pair() {
    let mut rng = Rng::with_seed(3);
    for (kind, cast) in (0..KINDS).flat_map(|kind| (0..SOLIDS).map(move |cast| (kind, cast))) {
        let mut tally = Tally::default();
        for _ in 0..60 {
            let (case, shape, rotation) = (Case::new(&mut rng, kind), shape_of(&mut rng, cast), any_rotation(&mut rng));
            let path = case.ray(&mut rng, 4.0);
            let at = |along: f32| oracles(&shape, Pose::from_parts(path.origin + path.direction * along, rotation));
            let options = ShapeCastOptions::with_max_time_of_impact(path.max_distance);
            let theirs = case.least_with(&at(0.0), |a, one, b, other| {
                let hit = query::cast_shapes(a, path.direction, one, b, Vec3::ZERO, other, options).unwrap();
                hit.map(|hit| hit.time_of_impact)
            });
            let ours = case.world.query().unwrap().cast_shape(&shape, rotation, path, &everything()).unwrap();
            tally.count(ours);
            let story = format!("{shape:?} at {kind}: {ours:?} against {theirs:?}");
            assert_eq!(ours.is_some(), theirs.is_some(), "{story}");
            let Some((ours, theirs)) = ours.zip(theirs) else { continue };
            assert_eq!(ours.inside, theirs == 0.0, "{story}");
            if !ours.inside {
                // Parry overshoots round shapes by millimetres, so it shows here that no hit is late, and below that
                // none is early. Errors are measured along the normal, since a grazing path magnifies them.
                let closing = -ours.normal.dot(path.direction);
                assert!(closing > 0.0 && (ours.distance - theirs) * closing < PARRY_ERROR, "{story}");
                case.assert_on_surface(ours.point, ours.triangle);
                // The point is on the cast shape too, and the touching part lies wholly in front of the contact plane.
                let touches = |(pose, part): &(Pose, SharedShape)| {
                    let lowest = part.as_support_map().unwrap().support_point(pose, -ours.normal);
                    part.distance_to_point(pose, ours.point, true).max(ours.normal.dot(ours.point - lowest))
                        < PARRY_ERROR
                };
                assert!(at(ours.distance).iter().any(touches), "{story}");
            }
        }
        assert!(tally.hits > 5 && tally.misses > 0, "{cast} at {kind}: {tally:?}");
    }
}

#[test]
fn overlaps_agree_with_parry_on_every_pair() {
    let mut rng = Rng::with_seed(4);
    for (kind, asked) in (0..KINDS).flat_map(|kind| (0..SOLIDS).map(move |asked| (kind, asked))) {
        let mut found = 0;
        for round in 0..40 {
            let (case, shape, rotation) =
                (Case::new(&mut rng, kind), shape_of(&mut rng, asked), any_rotation(&mut rng));
            let position = case.near(&mut rng, [0.7, 3.0][round % 2]);
            let depth_at = |position: Vec3| {
                let gap = case
                    .least_with(&oracles(&shape, Pose::from_parts(position, rotation)), |a, one, b, other| {
                        query::contact(b, other, a, one, 0.0).unwrap().map(|contact| contact.dist)
                    });
                gap.map_or(0.0, |gap| -gap)
            };
            let ours = case.world.query().unwrap().overlaps(&shape, position, rotation, &everything()).unwrap();
            let (depth, theirs) = (ours.first().map_or(0.0, |overlap| overlap.depth), depth_at(position));
            let story = format!("{shape:?} in {kind}: {ours:?} against {theirs}");
            assert!(ours.len() <= 1 && depth > theirs - PARRY_ERROR, "{story}");
            // Parry may find a shorter way out of a heightfield, downwards.
            assert!(depth < theirs + PARRY_ERROR || (kind == 8 && theirs > 0.0), "{story}");
            let Some(ours) = ours.first() else { continue };
            found += 1;
            case.assert_on_surface(ours.point, ours.triangle);
            if case.oracles.len() == 1 && asked != 6 {
                assert!(depth_at(position + ours.normal * depth) < PARRY_ERROR, "{story}");
            }
        }
        assert!((5..40).contains(&found), "{asked} in {kind}: {found}");
    }
}

#[test]
fn nearest_points_agree_with_parry_on_every_shape() {
    let mut rng = Rng::with_seed(5);
    for kind in 0..KINDS {
        let mut tally = Tally::default();
        for _ in 0..400 {
            let case = Case::new(&mut rng, kind);
            let (point, reach) = (case.near(&mut rng, 1.5), between(&mut rng, 0.0, 1.5));
            let theirs = case.least(|pose, shape| Some(shape.distance_to_point(pose, point, true))).unwrap();
            let ours = case.world.query().unwrap().nearest(point, reach, &everything()).unwrap();
            tally.count(ours);
            assert_eq!(ours.is_some(), theirs <= reach);
            let Some(ours) = ours else { continue };
            assert_near!(ours.distance, theirs, PARRY_ERROR);
            assert_near!(ours.point + ours.normal * ours.distance, point, 1e-4);
            assert_eq!(ours.inside, theirs == 0.0);
            if !ours.inside {
                case.assert_on_surface(ours.point, ours.triangle);
            }
        }
        assert!(tally.hits > 50 && tally.misses > 20 && (tally.inside > 0) == (kind < 8), "{kind}: {tally:?}");
    }
}

/// Bodies of every shape, kind and layer, some with two colliders or a sensor, in a cube of this half extent.
pub fn clutter(rng: &mut Rng, count: u32, half: f32) -> Vec<BodyDesc> {
    let body = |i: u32| {
        // One plane is enough to stop half of all rays.
        let kind = if i % KINDS == 7 && i > KINDS { 0 } else { i % KINDS };
        let kinds = [BodyKind::Static, BodyKind::Kinematic, BodyKind::Dynamic];
        let mut collider = ColliderDesc::new(shape_of(rng, kind)).layers(1 << rng.u32(..3)).user_data(i.into());
        (collider.position, collider.rotation, collider.sensor) =
            (any_vector(rng, 0.5), any_rotation(rng), i % 13 == 12);
        let mut desc = BodyDesc::new(kinds[rng.usize(..if kind < SOLIDS { 3 } else { 2 })]).collider(collider);
        if i.is_multiple_of(7) {
            desc = desc.collider(ball(0.4).position([1.0, 0.0, 0.0]));
        }
        let nearly_level = Quat::from_rotation_z(0.1) * desc.colliders[0].rotation.inverse();
        match kind {
            7 => desc.position(DOWN * (half + 1.0)).rotation(nearly_level),
            _ => desc.position(any_vector(rng, half)).rotation(any_rotation(rng)),
        }
    };
    (0..count).map(body).collect()
}

pub fn any_ray(rng: &mut Rng, half: f32) -> Ray {
    let reach = if rng.u32(..8) == 0 { f32::INFINITY } else { between(rng, 0.0, 2.0 * half) };
    Ray::new(any_vector(rng, half), any_vector(rng, 3.0), reach)
}

#[test]
fn a_crowd_gives_what_its_bodies_give_alone() {
    let mut rng = Rng::with_seed(6);
    let mut descs = clutter(&mut rng, 300, 10.0);
    descs.iter_mut().zip(0..).for_each(|(desc, number)| desc.user_data = number);
    let world_of = |descs: &[BodyDesc]| {
        let mut world = World::on(&Backend::cpu());
        world.add_bodies(descs.iter().cloned()).unwrap();
        world
    };
    let (crowd, singles): (_, Vec<_>) = (world_of(&descs), descs.chunks(1).map(world_of).collect());
    let (view, filter) = (crowd.query().unwrap(), everything());
    let singles: Vec<_> = singles.iter().map(|world| world.query().unwrap()).collect();
    let brief = |hit: Hit| (hit.distance.to_bits(), hit.collider.body_data, hit.collider.index, hit.triangle);
    for case in 0..200 {
        let (ray, shape, rotation) =
            (any_ray(&mut rng, 10.0), shape_of(&mut rng, case % SOLIDS), any_rotation(&mut rng));
        let all = |view: &View<'_>| view.cast_ray_all(ray, &filter).unwrap().into_iter().map(brief).collect::<Vec<_>>();
        let mut expected: Vec<_> = singles.iter().flat_map(all).collect();
        expected.sort();
        assert_eq!(all(&view), expected);
        assert_eq!(first(&view, ray).map(brief), expected.first().copied());

        let cast = |view: &View<'_>| Some(view.cast_shape(&shape, rotation, ray, &filter).unwrap()?.distance.to_bits());
        assert_eq!(cast(&view), singles.iter().filter_map(cast).min());
        let near =
            |view: &View<'_>| Some(view.nearest(ray.origin, ray.max_distance, &filter).unwrap()?.distance.to_bits());
        assert_eq!(near(&view), singles.iter().filter_map(near).min());
        let depths = |view: &View<'_>| {
            let overlaps = view.overlaps(&shape, ray.origin, rotation, &filter).unwrap();
            overlaps.iter().map(|it| (-it.depth, it.collider.body_data, it.collider.index)).collect::<Vec<_>>()
        };
        let mut expected: Vec<_> = singles.iter().flat_map(depths).collect();
        expected.sort_by(|a, b| a.0.total_cmp(&b.0));
        assert_eq!(depths(&view), expected);
    }
}

#[test]
fn a_query_asks_only_about_the_colliders_near_it() {
    let mut world = World::on(&Backend::cpu());
    let kinds = [BodyKind::Static, BodyKind::Kinematic];
    let place = |i: usize| 2.0 * vec3((i % 30) as f32, (i / 30 % 30) as f32, (i / 900) as f32);
    world.add_bodies((0..27_000).map(|i| BodyDesc::new(kinds[i / 7 % 2]).collider(cube()).position(place(i)))).unwrap();
    let (view, asked) = (world.query().unwrap(), AtomicUsize::new(0));
    let filter = Filter::new().predicate(|_| asked.fetch_add(1, Ordering::Relaxed) < usize::MAX);
    let ray = Ray::new([31.0, 30.0, 30.0], Vec3::X, f32::INFINITY);
    assert_eq!(view.cast_ray(ray, &filter).unwrap().unwrap().distance, 0.5);
    assert_eq!(view.cast_shape(&Shape::sphere(0.25), UPRIGHT, ray, &filter).unwrap().unwrap().distance, 0.25);
    assert_eq!(view.nearest(ray.origin, f32::INFINITY, &filter).unwrap().unwrap().distance, 0.5);
    assert_eq!(view.overlaps(&Shape::sphere(0.75), ray.origin, UPRIGHT, &filter).unwrap().len(), 2);
    assert!(asked.load(Ordering::Relaxed) < 20, "{asked:?}");
}

/// The first hits of each ray, from a view and from a batch.
fn both_ways(world: &mut World, rays: &[Ray]) -> [Vec<Option<Hit>>; 2] {
    let view = world.query().unwrap();
    [rays.iter().map(|&ray| first(&view, ray)).collect(), world.cast_rays(rays, &everything()).unwrap()]
}

/// A closed, bumpy sphere with this many rings, whose triangles share no vertices.
fn globe(rng: &mut Rng, rings: u32) -> TriangleMesh {
    let point = |i: u32| {
        let (ring, round) = (i / (2 * rings), i % (2 * rings));
        let turn = |steps: u32| std::f32::consts::PI * steps as f32 / rings as f32;
        let way = Quat::from_rotation_y(turn(round)) * Quat::from_rotation_x(turn(ring)) * Vec3::Y;
        if ring % rings == 0 { Vec3::Y * way.y.round() * 5.0 } else { way * between(rng, 4.98, 5.02) }
    };
    let points: Vec<_> = (0..2 * rings * (rings + 1)).map(point).collect();
    let at = |ring: u32, round: u32| points[(ring * 2 * rings + round % (2 * rings)) as usize];
    let cells = (0..rings).flat_map(|ring| (0..2 * rings).map(move |round| (ring, round)));
    let corners =
        cells.flat_map(|(r, s)| [at(r, s), at(r + 1, s), at(r, s + 1), at(r + 1, s + 1), at(r + 1, s), at(r, s + 1)]);
    TriangleMesh::new(corners, (0..4 * rings * rings).map(|i| [3 * i, 3 * i + 1, 3 * i + 2])).unwrap()
}

/// Three cubes in a row along X, 2 m apart, on layers 1, 2 and 4, behind a sensor at the origin.
fn row(backend: &Backend) -> (World, [BodyHandle; 4]) {
    let mut world = weightless(backend);
    let descs = [
        BodyDesc::fixed(cube().sensor()),
        BodyDesc::fixed(cube().user_data(11)).user_data(10),
        BodyDesc::new(BodyKind::Kinematic).collider(ball(0.1).position([0.0, 9.0, 0.0])).collider(cube().layers(2)),
        BodyDesc::dynamic(cube().layers(4).mask(0)),
    ];
    let bodies = std::array::from_fn(|i| add(&mut world, descs[i].clone().position([2.0 * i as f32, 0.0, 0.0])));
    (world, bodies)
}

on_both! {
    fn ray_on_heightfield_grid_lines(backend) {
        let height = |x: f32, z: f32| 0.05 * x + 0.02 * z;
        let line = |i: usize| 5.0 * i as f32 - 50.0;
        let heights: Vec<_> = (0..21 * 21).map(|i| height(line(i % 21), line(i / 21))).collect();
        let mut world = alone(backend, Shape::heightfield([21, 21], [100.0, 100.0], heights).unwrap());
        let mut rng = Rng::with_seed(7);
        let mut points: Vec<_> = (0..19 * 19).map(|i| (line(1 + i % 19), line(1 + i / 19))).collect();
        points.extend((0..100_000).map(|i| {
            let (x, z, along) = (line(rng.usize(1..20)), line(rng.usize(1..20)), between(&mut rng, -5.0, 5.0));
            [(x + along, z), (x, z + along), (x + along, z - along), (x + along, z + along)][i % 4]
        }));
        let rays: Vec<_> = points.iter().map(|&(x, z)| Ray::new([x, 10.0, z], DOWN, 20.0)).collect();
        for hits in both_ways(&mut world, &rays) {
            for (hit, &(x, z)) in hits.iter().zip(&points) {
                assert_near!(hit.expect("a miss").distance, 10.0 - height(x, z), 1e-3);
            }
        }
    }

    fn no_ray_slips_between_the_triangles_of_a_turned_surface(backend) {
        let mut rng = Rng::with_seed(8);
        let heights = [(); 33 * 25].map(|()| between(&mut rng, 0.0, 0.02));
        let field = Heightfield::new([33, 25], [7.3, 11.1], heights).unwrap();
        for (shape, count, eye) in [(globe(&mut rng, 24).into(), 2304, Vec3::ZERO), (field.into(), 1536, 9.0 * Vec3::Y)] {
            let (position, rotation) = (any_vector(&mut rng, 100.0), any_rotation(&mut rng));
            let mut world = World::on(backend);
            add(&mut world, BodyDesc::fixed(Shape::clone(&shape)).position(position).rotation(rotation));
            let mut cases = Vec::new();
            while cases.len() < 30_000 {
                let mut corners = triangle_of(&shape, rng.u32(..count)).unwrap();
                rng.shuffle(&mut corners);
                let aim = corners[0].lerp(corners[1], if rng.bool() { 0.0 } else { rng.f32() });
                let origin = eye + any_vector(&mut rng, 2.0);
                if eye == Vec3::ZERO || aim.xz().abs().cmplt(vec2(3.6, 5.5)).all() {
                    cases.push((Ray::new(position + rotation * origin, rotation * (aim - origin), 50.0), aim.distance(origin)));
                }
            }
            let rays: Vec<_> = cases.iter().map(|case| case.0).collect();
            for hits in both_ways(&mut world, &rays) {
                hits.iter().zip(&cases).for_each(|(hit, case)| assert_near!(hit.expect("a miss").distance, case.1, 1e-3));
            }
        }
    }

    fn holes_let_rays_through_and_surfaces_have_two_sides(backend) {
        let field = Heightfield::new([4, 3], [3.0, 2.0], [1.0; 12]).unwrap().with_holes([[1, 1]]).unwrap();
        let mut world = alone(backend, field);
        let at = |x: f32, y: f32, z: f32| Ray::new([x, y, z], [0.0, 1.0 - y, 0.0], 9.0);
        let rays = [at(0.0, 3.0, 0.5), at(0.7, 3.0, 0.2), at(1.3, -2.0, 0.8), at(1.5, 3.0, -1.0), at(1.6, 3.0, 0.0)];
        for hits in both_ways(&mut world, &rays) {
            let seen: Vec<_> = hits.iter().map(|hit| hit.map(|hit| (hit.triangle.unwrap(), hit.normal.y.round()))).collect();
            assert_eq!(seen, [None, Some((10, 1.0)), Some((11, -1.0)), Some((4, 1.0)), None]);
        }
    }

    fn a_ray_that_starts_in_a_solid_hits_it_at_once_or_skips_it(backend) {
        let mut rng = Rng::with_seed(9);
        for kind in 0..=SOLIDS {
            let shape = shape_of(&mut rng, kind);
            let origin = match &shape {
                Shape::Compound(compound) => compound.parts()[0].position,
                Shape::Hull(hull) => hull.vertices().iter().sum::<Vec3>() / hull.vertices().len() as f32,
                _ => 0.01 * DOWN,
            };
            let mut world = alone(backend, shape);
            let wall = add(&mut world, BodyDesc::fixed(Shape::cuboid(1.0, 9.0, 9.0)).position([9.0, 0.0, 0.0]));
            let ray = Ray::new(origin, Vec3::X, 20.0);
            for hits in both_ways(&mut world, &[ray, Ray::new(origin, Vec3::X, 0.0)]) {
                for hit in hits.into_iter().map(Option::unwrap) {
                    assert_eq!((hit.inside, hit.distance, hit.point), (true, 0.0, origin));
                    assert_near!(hit.normal, Vec3::NEG_X, 1e-6);
                }
            }
            let (skipping, ball) = (Filter::new().skipping_inside(), Shape::sphere(0.01));
            let batch = world.cast_rays(&[ray], &skipping).unwrap()[0];
            let view = world.query().unwrap();
            let (cast, nearest) = (view.cast_shape(&ball, UPRIGHT, ray, &skipping), view.nearest(origin, 20.0, &skipping));
            for hit in [batch, view.cast_ray(ray, &skipping).unwrap(), cast.unwrap(), nearest.unwrap()].map(Option::unwrap) {
                // Another part of a compound may lie in the way.
                assert!(!hit.inside && (hit.collider.body == wall || kind == 6));
            }
        }
    }

    fn a_ray_that_starts_on_a_surface_hits_it_only_going_in(backend) {
        let mut world = alone(backend, cube());
        for hits in both_ways(&mut world, &[Vec3::Y, DOWN].map(|way| Ray::new([0.1, 0.5, 0.2], way, 1.0))) {
            assert_eq!(hits[0], None);
            assert_eq!(hits[1].map(|hit| (hit.distance, hit.inside, hit.normal.round())), Some((0.0, false, Vec3::Y)));
        }
    }

    fn filters_choose_what_every_query_sees(backend) {
        let (mut world, [sensor, fixed, kinematic, dynamic]) = row(backend);
        let stale = add(&mut world, BodyDesc::dynamic(cube()));
        world.remove_body(stale).unwrap();
        let heir = add(&mut world, BodyDesc::dynamic(cube().layers(8)).position([8.0, 0.0, 0.0]));
        assert_eq!(heir.slot(), stale.slot());
        let ray = Ray::new([-2.0, 0.0, 0.0], Vec3::X, 20.0);
        for (filter, seen) in [
            (Filter::new(), &[fixed, kinematic, dynamic, heir][..]),
            (Filter::new().with_sensors(), &[sensor, fixed, kinematic, dynamic, heir]),
            (Filter::new().mask(6), &[kinematic, dynamic]),
            (Filter::new().mask(0), &[]),
            (Filter::new().kinds([BodyKind::Dynamic]), &[dynamic, heir]),
            (Filter::new().kinds([BodyKind::Static]).excluding([fixed]), &[]),
            (Filter::new().kinds([BodyKind::Static, BodyKind::Kinematic]), &[fixed, kinematic]),
            (Filter::new().excluding([dynamic, stale]).excluding([kinematic, fixed]), &[heir]),
        ] {
            let batch = world.cast_rays(&[ray], &filter).unwrap()[0];
            let (view, ball) = (world.query().unwrap(), Shape::sphere(0.2));
            let (cast, nearest) = (view.cast_shape(&ball, UPRIGHT, ray, &filter), view.nearest(ray.origin, 20.0, &filter));
            for hit in [batch, view.cast_ray(ray, &filter).unwrap(), cast.unwrap(), nearest.unwrap()] {
                assert_eq!(hit.map(|hit| hit.collider.body), seen.first().copied(), "{filter:?}");
            }
            let all = view.cast_ray_all(ray, &filter).unwrap();
            assert_eq!(all.iter().map(|hit| hit.collider.body).collect::<Vec<_>>(), seen);
            let overlaps = view.overlaps(&Shape::cuboid(20.0, 0.1, 0.1), Vec3::ZERO, UPRIGHT, &filter).unwrap();
            assert_eq!(overlaps.len(), seen.len());
        }
        for hits in both_ways(&mut world, &[ray, ray.ignoring(fixed)]) {
            let named = |i: usize| hits[i].map(|Hit { collider: c, .. }| (c.body, c.index, c.body_data, c.collider_data));
            assert_eq!([named(0), named(1)], [Some((fixed, 0, 10, 11)), Some((kinematic, 1, 0, 0))]);
        }
        let heavy = Filter::new().predicate(|collider| world.mass_properties(collider.body).unwrap().is_some());
        assert_eq!(world.query().unwrap().cast_ray(ray, &heavy).unwrap().unwrap().collider.body, dynamic);
    }

    fn queries_follow_every_edit_and_step(backend) {
        let (mut world, [_, fixed, kinematic, dynamic]) = row(backend);
        let expect = |world: &mut World, body: BodyHandle, x: f32| {
            for hits in both_ways(world, &[Ray::new(Vec3::ZERO, Vec3::X, 20.0)]) {
                assert_eq!(hits[0].unwrap().collider.body, body);
                assert_near!(hits[0].unwrap().distance, x, 1e-4);
            }
        };
        expect(&mut world, fixed, 1.5);
        world.set_position(fixed, [2.5, 0.0, 0.0]).unwrap();
        expect(&mut world, fixed, 2.0);
        world.remove_body(fixed).unwrap();
        expect(&mut world, kinematic, 3.5);
        world.set_rotation(kinematic, Quat::from_rotation_y(std::f32::consts::FRAC_PI_4)).unwrap();
        expect(&mut world, kinematic, 4.0 - 0.5f32.sqrt());
        world.set_colliders(kinematic, [ball(1.5)]).unwrap();
        expect(&mut world, kinematic, 2.5);
        world.set_position(kinematic, [0.0, 9.0, 0.0]).unwrap();
        expect(&mut world, dynamic, 5.5);
        world.set_linear_velocity(dynamic, [-6.0, 0.0, 0.0]).unwrap();
        for step in 1..=20 {
            world.step().unwrap();
            expect(&mut world, dynamic, 5.5 - 0.1 * step as f32);
            assert_eq!(world.query().unwrap().step(), step);
        }
        world.set_kind(dynamic, BodyKind::Static).unwrap();
        expect(&mut world, dynamic, 3.5);
        let new = add(&mut world, BodyDesc::dynamic(cube()).position([1.0, 0.0, 0.0]));
        expect(&mut world, new, 0.5);
        expect(&mut world.copy_to(backend).unwrap(), new, 0.5);
    }

    fn the_latest_copy_answers_without_waiting(backend) {
        let (mut world, [_, fixed, kinematic, dynamic]) = row(backend);
        assert!(world.query_latest().is_none());
        world.watch(Watch::Bodies(vec![dynamic])).unwrap();
        world.set_linear_velocity(dynamic, [6.0, 0.0, 0.0]).unwrap();
        let ray = Ray::new(Vec3::ZERO, Vec3::X, 20.0);
        let seen = |world: &World| {
            let hits = world.query_latest().unwrap().cast_ray_all(ray, &everything()).unwrap();
            hits.iter().map(|hit| hit.collider.body).collect::<Vec<_>>()
        };
        for step in 1..=5 {
            world.step().unwrap();
            eventually(|| {
                world.query_latest().is_some_and(|view| {
                    let hit = first(&view, ray.ignoring(fixed)).unwrap();
                    assert_near!(hit.distance, 5.5 + 0.1 * view.step() as f32, 1e-4);
                    view.step() == step
                })
            });
        }
        assert_eq!(seen(&world), [fixed, dynamic]);
        world.watch(Watch::Everything).unwrap();
        world.step().unwrap();
        eventually(|| seen(&world) == [fixed, kinematic, dynamic]);
        // A new body in a reused slot must not appear at the old body's pose. Static bodies need no read-back.
        world.remove_body(dynamic).unwrap();
        add(&mut world, BodyDesc::dynamic(cube()).position([0.0, 50.0, 0.0]));
        world.remove_body(fixed).unwrap();
        let wall = add(&mut world, BodyDesc::fixed(cube()).position([15.0, 0.0, 0.0]));
        assert_eq!(seen(&world), [kinematic, wall]);
        assert_eq!(world.stats().waits, 0);
    }

    fn threads_share_a_world_and_a_view(backend) {
        let mut rng = Rng::with_seed(10);
        let mut world = World::on(backend);
        world.add_bodies(clutter(&mut rng, 100, 6.0).into_iter().filter(|desc| desc.kind != BodyKind::Dynamic)).unwrap();
        world.step().unwrap();
        let rays: Vec<_> = (0..2000).map(|_| any_ray(&mut rng, 6.0)).collect();
        let own: Vec<_> = rays.par_iter().map(|&ray| first(&world.query().unwrap(), ray)).collect();
        let (waits, view, filter) = (world.stats().waits, world.query().unwrap(), everything());
        assert_eq!(own, rays.par_iter().map(|&ray| view.cast_ray(ray, &filter).unwrap()).collect::<Vec<_>>());
        assert_eq!(world.stats().waits, waits);
    }

    fn bad_queries_are_errors_that_name_the_cause(backend) {
        let mut world = alone(backend, cube());
        let (good, ball, filter) = (Ray::new(Vec3::Y, DOWN, 1.0), Shape::sphere(0.1), everything());
        let refused = |error: Option<tumble3d::Error>, cause: &str| {
            let message = error.expect(cause).to_string();
            assert!(message.contains(cause), "{message}");
        };
        for (ray, cause) in [
            (Ray::new([f32::NAN, 0.0, 0.0], DOWN, 1.0), "origin"),
            (Ray::new([0.0, 1e7, 0.0], DOWN, 1.0), "origin"),
            (Ray::new(Vec3::Y, Vec3::ZERO, 1.0), "direction"),
            (Ray::new(Vec3::Y, [1.0, f32::NAN, 0.0], 1.0), "direction"),
            (Ray::new(Vec3::Y, Vec3::INFINITY, 1.0), "direction"),
            (Ray::new(Vec3::Y, DOWN, -1.0), "distance"),
            (Ray::new(Vec3::Y, DOWN, f32::NAN), "distance"),
        ] {
            refused(world.cast_rays(&[good, ray], &filter).err(), "(ray 1)");
            let view = world.query().unwrap();
            refused(view.cast_ray(ray, &filter).err(), cause);
            refused(view.cast_ray_all(ray, &filter).err(), cause);
            refused(view.cast_shape(&ball, UPRIGHT, ray, &filter).err(), cause);
        }
        refused(world.cast_rays(&[good], &Filter::new().predicate(|_| true)).err(), "predicate");
        assert_eq!(world.cast_rays(&[], &filter), Ok(Vec::new()));
        assert_eq!(World::on(backend).cast_rays(&[good], &filter), Ok(vec![None]));
        let (view, mut rng) = (world.query().unwrap(), Rng::with_seed(11));
        for (shape, rotation, cause) in [
            (Shape::Plane, UPRIGHT, "a plane"),
            (shape_of(&mut rng, 8), UPRIGHT, "a heightfield"),
            (shape_of(&mut rng, 9), UPRIGHT, "decomposition"),
            (Shape::compound([Shape::Plane.at(Vec3::ZERO, UPRIGHT)]).unwrap(), UPRIGHT, "a plane"),
            (Shape::sphere(f32::NAN), UPRIGHT, "radius"),
            (ball.clone(), Quat::NAN, "rotation"),
        ] {
            refused(view.cast_shape(&shape, rotation, good, &filter).err(), cause);
            refused(view.overlaps(&shape, Vec3::ZERO, rotation, &filter).err(), cause);
        }
        refused(view.overlaps(&ball, Vec3::NAN, UPRIGHT, &filter).err(), "position");
        refused(view.nearest(Vec3::NAN, 1.0, &filter).err(), "point");
        refused(view.nearest(Vec3::Y, -1.0, &filter).err(), "distance");
    }

    fn rays_cross_the_largest_terrain(backend) {
        let heights: Vec<_> = (0..2049 * 2049).map(|i| 0.01 * (i % 2049) as f32).collect();
        let mut world = alone(backend, Shape::heightfield([2049; 2], [2048.0; 2], heights).unwrap());
        let mut rng = Rng::with_seed(12);
        let aims = [(); 200].map(|()| vec3(between(&mut rng, 0.0, 1000.0), 0.0, between(&mut rng, -1000.0, 1000.0)));
        let (aims, eye) = (aims.map(|aim| aim.with_y(0.01 * (aim.x + 1024.0))), vec3(-1020.0, 15.0, -1020.0));
        for hits in both_ways(&mut world, &aims.map(|aim| Ray::new(eye, aim - eye, f32::INFINITY))) {
            // The rays graze the slope, so only the hit's height is checked: to a millionth of the ray's length.
            for (hit, aim) in hits.into_iter().map(Option::unwrap).zip(aims) {
                assert_near!(hit.point.y, 0.01 * (hit.point.x + 1024.0), 1e-6 * eye.distance(aim));
            }
        }
    }
}

/// Level floors at a height of zero: boxes side by side, a heightfield and a mesh.
fn floors() -> [Shape; 3] {
    let tile = |i: usize| Shape::cuboid(1.0, 0.5, 9.0).at([2.0 * i as f32 - 9.0, -0.5, 0.0], UPRIGHT);
    let field = Heightfield::new([21, 21], [20.0; 2], [0.0; 441]).unwrap();
    let corners = (0..800).flat_map(|number| field.triangle(number).unwrap());
    let mesh = Shape::mesh(corners, (0..800).map(|i| [3 * i, 3 * i + 1, 3 * i + 2])).unwrap();
    [Shape::compound((0..10).map(tile)).unwrap(), field.into(), mesh]
}

#[test]
fn a_shape_that_has_landed_slides_over_seams_and_stops_at_a_wall() {
    let mut rng = Rng::with_seed(13);
    for (floor, kind) in floors().iter().flat_map(|floor| (0..10 * SOLIDS).map(move |kind| (floor, kind % SOLIDS))) {
        let (place, tilt) =
            if rng.bool() { (Vec3::ZERO, UPRIGHT) } else { (any_vector(&mut rng, 50.0), any_rotation(&mut rng)) };
        let mut world = World::on(&Backend::cpu());
        let wall = ColliderDesc::new(Shape::cuboid(0.5, 9.0, 9.0)).position([7.0, 0.0, 0.0]);
        add(&mut world, BodyDesc::fixed(floor.clone()).collider(wall).position(place).rotation(tilt));
        let (view, shape) = (world.query().unwrap(), shape_of(&mut rng, kind));
        let rotation = if rng.bool() { tilt } else { any_rotation(&mut rng) };
        let cast = |from: Vec3, way: Vec3| {
            view.cast_shape(&shape, rotation, Ray::new(from, tilt * way, 20.0), &everything()).unwrap()
        };
        let start = place + tilt * (vec3(-4.0, 5.0, 0.0) + any_vector(&mut rng, 1.0));
        let landing = cast(start, DOWN).unwrap();
        assert_near!(landing.normal, tilt * Vec3::Y, 1e-3);
        let rest = start + tilt * DOWN * landing.distance;
        assert_eq!(view.overlaps(&shape, rest, rotation, &everything()), Ok(Vec::new()));
        assert_eq!(cast(rest, Vec3::Y), None);
        let again = cast(rest, DOWN).unwrap();
        assert!(!again.inside && again.distance < 1e-4, "{again:?}");
        let slide = cast(rest, vec3(1.0, 0.0, between(&mut rng, -0.3, 0.3))).unwrap();
        assert_eq!(slide.collider.index, 1, "{shape:?} {slide:?}");
        assert_near!(slide.normal, tilt * Vec3::NEG_X, 1e-3);
    }
}

#[test]
fn a_shape_that_starts_in_a_floor_is_told_the_way_out() {
    let shapes =
        [Shape::sphere(0.5), Shape::capsule(0.2, 0.3), Shape::cuboid(0.5, 0.5, 0.5), Shape::cylinder(0.5, 0.5)];
    for (floor, shape) in floors().iter().flat_map(|floor| shapes.iter().map(move |shape| (floor, shape))) {
        let world = alone(&Backend::cpu(), floor.clone());
        let view = world.query().unwrap();
        let terrain = matches!(floor, Shape::Heightfield(_));
        // The way out of a heightfield is upwards, even from below its surface.
        for height in [0.4].into_iter().chain(terrain.then_some(-0.4)) {
            let position = vec3(0.8, height, 0.1);
            let overlap = view.overlaps(shape, position, UPRIGHT, &everything()).unwrap()[0];
            assert_near!(overlap.depth, 0.5 - height, 1e-5);
            assert_near!(overlap.normal, Vec3::Y, 1e-4);
            let hit =
                view.cast_shape(shape, UPRIGHT, Ray::new(position, Vec3::Y, 1.0), &everything()).unwrap().unwrap();
            assert_eq!((hit.inside, hit.distance, hit.normal), (true, 0.0, overlap.normal));
        }
    }
}

#[test]
fn shapes_in_one_place_have_a_depth() {
    for (shape, depth) in [
        (Shape::sphere(0.5), 1.0),
        (Shape::capsule(0.25, 1.0), 0.5),
        (Shape::cuboid(0.5, 0.2, 0.7), 0.4),
        (Shape::cylinder(0.3, 1.0), 0.6),
        (Shape::cylinder(1.0, 0.3), 0.6),
    ] {
        let world = alone(&Backend::cpu(), shape.clone());
        let overlap = world.query().unwrap().overlaps(&shape, Vec3::ZERO, UPRIGHT, &everything()).unwrap()[0];
        assert_near!(overlap.depth, depth, 1e-5);
        assert!(overlap.normal.is_normalized());
    }
}

#[test]
fn the_far_side_of_a_ridge_does_not_pull_a_shape_through() {
    let (cliff, ridge) = ([0.0, 0.0, -20.0], [-20.0, 0.0, -20.0]);
    let flank = vec3(-20.0, 1.0, 0.0).normalize();
    for (row, foot, normal) in [(cliff, vec3(-0.1, 0.0, 0.2), Vec3::Y), (ridge, vec3(-0.005, -0.1, 0.2), flank)] {
        let world = alone(&Backend::cpu(), Shape::heightfield([3, 2], [2.0, 2.0], row.repeat(2)).unwrap());
        let overlaps =
            world.query().unwrap().overlaps(&Shape::sphere(0.5), foot + 0.45 * normal, UPRIGHT, &everything());
        let overlap = overlaps.unwrap()[0];
        assert_near!(overlap.depth, 0.05, 1e-5);
        assert_near!(overlap.normal, normal, 1e-5);
    }
}
