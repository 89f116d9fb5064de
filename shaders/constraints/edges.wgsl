// The ties of a step: which wake an island, which are solved, and which break. `src/cpu/constraints/mod.rs` is its twin.
//
// Each slot of a joint is a tie, and after those each slot of a wheel. As constraints they follow the contacts. Their
// strains and treads are drafted first, and stored only once the step is sure.

fn holds(slot: u32) -> bool {
    let generation = joints[slot].generation;
    return generation != 0u && (joint_caches[slot].generation != generation || joint_caches[slot].broken == 0u);
}

// What still holds of the strain that a joint's slot has.
fn joint_cache_of(slot: u32) -> JointCache {
    let kept = joint_caches[slot];
    let is_own = kept.generation == joints[slot].generation;
    if is_own && kept.revision == joints[slot].revision {
        return kept;
    }
    var fresh = JointCache();
    fresh.twist = select(joints[slot].first_twist, kept.twist, is_own);
    fresh.broken = select(0u, kept.broken, is_own);
    fresh.generation = joints[slot].generation;
    fresh.revision = joints[slot].revision;
    return fresh;
}

// Marks the ignored pairs whose joints have broken. It follows from the lasting state, so it may come before the gates.
fn lift_ignored(entry: u32) {
    if status.running != 0u && entry < params.ignored && ignored_mut[entry].z != NONE {
        ignored_mut[entry].w = u32(!holds(ignored_mut[entry].z));
    }
}

// Both are `NONE` unless it holds.
fn bodies_of_edge(edge: u32) -> vec2u {
    if edge < params.joints {
        return select(vec2u(NONE), vec2u(joints[edge].body_a, joints[edge].body_b), holds(edge));
    }
    let slot = edge - params.joints;
    return select(vec2u(NONE), vec2u(pending_wheel_contacts[slot].ground, wheels[slot].body), wheels[slot].generation != 0u);
}

// A wheel's last ground counts too, for a support that has gone.
@compute @workgroup_size(WORKGROUP)
fn wake_by_edges(thread: Thread) {
    let edge = index_of(thread);
    if edge >= status.edges {
        return;
    }
    let ends = bodies_of_edge(edge);
    if ends.x != NONE {
        request_wake(ends.x, ends.y, 0u);
    }
    if edge >= params.joints && ends.y != NONE && wheel_contact_of(edge - params.joints).ground != NONE {
        request_wake(wheel_contacts[edge - params.joints].ground, ends.y, 0u);
    }
}

fn is_moved(body: u32) -> bool {
    return body != NONE && bodies[body].kind == DYNAMIC && is_awake(body);
}

fn creeps(ends: vec2u) -> bool {
    var a = Velocity();
    if ends.x != NONE {
        a = velocities[ends.x];
    }
    return max(distance(a.linear, velocities[ends.y].linear), distance(a.angular, velocities[ends.y].angular)) > CREEP_SPEED;
}

@compute @workgroup_size(WORKGROUP)
fn list_edges(thread: Thread) {
    let edge = index_of(thread);
    if edge >= status.edges {
        return;
    }
    let ends = bodies_of_edge(edge);
    var runs = false;
    if edge < params.joints {
        runs = (joints[edge].rows & MOTOR_RUNNING) != 0u || ((joints[edge].rows & HAS_SPRING) != 0u && ends.y != NONE && creeps(ends));
    } else {
        let slot = edge - params.joints;
        runs = abs(wheels[slot].drive) > wheels[slot].brake || any(pending_wheel_contacts[slot].surface != vec3f());
    }
    let is_live = (is_moved(ends.x) || is_moved(ends.y)) && !is_disabled(ends.x) && !is_disabled(ends.y);
    edges_mut[edge] = JointEdge(select(vec2u(NONE), ends, is_live), u32(runs), 0u);
}

// `argument` is `GET_READY` in the prepare phase, one in the first substep, and zero in the others.
@compute @workgroup_size(WORKGROUP)
fn edge_pass(thread: Thread) {
    let edge = index_of(thread);
    if edge >= status.edges {
        return;
    }
    if edge < params.joints {
        joint_pass(edge, argument != GET_READY);
    } else {
        wheel_pass(edge - params.joints);
    }
}

@compute @workgroup_size(WORKGROUP)
fn cache_edges(thread: Thread) {
    let edge = index_of(thread);
    if edge >= status.edges {
        return;
    }
    let is_live = edges[edge].bodies.y != NONE;
    if edge < params.joints {
        var cache = joint_cache_of(edge);
        if is_live {
            cache = joint_cache_after(edge, cache);
        }
        pending_joint_caches_mut[edge] = cache;
    } else if is_live {
        cache_wheel(edge - params.joints);
    }
}

@compute @workgroup_size(WORKGROUP)
fn break_joints(thread: Thread) {
    let slot = index_of(thread);
    if slot >= min(status.edges, params.joints) || edges_mut[slot].bodies.y == NONE {
        return;
    }
    let cache = pending_joint_caches_mut[slot];
    if length(cache.force) <= joints[slot].break_force && length(cache.torque) <= joints[slot].break_torque {
        return;
    }
    pending_joint_caches_mut[slot].broken = 1u;
    edges_mut[slot].runs = 1u;
    add_break_event(slot, cache);
}

fn store_cache(edge: u32) {
    if edge < min(status.edges, params.joints) {
        joint_caches_mut[edge] = pending_joint_caches[edge];
    } else if edge < status.edges {
        wheel_contacts_mut[edge - params.joints] = pending_wheel_contacts[edge - params.joints];
    }
}
