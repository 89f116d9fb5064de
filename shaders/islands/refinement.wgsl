// Gives each island its substeps. `src/state/refinement.rs` has the rule, and `src/cpu/islands/refinement.rs` the CPU version.
//
// All islands share the passes of the first substeps. Refined ones then go on in extra passes, which the other threads
// leave at once.

// The refinement of this thread's island. A kernel sets it before it calls `substep`.
var<private> refinement: u32;

// Adding to a float's exponent doubles it exactly.
const EXPONENT_UNIT = 1u << 23u;

fn substep() -> f32 {
    return bitcast<f32>(bitcast<u32>(params.substep) - refinement * EXPONENT_UNIT);
}

fn substeps_per_second() -> f32 {
    return bitcast<f32>(bitcast<u32>(params.substeps_per_second) + refinement * EXPONENT_UNIT);
}

// A solver pass's `argument` is its mode, plus `PASS_MODES` times the least refinement that takes part.
fn pass_mode() -> u32 {
    return argument % PASS_MODES;
}

// Sets `refinement`, and returns whether such an island takes part in this pass.
fn joins_pass(own: u32) -> bool {
    refinement = own;
    return own >= argument / PASS_MODES;
}

// The refinement that a contact needs, if the current one leaves it this `strain`.
fn refinement_for(strain: f32) -> u32 {
    const_assert MAX_REFINEMENT == 3u;
    let limits = MAX_STRAIN * vec3f(1.0, 4.0, 16.0) * select(vec3f(1.0), vec3f(STRAIN_HYSTERESIS), vec3u(0u, 1u, 2u) < vec3u(refinement));
    return dot(vec3u(vec3f(strain * f32(1u << (2u * refinement))) > limits), vec3u(1u));
}

// The two refinements in a manifold's state: the last, and the one that it needs.
fn refinements_in(state: u32) -> vec2u {
    return (vec2u(state) >> vec2u(LAST_REFINEMENT, NEEDED_REFINEMENT)) & vec2u(MAX_REFINEMENT);
}

// A manifold's state after a step that has left it this `strain`.
fn with_strain(state: u32, strain: f32) -> u32 {
    let before = refinements_in(state).y;
    let needed = max(refinement_for(strain), before - min(before, u32(status.steps % REFINEMENT_INTERVAL == 0u)));
    return (state & ~REFINEMENT_BITS) | (refinement << LAST_REFINEMENT) | (needed << NEEDED_REFINEMENT);
}

// Until the prepare phase, a body's words of `published` hold the fields of the CPU's `Needs`, and its island's root.
const CONTACT_WORDS = 0u;
const BODIES_WORD = 4u;
const LEAST_WORD = 5u;
const ROOT_WORD = 6u;

fn need_at(body: u32, word: u32) -> u32 {
    return 8u * body + word;
}

fn need_of(body: u32, word: u32) -> u32 {
    return atomicLoad(&published_atomic[need_at(body, word)]);
}

// Whether any island may need refining. If not, the islands are not found.
fn has_needs() -> bool {
    return params.min_substeps != 0u || status.is_strained != 0u;
}

@compute @workgroup_size(WORKGROUP)
fn clear_needs(thread: Thread) {
    if index_of(thread) < status.bodies && has_needs() {
        let body = moving_bodies[index_of(thread)];
        islands_mut[parent_at(body)] = body;
        published_mut[body] = Spatial();
    }
}

// A kinematic body joins an island through its joints, which read its pose in every substep.
@compute @workgroup_size(WORKGROUP)
fn link_islands(thread: Thread) {
    let constraint = index_of(thread);
    if constraint >= status.constraints + status.edges || !has_needs() || any(bodies_of(constraint) == vec2u(NONE)) {
        return;
    }
    let ends = bodies_of(constraint);
    let kinds = vec2u(bodies[ends.x].kind, bodies[ends.y].kind);
    if constraint < status.constraints {
        let needed = refinements_in(manifolds_mut[solved[constraint].y].state).y;
        if needed > 0u {
            atomicAdd(&published_atomic[need_at(select(ends.x, ends.y, kinds.y == DYNAMIC), CONTACT_WORDS + needed)], 1u);
        }
    }
    if all(kinds >= vec2u(select(KINEMATIC, DYNAMIC, constraint < status.constraints))) {
        join(ends);
    }
}

// Sums each island's needs at its root.
@compute @workgroup_size(WORKGROUP)
fn gather_needs(thread: Thread) {
    if index_of(thread) >= status.bodies || !has_needs() {
        return;
    }
    let body = spans[index_of(thread)].body;
    let root = root_of(body);
    atomicStore(&published_atomic[need_at(body, ROOT_WORD)], root);
    if spans[index_of(thread)].awake == 0u || bodies[body].kind != DYNAMIC {
        return;
    }
    atomicAdd(&published_atomic[need_at(root, BODIES_WORD)], 1u);
    let substeps = u32(params.time_step * params.substeps_per_second + 0.5);
    let least = dot(vec3u(substeps * vec3u(1u, 2u, 4u) < vec3u(bodies[body].min_substeps)), vec3u(1u));
    if least > 0u {
        atomicMax(&published_atomic[need_at(root, LEAST_WORD)], least);
    }
    for (var word = CONTACT_WORDS + 1u; word <= CONTACT_WORDS + MAX_REFINEMENT && root != body; word++) {
        if need_of(body, word) > 0u {
            atomicAdd(&published_atomic[need_at(root, word)], need_of(body, word));
        }
    }
}

fn island_refinement(body: u32) -> u32 {
    if !has_needs() {
        return 0u;
    }
    let root = need_of(body, ROOT_WORD);
    let counts = vec3u(need_of(root, CONTACT_WORDS + 1u), need_of(root, CONTACT_WORDS + 2u), need_of(root, CONTACT_WORDS + 3u));
    let strained = counts + vec3u(4u * (counts.y + 4u * counts.z), 4u * counts.z, 0u);
    let allowed = (max(need_of(root, BODIES_WORD), 1u) - 1u) / BODIES_PER_STRAINED;
    return min(max(dot(vec3u(strained > vec3u(allowed)), vec3u(1u)), need_of(root, LEAST_WORD)), params.max_refinement);
}

// Writes each body's refinement to its solver body, and each contact's to the lowest byte of its entry in `solved`. If the
// host has planned too few passes, the last capacity check stops the step.
@compute @workgroup_size(WORKGROUP)
fn refine_islands(thread: Thread) {
    let index = index_of(thread);
    if index < status.bodies && (has_needs() || params.refinement != 0u) {
        let body = spans[index].body;
        let own = island_refinement(body);
        // Sleep finds its own islands.
        islands_mut[parent_at(body)] = body;
        solver_bodies_mut[body_at(body, MOVED + 1u)].w = f32(min(own, params.refinement));
        if own > 0u && spans[index].awake != 0u {
            atomicMax(&counters_atomic[NEEDED_COUNTER], own);
            atomicAdd(&counters_atomic[NEEDED_COUNTER + own], 1u);
        }
    }
    if index < status.constraints && has_needs() && params.refinement != 0u {
        let pending = solved_mut[index].y;
        let ends = vec2u(manifolds[pending].body_a, manifolds[pending].body_b);
        solved_mut[index] += vec2u(min(island_refinement(select(ends.x, ends.y, bodies[ends.y].kind == DYNAMIC)), params.refinement), 0u);
    }
}

fn contact_refinement(constraint: u32) -> u32 {
    return solved[constraint].x % DIGITS;
}
