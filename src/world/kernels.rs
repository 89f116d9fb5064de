//! Compiles a world's kernels before any job needs them, so that a failure loses nothing.

use super::World;
use super::engine::{Engine, lock};
use crate::Result;
use crate::backend::Place;
use crate::gpu::{self, Compiler};

/// # Kernels
///
/// These do nothing on the CPU.
impl World {
    /// Compiles the kernels that a step needs for the bodies, joints and settings that the world has now.
    ///
    /// The next step would otherwise do that. [`Backend::compile_kernels`](crate::Backend::compile_kernels) compiles
    /// those for all that you may add later.
    ///
    /// # Errors
    /// [`Error::Gpu`](crate::Error::Gpu), with the name of a kernel that the driver refuses. The world is as it was.
    pub fn compile_kernels(&mut self) -> Result<()> {
        self.get_ready(0)?;
        self.compile_for(1)
    }

    /// Times each dispatch apart, for [`Stats::kernel_times`](crate::Stats::kernel_times). That slows the step.
    pub fn time_kernels(&mut self, on: bool) {
        if let Engine::Gpu(gpu) = &self.engine {
            lock(gpu).time_kernels(on);
        }
    }

    /// Compiles what the edits and this many steps need.
    pub(super) fn compile_for(&mut self, steps: u32) -> Result<()> {
        let step = (steps > 0 && self.backend.is_gpu()).then(|| gpu::Step::new(&self.registry.model, self.settings));
        self.compile(|compiler| gpu::compile_jobs(compiler, step))
    }

    /// After a failure the world moves to the CPU, if its back end allows that.
    pub(super) fn compile(&mut self, compile: impl FnOnce(&Compiler) -> Result<()>) -> Result<()> {
        let Place::Gpu(context) = &self.backend.place else { return Ok(()) };
        let Err(error) = compile(&context.compiler) else { return Ok(()) };
        // The state cannot be read while a recording is open. The next call tries again.
        let Some((cpu, carried)) =
            self.backend.fallback(&error).and_then(|cpu| Some((cpu, self.engine.carried().ok()?)))
        else {
            return Err(error);
        };
        // The device is sound, so a renderer keeps its buffers.
        self.backend = cpu;
        self.start_from(carried);
        Ok(())
    }
}
