//! Editing single colliders through their handles.

use crate::support::*;
use tumble3d::glam::{Quat, Vec3};
use tumble3d::query::{Filter, Ray};
use tumble3d::*;

fn foot(x: f32) -> ColliderDesc {
    cube().position(Vec3::X * x).contact_events(0.0)
}

/// Steps, and returns whether each contact event is a begin, with its collider on `body`.
fn events_of(world: &mut World, body: BodyHandle) -> Vec<(bool, ColliderHandle)> {
    run(world, 5);
    world.wait().unwrap();
    let own = |event: &ContactEvent| (event.began, event.colliders.iter().find(|it| it.body == body).unwrap().handle());
    world.take_events().contacts().iter().map(own).collect()
}

on_both! {
    fn an_edit_of_one_collider_makes_no_event_for_the_others(backend) {
        let mut world = grounded(backend, 0.5);
        let pair = Shape::compound([-0.6, 0.6].map(|z| cube().shape.at(Vec3::Z * z, Quat::IDENTITY))).unwrap();
        let sledge = BodyDesc::dynamic(foot(0.0)).collider(foot(-2.0)).collider(foot(2.0)).position(Vec3::Y * 0.5);
        let sledge = add(&mut world, sledge);
        let [middle, left, right] = world.colliders_of(sledge).unwrap()[..] else { panic!() };
        assert_eq!(events_of(&mut world, sledge).len(), 3);

        let mut compound = foot(0.0);
        compound.shape = pair;
        world.set_collider(middle, compound).unwrap();
        assert_eq!(events_of(&mut world, sledge), []);
        world.remove_collider(middle).unwrap();
        assert_eq!(events_of(&mut world, sledge), [(false, middle)]);
        assert_near!(world.mass_properties(sledge).unwrap().unwrap().mass, 2000.0, 0.01);
        let added = world.add_collider(sledge, foot(0.0)).unwrap();
        assert_eq!(events_of(&mut world, sledge), [(true, added)]);
        assert_eq!(world.colliders_of(sledge).unwrap(), [left, right, added]);

        let mut world = World::from_bytes(&world.to_bytes().unwrap(), backend).unwrap();
        world.set_collider(added, foot(0.0).position(Vec3::Y)).unwrap();
        assert_eq!(events_of(&mut world, sledge), [(false, added)]);
        let hit = world.query().unwrap().cast_ray(Ray::new([2.0, 5.0, 0.0], Vec3::NEG_Y, 9.0), &Filter::new()).unwrap().unwrap();
        assert_eq!((hit.collider.handle(), hit.collider.index), (right, 1));
        assert_eq!(world.remove_collider(middle), Err(Error::StaleCollider(middle)));
    }

    fn a_late_event_names_the_collider_of_its_step(backend) {
        let mut world = grounded(backend, 0.5);
        let body = add(&mut world, BodyDesc::dynamic(foot(0.0)).collider(foot(0.0).position(Vec3::Y)).position(Vec3::Y * 0.499));
        let low = world.colliders_of(body).unwrap()[0];
        run(&mut world, 1);
        world.remove_collider(low).unwrap();
        assert_eq!(events_of(&mut world, body), [(true, low), (false, low)]);
    }
}

#[test]
fn a_handle_is_never_given_out_twice_and_a_refused_edit_changes_nothing() {
    let mut world = World::on(&Backend::cpu());
    let body = add(&mut world, BodyDesc::dynamic(cube()).collider(ball(0.5)));
    let [first, second] = world.colliders_of(body).unwrap()[..] else { panic!() };
    world.set_colliders(body, [cube()]).unwrap();
    let before = world.to_bytes().unwrap();
    assert!(matches!(world.remove_collider(first), Err(Error::Invalid { .. })));
    assert!(matches!(world.add_collider(body, Shape::Plane), Err(Error::Invalid { .. })));
    assert!(matches!(world.set_collider(first, ball(-1.0)), Err(Error::Invalid { .. })));
    assert!(world.set_pose(body, Vec3::X, Quat::NAN).is_err() && world.to_bytes().unwrap() == before);

    let mut restored = World::from_bytes(&before, &Backend::cpu()).unwrap();
    let third = world.add_collider(body, ball(0.5)).unwrap();
    assert!(third != second && restored.add_collider(body, ball(0.5)) == Ok(third));
    assert_eq!(ColliderHandle::from_bits(third.to_bits()), third);
    for stale in [second, ColliderHandle::from_bits(third.to_bits() + (1 << 64)), ColliderHandle::from_bits(1 << 96)] {
        assert_eq!(world.collider(stale), Err(Error::StaleCollider(stale)));
    }
    world.remove_body(body).unwrap();
    add(&mut world, BodyDesc::dynamic(cube()));
    assert_eq!(world.collider(first), Err(Error::StaleCollider(first)));
}
