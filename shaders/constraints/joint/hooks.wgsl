// The joints' hooks for the generated kernels, and joint breaking. CPU version: `src/cpu/constraints/joint/mod.rs`.

fn holds(slot: u32) -> bool {
    let generation = joints[slot].generation;
    let is_broken = joint_caches[slot].generation == generation && joint_caches[slot].broken != 0u;
    return generation != 0u && joints[slot].rows != NO_ROWS && !is_broken;
}

// The part of the slot's old cache that is still valid for its joint.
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

// Marks the ignored pairs whose joints have broken. It reads only stored state, so it may precede the capacity checks.
fn lift_ignored(entry: u32) {
    if status.running != 0u && entry < params.ignored && ignored_mut[entry].z != NONE {
        ignored_mut[entry].w = u32(!holds(ignored_mut[entry].z));
    }
}

fn creeps(ends: vec2u) -> bool {
    var a = Velocity();
    if ends.x != NONE {
        a = velocities[ends.x];
    }
    return max(distance(a.linear, velocities[ends.y].linear), distance(a.angular, velocities[ends.y].angular)) > CREEP_SPEED;
}

// The joint's bodies. Both are `NONE` if it is broken or disabled, or the slot is free.
fn joint_bodies(slot: u32) -> vec2u {
    return select(vec2u(NONE), vec2u(joints[slot].body_a, joints[slot].body_b), holds(slot));
}

fn joint_wake(slot: u32) {
    wake_by_edge(joint_bodies(slot));
}

fn joint_list(slot: u32) {
    let ends = joint_bodies(slot);
    let bits = joints[slot].rows;
    list_edge(joint_edge(slot), ends, (bits & MOTOR_RUNNING) != 0u || ((bits & HAS_SPRING) != 0u && ends.y != NONE && creeps(ends)));
}

fn joint_solve(slot: u32) {
    joint_pass(slot, pass_mode() != WARM_START);
}

fn joint_cache(slot: u32) {
    var cache = joint_cache_of(slot);
    if is_listed(joint_edge(slot)) {
        cache = joint_cache_after(slot, cache);
    }
    pending_joint_caches_mut[slot] = cache;
}

fn joint_force(slot: u32) {
    let load = Six(joint_rows[slot].impulse, joint_rows[slot].angular_impulse) * (1.0 / params.time_step);
    write_edge_force(joint_edge(slot), joint_rows[slot].arm_a + joint_rows[slot].gap, joint_rows[slot].arm_b, load);
}

fn joint_store(slot: u32) {
    joint_caches_mut[slot] = pending_joint_caches[slot];
}

@compute @workgroup_size(WORKGROUP)
fn break_joints(thread: Thread) {
    let slot = index_of(thread);
    if !is_joint(slot) || edges_mut[joint_edge(slot)].bodies.y == NONE {
        return;
    }
    let cache = pending_joint_caches_mut[slot];
    // A merged weld's reaction is its warm start, should it be solved as a joint in the next step.
    if all(edge_rows(joint_edge(slot)) == vec2u(NONE)) {
        let frame = compose(poses[joints[slot].body_b].rotation, joints[slot].frame_b);
        pending_joint_caches_mut[slot].limits = array(vec4f(cache.force, 0.0), vec4f(rotate(conjugate(frame), cache.torque), 0.0));
    }
    if !any(vec2f(length(cache.force), length(cache.torque)) - cache.error > strength_of(slot)) {
        return;
    }
    pending_joint_caches_mut[slot].broken = 1u;
    edges_mut[joint_edge(slot)].runs = 1u;
    add_break_event(slot, cache);
}
