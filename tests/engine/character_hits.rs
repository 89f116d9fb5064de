//! Dynamic bodies push characters, according to their masses.

use crate::support::*;
use tumble3d::character::{CharacterDesc, Characters, Impact};
use tumble3d::glam::{Vec3, vec3};
use tumble3d::*;

/// Slides a box at a standing character, and returns the velocities of both after each step, and the first impact.
fn run_into(backend: &Backend, mass: f32, speed: f32, start: Vec3) -> (Vec<[Vec3; 2]>, Option<Impact>) {
    let (mut world, mut characters) = (grounded(backend, 0.0), Characters::new());
    let player = characters.add(&mut world, CharacterDesc::default().mass(80.0)).unwrap();
    let lorry = ColliderDesc::new(Shape::cuboid(1.0, 1.0, 1.0)).friction(0.0);
    let lorry = BodyDesc::dynamic(lorry).mass(mass).locked_axes(LockedAxes::ROTATION).position(start);
    let lorry = add(&mut world, lorry.linear_velocity(speed * Vec3::X));
    let mut first = None;
    let step = |_| {
        characters.update(&mut world).and_then(|()| world.step()).unwrap();
        first = first.or(characters.state(player).unwrap().impact);
        [world.body(lorry).unwrap().linear_velocity, characters.state(player).unwrap().velocity]
    };
    ((0..60).map(step).collect(), first)
}

on_both! {
    fn a_lorry_drives_on_and_throws_a_character(backend) {
        for start in [-3.0, -3.07, -3.15, -3.22] {
            let (velocities, impact) = run_into(backend, 40_000.0, 15.0, vec3(start, 1.0, 0.0));
            let [lorry, player] = velocities[20];
            assert!(lorry.x > 14.8 && player.x > 14.5, "{start}: {lorry}, {player}");
            assert!(velocities[59][0].x > 14.6, "{start}: {:?}", velocities[59]);
            assert_near!(impact.unwrap().impulse, 80.0 * 15.0 * Vec3::X, 5.0);
            assert_near!(impact.unwrap().speed, 15.0, 0.01);
        }
    }

    fn a_box_and_a_character_share_their_momentum_until_its_feet_stop_them(backend) {
        for mass in [8.0, 80.0, 400.0] {
            let (velocities, _) = run_into(backend, mass, 3.0, vec3(-1.52, 1.0, 0.0));
            let hit = velocities.iter().position(|[lorry, _]| lorry.x < 2.9).unwrap();
            assert_near!(velocities[hit][0].x, 3.0 * mass / (mass + 80.0), 0.1);
            assert!(mass > 100.0 || velocities[59].iter().all(|it| it.x.abs() < 0.15), "{mass}: {:?}", velocities[59]);
        }
    }

    fn a_near_miss_moves_no_one(backend) {
        let side = 1.0 + CharacterDesc::default().radius + 0.05;
        let (velocities, _) = run_into(backend, 40_000.0, 25.0, vec3(-3.1, 1.0, side));
        assert!(velocities.iter().all(|[_, player]| player.with_y(0.0) == Vec3::ZERO));
    }
}
