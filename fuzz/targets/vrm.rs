//! Loads arbitrary bytes as a VRM file, and then poses, tunes and simulates its spring bones.

#![no_main]

use tumble3d::io::Loaded;

fn stir(loaded: &mut Loaded) -> tumble3d::Result<()> {
    for (_, node) in loaded.model().avatar().humanoid.clone() {
        let mut local = loaded.model().document().nodes()[node].local;
        local.translation.x += 0.1;
        loaded.set_local(node, Some(local))?;
    }
    let Some((rig, springs)) = loaded.rig().zip(loaded.springs_mut()) else { return Ok(()) };
    springs.tune(rig, |_, tuning| tuning.spring_force([0.01, 0.0, 0.0]))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((mut world, mut loaded)) = tumble3d_fuzz::load(bytes) {
        _ = tumble3d_fuzz::run(&mut world, &mut loaded);
        _ = stir(&mut loaded).and_then(|()| tumble3d_fuzz::run(&mut world, &mut loaded));
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    tumble3d_fuzz::mutate(data, size, most, seed)
});
