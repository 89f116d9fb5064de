// Merges welded bodies for the solver, and moves them afterwards. CPU version: `src/cpu/constraints/weld/mod.rs`.
//
// The head's thread walks its group. A body reference is valid only in the job that wrote it, so none needs clearing.

fn is_grouped(body: u32) -> bool {
    return params.members != 0u && body != NONE && body_refs[body].tries == status.tries;
}

fn is_head(number: u32) -> bool {
    return number < params.members && status.edges != 0u && is_grouped(members[number].body) && body_refs[members[number].body].head == number;
}

// A flag in `BodyRef::member`: the group is a link of an articulation.
const LINK_BIT = 1u << 31u;

// Whether a body, or its weld group, is a link of an articulation.
fn is_link(body: u32) -> bool {
    if is_grouped(body) {
        return body_refs[body].member >= LINK_BIT;
    }
    return bodies[body].jointed == IN_ARTICULATION;
}

// The solver bodies on the two sides of a constraint.
struct BodyRefs {
    // The bodies that receive the impulses, or `NONE`.
    carriers: vec2u,
    inverse_masses: vec2f,
}

fn body_ref_of(body: u32) -> BodyRefs {
    if is_grouped(body) {
        return BodyRefs(vec2u(body_refs[body].carrier), vec2f(body_refs[body].inverse_mass));
    }
    if body == NONE || bodies[body].kind != DYNAMIC {
        return BodyRefs(vec2u(NONE), vec2f());
    }
    return BodyRefs(vec2u(body), vec2f(bodies[body].inverse_mass));
}

// The carriers are `NONE` within one weld group, or between two bodies that cannot move.
fn body_refs_of(ends: vec2u) -> BodyRefs {
    let a = body_ref_of(ends.x);
    let b = body_ref_of(ends.y);
    let is_idle = a.carriers.x == b.carriers.x || a.inverse_masses.x + b.inverse_masses.x == 0.0;
    return BodyRefs(select(vec2u(a.carriers.x, b.carriers.x), vec2u(NONE), is_idle), vec2f(a.inverse_masses.x, b.inverse_masses.x));
}

// A body's offset in its weld group, and its carrier, for kernels that have no binding left for `body_refs`.
fn carrier_of(body: u32, row: u32) -> vec4f {
    if params.members == 0u || row == NONE {
        return vec4f(vec3f(), f32(body));
    }
    return solver_bodies[body_at(body, CARRIER)];
}

fn is_merged(number: u32) -> bool {
    let slot = members[number].joint;
    return slot != NONE && is_listed(joint_edge(slot)) && edges[joint_edge(slot)].released == 0.0;
}

// The next member of a weld group, or `end` after the last.
fn next_merged(number: u32, end: u32) -> u32 {
    var next = number + 1u;
    while next < end && !is_merged(next) {
        next = members[next].end;
    }
    return next;
}

// A body's centre of mass, from the origin of the body `origin`.
fn center_from(body: u32, origin: u32) -> vec3f {
    return offset_between(poses[origin], poses[body]) + rotate(poses[body].rotation, bodies[body].center);
}

@compute @workgroup_size(WORKGROUP)
fn merge_welds(thread: Thread) {
    let first = index_of(thread);
    if first >= params.members || status.edges == 0u {
        return;
    }
    let head = members[first];
    let is_based = is_merged(first);
    var ballast = 0.0;
    if head.joint != NONE {
        ballast = edges[joint_edge(head.joint)].released;
    }
    let is_alone = next_merged(first, head.end) == head.end && ballast <= TINY;
    // After `release_welds`, the groups that it left whole are still valid.
    let is_done = body_refs_mut[head.body].tries == status.tries;
    if select(is_alone, head.parent != NONE, is_based) || is_done {
        return;
    }
    let origin = head.body;
    var sum = vec4f();
    for (var number = first; number < head.end; number = next_merged(number, head.end)) {
        sum += vec4f(center_from(members[number].body, origin), 1.0) / bodies[members[number].body].inverse_mass;
    }
    var center = sum.xyz / sum.w;
    var group = WeldGroup();
    group.body.axes = IDENTITY;
    if !is_based {
        group = add_up(first, origin, center);
        // Ballast adds inertia, but no weight.
        let scale = max(ballast * group.body.inverse_mass, 1.0);
        group.body.inverse_inertia /= scale;
        group.body.inverse_mass /= scale;
        group.body.gravity_scale /= scale;
    } else if head.base != NONE && bodies[head.base].kind == KINEMATIC {
        center = center_from(head.base, origin);
        group.velocity = spatial(velocities[head.base].linear, velocities[head.base].angular);
    }
    group.body.jointed = max(group.body.jointed, HAS_JOINT);
    weld_groups_mut[first] = group;
    for (var number = first; number < head.end; number = next_merged(number, head.end)) {
        let body = members[number].body;
        body_refs_mut[body] = BodyRef(center_from(body, origin) - center, head.body, group.body.inverse_mass, status.tries, number + LINK_BIT * u32(group.body.jointed == IN_ARTICULATION), first);
    }
}

// Sums a group's mass, momentum and force. Velocities are relative to the head's, so rounding adds no spin.
fn add_up(first: u32, origin: u32, center: vec3f) -> WeldGroup {
    let head = members[first];
    let spin = velocities[head.body].angular;
    let velocity = velocities[head.body].linear - cross(spin, center_from(head.body, origin) - center);
    var group = WeldGroup();
    group.body.gravity_scale = bodies[head.body].gravity_scale;
    var inertia = mat3x3f();
    // The sums of the masses, the smallest moments, and the two mass-weighted dampings.
    var sums = vec4f();
    var momentum = Six();
    for (var number = first; number < head.end; number = next_merged(number, head.end)) {
        let slot = members[number].body;
        let body = bodies[slot];
        let shift = center_from(slot, origin) - center;
        let mass = 1.0 / body.inverse_mass;
        let own = world_inertia(body, poses[slot].rotation);
        inertia += own + (AXES_OF_WORLD * square(shift) - mat3x3f(shift * shift.x, shift * shift.y, shift * shift.z)) * mass;
        sums += vec4f(mass, 1.0 / largest(body.inverse_inertia), vec2f(body.linear_damping + forces[slot].weight, body.angular_damping + forces[slot].tension) * mass);
        group.body.jointed = max(group.body.jointed, body.jointed);
        let extra = (velocities[slot].linear - velocity - cross(spin, shift)) * mass;
        momentum += Six(extra, own * (velocities[slot].angular - spin) + cross(shift, extra));
        let force = forces[slot].linear + params.gravity * ((body.gravity_scale - group.body.gravity_scale) * mass);
        group.force = add(group.force, spatial(force, forces[slot].angular + cross(shift, force)));
    }
    let axes = principal(inertia);
    let moments = upper(transpose(axes_of(axes)) * inertia * axes_of(axes)).diagonal;
    // Rounding may swamp the smallest moment of a long group.
    group.body.inverse_inertia = 1.0 / max(moments, vec3f(max(sums.y, MIN_PIVOT * largest(moments))));
    group.body.inverse_mass = 1.0 / sums.x;
    group.body.axes = axes;
    group.body.linear_damping = sums.z / sums.x;
    group.body.angular_damping = sums.w / sums.x;
    group.body.locks = bodies[head.body].locks;
    let more_spin = times(world_inverse_inertia(group.body, IDENTITY), momentum[1]);
    group.velocity = spatial(velocity + momentum[0] / sums.x, spin + more_spin);
    return group;
}

// The principal axes of an inertia tensor, by Jacobi rotations that need no sine.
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

// Writes each weld group over its head's solver body.
@compute @workgroup_size(WORKGROUP)
fn prepare_groups(thread: Thread) {
    let number = index_of(thread);
    if number >= params.members || status.edges == 0u || !is_grouped(members[number].body) {
        return;
    }
    let slot = members[number].body;
    solver_bodies_mut[body_at(slot, CARRIER)] = vec4f(body_refs[slot].shift, f32(body_refs[slot].carrier));
    if body_refs[slot].head == number {
        let group = weld_groups[number];
        let weights = sum_impulses(Span(first_link(slot), first_link(slot + 1u), slot, SOLVED));
        write_solver_body(slot, group.body, IDENTITY, group.velocity, group.force, weights);
    }
}

// A member's centre of mass relative to the head's origin, in the tree's frame.
fn center_in_tree(member: Member, head: Member) -> vec3f {
    return rounded(member.position - head.position) + (member.residual - head.residual) + rotate(member.rotation, bodies[member.body].center);
}

// As `next_merged`, for a kernel that has no binding left for the edges.
fn next_in_group(number: u32, first: u32) -> u32 {
    let end = members[first].end;
    var next = number + 1u;
    while next < end && !is_in(next, first) {
        next = members[next].end;
    }
    return next;
}

// Gives each member its group's motion, plus a correction towards its exact pose in the group. Starts its reaction.
@compute @workgroup_size(WORKGROUP)
fn scatter_groups(thread: Thread) {
    let first = index_of(thread);
    if !is_head(first) {
        return;
    }
    let head = members[first];
    let velocity = solver_bodies_mut[body_at(head.body, VELOCITY)];
    let spin = solver_bodies_mut[body_at(head.body, VELOCITY + 1u)];
    let shift = solver_bodies_mut[body_at(head.body, MOVED)].xyz;
    let turned = solver_bodies_mut[body_at(head.body, MOVED + 1u)];
    // After a blow-up the step will not finish, and `find_faults` needs the head unchanged.
    if !is_sound(velocity.xyz) || !is_sound(spin.xyz) {
        return;
    }
    let turn = sanitize_turn(solver_bodies_mut[body_at(head.body, TURN)]);
    let pose = poses[head.body];
    var frame = compose(pose.rotation, conjugate(head.rotation));
    // The offset from the group's centre of mass to the correct position of the head's origin.
    var lead = body_refs[head.body].shift - rotate(pose.rotation, bodies[head.body].center);
    if body_refs[head.body].inverse_mass == 0.0 {
        frame = pose_of(head.base).rotation;
        lead += span_between(pose, vec3f(), pose_of(head.base), rotate(frame, head.position)) + rotate(frame, head.residual);
    } else {
        var sum = vec4f();
        for (var number = first; number < head.end; number = next_in_group(number, first)) {
            sum += vec4f(center_in_tree(members[number], head), 1.0) / bodies[members[number].body].inverse_mass;
        }
        lead = -rotate(frame, sum.xyz / sum.w);
    }
    for (var number = first; number < head.end; number = next_in_group(number, first)) {
        let member = members[number];
        let slot = member.body;
        let arm = rotate(turn, body_refs[slot].shift + (lead + rotate(frame, center_in_tree(member, head)) - body_refs[slot].shift) * WELD_CORRECTION);
        let error = compose(compose(frame, member.rotation), conjugate(poses[slot].rotation));
        solver_bodies_mut[body_at(slot, VELOCITY)] = velocity + vec4f(cross(spin.xyz, arm), 0.0);
        solver_bodies_mut[body_at(slot, VELOCITY + 1u)] = spin;
        solver_bodies_mut[body_at(slot, MOVED)] = vec4f(shift + (arm - body_refs[slot].shift), 0.0);
        solver_bodies_mut[body_at(slot, MOVED + 1u)] = turned;
        solver_bodies_mut[body_at(slot, TURN)] = compose(turn, normalize(mix(IDENTITY, error * side_of(error.w), WELD_CORRECTION)));
        start_reaction(number);
    }
}
