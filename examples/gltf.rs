//! Loads a glTF scene, and prints what enters its triggers. `cargo run --example gltf -- [FILE]`

use tumble3d::{World, io};

fn main() -> tumble3d::Result<()> {
    let skittles = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/assets/skittles.gltf");
    let path = std::env::args_os().nth(1).unwrap_or_else(|| skittles.into());
    let mut world = World::new();
    let mut loaded = io::load(&mut world, path, &io::Options::default())?;
    loaded.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));

    for _ in 0..180 {
        loaded.drive(&mut world)?;
        world.step()?;
    }
    world.wait()?;
    let document = loaded.model().document().clone();
    let name = |node: usize| document.nodes()[node].name.as_deref().unwrap_or_default();
    for event in loaded.trigger_events(&world.take_events()).iter().filter(|event| event.entered) {
        let visitor = event.visitor_node.map(name).unwrap_or_default();
        println!("step {}: {visitor:?} enters {:?}", event.step, name(event.trigger));
    }
    Ok(())
}
