// Stops fast bodies at static and slow kinematic colliders, in the finish phase. `src/cpu/halt.rs` is its twin, and gives the reasons.

// How far a point of a body has moved in this step.
fn shift_of(before: Pose, after: Pose, point: vec3f) -> vec3f {
    return (after.position - before.position) + (rotate(after.rotation, point) - rotate(before.rotation, point));
}

@compute @workgroup_size(WORKGROUP)
fn find_halts(thread: Thread) {
    if index_of(thread) >= status.colliders {
        return;
    }
    let slot = bounds[index_of(thread)].collider;
    let collider = colliders[slot];
    let side = Side(slot, collider, previous[collider.body]);
    let straight = shift_of(side.pose, poses[collider.body], collider.center);
    let turned = shift_of(side.pose, poses[collider.body], collider.position);
    let least = (1.0 - CORE) * collider.inner;
    if max(square(straight), square(turned)) <= least * least || collider.kind != DYNAMIC || (collider.flags & SENSOR) != 0u {
        return;
    }
    var b = placed(side, vec3f());
    let turn = turn_between(side.pose.rotation, poses[collider.body].rotation);
    if turn * collider.size > least {
        b = Placed(b.position, b.axes, vec3f(), b.inner, SPHERE, 0u, b.inner);
    }
    var lost = 0.0;
    for (var path = 0u; path <= u32(turn > WHIRL); path++) {
        lost = max(min(lost, TINY), 1.0 - free_share(side, b, select(turned, straight, path == 1u)));
    }
    if lost > 0.0 {
        // Positive floats order as their bits do.
        atomicMax(&halts_atomic[collider.body], bitcast<u32>(lost));
    }
}

// The next static collider in a box, and after those the next kinematic one that hardly moves at this side's body.
fn next_wall(side: Side, box: Bounds, places: ptr<function, vec2u>) -> u32 {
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
        let is_slow = length(shift_of(previous[other.collider.body], other.pose, here)) <= (1.0 - CORE) * side.collider.inner;
        if is_slow {
            return other.slot;
        }
    }
    return fixed;
}

fn free_share(side: Side, b: Placed, travel: vec3f) -> f32 {
    let box = swept_box(side.collider, side.pose, travel, 0.0);
    let reach = 2.0 * (side.collider.size + length(travel));
    var free = 1.0;
    var places = vec2u(select(NONE, 0u, params.statics != 0u), 0u);
    for (var found = next_wall(side, box, &places); found != NONE; found = next_wall(side, box, &places)) {
        let other = side_at(found);
        let is_solid = (other.collider.flags & SENSOR) == 0u && may_touch(side.slot, found);
        if !is_solid || is_ignored(side.collider.body, other.collider.body) {
            continue;
        }
        let center = (other.pose.position - side.pose.position) - center_of(side);
        var search = search_around(other, center, b, CORE, travel, 0.0);
        for (var part = next_part(&search); part != NONE; part = next_part(&search)) {
            let a = near(placed_part(other, center, part, b.position, reach), b.position, reach);
            if all(a.half >= vec3f()) {
                let clear = clearance(a, b, travel, margin_of(side.collider));
                free = select(free, min(free, clear.w), dot(clear.xyz, up_of(other)) >= -LEAN);
            }
        }
    }
    return free;
}

@compute @workgroup_size(WORKGROUP)
fn halt_bodies(thread: Thread) {
    if index_of(thread) >= status.bodies || halts_mut[moving_bodies[index_of(thread)]] == 0u {
        return;
    }
    let slot = moving_bodies[index_of(thread)];
    let before = previous[slot];
    let after = poses_mut[slot];
    let center = bodies[slot].center;
    let kept = 1.0 - bitcast<f32>(halts_mut[slot]);
    halts_mut[slot] = 0u;
    let nearer = after.rotation * side_of(dot(before.rotation, after.rotation));
    let rotation = normalize(mix(before.rotation, nearer, select(kept, 0.0, turn_between(before.rotation, after.rotation) > WHIRL)));
    let back = rotate(before.rotation, center) - rotate(rotation, center);
    poses_mut[slot] = Pose(before.position + shift_of(before, after, center) * kept + back, before.lost_turn, rotation);
    let share = select(1.0, STUCK_LOSS, kept < STUCK);
    velocities_mut[slot].angular = rotate(rotation, rotate(conjugate(after.rotation), velocities_mut[slot].angular)) * share;
    velocities_mut[slot].linear *= share;
}
