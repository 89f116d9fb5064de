// Disables bodies that blow up or leave the coordinate range. The CPU version is `src/cpu/faults.rs`.
//
// A blow-up stops its job at the last capacity check. The first bodies to blow up are disabled, and the job is resent.

fn is_sound(v: vec3f) -> bool {
    return all(is_within(vec4u(bitcast<vec3u>(v), 0u), BLOWUP_SPEED));
}

fn failed(cause: u32) -> Velocity {
    return Velocity(vec3f(), -f32(cause), vec3f(), stamp(status.steps));
}

// Zero unless the body blew up. Earlier blow-ups rank higher, and then bodies with more inverse mass at their surface.
fn blowup_rank_of(body: u32) -> u32 {
    let carrier = u32(carrier_of(body, 0u).w);
    let linear = solver_bodies[body_at(carrier, VELOCITY)];
    let angular = solver_bodies[body_at(carrier, VELOCITY + 1u)];
    if is_sound(linear.xyz) && is_sound(angular.xyz) {
        return 0u;
    }
    let mobility = bodies[carrier].inverse_mass + largest(bodies[carrier].inverse_inertia) * bodies[carrier].reach * bodies[carrier].reach;
    return ((0xffffu - u32(min(linear.w, angular.w))) << 16u) | (bitcast<u32>(mobility) >> 16u);
}

// Ranks blow-ups, and writes a fault event for each body that was blamed earlier or would leave the range.
@compute @workgroup_size(WORKGROUP)
fn find_faults(thread: Thread) {
    if index_of(thread) >= status.bodies || spans_mut[index_of(thread)].awake == 0u {
        return;
    }
    let body = spans_mut[index_of(thread)].body;
    count_awake(u32(solver_bodies[body_at(body, MOVED + 1u)].w));
    if velocities[body].sleep_timer == SLEEP_NOW {
        atomicStore(&counters_atomic[SLEEP_COUNTER], 1u);
    }
    var cause = fault_of(velocities[body]);
    // The rank is stored, since another kernel might round it differently and then find no body to blame.
    let blowup_rank = select(0u, blowup_rank_of(body), cause == 0u);
    blowup_ranks_mut[index_of(thread)] = blowup_rank;
    if blowup_rank != 0u {
        atomicMax(&counters_atomic[BLOWUP_COUNTER], blowup_rank);
        return;
    }
    let shift = limit(solver_bodies[body_at(body, MOVED)].xyz, MAX_SPEED * params.time_step);
    if cause == 0u && largest(abs(poses[body].position + shift)) > MAX_COORDINATE {
        cause = OUT_OF_RANGE;
    }
    if cause != 0u {
        spans_mut[index_of(thread)].awake = CARRIED + cause;
        atomicAdd(&counters_atomic[FAULT_COUNTER], 1u);
        add_fault_event(body, cause);
    }
}

// Disables the top-ranked bodies. Apart from its edits, this is the only change that a stopped job makes to the motion.
fn blame_body(index: u32) {
    if status.blowup_rank == 0u || index >= params.moving_bodies || spans[index].awake == 0u {
        return;
    }
    let body = spans[index].body;
    // Wake the body now: whether its wake request survived the replay would depend on whether that buffer grows.
    velocities_mut[body].rest = stamp(status.steps);
    if blowup_ranks[index] == status.blowup_rank {
        velocities_mut[body] = failed(NOT_FINITE);
    }
}
