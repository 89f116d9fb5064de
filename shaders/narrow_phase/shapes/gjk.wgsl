// GJK and its uses. See the CPU version, `src/cpu/narrow_phase/shapes/gjk.rs`, for the reasons.

// Each shape's core is scaled along its own axes, and `b` is translated by `shift` and swept along `sweep`.
struct Cores {
    scale_a: vec3f,
    scale_b: vec3f,
    shift: vec3f,
    sweep: vec3f,
}

struct Nearest {
    // The unit direction from `a` to `b`.
    axis: vec3f,
    // The cores' separation along `axis`, which is their distance unless they overlap.
    apart: f32,
    // The closest point on the core of `b`, before its shift.
    witness: vec3f,
}

// A point of the Minkowski difference `b - a`, and the point of `b` that it came from.
alias Vertex = mat2x3f;

// The vertices that span the closest point to the origin, and that point.
struct Simplex {
    first: Vertex,
    second: Vertex,
    third: Vertex,
    count: u32,
    nearest: Vertex,
}

fn whole_cores(shift: vec3f, sweep: vec3f) -> Cores {
    return Cores(vec3f(1.0), vec3f(1.0), shift, sweep);
}

fn direction_or_up(v: vec3f) -> vec3f {
    return select(unit_axis(1u), v * inverseSqrt(max(square(v), TINY)), square(v) > TINY);
}

// The GJK distance algorithm. It stops early once the cores are known to be `enough` apart.
fn gjk(a: Placed, b: Placed, cores: Cores, start: vec3f, tolerance: f32, enough: f32) -> Nearest {
    var best = Nearest(start, -NO_POINT, b.position);
    var simplex = Simplex();
    var axis = start;
    var last_distance = NO_POINT;
    for (var i = 0u; i < GJK_ITERATIONS; i++) {
        let on_b = support(b, cores.scale_b, -axis);
        let moved = cores.shift + select(vec3f(), cores.sweep, dot(cores.sweep, axis) < 0.0);
        let point = on_b + moved - support(a, cores.scale_a, axis);
        if dot(point, axis) > best.apart {
            best.axis = axis;
            best.apart = dot(point, axis);
        }
        if best.apart >= enough || last_distance - best.apart < tolerance {
            break;
        }
        simplex = add_vertex(simplex, Vertex(point, on_b));
        let size = length(simplex.nearest[0]);
        if size > last_distance + ROUNDING * length(point) {
            break;
        }
        best.witness = simplex.nearest[1];
        if size < tolerance || distance(simplex.nearest[0], axis * size) < ROUNDING * size {
            break;
        }
        axis = simplex.nearest[0] / size;
        last_distance = size;
    }
    return best;
}

// Adds a vertex. Only the edges and triangles that include it can be closer to the origin.
fn add_vertex(old: Simplex, apex: Vertex) -> Simplex {
    var best = Simplex(apex, apex, apex, 1u, apex);
    offer_edge(&best, apex, old.first, old.count > 0u);
    offer_edge(&best, apex, old.second, old.count > 1u);
    offer_triangle(&best, apex, old.second, old.first, old.count > 1u);
    offer_edge(&best, apex, old.third, old.count > 2u);
    offer_triangle(&best, apex, old.third, old.first, old.count > 2u);
    offer_triangle(&best, apex, old.third, old.second, old.count > 2u);
    return best;
}

fn offer_edge(best: ptr<function, Simplex>, apex: Vertex, first: Vertex, exists: bool) {
    let edge = first[0] - apex[0];
    let t = -dot(apex[0], edge) / max(square(edge), TINY);
    let rough = apex[0] + edge * t;
    let point = rough - edge * (dot(rough, edge) / max(square(edge), TINY));
    if exists && t > 0.0 && t <= 1.0 && square(point) < square(best.nearest[0]) {
        *best = Simplex(apex, first, first, 2u, Vertex(point, mix(apex[1], first[1], t)));
    }
}

fn offer_triangle(best: ptr<function, Simplex>, apex: Vertex, first: Vertex, second: Vertex, exists: bool) {
    let edge = first[0] - apex[0];
    let other = second[0] - apex[0];
    let normal = cross(edge, other);
    let area = max(square(normal), TINY);
    let u = dot(cross(other, apex[0]), normal);
    let v = dot(cross(apex[0], edge), normal);
    let point = normal * (dot(normal, apex[0]) / area);
    if exists && u > 0.0 && v > 0.0 && u + v < area && area > TINY && square(point) < square(best.nearest[0]) {
        let on_b = apex[1] + (first[1] - apex[1]) * (u / area) + (second[1] - apex[1]) * (v / area);
        *best = Simplex(apex, first, second, 3u, Vertex(point, on_b));
    }
}

// Sets the normal and the separation, and adds one point from the witness point on the core of `b`.
fn witness_touch(normal: vec3f, separation: f32, on_b: vec3f, radius: f32) {
    touch.normal = normal;
    touch.separation = separation;
    add_point(on_b - normal * (radius + 0.5 * separation), separation);
}

// Finds the normal and the separation: first of eroded cores, then of cores moved clear of each other. On entry,
// `touch.normal` is the axis to start from.
fn separate(a: Placed, b: Placed, reach: Reach) -> bool {
    let tie = TIE_TOLERANCE * reach.margin;
    let radii = a.radius + b.radius;
    let between = b.position - a.position;
    var axis = touch.normal;
    touch.count = 0u;
    let depth = (1.0 - CORE_SCALE) * min(a.inner, b.inner);
    var cores = Cores(eroded(a, depth), eroded(b, depth), vec3f(), vec3f());
    var separation = -NO_POINT;
    var witness = b.position;
    for (var run = 0u; run < GJK_RUNS; run++) {
        let enough = reach.distance + radii + select(length(cores.shift), 4.0 * depth, run == 0u);
        let found = gjk(a, b, cores, axis, select(GJK_TOLERANCE * reach.margin, TIE_TOLERANCE * depth, run == 0u), enough);
        // If even the eroded cores overlap, the axis is arbitrary, and one of the shapes' own axes may be better.
        var best = vec4f(found.axis, -NO_POINT);
        for (var i = 0u; i < select(1u, 7u, run == 0u && found.apart <= 0.0); i++) {
            let of_a = select(a.axes * unit_axis(i - 1u), axis, is_a(a, TRIANGLE));
            let own = select(b.axes * unit_axis(i - 4u), of_a, i < 4u);
            let tried = select(own * side_of(dot(own, between)), found.axis, i == 0u);
            let apart = gap_along(a, b, tried);
            best = select(best, vec4f(tried, apart), apart > best.w + tie);
        }
        let gain = best.w - separation;
        axis = best.xyz;
        separation = best.w;
        witness = found.witness;
        if separation >= reach.distance {
            return false;
        }
        if (run > 0u && all(cores.shift == vec3f())) || gain < MIN_GAIN * reach.margin {
            break;
        }
        cores = whole_cores(axis * max(LINEAR_SLOP * reach.margin - separation - radii, 0.0), vec3f());
    }
    witness_touch(axis, separation, witness, b.radius);
    return true;
}

// Whether `b` would cross the contact plane although its path misses or only grazes `a`.
fn passes_by(a: Placed, b: Placed, reach: Reach) -> bool {
    let tie = TIE_TOLERANCE * reach.margin;
    let graze = graze_of(a, b, reach);
    let by_plane = touch.separation + dot(reach.travel, touch.normal);
    let supports = touch.on_face && (touch.in_hollow || by_plane > -graze || length(reach.turn) * length(b.half) > graze);
    if supports || is_loaded(reach, touch.normal) || by_plane >= tie || touch.separation <= -graze {
        return false;
    }
    let cores = Cores(vec3f(1.0), eroded(b, graze), vec3f(), reach.travel);
    let axis = gjk(a, b, cores, touch.normal, GJK_TOLERANCE * reach.margin, NO_POINT).axis;
    let gap = gap_along(a, b, axis) + min(dot(reach.travel, axis), 0.0);
    let skims = gap < 0.0 && dot(axis, touch.normal) > ALIGNED && (has_face(a, touch.normal) || has_face(b, -touch.normal));
    return gap > max(by_plane + MIN_GAIN * reach.margin, -graze) && !skims;
}

// Conservative advancement: the normal where the core of `b` hits `a`, and the free fraction of `travel` (1 if no hit).
fn clearance(a: Placed, b: Placed, travel: vec3f, margin: f32, is_jointed: bool) -> vec4f {
    let tolerance = TIE_TOLERANCE * min(margin, b.inner);
    var scale = select(CORE_SCALE, MIN_CORE_SCALE, is_jointed);
    var time = 0.0;
    var axis = direction_or_up(b.position - a.position);
    for (var i = 0u; i < TOI_ITERATIONS; i++) {
        let radii = a.radius + b.radius * scale;
        let cores = Cores(vec3f(1.0), vec3f(scale), travel * time, vec3f());
        let found = gjk(a, b, cores, axis, tolerance, radii + length(travel));
        let gap = found.apart - radii;
        let closing = -dot(travel, found.axis);
        if gap < LINEAR_SLOP * min(margin, b.inner) && time > 0.0 {
            break;
        }
        if gap < tolerance && scale > 0.0 {
            scale = select(0.0, MIN_CORE_SCALE, scale == CORE_SCALE);
            continue;
        }
        if gap < tolerance || closing * (1.0 - time) <= gap {
            return vec4f(axis, 1.0);
        }
        time += gap / closing;
        axis = found.axis;
    }
    let depth = select(LINEAR_SLOP * margin, MAX_JOINTED_DEPTH * b.inner, is_jointed);
    let free = (gap_along(a, b, axis) + depth) / max(-dot(travel, axis), TINY);
    return vec4f(axis, max(min(free, time), 0.0));
}
