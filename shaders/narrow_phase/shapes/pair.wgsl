// Contact generation between two shapes. See the CPU version, `src/cpu/narrow_phase/shapes/mod.rs`, for the reasons.

// The speculative distances and the relative motion of a pair, which decide how far to look for contact.
struct Reach {
    margin: f32,
    // The speculative distance: shapes further apart than this have no contact.
    distance: f32,
    // `distance` without the length of the step's travel.
    pad: f32,
    // The displacement of `b` relative to `a` in the rest of the step.
    travel: vec3f,
    // The rotation vector of `b` relative to `a` over the step.
    turn: vec3f,
    fast: bool,
    // The old manifold's normal if that carries a force, or else zero.
    loaded: vec3f,
}

// How far above the lowest point of `b` another point may be and still land on a face in this step.
fn dip(reach: Reach, face: vec3f) -> f32 {
    return reach.pad + max(-dot(reach.travel, face), 0.0);
}

// Whether a contact with this normal already carries a force, and so must be kept.
fn is_loaded(reach: Reach, normal: vec3f) -> bool {
    return dot(reach.loaded, normal) > ALIGNED;
}

struct Touch {
    // The unit direction from `a` to `b`.
    normal: vec3f,
    separation: f32,
    count: u32,
    // The points are where `b` will land on a triangle's face.
    on_face: bool,
    // Other triangles will deflect `b` onto that face, so its whole plane counts.
    in_hollow: bool,
}

// The result of `find_touch`, which is too large to pass around.
var<private> touch: Touch;
// Each point, halfway between the surfaces, with its gap. Not in `Touch`: FXC cannot index a write to a struct's array.
var<private> touch_points: array<vec4f, MAX_POINTS>;

// Each routine is called from one place only, since shader compilers inline every call. Of a box and a round shape, `a`
// must be the box.
fn find_touch(kind: u32, a: Placed, b: Placed, tri: TriangleInfo, reach: Reach) -> bool {
    touch = Touch();
    // A partly written array holds its registers throughout any enclosing loop. Clearing it frees them.
    touch_points = array<vec4f, MAX_POINTS>();
    if kind == BOX_PAIR {
        return box_box(a, b, reach);
    }
    if is_general(kind) {
        var verdict = UNKNOWN;
        touch.normal = direction_or_up(b.position - a.position);
        if kind == TRIANGLE_PAIR {
            verdict = classify(a, b, tri, reach);
        }
        return verdict == ON_FACE || (verdict == UNKNOWN && separate(a, b, reach));
    }
    if a.shape != CUBOID {
        return round_round(a, b, reach);
    }
    return box_round(a, b, reach);
}

fn add_point(spot: vec3f, gap: f32) {
    touch_points[touch.count] = vec4f(spot, gap);
    touch.count++;
}

fn deepest_gap() -> f32 {
    var deepest = NO_POINT;
    for (var i = 0u; i < touch.count; i++) {
        deepest = min(deepest, touch_points[i].w);
    }
    return deepest;
}

// Of the points with a gap under `widest`, picks the deepest, then up to three that could sink deepest by a `turn`.
fn reduce_points(widest: f32, turn: f32, margin: f32) -> array<vec4f, 4> {
    let unused = vec4f(0.0, 0.0, 0.0, NO_POINT);
    var taken = array(unused, unused, unused, unused);
    // Each point's distance from the edges between the points picked so far.
    var outside: array<f32, MAX_POINTS>;
    for (var pick = 0u; pick < 4u; pick++) {
        var best_score = -NO_POINT;
        for (var i = 0u; i < touch.count; i++) {
            let point = touch_points[i];
            var apart = select(outside[i], NO_POINT, pick == 0u);
            for (var end = 0u; pick > 0u && end < max(pick - 1u, 1u); end++) {
                apart = min(apart, off_edge(point.xyz, taken[pick - 1u].xyz, taken[end].xyz));
            }
            outside[i] = apart;
            let lever = select(turn * apart, 0.0, pick == 0u);
            if point.w < widest && apart > LINEAR_SLOP * margin && lever - point.w > best_score + TIE_TOLERANCE * margin {
                taken[pick] = point;
                best_score = lever - point.w;
            }
        }
        if best_score == -NO_POINT {
            break;
        }
    }
    return taken;
}

// A point's distance from the segment between two others, which may be the same.
fn off_edge(point: vec3f, start: vec3f, end: vec3f) -> f32 {
    let edge = end - start;
    return distance(point - start, edge * saturate(dot(point - start, edge) / max(square(edge), TINY)));
}
