//! Free bodies, against closed forms.

use crate::support::*;
use tumble3d::glam::{Mat3, Quat, Vec3, vec3};
use tumble3d::{BodyDesc, BodyKind, LockedAxes, MassProperties, Shape, World};

/// A 2 kg body with a full inertia tensor, whose centre of mass is off its origin.
fn lopsided() -> MassProperties {
    let inertia = Mat3::from_cols_array(&[2.0, 0.3, -0.2, 0.3, 3.0, 0.5, -0.2, 0.5, 4.0]);
    MassProperties { mass: 2.0, center: vec3(0.5, -0.25, 0.1), inertia }
}

fn assert_finite(world: &World) {
    for (_, state) in world.bodies().unwrap() {
        assert!(state.position.is_finite() && state.rotation.is_normalized(), "{state:?}");
        assert!(state.linear_velocity.is_finite() && state.angular_velocity.is_finite(), "{state:?}");
    }
}

on_both! {
    fn a_throw_follows_semi_implicit_euler(backend) {
        for (scale, substeps) in [(1.0, 20), (-0.5, 7), (0.0, 1)] {
            let mut world = World::on(backend);
            world.set_settings(world.settings().substeps(substeps)).unwrap();
            let throw = vec3(3.0, 4.0, -1.0);
            let body = add(&mut world, BodyDesc::dynamic(ball(0.5)).linear_velocity(throw).gravity_scale(scale));
            run(&mut world, 60);
            // The velocity is updated first, so the fall leads the parabola by half a substep.
            let (pull, h) = (Vec3::NEG_Y * G * scale, STEP / substeps as f32);
            assert_near!(world.body(body).unwrap().linear_velocity, throw + pull, 1e-3);
            assert_near!(world.body(body).unwrap().position, throw + pull * 0.5 * (1.0 + h), 3e-4);
        }
    }

    fn damping_decays_exponentially(backend) {
        let mut world = weightless(backend);
        let body = BodyDesc::dynamic(ball(0.5)).linear_velocity(Vec3::X).angular_velocity(Vec3::Z).damping(0.5, 2.0);
        let body = add(&mut world, body);
        run(&mut world, 60);
        assert_near!(world.body(body).unwrap().linear_velocity, Vec3::X * (-0.5f32).exp(), 5e-4);
        assert_near!(world.body(body).unwrap().angular_velocity, Vec3::Z * (-2.0f32).exp(), 5e-4);
    }

    fn forces_add_up_and_last_one_step(backend) {
        let mut world = weightless(backend);
        let body = add(&mut world, BodyDesc::dynamic(cube()).mass(6.0).position([5.0, 0.0, 0.0]));
        world.apply_force(body, [60.0, 0.0, 0.0]).unwrap();
        world.apply_force_at(body, [0.0, 120.0, 0.0], [5.5, 0.0, 0.0]).unwrap();
        world.apply_torque(body, [30.0, 0.0, 0.0]).unwrap();
        run(&mut world, 5);
        assert_near!(world.body(body).unwrap().linear_velocity, vec3(10.0, 20.0, 0.0) * STEP, 1e-5);
        assert_near!(world.body(body).unwrap().angular_velocity, vec3(30.0, 0.0, 60.0) * STEP, 1e-5);
    }

    fn an_impulse_at_a_point_gives_its_momentum(backend) {
        let mut world = weightless(backend);
        let body = BodyDesc::new(BodyKind::Dynamic).mass_properties(lopsided()).position([1.0, 2.0, 3.0]);
        let body = add(&mut world, body.rotation(Quat::from_scaled_axis(vec3(0.3, -1.1, 0.7))));
        let (impulse, point, twist) = (vec3(1.0, -2.0, 0.5), vec3(2.0, 2.5, 2.0), vec3(0.0, 1.0, 3.0));
        world.apply_impulse_at(body, impulse, point).unwrap();
        world.apply_angular_impulse(body, twist).unwrap();
        // Before a step the host answers, and after it the back end does.
        for steps in [0, 1, 120] {
            run(&mut world, steps);
            assert_near!(momentum(&world).0, impulse, 1e-5);
            assert_near!(momentum(&world).1, point.cross(impulse) + twist, 2e-3);
        }
    }

    fn a_body_turns_about_its_centre_of_mass(backend) {
        let mut world = weightless(backend);
        let body = BodyDesc::new(BodyKind::Dynamic).mass_properties(lopsided()).angular_velocity([3.0, 1.0, -2.0]);
        let body = add(&mut world, body);
        run(&mut world, 90);
        let state = world.body(body).unwrap();
        assert_near!(state.position + state.rotation * lopsided().center, lopsided().center, 1e-5);
        assert!(state.position.length() > 0.1);
    }

    fn a_top_precesses_at_eulers_rate(backend) {
        let mut world = weightless(backend);
        let top = MassProperties { mass: 1.0, center: Vec3::ZERO, inertia: Mat3::from_diagonal(vec3(1.0, 1.0, 1.5)) };
        let top = add(&mut world, BodyDesc::new(BodyKind::Dynamic).mass_properties(top).angular_velocity([1.0, 0.0, 4.0]));
        run(&mut world, 60);
        // In the body's frame the spin circles the axis at (I₃ − I₁) / I₁ · ω₃ = 2 rad/s.
        let state = world.body(top).unwrap();
        assert_near!(state.rotation.inverse() * state.angular_velocity, vec3(2f32.cos(), 2f32.sin(), 4.0), 1e-3);
    }

    fn locked_axes_ignore_gravity_forces_and_impulses(backend) {
        let mut world = World::on(backend);
        let locks = LockedAxes::TRANSLATION_Y | LockedAxes::TRANSLATION_Z | LockedAxes::ROTATION_X;
        let body = add(&mut world, BodyDesc::dynamic(cube()).mass(6.0).locked_axes(locks).linear_velocity(Vec3::ONE));
        world.apply_impulse(body, Vec3::splat(6.0)).unwrap();
        world.apply_force(body, Vec3::splat(360.0)).unwrap();
        world.apply_torque(body, [60.0, 60.0, 0.0]).unwrap();
        run(&mut world, 30);
        let state = world.body(body).unwrap();
        assert_eq!((state.position.y, state.position.z, state.angular_velocity.x), (0.0, 0.0, 0.0));
        assert_near!(state.linear_velocity, 3.0 * Vec3::X, 1e-5);
        assert_near!(state.angular_velocity, Vec3::Y, 1e-5);
    }

    fn a_tilted_body_on_an_axle_has_its_moment_about_that_axle(backend) {
        let mut world = weightless(backend);
        let (tilt, locks) = (Quat::from_rotation_z(0.7), LockedAxes::ROTATION_X | LockedAxes::ROTATION_Z);
        let rod = add(&mut world, BodyDesc::dynamic(Shape::cuboid(1.0, 0.1, 0.1)).rotation(tilt).locked_axes(locks));
        world.apply_angular_impulse(rod, [5.0, 10.0, 0.0]).unwrap();
        run(&mut world, 10);
        let axle = tilt.inverse() * Vec3::Y;
        let moment = axle.dot(world.mass_properties(rod).unwrap().unwrap().inertia * axle);
        assert_near!(world.body(rod).unwrap().angular_velocity, Vec3::Y * 10.0 / moment, 1e-4);
    }

    fn kinematic_and_static_bodies_ignore_gravity_and_pushes(backend) {
        let mut world = World::on(backend);
        let mover = add(&mut world, BodyDesc::kinematic(cube()).linear_velocity(Vec3::X).angular_velocity(Vec3::Y));
        let post = add(&mut world, BodyDesc::fixed(cube()).position(Vec3::X));
        for body in [mover, post] {
            world.apply_impulse(body, Vec3::ONE).unwrap();
            world.apply_torque(body, Vec3::ONE).unwrap();
        }
        run(&mut world, 120);
        assert_near!(world.body(mover).unwrap().position, 2.0 * Vec3::X, 1e-5);
        assert_near!(world.body(mover).unwrap().rotation, Quat::from_rotation_y(2.0), 1e-5);
        assert_eq!(world.body(post).unwrap().position, Vec3::X);
        assert_eq!(world.stats().pairs, 0);
    }

    fn sizes_from_a_needle_to_a_mountain_stay_finite(backend) {
        let mut rng = fastrand::Rng::with_seed(8);
        for _ in 0..if backend.is_gpu() { 150 } else { 3000 } {
            let mut world = World::on(backend);
            for i in 0..12 {
                let [a, b, c] = [(); 3].map(|()| 10f32.powf(between(&mut rng, -4.0, 4.0)));
                let shape = [Shape::sphere(a), Shape::capsule(a, b), Shape::cuboid(a, b, c)][i % 3].clone();
                let body = BodyDesc::dynamic(shape).position(any_vector(&mut rng, 1.0)).rotation(any_rotation(&mut rng));
                let locks = if i % 4 < 2 { LockedAxes::ROTATION_X } else { LockedAxes::NONE };
                // Some bodies are refused because of their inertia.
                _ = world.add_body(body.angular_velocity(any_vector(&mut rng, 100.0)).locked_axes(locks));
            }
            run(&mut world, 5);
            assert_finite(&world);
        }
    }

    fn extreme_input_stays_finite(backend) {
        let mut world = grounded(backend, 1e6);
        let mut rng = fastrand::Rng::with_seed(3);
        for (i, (size, mass)) in [(1e-3, 1e-6), (1.0, 1e15), (1e3, 1.0), (1.0, 1e-9), (0.1, 1e3), (1e3, 1e15)].into_iter().enumerate() {
            let body = BodyDesc::dynamic(any_shape(&mut rng, i as u32, size)).mass(mass);
            let body = add(&mut world, body.position(any_vector(&mut rng, 1.0)));
            world.apply_impulse_at(body, any_vector(&mut rng, 1e15), any_vector(&mut rng, 1e6)).unwrap();
            world.apply_force_at(body, any_vector(&mut rng, 1e15), any_vector(&mut rng, 1e6)).unwrap();
        }
        for time_step in [1e-6, 1.0, STEP] {
            world.set_settings(world.settings().time_step(time_step)).unwrap();
            run(&mut world, 10);
            assert_finite(&world);
        }
    }
}
