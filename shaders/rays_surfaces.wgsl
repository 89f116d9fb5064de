// A ray against boxes, heightfields and meshes, in their frame. `src/query/spans.rs` and `probes.rs` are its twins.

// A ray's best hit on one collider. Its distance is `RAY_ENDLESS` for none.
struct RayTouch {
    distance: f32,
    normal: vec3f,
    triangle: u32,
}

const NO_TOUCH = RayTouch(RAY_ENDLESS, RAY_UP, NONE);

// A line, made ready for many boxes.
struct RayProbe {
    origin: vec3f,
    inverse: vec3f,
    slack: f32,
}

fn slope_inverse(direction: vec3f) -> vec3f {
    return select(vec3f(1.0), vec3f(-1.0), direction < vec3f()) / max(abs(direction), vec3f(RAY_LEAST_SLOPE));
}

fn probe_along(line: RayLine) -> RayProbe {
    return RayProbe(line.origin, slope_inverse(line.direction), RAY_BOX_SLACK * largest(abs(line.origin)));
}

// Where a ray enters a box and leaves it, up to its reach. They are crossed for a miss.
fn box_crossing(probe: RayProbe, low: vec3f, high: vec3f, reach: f32) -> vec2f {
    let room = probe.slack + RAY_BOX_SLACK * largest(max(probe.origin - low, high - probe.origin));
    let a = (low - probe.origin - room) * probe.inverse;
    let b = (high - probe.origin + room) * probe.inverse;
    return vec2f(max(largest(min(a, b)), 0.0), min(smallest(max(a, b)), reach));
}

fn enters_box(probe: RayProbe, low: vec3f, high: vec3f, reach: f32) -> bool {
    // The sides of an empty box would overflow.
    if low.x > high.x {
        return false;
    }
    let crossing = box_crossing(probe, low, high, reach);
    return crossing.x <= crossing.y;
}

// The next place of a complete tree that is not under this one, or `NONE`: see `src/state/tree.rs`.
fn place_after(place: u32) -> u32 {
    var last = place;
    while last % TREE_WIDTH == TREE_WIDTH - 1u {
        if last < TREE_WIDTH {
            return NONE;
        }
        last = last / TREE_WIDTH - 1u;
    }
    return last + 1u;
}

// The axes of a frame in which a line is the Z axis.
fn sight_along(direction: vec3f) -> mat3x3f {
    let x = normalize(cross(direction, unit_axis(u32(abs(direction.x) > 0.5))));
    return mat3x3f(x, cross(direction, x), direction);
}

// The better of a touch and one on this triangle, from either side.
fn meet_triangle(line: RayLine, sight: mat3x3f, corners: mat3x3f, triangle: u32, best: RayTouch) -> RayTouch {
    let a = (corners[0] - line.origin) * sight;
    let b = (corners[1] - line.origin) * sight;
    let c = (corners[2] - line.origin) * sight;
    let low = min(a, min(b, c));
    let high = max(a, max(b, c));
    let seam = RAY_SEAM * largest(max(high, -low));
    if any(max(low.xy, -high.xy) > vec2f(seam)) {
        return best;
    }
    // Each corner's weight is the area that the opposite edge spans with the line.
    let x = vec3f(a.x, b.x, c.x);
    let y = vec3f(a.y, b.y, c.y);
    let run = x.zxy - x.yzx;
    let rise = y.zxy - y.yzx;
    let areas = x.yzx * rise - y.yzx * run;
    let weights = areas * side_of(areas.x + areas.y + areas.z);
    let kept = max(weights, vec3f());
    let total = kept.x + kept.y + kept.z;
    if any(weights < -seam * (abs(run) + abs(rise))) || total <= TINY {
        return best;
    }
    let along = dot(kept, vec3f(a.z, b.z, c.z)) / total;
    if along < 0.0 || along > best.distance || (along == best.distance && triangle > best.triangle) {
        return best;
    }
    let normal = cross(corners[1] - corners[0], corners[2] - corners[0]);
    return RayTouch(along, select(normal, -normal, dot(normal, line.direction) > 0.0), triangle);
}

fn geometry_point(quad: u32) -> vec3f {
    return bitcast<vec4f>(geometry[quad]).xyz;
}

// Its triangle is `NONE` for a miss.
fn touch_mesh(line: RayLine, data: u32, reach: f32) -> RayTouch {
    let starts = data + geometry[data];
    let probe = probe_along(line);
    let sight = sight_along(line.direction);
    var best = RayTouch(reach, RAY_UP, NONE);
    var place = 0u;
    while place != NONE {
        let quad = starts.x + 2u * place;
        if enters_box(probe, geometry_point(quad), geometry_point(quad + 1u), best.distance) {
            let part = geometry[quad].w;
            if part == NONE {
                place = (place + 1u) * TREE_WIDTH;
                continue;
            }
            let vertices = starts.z + geometry[starts.y + 2u * part].xyz;
            let corners = mat3x3f(geometry_point(vertices.x), geometry_point(vertices.y), geometry_point(vertices.z));
            best = meet_triangle(line, sight, corners, geometry[starts.y + 2u * part + 1u].w, best);
        }
        place = place_after(place);
    }
    return best;
}

fn field_sample(data: u32, at: vec2u) -> vec3f {
    let cells = geometry[data].xy;
    let number = at.y * (cells.x + 1u) + at.x;
    let level = (vec2f(at) - 0.5 * vec2f(cells)) * geometry_point(data + 1u).xy;
    return vec3f(level.x, bitcast<f32>(geometry[data + 2u + number / 4u][number % 4u]), level.y);
}

// A cell's two triangles are holes together.
fn meet_cell(line: RayLine, sight: mat3x3f, data: u32, cell: vec2u, best: RayTouch) -> RayTouch {
    let head = geometry[data];
    let part = 2u * (cell.y * head.x + cell.x);
    if head.z != 0u && extractBits(geometry[data + head.z + part / 16u][part / 4u % 4u], part % 4u * 8u, 8u) == HOLE {
        return best;
    }
    let next_x = field_sample(data, cell + vec2u(1u, 0u));
    let next_z = field_sample(data, cell + vec2u(0u, 1u));
    let first = meet_triangle(line, sight, mat3x3f(field_sample(data, cell), next_z, next_x), part, best);
    return meet_triangle(line, sight, mat3x3f(field_sample(data, cell + 1u), next_x, next_z), part + 1u, first);
}

// Walks the rows of cells across the axis along which the ray crosses most, and in each the few that it may touch.
// Its triangle is `NONE` for a miss.
fn touch_heightfield(line: RayLine, data: u32, half: vec3f, reach: f32) -> RayTouch {
    var best = RayTouch(reach, RAY_UP, NONE);
    let crossing = box_crossing(probe_along(line), -half, half, reach);
    if crossing.x > crossing.y {
        return best;
    }
    // From here on, lengths are in cells, and the first axis is the one that is walked.
    let size = geometry_point(data + 1u).xy;
    let swapped = abs(line.direction.z) * size.x > abs(line.direction.x) * size.y;
    let cell_size = select(size, size.yx, swapped);
    let cells = vec2f(select(geometry[data].xy, geometry[data].yx, swapped));
    let origin = select(line.origin.xz, line.origin.zx, swapped) / cell_size + 0.5 * cells;
    let rate = select(line.direction.xz, line.direction.zx, swapped) / cell_size;
    // The cap bounds the work where rounding is coarser than the grid.
    let slack = min(RAY_BOX_SLACK * largest(abs(line.origin) + half) / cell_size, vec2f(1.0));
    let way = side_of(rate.x);
    let inverse = slope_inverse(rate.xxx).x;
    let ends = origin.x + rate.x * crossing + vec2f(-way, way) * slack.x;
    let rows = clamp(floor(ends), vec2f(), vec2f(cells.x - 1.0));
    let sight = sight_along(line.direction);
    for (var row = rows.x; (rows.y - row) * way >= 0.0; row += way) {
        let sides = (row + 0.5 + vec2f(-way, way) * (0.5 + slack.x) - origin.x) * inverse;
        if sides.x > best.distance {
            break;
        }
        let across = origin.y + rate.y * clamp(sides, crossing.xx, crossing.yy);
        let span = vec2f(min(across.x, across.y) - slack.y, max(across.x, across.y) + slack.y);
        let columns = vec2u(clamp(span, vec2f(), vec2f(cells.y - 1.0)));
        for (var column = columns.x; column <= columns.y; column++) {
            let cell = vec2u(u32(row), column);
            best = meet_cell(line, sight, data, select(cell, cell.yx, swapped), best);
        }
    }
    return best;
}
