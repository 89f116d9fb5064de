// Gates: with `end_move`, the only kernels that write the status, each with one thread and a fixed amount of work.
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
    status_mut.constraints = 0u;
    status_mut.chunks = 0u;
    status_mut.sorting = 0u;
}

@compute @workgroup_size(1)
fn begin_job() {
    stop();
    // An encoder that is submitted late may be bound to buffers that the state has left.
    if status_mut.done + 1u != params.job || status_mut.moved != params.moved {
        return;
    }
    status_mut.running = 1u;
    // A job that runs again has made its edits already.
    status_mut.editing = u32(status_mut.edited != params.job);
    status_mut.edited = params.job;
    status_mut.bodies = params.bodies;
    status_mut.colliders = params.colliders;
}

@compute @workgroup_size(1)
fn admit_pairs() {
    if status_mut.running == 0u {
        return;
    }
    let found = tallies[PAIR_TALLY];
    status_mut.found_pairs = found;
    status_mut.pairs = found;
    status_mut.sorting = found;
    if found > params.pair_room {
        stop();
    }
}

@compute @workgroup_size(1)
fn admit_contacts() {
    if status_mut.running == 0u {
        return;
    }
    let found = tallies[CONTACT_TALLY];
    status_mut.found_contacts = found;
    status_mut.constraints = found;
    status_mut.sorting = 2u * found;
    status_mut.slack = tallies[SLACK_TALLY];
    if found > params.contact_room {
        stop();
    }
}

@compute @workgroup_size(1)
fn admit_chunks() {
    if status_mut.running == 0u {
        return;
    }
    let found = tallies[CHUNK_TALLY];
    status_mut.found_chunks = max(found, tallies[CROWD_TALLY]);
    status_mut.chunks = found;
    if found > params.chunk_room {
        stop();
    }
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
        status_mut.manifolds = status_mut.constraints;
    }
}
