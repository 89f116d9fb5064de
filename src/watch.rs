//! Copies of the state that are taken without waiting.

use crate::state::Motion;
use crate::{BodyHandle, BodyState};
use std::sync::Arc;

/// Which bodies [`World::latest`](crate::World::latest) holds. On a GPU each costs 64 bytes of readback.
///
/// If they lie in more than 256 runs of slots, so does each body between them.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Watch {
    /// None.
    #[default]
    Nothing,
    /// These, for as long as each is in the world.
    Bodies(Vec<BodyHandle>),
    /// All that the world holds at the time.
    Everything,
}

/// The watched bodies as they were after one step. Clones are cheap.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Observation {
    pub(crate) step: u64,
    /// Sorted.
    pub(crate) handles: Arc<[BodyHandle]>,
    pub(crate) states: Arc<[BodyState]>,
}

impl Motion {
    pub(crate) fn observe(&self, handles: Arc<[BodyHandle]>) -> Observation {
        Observation { step: self.steps, states: handles.iter().map(|body| self.state(body.slot)).collect(), handles }
    }
}

impl Observation {
    /// The steps that had finished.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// `None` if the body was not watched, or not in the world, at the time.
    pub fn body(&self, body: BodyHandle) -> Option<BodyState> {
        self.handles.binary_search(&body).ok().map(|i| self.states[i])
    }

    /// Every body in it, by slot.
    pub fn bodies(&self) -> impl ExactSizeIterator<Item = (BodyHandle, BodyState)> {
        self.handles.iter().copied().zip(self.states.iter().copied())
    }
}
