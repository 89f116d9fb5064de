// The broad phase (`pairs`): finds the colliders that may touch in this step.
//
// Moving colliders go into a hierarchical hash grid with one level per power of two in size. Each is stored in the cell
// of its low corner, and searches its own level and the coarser ones. So it reads at most 27 cells per level, whatever
// the sizes are. Static colliders are in a BVH that the host builds.
//
// `bounds` and `cells` are indexed like `moving_colliders`, so static colliders cost no thread. Each collider's travel in
// the step follows the cells.

// The level of a disabled body's colliders, which stay out of the grid.
const NO_LEVEL = -1;

fn overlaps(a: Bounds, b: Bounds) -> bool {
    return all((a.low <= b.high) & (b.low <= a.high));
}

// A box's longest side. Far from the origin it is raised, to stay well above rounding and keep cell coordinates small.
fn extent_of(box: Bounds) -> f32 {
    return max(largest(box.high - box.low), MIN_EXTENT * largest(max(abs(box.low), abs(box.high))));
}

// A level's cell size, m: a little more than the largest extent on that level.
fn cell_size(level: u32) -> f32 {
    return bitcast<f32>(levels[level]) * CELL_SCALE;
}

fn cell_of(point: vec3f, size: f32) -> vec3i {
    return vec3i(floor(point / size));
}

// The index of a bucket's two words: list head and count. Cells adjacent in X get adjacent buckets, for cache locality.
fn bucket_of(cell: vec4i) -> u32 {
    let words = bitcast<vec4u>(cell);
    let mixed = (words.y * 0x9e3779b1u) ^ (words.z * 0x85ebca77u) ^ (words.w * 0xc2b2ae3du);
    return 2u * (((mixed ^ (mixed >> 15u)) + words.x) & params.bucket_mask);
}

// The index of the count of colliders that did not fit in their bucket's chain. Their indices follow it.
fn unchained_at() -> u32 {
    return 2u * (params.bucket_mask + 1u);
}

// The swept AABB, rounded outwards. Two of them overlap whenever their colliders may come close enough to have a manifold.
fn swept_box(collider: Collider, pose: Pose, travel: vec3f, swing: f32) -> Bounds {
    let middle = two_sum(pose.position, rotate(pose.rotation, collider.position), pose.residual);
    let room = collider.radius + 0.5 * HYSTERESIS * collider.margin + swing;
    let half = magnitudes(axes_of(compose(pose.rotation, collider.rotation))) * collider.half + room + abs(middle[0]) * HALF_ULP;
    let low = middle[0] + rounded(middle[1] - half + min(travel, vec3f()));
    return Bounds(low, 0u, middle[0] + rounded(middle[1] + half + max(travel, vec3f())), 0u);
}

@compute @workgroup_size(WORKGROUP)
fn sweep_bounds(thread: Thread) {
    let place = index_of(thread);
    if place >= status.colliders {
        return;
    }
    let collider = colliders[moving_colliders[place]];
    let velocity = velocities[collider.body];
    let swing = collider.swing * turn_in_step(velocity) + params.drop;
    var box = swept_box(collider, poses[collider.body], velocity.linear * params.time_step, swing);
    box.collider = moving_colliders[place];
    if has_fault(velocity) {
        bounds_mut[place] = Bounds(vec3f(HUGE), box.collider, vec3f(-HUGE), 0u);
        cells_mut[place] = vec4i(NO_LEVEL);
        return;
    }
    bounds_mut[place] = box;
    cells_mut[status.colliders + place] = bitcast<vec4i>(vec4f(velocity.linear * params.time_step, 0.0));

    // Positive floats sort in the same order as their bits.
    let extent = bitcast<u32>(extent_of(box));
    let level = min(max(extent >> 23u, FINEST_EXPONENT) - FINEST_EXPONENT, LEVELS - 1u);
    cells_mut[place] = vec4i(i32(level));
    // Read first: nearly every thread has nothing to add, and can skip the contended write.
    if atomicLoad(&levels_atomic[level]) < extent {
        atomicMax(&levels_atomic[level], extent);
        atomicOr(&levels_atomic[LEVELS], 1u << level);
    }
}

@compute @workgroup_size(WORKGROUP)
fn fill_grid(thread: Thread) {
    let place = index_of(thread);
    lift_ignored(place);
    if place >= status.colliders || cells_mut[place].w == NO_LEVEL {
        return;
    }
    let level = cells_mut[place].w;
    let cell = vec4i(cell_of(bounds_mut[place].low, cell_size(u32(level))), level);
    cells_mut[place] = cell;
    // The order within a bucket does not matter, since the pairs are sorted afterwards.
    if atomicAdd(&buckets_atomic[bucket_of(cell) + 1u], 1u) < CHAIN {
        bounds_mut[place].next = atomicExchange(&buckets_atomic[bucket_of(cell)], place + 1u);
    } else {
        atomicStore(&buckets_atomic[unchained_at() + 1u + atomicAdd(&buckets_atomic[unchained_at()], 1u)], place);
    }
}

// Set once there are more pairs than the device could ever hold. Counting them all might take minutes.
var<private> too_many: bool;

fn may_touch(slot: u32, other: u32) -> bool {
    let least_kind = select(KINEMATIC, DYNAMIC, ((colliders[slot].flags | colliders[other].flags) & SENSOR) == 0u);
    return colliders[slot].body != colliders[other].body
        && max(colliders[slot].kind, colliders[other].kind) >= least_kind
        && (has_volume(colliders[slot].shape) || has_volume(colliders[other].shape))
        && (colliders[slot].layers & colliders[other].mask) != 0u
        && (colliders[other].layers & colliders[slot].mask) != 0u;
}

fn is_ignored(body: u32, other: u32) -> bool {
    var span = vec2u(0u, params.ignored);
    while span.x < span.y {
        let there = ignored[middle_of(span)];
        span = halved(span, there.x < body || (there.x == body && there.y < other));
    }
    for (var entry = span.x; entry < params.ignored && all(ignored[entry].xy == vec2u(body, other)); entry++) {
        if ignored[entry].w == 0u {
            return true;
        }
    }
    return false;
}

// A pair's two slots with no gap between their bits, which saves the sort a pass.
fn pair_key(slots: vec2u) -> vec2u {
    return vec2u(slots.x | (slots.y << params.slot_bits), slots.y >> (32u - params.slot_bits));
}

fn slots_of(pair: u32) -> vec2u {
    let key = pairs[pair];
    return vec2u(key.x % (1u << params.slot_bits), (key.x >> params.slot_bits) | (key.y << (32u - params.slot_bits)));
}

fn add_pair(slot: u32, other: u32) {
    if !may_touch(slot, other) {
        return;
    }
    let sizes = vec2f(colliders[slot].size, colliders[other].size);
    let smaller = !has_volume(colliders[other].shape)
        || (has_volume(colliders[slot].shape) && (sizes.x < sizes.y || (sizes.x == sizes.y && slot > other)));
    let place = atomicAdd(&counters_atomic[PAIR_COUNTER], 1u);
    too_many = place > params.most_pairs;
    if place < params.pair_capacity {
        unsorted_mut[place] = pair_key(select(vec2u(slot, other), vec2u(other, slot), smaller));
    }
}

// Whether this box adds the pair. Two colliders on the same level find each other, and only one of them adds it.
fn reports(box: Bounds, own_level: u32, other: Bounds, level: u32) -> bool {
    return (level > own_level || (level == own_level && other.collider < box.collider)) && overlaps(box, other);
}

// Whether two moving colliders also meet in their relative motion: see `is_pair` in `src/cpu/broad_phase/mod.rs`.
fn paths_meet(place: u32, box: Bounds, other_place: u32, other: Bounds) -> bool {
    let own = bitcast<vec3f>(cells[status.colliders + place].xyz);
    let others = bitcast<vec3f>(cells[status.colliders + other_place].xyz);
    let shared_travel = abs(max(min(own, others), vec3f()) + min(max(own, others), vec3f()));
    return all(min(box.high - other.low, other.high - box.low) >= shared_travel - MARGIN);
}

// Adds a box's pairs on one level. Returns whether any bucket that it read had overflowed its chain.
fn search_level(place: u32, box: Bounds, own_level: u32, level: u32) -> bool {
    var is_crowded = false;
    let size = cell_size(level);
    let low = cell_of(box.low - size, size);
    // Rounding may add a fourth cell. The clamp also bounds the work for a box that is not finite.
    let span = vec3u(clamp(cell_of(box.high, size) - low + 1, vec3i(1), vec3i(4)));
    for (var i = 0u; i < span.x * span.y * span.z; i++) {
        let cell = vec4i(low + vec3i(vec3u(i, i / span.x, i / (span.x * span.y)) % span), i32(level));
        var next = buckets[bucket_of(cell)];
        is_crowded |= buckets[bucket_of(cell) + 1u] > CHAIN;
        while next != 0u && !too_many {
            let other = bounds[next - 1u];
            // Several cells may share a bucket.
            if reports(box, own_level, other, level) && paths_meet(place, box, next - 1u, other) && all(cells[next - 1u] == cell) {
                add_pair(box.collider, other.collider);
            }
            next = other.next;
        }
    }
    return is_crowded;
}

// Resumes a walk of the static BVH. Returns the next collider that overlaps `box`, or `NONE` after the last.
fn next_static(box: Bounds, place: ptr<function, u32>) -> u32 {
    while *place != NONE {
        let other = statics[*place];
        let hit = overlaps(box, other);
        *place = select(place_after(*place), (*place + 1u) * TREE_WIDTH, hit && other.collider == NONE);
        if hit && other.collider != NONE {
            return other.collider;
        }
    }
    return NONE;
}

@compute @workgroup_size(WORKGROUP)
fn find_pairs(thread: Thread) {
    if index_of(thread) >= status.colliders || cells[index_of(thread)].w == NO_LEVEL {
        return;
    }
    let box = bounds[index_of(thread)];
    let level = u32(cells[index_of(thread)].w);
    var is_crowded = false;
    for (var left = (levels[LEVELS] >> level) << level; left != 0u; left &= left - 1u) {
        is_crowded |= search_level(index_of(thread), box, level, firstTrailingBit(left));
    }
    if is_crowded {
        _ = add_overflow_tasks(PAIR_OVERFLOW_COUNTER, index_of(thread), (buckets[unchained_at()] + OVERFLOW_SLICE - 1u) / OVERFLOW_SLICE, NONE);
    }
    let left = search_statics(box, select(NONE, 0u, has_feature(HAS_STATICS)), NONE, 0u);
    if left != NONE && !too_many {
        let leaves = statics_depth();
        var leaf = left;
        while leaf < places_above(leaves) {
            leaf = (leaf + 1u) * TREE_WIDTH;
        }
        _ = add_overflow_tasks(PAIR_OVERFLOW_COUNTER, index_of(thread), places_on(leaves - SLICE_LEVELS), leaf);
    }
}

// Walks the static BVH from `start` to `stop`, adding pairs from `first_leaf` on. Returns where it stopped.
fn search_statics(box: Bounds, start: u32, stop: u32, first_leaf: u32) -> u32 {
    var place = start;
    for (var tests = 0u; place != stop && tests < SEARCH_BUDGET && !too_many; tests++) {
        let other = statics[place];
        let hit = overlaps(box, other);
        if hit && other.collider != NONE && place >= first_leaf {
            add_pair(box.collider, other.collider);
        }
        place = select(place_after(place), (place + 1u) * TREE_WIDTH, hit && other.collider == NONE);
    }
    return place;
}

// The level of the static BVH's leaves.
fn statics_depth() -> u32 {
    var level = 0u;
    while statics[places_above(level)].collider == NONE {
        level++;
    }
    return level;
}

// Runs overflow tasks. A task's detail is the first static leaf left to search, or `NONE` for the unchained colliders.
@compute @workgroup_size(WORKGROUP)
fn find_more_pairs(group: Group, @builtin(local_invocation_index) thread: u32) {
    let task = overflow_task(PAIR_OVERFLOW_COUNTER, group, thread);
    if task.x == NONE {
        return;
    }
    let box = bounds[task.x];
    if task.z == NONE {
        for (var i = task.y * OVERFLOW_SLICE; i < min((task.y + 1u) * OVERFLOW_SLICE, buckets[unchained_at()]) && !too_many; i++) {
            let other = buckets[unchained_at() + 1u + i];
            if reports(box, u32(cells[task.x].w), bounds[other], u32(cells[other].w)) && paths_meet(task.x, box, other, bounds[other]) {
                add_pair(box.collider, bounds[other].collider);
            }
        }
        return;
    }
    let piece_level = statics_depth() - SLICE_LEVELS;
    var is_near = task.y < places_on(piece_level);
    for (var level = 0u; is_near && level < piece_level; level++) {
        is_near = overlaps(box, statics[above_piece(task.y, piece_level, level)]);
    }
    if is_near {
        let root = places_above(piece_level) + task.y;
        _ = search_statics(box, root, place_after(root), task.z);
    }
}
