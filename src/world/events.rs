//! Turns the back ends' raw events, which name slots, into users' events.

use super::World;
use super::hits::OpenHits;
use super::owners::Owners;
use super::registry::Registry;
use crate::event::*;
use crate::state::{
    BEGIN_REPORTED, BODY_FAILED, HIT, JOINT_BROKE, MOVED_BODY, RawBreak, RawEvent, SENSOR, STILL_TOUCHING, StepEvents,
    pair_key,
};
use crate::{BodyHandle, Fault, JointHandle, Result};
use bytemuck::Zeroable;
use glam::Vec3;
use std::collections::{HashMap, HashSet};

/// The events that the user has not taken yet, and the open pairs: those that have begun touching and not ended.
#[derive(Debug, Clone, Default)]
pub struct Journal {
    pub events: Events,
    /// The open pair that each two touching pieces belong to, by the `pair_key` of their slots.
    pub pieces: HashMap<u64, PairId>,
    pub open: HashMap<PairId, OpenPair>,
    pub hits: OpenHits,
    /// The last step that had move events, and the bodies that it left awake, in rising order.
    pub awake: (u64, Vec<BodyHandle>),
}

/// Identifies a pair of users' colliders.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PairId {
    /// Each collider's body, id and user data, sorted.
    colliders: [(BodyHandle, u32, u64); 2],
    pub is_sensor: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct OpenPair {
    /// The number of touching pairs of pieces. A compound may have several, but makes only one event.
    pub pieces: usize,
    /// One step's raw events, merged. It is reported once its impulse reaches the threshold, and is then frozen.
    pub begin_event: ContactEvent,
    pub is_reported: bool,
}

pub fn pair_id(colliders: [ColliderRef; 2], is_sensor: bool) -> PairId {
    let mut colliders = colliders.map(|collider| (collider.body, collider.id, collider.collider_data));
    colliders.sort_unstable();
    PairId { colliders, is_sensor }
}

impl Journal {
    pub fn read_events(&mut self, mut events: StepEvents, registry: &Registry) {
        self.read_breaks(&events, registry);
        self.read_faults(&events, registry);
        self.read_moves(&events, registry);
        self.hits.read(&events, &registry.owners, &mut self.events.hits);
        events.raw_events.retain(|event| event.flags & (JOINT_BROKE | BODY_FAILED | HIT | MOVED_BODY) == 0);
        self.read(events, &registry.owners);
    }

    fn read_breaks(&mut self, events: &StepEvents, registry: &Registry) {
        let mut breaks: Vec<_> = events.raw_events.iter().filter_map(RawEvent::as_break).collect();
        breaks.sort_unstable_by_key(|raw| raw.slot);
        for RawBreak { slot, generation, force, torque } in breaks {
            let joint = JointHandle { slot, generation, origin: registry.origin };
            let retired = || registry.constraints.joints.retired.get(&joint).map(|(entry, _)| entry);
            if let Some(entry) = registry.joint(joint).ok().or_else(retired) {
                let (step, bodies, user_data) = (events.step, entry.bodies, entry.desc.user_data);
                self.events.breaks.push(BreakEvent { step, joint, bodies, user_data, force, torque });
            }
        }
    }

    fn read_faults(&mut self, events: &StepEvents, registry: &Registry) {
        let mut faults: Vec<_> = events.raw_events.iter().filter_map(RawEvent::as_fault).collect();
        faults.sort_unstable();
        self.events.faults.extend(faults.into_iter().filter_map(|(slot, cause)| {
            let (body, user_data) = registry.body_during(slot, events.epoch)?;
            Some(FaultEvent { step: events.step, body, user_data, cause: Fault::of(cause)? })
        }));
    }

    fn read_moves(&mut self, &StepEvents { step, epoch, ref raw_events }: &StepEvents, registry: &Registry) {
        let mut moves: Vec<_> = raw_events.iter().filter_map(RawEvent::as_move).collect();
        moves.sort_unstable_by_key(|&(slot, ..)| slot);
        let (first, (last_step, awake)) = (self.events.moves.len(), &self.awake);
        self.events.moves.extend(moves.into_iter().filter_map(
            |(slot, crate::state::Pose { position, residual, rotation, .. }, fell_asleep)| {
                let (body, user_data) = registry.body_during(slot, epoch)?;
                let woke = last_step + 1 != step || awake.binary_search(&body).is_err();
                Some(MoveEvent { step, body, user_data, position, residual, rotation, woke, fell_asleep })
            },
        ));
        if self.events.moves.len() > first {
            self.awake =
                (step, self.events.moves[first..].iter().filter(|it| !it.fell_asleep).map(|it| it.body).collect());
        }
    }

    /// Whether the two pieces with this `pair_key` have begun touching, and not ended.
    pub fn has_begun(&self, key: u64) -> bool {
        self.pieces.contains_key(&key)
    }

    /// Ends every pair of pieces that is not in `kept`. This is for pairs whose end no step will report.
    pub fn end_all_but(&mut self, kept: &HashSet<u64>, step: u64) {
        let mut ended: Vec<_> = self.pieces.extract_if(|key, _| !kept.contains(key)).collect();
        ended.sort_unstable();
        ended.into_iter().for_each(|(_, id)| self.end(id, step, &RawEvent::zeroed(), None));
    }

    /// Reads contact and sensor events. Begins go first, so that a contact that moves between pieces does not end.
    fn read(&mut self, StepEvents { step, epoch, mut raw_events }: StepEvents, owners: &Owners) {
        let key = |raw: &RawEvent| pair_key(raw.a, raw.b);
        raw_events.sort_unstable_by_key(key);
        let ends = raw_events.iter().filter(|raw| raw.flags & BEGIN_REPORTED == 0);
        let ends: Vec<_> = ends.filter_map(|raw| Some((self.pieces.remove(&key(raw))?, raw))).collect();
        let mut candidates = Vec::new();
        for raw in raw_events.iter().filter(|raw| raw.flags & BEGIN_REPORTED != 0) {
            let [(a, a_senses), (b, _)] = [raw.a, raw.b].map(|slot| owners.during(slot, epoch));
            let RawEvent { point, normal, impulse, threshold, .. } = *raw;
            let is_sensor = raw.flags & SENSOR != 0;
            let colliders = if is_sensor && !a_senses { [b, a] } else { [a, b] };
            let id = pair_id(colliders, is_sensor);
            self.pieces.insert(key(raw), id);
            let event = ContactEvent { step, began: true, colliders, point, normal, impulse };
            let began_this_step = self.open.get(&id).is_some_and(|open| open.begin_event.step == step);
            let open = self.open.entry(id).or_insert(OpenPair { pieces: 0, begin_event: event, is_reported: false });
            open.pieces += usize::from(raw.flags & STILL_TOUCHING == 0);
            match (open.is_reported, began_this_step) {
                (true, _) => {}
                (false, true) => open.begin_event.merge(&event),
                (false, false) => {
                    open.begin_event = event;
                    candidates.push((id, threshold));
                }
            }
        }
        candidates.into_iter().for_each(|(id, threshold)| self.begin(id, threshold));
        for (id, raw) in ends {
            self.end(id, step, raw, Some(owners.during(raw.a, epoch).0));
        }
    }

    fn begin(&mut self, id: PairId, threshold: f32) {
        let Some(open) = self.open.get_mut(&id) else { return };
        let ContactEvent { step, colliders: [sensor, visitor], impulse, .. } = open.begin_event;
        open.is_reported = id.is_sensor || impulse >= threshold;
        if id.is_sensor {
            self.events.sensors.push(SensorEvent { step, entered: true, sensor, visitor });
        } else if open.is_reported {
            self.events.contacts.push(open.begin_event);
        }
    }

    /// Ends one pair of pieces, and the open pair if that was its last. `first` is the raw event's collider `a`.
    fn end(&mut self, id: PairId, step: u64, raw: &RawEvent, first: Option<ColliderRef>) {
        let Some(open) = self.open.get_mut(&id) else { return };
        // Saturate: a snapshot may have a manifold that has begun, and lack its pair.
        open.pieces = open.pieces.saturating_sub(1);
        let last = if open.pieces == 0 { self.open.remove(&id) } else { None };
        let Some(OpenPair { begin_event, is_reported: true, .. }) = last else { return };
        let mut event = ContactEvent { step, began: false, impulse: 0.0, ..begin_event };
        let [sensor, visitor] = event.colliders;
        if id.is_sensor {
            return self.events.sensors.push(SensorEvent { step, entered: false, sensor, visitor });
        }
        if let Some(first) = first.filter(|_| raw.normal != Vec3::ZERO) {
            (event.point, event.normal) = (raw.point, event.facing(first, raw.normal));
        }
        self.events.contacts.push(event);
    }
}

impl ContactEvent {
    /// Flips a normal that points away from `from`, if needed, so that it points away from the event's first collider.
    fn facing(&self, from: ColliderRef, normal: Vec3) -> Vec3 {
        if from.body == self.colliders[0].body { normal } else { -normal }
    }

    /// Merges in another event of the same pair, weighted by impulse.
    pub(super) fn merge(&mut self, other: &Self) {
        self.impulse += other.impulse;
        let weight = if self.impulse > 0.0 { other.impulse / self.impulse } else { 0.5 };
        self.point = self.point.lerp(other.point, weight);
        self.normal = self.normal.lerp(self.facing(other.colliders[0], other.normal), weight).normalize_or(self.normal);
    }
}

/// # Events and sensors
impl World {
    /// Takes the events that have arrived since the last call. This never waits.
    ///
    /// On the CPU they are current. On a GPU they arrive a step or more late, in order and with none lost; call
    /// [`wait`](Self::wait) first to get those of every step so far. Events accumulate until they are taken.
    ///
    /// ```
    /// use tumble3d::{Backend, BodyDesc, ColliderDesc, Shape, World};
    /// # fn main() -> tumble3d::Result<()> {
    /// let mut world = World::on(&Backend::cpu());
    /// world.add_body(BodyDesc::fixed(Shape::Plane))?;
    /// let vase = ColliderDesc::new(Shape::cylinder(0.1, 0.2)).contact_events(5.0).user_data(7);
    /// world.add_body(BodyDesc::dynamic(vase).mass(2.0).position([0.0, 1.5, 0.0]))?;
    /// for _ in 0..60 {
    ///     world.step()?;
    /// }
    /// let events = world.take_events();
    /// assert!(events.contacts()[0].began && events.contacts()[0].colliders[1].collider_data == 7);
    /// # Ok(()) }
    /// ```
    pub fn take_events(&mut self) -> Events {
        self.engine.poll();
        self.read_event_buffers();
        std::mem::take(&mut self.journal.events)
    }

    /// Sets whether each step gives a [`MoveEvent`] for every body that was awake in it. Default false.
    ///
    /// The cost is in proportion to those bodies. A GPU reads back 100 to 200 bytes for each, with no wait. If their number
    /// more than doubles at once, it runs that step again with a larger buffer.
    pub fn track_moves(&mut self, on: bool) {
        self.registry.model.features.tracks_moves = on;
    }

    /// The last step's sensor overlaps that involve a body, each as `[sensor, visitor]`.
    ///
    /// On a GPU this waits for the queued steps.
    pub fn overlaps_of(&self, body: BodyHandle) -> Result<Vec<[ColliderRef; 2]>> {
        let (mut overlaps, colliders) = (Vec::new(), &self.registry.model.colliders);
        for manifold in self.manifolds_of(Some(body), true)? {
            let (a, b) = (manifold.a, manifold.b);
            let slots = if colliders[a as usize].flags & SENSOR == 0 { [b, a] } else { [a, b] };
            overlaps.push(slots.map(|slot| self.registry.owners.now(slot)));
        }
        let mut seen = HashSet::new();
        overlaps.retain(|&[a, b]| !seen.contains(&[b, a]) && seen.insert([a, b]));
        Ok(overlaps)
    }

    pub(super) fn read_event_buffers(&mut self) {
        let (event_buffers, last_read, oldest_awaited) = self.engine.take_event_buffers();
        event_buffers.into_iter().for_each(|event_buffer| self.journal.read_events(event_buffer, &self.registry));
        self.journal.hits.end_before(last_read, &mut self.journal.events.hits);
        let oldest = oldest_awaited.unwrap_or(self.registry.model.epoch);
        self.registry.owners.forget_before(oldest);
        self.registry.removed_bodies.retain(|&(_, until), _| until > oldest);
        self.registry.constraints.joints.retired.retain(|_, (_, until)| *until > oldest);
    }
}
