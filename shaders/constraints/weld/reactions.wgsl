// The loads of the fused welds, in the finish phase. `src/cpu/constraints/weld/reactions.rs` is its twin, and gives the reasons.

// Each constraint writes its mean force to its rows of the pushes, with the torque about each body's own centre of mass.
// The spare word holds one more than the body's number as a member, which a float has exactly.
fn push_load(constraint: u32, ends: vec2u, arms: mat2x3f, load: Six) {
    write_pushes(
        rows_of(constraint),
        Spatial(-load[0], member_mark(ends.x), -(load[1] + cross(arms[0], load[0])), 0.0),
        Spatial(load[0], member_mark(ends.y), load[1] + cross(arms[1], load[0]), 0.0),
    );
}

fn push_contact_load(constraint: u32, manifold: Manifold) {
    // A hit may have left no load, and then the points count alike.
    let weights = select(manifold.loads, vec4f(gaps_of(manifold.points) < vec4f(NO_POINT)), all(manifold.loads == vec4f()));
    let arm = (columns(manifold.points) * weights).xyz / max(dot(weights, vec4f(1.0)), TINY);
    let load = Six(manifold.normal * (manifold.impulse / params.time_step) + manifold.grip, manifold.normal * manifold.twist + manifold.brake);
    push_load(constraint, vec2u(manifold.body_a, manifold.body_b), mat2x3f(arm + manifold.offset, arm), load);
}

// Those of the ties.
@compute @workgroup_size(WORKGROUP)
fn push_loads(thread: Thread) {
    let tie = index_of(thread);
    if tie >= status.ties || all(rows_of(status.constraints + tie) == vec2u(NONE)) {
        return;
    }
    let ends = ties[tie].bodies;
    var arms = Six();
    var load = Six();
    if tie < params.joints {
        arms = mat2x3f(linkages[tie].arm_a + linkages[tie].gap - shift_in_whole(ends.x), linkages[tie].arm_b - shift_in_whole(ends.y));
        load = Six(linkages[tie].impulse, linkages[tie].angular_impulse) * (1.0 / params.time_step);
    } else {
        let slot = tie - params.joints;
        arms = mat2x3f(struts[slot].arm_a - shift_in_whole(ends.x), struts[slot].arm_b - shift_in_whole(ends.y));
        load[0] = struts[slot].impulse / params.time_step;
    }
    push_load(status.constraints + tie, ends, arms, load);
}

fn shift_in_whole(body: u32) -> vec3f {
    if is_seated(body) {
        return seats[body].shift;
    }
    return vec3f();
}

fn member_mark(body: u32) -> f32 {
    if is_seated(body) {
        return f32(seats[body].member + 1u);
    }
    return 0.0;
}

// Before the constraints.
@compute @workgroup_size(WORKGROUP)
fn burden_members(thread: Thread) {
    let number = index_of(thread);
    if number >= params.members || status.ties == 0u || !is_seated(members[number].body) {
        return;
    }
    let slot = members[number].body;
    let body = bodies[slot];
    let linear = movers[mover_at(slot, VELOCITY)].xyz;
    let turn = movers[mover_at(slot, TURN)];
    let rotation = poses[slot].rotation;
    let gain = (linear - velocities[slot].linear) / params.time_step + linear * body.linear_damping - params.gravity * body.gravity_scale;
    let momentum = world_inertia(body, compose(turn, rotation)) * movers[mover_at(slot, VELOCITY + 1u)].xyz;
    let torque = (momentum - world_inertia(body, rotation) * velocities[slot].angular) / params.time_step + momentum * body.angular_damping;
    let anchor = rotate(rotation, members[number].anchor - body.center);
    burdens_mut[number] = Burden(
        spatial(gain / body.inverse_mass - forces[slot].linear, torque - forces[slot].angular),
        spatial(0.5 * (seats[slot].shift + rotate(turn, seats[slot].shift)), 0.5 * (anchor + rotate(turn, anchor))),
    );
}

fn is_in(number: u32, head: u32) -> bool {
    return is_seated(members[number].body) && seats[members[number].body].head == head;
}

@compute @workgroup_size(WORKGROUP)
fn weigh_welds(thread: Thread) {
    let first = index_of(thread);
    if !is_head(first) {
        return;
    }
    let head = members[first];
    let stop = first_link(head.body + 1u);
    // Most rows are for the same member as the last, so its sum stays in registers.
    var number = first;
    var sum = burdens_mut[number].load;
    for (var row = first_link(head.body); row < stop; row++) {
        let push = pushes[row];
        if u32(push.spare_a) - 1u != number {
            burdens_mut[number].load = sum;
            number = u32(push.spare_a) - 1u;
            sum = burdens_mut[number].load;
        }
        sum = add(sum, spatial(-push.linear, -push.angular));
    }
    burdens_mut[number].load = sum;
    // The head's own weld is fused only if it has a base.
    for (var after = head.end; after > first + u32(seats[head.body].inverse_mass > 0.0); after--) {
        if !is_in(after - 1u, first) {
            continue;
        }
        let member = members[after - 1u];
        let load = burdens_mut[after - 1u].load;
        let arms = burdens_mut[after - 1u].arms;
        strain_drafts_mut[member.joint].force = sound(vec4f(load.linear * member.side, 0.0)).xyz;
        strain_drafts_mut[member.joint].torque = sound(vec4f((load.angular - cross(arms.angular, load.linear)) * member.side, 0.0)).xyz;
        if member.parent != NONE {
            let parent = burdens_mut[member.parent];
            let torque = load.angular + cross(arms.linear - parent.arms.linear, load.linear);
            burdens_mut[member.parent].load = add(parent.load, spatial(load.linear, torque));
        }
    }
}
