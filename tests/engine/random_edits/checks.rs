//! The invariants that are checked after each step.

use super::editor::Editor;
use super::search::{Pair, Search, pair};
use crate::support::*;
use std::collections::{BTreeMap, BTreeSet};
use tumble3d::glam::Vec3;
use tumble3d::*;

#[derive(Default)]
pub struct Checker {
    search: Search,
    /// The pairs with a begin event but no end event yet, and their colliders. The key's flag marks a sensor pair.
    pub open: BTreeMap<(Pair, bool), [ColliderRef; 2]>,
    /// How often each check had something to check.
    pub counts: BTreeMap<&'static str, usize>,
}

impl Checker {
    /// A checker for the next world. Only the counts carry over.
    pub fn after(Self { mut counts, .. }: Self) -> Self {
        for name in ["touches", "flights", "entries", "beginnings", "sleepers"] {
            counts.entry(name).or_default();
        }
        Self { counts, ..Self::default() }
    }

    pub fn count(&mut self, name: &'static str, count: usize) {
        *self.counts.entry(name).or_default() += count;
    }

    /// Takes a step, and returns its events.
    pub fn step(&mut self, editor: &mut Editor) -> Events {
        let (near, driven) = (self.search.run(editor), std::mem::take(&mut editor.driven));
        let world = &mut editor.world;
        let (before, whole) = (world.bodies().unwrap(), holding(world));
        world.step().and_then(|()| world.wait()).unwrap();
        let events = world.take_events();
        editor.put_to_sleep.retain(|&body| world.body(body).is_ok_and(|state| state.asleep));

        let contacts = world.contacts().unwrap();
        let overlaps = world.handles().flat_map(|body| world.overlaps_of(body).unwrap());
        let touches = contacts.iter().map(|contact| (contact.colliders, false)).chain(overlaps.map(|it| (it, true)));
        let found: BTreeSet<_> = touches.map(|(colliders, is_sensed)| (pair(colliders), is_sensed)).collect();
        let tell = |pair: &Pair| {
            let side = |(handle, _): (ColliderHandle, u64)| {
                let body = handle.body();
                let (kind, collider) = (world.kind(body).unwrap(), world.collider(handle).unwrap());
                let state = before.iter().find(|(other, _)| *other == body).map(|(_, state)| state);
                format!("\n  {handle}: {kind:?}, {:?}, {state:?}", collider.shape)
            };
            format!("{:?}{}", near.get(pair), pair.map(side).concat())
        };
        for (pair, is_sensed) in &found {
            assert_eq!(near.get(pair).map(|it| it.is_sensed), Some(*is_sensed), "filtered out: {}", tell(pair));
            assert!(!is_sensed || near[pair].distance.is_some(), "sensed from afar: {}", tell(pair));
        }
        // A speculative contact that was made at speed may persist for a while, but only with a gap and no impulse.
        for contact in contacts.iter().filter(|contact| near[&pair(contact.colliders)].distance.is_none()) {
            let is_open = contact.impulse == 0.0 && contact.points.iter().all(|point| point.gap > 0.0);
            assert!(is_open, "{contact:?} from afar: {}", tell(&pair(contact.colliders)));
        }
        self.hear(world, &events);
        for (&pair, near) in near.iter().filter(|(_, near)| near.touches()) {
            assert!(found.contains(&(pair, near.is_sensed)), "missed: {}", tell(&pair));
            assert!(!near.reports || self.open.contains_key(&(pair, near.is_sensed)), "no event: {}", tell(&pair));
            self.count("touches", 1);
        }
        assert_eq!(self.open.keys().find(|key| !found.contains(key)), None, "its end was lost");
        assert_eq!(found.iter().find(|key| key.1 && !self.open.contains_key(key)), None, "its entry was lost");

        let broken: Vec<_> = whole.difference(&holding(world)).copied().collect();
        assert_eq!(events.breaks().iter().map(|event| event.joint).collect::<Vec<_>>(), broken);
        self.count("breaks", broken.len());

        let wheels = world.handles().flat_map(|body| world.wheel_states(body).unwrap());
        let trodden: Vec<_> = wheels.filter_map(|wheel| wheel.ground).collect();
        let holds_volume = |it: ColliderHandle| world.collider(it).unwrap().volume.is_some();
        let near_volumes =
            near.iter().filter(|(pair, near)| near.is_sensed && pair.iter().any(|it| holds_volume(it.0)));
        let wet: Vec<_> = near_volumes.flat_map(|(pair, _)| pair.map(|it| it.0.body())).collect();
        let is_free = |body| {
            !driven.contains(&body)
                && !editor.put_to_sleep.contains(&body)
                && !wet.contains(&body)
                && !trodden.contains(&body)
                && !contacts.iter().any(|contact| contact.bodies.contains(&body))
                && world.joints_of(body).unwrap().is_empty()
                && world.wheels(body).unwrap().is_empty()
        };
        for &(body, state) in before.iter().filter(|&&(body, _)| is_free(body)) {
            flies_freely(world, body, state);
            self.count("flights", 1);
        }
        events
    }

    fn hear(&mut self, world: &World, events: &Events) {
        let contacts = events.contacts().iter().map(|event| (event.step, event.began, event.colliders, false));
        let sensors =
            events.sensors().iter().map(|event| (event.step, event.entered, [event.sensor, event.visitor], true));
        for (step, began, colliders, is_sensed) in contacts.chain(sensors) {
            assert_eq!(step, world.stats().steps);
            let key = (pair(colliders), is_sensed);
            if !began {
                assert_eq!(self.open.remove(&key), Some(colliders), "an end without its beginning");
                continue;
            }
            assert_eq!(self.open.insert(key, colliders), None, "it began twice");
            for named @ ColliderRef { body, index, body_data, collider_data, .. } in colliders {
                assert_eq!(named.handle(), world.colliders_of(body).unwrap()[index as usize]);
                let now = (world.user_data(body).unwrap(), world.colliders(body).unwrap()[index as usize].user_data);
                assert_eq!((body_data, collider_data), now);
            }
            self.count(if is_sensed { "entries" } else { "beginnings" }, 1);
        }
    }

    /// Wakes the sleeping bodies in a copy where nothing else moves. They must stay put: a 0.2 s fall would be 20 cm.
    pub fn wake_sleepers(&mut self, Editor { world, put_to_sleep, .. }: &Editor) {
        let (sleepers, others): (Vec<_>, _) = world.bodies().unwrap().into_iter().partition(|(_, state)| state.asleep);
        if sleepers.is_empty() {
            return;
        }
        let mut copy = world.copy_to(&Backend::cpu()).unwrap();
        for (body, _) in others {
            match copy.kind(body).unwrap() {
                BodyKind::Dynamic => copy.remove_body(body).unwrap(),
                _ => {
                    copy.set_linear_velocity(body, Vec3::ZERO).and(copy.set_angular_velocity(body, Vec3::ZERO)).unwrap()
                }
            }
        }
        for &(body, _) in sleepers.iter().filter(|(body, _)| put_to_sleep.contains(body)) {
            copy.set_kind(body, BodyKind::Static).unwrap();
        }
        copy.set_settings(copy.settings().sleep(false)).unwrap();
        run(&mut copy, 12);
        for &(body, state) in &sleepers {
            let way = copy.body(body).unwrap().position - state.position;
            assert!(way.length() < 0.02, "{body} slept at {}, and once woken went {way}", state.position);
        }
        self.count("sleepers", sleepers.len());
    }
}

fn holding(world: &World) -> BTreeSet<JointHandle> {
    world.joints().filter(|&joint| !world.joint_state(joint).unwrap().is_broken).collect()
}

/// Checks that a body with no contact feels only gravity, and no force or target left by its slot's previous body.
fn flies_freely(world: &World, body: BodyHandle, before: BodyState) {
    let (now, settings) = (world.description(body).unwrap(), world.settings());
    let locks = [LockedAxes::TRANSLATION_X, LockedAxes::TRANSLATION_Y, LockedAxes::TRANSLATION_Z];
    let free = Vec3::from(locks.map(|lock| f32::from(!now.locked_axes.contains(lock))));
    let expected = match now.kind {
        _ if !now.enabled => return assert_eq!(now.position, before.position, "{body}"),
        BodyKind::Dynamic => before.linear_velocity + free * settings.gravity * now.gravity_scale * settings.time_step,
        // A kinematic body stops in the step after it has reached its target.
        BodyKind::Kinematic if now.linear_velocity != Vec3::ZERO => before.linear_velocity,
        _ => return assert_eq!(now.position, before.position, "{body}"),
    };
    let error = now.linear_velocity.distance(expected);
    assert!(error < 1e-3 + 1e-5 * expected.length(), "{body} went from {before:?} to {}", now.linear_velocity);
}
