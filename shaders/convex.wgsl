// From the axis that parts two convex shapes to their contact points, or to the finding that they need none.
// `src/cpu/narrow/convex.rs` is its twin, and gives the reasons.

// What a triangle knows of its surface.
struct Rim {
    // The far corner of each neighbour, measured as the triangle's own are, and a one if there is such a neighbour.
    beyond: array<vec4f, 3>,
    // A heightfield's, and zero for a mesh.
    up: vec3f,
}

fn graze_of(a: Placed, b: Placed, reach: Reach) -> f32 {
    return GRAZE * min(reach.margin, min(a.inner, b.inner));
}

// Completes what `separate` found. `rim` counts only if `a` is a triangle.
fn complete(a: Placed, b: Placed, rim: Rim, reach: Reach) -> bool {
    let tie = TIE * reach.margin;
    let radii = a.radius + b.radius;
    let witness = touch.points[0].xyz;
    let on_b = witness + touch.normal * (0.5 * touch.separation + b.radius);
    let hits = reach.fast && touch.separation + dot(reach.travel, touch.normal) < -tie;
    if hits && !reach.loaded {
        let cores = whole_cores(vec3f(), reach.travel);
        if descend(a, b, cores, touch.normal, PRECISION * reach.margin, radii + tie).apart > radii {
            return false;
        }
    }
    find_features(a, b, touch.normal, tie);
    polish(a, b, tie);
    let found = touch.normal;
    var needs_witness = true;
    var is_sound = true;
    if a.shape == TRIANGLE {
        let below = dot(found, rim.up) < -LEAN;
        if below && touch.separation >= 0.0 {
            return false;
        }
        let front = triangle_normal(a);
        let face = front * select(side_of(dot(front, b.position - a.position)), 1.0, below);
        let apart = apart_along(a, b, face);
        let graze = graze_of(a, b, reach);
        let stands = is_on_a_ridge(a, rim, face, witness, graze) && !grazes(face, apart, reach, graze);
        if below || (dot(face, found) < 1.0 - PARALLEL && !stands) {
            touch.normal = face;
            touch.separation = apart;
            needs_witness = hits && apart > -graze;
            is_sound = below || dot(face, found) > FLUSH;
        }
    } else if !reach.loaded && grazes_a_flat(a, b, reach, witness) {
        return false;
    }

    find_features(a, b, touch.normal, tie);
    overlay(a.half.x + b.half.x + radii, tie);
    let deepest = deepest_gap();
    if needs_witness && touch.separation < deepest - tie {
        touch.count = min(touch.count, MAX_POINTS - 1u);
        witness_touch(touch.normal, touch.separation, on_b, b.radius);
    }
    return needs_witness || is_sound || touch.separation >= deepest - reach.margin;
}

// Takes an axis that the features give exactly, if it is as good.
fn polish(a: Placed, b: Placed, tie: f32) {
    let across = cross(feature_line(0u), feature_line(1u));
    var axes = array(
        feature_normals[0] * f32(is_face(0u)),
        -feature_normals[1] * f32(is_face(1u)),
        select(vec3f(), direction_or_up(across) * side_of(dot(across, touch.normal)), square(across) > PARALLEL),
        feature_normals[0],
        -feature_normals[1],
    );
    for (var i = 0u; i < 5u; i++) {
        if dot(axes[i], touch.normal) > ALIGNED {
            let apart = apart_along(a, b, axes[i]);
            if apart > touch.separation - tie {
                touch.normal = axes[i];
                touch.separation = apart;
                return;
            }
        }
    }
}

// Whether `b`, which is this far apart along a face's normal, stays on its side of that face to within a graze.
fn grazes(face: vec3f, apart: f32, reach: Reach, graze: f32) -> bool {
    let closing = -dot(reach.travel, touch.normal);
    let glancing = dot(face, touch.normal) < ALIGNED || (closing > 0.0 && closing < HEAD_ON * length(reach.travel));
    return !reach.loaded && glancing && apart + min(dot(reach.travel, face), 0.0) > -graze;
}

fn grazes_a_flat(a: Placed, b: Placed, reach: Reach, witness: vec3f) -> bool {
    let graze = graze_of(a, b, reach);
    var shape = a;
    for (var side = 1.0; side >= -1.0; side -= 2.0) {
        let local = (witness - touch.normal * (0.5 * side * touch.separation) - shape.position) * shape.axes;
        for (var i = 0u; i < flat_count(shape); i++) {
            let plane = flat_plane(shape, i);
            let face = shape.axes * plane.xyz * side;
            if plane.w - dot(plane.xyz, local) < graze && dot(face, touch.normal) < 1.0 - PARALLEL {
                if grazes(face, apart_along(a, b, face), reach, graze) {
                    return true;
                }
            }
        }
        shape = b;
    }
    return false;
}

// Whether the touch is on an edge or corner that stands out from the surface, and is the nearest point around.
fn is_on_a_ridge(a: Placed, rim: Rim, face: vec3f, witness: vec3f, graze: f32) -> bool {
    let spot = witness - touch.normal * (0.5 * touch.separation) - a.position;
    var beyond = rim.beyond;
    var stands_out = false;
    for (var edge = 0u; edge < 3u; edge++) {
        let start = a.axes * unit_axis(edge);
        let end = a.axes * unit_axis((edge + 1u) % 3u);
        if off_edge(spot, start, end) > graze {
            continue;
        }
        let far = beyond[edge];
        let lean = LEAN * length(cross(far.xyz - start, normalize(end - start)));
        if far.w != 0.0 && dot(touch.normal, far.xyz - spot) > lean {
            return false;
        }
        stands_out |= far.w == 0.0 || dot(face, far.xyz - start) < -0.5 * lean;
    }
    return stands_out;
}
