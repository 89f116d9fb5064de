// The pairs phase: which colliders may touch in this step.
//
// Moving colliders go into a hashed grid with a level for each power of two in size. Each lies in one cell, that of its
// low corner, and looks for others on its own level and the coarser ones. So it reads at most 27 cells on a level,
// whatever the sizes are. Statics are in a tree that the host builds.

fn overlaps(a: Bounds, b: Bounds) -> bool {
    return all((a.low <= b.high) & (b.low <= a.high));
}

// Far from the origin it is raised, so that it stays well above rounding and cell numbers stay small.
fn extent_of(box: Bounds) -> f32 {
    return max(largest(box.high - box.low), MIN_EXTENT * largest(max(abs(box.low), abs(box.high))));
}

// A little more than the largest extent on a level.
fn cell_size(level: u32) -> f32 {
    return bitcast<f32>(levels[level]) * CELL_ROOM;
}

fn cell_of(point: vec3f, size: f32) -> vec3i {
    return vec3i(floor(point / size));
}

// Neighbours along X get neighbouring buckets, so a search reads fewer cache lines.
fn bucket_of(cell: vec4i) -> u32 {
    let words = bitcast<vec4u>(cell);
    let mixed = (words.y * 0x9e3779b1u) ^ (words.z * 0x85ebca77u) ^ (words.w * 0xc2b2ae3du);
    return ((mixed ^ (mixed >> 15u)) + words.x) & params.bucket_mask;
}

@compute @workgroup_size(WORKGROUP)
fn sweep_bounds(thread: Thread) {
    let slot = index_of(thread);
    if slot >= status.colliders {
        return;
    }
    let collider = colliders[slot];
    if collider.kind <= STATIC {
        cells_mut[slot] = vec4i(-1);
        return;
    }
    let pose = poses[collider.body];
    let velocity = velocities[collider.body];
    let middle = pose.position + rotate(pose.rotation, collider.position);
    let room = collider.radius + 0.5 * HOLD * margin_of(collider) + swing_of(collider, velocity);
    let half = magnitudes(axes_of(compose(pose.rotation, collider.rotation))) * collider.half + room;
    let travel = velocity.linear * params.time_step;
    let box = Bounds(middle - half + min(travel, vec3f()), slot, middle + half + max(travel, vec3f()), 0u);
    bounds_mut[slot] = box;

    // Positive floats order as their bits do.
    let extent = bitcast<u32>(extent_of(box));
    let level = min(max(extent >> 23u, FINEST_EXPONENT) - FINEST_EXPONENT, LEVELS - 1u);
    cells_mut[slot] = vec4i(i32(level));
    // Nearly every thread can tell that it has nothing to add, and spare the others a write.
    if atomicLoad(&levels_atomic[level]) < extent {
        atomicMax(&levels_atomic[level], extent);
        atomicOr(&levels_atomic[LEVELS], 1u << level);
    }
}

@compute @workgroup_size(WORKGROUP)
fn fill_grid(thread: Thread) {
    let slot = index_of(thread);
    if slot >= status.colliders || cells_mut[slot].w < 0 {
        return;
    }
    let level = cells_mut[slot].w;
    let cell = vec4i(cell_of(bounds_mut[slot].low, cell_size(u32(level))), level);
    cells_mut[slot] = cell;
    // The order within a bucket is left to chance, as the pairs are sorted afterwards.
    bounds_mut[slot].next = atomicExchange(&buckets_atomic[bucket_of(cell)], slot + 1u);
}

// Set once there are more pairs than the device could ever hold. Counting them all might take minutes.
var<private> too_many: bool;

fn add_pair(slot: u32, other: u32) {
    let kinds = vec2u(colliders[slot].kind, colliders[other].kind);
    if colliders[slot].body == colliders[other].body || all(kinds != vec2u(DYNAMIC)) {
        return;
    }
    let sizes = vec2f(colliders[slot].size, colliders[other].size);
    let smaller = sizes.x < sizes.y || (sizes.x == sizes.y && slot > other);
    let place = atomicAdd(&tallies_atomic[PAIR_TALLY], 1u);
    too_many = place > params.most_pairs;
    if place < params.pair_room {
        unsorted_mut[place] = select(vec2u(slot, other), vec2u(other, slot), smaller);
    }
}

fn search_level(box: Bounds, own_level: u32, level: u32) {
    let size = cell_size(level);
    let low = cell_of(box.low - size, size);
    // Rounding may add a fourth. The cap also bounds the work for a box that is not finite.
    let span = vec3u(clamp(cell_of(box.high, size) - low + 1, vec3i(1), vec3i(4)));
    for (var i = 0u; i < span.x * span.y * span.z; i++) {
        let cell = vec4i(low + vec3i(vec3u(i, i / span.x, i / (span.x * span.y)) % span), i32(level));
        var next = buckets[bucket_of(cell)];
        while next != 0u && !too_many {
            let other = bounds[next - 1u];
            // Two on one level find each other, and one of them reports it. Several cells may share a bucket.
            let mine = level != own_level || other.collider < box.collider;
            if mine && overlaps(box, other) && all(cells[other.collider] == cell) {
                add_pair(box.collider, other.collider);
            }
            next = other.next;
        }
    }
}

// The tree is complete, so it needs no stack: see `src/state/tree.rs`.
fn search_statics(box: Bounds) {
    var place = 0u;
    while !too_many {
        let other = statics[place];
        if overlaps(box, other) {
            if other.collider == NONE {
                place = (place + 1u) * TREE_WIDTH;
                continue;
            }
            add_pair(box.collider, other.collider);
        }
        while place % TREE_WIDTH == TREE_WIDTH - 1u {
            if place < TREE_WIDTH {
                return;
            }
            place = place / TREE_WIDTH - 1u;
        }
        place++;
    }
}

@compute @workgroup_size(WORKGROUP)
fn find_pairs(thread: Thread) {
    let slot = index_of(thread);
    if slot >= status.colliders || cells[slot].w < 0 {
        return;
    }
    let box = bounds[slot];
    let level = u32(cells[slot].w);
    for (var left = levels[LEVELS] >> level << level; left != 0u; left &= left - 1u) {
        search_level(box, level, firstTrailingBit(left));
    }
    if params.statics != 0u {
        search_statics(box);
    }
}
