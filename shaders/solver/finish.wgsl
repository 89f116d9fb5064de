// The finish phase: keeps the contact forces, takes up slack and moves the bodies. It also runs `burdens`, `log`,
// `faults`, `halt` and `sleep`. `src/cpu/solver/finish.rs` is its twin, and gives the reasons.

// A constraint's manifold with the forces that the step leaves it.
fn loaded(constraint: u32) -> Manifold {
    var manifold = manifolds_mut[solved[constraint].y];
    let grip = sound(loads[load_at(constraint, GRIP)] * params.substeps_per_second);
    let axes = contact_axes(manifold.normal);
    manifold.loads = sound(loads[load_at(constraint, IMPULSES)] * params.substeps_per_second);
    manifold.grip = axes * vec3f(grip.xy, 0.0);
    manifold.twist = grip.z;
    manifold.brake = vec3f();
    if manifold.brake_arm > 0.0 {
        manifold.brake = axes * vec3f(sound(loads[extra_at(constraint, BRAKE)] * params.substeps_per_second).xy, 0.0);
    }
    manifold.impulse = sound(loads[load_at(constraint, LIFT)]).w;
    return manifold;
}

// What the log and the welds need before the last gate. No step reads an impulse, so that may be kept already.
@compute @workgroup_size(WORKGROUP)
fn weigh_contacts(thread: Thread) {
    let constraint = index_of(thread);
    if constraint >= status.constraints {
        return;
    }
    let manifold = loaded(constraint);
    manifolds_mut[solved[constraint].y].impulse = manifold.impulse;
    if params.members != 0u {
        push_contact_load(constraint, manifold);
    }
}

@compute @workgroup_size(WORKGROUP)
fn keep_loads(thread: Thread) {
    let constraint = index_of(thread);
    if constraint >= status.constraints {
        if status.slack != 0u {
            _ = takes_part(constraint);
        }
        return;
    }
    let manifold = loaded(constraint);
    let draft = solved[constraint].y;
    manifolds_mut[draft].loads = manifold.loads;
    manifolds_mut[draft].grip = manifold.grip;
    manifolds_mut[draft].twist = manifold.twist;
    manifolds_mut[draft].brake = manifold.brake;
    manifolds_mut[draft].impulse = manifold.impulse;
    if status.slack != 0u {
        ask_nudges(constraint, manifold);
    }
}

fn most_nudge(margin: f32) -> f32 {
    return SLACK_SPEED * sqrt(margin * (1.0 / MARGIN)) * params.time_step;
}

// Bodies that were born overlapping are moved apart, each by the mean of what its manifolds ask, and gain no speed.
fn ask_nudges(constraint: u32, manifold: Manifold) {
    let inverse = seats_of(vec2u(manifold.body_a, manifold.body_b)).inverse_masses;
    let shares = inverse / max(inverse.x + inverse.y, TINY);
    let apart = manifold.normal * min(manifold.slack, most_nudge(manifold.margin));
    // The spare word counts the manifolds that ask.
    let asks = f32(manifold.slack > 0.0);
    write_pushes(
        rows_of(constraint),
        Spatial(apart * -shares.x, asks, vec3f(), 0.0),
        Spatial(apart * shares.y, asks, vec3f(), 0.0),
    );
}

const LOST_TURN_RANGE = 127.0 * LOST_TURN_UNIT;

fn sound(result: vec4f) -> vec4f {
    return select(vec4f(), result, is_within(bitcast<vec4u>(result), BLOWN_UP));
}

fn sound_turn(turn: vec4f) -> vec4f {
    return select(IDENTITY, turn, dot(sound(turn), sound(turn)) > 0.5);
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
    if status.slack != 0u {
        let sum = sum_pushes(span);
        nudge = sum.linear * free_axes(body.locks) / max(sum.spare_a, 1.0);
        published_mut[slot].linear = nudge;
    }
    let pose = poses_mut[slot];
    previous_mut[slot] = pose;
    if span.awake > CARRIED {
        // It has failed, and keeps its island awake.
        velocities_mut[slot].calm = 0.0;
        return;
    }
    let shift = limit(movers[mover_at(slot, MOVED)].xyz, MAX_SPEED * params.time_step);
    let turned = limit(movers[mover_at(slot, MOVED + 1u)].xyz, MAX_SPIN * params.time_step);
    var spin = tame(movers[mover_at(slot, VELOCITY + 1u)], MAX_SPIN);
    var rotation = pose.rotation;
    var lost_turn = pose.lost_turn;
    if body.jointed != 0u && body.kind == DYNAMIC {
        rotation = normalize(compose(sound_turn(movers[mover_at(slot, TURN)]), rotation));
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

    let linear = tame(movers[mover_at(slot, VELOCITY)], MAX_SPEED);
    let still = !differs(linear, vec3f(), spin, vec3f());
    let gain = length(linear) - length(velocities_mut[slot].linear);
    let calm = calm_after(body, velocities_mut[slot].calm, length(shift + nudge), length(turned), gain, span.stop - span.start, still);
    velocities_mut[slot] = Velocity(linear, calm, spin, stamp(status.steps + u32(body.kind == DYNAMIC || !still)));
}

struct Flight {
    turn: vec4f,
    spin: vec3f,
}

// Torque-free motion on the principal axes over a step, by the implicit midpoint rule.
fn tumble(inverse_inertia: vec3f, start: vec3f) -> Flight {
    let inertia = 1.0 / inverse_inertia;
    let rates = clamp((inertia.yzx - inertia.zxy) * inverse_inertia, vec3f(-BLOWN_UP), vec3f(BLOWN_UP));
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
    let draft = touching[contact].draft;
    var first = contact;
    if params.surfaces != 0u && manifolds_mut[draft].state % REVISION_UNIT != 0u {
        first = first_contact(touching[contact].pair % FLIPS);
    }
    if touching[first].pair >= FLIPS {
        manifolds_mut[draft].state ^= BEGUN;
    }
}

fn take_up_slack(constraint: u32) {
    let draft = solved[constraint].y;
    let slack = manifolds_mut[draft].slack;
    if slack > 0.0 {
        let apart = published[manifolds_mut[draft].body_b].linear - published[manifolds_mut[draft].body_a].linear;
        let least = SLACK_DECAY * most_nudge(manifolds_mut[draft].margin);
        manifolds_mut[draft].slack = max(slack - max(dot(apart, manifolds_mut[draft].normal), least), 0.0);
    }
}

// A manifold's flag and its slack belong to different threads, so none of these may load a whole one.
@compute @workgroup_size(WORKGROUP)
fn finish_constraints(thread: Thread) {
    if index_of(thread) < status.contacts {
        flip_flag(index_of(thread));
    }
    if index_of(thread) < status.constraints && status.slack != 0u {
        take_up_slack(index_of(thread));
    }
    join_islands(index_of(thread));
}

@compute @workgroup_size(WORKGROUP)
fn finish_bodies(thread: Thread) {
    if index_of(thread) < status.bodies {
        halt_body(spans[index_of(thread)].body);
        mark_restless(spans[index_of(thread)]);
    }
}

@compute @workgroup_size(WORKGROUP)
fn lift_manifolds(thread: Thread) {
    let contact = index_of(thread);
    if contact >= status.contacts || touching[contact].draft == contact {
        return;
    }
    for (var quad = 0u; quad < MANIFOLD_QUADS; quad++) {
        let value = manifolds_quads[touching[contact].draft * MANIFOLD_QUADS + quad];
        if quad < FRAME_QUADS {
            frames_mut[quad_at(contact, FRAME_QUADS, quad)] = value;
        } else {
            pushes_quads[4u * contact + quad - FRAME_QUADS] = value;
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn store_constraints(thread: Thread) {
    store_tie(index_of(thread));
    let contact = index_of(thread);
    if contact >= status.contacts || touching[contact].draft == contact {
        return;
    }
    for (var quad = 0u; quad < MANIFOLD_QUADS; quad++) {
        if quad < FRAME_QUADS {
            manifolds_quads[contact * MANIFOLD_QUADS + quad] = frames[quad_at(contact, FRAME_QUADS, quad)];
        } else {
            manifolds_quads[contact * MANIFOLD_QUADS + quad] = pushes_quads[4u * contact + quad - FRAME_QUADS];
        }
    }
}
