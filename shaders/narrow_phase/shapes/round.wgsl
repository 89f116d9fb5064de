// Spheres and capsules, against each other and boxes. Each is a core segment with a radius; a sphere's has no length.

// The points `middle + axis·t`, for `t` in `-half..=half`.
struct Segment {
    middle: vec3f,
    axis: vec3f,
    half: f32,
}

fn core_of(shape: Placed) -> Segment {
    return Segment(shape.position, shape.axes[1], shape.half.y);
}

fn along(core: Segment, t: f32) -> vec3f {
    return core.middle + core.axis * t;
}

fn nearest_on(core: Segment, point: vec3f) -> vec3f {
    return along(core, clamp(dot(point - core.middle, core.axis), -core.half, core.half));
}

// Adds the contact point between two core points, each with a radius around it.
fn add_between(on_a: vec3f, radius_a: f32, on_b: vec3f, radius_b: f32) {
    let gap = dot(on_b - on_a, touch.normal) - radius_a - radius_b;
    add_point(on_b - touch.normal * (radius_b + 0.5 * gap), gap);
}

// Adds a point, with its true distance as the gap, only if the core points line up with the normal.
fn add_if_facing(on_a: vec3f, radius_a: f32, on_b: vec3f, radius_b: f32) {
    let apart = distance(on_a, on_b);
    if dot(on_b - on_a, touch.normal) >= ALIGNED * apart {
        let gap = apart - radius_a - radius_b;
        add_point(on_b - (on_b - on_a) / max(apart, TINY) * (radius_b + 0.5 * gap), gap);
    }
}

fn round_round(a: Placed, b: Placed, reach: Reach) -> bool {
    let tie = TIE_TOLERANCE * reach.margin;
    let core_a = core_of(a);
    let core_b = core_of(b);
    let across = cross(core_a.axis, core_b.axis);
    let t = dot(cross(b.position - a.position, core_b.axis), across) / max(square(across), PARALLEL * PARALLEL);
    let on_b = nearest_on(core_b, along(core_a, clamp(t, -core_a.half, core_a.half)));
    let on_a = nearest_on(core_a, on_b);
    let apart = distance(on_a, on_b);
    touch.separation = apart - a.radius - b.radius;
    if touch.separation >= reach.distance {
        return false;
    }

    let capsules = a.shape == CAPSULE && b.shape == CAPSULE;
    if apart > tie {
        touch.normal = (on_b - on_a) / apart;
    } else if square(across) > PARALLEL && capsules {
        touch.normal = normalize(across);
    } else {
        touch.normal = select(select(unit_axis(1u), b.axes[0], b.shape == CAPSULE), a.axes[0], a.shape == CAPSULE);
    }
    // Parallel capsules rest on the two ends of the interval that they share.
    for (var i = 0u; capsules && i < 4u; i++) {
        let end = select(1.0, -1.0, i < 2u);
        let end_a = along(core_a, end * core_a.half);
        let end_b = along(core_b, end * core_b.half);
        let spot_a = select(nearest_on(core_a, end_b), end_a, i % 2u == 0u);
        let spot_b = select(end_b, nearest_on(core_b, end_a), i % 2u == 0u);
        add_if_facing(spot_a, a.radius, spot_b, b.radius);
    }
    if touch.separation < deepest_gap() - tie {
        add_between(on_a, a.radius, on_b, b.radius);
    }
    return true;
}

// The normal points from the box to the round shape.
fn box_round(cuboid: Placed, ball: Placed, reach: Reach) -> bool {
    let tie = TIE_TOLERANCE * reach.margin;
    // Vectors use the box's axes, with the origin at the round shape's centre.
    let into_box = transpose(cuboid.axes);
    let offset = into_box * (ball.position - cuboid.position);
    let low = -cuboid.half - offset;
    let high = cuboid.half - offset;
    let core = Segment(vec3f(), into_box * ball.axes[1], ball.half.y);
    var nearest = along(core, nearest_to_box(core, low, high));
    let away = nearest - clamp(nearest, low, high);
    if length(away) - ball.radius >= reach.distance {
        return false;
    }

    let outside = length(away) > tie;
    var axis_gap = vec4f(away / max(length(away), tie), length(away));
    if !outside {
        axis_gap = min_penetration(core, cuboid.half, offset, tie);
        let inside = interval_beside(core, low - 2.0 * tie, high + 2.0 * tie, vec3f());
        nearest = select(nearest, along(core, 0.5 * (inside.x + inside.y)), inside.x <= inside.y);
    }
    let normal = axis_gap.xyz;
    let travel = into_box * reach.travel;
    let closing = -dot(travel, normal);
    if outside && !is_loaded(reach, cuboid.axes * normal) && closing > 0.0 && closing < HEAD_ON * length(travel) {
        // A grazed face has the right normal, and may be all that keeps the body off the next edge.
        let slop = select(0.0, LINEAR_SLOP, largest(abs(normal)) < 1.0 - PARALLEL);
        let min_distance = ball.radius - slop * min(reach.margin, ball.radius);
        if skims(core, low, high, travel, vec3f(0.0, axis_gap.w, -closing), min_distance, tie) {
            return false;
        }
    }
    touch.normal = normal;
    touch.separation = axis_gap.w - ball.radius;
    if ball.shape == CAPSULE {
        let interval = interval_beside(core, low, high, normal);
        let face = best_axis(abs(normal), TIE_TOLERANCE);
        for (var i = 0u; interval.x <= interval.y && i < 2u; i++) {
            let point = along(core, interval[i]);
            if outside {
                add_if_facing(clamp(point, low, high), 0.0, point, ball.radius);
            } else if abs(normal[face]) == 1.0 {
                add_between(select(low, high, normal[face] > 0.0), 0.0, point, ball.radius);
            }
        }
    }
    if touch.separation < deepest_gap() - tie {
        add_between(nearest - normal * axis_gap.w, 0.0, nearest, ball.radius);
    }

    for (var i = 0u; i < touch.count; i++) {
        touch_points[i] = vec4f(ball.position + cuboid.axes * touch_points[i].xyz, touch_points[i].w);
    }
    touch.normal = cuboid.axes * normal;
    return true;
}

// Returns (time, distance, slope of the distance) between a moving core and a box.
fn sample_path(core: Segment, low: vec3f, high: vec3f, travel: vec3f, time: f32) -> vec3f {
    let moved = travel * time;
    let nearest = along(core, nearest_to_box(core, low - moved, high - moved));
    let away = nearest - clamp(nearest, low - moved, high - moved);
    return vec3f(time, length(away), dot(travel, away) / max(length(away), TINY));
}

// Whether a core's path passes an edge of a box and comes no closer than `min_distance`.
fn skims(core: Segment, low: vec3f, high: vec3f, travel: vec3f, start: vec3f, min_distance: f32, tie: f32) -> bool {
    var before = start;
    var after = sample_path(core, low, high, travel, 1.0);
    if after.y - (start.y + start.z) < tie {
        return false;
    }
    for (var i = 0u; i < TOI_ITERATIONS; i++) {
        if after.z <= 0.0 || min(before.y, after.y) < min_distance {
            return min(before.y, after.y) >= min_distance;
        }
        let time = before.x + (before.y - after.y + after.z * (after.x - before.x)) / (after.z - before.z);
        if before.y + before.z * (time - before.x) >= min_distance {
            return true;
        }
        let between = sample_path(core, low, high, travel, time);
        before = select(before, between, between.z < 0.0);
        after = select(between, after, between.z < 0.0);
    }
    return false;
}

// Returns `t`, and the slope there of the segment's squared distance to a box.
fn slope_at(core: Segment, t: f32, low: vec3f, high: vec3f) -> vec2f {
    return vec2f(t, dot(core.axis, along(core, t) - clamp(along(core, t), low, high)));
}

// The parameter at which a segment through the origin is closest to a box. The slope is linear between face planes.
fn nearest_to_box(core: Segment, low: vec3f, high: vec3f) -> f32 {
    var before = slope_at(core, -core.half, low, high);
    var after = slope_at(core, core.half, low, high);
    if before.y >= 0.0 {
        return before.x;
    }
    if after.y <= 0.0 {
        return after.x;
    }
    for (var i = 0u; i < 6u; i++) {
        let axis = i / 2u;
        if abs(core.axis[axis]) <= PARALLEL * PARALLEL {
            continue;
        }
        let t = select(high, low, i % 2u == 0u)[axis] / core.axis[axis];
        if before.x < t && t < after.x {
            let here = slope_at(core, t, low, high);
            before = select(before, here, here.y < 0.0);
            after = select(here, after, here.y < 0.0);
        }
    }
    return before.x + (after.x - before.x) * (before.y / (before.y - after.y));
}

// The axis of minimum penetration for a core inside a box, and the (negative) separation along it.
fn min_penetration(core: Segment, half: vec3f, offset: vec3f, tie: f32) -> vec4f {
    let faces = abs(offset) - half - abs(core.axis) * core.half;
    let face = best_axis(faces, tie);
    var axis_gap = vec4f(unit_axis(face), faces[face]);
    for (var edge = 0u; edge < 3u; edge++) {
        let across = cross(unit_axis(edge), core.axis);
        if square(across) > PARALLEL && core.half > 0.0 {
            let axis = normalize(across);
            let apart = abs(dot(offset, axis)) - dot(half, abs(axis));
            axis_gap = select(axis_gap, vec4f(axis, apart), apart > axis_gap.w + tie);
        }
    }
    return vec4f(axis_gap.xyz * side_of(dot(axis_gap.xyz, offset)), axis_gap.w);
}

// The segment's interval that lies beside the face or edge with this normal. If there is none, `x > y`.
fn interval_beside(core: Segment, low: vec3f, high: vec3f, normal: vec3f) -> vec2f {
    var ends = vec2f(-core.half, core.half);
    for (var axis = 0u; axis < 3u; axis++) {
        if normal[axis] * normal[axis] < 1.0 - ALIGNED * ALIGNED && abs(core.axis[axis]) > PARALLEL {
            let planes = vec2f(low[axis], high[axis]) / core.axis[axis];
            ends = vec2f(max(ends.x, min(planes.x, planes.y)), min(ends.y, max(planes.x, planes.y)));
        }
    }
    return ends;
}
