// The path joints' hooks for the generated kernels. CPU version: `src/cpu/constraints/path/mod.rs`.

// The part of the slot's old cache that is still valid for its path.
fn path_cache_of(slot: u32) -> PathCache {
    let kept = path_caches[slot];
    let is_own = kept.generation == paths[slot].generation;
    if is_own && kept.revision == paths[slot].revision {
        return kept;
    }
    var fresh = PathCache();
    fresh.distance = select(paths[slot].start, kept.distance, is_own);
    fresh.generation = paths[slot].generation;
    fresh.revision = paths[slot].revision;
    return fresh;
}

// The joint that a path is on wakes the same bodies.
fn path_wake(slot: u32) {}

fn path_list(slot: u32) {
    let ends = select(vec2u(NONE), vec2u(paths[slot].body_a, paths[slot].body_b), paths[slot].generation != 0u && holds(paths[slot].joint));
    list_edge(path_edge(slot), ends, paths[slot].speed != 0.0 && paths[slot].max_force > 0.0);
}

@compute @workgroup_size(WORKGROUP)
fn prepare_paths(thread: Thread) {
    let slot = index_of(thread);
    if !is_path(slot) {
        return;
    }
    var own = PathRows();
    own.rows = edge_rows(path_edge(slot));
    if any(own.rows != vec2u(NONE)) {
        let path = paths[slot];
        let a = edge_end(path.body_a, own.rows.x);
        let b = edge_end(path.body_b, own.rows.y);
        refinement = max(a.refinement, b.refinement);
        own.refinement = refinement;
        let splits = splits_of(a, b);
        let anchor_a = rotate(a.pose.rotation, path.anchor_a);
        let anchor_b = rotate(b.pose.rotation, path.anchor_b);
        let cache = path_cache_of(slot);
        own.a = RowEnd(anchor_a - a.center, a.carrier, compose(a.pose.rotation, path.frame_a), a.mass.xyz * splits.x, splits.x);
        own.b = RowEnd(anchor_b - b.center, b.carrier, compose(b.pose.rotation, path.frame_b), b.mass.xyz * splits.y, splits.y);
        own.gap = span_between(a.pose, anchor_a, b.pose, anchor_b);
        own.distance = cache.distance;
        own.impulses = array(cache.loads[0] * substep(), cache.loads[1] * substep());
        own.floor = select(0.0, dot(vec2f(a.mass.w, b.mass.w), splits), (a.locks | b.locks) != 0u);
    }
    path_rows_mut[slot] = own;
}

fn path_cache(slot: u32) {
    var cache = path_cache_of(slot);
    if any(path_rows[slot].rows != vec2u(NONE)) {
        refinement = path_rows[slot].refinement;
        cache.loads = array(sanitize(path_rows[slot].impulses[0] / substep()), sanitize(path_rows[slot].impulses[1] / substep()));
        cache.force = sanitize(vec4f(path_rows[slot].total / params.time_step, 0.0)).xyz;
        cache.torque = sanitize(vec4f(path_rows[slot].total_turn / params.time_step, 0.0)).xyz;
        cache.distance = path_rows[slot].distance;
    }
    pending_path_caches_mut[slot] = cache;
}

fn path_force(slot: u32) {
    let load = Six(path_rows[slot].total, path_rows[slot].total_turn) * (1.0 / params.time_step);
    write_edge_force(path_edge(slot), path_rows[slot].a.arm + path_rows[slot].gap, path_rows[slot].b.arm, load);
}

fn path_store(slot: u32) {
    path_caches_mut[slot] = pending_path_caches[slot];
}
