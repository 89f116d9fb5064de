// The contacts' part of a constraint pass (see `docs/solver.md`). CPU version: `src/cpu/constraints/contact/solve.rs`.

// `pass_mode` is one in the first substep, and zero in the others.
@compute @workgroup_size(WORKGROUP)
fn contact_pass(thread: Thread) {
    let constraint = index_of(thread);
    if constraint >= status.constraints || !is_pass_needed() || !joins_pass(contact_tag(constraint)) {
        return;
    }
    let frame = frame_now(constraint);
    let applied = solve_contact(constraint, frame, published_of(frame), pass_mode() != 0u);
    write_impulses(frame.rows, applied.a, applied.b);
}

// Takes a contact through one substep. Returns its impulses on its bodies.
fn solve_contact(constraint: u32, unclaimed: Frame, velocities: Sides, first: bool) -> Sides {
    let frame = with_claims(unclaimed, velocities);
    let seen = velocities_in(constraint, frame, velocities);
    let now = relative(frame, seen.a, seen.b);

    // A substep's velocities are measured in the frame at its middle, and its impulses act at its start.
    let drift = advance_frame(constraint, frame, seen);
    let predicted = Relative(now.normal_part + 0.5 * drift.normal_part, now.tangent_part + 0.5 * drift.tangent_part);

    // The prediction is `2·vₙ − vₙ₋₁`, so the true velocity is the mean of the prediction and the last true velocity.
    let old_normal = state_quad(constraint, NORMAL_VELOCITY);
    let behind = 0.5 * drift.normal_part;
    let last = select((old_normal.xyz + (now.normal_part - behind)) * 0.5, old_normal.xyz - behind, first);
    let opening = rates_of(frame, last);
    let normal_part = last + drift.normal_part;
    let gaps = state_quad(constraint, GAPS) + opening * select(substep(), 0.0, first);
    // Storing this before the solve frees its registers.
    set_state_quad(constraint, NORMAL_VELOCITY, vec4f(normal_part, old_normal.w));

    var warm = WarmStart(gaps, state_quad(constraint, IMPULSES), state_quad(constraint, FRICTION), predicted.normal_part);
    var impulses: vec4f;
    var claims = vec2f();
    if params.penalty_stiffness > 0.0 {
        let gains = gains_of(frame, penalty_damping_in(warm.friction));
        warm.gaps = select(gaps, hide_new_depth(gains, gaps, opening, warm.impulses), first);
        impulses = within_cap(constraint, penalty_impulses(gains, frame.live, warm.gaps, opening));
        set_state_quad(constraint, IMPULSES, impulses);
    } else {
        var bounce = 0.0;
        var bouncing = false;
        if has_feature(HAS_RESTITUTION) {
            measure_friction(constraint, select(warm.friction.xy, vec2f(), first), predicted.tangent_part.xy + frame.surface, select(0.5, 1.0, first));
            bounce = measure_hit(constraint, select(warm.impulses, vec4f(), first), rates_of(frame, old_normal.xyz), opening);
            // While even the warm start would not stop the bodies, the contact solve needs it.
            bouncing = bounce >= 0.0 && dot(warm.impulses, rates_of(frame, warm.velocity)) >= 0.0;
        }
        restart(constraint, frame, normal_part, max(bounce, 0.0), bouncing, &warm);
        var rates = rates_of(frame, warm.velocity);
        impulses = within_cap(constraint, solve_points(frame, warm.gaps, warm.impulses, &rates));
        set_state_quad(constraint, IMPULSES, impulses);
        if has_feature(HAS_RESTITUTION) {
            impulses += bounce_in_substep(constraint, frame, warm.impulses, impulses, opening, rates, bouncing, &claims);
        }
    }
    set_state_quad(constraint, GAPS, warm.gaps);
    set_state_quad(constraint, NORMAL_VELOCITY, state_quad(constraint, NORMAL_VELOCITY) + vec4f(0.0, 0.0, 0.0, dot(impulses, vec4f(1.0))));

    var total = total_of(frame, impulses);
    var change = total_of(frame, impulses - warm.impulses);
    if frame.rolling_arm > 0.0 {
        let old = contact_states_mut[extra_at(constraint, ROLLING)];
        let rolling_impulse = solve_rolling(frame, (warm.velocity + times(frame.normal_block, change)).yz, max(total.x, 0.0), old.xy);
        contact_states_mut[extra_at(constraint, ROLLING)] = vec4f(rolling_impulse, old.zw);
        total += vec3f(0.0, rolling_impulse);
        change += vec3f(0.0, rolling_impulse - old.xy);
    }
    let tangent_part = predicted.tangent_part + (change * frame.normal_to_tangent + vec3f(frame.surface, 0.0));
    let friction_impulse = solve_friction(frame, tangent_part, impulses, warm.friction.xyz);
    set_state_quad(constraint, FRICTION, vec4f(friction_impulse, warm.friction.w));
    return impulses_in_world(constraint, frame, substep(), total, friction_impulse, claims);
}

// Scales the points' impulses down to their cap.
fn within_cap(constraint: u32, impulses: vec4f) -> vec4f {
    if !has_feature(HAS_IMPULSE_CAPS) {
        return impulses;
    }
    let most = contact_states_mut[extra_at(constraint, ROLLING)].z;
    let total = dot(impulses, vec4f(1.0));
    return impulses * select(1.0, most / total, total > most);
}

// Solves the normal rows, and updates each point's separating velocity on the split masses.
fn solve_points(frame: Frame, gaps: vec4f, before: vec4f, rates: ptr<function, vec4f>) -> vec4f {
    var is_hit = false;
    let impulses = iterate_points(frame, gaps, before, rates, &is_hit);
    // A hit gets a second iteration. A loop would take more registers.
    if is_hit {
        return iterate_points(frame, gaps, impulses, rates, &is_hit);
    }
    return impulses;
}

fn iterate_points(frame: Frame, gaps: vec4f, before: vec4f, rates: ptr<function, vec4f>, is_hit: ptr<function, bool>) -> vec4f {
    let k = coupling_of(frame);
    let own = diagonal_of(k);
    // A speculative point's target velocity is negative, so `MAX_PUSH_SPEED` does not affect it.
    let target_rate = gaps * select(vec4f(-BAUMGARTE * frame.softness), vec4f(-1.0), gaps > vec4f()) * substeps_per_second();
    let compliance = max(own, k * vec4f(1.0)) * frame.softness * saturate(1.0 - gaps * (1.0 / SOFTNESS_RAMP));
    let mass = frame.live / max(own + compliance, vec4f(TINY));

    // A step of steepest descent treats all points alike. Gauss-Seidel alone would spin a box that lands flat.
    let errors = min(target_rate - compliance * before, vec4f(MAX_PUSH_SPEED)) - *rates;
    *is_hit = any(errors > vec4f(KEEP_SLIDE));
    let steps = max(errors * mass, -before);
    let changes = k * steps;
    let descent = min(dot(steps, errors) / max(dot(steps, changes + compliance * steps), TINY), MAX_DESCENT);
    let impulses = before + descent * steps;
    *rates += descent * changes;

    // One Gauss-Seidel sweep. A loop would keep the matrix out of registers.
    let push = min(target_rate - compliance * impulses, vec4f(MAX_PUSH_SPEED));
    let x = max((push.x - rates.x) * mass.x, -impulses.x);
    *rates += k[0] * x;
    let y = max((push.y - rates.y) * mass.y, -impulses.y);
    *rates += k[1] * y;
    let z = max((push.z - rates.z) * mass.z, -impulses.z);
    *rates += k[2] * z;
    let w = max((push.w - rates.w) * mass.w, -impulses.w);
    *rates += k[3] * w;
    return impulses + vec4f(x, y, z, w);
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
    let hold = frame.friction * max(dot(impulses, vec4f(1.0)), 0.0);
    // While sliding, the block would bend the friction off course. So both tangents use its determinant over its trace.
    let sum = max(mass.x + mass.z, TINY);
    let even = mass.x / sum * mass.z - mass.y / sum * mass.y;
    let wanted = select(sticking, old.xy - even * tangent_part.xy, dot(sticking, sticking) > hold * hold);
    let slide = wanted * min(hold / sqrt(dot(wanted, wanted) + TINY), 1.0);
    let spin = tangent_part.z + dot(frame.twist_terms.xy, slide - old.xy);
    // Between dynamic bodies that do not roll, a corner twists like a small patch.
    let corner = select(0.0, ANGULAR_SLOP * short_arm(frame), frame.both_move && frame.rolling_arm == 0.0);
    let arms = max(sqrt(frame.first * frame.first + frame.second * frame.second), vec4f(corner));
    let max_twist = max(dot(impulses, frame.friction * arms + frame.rolling_arm), 0.0);
    return vec3f(slide, max(min(old.z - spin * frame.twist_terms.z, max_twist), -max_twist));
}
