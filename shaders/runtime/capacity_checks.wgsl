// Gates: with `end_move`, the only kernels that write the status, each with one thread and next to no work.
//
// Every other kernel takes its count from the status, so zero counts turn it into a no-op. A gate that finds a buffer
// too small stops its job before the job has changed any lasting state. Jobs run only in the order of their numbers, so
// all behind it stop too, until the host has grown the buffer and sent them again.

fn stop() {
    status_mut.running = 0u;
    status_mut.editing = 0u;
    status_mut.bodies = 0u;
    status_mut.colliders = 0u;
    status_mut.pairs = 0u;
    status_mut.candidates = 0u;
    status_mut.contacts = 0u;
    status_mut.constraints = 0u;
    status_mut.ties = 0u;
    status_mut.sorting = 0u;
}

@compute @workgroup_size(1)
fn begin_job() {
    stop();
    status_mut.guilt = 0u;
    // An encoder that is submitted late may be bound to buffers that the state has left.
    if status_mut.done + 1u != params.job || status_mut.moved != params.moved {
        return;
    }
    status_mut.running = 1u;
    status_mut.tries++;
    // A job that runs again has made its edits already.
    status_mut.editing = u32(status_mut.edited != params.job);
    status_mut.edited = params.job;
    status_mut.bodies = params.moving_bodies;
    status_mut.colliders = params.moving_colliders;
    status_mut.ties = params.joints + params.wheels;
    status_mut.found_notices = 0u;
}

@compute @workgroup_size(1)
fn admit_pairs() {
    if status_mut.running == 0u {
        return;
    }
    let found = tallies[PAIR_TALLY];
    status_mut.found_pairs = found;
    status_mut.found_errands = tallies[PAIR_ERRAND_TALLY];
    status_mut.pairs = found;
    status_mut.sorting = found;
    if found > params.pair_room || status_mut.found_errands > params.errand_room {
        stop();
    }
}

@compute @workgroup_size(1)
fn admit_candidates() {
    if status_mut.running == 0u {
        return;
    }
    let found = select(status_mut.pairs, tallies[CANDIDATE_TALLY] + tallies[FOUND_PART_TALLY], params.surfaces != 0u);
    status_mut.found_errands = max(status_mut.found_errands, tallies[PART_ERRAND_TALLY]);
    status_mut.found_candidates = found;
    status_mut.candidates = found;
    // They take the place of the pairs, so they cannot be cleared with the tallies.
    for (var count = 0u; count < BUILD_COUNTS; count++) {
        builds_mut[count] = 0u;
    }
    status_mut.sorting = found;
    if found > params.pair_room || status_mut.found_errands > params.errand_room {
        stop();
    }
}

// How many items of the list that was just sorted come before those with `NONE`.
fn count_kept() -> u32 {
    var span = vec2u(0u, status_mut.sorting);
    while span.x < span.y {
        span = halved(span, unsorted[middle_of(span)].x != NONE);
    }
    return span.x;
}

@compute @workgroup_size(1)
fn admit_contacts() {
    if status_mut.running == 0u {
        return;
    }
    let found = count_kept();
    status_mut.found_contacts = found;
    status_mut.contacts = found;
    status_mut.sorting = found;
    status_mut.found_drafts = status_mut.manifolds + builds[DRAFT_COUNT];
    if found > params.contact_room || status_mut.found_drafts > params.draft_room {
        stop();
    }
}

@compute @workgroup_size(1)
fn admit_constraints() {
    let found = count_kept();
    status_mut.constraints = found;
    status_mut.sorting = 2u * (found + status_mut.ties);
    status_mut.slack = tallies[SLACK_TALLY];
}

// The last gate, so a log that it marks as written is that of a step that finishes.
@compute @workgroup_size(1)
fn admit_notices() {
    if status_mut.running == 0u {
        return;
    }
    status_mut.found_hubs = tallies[CROWD_TALLY];
    status_mut.found_giants = tallies[GIANT_TALLY];
    // Such a step was solved with wrong sums.
    if tallies[HUB_TALLY] > params.hub_room || tallies[GIANT_TALLY] > params.giant_room {
        stop();
        return;
    }
    status_mut.guilt = tallies[GUILT_TALLY];
    status_mut.found_faults = tallies[FAULT_TALLY];
    let found = select(tallies[NOTICE_TALLY], 0u, status_mut.guilt != 0u);
    status_mut.found_notices = found;
    if found > params.notice_room || status_mut.guilt != 0u {
        stop();
        return;
    }
    successor_mut[0] = vec4u(1u, found, 0u, 0u);
}

@compute @workgroup_size(1)
fn end_edits() {
    status_mut.done += status_mut.running;
}

@compute @workgroup_size(1)
fn end_step() {
    if status_mut.running != 0u {
        status_mut.done++;
        status_mut.steps++;
        status_mut.manifolds = status_mut.contacts;
        status_mut.ignored_pairs = tallies[IGNORED_TALLY];
        status_mut.awake = tallies[AWAKE_TALLY];
    }
}

// All of a step in which nothing can move.
@compute @workgroup_size(1)
fn end_idle_step() {
    status_mut.done += status_mut.running;
    status_mut.steps += status_mut.running;
}
