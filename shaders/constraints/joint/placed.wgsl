// The rows of an articulation's nodes. The CPU version, `src/cpu/constraints/joint/placed.rs`, gives the reasons.
//
// A node has a row for each axis. A rope's distance or a cone takes the row of Y, which its joint does not use.

struct NodeRows {
    // Zero for a row that is left out.
    directions: mat3x3f,
    values: vec3f,
    rates: vec3f,
    // The errors of the locks, and of the limits with no range.
    errors: vec3f,
    // One for each row with another limit, a motor or a damper.
    bounded: vec3f,
    // How far those limits are passed, up to where the correction is capped.
    violation: f32,
    // The gain of the dampers across a rope, or zero.
    damping: f32,
}

fn in_rows(by_coordinate: vec4f) -> vec3f {
    return by_coordinate.xyz + vec3f(0.0, by_coordinate.w, 0.0);
}

// Whether the distance (0) or the cone (1) has a row.
fn is_radial(slot: u32, group: u32) -> bool {
    return bounded_axes(slot, LIMITED, group).w + bounded_axes(slot, MOTORED, group).w != 0.0;
}

fn coordinate_of(slot: u32, group: u32, row: u32) -> u32 {
    return 4u * group + select(row, 3u, row == 1u && is_radial(slot, group));
}

// Ones for the coordinates whose lock or limit an articulation solves.
fn locks_and_limits(slot: u32, group: u32) -> vec4f {
    return ones_of(joint_rows_mut[slot].rows >> (LOCKED + 4u * group)) + bounded_axes(slot, LIMITED, group);
}

// By coordinate, the impulse that the constraint pass applied on an articulation's rows.
fn block_impulses(slot: u32, group: u32) -> vec4f {
    return joint_rows_mut[slot].limits[group] * locks_and_limits(slot, group) + joint_rows_mut[slot].motors[group] * bounded_axes(slot, MOTORED, group);
}

fn warm_start_of(slot: u32, group: u32) -> vec3f {
    return in_rows(block_impulses(slot, group));
}

// The linear (0) or angular (1) velocity of the last substep.
fn true_velocity_of(body: u32, part: u32) -> vec3f {
    if body == NONE {
        return vec3f();
    }
    return solver_bodies[body_at(body, VELOCITY + part)].xyz;
}

// A link's `inward_drift`, for the spin that its extra moment leaves.
fn link_drift(spin: vec3f, link: JointBody) -> vec3f {
    let extra = max(link.velocity.tension, 0.0);
    let ratio = Symmetric(link.inertia.diagonal * extra + 1.0, link.inertia.off * extra);
    return inward_drift(solve_factor(factor(ratio, ratio.diagonal, vec3f(1.0), 0.0), spin), link.arm);
}

fn node_rows(slot: u32, group: u32, now: JointPose, bodies: vec2u) -> NodeRows {
    let spins = mat2x3f(true_velocity_of(bodies.x, 1u), true_velocity_of(bodies.y, 1u));
    var own = now.lengths;
    var rate = anchor_velocity(now.a, now.b) + link_drift(spins[1], now.b) - link_drift(spins[0], now.a);
    if group == 1u {
        own = now.angles;
        rate = now.b.velocity.angular - now.a.velocity.angular;
    } else if is_ball(joint_rows_mut[slot].rows) {
        own = Coordinates(AXES_OF_WORLD, vec4f(now.gap, 0.0), vec3f());
    }
    let locked = ones_of(joint_rows_mut[slot].rows >> (LOCKED + 4u * group)).xyz;
    let limited = in_rows(bounded_axes(slot, LIMITED, group));
    let bounded = max(limited, in_rows(bounded_axes(slot, MOTORED, group)));
    var node = NodeRows(own.rows, own.values.xyz, vec3f(), own.values.xyz * locked, bounded, 0.0, 0.0);
    var counted = locked + bounded;
    if is_radial(slot, group) {
        node.directions[1] = own.rows * own.outward;
        node.values.y = own.values.w;
    }
    if is_radial(slot, group) && group == 0u {
        let across = contact_axes(own.outward);
        let span = scale_of(3u, own.values.w);
        let mobility = mobility_across(slot, now, across[0]) + mobility_across(slot, now, across[1]);
        let gain = abs(block_impulses(slot, 0u).w) * (TENSION_INERTIA * substep()) / span - 2.0 / max(mobility, TINY);
        let velocity = (true_velocity_of(bodies.y, 0u) + cross(spins[1], now.b.arm)) - (true_velocity_of(bodies.x, 0u) + cross(spins[0], now.a.arm));
        // The row points to the middle of the substep.
        let sideways = cross(own.outward, cross(velocity, own.outward));
        let tilt = sideways * (0.5 / max(span * substeps_per_second(), length(sideways)));
        node.directions = mat3x3f(across[0], own.outward + tilt, across[1]);
        node.damping = select(0.0, gain, gain > TINY);
        node.bounded += vec3f(1.0, 0.0, 1.0) * f32(gain > TINY);
        counted = node.bounded;
    }
    for (var row = 0u; row < 3u; row++) {
        let unit = unit_axis(row) * limited;
        let bounds = joints[slot].limits[coordinate_of(slot, group, row)].xy;
        let value = dot(node.values, unit);
        if bounds.x == bounds.y {
            node.errors += unit * (value - bounds.x);
            node.bounded -= unit;
        } else if any(unit != vec3f()) {
            let past = max(max(bounds.x - value, value - bounds.y), 0.0);
            node.violation += min(past * eased(past, scale_of(coordinate_of(slot, group, row), value)), MAX_RETURN_SPEED / (BAUMGARTE * SOFTNESS) * substep());
        }
    }
    node.directions = mat3x3f(node.directions[0] * counted.x, node.directions[1] * counted.y, node.directions[2] * counted.z);
    node.rates = rate * node.directions;
    return node;
}

// The inverse effective mass of a joint's anchors along a direction, with the true masses.
fn mobility_across(slot: u32, now: JointPose, direction: vec3f) -> f32 {
    let a = cross(now.a.arm, direction);
    let b = cross(now.b.arm, direction);
    return dot(direction, direction * joint_rows_mut[slot].own_linear) + dot(a, times(now.a.inertia, a)) + dot(b, times(now.b.inertia, b));
}
