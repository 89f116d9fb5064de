//! The table of scene families, and the simple layouts. Rival engines are timed on these, so they never change.

use super::cars::crash;
use super::crowd::crowd;
use super::demolition::demolition;
use super::hair::hair;
use super::hanging::{chain, crane, net};
use super::medley::medley;
use super::random::Random;
use super::shapes::shapes;
use super::stairs::ragdolls;
use super::terrain::terrain;
use super::traffic::traffic;
use super::wreck::wreck;
use super::{Family, MAX_BODIES, Scene};
use crate::portable::{PortableQuat, rotation_about, rotation_by};
use crate::{BodyDesc, ColliderDesc, Shape};
use glam::{Vec3, vec3};

const MAX: u32 = MAX_BODIES as u32;

const fn family(name: &'static str, usual: u32, max_n: u32, build: fn(u32) -> Scene, summary: &'static str) -> Family {
    Family { name, usual, summary, words: &[], max_n, build }
}

pub const FAMILIES: &[Family] = &[
    family("column", 20, 100_000, |n| column(n, 1.0), "N cubes stacked up to 1 cm askew"),
    family("dice", 20, 100_000, |n| column(n, 0.05), "the column in 5 cm cubes"),
    family("jenga", 18, 100_000, jenga, "N layers of three 75 mm blocks"),
    family("wall", 20, 2_000, wall, "a flat pyramid with N cubes at its foot"),
    family("walls", 196, MAX / 55, walls, "N copies of wall:10, of 55 cubes each"),
    family("pyramid", 15, 200, pyramid, "a square pyramid of 2 m cubes, dropped in N layers"),
    family("mass", 100, 1_000_000, mass, "a cube N times as heavy on a cube"),
    family("tray", 12, 1_000, tray, "N x N cubes on one slab on four legs"),
    family("pile", 1000, MAX, pile, "N cubes tumbling into a bin"),
    family("mixed", 2000, MAX, mixed, "N spheres, capsules and boxes of 0.3 to 2 m poured into a wide bin"),
    family("silo", 5000, MAX, silo, "N balls of 10 cm that fall into a silo, 30 layers deep"),
    family("terrain", 2000, MAX, terrain, "N hulls, cylinders and compounds raining on a hilly 256 x 256 heightfield"),
    family("shapes", 18, 10_000, shapes, "N bodies of every shape over a plane, a heightfield, a mesh and a sensor"),
    family("medley", 15, 1_000, medley, "N lanes of welds that break, fast balls, sensors, conveyors and motors"),
    family("crowd", 500, 100_000, crowd, "N characters walking over terrain, steps and crates"),
    family("net", 100, 1_000, net, "N x N balls on ball joints, hung by one edge and released level"),
    family("ragdolls", 200, 20_000, ragdolls, "N ragdolls falling down mesh stairs"),
    family("demolition", 400, 10_000, demolition, "a welded building of N parts, brought down by a steel ball"),
    family("wreck", 2000, 100_000, wreck, "a tower of N bricks, and a wrecking ball on a chain"),
    family("traffic", 1000, 50_000, traffic, "N cars driving over terrain"),
    family("hair", 10_000, 100_000, hair, "N strands of 8 spring bones on the heads of dancing figures"),
    Family {
        words: &["simple", "detailed"],
        ..family("crash", 2, 2, crash, "two cars meeting at an angle, on wheels; crash:simple has frictionless boxes")
    },
    family("chain", 20, 100_000, |n| chain(n, 1.0), "N balls on ball joints, released level"),
    family("heavychain", 20, 100_000, |n| chain(n, 100.0), "the chain with its last link 100 times as heavy"),
    family("crane", 1000, 1_000_000, crane, "ten links of 1 kg that swing, the last N times as heavy"),
    family("overlap", 3, 100_000, overlap, "N cubes born 40% inside each other"),
    family("sandwich", 1, 1_000, sandwich, "N weightless cubes between two walls that leave 10 cm too little room"),
    family("squeeze", 1, 1_000, |n| vice(n, true), "the sandwich with two free cubes for its walls"),
    family("drop", 5, 100_000, drop, "a column of N cubes dropped flat from 5 m"),
    family("corner", 5, 100_000, corner, "a ball dropped N m, 1 cm from two walls"),
    family("graze", 30, 1_000, graze, "balls at N m/s that miss a cube by 5 cm"),
    family("bounce", 50, 100, bounce, "a ball dropped from 5 m, with restitution N%"),
    family("roll", 1, 500, roll, "a ball rolling at N m/s"),
    family("slope", 30, 90, slope, "a cube on a slope of N degrees"),
];

fn block(half: Vec3) -> ColliderDesc {
    ColliderDesc::new(Shape::Cuboid { half_extents: half })
}

fn cube(position: Vec3) -> BodyDesc {
    weighted_cube(position, 1000.0)
}

fn weighted_cube(position: Vec3, density: f32) -> BodyDesc {
    BodyDesc::dynamic(block(Vec3::splat(0.5)).density(density)).position(position)
}

fn ball(radius: f32, position: Vec3) -> BodyDesc {
    BodyDesc::dynamic(Shape::sphere(radius)).position(position)
}

fn fixed(half: Vec3, position: Vec3) -> BodyDesc {
    BodyDesc::fixed(block(half)).position(position)
}

/// A scene of a static ground box and then these bodies. The box's top is at y = 0, and it is at least 400 m wide.
pub fn on_ground(bodies: impl IntoIterator<Item = BodyDesc>) -> Scene {
    let mut bodies: Vec<_> = bodies.into_iter().collect();
    let reach = bodies.iter().map(|body| body.position.x.abs().max(body.position.z.abs())).fold(0.0, f32::max);
    let half = (reach + 10.0).ceil().max(200.0);
    bodies.insert(0, fixed(vec3(half, 1.0, half), Vec3::NEG_Y));
    Scene::of(bodies)
}

fn upto(n: u32) -> impl Iterator<Item = f32> {
    (0..n).map(|i| i as f32)
}

fn square(n: u32) -> impl Iterator<Item = (f32, f32)> {
    upto(n).flat_map(move |i| upto(n).map(move |j| (i, j)))
}

/// Four walls, 1 m thick, whose centres are `reach` from the Y axis.
fn bin(reach: f32, height: f32) -> impl Iterator<Item = BodyDesc> {
    let (half, up) = (reach + 0.5, 0.5 * height);
    [-reach, reach].into_iter().flat_map(move |side| {
        [fixed(vec3(0.5, up, half), vec3(side, up, 0.0)), fixed(vec3(half, up, 0.5), vec3(0.0, up, side))]
    })
}

/// A row of cubes between two jaws, each of which overlaps the row by 5 cm.
fn vice(n: u32, free_jaws: bool) -> Scene {
    let (middle, weightless) = (0.5 * (n as f32 - 1.0), |x: f32| cube(vec3(x, 1.0, 0.0)).gravity_scale(0.0));
    let jaw = |x: f32| if free_jaws { weightless(x) } else { fixed(vec3(0.5, 1.0, 1.0), vec3(x, 1.0, 0.0)) };
    let row = upto(n).map(|i| weightless(i - middle));
    Scene::of([jaw(-middle - 0.95)].into_iter().chain(row).chain([jaw(middle + 0.95)]))
}

fn sandwich(n: u32) -> Scene {
    vice(n, false)
}

fn column(n: u32, edge: f32) -> Scene {
    on_ground(upto(n).map(|i| {
        let at = vec3(0.01 * libm::sinf(2.4 * i), 0.5 + i, 0.01 * libm::cosf(1.7 * i));
        BodyDesc::dynamic(block(Vec3::splat(0.5 * edge))).position(at * edge)
    }))
}

fn jenga(n: u32) -> Scene {
    on_ground(upto(n).flat_map(|layer| {
        let turn = rotation_about(Vec3::Y, std::f32::consts::FRAC_PI_2 * (layer % 2.0));
        [-1.0, 0.0, 1.0].map(|side| {
            let at = vec3(0.0003 * libm::sinf(7.0 * layer + side), 0.0075 + 0.015 * layer, 0.0255 * side);
            BodyDesc::dynamic(block(vec3(0.0375, 0.0075, 0.012)).density(600.0))
                .position(turn.rotate(at))
                .rotation(turn)
        })
    }))
}

fn wall_at(n: u32, foot: Vec3) -> impl Iterator<Item = BodyDesc> {
    (0..n).flat_map(move |row| {
        let first = 0.5 * (row as f32 - n as f32 + 1.0);
        upto(n - row).map(move |i| cube(foot + vec3(i + first, 0.5 + row as f32, 0.0)))
    })
}

fn wall(n: u32) -> Scene {
    on_ground(wall_at(n, Vec3::ZERO))
}

fn walls(n: u32) -> Scene {
    // The walls are 12 m by 3 m apart, so a square field has four times as many rows as columns.
    let columns = (0.5 * (n as f32).sqrt()).ceil() as u32;
    let centred = |i: u32, count: u32| i as f32 - 0.5 * (count - 1) as f32;
    on_ground((0..n).flat_map(|i| {
        wall_at(10, vec3(12.0 * centred(i % columns, columns), 0.0, 3.0 * centred(i / columns, n.div_ceil(columns))))
    }))
}

fn pyramid(n: u32) -> Scene {
    on_ground((0..n).flat_map(|layer| {
        let corner = 0.5 * (n - layer - 1) as f32;
        square(n - layer).map(move |(i, j)| {
            let at = vec3(2.0 * (i - corner), 1.0 + 2.5 * layer as f32, 2.0 * (j - corner));
            BodyDesc::dynamic(block(Vec3::ONE)).position(at)
        })
    }))
}

fn mass(n: u32) -> Scene {
    on_ground([cube(vec3(0.0, 0.5, 0.0)), weighted_cube(vec3(0.01, 1.5, 0.02), 1000.0 * n as f32)])
}

fn tray(n: u32) -> Scene {
    // The slab is 20 m wide, or wider if the cubes need it.
    let half = (0.6 * n as f32).max(10.0);
    let leg = |(i, j)| weighted_cube(vec3(1.6 * i - 0.8, 0.0, 1.6 * j - 0.8) * half + 0.5 * Vec3::Y, 8000.0);
    let legs = square(2).map(leg);
    let slab = BodyDesc::dynamic(block(vec3(half, 0.25, half)).density(100.0)).position([0.0, 1.25, 0.0]);
    let place = |i: f32| 1.2 * (i - 0.5 * (n as f32 - 1.0));
    on_ground(legs.chain([slab]).chain(square(n).map(|(i, j)| weighted_cube(vec3(place(i), 2.0, place(j)), 500.0))))
}

fn pile(n: u32) -> Scene {
    on_ground(bin(5.0, 80.0).chain((0..n).map(|i| {
        let cell = vec3((i % 5) as f32 - 2.0, (i / 25) as f32, (i / 5 % 5) as f32 - 2.0);
        let turn = vec3(1.3, 2.1, 3.7).map(|rate| libm::sinf(rate * i as f32));
        cube(cell * vec3(1.75, 1.8, 1.75) + Vec3::Y).rotation(rotation_by(turn.into()).as_quat())
    })))
}

fn mixed(n: u32) -> Scene {
    // No body reaches more than 1 m from its centre, so none overlaps another at the start.
    const CELL: f32 = 2.1;
    const LAYERS: f32 = 16.0;
    let side = (n as f32 / LAYERS).sqrt().ceil() as u32;
    let mut random = Random::default();
    let bodies = (0..n).map(|i| {
        let reach = random.between(0.15, 1.0);
        let shape = match i % 3 {
            0 => Shape::sphere(reach),
            1 => {
                let radius = reach * random.between(0.3, 0.6);
                Shape::capsule(radius, reach - radius)
            }
            _ => Shape::Cuboid { half_extents: random.vector(0.4, 1.0).normalize() * reach },
        };
        let across = |i: u32| (i % side) as f32 - 0.5 * (side - 1) as f32;
        let cell = vec3(across(i), 0.5 + (i / (side * side)) as f32, across(i / side));
        let [x, z] = [(); 2].map(|()| random.between(-0.04, 0.04));
        BodyDesc::dynamic(shape).position(cell * CELL + vec3(x, 0.0, z)).rotation(random.rotation())
    });
    let mut scene = on_ground(bin(0.5 * CELL * side as f32 + 0.5, CELL * LAYERS).chain(bodies));
    // Otherwise a ball that is left alone would roll or spin for ever.
    let fixed = scene.bodies.iter_mut().take_while(|body| body.kind == crate::BodyKind::Static);
    fixed.for_each(|body| body.colliders[0].material.rolling_resistance = 0.05);
    scene
}

fn silo(n: u32) -> Scene {
    const RADIUS: f32 = 0.05;
    const CELL: f32 = 2.2 * RADIUS;
    const LAYERS: f32 = 30.0;
    let (side, mut random) = ((n as f32 / LAYERS).sqrt().ceil() as u32, Random::default());
    let balls = (0..n).map(|i| {
        let across = |i: u32| (i % side) as f32 - 0.5 * (side - 1) as f32;
        let cell = vec3(across(i), 0.6 + (i / (side * side)) as f32, across(i / side));
        ball(RADIUS, cell * CELL + random.vector(-0.09, 0.09) * RADIUS)
    });
    on_ground(bin(0.5 * (CELL * side as f32 + 0.2 * RADIUS) + 0.5, CELL * (LAYERS + 1.0)).chain(balls))
}

fn overlap(n: u32) -> Scene {
    on_ground(upto(n).map(|i| cube(vec3(0.0, 0.1 + 0.6 * i, 0.0))))
}

fn drop(n: u32) -> Scene {
    on_ground(upto(n).map(|i| cube(vec3(0.0, 5.5 + i, 0.0))))
}

fn corner(n: u32) -> Scene {
    on_ground([
        fixed(vec3(0.5, 10.0, 2.0), vec3(-0.71, 10.0, 0.0)),
        fixed(vec3(2.0, 10.0, 0.5), vec3(0.0, 10.0, -0.71)),
        ball(0.2, vec3(0.0, 0.2 + n as f32, 0.0)),
    ])
}

fn graze(n: u32) -> Scene {
    let velocity = Vec3::NEG_Y * n as f32;
    let passing = |side: f32| ball(0.1, vec3(0.65 * side, 7.0 + 0.2 * side, 0.0)).linear_velocity(velocity);
    on_ground([fixed(Vec3::splat(0.5), vec3(0.0, 5.0, 0.0)), passing(-1.0), passing(1.0)])
}

fn bounce(n: u32) -> Scene {
    let mut scene = on_ground([ball(0.5, vec3(0.0, 5.5, 0.0))]);
    scene.bodies.iter_mut().for_each(|body| body.colliders[0].material.restitution = n as f32 / 100.0);
    scene
}

fn roll(n: u32) -> Scene {
    let (speed, ball) = (n as f32, ball(0.5, vec3(0.0, 0.5, 0.0)));
    on_ground([ball.linear_velocity(Vec3::X * speed).angular_velocity(Vec3::Z * -2.0 * speed)])
}

fn slope(n: u32) -> Scene {
    let tilt = rotation_about(Vec3::Z, (n as f32).to_radians());
    let level = on_ground([cube(vec3(0.0, 0.5, 0.0))]).bodies;
    Scene::of(level.into_iter().map(|body| BodyDesc { position: tilt.rotate(body.position), rotation: tilt, ..body }))
}
