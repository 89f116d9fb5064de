// The triangles of heightfields and meshes. The CPU version is `src/shape/surface.rs`, and `src/state/geometry.rs`
// gives the layout. Points are relative to the centre of the surface's AABB.

fn geometry_point(at: u32) -> vec3f {
    return bitcast<vec3f>(geometry[at].xyz);
}

fn field_cells(data: u32) -> vec2i {
    return vec2i(geometry[data].xy);
}

fn field_cell_size(data: u32) -> vec2f {
    return geometry_point(data + 1u).xy;
}

fn field_height(data: u32, sample: vec2i) -> f32 {
    let number = u32(sample.y * (field_cells(data).x + 1) + sample.x);
    return bitcast<f32>(geometry[data + 2u + number / 4u][number % 4u]) - geometry_point(data + 1u).z;
}

fn field_point(data: u32, sample: vec2i) -> vec3f {
    let level = (vec2f(sample) - 0.5 * vec2f(field_cells(data))) * field_cell_size(data);
    return vec3f(level.x, field_height(data, sample), level.y);
}

fn field_part(data: u32, cell: vec2i, second: i32) -> u32 {
    return u32(2 * (cell.y * field_cells(data).x + cell.x) + second);
}

fn field_cell(data: u32, part: u32) -> vec2i {
    let across = field_cells(data).x;
    return vec2i(i32(part / 2u) % across, i32(part / 2u) / across);
}

// A cell's second triangle is its first, rotated by 180 degrees.
fn field_corner(data: u32, part: u32, corner: u32) -> vec3f {
    let second = i32(part % 2u);
    return field_point(data, field_cell(data, part) + second + vec2i(vec2u(corner) == vec2u(2u, 1u)) * (1 - 2 * second));
}

fn field_mark(data: u32, part: u32) -> u32 {
    let marks = geometry[data].z;
    if marks == 0u {
        return 0u;
    }
    return (geometry[data + marks + part / 16u][part / 4u % 4u] >> (part % 4u * 8u)) & 255u;
}

// The index in `geometry` of the first of a mesh triangle's two quads.
fn mesh_part(data: u32, part: u32) -> u32 {
    return data + geometry[data].y + 2u * part;
}

fn mesh_scale(data: u32) -> vec3f {
    return geometry_point(data + 1u);
}

fn mesh_point(data: u32, vertex: u32) -> vec3f {
    return geometry_point(data + geometry[data].z + vertex) * mesh_scale(data);
}

// A triangle's corners, one per column. A heightfield's are anticlockwise from above.
fn surface_corners(shape: u32, data: u32, part: u32) -> mat3x3f {
    if shape == HEIGHTFIELD {
        return mat3x3f(field_corner(data, part, 0u), field_corner(data, part, 1u), field_corner(data, part, 2u));
    }
    let corners = geometry[mesh_part(data, part)];
    return mat3x3f(mesh_point(data, corners.x), mesh_point(data, corners.y), mesh_point(data, corners.z));
}

// The far corner of the neighbour across the edge that starts at corner `edge`, with `w` = 1. Zero if there is none.
fn surface_beyond(shape: u32, data: u32, part: u32, edge: u32) -> vec4f {
    if shape == MESH {
        let far = geometry[mesh_part(data, part) + 1u][edge];
        if far == NONE {
            return vec4f();
        }
        return vec4f(mesh_point(data, far), 1.0);
    }
    let second = i32(part % 2u);
    let next = field_cell(data, part) - vec2i(vec2u(edge) == vec2u(0u, 2u)) * (1 - 2 * second);
    if any(next < vec2i()) || any(next >= field_cells(data)) {
        return vec4f();
    }
    let other = field_part(data, next, 1 - second);
    return vec4f(field_corner(data, other, (edge + 2u) % 3u), 1.0) * f32(field_mark(data, other) != HOLE);
}

// The index in `geometry` of a triangle's material, or zero if it uses its collider's.
fn surface_material(shape: u32, data: u32, part: u32) -> u32 {
    var mark = 0u;
    if shape == HEIGHTFIELD {
        mark = field_mark(data, part);
    } else if shape == MESH {
        mark = geometry[mesh_part(data, part)].w;
    }
    return select(data + geometry[data].w + mark - 1u, 0u, mark == 0u);
}

// The next box in a depth-first walk of a BVH (`src/geometry/bvh.rs`) that skips this subtree. `NONE` after the last.
fn place_after(start: u32) -> u32 {
    var place = start;
    while place % TREE_WIDTH == TREE_WIDTH - 1u {
        if place < TREE_WIDTH {
            return NONE;
        }
        place = place / TREE_WIDTH - 1u;
    }
    return place + 1u;
}

// A resumable search for the triangles whose AABBs overlap a box.
struct Search {
    shape: u32,
    data: u32,
    low: vec3f,
    high: vec3f,
    // For a heightfield: the first cell to search, and the number of cells along X and Z.
    first: vec2i,
    span: vec2u,
    // The next BVH box, or the next triangle among those cells, and the index at which to stop.
    next: u32,
    stop: u32,
    // The number of tests left. At zero the search finds nothing more.
    budget: u32,
}

fn begin_search(surface: Collider, low: vec3f, high: vec3f) -> Search {
    var first = vec2i();
    var span = vec2u();
    if surface.shape == HEIGHTFIELD {
        let size = field_cell_size(surface.data);
        let cells = vec2f(field_cells(surface.data));
        first = vec2i(clamp(floor((low + surface.half).xz / size), vec2f(), cells));
        let last = vec2i(clamp(floor((high + surface.half).xz / size), vec2f(-1.0), cells - 1.0));
        span = vec2u(max(last + 1 - first, vec2i()));
    }
    if surface.shape == MESH {
        return search_in(surface, low / mesh_scale(surface.data), high / mesh_scale(surface.data), first, span);
    }
    return search_in(surface, low, high, first, span);
}

fn search_in(surface: Collider, low: vec3f, high: vec3f, first: vec2i, span: vec2u) -> Search {
    let stop = select(NONE, 2u * span.x * span.y, surface.shape == HEIGHTFIELD);
    return Search(surface.shape, surface.data, low, high, first, span, 0u, stop, NONE);
}

// The index in `geometry` of the first of the two quads of a box in a mesh's BVH.
fn mesh_place(data: u32, place: u32) -> u32 {
    return data + geometry[data].x + 2u * place;
}

fn reaches(search: Search, place: u32) -> bool {
    let at = mesh_place(search.data, place);
    return all((geometry_point(at) <= search.high) & (search.low <= geometry_point(at + 1u)));
}

// Returns parts in ascending order, then `NONE`. A convex shape or a plane has only part zero.
fn next_part(search: ptr<function, Search>) -> u32 {
    let data = search.data;
    while search.shape == HEIGHTFIELD && search.next < search.stop && search.budget > 0u {
        search.budget--;
        let second = i32(search.next % 2u);
        let cell = search.first + vec2i(vec2u(search.next / 2u % search.span.x, search.next / 2u / search.span.x));
        search.next++;
        let heights = vec3f(
            field_height(data, cell + second),
            field_height(data, cell + vec2i(1, 0)),
            field_height(data, cell + vec2i(0, 1)),
        );
        let part = field_part(data, cell, second);
        if largest(heights) >= search.low.y && smallest(heights) <= search.high.y && field_mark(data, part) != HOLE {
            return part;
        }
    }
    while search.shape == MESH && search.next != search.stop && search.budget > 0u {
        search.budget--;
        let overlaps = reaches(*search, search.next);
        let part = geometry[mesh_place(data, search.next)].w;
        if overlaps && part == NONE {
            search.next = (search.next + 1u) * TREE_WIDTH;
            continue;
        }
        search.next = place_after(search.next);
        if overlaps {
            return part;
        }
    }
    if !has_triangles(search.shape) && search.next == 0u {
        search.next = NONE;
        return 0u;
    }
    return NONE;
}
