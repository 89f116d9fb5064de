// Disables the bodies that blow up or leave the range, in the finish phase. `src/cpu/faults.rs` is its twin.
//
// A blow-up stops its job at the last gate. The bodies that it struck first are disabled, and the host sends the job again.

fn is_sound(v: vec3f) -> bool {
    return all(is_within(vec4u(bitcast<vec3u>(v), 0u), BLOWUP_SPEED));
}

fn failed(cause: u32) -> Velocity {
    return Velocity(vec3f(), -f32(cause), vec3f(), stamp(status.steps));
}

// Zero unless a body is struck. It is greater the sooner that was, and then the more easily its surface gives.
fn blowup_rank_of(body: u32) -> u32 {
    let carrier = u32(carrier_of(body, 0u).w);
    let linear = solver_bodies[body_at(carrier, VELOCITY)];
    let angular = solver_bodies[body_at(carrier, VELOCITY + 1u)];
    if is_sound(linear.xyz) && is_sound(angular.xyz) {
        return 0u;
    }
    let ease = bodies[carrier].inverse_mass + largest(bodies[carrier].inverse_inertia) * bodies[carrier].reach * bodies[carrier].reach;
    return ((0xffffu - u32(min(linear.w, angular.w))) << 16u) | (bitcast<u32>(ease) >> 16u);
}

// Also writes the notice of each body that is not to move: one that has been blamed, or that would leave the range.
@compute @workgroup_size(WORKGROUP)
fn find_faults(thread: Thread) {
    if index_of(thread) >= status.bodies || spans_mut[index_of(thread)].awake == 0u {
        return;
    }
    let body = spans_mut[index_of(thread)].body;
    var cause = fault_of(velocities[body]);
    // It is stored, since another kernel might round it differently and then find no body to blame.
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

// The only change that a job which has stopped makes to the motion, apart from its edits.
fn blame_body(index: u32) {
    if status.blowup_rank == 0u || index >= params.moving_bodies || spans[index].awake == 0u {
        return;
    }
    let body = spans[index].body;
    // Whether an alarm outlasts the replay would depend on whether its buffer grows.
    velocities_mut[body].rest = stamp(status.steps);
    if blowup_ranks[index] == status.blowup_rank {
        velocities_mut[body] = failed(NOT_FINITE);
    }
}
