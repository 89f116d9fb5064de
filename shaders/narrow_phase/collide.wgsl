// Builds the manifolds that could not be kept. Each kind of pair has its own kernel, to limit code size and registers.
//
// A new manifold is *pending*: it is stored after the last step's manifolds, so that those keep their order and their
// warm-start forces until the step can no longer be replayed.
//
// Boxes and round shapes need one kernel each. The general routines are too large for that, in registers and for FXC,
// so they take three: `separate_*` finds the normal, `refine_normals` corrects it, and `clip_features` finds the
// points. In between, the contact waits in its pending manifold. These run first, to keep their manifolds contiguous.

@compute @workgroup_size(WORKGROUP)
fn separate_convex(thread: Thread) {
    separate_listed(CONVEX_PAIR, index_of(thread));
}

@compute @workgroup_size(WORKGROUP)
fn separate_triangles(thread: Thread) {
    separate_listed(TRIANGLE_PAIR, index_of(thread));
}

@compute @workgroup_size(WORKGROUP)
fn refine_normals(thread: Thread) {
    let pending = status.manifolds + index_of(thread);
    if !is_waiting(pending) {
        return;
    }
    let waiting = load_touch(pending);
    let placed_pair = advanced(place_pair(GENERAL_PAIR, waiting.candidate, extension_for(GENERAL_PAIR, waiting.candidate)), waiting.time);
    if placed_pair.senses {
        return;
    }
    var refined = Refined();
    if passes_by(placed_pair.a, placed_pair.b, placed_pair.reach) || !refine(placed_pair.a, placed_pair.b, placed_pair.tri, placed_pair.reach, &refined) {
        drop_candidate(waiting.candidate);
    }
    store_touch(pending, Waiting(waiting.candidate, waiting.time, refined));
}

@compute @workgroup_size(WORKGROUP)
fn clip_features(thread: Thread) {
    let pending = status.manifolds + index_of(thread);
    if !is_waiting(pending) {
        return;
    }
    let waiting = load_touch(pending);
    if unsorted_mut[waiting.candidate].x == NONE {
        return;
    }
    let placed_pair = advanced(place_pair(GENERAL_PAIR, waiting.candidate, extension_for(GENERAL_PAIR, waiting.candidate)), waiting.time);
    if placed_pair.senses || (clip(placed_pair.a, placed_pair.b, placed_pair.reach, waiting.refined) && deepest_gap() < placed_pair.reach.distance) {
        build(waiting.candidate, pending, landing_of(placed_pair));
    } else {
        drop_candidate(waiting.candidate);
    }
}

@compute @workgroup_size(WORKGROUP)
fn collide_boxes(thread: Thread) {
    collide_listed(BOX_PAIR, index_of(thread));
}

@compute @workgroup_size(WORKGROUP)
fn collide_round(thread: Thread) {
    collide_listed(ROUND_PAIR, index_of(thread));
}

// The candidate at this index in a kind's list, or `NONE` past the end.
fn listed_candidate(kind: u32, place: u32) -> u32 {
    if place >= min(atomicLoad(&builds_atomic[kind]), status.candidates) {
        return NONE;
    }
    return atomicLoad(&builds_atomic[build_at(kind, place)]);
}

fn collide_listed(kind: u32, place: u32) {
    kernel_shapes = shapes_in(kind);
    let candidate = listed_candidate(kind, place);
    if candidate == NONE {
        return;
    }
    let extension = extension_for(kind, candidate);
    var placed_pair = place_pair(kind, candidate, extension);
    if !meet(kind, &placed_pair) || (!placed_pair.senses && deepest_gap() >= placed_pair.reach.distance) {
        return;
    }
    // Reduce the points first: the shapes and all the points would not fit in registers during the near-miss test.
    let landing = landing_of(placed_pair);
    if placed_pair.reach.fast {
        let again = advanced(place_pair(kind, reloaded(candidate), extension), placed_pair.time);
        if passes_by(again.a, again.b, again.reach) {
            return;
        }
    }
    let pending = new_pending(candidate);
    if pending < params.manifold_capacity {
        build(candidate, pending, landing);
    }
}

fn separate_listed(kind: u32, place: u32) {
    kernel_shapes = shapes_in(kind);
    let candidate = listed_candidate(kind, place);
    if candidate == NONE {
        return;
    }
    var placed_pair = place_pair(kind, candidate, extension_for(kind, candidate));
    if !meet(kind, &placed_pair) {
        return;
    }
    let pending = new_pending(candidate);
    if pending < params.manifold_capacity {
        store_touch(pending, Waiting(candidate, placed_pair.time, Refined()));
    }
}

// Marks a candidate as touching, and allocates its pending manifold. `y` keeps the old manifold's index for `build`.
fn new_pending(candidate: u32) -> u32 {
    unsorted_mut[candidate].x = candidates[candidate].w;
    return status.manifolds + atomicAdd(&builds_atomic[PENDING_COUNT], 1u);
}

fn drop_candidate(candidate: u32) {
    unsorted_mut[candidate].x = NONE;
}

// The index has one barrier more than any other read of the pair, or the compiler would keep the pair in registers.
fn extension_for(kind: u32, candidate: u32) -> Extension {
    if kind == TRIANGLE_PAIR {
        return Extension();
    }
    return extension_of(candidates[reloaded(reloaded(reloaded(candidate)))].xy);
}

fn place_pair(kind: u32, candidate: u32, extension: Extension) -> PlacedPair {
    let key = candidates[candidate];
    let old = unsorted_mut[candidate].y;
    let pair = pair_of(key.xy);
    let matched = is_matched(old, pair, key.z);
    var loaded = vec3f();
    var gap = 0.0;
    if matched {
        gap = least_gap(manifolds_mut[old]);
        loaded = manifolds_mut[old].normal * f32(any(manifolds_mut[old].normal_forces != vec4f()));
    }
    return placed_pair_of(kind, after_half_step(pair, half_step_of(pair, any(loaded != vec3f()), gap)), key.z, matched, loaded, extension);
}

fn build(candidate: u32, pending: u32, landing: Landing) {
    let key = candidates[reloaded(candidate)];
    let old = unsorted_mut[candidate].y;
    let pair = pair_of(key.xy);
    let matched = is_matched(old, pair, key.z);
    var manifold = Manifold();
    if matched {
        manifold = manifolds_mut[old];
    }
    let has_load = any(manifold.normal_forces != vec4f());
    let half_step = half_step_of(pair, has_load, least_gap(manifold));
    let opened = dot(touch.normal, landing.passed + select(vec3f(), half_step.shift, half_step.applies));
    manifolds_mut[pending] = rebuilt(manifold, matched, after_half_step(pair, half_step), key.z, landing);
    // Reading these again keeps two whole manifolds and the pair from being in registers at once.
    let built = manifolds_mut[reloaded(pending)];
    let again = pair_of(candidates[reloaded(reloaded(candidate))].xy);
    // The manifold has no room for the residual, so its gaps are those at the rounded offset.
    let residual = dot(built.normal, rounded(again.offset - built.offset) + again.residual) + opened;
    manifolds_mut[pending].built_gaps = built.built_gaps - select(residual, 0.0, senses(again));
    if half_step.applies {
        manifolds_mut[pending].points = rewound(built, half_step);
    } else if has_load {
        manifolds_mut[pending].points[0] = led_tip(again, built, manifold.built_rotation_b);
    }
    if passes(again, built.normal, least_of(gaps_of(manifolds_mut[pending].points)), matched) {
        // As in `store_touch`, this manifold must wake nothing.
        manifolds_mut[pending].state = SENSOR;
        drop_candidate(candidate);
        return;
    }
    // If the pair had any manifold, one of them is at `old` or just before it.
    combine_materials(again, begun_at(old, again) | begun_at(old - 1u, again), pending);
    unsorted_mut[candidate].y = pending;
}

// The state that is passed from one general kernel to the next, along with `touch`.
struct Waiting {
    candidate: u32,
    time: f32,
    refined: Refined,
}

fn is_waiting(pending: u32) -> bool {
    let count = min(atomicLoad(&builds_atomic[PENDING_COUNT]), status.candidates);
    return pending < min(status.manifolds + count, params.manifold_capacity);
}

// Only `store_touch` and `load_touch` know how that state is packed into a manifold's fields.
fn store_touch(pending: u32, waiting: Waiting) {
    let refined = waiting.refined;
    manifolds_mut[pending].part = waiting.candidate;
    // A candidate that is dropped later leaves this manifold unbuilt, and it must wake nothing.
    manifolds_mut[pending].state = SENSOR;
    manifolds_mut[pending].points = array(
        vec4f(touch.normal, touch.separation),
        vec4f(touch_points[0].xyz, waiting.time),
        vec4f(refined.on_b, refined.overlap),
        vec4f(refined.allowed, f32(refined.needs_witness), f32(touch.on_face) + f32(touch.in_hollow)),
    );
}

fn load_touch(pending: u32) -> Waiting {
    let quads = manifolds_mut[pending].points;
    touch = Touch(quads[0].xyz, quads[0].w, 0u, quads[3].w > 0.0, quads[3].w > 1.0);
    touch_points[0] = quads[1];
    return Waiting(manifolds_mut[pending].part, quads[1].w, Refined(quads[2].xyz, quads[2].w, quads[3].xy, quads[3].z != 0.0));
}
