//! The engine's shaders, for tools that inspect them. `docs/shaders.md` says when they are compiled.

use crate::gpu::ModuleName;
use std::time::Duration;

/// The name and the whole WGSL of each module, as wgpu is given it. Their contents change from release to release.
pub fn modules() -> Vec<(&'static str, String)> {
    ModuleName::ALL.map(|module| (module.name(), module.source().text)).into()
}

/// A kernel that a device has compiled, from [`Backend::compiled_kernels`](crate::Backend::compiled_kernels).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CompiledKernel {
    /// One of [`modules`].
    pub module: &'static str,
    /// Its entry point.
    pub name: String,
    /// How long it took, on one of several threads. Some drivers leave most of the work until a kernel first runs.
    pub time: Duration,
}
