// The restart, which makes hits plastic. The CPU version, `src/cpu/constraints/contact/restart.rs`, gives the reasons.

// What a contact's solve starts from.
struct WarmStart {
    gaps: vec4f,
    impulses: vec4f,
    // The friction impulses, and the steady impulse.
    friction: vec4f,
    // The normal part of the predicted velocity.
    velocity: vec3f,
}

// As much depth as all loaded points can spare, and still carry `kept` of their impulses.
fn unneeded_depth(frame: Frame, gaps: vec4f, impulses: vec4f, kept: f32) -> f32 {
    let k = coupling_of(frame);
    let needed = max(diagonal_of(k), k * vec4f(1.0)) * impulses * kept * (substep() / BAUMGARTE);
    return max(least_of(select(vec4f(NO_POINT), -gaps - needed, impulses > vec4f())), 0.0);
}

// A contact that is `bouncing` always restarts. `bounce` is its last bounce impulse.
fn restart(constraint: u32, frame: Frame, actual: vec3f, bounce: f32, bouncing: bool, warm: ptr<function, WarmStart>) {
    let total = total_of(frame, warm.impulses);
    let steady = warm.friction.w;
    let load = total.x;
    // The separating speeds are means over the points, times the load.
    let now = dot(total, actual);
    let next = dot(total, warm.velocity);
    let soon = next + max(next - now, 0.0) * RESTART_LOOKAHEAD;
    let rise = select(0.0, RESTART_RISE, frame.both_move) * inverseSqrt(short_arm(frame));
    let opens = soon > (RESTART_SPEED + sqrt(frame.hidden_depth * rise)) * load && next > 0.0 && load > steady && !bouncing;
    if opens || bouncing {
        let kept = min(steady / max(load, TINY), 1.0);
        if opens {
            let depth = unneeded_depth(frame, warm.gaps, warm.impulses, kept);
            set_hidden_depth(constraint, frame.hidden_depth + depth);
            warm.gaps += depth;
        }
        warm.impulses *= kept;
        warm.friction *= kept;
        // The neighbours restart too, so the prediction is wrong in the share of the impulse that is dropped.
        let dropped = ((1.0 - kept) * load + bounce) / max(load + bounce, TINY);
        warm.velocity += (actual - warm.velocity) * dropped;
    }
    // A bounce that cannot stop the bodies is up against a lasting load too.
    let closing = min(-now, select(now, 0.0, bouncing) - next);
    let overload = select(0.0, saturate(closing / max(STEADY_RAMP * load, TINY)), load + bounce > steady);
    let rate = STEADY_RATE / f32(1u << select(0u, refinement, least_of(warm.gaps) < -MARGIN));
    warm.friction.w = steady + (load + bounce - steady) * (overload * (STEADY_RISE - rate) + rate);
}
