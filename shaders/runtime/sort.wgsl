// One pass of a stable radix sort of `vec2u` items, by one of their eight bytes. `argument` is that byte's index, plus
// `SORT_BYTES` times the next pass's byte index, if any. Each pass builds the next pass's histograms, so only the first
// needs `count_digits`.
//
// Each workgroup takes one segment of the list. None waits for another, and nothing needs subgroups.

var<workgroup> digit_counts: array<atomic<u32>, DIGITS>;
// For each digit, a bit for each thread that holds it in this round.
var<workgroup> digit_holders: array<atomic<u32>, DIGITS * DIGITS / 32u>;
// The output index of the next item with each digit.
var<workgroup> digit_offsets: array<u32, DIGITS>;
var<workgroup> digit_totals: array<u32, DIGITS>;

fn digit_of(item: vec2u, byte: u32) -> u32 {
    return (select(item.x, item.y, byte >= 4u) >> (byte % 4u * 8u)) % DIGITS;
}

fn segment_length(groups: u32) -> u32 {
    return (status.sorting / (groups * DIGITS) + 1u) * DIGITS;
}

fn segment(group: u32, groups: u32) -> vec2u {
    return min(vec2u(group, group + 1u) * segment_length(groups), vec2u(status.sorting));
}

// The index in `histograms` of one segment's count of one digit.
fn count_at(group: u32, byte: u32, digit: u32) -> u32 {
    return (group * SORT_BYTES + byte) * DIGITS + digit;
}

@compute @workgroup_size(DIGITS)
fn count_digits(group: Group, @builtin(local_invocation_index) thread: u32) {
    let span = segment(number_of(group), group.groups.x);
    atomicStore(&digit_counts[thread], 0u);
    workgroupBarrier();
    for (var i = span.x + thread; i < span.y; i += DIGITS) {
        atomicAdd(&digit_counts[digit_of(unsorted[i], argument % SORT_BYTES)], 1u);
    }
    workgroupBarrier();
    for (var byte = 0u; byte < SORT_BYTES; byte++) {
        histograms_mut[count_at(number_of(group), byte, thread)] = atomicLoad(&digit_counts[thread]) * u32(byte == argument % SORT_BYTES);
    }
}

// An exclusive prefix sum of `value` over the workgroup.
fn sum_before(thread: u32, value: u32) -> u32 {
    var sum = value;
    for (var stride = 1u; stride < DIGITS; stride *= 4u) {
        digit_totals[thread] = sum;
        workgroupBarrier();
        let back = vec3u(1u, 2u, 3u) * stride;
        let at = thread - min(back, vec3u(thread));
        sum += dot(vec3u(digit_totals[at.x], digit_totals[at.y], digit_totals[at.z]), vec3u(back <= vec3u(thread)));
        workgroupBarrier();
    }
    return sum - value;
}

// How many of the threads before this one hold a digit.
fn holders_before(thread: u32, digit: u32) -> u32 {
    var count = countOneBits(atomicLoad(&digit_holders[thread / 32u * DIGITS + digit]) & ((1u << (thread % 32u)) - 1u));
    for (var word = 0u; word < thread / 32u; word++) {
        count += countOneBits(atomicLoad(&digit_holders[word * DIGITS + digit]));
    }
    return count;
}

// Clears a digit's holders, and returns how many there were.
fn take_holders(digit: u32) -> u32 {
    var count = 0u;
    for (var word = 0u; word < DIGITS / 32u; word++) {
        count += countOneBits(atomicLoad(&digit_holders[word * DIGITS + digit]));
        atomicStore(&digit_holders[word * DIGITS + digit], 0u);
    }
    return count;
}

@compute @workgroup_size(DIGITS)
fn move_by_digit(group: Group, @builtin(local_invocation_index) thread: u32) {
    let span = segment(number_of(group), group.groups.x);
    if span.x == span.y {
        return;
    }
    var before = 0u;
    var total = 0u;
    for (var other = 0u; other < group.groups.x; other++) {
        let count = atomicLoad(&histograms_atomic[count_at(other, argument % SORT_BYTES, thread)]);
        before += select(0u, count, other < number_of(group));
        total += count;
    }
    _ = take_holders(thread);
    digit_offsets[thread] = before + sum_before(thread, total);

    for (var first = span.x; first < span.y; first += DIGITS) {
        let holds = first + thread < span.y;
        let item = unsorted[min(first + thread, span.y - 1u)];
        let digit = digit_of(item, argument % SORT_BYTES);
        if holds {
            atomicOr(&digit_holders[thread / 32u * DIGITS + digit], 1u << (thread % 32u));
        }
        workgroupBarrier();
        if holds {
            let index = digit_offsets[digit] + holders_before(thread, digit);
            sorted_mut[index] = item;
            let next = argument / SORT_BYTES;
            if next != 0u {
                atomicAdd(&histograms_atomic[count_at(index / segment_length(group.groups.x), next, digit_of(item, next))], 1u);
            }
        }
        workgroupBarrier();
        digit_offsets[thread] += take_holders(thread);
        workgroupBarrier();
    }
}
