// The wake phase: wakes the islands that were touched, and lists the manifolds for the solver. The CPU version is
// `src/cpu/islands/wake.rs`.
//
// A wake request is the job's number, stored at the island's root, so requests never need clearing. The bodies are only
// marked awake in the finish phase, once the step can no longer be replayed.

fn request_wake(body_a: u32, body_b: u32) {
    let rests = vec2u(velocities[body_a].rest, velocities[body_b].rest);
    let most = max(rests.x, rests.y);
    if most >= ASLEEP && min(rests.x, rests.y) == stamp(status.steps) {
        atomicStore(&wake_requests_atomic[most - ASLEEP], params.job);
    }
}

// The last step's manifolds count as well as the pending ones, so that a body wakes when its support has gone.
@compute @workgroup_size(WORKGROUP)
fn request_wakes(thread: Thread) {
    let index = index_of(thread);
    wake_shared(index);
    if index < status.found_manifolds && status.running != 0u && (manifolds[index].state & SENSOR) == 0u {
        request_wake(manifolds[index].body_a, manifolds[index].body_b);
    }
}

fn is_awake(body: u32) -> bool {
    let rest = velocities[body].rest;
    return rest == stamp(status.steps) || (rest >= ASLEEP && wake_requests[rest % ASLEEP] == params.job);
}

// Binary search for the first contact of the pair with this index.
fn first_contact(pair: u32) -> u32 {
    var span = vec2u(0u, status.contacts);
    while span.x < span.y {
        span = halved(span, touching[middle_of(span)].pair % FLIPS < pair);
    }
    return span.x;
}

// The first word of an entry of `solved` is its tag, `DIGITS` times its pair's manifolds, `LANDING` times its
// `landing_refinement`, and these flags, which save bindings: side `b` is dynamic; side `a` or `b` is far the lighter; it is
// not solved and stands still; the bodies close fast enough for a hit.
const LANDING = IS_B_DYNAMIC / REFINEMENTS;
const IS_B_DYNAMIC = 1u << 26u;
const LIGHTER = vec2u(1u << 27u, 1u << 28u);
const STANDS = vec2u(1u << 29u, 1u << 30u);
const CLOSES = 1u << 31u;

fn stands(body: u32) -> bool {
    return (bodies[body].kind != DYNAMIC || !is_awake(body)) && !differs(velocities[body].linear, vec3f(), velocities[body].angular, vec3f());
}

// The number of manifolds in a constraint's pair. They share the pair's weight.
fn parts_of(constraint: u32) -> f32 {
    return f32(solved[constraint].x % LANDING / DIGITS);
}

fn tumbles_fast(body: u32) -> bool {
    return spins_fast(velocities[body].angular) && tumbles(bodies[body]);
}

@compute @workgroup_size(WORKGROUP)
fn list_constraints(thread: Thread) {
    let index = index_of(thread);
    if index >= status.contacts {
        return;
    }
    let pending = touching[index].pending;
    let moves = (manifolds[pending].state & SENSOR) == 0u && (is_awake(manifolds[pending].body_a) || is_awake(manifolds[pending].body_b));
    var parts = 1u;
    if has_feature(HAS_SURFACES) {
        parts = first_contact(touching[index].pair + 1u) - first_contact(touching[index].pair);
    }
    let ends = vec2u(manifolds[pending].body_a, manifolds[pending].body_b);
    let speed = dot(manifolds[pending].normal, velocities[ends.x].linear - velocities[ends.y].linear);
    let landing = landing_refinement(ends, manifolds[pending].normal, speed);
    let inverse_masses = body_refs_of(ends).inverse_masses;
    let is_lighter = inverse_masses > MIN_OBSTACLE_MASS * inverse_masses.yx;
    let flags = dot(LIGHTER, vec2u(is_lighter)) + dot(STANDS, vec2u(vec2(stands(ends.x), stands(ends.y))))
        + CLOSES * u32(speed > KEEP_SLIDE) + LANDING * landing + IS_B_DYNAMIC * u32(bodies[ends.y].kind == DYNAMIC);
    // A stable sort on the lowest byte brings the solved manifolds to the front.
    unsorted_mut[index] = vec2u(select(NONE, min(parts, LANDING / DIGITS - 1u) * DIGITS + flags, moves), pending);
    if moves && manifolds[pending].hidden_depth > 0.0 {
        atomicStore(&counters_atomic[HIDDEN_DEPTH_COUNTER], 1u);
    }
    if moves && refinements_in(manifolds[pending].state).y + landing > 0u {
        atomicStore(&counters_atomic[STRAIN_COUNTER], 1u);
    }
    if moves && params.turning_capacity == 0u {
        let spins = tumbles_fast(ends.x) || tumbles_fast(ends.y);
        if spins || (manifolds[pending].state & TURNS) != 0u {
            atomicStore(&counters_atomic[TURNING_COUNTER], 1u);
        }
    }
}
