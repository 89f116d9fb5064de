// Finds the colliders in a box for CCD. `obstacle_bounds` is bound to the static BVH, or else to the moving colliders' bounds.

// A search of the broad phase's grid, or of the static BVH.
struct Obstacles {
    // The grid levels that are left, the next cell of the first, and one more than the next index in a bucket's chain.
    levels: u32,
    cell: u32,
    chained: u32,
    // The next index in the BVH, or in the list that follows the cells.
    place: u32,
    // That list is of all colliders if the box covers more cells than that. Otherwise it is of the unchained ones.
    scans_all: bool,
    is_crowded: bool,
}

// The first cell of a level whose colliders may overlap a box, and the number of cells along each axis.
fn cells_under(box: Bounds, level: u32) -> mat2x3f {
    let size = bitcast<f32>(ccd_load(LEVELS_AT + level)) * CELL_SCALE;
    let low = floor((box.low - size) / size);
    return mat2x3f(low, floor(box.high / size) - low + 1.0);
}

fn obstacles_in(box: Bounds) -> Obstacles {
    let all_levels = select(0u, ccd_load(LEVELS_AT + LEVELS), argument == MOVING_OBSTACLES);
    var count = 0.0;
    for (var left = all_levels; left != 0u; left &= left - 1u) {
        let span = cells_under(box, firstTrailingBit(left))[1];
        count += span.x * span.y * span.z;
    }
    let scans_all = !(count <= f32(status.colliders));
    return Obstacles(select(all_levels, 0u, scans_all), 0u, 0u, 0u, scans_all, false);
}

// The next collider that overlaps `box`, or `NONE` after the last. Cells share buckets, so one may come twice.
fn next_obstacle(box: Bounds, search: ptr<function, Obstacles>) -> u32 {
    var found = NONE;
    while found == NONE && search.place != NONE {
        var index = NONE;
        if argument == STATIC_OBSTACLES {
            index = search.place;
            let descends = overlaps(box, obstacle_bounds[index]) && obstacle_bounds[index].collider == NONE;
            search.place = select(place_after(index), (index + 1u) * TREE_WIDTH, descends);
        } else if search.chained != 0u {
            index = search.chained - 1u;
            search.chained = obstacle_bounds[index].next;
        } else if search.levels != 0u {
            let level = firstTrailingBit(search.levels);
            let under = cells_under(box, level);
            let span = max(vec3u(under[1]), vec3u(1u));
            let offset = vec3u(search.cell, search.cell / span.x, search.cell / (span.x * span.y)) % span;
            let bucket = bucket_of(vec4i(vec3i(under[0]) + vec3i(offset), i32(level)));
            search.chained = buckets[bucket];
            search.is_crowded |= buckets[bucket + 1u] > CHAIN;
            search.cell = (search.cell + 1u) % (span.x * span.y * span.z);
            search.levels &= search.levels - u32(search.cell == 0u);
        } else if search.place < select(buckets[unchained_at()] * u32(search.is_crowded), status.colliders, search.scans_all) {
            index = select(buckets[unchained_at() + 1u + search.place], search.place, search.scans_all);
            search.place++;
        } else {
            search.place = NONE;
        }
        if index != NONE && overlaps(box, obstacle_bounds[index]) {
            found = obstacle_bounds[index].collider;
        }
    }
    return found;
}
