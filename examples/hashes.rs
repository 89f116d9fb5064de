//! Prints hashes of the state and the events after every step of every scene family, on both back ends.
//!
//! `scripts/compare-hashes` builds this file in two commits and compares the output, so it uses the public API alone.

use std::hash::{DefaultHasher, Hash, Hasher};
use tumble3d::lcp::Method;
use tumble3d::scenes::{Scene, families};
use tumble3d::{Backend, Penalty, Result, Settings, World};

/// Long enough for most scenes to land and fall asleep.
const STEPS: u32 = 150;
/// Scenes are cut to this N, so that a software adapter takes seconds for each.
const MAX_SIZE: u32 = 12;

fn main() -> Result<()> {
    let (cpu, default) = (Backend::cpu(), Settings::default());
    #[cfg(feature = "gpu")]
    let backends = [cpu.clone(), Backend::gpu()?];
    #[cfg(not(feature = "gpu"))]
    let backends = [cpu.clone()];
    for backend in &backends {
        for family in families() {
            run(&family.member(family.usual.min(MAX_SIZE)), backend, default, STEPS)?;
        }
        run("mixed:12", backend, default.penalty(Penalty::new(1e6)), STEPS)?;
        // One body with over 64 contacts, and a pile that outgrows the first buffers.
        run("tray:10", backend, default, 30)?;
        run("pile:150", backend, default, 90)?;
    }
    for method in [Method::Lemke, Method::Dantzig, Method::GaussSeidel, Method::Jacobi, Method::ConjugateGradient] {
        for scene in ["medley:1", "chain:4", "crash:simple", "traffic:2"] {
            run(scene, &cpu, default.solver(method), 40)?;
        }
    }
    // Large enough for several threads, and for cache tiles.
    run("ragdolls:100", &cpu, default, 60)?;
    run("walls:400", &cpu, default, 5)
}

fn run(name: &str, backend: &Backend, settings: Settings, steps: u32) -> Result<()> {
    let mut scene = Scene::named(name)?;
    // Every third body reports its contacts, so that each scene has events.
    for collider in scene.bodies.iter_mut().step_by(3).flat_map(|body| &mut body.colliders) {
        collider.contact_events.get_or_insert(0.0);
    }
    let mut world = World::on(backend);
    world.set_settings(settings)?;
    let mut play = scene.start(&mut world)?;
    let solver = settings.solver.map_or(if settings.penalty.is_some() { "penalty" } else { "default" }, Method::name);
    let label = format!("{name} {} {solver}", if backend.is_gpu() { "gpu" } else { "cpu" });
    for step in 1..=steps {
        play.drive(&mut world)?;
        world.step()?;
        let state = world.state_hash()? ^ play.springs().map_or(Ok(0), |springs| springs.state_hash())?;
        world.wait()?;
        println!("{label}, step {step}: state {state:016x} events {:016x}", hash(format!("{:?}", world.take_events())));
    }
    // A snapshot also holds the manifolds, the warm-start impulses and the sleep timers.
    println!("{label}, end: snapshot {:016x}", hash(world.to_bytes()?));
    Ok(())
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
