// A search that is too long for one thread is split into *pieces*, one per thread. An *overflow task* is a workgroup of
// pieces. It stores the item searched for, its own index among that item's tasks, and data specific to its kind.

fn overflow_at(task: u32, word: u32) -> u32 {
    return COUNTERS + params.high_degree_capacity + OVERFLOW_WORDS * task + word;
}

// Queues enough tasks for `pieces`. Returns the index of the first, which may be beyond the capacity.
fn add_overflow_tasks(counter: u32, item: u32, pieces: u32, detail: u32) -> u32 {
    // Stop counting once no buffer could hold the result, so that the counter cannot wrap round.
    if atomicLoad(&counters_atomic[counter]) > params.most_pairs {
        return NONE;
    }
    let count = (pieces + WORKGROUP - 1u) / WORKGROUP;
    let first = atomicAdd(&counters_atomic[counter], count);
    for (var task = first; task < min(first + count, params.overflow_capacity); task++) {
        atomicStore(&counters_atomic[overflow_at(task, 0u)], item);
        atomicStore(&counters_atomic[overflow_at(task, 1u)], task - first);
        atomicStore(&counters_atomic[overflow_at(task, 2u)], detail);
    }
    return first;
}

// Returns this workgroup's item, this thread's piece, and the task's detail. All are `NONE` if there is no task.
fn overflow_task(counter: u32, group: Group, thread: u32) -> vec3u {
    let task = number_of(group);
    let count = atomicLoad(&counters_atomic[counter]);
    if status.running == 0u || task >= count || count > params.overflow_capacity {
        return vec3u(NONE);
    }
    return vec3u(
        atomicLoad(&counters_atomic[overflow_at(task, 0u)]),
        atomicLoad(&counters_atomic[overflow_at(task, 1u)]) * WORKGROUP + thread,
        atomicLoad(&counters_atomic[overflow_at(task, 2u)]),
    );
}

// The number of boxes on one level of a complete BVH, and the number on all levels above it.
fn places_on(level: u32) -> u32 {
    return TREE_WIDTH << (level * countTrailingZeros(TREE_WIDTH));
}

fn places_above(level: u32) -> u32 {
    return (places_on(level) - TREE_WIDTH) / (TREE_WIDTH - 1u);
}

// The index of a piece's ancestor on `level`. A piece is the subtree under one box of `piece_level`.
fn above_piece(piece: u32, piece_level: u32, level: u32) -> u32 {
    return places_above(level) + piece / (places_on(piece_level) / places_on(level));
}

// Searching a BVH of a single piece must fit in the budget.
const_assert 2u * OVERFLOW_SLICE <= SEARCH_BUDGET;

var<workgroup> group_counts: array<u32, WORKGROUP>;

// Exclusive prefix sum of `count` over the workgroup.
fn count_before(thread: u32, count: u32) -> u32 {
    group_counts[thread] = count;
    workgroupBarrier();
    var sum = 0u;
    for (var other = 0u; other < thread; other++) {
        sum += group_counts[other];
    }
    return sum;
}
