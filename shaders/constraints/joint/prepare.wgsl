// Fills the joint constraints, and reads them back. CPU version: `src/cpu/constraints/joint/batch.rs`.

// The lowest four bits, as ones and zeros.
fn ones_of(bits: u32) -> vec4f {
    return vec4f((vec4u(bits) & POINT_BITS) != vec4u());
}

// Scales a linear and an angular quad, and zeroes the coordinates whose bits are not set.
fn masked(quads: array<vec4f, 2>, bits: u32, scale: f32) -> array<vec4f, 2> {
    return array(quads[0] * ones_of(bits) * scale, quads[1] * ones_of(bits >> 4u) * scale);
}

@compute @workgroup_size(WORKGROUP)
fn prepare_joints(thread: Thread) {
    let slot = index_of(thread);
    if !is_joint(slot) {
        return;
    }
    let sides = edge_rows(joint_edge(slot));
    if all(sides == vec2u(NONE)) {
        joint_rows_mut[slot].body_impulses = sides;
        return;
    }
    let a = edge_end(joints[slot].body_a, sides.x);
    let b = edge_end(joints[slot].body_b, sides.y);
    let anchor_a = rotate(a.pose.rotation, joints[slot].anchor_a);
    let anchor_b = rotate(b.pose.rotation, joints[slot].anchor_b);
    let cache = joint_cache_of(slot);
    let bits = joints[slot].rows;
    var joint = JointRows();
    joint.body_impulses = sides;
    refinement = max(a.refinement, b.refinement);
    joint.refinement = refinement;
    joint.splits = splits_of(a, b);
    joint.arm_a = anchor_a - a.center;
    joint.body_a = a.carrier;
    joint.arm_b = anchor_b - b.center;
    joint.body_b = b.carrier;
    joint.gap = span_between(a.pose, anchor_a, b.pose, anchor_b);
    joint.rows = bits;
    joint.articulated = joints[slot].articulated;
    joint.linear = a.mass.xyz * joint.splits.x + b.mass.xyz * joint.splits.y;
    joint.floor = select(0.0, dot(vec2f(a.mass.w, b.mass.w), joint.splits), (a.locks | b.locks) != 0u);
    joint.own_linear = a.mass.xyz + b.mass.xyz;
    joint.twist = cache.twist;
    joint.frame_a = compose(a.pose.rotation, joints[slot].frame_a);
    joint.frame_b = compose(b.pose.rotation, joints[slot].frame_b);
    joint.limits = masked(cache.limits, (bits >> LOCKED) | (bits >> LIMITED), substep());
    joint.motors = masked(cache.motors, bits >> MOTORED, substep());
    joint_rows_mut[slot] = joint;
}

// A joint's cache after a step in which it was awake.
fn joint_cache_after(slot: u32, before: JointCache) -> JointCache {
    var cache = before;
    var joint = JointRows();
    if any(joint_rows[slot].body_impulses != vec2u(NONE)) {
        joint = joint_rows[slot];
    }
    refinement = joint.refinement;
    let per_second = substeps_per_second();
    cache.limits = array(sanitize(joint.limits[0] * per_second), sanitize(joint.limits[1] * per_second));
    cache.motors = array(sanitize(joint.motors[0] * per_second), sanitize(joint.motors[1] * per_second));
    cache.force = sanitize(vec4f(joint.impulse / params.time_step, 0.0)).xyz;
    cache.torque = sanitize(vec4f(joint.angular_impulse / params.time_step, 0.0)).xyz;
    cache.error = vec2f();
    let bits = joint.rows;
    if (bits & (1u << (LOCKED + 4u))) != 0u {
        cache.twist = 0.0;
    } else if (((bits >> LOCKED) | (bits >> LIMITED) | (bits >> MOTORED)) & ANGLE_BITS) != 0u {
        cache.twist = select(cache.twist, joint.twist, is_within(vec4u(bitcast<u32>(joint.twist)), HUGE).x);
    }
    return cache;
}
