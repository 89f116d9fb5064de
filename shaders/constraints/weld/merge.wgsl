// Fuses welded bodies for the solver, and moves them with their whole afterwards. `src/cpu/constraints/weld/mod.rs` is its twin.
//
// The thread of a whole's head walks its members. A seat counts only in the job that wrote it, so none has to be cleared.

fn is_seated(body: u32) -> bool {
    return params.members != 0u && body != NONE && seats[body].tries == status.tries;
}

fn is_head(number: u32) -> bool {
    return number < params.members && status.ties != 0u && is_seated(members[number].body) && seats[members[number].body].head == number;
}

// What the solver has for the two sides of a constraint.
struct Seats {
    // The bodies that take its pushes, or `NONE`.
    carriers: vec2u,
    inverse_masses: vec2f,
}

fn seat_of(body: u32) -> Seats {
    if is_seated(body) {
        return Seats(vec2u(seats[body].carrier), vec2f(seats[body].inverse_mass));
    }
    if body == NONE || bodies[body].kind != DYNAMIC {
        return Seats(vec2u(NONE), vec2f());
    }
    return Seats(vec2u(body), vec2f(bodies[body].inverse_mass));
}

// A constraint within one whole, or between two that cannot move, gets no seats.
fn seats_of(ends: vec2u) -> Seats {
    let a = seat_of(ends.x);
    let b = seat_of(ends.y);
    let is_idle = a.carriers.x == b.carriers.x || a.inverse_masses.x + b.inverse_masses.x == 0.0;
    return Seats(select(vec2u(a.carriers.x, b.carriers.x), vec2u(NONE), is_idle), vec2f(a.inverse_masses.x, b.inverse_masses.x));
}

// The shift and the carrier of a side with this row of the pushes, for kernels that have no binding left for the seats.
fn seat_in_movers(body: u32, row: u32) -> vec4f {
    if params.members == 0u || row == NONE {
        return vec4f(vec3f(), f32(body));
    }
    return movers[mover_at(body, SEAT)];
}

fn is_fused(number: u32) -> bool {
    return members[number].joint != NONE && ties[members[number].joint].bodies.y != NONE;
}

// The next member of a whole, or `end` after its last.
fn next_fused(number: u32, end: u32) -> u32 {
    var next = number + 1u;
    while next < end && !is_fused(next) {
        next = members[next].end;
    }
    return next;
}

fn center_from(body: u32, origin: vec3f) -> vec3f {
    return rounded(poses[body].position - origin) + rotate(poses[body].rotation, bodies[body].center);
}

@compute @workgroup_size(WORKGROUP)
fn gather_welds(thread: Thread) {
    let first = index_of(thread);
    if first >= params.members || status.ties == 0u {
        return;
    }
    let head = members[first];
    let is_based = is_fused(first);
    if select(next_fused(first, head.end) == head.end, head.parent != NONE, is_based) {
        return;
    }
    let origin = poses[head.body].position;
    var sum = vec4f();
    for (var number = first; number < head.end; number = next_fused(number, head.end)) {
        sum += vec4f(center_from(members[number].body, origin), 1.0) / bodies[members[number].body].inverse_mass;
    }
    var center = sum.xyz / sum.w;
    var whole = Whole();
    whole.body.axes = IDENTITY;
    if !is_based {
        whole = add_up(first, origin, center);
    } else if head.base != NONE && bodies[head.base].kind == KINEMATIC {
        center = center_from(head.base, origin);
        whole.velocity = spatial(velocities[head.base].linear, velocities[head.base].angular);
    }
    whole.body.jointed = 1u;
    wholes_mut[first] = whole;
    for (var number = first; number < head.end; number = next_fused(number, head.end)) {
        let body = members[number].body;
        seats_mut[body] = Seat(center_from(body, origin) - center, head.body, whole.body.inverse_mass, status.tries, number, first);
    }
}

// Velocities count against the head's, so that rounding adds no spin.
fn add_up(first: u32, origin: vec3f, center: vec3f) -> Whole {
    let head = members[first];
    let spin = velocities[head.body].angular;
    let velocity = velocities[head.body].linear - cross(spin, center_from(head.body, origin) - center);
    var whole = Whole();
    whole.body.gravity_scale = bodies[head.body].gravity_scale;
    var inertia = mat3x3f();
    // The mass, the least moment, and the two dampings.
    var sums = vec4f();
    var momentum = Six();
    for (var number = first; number < head.end; number = next_fused(number, head.end)) {
        let slot = members[number].body;
        let body = bodies[slot];
        let shift = center_from(slot, origin) - center;
        let mass = 1.0 / body.inverse_mass;
        let own = world_inertia(body, poses[slot].rotation);
        inertia += own + (AXES_OF_WORLD * square(shift) - mat3x3f(shift * shift.x, shift * shift.y, shift * shift.z)) * mass;
        sums += vec4f(mass, 1.0 / largest(body.inverse_inertia), vec2f(body.linear_damping, body.angular_damping) * mass);
        let extra = (velocities[slot].linear - velocity - cross(spin, shift)) * mass;
        momentum += Six(extra, own * (velocities[slot].angular - spin) + cross(shift, extra));
        let force = forces[slot].linear + params.gravity * ((body.gravity_scale - whole.body.gravity_scale) * mass);
        whole.force = add(whole.force, spatial(force, forces[slot].angular + cross(shift, force)));
    }
    let axes = principal(inertia);
    let moments = upper(transpose(axes_of(axes)) * inertia * axes_of(axes)).diagonal;
    // Rounding may swamp the least moment of a long whole.
    whole.body.inverse_inertia = 1.0 / max(moments, vec3f(max(sums.y, MIN_PIVOT * largest(moments))));
    whole.body.inverse_mass = 1.0 / sums.x;
    whole.body.axes = axes;
    whole.body.linear_damping = sums.z / sums.x;
    whole.body.angular_damping = sums.w / sums.x;
    whole.body.locks = bodies[head.body].locks;
    let more_spin = times(world_inverse_inertia(whole.body, IDENTITY), momentum[1]);
    whole.velocity = spatial(velocity + momentum[0] / sums.x, spin + more_spin);
    return whole;
}

// The principal axes of an inertia, by Jacobi rotations that need no sine.
fn principal(inertia: mat3x3f) -> vec4f {
    var m = inertia * (1.0 / dot(upper(inertia).diagonal, vec3f(1.0)));
    var axes = IDENTITY;
    for (var round = 0u; round < 3u * AXES_SWEEPS; round++) {
        let axis = unit_axis(round % 3u);
        let apart = dot(upper(m).diagonal, axis.zxy - axis.yzx);
        let across = 2.0 * dot(upper(m).off, axis);
        let tangent = across * side_of(apart) / (abs(apart) + sqrt(apart * apart + across * across + TINY));
        let turn = normalize(vec4f(axis * tangent, 1.0 + sqrt(1.0 + tangent * tangent)));
        m = transpose(axes_of(turn)) * m * axes_of(turn);
        axes = compose(axes, turn);
    }
    return normalize(axes);
}

// Puts each whole in its head's place.
@compute @workgroup_size(WORKGROUP)
fn prepare_welds(thread: Thread) {
    let number = index_of(thread);
    if number >= params.members || status.ties == 0u || !is_seated(members[number].body) {
        return;
    }
    let slot = members[number].body;
    movers_mut[mover_at(slot, SEAT)] = vec4f(seats[slot].shift, f32(seats[slot].carrier));
    if seats[slot].head == number {
        let whole = wholes[number];
        let weights = sum_pushes(Span(first_link(slot), first_link(slot + 1u), slot, SOLVED));
        write_mover(slot, whole.body, IDENTITY, whole.velocity, whole.force, weights);
    }
}

// From the head's origin.
fn center_in_tree(member: Member, head: Member) -> vec3f {
    return rounded(member.position - head.position) + rotate(member.rotation, bodies[member.body].center);
}

// Gives each member the motion that takes it along with the whole, and towards its true place there.
@compute @workgroup_size(WORKGROUP)
fn spread_welds(thread: Thread) {
    let first = index_of(thread);
    if !is_head(first) {
        return;
    }
    let head = members[first];
    let velocity = movers_mut[mover_at(head.body, VELOCITY)];
    let spin = movers_mut[mover_at(head.body, VELOCITY + 1u)];
    let shift = movers_mut[mover_at(head.body, MOVED)].xyz;
    let turned = movers_mut[mover_at(head.body, MOVED + 1u)];
    // The step will not finish, and `find_faults` needs the head as it is.
    if !is_sound(velocity.xyz) || !is_sound(spin.xyz) {
        return;
    }
    let turn = sound_turn(movers_mut[mover_at(head.body, TURN)]);
    let pose = poses[head.body];
    var frame = compose(pose.rotation, conjugate(head.rotation));
    // From the whole's centre of mass to where the head's origin belongs.
    var lead = seats[head.body].shift - rotate(pose.rotation, bodies[head.body].center);
    if seats[head.body].inverse_mass == 0.0 {
        frame = pose_of(head.base).rotation;
        lead += rounded(pose_of(head.base).position - pose.position) + rotate(frame, head.position);
    } else {
        var moment = vec3f();
        for (var number = first; number < head.end; number = next_fused(number, head.end)) {
            moment += center_in_tree(members[number], head) / bodies[members[number].body].inverse_mass;
        }
        lead = -rotate(frame, moment * seats[head.body].inverse_mass);
    }
    for (var number = first; number < head.end; number = next_fused(number, head.end)) {
        let member = members[number];
        let slot = member.body;
        let arm = rotate(turn, seats[slot].shift + (lead + rotate(frame, center_in_tree(member, head)) - seats[slot].shift) * MENDING);
        let error = compose(compose(frame, member.rotation), conjugate(poses[slot].rotation));
        movers_mut[mover_at(slot, VELOCITY)] = velocity + vec4f(cross(spin.xyz, arm), 0.0);
        movers_mut[mover_at(slot, VELOCITY + 1u)] = spin;
        movers_mut[mover_at(slot, MOVED)] = vec4f(shift + (arm - seats[slot].shift), 0.0);
        movers_mut[mover_at(slot, MOVED + 1u)] = turned;
        movers_mut[mover_at(slot, TURN)] = compose(turn, normalize(mix(IDENTITY, error * side_of(error.w), MENDING)));
    }
}
