// Moves apart the bodies that have hidden depth. CPU version: `src/cpu/constraints/contact/depenetration.rs`.

fn max_shift(margin: f32) -> f32 {
    return DEPENETRATION_SPEED * sqrt(margin * (1.0 / MARGIN)) * params.time_step;
}

// Shifts hardly lift a squashed column, so a deep overlap decays in proportion to its depth.
fn decay_of(depth: f32, margin: f32) -> f32 {
    let usual = DEPENETRATION_DECAY * max_shift(margin) * max(depth / (HYSTERESIS * margin), 1.0);
    return select(usual, clamp(depth * (REFINED_DECAY * params.time_step), LEAST_DECAY * usual, usual), refinement > 0u);
}

// Writes a manifold's requested shifts as body impulses. Each body moves by the mean request, and gains no velocity.
// `steady_force` is that at the start of the step.
fn request_shifts(constraint: u32, manifold: Manifold, steady_force: f32) {
    let held = HELD_ACCELERATION / max(steady_force, TINY);
    let inverse = min(body_refs_of(vec2u(manifold.body_a, manifold.body_b)).inverse_masses, vec2f(held));
    let fractions = inverse / max(inverse.x + inverse.y, TINY);
    // Bodies that bounce part by themselves.
    let opened = max(least_of(contact_states[state_at(constraint, GAPS)]), 0.0);
    let part = select(1.0, min(LINK_DEPENETRATION * params.time_step, 1.0), is_link(manifold.body_a) || is_link(manifold.body_b));
    let apart = manifold.normal * max(min(manifold.hidden_depth * part, max_shift(manifold.margin)) - opened, 0.0);
    // The `weight` word counts the requests.
    let requests = f32(manifold.hidden_depth > 0.0);
    // The angular part carries the depth in a body that does not give way, for CCD.
    let depth = vec3f(max(-least_gap(manifold), 0.0) * requests * f32(min(inverse.x, inverse.y) == 0.0), 0.0, 0.0);
    write_impulses(
        rows_of(constraint),
        Spatial(apart * -fractions.x, requests, depth, 0.0),
        Spatial(apart * fractions.y, requests, depth, 0.0),
    );
}

// Adds the depth that the step's restarts have hidden, less the decay.
fn hide_depth(constraint: u32, manifold: Manifold) {
    let depth = sanitize(floats(vec4u(frames[depth_and_flags_at(constraint)].w & DEPTH_BITS))).x;
    if depth > 0.0 || manifold.hidden_depth > 0.0 {
        manifolds_mut[solved[constraint].y].hidden_depth = max(depth - decay_of(manifold.hidden_depth, manifold.margin) * f32(manifold.hidden_depth > 0.0), 0.0);
    }
}

// The shift that `move_bodies` published. It is read as words, since the same kernel finds the islands in that buffer.
fn separation_of(body: u32) -> vec3f {
    return bitcast<vec3f>(vec3u(word_of(body, 0u), word_of(body, 1u), word_of(body, 2u)));
}

// Accounts for the bodies' shifts. The hidden depth grows where their other manifolds press them in.
fn shift_hidden_depth(constraint: u32) {
    let pending = solved[constraint].y;
    let depth = manifolds_mut[pending].hidden_depth;
    refinement = contact_refinement(constraint);
    let apart = dot(separation_of(manifolds_mut[pending].body_b) - separation_of(manifolds_mut[pending].body_a), manifolds_mut[pending].normal);
    if apart != 0.0 {
        let room = max(least_of(gaps_of(manifolds_mut[pending].points)) + depth, 0.0);
        let decay = decay_of(depth, manifolds_mut[pending].margin);
        manifolds_mut[pending].hidden_depth = max(depth - max(apart - decay, min(apart + room + decay, 0.0)), 0.0);
    }
}
