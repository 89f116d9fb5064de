//! What renderers are told about each kind of shape, shared geometries, sensors and sleep.

use super::host::Host;
use crate::support::*;
use std::collections::{BTreeMap, BTreeSet};
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::render::{BodyPose, Instance, ShapeKind};
use tumble3d::{Backend, BodyDesc, ColliderDesc, Heightfield, Shape, World};

/// A tetrahedron (the corner of a box), far from its own origin.
fn wedge(size: f32) -> Shape {
    Shape::hull([Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z].map(|corner| corner * size + vec3(2.0, 0.0, -3.0))).unwrap()
}

/// A heightfield of two cells. The second is a hole.
fn terrain() -> Shape {
    Heightfield::new([3, 2], [4.0, 6.0], [5.0, 6.0, 7.0, 5.0, 6.0, 7.0]).unwrap().with_holes([[1, 0]]).unwrap().into()
}

const SHEET: [Vec3; 3] = [vec3(1.0, 1.0, 1.0), vec3(2.0, 1.0, 1.0), vec3(1.0, 3.0, -4.0)];

fn sheet() -> Shape {
    Shape::mesh(SHEET, [[0, 1, 2], [0, 1, 1]]).unwrap()
}

#[test]
fn a_geometry_gives_the_triangles_that_collide() {
    let mut world = World::on(&Backend::cpu());
    world.add_bodies([wedge(1.0), terrain(), sheet(), Shape::cone(1.0, 1.0)].map(BodyDesc::fixed)).unwrap();
    let triangles = |kind| -> Vec<_> {
        world.geometries().find(|each| each.id() == world.instances(kind)[0].geometry).unwrap().triangles().collect()
    };
    let volume: f32 = triangles(ShapeKind::Hull).iter().map(|[a, b, c]| a.dot(b.cross(*c)) / 6.0).sum();
    assert_near!(volume, 1.0 / 6.0, 1e-5);
    let [a, b, c, d] = [vec3(-2.0, 5.0, -3.0), vec3(-2.0, 5.0, 3.0), vec3(0.0, 6.0, -3.0), vec3(0.0, 6.0, 3.0)];
    assert_eq!(triangles(ShapeKind::Heightfield), [[a, b, c], [d, c, b]]);
    assert_eq!((triangles(ShapeKind::Mesh), world.geometries().count()), (vec![SHEET], 3));
}

#[test]
fn a_geometry_keeps_its_id_while_it_is_used_and_no_other_gets_it() {
    let (mut world, mut other, shape) = (World::on(&Backend::cpu()), World::on(&Backend::cpu()), wedge(1.0));
    let ids = |world: &World| world.geometries().map(|each| each.id()).collect::<Vec<_>>();
    let [first, second] = [(); 2].map(|()| add(&mut world, BodyDesc::dynamic(shape.clone())));
    let shared = ids(&world);
    world.remove_body(first).unwrap();
    world.set_colliders(second, [ColliderDesc::new(shape.clone()).position(Vec3::X)]).unwrap();
    assert_eq!(
        (shared.len(), ids(&world), ids(&world.copy_to(&Backend::cpu()).unwrap())),
        (1, shared.clone(), shared.clone())
    );

    world.set_colliders(second, [wedge(2.0)]).unwrap();
    add(&mut other, BodyDesc::dynamic(wedge(3.0)));
    assert_eq!(BTreeSet::from_iter([shared, ids(&world), ids(&other)].concat()).len(), 3);
    world.remove_body(second).unwrap();
    assert!(ids(&world).is_empty());
}

on_both! {
    fn a_shader_finds_each_kind_at_its_origin_with_its_extents(backend) {
        let host = Host::new(backend);
        let mut world = World::on(&host.backend);
        let (offset, turn) = (vec3(0.5, 0.25, 0.0), Quat::from_rotation_x(0.3));
        let part = Shape::compound([wedge(1.0).at(Vec3::Z, Quat::IDENTITY)]).unwrap();
        let cases = [
            (Shape::cylinder(0.5, 2.0), vec3(0.5, 2.0, 0.5), false),
            (Shape::cone(0.25, 3.0), vec3(0.25, 3.0, 0.25), false),
            (wedge(0.5), vec3(2.5, 0.5, 3.0), true),
            (terrain(), vec3(2.0, 7.0, 3.0), true),
            (sheet(), vec3(2.0, 3.0, 4.0), true),
            (part, vec3(3.0, 1.0, 3.0) + Vec3::Z, true),
        ];
        for (tag, (shape, ..)) in (0..).zip(&cases) {
            let mut collider = ColliderDesc::new(shape.clone()).position(offset).rotation(turn);
            collider.sensor = tag % 2 == 0;
            add(&mut world, BodyDesc::kinematic(collider).position(Vec3::X).user_data(tag << 32));
        }
        host.frame(&mut world, 0);
        let seen = host.look_now(&mut world);
        assert_eq!(seen.len(), cases.len());
        for (seen, (_, tip, has_geometry)) in seen.iter().zip(cases) {
            assert_near!(seen.tip, Vec3::X + offset + turn * tip, 1e-5);
            assert_eq!(seen.sensor, seen.tag % 2 == 0);
            assert_eq!(world.geometries().any(|each| each.id() == seen.geometry), has_geometry);
            assert_eq!(seen.geometry != 0, has_geometry);
        }
        add(&mut world, BodyDesc::fixed(ColliderDesc::new(Shape::Plane).sensor()));
        let plane = world.instances(ShapeKind::Plane)[0];
        assert_eq!((plane.half_extents, plane.flags), (vec3(4e6, 0.0, 4e6), Instance::SENSOR));
    }

    fn each_batch_holds_the_instances_of_its_geometry_as_bodies_come_and_go(backend) {
        let host = Host::new(backend);
        let (mut world, mut rng) = (World::on(&host.backend), fastrand::Rng::with_seed(3));
        let shapes: Vec<_> = (1..12).map(|size| wedge(size as f32)).chain([terrain(), sheet(), cube().shape]).collect();
        let mut worn = BTreeMap::new();
        for frame in 0..60 {
            for _ in 0..rng.u32(0..8) {
                let shape = rng.choice(&shapes).unwrap();
                match (rng.u32(0..4), rng.choice(worn.keys().copied())) {
                    (0, Some(body)) => _ = (world.remove_body(body).unwrap(), worn.remove(&body)),
                    (1, Some(body)) => _ = (world.set_colliders(body, [shape.clone()]).unwrap(), worn.insert(body, shape)),
                    _ => _ = worn.insert(add(&mut world, BodyDesc::fixed(shape.clone())), shape),
                }
            }
            if frame % 7 == 0 {
                drop(world.record(&mut host.encoder(), 0).unwrap());
            }
            host.frame(&mut world, 0);
            // The bodies have no tags, so the instances are in the order of the lists.
            let mut seen = host.look_now(&mut world).into_iter();
            let mut drawn = BTreeMap::new();
            for list in world.render_buffers().unwrap().instances {
                let seen: Vec<_> = seen.by_ref().take(list.count as usize).collect();
                for batch in list.batches.iter() {
                    assert!(!batch.instances.is_empty());
                    for seen in batch.instances.clone().map(|place| seen[place as usize]) {
                        assert_eq!(seen.geometry, batch.geometry.id());
                        assert!(drawn.insert(seen.slot, batch.geometry.shape().clone()).is_none());
                    }
                }
            }
            let expected = worn.iter().filter(|(_, shape)| ***shape != cube().shape);
            assert_eq!(drawn, expected.map(|(body, &shape)| (body.slot(), shape.clone())).collect());
        }
    }

    fn a_pose_says_whether_its_body_sleeps(backend) {
        let host = Host::new(backend);
        let mut world = grounded(&host.backend, 0.6);
        let sleeper = add(&mut world, BodyDesc::dynamic(cube()).position([0.0, 0.5, 0.0]).user_data(1 << 32));
        add(&mut world, BodyDesc::dynamic(cube()).position([5.0, 0.5, 0.0]).can_sleep(false).user_data(2 << 32));
        let (ground, awake) = (BodyPose::LIVE, BodyPose::LIVE | BodyPose::DYNAMIC);
        let expect = |world: &mut World, steps, flags: u32| {
            host.frame(world, steps);
            let seen: Vec<_> = host.look_now(world).iter().map(|seen| seen.flags).collect();
            assert_eq!(seen, [ground, flags, awake]);
            assert_eq!(seen, world.poses().unwrap().iter().map(|pose| pose.flags).collect::<Vec<_>>());
        };
        expect(&mut world, 2, awake);
        expect(&mut world, 120, awake | BodyPose::ASLEEP);
        world.apply_impulse(sleeper, 1000.0 * Vec3::Y).unwrap();
        expect(&mut world, 1, awake);
    }
}
