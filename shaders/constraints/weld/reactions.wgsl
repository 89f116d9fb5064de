// The reactions of merged welds. The CPU version, `src/cpu/constraints/weld/reactions.rs`, gives the reasons.

// Writes a constraint's mean force to its rows in `body_impulses`, with the torque about each body's own centre of
// mass. The `weight` word holds the body's member index plus one, which is exact as a float.
fn write_force(constraint: u32, ends: vec2u, arms: mat2x3f, load: Six) {
    write_impulses(
        rows_of(constraint),
        Spatial(-load[0], member_mark(ends.x), -(load[1] + cross(arms[0], load[0])), 0.0),
        Spatial(load[0], member_mark(ends.y), load[1] + cross(arms[1], load[0]), 0.0),
    );
}

fn shift_in_group(body: u32) -> vec3f {
    if is_grouped(body) {
        return body_refs[body].shift;
    }
    return vec3f();
}

fn member_mark(body: u32) -> f32 {
    if is_grouped(body) {
        return f32(body_refs[body].member % LINK_BIT + 1u);
    }
    return 0.0;
}

// Computes a member's reaction before the forces of its other constraints are subtracted.
fn start_reaction(number: u32) {
    let slot = members[number].body;
    let body = bodies[slot];
    let linear = solver_bodies_mut[body_at(slot, VELOCITY)].xyz;
    let turn = solver_bodies_mut[body_at(slot, TURN)];
    let rotation = poses[slot].rotation;
    let gain = (linear - velocities[slot].linear) / params.time_step + linear * (body.linear_damping + forces[slot].weight) - params.gravity * body.gravity_scale;
    let momentum = world_inertia(body, compose(turn, rotation)) * solver_bodies_mut[body_at(slot, VELOCITY + 1u)].xyz;
    let torque = (momentum - world_inertia(body, rotation) * velocities[slot].angular) / params.time_step + momentum * (body.angular_damping + forces[slot].tension);
    let anchor = rotate(rotation, members[number].anchor - body.center);
    reactions_mut[number] = Reaction(
        spatial(gain / body.inverse_mass - forces[slot].linear, torque - forces[slot].angular),
        spatial(0.5 * (body_refs[slot].shift + rotate(turn, body_refs[slot].shift)), 0.5 * (anchor + rotate(turn, anchor))),
    );
}

fn is_in(number: u32, head: u32) -> bool {
    return is_grouped(members[number].body) && body_refs[members[number].body].head == head;
}

@compute @workgroup_size(WORKGROUP)
fn sum_reactions(thread: Thread) {
    let first = index_of(thread);
    if !is_head(first) {
        return;
    }
    let head = members[first];
    let stop = first_link(head.body + 1u);
    // Most rows belong to the same member as the previous row, so its sum stays in registers.
    var number = first;
    var sum = reactions_mut[number].load;
    for (var row = first_link(head.body); row < stop; row++) {
        let applied = body_impulses[row];
        if u32(applied.weight) - 1u != number {
            reactions_mut[number].load = sum;
            number = u32(applied.weight) - 1u;
            sum = reactions_mut[number].load;
        }
        sum = add(sum, spatial(-applied.linear, -applied.angular));
    }
    reactions_mut[number].load = sum;
    // Visit the leaves first. The head's own weld is merged only if the group has a base.
    for (var after = head.end; after > first + u32(body_refs[head.body].inverse_mass > 0.0); after--) {
        if !is_in(after - 1u, first) {
            continue;
        }
        let member = members[after - 1u];
        let load = reactions_mut[after - 1u].load;
        let arms = reactions_mut[after - 1u].arms;
        pending_joint_caches_mut[member.joint].force = sanitize(vec4f(load.linear * member.side, 0.0)).xyz;
        pending_joint_caches_mut[member.joint].torque = sanitize(vec4f((load.angular - cross(arms.angular, load.linear)) * member.side, 0.0)).xyz;
        if member.parent != NONE {
            let parent = reactions_mut[member.parent];
            let torque = load.angular + cross(arms.linear - parent.arms.linear, load.linear);
            reactions_mut[member.parent].load = add(parent.load, spatial(load.linear, torque));
        }
    }
}
