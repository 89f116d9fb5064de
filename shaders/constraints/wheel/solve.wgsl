// The wheels' part of a constraint pass (see `docs/solver.md`). CPU version: `src/cpu/constraints/wheel/batch.rs`.

// A body's inverse effective mass matrix at the end of `arm`, along `axes`.
fn foot_mobility(end: EdgeEnd, arm: vec3f, axes: mat3x3f) -> mat3x3f {
    if end.mass.w == 0.0 {
        return mat3x3f();
    }
    let turns = crossed(arm, axes);
    return response_block(axes, turns, end.mass.xyz, inverse_inertia_of(end.carrier), axes, turns);
}

@compute @workgroup_size(WORKGROUP)
fn prepare_wheels(thread: Thread) {
    let slot = index_of(thread);
    if !is_wheel(slot) {
        return;
    }
    if !is_listed(wheel_edge(slot)) {
        suspensions_mut[slot].body_b = NONE;
        return;
    }
    let wheel = wheels[slot];
    let contact = pending_wheel_contacts[slot];
    var suspension = Suspension();
    suspension.body_impulses = edge_rows(wheel_edge(slot));
    let a = edge_end(contact.ground, suspension.body_impulses.x);
    let b = edge_end(wheel.body, suspension.body_impulses.y);
    refinement = max(a.refinement, b.refinement);
    suspension.refinement = refinement;
    let frame = compose(b.pose.rotation, wheel.rotation);
    let up = rotate(frame, unit_axis(1u));
    let foot = rotate(b.pose.rotation, wheel.mount) - up * (contact.length + wheel.radius);
    suspension.normal = select(up, contact.normal, contact.ground != NONE);
    let heading = cross(rotate(frame, vec3f(wheel.cosine, 0.0, -wheel.sine)), suspension.normal);
    suspension.heading = heading / sqrt(max(square(heading), TINY));
    suspension.cosine = max(dot(up, suspension.normal), MIN_GROUND_COSINE);
    suspension.arm_a = offset_between(a.pose, b.pose) + (foot - a.center);
    suspension.body_a = a.carrier;
    suspension.arm_b = foot - b.center;
    suspension.body_b = b.carrier;

    let axes = mat3x3f(suspension.heading, cross(suspension.normal, suspension.heading), suspension.normal);
    let splits = splits_of(a, b);
    let k = upper(foot_mobility(a, suspension.arm_a, axes) * splits.x + foot_mobility(b, suspension.arm_b, axes) * splits.y);
    let floor = MIN_MOBILITY * dot(vec2f(a.mass.w, b.mass.w), splits);
    let bears = contact.ground != NONE && k.diagonal.z > floor;
    suspension.diagonal = vec3f(max(k.diagonal.xy, vec2f(floor)), k.diagonal.z);
    suspension.off = k.off;
    suspension.mass = select(0.0, 1.0 / max(k.diagonal.z, TINY), bears);
    suspension.impulses = contact.loads * select(0.0, substep(), bears);
    suspension.surface = contact.surface;
    suspension.gap = (contact.length - wheel.rest_length) * suspension.cosine;
    suspension.rest_length = wheel.rest_length;
    suspension.friction = contact.friction;
    suspension.resistance = contact.rolling_resistance * wheel.radius;
    suspension.spin = contact.spin;
    suspension.angle = contact.angle;
    suspensions_mut[slot] = suspension;
}

fn wheel_cache(slot: u32) {
    if !is_listed(wheel_edge(slot)) {
        return;
    }
    let suspension = suspensions[slot];
    refinement = suspension.refinement;
    let rest = sanitize(vec4f(suspension.spin, suspension.angle, suspension.skid, suspension.gap));
    var contact = pending_wheel_contacts_mut[slot];
    contact.loads = sanitize(suspension.impulses * substeps_per_second());
    contact.force = sanitize(vec4f(suspension.impulse / params.time_step, 0.0)).xyz;
    contact.spin = rest.x;
    contact.angle = rest.y - TAU * floor(rest.y / TAU);
    contact.skid = rest.z;
    contact.length = select(contact.length, suspension.rest_length + rest.w / suspension.cosine, contact.ground != NONE);
    pending_wheel_contacts_mut[slot] = contact;
}

// `pass_mode` is `WARM_START` in the prepare phase, one in the first substep, and zero in the others.
fn wheel_solve(slot: u32) {
    if suspensions_mut[slot].body_b == NONE || !joins_pass(suspensions_mut[slot].refinement) {
        return;
    }
    var suspension = suspensions_mut[slot];
    let h = substep();
    var a = Spatial();
    if suspension.body_a != NONE {
        a = published[suspension.body_a];
    }
    let b = published[suspension.body_b];
    let passing = (b.linear + cross(b.angular, suspension.arm_b)) - (a.linear + cross(a.angular, suspension.arm_a));
    let axes = mat3x3f(suspension.heading, cross(suspension.normal, suspension.heading), suspension.normal);
    let rate = dot(passing, suspension.normal);
    var spin_impulse = 0.0;
    if pass_mode() == WARM_START {
        suspension.rate = rate;
    } else {
        if pass_mode() == 0u {
            // As in a contact, the true velocity is the mean of the prediction and the last true velocity.
            suspension.rate = (suspension.rate + rate) * 0.5;
            suspension.gap += suspension.rate * h;
        }
        let change = solve_suspension(slot, &suspension, rate);
        spin_impulse = solve_tyre(slot, &suspension, ((passing - suspension.surface) * axes).xy + suspension.off.yx * change);
    }
    let impulse = axes * vec3f(suspension.impulses.xy, suspension.impulses.z + suspension.impulses.w);
    write_impulses(suspension.body_impulses, spatial(-impulse, cross(impulse, suspension.arm_a)), spatial(impulse, cross(suspension.arm_b, impulse) - axes[1] * spin_impulse));
    if pass_mode() != WARM_START {
        let yaws = vec2f(dot(a.angular, suspension.normal), dot(b.angular, suspension.normal)) * h;
        suspension.impulse += impulse;
        suspension.heading += axes[1] * yaws.y;
        suspension.arm_a += cross(suspension.normal, suspension.arm_a) * yaws.x + passing * h;
        suspension.arm_b += cross(suspension.normal, suspension.arm_b) * yaws.y;
    }
    suspensions_mut[slot] = suspension;
}

// Solves the spring, and then the bump stop. Returns the change of their impulses.
fn solve_suspension(slot: u32, suspension: ptr<function, Suspension>, rate: f32) -> f32 {
    let old = suspension.impulses.zw;
    let mobility = suspension.diagonal.z;
    let terms = vec4f(suspension.gap, 0.0, vec2f(wheels[slot].stiffness, wheels[slot].damping) / (suspension.cosine * suspension.cosine));
    let spring = max(spring_impulse(RowState(suspension.mass, rate, old.x * mobility * SOFTNESS), mobility, terms, old.x), 0.0) * closeness_of(suspension.gap);
    let state = RowState(suspension.mass, rate + mobility * (spring - old.x), old.y * mobility * SOFTNESS);
    let stop = stop_impulse(state, suspension.gap + suspension.rest_length * suspension.cosine, old.y);
    suspension.impulses = vec4f(suspension.impulses.xy, spring, stop);
    return (spring - old.x) + (stop - old.y);
}

// Solves the tyre and the spin from the longitudinal and lateral velocities. Returns the wheel's angular impulse.
fn solve_tyre(slot: u32, suspension: ptr<function, Suspension>, rates: vec2f) -> f32 {
    let wheel = wheels[slot];
    let old = suspension.impulses.xy;
    let load = suspension.impulses.z + suspension.impulses.w;
    let k = suspension.diagonal.xy;
    let rim = suspension.spin * wheel.radius;
    let skid = length(rates - vec2f(rim, 0.0));
    let speed = max(length(rates), abs(rim));
    let slip = clamp(skid / max(speed, TINY), MIN_SLIP, 1.0);
    let share = dot(max(slip - wheel.ramp_starts[0], vec4f()), wheel.ramp_slopes[0])
        + dot(max(slip - wheel.ramp_starts[1], vec4f()), wheel.ramp_slopes[1]);
    let most = suspension.friction * load;
    let masses = most * share / (most * share * k + (max(skid, speed * slip) + TINY));

    // The brake locks the wheel if it can, and otherwise applies its full torque.
    let drive = wheel.drive * substep();
    let driven = wheel.inertia * suspension.spin + select(0.0, drive, rates.x * drive < wheel.top_speed * abs(drive));
    let brake = wheel.brake * substep() + suspension.resistance * load;
    let free = rates.x - k.x * old.x;
    let braked = driven - clamp(driven + wheel.radius * masses.x * free, -brake, brake);
    let along = masses.x * (wheel.radius * braked - wheel.inertia * free) / (masses.x * wheel.radius * wheel.radius + wheel.inertia);
    let wanted = vec2f(along, -masses.y * (rates.y + suspension.off.z * (along - old.x) - k.y * old.y));
    let grip = wanted * min(most / sqrt(dot(wanted, wanted) + TINY), 1.0);
    let left = driven - wheel.radius * grip.x;
    let fastest = max(wheel.top_speed, max(abs(rates.x), abs(rim))) / wheel.radius;
    let spin = clamp((left - clamp(left, -brake, brake)) / wheel.inertia, -fastest, fastest);

    let spin_impulse = (spin - suspension.spin) * wheel.inertia;
    suspension.impulses = vec4f(grip, suspension.impulses.zw);
    suspension.spin = spin;
    suspension.skid = skid;
    suspension.angle += spin * substep();
    return spin_impulse;
}
