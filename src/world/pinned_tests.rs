//! The CPU back end's results on each instruction set. `scripts/test-aarch64` runs these under an emulator.

use super::{World, engine::Engine};
use crate::scenes::Scene;
use crate::{Backend, BodyDesc, ColliderDesc, ForceVolume, Shape};
use fearless_simd::Level;

/// Each scene's hash after `STEPS` steps. A change to the physics changes these, and the failure prints the new ones.
const PINNED: [(&str, u64); 12] = [
    ("wall:6", 0x1be5_6d6b_473f_c850),
    ("jenga:6", 0x60a4_ba68_1dc7_de85),
    ("mixed:40", 0xf144_16d2_e95b_2886),
    ("silo:60", 0x2fde_6063_7812_b920),
    ("terrain:30", 0x6230_f5a9_77be_c178),
    ("shapes:3", 0x84e5_cd94_99b9_6072),
    ("medley:1", 0x0c48_4c70_7c78_4c96),
    ("crowd:4", 0x9a1f_9e19_0795_7687),
    ("ragdolls:3", 0x8db0_04ef_2120_51f1),
    ("net:5", 0x9c65_3c4d_d997_1c64),
    ("demolition:100", 0x56fa_e7da_e8bb_889d),
    ("traffic:3", 0x291b_68c5_ec5f_e1e8),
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
