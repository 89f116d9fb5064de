//! Casts each wheel's ray at the end of the narrow phase. GPU version: `shaders/constraints/wheel/casts.wgsl`.

use crate::cpu::{Step, broad_phase::Pairs, constraints::edge::wake_request, narrow_phase::manifold::combine};
use crate::portable::PortableQuat;
use crate::query::{Found, Ray, target::Target};
use crate::state::*;
use glam::Vec3;
use rayon::prelude::*;

/// Wheels per parallel task, enough to outweigh the cost of scheduling it.
const GRAIN: usize = 64;

/// Updates the wheel contacts. Where a wheel's body or its old or new ground is active, it requests waking the other.
pub fn run(step: Step<'_>, motion: &mut Motion, pairs: &Pairs, requests: &mut Vec<u32>) {
    let mut request_wake = |motion: &Motion| {
        let wheels = step.model.constraints.wheels.iter().zip(&motion.caches.wheels);
        requests.extend(wheels.filter_map(|(wheel, contact)| wake_request(step, motion, [contact.ground, wheel.body])));
    };
    request_wake(motion);
    let mut wheel_contacts = std::mem::take(&mut motion.caches.wheels);
    let wheels = wheel_contacts.par_iter_mut().zip(&step.model.constraints.wheels);
    step.parallel.for_each(wheels, GRAIN, |(contact, wheel)| {
        let is_active = |body: u32| motion.velocities.get(body as usize).is_some_and(|own| own.rest == step.stamp);
        // A sleeping wheel keeps its contact, unless an active body moves under it.
        let is_due = is_active(wheel.body) || is_active(contact.ground);
        if wheel.generation != 0 && (is_due || is_approached(motion, pairs, wheel)) {
            let new = cast(step, motion, pairs, wheel, contact);
            if is_due || (is_active(new.ground) && new.length <= wheel.rest_length) {
                *contact = new;
            }
        }
    });
    motion.caches.wheels = wheel_contacts;
    request_wake(motion);
}

/// Whether an active collider's AABB may overlap a sleeping wheel's ray. This is much cheaper than casting the ray.
fn is_approached(motion: &Motion, pairs: &Pairs, wheel: &Wheel) -> bool {
    let mut found = pairs.edited;
    if !found && pairs.any_recent {
        let pose = &motion.poses[wheel.body as usize];
        let mount = pose.position + pose.rotation.rotate(wheel.mount);
        let end = mount - (pose.rotation * wheel.rotation).rotate(Vec3::Y) * (wheel.rest_length + wheel.radius);
        let bounds = Bounds { low: mount.min(end), collider: 0, high: mount.max(end), next: 0 };
        pairs.tree.query(&bounds, &mut |slot| found |= pairs.is_recent(slot));
    }
    found
}

fn cast(step: Step<'_>, motion: &Motion, pairs: &Pairs, wheel: &Wheel, old: &WheelContact) -> WheelContact {
    let (model, pose, velocity) =
        (step.model, &motion.poses[wheel.body as usize], &motion.velocities[wheel.body as usize]);
    let (frame, span) = (pose.rotation * wheel.rotation, wheel.rest_length + wheel.radius);
    // The ray is extended by a step's travel, so that a landing is not found a step late.
    let reach = span + (velocity.linear.length() * step.settings.time_step + MARGIN).min(span);
    let mount = pose.shifted(pose.rotation.rotate(wheel.mount));
    let ray = Ray::new(mount.position, frame.rotate(Vec3::NEG_Y), reach);
    let (ends, mut best, mut limit) = ([ray.origin, ray.at(reach)], None::<Found>, reach);
    let bounds = Bounds { low: ends[0].min(ends[1]), collider: 0, high: ends[0].max(ends[1]), next: 0 };
    let mut meet = |slot: u32| {
        let collider = &model.colliders[slot as usize];
        let is_ground = collider.body != wheel.body
            && !motion.is_disabled(collider.body)
            && collider.flags & SENSOR == 0
            && collider.layers & wheel.mask != 0
            && collider.max_impulse >= wheel.stiffness * wheel.rest_length * step.settings.time_step
            && collider.blocks(motion.poses[collider.body as usize].rotation, -ray.direction)
            && (collider.kind == STATIC || collider.size >= MIN_GROUND_SIZE * span);
        if is_ground && !model.is_ignored(wheel.body, collider.body, &motion.caches.joints) {
            let (shape, pose) = (&model.shapes[slot as usize], motion.poses[collider.body as usize]);
            // A ray's origin has no residual, so the ground moves the other way.
            let target =
                Target { slot, collider, shape, pose: Pose { residual: pose.residual - mount.residual, ..pose } };
            target.cast_ray(&ray, &mut limit, &mut |found: Found, limit: &mut f32| {
                if found.distance >= 0.0 {
                    found.offer(&mut best, limit);
                }
            });
        }
    };
    model.statics.query(&bounds, &mut meet);
    pairs.tree.query(&bounds, &mut meet);

    // A new wheel starts with the spin that rolls it over its ground.
    let ground = best.map(|found| &motion.velocities[model.colliders[found.slot as usize].body as usize]);
    let passing = velocity.linear - ground.map_or(Vec3::ZERO, |ground| ground.linear);
    let spin =
        if old.generation == wheel.generation { old.spin } else { passing.dot(frame.rotate(Vec3::Z)) / wheel.radius };
    let air = WheelContact { spin, angle: old.angle, generation: wheel.generation, ..wheel.cache(None) };
    let Some(found) = best.filter(|found| -found.normal.dot(ray.direction) >= MIN_GROUND_COSINE) else { return air };
    let collider = &model.colliders[found.slot as usize];
    let own = model.shapes[found.slot as usize].surface().and_then(|surface| surface.paint().material(found.triangle));
    let (friction, _, rules, resistance) = collider.grips(own);
    WheelContact {
        normal: found.normal,
        ground: collider.body,
        surface: motion.poses[collider.body as usize].rotation.rotate(collider.surface),
        length: found.distance - wheel.radius,
        loads: old.loads,
        friction: combine([rules % (1 << RULE_BITS), wheel.rule], GEOMETRIC_MEAN, friction, wheel.grip),
        rolling_resistance: resistance.max(wheel.rolling_resistance),
        collider: found.slot,
        revision: collider.revision,
        ..air
    }
}
