// Builds a loaded manifold where its bodies will be in the middle of the step. The CPU version,
// `src/cpu/narrow_phase/mid_step.rs`, gives the reasons.

// The motion in half a step, as the contact's frame sees it: each body's rotation vector, and the displacement of `b`.
struct HalfStep {
    turn_a: vec3f,
    turn_b: vec3f,
    shift: vec3f,
    // False for a manifold with no load, a deep overlap, a new hit or a rod, or if a body turns too far for the gaps to be extrapolated back to the start.
    applies: bool,
}

// `gap` is the old manifold's least gap.
fn half_step_of(pair: Pair, has_load: bool, gap: f32) -> HalfStep {
    let a = velocities[pair.a.collider.body];
    let b = velocities[pair.b.collider.body];
    let frame = select(a.angular * f32(pair.turns.x), b.angular * f32(pair.turns.y && !is_round(pair.b.collider.shape)), is_round(pair.a.collider.shape));
    let time = 0.5 * params.time_step;
    let turn_a = (a.angular - frame) * time;
    let turn_b = (b.angular - frame) * time;
    let shift = (b.linear - a.linear - cross(frame, pair.offset)) * time;
    let is_shifted = has_volume(pair.a.collider.shape) && length(shift) < 0.5 * pair.margin;
    let is_slow = max(length(turn_a), length(turn_b)) < 0.5 * FAST_TURN;
    let has_rod = is_rod(pair.a.collider) || is_rod(pair.b.collider);
    return HalfStep(turn_a, turn_b, select(vec3f(), shift, is_shifted), has_load && abs(gap) < LINEAR_SLOP * pair.margin && is_slow && !has_rod);
}

fn is_rod(collider: Collider) -> bool {
    let width = median(collider.half) + collider.radius;
    return collider.kind == DYNAMIC && ROD_RATIO * collider.size * collider.size > 1.5 * width * width;
}

fn after_half_step(start: Pair, half_step: HalfStep) -> Pair {
    var pair = start;
    if half_step.applies {
        pair.a.pose.rotation = normalize(compose(vec4f(0.5 * half_step.turn_a, 1.0), pair.a.pose.rotation));
        pair.b.pose.rotation = normalize(compose(vec4f(0.5 * half_step.turn_b, 1.0), pair.b.pose.rotation));
        pair.offset = rounded(start.offset + half_step.shift);
        pair.residual += half_step.shift - rounded(pair.offset - start.offset);
    }
    return pair;
}

// A manifold's points, with their gaps taken back from the middle of the step to its start.
fn rewound(manifold: Manifold, half_step: HalfStep) -> array<vec4f, 4> {
    let gaps = gaps_of(manifold.points);
    let by_arm = vec4f(cross(manifold.normal, half_step.turn_b - half_step.turn_a), 0.0) * columns(manifold.points);
    let opened = by_arm + dot(manifold.normal, half_step.shift - cross(half_step.turn_a, manifold.offset));
    return with_gaps(manifold.points, select(gaps, gaps - opened, gaps < vec4f(NO_POINT)));
}

// A manifold's first point. The tip of a spinning top is moved on by half of its last step, which began at `before`.
fn led_tip(pair: Pair, manifold: Manifold, before: vec4f) -> vec4f {
    let tip = manifold.points[0];
    let spin = velocities[pair.b.collider.body].angular;
    let core = tip.xyz + manifold.normal * (pair.b.collider.radius + 0.5 * tip.w);
    let back = turned_back(turn_since(before, pair.b.pose.rotation), core);
    let is_top = spins_fast(spin) && abs(dot(spin, manifold.normal)) > HEAD_ON * length(spin) && !is_rod(pair.b.collider);
    return select(tip, tip - vec4f(0.5 * back, 0.0), is_top && length(back) < 0.25 * FAST_TURN * length(core));
}
