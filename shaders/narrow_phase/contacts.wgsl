// Updates each candidate's persistent manifold. The CPU version is `src/cpu/narrow_phase/mod.rs`.
//
// One cheap kernel updates every manifold that can be kept, in place, which is safe to repeat in a replay. It lists the
// other candidates by kind of pair, for the kernels in `collide.wgsl`.

fn manifold_key(index: u32) -> vec2u {
    return vec2u(manifolds_mut[index].a, manifolds_mut[index].b);
}

// The order of manifolds: by `b`, then by `a`, then by part.
fn comes_before(key: vec3u, other: vec3u) -> bool {
    return key.y < other.y || (key.y == other.y && (key.x < other.x || (key.x == other.x && key.z < other.z)));
}

// Binary search for the index at which the last step's manifold with this key is, or would be.
fn find_manifold(key: vec3u) -> u32 {
    var span = vec2u(0u, status.manifolds);
    while span.x < span.y {
        let middle = middle_of(span);
        span = halved(span, comes_before(vec3u(manifold_key(middle), manifolds_mut[middle].part), key));
    }
    return span.x;
}

fn is_of_pair(index: u32, pair: Pair) -> bool {
    return index < status.manifolds && all(manifold_key(index) == vec2u(pair.a.slot, pair.b.slot));
}

// Whether a manifold of the last step belongs to this candidate, and its warm-start forces are still valid.
fn is_matched(index: u32, pair: Pair, part: u32) -> bool {
    // Test the state last, since another thread may be writing the state of any other manifold.
    return is_of_pair(index, pair) && manifolds_mut[index].part == part && is_current(manifolds_mut[index].state, pair.a.collider, pair.b.collider);
}

// The `BEGIN_REPORTED` flag of an old manifold, if it is this pair's. All of a pair's manifolds agree on that flag.
fn begun_at(index: u32, pair: Pair) -> u32 {
    if !is_of_pair(index, pair) {
        return 0u;
    }
    let state = manifolds_mut[index].state;
    return select(0u, state & BEGIN_REPORTED, (state ^ state_of(pair.a.collider, pair.b.collider)) < REPLACEMENT * REVISION_UNIT);
}

fn build_at(kind: u32, index: u32) -> u32 {
    return BUILD_COUNTS + kind / 2u * params.pair_capacity + place_from_end(index, params.pair_capacity, kind % 2u == 1u);
}

@compute @workgroup_size(WORKGROUP)
fn keep_manifolds(thread: Thread) {
    let index = index_of(thread);
    if index >= status.candidates {
        return;
    }
    let candidate = candidates[index];
    let pair = pair_of(candidate.xy);
    let old = find_manifold(candidate.xyz);
    // A pair with no active body keeps its manifolds unchanged.
    var touches = is_matched(old, pair, candidate.z);
    if pair.is_active && candidate.z != NONE {
        let kind = kind_of_pair(pair.a.collider.shape, pair.b.collider.shape);
        touches = touches && keep(pair, kind, old);
        if !touches {
            atomicStore(&builds_atomic[build_at(kind, atomicAdd(&builds_atomic[kind], 1u))], index);
        }
    }
    // A stable sort on the first word brings the touching candidates to the front.
    unsorted_mut[index] = vec2u(select(NONE, candidate.w, touches), old);
}
