// The finish phase: keeps the contact forces, takes up slack and moves the bodies. It also runs `reactions`, `event_buffer`,
// `faults`, `clamp_motion` and `sleep`. `src/cpu/solver/finish.rs` is its twin, and gives the reasons.

// A constraint's manifold with the forces that the step leaves it.
fn loaded(constraint: u32) -> Manifold {
    var manifold = manifolds_mut[solved[constraint].y];
    let friction_impulse = sanitize(contact_states[state_at(constraint, FRICTION)] * params.substeps_per_second);
    let axes = contact_axes(manifold.normal);
    manifold.normal_forces = sanitize(contact_states[state_at(constraint, IMPULSES)] * params.substeps_per_second);
    manifold.friction_force = axes * vec3f(friction_impulse.xy, 0.0);
    manifold.twist = friction_impulse.z;
    manifold.rolling_torque = vec3f();
    if manifold.rolling_arm > 0.0 {
        manifold.rolling_torque = axes * vec3f(sanitize(contact_states[extra_at(constraint, ROLLING)] * params.substeps_per_second).xy, 0.0);
    }
    manifold.impulse = sanitize(contact_states[state_at(constraint, NORMAL_VELOCITY)]).w;
    return manifold;
}

// What the log and the welds need before the last gate. No step reads an impulse, so that may be kept already.
@compute @workgroup_size(WORKGROUP)
fn write_contact_forces(thread: Thread) {
    let constraint = index_of(thread);
    if constraint >= status.constraints {
        return;
    }
    let manifold = loaded(constraint);
    manifolds_mut[solved[constraint].y].impulse = manifold.impulse;
    if params.members != 0u {
        write_contact_force(constraint, manifold);
    }
}

@compute @workgroup_size(WORKGROUP)
fn cache_contacts(thread: Thread) {
    let constraint = index_of(thread);
    if constraint >= status.constraints {
        if status.hidden_depth != 0u {
            _ = takes_part(constraint);
        }
        return;
    }
    let manifold = loaded(constraint);
    let pending = solved[constraint].y;
    manifolds_mut[pending].normal_forces = manifold.normal_forces;
    manifolds_mut[pending].friction_force = manifold.friction_force;
    manifolds_mut[pending].twist = manifold.twist;
    manifolds_mut[pending].rolling_torque = manifold.rolling_torque;
    manifolds_mut[pending].impulse = manifold.impulse;
    if status.hidden_depth != 0u {
        ask_nudges(constraint, manifold);
    }
}

fn most_nudge(margin: f32) -> f32 {
    return DEPENETRATION_SPEED * sqrt(margin * (1.0 / MARGIN)) * params.time_step;
}

// Bodies that were born overlapping are moved apart, each by the mean of what its manifolds ask, and gain no speed.
fn ask_nudges(constraint: u32, manifold: Manifold) {
    let inverse = body_refs_of(vec2u(manifold.body_a, manifold.body_b)).inverse_masses;
    let shares = inverse / max(inverse.x + inverse.y, TINY);
    let apart = manifold.normal * min(manifold.hidden_depth, most_nudge(manifold.margin));
    // The spare word counts the manifolds that ask.
    let asks = f32(manifold.hidden_depth > 0.0);
    write_impulses(
        rows_of(constraint),
        Spatial(apart * -shares.x, asks, vec3f(), 0.0),
        Spatial(apart * shares.y, asks, vec3f(), 0.0),
    );
}

const LOST_TURN_RANGE = 127.0 * LOST_TURN_UNIT;

fn sanitize(result: vec4f) -> vec4f {
    return select(vec4f(), result, is_within(bitcast<vec4u>(result), HUGE));
}

fn sanitize_turn(turn: vec4f) -> vec4f {
    return select(IDENTITY, turn, dot(sanitize(turn), sanitize(turn)) > 0.5);
}

fn tame(result: vec4f, most: f32) -> vec3f {
    let velocity = result.xyz;
    return select(limit(velocity, most), vec3f(), abs(velocity) < vec3f(MIN_SPEED));
}

@compute @workgroup_size(WORKGROUP)
fn move_bodies(thread: Thread) {
    if index_of(thread) >= status.bodies || spans[index_of(thread)].awake == 0u {
        return;
    }
    let span = spans[index_of(thread)];
    let slot = span.body;
    let body = bodies[slot];
    var nudge = vec3f();
    if status.hidden_depth != 0u {
        let sum = sum_impulses(span);
        nudge = sum.linear * free_axes(body.locks) / max(sum.weight, 1.0);
        published_mut[slot].linear = nudge;
    }
    let pose = poses_mut[slot];
    previous_mut[slot] = pose;
    if span.awake > CARRIED {
        // It has failed, and keeps its island awake.
        velocities_mut[slot].sleep_timer = 0.0;
        return;
    }
    let shift = limit(solver_bodies[body_at(slot, MOVED)].xyz, MAX_SPEED * params.time_step);
    let turned = limit(solver_bodies[body_at(slot, MOVED + 1u)].xyz, MAX_SPIN * params.time_step);
    var spin = tame(solver_bodies[body_at(slot, VELOCITY + 1u)], MAX_SPIN);
    var rotation = pose.rotation;
    var lost_turn = pose.lost_turn;
    if body.jointed != 0u && body.kind == DYNAMIC {
        rotation = normalize(compose(sanitize_turn(solver_bodies[body_at(slot, TURN)]), rotation));
    } else if tumbles(body) && length(spin) * params.time_step > GYRO_MIN_TURN {
        // Free flight accounts for the turn at the final spin. The rest is what forces and contacts did.
        let start = compose(compose(turn_by(turned - spin * params.time_step), rotation), body.axes);
        let flight = tumble(body.inverse_inertia, rotate(conjugate(start), spin));
        let end = normalize(compose(start, flight.turn));
        spin = rotate(end, flight.spin);
        rotation = compose(end, conjugate(body.axes));
    } else if any(turned != vec3f()) {
        let turn = turn_by(turned + unpack4x8snorm(lost_turn).xyz * LOST_TURN_RANGE);
        rotation = normalize(compose(turn, rotation));
        let lost = turn - compose(change_between(pose.rotation, rotation), conjugate(pose.rotation));
        lost_turn = pack4x8snorm(vec4f(lost.xyz * (2.0 / LOST_TURN_RANGE), 0.0));
    }
    let about_center = rotate(pose.rotation, body.center) - rotate(rotation, body.center);
    let moved = shift + nudge + about_center;
    poses_mut[slot] = Pose(pose.position + rounded(moved), lost_turn, rotation);

    let linear = tame(solver_bodies[body_at(slot, VELOCITY)], MAX_SPEED);
    let still = !differs(linear, vec3f(), spin, vec3f());
    let gain = length(linear) - length(velocities_mut[slot].linear);
    let sleep_timer = sleep_timer_after(body, velocities_mut[slot].sleep_timer, length(shift + nudge), length(turned), gain, span.stop - span.start, still);
    velocities_mut[slot] = Velocity(linear, sleep_timer, spin, stamp(status.steps + u32(body.kind == DYNAMIC || !still)));
}

struct Flight {
    turn: vec4f,
    spin: vec3f,
}

// Torque-free motion on the principal axes over a step, by the implicit midpoint rule.
fn tumble(inverse_inertia: vec3f, start: vec3f) -> Flight {
    let inertia = 1.0 / inverse_inertia;
    let rates = clamp((inertia.yzx - inertia.zxy) * inverse_inertia, vec3f(-HUGE), vec3f(HUGE));
    let needed = length(start) * params.time_step * max(largest(abs(rates)), 1.0) / GYRO_SLICE;
    let slices = clamp(ceil(needed), 1.0, GYRO_SLICES);
    let slice = params.time_step / slices;
    let half_rates = rates * (0.5 * slice * min(slices / needed, 1.0));
    var turn = IDENTITY;
    var spin = start;
    for (var i = 0u; i < u32(slices); i++) {
        var middle = spin;
        for (var iteration = 0u; iteration < GYRO_ITERATIONS; iteration++) {
            middle = spin + half_rates * middle.yzx * middle.zxy;
        }
        turn = compose(turn, turn_by(middle * slice));
        spin = 2.0 * middle - spin;
    }
    // What the iteration and rounding left over must not add up over a long flight.
    let weights = inertia / largest(inertia);
    return Flight(turn, spin * sqrt(dot(weights, start * start) / max(dot(weights, spin * spin), TINY)));
}

// The rotation by a vector's length about its direction. A series and doubling, as `sin` may be good to only 11 bits.
fn turn_by(turn: vec3f) -> vec4f {
    var half = 0.5 * turn;
    var doublings = 0u;
    while square(half) > SERIES_RANGE && doublings < MAX_DOUBLINGS {
        half *= 0.5;
        doublings++;
    }
    let s = square(half);
    let sinc = 1.0 - s * (1.0 / 6.0) * (1.0 - s * (1.0 / 20.0) * (1.0 - s * (1.0 / 42.0)));
    var rotation = vec4f(half * sinc, 1.0 - s * 0.5 * (1.0 - s * (1.0 / 12.0) * (1.0 - s * (1.0 / 30.0))));
    for (; doublings > 0u; doublings--) {
        rotation = normalize(compose(rotation, rotation));
    }
    return rotation;
}

// A manifold that has to change its place waits where its contact's frame and pushes were.
const_assert MANIFOLD_QUADS <= FRAME_QUADS + 4u;

fn flip_flag(contact: u32) {
    let pending = touching[contact].pending;
    var first = contact;
    if params.surfaces != 0u && manifolds_mut[pending].state % REVISION_UNIT != 0u {
        first = first_contact(touching[contact].pair % FLIPS);
    }
    if touching[first].pair >= FLIPS {
        manifolds_mut[pending].state ^= BEGIN_REPORTED;
    }
}

fn reduce_hidden_depth(constraint: u32) {
    let pending = solved[constraint].y;
    let hidden_depth = manifolds_mut[pending].hidden_depth;
    if hidden_depth > 0.0 {
        let apart = published[manifolds_mut[pending].body_b].linear - published[manifolds_mut[pending].body_a].linear;
        let least = DEPENETRATION_DECAY * most_nudge(manifolds_mut[pending].margin);
        manifolds_mut[pending].hidden_depth = max(hidden_depth - max(dot(apart, manifolds_mut[pending].normal), least), 0.0);
    }
}

// A manifold's flag and its slack belong to different threads, so none of these may load a whole one.
@compute @workgroup_size(WORKGROUP)
fn finish_contacts(thread: Thread) {
    if index_of(thread) < status.contacts {
        flip_flag(index_of(thread));
    }
    if index_of(thread) < status.constraints && status.hidden_depth != 0u {
        reduce_hidden_depth(index_of(thread));
    }
    join_islands(index_of(thread));
}

@compute @workgroup_size(WORKGROUP)
fn finish_bodies(thread: Thread) {
    if index_of(thread) < status.bodies {
        clamp_motion(spans[index_of(thread)].body);
        mark_restless(spans[index_of(thread)]);
    }
}

@compute @workgroup_size(WORKGROUP)
fn stage_manifolds(thread: Thread) {
    let contact = index_of(thread);
    if contact >= status.contacts || touching[contact].pending == contact {
        return;
    }
    for (var quad = 0u; quad < MANIFOLD_QUADS; quad++) {
        let value = manifolds_quads[touching[contact].pending * MANIFOLD_QUADS + quad];
        if quad < FRAME_QUADS {
            frames_mut[quad_at(contact, FRAME_QUADS, quad)] = value;
        } else {
            body_impulses_quads[4u * contact + quad - FRAME_QUADS] = value;
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn store_manifolds(thread: Thread) {
    store_cache(index_of(thread));
    let contact = index_of(thread);
    if contact >= status.contacts || touching[contact].pending == contact {
        return;
    }
    for (var quad = 0u; quad < MANIFOLD_QUADS; quad++) {
        if quad < FRAME_QUADS {
            manifolds_quads[contact * MANIFOLD_QUADS + quad] = frames[quad_at(contact, FRAME_QUADS, quad)];
        } else {
            manifolds_quads[contact * MANIFOLD_QUADS + quad] = body_impulses_quads[4u * contact + quad - FRAME_QUADS];
        }
    }
}
