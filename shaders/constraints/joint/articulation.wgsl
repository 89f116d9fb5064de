// Solves the rows of each articulation together, with one workgroup for each. The CPU version,
// `src/cpu/constraints/joint/articulation.rs`, gives the reasons. `src/gpu/constraints/articulation.rs` writes the programs.
//
// An articulation's quads in `articulation_cells` are its cells, a cell for each node's right-hand side, and its nodes.
// A node's last four quads are the pivoting state of its limits and motors.

// A joint's three linear rows or its three angular rows.
struct Node {
    // The world-space Jacobian rows, which are zero for an axis that is left out.
    rows: mat3x3f,
    arm_a: vec3f,
    arm_b: vec3f,
    // The solver bodies. `NONE` never moves.
    bodies: vec2u,
    is_angular: bool,
}

// The index of the articulation's first quad in `articulation_cells`, and of its first node there.
var<private> first_cell: u32;
var<private> first_node: u32;
// The number of solves that the articulation needs so far.
var<workgroup> solves_needed: atomic<u32>;
// Its copy, which every thread reads alike.
var<workgroup> solves_agreed: u32;
// The bits of the fraction of the impulses at which the first joint breaks.
var<workgroup> until_break: atomic<u32>;

fn matrix_at(at: u32) -> mat3x3f {
    return mat3x3f(floats(articulation_cells_mut[at]).xyz, floats(articulation_cells_mut[at + 1u]).xyz, floats(articulation_cells_mut[at + 2u]).xyz);
}

fn store_matrix(at: u32, m: mat3x3f, tag: u32) {
    articulation_cells_mut[at] = tagged(m[0], tag);
    articulation_cells_mut[at + 1u] = tagged(m[1], 0u);
    articulation_cells_mut[at + 2u] = tagged(m[2], 0u);
}

fn cell_at(cell: u32) -> u32 {
    return first_cell + cell * CELL_QUADS;
}

fn node_of(number: u32) -> Node {
    let at = first_node + number * NODE_QUADS;
    let a = articulation_cells_mut[at + 3u];
    let b = articulation_cells_mut[at + 4u];
    return Node(matrix_at(at), floats(a).xyz, floats(b).xyz, vec2u(a.w, b.w), articulation_cells_mut[at].w != 0u);
}

fn pivoting_at(number: u32) -> u32 {
    return first_node + number * NODE_QUADS + 5u;
}

fn store_node(number: u32, node: Node) {
    let at = first_node + number * NODE_QUADS;
    store_matrix(at, node.rows, u32(node.is_angular));
    articulation_cells_mut[at + 3u] = tagged(node.arm_a, node.bodies.x);
    articulation_cells_mut[at + 4u] = tagged(node.arm_b, node.bodies.y);
}

fn solve_pivot(m: mat3x3f, given: mat3x3f) -> mat3x3f {
    let own = upper(m);
    let factors = factor(own, own.diagonal, vec3f(1.0), 0.0);
    return mat3x3f(solve_factor(factors, given[0]), solve_factor(factors, given[1]), solve_factor(factors, given[2]));
}

// The angular Jacobian of one side, without its sign.
fn lever_of(node: Node, is_b: bool) -> mat3x3f {
    if node.is_angular {
        return node.rows;
    }
    return crossed(select(node.arm_a, node.arm_b, is_b), node.rows);
}

// The change of a node's velocities from a unit impulse on each row of another.
fn node_coupling(node: Node, other: Node) -> mat3x3f {
    var cell = mat3x3f();
    var masses = vec3f();
    for (var sides = 0u; sides < 4u; sides++) {
        let is_b = vec2(sides >= 2u, sides % 2u == 1u);
        let body = select(node.bodies.x, node.bodies.y, is_b.x);
        if body != NONE && body == select(other.bodies.x, other.bodies.y, is_b.y) {
            let sign = select(-1.0, 1.0, is_b.x == is_b.y);
            cell += transpose(lever_of(node, is_b.x)) * (tensed_inertia_of(body) * lever_of(other, is_b.y)) * sign;
            masses += solver_bodies[body_at(body, INVERSE_MASS)].xyz * sign;
        }
    }
    masses *= f32(!node.is_angular && !other.is_angular);
    return cell + transpose(node.rows) * mat3x3f(other.rows[0] * masses, other.rows[1] * masses, other.rows[2] * masses);
}

// A body's inverse inertia, with the extra moment that its tension needs.
fn tensed_inertia_of(body: u32) -> mat3x3f {
    let own = full(inverse_inertia_of(body));
    if published[body].tension != 0.0 {
        return solve_pivot(AXES_OF_WORLD + own * abs(published[body].tension), own);
    }
    return own;
}

// A body's inverse mass, ignoring locked axes, or the trace of its inverse inertia if it has a locked rotation.
fn mobility_of(body: u32, is_angular: bool) -> f32 {
    if body == NONE {
        return 0.0;
    }
    let diagonal = upper(tensed_inertia_of(body)).diagonal;
    return select(solver_bodies[body_at(body, INVERSE_MASS)].w, dot(diagonal, vec3f(f32(smallest(diagonal) == 0.0))), is_angular);
}

// Fills a node, its diagonal cell and its right-hand side. `planned` is its quad of the program.
fn place_node(number: u32, side: u32, slot: u32, planned: vec4u, round: u32) {
    var node = Node(mat3x3f(), vec3f(), vec3f(), vec2u(NONE), planned.x != 0u);
    var cell = mat3x3f();
    var excess = vec3f();
    if round == 0u && joints[slot].bounded != 0u {
        start_pivoting(pivoting_at(number));
    }
    if any(joint_rows_mut[slot].body_impulses != vec2u(NONE)) && joint_rows_mut[slot].is_spent == 0u && joins_pass(joint_rows_mut[slot].refinement) {
        atomicMax(&solves_needed, 1u);
        let now = joint_pose_of(slot, joint_rows_mut[slot].rows);
        node.arm_a = now.a.arm;
        node.arm_b = now.b.arm;
        node.bodies = vec2u(joint_rows_mut[slot].body_a, joint_rows_mut[slot].body_b);
        let own = node_rows(slot, planned.x, now, node.bodies);
        node.rows = own.directions;
        cell = node_coupling(node, node);
        let diagonal = upper(cell).diagonal;
        let most = largest(diagonal);
        let impulse = warm_start_of(slot, planned.x);
        let correction = BAUMGARTE * SOFTNESS * substeps_per_second();
        let softness = select(0.0, SOFTNESS, planned.y != 0u) / (1.0 + SOFTNESS * most * length(impulse) / (correction * ARTICULATION_GAP));
        let in_loop = min(LOOP_SOFTNESS + select(LOOP_YIELD, LOOP_ANGLE_YIELD, node.is_angular) * (length(own.errors) + own.violation), SOFTNESS);
        let least = select(MIN_PIVOT, in_loop * select(1.0, CHAIN_SOFTNESS, planned.w != 0u), planned.y != 0u) * most;
        // A row that locked axes keep from moving is made so soft that it takes no impulse.
        let unlocked = mobility_of(node.bodies.x, node.is_angular) + mobility_of(node.bodies.y, node.is_angular);
        let moves = diagonal > vec3f(MIN_PIVOT * unlocked);
        var compliances = select(vec3f(select(1.0, unlocked, unlocked > 0.0)), vec3f(most * softness + least), moves);
        let error = select(vec3f(), own.rates + own.errors * (correction * select(eased(length(own.errors), scale_of(coordinate_of(slot, planned.x, 1u), own.values.y)), 1.0, planned.y != 0u)), moves);
        excess = error + impulse * compliances;
        for (var axis = 0u; axis < 3u; axis++) {
            let unit = unit_axis(axis);
            if dot(select(vec3f(), own.bounded, moves), unit) != 0.0 {
                var row = bounded_axis(slot, coordinate_of(slot, planned.x, axis), dot(own.values, unit), dot(impulse, unit));
                if own.damping > 0.0 && axis != 1u {
                    row = damper(own.damping);
                }
                let added = piece_equation(pivoting_at(number), axis, row, dot(diagonal, unit), least, planned.y != 0u, round);
                compliances = select(compliances, vec3f(added.x), unit != vec3f());
                excess = select(excess, error + added.y, unit != vec3f());
            }
        }
        cell += full(Symmetric(compliances, vec3f()));
    }
    store_node(number, node);
    store_matrix(cell_at(number), cell, 0u);
    store_matrix(cell_at(side), mat3x3f(excess, vec3f(), vec3f()), 0u);
}

fn run_update(cells: vec4u) {
    var left = matrix_at(cell_at(cells.y));
    if cells.w < BACKWARD {
        left = transpose(left);
    }
    let solved = solve_pivot(matrix_at(cell_at(cells.w % BACKWARD)), matrix_at(cell_at(cells.z)));
    store_matrix(cell_at(cells.x), matrix_at(cell_at(cells.x)) - left * solved, 0u);
}

fn add_to_row(row: u32, linear: vec3f, angular: vec3f) {
    if row != NONE {
        body_impulses_mut[row].linear += linear;
        body_impulses_mut[row].angular += angular;
    }
}

// Replaces a node's right-hand side with its solution.
fn finish_node(number: u32, side: u32, slot: u32, round: u32) {
    var change = -solve_pivot(matrix_at(cell_at(number)), matrix_at(cell_at(side)))[0];
    if joints[slot].bounded != 0u && pivot_node(pivoting_at(number), &change) {
        atomicMax(&solves_needed, round + 2u);
    }
    articulation_cells_mut[cell_at(side)] = tagged(change, 0u);
}

// Finds how much of a node's impulse its joint can pass on.
fn find_break(number: u32, side: u32, slot: u32) {
    let node = node_of(number);
    if any(strength_of(slot) < vec2f(HUGE)) && any(node.bodies != vec2u(NONE)) {
        let sum = select(joint_rows_mut[slot].impulse, joint_rows_mut[slot].angular_impulse, node.is_angular);
        let change = node.rows * floats(articulation_cells_mut[cell_at(side)]).xyz;
        let warm = node.rows * warm_start_of(slot, u32(node.is_angular));
        let part = allowed_part(select(budgets_of(slot).x, budgets_of(slot).y, node.is_angular), sum - warm, warm + change);
        atomicMin(&until_break, bitcast<u32>(abs(part)));
    }
}

// Adds a node's solution to its joint's impulses.
fn apply_node(number: u32, side: u32, slot: u32) {
    let node = node_of(number);
    if all(node.bodies == vec2u(NONE)) {
        return;
    }
    let group = u32(node.is_angular);
    let part = bitcast<f32>(atomicLoad(&until_break));
    let change = floats(articulation_cells_mut[cell_at(side)]).xyz * part - warm_start_of(slot, group) * (1.0 - part);
    let linear = node.rows * change * f32(!node.is_angular);
    let angular = node.rows * change * f32(node.is_angular);
    let on_motor = bounded_axes(slot, MOTORED, group);
    // The dampers across a rope keep no impulse.
    let kept = vec4f(change, change.y) * max(locks_and_limits(slot, group), on_motor);
    // An axis's motor holds all of its impulse.
    let moved = joint_rows_mut[slot].limits[group] * on_motor * bounded_axes(slot, LIMITED, group);
    joint_rows_mut[slot].limits[group] += kept * (1.0 - on_motor) - moved;
    joint_rows_mut[slot].motors[group] += kept * on_motor + moved;
    joint_rows_mut[slot].impulse += linear;
    joint_rows_mut[slot].angular_impulse += angular;
    let sides = joint_rows_mut[slot].body_impulses;
    add_to_row(sides.x, -linear, -(angular + cross(node.arm_a, linear)));
    add_to_row(sides.y, linear, angular + cross(node.arm_b, linear));
}

// Waits for the workgroup, and returns `solves_needed` as a uniform value, on which a barrier may depend.
fn solves_so_far(thread: u32) -> u32 {
    storageBarrier();
    workgroupBarrier();
    if thread == 0u {
        solves_agreed = atomicLoad(&solves_needed);
    }
    return workgroupUniformLoad(&solves_agreed);
}

@compute @workgroup_size(ARTICULATION_THREADS)
fn solve_articulations(group: Group, @builtin(local_invocation_index) thread: u32) {
    if status.edges == 0u || number_of(group) >= params.articulations {
        return;
    }
    let offsets = articulations[number_of(group)];
    let counts = articulations[offsets.x];
    let nodes = offsets.x + 1u;
    first_cell = offsets.z;
    first_node = cell_at(counts.y + counts.x);
    if thread == 0u {
        atomicStore(&solves_needed, 0u);
        atomicStore(&until_break, bitcast<u32>(1.0f));
    }
    workgroupBarrier();
    for (var round = 0u; round < ARTICULATION_SOLVES; round++) {
        // These loops are as long for every thread, or FXC would refuse the barriers.
        for (var first = 0u; first < counts.x; first += ARTICULATION_THREADS) {
            let node = first + thread;
            if node < counts.x {
                place_node(node, counts.y + node, articulations[offsets.y + node].x, articulations[nodes + node], round);
            }
        }
        if solves_so_far(thread) == 0u {
            return;
        }
        for (var first = counts.x; first < counts.y; first += ARTICULATION_THREADS) {
            if first + thread < counts.y {
                let pair = articulations[nodes + counts.x + first + thread];
                store_matrix(cell_at(first + thread), node_coupling(node_of(pair.x), node_of(pair.y)), 0u);
            }
        }
        storageBarrier();
        for (var number = 0u; number < counts.z; number++) {
            let updates = articulations[nodes + counts.x + counts.y + number];
            if thread < updates.y {
                run_update(articulations[updates.x + thread]);
            }
            storageBarrier();
        }
        for (var first = 0u; first < counts.x; first += ARTICULATION_THREADS) {
            let node = first + thread;
            if node < counts.x {
                finish_node(node, counts.y + node, articulations[offsets.y + node].x, round);
            }
        }
        if solves_so_far(thread) <= round + 1u {
            break;
        }
    }
    for (var node = thread; node < counts.x; node += ARTICULATION_THREADS) {
        find_break(node, counts.y + node, articulations[offsets.y + node].x);
    }
    storageBarrier();
    workgroupBarrier();
    for (var node = thread; node < counts.x; node += ARTICULATION_THREADS) {
        let end = node + articulations[nodes + node].z;
        for (var own = node; own < end; own++) {
            apply_node(own, counts.y + own, articulations[offsets.y + node].x);
        }
    }
}
