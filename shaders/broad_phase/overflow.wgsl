// A search that is too long for one thread is cut into pieces, each for a thread of its own. An *errand* is a workgroup
// of them: what it is for, its number among the errands of that, and words that depend on its kind.

fn overflow_at(task: u32, word: u32) -> u32 {
    return COUNTERS + params.high_degree_capacity + OVERFLOW_WORDS * task + word;
}

// Returns the first of them, which may have had no room.
fn add_overflow_tasks(tally: u32, item: u32, pieces: u32, detail: u32) -> u32 {
    // Once the count is past all hope it stays there, and does not wrap round.
    if atomicLoad(&counters_atomic[tally]) > params.most_pairs {
        return NONE;
    }
    let count = (pieces + WORKGROUP - 1u) / WORKGROUP;
    let first = atomicAdd(&counters_atomic[tally], count);
    for (var task = first; task < min(first + count, params.overflow_capacity); task++) {
        atomicStore(&counters_atomic[overflow_at(task, 0u)], item);
        atomicStore(&counters_atomic[overflow_at(task, 1u)], task - first);
        atomicStore(&counters_atomic[overflow_at(task, 2u)], detail);
    }
    return first;
}

// Its item, this thread's piece and its detail. The item is `NONE` for a workgroup with no errand.
fn overflow_task(tally: u32, group: Group, thread: u32) -> vec3u {
    let task = number_of(group);
    let count = atomicLoad(&counters_atomic[tally]);
    if status.running == 0u || task >= count || count > params.overflow_capacity {
        return vec3u(NONE);
    }
    return vec3u(
        atomicLoad(&counters_atomic[overflow_at(task, 0u)]),
        atomicLoad(&counters_atomic[overflow_at(task, 1u)]) * WORKGROUP + thread,
        atomicLoad(&counters_atomic[overflow_at(task, 2u)]),
    );
}

// How many places a level of a complete tree has, and how many come before it.
fn places_on(level: u32) -> u32 {
    return TREE_WIDTH << (level * countTrailingZeros(TREE_WIDTH));
}

fn places_above(level: u32) -> u32 {
    return (places_on(level) - TREE_WIDTH) / (TREE_WIDTH - 1u);
}

// The place on one level that lies above a piece, which is one place of a lower level.
fn above_piece(piece: u32, piece_level: u32, level: u32) -> u32 {
    return places_above(level) + piece / (places_on(piece_level) / places_on(level));
}

// A tree of one piece is within the budget.
const_assert 2u * PIECE <= SEARCH_BUDGET;

var<workgroup> group_counts: array<u32, WORKGROUP>;

// The sum of `count` over the threads before this one.
fn count_before(thread: u32, count: u32) -> u32 {
    group_counts[thread] = count;
    workgroupBarrier();
    var sum = 0u;
    for (var other = 0u; other < thread; other++) {
        sum += group_counts[other];
    }
    return sum;
}
