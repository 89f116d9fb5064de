// Moves apart the bodies that start out overlapping. CPU version: `src/cpu/constraints/contact/depenetration.rs`.

fn max_shift(margin: f32) -> f32 {
    return DEPENETRATION_SPEED * sqrt(margin * (1.0 / MARGIN)) * params.time_step;
}

// Writes a manifold's requested shifts as body impulses. Each body moves by the mean request, and gains no velocity.
fn request_shifts(constraint: u32, manifold: Manifold) {
    let inverse = body_refs_of(vec2u(manifold.body_a, manifold.body_b)).inverse_masses;
    let fractions = inverse / max(inverse.x + inverse.y, TINY);
    let apart = manifold.normal * min(manifold.hidden_depth, max_shift(manifold.margin));
    // The `weight` word counts the requests.
    let requests = f32(manifold.hidden_depth > 0.0);
    write_impulses(
        rows_of(constraint),
        Spatial(apart * -fractions.x, requests, vec3f(), 0.0),
        Spatial(apart * fractions.y, requests, vec3f(), 0.0),
    );
}

fn reduce_hidden_depth(constraint: u32) {
    let pending = solved[constraint].y;
    let hidden_depth = manifolds_mut[pending].hidden_depth;
    if hidden_depth > 0.0 {
        let apart = published[manifolds_mut[pending].body_b].linear - published[manifolds_mut[pending].body_a].linear;
        let least = DEPENETRATION_DECAY * max_shift(manifolds_mut[pending].margin);
        manifolds_mut[pending].hidden_depth = max(hidden_depth - max(dot(apart, manifolds_mut[pending].normal), least), 0.0);
    }
}
