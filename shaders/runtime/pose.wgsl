// Positions as double-floats. The CPU version, `src/state/pose.rs`, gives the reasons.
//
// Fast maths would simplify a two-sum to nothing, so each of its steps passes through `rounded`.

// `x + y + small`: the nearest float, and its residual.
fn two_sum(x: vec3f, y: vec3f, small: vec3f) -> mat2x3f {
    let sum = rounded(rounded(x) + rounded(y));
    let added = rounded(sum - x);
    let lost = rounded(rounded(x - rounded(sum - added)) + rounded(y - added) + rounded(small));
    let nearest = rounded(sum + lost);
    return mat2x3f(nearest, rounded(lost - rounded(nearest - sum)));
}

fn offset_between(start: Pose, end: Pose) -> vec3f {
    return rounded(end.position - start.position) + (end.residual - start.residual);
}

// The offset from the end of one body's arm to the end of another's. Both arms are in world space.
fn span_between(start: Pose, start_arm: vec3f, end: Pose, end_arm: vec3f) -> vec3f {
    let origins = two_sum(end.position, -start.position, end.residual - start.residual);
    let arms = two_sum(end_arm, -start_arm, origins[1]);
    return rounded(origins[0] + arms[0]) + arms[1];
}

fn shifted(pose: Pose, shift: vec3f) -> Pose {
    let sum = two_sum(pose.position, shift, pose.residual);
    return Pose(sum[0], pose.lost_turn, pose.rotation, sum[1], 0u);
}

fn turned_to(pose: Pose, rotation: vec4f) -> Pose {
    return Pose(pose.position, pose.lost_turn, rotation, pose.residual, 0u);
}
