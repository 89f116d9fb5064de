//! The host's backup of the device's state, for recovery after the device is lost.

use super::buffers::{Buffers, Name};
use super::constraints::{self, contact::MANIFOLDS};
use super::{Access, Readback, capacity::Capacity, layout::Status};
use crate::Result;
use crate::state::{Caches, Carried, Edit, Motion};
use bytemuck::Pod;

/// The maximum number of refreshes in flight. Each takes as much memory as the state.
pub const MAX_REFRESHES: usize = 2;

#[derive(Default)]
pub struct Backup {
    /// The state after some step, plus the lasting edits of every job that has finished since. It has no events.
    pub carried: Carried,
    /// The steps between refreshes, or zero for none.
    pub interval: u32,
    /// The steps that have been queued since the last refresh was recorded.
    pub age: u64,
}

impl Backup {
    pub fn is_due(&self) -> bool {
        self.interval > 0 && self.age >= self.interval.into()
    }

    /// Schedules another refresh, after one was dropped or could not be used.
    pub fn make_due(&mut self) {
        self.age = self.age.max(self.interval.into());
    }
}

/// Applies the edits that still make sense without the lost steps. Forces and impulses were meant for those steps.
pub fn apply_lasting(motion: &mut Motion, edits: &[(u32, Edit)]) {
    for (slot, edit) in edits {
        match *edit {
            Edit::Force(_) | Edit::Impulse(_) => {}
            // Teleport to the target. Otherwise the body would cover the whole distance in one step, and fling others.
            Edit::Aim(target, _) if !motion.is_disabled(*slot) => {
                Edit::teleport(&target).iter().for_each(|edit| motion.apply(*slot, edit));
                motion.apply(*slot, &Edit::Restrict(glam::Vec3::ZERO, glam::Vec3::ZERO));
            }
            _ => motion.apply(*slot, edit),
        }
    }
}

/// An in-flight readback of the motion and manifolds, with one part for each buffer that is not empty.
pub struct Refresh {
    parts: Vec<(Name, Readback)>,
    /// The number of the last buffer move before the copy.
    moved: u32,
}

impl Refresh {
    /// `need` gives the slots in use. The manifold count is not known yet, so the maximum is copied.
    pub fn record(
        access: &Access,
        encoder: &mut wgpu::CommandEncoder,
        buffers: &Buffers,
        need: Capacity,
    ) -> Result<Self> {
        use Name::*;
        let used = Capacity { manifolds: buffers.capacity.contacts.min(buffers.capacity.manifolds), ..need };
        let mut copy = |name: Name| Readback::record(access, encoder, &[(buffers.get(name), 0..name.used(used))], None);
        let names = [Poses, Previous, Velocities, Forces, SleepTests, MANIFOLDS].into_iter();
        let names = names.chain(constraints::caches().map(|(_, name)| name));
        let parts = names.filter(|name| name.used(used) > 0).map(|name| Ok((name, copy(name)?)));
        Ok(Self { parts: parts.collect::<Result<_>>()?, moved: buffers.moves.last() })
    }

    pub fn bytes(&self) -> u64 {
        self.parts.iter().map(|(_, part)| part.bytes()).sum()
    }

    pub fn is_settled(&self) -> bool {
        self.parts.iter().all(|(_, part)| part.is_settled())
    }

    pub fn wait(&self, access: &Access) -> Result<()> {
        self.parts.iter().try_for_each(|(_, part)| part.wait(access))
    }

    /// Whether the copy was made after this job had finished, and before the next had changed anything.
    pub fn is_after(&self, job: u32, status: &Status) -> bool {
        (status.done, status.edited, status.moved) == (job, job, self.moved)
    }

    pub fn read(mut self, status: &Status, steps: u64) -> Result<Carried> {
        let mut caches = Caches::default();
        for (kind, name) in constraints::caches() {
            kind.set_caches(&mut caches, &self.take(name, usize::MAX)?);
        }
        let motion = Motion {
            poses: self.take(Name::Poses, usize::MAX)?,
            previous: self.take(Name::Previous, usize::MAX)?,
            velocities: self.take(Name::Velocities, usize::MAX)?,
            forces: self.take(Name::Forces, usize::MAX)?,
            sleep_tests: self.take(Name::SleepTests, usize::MAX)?,
            caches,
            steps,
        };
        Ok(Carried { motion, manifolds: self.take(MANIFOLDS, status.manifolds as usize)?, event_buffers: Vec::new() })
    }

    fn take<T: Pod>(&mut self, name: Name, max_count: usize) -> Result<Vec<T>> {
        let Some((_, part)) = self.parts.extract_if(.., |part| part.0 == name).next() else { return Ok(Vec::new()) };
        let size = (part.bytes() as usize / size_of::<T>()).min(max_count) * size_of::<T>();
        Ok(part.read(|bytes| bytemuck::pod_collect_to_vec(&bytes[..size]))?.0)
    }
}
