// The contacts phase: brings each pair's manifolds up to date. `src/cpu/contacts.rs` is its twin.
//
// A *candidate* is a pair, or a pair and one of its triangles: colliders `a` and `b`, the part, and the pair's number.
// Each gets a thread and a draft. The lasting manifolds change only in the finish phase, once the step is sure.

@compute @workgroup_size(WORKGROUP)
fn list_candidates(thread: Thread) {
    let index = index_of(thread);
    if index >= status.pairs {
        return;
    }
    let slots = pairs[index];
    let meets = !is_ignored(colliders[slots.x].body, colliders[slots.y].body);
    if !meets {
        atomicAdd(&tallies_atomic[IGNORED_TALLY], 1u);
    }
    if params.surfaces == 0u {
        candidates_mut[index] = vec4u(slots, select(NONE, 0u, meets), 0u);
        return;
    }
    if !meets {
        return;
    }
    // One search counts, so that the pair's candidates can lie together and in order.
    let pair = pair_of(slots);
    let start = search_around(pair.a, -pair.offset, placed(pair.b, vec3f()), 1.0, pair.travel, HOLD * pair.margin + pair.swing);
    var search = start;
    var count = 0u;
    while count <= params.most_pairs && next_part(&search) != NONE {
        count++;
    }
    // Once the count is past all hope it stays there, and does not wrap round.
    if count == 0u || atomicLoad(&tallies_atomic[CANDIDATE_TALLY]) > params.most_pairs {
        return;
    }
    let first = atomicAdd(&tallies_atomic[CANDIDATE_TALLY], count);
    search = start;
    for (var place = first; place < min(first + count, params.pair_room); place++) {
        candidates_mut[place] = vec4u(slots, next_part(&search), index);
    }
}

// The order of manifolds: by `b`, then by `a`, then by part.
fn comes_before(key: vec3u, other: vec3u) -> bool {
    return key.y < other.y || (key.y == other.y && (key.x < other.x || (key.x == other.x && key.z < other.z)));
}

// Where the last step's manifold with this key is, or would be.
fn find_manifold(key: vec3u) -> u32 {
    var span = vec2u(0u, status.manifolds);
    while span.x < span.y {
        let middle = middle_of(span);
        span = halved(span, comes_before(vec3u(manifold_key(middle), manifolds[middle].part), key));
    }
    return span.x;
}

// The state of a manifold of the last step if it is this pair's, and a one if its loads still hold. Zero otherwise.
fn carried_state(index: u32, pair: Pair) -> vec2u {
    if index >= status.manifolds || any(manifold_key(index) != vec2u(pair.a.slot, pair.b.slot)) {
        return vec2u();
    }
    let state = manifolds[index].state;
    let is_theirs = (state ^ state_of(pair.a.collider, pair.b.collider)) < REPLACEMENT * REVISION_UNIT;
    return vec2u(state * u32(is_theirs), u32(is_current(state, pair.a.collider, pair.b.collider)));
}

// Spheres, capsules, boxes and planes have a kernel of their own, which needs far fewer registers.
@compute @workgroup_size(WORKGROUP)
fn update_contacts(thread: Thread) {
    update_candidate(index_of(thread), false);
}

@compute @workgroup_size(WORKGROUP)
fn update_general_contacts(thread: Thread) {
    update_candidate(index_of(thread), true);
}

fn update_candidate(index: u32, general: bool) {
    if index >= status.candidates {
        return;
    }
    let candidate = candidates[index];
    let shapes = vec2u(colliders[candidate.x].shape, colliders[candidate.y].shape);
    if any((shapes > vec2u(CUBOID)) & (shapes != vec2u(PLANE))) != general {
        return;
    }
    let pair = pair_of(candidate.xy);
    let old = find_manifold(candidate.xyz);
    let state = carried_state(old, pair);
    let carried = state.y != 0u && manifolds[old].part == candidate.z;
    var manifold = Manifold();
    manifold.part = candidate.z;
    if carried {
        manifold = manifolds[old];
    }
    // A pair with no active body keeps what it has.
    var touches = carried;
    if pair.is_active && candidate.z != NONE {
        touches = (carried && keep(pair, general, &manifold)) || build(pair, general, carried, &manifold);
        // If the pair has any manifold, one of them is on either side of this place.
        dress(pair, (state.x | carried_state(old - 1u, pair).x) & BEGUN, &manifold);
    }
    // Sorting by the first word brings those that touch to the front, in order.
    unsorted_mut[index] = vec2u(select(NONE, candidate.w, touches), index);
    if touches {
        drafts_mut[index] = manifold;
    }
}
