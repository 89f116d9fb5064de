// Evaluates a path's curve. CPU version: `PathPoint` in `src/state/constraints/path.rs`.

struct PathPoint {
    position: vec3f,
    distance: f32,
    rotation: vec4f,
    turn: vec3f,
}

fn path_length(slot: u32) -> f32 {
    return path_nodes[paths[slot].first_node + paths[slot].nodes - 1u].distance;
}

fn path_point_at(slot: u32, wanted: f32) -> PathPoint {
    let laps = select(0.0, floor(wanted / path_length(slot)), paths[slot].is_closed != 0u);
    // A blown-up distance starts again at zero, as on the CPU.
    let along = clamp(sanitize(vec4f(wanted - laps * path_length(slot))).x, 0.0, path_length(slot));
    var range = paths[slot].first_node + vec2u(1u, paths[slot].nodes - 1u);
    while range.x < range.y {
        range = halved(range, path_nodes[middle_of(range)].distance <= along);
    }
    let first = path_nodes[range.x - 1u];
    let second = path_nodes[range.x];
    let span = second.distance - first.distance;
    let t = (along - first.distance) / span;
    let chord = rounded(second.position - first.position);
    let start = rotate(first.rotation, unit_axis(0u)) * span;
    let end = rotate(second.rotation, unit_axis(0u)) * span;
    let quadratic = 3.0 * chord - 2.0 * start - end;
    let cubic = start + end - 2.0 * chord;
    let tangent = normalize(start + (2.0 * quadratic + 3.0 * t * cubic) * t);
    let change = compose(conjugate(first.rotation), second.rotation);
    let rotation = normalize(mix(first.rotation, second.rotation * side_of(change.w), t));
    let axis = rotate(rotation, unit_axis(0u));
    let aligned = normalize(vec4f(cross(axis, tangent), 1.0 + dot(axis, tangent)));
    let position = first.position + (start + (quadratic + cubic * t) * t) * t;
    return PathPoint(position, along, compose(aligned, rotation), change.xyz * (2.0 / span * side_of(change.w)));
}

// The point nearest to `anchor`, searched for from the distance `guess`.
fn path_point_near(slot: u32, guess: f32, anchor: vec3f) -> PathPoint {
    var point = PathPoint();
    var along = guess;
    for (var iteration = 0u; iteration <= PATH_ITERATIONS; iteration++) {
        point = path_point_at(slot, along);
        let offset = rotate(conjugate(point.rotation), anchor - point.position);
        along = point.distance + offset.x / (1.0 + max(cross(point.turn, offset).x, 0.0));
    }
    return point;
}
