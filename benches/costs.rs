//! Times what should add almost nothing to a step: sleeping bodies, static bodies, larger terrain, single edits and reads,
//! a shared velocity, a rollback, a busy pool and the order of the bodies.
//!
//! `cargo bench --bench costs`, with `-- gpu` for the GPU back end.

use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};
use tumble3d::glam::{Vec3, vec3};
use tumble3d::rayon::ThreadPoolBuilder;
use tumble3d::scenes::Scene;
use tumble3d::{Backend, BodyDesc, Checkpoint, Heightfield, Result, Shape, World};

/// The compared worlds are timed in interleaved turns, so that background load affects them equally.
const TURNS: u32 = 15;
const STEPS_IN_A_TURN: u32 = 8;
/// Every wall is asleep after this many steps.
const SETTLING_STEPS: u32 = 90;
/// The steps that an edit or a read is timed over.
const EDITS: u32 = 300;

fn main() -> Result<()> {
    let backend = match std::env::args().any(|argument| argument == "gpu") {
        #[cfg(feature = "gpu")]
        true => Backend::gpu()?,
        _ => Backend::cpu(),
    };
    println!("On the {backend:?}. Each time is the median of {TURNS} turns, in ms for a step.");
    sleepers_and_statics(&backend)?;
    terrain(&backend)?;
    [10_000, 100_000].into_iter().try_for_each(|count| edits_and_reads(&backend, count))?;
    [10_000, 100_000].into_iter().try_for_each(|count| rollback(&backend, count))?;
    [1000, 10_000].into_iter().try_for_each(|count| swarm(&backend, count))?;
    [3000, 30_000].into_iter().try_for_each(|count| one_point(&backend, count))?;
    ["walls:20", "walls:200"].into_iter().filter(|_| !backend.is_gpu()).try_for_each(busy_pool)?;
    [200, 2000].into_iter().filter(|_| !backend.is_gpu()).try_for_each(|count| shuffled(&backend, count))
}

fn awake(backend: &Backend) -> Result<World> {
    let mut world = World::on(backend);
    world.set_settings(world.settings().sleep(false))?;
    Ok(world)
}

/// Compares 8 steps of a pile with a rollback and the same steps again, each of which is saved. One body is added in each.
fn rollback(backend: &Backend, statics: u32) -> Result<()> {
    let (mut world, mut checkpoints) = (awake(backend)?, vec![Checkpoint::new(); STEPS_IN_A_TURN as usize + 1]);
    Scene::named("pile:500")?.add_to(&mut world)?;
    let place = |i: u32| vec3((i % 400) as f32 - 200.0, 0.5, 60.0 + (i / 400) as f32);
    world.add_bodies((0..statics).map(|i| BodyDesc::fixed(Shape::cuboid(0.2, 0.5, 0.2)).position(place(i))))?;
    (0..SETTLING_STEPS).try_for_each(|_| world.step())?;
    checkpoints.iter_mut().try_for_each(|checkpoint| world.save_checkpoint(checkpoint))?;
    let (start, later) = checkpoints.split_at_mut(1);
    let mut play = |world: &mut World, rolls_back: bool, saves: bool, start: &Checkpoint| {
        let began = Instant::now();
        rolls_back.then(|| world.roll_back(start)).transpose()?;
        for checkpoint in &mut *later {
            let ahead = 2.0 * world.stats().steps as f32;
            world.add_body(BodyDesc::dynamic(Shape::sphere(0.1)).position([ahead, 90.0, -90.0]))?;
            world.step()?;
            saves.then(|| world.save_checkpoint(checkpoint)).transpose()?;
        }
        world.wait().and_then(|()| Ok((began.elapsed(), world.state_hash()?)))
    };
    let mut ratios = [Vec::new(), Vec::new()];
    for _ in 0..TURNS {
        world.save_checkpoint(&mut start[0])?;
        let (plain, hash) = play(&mut world, false, false, &start[0])?;
        for (saves, ratios) in [false, true].into_iter().zip(&mut ratios) {
            let (took, again) = play(&mut world, true, saves, &start[0])?;
            assert_eq!(again, hash);
            ratios.push(took.div_duration_f32(plain));
        }
    }
    let [redone, saved] = ratios.map(|mut it| *it.select_nth_unstable_by(TURNS as usize / 2, f32::total_cmp).1);
    println!(
        "pile:500 among {statics} statics: a rollback and 8 steps {redone:.2} x, with a save after each {saved:.2} x"
    );
    Ok(())
}

/// Balls of 10 cm radius, 5 cm apart.
fn swarm(backend: &Backend, count: u32) -> Result<()> {
    let side = (count as f32).cbrt().ceil() as u32;
    let place = |i: u32| 0.25 * vec3((i % side) as f32, (i / side % side) as f32, (i / side / side) as f32);
    let balls = |speed: f32| {
        let (mut world, velocity) = (awake(backend)?, speed * vec3(1.0, 0.5, 1.0).normalize());
        world.set_settings(world.settings().gravity(Vec3::ZERO))?;
        let ball = |i: u32| BodyDesc::dynamic(Shape::sphere(0.1)).position(place(i)).linear_velocity(velocity);
        world.add_bodies((0..count).map(ball))?;
        Ok(world)
    };
    compare([(&format!("{count} balls at rest"), balls(0.0)?), ("flying together at 100 m/s", balls(100.0)?)])
}

fn one_point(backend: &Backend, count: usize) -> Result<()> {
    let mut world = World::on(backend);
    world.add_bodies(vec![BodyDesc::dynamic(Shape::cuboid(0.5, 0.5, 0.5)); count])?;
    let start = Instant::now();
    let outcome = world.step().and_then(|()| world.wait());
    let (time, mib) = (start.elapsed().as_secs_f32(), world.stats().bytes >> 20);
    println!("{count} boxes at one point: {outcome:?} after {time:.2} s, with {mib} MiB");
    Ok(())
}

/// Compares one thread with a pool whose threads are all in long jobs.
fn busy_pool(scene: &str) -> Result<()> {
    let pools = [1, 2].map(|threads| Arc::new(ThreadPoolBuilder::new().num_threads(threads).build().unwrap()));
    let done = Arc::new(Barrier::new(3));
    for done in [done.clone(), done.clone()] {
        pools[1].spawn(move || _ = done.wait());
    }
    let [alone, busy] = pools.map(|pool| {
        let mut world = awake(&Backend::cpu_on(pool))?;
        Scene::named(scene)?.add_to(&mut world)?;
        Ok(world)
    });
    compare([(&format!("{scene} on one thread"), alone?), ("on a pool that is busy", busy?)])?;
    done.wait();
    Ok(())
}

fn shuffled(backend: &Backend, walls: u32) -> Result<()> {
    let mut bodies = Scene::named(&format!("walls:{walls}"))?.bodies;
    let [mut ordered, mut shuffled] = [awake(backend)?, awake(backend)?];
    ordered.add_bodies(bodies.clone())?;
    fastrand::Rng::with_seed(1).shuffle(&mut bodies);
    shuffled.add_bodies(bodies)?;
    compare([(&format!("walls:{walls}"), ordered), ("added in a random order", shuffled)])
}

fn sleepers_and_statics(backend: &Backend) -> Result<()> {
    let walls = |sleep: bool, extra: Vec<BodyDesc>| {
        let mut world = World::on(backend);
        world.set_settings(world.settings().sleep(sleep))?;
        Scene::named("walls:40")?.add_to(&mut world)?;
        world.add_bodies(extra)?;
        Ok(world)
    };
    let restless = BodyDesc::dynamic(Shape::sphere(0.5)).position([150.0, 0.5, 150.0]).can_sleep(false);
    let post = |i: u32| {
        BodyDesc::fixed(Shape::cuboid(0.2, 0.5, 0.2)).position([(i % 400) as f32 - 200.0, 0.5, 60.0 + (i / 400) as f32])
    };
    compare([
        ("walls:40, awake", walls(false, Vec::new())?),
        ("asleep", walls(true, Vec::new())?),
        ("asleep, but for one ball", walls(true, vec![restless])?),
        ("awake, with 100,000 statics", walls(false, (0..100_000).map(post).collect())?),
    ])
}

fn terrain(backend: &Backend) -> Result<()> {
    let crates_on = |name: &str, ground: &dyn Fn() -> Result<Shape>| {
        let (mut world, start) = (World::on(backend), Instant::now());
        world.set_settings(world.settings().sleep(false))?;
        world.add_body(BodyDesc::fixed(ground()?))?;
        let position = |i: u32| vec3(2.0 * (i % 25) as f32 - 24.0, 1.5, 2.0 * (i / 25) as f32 - 24.0);
        world.add_bodies((0..625).map(|i| BodyDesc::dynamic(Shape::cuboid(0.5, 0.3, 0.5)).position(position(i))))?;
        world.step().and_then(|()| world.wait())?;
        println!("{name} is made, added and stepped once in {:.2} s", start.elapsed().as_secs_f32());
        Ok(world)
    };
    let field =
        |cells: usize| crates_on(&format!("a heightfield of {}² samples", cells + 1), &|| Ok(hills(cells)?.into()));
    compare([("625 crates on 65² samples", field(64)?), ("on 2049² samples", field(2048)?)])?;
    let mesh =
        |cells: usize| crates_on(&format!("a mesh of {} triangles", 2 * cells * cells), &|| soup(&hills(cells)?));
    compare([("625 crates on 8,192 triangles", mesh(64)?), ("on 1,002,528 triangles", mesh(708)?)])
}

/// Prints the mean time of a step with each edit or read, among `count` static bodies and a tenth as many that rest on them.
fn edits_and_reads(backend: &Backend, count: u32) -> Result<()> {
    let (mut world, place) = (World::on(backend), |i: u32| vec3((i % 400) as f32, 0.0, (i / 400) as f32));
    let post = |i: u32| BodyDesc::fixed(Shape::cuboid(0.3, 0.3, 0.3)).position(place(i));
    let posts = world.add_bodies((0..count).map(post))?;
    let on_post = |i: u32| BodyDesc::dynamic(Shape::cuboid(0.2, 0.2, 0.2)).position(place(i) + 0.5 * Vec3::Y);
    let crates = world.add_bodies((0..count / 10).map(on_post))?;
    (0..SETTLING_STEPS).try_for_each(|_| world.step())?;
    println!("Among {count} static bodies, and {} that sleep:", crates.len());
    let mut time = |name: &str, act: &dyn Fn(&mut World, u32) -> Result<()>| {
        let start = Instant::now();
        (0..EDITS).try_for_each(|i| act(&mut world, i).and_then(|()| world.step()).and_then(|()| world.wait()))?;
        println!("{name:<32}{:>9.3} ms", (start.elapsed() / EDITS).as_secs_f64() * 1e3);
        Ok(())
    };
    time("a step alone", &|_, _| Ok(()))?;
    time("and a static body added", &|world, i| world.add_body(post(count + i)).map(drop))?;
    time("and a static body moved", &|world, i| {
        world.set_position(posts[(count - 1 - i) as usize], place(i) - Vec3::Y)
    })?;
    time("and one body read", &|world, i| world.body(crates[i as usize]).map(drop))?;
    time("and each one's contacts read", &|world, _| crates.iter().try_for_each(|&it| world.contacts_of(it).map(drop)))
}

/// A heightfield with cells of 1 m, and the same hills around the origin at every size.
fn hills(cells: usize) -> Result<Heightfield> {
    let at = |i: usize| i as f32 - 0.5 * cells as f32;
    let height = |i: usize| (0.2 * at(i % (cells + 1))).sin() * (0.2 * at(i / (cells + 1))).cos();
    Heightfield::new([cells + 1; 2], [cells as f32; 2], (0..(cells + 1).pow(2)).map(height).collect::<Vec<_>>())
}

/// A triangle soup, with three vertices per triangle, which is the slowest kind of mesh to load.
fn soup(field: &Heightfield) -> Result<Shape> {
    let vertices: Vec<Vec3> = (0..field.triangle_count()).filter_map(|i| field.triangle(i)).flatten().collect();
    Shape::mesh(vertices, (0..field.triangle_count() as u32).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]))
}

/// Prints each world's step time, and its ratio to the first world's.
fn compare<const N: usize>(mut worlds: [(&str, World); N]) -> Result<()> {
    let time = |world: &mut World, steps: u32| {
        let start = Instant::now();
        (0..steps).try_for_each(|_| world.step())?;
        world.wait().map(|()| start.elapsed() / steps)
    };
    let mut times = [const { Vec::<Duration>::new() }; N];
    for turn in 0..=TURNS {
        for ((_, world), times) in worlds.iter_mut().zip(&mut times) {
            let took = time(world, if turn == 0 { SETTLING_STEPS } else { STEPS_IN_A_TURN })?;
            times.extend((turn > 0).then_some(took));
        }
    }
    let medians = times.map(|mut times| times.select_nth_unstable(TURNS as usize / 2).1.as_secs_f64() * 1e3);
    for ((name, world), ms) in worlds.iter().zip(medians) {
        println!("{name:<32}{ms:>9.3} ms{:>8.3} x{:>7} awake", ms / medians[0], world.stats().awake);
    }
    Ok(())
}
