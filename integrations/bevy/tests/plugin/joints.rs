use crate::support::*;

on_both! {
    fn a_motor_turns_a_door_to_its_limit(game) {
        let turned = Quat::from_rotation_y(0.5);
        let frame = game.spawn((RigidBody::Static, at(0.0, 0.0, 0.0).with_rotation(Quat::from_rotation_y(2.0))));
        let door = game.spawn((RigidBody::Dynamic, unit_box(), Transform::from_translation(turned * Vec3::X).with_rotation(turned)));
        let hinge = Joint::revolute(frame, door, Vec3::Y).with_local_anchor2(Vec3::NEG_X).with_limits(0.0, 1.0);
        let joint = game.spawn(hinge.with_motor(Motor::velocity(4.0, 1e6)));
        game.run(32);
        assert_near!(game.position(door), Quat::from_rotation_y(1.5) * Vec3::X, 0.01);
        game.edit::<Joint>(joint).set_motor(Motor::velocity(-4.0, 1e6));
        game.run(32);
        assert_near!(game.position(door), turned * Vec3::X, 0.01);
    }

    fn each_kind_frees_what_it_should(game) {
        let [welded, slid, hung, sprung, balled] = [0.0, 5.0, 10.0, 15.0, 20.0].map(|x| game.spawn(cube(x, 0.0, 0.0)));
        game.spawn(Joint::fixed(None, welded));
        game.spawn(Joint::prismatic(None, slid, vec3(1.0, 1.0, 0.0)).with_limits(-0.2, 0.2));
        game.spawn(Joint::distance(None, hung, 0.0, 1.2).with_local_anchor1(vec3(10.0, 1.0, 0.0)));
        game.spawn(Joint::spring(None, sprung, 1.0, Spring::new(4e5, 4e4)).with_local_anchor1(vec3(15.0, 1.0, 0.0)));
        game.spawn(Joint::spherical(None, balled, Vec3::X).with_local_anchor2(Vec3::X * -0.5).with_swing_limit(0.3));
        game.run(40);
        assert_near!(game.position(welded), Vec3::ZERO, 1e-4);
        assert_near!(game.position(slid), Vec3::X * 5.0 - vec3(0.2, 0.2, 0.0) / 2.0_f32.sqrt(), 2e-3);
        assert_near!(game.position(hung).y, -0.2, 2e-3);
        assert_near!(game.position(sprung).y, -1000.0 * G / 4e5, 1e-3);
        assert_near!(game.position(balled).y, -0.5 * 0.3_f32.sin(), 5e-3);
    }

    fn a_joint_waits_for_its_body_breaks_and_is_mended(game) {
        game.collect::<JointBreak>();
        let load = game.spawn(Transform::default());
        let joint = game.spawn(Joint::fixed(None, load).breaks_at(1.5 * 1000.0 * G, f32::INFINITY));
        game.run(2);
        game.entity(load).insert((RigidBody::Dynamic, unit_box()));
        game.run(8);
        assert_near!(game.position(load), Vec3::ZERO, 1e-4);
        game.entity(load).insert(Mass(2000.0));
        game.run(4);
        assert!(matches!(game.take::<JointBreak>()[..], [event] if event.entity == joint));
        assert!(game.has::<JointDisabled>(joint) && game.velocity(load).y < -0.3);
        game.entity(load).insert((Mass(10.0), Transform::default(), LinearVelocity::default()));
        game.entity(joint).remove::<JointDisabled>();
        game.run(8);
        assert_near!(game.position(load), Vec3::ZERO, 1e-3);
        game.entity(joint).despawn();
        game.run(8);
        assert_near!(game.velocity(load).y, -G / 8.0, 1e-2);
    }
}
