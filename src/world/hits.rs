//! Gathers the raw events of each hit, over the pieces of its colliders and the steps that it lasts.

use super::events::{PairId, pair_id};
use super::owners::Owners;
use crate::state::{HIT, StepEvents, pair_key};
use crate::{ContactEvent, HitEvent};
use std::collections::BTreeMap;

/// The hits that may go on in the next step.
#[derive(Debug, Clone, Default)]
pub struct OpenHits(pub BTreeMap<PairId, OpenHit>);

#[derive(Debug, Clone, Copy)]
pub struct OpenHit {
    /// Its step is the last so far.
    pub sum: ContactEvent,
    /// The highest approach speed, that of the last step, and the least that makes an event, m/s.
    pub speed: f32,
    pub last_speed: f32,
    pub min_speed: f32,
}

impl OpenHit {
    fn add(&mut self, other: &Self) {
        self.sum.merge(&other.sum);
        (self.sum.step, self.speed) = (other.sum.step, self.speed.max(other.speed));
        self.last_speed = self.last_speed.max(other.speed);
    }

    fn event(&self) -> Option<HitEvent> {
        let Self { sum: ContactEvent { step, colliders, point, normal, impulse, .. }, speed, .. } = *self;
        (speed >= self.min_speed).then_some(HitEvent { step, colliders, point, normal, speed, impulse })
    }
}

impl OpenHits {
    /// Reads one step's raw events, and adds the hits that it shows to be over to `ended`.
    pub fn read(&mut self, events: &StepEvents, owners: &Owners, ended: &mut Vec<HitEvent>) {
        let (mut raws, mut now): (Vec<_>, BTreeMap<_, OpenHit>) =
            (events.raw_events.iter().filter(|raw| raw.flags == HIT).collect(), BTreeMap::new());
        raws.sort_unstable_by_key(|raw| pair_key(raw.a, raw.b));
        for raw in raws {
            let colliders = [raw.a, raw.b].map(|slot| owners.during(slot, events.epoch).0);
            let (point, normal, impulse) = (raw.point, raw.normal, raw.impulse);
            let sum = ContactEvent { step: events.step, began: true, colliders, point, normal, impulse };
            let hit = OpenHit { sum, speed: raw.speed, last_speed: raw.speed, min_speed: raw.threshold };
            now.entry(pair_id(colliders, false)).and_modify(|others| others.add(&hit)).or_insert(hit);
        }
        for (id, mut open) in std::mem::take(&mut self.0) {
            // A hit goes on while it slows the bodies, or if it had hardly begun.
            let goes_on = |next: &&mut OpenHit| {
                open.sum.step + 1 == events.step
                    && (next.speed < open.last_speed || next.sum.impulse > open.sum.impulse)
            };
            if let Some(next) = now.get_mut(&id).filter(goes_on) {
                open.add(next);
                *next = OpenHit { last_speed: next.speed, ..open };
            } else {
                ended.extend(open.event());
            }
        }
        self.0 = now;
    }

    /// Ends the hits that did not last into `step`, whose events have all been read.
    pub fn end_before(&mut self, step: u64, ended: &mut Vec<HitEvent>) {
        ended.extend(self.0.extract_if(.., |_, open| open.sum.step < step).filter_map(|(_, open)| open.event()));
    }
}
