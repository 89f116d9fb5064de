//! Compiles the kernels of one device, on demand and in parallel.

use super::access::Access;
use super::module::Module;
use super::pipeline_cache::PipelineCache;
use super::rays;
use super::source::Source;
use crate::shaders::CompiledKernel;
use crate::{Result, spring};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{path::Path, thread};

/// Drivers' compilers recurse deeply, and are written for a main thread's stack.
const STACK_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub enum ModuleName {
    Step,
    Rays,
    Springs,
}

impl ModuleName {
    pub const ALL: [Self; 3] = [Self::Step, Self::Rays, Self::Springs];

    pub fn name(self) -> &'static str {
        ["step", "rays", "springs"][self as usize]
    }

    pub fn source(self) -> Source {
        match self {
            Self::Step => Source::step(),
            Self::Rays => rays::source(),
            Self::Springs => spring::gpu::source(),
        }
    }
}

pub struct Compiler {
    access: Access,
    sources: [Source; ModuleName::ALL.len()],
    modules: [OnceLock<Module>; ModuleName::ALL.len()],
    cache: OnceLock<PipelineCache>,
}

impl Compiler {
    pub fn new(access: Access, sources: [Source; ModuleName::ALL.len()]) -> Self {
        Self { access, sources, modules: Default::default(), cache: OnceLock::new() }
    }

    /// A failure is not kept, since memory may come free.
    pub fn module(&self, name: ModuleName) -> Result<&Module> {
        let kept = &self.modules[name as usize];
        let parse = || Module::new(&self.access, name.name(), &self.sources[name as usize]);
        kept.get().map_or_else(|| parse().map(|module| kept.get_or_init(|| module)), Ok)
    }

    /// Compiles these kernels of a module. It costs next to nothing once they are.
    pub fn compile(&self, module: ModuleName, kernels: impl IntoIterator<Item = &'static str>) -> Result<()> {
        let module = self.module(module)?;
        let mut missing: Vec<_> = kernels.into_iter().filter(|kernel| !module.is_compiled(kernel)).collect();
        missing.sort_unstable();
        missing.dedup();
        self.compile_in_parallel(&missing.into_iter().map(|kernel| (module, kernel)).collect::<Vec<_>>())
    }

    /// The same for every kernel of these modules.
    pub fn compile_all(&self, modules: &[ModuleName]) -> Result<()> {
        let mut missing = Vec::new();
        for &name in modules {
            let module = self.module(name)?;
            missing.extend(module.names().filter(|kernel| !module.is_compiled(kernel)).map(|kernel| (module, kernel)));
        }
        self.compile_in_parallel(&missing)
    }

    /// On threads of its own: a caller holds its world's lock, so it must not take other work from a rayon pool.
    fn compile_in_parallel(&self, kernels: &[(&Module, &str)]) -> Result<()> {
        if kernels.is_empty() {
            return Ok(());
        }
        let (next, cache) = (AtomicUsize::new(0), self.cache.get());
        let compile =
            |&(module, kernel): &(&Module, &str)| module.compile(&self.access, cache.map(|it| &it.cache), kernel);
        let work = || {
            let mut queue = std::iter::from_fn(|| kernels.get(next.fetch_add(1, Relaxed)));
            // One failure settles the outcome, so the other threads stop too.
            _ = queue.try_for_each(compile).inspect_err(|_| next.store(kernels.len(), Relaxed));
        };
        thread::scope(|scope| {
            for _ in 0..self.threads().min(kernels.len()) {
                _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            }
        });
        // This finds the first error, and does the work if no thread could be started.
        kernels.iter().try_for_each(compile)?;
        cache.iter().for_each(|cache| cache.save());
        Ok(())
    }

    fn threads(&self) -> usize {
        // OpenGL compiles under one lock, and wgpu panics if a thread has to wait some seconds for that.
        let is_serial = self.access.device.adapter_info().backend == wgpu::Backend::Gl;
        if is_serial { 1 } else { thread::available_parallelism().map_or(1, usize::from) }
    }

    pub fn compiled(&self) -> Vec<CompiledKernel> {
        self.modules.iter().filter_map(OnceLock::get).flat_map(Module::compiled).collect()
    }

    /// The first folder stays.
    pub fn cache_in(&self, folder: &Path) -> Result<()> {
        if let Some(cache) = PipelineCache::open(&self.access, folder)? {
            _ = self.cache.set(cache);
        }
        Ok(())
    }
}
