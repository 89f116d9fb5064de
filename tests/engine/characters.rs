//! The character controller. Expected values come from geometry and closed forms. Queries check for overlap.

use crate::support::*;
use fastrand::Rng;
use std::f32::consts::PI;
use tumble3d::character::{CharacterDesc, CharacterState, Characters};
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::query::Filter;
use tumble3d::scenes::Scene;
use tumble3d::{Backend, BodyDesc, BodyHandle, BodyKind, ColliderDesc, Error, Shape, Watch, World};

/// The default character's skin width, and the minimum distance from its axis to a wall, m.
const SKIN: f32 = 0.01;
const REACH: f32 = 0.31;

/// A world with one character that the test follows.
struct Trial {
    world: World,
    characters: Characters,
    hero: BodyHandle,
}

impl Trial {
    fn new(mut world: World, desc: CharacterDesc) -> Self {
        let mut characters = Characters::new();
        let hero = characters.add(&mut world, desc).unwrap();
        Self { world, characters, hero }
    }

    /// The default character at the origin, on the ground and among these bodies.
    fn among(backend: &Backend, bodies: impl IntoIterator<Item = BodyDesc>) -> Self {
        let mut world = grounded(backend, 0.5);
        world.add_bodies(bodies).unwrap();
        Self::new(world, CharacterDesc::default())
    }

    fn state(&self) -> CharacterState {
        self.characters.state(self.hero).unwrap()
    }

    fn step(&mut self) -> CharacterState {
        self.characters.update(&mut self.world).unwrap();
        self.world.step().unwrap();
        self.state()
    }

    /// Walks at this velocity, and returns the state after each step.
    fn walk(&mut self, velocity: impl Into<Vec3>, steps: usize) -> Vec<CharacterState> {
        self.characters.walk(self.hero, velocity).unwrap();
        (0..steps).map(|_| self.step()).collect()
    }

    fn jump(&mut self, speed: f32) {
        self.characters.jump(self.hero, speed).unwrap();
    }
}

fn end(path: &[CharacterState]) -> Vec3 {
    path.last().unwrap().position
}

fn highest(path: &[CharacterState]) -> f32 {
    path.iter().map(|state| state.position.y).fold(f32::MIN, f32::max)
}

#[track_caller]
fn assert_grounded(path: &[CharacterState]) {
    assert_eq!(path.iter().enumerate().find(|(_, state)| state.ground.is_none()), None);
}

fn block(low: [f32; 3], high: [f32; 3]) -> BodyDesc {
    let (low, high) = (Vec3::from(low), Vec3::from(high));
    BodyDesc::fixed(Shape::Cuboid { half_extents: 0.5 * (high - low) }).position(low.midpoint(high))
}

/// A mesh 10 m wide, extruded along Z from these XY points.
fn profile(points: &[[f32; 2]]) -> BodyDesc {
    let vertices = points.iter().flat_map(|&[x, y]| [[x, y, -5.0], [x, y, 5.0]]);
    let quads = (0..points.len() as u32 - 1).flat_map(|i| [[0, 1, 2], [2, 1, 3]].map(|it| it.map(|k| 2 * i + k)));
    BodyDesc::fixed(Shape::mesh(vertices, quads).unwrap())
}

/// A mesh that is flat up to x = 0, and then slopes for 12 m at this angle.
fn ramp(degrees: f32) -> BodyDesc {
    let (sine, cosine) = degrees.to_radians().sin_cos();
    profile(&[[-5.0, 0.0], [0.0, 0.0], [12.0 * cosine, 12.0 * sine]])
}

/// A step from x = 1 to 9 as a box, a hull and a mesh.
fn steps_of(height: f32) -> [BodyDesc; 3] {
    let corners = (0..8).map(|i| vec3([1.0, 9.0][i & 1], [0.0, height][i >> 1 & 1], [-5.0, 5.0][i >> 2]));
    let mesh = profile(&[[1.0, 0.0], [1.0, height], [9.0, height]]);
    [block([1.0, 0.0, -5.0], [9.0, height, 5.0]), BodyDesc::fixed(Shape::hull(corners).unwrap()), mesh]
}

/// A heightfield 20 m wide, in cells of 0.5 m.
fn field(height: impl Fn(f32, f32) -> f32) -> BodyDesc {
    let heights: Vec<_> =
        (0..41 * 41).map(|i| height(0.5 * (i % 41) as f32 - 10.0, 0.5 * (i / 41) as f32 - 10.0)).collect();
    BodyDesc::fixed(Shape::heightfield([41; 2], [20.0; 2], heights).unwrap())
}

fn as_mesh(field: &BodyDesc) -> BodyDesc {
    let Shape::Heightfield(field) = &field.colliders[0].shape else { unreachable!() };
    let count = field.triangle_count() as u32;
    let corners = (0..field.triangle_count()).flat_map(|number| field.triangle(number).unwrap());
    BodyDesc::fixed(Shape::mesh(corners, (0..count).map(|i| [3 * i, 3 * i + 1, 3 * i + 2])).unwrap())
}

/// A kinematic slab whose origin is 0.1 m under its top.
fn platform(top: f32) -> BodyDesc {
    BodyDesc::kinematic(Shape::cuboid(2.0, 0.1, 2.0)).position([0.0, top - 0.1, 0.0])
}

/// The deepest penetration of a character's body into any other body.
fn depth(world: &World, character: BodyHandle) -> f32 {
    let (collider, state) = (&world.colliders(character).unwrap()[0], world.body(character).unwrap());
    let (middle, others) = (state.position + state.rotation * collider.position, Filter::new().excluding([character]));
    let overlaps = world.query().unwrap().overlaps(&collider.shape, middle, state.rotation, &others).unwrap();
    overlaps.first().map_or(0.0, |overlap| overlap.depth)
}

on_both! {
    fn character_rides_lift(backend) {
        let top = |step: u32| 3.0 + 2.0 * (0.5 * PI * step as f32 * STEP).sin();
        let mut world = World::on(backend);
        let lift = add(&mut world, platform(3.0));
        let desc = CharacterDesc::new(0.3, 1.8).skin(0.1).step_height(0.7).snap(0.3).position([0.0, 3.1, 0.0]);
        let mut trial = Trial::new(world, desc);
        for step in 1..=1200 {
            trial.world.set_target(lift, [0.0, top(step) - 0.1, 0.0], Quat::IDENTITY).unwrap();
            assert!(trial.step().ground.is_some(), "in step {step}");
            let [feet, lift] = [trial.hero, lift].map(|body| trial.world.body(body).unwrap().position);
            assert_near!(feet.y - (lift.y + 0.1), 0.1, 0.02);
            assert_near!(feet.with_y(0.0), Vec3::ZERO, 0.001);
        }
    }

    fn character_step_height_is_a_limit(backend) {
        let [high, low] = [0.8, 0.4].map(|height| {
            let mut world = grounded(backend, 0.5);
            add(&mut world, profile(&[[102.0, 0.0], [102.0, height], [112.0, height], [112.0, 0.0]]));
            let desc = CharacterDesc::new(0.45, 1.8).skin(0.01).step_height(0.45).position([100.0, 0.01, 0.0]);
            Trial::new(world, desc).walk([2.0, 0.0, 0.0], 180)
        });
        assert_near!(end(&high).x, 101.54, 0.02);
        assert!(highest(&high) <= 0.05 && end(&low).x > 104.0);
        assert_near!(end(&low).y, 0.41, 0.02);
    }

    fn character_slope_limit(backend) {
        let [gentle, steep] = [30.0, 60.0].map(|degrees| {
            let desc = CharacterDesc::new(0.3, 1.8).step_height(0.0).position([-2.0, 0.01, 0.0]);
            Trial::new(world_with(backend, [ramp(degrees)]), desc).walk([3.0, 0.0, 0.0], 180)
        });
        assert!(highest(&steep) <= 0.05, "{}", highest(&steep));
        assert!((2.9..=4.2).contains(&(end(&gentle).y - 0.01)), "{}", end(&gentle));
    }

    fn it_keeps_its_speed_and_heading_over_seams_also_far_from_the_origin(backend) {
        let slope = field(|x, _| 0.5 * x);
        let mesh = as_mesh(&slope);
        for (ground, origin) in [(&slope, 0.0), (&mesh, 0.0), (&slope, 8000.0), (&mesh, -8000.0)] {
            let origin = Vec3::splat(origin);
            let world = world_with(backend, [ground.clone().position(origin)]);
            let mut trial = Trial::new(world, CharacterDesc::default().position(origin + Vec3::Y * 0.1));
            // A sphere of radius `REACH` stands this much higher on a slope of 1 in 2.
            let lift = REACH * 1.25f32.sqrt() - 0.3;
            for (velocity, goal) in [([4.0, 0.0, 3.0], [2.0, 1.0, 1.5]), ([-12.0, 0.0, 0.0], [-4.0, -2.0, 1.5])] {
                assert_grounded(&trial.walk(velocity, 30));
                assert_near!(trial.state().position - origin, Vec3::from(goal) + Vec3::Y * lift, 0.002);
            }
            assert!(trial.walk(Vec3::ZERO, 10).iter().all(|state| state.velocity.length() < 1e-3));
        }
    }

    fn it_slides_along_walls_and_rests_in_corners(backend) {
        let tiles = (0..12).map(|i| block([1.0, 0.0, 0.5 * i as f32 - 1.0], [2.0, 3.0, 0.5 * i as f32 - 0.5]));
        let path = Trial::among(backend, tiles).walk([3.0, 0.0, 4.0], 60);
        assert_near!(end(&path), vec3(1.0 - REACH, SKIN, 4.0), 0.001);

        for half_angle in [10f32, 45.0, 70.0].map(f32::to_radians) {
            let apex = Vec3::X * 3.0;
            let wall = |side: f32| {
                let turn = Quat::from_rotation_y(side * half_angle);
                let middle = apex + turn * Vec3::Z * 0.5 * side;
                BodyDesc::fixed(Shape::cuboid(9.0, 3.0, 0.5)).rotation(turn).position(middle)
            };
            let path = Trial::among(backend, [wall(1.0), wall(-1.0)]).walk([6.0, 0.0, 0.5], 50);
            assert_near!(end(&path), vec3(3.0 - REACH / half_angle.sin(), SKIN, 0.0), 0.001);
            assert!(path[40..].iter().all(|state| state.velocity.length() < 1e-3));
        }
    }

    fn it_climbs_any_step_up_to_its_limit_and_none_above(backend) {
        for (limit, speed) in [(0.15, 12.0), (0.3, 1.0), (0.6, 3.0)] {
            for (height, climbs) in [(limit, true), (limit + 0.005, false)] {
                for step in steps_of(height) {
                    let mut world = grounded(backend, 0.5);
                    add(&mut world, step);
                    let desc = CharacterDesc::default().step_height(limit).position([0.6, 0.0, 0.0]);
                    let path = Trial::new(world, desc).walk([speed, 0.0, 0.3 * speed], (48.0 / speed) as usize);
                    assert_grounded(&path);
                    assert_near!(highest(&path), SKIN + if climbs { height } else { 0.0 }, 0.001);
                    assert!(if climbs { end(&path).x > 1.39 } else { end(&path).x < 1.0 }, "{}", end(&path));
                }
            }
        }
    }

    fn it_steps_over_a_pipe_and_a_bevel_and_through_a_low_door(backend) {
        let pipe = BodyDesc::fixed(Shape::cylinder(0.15, 5.0)).position([1.0, 0.15, 0.0]);
        let bevel = profile(&[[2.0, 0.0], [2.15, 0.3], [2.6, 0.3], [2.75, 0.0]]);
        let door = [block([4.0, 0.0, -5.0], [4.2, 0.15, 5.0]), block([4.0, 2.0, -5.0], [4.2, 3.0, 5.0])];
        let things = [pipe.rotation(Quat::from_rotation_x(0.5 * PI)), bevel].into_iter().chain(door);
        let path = Trial::among(backend, things).walk([3.0, 0.0, 0.0], 100);
        assert_near!(end(&path), vec3(5.0, SKIN, 0.0), 0.1);
    }

    fn it_takes_stairs_up_and_down_without_leaving_them(backend) {
        let stairs = (0..10).flat_map(|i| [i, i + 1].map(|rises| [1.0 + 0.22 * i as f32, 0.2 * rises as f32]));
        let stairs = profile(&stairs.chain([[9.0, 2.0]]).collect::<Vec<_>>());
        for speed in [3.0, 24.0] {
            let mut trial = Trial::among(backend, [stairs.clone()]);
            for (way, goal) in [(1.0, [4.0, 2.0 + SKIN, 0.0]), (-1.0, [0.0, SKIN, 0.0])] {
                assert_grounded(&trial.walk([way * speed, 0.0, 0.0], (240.0 / speed) as usize));
                assert_near!(trial.state().position, Vec3::from(goal), 0.002);
            }
        }
    }

    fn it_falls_from_a_ledge_that_is_higher_than_its_snap(backend) {
        for (height, falls) in [(0.34, false), (0.5, true)] {
            let below = BodyDesc::fixed(Shape::Plane).position(Vec3::NEG_Y * height);
            let world = world_with(backend, [block([-5.0, -1.0, -5.0], [0.5, 0.0, 5.0]), below]);
            let path = Trial::new(world, CharacterDesc::default()).walk([2.0, 0.0, 0.0], 60);
            assert_eq!(path.iter().any(|state| state.ground.is_none()), falls);
            assert_near!(end(&path), vec3(2.0, SKIN - height, 0.0), 0.002);
        }
    }

    fn it_slides_down_a_steep_slope_and_cannot_step_or_jump_up_it(backend) {
        let (sine, cosine) = 50f32.to_radians().sin_cos();
        let start = vec3(4.0, 4.0 * sine / cosine + REACH / cosine - 0.3, 0.0);
        let mut trial = Trial::new(world_with(backend, [ramp(50.0)]), CharacterDesc::default().position(start));
        let path = trial.walk(Vec3::ZERO, 60);
        assert!(path.iter().all(|state| state.ground.is_none()));
        assert_near!(end(&path), start - 0.5 * G * sine * vec3(cosine, sine, 0.0), 0.01);

        trial.walk([3.0, 0.0, 0.0], 30);
        assert_near!(highest(&trial.walk([3.0, 0.0, 1.0], 30)), SKIN, 0.001);
        for _ in 0..100 {
            trial.jump(3.0);
            assert!(trial.step().position.y < SKIN + 9.0 / (2.0 * G) + 0.001);
        }
    }

    fn it_stands_and_walks_in_a_crease_between_steep_slopes(backend) {
        let world = world_with(backend, [profile(&[[-2.0, 4.0], [0.0, 0.0], [2.0, 4.0]])]);
        let mut trial = Trial::new(world, CharacterDesc::default().position([0.3, 1.5, 0.0]));
        trial.walk(Vec3::ZERO, 45);
        assert_grounded(&trial.walk([0.5, 0.0, 2.0], 30));
        assert_near!(trial.state().position, vec3(0.0, REACH * 5f32.sqrt() - 0.3, 1.0), 0.001);
    }

    fn a_jump_is_a_parabola_that_a_ceiling_cuts_short(backend) {
        let mut trial = Trial::among(backend, [block([5.0, 2.2, -5.0], [15.0, 3.0, 5.0])]);
        trial.jump(5.0);
        for step in 1..=60 {
            let (state, time) = (trial.step(), step as f32 * STEP);
            assert_near!(state.position.y, SKIN + 5.0 * time - 0.5 * G * time * time, 1e-4);
            // A jump in mid-air does nothing.
            trial.jump(5.0);
        }
        assert!(trial.walk(Vec3::ZERO, 3)[2].ground.is_some());

        trial.characters.set_position(&mut trial.world, trial.hero, [10.0, 0.0, 0.0]).unwrap();
        trial.jump(5.0);
        let path = trial.walk(Vec3::X, 30);
        assert_near!(highest(&path), 2.2 - 1.8 - SKIN, 0.001);
        // The character rises for 0.083 s, and then falls 0.38 m in 0.278 s.
        assert_eq!(path.iter().position(|state| state.ground.is_some()), Some(21));
        assert_near!(end(&path), vec3(10.5, SKIN, 0.0), 0.001);
    }

    fn a_launch_and_a_jump_in_the_air_are_parabolas(backend) {
        let mut trial = Trial::among(backend, []);
        trial.step();
        trial.characters.launch(trial.hero, [3.0, 6.0, 0.0]).unwrap();
        let flown = |speed: f32| vec3(1.5, 0.5 * speed - 0.125 * G, 0.5);
        assert_near!(end(&trial.walk(Vec3::Z, 30)), Vec3::Y * SKIN + flown(6.0), 1e-3);
        trial.characters.air_jump(trial.hero, 4.0).unwrap();
        assert_near!(end(&trial.walk(Vec3::Z, 30)), Vec3::Y * SKIN + flown(6.0) + flown(4.0), 1e-3);
        let path = trial.walk(Vec3::ZERO, 60);
        assert_grounded(&path[50..]);
        assert_near!(path[50].position, end(&path), 1e-4);
        trial.characters.air_jump(trial.hero, 4.0).unwrap();
        assert_near!(end(&trial.walk(Vec3::ZERO, 30)), end(&path) + Vec3::Y * flown(4.0).y, 1e-3);
    }

    fn it_crouches_through_a_tunnel_and_stands_up_only_behind_it(backend) {
        let mut trial = Trial::among(backend, [block([1.0, 0.8, -2.0], [2.0, 2.0, 2.0])]);
        assert_near!(end(&trial.walk(Vec3::X * 3.0, 20)).x, 1.0 - REACH, 1e-3);
        assert!(trial.characters.set_height(trial.hero, 0.5).is_err());
        trial.characters.set_height(trial.hero, 0.6).unwrap();
        assert_near!(end(&trial.walk(Vec3::X * 3.0, 17)), vec3(1.49, SKIN, 0.0), 1e-3);
        trial.characters.set_height(trial.hero, 1.8).unwrap();
        let mut snapshot = tumble3d::Snapshot::new();
        snapshot.put("", &trial.characters).unwrap();
        trial.characters = snapshot.get("", backend).unwrap();
        for _ in 0..25 {
            let state = trial.walk(Vec3::X * 3.0, 1)[0];
            assert_eq!(state.height, if state.position.x < 2.0 + REACH { 0.6 } else { 1.8 }, "{state:?}");
            assert!(state.ground.is_some() && depth(&trial.world, trial.hero) < 1e-3);
        }
        let Shape::Capsule { half_height, .. } = trial.world.colliders(trial.hero).unwrap()[0].shape else { panic!() };
        assert_near!(half_height, 0.6, 1e-6);
    }

    fn it_stops_where_a_slope_meets_a_ceiling(backend) {
        let world = world_with(backend, [ramp(30.0), block([-5.0, 2.5, -5.0], [9.0, 3.0, 5.0])]);
        let path = Trial::new(world, CharacterDesc::default().position([-0.5, 0.0, 0.0])).walk([3.0, 0.0, 1.0], 60);
        let (feet, slope) = (2.5 - 1.8 - SKIN, 30f32.to_radians());
        assert_near!(end(&path), vec3((feet + 0.3 - REACH / slope.cos()) / slope.tan(), feet, 1.0), 0.001);
    }

    fn it_rides_a_turning_platform_and_keeps_its_speed_in_a_jump(backend) {
        let velocity = vec3(3.0, -1.0, 0.0);
        let world = world_with(backend, [platform(0.0).linear_velocity(velocity).angular_velocity(Vec3::Y * PI)]);
        let mut trial = Trial::new(world, CharacterDesc::default().position([1.5, SKIN, 0.0]));
        assert_grounded(&trial.walk(Vec3::ZERO, 90));
        assert_near!(trial.state().position, 1.5 * velocity + vec3(0.0, SKIN, 1.5), 0.002);

        let world = world_with(backend, [platform(0.0).linear_velocity(velocity)]);
        let mut trial = Trial::new(world, CharacterDesc::default());
        trial.jump(4.0);
        let path = trial.walk(Vec3::ZERO, 60);
        assert_near!(end(&path), velocity + Vec3::Y * SKIN, 0.002);
        assert_near!(path[59].ground.unwrap().velocity, velocity, 0.001);
    }

    fn a_belt_carries_it_a_wall_shoves_it_and_a_platform_that_jumps_leaves_it(backend) {
        let belt = world_with(backend, [BodyDesc::fixed(ground().surface_velocity(Vec3::Z)).position(Vec3::NEG_Y)]);
        assert_near!(end(&Trial::new(belt, CharacterDesc::default()).walk(Vec3::X, 30)), vec3(0.5, SKIN, 0.5), 0.001);

        let wall = BodyDesc::kinematic(Shape::cuboid(0.1, 2.0, 2.0)).position(Vec3::NEG_X);
        let wall = wall.linear_velocity(Vec3::X * 4.0);
        assert_near!(end(&Trial::among(backend, [wall]).walk(Vec3::NEG_X, 30)), vec3(1.1 + REACH, SKIN, 0.0), 0.001);

        let mut world = World::on(backend);
        let slab = add(&mut world, platform(0.0));
        let mut trial = Trial::new(world, CharacterDesc::default());
        trial.step();
        trial.world.set_position(slab, [10.0, -0.1, 0.0]).unwrap();
        let state = trial.step();
        assert!(state.ground.is_none() && state.position.x == 0.0);
    }

    fn it_gets_out_of_what_it_is_put_in(backend) {
        let flat = field(|_, _| 0.0);
        let solid = block([-9.0, -9.0, -9.0], [9.0, 0.0, 9.0]);
        for ground in [solid, as_mesh(&flat), flat, BodyDesc::fixed(Shape::Plane)] {
            for sunk in [0.1, 0.7] {
                let desc = CharacterDesc::default().position([0.1, -sunk, 0.2]);
                let path = Trial::new(world_with(backend, [ground.clone()]), desc).walk(Vec3::ZERO, 2);
                assert_near!(end(&path).y, SKIN, 0.001);
                assert_near!(end(&path), vec3(0.1, SKIN, 0.2), 0.1);
            }
        }
        let path = Trial::among(backend, [block([-0.2, 0.0, -5.0], [3.0, 5.0, 5.0])]).walk(Vec3::ZERO, 2);
        assert_near!(end(&path), vec3(-0.2 - REACH, SKIN, 0.0), 0.001);
    }

    fn a_press_does_not_force_it_through_the_floor(backend) {
        let press = platform(2.2).linear_velocity(Vec3::NEG_Y);
        let world = world_with(backend, [as_mesh(&field(|_, _| 0.0)), press]);
        let path = Trial::new(world, CharacterDesc::default()).walk(Vec3::ZERO, 100);
        assert!(path.iter().all(|state| state.position.y > 0.0));
    }

    fn it_pushes_with_no_more_than_its_force(backend) {
        let pushed = |mass: f32, friction: f32| {
            let mut world = grounded(backend, friction);
            let body = BodyDesc::dynamic(cube().friction(friction)).mass(mass).position([0.5 + REACH, 0.5, 0.0]);
            let body = add(&mut world, body);
            let mut trial = Trial::new(world, CharacterDesc::default().push_force(400.0));
            let path = trial.walk([1.5, 0.0, 0.0], 60);
            let state = trial.world.body(body).unwrap();
            assert_near!(state.rotation, Quat::IDENTITY, 0.01);
            assert_near!(state.position.x - end(&path).x, 0.5 + REACH, 0.03);
            state
        };
        // A light crate moves at the walking speed, less what friction removes in one step.
        assert_near!(pushed(5.0, 0.5).linear_velocity.x, 1.5 - 0.5 * G * STEP, 0.02);
        assert_near!(pushed(100.0, 0.5).position.x, 0.5 + REACH, 0.002);
        assert_near!(pushed(1000.0, 0.0).linear_velocity.x, 0.4, 0.004);
    }

    fn it_weighs_on_what_it_stands_on_and_does_not_shove_that_as_it_steps_up(backend) {
        let mut world = grounded(backend, 0.5);
        let pallet = BodyDesc::dynamic(Shape::cuboid(1.0, 0.15, 1.0)).mass(20.0).position([1.5, 0.15, 0.0]);
        let pallet = add(&mut world, pallet);
        let mut trial = Trial::new(world, CharacterDesc::default().mass(80.0));
        trial.walk([3.0, 0.0, 0.0], 30);
        assert_eq!(trial.walk(Vec3::ZERO, 60)[59].ground.unwrap().collider.body, pallet);
        assert_near!(trial.world.body(pallet).unwrap().position, vec3(1.5, 0.15, 0.0), 0.003);
        let impulse: f32 = trial.world.contacts_of(pallet).unwrap().iter().map(|contact| contact.impulse).sum();
        assert_near!(impulse / STEP, 100.0 * G, 10.0);

        // The raft has no gravity, so only the character's weight pulls it down. The two fall as one mass.
        let raft = BodyDesc::dynamic(Shape::cuboid(2.0, 0.1, 2.0)).mass(20.0).gravity_scale(0.0);
        let raft = raft.position([0.0, -0.1, 0.0]);
        let path = Trial::new(world_with(backend, [raft]), CharacterDesc::default()).walk(Vec3::ZERO, 60);
        assert_grounded(&path);
        assert_near!(path[59].velocity.y, -0.8 * G, 0.02 * G);
    }

    fn debris_is_not_shot_from_under_it_and_does_not_fling_it(backend) {
        let rng = &mut Rng::with_seed(1);
        let debris = (0..24).map(|i| {
            let place = vec3(1.0 + 0.5 * (i / 3) as f32, 0.25, 0.5 * (i % 3) as f32 - 0.5 + between(rng, -0.1, 0.1));
            BodyDesc::dynamic(ColliderDesc::new(any_shape(rng, i + i / 3, 0.2)).density(300.0)).position(place)
        });
        let mut trial = Trial::among(backend, debris);
        trial.characters.walk(trial.hero, [2.5, 0.0, 0.0]).unwrap();
        for _ in 0..150 {
            trial.step();
            // A hit gives debris at most twice the walking speed, and a drop of 0.25 m adds 2.2 m/s.
            let bodies = trial.world.bodies().unwrap();
            assert!(bodies.iter().all(|(_, body)| body.linear_velocity.with_y(0.0).length() < 7.2));
        }
        assert!(trial.state().position.x > 4.0);
    }

    fn a_ball_knocks_it_back_and_then_leans_on_it_without_moving_it(backend) {
        let mut world = grounded(backend, 0.5);
        let shot = BodyDesc::dynamic(ball(0.2)).gravity_scale(0.0).position([2.0, 1.0, 0.0]);
        let shot = add(&mut world, shot.linear_velocity([-8.0, 0.0, 0.0]));
        let mut trial = Trial::new(world, CharacterDesc::default());
        let mut step = || (trial.world.apply_force(shot, [-300.0, 0.0, 0.0]).unwrap(), trial.step().position).1;
        // The two share 2.84 m/s. The feet would stop the character alone in 0.27 m, and both as one body in 0.51 m.
        let knocked = (0..60).map(|_| step()).last().unwrap();
        assert_near!(knocked, vec3(-0.39, SKIN, 0.0), 0.12);
        (0..60).for_each(|_| assert_near!(step(), knocked, 0.005));
        assert_near!(trial.world.body(shot).unwrap().position.x, knocked.x + 0.5, 0.01);
    }

    fn it_passes_what_it_filters_out_and_triggers_sensors(backend) {
        let at = |x: f32, collider: ColliderDesc| BodyDesc::fixed(collider).position([x, 0.5, 0.0]);
        let mut world = grounded(backend, 0.5);
        let bodies = [at(1.0, cube().sensor()), at(2.0, cube().layers(2)), at(3.0, cube().mask(2)), at(6.0, cube())];
        world.add_bodies(bodies).unwrap();
        let ignored = add(&mut world, at(4.0, cube()));
        let mut trial = Trial::new(world, CharacterDesc::default().mask(1));
        trial.world.set_ignored(trial.hero, ignored, true).unwrap();
        assert_near!(end(&trial.walk([6.0, 0.0, 0.0], 60)), vec3(5.5 - REACH, SKIN, 0.0), 0.001);
        trial.world.wait().unwrap();
        let events = trial.world.take_events();
        assert_eq!(events.sensors().iter().map(|event| event.entered).collect::<Vec<_>>(), [true, false]);
    }

    fn up_may_be_any_direction(backend) {
        let turn = Quat::from_scaled_axis(vec3(1.0, 0.5, 2.0));
        let turned = |body: BodyDesc| body.clone().position(turn * body.position).rotation(turn);
        let mut world = world_with(backend, [ramp(0.0), block([1.0, 0.0, -5.0], [9.0, 0.3, 5.0])].map(turned));
        world.set_settings(world.settings().gravity(turn * Vec3::NEG_Y * G)).unwrap();
        let mut trial = Trial::new(world, CharacterDesc::default().up(turn * Vec3::Y).position(turn * Vec3::Y * 0.5));
        assert_near!(end(&trial.walk(turn * Vec3::X * 2.0, 60)), turn * vec3(2.0, 0.3 + SKIN, 0.0), 0.002);
        assert_eq!(depth(&trial.world, trial.hero), 0.0);
    }

    fn characters_block_each_other(backend) {
        let mut trial = Trial::among(backend, []);
        let other = trial.characters.add(&mut trial.world, CharacterDesc::default().position([2.0, 0.0, 0.0])).unwrap();
        assert_near!(end(&trial.walk([3.0, 0.0, 0.0], 40)).x, 2.0 - 0.6 - SKIN, 0.001);
        assert_near!(trial.characters.state(other).unwrap().position.x, 2.0, 1e-4);

        // A ring of characters walks inwards. Two of them start in the same place.
        let mut trial = Trial::among(backend, []);
        for i in 0..=40 {
            let place = Quat::from_rotation_y(i as f32 * PI / 20.0) * Vec3::X * 5.0;
            let character = trial.characters.add(&mut trial.world, CharacterDesc::default().position(place)).unwrap();
            trial.characters.walk(character, -place).unwrap();
        }
        for _ in 0..80 {
            trial.step();
            assert!(trial.characters.handles().all(|character| depth(&trial.world, character) == 0.0));
        }
    }

    fn it_pushes_and_loads_welded_parts_as_one(backend) {
        let mut world = grounded(backend, 0.3);
        let load = add(&mut world, BodyDesc::dynamic(cube()).mass(30.0).position([1.5, 0.5, 0.0]));
        let panel = add(&mut world, BodyDesc::dynamic(Shape::cuboid(0.02, 0.4, 0.4)).mass(1.0).position([0.98, 0.5, 0.0]));
        world.add_joint(load, panel, tumble3d::JointDesc::weld([1.0, 0.5, 0.0])).unwrap();
        let mut trial = Trial::new(world, CharacterDesc::default());
        trial.characters.walk(trial.hero, Vec3::X).unwrap();
        (0..120).for_each(|_| _ = trial.step());
        assert!(trial.world.body(load).unwrap().position.x > 2.5);

        let mut world = World::on(backend);
        let plate = add(&mut world, BodyDesc::dynamic(Shape::cuboid(1.0, 0.01, 1.0)).mass(0.5).position([0.0, -0.01, 0.0]));
        let weld = world.add_joint(None, plate, tumble3d::JointDesc::weld(Vec3::ZERO)).unwrap();
        let mut trial = Trial::new(world, CharacterDesc::default());
        (0..30).for_each(|_| _ = trial.step());
        assert_near!(trial.world.joint_state(weld).unwrap().force.y, (CharacterDesc::default().mass + 0.5) * G, 1.0);
    }

    fn a_crowd_shares_one_read_or_one_wait(backend) {
        let mut world = World::on(backend);
        let mut play = Scene::named("crowd:20").unwrap().start(&mut world).unwrap();
        for _ in 0..5 {
            let waits = world.stats().waits;
            play.drive(&mut world).unwrap();
            world.step().unwrap();
            assert!(world.stats().waits <= waits + 1);
        }
        let (mut characters, waits) = (play.characters().clone(), world.stats().waits);
        world.watch(Watch::Everything).unwrap();
        for step in 1..=5 {
            world.step().unwrap();
            world.wait().unwrap();
            characters.update_latest(&mut world).unwrap();
            assert!(world.stats().waits <= waits + step);
        }
    }

    fn it_rides_and_pushes_without_a_wait(backend) {
        ride_and_push(backend, |world, step| {
            world.step().unwrap();
            // Polling keeps the host from getting so far ahead that a step would wait.
            eventually(|| world.latest().is_some_and(|latest| latest.step() + 1 >= step));
        });
    }

    fn a_random_walk_never_ends_inside_anything(backend) {
        let seeds = if backend.is_gpu() { 0..1 } else { 0..6 };
        for seed in seeds {
            random_walk(backend, seed, Vec3::splat([0.0, 2000.0][seed as usize % 2]));
        }
    }

    fn bad_input_is_named_and_changes_nothing(backend) {
        let mut trial = Trial::among(backend, []);
        let Trial { world, characters, hero } = &mut trial;
        let usual = CharacterDesc::default;
        let named = |error: Error, name: &str| assert!(error.to_string().contains(name), "{error}");
        for bad in [f32::NAN, f32::INFINITY, -1e7] {
            let descs = [
                (usual().position([0.0, bad, 0.0]), "position"),
                (CharacterDesc::new(bad, 1.8), "radius"),
                (CharacterDesc::new(0.3, bad), "height"),
                (CharacterDesc::new(0.3, 0.5), "height"),
                (usual().up(Vec3::splat(0.0 * bad)), "up"),
                (usual().skin(bad), "skin"),
                (usual().step_height(bad), "step height"),
                (usual().max_slope(bad), "slope"),
                (usual().max_slope(45.0), "radians"),
                (usual().snap(bad), "snap"),
                (usual().mass(bad), "mass"),
                (usual().push_force(bad), "push force"),
                (usual().gravity_scale(bad), "gravity scale"),
            ];
            descs.into_iter().for_each(|(desc, name)| named(characters.add(world, desc).unwrap_err(), name));
            named(characters.walk(*hero, [bad, 0.0, 0.0]).unwrap_err(), "velocity");
            named(characters.jump(*hero, bad).unwrap_err(), "speed");
            named(characters.set_position(world, *hero, [bad, 0.0, 0.0]).unwrap_err(), "position");
        }
        named(characters.update_latest(world).unwrap_err(), "World::watch");
        assert_eq!((world.stats().bodies, characters.handles().len()), (2, 1));

        characters.walk(*hero, Vec3::X).unwrap();
        let other = characters.add(world, usual().position([0.0, 0.0, 5.0])).unwrap();
        world.set_kind(other, BodyKind::Dynamic).unwrap();
        named(characters.update(world).unwrap_err(), "Kinematic");
        world.remove_body(other).unwrap();
        assert_eq!(characters.update(world), Err(Error::StaleBody(other)));
        characters.remove(world, other).unwrap();
        named(characters.state(other).unwrap_err(), "handle");
        named(characters.remove(world, other).unwrap_err(), "handle");
        assert_near!(trial.step().position, vec3(STEP, SKIN, 0.0), 1e-4);
    }
}

/// A character on a moving platform pushes a crate along it, with `update_latest` after each `step`.
fn ride_and_push(backend: &Backend, mut step: impl FnMut(&mut World, u64)) {
    let velocity = vec3(0.0, 1.0, 3.0);
    let mut world =
        world_with(backend, [BodyDesc::kinematic(ground()).position(Vec3::NEG_Y).linear_velocity(velocity)]);
    let load = BodyDesc::dynamic(cube()).mass(5.0).position([1.0, 0.5, 0.0]).linear_velocity(velocity);
    let load = add(&mut world, load);
    world.watch(Watch::Everything).unwrap();
    let Trial { mut world, mut characters, hero } = Trial::new(world, CharacterDesc::default());
    characters.update(&mut world).unwrap();
    characters.walk(hero, Vec3::X).unwrap();
    let waits = world.stats().waits;
    for number in 1..=120 {
        step(&mut world, number);
        characters.update_latest(&mut world).unwrap();
        assert!(characters.state(hero).unwrap().ground.is_some());
    }
    assert_eq!(world.stats().waits, waits);
    world.step().unwrap();
    let [hero, load] = [hero, load].map(|body| world.body(body).unwrap().position - 121.0 * STEP * velocity);
    assert_near!(hero.with_x(0.0), Vec3::Y * SKIN, 0.05);
    assert!(hero.x > 1.0 && (0.8..0.9).contains(&(load.x - hero.x)), "{hero} {load}");
}

#[test]
#[cfg(feature = "gpu")]
fn it_rides_and_pushes_with_state_that_is_three_steps_old() {
    let backend = gpu();
    let (device, queue) = backend.device().unwrap();
    let mut held = std::collections::VecDeque::new();
    ride_and_push(&backend, |world, step| {
        let mut encoder = device.create_command_encoder(&Default::default());
        held.push_back((world.record(&mut encoder, 1).unwrap(), encoder));
        let lag = if step == 1 || step == 120 { 0 } else { 3 };
        for (recorded, encoder) in held.drain(..held.len().saturating_sub(lag)) {
            queue.submit([encoder.finish()]);
            recorded.submitted();
        }
        eventually(|| world.latest().is_some_and(|latest| latest.step() + held.len() as u64 == step));
    });
}

/// Characters of many sizes run and jump among rocks, on ground with cliffs.
fn random_walk(backend: &Backend, seed: u64, origin: Vec3) {
    let rng = &mut Rng::with_seed(seed);
    let bumps = field(|x, z| (1.3 * x).sin() * (0.9 * z).cos() + 5.0 * (x.abs().max(z.abs()) - 8.0).max(0.0));
    let mut world = world_with(backend, [if seed % 3 == 2 { as_mesh(&bumps) } else { bumps }.position(origin)]);
    for kind in 0..60 {
        let shape = match kind % 6 {
            3 => Shape::hull([(); 10].map(|()| any_vector(rng, 1.0))).unwrap(),
            4 => Shape::cylinder(between(rng, 0.1, 1.0), between(rng, 0.1, 1.0)),
            5 => Shape::cone(between(rng, 0.1, 1.0), between(rng, 0.1, 1.0)),
            _ => any_shape(rng, kind, 1.0),
        };
        let place = any_vector(rng, 8.0).with_y(between(rng, -1.0, 2.0));
        add(&mut world, BodyDesc::fixed(shape).position(origin + place).rotation(any_rotation(rng)));
    }
    let mut characters = Characters::new();
    for i in 0..12 {
        let desc =
            CharacterDesc::new(between(rng, 0.15, 0.5), between(rng, 1.0, 2.0)).step_height(between(rng, 0.0, 0.5));
        let place = vec3((i % 4) as f32 * 3.0 - 4.5, 4.0, (i / 4) as f32 * 3.0 - 3.0);
        characters.add(&mut world, desc.max_slope(between(rng, 0.3, 1.1)).position(origin + place)).unwrap();
    }
    let all: Vec<_> = characters.handles().collect();
    let mut travel = 0.0;
    for step in 0..400 {
        for &character in &all {
            match rng.u32(0..60) {
                0 | 1 => characters.walk(character, any_vector(rng, 10.0)).unwrap(),
                2 => characters.jump(character, between(rng, 0.0, 6.0)).unwrap(),
                _ => {}
            }
        }
        characters.update(&mut world).unwrap();
        world.step().unwrap();
        for &character in &all {
            let state = characters.state(character).unwrap();
            assert_eq!(depth(&world, character), 0.0, "seed {seed}, step {step}: {state:?}");
            assert!((state.position - origin).y > -1.1, "seed {seed}, step {step}: {state:?}");
            travel += state.velocity.length() * STEP;
        }
    }
    assert!(travel > 12.0 * 10.0, "they went only {travel} m");
}

#[test]
fn a_crowd_keeps_walking_and_is_the_same_on_any_number_of_threads() {
    let hashes = [1, 3].map(|count| {
        let (mut world, scene) = (World::on(&threads(count)), Scene::named("crowd:150").unwrap());
        let mut play = scene.start(&mut world).unwrap();
        for _ in 0..240 {
            play.drive(&mut world).unwrap();
            world.step().unwrap();
        }
        let states = play.characters().handles().map(|character| play.characters().state(character).unwrap());
        let walking = states.filter(|state| state.ground.is_some() && state.velocity.length() > 0.5);
        assert!(scene.characters.len() == 150 && walking.count() > 130);
        assert!(play.characters().handles().all(|character| depth(&world, character) < SKIN));
        world.state_hash().unwrap()
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn extreme_characters_and_orders_stay_finite() {
    let mut world = grounded(&Backend::cpu(), 0.5);
    add(&mut world, BodyDesc::dynamic(cube()).mass(1e-6).position([0.0, 0.5, 0.0]));
    let mut characters = Characters::new();
    let descs = [
        CharacterDesc::new(1e-4, 2e-4).skin(1e-6),
        CharacterDesc::new(1e4, 1e5).skin(100.0).mass(1e15).push_force(1e15),
        CharacterDesc::default().position([1e6, -1e6, 1e6]).gravity_scale(1e6),
        CharacterDesc::default().up(Vec3::NEG_Y).max_slope(0.0).snap(1e5).gravity_scale(-1e6),
    ];
    let all = descs.map(|desc| characters.add(&mut world, desc).unwrap());
    for step in 0..20 {
        for character in all {
            characters.walk(character, Vec3::splat(if step < 10 { 0.0 } else { 1000.0 })).unwrap();
            characters.jump(character, if step == 5 { 1000.0 } else { 0.0 }).unwrap();
        }
        characters.update(&mut world).unwrap();
        world.step().unwrap();
        assert!(all.iter().all(|&character| characters.state(character).unwrap().velocity.is_finite()));
    }
}
