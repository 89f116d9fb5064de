//! A common interface to the CPU and GPU back ends.

use crate::backend::Place;
use crate::cpu::Cpu;
#[cfg(feature = "gpu")]
use crate::gpu::Gpu;
use crate::state::{Carried, Changes, Edit, Manifold, Model, Motion, StepEvents};
use crate::{Backend, BodyHandle, BodyState, Observation, Result, Settings, Stats};
#[cfg(feature = "gpu")]
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{ops::Range, ops::RangeInclusive, sync::Arc};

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

/// Evaluates the first expression on the CPU back end, or the second on the locked GPU back end.
macro_rules! on_either {
    ($engine:expr, $cpu:pat => $on_cpu:expr, $gpu:pat => $on_gpu:expr) => {
        match $engine {
            Engine::Cpu($cpu) => $on_cpu,
            #[cfg(feature = "gpu")]
            Engine::Gpu(gpu) => {
                let $gpu = &mut *lock(gpu);
                $on_gpu
            }
        }
    };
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
        on_either!(self, cpu => cpu.edit(slot, &edit), gpu => gpu.edit(slot, edit))
    }

    /// Clears `changes` once the back end has taken them in. A GPU only queues the step, until [`send`](Self::send).
    pub fn step(&mut self, model: &Model, changes: &mut Changes, settings: &Settings) -> Result<()> {
        on_either!(self,
            cpu => cpu.step(model, changes, settings).map(|()| changes.clear()),
            gpu => gpu.add_steps(model, changes, settings, 1, Vec::new()))
    }

    pub fn send(&mut self) -> Result<()> {
        on_either!(self, _ => Ok(()), gpu => gpu.send())
    }

    pub fn wait(&self) -> Result<()> {
        on_either!(self, _ => Ok(()), gpu => gpu.wait())
    }

    /// Reads the poses and velocities as they are after every step and edit so far.
    pub fn read<T>(&self, read: impl FnOnce(&Motion) -> T) -> Result<T> {
        on_either!(self, cpu => Ok(read(&cpu.motion)), gpu => gpu.motion().map(read))
    }

    /// The same for one body.
    pub fn state(&self, slot: u32) -> Result<BodyState> {
        on_either!(self, cpu => Ok(cpu.motion.state(slot)), gpu => gpu.state(slot))
    }

    /// Like [`read`](Self::read), but the constraint caches are valid too.
    pub fn read_caches<T>(&self, read: impl FnOnce(&Motion) -> T) -> Result<T> {
        on_either!(self, cpu => Ok(read(&cpu.motion)), gpu => gpu.motion_with_caches().map(read))
    }

    /// Like [`read`](Self::read), but the previous poses are valid too.
    pub fn read_previous<T>(&self, read: impl FnOnce(&Motion) -> T) -> Result<T> {
        on_either!(self, cpu => Ok(read(&cpu.motion)), gpu => gpu.motion_with_previous().map(read))
    }

    /// Calls `found` with each manifold of one body, or of all, in order.
    pub fn manifolds(&self, body: Option<u32>, found: impl FnMut(&Manifold)) -> Result<()> {
        match body {
            Some(body) => {
                on_either!(self, cpu => cpu.manifolds_of(body).for_each(found), gpu => gpu.manifolds_of(body)?.for_each(found))
            }
            None => {
                on_either!(self, cpu => cpu.manifolds().for_each(found), gpu => gpu.manifolds()?.iter().for_each(found))
            }
        }
        Ok(())
    }

    /// Processes the reports that the device has sent, without waiting.
    pub fn poll(&mut self) {
        on_either!(self, _ => (), gpu => gpu.poll())
    }

    /// Returns the events that have arrived, the step up to which all have, and the epoch of the next one, if any.
    pub fn take_event_buffers(&mut self) -> (Vec<StepEvents>, u64, Option<u64>) {
        on_either!(self, cpu => (std::mem::take(&mut cpu.event_buffers), cpu.steps(), None), gpu => gpu.take_event_buffers())
    }

    pub fn carried(&self) -> Result<Carried> {
        on_either!(self, cpu => Ok(cpu.carried()), gpu => gpu.carried())
    }

    /// The newest state that needs nothing from the device.
    pub fn backup(&self) -> Carried {
        on_either!(self, cpu => cpu.carried(), gpu => gpu.fall_back())
    }

    pub fn backup_step(&self) -> u64 {
        on_either!(self, cpu => cpu.steps(), gpu => gpu.backup_step())
    }

    /// The newest observation that needs no wait. The CPU back end makes one now, of `bodies`.
    pub fn latest(&self, bodies: impl FnOnce() -> Arc<[BodyHandle]>) -> Option<Observation> {
        on_either!(self, cpu => Some(cpu.motion.observe(bodies())), gpu => gpu.latest())
    }

    /// The step count, from the steps known to have finished to all that have been queued and not dropped.
    pub fn steps(&self) -> RangeInclusive<u64> {
        on_either!(self, cpu => cpu.steps()..=cpu.steps(), gpu => gpu.steps())
    }

    /// The residual of the last step's solves, which only the CPU's LCP solvers report.
    pub fn residual(&self) -> Option<f64> {
        on_either!(self, cpu => cpu.residual, _ => None)
    }

    pub fn stats(&self, model: &Model) -> Stats {
        on_either!(self, cpu => cpu.stats(model), gpu => gpu.stats())
    }
}

/// These do nothing on the CPU.
#[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
impl Engine {
    pub fn reserve(&mut self, contacts: usize) {
        on_either!(self, _ => (), gpu => gpu.reserve(contacts))
    }

    pub fn back_up_every(&mut self, steps: u32) {
        on_either!(self, _ => (), gpu => gpu.back_up_every(steps))
    }

    pub fn watch(&mut self, bodies: Option<Arc<[BodyHandle]>>, wheels: Range<u32>) {
        on_either!(self, _ => (), gpu => gpu.watch(bodies, wheels))
    }

    /// Seeds [`latest`](Self::latest) with these bodies from the initial state.
    pub fn observe_start(&self, bodies: impl FnOnce() -> Arc<[BodyHandle]>) {
        on_either!(self, _ => (), gpu => gpu.observe_start(bodies()))
    }
}
