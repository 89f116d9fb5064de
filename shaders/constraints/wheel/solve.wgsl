// The wheels' part of a constraint pass. `src/cpu/constraints/wheel/batch.rs` is its twin, and `docs/solver.md` derives it.

// How a body's point answers to impulses along some axes.
fn foot_mobility(end: TieEnd, arm: vec3f, axes: mat3x3f) -> mat3x3f {
    if end.mass.w == 0.0 {
        return mat3x3f();
    }
    let turns = crossed(arm, axes);
    return answers(axes, turns, end.mass.xyz, inverse_inertia_of(end.carrier), axes, turns);
}

@compute @workgroup_size(WORKGROUP)
fn prepare_wheels(thread: Thread) {
    let slot = index_of(thread);
    if !is_wheel(slot) {
        return;
    }
    if ties[params.joints + slot].bodies.y == NONE {
        struts_mut[slot].body_b = NONE;
        return;
    }
    let wheel = wheels[slot];
    let tread = tread_drafts[slot];
    var strut = Strut();
    strut.pushes = rows_of(status.constraints + params.joints + slot);
    let a = tie_end(tread.ground, strut.pushes.x);
    let b = tie_end(wheel.body, strut.pushes.y);
    let frame = compose(b.pose.rotation, wheel.rotation);
    let up = rotate(frame, unit_axis(1u));
    let foot = rotate(b.pose.rotation, wheel.mount) - up * (tread.length + wheel.radius);
    strut.normal = select(up, tread.normal, tread.ground != NONE);
    let heading = cross(rotate(frame, vec3f(wheel.cosine, 0.0, -wheel.sine)), strut.normal);
    strut.heading = heading / sqrt(max(square(heading), TINY));
    strut.cosine = max(dot(up, strut.normal), WALL);
    strut.arm_a = rounded(b.pose.position - a.pose.position) + (foot - a.center);
    strut.body_a = a.carrier;
    strut.arm_b = foot - b.center;
    strut.body_b = b.carrier;

    let axes = mat3x3f(strut.heading, cross(strut.normal, strut.heading), strut.normal);
    let splits = splits_of(a, b);
    let k = upper(foot_mobility(a, strut.arm_a, axes) * splits.x + foot_mobility(b, strut.arm_b, axes) * splits.y);
    let floor = MIN_MOBILITY * dot(vec2f(a.mass.w, b.mass.w), splits);
    let bears = tread.ground != NONE && k.diagonal.z > floor;
    strut.diagonal = vec3f(max(k.diagonal.xy, vec2f(floor)), k.diagonal.z);
    strut.off = k.off;
    strut.mass = select(0.0, 1.0 / max(k.diagonal.z, TINY), bears);
    strut.impulses = tread.loads * select(0.0, params.substep, bears);
    strut.surface = tread.surface;
    strut.gap = (tread.length - wheel.rest_length) * strut.cosine;
    strut.rest_length = wheel.rest_length;
    strut.friction = tread.friction;
    strut.resistance = tread.rolling_resistance * wheel.radius;
    strut.spin = tread.spin;
    strut.angle = tread.angle;
    struts_mut[slot] = strut;
}

fn keep_tread(slot: u32) {
    let strut = struts[slot];
    let rest = sound(vec4f(strut.spin, strut.angle, strut.skid, strut.gap));
    var tread = tread_drafts_mut[slot];
    tread.loads = sound(strut.impulses * params.substeps_per_second);
    tread.force = sound(vec4f(strut.impulse / params.time_step, 0.0)).xyz;
    tread.spin = rest.x;
    tread.angle = rest.y - TAU * floor(rest.y / TAU);
    tread.skid = rest.z;
    tread.length = select(tread.length, strut.rest_length + rest.w / strut.cosine, tread.ground != NONE);
    tread_drafts_mut[slot] = tread;
}

// `argument` is that of `tie_pass`.
fn wheel_pass(slot: u32) {
    if struts_mut[slot].body_b == NONE {
        return;
    }
    var strut = struts_mut[slot];
    let h = params.substep;
    var a = Spatial();
    if strut.body_a != NONE {
        a = published[strut.body_a];
    }
    let b = published[strut.body_b];
    let passing = (b.linear + cross(b.angular, strut.arm_b)) - (a.linear + cross(a.angular, strut.arm_a));
    let axes = mat3x3f(strut.heading, cross(strut.normal, strut.heading), strut.normal);
    let rate = dot(passing, strut.normal);
    var wound = 0.0;
    if argument == GET_READY {
        strut.rate = rate;
    } else {
        if argument == 0u {
            // As at a contact, the true rate is the mean of the prediction and the one before.
            strut.rate = (strut.rate + rate) * 0.5;
            strut.gap += strut.rate * h;
        }
        let change = suspend(slot, &strut, rate);
        wound = grip_ground(slot, &strut, ((passing - strut.surface) * axes).xy + strut.off.yx * change);
    }
    let impulse = axes * vec3f(strut.impulses.xy, strut.impulses.z + strut.impulses.w);
    write_pushes(strut.pushes, spatial(-impulse, cross(impulse, strut.arm_a)), spatial(impulse, cross(strut.arm_b, impulse) - axes[1] * wound));
    if argument != GET_READY {
        let yaws = vec2f(dot(a.angular, strut.normal), dot(b.angular, strut.normal)) * h;
        strut.impulse += impulse;
        strut.heading += axes[1] * yaws.y;
        strut.arm_a += cross(strut.normal, strut.arm_a) * yaws.x + passing * h;
        strut.arm_b += cross(strut.normal, strut.arm_b) * yaws.y;
    }
    struts_mut[slot] = strut;
}

// The spring, and then the hard stop. Returns the change of their impulses.
fn suspend(slot: u32, strut: ptr<function, Strut>, rate: f32) -> f32 {
    let old = strut.impulses.zw;
    let mobility = strut.diagonal.z;
    let terms = vec4f(strut.gap, 0.0, vec2f(wheels[slot].stiffness, wheels[slot].damping) / (strut.cosine * strut.cosine));
    let spring = max(spring_impulse(Slope(strut.mass, rate, old.x * mobility * LEAK), mobility, terms, old.x), 0.0) * closeness_of(strut.gap);
    let slope = Slope(strut.mass, rate + mobility * (spring - old.x), old.y * mobility * LEAK);
    let stop = stop_impulse(slope, strut.gap + strut.rest_length * strut.cosine, old.y);
    strut.impulses = vec4f(strut.impulses.xy, spring, stop);
    return (spring - old.x) + (stop - old.y);
}

// The tyre with the wheel's spin, from the rates along and across its heading. Returns the angular momentum that the wheel gained.
fn grip_ground(slot: u32, strut: ptr<function, Strut>, rates: vec2f) -> f32 {
    let wheel = wheels[slot];
    let old = strut.impulses.xy;
    let load = strut.impulses.z + strut.impulses.w;
    let k = strut.diagonal.xy;
    let rim = strut.spin * wheel.radius;
    let skid = length(rates - vec2f(rim, 0.0));
    let speed = max(length(rates), abs(rim));
    let slip = clamp(skid / max(speed, TINY), MIN_SLIP, 1.0);
    let share = dot(max(slip - wheel.ramp_starts[0], vec4f()), wheel.ramp_slopes[0])
        + dot(max(slip - wheel.ramp_starts[1], vec4f()), wheel.ramp_slopes[1]);
    let most = strut.friction * load;
    let masses = most * share / (most * share * k + (max(skid, speed * slip) + TINY));

    // The brake stops the wheel if it can. If not, it gives all that it has.
    let drive = wheel.drive * params.substep;
    let driven = wheel.inertia * strut.spin + select(0.0, drive, rates.x * drive < wheel.top_speed * abs(drive));
    let brake = wheel.brake * params.substep + strut.resistance * load;
    let free = rates.x - k.x * old.x;
    let braked = driven - clamp(driven + wheel.radius * masses.x * free, -brake, brake);
    let along = masses.x * (wheel.radius * braked - wheel.inertia * free) / (masses.x * wheel.radius * wheel.radius + wheel.inertia);
    let wanted = vec2f(along, -masses.y * (rates.y + strut.off.z * (along - old.x) - k.y * old.y));
    let grip = wanted * min(most / sqrt(dot(wanted, wanted) + TINY), 1.0);
    let left = driven - wheel.radius * grip.x;
    let fastest = max(wheel.top_speed, max(abs(rates.x), abs(rim))) / wheel.radius;
    let spin = clamp((left - clamp(left, -brake, brake)) / wheel.inertia, -fastest, fastest);

    let wound = (spin - strut.spin) * wheel.inertia;
    strut.impulses = vec4f(grip, strut.impulses.zw);
    strut.spin = spin;
    strut.skid = skid;
    strut.angle += spin * params.substep;
    return wound;
}
