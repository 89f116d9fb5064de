//! Adding, changing and removing bodies between steps.

use crate::support::*;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::{BodyDesc, BodyKind, Error, LockedAxes, Mass, World};

on_both! {
    fn an_empty_world_steps(backend) {
        let mut world = World::on(backend);
        run(&mut world, 3);
        assert_eq!((world.bodies(), world.contacts()), (Ok(vec![]), Ok(vec![])));
        assert_eq!(world.stats().steps, 3);
    }

    fn a_reused_slot_keeps_nothing_of_the_body_before(backend) {
        let mut world = grounded(backend, 0.6);
        let old = add(&mut world, BodyDesc::dynamic(cube()).position(0.5 * Vec3::Y).mass(1e6).user_data(7));
        run(&mut world, 30);
        world.apply_force(old, 1e6 * Vec3::X).unwrap();
        world.set_linear_velocity(old, Vec3::Z).unwrap();
        world.remove_body(old).unwrap();
        let new = add(&mut world, BodyDesc::dynamic(cube()).position(0.5 * Vec3::Y).mass(1.0).user_data(8));
        assert_eq!(new.slot(), old.slot());
        assert_eq!((world.user_data(old), world.user_data(new)), (Err(Error::StaleBody(old)), Ok(8)));
        assert_eq!(world.contacts(), Ok(vec![]));
        run(&mut world, 1);
        assert_near!(world.body(new).unwrap().linear_velocity, Vec3::ZERO, 0.01);
    }

    fn reads_are_current_after_edits_and_steps(backend) {
        let mut world = weightless(backend);
        let body = add(&mut world, BodyDesc::dynamic(cube()).mass(2.0).linear_velocity(60.0 * Vec3::X));
        run(&mut world, 2);
        // The first edit comes before any read, and the second after one.
        world.apply_impulse(body, 120.0 * Vec3::Y).unwrap();
        assert_eq!(world.body(body).unwrap().linear_velocity, vec3(60.0, 60.0, 0.0));
        world.set_rotation(body, Quat::from_rotation_x(1.0)).unwrap();
        assert_eq!(world.body(body).unwrap().rotation, Quat::from_rotation_x(1.0));
        // An impulse uses the mass that the body has when it is applied.
        world.set_mass(body, Mass::Total(50.0)).unwrap();
        run(&mut world, 1);
        assert_near!(world.body(body).unwrap().position, vec3(3.0, 1.0, 0.0), 1e-5);
        assert_eq!(world.body(body).unwrap().rotation, Quat::from_rotation_x(1.0));
    }

    fn a_body_follows_its_support_being_moved_replaced_and_removed(backend) {
        let mut world = grounded(backend, 0.6);
        let support = add(&mut world, BodyDesc::fixed(cube()).position(3.5 * Vec3::Y));
        let body = add(&mut world, BodyDesc::dynamic(cube()).position(4.5 * Vec3::Y));
        let rests_at = |world: &mut World, height: f32| {
            run(world, 60);
            assert_near!(world.body(body).unwrap().position, height * Vec3::Y, 3e-3);
        };
        rests_at(&mut world, 4.5);
        world.set_position(support, 2.5 * Vec3::Y).unwrap();
        rests_at(&mut world, 3.5);
        world.set_colliders(support, [tumble3d::Shape::cuboid(1.0, 0.1, 1.0)]).unwrap();
        rests_at(&mut world, 3.1);
        world.remove_body(support).unwrap();
        rests_at(&mut world, 0.5);
    }

    fn a_body_changes_its_kind(backend) {
        let mut world = grounded(backend, 0.6);
        let body = add(&mut world, BodyDesc::dynamic(cube()).position(5.0 * Vec3::Y));
        run(&mut world, 30);
        world.set_kind(body, BodyKind::Static).unwrap();
        let frozen = world.body(body).unwrap();
        let rider = add(&mut world, BodyDesc::dynamic(cube()).position(5.0 * Vec3::Y));
        run(&mut world, 60);
        assert_eq!((world.body(body).unwrap(), frozen.linear_velocity), (frozen, Vec3::ZERO));
        assert_near!(world.body(rider).unwrap().position, frozen.position + Vec3::Y, 2e-3);
        world.set_kind(body, BodyKind::Kinematic).unwrap();
        world.set_linear_velocity(body, Vec3::NEG_Y).unwrap();
        run(&mut world, 180);
        assert_near!(world.body(rider).unwrap().position, frozen.position - 2.0 * Vec3::Y, 2e-3);
        world.set_kind(body, BodyKind::Dynamic).unwrap();
        run(&mut world, 90);
        assert_near!(world.body(rider).unwrap().position.y, 1.5, 1e-3);
    }

    fn a_changed_material_acts_on_a_standing_contact(backend) {
        let mut world = grounded(backend, 0.6);
        world.set_settings(world.settings().gravity([2.0, -G, 0.0])).unwrap();
        let body = add(&mut world, BodyDesc::dynamic(cube()).position(0.5 * Vec3::Y));
        run(&mut world, 60);
        world.set_colliders(body, [cube().friction(0.0)]).unwrap();
        run(&mut world, 30);
        assert_near!(world.body(body).unwrap().linear_velocity, Vec3::X, 5e-3);
    }

    fn gravity_scale_damping_and_locks_can_change(backend) {
        let mut world = World::on(backend);
        let body = add(&mut world, BodyDesc::dynamic(cube()).linear_velocity([1.0, 0.0, 1.0]));
        run(&mut world, 60);
        world.set_gravity_scale(body, 0.0).unwrap();
        world.set_damping(body, 2f32.ln(), 0.0).unwrap();
        world.set_locked_axes(body, LockedAxes::TRANSLATION_Z).unwrap();
        world.set_angular_velocity(body, Vec3::Y).unwrap();
        run(&mut world, 60);
        assert_near!(world.body(body).unwrap().linear_velocity, 0.5 * vec3(1.0, -G, 0.0), 2e-3);
        assert_near!(world.body(body).unwrap().angular_velocity, Vec3::Y, 1e-6);
    }

    fn bodies_poured_in_one_by_one_all_land(backend) {
        let mut world = grounded(backend, 0.6);
        for i in 0..150 {
            add(&mut world, BodyDesc::dynamic(cube()).position([(i % 15) as f32 * 2.0, 1.0, (i / 15) as f32 * 2.0]));
            run(&mut world, 1);
        }
        run(&mut world, 40);
        world.bodies().unwrap()[1..].iter().for_each(|(_, state)| assert_near!(state.position.y, 0.5, 1e-3));
    }
}
