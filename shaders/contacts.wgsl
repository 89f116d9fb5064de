// The contacts phase: brings each pair's manifolds up to date. `src/cpu/contacts.rs` is its twin.
//
// A *candidate* is a pair, or a pair and one of its triangles: colliders `a` and `b`, the part, and the pair's number.
// Each gets a thread. A manifold that is kept is brought up to date in its place, which a replay may do again. One that
// is built goes behind the last step's, so those keep their order and their loads until the step is sure.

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
    let whole = search_of(slots);
    var search = whole;
    search.budget = SEARCH_BUDGET;
    let count = count_parts(&search);
    if search.budget == 0u {
        send_errands(PART_ERRAND_TALLY, index, pieces_of(whole), 0u);
    } else if count > 0u && atomicLoad(&tallies_atomic[CANDIDATE_TALLY]) <= params.most_pairs {
        // Once the count is past all hope it stays there, and does not wrap round.
        list_parts(whole, index, atomicAdd(&tallies_atomic[CANDIDATE_TALLY], count), count);
    }
}

fn search_of(slots: vec2u) -> Search {
    let pair = pair_of(slots);
    return search_around(pair.a, -pair.offset, placed(pair.b, vec3f()), 1.0, pair.travel, HOLD * pair.margin + pair.swing);
}

fn count_parts(search: ptr<function, Search>) -> u32 {
    var count = 0u;
    while next_part(search) != NONE {
        count++;
    }
    return count;
}

fn list_parts(start: Search, pair: u32, first: u32, count: u32) {
    var search = start;
    for (var place = first; place < min(first + count, params.pair_room); place++) {
        candidates_mut[place] = vec4u(pairs[pair], next_part(&search), pair);
    }
}

// The level of a mesh's tree that has a place for each piece.
fn piece_level_of(data: u32) -> u32 {
    var level = 0u;
    while geometry[mesh_place(data, places_above(level))].w == NONE {
        level++;
    }
    return level - PIECE_LEVELS;
}

// A heightfield's pieces are shorter while that makes no more than a few errands.
fn triangles_in_piece(search: Search) -> u32 {
    return clamp(search.stop / (WORKGROUP * WORKGROUP), PIECE / 16u, PIECE);
}

fn pieces_of(search: Search) -> u32 {
    if search.shape == HEIGHTFIELD {
        return search.stop / triangles_in_piece(search) + 1u;
    }
    return places_on(piece_level_of(search.data));
}

// This thread's part of an errand's search, which may be empty.
fn piece_of(errand: vec3u) -> Search {
    var search = Search();
    search.shape = HEIGHTFIELD;
    if errand.x == NONE {
        return search;
    }
    search = search_of(pairs[errand.x]);
    if search.shape == HEIGHTFIELD {
        let triangles = triangles_in_piece(search);
        search.next = errand.y * triangles;
        search.stop = min(search.next + triangles, search.stop);
        return search;
    }
    let piece_level = piece_level_of(search.data);
    var is_near = errand.y < places_on(piece_level);
    for (var level = 0u; is_near && level < piece_level; level++) {
        is_near = reaches(search, above_piece(errand.y, piece_level, level));
    }
    search.next = places_above(piece_level) + errand.y;
    search.stop = select(search.next, place_after(search.next), is_near);
    return search;
}

// The errands' last words are a Fenwick tree of their counts, so a few of them add up to all before any one.
@compute @workgroup_size(WORKGROUP)
fn count_more_candidates(group: Group) {
    var search = piece_of(errand_of(PART_ERRAND_TALLY, group));
    let count = count_parts(&search);
    if count > 0u && atomicLoad(&tallies_atomic[FOUND_PART_TALLY]) <= params.most_pairs {
        let errands = atomicLoad(&tallies_atomic[PART_ERRAND_TALLY]);
        for (var node = number_of(group); node < errands; node |= node + 1u) {
            atomicAdd(&tallies_atomic[errand_at(node, 3u)], count);
        }
        atomicAdd(&tallies_atomic[FOUND_PART_TALLY], count);
    }
}

// They follow all other candidates, in the order of the errands.
@compute @workgroup_size(WORKGROUP)
fn list_more_candidates(group: Group) {
    let errand = errand_of(PART_ERRAND_TALLY, group);
    let piece = piece_of(errand);
    var search = piece;
    let count = count_parts(&search);
    let own = count_in_group(group.thread, count);
    var first = atomicLoad(&tallies_atomic[CANDIDATE_TALLY]);
    for (var before = number_of(group); count > 0u && before > 0u; before &= before - 1u) {
        first += atomicLoad(&tallies_atomic[errand_at(before - 1u, 3u)]);
    }
    list_parts(piece, errand.x, first + own.x, count);
}

fn manifold_key(index: u32) -> vec2u {
    return vec2u(manifolds_mut[index].a, manifolds_mut[index].b);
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
        span = halved(span, comes_before(vec3u(manifold_key(middle), manifolds_mut[middle].part), key));
    }
    return span.x;
}

// The state of a manifold of the last step if it is this pair's, and a one if its loads still hold. Zero otherwise.
fn carried_state(index: u32, pair: Pair) -> vec2u {
    if index >= status.manifolds || any(manifold_key(index) != vec2u(pair.a.slot, pair.b.slot)) {
        return vec2u();
    }
    let state = manifolds_mut[index].state;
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
    let carried = state.y != 0u && manifolds_mut[old].part == candidate.z;
    var manifold = Manifold();
    manifold.part = candidate.z;
    if carried {
        manifold = manifolds_mut[old];
    }
    // A pair with no active body keeps what it has.
    var touches = carried;
    var draft = old;
    if pair.is_active && candidate.z != NONE {
        let is_kept = carried && keep(pair, general, &manifold);
        touches = is_kept || build(pair, general, carried, &manifold);
        // If the pair has any manifold, one of them is on either side of this place.
        dress(pair, (state.x | carried_state(old - 1u, pair).x) & BEGUN, &manifold);
        if is_kept {
            // Other threads read its key and its state, but only the bits that stay.
            manifolds_mut[old].points = manifold.points;
            manifolds_mut[old].friction = manifold.friction;
            manifolds_mut[old].restitution = manifold.restitution;
            manifolds_mut[old].state = manifold.state;
            manifolds_mut[old].surface = manifold.surface;
            manifolds_mut[old].brake_arm = manifold.brake_arm;
        } else if touches {
            draft = status.manifolds + atomicAdd(&tallies_atomic[DRAFT_TALLY], 1u);
            if draft < params.draft_room {
                manifolds_mut[draft] = manifold;
            }
        }
    }
    // Sorting by the first word brings those that touch to the front, in order.
    unsorted_mut[index] = vec2u(select(NONE, candidate.w, touches), draft);
}
