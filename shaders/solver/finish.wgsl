// Integrates each body's pose in the finish phase, and then applies CCD and the sleep test. The CPU version,
// `src/cpu/solver/finish.rs`, gives the reasons.

const LOST_TURN_RANGE = 127.0 * LOST_TURN_UNIT;

fn sanitize(result: vec4f) -> vec4f {
    return select(vec4f(), result, is_within(bitcast<vec4u>(result), HUGE));
}

fn sanitize_turn(turn: vec4f) -> vec4f {
    return select(IDENTITY, turn, dot(sanitize(turn), sanitize(turn)) > 0.5);
}

fn clamp_velocity(result: vec4f, max_speed: f32) -> vec3f {
    let velocity = result.xyz;
    return select(limit(velocity, max_speed), vec3f(), abs(velocity) < vec3f(MIN_SPEED));
}

@compute @workgroup_size(WORKGROUP)
fn move_bodies(thread: Thread) {
    if index_of(thread) >= status.bodies || spans[index_of(thread)].awake == 0u {
        return;
    }
    let span = spans[index_of(thread)];
    let slot = span.body;
    let body = bodies[slot];
    var separation = vec3f();
    if status.hidden_depth != 0u {
        let sum = sum_impulses(span);
        separation = sum.linear * free_axes(body.locks) / max(sum.weight, 1.0);
        published_mut[slot] = spatial(separation, sum.angular);
    } else if is_sleep_step() {
        // Either write also makes the body an island of its own.
        published_mut[slot] = Spatial();
    }
    let pose = poses_mut[slot];
    previous_mut[slot] = pose;
    // No binding is left for the forces, so a fluid shows as more damping than the body's own.
    refinement = body_tag(slot) % REFINEMENTS;
    let is_in_fluid = params.volumes != 0u && solver_bodies_mut[body_at(slot, DRIVE)].w > substep_loss(body.linear_damping * (1.0 + 16.0 * ROUNDING) + 2.0 * MIN_DRAG);
    if span.stop > span.start {
        keep_start(slot, body, velocities_mut[slot]);
    }
    if span.awake > CARRIED {
        // The body has a fault, and keeps its island awake.
        velocities_mut[slot].sleep_timer = 0.0;
        return;
    }
    let shift = limit(solver_bodies_mut[body_at(slot, MOVED)].xyz, MAX_SPEED * params.time_step);
    let turned = limit(solver_bodies_mut[body_at(slot, MOVED + 1u)].xyz, MAX_SPIN * params.time_step);
    var spin = clamp_velocity(solver_bodies_mut[body_at(slot, VELOCITY + 1u)], MAX_SPIN);
    var rotation = pose.rotation;
    var lost_turn = pose.lost_turn;
    let kind = select(0.0, solver_bodies_mut[body_at(slot, INVERSE_INERTIA + 1u)].w, body.kind == DYNAMIC);
    if kind == ROLLS {
        let axis = solver_bodies_mut[body_at(slot, AXES)].xyz;
        let twist = axis * dot(turned, axis);
        let swing = turn_by(turned - twist);
        spin = limit(rotate(swing, spin), MAX_SPIN);
        rotation = normalize(compose(compose(swing, turn_by(twist)), rotation));
    } else if kind == SPINS || (body.jointed != 0u && body.kind == DYNAMIC) {
        rotation = normalize(compose(sanitize_turn(solver_bodies_mut[body_at(slot, TURN)]), rotation));
    } else if tumbles(body) && length(spin) * params.time_step > GYRO_MIN_TURN {
        // Torque-free motion covers the rotation at the final spin. The remainder is due to forces and contacts.
        let axes = compose(rotation, body.axes);
        let rod = rod_axis(body);
        let rest = rotate(conjugate(axes), turned - spin * params.time_step);
        let swing = turn_by(rest - rest * rod);
        let twist = turn_by(rest * rod);
        // A rod's spin goes with its swing.
        let own = rotate(conjugate(axes), spin);
        let turned_spin = rotate(conjugate(select(twist, swing, all(rod == vec3f()))), own);
        let flight = tumble(body.inverse_inertia, rod, with_energy_of(own, turned_spin, body.inverse_inertia));
        let end = normalize(compose(compose(compose(axes, swing), twist), flight.turn));
        spin = rotate(end, flight.spin);
        rotation = compose(end, conjugate(body.axes));
    } else if any(turned != vec3f()) {
        let turn = turn_by(turned + unpack4x8snorm(lost_turn).xyz * LOST_TURN_RANGE);
        rotation = normalize(compose(turn, rotation));
        let lost = turn - compose(change_between(pose.rotation, rotation), conjugate(pose.rotation));
        lost_turn = pack4x8snorm(vec4f(lost.xyz * (2.0 / LOST_TURN_RANGE), 0.0));
    }
    let about_center = rotate(pose.rotation, body.center) - rotate(rotation, body.center);
    let moved = shift + separation + about_center;
    poses_mut[slot] = shifted(Pose(pose.position, lost_turn, rotation, pose.residual, 0u), moved);

    let linear = clamp_velocity(solver_bodies_mut[body_at(slot, VELOCITY)], MAX_SPEED);
    let still = !differs(linear, vec3f(), spin, vec3f());
    let gain = length(linear) - length(velocities_mut[slot].linear);
    let may_rest = span.stop > span.start || still || (is_in_fluid && length(linear) < FLOAT_SLEEP_FRACTION * body.sleep_speed);
    let sleep_timer = sleep_timer_after(body, velocities_mut[slot].sleep_timer, length(shift + separation) + length(turned) * body.reach, gain, may_rest);
    velocities_mut[slot] = Velocity(linear, sleep_timer, spin, stamp(status.steps + u32(body.kind == DYNAMIC || !still)));
}

struct Flight {
    turn: vec4f,
    spin: vec3f,
}

// Torque-free motion on the principal axes over a step, by the implicit midpoint rule.
fn tumble(inverse_inertia: vec3f, rod: vec3f, start: vec3f) -> Flight {
    let inertia = 1.0 / inverse_inertia;
    let rates = clamp((inertia.yzx - inertia.zxy) * inverse_inertia, vec3f(-HUGE), vec3f(HUGE));
    let needed = length(start) * params.time_step * max(largest(abs(rates)), 1.0) / GYRO_SLICE;
    let slices = clamp(ceil(needed), 1.0, GYRO_SLICES);
    let slice = params.time_step / slices;
    // Too fast a spin precesses at only this part of its rate. A rod twists by the rest afterwards.
    let resolved = min(slices / needed, 1.0);
    let half_rates = rates * (0.5 * slice * resolved);
    let later = rod * (1.0 - resolved);
    var turn = IDENTITY;
    var spin = start;
    for (var i = 0u; i < u32(slices); i++) {
        var middle = spin;
        for (var iteration = 0u; iteration < GYRO_ITERATIONS; iteration++) {
            middle = spin + half_rates * middle.yzx * middle.zxy;
        }
        turn = compose(turn, turn_by((middle - middle * later) * slice));
        spin = 2.0 * middle - spin;
    }
    let twist = turn_by(spin * later * params.time_step);
    turn = compose(turn, twist);
    spin = rotate(conjugate(twist), spin);
    // The rule keeps the momentum's size, but lets its direction in the world drift. This turns it back.
    let weights = inertia / largest(inertia);
    let now = rotate(turn, weights * spin);
    let scale = inverseSqrt(max(square(now) * square(weights * start), TINY));
    turn = compose(normalize(vec4f(cross(now, weights * start) * scale, 1.0 + abs(dot(now, weights * start)) * scale)), turn);
    // Rescale to the initial energy, so that iteration and rounding errors do not accumulate over a long flight.
    return Flight(turn, with_energy_of(start, spin, inverse_inertia));
}

// Scales `spin` to the kinetic energy of `other`. Both are on the principal axes.
fn with_energy_of(other: vec3f, spin: vec3f, inverse_inertia: vec3f) -> vec3f {
    let weights = smallest(inverse_inertia) / inverse_inertia;
    return spin * sqrt(dot(weights, other * other) / max(dot(weights, spin * spin), TINY));
}

// Converts a rotation vector to a quaternion by a series and doubling, as `sin` may have only 11 good bits.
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

@compute @workgroup_size(WORKGROUP)
fn finish_bodies(thread: Thread) {
    if index_of(thread) < status.bodies {
        clamp_motion(spans[index_of(thread)].body);
        mark_restless(spans[index_of(thread)]);
    }
}
