// Turns each manifold into a warm-started contact constraint. CPU version: `src/cpu/constraints/contact/prepare.rs`.

// The 6 x 6 inverse effective mass matrix in the contact frame, in blocks.
struct Response {
    normal_block: mat3x3f,
    // The off-diagonal block: columns for the tangent part, and rows for the normal part.
    across: mat3x3f,
    tangent_block: mat3x3f,
    // The split inverse mass, ignoring locked axes.
    unlocked: f32,
}

// One body's contribution. Its mass-splitting weight is its inverse mass over `both`.
fn response_of(body: u32, mass: vec4f, arm: vec3f, axes: mat3x3f, both: f32) -> Response {
    let diagonal = solver_bodies[body_at(body, INVERSE_INERTIA)];
    // Mass splitting: the body's inverse mass is multiplied by the sum of its weights over this contact's weight.
    let split = select(0.0, diagonal.w * both / max(mass.w, TINY), mass.w > 0.0);
    let off = solver_bodies[body_at(body, INVERSE_INERTIA + 1u)];
    let inertia = Symmetric(diagonal.xyz * split, off.xyz * split);
    let linear = mass.xyz * split;
    let normal_linear = mat3x3f(axes[2], vec3f(), vec3f());
    let normal_angular = mat3x3f(cross(arm, axes[2]), axes[0], axes[1]);
    let tangent_linear = mat3x3f(axes[0], axes[1], vec3f());
    let tangent_angular = mat3x3f(cross(arm, axes[0]), cross(arm, axes[1]), axes[2]);
    return Response(
        response_block(normal_linear, normal_angular, linear, inertia, normal_linear, normal_angular),
        response_block(normal_linear, normal_angular, linear, inertia, tangent_linear, tangent_angular),
        response_block(tangent_linear, tangent_angular, linear, inertia, tangent_linear, tangent_angular),
        mass.w * split,
    );
}

// A 3 x 3 block of `J·M⁻¹·Jᵀ`, from two sets of three Jacobian rows.
fn response_block(
    row_moves: mat3x3f,
    row_turns: mat3x3f,
    linear: vec3f,
    inertia: Symmetric,
    moves: mat3x3f,
    turns: mat3x3f,
) -> mat3x3f {
    let moved = mat3x3f(linear * moves[0], linear * moves[1], linear * moves[2]);
    let turned = mat3x3f(times(inertia, turns[0]), times(inertia, turns[1]), times(inertia, turns[2]));
    return transpose(row_moves) * moved + transpose(row_turns) * turned;
}

// A frame with only its geometry and materials filled in.
fn place_frame(manifold: Manifold) -> Frame {
    let gaps = gaps_of(manifold.points);
    let arms = columns(manifold.points);
    // Friction acts where the bodies touch, so a point's weight in its centre fades out over the margin.
    let weights = saturate((max(least_of(gaps), 0.0) - gaps) / manifold.margin + 1.0);
    let centre = (arms * weights).xyz / dot(weights, vec4f(1.0));
    let spokes = mat4x3f(arms[0].xyz - centre, arms[1].xyz - centre, arms[2].xyz - centre, arms[3].xyz - centre);
    let axes = contact_axes(manifold.normal);

    var frame = Frame();
    frame.normal = manifold.normal;
    frame.friction = manifold.friction;
    frame.hidden_depth = manifold.hidden_depth;
    frame.turns = manifold.state & TURNS;
    frame.arm_a = centre + manifold.offset;
    frame.arm_b = centre;
    frame.bodies = vec2u(manifold.body_a, manifold.body_b);
    frame.first = axes[1] * spokes;
    frame.second = -axes[0] * spokes;
    frame.surface = (manifold.surface * axes).xy;
    frame.rolling_arm = manifold.rolling_arm;
    frame.live = vec4f(gaps < vec4f(NO_POINT));
    return frame;
}

// Computes the effective masses, and drops the points that cannot move. Returns the sum of the inverse masses.
fn effective_masses(frame: ptr<function, Frame>, parts: f32) -> f32 {
    let axes = contact_axes(frame.normal);
    // A static body's slot may still hold the mass of a dynamic one.
    let mass_a = select(solver_bodies[body_at(frame.bodies.x, INVERSE_MASS)], vec4f(), frame.rows.x == NONE);
    let mass_b = select(solver_bodies[body_at(frame.bodies.y, INVERSE_MASS)], vec4f(), frame.rows.y == NONE);
    frame.both_move = min(mass_a.w, mass_b.w) > 0.0;
    let both = (mass_a.w + mass_b.w) * parts;
    let a = response_of(frame.bodies.x, mass_a, frame.arm_a, axes, both);
    let b = response_of(frame.bodies.y, mass_b, frame.arm_b, axes, both);
    let normal_block = a.normal_block + b.normal_block;
    let tangent_block = a.tangent_block + b.tangent_block;
    let unlocked = a.unlocked + b.unlocked;
    frame.normal_block = upper(normal_block);
    frame.live = vec4f(diagonal_of(coupling_of(*frame)) > vec4f(unlocked * MIN_MOBILITY));
    frame.normal_to_tangent = a.across + b.across;

    // Locked axes can make the tangents' matrix singular. Padding its diagonal mends that, and moves no solution.
    let scale = 1.0 / max(unlocked + tangent_block[0].x + tangent_block[1].y, TINY);
    let k = vec3f(tangent_block[0].x, tangent_block[1].x, tangent_block[1].y) * scale + vec3f(MIN_MOBILITY, 0.0, MIN_MOBILITY);
    frame.slide_mass = vec3f(k.z, -k.y, k.x) * (scale / (k.x * k.z - k.y * k.y));
    frame.twist_terms = vec3f(tangent_block[2].xy, select(0.0, 1.0 / max(tangent_block[2].z, TINY), tangent_block[2].z > TINY));
    return mass_a.w + mass_b.w;
}

// The contact's softness, which is reduced under a heavy load.
fn softness_of(frame: Frame, impulses: vec4f) -> f32 {
    let tall = max(TALL_LOAD * length(params.gravity) * substep(), TINY);
    let loads = coupling_of(frame) * impulses;
    let load = max(max(max(loads.x, loads.y), max(loads.z, loads.w)), tall);
    return max(tall / load * SOFTNESS, MIN_SOFTNESS);
}

// One side's velocity. A body that stands still is not prepared, so its slot may be stale.
fn start_velocity(constraint: u32, frame: Frame, side: u32) -> Spatial {
    if (solved[constraint].x & select(STANDS.x, STANDS.y, side == 1u)) != 0u {
        return Spatial();
    }
    return spatial(solver_bodies[body_at(frame.bodies[side], VELOCITY)].xyz, solver_bodies[body_at(frame.bodies[side], VELOCITY + 1u)].xyz);
}

fn load_of(constraint: u32) -> f32 {
    return dot(manifolds[solved[constraint].y].normal_forces, vec4f(1.0));
}

// A constraint's part of the cap on its pair's normal force. The pair's manifolds share that by their last loads.
fn max_force(constraint: u32) -> f32 {
    let own = solved[constraint].y;
    let cap = -manifolds[own].restitution / params.time_step;
    if manifolds[own].restitution >= 0.0 {
        return HUGE;
    }
    let parts = u32(parts_of(constraint));
    let spare = UNLOADED_CAP_SHARE * cap / f32(parts) + TINY;
    var claims = 0.0;
    for (var other = constraint - min(constraint, parts - 1u); other < min(constraint + parts, status.constraints); other++) {
        let is_of_pair = manifolds[solved[other].y].a == manifolds[own].a && manifolds[solved[other].y].b == manifolds[own].b;
        claims += select(0.0, load_of(other) + spare, is_of_pair);
    }
    return cap * ((load_of(constraint) + spare) / claims);
}

@compute @workgroup_size(WORKGROUP)
fn prepare_contacts(thread: Thread) {
    let constraint = index_of(thread);
    if constraint >= status.constraints {
        return;
    }
    refinement = contact_refinement(constraint);
    let is_merged = merge_hit(constraint);
    var manifold = manifold_of(constraint, is_merged);
    var frame = place_frame(manifold);
    frame.rows = rows_of(constraint);
    if params.members != 0u {
        let a = carrier_of(frame.bodies.x, frame.rows.x);
        let b = carrier_of(frame.bodies.y, frame.rows.y);
        frame.arm_a += a.xyz;
        frame.arm_b += b.xyz;
        frame.bodies = vec2u(vec2f(a.w, b.w));
    }
    let parts = parts_of(constraint);
    if has_feature(HAS_RESTITUTION) {
        prepare_hit(constraint, frame, max(manifold.restitution, 0.0), max(-manifold.steady_force, 0.0), parts);
    }
    let inverse_mass = effective_masses(&frame, parts);
    frame.others = select(0.0, parts - 1.0, params.penalty_stiffness > 0.0);
    // The forces would not fit in registers beside the effective masses.
    manifold = manifold_of(reloaded(constraint), is_merged);
    let impulses = manifold.normal_forces * frame.live * substep();
    frame.softness = softness_of(frame, impulses);
    // A contact that has just become stiffer would throw its load off.
    if refinements_in(manifold.state).x < refinement && any(impulses > vec4f()) && params.penalty_stiffness == 0.0 {
        frame.hidden_depth += unneeded_depth(frame, gaps_of(manifold.points) + frame.hidden_depth, impulses, 1.0);
    }
    store_frame(constraint, frame);

    let torque = manifold.friction_torque * contact_axes(frame.normal) * substep();
    let friction_impulse = vec3f((manifold.friction_force * contact_axes(frame.normal)).xy * substep(), torque.z);
    contact_states_mut[state_at(constraint, GAPS)] = gaps_of(manifold.points) + frame.hidden_depth + setback_of(constraint);
    contact_states_mut[state_at(constraint, IMPULSES)] = impulses;
    let normal_part = relative(frame, start_velocity(constraint, frame, 0u), start_velocity(constraint, frame, 1u)).normal_part;
    contact_states_mut[state_at(constraint, NORMAL_VELOCITY)] = vec4f(normal_part, 0.0);
    var steady_or_damping = max(manifold.steady_force, 0.0) * substep();
    if params.penalty_stiffness > 0.0 {
        steady_or_damping = penalty_damping(inverse_mass, manifold.restitution) / parts;
    }
    contact_states_mut[state_at(constraint, FRICTION)] = vec4f(friction_impulse, steady_or_damping);
    var total = total_of(frame, impulses);
    if frame.rolling_arm > 0.0 || has_feature(HAS_IMPULSE_CAPS) {
        contact_states_mut[extra_at(constraint, ROLLING)] = vec4f(torque.xy, max_force(constraint) * substep(), 0.0);
    }
    if frame.rolling_arm > 0.0 {
        total += vec3f(0.0, torque.xy);
    }
    var applied = impulses_of(frame, total, friction_impulse);
    // A hit from the last step claims its mass now, so that it can go on in the first substep.
    if has_feature(HAS_RESTITUTION) && contact_states_mut[hit_at(constraint, COMPRESSION)].x != 0.0 {
        applied.a.weight = contact_states_mut[hit_at(constraint, SHARES)].x;
        applied.b.weight = contact_states_mut[hit_at(constraint, SHARES)].y;
    }
    write_impulses(frame.rows, applied.a, applied.b);
}
