//! Contacts, against parry's on seeded random poses.

use super::solids::*;
use crate::support::*;
use fastrand::Rng;
use parry3d::math::Pose;
use parry3d::query;
use std::collections::BTreeSet;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::{BodyDesc, Contact, LockedAxes, Shape};

struct Solid {
    shape: Shape,
    pose: Pose,
}

impl Solid {
    fn any(rng: &mut Rng, kind: u32, size: f32, position: Vec3) -> Self {
        Self { shape: any_convex(rng, kind, size), pose: Pose::from_parts(position, any_rotation(rng)) }
    }

    /// A dynamic body, so that it collides. It is held still, so that its contacts stay where they were found.
    fn body(&self) -> BodyDesc {
        let body = BodyDesc::dynamic(self.shape.clone()).position(self.pose.translation).rotation(self.pose.rotation);
        body.locked_axes(LockedAxes::TRANSLATION | LockedAxes::ROTATION)
    }

    /// parry's contact, or `None` for the few poses on which parry gives up.
    fn contact(&self, other: &Self) -> Option<query::Contact> {
        query::contact(&self.pose, &*oracle(&self.shape), &other.pose, &*oracle(&other.shape), 1e4).unwrap()
    }

    /// The support function: how far the solid extends in a direction.
    fn support(&self, direction: Vec3) -> f32 {
        oracle(&self.shape).as_support_map().unwrap().support_point(&self.pose, direction).dot(direction)
    }

    fn distance(&self, point: Vec3) -> f32 {
        let distance = oracle(&self.shape).distance_to_point(&self.pose, point, true);
        let Shape::Hull(hull) = &self.shape else { return distance };
        // parry finds the distance to a hull by iteration, and the distance to a mesh exactly.
        let skin = parry3d::shape::TriMesh::new(hull.vertices().to_vec(), hull.triangles().to_vec()).unwrap();
        distance.min(query::PointQuery::distance_to_point(&skin, &self.pose, point, false))
    }
}

/// Two solids that overlap by up to 3 cm, or are up to 3 mm apart.
fn near_pair(rng: &mut Rng, pairing: u32, place: Vec3) -> Option<[Solid; 2]> {
    let away = any_vector(rng, 1.0).normalize() * 4.0;
    let (a, mut b) = (Solid::any(rng, pairing, 1.0, place), Solid::any(rng, pairing / CONVEX_KINDS, 1.0, place + away));
    let gap = between(rng, -0.03, 0.003);
    // Move along the line of centres, so that faces and edges meet as well as corners.
    for _ in 0..20 {
        b.pose.translation -= away.normalize() * (a.contact(&b)?.dist - gap);
    }
    ((a.contact(&b)?.dist - gap).abs() < 1e-4).then_some([a, b])
}

/// Whether a pair uses the general convex routine (GJK).
fn is_general(pair: &[Solid; 2]) -> bool {
    pair.iter().any(|solid| matches!(solid.shape, Shape::Cylinder { .. } | Shape::Cone { .. } | Shape::Hull(_)))
}

/// Returns whether our penetration depth exceeds parry's. The general convex routine may overestimate a deep overlap.
fn check(pair @ [a, b]: &[Solid; 2], contact: &Contact, normal: Vec3) -> bool {
    let expected = a.contact(b).unwrap();
    let deepest = contact.points.iter().map(|point| point.gap).fold(f32::MAX, f32::min);
    assert_near!(normal.length(), 1.0, 1e-4);
    // parry finds the depth of round shapes by iteration, to about a millimetre.
    let is_longer = is_general(pair) && expected.dist < -2e-3 && deepest < expected.dist - 2e-3;
    assert!(is_longer || (deepest - expected.dist).abs() <= 2e-3, "{deepest} and not {}", expected.dist);
    // Where several normals are nearly as good, parry may pick another. The overlap along ours must equal our depth.
    assert_near!(-b.support(-normal) - a.support(normal), deepest, 5e-4);
    for point in &contact.points {
        let furthest = a.distance(point.position).max(b.distance(point.position));
        // A point lies halfway through the overlap, so it can be outside an edge that is sharper than a box's.
        let sharp = [a, b].iter().any(|solid| matches!(solid.shape, Shape::Cone { .. } | Shape::Hull(_)));
        assert!(
            furthest < 0.5 * if sharp { point.gap.abs() } else { point.gap.max(0.0) } + 1e-3,
            "{furthest} off: {:?} of {:?} and {:?}",
            contact.points,
            a.shape,
            b.shape
        );
    }
    is_longer
}

on_both! {
    fn every_pairing_agrees_with_parry(backend) {
        let mut rng = Rng::with_seed(5);
        let place = |i: u32| 6.0 * vec3((i % 12) as f32 - 6.0, (i / 12 % 12) as f32 - 6.0, (i / 144) as f32 - 6.0);
        let cases: Vec<_> = (0..1728).filter_map(|i| near_pair(&mut rng, i, place(i))).collect();
        assert!(cases.len() > 1500, "{}", cases.len());
        let mut world = weightless(backend);
        let bodies = world.add_bodies(cases.iter().flatten().map(Solid::body)).unwrap();
        run(&mut world, 1);
        let contacts = world.contacts().unwrap();
        let (mut longer, mut grazes) = (0, 0);
        for (case, pair) in cases.iter().zip(bodies.chunks(2)) {
            let contact = contacts.iter().find(|contact| contact.bodies.iter().all(|body| pair.contains(body)));
            // Two edges that only graze each other get no contact, as at a seam.
            if contact.is_none() && is_general(case) && case[0].contact(&case[1]).unwrap().dist > -0.005 {
                grazes += 1;
                continue;
            }
            let contact = contact.unwrap_or_else(|| panic!("no contact for {:?}", case[0].contact(&case[1])));
            longer += u32::from(check(case, contact, if contact.bodies[0] == pair[0] { contact.normal } else { -contact.normal }));
        }
        assert!(longer <= 4 && grazes <= 4, "{longer} and {grazes}");
    }

    fn no_overlap_is_missed_among_sizes_1000_to_1(backend) {
        let mut rng = Rng::with_seed(9);
        let solids: Vec<_> = (0..850).map(|i| {
            let size = 0.02 * 1000f32.powf(rng.f32().powi(2));
            let position = any_vector(&mut rng, 4.0 + size) + vec3(-50.0, 3.0, 20.0);
            Solid::any(&mut rng, i, size, position)
        }).collect();
        let mut world = weightless(backend);
        let is_static = |i: usize| i.is_multiple_of(5);
        for (i, solid) in solids.iter().enumerate() {
            let mut body = solid.body();
            body.kind = if is_static(i) { tumble3d::BodyKind::Static } else { body.kind };
            add(&mut world, body);
        }
        run(&mut world, 1);
        let pair_of = |contact: &Contact| BTreeSet::from(contact.bodies.map(|body| body.slot() as usize));
        let found: BTreeSet<_> = world.contacts().unwrap().iter().map(pair_of).collect();
        assert_eq!(found.len(), world.stats().contacts, "a pair was found twice");
        let mut overlaps = 0;
        for (i, j) in (0..solids.len()).flat_map(|i| (0..i).map(move |j| (i, j))) {
            let (gap, listed) = (solids[i].contact(&solids[j]).unwrap().dist, found.contains(&[i, j].into()));
            if is_static(i) && is_static(j) || gap > 0.05 {
                assert!(!listed, "{i} and {j} are {gap} apart");
            } else if gap < -0.006 {
                assert!(listed, "{i} and {j} overlap by {gap}: {:?} {:?}", solids[i].shape, solids[j].shape);
                overlaps += 1;
            }
        }
        assert!(overlaps > 3000, "{overlaps}");
    }
}

/// A solid and its gap, lowered onto a hilly surface until it is about to touch or overlaps by up to 4 mm.
fn on_hills(rng: &mut Rng, kind: u32, hills: &parry3d::shape::TriMesh) -> Option<(Solid, f32)> {
    let place = any_vector(rng, 8.0).with_y(4.0);
    let (mut solid, gap) = (Solid::any(rng, kind, 0.8, place), between(rng, -0.004, 0.001));
    let apart = |solid: &Solid| {
        Some(query::contact(&Pose::IDENTITY, hills, &solid.pose, &*oracle(&solid.shape), 10.0).ok()??.dist)
    };
    for _ in 0..12 {
        solid.pose.translation.y -= apart(&solid)? - gap;
    }
    ((apart(&solid)? - gap).abs() < 1e-4).then_some((solid, gap))
}

on_both! {
    fn contacts_with_terrain_agree_with_parry(backend) {
        let mut rng = Rng::with_seed(13);
        let heights = field(20.0, 25, |x, z| 0.5 * (1.3 * x).sin() * (0.9 * z).cos() + 0.1 * (7.0 * x * z).sin());
        let mesh = soup(&heights);
        let hills = parry3d::shape::TriMesh::new(mesh.vertices().to_vec(), mesh.triangles().to_vec()).unwrap();
        let cases: Vec<_> = (0..600).filter_map(|kind| on_hills(&mut rng, kind, &hills)).collect();
        assert!(cases.len() > 500, "{}", cases.len());
        for ground in [Shape::from(heights), mesh.into()] {
            let mut world = weightless(backend);
            add(&mut world, BodyDesc::fixed(ground));
            let mut grazes = 0;
            let bodies = cases.iter().map(|(solid, _)| {
                let mut body = solid.body();
                (body.colliders[0].layers, body.colliders[0].mask) = (2, 1);
                body
            });
            let bodies = world.add_bodies(bodies).unwrap();
            run(&mut world, 1);
            for ((solid, gap), body) in cases.iter().zip(bodies) {
                let contacts = world.contacts_of(body).unwrap();
                let points = || contacts.iter().flat_map(|contact| &contact.points);
                let deepest = points().map(|point| point.gap).fold(f32::MAX, f32::min);
                // No contact may exceed the true depth. The deepest may be missing only where it grazes an edge.
                assert!(deepest > gap - 1e-3, "{deepest} and not {gap} for {:?}", solid.shape);
                grazes += u32::from(deepest > gap + 1e-3);
                for point in points().filter(|point| point.gap < 0.005) {
                    let off = parry3d::query::PointQuery::distance_to_local_point(&hills, point.position, false);
                    assert!(off.max(solid.distance(point.position)) < 0.005, "{point:?} of {:?}", solid.shape);
                }
            }
            assert!(grazes <= 6, "{grazes}");
        }
    }
}

#[cfg(feature = "gpu")]
#[test]
fn the_back_ends_find_the_same_contacts() {
    let mut rng = Rng::with_seed(15);
    let place = |i: u32| 6.0 * vec3((i % 12) as f32 - 6.0, (i / 12 % 12) as f32 - 6.0, (i / 144) as f32 - 6.0);
    let cases: Vec<_> = (0..1728).filter_map(|i| near_pair(&mut rng, i, place(i))).collect();
    let [on_cpu, on_gpu] = [tumble3d::Backend::cpu(), gpu()].map(|backend| {
        let mut world = weightless(&backend);
        world.add_bodies(cases.iter().flatten().map(Solid::body)).unwrap();
        run(&mut world, 1);
        world.contacts().unwrap()
    });
    assert!(on_cpu.len() > 1500 && on_cpu.len() == on_gpu.len());
    let mut other_points = 0;
    for (ours, theirs) in on_cpu.iter().zip(&on_gpu) {
        assert_eq!(ours.bodies, theirs.bodies);

        // Between curved surfaces, the normal and the point are accurate to the square root of the rounding error. The
        // normal of a deep overlap gets only a few iterations, so it is less exact.
        let tolerance = if ours.points[0].gap < -0.005 { 1e-2 } else { 2e-3 };
        assert_near!(ours.normal, theirs.normal, tolerance);
        let mut pairs = ours.points.iter().zip(&theirs.points);
        let same_places = pairs.all(|(ours, theirs)| ours.position.distance(theirs.position) < 2.0 * tolerance);
        other_points += u32::from(ours.points.len() != theirs.points.len() || !same_places);
        for (ours, theirs) in ours.points.iter().zip(&theirs.points).take(1) {
            // A face's normal is preferred where its separation is within 0.2 mm of the best.
            assert_near!(ours.gap, theirs.gap, 2e-4 + 0.01 * ours.gap.abs());
        }
    }
    // That choice can also move a speculative point across a threshold, or along an edge that nearly touches.
    assert!(other_points < 1728 / 200, "{other_points}");
}
