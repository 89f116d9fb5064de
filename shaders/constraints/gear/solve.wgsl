// Fills and solves a gear's row. `src/cpu/constraints/gear/solve.rs` is the CPU version, and gives the reasons.

@compute @workgroup_size(WORKGROUP)
fn prepare_gears(thread: Thread) {
    let slot = index_of(thread);
    if !is_gear(slot) {
        return;
    }
    let is_live = is_listed(gear_edge(slot) + GEAR_BRIDGE);
    gear_rows_mut[slot].is_live = u32(is_live);
    if !is_live {
        return;
    }
    let cache = gear_cache_of(slot);
    let sides = vec4u(edge_rows(gear_edge(slot)), edge_rows(gear_edge(slot) + 1u));
    prepare_gear_side(slot, 0u, gears[slot].first, sides.xy);
    prepare_gear_side(slot, 1u, gears[slot].second, sides.zw);
    gear_rows_mut[slot].refinement = refinement;
    gear_rows_mut[slot].rows = sides;
    gear_rows_mut[slot].bridge_rows = edge_rows(gear_edge(slot) + GEAR_BRIDGE);
    gear_rows_mut[slot].positions = cache.positions;
    gear_rows_mut[slot].error = cache.error;
    gear_rows_mut[slot].ratio = gears[slot].ratio;
    gear_rows_mut[slot].sign = gears[slot].sign;
    gear_rows_mut[slot].impulse = cache.force * substep();
    gear_rows_mut[slot].total = 0.0;
    gear_rows_mut[slot].is_started = cache.is_started;
}

fn prepare_gear_side(slot: u32, i: u32, side: GearSide, sides: vec2u) {
    // A welded body's motion counts even where it has no row, as on a kinematic base. Its mass then does not.
    let a = edge_end(side.body_a, select(NONE, 0u, has_mass(side.body_a)));
    let b = edge_end(side.body_b, select(NONE, 0u, has_mass(side.body_b)));
    refinement = max(refinement, max(a.refinement, b.refinement));
    let splits = select(vec2f(), splits_of(a, b), sides != vec2u(NONE));
    let anchor_a = rotate(a.pose.rotation, side.anchor_a);
    let anchor_b = rotate(b.pose.rotation, side.anchor_b);
    gear_rows_mut[slot].gaps[i] = vec4f(span_between(a.pose, anchor_a, b.pose, anchor_b), f32(side.coordinate));
    gear_rows_mut[slot].ends[2u * i] =
        RowEnd(anchor_a - a.center, a.carrier, compose(a.pose.rotation, side.frame_a), a.mass.xyz * splits.x, splits.x);
    gear_rows_mut[slot].ends[2u * i + 1u] =
        RowEnd(anchor_b - b.center, b.carrier, compose(b.pose.rotation, side.frame_b), b.mass.xyz * splits.y, splits.y);
}

// The direction along or about which a gear acts on a joint, from its first frame and the offset between its anchors.
fn gear_axis(coordinate: u32, frame: vec4f, offset: vec3f) -> vec3f {
    return select(rotate(frame, unit_axis(0u)), offset * inverseSqrt(max(square(offset), TINY)), coordinate == GEAR_LENGTH);
}

// One joint's angle, offset or length, with its Jacobian, at its bodies' current poses.
struct GearCoordinate {
    position: f32,
    rate: f32,
    mobility: f32,
    // The Jacobian rows: the impulses on sides `a` and `b` per unit impulse on the coordinate.
    on_a: Spatial,
    on_b: Spatial,
}

fn gear_coordinate(slot: u32, i: u32) -> GearCoordinate {
    let end_a = gear_rows_mut[slot].ends[2u * i];
    let end_b = gear_rows_mut[slot].ends[2u * i + 1u];
    let gap = gear_rows_mut[slot].gaps[i];
    let a = joint_body_of(end_a.body, end_a.arm);
    let b = joint_body_of(end_b.body, end_b.arm);
    let frame = compose(a.turn, end_a.frame);
    let offset = gap.xyz + (b.shift - a.shift);
    let axis = gear_axis(u32(gap.w), frame, offset);
    var now = GearCoordinate(dot(offset, axis), 0.0, 0.0, spatial(-axis, cross(axis, a.arm + offset)), spatial(axis, cross(b.arm, axis)));
    if u32(gap.w) == GEAR_ANGLE {
        let turn = compose(conjugate(frame), compose(b.turn, end_b.frame));
        let angle = double_angles(vec4f(turn.x * side_of(turn.w)), vec4f(abs(turn.w))).x;
        now = GearCoordinate(angle, 0.0, 0.0, spatial(vec3f(), -axis), spatial(vec3f(), axis));
    }
    let sums = gear_terms(now.on_a, a, end_a) + gear_terms(now.on_b, b, end_b);
    now.rate = sums.x;
    now.mobility = sums.y;
    return now;
}

// One body's part of a coordinate's rate, and of its mobility.
fn gear_terms(jacobian: Spatial, body: JointBody, end: RowEnd) -> vec2f {
    let rate = dot(jacobian.linear, body.velocity.linear) + dot(jacobian.angular, body.velocity.angular);
    let turning = dot(jacobian.angular, times(body.inertia, jacobian.angular)) * end.split;
    return vec2f(rate, dot(jacobian.linear, jacobian.linear * end.inverse_mass) + turning);
}

fn apply_to_joint(sides: vec2u, now: GearCoordinate, impulse: f32) {
    let on_a = spatial(now.on_a.linear * impulse, now.on_a.angular * impulse);
    write_impulses(sides, on_a, spatial(now.on_b.linear * impulse, now.on_b.angular * impulse));
}

// `pass_mode` is `WARM_START` in the prepare phase, one in the first substep, and zero in the others.
fn gear_solve(slot: u32) {
    if gear_rows_mut[slot].is_live == 0u || !joins_pass(gear_rows_mut[slot].refinement) {
        return;
    }
    let first = gear_coordinate(slot, 0u);
    let second = gear_coordinate(slot, 1u);
    let scales = vec2f(-gear_rows_mut[slot].ratio, 1.0);
    let positions = vec2f(first.position, second.position);
    let rates = vec2f(first.rate, second.rate);
    let changes = rounded(vec3f(positions - gear_rows_mut[slot].positions, 0.0)).xy;
    let is_angle = vec2u(vec2f(gear_rows_mut[slot].gaps[0].w, gear_rows_mut[slot].gaps[1].w)) == vec2u(GEAR_ANGLE);
    let turns = floor((rates * select(substep(), 0.0, pass_mode() == 1u) - changes) * (1.0 / TAU) + 0.5) * vec2f(is_angle);
    let error = gear_rows_mut[slot].error + dot(scales, changes + TAU * turns) * f32(gear_rows_mut[slot].is_started);
    let rate = dot(scales, rates);
    let mobility = dot(scales * scales, vec2f(first.mobility, second.mobility));

    var impulse = gear_rows_mut[slot].impulse;
    if mobility <= TINY {
        impulse = 0.0;
    } else if pass_mode() != WARM_START {
        let slack = max(gear_rows_mut[slot].sign * error, 0.0);
        let softness = SOFTNESS * closeness_of(slack);
        let firmness = select(BAUMGARTE * SOFTNESS, 1.0, slack > 0.0);
        let excess = (rate + softness * mobility * impulse + firmness * error * substeps_per_second()) / (1.0 + softness);
        let most = select(MAX_RETURN_SPEED * min(abs(scales.x), 1.0), HUGE, slack > 0.0);
        let wanted = impulse - min(max(excess, rate - most), rate + most) / mobility;
        impulse = select(wanted, 0.0, gear_rows_mut[slot].sign * wanted < 0.0);
        gear_rows_mut[slot].total += impulse;
    }
    gear_rows_mut[slot].positions = positions;
    gear_rows_mut[slot].error = error;
    gear_rows_mut[slot].impulse = impulse;
    gear_rows_mut[slot].is_started = 1u;
    apply_to_joint(gear_rows_mut[slot].rows.xy, first, scales.x * impulse);
    apply_to_joint(gear_rows_mut[slot].rows.zw, second, impulse);
    write_impulses(gear_rows_mut[slot].bridge_rows, Spatial(), Spatial());
}
