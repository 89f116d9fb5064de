// Continuous collision detection (CCD) by motion clamping, in the finish phase: stops fast bodies at kinematic and
// static colliders. See the CPU version, `src/cpu/ccd.rs`, for the reasons.
//
// One cheap kernel lists the fast colliders: primitives from the front of the list, other shapes from the back. A
// second sweeps primitives against primitives, and a third all other pairs. Each body loses the largest fraction of its
// motion that any obstacle demands. The last sweep, whose `argument` is one, also takes the kinematic obstacles.

// A hit on a kinematic collider is one word: the steps that the body loses, times this, plus the obstacle's body.
const CCD_STEP_UNIT = 1u << 24u;

// The stages of a sweep: against static colliders, against kinematic ones, and against static ones again along the path
// on which a kinematic one would carry the body.
const STATICS = 0u;
const KINEMATICS = 1u;
const CARRIED_PATH = 2u;

// The displacement of a body-space point in this step.
fn shift_of(before: Pose, after: Pose, point: vec3f) -> vec3f {
    return rounded(after.position - before.position) + (rotate(after.rotation, point) - rotate(before.rotation, point));
}

fn fast_at(index: u32, from_back: bool) -> u32 {
    return FAST_COUNTS + place_from_end(index, params.moving_colliders, from_back);
}

// A body's worst hit on a static collider, which is the fraction that it loses. Its worst on a kinematic one follows.
fn ccd_at(body: u32) -> u32 {
    return FAST_COUNTS + params.moving_colliders + 2u * body;
}

@compute @workgroup_size(WORKGROUP)
fn list_fast_colliders(thread: Thread) {
    if index_of(thread) >= status.colliders {
        return;
    }
    let slot = bounds[index_of(thread)].collider;
    let collider = colliders[slot];
    let straight = shift_of(previous[collider.body], poses[collider.body], collider.center);
    let turned = shift_of(previous[collider.body], poses[collider.body], collider.position);
    let min_travel = (1.0 - CCD_CORE) * collider.inner;
    var is_fast = max(square(straight), square(turned)) > min_travel * min_travel;
    if params.kinematic_colliders != 0u {
        // A collider that was slow all along has a speculative contact with whatever has reached it.
        let planned = bounds[index_of(thread)];
        let still = swept_box(collider, previous[collider.body], vec3f(), params.drop);
        is_fast = is_fast || largest((planned.high - planned.low) - (still.high - still.low)) > min_travel;
    }
    if is_fast && collider.kind == DYNAMIC && (collider.flags & SENSOR) == 0u {
        let from_back = ((1u << collider.shape) & PRIMITIVES) == 0u;
        atomicStore(&ccd_atomic[fast_at(atomicAdd(&ccd_atomic[u32(from_back)], 1u), from_back)], slot);
    }
}

// Boxes, spheres and capsules all share one code path here.
@compute @workgroup_size(WORKGROUP)
fn sweep_primitives(thread: Thread) {
    sweep(ROUND_PAIR, index_of(thread));
}

@compute @workgroup_size(WORKGROUP)
fn sweep_general(thread: Thread) {
    sweep(GENERAL_PAIR, index_of(thread));
}

fn sweep(kind: u32, listed: u32) {
    let primitives = atomicLoad(&ccd_atomic[0]);
    if listed >= primitives + select(0u, atomicLoad(&ccd_atomic[1]), is_general(kind)) {
        return;
    }
    kernel_shapes = shapes_in(kind);
    let from_back = listed >= primitives;
    let slot = atomicLoad(&ccd_atomic[fast_at(listed - select(0u, primitives, from_back), from_back)]);
    let body = colliders[slot].body;
    var lost_to_statics = 0.0;
    var hit = 0u;
    // The stages share one loop, since FXC is slow to compile nested ones.
    var stage = STATICS;
    var place = select(NONE, 0u, params.statics != 0u);
    var end = poses[body];
    loop {
        let box = path_box(colliders[slot], previous[body], end);
        var found = NONE;
        if stage == KINEMATICS {
            found = next_kinematic(box, &place);
        } else {
            found = next_static(box, &place);
        }
        if found == NONE {
            stage++;
            if argument == 0u || stage > CARRIED_PATH || (stage == CARRIED_PATH && (hit == 0u || params.statics == 0u)) {
                break;
            }
            if stage == CARRIED_PATH {
                let obstacle = hit % CCD_STEP_UNIT;
                let before = carried(previous[body], previous[obstacle], poses[obstacle]);
                end = clamped(before, end, colliders[slot].center, 1.0 - lost_in(hit));
            }
            place = 0u;
            continue;
        }
        let other = side_at(found);
        let is_solid = (other.collider.flags & SENSOR) == 0u && may_touch(slot, found);
        let is_own = (kind_of_pair(other.collider.shape, colliders[slot].shape) >= CONVEX_PAIR) == (kind == GENERAL_PAIR);
        if (stage == STATICS && !is_own) || !is_solid || is_ignored(body, other.collider.body) {
            continue;
        }
        var start = previous[body];
        var turn = vec3f();
        if stage == KINEMATICS {
            let since = compose(other.pose.rotation, conjugate(previous[other.collider.body].rotation));
            turn = since.xyz * (2.0 * side_of(since.w));
            start = carried(start, previous[other.collider.body], other.pose);
        }
        if length(turn) > FAST_TURN {
            continue;
        }
        let lost = lost_fraction(kind, Side(slot, colliders[slot], start), end, other, turn);
        if lost > 0.0 && stage == KINEMATICS {
            hit = max(hit, u32(ceil(lost * CCD_STEPS)) * CCD_STEP_UNIT + other.collider.body);
        }
        hit = select(hit, 0u, lost > 0.0 && stage == CARRIED_PATH);
        lost_to_statics = select(lost_to_statics, max(lost_to_statics, lost), stage == STATICS);
    }
    // Positive floats sort in the same order as their bits.
    if lost_to_statics > 0.0 {
        atomicMax(&ccd_atomic[ccd_at(body)], bitcast<u32>(lost_to_statics));
    }
    if hit != 0u {
        atomicMax(&ccd_atomic[ccd_at(body) + 1u], hit);
    }
}

// The bounds of a collider's two paths: that of its own centre, and that of its body's centre of mass.
fn path_box(collider: Collider, before: Pose, after: Pose) -> Bounds {
    let paths = mat2x3f(shift_of(before, after, collider.position), shift_of(before, after, collider.center));
    let still = swept_box(collider, before, vec3f(), 0.0);
    return Bounds(still.low + min(min(paths[0], paths[1]), vec3f()), 0u, still.high + max(max(paths[0], paths[1]), vec3f()), 0u);
}

fn next_kinematic(box: Bounds, place: ptr<function, u32>) -> u32 {
    var found = NONE;
    for (; found == NONE && *place < params.kinematic_colliders; *place += 1u) {
        found = select(NONE, bounds[*place].collider, overlaps(box, bounds[*place]));
    }
    return found;
}

// Where a pose from the start of the step would now be, had it moved with a body that went from `before` to `after`.
fn carried(start: Pose, before: Pose, after: Pose) -> Pose {
    let local = rotate(conjugate(before.rotation), start.position - before.position);
    let rotation = compose(compose(after.rotation, conjugate(before.rotation)), start.rotation);
    return Pose(start.position + rounded(shift_of(before, after, local)), start.lost_turn, rotation);
}

// The fraction of its motion from `side.pose` to `end` that a collider cannot make, because of `other`, which has
// turned by `other_turn`.
fn lost_fraction(kind: u32, side: Side, end: Pose, other: Side, other_turn: vec3f) -> f32 {
    let collider = side.collider;
    let min_travel = (1.0 - CCD_CORE) * collider.inner;
    let straight = shift_of(side.pose, end, collider.center);
    let turned = shift_of(side.pose, end, collider.position);
    if max(square(straight), square(turned)) <= min_travel * min_travel {
        return 0.0;
    }
    var b = placed(side, vec3f());
    let turn = turn_between(side.pose.rotation, end.rotation);
    if turn * collider.size > min_travel {
        b = Placed(b.position, b.axes, vec3f(), b.inner, SPHERE, 0u, b.inner);
    }
    let center = rounded(other.pose.position - side.pose.position) - center_of(side);
    var lost = 0.0;
    for (var path = 0u; path <= u32(turn > FAST_TURN); path++) {
        let travel = select(turned, straight, path == 1u);
        let reach = 2.0 * (collider.size + length(travel));
        // A turning obstacle sees an arc, whose chord may cut in towards its axis. A hit that only the chord makes is none.
        let carry = shift_of(previous[collider.body], side.pose, collider.position);
        var sagitta = cross(other_turn, 2.0 * travel + carry) * 0.125;
        sagitta *= f32(dot(sagitta, cross(carry, other_turn)) > 0.0);
        var search = Search();
        if kind == GENERAL_PAIR {
            search = search_around(other, center, b, CCD_CORE, travel, 0.0);
        }
        lost = min(lost, TINY);
        // A primitive has one part. Both kinds share this call site, since FXC is slow to compile even dead code.
        loop {
            var part = 0u;
            if kind == GENERAL_PAIR {
                part = next_part(&search);
            }
            if part != NONE {
                let a = placed_part(kind, other, center, part, b.position, reach);
                let clear = clearance_near(a, b, travel, reach, margin_of(collider));
                // Heightfields stop nothing from below.
                let is_hit = dot(clear.xyz, up_of(other)) >= -LEAN && dot(clear.xyz, sagitta) <= min_travel;
                lost = max(lost, select(0.0, 1.0 - clear.w, is_hit));
            }
            if part == NONE || kind != GENERAL_PAIR {
                break;
            }
        }
    }
    return lost;
}

// The normal at one part of an obstacle, and the fraction of `travel` that `b` can make before it.
fn clearance_near(part: Placed, b: Placed, travel: vec3f, reach: f32, margin: f32) -> vec4f {
    let a = near(part, b.position, reach);
    if any(a.half < vec3f()) {
        return vec4f(0.0, 0.0, 0.0, 1.0);
    }
    return clearance(a, b, travel, margin);
}

fn lost_in(hit: u32) -> f32 {
    return f32(hit / CCD_STEP_UNIT) / CCD_STEPS;
}

// The pose after only `kept` of a body's motion.
fn clamped(before: Pose, after: Pose, center: vec3f, kept: f32) -> Pose {
    let nearer = after.rotation * side_of(dot(before.rotation, after.rotation));
    let rotation = normalize(mix(before.rotation, nearer, select(kept, 0.0, turn_between(before.rotation, after.rotation) > FAST_TURN)));
    let back = rotate(before.rotation, center) - rotate(rotation, center);
    return Pose(before.position + shift_of(before, after, center) * kept + rounded(back), before.lost_turn, rotation);
}

fn clamp_motion(slot: u32) {
    let hit = ccd[ccd_at(slot) + 1u];
    if (ccd[ccd_at(slot)] | hit) == 0u {
        return;
    }
    var before = previous[slot];
    var kept = 1.0 - bitcast<f32>(ccd[ccd_at(slot)]);
    if 1.0 - lost_in(hit) < kept {
        // No obstacle carries a body along a locked axis.
        let unlocked = carried(before, previous[hit % CCD_STEP_UNIT], poses_mut[hit % CCD_STEP_UNIT]);
        let rotation = select(before.rotation, unlocked.rotation, (bodies[slot].locks >> 3u) == 0u);
        let back = rotate(before.rotation, bodies[slot].center) - rotate(rotation, bodies[slot].center);
        before.position += rounded(shift_of(before, unlocked, bodies[slot].center) * free_axes(bodies[slot].locks) + back);
        before.rotation = rotation;
        kept = 1.0 - lost_in(hit);
    }
    let after = poses_mut[slot];
    let pose = clamped(before, after, bodies[slot].center, kept);
    poses_mut[slot] = pose;
    let damping = select(1.0, STUCK_LOSS, kept < STUCK);
    let drift = shift_of(previous[slot], before, bodies[slot].center) / params.time_step;
    velocities_mut[slot].angular = rotate(pose.rotation, rotate(conjugate(after.rotation), velocities_mut[slot].angular)) * damping;
    velocities_mut[slot].linear = velocities_mut[slot].linear * damping + drift * (1.0 - damping);
}
