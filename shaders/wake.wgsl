// The wake phase: wakes the islands that were touched, and lists the manifolds that the solver has to take.
// `src/cpu/wake.rs` is its twin.
//
// An alarm is the job's number under an island's name, so none has to be cleared. The bodies learn of it in the finish
// phase, once the step is sure.

fn ring(body_a: u32, body_b: u32, state: u32) {
    let rests = vec2u(velocities[body_a].rest, velocities[body_b].rest);
    let most = max(rests.x, rests.y);
    if most >= ASLEEP && min(rests.x, rests.y) == stamp(status.steps) && (state & SENSOR) == 0u {
        alarms_mut[most - ASLEEP] = params.job;
    }
}

// The last step's manifolds count too, for a support that has gone.
@compute @workgroup_size(WORKGROUP)
fn ring_alarms(thread: Thread) {
    let index = index_of(thread);
    if index < status.manifolds && status.running != 0u {
        ring(manifolds[index].body_a, manifolds[index].body_b, manifolds[index].state);
    }
    if index < status.contacts {
        let draft = touching[index].y;
        ring(drafts[draft].body_a, drafts[draft].body_b, drafts[draft].state);
    }
}

fn is_awake(body: u32) -> bool {
    let rest = velocities[body].rest;
    return rest == stamp(status.steps) || (rest >= ASLEEP && alarms[rest % ASLEEP] == params.job);
}

@compute @workgroup_size(WORKGROUP)
fn list_constraints(thread: Thread) {
    let index = index_of(thread);
    if index >= status.contacts {
        return;
    }
    let draft = touching[index].y;
    let moves = (drafts[draft].state & SENSOR) == 0u && (is_awake(drafts[draft].body_a) || is_awake(drafts[draft].body_b));
    // Sorting by the first word brings the constraints to the front, still in order.
    unsorted_mut[index] = vec2u(select(NONE, 0u, moves), draft);
    if moves && drafts[draft].slack > 0.0 {
        atomicStore(&tallies_atomic[SLACK_TALLY], 1u);
    }
}
