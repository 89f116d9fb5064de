// The constraint graph (`links`): each dynamic body's constraints in ascending order, and its mass-splitting weights.
//
// A *link* is one end of a constraint. Links are sorted by body, and a constraint writes its impulse on a body to that
// link's row of `body_impulses`. So each body sums one contiguous run of rows, in a fixed order, with no atomics.

// A constraint's two bodies. Both are `NONE` for a joint edge that is not awake.
fn bodies_of(constraint: u32) -> vec2u {
    if constraint >= status.constraints {
        return edges[constraint - status.constraints].bodies;
    }
    let pair = solved[constraint].y;
    return vec2u(manifolds_mut[pair].body_a, manifolds_mut[pair].body_b);
}

fn link_count() -> u32 {
    return 2u * (status.constraints + status.edges);
}

// Lists each end for the sort, and leaves its weight in `rows`.
@compute @workgroup_size(WORKGROUP)
fn list_links(thread: Thread) {
    let end = index_of(thread);
    if end >= link_count() {
        return;
    }
    let ends = bodies_of(end / 2u);
    let refs = body_refs_of(ends);
    // Ends that receive no impulse sort last.
    unsorted_mut[end] = vec2u(min(refs.carriers[end % 2u], params.bodies), end);
    var parts = 1.0;
    if end < 2u * status.constraints {
        parts = parts_of(end / 2u);
    }
    let inverse = refs.inverse_masses;
    if refs.carriers[end % 2u] != NONE {
        rows_mut[end] = bitcast<u32>(inverse[end % 2u] / ((inverse.x + inverse.y) * parts));
    }
    if end % 2u == 0u {
        link_islands(end / 2u, ends);
    }
}

// Records an end's row, and moves its weight there. The row's angular part counts contacts and joint edges.
fn weigh_link(row: u32) {
    if row >= link_count() {
        return;
    }
    let end = links[row].y;
    if links[row].x == params.bodies {
        rows_mut[end] = NONE;
        return;
    }
    let is_contact = end < 2u * status.constraints;
    body_impulses_mut[row] = Spatial(vec3f(), bitcast<f32>(rows_mut[end]), vec3f(vec3(is_contact, !is_contact, false)), 0.0);
    rows_mut[end] = row;
}

fn first_link(body: u32) -> u32 {
    var span = vec2u(0u, link_count());
    while span.x < span.y {
        span = halved(span, links[middle_of(span)].x < body);
    }
    return span.x;
}

fn links_of(body: u32) -> vec2u {
    return vec2u(first_link(body), first_link(body + 1u));
}

// One of up to `SAMPLED_LINKS` evenly spaced rows of a body.
fn sampled_link(span: vec2u, sample: u32) -> u32 {
    return span.x + sample * (span.y - span.x) / min(span.y - span.x, SAMPLED_LINKS);
}

// Finds each moving body's rows. A welded body gets its carrier's, for depenetration.
@compute @workgroup_size(WORKGROUP)
fn find_spans(thread: Thread) {
    if index_of(thread) >= status.bodies {
        return;
    }
    let body = moving_bodies[index_of(thread)];
    var span = Span(0u, 0u, body, 0u);
    if is_awake(body) {
        var carrier = body;
        if is_grouped(body) {
            carrier = body_refs[body].carrier;
        }
        span = Span(first_link(carrier), first_link(carrier + 1u), body, select(CARRIED, SOLVED, carrier == body));
    }
    spans_mut[index_of(thread)] = span;
    gather_island(span);
}

fn list_high_degree(index: u32) {
    let span = spans[index];
    if span.awake != SOLVED || span.stop - span.start <= HIGH_DEGREE / 2u {
        return;
    }
    atomicAdd(&counters_atomic[HALF_DEGREE_COUNTER], 1u);
    if is_high_degree(span) {
        let number = atomicAdd(&counters_atomic[HIGH_DEGREE_COUNTER], 1u);
        if number < params.high_degree_capacity {
            atomicStore(&counters_atomic[COUNTERS + number], index);
        }
    }
    if span.stop - span.start > CHUNKED_DEGREE {
        atomicStore(&counters_atomic[CHUNKED_COUNTER], 1u);
    }
}

fn is_high_degree(span: Span) -> bool {
    return span.stop - span.start > HIGH_DEGREE;
}

// The span of the high-degree body with this index, or a span that is not awake if there is none.
fn high_degree_span(number: u32) -> Span {
    var span = Span();
    if status.running != 0u && number < min(counters[HIGH_DEGREE_COUNTER], params.high_degree_capacity) {
        span = spans[counters[COUNTERS + number]];
    }
    return span;
}

fn add(a: Spatial, b: Spatial) -> Spatial {
    return Spatial(a.linear + b.linear, a.weight + b.weight, a.angular + b.angular, a.tension + b.tension);
}

// Sums every `stride`-th row.
fn sum_rows(start: u32, stop: u32, stride: u32) -> Spatial {
    var sum = Spatial();
    for (var row = start; row < stop; row += stride) {
        sum = add(sum, body_impulses_mut[row]);
    }
    return sum;
}

var<workgroup> partial_sums: array<Spatial, SUM_THREADS>;

// Reduces over the workgroup. Only thread 0 gets the total.
fn sum_in_group(thread: u32, own: Spatial) -> Spatial {
    var sum = own;
    for (var stride = SUM_THREADS / 4u; stride > 0u; stride /= 4u) {
        if thread >= stride && thread < 4u * stride {
            partial_sums[thread] = sum;
        }
        workgroupBarrier();
        if thread < stride {
            sum = add(add(add(sum, partial_sums[thread + stride]), partial_sums[thread + 2u * stride]), partial_sums[thread + 3u * stride]);
        }
    }
    return sum;
}

// Each workgroup sums one chunk into its first row, if all its rows belong to one body of over `CHUNKED_DEGREE` links.
@compute @workgroup_size(SUM_THREADS)
fn sum_chunks(group: Group, @builtin(local_invocation_index) thread: u32) {
    let start = number_of(group) * CHUNK_LINKS;
    if start + CHUNK_LINKS > link_count() {
        return;
    }
    let body = links[start].x;
    if body == params.bodies || links[start + CHUNK_LINKS - 1u].x != body || first_link(body + 1u) - first_link(body) <= CHUNKED_DEGREE {
        return;
    }
    let sum = sum_in_group(thread, sum_rows(start + thread, start + CHUNK_LINKS, SUM_THREADS));
    if thread == 0u {
        body_impulses_mut[start] = sum;
    }
}

// Sums a high-degree body's rows across the workgroup, using the chunk sums if it has any.
fn sum_span(thread: u32, span: Span) -> Spatial {
    var chunks = vec2u(span.stop);
    if span.stop - span.start > CHUNKED_DEGREE {
        chunks = vec2u(span.start + CHUNK_LINKS - 1u, span.stop) / CHUNK_LINKS * CHUNK_LINKS;
    }
    let ends = add(sum_rows(span.start + thread, chunks.x, SUM_THREADS), sum_rows(chunks.y + thread, span.stop, SUM_THREADS));
    return sum_in_group(thread, add(ends, sum_rows(chunks.x + thread * CHUNK_LINKS, chunks.y, SUM_THREADS * CHUNK_LINKS)));
}

// Writes each high-degree body's total to its first row.
@compute @workgroup_size(SUM_THREADS)
fn sum_high_degree(group: Group, @builtin(local_invocation_index) thread: u32) {
    total_high_degree(number_of(group), thread);
}

fn total_high_degree(number: u32, thread: u32) {
    let span = high_degree_span(number);
    if span.awake == 0u {
        return;
    }
    let sum = sum_span(thread, span);
    if thread == 0u {
        body_impulses_mut[span.start] = sum;
    }
}

// The total constraint impulse on a body. `total_high_degree` must have run.
fn sum_impulses(span: Span) -> Spatial {
    return sum_rows(span.start, select(span.stop, span.start + 1u, is_high_degree(span)), 1u);
}
