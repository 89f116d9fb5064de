//! Runs a built-in scene as fast as possible, and follows one body without waiting for the GPU:
//! `cargo run --release --example headless -- wall:50`

use std::time::Instant;
use tumble3d::scenes::Scene;
use tumble3d::{Phase, Watch, World};

const STEPS: u32 = 300;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args().nth(1).unwrap_or_else(|| "wall:20".into());
    let mut world = World::new();
    let bodies = Scene::named(&name)?.add_to(&mut world)?;
    let last = *bodies.last().ok_or("the scene is empty")?;
    world.watch(Watch::Bodies(vec![last]))?;

    let start = Instant::now();
    for step in 1..=STEPS {
        // On a GPU this only queues the step.
        world.step()?;
        // `world.body(last)` would wait for the step. `latest` returns the newest state that has been read back.
        if let Some(latest) = world.latest().filter(|_| step % 60 == 0) {
            println!("after {} steps: {:?}", latest.step(), latest.body(last).map(|body| body.position));
        }
    }
    world.wait()?;

    let stats = world.stats();
    println!("{name} on the {:?}: {} bodies, {} contacts", world.backend(), stats.bodies, stats.contacts);
    println!("{:.2?} a step. The last took:", start.elapsed() / STEPS);
    for &phase in Phase::ALL {
        if let Some(time) = stats.time(phase) {
            println!("  {:<9}{time:.2?}", phase.name());
        }
    }
    Ok(())
}
