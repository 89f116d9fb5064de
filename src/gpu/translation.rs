//! Every kernel translates for every system, whichever this one is.

#[path = "../../tests/translate/mod.rs"]
mod translate;

use super::{Source, rays};
use translate::translate;

#[test]
fn every_kernel_translates_to_metal_hlsl_and_spir_v() {
    for Source { text, .. } in [Source::new(), rays::Kernels::shaders(), crate::spring::gpu::Kernels::shaders()] {
        assert_eq!(translate(&text), text.matches("@compute").count());
    }
}

#[test]
fn the_examples_shaders_translate() {
    assert_eq!(translate(&[crate::render::WGSL, include_str!("../../examples/renderer.wgsl")].concat()), 3);
}
