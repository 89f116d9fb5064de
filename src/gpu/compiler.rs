//! Compiles the kernels of one device, on demand and in parallel.

use super::{Access, CompiledKernel, Module, Source, Step, phases, pipeline_cache::PipelineCache};
use crate::{Error, Result};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{path::Path, sync::OnceLock, thread};

/// Drivers' compilers recurse deeply, and are written for a main thread's stack.
const STACK_BYTES: usize = 16 << 20;

/// The step, the ray batches and the spring bones each have a shader module.
pub const MODULE_COUNT: usize = 3;

#[derive(Clone, Copy)]
pub struct ModuleDesc {
    /// Unique among the modules, and under `MODULE_COUNT`.
    pub index: usize,
    pub name: &'static str,
    pub source: fn() -> Source,
}

pub const STEP_MODULE: ModuleDesc = ModuleDesc { index: 0, name: "step", source: Source::step };

/// A set of kernels to compile.
#[derive(Clone, Copy)]
pub enum Need<'a> {
    /// Every kernel that edits and this step may run, even in a replay. They must be compiled before a job is queued.
    Jobs(Option<&'a Step>),
    Modules(&'static [ModuleDesc]),
}

impl Need<'_> {
    fn modules(self) -> &'static [ModuleDesc] {
        if let Self::Modules(modules) = self { modules } else { &[STEP_MODULE] }
    }
}

pub struct Compiler {
    access: Access,
    /// Each module's replacement source, in tests that plant faults. Otherwise empty.
    edited: Vec<Source>,
    modules: [OnceLock<Module>; MODULE_COUNT],
    cache: OnceLock<PipelineCache>,
    /// The error of the kernel whose compilation lost the device.
    fatal: OnceLock<Error>,
    /// Compiling this kernel destroys the device, to simulate a loss that no driver can be made to cause.
    #[cfg(test)]
    pub fatal_kernel: OnceLock<&'static str>,
}

impl Compiler {
    pub fn new(access: Access, edited: Vec<Source>) -> Self {
        Self {
            access,
            edited,
            modules: Default::default(),
            cache: OnceLock::new(),
            fatal: OnceLock::new(),
            #[cfg(test)]
            fatal_kernel: OnceLock::new(),
        }
    }

    /// Creates a module on first use. A failure is not cached, since memory may be freed later.
    pub fn module(&self, ModuleDesc { index, name, source }: ModuleDesc) -> Result<&Module> {
        let cached = &self.modules[index];
        let parse = || Module::new(&self.access, name, self.edited.get(index).unwrap_or(&source()));
        cached.get().map_or_else(|| parse().map(|module| cached.get_or_init(|| module)), Ok)
    }

    /// Whether [`compile`](Self::compile) would have nothing to do.
    pub fn has(&self, need: Need) -> bool {
        let is_parsed = need.modules().iter().all(|desc| self.modules[desc.index].get().is_some());
        is_parsed && self.missing(need).is_ok_and(|missing| missing.is_empty())
    }

    pub fn compile(&self, need: Need) -> Result<()> {
        self.compile_in_parallel(&self.missing(need)?)
    }

    /// Fails if compiling a kernel has lost the device. This error names the kernel, unlike that of a plain loss.
    pub fn check(&self) -> Result<()> {
        self.fatal.get().cloned().map_or(Ok(()), Err)
    }

    fn missing(&self, need: Need) -> Result<Vec<(&Module, &str)>> {
        self.check()?;
        let mut missing = Vec::new();
        for &desc in need.modules() {
            let module = self.module(desc)?;
            let mut kernels: Vec<_> = match need {
                Need::Jobs(step) => phases::kernels(step).collect(),
                Need::Modules(_) => module.names().collect(),
            };
            kernels.retain(|kernel| !module.is_compiled(kernel));
            kernels.sort_unstable();
            kernels.dedup();
            missing.extend(kernels.into_iter().map(|kernel| (module, kernel)));
        }
        Ok(missing)
    }

    fn compile_one(&self, module: &Module, kernel: &str) -> Result<()> {
        self.check().and_then(|()| self.access.check())?;
        #[cfg(test)]
        self.fatal_kernel.get().filter(|&&fatal| fatal == kernel).inspect(|_| self.access.device.destroy());
        let cache = self.cache.get().map(|file| &file.cache);
        // Keep only the first error after a loss: kernels on other threads fail too, but are not the cause.
        let blame = |error| if self.access.check().is_err() { self.fatal.get_or_init(|| error).clone() } else { error };
        module.compile(&self.access, cache, kernel).map_err(blame)
    }

    /// Spawns its own threads: the caller holds its world's lock, so it must not steal work from a rayon pool.
    fn compile_in_parallel(&self, kernels: &[(&Module, &str)]) -> Result<()> {
        if kernels.is_empty() {
            return Ok(());
        }
        let next = AtomicUsize::new(0);
        let compile = |&(module, kernel): &(&Module, &str)| self.compile_one(module, kernel);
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
        self.cache.get().inspect(|cache| cache.save());
        Ok(())
    }

    fn threads(&self) -> usize {
        // OpenGL compiles under one lock, and wgpu panics if a thread waits several seconds for it.
        let is_serial = self.access.device.adapter_info().backend == wgpu::Backend::Gl;
        if is_serial { 1 } else { thread::available_parallelism().map_or(1, usize::from) }
    }

    pub fn compiled(&self) -> Vec<CompiledKernel> {
        self.modules.iter().filter_map(OnceLock::get).flat_map(Module::compiled).collect()
    }

    /// Keeps the pipeline cache in this folder. Only the first call has an effect.
    pub fn cache_in(&self, folder: &Path) -> Result<()> {
        if let Some(cache) = PipelineCache::open(&self.access, folder)? {
            _ = self.cache.set(cache);
        }
        Ok(())
    }
}
