// Fills the joints' working records, and reads them back. `src/cpu/constraints/joint/batch.rs` is its twin.

// One side of a tie, as the solver has it.
struct TieEnd {
    // The body whose motion counts, or `NONE` for one that never moves.
    carrier: u32,
    pose: Pose,
    // From the body's origin to the carrier's centre of mass.
    center: vec3f,
    // By axis, and then as if no axis were locked.
    mass: vec4f,
    share: f32,
    locks: u32,
}

fn pose_of(body: u32) -> Pose {
    if body == NONE {
        return Pose(vec3f(), 0u, IDENTITY);
    }
    return poses[body];
}

// `row` is its row of the pushes.
fn tie_end(body: u32, row: u32) -> TieEnd {
    var end = TieEnd(NONE, pose_of(body), vec3f(), vec4f(), 0.0, 0u);
    if body != NONE && bodies[body].kind > STATIC {
        let seat = seat_in_movers(body, row);
        end.carrier = u32(seat.w);
        end.center = rotate(end.pose.rotation, bodies[body].center) - seat.xyz;
        end.mass = select(movers[mover_at(end.carrier, INVERSE_MASS)], vec4f(), row == NONE);
        end.share = movers[mover_at(end.carrier, INVERSE_INERTIA)].w;
        end.locks = bodies[body].locks;
    }
    return end;
}

// What a tie multiplies each side's inverse mass by.
fn splits_of(a: TieEnd, b: TieEnd) -> vec2f {
    let own = vec2f(a.mass.w, b.mass.w);
    return select(vec2f(), vec2f(a.share, b.share) * (own.x + own.y) / max(own, vec2f(TINY)), own > vec2f());
}

// One for each of a quad's coordinates whose bit is set.
fn ones_of(bits: u32) -> vec4f {
    return vec4f((vec4u(bits) & POINT_BITS) != vec4u());
}

// A quad for the lengths and one for the angles, less the coordinates whose bits are not set.
fn masked(quads: array<vec4f, 2>, bits: u32, scale: f32) -> array<vec4f, 2> {
    return array(quads[0] * ones_of(bits) * scale, quads[1] * ones_of(bits >> 4u) * scale);
}

@compute @workgroup_size(WORKGROUP)
fn prepare_joints(thread: Thread) {
    let slot = index_of(thread);
    if slot >= min(status.ties, params.joints) {
        return;
    }
    let sides = rows_of(status.constraints + slot);
    if all(sides == vec2u(NONE)) {
        linkages_mut[slot].pushes = sides;
        return;
    }
    let a = tie_end(joints[slot].body_a, sides.x);
    let b = tie_end(joints[slot].body_b, sides.y);
    let anchor_a = rotate(a.pose.rotation, joints[slot].anchor_a);
    let anchor_b = rotate(b.pose.rotation, joints[slot].anchor_b);
    let strain = strain_of(slot);
    let bits = joints[slot].rows;
    var linkage = Linkage();
    linkage.pushes = sides;
    linkage.splits = splits_of(a, b);
    linkage.arm_a = anchor_a - a.center;
    linkage.body_a = a.carrier;
    linkage.arm_b = anchor_b - b.center;
    linkage.body_b = b.carrier;
    linkage.gap = rounded(b.pose.position - a.pose.position) + (anchor_b - anchor_a);
    linkage.rows = bits;
    linkage.linear = a.mass.xyz * linkage.splits.x + b.mass.xyz * linkage.splits.y;
    linkage.floor = select(0.0, dot(vec2f(a.mass.w, b.mass.w), linkage.splits), (a.locks | b.locks) != 0u);
    linkage.own_linear = a.mass.xyz + b.mass.xyz;
    linkage.twist = strain.twist;
    linkage.frame_a = compose(a.pose.rotation, joints[slot].frame_a);
    linkage.frame_b = compose(b.pose.rotation, joints[slot].frame_b);
    linkage.limits = masked(strain.limits, (bits >> LOCKED) | (bits >> LIMITED), params.substep);
    linkage.motors = masked(strain.motors, bits >> MOTORED, params.substep);
    linkages_mut[slot] = linkage;
}

// A joint's strain after a step in which it was awake.
fn strain_after(slot: u32, before: Strain) -> Strain {
    var strain = before;
    var linkage = Linkage();
    if any(linkages[slot].pushes != vec2u(NONE)) {
        linkage = linkages[slot];
    }
    let per_second = params.substeps_per_second;
    strain.limits = array(sound(linkage.limits[0] * per_second), sound(linkage.limits[1] * per_second));
    strain.motors = array(sound(linkage.motors[0] * per_second), sound(linkage.motors[1] * per_second));
    strain.force = sound(vec4f(linkage.impulse / params.time_step, 0.0)).xyz;
    strain.torque = sound(vec4f(linkage.angular_impulse / params.time_step, 0.0)).xyz;
    let bits = linkage.rows;
    if (bits & (1u << (LOCKED + 4u))) != 0u {
        strain.twist = 0.0;
    } else if (((bits >> LOCKED) | (bits >> LIMITED) | (bits >> MOTORED)) & ANGLE_BITS) != 0u {
        strain.twist = select(strain.twist, linkage.twist, is_within(vec4u(bitcast<u32>(linkage.twist)), BLOWN_UP).x);
    }
    return strain;
}
