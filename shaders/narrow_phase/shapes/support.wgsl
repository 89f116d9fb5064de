// A convex shape's support function and flat faces. The CPU version is `src/cpu/narrow_phase/shapes/support.rs`.

// A convex shape in world orientation, positioned near the origin for precision.
struct Placed {
    position: vec3f,
    // The shape's axes. For a triangle, its corners relative to `position`.
    axes: mat3x3f,
    half: vec3f,
    radius: f32,
    shape: u32,
    data: u32,
    inner: f32,
}

// The kind for a kernel that handles both convex pairs and triangles.
const GENERAL_PAIR = TRIANGLE_PAIR + 1u;

// Only `a` can be a plane or have triangles.
fn kind_of_pair(a: u32, b: u32) -> u32 {
    let primitive = select(BOX_PAIR, ROUND_PAIR, is_round(a) || is_round(b));
    return select(select(CONVEX_PAIR, primitive, is_primitive(a) && is_primitive(b)), TRIANGLE_PAIR, has_triangles(a));
}

// Whether a kind of pair goes through GJK.
fn is_general(kind: u32) -> bool {
    return kind != BOX_PAIR && kind != ROUND_PAIR;
}

fn shapes_in(kind: u32) -> u32 {
    return select(select(PRIMITIVES, VOLUMES, kind == CONVEX_PAIR), NONE, kind == TRIANGLE_PAIR || kind == GENERAL_PAIR);
}

// One bit per shape that this kernel can meet. Each kernel sets a constant, so that other shapes' code is compiled out.
var<private> kernel_shapes = NONE;

// `shapes` is a mask with one bit per shape.
fn is_one_of(shape: Placed, shapes: u32) -> bool {
    return (kernel_shapes & shapes) != 0u && ((1u << shape.shape) & shapes) != 0u;
}

fn is_a(shape: Placed, wanted: u32) -> bool {
    return (kernel_shapes & (1u << wanted)) != 0u && shape.shape == wanted;
}

// The support point of the core, scaled along its own axes.
fn support(shape: Placed, scale: vec3f, direction: vec3f) -> vec3f {
    let local = (direction * shape.axes) * scale;
    if is_a(shape, TRIANGLE) {
        let tie = ROUNDING * largest(abs(shape.axes[1]) + abs(shape.axes[2]));
        return shape.position + shape.axes * unit_axis(best_axis(local, tie));
    }
    var point = select(shape.half, -shape.half, local < vec3f());
    if is_a(shape, HULL) {
        point = hull_support(shape.data, local);
    } else if is_one_of(shape, RIMMED) {
        let rim = outwards(local) * shape.half.x;
        point = vec3f(rim.x, point.y, rim.z);
        if shape.shape == CONE {
            let tip = 2.0 * shape.half.y * local.y > dot(rim, local);
            point = select(vec3f(rim.x, -shape.half.y, rim.z), vec3f(0.0, shape.half.y, 0.0), tip);
        }
    }
    return shape.position + shape.axes * (point * scale);
}

fn hull_support(data: u32, direction: vec3f) -> vec3f {
    var best = vec4f(0.0, 0.0, 0.0, -HUGE);
    // Mesa 22's software OpenGL skips vertices if the count is read in the loop's condition.
    let count = geometry[data].x;
    for (var i = 1u; i <= count; i++) {
        let point = geometry_point(data + i);
        best = select(best, vec4f(point, dot(point, direction)), dot(point, direction) > best.w);
    }
    return best.xyz;
}

// The unit direction away from the Y axis.
fn outwards(direction: vec3f) -> vec3f {
    let level = vec3f(direction.x, 0.0, direction.z);
    return select(unit_axis(0u), level * inverseSqrt(max(square(level), TINY)), square(level) > TINY);
}

// The separation of `b` from `a` along an axis, negative in overlap.
fn gap_along(a: Placed, b: Placed, axis: vec3f) -> f32 {
    return dot(support(b, vec3f(1.0), -axis) - support(a, vec3f(1.0), axis), axis) - a.radius - b.radius;
}

// The scale that moves the core's sides inwards by `depth`.
fn eroded(shape: Placed, depth: f32) -> vec3f {
    return select(vec3f(1.0), 1.0 - depth / max(shape.half, vec3f(depth)), !is_round(shape.shape) && !is_a(shape, TRIANGLE));
}

fn face_count(shape: Placed) -> u32 {
    switch shape.shape {
        case CUBOID: { return 6u; }
        case CYLINDER: { return 2u; }
        case CONE: { return 1u; }
        case HULL: { return geometry[shape.data].y; }
        default: { return 0u; }
    }
}

// The index in `geometry` of the first of a hull face's two quads.
fn hull_face(data: u32, face: u32) -> u32 {
    return data + 1u + geometry[data].x + 2u * face;
}

// A flat face's normal and distance from the centre, in the shape's frame.
fn face_plane(shape: Placed, face: u32) -> vec4f {
    if is_a(shape, HULL) {
        return bitcast<vec4f>(geometry[hull_face(shape.data, face)]);
    }
    let axis = (face / 2u + 1u) % 3u;
    return vec4f(unit_axis(axis) * select(1.0, -1.0, face % 2u == 0u), shape.half[axis]);
}

// A triangle's unit normal. For a heightfield it points up.
fn triangle_normal(shape: Placed) -> vec3f {
    return normalize(cross(normalize(shape.axes[1] - shape.axes[0]), shape.axes[2] - shape.axes[0]));
}

// How far a point's projection lies inside each of a triangle's edges.
fn insets(shape: Placed, point: vec3f) -> vec3f {
    let spot = point - shape.position;
    let corners = shape.axes;
    let sides = mat3x3f(
        cross(normalize(corners[1] - corners[0]), spot - corners[0]),
        cross(normalize(corners[2] - corners[1]), spot - corners[1]),
        cross(normalize(corners[0] - corners[2]), spot - corners[2]),
    );
    return triangle_normal(shape) * sides;
}

// Crops a box to within `reach` of a point along each of its axes. If nothing is left, a half extent is negative.
fn near(shape: Placed, point: vec3f, reach: f32) -> Placed {
    var part = shape;
    if shape.shape == CUBOID {
        let middle = (shape.position - point) * shape.axes;
        let low = max(middle - shape.half, vec3f(-reach));
        let high = min(middle + shape.half, vec3f(reach));
        part.position = point + shape.axes * (0.5 * (low + high));
        part.half = 0.5 * (high - low);
    }
    return part;
}

// Whether a shape has a flat face with this outward normal.
fn has_face(shape: Placed, normal: vec3f) -> bool {
    let local = normal * shape.axes;
    let count = face_count(shape);
    var is_found = false;
    for (var face = 0u; face < count && !is_found; face++) {
        is_found = dot(face_plane(shape, face).xyz, local) > 1.0 - PARALLEL;
    }
    return is_found;
}
