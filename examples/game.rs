//! A small whole game, with a scripted player: `cargo run --release --example game [gpu]`
//!
//! The player jumps up through a one-way pier, and throws a grenade through a window. The blast tips a chest from its shelf
//! into the river, which must carry it to the goal. A throw that fails is rolled back, and tried again harder.

use tumble3d::character::{CharacterDesc, Characters};
use tumble3d::glam::{Vec3, vec3};
use tumble3d::query::Filter;
use tumble3d::{Backend, BodyDesc, BodyHandle, Checkpoint, ColliderDesc, ForceVolume, Result, Shape, World};

/// The colliders' user data.
const WINDOW: u64 = 1;
const GOAL: u64 = 2;
const GRENADE: u64 = 3;

struct Game {
    world: World,
    characters: Characters,
    player: BodyHandle,
    chest: BodyHandle,
    grenade: BodyHandle,
}

fn block(center: [f32; 3], half: [f32; 3]) -> ColliderDesc {
    ColliderDesc::new(Shape::Cuboid { half_extents: half.into() }).position(center)
}

impl Game {
    fn new(backend: &Backend) -> Result<Self> {
        let (mut world, mut characters) = (World::on(backend), Characters::new());
        let bank = block([0.0, -1.0, 0.0], [4.0, 1.0, 20.0]);
        let pier = block([2.0, 1.9, 0.0], [2.0, 0.1, 2.0]).one_way(Vec3::Y);
        let window = block([6.0, 4.0, 0.0], [0.01, 2.0, 2.0]).max_impulse(0.5).user_data(WINDOW);
        let shelf = block([11.0, 1.9, 0.0], [1.5, 0.1, 1.0]);
        let river = block([14.0, -3.0, 0.0], [10.0, 2.5, 40.0]).volume(ForceVolume::water().flow([0.0, 0.0, 3.0]));
        let goal = block([14.0, 0.0, 12.0], [10.0, 2.0, 0.5]).sensor().user_data(GOAL);
        world.add_bodies([bank, pier, window, shelf, river, goal].map(BodyDesc::fixed))?;
        let chest = ColliderDesc::new(Shape::cuboid(0.3, 0.3, 0.3)).density(400.0);
        let chest = world.add_body(BodyDesc::dynamic(chest).position([12.0, 2.3, 0.0]))?;
        // The grenade is pooled.
        let grenade = ColliderDesc::new(Shape::sphere(0.05)).hit_events(1.0).user_data(GRENADE);
        let grenade = world.add_body(BodyDesc::dynamic(grenade).mass(0.5).enabled(false))?;
        let player = characters.add(&mut world, CharacterDesc::default().position([2.0, 0.0, 0.0]))?;
        Ok(Self { world, characters, player, chest, grenade })
    }

    /// Takes a step, and applies the rules. Returns whether the game is won.
    fn tick(&mut self) -> Result<bool> {
        self.characters.update(&mut self.world)?;
        self.world.step()?;
        // Without this wait, a GPU's events would come a step or two later.
        self.world.wait()?;
        let events = self.world.take_events();
        for hit in events.hits() {
            if let Some(window) = hit.colliders.iter().find(|it| it.collider_data == WINDOW) {
                println!("  the window breaks at {:.1} m/s", hit.speed);
                self.world.set_enabled(window.body, false)?;
            } else if self.world.is_enabled(self.grenade)? {
                self.world.set_enabled(self.grenade, false)?;
                let thrown = self.world.explode(hit.point, 3.0, 1500.0, &Filter::new())?;
                println!("  the grenade goes off at {:.1}; bodies moved: {}", hit.point, thrown.len());
            }
        }
        Ok(events.sensors().iter().any(|it| it.sensor.collider_data == GOAL && it.visitor.body == self.chest))
    }

    /// Plays for this many steps at most. Returns whether the game is won.
    fn play(&mut self, steps: u32) -> Result<bool> {
        for _ in 0..steps {
            if self.tick()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn throw(&mut self, speed: f32) -> Result<()> {
        self.world.set_enabled(self.grenade, true)?;
        self.world.set_position(self.grenade, self.characters.state(self.player)?.position + vec3(0.5, 1.5, 0.0))?;
        self.world.set_linear_velocity(self.grenade, speed * vec3(1.0, 0.2, 0.0))
    }
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let backend = match std::env::args().nth(1).as_deref() {
        #[cfg(feature = "gpu")]
        Some("gpu") => Backend::gpu()?,
        _ => Backend::cpu(),
    };
    let mut game = Game::new(&backend)?;
    game.play(1)?;
    game.characters.jump(game.player, 7.0)?;
    game.play(90)?;
    println!("The player stands at {:.2}.", game.characters.state(game.player)?.position);

    let (mut checkpoint, characters) = (Checkpoint::new(), game.characters.clone());
    game.world.save_checkpoint(&mut checkpoint)?;
    for speed in [7.0, 9.0, 11.0, 13.0] {
        println!("A throw at {speed} m/s:");
        game.throw(speed)?;
        if game.play(480)? {
            println!("The chest reaches the goal in step {}.", game.world.stats().steps);
            return Ok(());
        }
        game.world.roll_back(&checkpoint)?;
        game.characters = characters.clone();
    }
    Err("the chest never reached the goal".into())
}
