// The limits and motors that an articulation solves with its locks. The CPU version,
// `src/cpu/constraints/joint/bounded.rs`, gives the reasons and describes the fields.
//
// A node's pivoting state is a quad for each axis, with its range and its bounds, and then a quad with their pieces.

struct Bounded {
    rates: vec2f,
    impulses: vec2f,
    bias: f32,
    compliance: f32,
    first_piece: f32,
}

// Ones for the linear (0) or angular (1) coordinates whose limit or motor is bounded, by `first_bit`.
fn bounded_axes(slot: u32, first_bit: u32, group: u32) -> vec4f {
    return ones_of(joints[slot].bounded >> (first_bit + 4u * group));
}

// A damper with no bounds and no warm start, whose impulse is `gain` times its rate.
fn damper(gain: f32) -> Bounded {
    let far = vec2f(-FARTHEST_LIMIT, FARTHEST_LIMIT);
    return Bounded(far, far * gain, 0.0, 1.0 / gain, 0.0);
}

// The part of an error of this `size` that is corrected.
fn eased(size: f32, scale: f32) -> f32 {
    return size / (size + scale * ARTICULATION_GAP);
}

// What the errors of coordinate `j` are measured against.
fn scale_of(j: u32, value: f32) -> f32 {
    return select(1.0, max(value, ARTICULATION_GAP), (1u << j) == DISTANCE_BIT);
}

fn last_piece(impulses: vec2f) -> f32 {
    return select(1.0, 2.0, impulses.x < impulses.y);
}

// Coordinate `j` of a joint, which has this `value`.
fn bounded_axis(slot: u32, j: u32, value: f32, warm_start: f32) -> Bounded {
    let bits = joints[slot].bounded >> j;
    var gaps = vec2f(FARTHEST_LIMIT);
    if (bits & (1u << LIMITED)) != 0u {
        gaps = min(vec2f(value - joints[slot].limits[j].x, joints[slot].limits[j].y - value), gaps);
    }
    gaps *= vec2f(eased(abs(gaps.x), scale_of(j, value)), eased(abs(gaps.y), scale_of(j, value)));
    let rates = max(max(gaps * LIMIT_APPROACH, gaps * (BAUMGARTE * SOFTNESS)) * substeps_per_second(), vec2f(-MAX_RETURN_SPEED)) * vec2f(-1.0, 1.0);
    var gain = 1.0;
    var unloaded = 0.0;
    var most = 0.0;
    if (bits & (1u << MOTORED)) != 0u {
        let motor = joints[slot].motors[j];
        most = dot(joints[slot].strengths[j / 4u], ones_of(1u << (j % 4u))) * substep();
        gain = max(motor.w, motor.z * (2.0 * substep()));
        let pull = select(BAUMGARTE * SOFTNESS * substeps_per_second(), motor.z / gain, motor.z < RIGID);
        unloaded = pull * (value - motor.x) - motor.w / gain * motor.y;
    }
    gain = clamp(gain * substep(), TINY, RIGID);
    let own = clamp(-(rates.yx + unloaded) * gain, vec2f(-most), vec2f(most));
    let last = last_piece(own - warm_start);
    var piece = select(select(0.0, 1.0 - last, warm_start <= own.x), last - 1.0, warm_start >= own.y);
    if (bits & (1u << LIMITED)) != 0u {
        piece = select(piece, -last, warm_start < own.x - abs(own.x) * HELD_ROUNDING);
        piece = select(piece, last, warm_start > own.y + abs(own.y) * HELD_ROUNDING);
    }
    return Bounded(rates, own - warm_start, warm_start / gain + unloaded, 1.0 / gain, piece);
}

// The compliance and the excess that an axis's piece adds to its row. `at` is its node's pivoting state.
fn piece_equation(at: u32, axis: u32, own: Bounded, diagonal: f32, least: f32, is_in_loop: bool, round: u32) -> vec2f {
    let picked = ones_of(1u << axis);
    if round == 0u {
        articulation_cells_mut[at + 3u] = bitcast<vec4u>(floats(articulation_cells_mut[at + 3u]) + picked * own.first_piece);
    }
    let piece = dot(floats(articulation_cells_mut[at + 3u]), picked);
    let last = last_piece(own.impulses);
    let firm = diagonal * HELD_COMPLIANCE;
    var edge = select(own.impulses.x, own.impulses.y, piece > 0.0);
    var state = own.impulses.xyxy;
    var added = vec2f(least + own.compliance, own.bias);
    if round + 1u == ARTICULATION_SOLVES {
        edge = floats(articulation_cells_mut[at + axis]).z;
        state = vec4f(-HUGE, HUGE, edge, edge);
        added = vec2f(firm, -edge * firm);
    } else if abs(piece) == last {
        state = select(vec2f(-HUGE, edge), vec2f(edge, HUGE), piece > 0.0).xyxy;
        added = vec2f(least, -select(own.rates.y, own.rates.x, piece > 0.0) - select(0.0, least * edge, is_in_loop));
    } else if abs(piece) == last - 1.0 {
        // A held row's solution strays from its impulse in proportion to its rate.
        let rates = select(own.rates.yx, vec2f(-(own.compliance * edge + own.bias)), vec2(piece > 0.0, piece < 0.0));
        let range = edge + vec2f(-HELD_ROUNDING, HELD_ROUNDING) * abs(edge) - rates / firm;
        state = vec4f(select(range, vec2f(-HUGE, HUGE), round >= PIVOTING_SOLVES), edge, edge);
        added = vec2f(firm, -edge * firm);
    }
    articulation_cells_mut[at + axis] = bitcast<vec4u>(state);
    return added;
}

// Lets every axis of a node take any impulse, until `piece_equation` bounds it.
fn start_pivoting(at: u32) {
    for (var axis = 0u; axis < 3u; axis++) {
        articulation_cells_mut[at + axis] = bitcast<vec4u>(vec2f(-HUGE, HUGE).xyxy);
    }
    articulation_cells_mut[at + 3u] = vec4u();
}

// Clamps a node's solution to its pieces' impulses, and moves the axes that left their pieces on. Returns whether any did.
fn pivot_node(at: u32, change: ptr<function, vec3f>) -> bool {
    var moves = vec3f();
    for (var axis = 0u; axis < 3u; axis++) {
        let state = floats(articulation_cells_mut[at + axis]);
        let unit = unit_axis(axis);
        let own = dot(*change, unit);
        if any(abs(state.zw) < vec2f(HUGE)) {
            let clamped = clamp(own, state.z, state.w);
            moves += unit * (f32(own > state.y) - f32(own < state.x));
            *change = select(*change, vec3f(clamped), unit != vec3f());
            articulation_cells_mut[at + axis].z = bitcast<u32>(clamped);
        }
    }
    articulation_cells_mut[at + 3u] = bitcast<vec4u>(floats(articulation_cells_mut[at + 3u]) + vec4f(moves, 0.0));
    return any(moves != vec3f());
}
