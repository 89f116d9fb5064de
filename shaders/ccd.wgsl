// Continuous collision detection (CCD) by motion clamping, in the finish phase: stops fast bodies at static and slow
// kinematic colliders. See the CPU version, `src/cpu/ccd.rs`, for the reasons.
//
// One cheap kernel lists the fast colliders: primitives from the front of the list, other shapes from the back. A
// second sweeps primitives against primitives, and a third all other pairs. Each body loses the largest fraction of its
// motion that any obstacle demands.

// The displacement of a body-space point in this step.
fn shift_of(before: Pose, after: Pose, point: vec3f) -> vec3f {
    return rounded(after.position - before.position) + (rotate(after.rotation, point) - rotate(before.rotation, point));
}

fn fast_at(index: u32, from_back: bool) -> u32 {
    return FAST_COUNTS + place_from_end(index, params.moving_colliders, from_back);
}

fn ccd_at(body: u32) -> u32 {
    return FAST_COUNTS + params.moving_colliders + body;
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
    if max(square(straight), square(turned)) > min_travel * min_travel && collider.kind == DYNAMIC && (collider.flags & SENSOR) == 0u {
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
    let collider = colliders[slot];
    let side = Side(slot, collider, previous[collider.body]);
    var b = placed(side, vec3f());
    let turn = turn_between(side.pose.rotation, poses[collider.body].rotation);
    if turn * collider.size > (1.0 - CCD_CORE) * collider.inner {
        b = Placed(b.position, b.axes, vec3f(), b.inner, SPHERE, 0u, b.inner);
    }
    var lost = 0.0;
    for (var path = 0u; path <= u32(turn > FAST_TURN); path++) {
        let travel = shift_of(side.pose, poses[collider.body], select(collider.position, collider.center, path == 1u));
        lost = max(min(lost, TINY), 1.0 - free_fraction(kind, side, b, travel));
    }
    if lost > 0.0 {
        // Positive floats sort in the same order as their bits.
        atomicMax(&ccd_atomic[ccd_at(collider.body)], bitcast<u32>(lost));
    }
}

// The next static collider that overlaps `box`, and after those the next kinematic one that barely moves near `side`.
fn next_obstacle(side: Side, box: Bounds, places: ptr<function, vec2u>) -> u32 {
    var place = places.x;
    let fixed = next_static(box, &place);
    places.x = place;
    while fixed == NONE && places.y < params.kinematic_colliders {
        let swept = bounds[places.y];
        places.y++;
        if !overlaps(box, swept) {
            continue;
        }
        let other = side_at(swept.collider);
        let here = rotate(conjugate(other.pose.rotation), side.pose.position - other.pose.position);
        let is_slow = length(shift_of(previous[other.collider.body], other.pose, here)) <= (1.0 - CCD_CORE) * side.collider.inner;
        if is_slow {
            return other.slot;
        }
    }
    return fixed;
}

fn free_fraction(kind: u32, side: Side, b: Placed, travel: vec3f) -> f32 {
    let box = swept_box(side.collider, side.pose, travel, 0.0);
    let reach = 2.0 * (side.collider.size + length(travel));
    let margin = margin_of(side.collider);
    var free = 1.0;
    var places = vec2u(select(NONE, 0u, params.statics != 0u), 0u);
    for (var found = next_obstacle(side, box, &places); found != NONE; found = next_obstacle(side, box, &places)) {
        let other = side_at(found);
        let is_solid = (other.collider.flags & SENSOR) == 0u && may_touch(side.slot, found);
        let is_own = (kind_of_pair(other.collider.shape, side.collider.shape) >= CONVEX_PAIR) == (kind == GENERAL_PAIR);
        if !is_own || !is_solid || is_ignored(side.collider.body, other.collider.body) {
            continue;
        }
        let center = rounded(other.pose.position - side.pose.position) - center_of(side);
        var search = Search();
        if kind == GENERAL_PAIR {
            search = search_around(other, center, b, CCD_CORE, travel, 0.0);
        }
        // A primitive has one part. Both kinds share this call site, since FXC is slow to compile even dead code.
        loop {
            var part = 0u;
            if kind == GENERAL_PAIR {
                part = next_part(&search);
            }
            if part != NONE {
                free = min(free, fraction_before(placed_part(kind, other, center, part, b.position, reach), up_of(other), b, travel, reach, margin));
            }
            if part == NONE || kind != GENERAL_PAIR {
                break;
            }
        }
    }
    return free;
}

// The fraction of `travel` that `b` can make before one part of an obstacle. Heightfields stop nothing from below.
fn fraction_before(part: Placed, up: vec3f, b: Placed, travel: vec3f, reach: f32, margin: f32) -> f32 {
    let a = near(part, b.position, reach);
    if any(a.half < vec3f()) {
        return 1.0;
    }
    let clear = clearance(a, b, travel, margin);
    return select(1.0, clear.w, dot(clear.xyz, up) >= -LEAN);
}

fn clamp_motion(slot: u32) {
    if ccd[ccd_at(slot)] == 0u {
        return;
    }
    let before = previous[slot];
    let after = poses_mut[slot];
    let center = bodies[slot].center;
    let kept = 1.0 - bitcast<f32>(ccd[ccd_at(slot)]);
    let nearer = after.rotation * side_of(dot(before.rotation, after.rotation));
    let rotation = normalize(mix(before.rotation, nearer, select(kept, 0.0, turn_between(before.rotation, after.rotation) > FAST_TURN)));
    let back = rotate(before.rotation, center) - rotate(rotation, center);
    poses_mut[slot] = Pose(before.position + shift_of(before, after, center) * kept + rounded(back), before.lost_turn, rotation);
    let damping = select(1.0, STUCK_LOSS, kept < STUCK);
    velocities_mut[slot].angular = rotate(rotation, rotate(conjugate(after.rotation), velocities_mut[slot].angular)) * damping;
    velocities_mut[slot].linear *= damping;
}
