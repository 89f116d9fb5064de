// Solves one row of a persistent constraint. The CPU version, `src/cpu/constraints/row.rs`, gives the reasons.

struct RowState {
    mass: f32,
    rate: f32,
    lag: f32,
}

// The next impulse of a spring and damper. `terms` are the position error, target speed, stiffness and damping.
fn spring_impulse(state: RowState, mobility: f32, terms: vec4f, impulse: f32) -> f32 {
    let h = substep();
    let is_finite = terms.zw < vec2f(RIGID);
    let gains = select(vec2f(), terms.zw, is_finite) * (mobility * vec2f(h * h, h));
    let own = select(vec2f(RIGID), min(gains, vec2f(RIGID)), is_finite);
    let is_soft = terms.z > 0.0;
    let both = select(own.y, min(min(own.x, 1.0 / SOFTNESS) * own.x + own.y, 1.0 / SOFTNESS), is_soft);
    let share = 1.0 / (both + 1.0);
    let hold = both * share;
    let pull = min(own.x, BAUMGARTE) * share * substeps_per_second();
    let excess = hold * (state.rate + select(0.0, state.lag, is_soft)) + pull * terms.x - min(own.y, both) * share * terms.y;
    return impulse * hold * select(1.0, 1.0 + SOFTNESS, is_soft) - excess * state.mass;
}

fn closeness_of(gap: f32) -> f32 {
    return saturate(1.0 - gap * (1.0 / SOFTNESS_RAMP));
}

fn stop_impulse(state: RowState, gap: f32, impulse: f32) -> f32 {
    let bias = gap * select(BAUMGARTE * SOFTNESS, 1.0, gap > 0.0) * substeps_per_second();
    let excess = (state.rate + state.lag * closeness_of(gap) + bias) / (1.0 + SOFTNESS * closeness_of(gap));
    return max(impulse - max(excess, state.rate - MAX_RETURN_SPEED) * state.mass, 0.0);
}
