// The contacts' part of a constraint pass (see `docs/solver.md`). CPU version: `src/cpu/constraints/contact/solve.rs`.

// `argument` is one in the first substep, and zero in the others.
@compute @workgroup_size(WORKGROUP)
fn contact_pass(thread: Thread) {
    let constraint = index_of(thread);
    if constraint >= status.constraints {
        return;
    }
    let frame = frame_now(constraint);
    let seen = velocities_in(constraint, frame);
    let now = relative(frame, seen.a, seen.b);
    let first = argument != 0u;

    // A substep's velocities are measured in the frame at its middle, and its impulses act at its start.
    let drift = advance_frame(constraint, frame, seen);
    let predicted = Relative(now.normal_part + 0.5 * drift.normal_part, now.tangent_part + 0.5 * drift.tangent_part);

    // The prediction is `2·vₙ − vₙ₋₁`, so the true velocity is the mean of the prediction and the last true velocity.
    let old_normal = contact_states_mut[state_at(constraint, NORMAL_VELOCITY)];
    let behind = 0.5 * drift.normal_part;
    let last = select((old_normal.xyz + (now.normal_part - behind)) * 0.5, old_normal.xyz - behind, first);
    let opening = rates_of(frame, last);
    let normal_part = last + drift.normal_part;
    var gaps = contact_states_mut[state_at(constraint, GAPS)] + opening * select(params.substep, 0.0, first);

    let before = contact_states_mut[state_at(constraint, IMPULSES)];
    let old_friction = contact_states_mut[state_at(constraint, FRICTION)];
    var impulses: vec4f;
    if params.penalty_stiffness > 0.0 {
        let gains = gains_of(frame, penalty_damping_in(old_friction));
        gaps = select(gaps, hide_new_depth(gains, gaps, opening, before), first);
        impulses = penalty_impulses(gains, frame.live, gaps, opening);
    } else {
        impulses = solve_points(frame, softness_in(old_friction), gaps, opening, rates_of(frame, predicted.normal_part), before);
    }
    var total = total_of(frame, impulses);
    var change = total_of(frame, impulses - before);
    if frame.rolling_arm > 0.0 {
        let old = contact_states_mut[extra_at(constraint, ROLLING)].xy;
        let rolling_impulse = solve_rolling(frame, (predicted.normal_part + times(frame.normal_block, change)).yz, total.x, old);
        contact_states_mut[extra_at(constraint, ROLLING)] = vec4f(rolling_impulse, 0.0, 0.0);
        total += vec3f(0.0, rolling_impulse);
        change += vec3f(0.0, rolling_impulse - old);
    }
    let tangent_part = predicted.tangent_part + (change * frame.normal_to_tangent + vec3f(frame.surface, 0.0));
    let friction_impulse = solve_friction(frame, tangent_part, impulses, old_friction.xyz);
    apply_in_frame(constraint, frame, params.substep, total, friction_impulse);

    contact_states_mut[state_at(constraint, GAPS)] = gaps;
    contact_states_mut[state_at(constraint, IMPULSES)] = impulses;
    contact_states_mut[state_at(constraint, NORMAL_VELOCITY)] = vec4f(normal_part, old_normal.w + dot(impulses, vec4f(1.0)));
    contact_states_mut[state_at(constraint, FRICTION)] = vec4f(friction_impulse, old_friction.w);
    if params.bouncy != 0u {
        record_approach(constraint, first, opening, impulses);
    }
}

fn solve_points(frame: Frame, softness: f32, gaps: vec4f, opening: vec4f, predicted: vec4f, before: vec4f) -> vec4f {
    let k = coupling_of(frame);
    let own = diagonal_of(k);
    let open = gaps > vec4f();
    // A speculative point's target velocity is negative, so `max_push` does not affect it.
    let target_rate = gaps * select(vec4f(-BAUMGARTE * softness), vec4f(-1.0), open) * params.substeps_per_second;
    let compliance = max(own, k * vec4f(1.0)) * softness * saturate(1.0 - gaps * (1.0 / SOFTNESS_RAMP));
    let layer = min(saturate((gaps + opening * params.substep) * frame.fading + 1.0), vec4f(frame.fading));
    let early_release = (predicted - SOFT_RELEASE_SPEED - own * before * RELEASE_JITTER) * layer;
    let excess = max(max(early_release, opening - RELEASE_SPEED), vec4f());
    let cushion = CUSHION * saturate(opening * (-1.0 / CUSHION_SPEED) - 1.0);
    let release = own * (excess * RELEASE_RATE + select(vec4f(), cushion * layer, before > vec4f()));
    let max_push = layer * (SOFT_PUSH_SPEED - MAX_PUSH_SPEED) + MAX_PUSH_SPEED;
    let mass = frame.live / max(own + compliance + release, vec4f(TINY));
    var rates = predicted;
    var impulses = before;
    for (var sweep = 0u; sweep < POINT_SWEEPS; sweep++) {
        // No point's target depends on another's impulse, so only the velocities are updated point by point.
        let wanted = (min(target_rate - compliance * impulses, max_push) - release * impulses) * mass;
        impulses += sweep_points(k, mass, wanted, -impulses, &rates);
    }
    return impulses;
}

// One Gauss-Seidel sweep: each impulse's change, at least `least`. A loop would keep the matrix out of registers.
fn sweep_points(k: mat4x4f, mass: vec4f, wanted: vec4f, least: vec4f, rates: ptr<function, vec4f>) -> vec4f {
    let x = max(wanted.x - rates.x * mass.x, least.x);
    *rates += k[0] * x;
    let y = max(wanted.y - rates.y * mass.y, least.y);
    *rates += k[1] * y;
    let z = max(wanted.z - rates.z * mass.z, least.z);
    *rates += k[2] * z;
    let w = max(wanted.w - rates.w * mass.w, least.w);
    *rates += k[3] * w;
    return vec4f(x, y, z, w);
}

// Solves rolling friction, which resists the relative rotation about the two tangents.
fn solve_rolling(frame: Frame, roll: vec2f, load: f32, old: vec2f) -> vec2f {
    let trace = frame.normal_block.diagonal.y + frame.normal_block.diagonal.z;
    let wanted = old - roll * select(0.0, 1.0 / max(trace, TINY), trace > TINY);
    return wanted * min(frame.rolling_arm * load / sqrt(dot(wanted, wanted) + TINY), 1.0);
}

// Solves the two tangents as one block, then the twist.
fn solve_friction(frame: Frame, tangent_part: vec3f, impulses: vec4f, old: vec3f) -> vec3f {
    let mass = frame.slide_mass;
    let sticking = old.xy - (mass.xy * tangent_part.x + mass.yz * tangent_part.y);
    let hold = frame.friction * dot(impulses, vec4f(1.0));
    // While sliding, the block would bend the friction off course. So both tangents use its determinant over its trace.
    let sum = max(mass.x + mass.z, TINY);
    let even = mass.x / sum * mass.z - mass.y / sum * mass.y;
    let wanted = select(sticking, old.xy - even * tangent_part.xy, dot(sticking, sticking) > hold * hold);
    let slide = wanted * min(hold / sqrt(dot(wanted, wanted) + TINY), 1.0);
    let spin = tangent_part.z + dot(frame.twist_terms.xy, slide - old.xy);
    let arms = sqrt(frame.first * frame.first + frame.second * frame.second);
    let max_twist = dot(impulses, frame.friction * arms + frame.rolling_arm);
    return vec3f(slide, max(min(old.z - spin * frame.twist_terms.z, max_twist), -max_twist));
}

// Tracks each point's closing speed until its first impulse, for restitution.
fn record_approach(constraint: u32, first: bool, opening: vec4f, impulses: vec4f) {
    let restitution_impulses = select(hits_mut[hit_at(constraint, RESTITUTION_IMPULSES)], vec4f(-1.0), first);
    let approach = select(hits_mut[hit_at(constraint, APPROACH)], -opening, first);
    // Only gravity may raise the closing speed: speed taken from other contacts would make piles gain energy.
    hits_mut[hit_at(constraint, APPROACH)] = select(approach, min(-opening, approach + params.fall), restitution_impulses < vec4f());
    hits_mut[hit_at(constraint, RESTITUTION_IMPULSES)] = select(restitution_impulses, vec4f(), impulses > vec4f());
}
