// Takes a batch of small islands through all their substeps in one workgroup, with no traffic to memory in between.
//
// A thread keeps one contact and one body in its registers, and the impulses and velocities pass through workgroup
// memory. The arithmetic and the order of each sum are those of `contact_pass` and `body_pass`. The rare records, for
// turning, rolling and bouncing, stay in their buffers, where only this thread touches them.

// A compiler folds this flag, and with it the choice between these copies and the buffers.
var<private> is_on_chip: bool;
var<private> own_frame: array<vec4u, FRAME_QUADS>;
var<private> own_state: array<vec4f, STATE_QUADS>;
var<private> own_body: array<vec4f, BODY_QUADS>;

var<workgroup> batch_impulses: array<Spatial, 2u * BATCH_CONTACTS>;
var<workgroup> batch_velocities: array<Spatial, BATCH_BODIES>;

// Loads a contact, and hands its warm start to its bodies. Returns their indices in the batch, and its rows there.
fn load_contact(constraint: u32) -> vec4u {
    for (var quad = 0u; quad < FRAME_QUADS; quad++) {
        own_frame[quad] = frames_mut[quad_at(constraint, FRAME_QUADS, quad)];
    }
    for (var quad = 0u; quad < STATE_QUADS; quad++) {
        own_state[quad] = contact_states_mut[state_at(constraint, quad)];
    }
    let frame = frame_of(constraint);
    let a = load_side(frame.bodies.x, frame.rows.x);
    let b = load_side(frame.bodies.y, frame.rows.y);
    return vec4u(a.x, b.x, a.y, b.y);
}

fn load_side(body: u32, row: u32) -> vec2u {
    if row == NONE {
        return vec2u(NONE);
    }
    let place = place_in_batch(body_tag(body), row);
    batch_impulses[place.y] = body_impulses[row];
    return place;
}

// A body that takes no impulse is outside the batch, and keeps the velocity that the prepare phase published.
fn velocity_of(body: u32, index: u32) -> Spatial {
    if index == NONE {
        return published_mut[body];
    }
    return batch_velocities[index];
}

fn solve_in_batch(constraint: u32, places: vec4u, first: bool) {
    let frame = frame_now(constraint);
    let velocities = Sides(velocity_of(frame.bodies.x, places.x), velocity_of(frame.bodies.y, places.y));
    let applied = solve_contact(constraint, frame, velocities, first);
    if places.z != NONE {
        batch_impulses[places.z] = applied.a;
    }
    if places.w != NONE {
        batch_impulses[places.w] = applied.b;
    }
}

fn store_body(span: Span, velocity: Spatial) {
    for (var quad = VELOCITY; quad < BODY_QUADS; quad++) {
        solver_bodies_mut[body_at(span.body, quad)] = own_body[quad];
    }
    if own_body[INVERSE_INERTIA + 1u].w >= TUMBLES {
        solver_bodies_mut[body_at(span.body, INVERSE_INERTIA)] = own_body[INVERSE_INERTIA];
        solver_bodies_mut[body_at(span.body, INVERSE_INERTIA + 1u)] = own_body[INVERSE_INERTIA + 1u];
    }
    // Other batches may be reading a kinematic body's velocity.
    if span.stop > span.start {
        published_mut[span.body] = velocity;
    }
}

@compute @workgroup_size(BATCH_CONTACTS)
fn solve_batches(group: Group, @builtin(local_invocation_index) thread: u32) {
    if number_of(group) >= counters[BATCH_COUNTER] || status.running == 0u {
        return;
    }
    is_on_chip = true;
    let batch = batch_of(number_of(group));
    refinement = batch.refinement;
    let has_contact = thread < batch.contacts;
    let has_body = thread < batch.bodies;
    var constraint = 0u;
    var places = vec4u();
    if has_contact {
        constraint = batches[batch.first_contact + thread];
        places = load_contact(constraint);
    }
    var span = Span();
    if has_body {
        span = spans[batches[batch.first_body + thread]];
        for (var quad = 0u; quad < BODY_QUADS; quad++) {
            own_body[quad] = solver_bodies_mut[body_at(span.body, quad)];
        }
    }
    let first_row = place_in_batch(u32(own_body[MOVED + 1u].w), span.start).y;
    let substeps = params.substeps << batch.refinement;
    for (var number = 0u; number <= substeps; number++) {
        if has_contact && number > 0u {
            solve_in_batch(constraint, places, number == 1u);
        }
        workgroupBarrier();
        // Every thread takes the same turns, since FXC refuses a barrier around a loop of varying length.
        var sum = Spatial();
        for (var link = 0u; link < batch.degree; link++) {
            if link < span.stop - span.start {
                sum = add(sum, batch_impulses[first_row + link]);
            }
        }
        if has_body {
            let mode = select(select(PUBLISH_PREDICTION, PUBLISH_VELOCITY, number == substeps), PUBLISH_FIRST_PREDICTION, number == 0u);
            batch_velocities[thread] = advance_body(span.body, sum, mode);
        }
        workgroupBarrier();
    }
    if has_contact {
        for (var quad = 0u; quad < STATE_QUADS; quad++) {
            contact_states_mut[state_at(constraint, quad)] = own_state[quad];
        }
    }
    if has_body {
        store_body(span, batch_velocities[thread]);
    }
}
