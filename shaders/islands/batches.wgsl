// Packs the small islands into *batches*, each of which one workgroup solves: see `shaders/solver/on_chip.wgsl`.
//
// An island is small if it fits a batch, and has no persistent constraint and no high-degree body. That depends on the
// island alone. Its place among the batches varies with the thread order, but changes no result.
//
// A *tag* is a refinement, plus a multiple of `REFINEMENTS` for what is in a batch. The buffer `batches` has a list of
// spans, a list of contacts, and then each batch's header.

// A body's words in `published` that count its island's bodies and contacts. At a root, `pack_islands` replaces them with
// the island's next free places in its batch, and the word of the least refinement with the island's tag.
const BODIES_WORD = 0u;
const CONTACTS_WORD = 1u;
const TAG_WORD = LEAST_WORD;
const TOO_MANY = BATCH_CONTACTS + 1u;

// A contact's tag is under this.
const CONTACT_TAGS = 2u * REFINEMENTS;
// Counts and indices within a batch are packed as digits in this base. A row takes two bits more.
const PLACES = 256u;
const_assert BATCH_BODIES < PLACES && BATCH_CONTACTS < PLACES;

struct Batch {
    first_body: u32,
    first_contact: u32,
    bodies: u32,
    contacts: u32,
    refinement: u32,
    // The most links of any of its bodies.
    degree: u32,
}

fn header_at(batch: u32) -> u32 {
    return params.moving_bodies + params.contact_capacity + HEADER_WORDS * batch;
}

fn batch_of(number: u32) -> Batch {
    let at = header_at(number);
    let counts = batches[at + 2u];
    return Batch(batches[at], batches[at + 1u], counts % PLACES, counts / PLACES % PLACES, counts / (PLACES * PLACES), batches[at + 3u]);
}

// A body's index in its batch, and the place there of one of its rows.
fn place_in_batch(tag: u32, row: u32) -> vec2u {
    let place = tag / REFINEMENTS - 1u;
    return vec2u(place % PLACES, (row + place / PLACES) % (2u * PLACES));
}

// Joins the bodies of a constraint. A kinematic body joins an island through its joints, which read its pose in every
// substep.
fn link_islands(constraint: u32, ends: vec2u) {
    if ends.y == NONE {
        return;
    }
    let kinds = vec2u(select(bodies[min(ends.x, params.bodies - 1u)].kind, STATIC, ends.x == NONE), bodies[ends.y].kind);
    let is_contact = constraint < status.constraints;
    let is_member = kinds >= vec2u(select(KINEMATIC, DYNAMIC, is_contact));
    if !any(is_member) {
        return;
    }
    let body = select(ends.x, ends.y, is_member.y);
    atomicAdd(&published_atomic[word_at(body, CONTACTS_WORD)], select(TOO_MANY, 1u, is_contact));
    if is_contact {
        note_needs(constraint, body);
    }
    if all(is_member) {
        join(ends);
    }
}

// Adds to a root's count until that is past `most`, so that the threads of a large island do not contend.
fn count_at_root(root: u32, word: u32, count: u32, most: u32) {
    if count > 0u && word_of(root, word) <= most {
        atomicAdd(&published_atomic[word_at(root, word)], min(count, TOO_MANY));
    }
}

// Adds a body to the totals at its island's root.
fn gather_island(span: Span) {
    let root = root_of(span.body);
    let contacts = select(word_of(span.body, CONTACTS_WORD), 0u, root == span.body);
    count_at_root(root, CONTACTS_WORD, select(TOO_MANY, contacts, span.awake == SOLVED && !is_high_degree(span)), BATCH_CONTACTS);
    if span.awake != 0u {
        count_at_root(root, BODIES_WORD, 1u, BATCH_BODIES);
        gather_needs(span.body, root);
    }
}

// For each thread: the counts and refinement of the small island whose root it has, as in a header, or else zero.
var<workgroup> island_counts: array<u32, SUM_THREADS>;
// That island's batch, and the counts of the islands before it there.
var<workgroup> island_places: array<vec2u, SUM_THREADS>;

// Also finishes the constraint graph, which saves a dispatch.
@compute @workgroup_size(SUM_THREADS)
fn pack_islands(group: Group, @builtin(local_invocation_index) thread: u32) {
    let index = number_of(group) * SUM_THREADS + thread;
    weigh_link(index);
    if number_of(group) * SUM_THREADS >= status.bodies {
        return;
    }
    let body = spans[min(index, status.bodies - 1u)].body;
    var counts = 0u;
    if index < status.bodies {
        list_high_degree(index);
        counts = measure_island(body);
    }
    island_counts[thread] = counts;
    workgroupBarrier();
    if thread < REFINEMENTS {
        fill_batches(thread);
    }
    workgroupBarrier();
    if counts != 0u {
        let place = island_places[thread];
        let contacts = place.y / PLACES;
        atomicStore(&published_atomic[word_at(body, BODIES_WORD)], place.y % PLACES + PLACES * 2u * contacts);
        atomicStore(&published_atomic[word_at(body, CONTACTS_WORD)], contacts);
        atomicAdd(&published_atomic[word_at(body, TAG_WORD)], REFINEMENTS * (place.x + 1u));
    }
}

// Chooses the refinement of the island that has this root, if any. Returns its entry of `island_counts`.
fn measure_island(body: u32) -> u32 {
    let size = vec2u(word_of(body, BODIES_WORD), word_of(body, CONTACTS_WORD));
    if size.x == 0u {
        return 0u;
    }
    let own = island_refinement(body);
    atomicStore(&published_atomic[word_at(body, TAG_WORD)], own);
    if size.x > BATCH_BODIES || size.y > BATCH_CONTACTS {
        if atomicLoad(&counters_atomic[PASSES_COUNTER]) <= own {
            atomicMax(&counters_atomic[PASSES_COUNTER], own + 1u);
        }
        return 0u;
    }
    return size.x + PLACES * (size.y + PLACES * own);
}

// Next-fit bin packing of the workgroup's small islands that have one refinement.
fn fill_batches(own: u32) {
    var batch = NONE;
    var used = vec2u();
    for (var i = 0u; i < SUM_THREADS; i++) {
        let counts = island_counts[i];
        if counts == 0u || counts / (PLACES * PLACES) != own {
            continue;
        }
        let size = vec2u(counts, counts / PLACES) % PLACES;
        if batch == NONE || any(used + size > vec2u(BATCH_BODIES, BATCH_CONTACTS)) {
            write_header(batch, used, own);
            batch = atomicAdd(&counters_atomic[BATCH_COUNTER], 1u);
            used = vec2u();
        }
        island_places[i] = vec2u(batch, used.x + PLACES * used.y);
        used += size;
    }
    write_header(batch, used, own);
}

fn write_header(batch: u32, used: vec2u, own: u32) {
    if batch != NONE {
        let at = header_at(batch);
        batches_mut[at] = atomicAdd(&counters_atomic[BATCHED_BODY_COUNTER], used.x);
        batches_mut[at + 1u] = params.moving_bodies + atomicAdd(&counters_atomic[BATCHED_CONTACT_COUNTER], used.y);
        batches_mut[at + 2u] = used.x + PLACES * (used.y + PLACES * own);
        batches_mut[at + 3u] = 0u;
    }
}

// Lists each body and contact in its batch, if it has one, and writes its tag. The first workgroups also sum the weights
// of a high-degree body each, which saves a dispatch.
@compute @workgroup_size(SUM_THREADS)
fn tag_islands(group: Group, @builtin(local_invocation_index) thread: u32) {
    total_high_degree(number_of(group), thread);
    let index = number_of(group) * SUM_THREADS + thread;
    if index < status.bodies {
        solver_bodies_mut[body_at(spans[index].body, MOVED + 1u)].w = f32(list_body(index));
    }
    if index < status.constraints {
        solved_mut[index].x += list_contact(index);
    }
}

fn list_body(index: u32) -> u32 {
    let span = spans[index];
    let root = root_of(span.body);
    let tag = word_of(root, TAG_WORD);
    if tag < REFINEMENTS {
        return tag;
    }
    let at = header_at(tag / REFINEMENTS - 1u);
    let degree = span.stop - span.start;
    let place = atomicAdd(&published_atomic[word_at(root, BODIES_WORD)], 1u + PLACES * degree);
    atomicStore(&batches_atomic[atomicLoad(&batches_atomic[at]) + place % PLACES], index);
    if atomicLoad(&batches_atomic[at + 3u]) < degree {
        atomicMax(&batches_atomic[at + 3u], degree);
    }
    let row_shift = (place / PLACES - span.start) % (2u * PLACES);
    return tag % REFINEMENTS + REFINEMENTS * (1u + place % PLACES + PLACES * row_shift);
}

fn list_contact(constraint: u32) -> u32 {
    let entry = solved_mut[constraint];
    let root = root_of(select(manifolds[entry.y].body_a, manifolds[entry.y].body_b, (entry.x & IS_B_DYNAMIC) != 0u));
    let tag = word_of(root, TAG_WORD);
    if tag < REFINEMENTS {
        return tag;
    }
    let first = atomicLoad(&batches_atomic[header_at(tag / REFINEMENTS - 1u) + 1u]);
    atomicStore(&batches_atomic[first + atomicAdd(&published_atomic[word_at(root, CONTACTS_WORD)], 1u)], constraint);
    return tag % REFINEMENTS + REFINEMENTS;
}
