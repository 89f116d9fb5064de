//! Backups, and recovery after a device has failed.

use super::{World, check_solver};
use crate::state::{BEGIN_REPORTED, Carried, Edit};
use crate::{Backend, Error, Result};

/// # Faults of the device
///
/// `docs/faults.md` says what becomes of edits and events.
impl World {
    /// Makes a GPU back up its state to the host once in this many steps, for [`recover`](Self::recover). This never
    /// waits. Zero, the default, turns backups off.
    ///
    /// A backup is made at the end of the [`step`](Self::step) or recording in which it falls due, and at most two are
    /// in flight at once. The setting survives [`copy_to`](Self::copy_to) and a recovery.
    pub fn back_up_every(&mut self, steps: u32) {
        self.backup_interval = steps;
        self.engine.back_up_every(steps);
    }

    /// The step that a recovery would go back to if the device were lost now. This never waits.
    pub fn backup_step(&self) -> u64 {
        self.engine.backup_step()
    }

    /// Resumes after an [`Error::Gpu`], on the CPU or on a new device. Returns the step that the world resumes from.
    ///
    /// No step is lost if the state can still be read. Otherwise the bodies go back to the host's last backup, from
    /// [`back_up_every`](Self::back_up_every), [`copy_to`](Self::copy_to) or the world's start. Every handle stays
    /// valid. Edits since the backup are kept, except forces and impulses. The render buffers are replaced.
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
    /// If `backend` is lost too or cannot run the world's solver.
    pub fn recover(&mut self, backend: &Backend) -> Result<u64> {
        check_solver(&self.settings, backend)?;
        #[cfg(feature = "gpu")]
        {
            backend.access.iter().try_for_each(crate::gpu::Access::probe)?;
            self.backend.access.iter().for_each(|access| _ = access.probe());
        }
        // The first try may only return an earlier error that had not been reported yet.
        let carried = match self.engine.carried().or_else(|_| self.engine.carried()) {
            Ok(carried) => carried,
            // The host has called an encoder submitted, and may yet submit it.
            Err(Error::Unsubmitted) => return Err(Error::Unsubmitted),
            Err(_) => self.fall_back(),
        };
        (self.backend, self.watched, self.trees) = (backend.clone(), None, Default::default());
        #[cfg(feature = "gpu")]
        {
            (self.stage, self.compile_error) = (None, None);
        }
        self.start_from(carried);
        Ok(self.steps())
    }

    /// The backup, made consistent with the bodies and events that the user has seen.
    fn fall_back(&mut self) -> Carried {
        self.read_event_buffers();
        // The backup has each kinematic body at its last target.
        self.targets.sent.clear();
        let mut carried = self.engine.backup();
        // A body that has become static stays where it was read to be, and no edit records that pose.
        for slot in self.handles().filter(|&body| self.kind(body) == Ok(crate::BodyKind::Static)).map(|body| body.slot)
        {
            Edit::teleport(&self.registry.fixed_pose(slot)).iter().for_each(|edit| carried.motion.apply(slot, edit));
        }
        self.journal.hits.end_before(u64::MAX, &mut self.journal.events.hits);
        let begun = carried.manifolds.iter().filter(|manifold| manifold.state & BEGIN_REPORTED != 0);
        self.journal.end_all_but(&begun.map(|manifold| manifold.key()).collect(), self.steps() + 1);
        for manifold in carried.manifolds.iter_mut().filter(|manifold| !self.journal.has_begun(manifold.key())) {
            manifold.state &= !BEGIN_REPORTED;
        }
        carried
    }
}
