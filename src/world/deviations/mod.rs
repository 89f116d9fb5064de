//! The cross-check's comparison of two copies of a world: all state that a step leaves for the next step or for users.
//!
//! The cross-check starts both back ends from the same state at each step, so an error in a quantity that is not
//! compared here would be copied over and never show. Only `Pose::lost_turn`, itself a rounding error, is left out.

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
    /// The object that has the quantity.
    pub subject: Subject,
    /// The quantity's name.
    pub quantity: &'static str,
    /// The bodies whose results the quantity affects.
    pub bodies: [Option<BodyHandle>; 2],
    /// The size of the difference.
    pub amount: Amount,
}

/// The object that a deviation is in. The numbers are slots, but an event's collider is `(body slot, collider index)`.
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
    /// A flag, an index or a count that must match exactly, and does not.
    Other {
        found: u32,
        expected: u32,
    },
    NotFinite,
}

impl World {
    /// For `tumble3d check`: reports each quantity that differs from `expected`, which must have the same bodies.
    ///
    /// The tolerances are for one step from equal states. The last step's events are compared unless they were taken.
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
