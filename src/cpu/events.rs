//! Writes contact and hit events, in the finish phase. The GPU version is `shaders/events.wgsl`.

use super::Step;
use crate::portable::PortableQuat;
use crate::state::*;
use glam::{Vec3, Vec4, Vec4Swizzles};

/// Writes the events of a block's pairs. It runs once their impulses are known, and before their bodies move.
pub fn touches(step: Step<'_>, motion: &Motion, manifolds: &mut [Manifold], events: &mut Vec<RawEvent>) {
    let model = step.model;
    for pair in manifolds.chunk_by_mut(|x, y| x.key() == y.key()) {
        let Manifold { state, a, b, .. } = pair[0];
        if state & EVENT_FLAGS == 0 {
            continue;
        }
        let (was, event) = (state & BEGIN_REPORTED != 0, raw_event(model, motion, pair));
        let [a, b] = [a, b].map(|slot| &model.colliders[slot as usize]);
        let min_speed = a.hit_speed.min(b.hit_speed);
        if min_speed < HUGE && event.impulse > 0.0 {
            let hit = |(point, speed)| RawEvent { flags: HIT, threshold: min_speed, point, speed, ..event };
            events.extend(strike(step, motion, pair).map(hit));
        }
        // Only the world can sum the impulses of a compound's pieces, so they are reported in every step.
        let threshold = a.threshold.min(b.threshold);
        let is_shared = a.pieces.max(b.pieces) > 1 && threshold != 0.0 && threshold < HUGE && state & SENSOR == 0;
        let near = |manifold: &Manifold| manifold.least_gap() <= if was { LINEAR_SLOP * manifold.margin } else { 0.0 };
        let touching =
            (event.impulse > 0.0 || pair.iter().any(near)) && (was || is_shared || event.impulse >= threshold);
        let is_active = [a, b].iter().any(|side| motion.velocities[side.body as usize].rest == stamp(motion.steps));
        if was != (state & SENSOR != 0 || (state & REPORTS_CONTACTS != 0 && touching)) {
            pair.iter_mut().for_each(|manifold| manifold.state ^= BEGIN_REPORTED);
            let flags = (state ^ BEGIN_REPORTED) & (BEGIN_REPORTED | SENSOR);
            events.push(RawEvent { flags, threshold, ..event });
        } else if was && is_shared && is_active && event.impulse > threshold.min(0.0) {
            events.push(RawEvent { flags: BEGIN_REPORTED | STILL_TOUCHING, threshold, ..event });
        }
    }
}

/// Writes an end event for each pair that has lost all its manifolds.
pub fn end_events(model: &Model, motion: &Motion, dropped: &[Manifold], left: &[Manifold], events: &mut Vec<RawEvent>) {
    for pair in dropped.chunk_by(|x, y| x.key() == y.key()) {
        let (first, key) = (&pair[0], pair[0].key());
        let survivor = left.get(left.partition_point(|manifold| manifold.key() < key));
        if !survivor.is_some_and(|survivor| survivor.key() == key && survivor.state & BEGIN_REPORTED != 0) {
            let mut event = RawEvent { flags: first.state & SENSOR, ..raw_event(model, motion, pair) };
            if !first.is_current(&model.colliders[first.a as usize], &model.colliders[first.b as usize]) {
                event.normal = Vec3::ZERO;
            }
            events.push(event);
        }
    }
}

/// The centre of mass of a manifold's slower body, and whether that is `a`. Lever arms date from the time of impact, and
/// that body has moved less by then.
fn slower_center(model: &Model, motion: &Motion, &Manifold { a, b, body_a, body_b, .. }: &Manifold) -> (Vec3, bool) {
    let speed = |body: u32| motion.velocities[body as usize].linear.length_squared();
    let is_a = speed(body_a) <= speed(body_b);
    let (body, collider) = if is_a { (body_a, a) } else { (body_b, b) };
    let pose = &motion.poses[body as usize];
    (pose.position + pose.rotation.rotate(model.colliders[collider as usize].center), is_a)
}

/// The centre and the highest approach speed of a pair's points that close their gaps in this step, if there are any.
fn strike(step: Step<'_>, motion: &Motion, pair: &[Manifold]) -> Option<(Vec3, f32)> {
    let (center, from_a) = slower_center(step.model, motion, &pair[0]);
    let [a, b] = [pair[0].body_a, pair[0].body_b].map(|body| &motion.velocities[body as usize]);
    let (mut arms, mut fastest) = (Vec4::ZERO, 0.0_f32);
    for manifold in pair.iter().filter(|manifold| manifold.impulse > 0.0) {
        for point in &manifold.points[..manifold.point_count()] {
            let (arm_a, arm_b) = (point.xyz() + manifold.offset, point.xyz());
            let speed = manifold.normal.dot(a.linear + a.angular.cross(arm_a) - b.linear - b.angular.cross(arm_b));
            if speed > KEEP_SLIDE && point.w < speed * step.settings.time_step + LINEAR_SLOP * manifold.margin {
                (arms, fastest) = (arms + if from_a { arm_a } else { arm_b }.extend(1.0) * speed, fastest.max(speed));
            }
        }
    }
    (fastest > 0.0).then(|| (center + arms.xyz() / arms.w, fastest))
}

/// Averages a pair's manifolds into one event, weighted by their impulses.
fn raw_event(model: &Model, motion: &Motion, pair: &[Manifold]) -> RawEvent {
    let (Manifold { a, b, .. }, (center, from_a)) = (pair[0], slower_center(model, motion, &pair[0]));
    let impulse: f32 = pair.iter().map(|manifold| manifold.impulse).sum();
    let (mut point, mut normal) = (Vec3::ZERO, Vec3::ZERO);
    for manifold in pair {
        let close = manifold.least_gap() + LINEAR_SLOP * manifold.margin;
        let arms = manifold.points.iter().filter(|point| point.w <= close).map(|point| point.xyz().extend(1.0));
        let arms: Vec4 = arms.sum();
        let weight = if impulse > 0.0 { manifold.impulse / impulse } else { (pair.len() as f32).recip() };
        point += (arms.xyz() / arms.w.max(1.0) + if from_a { manifold.offset } else { Vec3::ZERO }) * weight;
        normal += manifold.normal * weight;
    }
    // The normals of opposite walls can cancel.
    let normal = if normal.length_squared() > PARALLEL { normal.normalize() } else { pair[0].normal };
    RawEvent { point: center + point, a, normal, b, impulse, ..bytemuck::Zeroable::zeroed() }
}
