//! Going on after a device has failed.

use super::engine::Engine;
#[cfg(feature = "gpu")]
use super::engine::lock;
use super::{World, check_solver};
use crate::state::{BEGIN_REPORTED, Carried, Edit, STATIC};
use crate::{Backend, Error, Result};

/// # Faults of the device
///
/// `docs/faults.md` says what becomes of edits and events.
impl World {
    /// Has a GPU copy its state to the host once in this many steps, for [`recover`](Self::recover). This never waits.
    /// Zero, as at first, asks for no copies.
    ///
    /// A copy is made at the end of the [`step`](Self::step) or recording in which it falls due, and at most two are on
    /// their way at once. Copies of this world and its recoveries keep the setting.
    pub fn back_up_every(&mut self, steps: u32) {
        self.backup_interval = steps;
        #[cfg(feature = "gpu")]
        if let Engine::Gpu(gpu) = &self.engine {
            lock(gpu).back_up_every(steps);
        }
    }

    /// The step that a recovery would go back to if the device were lost now. This never waits.
    pub fn backup_step(&self) -> u64 {
        match &self.engine {
            Engine::Cpu(cpu) => cpu.steps(),
            #[cfg(feature = "gpu")]
            Engine::Gpu(gpu) => lock(gpu).backup_step(),
        }
    }

    /// Goes on after an [`Error::Gpu`], on the CPU or on a new device. Returns the step that the world now stands at.
    ///
    /// No step is lost if the state can still be read. Otherwise the bodies go back to the last copy on the host: that
    /// of [`back_up_every`](Self::back_up_every), of [`copy_to`](Self::copy_to), or of the world's start. Every handle
    /// stays valid. Edits since that copy hold, but for forces and impulses. A renderer's buffers are new ones.
    ///
    /// ```
    /// # use tumble3d::{Backend, Error, World};
    /// # fn main() -> tumble3d::Result<()> {
    /// let mut world = World::new();
    /// world.back_up_every(60);
    /// match world.step() {
    ///     Err(Error::Gpu(cause)) => eprintln!("{cause}; going on from step {}", world.recover(&Backend::cpu())?),
    ///     other => other?,
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If `backend` is lost too or cannot run the world's solver, or while steps on a sound device are unsubmitted.
    pub fn recover(&mut self, backend: &Backend) -> Result<u64> {
        check_solver(&self.settings, backend)?;
        #[cfg(feature = "gpu")]
        {
            backend.access.iter().try_for_each(crate::gpu::Access::probe)?;
            self.backend.access.iter().for_each(|access| _ = access.probe());
        }
        // The first try may only report a fault that was waiting to be told.
        let carried = match self.engine.carried().or_else(|_| self.engine.carried()) {
            Ok(carried) => carried,
            Err(Error::Unsubmitted) => return Err(Error::Unsubmitted),
            Err(_) => self.fall_back(),
        };
        (self.backend, self.watched, self.trees) = (backend.clone(), None, Default::default());
        #[cfg(feature = "gpu")]
        {
            (self.stage, self.refusal) = (None, None);
        }
        self.start_from(carried);
        Ok(self.steps())
    }

    /// The host's copy, made to agree with the bodies and the events as the user knows them.
    fn fall_back(&mut self) -> Carried {
        self.read_event_buffers();
        // The copy has each body at its last target.
        self.targets.sent.clear();
        let mut carried = match &self.engine {
            Engine::Cpu(cpu) => cpu.carried(),
            #[cfg(feature = "gpu")]
            Engine::Gpu(gpu) => lock(gpu).fall_back(),
        };
        // A body that has become static is where it was read to be, which no edit says.
        let model = &self.registry.model;
        for (slot, _) in (0..).zip(&model.bodies).filter(|(_, body)| body.kind == STATIC) {
            let pose = self.registry.fixed_pose(slot);
            carried.motion.apply(slot, &Edit::Position(pose.position));
            carried.motion.apply(slot, &Edit::Rotation(pose.rotation));
        }
        let begun = carried.manifolds.iter().filter(|manifold| manifold.state & BEGIN_REPORTED != 0);
        self.journal.end_all_but(&begun.map(|manifold| manifold.key()).collect(), self.steps() + 1);
        for manifold in carried.manifolds.iter_mut().filter(|manifold| !self.journal.has_begun(manifold.key())) {
            manifold.state &= !BEGIN_REPORTED;
        }
        carried
    }
}
