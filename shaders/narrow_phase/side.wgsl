// One side of a pair: a collider, its pose and its placed shape. The CPU version is `src/cpu/narrow_phase/side.rs`.
//
// A `center` argument is the position of the body's centre of mass in the pair's working frame.

struct Side {
    slot: u32,
    collider: Collider,
    pose: Pose,
}

fn side_at(slot: u32) -> Side {
    let collider = colliders[slot];
    return Side(slot, collider, poses[collider.body]);
}

// The world-space offset from the body's origin to its centre of mass.
fn center_of(side: Side) -> vec3f {
    return rotate(side.pose.rotation, side.collider.center);
}

// From one side's centre of mass to the other's, as a double-float.
fn offset_of(a: Side, b: Side) -> mat2x3f {
    return two_sum(b.pose.position, -a.pose.position, (b.pose.residual - a.pose.residual) + (center_of(b) - center_of(a)));
}

// A collider's bounding radius about its body's centre of mass, m.
fn reach_of(collider: Collider) -> f32 {
    return collider.swing + collider.radius;
}

fn placed(side: Side, center: vec3f) -> Placed {
    let collider = side.collider;
    let position = center + rotate(side.pose.rotation, collider.position - collider.center);
    let axes = axes_of(compose(side.pose.rotation, collider.rotation));
    return Placed(position, axes, collider.half, collider.radius, collider.shape, collider.data, collider.inner);
}

// Whether it has a flat face with this outward normal. Any contact with a plane or a triangle counts.
fn is_flat_towards(side: Side, normal: vec3f) -> bool {
    return !has_volume(side.collider.shape) || has_face(placed(side, vec3f()), normal);
}

// A convex stand-in for one part, valid within `reach` of a point. A plane becomes a box under that point.
fn placed_part(kind: u32, side: Side, center: mat2x3f, part: u32, point: vec3f, reach: f32) -> Placed {
    var whole = placed(side, vec3f());
    let middle = two_sum(center[0], whole.position, center[1]);
    whole.position = middle[0];
    let is_triangle = kind == TRIANGLE_PAIR || (kind == GENERAL_PAIR && has_triangles(whole.shape));
    if !is_triangle && whole.shape != PLANE {
        return whole;
    }
    if !is_triangle {
        let local = (point - whole.position) * whole.axes;
        let depth = reach + 2.0 * max(-local.y, 0.0);
        let position = point - whole.axes[1] * (local.y + depth);
        return Placed(position, whole.axes, vec3f(2.0, 1.0, 2.0) * depth, 0.0, CUBOID, 0u, depth);
    }
    let corners = surface_corners(whole.shape, whole.data, part);
    let axes = whole.axes * mat3x3f(vec3f(), corners[1] - corners[0], corners[2] - corners[0]);
    return Placed(whole.axes * rounded(corners[0] + rounded(middle[0] * whole.axes)) + middle[1], axes, vec3f(), 0.0, TRIANGLE, 0u, NO_POINT);
}

// A heightfield's up direction, or zero for any other shape.
fn up_of(side: Side) -> vec3f {
    return rotate(compose(side.pose.rotation, side.collider.rotation), vec3f(0.0, f32(side.collider.shape == HEIGHTFIELD), 0.0));
}

fn triangle_info(side: Side, part: u32) -> TriangleInfo {
    let collider = side.collider;
    let first = surface_corners(collider.shape, collider.data, part)[0];
    return TriangleInfo(collider.shape, collider.data, part, compose(side.pose.rotation, collider.rotation), first, up_of(side));
}

// Starts a search for the parts that `other`, scaled about its centre, may come within `pad` of during `travel`.
fn search_around(side: Side, center: vec3f, other: Placed, scale: f32, travel: vec3f, pad: f32) -> Search {
    let whole = placed(side, center);
    var low = vec3f();
    var high = vec3f();
    for (var i = 0u; i < 6u && has_triangles(whole.shape); i++) {
        let axis = whole.axes * unit_axis(i / 2u) * select(-1.0, 1.0, i % 2u == 0u);
        let reach = dot(axis, support(other, vec3f(scale), axis) - whole.position) + max(dot(axis, travel), 0.0);
        let end = unit_axis(i / 2u) * (reach + (other.radius * scale + pad + ROUNDING * largest(abs(whole.position))));
        high += end * f32(i % 2u == 0u);
        low -= end * f32(i % 2u == 1u);
    }
    return begin_search(side.collider, low, high);
}

// How far rotation may move the surface outwards in a step, m. A cylinder's or cone's axial spin does not count.
fn swing_of(side: Side, velocity: Velocity) -> f32 {
    let collider = side.collider;
    let max_swing = collider.swing * turn_in_step(velocity);
    if !has_rim(collider.shape) {
        return max_swing;
    }
    let spin = rotate(conjugate(side.pose.rotation), velocity.angular);
    let tilt = length(cross(spin, rotate(collider.rotation, unit_axis(1u)))) * collider.size;
    return min(max_swing, (length(cross(spin, collider.position - collider.center)) + tilt) * params.time_step);
}
