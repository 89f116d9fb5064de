// Begins the contacts phase, by listing its candidates. `src/cpu/narrow_phase/mod.rs` is its twin.
//
// A *candidate* is a pair, or a pair and one of its triangles: colliders `a` and `b`, the part, and the pair's number.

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
        store_search(send_errands(PART_ERRAND_TALLY, index, pieces_of(whole), 0u), whole);
    } else if count > 0u && atomicLoad(&tallies_atomic[CANDIDATE_TALLY]) <= params.most_pairs {
        // Once the count is past all hope it stays there, and does not wrap round.
        list_parts(whole, index, atomicAdd(&tallies_atomic[CANDIDATE_TALLY], count), count);
    }
}

fn search_of(slots: vec2u) -> Search {
    let pair = pair_of(slots);
    return search_around(pair.a, -pair.offset, placed(pair.b, vec3f()), 1.0, pair.travel, HOLD * pair.margin + pair.swing);
}

// A pair's first errand holds its search. Two kernels that each worked it out might round it differently, and then one
// would list other triangles than the other has counted.
fn store_search(errand: u32, search: Search) {
    var quads = array(bitcast<vec4u>(vec4f(search.low, search.high.x)), vec4u(bitcast<vec2u>(search.high.yz), vec2u(search.first)), search.span.xyxy);
    for (var word = 0u; errand < params.errand_room && word < SEARCH_WORDS; word++) {
        atomicStore(&tallies_atomic[errand_at(errand, ERRAND_WORDS - SEARCH_WORDS + word)], quads[word / 4u][word % 4u]);
    }
}

const SEARCH_WORDS = 10u;

fn search_words(errand: u32, word: u32) -> vec2u {
    let at = errand_at(errand, ERRAND_WORDS - SEARCH_WORDS + word);
    return vec2u(atomicLoad(&tallies_atomic[at]), atomicLoad(&tallies_atomic[at + 1u]));
}

fn stored_search(errand: u32, surface: u32) -> Search {
    let low = bitcast<vec4f>(vec4u(search_words(errand, 0u), search_words(errand, 2u)));
    let high = vec3f(low.w, bitcast<vec2f>(search_words(errand, 4u)));
    let first = vec2i(search_words(errand, 6u));
    return search_in(colliders[surface], low.xyz, high, first, search_words(errand, 8u));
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
fn piece_of(group: Group, errand: vec3u) -> Search {
    var search = Search();
    search.shape = HEIGHTFIELD;
    if errand.x == NONE {
        return search;
    }
    search = stored_search(number_of(group) - errand.y / WORKGROUP, pairs[errand.x].x);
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

// The errands' fourth words are a Fenwick tree of their counts, so a few of them add up to all before any one.
@compute @workgroup_size(WORKGROUP)
fn count_more_candidates(group: Group, @builtin(local_invocation_index) thread: u32) {
    var search = piece_of(group, errand_of(PART_ERRAND_TALLY, group, thread));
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
fn list_more_candidates(group: Group, @builtin(local_invocation_index) thread: u32) {
    let errand = errand_of(PART_ERRAND_TALLY, group, thread);
    let piece = piece_of(group, errand);
    var search = piece;
    let count = count_parts(&search);
    var first = count_before(thread, count) + atomicLoad(&tallies_atomic[CANDIDATE_TALLY]);
    for (var before = number_of(group); count > 0u && before > 0u; before &= before - 1u) {
        first += atomicLoad(&tallies_atomic[errand_at(before - 1u, 3u)]);
    }
    list_parts(piece, errand.x, first, count);
}
