//! A body that blows up or leaves the range is disabled and reported, and harms no other.

use crate::support::*;
use tumble3d::glam::{Mat3, Vec3, vec3};
use tumble3d::query::{Filter, Ray};
use tumble3d::spring::{ChainDesc, Collider, RigDesc, Springs};
use tumble3d::{
    Backend, BodyDesc, BodyHandle, Fault, JointDesc, JointFrame, Mass, MassProperties, Shape, WheelDesc, World,
};

const EDGE: f32 = 1e6;

fn faults(world: &mut World) -> Vec<(u64, BodyHandle, u64, Fault)> {
    world.wait().unwrap();
    world.take_events().faults().iter().map(|event| (event.step, event.body, event.user_data, event.cause)).collect()
}

fn stack(world: &mut World) -> [BodyHandle; 3] {
    [0.5, 1.5, 2.5].map(|y| add(world, BodyDesc::dynamic(cube()).mass(1.0).position([0.0, y, 0.0])))
}

/// A body whose gyroscopic term overflows on a joint, because its moments of inertia are 40 powers of ten apart.
fn monster(position: Vec3) -> BodyDesc {
    let inertia = Mat3::from_diagonal(vec3(9e24, 2e-15, 1.1e-15));
    let mass = MassProperties { mass: 100.0, center: Vec3::ZERO, inertia };
    BodyDesc::dynamic(Shape::cuboid(0.2, 0.2, 0.2)).mass_properties(mass).position(position).user_data(13)
}

/// Checks that the stack and the joint's other body end up as in a world that never had the `monster`.
fn blow_up(backend: &Backend) -> Vec<(u64, BodyHandle, u64, Fault)> {
    let [mut world, mut calm] = [(); 2].map(|()| {
        let mut world = grounded(backend, 0.6);
        stack(&mut world);
        add(&mut world, BodyDesc::dynamic(ball(0.01)).mass(1e-3).position([0.4, 3.01, 0.4]));
        add(&mut world, BodyDesc::dynamic(cube()).position([3.0, 0.5, 0.0]));
        run(&mut world, 5);
        world
    });
    let partner = world.handles().last().unwrap();
    let bad = add(&mut world, monster(vec3(0.0, 3.19, 0.0)));
    world.add_joint(partner, bad, JointDesc::ball([1.5, 2.0, 0.0])).unwrap();
    // Without a joint the same body does not blow up.
    let free = add(&mut world, monster(vec3(0.0, 9.0, 9.0)).angular_velocity(Vec3::ONE));
    run(&mut world, 10);
    run(&mut calm, 10);
    for (body, expected) in calm.bodies().unwrap() {
        let state = world.body(twin(body)).unwrap();
        assert_eq!(state.fault, None);
        assert_near!(state.position, expected.position, 1e-5);
        assert_near!(state.linear_velocity, expected.linear_velocity, 1e-3);
    }
    let state = world.body(bad).unwrap();
    assert_eq!((state.position, state.fault), (vec3(0.0, 3.19, 0.0), Some(Fault::NotFinite)));
    assert!(world.body(free).unwrap().rotation.is_normalized());
    assert!(world.contacts_of(bad).unwrap().is_empty());
    let found = faults(&mut world);
    assert_eq!(found, [(6, bad, 13, Fault::NotFinite)]);
    found
}

/// Bodies leave the coordinate range: alone, on a joint, on a weld and under their own power.
fn leave(backend: &Backend) -> Vec<(u64, BodyHandle, u64, Fault)> {
    let mut world = weightless(backend);
    let flying =
        |x: f32, y: f32| BodyDesc::dynamic(cube()).position([EDGE - x, y, 0.0]).linear_velocity(Vec3::X * 600.0);
    let [alone, leader, follower, head, tail] =
        [(15.0, 0.0), (25.0, 9.0), (75.0, 9.0), (35.0, 19.0), (85.0, 19.0)].map(|(x, y)| add(&mut world, flying(x, y)));
    world.add_joint(leader, follower, JointDesc::ball([EDGE - 50.0, 9.0, 0.0])).unwrap();
    let frame = JointFrame { position: vec3(EDGE - 60.0, 19.0, 0.0), rotation: Default::default() };
    world.add_joint(head, tail, JointDesc::weld(frame)).unwrap();
    let driven = BodyDesc::kinematic(cube()).position([0.0, 45.0 - EDGE, 0.0]).linear_velocity(Vec3::Y * -600.0);
    let driven = add(&mut world, driven.user_data(7));
    run(&mut world, 6);
    // The removed body's event must not name the next body in its slot.
    world.remove_body(driven).unwrap();
    add(&mut world, BodyDesc::dynamic(cube()));
    let found = faults(&mut world);
    let expected = [(2, alone, 0), (3, leader, 0), (4, head, 0), (5, driven, 7)];
    assert_eq!(found, expected.map(|(step, body, data)| (step, body, data, Fault::OutOfRange)));
    for partner in [follower, tail] {
        assert_near!(world.body(partner).unwrap().linear_velocity, Vec3::X * 600.0, 1.0);
    }
    let state = world.body(alone).unwrap();
    assert_eq!((state.position.x, state.linear_velocity), (EDGE - 5.0, Vec3::ZERO));
    found
}

on_both! {
    fn a_blow_up_disables_its_cause_alone(backend) {
        assert_eq!(blow_up(backend), blow_up(&Backend::cpu()));
    }

    fn a_body_that_leaves_the_range_is_disabled(backend) {
        assert_eq!(leave(backend), leave(&Backend::cpu()));
    }

    fn nothing_meets_a_disabled_body_until_it_is_placed(backend) {
        let mut world = grounded(backend, 0.6);
        let bad = add(&mut world, monster(vec3(0.0, 0.19, 0.0)));
        let over = add(&mut world, BodyDesc::dynamic(cube()).position([0.0, 1.2, 0.0]));
        let joint = world.add_joint(None, bad, JointDesc::ball(Vec3::X)).unwrap();
        run(&mut world, 1);
        world.remove_joint(joint).unwrap();
        world.set_mass(bad, Mass::Total(100.0)).unwrap();
        world.apply_impulse(bad, Vec3::X * 100.0).unwrap();
        world.apply_force(bad, Vec3::X * 1e6).unwrap();
        world.wake(bad).unwrap();
        run(&mut world, 90);
        // A snapshot keeps the body's state, and the event that has not yet been taken.
        let mut world = World::from_bytes(&world.to_bytes().unwrap(), backend).unwrap();
        run(&mut world, 1);
        assert_eq!(faults(&mut world), [(1, bad, 13, Fault::NotFinite)]);
        assert_near!(world.body(over).unwrap().position.y, 0.5, 1e-3);
        assert_eq!(world.stats().awake, 0);
        assert_ne!(world.poses().unwrap()[bad.slot() as usize].flags & tumble3d::render::BodyPose::DISABLED, 0);
        let ray = [Ray::new([-3.0, 0.2, 0.0], Vec3::X, 9.0)];
        assert_eq!(world.cast_rays(&ray, &Filter::new().excluding([over])).unwrap(), [None]);
        assert_eq!(world.copy_to(&Backend::cpu()).unwrap().body(bad).unwrap().fault, Some(Fault::NotFinite));

        world.set_position(bad, [0.0, 1.5, 0.0]).unwrap();
        assert_eq!(world.body(bad).unwrap().fault, None);
        run(&mut world, 60);
        assert_near!(world.body(bad).unwrap().position.y, 1.2, 1e-3);
        assert_eq!(faults(&mut world), []);
    }

    fn the_joints_and_wheels_of_a_disabled_body_show_no_load(backend) {
        let mut world = World::on(backend);
        add(&mut world, BodyDesc::fixed(Shape::Plane));
        let flying = |body: BodyDesc, y: f32| body.position([EDGE - 15.0, y, 0.0]).linear_velocity(Vec3::X * 600.0);
        let wheels = [[0.8, 0.0, 1.4], [-0.8, 0.0, 1.4], [0.0, 0.0, -1.4]].map(|mount| WheelDesc::new(mount, 0.35));
        let car = add(&mut world, flying(BodyDesc::dynamic(Shape::cuboid(0.9, 0.25, 2.0)).mass(900.0).wheels(wheels), 0.5));
        let crane = add(&mut world, flying(BodyDesc::kinematic(cube()), 9.0));
        let load = add(&mut world, flying(BodyDesc::dynamic(cube()), 7.0));
        let hook = world.add_joint(crane, load, JointDesc::ball([EDGE - 15.0, 8.0, 0.0])).unwrap();
        for is_disabled in [false, true] {
            run(&mut world, 1);
            let wheel = world.wheel_states(car).unwrap()[0];
            let loads = [world.joint_state(hook).unwrap().force, wheel.force, wheel.normal];
            assert_eq!(loads.map(|load| load == Vec3::ZERO), [is_disabled; 3]);
            assert_eq!((wheel.ground.is_none(), wheel.skid == 0.0), (is_disabled, is_disabled));
        }
    }

    fn spring_bones_pass_through_a_disabled_body(backend) {
        let (mut world, mut springs, mut desc) = (weightless(backend), Springs::on(backend), RigDesc::new());
        let flying = BodyDesc::kinematic(cube()).position([EDGE - 15.0, 1.0, 0.0]).linear_velocity(Vec3::X * 600.0);
        let ceiling = add(&mut world, flying);
        let nodes = desc.add_nodes(None, [[0.0, 0.0, 0.0], [0.1, 0.1, 0.0]]);
        let group = desc.add_group([Collider::plane([0.0, -0.95, 0.0], Vec3::NEG_Y).on_body(ceiling)]);
        desc.add_chain(ChainDesc::new(nodes).groups([group]));
        let rig = springs.add(&desc).unwrap();
        for is_disabled in [false, true] {
            run(&mut world, 1);
            springs.follow(&world).unwrap();
            (0..120).for_each(|_| springs.step().unwrap());
            let height = springs.transforms(rig).unwrap()[0].tail.y;
            assert_eq!(height > 0.07, is_disabled, "{height}");
        }
    }

    fn runaway_body_harms_nothing_else(backend) {
        let [mut world, mut calm] = [(); 2].map(|()| grounded(backend, 0.6));
        let [(cubes, [first, second]), _] = [&mut world, &mut calm].map(|world| {
            let sphere = |x: f32| BodyDesc::dynamic(ball(0.5)).mass(1.0).position([x, 0.5, 0.0]);
            world.set_settings(world.settings().sleep(false)).unwrap();
            let bodies = (stack(world), [10.0, 20.0].map(|x| add(world, sphere(x))));
            run(world, 60);
            bodies
        });
        let refused = [world.set_position(first, [-5.5e18, 4.6e18, 0.0]), world.set_linear_velocity(second, [1e12, 0.0, 0.0])];
        for (body, error) in [first, second].into_iter().zip(refused) {
            assert!(error.unwrap_err().to_string().contains(&body.to_string()));
        }
        // Now use the largest values that are accepted.
        world.set_position(first, [-EDGE, EDGE, 0.0]).unwrap();
        world.set_linear_velocity(first, [-1000.0, 0.0, 0.0]).unwrap();
        world.set_linear_velocity(second, [1000.0, 0.0, 0.0]).unwrap();
        let [work, usual] = [&mut world, &mut calm].map(|world| {
            let count = |_| {
                world.step().and_then(|()| world.wait()).unwrap();
                let stats = world.stats();
                stats.awake + stats.pairs + stats.contacts + stats.dispatches as usize
            };
            (60..600).map(count).sum::<usize>()
        });
        assert!(work < 2 * usual && world.stats().replays <= calm.stats().replays + 1, "{work} and {usual}");
        for (cube, y) in cubes.into_iter().zip([0.5, 1.5, 2.5]) {
            assert_near!(world.body(cube).unwrap().position.y, y, 0.01);
        }
        assert_eq!(faults(&mut world), [(61, first, 0, Fault::OutOfRange)]);
    }
}
