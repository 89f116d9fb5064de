//! Sensor events by node, with a compound trigger counted as one volume.

use super::Loaded;
use crate::{BodyHandle, ColliderRef, Events};
use std::collections::HashMap;

/// Something entered or left one of a file's triggers. Each entry is followed by exactly one exit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct TriggerEvent {
    /// The step, as in a [`SensorEvent`](crate::SensorEvent).
    pub step: u64,
    /// True for an entry, and false for an exit.
    pub entered: bool,
    /// The index of the trigger's node, or of its compound trigger's node.
    pub trigger: usize,
    /// What entered or left.
    pub visitor: ColliderRef,
    /// The visitor's node, if it is from this file. For a part of a compound trigger, the compound's node.
    pub visitor_node: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Visitor {
    Trigger(usize),
    Collider(BodyHandle, u32),
}

/// How many of a trigger's parts each visitor is in.
pub(super) type Overlaps = HashMap<(usize, Visitor), u32>;

impl Loaded {
    /// What entered and left the file's triggers. Pass it every batch of the world's [`Events`], in order.
    ///
    /// A visitor enters a compound trigger with the first part that it overlaps, and leaves with the last. When two
    /// triggers overlap, each gets an event.
    pub fn trigger_events(&mut self, events: &Events) -> Vec<TriggerEvent> {
        let (mut events, mut found) = (events.sensors().to_vec(), Vec::new());
        // Entries first, as a visitor may pass from one part to the next within a step.
        events.sort_by_key(|event| (event.step, !event.entered));
        for event in events {
            for (sensor, visitor) in [(event.sensor, event.visitor), (event.visitor, event.sensor)] {
                let (own, other) = (self.link_of(sensor).and_then(|part| part.trigger), self.link_of(visitor));
                let (volume, node) = (other.and_then(|part| part.trigger), other.map(|part| part.node));
                let Some(trigger) = own.filter(|_| own != volume) else { continue };
                let key = (trigger, volume.map_or(Visitor::Collider(visitor.body, visitor.id), Visitor::Trigger));
                let before = self.overlaps.remove(&key).unwrap_or(0);
                let after = if event.entered { before + 1 } else { before.saturating_sub(1) };
                self.overlaps.extend((after > 0).then_some((key, after)));
                if (before == 0) != (after == 0) {
                    let (step, entered) = (event.step, event.entered);
                    found.push(TriggerEvent { step, entered, trigger, visitor, visitor_node: volume.or(node) });
                }
            }
        }
        found
    }
}
