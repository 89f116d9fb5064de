// A ray against AABBs, heightfields and meshes. The CPU versions are in `src/shape/rays.rs` and `geometry/probes.rs`.

// A ray's closest hit on one collider piece. The distance is `RAY_ENDLESS` for a miss.
struct PieceHit {
    distance: f32,
    normal: vec3f,
    triangle: u32,
    part: u32,
}

const RAY_MISS = PieceHit(RAY_ENDLESS, RAY_UP, NONE, 0u);

// A line with its inverse direction, for slab tests against many AABBs.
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

// The slab test: a ray's entry and exit distances, clamped to `reach`. For a miss, entry exceeds exit.
fn box_crossing(probe: RayProbe, low: vec3f, high: vec3f, reach: f32) -> vec2f {
    let margin = probe.slack + RAY_BOX_SLACK * largest(max(probe.origin - low, high - probe.origin));
    let a = (low - probe.origin - margin) * probe.inverse;
    let b = (high - probe.origin + margin) * probe.inverse;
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

// An orthonormal basis whose Z axis is the ray's direction.
fn ray_basis(direction: vec3f) -> mat3x3f {
    let x = normalize(cross(direction, unit_axis(u32(abs(direction.x) > 0.5))));
    return mat3x3f(x, cross(direction, x), direction);
}

// A two-sided ray-triangle test. Returns the closer of its hit and `best`.
fn ray_triangle(line: RayLine, basis: mat3x3f, corners: mat3x3f, triangle: u32, part: u32, best: PieceHit) -> PieceHit {
    let a = (corners[0] - line.origin) * basis;
    let b = (corners[1] - line.origin) * basis;
    let c = (corners[2] - line.origin) * basis;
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
    return PieceHit(along, select(normal, -normal, dot(normal, line.direction) > 0.0), triangle, part);
}

// Traverses a mesh's BVH without a stack. The result's triangle is `NONE` for a miss.
fn ray_mesh(line: RayLine, data: u32, reach: f32) -> PieceHit {
    // The BVH is that of the unscaled mesh.
    let probe = probe_along(RayLine(line.origin / mesh_scale(data), line.direction / mesh_scale(data)));
    let basis = ray_basis(line.direction);
    var best = PieceHit(reach, RAY_UP, NONE, 0u);
    var index = 0u;
    while index != NONE {
        let quad = data + geometry[data].x + 2u * index;
        if enters_box(probe, geometry_point(quad), geometry_point(quad + 1u), best.distance) {
            let part = geometry[quad].w;
            if part == NONE {
                index = (index + 1u) * TREE_WIDTH;
                continue;
            }
            let triangle = geometry[mesh_part(data, part) + 1u].w;
            best = ray_triangle(line, basis, surface_corners(MESH, data, part), triangle, part, best);
        }
        index = place_after(index);
    }
    return best;
}

// Tests a cell's two triangles. A hole always covers both.
fn ray_cell(line: RayLine, basis: mat3x3f, data: u32, cell: vec2i, best: PieceHit) -> PieceHit {
    let part = field_part(data, cell, 0);
    if field_mark(data, part) == HOLE {
        return best;
    }
    let next_x = field_point(data, cell + vec2i(1, 0));
    let next_z = field_point(data, cell + vec2i(0, 1));
    let first = ray_triangle(line, basis, mat3x3f(field_point(data, cell), next_z, next_x), part, part, best);
    return ray_triangle(line, basis, mat3x3f(field_point(data, cell + 1), next_x, next_z), part + 1u, part + 1u, first);
}

// Walks the rows of cells along the ray's major axis, and tests the few cells in each row that the ray may touch. The
// result's triangle is `NONE` for a miss.
fn ray_heightfield(line: RayLine, data: u32, half: vec3f, reach: f32) -> PieceHit {
    var best = PieceHit(reach, RAY_UP, NONE, 0u);
    let crossing = box_crossing(probe_along(line), -half, half, reach);
    if crossing.x > crossing.y {
        return best;
    }
    // From here on, lengths are in cells, and the first axis is the one that is walked.
    let size = field_cell_size(data);
    let swapped = abs(line.direction.z) * size.x > abs(line.direction.x) * size.y;
    let cell_size = select(size, size.yx, swapped);
    let cells = vec2f(select(field_cells(data), field_cells(data).yx, swapped));
    let origin = select(line.origin.xz, line.origin.zx, swapped) / cell_size + 0.5 * cells;
    let rate = select(line.direction.xz, line.direction.zx, swapped) / cell_size;
    // The cap bounds the work where rounding is coarser than the grid.
    let slack = min(RAY_BOX_SLACK * largest(abs(line.origin) + half) / cell_size, vec2f(1.0));
    let heading = side_of(rate.x);
    let inverse = slope_inverse(rate.xxx).x;
    let ends = origin.x + rate.x * crossing + vec2f(-heading, heading) * slack.x;
    let rows = clamp(floor(ends), vec2f(), vec2f(cells.x - 1.0));
    let basis = ray_basis(line.direction);
    for (var row = rows.x; (rows.y - row) * heading >= 0.0; row += heading) {
        let sides = (row + 0.5 + vec2f(-heading, heading) * (0.5 + slack.x) - origin.x) * inverse;
        if sides.x > best.distance {
            break;
        }
        let across = origin.y + rate.y * clamp(sides, crossing.xx, crossing.yy);
        let span = vec2f(min(across.x, across.y) - slack.y, max(across.x, across.y) + slack.y);
        let columns = vec2i(clamp(span, vec2f(), vec2f(cells.y - 1.0)));
        for (var column = columns.x; column <= columns.y; column++) {
            let cell = vec2i(i32(row), column);
            best = ray_cell(line, basis, data, select(cell, cell.yx, swapped), best);
        }
    }
    return best;
}
