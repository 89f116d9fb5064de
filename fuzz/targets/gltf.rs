//! Loads arbitrary bytes as a glTF file, and simulates it.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((mut world, mut loaded)) = tumble3d_fuzz::load(bytes) {
        _ = tumble3d_fuzz::run(&mut world, &mut loaded);
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    tumble3d_fuzz::mutate(data, size, most, seed)
});
