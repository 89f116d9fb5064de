// Solves a path joint's rows. `src/cpu/constraints/path/solve.rs` is the CPU version, and gives the reasons.

// The impulses on the six rows, with the end stop's added to the motor's.
fn path_impulses(slot: u32) -> Six {
    let linear = path_rows_mut[slot].impulses[0];
    return Six(linear.xyz + unit_axis(0u) * linear.w, path_rows_mut[slot].impulses[1].xyz);
}

// Turns impulses on the rows into a linear impulse and a torque about the anchor, in the path's frame.
fn with_drag(impulses: Six, turn: vec3f) -> Six {
    return Six(impulses[0] - unit_axis(0u) * dot(turn, impulses[1]), impulses[1]);
}

// Turns the anchor's velocities into the rows' rates.
fn less_turning(velocities_at_anchor: Six, turn: vec3f) -> Six {
    return Six(velocities_at_anchor[0], velocities_at_anchor[1] - turn * velocities_at_anchor[0].x);
}

// The block of the rows, from that of the anchor's velocities.
fn turning_block(block: Block, turn: vec3f) -> Block {
    let along = full(block.lengths)[0];
    let across = block.across - mat3x3f(along * turn.x, along * turn.y, along * turn.z);
    let before = unit_axis(0u) * block.across;
    let after = unit_axis(0u) * across;
    let lost = mat3x3f(turn * after.x + before * turn.x, turn * after.y + before * turn.y, turn * after.z + before * turn.z);
    return Block(block.lengths, across, upper(full(block.angles) - lost));
}

fn capped(speed: vec3f) -> vec3f {
    return speed * (MAX_RETURN_SPEED / max(length(speed), MAX_RETURN_SPEED));
}

// Solves the locks, and then the motor and the end stop subject to them. `end` is the gap to that stop, and its side.
fn solve_path_rows(slot: u32, block: Block, rates: Six, errors: Six, end: vec2f) {
    let locks = lock(block, paths[slot].locks, path_rows_mut[slot].floor);
    let old = path_rows_mut[slot].impulses[0];
    let applied = block_times(block, path_impulses(slot));
    let wanted = (applied - rates + errors * (BAUMGARTE * substeps_per_second())) * (SOFTNESS / (1.0 + SOFTNESS));
    let taken = solve_locks(locks, rates + Six(capped(wanted[0]), capped(wanted[1])));
    let slowed = block_times(block, taken)[0].x;
    let unit = Six(unit_axis(0u), vec3f());
    let back = solve_locks(locks, block_times(block, unit));
    let mobility = max(block_times(block, unit - back)[0].x, 0.0);
    let mass = pivot(mobility, block.lengths.diagonal.x, locks.floors.x);
    let most = select(0.0, paths[slot].max_force * substep(), mass > 0.0);
    let motor = clamp(old.x - (rates[0].x - slowed - paths[slot].speed) * mass, -most, most);
    let gain = (motor - old.x) * mobility - slowed;
    let state = RowState(mass, (rates[0].x + gain) * end.y, (applied[0].x + gain) * SOFTNESS * end.y);
    let stopping = end.y * stop_impulse(state, end.x, old.w * end.y);
    let lost = taken + back * ((motor - old.x) + (stopping - old.w));
    path_rows_mut[slot].impulses[0] = vec4f(motor, old.yz - lost[0].yz, stopping);
    path_rows_mut[slot].impulses[1] -= vec4f(lost[1], 0.0);
}

// `pass_mode` is `WARM_START` in the prepare phase.
fn path_solve(slot: u32) {
    if all(path_rows_mut[slot].rows == vec2u(NONE)) || !joins_pass(path_rows_mut[slot].refinement) {
        return;
    }
    var a = joint_body_of(path_rows_mut[slot].a.body, path_rows_mut[slot].a.arm);
    var b = joint_body_of(path_rows_mut[slot].b.body, path_rows_mut[slot].b.arm);
    let offset = path_rows_mut[slot].gap + (b.shift - a.shift);
    let base = compose(a.turn, path_rows_mut[slot].a.frame);
    let anchor = rotate(conjugate(base), offset);
    let point = path_point_near(slot, path_rows_mut[slot].distance, anchor);
    let frame = compose(base, point.rotation);
    let axes = axes_of(frame);
    a.arm += offset;
    if pass_mode() != WARM_START {
        // The predicted velocities assume the last impulse, whose directions have turned since.
        let now = axes * with_drag(path_impulses(slot), point.turn);
        let linear = path_rows_mut[slot].a.inverse_mass + path_rows_mut[slot].b.inverse_mass;
        let splits = vec2f(path_rows_mut[slot].a.split, path_rows_mut[slot].b.split);
        a.velocity.angular -= times(a.inertia, now[1] + cross(a.arm, now[0]) - path_rows_mut[slot].last[1].xyz) * splits.x;
        b.velocity.angular += times(b.inertia, now[1] + cross(b.arm, now[0]) - path_rows_mut[slot].last[2].xyz) * splits.y;
        b.velocity.linear += (now[0] - path_rows_mut[slot].last[0].xyz) * linear;
        let rates = less_turning(Six(anchor_velocity(a, b) * axes, (b.velocity.angular - a.velocity.angular) * axes), point.turn);

        let error = rotate(conjugate(point.rotation), anchor - point.position);
        let twist = compose(conjugate(frame), compose(b.turn, path_rows_mut[slot].b.frame));
        let has_roll_lock = (paths[slot].locks & (1u << (LOCKED + 4u))) != 0u;
        let angles = select(cross(unit_axis(0u), rotate(twist, unit_axis(0u))), twist.xyz * (2.0 * side_of(twist.w)), has_roll_lock);
        let gaps = vec2f(point.distance + error.x, rounded(vec3f(path_length(slot) - point.distance)).x - error.x);
        let end = vec2f(min(gaps.x, gaps.y), select(-1.0, 1.0, gaps.x <= gaps.y) * f32(paths[slot].is_closed == 0u));
        solve_path_rows(slot, turning_block(block_of(a, b, linear, splits, axes, axes), point.turn), rates, Six(error, angles), end);
    }
    let impulse = axes * with_drag(path_impulses(slot), point.turn);
    let moments = Six(impulse[1] + cross(a.arm, impulse[0]), impulse[1] + cross(b.arm, impulse[0]));
    path_rows_mut[slot].total += impulse[0] * f32(pass_mode() != WARM_START);
    path_rows_mut[slot].total_turn += impulse[1] * f32(pass_mode() != WARM_START);
    path_rows_mut[slot].distance = point.distance;
    path_rows_mut[slot].last = array(vec4f(impulse[0], 0.0), vec4f(moments[0], 0.0), vec4f(moments[1], 0.0));
    write_impulses(path_rows_mut[slot].rows, spatial(-impulse[0], -moments[0]), spatial(impulse[0], moments[1]));
}
