// The links phase: each dynamic body's constraints, in the order of their numbers, and its mass shares.
//
// A link is one end of a constraint. Links are sorted by body, and a constraint writes what it puts on a body to the
// row of the pushes that has its link's number. So a body adds up one run of rows, in a fixed order, with no atomics.

// Both are `NONE` for a tie that is not awake.
fn bodies_of(constraint: u32) -> vec2u {
    if constraint >= status.constraints {
        return ties[constraint - status.constraints].bodies;
    }
    let pair = solved[constraint].y;
    return vec2u(drafts[pair].body_a, drafts[pair].body_b);
}

fn link_count() -> u32 {
    return 2u * (status.constraints + status.ties);
}

@compute @workgroup_size(WORKGROUP)
fn list_links(thread: Thread) {
    let end = index_of(thread);
    if end < link_count() {
        // The ends that take no pushes go last.
        unsorted_mut[end] = vec2u(min(seats_of(bodies_of(end / 2u)).carriers[end % 2u], params.bodies), end);
    }
}

// Tells each end its row, and puts its weight there. The angular part counts contacts and ties.
@compute @workgroup_size(WORKGROUP)
fn weigh_links(thread: Thread) {
    let row = index_of(thread);
    if row >= link_count() {
        return;
    }
    let end = links[row].y;
    if links[row].x == params.bodies {
        rows_mut[end] = NONE;
        return;
    }
    let inverse = seats_of(bodies_of(end / 2u)).inverse_masses;
    let is_contact = end < 2u * status.constraints;
    var parts = 1.0;
    if is_contact {
        parts = parts_of(end / 2u);
    }
    rows_mut[end] = row;
    pushes_mut[row] = Spatial(vec3f(), inverse[end % 2u] / ((inverse.x + inverse.y) * parts), vec3f(vec3(is_contact, !is_contact, false)), 0.0);
}

fn first_link(body: u32) -> u32 {
    var span = vec2u(0u, link_count());
    while span.x < span.y {
        span = halved(span, links[middle_of(span)].x < body);
    }
    return span.x;
}

// Finds each moving body's run of rows, and cuts a long one into chunks.
@compute @workgroup_size(WORKGROUP)
fn find_spans(thread: Thread) {
    if index_of(thread) >= status.bodies {
        return;
    }
    let body = moving_bodies[index_of(thread)];
    if !is_awake(body) {
        spans_mut[index_of(thread)] = Span(0u, 0u, body, 0u);
        return;
    }
    let span = vec2u(first_link(body), first_link(body + 1u));
    spans_mut[index_of(thread)] = Span(span.x, span.y, body, SOLVED);
    parents_mut[body] = body;
    atomicAdd(&tallies_atomic[AWAKE_TALLY], 1u);
    let count = span.y - span.x;
    if count > HUB_LINKS / 2u {
        atomicAdd(&tallies_atomic[CROWD_TALLY], 1u);
    }
    for (var first = span.x; count > HUB_LINKS && first < span.y; first += CHUNK_LINKS) {
        let chunk = atomicAdd(&tallies_atomic[CHUNK_TALLY], 1u);
        if chunk < params.chunk_room {
            chunks_mut[chunk] = vec2u(first, min(first + CHUNK_LINKS, span.y));
        }
    }
}

fn add(a: Spatial, b: Spatial) -> Spatial {
    return Spatial(a.linear + b.linear, a.spare_a + b.spare_a, a.angular + b.angular, 0.0);
}

var<workgroup> partial_sums: array<Spatial, WORKGROUP>;

// A workgroup adds up one chunk, and leaves the sum in the chunk's first row.
@compute @workgroup_size(WORKGROUP)
fn sum_chunks(
    @builtin(local_invocation_index) thread: u32,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
) {
    let chunk = group.y * groups.x + group.x;
    if chunk >= status.chunks {
        return;
    }
    let span = chunks[chunk];
    var sum = Spatial();
    for (var row = span.x + thread; row < span.y; row += WORKGROUP) {
        sum = add(sum, pushes_mut[row]);
    }
    for (var stride = WORKGROUP / 2u; stride > 0u; stride /= 2u) {
        if thread >= stride && thread < 2u * stride {
            partial_sums[thread] = sum;
        }
        workgroupBarrier();
        if thread < stride {
            sum = add(sum, partial_sums[thread + stride]);
        }
    }
    if thread == 0u {
        pushes_mut[span.x] = sum;
    }
}

// The sum of what the constraints put on a body.
fn sum_pushes(span: Span) -> Spatial {
    let stride = select(1u, CHUNK_LINKS, span.stop - span.start > HUB_LINKS);
    var sum = Spatial();
    for (var row = span.start; row < span.stop; row += stride) {
        sum = add(sum, pushes[row]);
    }
    return sum;
}
