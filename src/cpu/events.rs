//! Writes contact begin and end events, in the finish phase. The GPU version is `shaders/events.wgsl`.

use crate::state::*;
use glam::{Vec3, Vec4Swizzles};

/// Writes the events of a block's pairs. It runs once their impulses are known, and before their bodies move.
pub fn touches(model: &Model, motion: &Motion, manifolds: &mut [Manifold], events: &mut Vec<RawEvent>) {
    for pair in manifolds.chunk_by_mut(|x, y| x.key() == y.key()) {
        let Manifold { state, a, b, .. } = pair[0];
        if state & EVENT_FLAGS == 0 {
            continue;
        }
        let (was, event) = (state & BEGIN_REPORTED != 0, raw_event(model, motion, pair));
        let [a, b] = [a, b].map(|slot| &model.colliders[slot as usize]);
        // Only the world can sum the impulses of a compound's pieces, so they are reported in every step.
        let threshold = a.threshold.min(b.threshold);
        let is_shared = a.pieces.max(b.pieces) > 1 && threshold != 0.0 && state & SENSOR == 0;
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

/// Averages a pair's manifolds into one event, weighted by their impulses.
fn raw_event(model: &Model, motion: &Motion, pair: &[Manifold]) -> RawEvent {
    let Manifold { a, b, body_a, body_b, .. } = pair[0];
    // Lever arms date from the time of impact, so measure from the slower body, which has moved less by then.
    let speed = |body: u32| motion.velocities[body as usize].linear.length_squared();
    let from_a = speed(body_a) <= speed(body_b);
    let (pose, collider) = if from_a { (body_a, a) } else { (body_b, b) };
    let pose = &motion.poses[pose as usize];
    let center = pose.position + pose.rotation * model.colliders[collider as usize].center;

    let impulse: f32 = pair.iter().map(|manifold| manifold.impulse).sum();
    let (mut point, mut normal) = (Vec3::ZERO, Vec3::ZERO);
    for manifold in pair {
        let close = manifold.least_gap() + LINEAR_SLOP * manifold.margin;
        let arms = manifold.points.iter().filter(|point| point.w <= close).map(|point| point.xyz().extend(1.0));
        let arms: glam::Vec4 = arms.sum();
        let weight = if impulse > 0.0 { manifold.impulse / impulse } else { (pair.len() as f32).recip() };
        point += (arms.xyz() / arms.w.max(1.0) + if from_a { manifold.offset } else { Vec3::ZERO }) * weight;
        normal += manifold.normal * weight;
    }
    // The normals of opposite walls can cancel.
    let normal = if normal.length_squared() > PARALLEL { normal.normalize() } else { pair[0].normal };
    RawEvent { point: center + point, a, normal, b, impulse, ..bytemuck::Zeroable::zeroed() }
}
