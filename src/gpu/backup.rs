//! The host's copy of all that the device carries, to go back to when that is lost.

use super::access::Access;
use super::buffers::{Buffers, Name};
use super::capacity::Capacity;
use super::constraints;
use super::constraints::contact::MANIFOLDS;
use super::layout::Status;
use super::readback::Readback;
use crate::Result;
use crate::state::{Caches, Carried, Edit, Motion};
use bytemuck::Pod;

/// Copies on their way at once. Each takes as much memory as the state.
pub const MAX_REFRESHES: usize = 2;

#[derive(Default)]
pub struct Backup {
    /// The state after some step, with what lasts of the edits of each job that has finished since. It has no logs.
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

    /// For a refresh that came to nothing.
    pub fn make_due(&mut self) {
        self.age = self.age.max(self.interval.into());
    }
}

/// Applies what still means something without the steps between. A push was meant for one of those.
pub fn amend(motion: &mut Motion, edits: &[(u32, Edit)]) {
    for (slot, edit) in edits {
        match *edit {
            Edit::Force(_) | Edit::Impulse(_) => {}
            // Or it would make up all the way in one step, and fling what it meets.
            Edit::Aim(position, rotation, _) if !motion.is_disabled(*slot) => {
                let still = Edit::Restrict(glam::Vec3::ZERO, glam::Vec3::ZERO);
                [Edit::Position(position), Edit::Rotation(rotation), still]
                    .iter()
                    .for_each(|it| motion.apply(*slot, it));
            }
            _ => motion.apply(*slot, edit),
        }
    }
}

/// A copy of the lasting motion and manifolds on its way, in a part for each buffer that holds any.
pub struct Refresh {
    parts: Vec<(Name, Readback)>,
    /// The last move into the buffers that it is of.
    moved: u32,
}

impl Refresh {
    /// `need` has the slots in use. How many manifolds there will be is not known yet.
    pub fn record(
        access: &Access,
        encoder: &mut wgpu::CommandEncoder,
        buffers: &Buffers,
        need: Capacity,
    ) -> Result<Self> {
        use Name::*;
        let used = Capacity { manifolds: buffers.capacity.contacts.min(buffers.capacity.manifolds), ..need };
        let part = |name: Name| {
            let sources = [(buffers.get(name), 0..name.used(used))];
            Ok((name, Readback::record(access, encoder, &sources, None)?))
        };
        let names = [Poses, Previous, Velocities, Forces, SleepTests, MANIFOLDS].into_iter();
        let names = names.chain(constraints::caches().map(|(_, name)| name));
        let parts = names.filter(|name| name.used(used) > 0).map(part).collect::<Result<_>>()?;
        Ok(Self { parts, moved: buffers.moves.last() })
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

    /// Whether the device stood just after this job when the copy was made.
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

    fn take<T: Pod>(&mut self, name: Name, most: usize) -> Result<Vec<T>> {
        let Some((_, part)) = self.parts.extract_if(.., |part| part.0 == name).next() else { return Ok(Vec::new()) };
        let first = |bytes: &[u8]| {
            bytemuck::pod_collect_to_vec(&bytes[..(bytes.len() / size_of::<T>()).min(most) * size_of::<T>()])
        };
        Ok(part.read(first)?.0)
    }
}
