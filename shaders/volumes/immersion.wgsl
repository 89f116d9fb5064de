// The part of a shape that lies in a volume. The CPU version, `src/cpu/volumes/immersion.rs`, gives the reasons.

fn volume_of(collider: Collider) -> f32 {
    let box = collider.half.x * collider.half.y * collider.half.z;
    switch collider.shape {
        case HULL: { return floats(geometry[collider.data]).z; }
        case CUBOID: { return 8.0 * box; }
        case CYLINDER: { return TAU * box; }
        case CONE: { return TAU / 3.0 * box; }
        default: { return TAU * collider.radius * collider.radius * (collider.half.y + 2.0 / 3.0 * collider.radius); }
    }
}

// The area of a collider's silhouette along a vector of its own frame, times that vector's length.
fn frontal_area(collider: Collider, along: vec3f) -> f32 {
    let half = collider.half + collider.radius;
    let faces = half.yzx * half.zxy * abs(along);
    let boxed = select(8.0 / 3.0, 4.0, collider.shape == CUBOID) * dot(faces, vec3f(1.0));
    return select(0.5 * TAU * length(faces), boxed, collider.shape == CUBOID || collider.shape == HULL);
}

// A shape's bounding box and the radius around that, in a volume's frame.
struct Extents {
    axes: mat3x3f,
    half: vec3f,
    radius: f32,
}

fn extent_along(extents: Extents, normal: vec3f) -> f32 {
    return dot(abs(normal * extents.axes), extents.half) + extents.radius;
}

// One plane of a volume's surface near a point. Past the last one, a primitive repeats itself.
fn plane_of(volume: Collider, point: vec3f, index: u32) -> vec4f {
    let flat = point * vec3f(1.0, 0.0, 1.0);
    let radial = select(vec3f(1.0, 0.0, 0.0), flat * inverseSqrt(max(square(flat), TINY)), square(flat) > TINY);
    let signs = select(vec3f(1.0), vec3f(-1.0), point < vec3f());
    var normal = signs * unit_axis(select(index, 1u - index, index < 2u));
    var on = signs * volume.half;
    if volume.shape == HULL {
        let face = floats(geometry[volume.data + 1u + geometry[volume.data].x + 2u * index]);
        return vec4f(face.xyz, dot(face.xyz, point) - face.w);
    } else if volume.shape == PLANE {
        return vec4f(0.0, 1.0, 0.0, point.y);
    } else if is_round(volume.shape) {
        let outwards = point - clamp(point, -volume.half, volume.half);
        return vec4f(direction_or_up(outwards), length(outwards) - volume.radius);
    } else if volume.shape == CYLINDER && index > 0u {
        normal = radial;
        on = radial * volume.half.x;
    } else if volume.shape == CONE {
        normal = select(normalize(radial * (2.0 * volume.half.y) + vec3f(0.0, volume.half.x, 0.0)), vec3f(0.0, -1.0, 0.0), index == 0u);
        on = vec3f(0.0, select(volume.half.y, -volume.half.y, index == 0u), 0.0);
    }
    return vec4f(normal, dot(normal, point - on));
}

// The plane of a volume's surface that cuts most off a shape at `point`, of those that face unlike the `taken` normals.
fn boundary(volume: Collider, point: vec3f, extents: Extents, taken: mat2x3f) -> vec4f {
    var count = 3u;
    if volume.shape == HULL {
        count = geometry[volume.data].y;
    }
    var best = vec4f(0.0, 1.0, 0.0, -HUGE);
    var best_score = -HUGE;
    for (var index = 0u; index < count; index++) {
        let plane = plane_of(volume, point, index);
        let score = select(-HUGE, plane.w / extent_along(extents, plane.xyz), all(plane.xyz * taken < vec2f(SAME_SIDE_COSINE)));
        best = select(best, plane, score > best_score);
        best_score = max(best_score, score);
    }
    return best;
}

// A point of the outline that turns about Y to make the shape: its part of the radius, and its height.
fn outline_of(collider: Collider, index: u32) -> vec2f {
    if collider.shape == CAPSULE {
        var sines = array(0.0, PRISM_SINE_1, PRISM_SINE_2, PRISM_SINE_3, 1.0);
        let from_pole = min(index, 9u - index);
        return vec2f(sines[from_pole], (collider.half.y + collider.radius * sines[4u - from_pole]) * select(1.0, -1.0, index < 5u));
    }
    return vec2f(f32(index == 1u || (index == 2u && collider.shape != CONE)), select(collider.half.y, -collider.half.y, index < 2u));
}

// The moment and the volume of a tetrahedron, times six. The corners are relative to its apex.
fn tetrahedron(apex: vec3f, a: vec3f, b: vec3f, c: vec3f) -> vec4f {
    return vec4f(0.25 * (a + b + c) + apex, 1.0) * dot(a, cross(b, c));
}

// A triangle's tetrahedron from a point on a plane: its part behind the plane, and the whole.
fn cut_triangle(plane: vec4f, corners: mat3x3f) -> mat2x4f {
    let apex = plane.xyz * -plane.w;
    var spokes = corners - mat3x3f(apex, apex, apex);
    let whole = tetrahedron(apex, spokes[0], spokes[1], spokes[2]);
    let is_behind = plane.xyz * spokes < vec3f();
    if all(is_behind) || !any(is_behind) {
        return mat2x4f(whole * f32(is_behind.x), whole);
    }
    // The plane cuts off the one corner that is alone on its side.
    if is_behind.x == is_behind.z {
        spokes = mat3x3f(spokes[1], spokes[2], spokes[0]);
    } else if is_behind.x == is_behind.y {
        spokes = mat3x3f(spokes[2], spokes[0], spokes[1]);
    }
    let heights = plane.xyz * spokes;
    let cuts = heights.x / (heights.x - heights.yz);
    let tip = tetrahedron(apex, spokes[0], mix(spokes[0], spokes[1], cuts.x), mix(spokes[0], spokes[2], cuts.y));
    return mat2x4f(select(whole - tip, tip, heights.x < 0.0), whole);
}

// A corner of the hull's face whose corners are in this quad.
fn corner_of_face(data: u32, face: vec4u, index: u32) -> vec3f {
    return floats(geometry[data + 1u + extractBits(select(face.x, face.y, index >= 4u), index % 4u * 8u, 8u)]).xyz;
}

fn prism_corner(collider: Collider, around: vec2f, index: u32) -> vec3f {
    let outline = outline_of(collider, index);
    let across = around * outline.x * (collider.half.xz + collider.radius);
    return vec3f(across.x, outline.y, across.y);
}

// The centroid of a shape's part behind a plane, and its fraction of the shape's volume.
fn immersed(collider: Collider, plane: vec4f) -> vec4f {
    if collider.shape == SPHERE {
        let depth = 1.0 - plane.w / collider.radius;
        let offset = 0.75 * collider.radius * ((2.0 - depth) * (2.0 - depth)) / (3.0 - depth);
        return vec4f(plane.xyz * -offset, 0.25 * depth * depth * (3.0 - depth));
    }
    var sums = mat2x4f();
    if collider.shape == HULL {
        let counts = geometry[collider.data].xy;
        for (var index = 0u; index < counts.y; index++) {
            let face = geometry[collider.data + 2u + counts.x + 2u * index];
            for (var last = 2u; last < face.z; last++) {
                let corners = mat3x3f(corner_of_face(collider.data, face, 0u), corner_of_face(collider.data, face, last - 1u), corner_of_face(collider.data, face, last));
                sums += cut_triangle(plane, corners);
            }
        }
    } else {
        let is_box = collider.shape == CUBOID;
        let turn = select(vec2f(PRISM_SINE_3, PRISM_SINE_1), vec2f(0.0, 1.0), is_box);
        let level = dot(plane.xz, plane.xz);
        var start = select(select(vec2f(1.0, 0.0), plane.xz * inverseSqrt(max(level, TINY)), level > TINY), vec2f(1.0), is_box);
        for (var side = 0u; side < select(PRISM_SIDES, 4u, is_box); side++) {
            let end = vec2f(turn.x * start.x - turn.y * start.y, turn.y * start.x + turn.x * start.y);
            // Each band has two triangles.
            for (var half = 0u; half < select(6u, 18u, collider.shape == CAPSULE); half++) {
                let band = half / 2u;
                let second = prism_corner(collider, select(start, end, half % 2u == 1u), band + 1u);
                sums += cut_triangle(plane, mat3x3f(prism_corner(collider, start, band), second, prism_corner(collider, end, band + 1u - half % 2u)));
            }
            start = end;
        }
    }
    let fraction = saturate(sums[0].w / sums[1].w);
    return vec4f(select(vec3f(), sums[0].xyz / sums[0].w, fraction > ROUNDING), fraction);
}
