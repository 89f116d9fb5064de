// Continuous collision detection (CCD) by motion clamping, in the finish phase. See the CPU version, `src/cpu/ccd/`, for
// the reasons.
//
// One cheap kernel marks the colliders that need a sweep. A second runs twice: against moving obstacles, and then against
// static ones. It has a smaller twin for worlds of boxes, spheres and capsules.

// The buffer `ccd` has a flag for any hit on a moving collider, a copy of the grid's levels, a mark for each moving
// collider, and each body's hits. The sweeps have no bindings to spare for the sources of those copies.
const ANY_HIT_AT = 0u;
const LEVELS_AT = 1u;
const MARKS_AT = LEVELS_AT + LEVELS + 1u;
const_assert MARKS_AT == CCD_HEADER;

// A mark is the collider's slot, and these. Its top four bits are the locks of translation, and one for any of rotation.
const MAY_TUNNEL = 1u << 24u;
const WAS_FAST = 1u << 25u;
const STRAYS = 1u << 26u;
const JOINTED = 1u << 27u;
const LOCKS_SHIFT = 28u;

fn ccd_load(at: u32) -> u32 {
    return atomicLoad(&ccd_atomic[at]);
}

// How far a collider can move before its core leaves its shape, m.
fn min_travel_of(collider: Collider) -> f32 {
    return (1.0 - CORE_SCALE) * collider.inner;
}

fn is_swept(slot: u32) -> bool {
    return colliders[slot].kind == DYNAMIC && (colliders[slot].flags & SENSOR) == 0u;
}

@compute @workgroup_size(WORKGROUP)
fn mark_fast_colliders(thread: Thread) {
    for (var level = 0u; index_of(thread) == 0u && level <= LEVELS; level++) {
        atomicStore(&ccd_atomic[LEVELS_AT + level], levels[level]);
    }
    if index_of(thread) >= status.colliders {
        return;
    }
    let planned = bounds[index_of(thread)];
    let collider = colliders[planned.collider];
    let start = previous[collider.body];
    let min_travel = min_travel_of(collider);
    let straight = shift_of(start, poses[collider.body], collider.center);
    let turned = shift_of(start, poses[collider.body], collider.position);
    var may_tunnel = max(square(straight), square(turned)) > min_travel * min_travel;
    if status.hidden_depth != 0u {
        may_tunnel |= published[collider.body].angular.x > min_travel;
    }
    let before = swept_box(collider, start, vec3f(), 0.0);
    let after = swept_box(collider, poses[collider.body], vec3f(), 0.0);
    let middle = start.position + rotate(start.rotation, collider.position);
    let travel = (planned.low - middle) + (planned.high - middle);
    let strays = max(distance(turned, travel), largest(max(planned.low - after.low, after.high - planned.high))) > min_travel;
    let was_fast = largest((planned.high - planned.low) - (before.high - before.low)) > min_travel + 2.0 * params.drop;
    let locks = min(bodies[collider.body].locks, (bodies[collider.body].locks & 7u) | 8u);
    let needs = MAY_TUNNEL * u32(may_tunnel) + WAS_FAST * u32(was_fast) + STRAYS * u32(strays);
    let is_live = is_swept(planned.collider) && planned.low.x <= planned.high.x;
    let mark = planned.collider + needs * u32(is_live) + JOINTED * u32(bodies[collider.body].jointed != 0u) + (locks << LOCKS_SHIFT);
    atomicStore(&ccd_atomic[MARKS_AT + index_of(thread)], mark);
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

fn sweep(kind: u32, index: u32) {
    if index >= status.colliders {
        return;
    }
    kernel_shapes = shapes_in(kind);
    let mark = ccd_load(MARKS_AT + index);
    let slot = mark % MAY_TUNNEL;
    let moves = argument == MOVING_OBSTACLES;
    var carry = Hit();
    if !moves && ccd_load(ANY_HIT_AT) != 0u && is_swept(slot) {
        let at = hits_at(colliders[slot].body);
        carry = moving_hit(vec2u(ccd_load(at + 1u), ccd_load(at + 2u)), (mark & JOINTED) != 0u);
    }
    let reasons = select(MAY_TUNNEL, STRAYS + (MAY_TUNNEL + WAS_FAST) * min(params.kinematic_colliders, 1u), moves);
    if (mark & reasons) == 0u && carry.lost == 0.0 {
        return;
    }
    let body = colliders[slot].body;
    var end = poses[body];
    var box = path_box(colliders[slot], previous[body], end);
    if moves {
        let after = swept_box(colliders[slot], end, vec3f(), 0.0);
        box = Bounds(min(box.low, after.low), 0u, max(box.high, after.high), 0u);
    }
    var search = obstacles_in(box);
    // A body that a moving obstacle carries along, or that slides, takes a second round. One loop does both, as FXC is slow
    // on nested ones.
    var is_again = false;
    var worst = vec4f();
    loop {
        let found = next_obstacle(box, &search);
        // Only the residual of `end` changes, so that its position need not stay in registers.
        end.position = poses[reloaded(body)].position;
        if found == NONE {
            if is_again || (carry.lost == 0.0 && worst.w == 0.0) {
                break;
            }
            if carry.lost > 0.0 {
                let unlocked = carried(previous[body], previous[carry.obstacle], poses[carry.obstacle]);
                let before = within_locks(previous[body], unlocked, colliders[slot].center, mark >> LOCKS_SHIFT);
                let after = clamped(before, end, colliders[slot].center, 1.0 - carry.lost);
                end.residual += offset_between(end, after);
                end.rotation = after.rotation;
            } else {
                // Reload the start, since the sweep has no registers to spare for it.
                let closing = -dot(shift_of(previous[reloaded(body)], end, colliders[reloaded(slot)].center), worst.xyz);
                let back = worst.xyz * (closing * worst.w) * free_axes(mark >> LOCKS_SHIFT);
                end.residual += back;
                atomicAdd(&ccd_atomic[hits_at(body) + 3u], 1u);
                atomicStore(&ccd_atomic[hits_at(body) + 4u], bitcast<u32>(back.x));
                atomicStore(&ccd_atomic[hits_at(body) + 5u], bitcast<u32>(back.y));
                atomicStore(&ccd_atomic[hits_at(body) + 6u], bitcast<u32>(back.z));
            }
            box = path_box(colliders[reloaded(slot)], previous[reloaded(body)], end);
            search.place = 0u;
            is_again = true;
            continue;
        }
        let is_dynamic = colliders[found].kind == DYNAMIC;
        let is_solid = (colliders[found].flags & SENSOR) == 0u && may_touch(slot, found) && min(colliders[slot].max_impulse, colliders[found].max_impulse) >= HUGE;
        if (is_dynamic && (mark & STRAYS) == 0u) || !is_solid || is_ignored(body, colliders[found].body) {
            continue;
        }
        let is_larger = is_dynamic && reach_of(colliders[slot]) >= reach_of(colliders[found]);
        let small = select(slot, found, is_larger);
        let other = side_at(select(found, slot, is_larger));
        let rank = dot(vec4u(vec4f(reach_of(colliders[other.slot])) >= (MIN_OBSTACLE_SIZE * vec4f(1.0, 3.0, 9.0, 27.0)) * reach_of(colliders[small])), vec4u(1u));
        var start = previous[colliders[small].body];
        var stop = end;
        var turn = vec3f();
        if moves {
            let since = compose(other.pose.rotation, conjugate(previous[other.collider.body].rotation));
            turn = since.xyz * (2.0 * side_of(since.w));
            start = carried(start, previous[other.collider.body], other.pose);
            stop = poses[colliders[small].body];
        }
        // A body that cannot reach the middle of a dynamic obstacle comes out on the side where it went in.
        let is_far = max(length(shift_of(start, stop, colliders[small].position)), colliders[small].size) > other.collider.inner;
        if length(turn) > FAST_TURN || (is_dynamic && (rank == 0u || !is_far)) {
            continue;
        }
        let is_jointed = !moves && (mark & JOINTED) != 0u;
        let loss = loss_to(kind, Side(small, colliders[small], start), stop, other, turn, is_jointed);
        let lost = loss.w;
        if lost > 0.0 && moves {
            let steps = select(u32(ceil(lost * CCD_STEPS)), u32(ceil(lost * f32(RANKED_STEPS))) + (rank - 1u) * (RANKED_STEPS + 1u), is_dynamic);
            atomicMax(&ccd_atomic[hits_at(colliders[small].body) + 1u + u32(is_dynamic)], steps * CCD_STEP_UNIT + other.collider.body);
            atomicStore(&ccd_atomic[ANY_HIT_AT], 1u);
        } else if lost > 0.0 && is_again && carry.lost == 0.0 {
            atomicAdd(&ccd_atomic[hits_at(body) + 3u], 1u);
        } else if lost > 0.0 {
            let is_tied = lost == worst.w && dot(loss.xyz - worst.xyz, HIT_ORDER) > 0.0;
            worst = select(worst, loss, is_jointed && (lost > worst.w || is_tied));
            // Positive floats sort in the same order as their bits.
            atomicMax(&ccd_atomic[hits_at(body)], bitcast<u32>(select(lost, 1.0, is_again)));
        }
    }
}

// The bounds of a collider's two paths: that of its own centre, and that of its body's centre of mass.
fn path_box(collider: Collider, before: Pose, after: Pose) -> Bounds {
    let paths = mat2x3f(shift_of(before, after, collider.position), shift_of(before, after, collider.center));
    let still = swept_box(collider, before, vec3f(), 0.0);
    return Bounds(still.low + min(min(paths[0], paths[1]), vec3f()), 0u, still.high + max(max(paths[0], paths[1]), vec3f()), 0u);
}

// The normal of `other`, which has turned by `other_turn`, and the fraction of its motion from `side.pose` to `end` that a
// collider loses to it.
fn loss_to(kind: u32, side: Side, end: Pose, other: Side, other_turn: vec3f, is_jointed: bool) -> vec4f {
    let collider = side.collider;
    let min_travel = min_travel_of(collider);
    let straight = shift_of(side.pose, end, collider.center);
    let turned = shift_of(side.pose, end, collider.position);
    var b = placed(side, vec3f());
    let turn = turn_between(side.pose.rotation, end.rotation);
    if turn * collider.size > min_travel {
        b = Placed(b.position, b.axes, vec3f(), b.inner, SPHERE, 0u, b.inner);
    }
    let center = offset_of(side, other);
    // `b` is near the origin, so it can take the residual, which then needs no registers.
    b.position -= center[1];
    let carry = shift_of(previous[collider.body], side.pose, collider.position);
    var worst = vec4f();
    for (var path = 0u; path <= u32(turn > FAST_TURN); path++) {
        let travel = select(turned, straight, path == 1u);
        let reach = 2.0 * (collider.size + length(travel));
        // A turning obstacle sees an arc, whose chord may cut in towards its axis. A hit that only the chord makes is none.
        let outwards = cross(carry, other_turn);
        var sagitta = cross(other_turn, 2.0 * travel + carry) * 0.125;
        sagitta *= f32(dot(sagitta, outwards) > 0.0);
        var search = Search();
        if kind == GENERAL_PAIR {
            search = search_around(other, center[0], b, CORE_SCALE, travel, 0.0);
        }
        worst.w = min(worst.w, TINY);
        // A primitive has one part. Both kinds share this call site, since FXC is slow to compile even dead code.
        loop {
            var part = 0u;
            if kind == GENERAL_PAIR {
                part = next_part(&search);
            }
            if part != NONE {
                let a = placed_part(kind, other, mat2x3f(center[0], vec3f()), part, b.position, reach);
                let clear = clearance_near(a, b, travel, reach, collider.margin, is_jointed);
                let is_chord = dot(clear.xyz, sagitta) > min_travel && dot(clear.xyz, outwards) > 0.0;
                // Heightfields stop nothing from below.
                let is_hit = dot(clear.xyz, up_of(other)) >= -ANGULAR_SLOP && !is_chord
                    && blocks(colliders[reloaded(other.slot)].one_way, poses[reloaded(other.collider.body)].rotation, clear.xyz)
                    && blocks(colliders[reloaded(side.slot)].one_way, side.pose.rotation, -clear.xyz);
                worst = select(worst, vec4f(clear.xyz, 1.0 - clear.w), is_hit && 1.0 - clear.w > worst.w);
            }
            if part == NONE || kind != GENERAL_PAIR {
                break;
            }
        }
    }
    return worst;
}

// The normal at one part of an obstacle, and the fraction of `travel` that `b` can make before it.
fn clearance_near(part: Placed, b: Placed, travel: vec3f, reach: f32, margin: f32, is_jointed: bool) -> vec4f {
    let a = near(part, b.position, reach);
    if any(a.half < vec3f()) {
        return vec4f(0.0, 0.0, 0.0, 1.0);
    }
    return clearance(a, b, travel, margin, is_jointed);
}
