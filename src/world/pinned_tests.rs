//! The CPU back end's results on each instruction set. `scripts/test-aarch64` runs these under an emulator.

use super::{World, engine::Engine};
use crate::scenes::Scene;
use crate::{Backend, BodyDesc, ColliderDesc, ForceVolume, Shape};
use fearless_simd::Level;

/// Each scene's hash after `STEPS` steps. A change to the physics changes these, and the failure prints the new ones.
const PINNED: [(&str, u64); 12] = [
    ("wall:6", 0x4d77_bcf7_ba0f_be35),
    ("jenga:6", 0x739a_b699_3b33_3cee),
    ("mixed:40", 0x326a_c1a6_4c49_6054),
    ("silo:60", 0x59f2_d7b8_7529_45b6),
    ("terrain:30", 0x8833_abf5_3bdb_50e4),
    ("shapes:3", 0xa77e_4b74_ae23_52f9),
    ("medley:1", 0xd087_2f2f_783b_02e5),
    ("crowd:4", 0x922c_1e23_5a57_a191),
    ("ragdolls:3", 0xbcd2_0af4_6cbb_66c4),
    ("net:5", 0x4081_b867_76b0_c28e),
    ("demolition:100", 0x371c_60d7_0503_4333),
    ("traffic:3", 0x2e65_bb48_3cb6_a941),
];
const STEPS: u32 = 120;

fn run(name: &str, level: Level, steps: u32) -> World {
    let mut world = World::on(&Backend::cpu());
    match &mut world.engine {
        Engine::Cpu(cpu) => cpu.set_level(level),
        #[cfg(feature = "gpu")]
        Engine::Gpu(_) => unreachable!(),
    }
    let mut play = Scene::named(name).unwrap().start(&mut world).unwrap();
    // No scene has a volume or a bounce.
    let wind = ColliderDesc::new(Shape::sphere(3.0)).volume(ForceVolume::wind([4.0, 0.0, 1.0]));
    let ball = BodyDesc::dynamic(ColliderDesc::new(Shape::sphere(0.3)).restitution(0.5)).position([0.1, 9.0, 0.2]);
    world.add_bodies([BodyDesc::fixed(wind), ball]).unwrap();
    (0..steps).for_each(|_| play.drive(&mut world).and_then(|()| world.step()).unwrap());
    world
}

#[test]
fn every_processor_with_fused_multiply_add_gives_the_pinned_hashes() {
    let mut levels = vec![Level::new()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(Level::new().as_avx512().and(Level::new().as_avx2()).map(Level::Avx2));
    for level in levels.drain(..) {
        let found = PINNED.map(|(name, _)| (name, run(name, level, STEPS).state_hash().unwrap()));
        assert!(found == PINNED, "{level:?} gives {found:#x?}");
    }
}

#[test]
fn the_oldest_instruction_set_gives_the_same_motion() {
    let [old, best] = [Level::baseline(), Level::new()].map(|level| run("wall:6", level, 60));
    assert!(best.stats().contacts > 32);
    for ((_, old), (_, best)) in old.bodies().unwrap().iter().zip(best.bodies().unwrap()) {
        assert!(old.position.distance(best.position) < 1e-4, "{old:?} and {best:?}");
    }
}
