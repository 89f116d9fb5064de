//! A common interface to the CPU and GPU back ends.

use crate::backend::Place;
use crate::cpu::Cpu;
#[cfg(feature = "gpu")]
use crate::gpu::Gpu;
use crate::state::{Carried, Changes, Edit, Manifold, Model, Motion, StepEvents};
use crate::{Backend, BodyHandle, Observation, Result, Settings, Stats};
use std::ops::RangeInclusive;
use std::sync::Arc;
#[cfg(feature = "gpu")]
use std::sync::{Mutex, MutexGuard, PoisonError};

pub enum Engine {
    Cpu(Box<Cpu>),
    /// Behind a mutex, since reads take `&self` but may have to wait for the device and download from it.
    #[cfg(feature = "gpu")]
    Gpu(Box<Mutex<Gpu>>),
}

#[cfg(feature = "gpu")]
pub fn lock(gpu: &Mutex<Gpu>) -> MutexGuard<'_, Gpu> {
    // Only a panic in a caller's own code can poison the lock, and that leaves the back end consistent.
    gpu.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Engine {
    pub fn new(backend: &Backend, carried: Carried) -> Self {
        match &backend.place {
            Place::Cpu(pool) => Self::Cpu(Box::new(Cpu::new(pool.clone(), carried))),
            #[cfg(feature = "gpu")]
            Place::Gpu(context) => Self::Gpu(Box::new(Mutex::new(Gpu::new(context.clone(), carried)))),
        }
    }

    pub fn edit(&mut self, slot: u32, edit: Edit) {
        match self {
            Self::Cpu(cpu) => cpu.motion.apply(slot, &edit),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).edit(slot, edit),
        }
    }

    /// Clears `changes` once the back end has taken them in. A GPU only queues the step, until [`send`](Self::send).
    pub fn step(&mut self, model: &Model, changes: &mut Changes, settings: &Settings) -> Result<()> {
        match self {
            Self::Cpu(cpu) => {
                cpu.step(model, changes, settings)?;
                changes.clear();
                Ok(())
            }
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).add_steps(model, changes, settings, 1, Vec::new()),
        }
    }

    pub fn send(&mut self) -> Result<()> {
        match self {
            Self::Cpu(_) => Ok(()),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).send(),
        }
    }

    pub fn wait(&self) -> Result<()> {
        match self {
            Self::Cpu(_) => Ok(()),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).wait(),
        }
    }

    /// Reads the poses and velocities as they are after every step and edit so far.
    pub fn read<T>(&self, read: impl FnOnce(&Motion) -> T) -> Result<T> {
        match self {
            Self::Cpu(cpu) => Ok(read(&cpu.motion)),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).motion().map(read),
        }
    }

    /// Like [`read`](Self::read), but the constraint caches are valid too.
    pub fn read_caches<T>(&self, read: impl FnOnce(&Motion) -> T) -> Result<T> {
        match self {
            Self::Cpu(cpu) => Ok(read(&cpu.motion)),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).motion_with_caches().map(read),
        }
    }

    /// Calls `found` with each manifold of one body, or of all, in order.
    pub fn manifolds(&self, body: Option<u32>, found: impl FnMut(&Manifold)) -> Result<()> {
        let has_body =
            |manifold: &&Manifold| body.is_none_or(|body| body == manifold.body_a || body == manifold.body_b);
        match self {
            Self::Cpu(cpu) => cpu.manifolds().filter(has_body).for_each(found),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).manifolds()?.iter().filter(has_body).for_each(found),
        }
        Ok(())
    }

    /// Processes the reports that the device has sent, without waiting.
    pub fn poll(&mut self) {
        #[cfg(feature = "gpu")]
        if let Self::Gpu(gpu) = self {
            lock(gpu).poll();
        }
    }

    /// Returns the events that have arrived, and the epoch of the oldest step whose events have not.
    pub fn take_event_buffers(&mut self) -> (Vec<StepEvents>, Option<u64>) {
        match self {
            Self::Cpu(cpu) => (std::mem::take(&mut cpu.event_buffers), None),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).take_event_buffers(),
        }
    }

    pub fn carried(&self) -> Result<Carried> {
        match self {
            Self::Cpu(cpu) => Ok(cpu.carried()),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).carried(),
        }
    }

    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    pub fn reserve(&mut self, contacts: usize) {
        match self {
            Self::Cpu(_) => {}
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).reserve(contacts),
        }
    }

    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    pub fn watch(&mut self, bodies: &Arc<[BodyHandle]>) {
        match self {
            Self::Cpu(_) => {}
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).watch(bodies.clone()),
        }
    }

    /// The newest observation that needs no wait. The CPU back end makes one now, of `bodies`.
    pub fn latest(&self, bodies: impl FnOnce() -> Arc<[BodyHandle]>) -> Option<Observation> {
        match self {
            Self::Cpu(cpu) => Some(cpu.motion.observe(bodies())),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).latest(),
        }
    }

    /// The step count, from the steps known to have finished to all that have been queued and not dropped.
    pub fn steps(&self) -> RangeInclusive<u64> {
        match self {
            Self::Cpu(cpu) => cpu.steps()..=cpu.steps(),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).steps(),
        }
    }

    pub fn stats(&self, model: &Model) -> Stats {
        match self {
            Self::Cpu(cpu) => cpu.stats(model),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => lock(gpu).stats(),
        }
    }
}
