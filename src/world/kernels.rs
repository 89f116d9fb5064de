//! Compiles a world's kernels before any job needs them, so that a failure loses nothing.

use super::World;
use super::engine::{Engine, lock};
use crate::gpu::{self, Need};
use crate::{Error, Result, backend::Place};

/// # Kernels
///
/// These do nothing on the CPU.
impl World {
    /// Compiles the kernels that a step needs for the bodies, joints and settings that the world has now.
    ///
    /// The next step would otherwise do that. [`Backend::compile_kernels`](crate::Backend::compile_kernels) also
    /// compiles the kernels for anything that you may add later.
    ///
    /// # Errors
    /// [`Error::Gpu`], naming a kernel that the driver rejects. [`recover`](Self::recover) then loses no step.
    #[cfg_attr(feature = "tracing", tracing::instrument(skip_all))]
    pub fn compile_kernels(&mut self) -> Result<()> {
        self.get_ready(0)?;
        self.compile_for(1)
    }

    /// Times each dispatch separately, for [`Stats::kernel_times`](crate::Stats::kernel_times). This slows the step.
    pub fn time_kernels(&mut self, on: bool) {
        if let Engine::Gpu(gpu) = &self.engine {
            lock(gpu).time_kernels(on);
        }
    }

    /// Compiles the kernels that the edits and this many steps need.
    pub(super) fn compile_for(&mut self, steps: u32) -> Result<()> {
        let step = (steps > 0 && self.backend.is_gpu()).then(|| gpu::Step::new(&self.registry.model, self.settings));
        self.compile(Need::Jobs(step.as_ref()))
    }

    /// Compiles any missing kernels. After a failure the world moves to the CPU, if its back end allows that.
    pub(super) fn compile(&mut self, need: Need) -> Result<()> {
        let (Place::Gpu(context), Engine::Gpu(gpu)) = (&self.backend.place, &self.engine) else { return Ok(()) };
        if context.compiler.has(need) && self.compile_error.is_none() {
            return Ok(());
        }
        // A driver that rejects a kernel may lose the device too, so read the state first.
        let state = match lock(gpu).read_before_compiling() {
            Ok(state) => Some(state),
            Err(Error::Unsubmitted) => None,
            Err(error) => return context.compiler.check().and(Err(error)),
        };
        let error = self.compile_error.take().or_else(|| context.compiler.compile(need).err());
        let Some(error) = error else { return Ok(()) };
        let cpu = self.backend.fallback(&error);
        let Some(state) = state else {
            self.compile_error = cpu.map(|_| error.clone());
            return Err(error);
        };
        let is_lost = self.backend.is_lost();
        if is_lost {
            lock(gpu).keep_as_backup(state);
        }
        let Some(cpu) = cpu else { return Err(error) };
        let stage = self.stage.take();
        self.recover(&cpu)?;
        // A renderer keeps its buffers if the device survived, and otherwise must be told of the loss.
        if is_lost && stage.is_some() {
            return Err(error);
        }
        self.stage = stage;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Backend, BodyDesc, Shape, scenes::Scene};

    /// A wall that takes five steps, and then gets a force and a ball. Compiling the ball's kernel loses the device.
    fn wall_with_a_fatal_ball(backend: &Backend) -> World {
        let mut world = World::on(backend);
        let top = *Scene::named("wall:3").unwrap().add_to(&mut world).unwrap().last().unwrap();
        (0..5).for_each(|_| world.step().unwrap());
        world.apply_force(top, [0.0, 0.0, 1e5]).unwrap();
        world.add_body(BodyDesc::dynamic(Shape::sphere(0.5)).position([0.0, 0.5, 3.0])).unwrap();
        let Place::Gpu(context) = &backend.place else { unreachable!() };
        context.compiler.fatal_kernel.set("collide_round").unwrap();
        world
    }

    #[test]
    fn a_kernel_that_takes_the_device_with_it_is_named_and_loses_nothing() {
        let mut expected = wall_with_a_fatal_ball(&Backend::gpu().unwrap()).copy_to(&Backend::cpu()).unwrap();
        expected.step().unwrap();
        let names_it = |text: &str| text.contains("the kernel `collide_round` did not compile");

        let mut world = wall_with_a_fatal_ball(&Backend::gpu().unwrap());
        (0..2).for_each(|_| assert!(names_it(&world.step().unwrap_err().to_string())));
        assert!(world.backend().is_lost());
        assert_eq!(world.recover(&Backend::cpu()), Ok(5));
        assert_eq!(world.step().and_then(|()| world.state_hash()), expected.state_hash());

        let backend = Backend::gpu().unwrap().or_cpu();
        let mut world = wall_with_a_fatal_ball(&backend);
        assert_eq!(world.step().and_then(|()| world.state_hash()), expected.state_hash());
        let mut later = World::on(&backend);
        later.step().unwrap();
        assert!([world, later].iter().all(|world| names_it(world.backend().fallback_reason().unwrap())));
    }
}
