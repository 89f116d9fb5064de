// Stops fast bodies at the statics, in the finish phase. `src/cpu/halt.rs` is its twin, and gives the reasons.
//
// The share of its travel that a body loses goes into the spare word of its displacement.

@compute @workgroup_size(WORKGROUP)
fn halt_bodies(thread: Thread) {
    if index_of(thread) >= status.colliders {
        return;
    }
    let slot = moving_colliders[index_of(thread)];
    let moved = 4u * mover_at(colliders[slot].body, MOVED);
    let bits = vec4u(atomicLoad(&movers_atomic[moved]), atomicLoad(&movers_atomic[moved + 1u]), atomicLoad(&movers_atomic[moved + 2u]), 0u);
    let travel = limit(sound(floats(bits)).xyz, MAX_SPEED * params.time_step);
    if length(travel) <= (1.0 - CORE) * colliders[slot].inner || colliders[slot].kind != DYNAMIC || (colliders[slot].flags & SENSOR) != 0u {
        return;
    }
    let side = side_at(slot);
    let b = placed(side, vec3f());
    let box = swept_box(side.collider, side.pose, travel, 0.0);
    var core = b;
    core.half *= CORE;
    core.radius *= CORE;
    let reach = 2.0 * (side.collider.size + length(travel));
    var free = 1.0;
    var place = 0u;
    for (var found = next_static(box, &place); found != NONE; found = next_static(box, &place)) {
        let other = side_at(found);
        if (other.collider.flags & SENSOR) != 0u || !may_touch(slot, found) || is_ignored(side.collider.body, other.collider.body) {
            continue;
        }
        let center = (other.pose.position - side.pose.position) - center_of(side);
        var search = search_around(other, center, core, travel, 0.0);
        for (var part = next_part(&search); part != NONE; part = next_part(&search)) {
            let a = near(placed_part(other, center, part, b.position, reach), b.position, reach);
            if all(a.half >= vec3f()) {
                let clear = clearance(a, b, travel, margin_of(side.collider));
                free = select(free, min(free, clear.w), dot(clear.xyz, up_of(other)) >= -LEAN);
            }
        }
    }
    // Positive floats order as their bits do.
    atomicMax(&movers_atomic[moved + 3u], bitcast<u32>(1.0 - free));
}
