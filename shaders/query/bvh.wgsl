// A BVH over the moving colliders, rebuilt for each ray batch. It is a complete tree, as in `src/geometry/bvh.rs`.
//
// The colliders are sorted along a Hilbert curve. Unlike a Morton curve it has no jumps, so every run is compact.

const EMPTY_BOUNDS = Bounds(vec3f(RAY_ENDLESS), NONE, vec3f(-RAY_ENDLESS), 0u);

fn collider_center(slot: u32) -> vec3f {
    let pose = poses[colliders[slot].body];
    return pose.position + rotate(pose.rotation, colliders[slot].position);
}

// Maps floats to unsigned integers with the same order.
fn to_ordered(v: vec3f) -> vec3u {
    let bits = bitcast<vec3u>(v);
    return select(bits | vec3u(1u << 31u), ~bits, bits >= vec3u(1u << 31u));
}

fn from_ordered(words: vec3u) -> vec3f {
    return bitcast<vec3f>(select(~words, words ^ vec3u(1u << 31u), words >= vec3u(1u << 31u)));
}

// The collider at an entry of the moving-collider list, or `NONE`. After a stopped job the list is an older one, of
// unknown length. Its slots ascend, except just after the kinematic colliders, so every valid entry passes `ascends`. A
// stale entry that also passes only lists a collider twice, which is harmless.
fn moving_member(entry: u32) -> u32 {
    let slot = moving_colliders[entry];
    let before = moving_colliders[max(entry, 1u) - 1u];
    let ascends = entry == 0u || slot > before || colliders[before].kind == KINEMATIC;
    let listed = select(ascends, entry < args.moving, status.done == args.job);
    return select(NONE, slot, listed && colliders[slot].kind > STATIC && !is_disabled(colliders[slot].body));
}

// Fills the sort's input, and finds the bounds of the colliders' centres: the maxima of x, y, z, -x, -y and -z.
@compute @workgroup_size(WORKGROUP)
fn list_moving(thread: Thread) {
    let entry = index_of(thread);
    if entry >= args.listed {
        return;
    }
    let slot = moving_member(entry);
    unsorted_mut[entry] = vec2u(0u, slot);
    if slot == NONE {
        return;
    }
    let center = collider_center(slot);
    for (var side = 0u; side < 6u; side++) {
        let word = to_ordered(select(center, -center, side >= 3u))[side % 3u];
        // Few threads extend the bounds, so loading first avoids most contended writes.
        if atomicLoad(&extent_atomic[side]) < word {
            atomicMax(&extent_atomic[side], word);
        }
    }
}

// The low and high halves of a cell's index on the Hilbert curve, by Skilling's method.
fn hilbert_key(cell: vec3u) -> vec2u {
    var v = cell;
    for (var bit = 1u << (2u * KEY_BITS - 1u); bit > 1u; bit >>= 1u) {
        let below = bit - 1u;
        v.x ^= select(0u, below, (v.x & bit) != 0u);
        let y = (v.x ^ v.y) & below;
        v ^= select(vec3u(y, y, 0u), vec3u(below, 0u, 0u), (v.y & bit) != 0u);
        let z = (v.x ^ v.z) & below;
        v ^= select(vec3u(z, 0u, z), vec3u(below, 0u, 0u), (v.z & bit) != 0u);
    }
    v = vec3u(v.x, v.x ^ v.y, v.x ^ v.y ^ v.z);
    var parity = v.z >> 1u;
    for (var shift = 1u; shift < 2u * KEY_BITS; shift *= 2u) {
        parity ^= parity >> shift;
    }
    v ^= vec3u(parity);
    var key = vec2u();
    for (var bit = 0u; bit < KEY_BITS; bit++) {
        let low = (v >> vec3u(bit)) & vec3u(1u);
        let high = (v >> vec3u(bit + KEY_BITS)) & vec3u(1u);
        key |= vec2u(dot(low, vec3u(4u, 2u, 1u)), dot(high, vec3u(4u, 2u, 1u))) << vec2u(3u * bit);
    }
    return key;
}

// Gives each entry the low (`argument` 0) or high (1) half of its key. Empty entries sort last.
@compute @workgroup_size(WORKGROUP)
fn key_moving(thread: Thread) {
    let entry = index_of(thread);
    if entry >= args.listed {
        return;
    }
    let slot = unsorted_mut[entry].y;
    var key = NONE;
    if slot != NONE {
        let high = from_ordered(vec3u(extent[0], extent[1], extent[2]));
        let low = -from_ordered(vec3u(extent[3], extent[4], extent[5]));
        let fraction = saturate((collider_center(slot) - low) / max(largest(high - low), TINY));
        key = hilbert_key(vec3u(fraction * f32((1u << (2u * KEY_BITS)) - 1u)))[argument];
    }
    unsorted_mut[entry] = vec2u(key, slot);
}

@compute @workgroup_size(WORKGROUP)
fn fill_leaves(thread: Thread) {
    let entry = index_of(thread);
    let index = args.first_leaf * TREE_WIDTH + entry;
    if index >= args.nodes * TREE_WIDTH {
        return;
    }
    let slot = unsorted[min(entry, args.listed - 1u)].y;
    if entry >= args.listed || slot == NONE {
        tree_mut[index] = EMPTY_BOUNDS;
        return;
    }
    let collider = colliders[slot];
    let axes = axes_of(compose(poses[collider.body].rotation, collider.rotation));
    let half = magnitudes(axes) * collider.half + collider.radius + collider.margin;
    let center = collider_center(slot);
    tree_mut[index] = Bounds(center - half, slot, center + half, 0u);
}

// Fills the level at depth `argument` from the level below it.
@compute @workgroup_size(WORKGROUP)
fn fill_level(thread: Thread) {
    let nodes = 1u << (firstTrailingBit(TREE_WIDTH) * argument);
    if index_of(thread) >= nodes * TREE_WIDTH {
        return;
    }
    let index = (nodes - 1u) / (TREE_WIDTH - 1u) * TREE_WIDTH + index_of(thread);
    var box = EMPTY_BOUNDS;
    for (var lane = 0u; lane < TREE_WIDTH && index + 1u < args.nodes; lane++) {
        let child = tree_mut[(index + 1u) * TREE_WIDTH + lane];
        box.low = min(box.low, child.low);
        box.high = max(box.high, child.high);
    }
    tree_mut[index] = box;
}
