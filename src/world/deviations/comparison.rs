//! Which quantities are compared, and the tolerance of each.

use super::records::Records;
use super::tolerances::*;
use super::{Deviation, Subject};
use crate::state::{Carried, DYNAMIC, Manifold, Model, Motion, NONE, has_rim};
use crate::{ColliderRef, Events, FaultEvent, World};
use glam::Vec4Swizzles;
use std::collections::{BTreeMap, BTreeSet};

/// Compares two worlds. Each pair of records is `[found, expected]`, and tolerances scale with the expected one.
pub struct Comparison<'a> {
    world: &'a World,
    pub model: &'a Model,
    /// The dynamic bodies that are in a contact with a cylinder or a cone.
    on_curves: BTreeSet<u32>,
    report: &'a mut dyn FnMut(Deviation),
}

impl<'a> Comparison<'a> {
    pub fn new(expected: &'a World, carried: &[Carried; 2], report: &'a mut dyn FnMut(Deviation)) -> Self {
        let model = &expected.registry.model;
        let manifolds = carried.iter().flat_map(|carried| &carried.manifolds);
        let on_curves = manifolds.filter(|m| is_curved(model, m)).flat_map(|m| [m.body_a, m.body_b]);
        Self { world: expected, model, on_curves: on_curves.filter(|&body| model.is_dynamic(body)).collect(), report }
    }

    pub fn of<'r, R>(&'r mut self, subject: Subject, bodies: [u32; 2], records: [&'r R; 2]) -> Records<'r, R> {
        let bodies = bodies.map(|slot| self.model.is_dynamic(slot).then(|| self.world.registry.handle(slot)));
        Records { subject, bodies, records, report: &mut *self.report }
    }

    pub fn slack(&self, bodies: [u32; 2]) -> f32 {
        if bodies.iter().any(|body| self.on_curves.contains(body)) { CURVE_SLACK } else { 1.0 }
    }

    pub fn force_scale(&self, bodies: [u32; 2]) -> ForceScale {
        let dynamic = bodies.iter().filter_map(|&slot| self.model.bodies.get(slot as usize));
        let lighter = dynamic.filter(|it| it.kind == DYNAMIC).max_by(|a, b| a.inverse_mass.total_cmp(&b.inverse_mass));
        // A body with no collider has no reach.
        let reach = lighter.map(|it| it.reach).filter(|&reach| reach > 0.0).unwrap_or(1.0);
        ForceScale { mass: lighter.map_or(0.0, |it| it.inverse_mass.recip()), reach, slack: self.slack(bodies) }
    }

    /// The durations of a step and a substep, s. Mean forces act for a step, and warm-start forces for a substep.
    pub fn times(&self) -> [f32; 2] {
        [self.world.settings.time_step, self.world.settings.substep()]
    }

    pub fn counts(&mut self, worlds: [&World; 2]) {
        let stats = worlds.map(World::stats);
        let mut step = self.of(Subject::Step, [NONE; 2], stats.each_ref());
        step.near("count of pairs", |it| it.pairs as f32, 0.0);
        step.near("count of awake bodies", |it| it.awake as f32, 0.0);
    }

    pub fn bodies(&mut self, motions: [&Motion; 2]) {
        for handle in self.world.handles() {
            let (slot, slack) = (handle.slot as usize, self.slack([handle.slot; 2]));
            let (origin, place) = (&motions[1].poses[slot], slack * LENGTH);
            let mut body = self.of(Subject::Body(handle.slot), [handle.slot; 2], motions);
            body.bodies = [Some(handle), None];
            body.near("velocity", |it| it.velocities[slot].linear, slack * SPEED);
            body.near("spin", |it| it.velocities[slot].angular, slack * SPEED);
            body.near("position", |it| it.poses[slot].offset_from(origin), place);
            body.near("rotation", |it| it.poses[slot].rotation, slack * LENGTH);
            body.near("previous position", |it| it.previous[slot].offset_from(origin), place);
            body.near("previous rotation", |it| it.previous[slot].rotation, slack * LENGTH);
            body.near("pending force", |it| [it.forces[slot].linear, it.forces[slot].angular], 0.0);
            body.same("island or stamp", |it| it.velocities[slot].rest);
            body.near("sleep timer", |it| it.velocities[slot].sleep_timer, TIME);
            body.near("anchor's timer", |it| it.sleep_tests[slot].time, TIME);
            body.near("anchor's position", |it| it.sleep_tests[slot].offset_to(origin), place);
            body.near("anchor's rotation", |it| it.sleep_tests[slot].rotation, slack * LENGTH);
        }
    }

    pub fn manifolds(&mut self, lists: [&[Manifold]; 2], motion: &Motion) {
        // The list must be sorted, because the next step finds manifolds by binary search.
        let disorder = |list: &&[Manifold]| u32::from(!list.is_sorted_by(|x, y| (x.key(), x.part) < (y.key(), y.part)));
        self.of(Subject::Step, [NONE; 2], lists.each_ref()).same("disorder of manifolds", disorder);
        let describe = |m: &Manifold| (Subject::Manifold { colliders: [m.a, m.b], part: m.part }, [m.body_a, m.body_b]);
        for (subject, bodies, manifolds) in self.match_up(lists, describe) {
            let is_curved = is_curved(self.model, manifolds[1]);
            let slack = if is_curved { CURVE_SLACK } else { 1.0 };
            let place = place(motion.pose(bodies[1]).position.abs() + manifolds[1].offset.abs(), slack);
            let (scale, [_, substep]) = (self.force_scale(bodies), self.times());
            let mut manifold = self.of(subject, bodies, manifolds);
            manifold.coefficients();
            manifold.geometry(place, slack);
            manifold.forces(scale, substep);
            // On a curve, noise in the normal picks the speculative points. Any that matter show in the velocities.
            let points = if is_curved || !manifold.same("count of points", |m| m.point_count() as u32) { 1 } else { 4 };
            for point in 0..points.min(manifolds[1].point_count()) {
                manifold.near("point", |m| m.points[point].xyz(), place);
                manifold.near("gap", |m| m.points[point].w, slack * LENGTH);
                manifold.near("gap when built", |m| m.built_gaps[point], slack * LENGTH);
            }
            if points == 4 {
                manifold.near(
                    "forces on the points",
                    |m| m.normal_forces,
                    scale.force(normal_force(manifolds[1]), substep),
                );
            }
            manifold.finite("points", |m| [m.points[0], m.points[1], m.points[2], m.points[3], m.built_gaps]);
        }
    }

    pub fn events(&mut self, events: [&Events; 2]) {
        let names = |colliders: [ColliderRef; 2]| colliders.map(|it| (it.body.slot, it.index));
        let slots = |colliders: [ColliderRef; 2]| colliders.map(|it| it.body.slot);
        let contacts = self.match_up(events.map(Events::contacts), |event| {
            (Subject::ContactEvent { colliders: names(event.colliders), began: event.began }, slots(event.colliders))
        });
        for (subject, bodies, events) in contacts {
            let scale = self.force_scale(bodies);
            let mut event = self.of(subject, bodies, events);
            event.near("point", |it| it.point, place(events[1].point, scale.slack));
            event.near("normal", |it| it.normal, scale.slack * DIRECTION);
            event.near("impulse", |it| it.impulse, scale.impulse(events[1].impulse));
        }
        self.match_up(events.map(Events::sensors), |event| {
            let colliders = [event.sensor, event.visitor];
            (Subject::SensorEvent { colliders: names(colliders), entered: event.entered }, slots(colliders))
        });
        let breaks = self.match_up(events.map(Events::breaks), |event| {
            let (first, second) = event.bodies;
            (Subject::BreakEvent { joint: event.joint.slot }, [first.unwrap_or(second).slot, second.slot])
        });
        for (subject, bodies, events) in breaks {
            let sizes = [events[1].force.length(), events[1].torque.length()];
            let [force, torque] = self.force_scale(bodies).load(sizes, self.times()[0]);
            let mut event = self.of(subject, bodies, events);
            event.near("force", |it| it.force, force);
            event.near("torque", |it| it.torque, torque);
        }
        let describe = |it: &FaultEvent| (Subject::FaultEvent { body: it.body.slot }, [it.body.slot; 2]);
        for (subject, bodies, events) in self.match_up(events.map(Events::faults), describe) {
            self.of(subject, bodies, events).same("cause", |it| it.cause as u32);
        }
    }

    /// Pairs up the lists' records by subject, and reports the subjects whose counts differ. A record that is in only
    /// one list is paired with itself, so that it is still checked for being finite.
    fn match_up<'r, R>(
        &mut self,
        lists: [&'r [R]; 2],
        describe: impl Fn(&R) -> (Subject, [u32; 2]),
    ) -> Vec<(Subject, [u32; 2], [&'r R; 2])> {
        let mut subjects = BTreeMap::new();
        for (side, list) in lists.into_iter().enumerate() {
            for record in list {
                let (subject, bodies) = describe(record);
                let entry = subjects.entry(subject).or_insert((bodies, [0; 2], [record; 2]));
                (entry.0, entry.1[side], entry.2[side]) = (bodies, entry.1[side] + 1, record);
            }
        }
        for (&subject, (bodies, counts, _)) in &subjects {
            self.of(subject, *bodies, counts.each_ref()).same("count", |&count| count);
        }
        subjects.into_iter().map(|(subject, (bodies, _, records))| (subject, bodies, records)).collect()
    }
}

impl Records<'_, Manifold> {
    fn coefficients(&mut self) {
        self.same("state", |m| m.state);
        self.same("first body", |m| m.body_a);
        self.same("second body", |m| m.body_b);
        self.share("margin", |m| m.margin);
        self.share("friction", |m| m.friction);
        self.share("restitution", |m| m.restitution);
        self.share("rolling resistance", |m| m.rolling_arm);
        self.near("surface velocity", |m| m.surface, SPEED);
    }

    fn geometry(&mut self, place: f32, slack: f32) {
        self.near("normal", |m| m.normal, slack * DIRECTION);
        self.near("offset", |m| m.offset, place);
        self.near("hidden depth", |m| m.hidden_depth, slack * LENGTH);
        self.near("rotations when built", |m| [m.built_rotation_a, m.built_rotation_b], LENGTH);
    }

    fn forces(&mut self, scale: ForceScale, substep: f32) {
        let expected = self.records[1];
        let [force, torque] = scale.load([normal_force(expected), 0.0], substep);
        self.near("impulse", |m| m.impulse, scale.impulse(expected.impulse));
        self.near("normal force", normal_force, force);
        self.near("steady force", |m| m.steady_force, force);
        self.near("friction force", |m| m.friction_force, force);
        self.near("friction torque", |m| m.friction_torque, torque);
    }
}

fn normal_force(manifold: &Manifold) -> f32 {
    manifold.normal_forces.element_sum()
}

fn is_curved(model: &Model, manifold: &Manifold) -> bool {
    [manifold.a, manifold.b].iter().any(|&slot| model.colliders.get(slot as usize).is_some_and(|it| has_rim(it.shape)))
}
