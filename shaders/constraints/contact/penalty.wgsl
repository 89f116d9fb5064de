// Penalty contact: springs in place of `solve_points`. CPU version: `src/cpu/constraints/contact/penalty.rs`.

// The damping coefficient, N·s/m, for a pair whose inverse masses sum to `inverse_mass`.
fn penalty_damping(inverse_mass: f32, restitution: f32) -> f32 {
    let decay = -log(max(restitution, TINY));
    let bouncy = max(decay, 0.0) / sqrt(0.25 * TAU * TAU + decay * decay);
    let ratio = select(params.penalty_damping, min(params.penalty_damping, bouncy), restitution > 0.0);
    return 2.0 * ratio * sqrt(params.penalty_stiffness) / sqrt(max(inverse_mass, TINY));
}

// Each point's stiffness, damping and effective mass.
struct Gains {
    stiffness: vec4f,
    damping: vec4f,
    mass: vec4f,
}

fn gains_of(frame: Frame, max_damping: f32) -> Gains {
    let mass = 1.0 / select(vec4f(1.0), diagonal_of(coupling_of(frame)), frame.live > vec4f());
    let rate = substeps_per_second();
    let stiffness = min(mass * (PENALTY_LIMIT * rate * rate), vec4f(params.penalty_stiffness / (frame.others + 1.0)));
    return Gains(stiffness, min(mass * (PENALTY_DAMPING_LIMIT * rate), vec4f(max_damping)), mass);
}

// The gaps for the first substep, limited to a little more depth than the cached force implies.
fn hide_new_depth(gains: Gains, gaps: vec4f, opening: vec4f, carried: vec4f) -> vec4f {
    let load = dot(carried, vec4f(1.0)) * substeps_per_second();
    let seen = (gains.damping * max(opening, vec4f()) + load) * PENALTY_PEAK / gains.stiffness;
    return max(gaps, params.penalty_distance - (sqrt(gains.mass) / sqrt(gains.stiffness) * MAX_PUSH_SPEED + seen));
}

fn penalty_impulses(gains: Gains, live: vec4f, gaps: vec4f, opening: vec4f) -> vec4f {
    let depths = max(params.penalty_distance - gaps, vec4f()) * live;
    let per_depth = substep() / max(dot(depths, vec4f(1.0)), TINY);
    return max(gains.stiffness * depths - gains.damping * opening, vec4f()) * (depths * per_depth);
}
