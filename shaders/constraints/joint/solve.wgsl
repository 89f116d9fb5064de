// The joints' part of a constraint pass (see `docs/solver.md`). CPU version: `src/cpu/constraints/joint/pass.rs` and `solve.rs`.

// The current state of one of a joint's bodies.
struct JointBody {
    // The displacement of the anchor, which is at the end of `arm`, since the start of the step.
    shift: vec3f,
    arm: vec3f,
    turn: vec4f,
    inertia: Symmetric,
    velocity: Spatial,
}

fn joint_body_of(body: u32, arm: vec3f) -> JointBody {
    if body == NONE {
        return JointBody(vec3f(), arm, IDENTITY, Symmetric(), Spatial());
    }
    let turn = solver_bodies[body_at(body, TURN)];
    let swung = turned_back(conjugate(turn), arm);
    return JointBody(solver_bodies[body_at(body, MOVED)].xyz + swung, arm + swung, turn, inverse_inertia_of(body), published[body]);
}

fn block_of(a: JointBody, b: JointBody, linear: vec3f, splits: vec2f, lengths: mat3x3f, angles: mat3x3f) -> Block {
    let inertia_a = full(a.inertia) * splits.x;
    let inertia_b = full(b.inertia) * splits.y;
    let torques_a = crossed(a.arm, lengths);
    let torques_b = crossed(b.arm, lengths);
    let spins_a = inertia_a * torques_a;
    let spins_b = inertia_b * torques_b;
    let moves = mat3x3f(lengths[0] * linear, lengths[1] * linear, lengths[2] * linear);
    return Block(
        upper(transpose(lengths) * moves + transpose(torques_a) * spins_a + transpose(torques_b) * spins_b),
        transpose(spins_a + spins_b) * angles,
        upper(transpose(angles) * ((inertia_a + inertia_b) * angles)),
    );
}

// The current state of a joint's bodies, and its coordinates.
struct JointPose {
    a: JointBody,
    b: JointBody,
    gap: vec3f,
    lengths: Coordinates,
    angles: Coordinates,
}

fn is_ball(bits: u32) -> bool {
    return (bits & ~(AXIS_BITS << LOCKED)) == 0u;
}

// The coordinates are left at zero for a ball joint, which needs none.
fn joint_pose_of(slot: u32, bits: u32) -> JointPose {
    var a = joint_body_of(joint_rows_mut[slot].body_a, joint_rows_mut[slot].arm_a);
    let b = joint_body_of(joint_rows_mut[slot].body_b, joint_rows_mut[slot].arm_b);
    let gap = joint_rows_mut[slot].gap + (b.shift - a.shift);
    if is_ball(bits) {
        return JointPose(a, b, gap, Coordinates(), Coordinates());
    }
    let first = compose(a.turn, joint_rows_mut[slot].frame_a);
    let turn = compose(conjugate(first), compose(b.turn, joint_rows_mut[slot].frame_b));
    var axes = AXES_OF_WORLD;
    // Linear axes that rotate with the first body extend its arm to the second anchor.
    if (bits & FRAMED) != 0u {
        axes = axes_of(first);
        a.arm += gap;
    }
    let angles = angles_of(axes_of(first), turn, joint_rows_mut[slot].twist, (bits & CONE_COUNTS_TWIST) != 0u);
    return JointPose(a, b, gap, lengths_of(axes, gap, joints[slot].distance_axes), angles);
}

// Runs one pass on a joint. Without `solves` it only initialises the joint and applies the warm-start impulses.
fn joint_pass(slot: u32, solves: bool) {
    let sides = joint_rows_mut[slot].body_impulses;
    if all(sides == vec2u(NONE)) || !joins_pass(joint_rows_mut[slot].refinement) {
        return;
    }
    let bits = joint_rows_mut[slot].rows;
    var now = joint_pose_of(slot, bits);
    var a = now.a;
    var b = now.b;
    b.velocity.linear += (inward_drift(b.velocity.angular, b.arm) - inward_drift(a.velocity.angular, a.arm)) * f32(joint_rows_mut[slot].articulated == 0u);
    var impulse = Six();
    if is_ball(bits) {
        impulse[0] = joint_rows_mut[slot].limits[0].xyz;
        if solves && joint_rows_mut[slot].articulated == 0u {
            correct_prediction(slot, &a, &b, impulse);
            impulse[0] = solve_ball(slot, a, b, now.gap, impulse[0]);
        }
    } else {
        joint_rows_mut[slot].twist = now.angles.values.x;
        if select(joints[slot].per_mass != 0u, joint_rows_mut[slot].articulated == 0u || own_coordinates(slot) != 0u, solves) {
            if joint_rows_mut[slot].articulated == 0u {
                correct_prediction(slot, &a, &b, in_world(now.lengths, now.angles, joint_total(slot, now.lengths, now.angles)));
            }
            solve_joint(slot, a, b, now.lengths, now.angles, solves);
            // Recompute the pose, since the solve has no registers to spare for it.
            now = joint_pose_of(reloaded(slot), bits);
            a = now.a;
            b = now.b;
        }
        impulse = in_world(now.lengths, now.angles, joint_total(slot, now.lengths, now.angles));
    }
    if solves && any(strength_of(slot) != vec2f(HUGE)) {
        // An articulation has yet to correct the impulses of its rows, so it limits those itself.
        var in_block = Six();
        if joint_rows_mut[slot].articulated != 0u {
            in_block = Six(impulse[0], vec3f());
            if !is_ball(bits) {
                in_block = in_world(now.lengths, now.angles, on_axes(now.lengths, now.angles, block_impulses(slot, 0u), block_impulses(slot, 1u)));
            }
        }
        let part = unbroken_part(slot, impulse - in_block);
        impulse = (impulse - in_block) * part + in_block * f32(joint_rows_mut[slot].is_spent == 0u);
    }
    if solves {
        joint_rows_mut[slot].impulse += impulse[0];
        joint_rows_mut[slot].angular_impulse += impulse[1];
    }
    var tensions = vec2f();
    if joint_rows_mut[slot].articulated == 0u {
        let effect = effect_of(slot, a, b, impulse);
        joint_rows_mut[slot].last = array(vec4f(effect[0], 0.0), vec4f(effect[1], 0.0), vec4f(effect[2], 0.0));
    } else {
        // A narrow cone's row swings fast.
        let held = (joint_rows_mut[slot].limits[1] + joint_rows_mut[slot].motors[1]) * vec4f(ones_of(bits >> (LOCKED + 4u)).xyz, 1.0 / max(now.angles.values.w, ARTICULATION_GAP));
        tensions = sqrt(square(impulse[0]) * vec2f(square(a.arm), square(b.arm)) + dot(held, held));
        // A body on a rope can spin by itself, so it is no lone link.
        let is_rope = (bits & (AXIS_BITS << LOCKED)) == 0u;
        tensions = select(-tensions, tensions, (joint_rows_mut[slot].splits > vec2f(MAX_LONE_SPLIT)) | vec2(is_rope));
    }
    let on_a = Spatial(-impulse[0], 0.0, -(impulse[1] + cross(a.arm, impulse[0])), tensions.x);
    write_impulses(sides, on_a, Spatial(impulse[0], 0.0, impulse[1] + cross(b.arm, impulse[0]), tensions.y));
}

fn in_world(lengths: Coordinates, angles: Coordinates, impulse: Six) -> Six {
    return Six(lengths.rows * impulse[0], angles.rows * impulse[1]);
}

// An impulse's effect on the split masses: the spin that `a` loses, the spin that `b` gains, and the linear velocity.
fn effect_of(slot: u32, a: JointBody, b: JointBody, impulse: Six) -> mat3x3f {
    return mat3x3f(
        times(a.inertia, impulse[1] + cross(a.arm, impulse[0])) * joint_rows_mut[slot].splits.x,
        times(b.inertia, impulse[1] + cross(b.arm, impulse[0])) * joint_rows_mut[slot].splits.y,
        impulse[0] * joint_rows_mut[slot].linear,
    );
}

// Corrects the predicted velocities, which assume the last impulse on the old arms, for the bodies' rotation since.
fn correct_prediction(slot: u32, a: ptr<function, JointBody>, b: ptr<function, JointBody>, impulse: Six) {
    let now = effect_of(slot, *a, *b, impulse);
    a.velocity.angular -= now[0] - joint_rows_mut[slot].last[0].xyz;
    b.velocity.angular += now[1] - joint_rows_mut[slot].last[1].xyz;
    b.velocity.linear += now[2] - joint_rows_mut[slot].last[2].xyz;
}

// The velocity of the second anchor relative to the first body.
fn anchor_velocity(a: JointBody, b: JointBody) -> vec3f {
    return (b.velocity.linear + cross(b.velocity.angular, b.arm)) - (a.velocity.linear + cross(a.velocity.angular, a.arm));
}

// An anchor's velocity along a substep's chord, less that along the tangent. Without it, a joint would brake an orbit.
// `correct_prediction` and a trial pass both give a small body a wild spin, so `spin` is from before those.
fn inward_drift(spin: vec3f, arm: vec3f) -> vec3f {
    let tangent = cross(spin, arm);
    let s = min(square(spin * substep()), 1.0);
    return cross(spin, tangent) * ((0.5 + s * (s / 720.0 - 1.0 / 24.0)) * substep()) + tangent * (s * (s / 120.0 - 1.0 / 6.0));
}

// The fast path of `solve_joint`, for a joint with no angular row, limit or motor.
fn solve_ball(slot: u32, a: JointBody, b: JointBody, gap: vec3f, old: vec3f) -> vec3f {
    let mobility = block_of(a, b, joint_rows_mut[slot].linear, joint_rows_mut[slot].splits, AXES_OF_WORLD, AXES_OF_WORLD).lengths;
    let locked = factor(mobility, mobility.diagonal, 1.0 - free_axes(joint_rows_mut[slot].rows >> LOCKED), joint_rows_mut[slot].floor);
    let change = solve_factor(locked, anchor_velocity(a, b) + gap * (BAUMGARTE * SOFTNESS * substeps_per_second()));
    let impulse = (old - change) * (1.0 / (1.0 + SOFTNESS));
    joint_rows_mut[slot].limits[0] = vec4f(impulse, 0.0);
    return impulse;
}

// The total impulses on the six rows, from the locks, the limits and the motors.
fn joint_total(slot: u32, lengths: Coordinates, angles: Coordinates) -> Six {
    let linear = joint_rows_mut[slot].limits[0] + joint_rows_mut[slot].motors[0];
    return on_axes(lengths, angles, linear, joint_rows_mut[slot].limits[1] + joint_rows_mut[slot].motors[1]);
}

// Moves the impulses on the distance and the cone to the axes.
fn on_axes(lengths: Coordinates, angles: Coordinates, linear: vec4f, angular: vec4f) -> Six {
    return Six(linear.xyz + lengths.outward * linear.w, angular.xyz + angles.outward * angular.w);
}

// The coordinates with a limit or a motor that no articulation solves.
fn own_coordinates(slot: u32) -> u32 {
    let bits = joint_rows_mut[slot].rows & ~joints[slot].bounded;
    return ((bits >> LIMITED) | (bits >> MOTORED)) & COORDINATE_BITS;
}

// Without `solves`, it only computes the effective masses that scale the springs which are given per unit mass.
fn solve_joint(slot: u32, a: JointBody, b: JointBody, lengths: Coordinates, angles: Coordinates, solves: bool) {
    let bits = joint_rows_mut[slot].rows;
    let linear = select(joint_rows_mut[slot].own_linear, joint_rows_mut[slot].linear, solves);
    let block = block_of(a, b, linear, select(vec2f(1.0), joint_rows_mut[slot].splits, solves), lengths.rows, angles.rows);
    let locks = lock(block, bits, joint_rows_mut[slot].floor);
    // Softness applies to the joint's total impulse, so a load on a motor or a limit does not pull the anchors apart.
    var rates = Six(anchor_velocity(a, b) * lengths.rows, (b.velocity.angular - a.velocity.angular) * angles.rows);
    // An articulation keeps the velocities in agreement with its locks.
    let own = f32(joint_rows_mut[slot].articulated == 0u);
    var applied = block_times(block, joint_total(slot, lengths, angles) * own);
    let bias = Six(lengths.values.xyz, angles.values.xyz) * (BAUMGARTE * SOFTNESS * substeps_per_second());
    let taken = solve_locks(locks, (rates + (applied * SOFTNESS + bias)) * (own / (1.0 + SOFTNESS)));
    rates -= block_times(block, taken);
    applied -= block_times(block, taken);
    if solves {
        take_from_locks(slot, taken);
    }

    for (var left = own_coordinates(slot); left != 0u; left &= left - 1u) {
        let j = firstTrailingBit(left);
        let is_angle = j >= 4u;
        let picked = ones_of(1u << (j % 4u));
        let direction = picked.xyz + select(lengths.outward, angles.outward, is_angle) * picked.w;
        let unit = Six(direction * f32(!is_angle), direction * f32(is_angle));
        let free = block_times(block, unit);
        let back = solve_locks(locks, free);
        let response = block_times(block, unit - back);
        let mobility = max(dot_six(unit - back, response), 0.0);
        let mass = pivot(mobility, dot_six(unit, free), select(locks.floors.x, locks.floors.y, is_angle));
        if !solves {
            joint_rows_mut[slot].masses[j / 4u] += picked * mass;
            continue;
        }
        // In an articulation, softness applies to the coordinate's own impulse.
        var lag = dot_six(unit, applied);
        if joint_rows_mut[slot].articulated != 0u {
            lag += dot(joint_rows_mut[slot].limits[j / 4u] + joint_rows_mut[slot].motors[j / 4u], picked) * mobility;
        }
        let state = RowState(mass, dot_six(unit, rates), lag * SOFTNESS);
        let change = solve_coordinate(slot, j, state, mobility, dot(select(lengths.values, angles.values, is_angle), picked));
        take_from_locks(slot, back * change);
        rates += response * change;
        applied += response * change;
    }
}

// A sum of these would not fit in registers. An articulation solves its own locks.
fn take_from_locks(slot: u32, taken: Six) {
    if joint_rows_mut[slot].articulated == 0u {
        joint_rows_mut[slot].limits[0] -= vec4f(taken[0], 0.0);
        joint_rows_mut[slot].limits[1] -= vec4f(taken[1], 0.0);
    }
}

fn dot_six(a: Six, b: Six) -> f32 {
    return dot(a[0], b[0]) + dot(a[1], b[1]);
}

// Solves a coordinate's motor and then its limit, so that the limit wins. Returns the change of their impulses.
fn solve_coordinate(slot: u32, j: u32, start: RowState, mobility: f32, value: f32) -> f32 {
    let bits = (joint_rows_mut[slot].rows & ~joints[slot].bounded) >> j;
    let per_mass = (vec2u(joints[slot].per_mass >> j) & vec2u(1u << LIMITED, 1u << MOTORED)) != vec2u();
    let picked = ones_of(1u << (j % 4u));
    let measures = mobility * select(vec2f(1.0), vec2f(dot(joint_rows_mut[slot].masses[j / 4u], picked)), per_mass);
    var state = start;
    var change = 0.0;
    if (bits & (1u << MOTORED)) != 0u {
        let motor = joints[slot].motors[j];
        let old = joint_rows_mut[slot].motors[j / 4u];
        let max_impulse = select(0.0, dot(joints[slot].strengths[j / 4u], picked) * substep(), state.mass > 0.0);
        let impulse = clamp(spring_impulse(state, measures.y, vec4f(value - motor.x, motor.yzw), dot(old, picked)), -max_impulse, max_impulse);
        joint_rows_mut[slot].motors[j / 4u] = select(old, vec4f(impulse), picked != vec4f());
        change = impulse - dot(old, picked);
        state = RowState(state.mass, state.rate + change * mobility, state.lag + change * mobility * SOFTNESS);
    }
    if (bits & (1u << LIMITED)) != 0u {
        let old = joint_rows_mut[slot].limits[j / 4u];
        let impulse = select(0.0, solve_limit(state, measures.x, value, joints[slot].limits[j], dot(old, picked)), state.mass > 0.0);
        joint_rows_mut[slot].limits[j / 4u] = select(old, vec4f(impulse), picked != vec4f());
        change += impulse - dot(old, picked);
    }
    return change;
}

// A limit's next impulse. At the upper bound, all signs are mirrored.
fn solve_limit(state: RowState, mobility: f32, value: f32, range: vec4f, old: f32) -> f32 {
    let gaps = vec2f(value - range.x, range.y - value);
    let gap = min(gaps.x, gaps.y);
    let side = select(-1.0, 1.0, gaps.x <= gaps.y);
    let mirrored = RowState(state.mass, state.rate * side, state.lag * side);
    let sprung = spring_impulse(mirrored, mobility, vec4f(gap, 0.0, range.zw), old * side);
    let one_way = select(stop_impulse(mirrored, gap, old * side), select(max(sprung, 0.0), 0.0, gap > 0.0), range.z < RIGID);
    return select(one_way, sprung, range.x == range.y) * side;
}
