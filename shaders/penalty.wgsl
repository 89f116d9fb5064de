// A contact's points as springs, in place of `solve_points`. `src/cpu/penalty.rs` is its twin, and gives the reasons.

// In N·s/m, for a pair whose inverse masses have this sum.
fn penalty_damping(inverse_mass: f32, restitution: f32) -> f32 {
    let decay = -log(max(restitution, TINY));
    let bouncy = max(decay, 0.0) / sqrt(0.25 * TAU * TAU + decay * decay);
    let ratio = select(params.penalty_damping, min(params.penalty_damping, bouncy), restitution > 0.0);
    return 2.0 * ratio * sqrt(params.penalty_stiffness) / sqrt(max(inverse_mass, TINY));
}

fn push_points(frame: Frame, most_damping: f32, gaps: vec4f, opening: vec4f) -> vec4f {
    let depths = max(params.penalty_distance - gaps, vec4f()) * frame.live;
    let per_depth = params.substep / max(dot(depths, vec4f(1.0)), TINY);
    let mass = frame.live / max(diagonal_of(coupling_of(frame)), vec4f(TINY)) * params.substeps_per_second;
    let stiffness = min(mass * (PENALTY_LIMIT * params.substeps_per_second), vec4f(params.penalty_stiffness));
    let damping = min(mass * PENALTY_DAMPING_LIMIT, vec4f(most_damping));
    return max(stiffness * depths - damping * opening, vec4f()) * (depths * per_depth);
}
