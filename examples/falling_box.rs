//! A box falls onto the ground: `cargo run --release --example falling_box`

use tumble3d::{BodyDesc, Shape, World};

fn main() -> tumble3d::Result<()> {
    // A hardware GPU if there is one, and otherwise the CPU.
    let mut world = World::new();

    // Boxes are given by their half extents, so the top of this one is at y = 0.
    world.add_body(BodyDesc::fixed(Shape::cuboid(50.0, 1.0, 50.0)).position([0.0, -1.0, 0.0]))?;
    let cube = world.add_body(BodyDesc::dynamic(Shape::cuboid(0.5, 0.5, 0.5)).position([0.0, 5.0, 0.0]))?;

    for step in 1..=90 {
        world.step()?;
        if step % 10 == 0 {
            println!("step {step}: the box is {:.3} m up", world.body(cube)?.position.y);
        }
    }
    Ok(())
}
