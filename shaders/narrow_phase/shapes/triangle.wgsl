// Triangle contacts, using adjacency to avoid internal edges. See the CPU version,
// `src/cpu/narrow_phase/shapes/triangle.rs`, for the reasons.

// A triangle's position in its mesh or heightfield. It is all zero for a sensor, which needs only the distance.
struct TriangleInfo {
    shape: u32,
    data: u32,
    part: u32,
    // The surface's rotation, and the triangle's first corner in its frame.
    rotation: vec4f,
    first: vec3f,
    // A heightfield's up direction, or zero for a mesh.
    up: vec3f,
}

// The results of `classify`: no contact; a face contact; or an edge may be closest, and GJK starts from `touch.normal`.
const APART = 0u;
const ON_FACE = 1u;
const UNKNOWN = 2u;

fn classify(a: Placed, b: Placed, tri: TriangleInfo, reach: Reach) -> u32 {
    let front = triangle_normal(a);
    let side = side_of(dot(front, b.position - a.position));
    let face = front * side;
    let lowest = support(b, vec3f(1.0), -face);
    let apart = dot(face, lowest - a.position) - b.radius;
    let closing = -dot(face, reach.travel);
    if apart - max(closing, 0.0) >= reach.pad {
        return APART;
    }
    witness_touch(face, apart, lowest, b.radius);
    let starts = insets(a, lowest);
    let is_sure = apart >= -reach.margin || (tri.shape == HEIGHTFIELD && side > 0.0);
    if is_sure && smallest(starts) >= max(-apart, 0.0) {
        return ON_FACE;
    }

    let furthest_edge = best_axis(-starts, 0.0);
    let edge_line = a.axes * (unit_axis((furthest_edge + 1u) % 3u) - unit_axis(furthest_edge));
    let lean = min(starts[furthest_edge], 0.0) / (length(b.half) + b.radius);
    let axis = normalize(face + normalize(cross(front, edge_line)) * lean);
    if gap_along(a, b, axis) + min(dot(axis, reach.travel), 0.0) >= reach.pad {
        return APART;
    }

    let ends = insets(a, lowest + reach.travel);
    if !is_sure || !has_triangles(tri.shape) {
        return UNKNOWN;
    }
    if smallest(max(starts, ends)) >= 0.0 {
        // A shape that runs into a hollow is deflected onto this face, even if its straight path passes behind it.
        for (var edge = 0u; edge < 3u && reach.fast && closing > apart; edge++) {
            touch.in_hollow |= starts[edge] < 0.0 && is_in_hollow(a, b, tri, face, edge);
        }
        touch.on_face = touch.in_hollow;
        return select(UNKNOWN, ON_FACE, touch.on_face);
    }
    for (var edge = 0u; edge < 3u; edge++) {
        if min(starts, ends)[edge] < 0.0 && !leaves_to_neighbour(a, b, tri, face, edge, reach.travel) {
            return UNKNOWN;
        }
    }

    let time = landing_time(face, apart, reach);
    var landed = b;
    landed.position += reach.travel * time;
    find_features(a, landed, face, reach);
    feature_contacts(0.0, reach.margin);
    let deepest = deepest_gap();
    if deepest >= -reach.margin && deepest > select(apart - closing * time + dip(reach, face), reach.distance, -dot(feature_normals[1], face) > 1.0 - PARALLEL) {
        return APART;
    }
    touch.on_face = deepest >= -reach.margin;
    return select(UNKNOWN, ON_FACE, touch.on_face);
}

// The fraction of its travel that brings a shape to within the margin of a face that is `apart` away.
fn landing_time(face: vec3f, apart: f32, reach: Reach) -> f32 {
    return saturate((apart - params.penalty_distance - reach.margin) / max(-dot(face, reach.travel), TINY));
}

// The far corner of the neighbour across an edge, in the frame of the triangle's corners. `w` is 1 if there is one.
fn beyond(tri: TriangleInfo, edge: u32) -> vec4f {
    let far = surface_beyond(tri.shape, tri.data, tri.part, edge);
    return vec4f(rotate(tri.rotation, far.xyz - tri.first), far.w);
}

fn has_boundary_edge(tri: TriangleInfo) -> bool {
    var neighbours = 0.0;
    for (var edge = 0u; edge < 3u; edge++) {
        neighbours += beyond(tri, edge).w;
    }
    return neighbours < 3.0;
}

// Whether an edge is concave, and the centre of `b` is on that side of the neighbour too.
fn is_in_hollow(a: Placed, b: Placed, tri: TriangleInfo, face: vec3f, edge: u32) -> bool {
    let far = beyond(tri, edge);
    let start = a.axes * unit_axis(edge);
    let outwards = normalize(cross(a.axes * unit_axis((edge + 1u) % 3u) - start, triangle_normal(a)));
    let bend = vec2f(dot(outwards, far.xyz - start), dot(face, far.xyz - start)) * far.w;
    let center = b.position - a.position - start;
    return bend.y > ANGULAR_SLOP * abs(bend.x) && dot(face, center) * bend.x > dot(outwards, center) * bend.y;
}

// Whether an edge is flat or concave, or `b` is closer to the neighbouring face throughout its travel.
fn leaves_to_neighbour(a: Placed, b: Placed, tri: TriangleInfo, face: vec3f, edge: u32, travel: vec3f) -> bool {
    let far = beyond(tri, edge);
    let start = a.axes * unit_axis(edge);
    let line = normalize(a.axes * unit_axis((edge + 1u) % 3u) - start);
    let onwards = direction_or_up(far.xyz - start - line * dot(line, far.xyz - start));
    if far.w == 0.0 || dot(face, onwards) >= 0.0 {
        return far.w != 0.0;
    }
    let normal = cross(line, onwards) * side_of(dot(cross(line, face), a.axes * unit_axis((edge + 2u) % 3u) - start));
    let lowest = support(b, vec3f(1.0), -normal);
    return dot(lowest - a.position - start, onwards) + min(dot(travel, onwards), 0.0) > 0.0;
}

// Whether the contact is on a convex or boundary edge or corner (an active edge), and no neighbour is closer.
fn is_on_active_edge(a: Placed, tri: TriangleInfo, face: vec3f, witness: vec3f, graze: f32) -> bool {
    let spot = witness - touch.normal * (0.5 * touch.separation) - a.position;
    var stands_out = false;
    for (var edge = 0u; edge < 3u; edge++) {
        let start = a.axes * unit_axis(edge);
        let end = a.axes * unit_axis((edge + 1u) % 3u);
        if off_edge(spot, start, end) > graze {
            continue;
        }
        let far = beyond(tri, edge);
        let lean = ANGULAR_SLOP * length(cross(far.xyz - start, normalize(end - start)));
        if far.w != 0.0 && dot(touch.normal, far.xyz - spot) > lean {
            return false;
        }
        stands_out |= far.w == 0.0 || dot(face, far.xyz - start) < -0.5 * lean;
    }
    return stands_out;
}
