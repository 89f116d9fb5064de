//! What the cross-check detects, and what it excuses as rounding. An edited CPU copy simulates a faulty GPU.

use crate::cross_check::{CrossCheck, MOST_EXCUSED};
use crate::difference::{Difference, SPREADS, accounts_for};
use crate::support::*;
use tumble3d::glam::Vec3;
use tumble3d::{Amount, Backend, BodyDesc, BodyHandle, Subject, World};

/// Compares one step from `start` with the same step after a change.
fn difference_after(start: &World, change: impl FnOnce(&mut World)) -> Difference {
    let mut found = start.copy_to(&Backend::cpu()).unwrap();
    change(&mut found);
    run(&mut found, 1);
    Difference::after_a_step(&found, start).unwrap()
}

fn has(difference: &Difference, body: BodyHandle, quantity: &str) -> bool {
    difference.deviations.iter().any(|it| (it.subject, it.quantity) == (Subject::Body(body.slot()), quantity))
}

#[test]
fn the_comparison_detects_2_mm_a_second() {
    let mut world = weightless(&Backend::cpu());
    let body = add(&mut world, BodyDesc::dynamic(cube()).linear_velocity(Vec3::X));
    let faster = |by: f32| difference_after(&world, |it| it.set_linear_velocity(body, Vec3::X * (1.0 + by)).unwrap());
    assert!(has(&faster(0.002), body, "velocity") && faster(0.0005).is_none());
}

#[test]
fn a_sleep_timer_that_was_reset_is_not_excused() {
    let mut world = scene(&Backend::cpu(), "wall:1");
    run(&mut world, 20);
    let body = world.handles().last().unwrap();
    assert!(has(&difference_after(&world, |it| it.wake(body).unwrap()), body, "sleep timer"));
}

#[test]
fn an_excused_body_hides_no_other_bodys_event() {
    let mut world = weightless(&Backend::cpu());
    let wall = add(&mut world, BodyDesc::fixed(cube().contact_events(1.0)));
    let thrown = BodyDesc::dynamic(ball(0.5).contact_events(1.0)).position(1.01 * Vec3::X).linear_velocity(-Vec3::X);
    let thrown = add(&mut world, thrown);
    // This body's speed is within a rounding error of the threshold below which its sleep timer runs.
    add(&mut world, BodyDesc::fixed(cube().friction(0.0)).position(9.0 * Vec3::Y));
    let slider = BodyDesc::dynamic(cube().friction(0.0)).position(10.0 * Vec3::Y);
    let slider = add(&mut world, slider.linear_velocity(0.05 * Vec3::X));
    let sliding_at = |world: &mut World, speed: f32| world.set_linear_velocity(slider, speed * Vec3::X).unwrap();
    let stepped_at = |speed: f32| {
        let mut copy = world.copy_to(&Backend::cpu()).unwrap();
        sliding_at(&mut copy, speed);
        run(&mut copy, 1);
        copy
    };
    let mut speeds = [0.04, 0.06];
    for _ in 0..24 {
        let middle = 0.5 * (speeds[0] + speeds[1]);
        let is_fast = has(&Difference::between(&stepped_at(middle), &stepped_at(0.04)).unwrap(), slider, "sleep timer");
        speeds[usize::from(is_fast)] = middle;
    }
    sliding_at(&mut world, speeds[0]);

    let difference = difference_after(&world, |it| {
        sliding_at(it, speeds[1]);
        it.set_colliders(thrown, [ball(0.5)]).unwrap();
        it.set_colliders(wall, [cube()]).unwrap();
    });
    assert_eq!(difference.excused, [Some(slider)].into(), "{difference}");
    assert!(difference.deviations.iter().any(|it| matches!(it.subject, Subject::ContactEvent { .. })), "{difference}");
}

#[test]
fn an_excuse_is_bounded_by_the_spread_and_never_covers_a_nan() {
    let apart = |distance: f32| Amount::Apart { distance, tolerance: 1e-3 };
    assert!(accounts_for(apart(0.01), apart(0.0099 * SPREADS)) && !accounts_for(apart(0.01), apart(0.0101 * SPREADS)));
    let other = |found: u32| Amount::Other { found, expected: 0 };
    assert!(accounts_for(other(1), other(1)) && !accounts_for(other(1), other(2)));
    assert!([apart(f32::MAX), Amount::NotFinite].iter().all(|&noise| !accounts_for(noise, Amount::NotFinite)));
}

#[test]
fn too_many_excuses_fail() {
    let most = (MOST_EXCUSED * 1e4) as usize;
    let failure = |excused| CrossCheck { results: 10_000, excused, ..CrossCheck::default() }.failure();
    assert!(failure(most).is_none() && failure(most + 1).unwrap().contains("may excuse only"));
}
