//! One frame with several steps, characters, reads and queries, on either back end.

use super::host::Host;
use crate::support::*;
use tumble3d::character::{CharacterDesc, Characters};
use tumble3d::glam::Vec3;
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

    fn a_read_loses_none_of_the_forces_that_a_host_wrote(backend) {
        let host = Host::new(backend);
        let mut world = weightless(&host.backend);
        let body = add(&mut world, BodyDesc::dynamic(ball(0.5)).mass(1.0));
        for _ in 0..3 {
            let mut encoder = host.encoder();
            host.push(&mut encoder, &mut world, 0, 60.0 * Vec3::X);
            let recorded = world.record(&mut encoder, 1).unwrap();
            world.body(body).unwrap();
            host.submit(encoder);
            recorded.submitted();
        }
        (0..2).for_each(|_| host.frame(&mut world, 1));
        assert_near!(world.body(body).unwrap().linear_velocity, 3.0 * Vec3::X, 1e-4);
    }
}
