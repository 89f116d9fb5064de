// The narrow phase (`contacts`) starts here, by listing its candidates. The CPU version is `src/cpu/narrow_phase/`.
//
// A *candidate* is a pair, or one triangle of a pair. It holds colliders `a` and `b`, the part, and the pair's index.

@compute @workgroup_size(WORKGROUP)
fn list_candidates(thread: Thread) {
    let index = index_of(thread);
    if index >= status.pairs {
        return;
    }
    let slots = slots_of(index);
    let meets = !is_ignored(colliders[slots.x].body, colliders[slots.y].body);
    if !meets {
        atomicAdd(&counters_atomic[IGNORED_COUNTER], 1u);
    }
    if !has_feature(HAS_SURFACES) {
        candidates_mut[index] = vec4u(slots, select(NONE, 0u, meets), 0u);
        return;
    }
    if !meets {
        return;
    }
    // Count in a first pass, so that the pair's candidates can be stored contiguously and in order.
    let whole = search_of(slots);
    var search = whole;
    search.budget = SEARCH_BUDGET;
    let count = count_parts(&search);
    if search.budget == 0u {
        store_search(add_overflow_tasks(PART_OVERFLOW_COUNTER, index, pieces_of(whole), 0u), whole);
    } else if count > 0u && atomicLoad(&counters_atomic[CANDIDATE_COUNTER]) <= params.most_pairs {
        // Stop counting once no buffer could hold the result, so that the counter cannot wrap round.
        list_parts(whole, index, atomicAdd(&counters_atomic[CANDIDATE_COUNTER], count), count);
    }
}

fn search_of(slots: vec2u) -> Search {
    let pair = pair_of(slots);
    return search_around(pair.a, -pair.offset, placed(pair.b, vec3f()), 1.0, pair.travel, HYSTERESIS * pair.margin + pair.swing);
}

// Stores a pair's search in its first overflow task. If two kernels each computed the search, they might round it
// differently, and one would list other triangles than the other had counted.
fn store_search(task: u32, search: Search) {
    var quads = array(bitcast<vec4u>(vec4f(search.low, search.high.x)), vec4u(bitcast<vec2u>(search.high.yz), vec2u(search.first)), search.span.xyxy);
    for (var word = 0u; task < params.overflow_capacity && word < SEARCH_WORDS; word++) {
        atomicStore(&counters_atomic[overflow_at(task, OVERFLOW_WORDS - SEARCH_WORDS + word)], quads[word / 4u][word % 4u]);
    }
}

// The words of a stored search: two corners of three, and the first cell and the span of two each.
const SEARCH_WORDS = 10u;

fn search_words(task: u32, word: u32) -> vec2u {
    let at = overflow_at(task, OVERFLOW_WORDS - SEARCH_WORDS + word);
    return vec2u(atomicLoad(&counters_atomic[at]), atomicLoad(&counters_atomic[at + 1u]));
}

fn stored_search(task: u32, surface: u32) -> Search {
    let low = bitcast<vec4f>(vec4u(search_words(task, 0u), search_words(task, 2u)));
    let high = vec3f(low.w, bitcast<vec2f>(search_words(task, 4u)));
    let first = vec2i(search_words(task, 6u));
    return search_in(colliders[surface], low.xyz, high, first, search_words(task, 8u));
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
    for (var place = first; place < min(first + count, params.pair_capacity); place++) {
        candidates_mut[place] = vec4u(slots_of(pair), next_part(&search), pair);
    }
}

// The level of a mesh's BVH that has one box per piece.
fn piece_level_of(data: u32) -> u32 {
    var level = 0u;
    while geometry[mesh_place(data, places_above(level))].w == NONE {
        level++;
    }
    return level - SLICE_LEVELS;
}

// A heightfield uses smaller pieces as long as that needs only a few overflow tasks.
fn triangles_in_piece(search: Search) -> u32 {
    return clamp(search.stop / (WORKGROUP * WORKGROUP), OVERFLOW_SLICE / 16u, OVERFLOW_SLICE);
}

fn pieces_of(search: Search) -> u32 {
    if search.shape == HEIGHTFIELD {
        return search.stop / triangles_in_piece(search) + 1u;
    }
    return places_on(piece_level_of(search.data));
}

// This thread's piece of an overflow task's search, which may be empty.
fn piece_of(group: Group, task: vec3u) -> Search {
    var search = Search();
    search.shape = HEIGHTFIELD;
    if task.x == NONE {
        return search;
    }
    search = stored_search(number_of(group) - task.y / WORKGROUP, slots_of(task.x).x);
    if search.shape == HEIGHTFIELD {
        let triangles = triangles_in_piece(search);
        search.next = task.y * triangles;
        search.stop = min(search.next + triangles, search.stop);
        return search;
    }
    let piece_level = piece_level_of(search.data);
    var is_near = task.y < places_on(piece_level);
    for (var level = 0u; is_near && level < piece_level; level++) {
        is_near = reaches(search, above_piece(task.y, piece_level, level));
    }
    search.next = places_above(piece_level) + task.y;
    search.stop = select(search.next, place_after(search.next), is_near);
    return search;
}

// The tasks' fourth words form a Fenwick tree of their counts, so a few reads give the total before any task.
@compute @workgroup_size(WORKGROUP)
fn count_more_candidates(group: Group, @builtin(local_invocation_index) thread: u32) {
    var search = piece_of(group, overflow_task(PART_OVERFLOW_COUNTER, group, thread));
    let count = count_parts(&search);
    if count > 0u && atomicLoad(&counters_atomic[FOUND_PART_COUNTER]) <= params.most_pairs {
        let overflow_tasks = atomicLoad(&counters_atomic[PART_OVERFLOW_COUNTER]);
        for (var node = number_of(group); node < overflow_tasks; node |= node + 1u) {
            atomicAdd(&counters_atomic[overflow_at(node, 3u)], count);
        }
        atomicAdd(&counters_atomic[FOUND_PART_COUNTER], count);
    }
}

// The overflow tasks' candidates follow all others, in task order.
@compute @workgroup_size(WORKGROUP)
fn list_more_candidates(group: Group, @builtin(local_invocation_index) thread: u32) {
    let task = overflow_task(PART_OVERFLOW_COUNTER, group, thread);
    let piece = piece_of(group, task);
    var search = piece;
    let count = count_parts(&search);
    var first = count_before(thread, count) + atomicLoad(&counters_atomic[CANDIDATE_COUNTER]);
    for (var before = number_of(group); count > 0u && before > 0u; before &= before - 1u) {
        first += atomicLoad(&counters_atomic[overflow_at(before - 1u, 3u)]);
    }
    list_parts(piece, task.x, first, count);
}
