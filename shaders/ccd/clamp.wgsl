// Moves a body back to its worst hit. See the CPU version, `src/cpu/ccd/clamp.rs`, for the reasons.

// A hit on a moving collider is one word: the steps that the body loses, times this, plus the obstacle's body. A dynamic
// obstacle's rank, less one, takes the top two bits.
const CCD_STEP_UNIT = 1u << 24u;
const RANKED_STEPS = u32(CCD_STEPS) / 4u;

// A body's three worst hits: on a static collider, which is the fraction that it loses; on a kinematic one; and on a
// dynamic one. Then one for each struck collider that can slide and two for any other, and the shift of a slide.
fn hits_at(body: u32) -> u32 {
    return MARKS_AT + params.moving_colliders + CCD_WORDS * body;
}

struct Hit {
    // The fraction of its motion that the body loses.
    lost: f32,
    // The obstacle's body, or `NONE` if it is static.
    obstacle: u32,
}

// The worst of a body's hits on a kinematic and a dynamic collider. The second would pull its joints apart.
fn moving_hit(words: vec2u, is_jointed: bool) -> Hit {
    if words.x != 0u {
        return Hit(f32(words.x / CCD_STEP_UNIT) / CCD_STEPS, words.x % CCD_STEP_UNIT);
    }
    let steps = select(words.y / CCD_STEP_UNIT % (RANKED_STEPS + 1u), 0u, is_jointed);
    return Hit(f32(steps) / f32(RANKED_STEPS), words.y % CCD_STEP_UNIT);
}

fn moving_hit_of(body: u32) -> Hit {
    return moving_hit(vec2u(ccd[hits_at(body) + 1u], ccd[hits_at(body) + 2u]), bodies[body].jointed != 0u);
}

// The displacement of a body-space point in this step.
fn shift_of(before: Pose, after: Pose, point: vec3f) -> vec3f {
    return offset_between(before, after) + (rotate(after.rotation, point) - rotate(before.rotation, point));
}

// Where a pose from the start of the step would now be, had it moved with a body that went from `before` to `after`.
fn carried(start: Pose, before: Pose, after: Pose) -> Pose {
    let local = rotate(conjugate(before.rotation), offset_between(before, start));
    let rotation = compose(compose(after.rotation, conjugate(before.rotation)), start.rotation);
    return turned_to(shifted(start, shift_of(before, after, local)), rotation);
}

// A pose with another rotation about the centre of mass.
fn with_rotation(pose: Pose, rotation: vec4f, center: vec3f) -> Pose {
    return turned_to(shifted(pose, rotate(pose.rotation, center) - rotate(rotation, center)), rotation);
}

// The part of the way from `start` to `unlocked` that a body's locked axes allow.
fn within_locks(start: Pose, unlocked: Pose, center: vec3f, locks: u32) -> Pose {
    let moved = shifted(start, shift_of(start, unlocked, center) * free_axes(locks));
    return with_rotation(moved, select(start.rotation, unlocked.rotation, (locks >> 3u) == 0u), center);
}

// The pose after only `kept` of a body's motion.
fn clamped(before: Pose, after: Pose, center: vec3f, kept: f32) -> Pose {
    let nearer = after.rotation * side_of(dot(before.rotation, after.rotation));
    let rotation = normalize(mix(before.rotation, nearer, select(kept, 0.0, turn_between(before.rotation, after.rotation) > FAST_TURN)));
    return with_rotation(shifted(before, shift_of(before, after, center) * kept), rotation, center);
}

fn clamp_motion(slot: u32) {
    if (ccd[hits_at(slot)] | ccd[hits_at(slot) + 1u] | ccd[hits_at(slot) + 2u]) == 0u {
        return;
    }
    let center = bodies[slot].center;
    let hit = moving_hit_of(slot);
    if ccd[hits_at(slot) + 3u] == 1u && bodies[slot].eccentricity < MIN_CORE_SCALE && hit.lost == 0.0 {
        poses_mut[slot] = shifted(poses_mut[slot], bitcast<vec3f>(vec3u(ccd[hits_at(slot) + 4u], ccd[hits_at(slot) + 5u], ccd[hits_at(slot) + 6u])));
        return;
    }
    var before = previous[slot];
    var lost = bitcast<f32>(ccd[hits_at(slot)]);
    // An obstacle that is itself stopped carries nothing along, so no thread reads a pose that another one writes.
    let is_free = ccd[hits_at(hit.obstacle)] == 0u && moving_hit_of(hit.obstacle).lost == 0.0;
    if hit.lost > lost && is_free {
        before = within_locks(before, carried(before, previous[hit.obstacle], poses_mut[hit.obstacle]), center, bodies[slot].locks);
        lost = hit.lost;
    }
    if lost == 0.0 {
        return;
    }
    let after = poses_mut[slot];
    if bodies[slot].eccentricity * turn_between(before.rotation, after.rotation) < MIN_CORE_SCALE {
        // The rotation moves no collider's centre, so it may stand.
        before = with_rotation(before, after.rotation, center);
    }
    let kept = 1.0 - lost;
    let pose = clamped(before, after, center, kept);
    poses_mut[slot] = pose;
    let damping = select(1.0, STUCK_LOSS, kept * CCD_STEPS < 0.5);
    let drift = shift_of(previous[slot], before, center) / params.time_step;
    velocities_mut[slot].angular = rotate(pose.rotation, rotate(conjugate(after.rotation), velocities_mut[slot].angular)) * damping;
    velocities_mut[slot].linear = velocities_mut[slot].linear * damping + drift * (1.0 - damping);
    // A sleeping body wakes, and its contacts wake its island in the next step.
    velocities_mut[slot].rest = stamp(status.steps + 1u);
}
