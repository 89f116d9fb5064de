//! No result may depend on which thread takes which item, or on which workgroup runs first.
//!
//! A software adapter runs them in order, and so hides races. Here the shaders hand out their items in other orders.

use super::scale::grid;
use crate::constraints::gear::machines;
use crate::support::*;
use tumble3d::glam::Vec3;
use tumble3d::{Backend, BodyDesc, ColliderDesc, Events, Heightfield, Shape, TriangleMesh, World};

/// WGSL for a one-to-one map of `i` among `count` things, and for the item of a thread in a workgroup.
struct Order {
    shuffled: &'static str,
    item: &'static str,
}

const REVERSED: Order = Order { shuffled: "count - 1u - i", item: "group * WORKGROUP + thread" };
/// Neighbouring items also go to different workgroups.
const SCATTERED: Order =
    Order { shuffled: "(i * select(61u, 1u, count % 61u == 0u) + 7u) % count", item: "thread * groups + group" };

fn reordered(wgsl: &str, Order { shuffled, item }: &Order) -> String {
    let item = format!(
        "let groups = thread.groups.x * thread.groups.y;
        let group = shuffled(thread.id.y * thread.groups.x + thread.id.x / WORKGROUP, groups);
        {{ let thread = shuffled(thread.id.x % WORKGROUP, WORKGROUP); return {item}; }}"
    );
    let wgsl = replaced(wgsl, "return thread.id.y * thread.groups.x * WORKGROUP + thread.id.x;", &item);
    let group = "group.id.y * group.groups.x + group.id.x";
    let wgsl = replaced(&wgsl, group, &format!("shuffled({group}, group.groups.x * group.groups.y)"));
    let kernels = wgsl.split_inclusive("@workgroup_size(").map(|kernel| {
        let size = kernel.split(')').next().unwrap();
        kernel.replace("index) thread: u32) {", &format!("index) lane: u32) {{ let thread = shuffled(lane, {size});"))
    });
    let wgsl: String = kernels.collect();
    // No kernel may learn its place in any other way.
    assert_eq!(wgsl.matches("@builtin(").count(), 4 + wgsl.matches("index) lane").count());
    format!("{wgsl}fn shuffled(i: u32, count: u32) -> u32 {{ return {shuffled}; }}")
}

fn replaced(wgsl: &str, old: &str, new: &str) -> String {
    assert_eq!(wgsl.matches(old).count(), 1, "{old}");
    wgsl.replace(old, new)
}

/// A slab under 130 x 130 balls, whose links are added up in chunks.
fn high_degree_body(world: &mut World) {
    add(world, BodyDesc::dynamic(Shape::cuboid(100.0, 0.5, 100.0)).mass(1e5).position(0.5 * Vec3::Y));
    let falling = |place: Vec3| {
        BodyDesc::dynamic(ball(0.5)).position(place).linear_velocity((place.x * place.z).sin().abs() * Vec3::NEG_Y)
    };
    world.add_bodies(grid(130, 1.5, 1.5).map(falling)).unwrap();
}

/// Searches that are too long for one thread: of statics, of a full cell, and of both kinds of surface.
fn overflowing_searches(world: &mut World) {
    let mut rng = fastrand::Rng::with_seed(5);
    let slab = |half: f32, x: f32| {
        let collider = ColliderDesc::new(Shape::cuboid(half, 0.5, half)).contact_events(0.0);
        BodyDesc::dynamic(collider).position([x, 0.5, 0.04]).angular_velocity([0.02, 0.1, 0.0])
    };
    world.add_bodies(grid(40, 1.0, -0.3).map(|place| BodyDesc::fixed(ball(0.3)).position(place))).unwrap();
    add(world, slab(19.0, 0.0));
    let field = Heightfield::new([41; 2], [4.0; 2], vec![0.0; 41 * 41]).unwrap();
    let corners: Vec<_> = (0..field.triangle_count()).flat_map(|number| field.triangle(number).unwrap()).collect();
    let triangles: Vec<_> = (0..corners.len() as u32 / 3).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect();
    for (ground, x) in [(Shape::from(field), 30.0), (TriangleMesh::new(corners, triangles).unwrap().into(), 40.0)] {
        add(world, BodyDesc::fixed(ground).position(x * Vec3::X));
        add(world, slab(1.5, x + 0.02));
    }
    let ghost = |rng: &mut _| BodyDesc::dynamic(ball(0.5).layers(2).mask(1)).position(any_vector(rng, 0.1) + 50.0);
    world.add_bodies((0..600).map(|_| ghost(&mut rng))).unwrap();
    add(world, BodyDesc::dynamic(ball(0.5).layers(1).mask(2)).position(Vec3::splat(50.2)));
}

/// Each world's name, state, contacts and events.
fn outcomes(backend: &Backend) -> Vec<(&'static str, u64, String, Events)> {
    let outcome = |name, mut world: World, steps| {
        run(&mut world, steps);
        let contacts = format!("{:?}", world.contacts().unwrap());
        (name, world.state_hash().unwrap(), contacts, world.take_events())
    };
    let named = [
        ("wall:6", 90),
        ("tray:12", 10),
        ("overlap:3", 10),
        ("bounce:50", 40),
        ("mixed:40", 90),
        ("silo:60", 30),
        ("terrain:40", 90),
        ("ragdolls:2", 60),
        ("wreck:100", 60),
        ("demolition:40", 60),
        ("crash:detailed", 40),
    ];
    let built = [
        ("a giant hub", high_degree_body as fn(&mut World)),
        ("overflowing searches", overflowing_searches),
        ("gears and paths", |world| {
            machines(world, 24);
            crate::constraints::pulley::cranes(world, 12);
            crate::constraints::path::add_riders(world);
        }),
    ];
    let built = built.map(|(name, build)| {
        let mut world = World::on(backend);
        world.set_settings(world.settings().substeps(2)).unwrap();
        build(&mut world);
        outcome(name, world, 2)
    });
    named.into_iter().map(|(name, steps)| outcome(name, scene(backend, name), steps)).chain(built).collect()
}

#[test]
fn reversed_and_scattered_threads_give_the_same_bits() {
    let expected = outcomes(&gpu());
    for order in [REVERSED, SCATTERED] {
        let found = outcomes(&gpu().edit_shaders(|wgsl| reordered(wgsl, &order)).unwrap());
        for (expected, found) in expected.iter().zip(found) {
            assert!(*expected == found, "{} differs in the order `{}`", found.0, order.shuffled);
        }
    }
}

#[test]
fn a_planted_race_shows_in_another_order() {
    let racy = |wgsl: &str| wgsl.replace("&& slot > other", "&& atomicLoad(&counters_atomic[PAIR_COUNTER]) % 2u == 0u");
    let hash = |backend: Backend| {
        let mut world = scene(&backend, "wall:6");
        run(&mut world, 3);
        world.state_hash().unwrap()
    };
    let in_order = hash(gpu().edit_shaders(racy).unwrap());
    assert_ne!(hash(gpu().edit_shaders(|wgsl| reordered(&racy(wgsl), &REVERSED)).unwrap()), in_order);
}
