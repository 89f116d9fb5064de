// Support features (the face, line or point that a shape presents to another), and clipping one against the other. See
// the CPU version, `src/cpu/narrow_phase/shapes/features.rs`, for the reasons.

// The features of `a` and `b`: their corners, corner counts and outward normals.
var<private> feature_corners: array<vec3f, 2u * FACE_CORNERS>;
var<private> feature_counts: array<u32, 2>;
var<private> feature_normals: array<vec3f, 2>;

fn feature_corner(side: u32, corner: u32) -> vec3f {
    return feature_corners[side * FACE_CORNERS + corner];
}

fn is_face(side: u32) -> bool {
    return feature_counts[side] > 2u;
}

// The axis about which a normal can rotate and stay on a feature: a roller's axis, a face's edge, or zero.
fn hinge_of(side: u32, shape: Placed, normal: vec3f) -> vec3f {
    if is_roller(shape.shape) {
        return shape.axes[1] * f32(!is_face(side));
    }
    for (var i = 0u; is_face(side) && i < feature_counts[side]; i++) {
        let edge = direction_or_up(feature_corner(side, (i + 1u) % feature_counts[side]) - feature_corner(side, i));
        if abs(dot(edge, normal)) < ANGULAR_SLOP {
            return edge;
        }
    }
    return vec3f();
}

// The direction of a line feature, or zero for any other feature.
fn feature_line(side: u32) -> vec3f {
    return select(vec3f(), direction_or_up(feature_corner(side, 1u) - feature_corner(side, 0u)), feature_counts[side] == 2u);
}

fn find_features(a: Placed, b: Placed, normal: vec3f, reach: Reach) {
    // Clearing the array frees its registers, as in `find_touch`.
    feature_corners = array<vec3f, 2u * FACE_CORNERS>();
    var shape = a;
    for (var side = 0u; side < 2u; side++) {
        find_feature(side, shape, select(normal, -normal, side == 1u), b.position, TIE_TOLERANCE * reach.margin);
        shape = b;
    }
}

// Of the hull's faces at the support point, the one best aligned with the direction.
fn facing_face(shape: Placed, local: vec3f, tie: f32) -> u32 {
    let top = hull_support(shape.data, local);
    var best = 0u;
    var most = -NO_POINT;
    for (var face = 0u; face < face_count(shape); face++) {
        let plane = face_plane(shape, face);
        if plane.w - dot(plane.xyz, top) < tie && dot(plane.xyz, local) > most + PARALLEL {
            best = face;
            most = dot(plane.xyz, local);
        }
    }
    return best;
}

// A round cap gets a corner where its rim is lowest. A level cap gets one towards `other`, if that is off its centre.
fn find_feature(side: u32, shape: Placed, direction: vec3f, other: vec3f, tie: f32) {
    let local = direction * shape.axes;
    let half = shape.half;
    let rim = outwards(local);
    let slant = direction_or_up(rim * (2.0 * half.y) + vec3f(0.0, half.x, 0.0));
    let first = side * FACE_CORNERS;
    var count = 2u;
    var normal = rim;
    if is_a(shape, TRIANGLE) {
        count = 3u;
        for (var i = 0u; i < 3u; i++) {
            feature_corners[first + i] = unit_axis(i);
        }
    } else if is_a(shape, HULL) {
        let face = facing_face(shape, local, tie);
        let packed = geometry[hull_face(shape.data, face) + 1u];
        count = packed.z;
        normal = face_plane(shape, face).xyz;
        for (var i = 0u; i < count; i++) {
            feature_corners[first + i] = geometry_point(shape.data + 1u + ((packed[i / 4u] >> (i % 4u * 8u)) & 255u));
        }
    } else if shape.shape == CUBOID {
        let face = best_axis(abs(local), TIE_TOLERANCE);
        let u = unit_axis((face + 1u) % 3u) * half;
        let v = unit_axis((face + 2u) % 3u) * half;
        count = 4u;
        normal = unit_axis(face) * side_of(local[face]);
        for (var i = 0u; i < 4u; i++) {
            feature_corners[first + i] = normal * half + (select(-u, u, i % 3u == 0u) + select(-v, v, i < 2u));
        }
    } else if (shape.shape == CYLINDER && abs(local.y) > dot(local, rim)) || (shape.shape == CONE && -local.y > dot(local, slant)) {
        let towards = ((other - shape.position) * shape.axes) * vec3f(1.0, 0.0, 1.0);
        let level = select(unit_axis(0u), towards, length(towards) > 0.5 * half.x);
        var spoke = outwards(select(level, local, length(local.xz) > ANGULAR_SLOP)) * half.x;
        count = FACE_CORNERS;
        normal = vec3f(0.0, side_of(local.y), 0.0);
        for (var i = 0u; i < count; i++) {
            feature_corners[first + i] = spoke + normal * half.y;
            spoke = (spoke + cross(spoke, unit_axis(1u))) * sqrt(0.5);
        }
    } else {
        // A sphere is a line with one end and a zero normal.
        let middle = rim * half.x + local * shape.radius;
        feature_corners[first] = middle - vec3f(0.0, half.y, 0.0);
        feature_corners[first + 1u] = select(middle, vec3f(), shape.shape == CONE) + vec3f(0.0, half.y, 0.0);
        count -= u32(shape.shape == SPHERE);
        normal = select(rim, slant, shape.shape == CONE) * f32(shape.shape != SPHERE);
    }
    for (var i = first; i < first + count; i++) {
        feature_corners[i] = shape.position + shape.axes * feature_corners[i];
    }
    feature_counts[side] = count;
    feature_normals[side] = shape.axes * normal;
    if is_a(shape, TRIANGLE) {
        let front = triangle_normal(shape);
        feature_normals[side] = front * side_of(dot(front, direction));
    }
}

// Clipping one feature against another gives at most this many corners.
const OUTLINE_CORNERS = 2u * FACE_CORNERS;

// The polygon is clipped in a ring buffer, since two whole polygons would not fit in registers. The output follows the
// input, and can gain on it by one corner, or by a few where rounding has bent the polygon.
const RING = OUTLINE_CORNERS + 4u;
var<private> polygon: array<vec3f, RING>;

fn outline_corner(span: vec2u, corner: u32) -> vec3f {
    return polygon[(span.x + corner) % RING];
}

// Cuts off what lies more than `tie` beyond a plane. `span` and the result are the polygon's start and corner count.
fn clip_outline(span: vec2u, through: vec3f, away: vec3f, tie: f32) -> vec2u {
    let start = span.x + span.y;
    var count = 0u;
    var last = outline_corner(span, max(span.y, 1u) - 1u);
    for (var i = 0u; i < span.y; i++) {
        let corner = outline_corner(span, i);
        let before = dot(last - through, away);
        let after = dot(corner - through, away);
        if (before <= tie) != (after <= tie) && (span.y > 2u || i > 0u) && count < OUTLINE_CORNERS {
            polygon[(start + count) % RING] = mix(last, corner, saturate(before / (before - after)));
            count++;
        }
        if after <= tie && count < OUTLINE_CORNERS {
            polygon[(start + count) % RING] = corner;
            count++;
        }
        last = corner;
    }
    return vec2u(start, count);
}

fn gap_over(base: u32, normal: vec3f, corner: vec3f) -> f32 {
    return dot(corner - feature_corner(base, 0u), feature_normals[base]) / dot(feature_normals[base], normal);
}

// Sets the contact points by clipping the incident feature against the reference feature, projected along the normal.
fn feature_contacts(girth: f32, margin: f32) {
    let tie = TIE_TOLERANCE * margin;
    let facing = vec2f(vec2(is_face(0u), is_face(1u))) + abs(touch.normal * mat2x3f(feature_normals[0], feature_normals[1]));
    let base = u32(facing.y > facing.x + PARALLEL);
    let normal = select(touch.normal, -touch.normal, base == 1u);
    touch.count = 0u;
    if dot(feature_normals[base], normal) < STEEP {
        return;
    }
    var span = vec2u(0u, feature_counts[1u - base]);
    polygon = array<vec3f, RING>();
    for (var i = 0u; i < span.y; i++) {
        polygon[i] = feature_corner(1u - base, i);
    }
    let start = feature_corner(base, 0u);
    let winding = side_of(dot(cross(feature_corner(base, 1u) - start, feature_corner(base, 2u) - start), normal));
    for (var i = 0u; i < feature_counts[base] && !touch.in_hollow; i++) {
        let edge = feature_corner(base, (i + 1u) % feature_counts[base]) - feature_corner(base, i);
        let away = select(normal * dot(edge, normal) - edge, cross(edge, normal) * winding, is_face(base));
        span = clip_outline(span, feature_corner(base, i), away * inverseSqrt(max(square(away), TINY)), tie);
    }

    // If there are too many corners, take an evenly spaced subset that starts at the deepest.
    var first = 0u;
    var least = NO_POINT;
    for (var i = 0u; span.y > MAX_POINTS && i < span.y; i++) {
        let gap = gap_over(base, normal, outline_corner(span, i));
        if gap < least - tie {
            first = i;
            least = gap;
        }
    }
    let count = min(span.y, MAX_POINTS);
    for (var i = 0u; i < count; i++) {
        let corner = outline_corner(span, (first + i * span.y / count) % span.y);
        // Two crossing lines touch only at the crossing, which the witness point covers.
        let aside = dot(corner - start, cross(feature_line(base), normal));
        if abs(aside) >= margin {
            touch.count = 0u;
            return;
        }
        let gap = gap_over(base, normal, corner) + aside * aside / max(2.0 * girth, tie);
        add_point(corner - normal * (0.5 * gap), gap);
    }
}
