//! Loads arbitrary bytes as a snapshot, with a corrected length and checksum. If accepted, steps, reads and edits it.

#![no_main]

#[path = "../../tests/engine/snapshot/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    exercise::seal(&mut bytes);
    exercise::exercise(&bytes, &tumble3d::Backend::cpu());
});

// Inserting or deleting a byte misaligns all later data, so most mutations overwrite a number with an extreme one.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    if size < 8 || rng.u8(..3) == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    }
    let numbers = [0.0, 1.0, 1e-38, 1e-9, 1e-4, 999.0, 1e5, 1e6, 1e12, 1e15, 1e30, f32::MAX];
    let word = match rng.u8(..4) {
        0 => rng.u32(..40),
        1 => u32::MAX >> rng.u32(..32),
        _ => numbers[rng.usize(..numbers.len())].to_bits() | u32::from(rng.bool()) << 31,
    };
    data[rng.usize(..=size - 4)..][..4].copy_from_slice(&word.to_le_bytes());
    size
});
