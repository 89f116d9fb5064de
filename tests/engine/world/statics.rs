//! Static bodies that come, go and move among many others.

use crate::support::*;
use fastrand::Rng;
use tumble3d::glam::{Vec3, vec3};
use tumble3d::query::{Filter, Ray};
use tumble3d::*;

const SIDE: u32 = 60;

fn cell(number: u32) -> Vec3 {
    vec3((number % SIDE) as f32, 0.0, (number / SIDE) as f32) * 2.0
}

/// Checks that a ray hits the post in each of these cells, or nothing where there is none.
fn assert_rays_hit(world: &World, posts: &[Option<BodyHandle>], cells: &[u32]) {
    let view = world.query().unwrap();
    for &number in cells {
        let hit = view.cast_ray(Ray::new(cell(number) + Vec3::NEG_Y, Vec3::Y, 1.0), &Filter::default()).unwrap();
        assert_eq!(hit.map(|hit| hit.collider.body), posts[number as usize], "cell {number}");
    }
}

on_both! {
    fn edited_statics_are_found_where_they_are_and_not_where_they_were(backend) {
        let (mut rng, mut world) = (Rng::with_seed(3), weightless(backend));
        let post = |number: u32| BodyDesc::fixed(cube()).position(cell(number));
        let mut posts: Vec<_> = (0..SIDE * SIDE).map(|i| (i % 4 > 0).then(|| add(&mut world, post(i)))).collect();
        // These balls hover just over their cells, so each has a contact if a post is there.
        let ball_in = |i: u32| BodyDesc::dynamic(ball(0.5)).position(cell(i) + Vec3::Y * 1.005).can_sleep(false);
        let balls = world.add_bodies((0..SIDE * SIDE).step_by(9).map(ball_in)).unwrap();
        // Enough edits to sort the tree's tail several times, and to rebuild it.
        for _ in 0..60 {
            let cells: Vec<_> = (0..40).map(|_| if rng.bool() { 9 * rng.u32(..40) } else { rng.u32(..SIDE * SIDE) }).collect();
            for &[from, to] in cells.as_chunks().0 {
                match (posts[from as usize].take(), posts[to as usize]) {
                    (None, _) => posts[from as usize] = Some(add(&mut world, post(from))),
                    (Some(body), Some(_)) => world.remove_body(body).unwrap(),
                    (Some(body), None) => posts[to as usize] = world.set_position(body, cell(to)).map(|()| Some(body)).unwrap(),
                }
            }
            assert_rays_hit(&world, &posts, &cells);
            run(&mut world, 1);
            assert_rays_hit(&world, &posts, &cells);
            for (&ball, &post) in balls.iter().zip(posts.iter().step_by(9)) {
                let touched = world.contacts_of(ball).unwrap().iter().flat_map(|it| it.bodies).filter(|&it| it != ball).collect::<Vec<_>>();
                assert_eq!(touched, Vec::from_iter(post));
            }
        }
    }
}

#[cfg(feature = "gpu")]
#[test]
fn moving_one_static_body_uploads_little_and_one_body_is_read_alone() {
    let mut world = weightless(&gpu());
    let posts = world.add_bodies((0..40_000).map(|i| BodyDesc::fixed(ball(0.5)).position(cell(i)))).unwrap();
    let body = add(&mut world, BodyDesc::dynamic(ball(0.5)).mass(1.0).position(Vec3::Y * 9.0).linear_velocity(Vec3::X));
    run(&mut world, 2);
    world.set_position(posts[777], Vec3::NEG_Y * 9.0).unwrap();
    run(&mut world, 1);
    world.apply_impulse(body, Vec3::Z).unwrap();
    let alone = [body, posts[777]].map(|body| world.body(body).unwrap());
    assert!(world.stats().bytes_uploaded < 8192, "{:?}", world.stats());
    assert_near!(alone[0].position, vec3(3.0 * STEP, 9.0, 0.0), 1e-6);
    assert_eq!((alone[0].linear_velocity, alone[1].position), (vec3(1.0, 0.0, 1.0), Vec3::NEG_Y * 9.0));
    // Two round trips cost as much as the whole state, so the next read takes that, and later ones need no wait.
    let waits = world.stats().waits;
    posts.iter().for_each(|&post| _ = world.body(post).unwrap());
    assert_eq!((world.stats().waits - waits, world.body(body).unwrap()), (1, alone[0]));
}
