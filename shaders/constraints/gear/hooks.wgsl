// The gears' hooks for the generated kernels. The CPU version, `src/cpu/constraints/gear/mod.rs`, gives the reasons.

fn gear_holds(slot: u32) -> bool {
    return gears[slot].generation != 0u && holds(gears[slot].first.joint) && holds(gears[slot].second.joint);
}

// Sides `a` and `b` of the first joint, and then of the second.
fn gear_bodies(slot: u32) -> vec4u {
    return vec4u(gears[slot].first.body_a, gears[slot].first.body_b, gears[slot].second.body_a, gears[slot].second.body_b);
}

// The part of the slot's old cache that is still valid for its gear.
fn gear_cache_of(slot: u32) -> GearCache {
    var cache = gear_caches[slot];
    if cache.generation != gears[slot].generation {
        cache = GearCache();
    }
    if cache.revision != gears[slot].revision {
        cache.force = 0.0;
        cache.mean_force = 0.0;
    }
    cache.generation = gears[slot].generation;
    cache.revision = gears[slot].revision;
    return cache;
}

fn gear_wake(slot: u32) {
    let ends = gear_bodies(slot);
    for (var i = 0u; i < 4u && gear_holds(slot); i++) {
        // Only a joint's side `a` can be the world.
        let pair = vec2u(select(ends.x, ends.y, i % 2u == 1u), select(ends.z, ends.w, i >= 2u));
        wake_by_edge(select(pair, vec2u(NONE), pair.y == NONE));
    }
}

fn has_mass(body: u32) -> bool {
    return body != NONE && bodies[body].kind == DYNAMIC;
}

// The joint's body at which the bridge edge ends: side `b`, unless `a` is of a freer kind.
fn bridge_end(ends: vec2u) -> u32 {
    return select(ends.y, ends.x, ends.x != NONE && bodies[ends.x].kind > bodies[ends.y].kind);
}

// A joint with no dynamic body has an edge too, since its bodies must take the gear's substeps.
fn list_gear_side(edge: u32, ends: vec2u) {
    edges_mut[edge] = JointEdge(ends, 0u, 0.0);
}

fn drives_gear(body: u32) -> bool {
    return body != NONE && !has_mass(body) && any((velocities[body].linear != vec3f()) | (velocities[body].angular != vec3f()));
}

fn gear_list(slot: u32) {
    var ends = gear_bodies(slot);
    if !gear_holds(slot) || is_disabled(ends.x) || is_disabled(ends.y) || is_disabled(ends.z) || is_disabled(ends.w) {
        ends = vec4u(NONE);
    }
    let bridge = vec2u(bridge_end(ends.xy), bridge_end(ends.zw));
    ends = select(vec4u(NONE), ends, is_moved(bridge.x) || is_moved(bridge.y));
    list_gear_side(gear_edge(slot), ends.xy);
    list_gear_side(gear_edge(slot) + 1u, ends.zw);
    list_edge(gear_edge(slot) + GEAR_BRIDGE, bridge, drives_gear(ends.x) || drives_gear(ends.y) || drives_gear(ends.z) || drives_gear(ends.w));
}

fn gear_cache(slot: u32) {
    var cache = gear_cache_of(slot);
    if gear_rows[slot].is_live != 0u {
        refinement = gear_rows[slot].refinement;
        let state = sanitize(vec4f(gear_rows[slot].positions, gear_rows[slot].error, gear_rows[slot].impulse * substeps_per_second()));
        let mean_force = sanitize(vec4f(gear_rows[slot].total / params.time_step)).x;
        cache = GearCache(state.xy, state.z, state.w, mean_force, 1u, cache.generation, cache.revision);
    }
    pending_gear_caches_mut[slot] = cache;
}

fn gear_force(slot: u32) {
    write_impulses(edge_rows(gear_edge(slot) + GEAR_BRIDGE), write_gear_force(slot, 0u), write_gear_force(slot, 1u));
}

// Writes the force on one joint's bodies. Returns what its end of the bridge carries instead, if the joint has no rows.
fn write_gear_force(slot: u32, i: u32) -> Spatial {
    let a = gear_rows[slot].ends[2u * i];
    let gap = gear_rows[slot].gaps[i];
    let size = gear_rows[slot].total / params.time_step * select(1.0, -gear_rows[slot].ratio, i == 0u);
    let along = gear_axis(u32(gap.w), a.frame, gap.xyz) * size;
    let turns = f32(u32(gap.w) == GEAR_ANGLE);
    let load = Six(along * (1.0 - turns), along * turns);
    let arms = mat2x3f(a.arm + gap.xyz, gear_rows[slot].ends[2u * i + 1u].arm);
    write_edge_force(gear_edge(slot) + i, arms[0], arms[1], load);

    let ends = edges[gear_edge(slot) + i].bodies;
    let bridge = edges[gear_edge(slot) + GEAR_BRIDGE].bodies;
    let body = select(bridge.x, bridge.y, i == 1u);
    let is_first = body == ends.x;
    let is_bridged = all(edge_rows(gear_edge(slot) + i) == vec2u(NONE)) && is_grouped(ends.x) != is_grouped(ends.y);
    let own = load * select(0.0, select(1.0, -1.0, is_first), is_bridged);
    let arm = select(arms[1], arms[0], is_first) - shift_in_group(body);
    return Spatial(own[0], member_mark(body), own[1] + cross(arm, own[0]), 0.0);
}

fn gear_store(slot: u32) {
    gear_caches_mut[slot] = pending_gear_caches[slot];
}
