//! The engine's shaders, for tools that inspect them. `docs/shaders.md` says when they are compiled.

use crate::backend::Place;
pub use crate::gpu::CompiledKernel;
use crate::gpu::{Compiler, Context, MODULE_COUNT, ModuleDesc, Need, STEP_MODULE, Source};
use crate::{Backend, Error, Result, query, spring};
use std::sync::Arc;

const MODULES: [ModuleDesc; MODULE_COUNT] = [STEP_MODULE, query::gpu::MODULE, spring::gpu::MODULE];

/// The name and full WGSL of each module, as wgpu is given it. The contents change from release to release.
pub fn modules() -> Vec<(&'static str, String)> {
    MODULES.map(|module| (module.name, (module.source)().text)).into()
}

/// # Kernels
///
/// These do nothing on the CPU. `docs/shaders.md` has the times.
impl Backend {
    /// Compiles every kernel now, on all cores, so that no step, batch of rays or set of springs ever has to.
    ///
    /// It blocks, so call it on a thread of its own behind a loading screen. Other threads may use the device
    /// meanwhile, but not on OpenGL, where wgpu holds its one lock.
    /// [`World::compile_kernels`](crate::World::compile_kernels) compiles only what one world needs.
    ///
    /// # Errors
    /// [`Error::Gpu`], with the name of a kernel that the driver rejects. On Vulkan that also loses the device.
    #[cfg_attr(feature = "tracing", tracing::instrument(skip_all))]
    pub fn compile_kernels(&self) -> Result<()> {
        self.compiler().map_or(Ok(()), |compiler| compiler.compile(Need::Modules(&MODULES)))
    }

    /// The kernels compiled so far. This never waits, so another thread can use it to show progress.
    pub fn compiled_kernels(&self) -> Vec<CompiledKernel> {
        self.compiler().map(Compiler::compiled).unwrap_or_default()
    }

    /// Keeps wgpu's pipeline cache in this folder, so that the next run compiles faster. Call it once, before any step.
    ///
    /// Only Vulkan has such a cache. The driver trusts its contents, so name a folder that only this user can write to.
    /// A file that is damaged, or is from another driver, is replaced.
    ///
    /// # Errors
    /// [`Error::File`] if the folder cannot be made. The back end works without it.
    pub fn cache_kernels_in(&self, folder: impl AsRef<std::path::Path>) -> Result<()> {
        self.compiler().map_or(Ok(()), |compiler| compiler.cache_in(folder.as_ref()))
    }

    /// For tests that plant faults: the same device, with the WGSL of each module passed through `edit`.
    #[doc(hidden)]
    pub fn edit_shaders(&self, edit: impl Fn(&str) -> String) -> Result<Self> {
        let Place::Gpu(context) = &self.place else { return Err(Error::NoDevice) };
        let edited =
            MODULES.map(|module| (module.source)()).map(|source| Source { text: edit(&source.text), ..source });
        let mut backend = self.clone();
        backend.place = Place::Gpu(Arc::new(Context::on(context.access.clone(), edited.into())?));
        Ok(backend)
    }

    fn compiler(&self) -> Option<&Compiler> {
        if let Place::Gpu(context) = &self.place { Some(&context.compiler) } else { None }
    }
}
