//! Non-blocking copies of the watched bodies' state.

use crate::state::{Motion, WheelContact};
use crate::{BodyHandle, BodyState};
use std::sync::Arc;

/// Which bodies [`World::latest`](crate::World::latest) holds. On a GPU each costs 80 bytes of readback.
///
/// They are read in at most 256 runs of consecutive slots, so the bodies in the narrowest gaps may be read back too.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Watch {
    /// No bodies.
    #[default]
    Nothing,
    /// These bodies, for as long as each is in the world.
    Bodies(Vec<BodyHandle>),
    /// Every body that is in the world at the time.
    Everything,
}

/// The watched bodies as they were after one step. Clones are cheap.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Observation {
    pub(crate) step: u64,
    /// Sorted by slot.
    pub(crate) handles: Arc<[BodyHandle]>,
    pub(crate) states: Arc<[BodyState]>,
    /// The first slot and the caches of a run of wheels that has all of theirs. Only a GPU's readback fills it.
    pub(crate) wheels: (u32, Arc<[WheelContact]>),
}

impl Motion {
    pub(crate) fn observe(&self, handles: Arc<[BodyHandle]>) -> Observation {
        let states = handles.iter().map(|body| self.state(body.slot)).collect();
        Observation { step: self.steps, states, handles, wheels: Default::default() }
    }
}

impl Observation {
    /// The number of steps that had finished when the copy was made.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// A body's state. `None` if it was not watched, or not in the world, at the time.
    pub fn body(&self, body: BodyHandle) -> Option<BodyState> {
        self.handles
            .binary_search(&body)
            .ok()
            .filter(|&i| self.handles[i].origin.fits(body.origin))
            .map(|i| self.states[i])
    }

    /// Every observed body, sorted by slot.
    pub fn bodies(&self) -> impl ExactSizeIterator<Item = (BodyHandle, BodyState)> {
        self.handles.iter().copied().zip(self.states.iter().copied())
    }
}
