//! Where two copies of a world differ, in all that a step leaves for the next one and for users.
//!
//! The cross-check takes each step from a copy of one state, so an error in anything that is left out here would be copied
//! to the other back end and never show. Only `Pose::lost_turn` is left out, since it is a rounding itself.

mod comparison;
mod records;
pub mod tolerances;

use super::World;
use crate::state::Carried;
use crate::{BodyHandle, Events, Result};
pub use comparison::Comparison;

/// One quantity in which a world differs from another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Deviation {
    /// What has the quantity.
    pub subject: Subject,
    /// Its name.
    pub quantity: &'static str,
    /// The bodies whose result it is part of.
    pub bodies: [Option<BodyHandle>; 2],
    /// By how much.
    pub amount: Amount,
}

/// What has a quantity. The numbers are slots, but an event names a collider by its body and its place there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs)]
pub enum Subject {
    Step,
    Body(u32),
    Manifold { colliders: [u32; 2], part: u32 },
    Constraint(&'static str, u32),
    ContactEvent { colliders: [(u32, u32); 2], began: bool },
    SensorEvent { colliders: [(u32, u32); 2], entered: bool },
    BreakEvent { joint: u32 },
    FaultEvent { body: u32 },
}

/// How far a quantity is from the expected one.
#[derive(Debug, Clone, Copy, PartialEq)]
#[expect(missing_docs)]
pub enum Amount {
    Apart {
        distance: f32,
        tolerance: f32,
    },
    /// Of a flag, an index or a count that has to be exact.
    Other {
        found: u32,
        expected: u32,
    },
    NotFinite,
}

impl World {
    /// For `tumble3d check`: reports each quantity that is not just as it is in `expected`, which has the same bodies.
    ///
    /// The tolerances are those of one step from equal state. The last step's events count until they are taken.
    #[doc(hidden)]
    pub fn deviations(&self, expected: &Self, mut report: impl FnMut(Deviation)) -> Result<()> {
        let carried = [self.engine.carried()?, expected.engine.carried()?];
        let mut comparison = Comparison::new(expected, &carried, &mut report);
        let motions = carried.each_ref().map(|carried| &carried.motion);
        comparison.counts([self, expected]);
        comparison.bodies(motions);
        comparison.manifolds(carried.each_ref().map(|carried| &carried.manifolds[..]), motions[1]);
        super::constraints::compare(&mut comparison, motions);
        comparison.events([&self.last_events(&carried[0]), &expected.last_events(&carried[1])]);
        Ok(())
    }

    fn last_events(&self, carried: &Carried) -> Events {
        let mut journal = self.journal.clone();
        carried.event_buffers.iter().for_each(|event_buffer| journal.read_events(event_buffer.clone(), &self.registry));
        let (mut events, step) = (journal.events, carried.motion.steps);
        events.contacts.retain(|event| event.step == step);
        events.sensors.retain(|event| event.step == step);
        events.breaks.retain(|event| event.step == step);
        events.faults.retain(|event| event.step == step);
        events
    }
}
