//! One frame with several steps, characters, reads and queries, on either back end.

use super::host::Host;
use crate::support::*;
use tumble3d::character::{CharacterDesc, Characters};
use tumble3d::glam::{Vec3, vec3};
use tumble3d::query::{Filter, Ray};
use tumble3d::*;

/// Plays ten frames of three steps, and returns all that it has read.
fn play(host: &Host, is_recorded: bool) -> Vec<String> {
    let (mut world, mut characters) = (scene(&host.backend, "traffic:1"), Characters::new());
    let car = world.handles().find(|&body| !world.wheels(body).unwrap().is_empty()).unwrap();
    let player = characters.add(&mut world, CharacterDesc::default().position([5.0, 3.0, 0.0])).unwrap();
    let mut seen = Vec::new();
    for _ in 0..10 {
        let (mut encoder, mut tokens) = (host.encoder(), Vec::new());
        for _ in 0..3 {
            characters.update(&mut world).unwrap();
            let above = world.body(car).unwrap().position + 5.0 * Vec3::Y;
            let hits = world.cast_rays(&[Ray::new(above, Vec3::NEG_Y, 20.0)], &Filter::new()).unwrap();
            let shot = add(&mut world, BodyDesc::dynamic(ball(0.1)).position(above).linear_velocity(-40.0 * Vec3::Y));
            world.apply_force(shot, Vec3::X).unwrap();
            if is_recorded {
                tokens.push(world.record(&mut encoder, 1).unwrap())
            } else {
                world.step().unwrap()
            }
            seen.push(format!(
                "{:?}",
                (hits, characters.state(player), world.wheel_states(car), world.contacts_of(car))
            ));
        }
        host.submit(encoder);
        tokens.into_iter().for_each(Recorded::submitted);
    }
    if is_recorded {
        assert!(host.look_now(&mut world).iter().all(|seen| seen.step == 30));
    }
    seen.push(format!("{:?}", (world.state_hash(), world.stats().steps)));
    seen
}

on_both! {
    fn a_frame_reads_between_its_recorded_steps(backend) {
        let host = Host::new(backend);
        assert_eq!(play(&host, true), play(&host, false));
    }

    fn wheels_and_collider_data_are_in_the_render_buffers(backend) {
        let host = Host::new(backend);
        let mut world = grounded(&host.backend, 0.9);
        let mounts = [[0.8, 0.0, 1.4], [-0.8, 0.0, 1.4], [0.8, 0.0, -1.4], [-0.8, 0.0, -1.4]];
        let chassis = ColliderDesc::new(Shape::cuboid(0.9, 0.25, 2.0)).user_data(0x77ab_cdef);
        let wheels = mounts.map(|mount| WheelDesc::new(mount, 0.4).drive(300.0).steering(0.2 * mount[2]));
        let car = add(&mut world, BodyDesc::dynamic(chassis).mass(1200.0).position(0.6 * Vec3::Y).wheels(wheels));
        world.set_controls(car, Controls::default().throttle(1.0).steering(1.0)).unwrap();
        host.frame(&mut world, 50);
        let (seen, states) = (host.look_now(&mut world), world.wheel_states(car).unwrap());
        assert_eq!(seen.iter().filter(|it| it.wheel).count(), 4);
        assert!(seen.iter().any(|it| it.collider_data == 0xab_cdef && !it.wheel && !it.sensor));
        for seen in seen.iter().filter(|it| it.wheel) {
            let state = states[seen.collider_data as usize];
            assert_near!(seen.tip, state.position + state.rotation * vec3(-0.14, 0.4, 0.4), 1e-4);
        }
        world.remove_body(car).unwrap();
        host.frame(&mut world, 0);
        let after = host.look_now(&mut world);
        assert!(after.iter().filter(|it| it.wheel).all(|it| it.tip == world.poses().unwrap()[0].position));
    }

    fn a_read_neither_loses_nor_repeats_the_forces_that_a_host_wrote(backend) {
        for reads_first in [true, false] {
            let host = Host::new(backend);
            let mut world = weightless(&host.backend);
            let body = add(&mut world, BodyDesc::dynamic(ball(0.5)).mass(1.0));
            for frame in 0..6 {
                let mut encoder = host.encoder();
                host.push(&mut encoder, &mut world, 0, 60.0 * Vec3::X);
                let recorded = world.record(&mut encoder, 1).unwrap();
                if reads_first {
                    assert_near!(world.body(body).unwrap().linear_velocity.x, frame as f32, 1e-4);
                    host.submit(encoder);
                } else {
                    host.queue.submit([encoder.finish()]);
                    world.body(body).unwrap();
                }
                recorded.submitted();
            }
            (0..3).for_each(|_| host.frame(&mut world, 1));
            assert_near!(world.body(body).unwrap().linear_velocity, 6.0 * Vec3::X, 1e-4);
        }
    }

    fn a_late_force_goes_with_its_body_or_with_a_rollback(backend) {
        for rolls_back in [true, false] {
            let host = Host::new(backend);
            let (mut world, mut checkpoint, mut encoder) = (weightless(&host.backend), Checkpoint::new(), host.encoder());
            let mut body = add(&mut world, BodyDesc::dynamic(ball(0.5)));
            world.save_checkpoint(&mut checkpoint).unwrap();
            host.push(&mut encoder, &mut world, 0, 60.0 * Vec3::X);
            let recorded = world.record(&mut encoder, 1).unwrap();
            world.body(body).unwrap();
            host.submit(encoder);
            recorded.submitted();
            if rolls_back {
                world.roll_back(&checkpoint).unwrap();
            } else {
                world.remove_body(body).unwrap();
                body = add(&mut world, BodyDesc::dynamic(ball(0.5)));
            }
            (0..3).for_each(|_| host.frame(&mut world, 1));
            assert_eq!(world.body(body).unwrap().linear_velocity, Vec3::ZERO);
        }
    }
}

#[test]
fn a_unit_mesh_has_the_volume_of_its_shape() {
    let shapes = [
        Shape::sphere(0.5),
        Shape::capsule(0.3, 0.8),
        Shape::cuboid(1.0, 2.0, 0.3),
        Shape::cylinder(0.4, 1.0),
        Shape::cone(1.0, 0.6),
    ];
    for (shape, &kind) in shapes.into_iter().zip(render::ShapeKind::ALL) {
        let (mut world, mesh) = (World::on(&Backend::cpu()), render::UnitMesh::of(kind));
        let body = add(&mut world, BodyDesc::dynamic(ColliderDesc::new(shape).density(1.0)));
        let instance = world.instances(kind)[0];
        let point = |index: u32| {
            mesh.vertices[index as usize].corner * instance.half_extents
                + mesh.vertices[index as usize].normal * instance.radius
        };
        let volume: f32 =
            mesh.indices.chunks(3).map(|it| point(it[0]).dot(point(it[1]).cross(point(it[2]))) / 6.0).sum();
        assert_near!(volume / world.mass_properties(body).unwrap().unwrap().mass, 0.975, 0.0251);
    }
}
