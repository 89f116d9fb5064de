// Capacity checks. Apart from `end_move`, only these kernels write the status. Each has one thread and little work.
//
// Every other kernel takes its count from the status, so zero counts make it a no-op. A check that finds a buffer too
// small stops its job before the job has changed any lasting state. Jobs run only in the order of their numbers, so
// all later jobs stop too, until the host has grown the buffer and replayed them.

fn stop() {
    status_mut.running = 0u;
    status_mut.editing = 0u;
    status_mut.bodies = 0u;
    status_mut.colliders = 0u;
    status_mut.pairs = 0u;
    status_mut.candidates = 0u;
    status_mut.contacts = 0u;
    status_mut.constraints = 0u;
    status_mut.edges = 0u;
    status_mut.sorting = 0u;
}

@compute @workgroup_size(1)
fn begin_job() {
    stop();
    status_mut.blowup_rank = 0u;
    // Skip a job that is out of order, or that was submitted late and is bound to buffers that have been replaced.
    if status_mut.done + 1u != params.job || status_mut.moved != params.moved {
        return;
    }
    status_mut.running = 1u;
    status_mut.tries++;
    // A replayed job has already applied its edits.
    status_mut.editing = u32(status_mut.edited != params.job);
    status_mut.edited = params.job;
    status_mut.bodies = params.moving_bodies;
    status_mut.colliders = params.moving_colliders;
    status_mut.edges = edge_count();
    status_mut.found_events = 0u;
}

@compute @workgroup_size(1)
fn check_pairs() {
    if status_mut.running == 0u {
        return;
    }
    let found = counters[PAIR_COUNTER];
    status_mut.found_pairs = found;
    status_mut.found_contacts = 0u;
    status_mut.found_overflow_tasks = counters[PAIR_OVERFLOW_COUNTER];
    status_mut.pairs = found;
    status_mut.sorting = found;
    if found > params.pair_capacity || status_mut.found_overflow_tasks > params.overflow_capacity {
        stop();
    }
}

@compute @workgroup_size(1)
fn check_candidates() {
    if status_mut.running == 0u {
        return;
    }
    let found = select(status_mut.pairs, counters[CANDIDATE_COUNTER] + counters[FOUND_PART_COUNTER], has_feature(HAS_SURFACES));
    status_mut.found_overflow_tasks = max(status_mut.found_overflow_tasks, counters[PART_OVERFLOW_COUNTER]);
    status_mut.found_candidates = found;
    status_mut.candidates = found;
    // `builds` shares its buffer with `pairs`, so its counts cannot be cleared with the counters as the job begins.
    for (var count = 0u; count < BUILD_COUNTS; count++) {
        builds_mut[count] = 0u;
    }
    status_mut.sorting = found;
    if found > params.pair_capacity || status_mut.found_overflow_tasks > params.overflow_capacity {
        stop();
    }
}

// The number of items in the list just sorted that come before the first with `NONE`.
fn count_kept() -> u32 {
    var span = vec2u(0u, status_mut.sorting);
    while span.x < span.y {
        span = halved(span, unsorted[middle_of(span)].x != NONE);
    }
    return span.x;
}

@compute @workgroup_size(1)
fn check_contacts() {
    if status_mut.running == 0u {
        return;
    }
    let found = count_kept();
    status_mut.found_contacts = found;
    status_mut.contacts = found;
    status_mut.sorting = found;
    status_mut.built = builds[PENDING_COUNT];
    status_mut.found_manifolds = status_mut.manifolds + builds[PENDING_COUNT];
    let is_refused = min(found, status_mut.pairs) > params.max_touching;
    if found > params.contact_capacity || status_mut.found_manifolds > params.manifold_capacity || is_refused {
        stop();
    }
}

@compute @workgroup_size(1)
fn check_constraints() {
    let found = count_kept();
    status_mut.constraints = found;
    status_mut.sorting = 2u * (found + status_mut.edges);
    status_mut.hidden_depth = counters[HIDDEN_DEPTH_COUNTER];
    if status_mut.running != 0u {
        status_mut.is_strained = counters[STRAIN_COUNTER];
    }
    if counters[TURNING_COUNTER] != 0u {
        status_mut.found_turning = 1u;
        stop();
    }
}

// This is the last check, so an event buffer that it marks as written belongs to a step that will finish.
@compute @workgroup_size(1)
fn check_events() {
    if status_mut.running == 0u {
        return;
    }
    status_mut.found_high_degree = counters[HALF_DEGREE_COUNTER];
    status_mut.found_chunked = counters[CHUNKED_COUNTER];
    status_mut.found_passes = counters[PASSES_COUNTER];
    status_mut.tried_passes = params.passes;
    // If either list overflowed, the step was solved with wrong sums.
    let has_overflowed = counters[HIGH_DEGREE_COUNTER] > params.high_degree_capacity || counters[CHUNKED_COUNTER] > params.chunked_capacity;
    if has_overflowed || counters[PASSES_COUNTER] > params.passes {
        stop();
        return;
    }
    status_mut.blowup_rank = counters[BLOWUP_COUNTER];
    status_mut.found_faults = counters[FAULT_COUNTER];
    status_mut.has_sleep_request = counters[SLEEP_COUNTER];
    // The events of the awake bodies are written once they have moved.
    let moves = counters[AWAKE_COUNTERS] + counters[AWAKE_COUNTERS + 1u] + counters[AWAKE_COUNTERS + 2u] + counters[AWAKE_COUNTERS + 3u];
    let found = select(counters[EVENT_COUNTER] + moves * u32(has_feature(HAS_MOVE_EVENTS)), 0u, status_mut.blowup_rank != 0u);
    status_mut.found_events = found;
    if found > params.event_capacity || status_mut.blowup_rank != 0u {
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
        status_mut.ignored_pairs = counters[IGNORED_COUNTER];
        status_mut.awake = vec4u(counters[AWAKE_COUNTERS], counters[AWAKE_COUNTERS + 1u], counters[AWAKE_COUNTERS + 2u], counters[AWAKE_COUNTERS + 3u]);
        status_mut.batched_bodies = counters[BATCHED_BODY_COUNTER];
        status_mut.batched_contacts = counters[BATCHED_CONTACT_COUNTER];
        status_mut.extra_passes = counters[EXTRA_PASS_COUNTER];
    }
}

// The whole of a step in which nothing can move.
@compute @workgroup_size(1)
fn end_idle_step() {
    status_mut.done += status_mut.running;
    status_mut.steps += status_mut.running;
}
