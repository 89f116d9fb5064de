// Gives each island its substeps. `src/state/refinement.rs` has the rule, and `src/cpu/islands/refinement.rs` the CPU version.
//
// The islands outside the batches share the passes of the first substeps. Refined ones then go on in extra passes, which
// the other threads leave at once.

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

// Whether any island takes part in this pass. The host plans passes that may turn out not to be needed.
fn is_pass_needed() -> bool {
    return counters[PASSES_COUNTER] > argument / PASS_MODES;
}

// Sets `refinement` from a body's or a constraint's tag, and returns whether it takes part in this pass.
fn joins_pass(tag: u32) -> bool {
    refinement = tag % REFINEMENTS;
    return tag < REFINEMENTS && tag >= argument / PASS_MODES;
}

// The refinement that a contact needs, if the current one leaves it this `strain`.
fn refinement_for(strain: f32) -> u32 {
    const_assert MAX_REFINEMENT == 3u;
    let limits = MAX_STRAIN * vec3f(1.0, 4.0, 16.0) * select(vec3f(1.0), vec3f(STRAIN_HYSTERESIS), vec3u(0u, 1u, 2u) < vec3u(refinement));
    return dot(vec3u(vec3f(strain * f32(1u << (2u * refinement))) > limits), vec3u(1u));
}

// The refinements in a manifold's state: the last, the needed and the least.
fn refinements_in(state: u32) -> vec3u {
    return (vec3u(state) >> vec3u(LAST_REFINEMENT, NEEDED_REFINEMENT, LEAST_REFINEMENT)) & vec3u(MAX_REFINEMENT);
}

// A manifold's state, once it has noted the refinements that this step's load needs.
fn state_with_strain(manifold: Manifold, mobility: f32) -> u32 {
    // A penalty spring's stiffness does not depend on the substep.
    let compliance = mobility * (f32(params.penalty_stiffness == 0.0) * substep() * substep() / BAUMGARTE);
    let inverse_thickness = max(bodies[manifold.body_a].inverse_thickness, bodies[manifold.body_b].inverse_thickness);
    let force = dot(manifold.normal_forces, vec4f(1.0));
    let steady = min(force, manifold.steady_force);
    // A bounce parts the bodies by itself, unless they have sunk in.
    let parts = manifold.restitution > 0.0 && manifold.hidden_depth <= LINEAR_SLOP * manifold.margin;
    let needed = refinement_for(compliance * select(force, steady, parts) * inverse_thickness);
    let inverse_masses = vec2f(bodies[manifold.body_a].inverse_mass, bodies[manifold.body_b].inverse_mass);
    let masses = vec2f(inverse_masses > vec2f()) / max(inverse_masses, vec2f(TINY));
    let depth = compliance * min(steady, MAX_CRUSHING_LOAD * max(masses.x, masses.y));
    let thinness = max(CRUSHING_THICKNESS * inverse_thickness, 1.0);
    let crushed = depth / CRUSHING_DEPTH * (thinness * thinness);
    let before = refinements_in(manifold.state).yz;
    let kept = before - min(before, vec2u(u32(status.steps % REFINEMENT_INTERVAL == 0u)));
    let needs = max(vec2u(needed, min(refinement_for(MAX_STRAIN * crushed), needed)), kept);
    return (manifold.state & ~REFINEMENT_BITS) | (refinement << LAST_REFINEMENT) | (needs.x << NEEDED_REFINEMENT) | (needs.y << LEAST_REFINEMENT);
}

// The refinement that this step needs, if the heavier body lands on the lighter at this closing speed.
fn landing_refinement(ends: vec2u, normal: vec3f, speed: f32) -> u32 {
    let inverse_masses = vec2f(bodies[ends.x].inverse_mass, bodies[ends.y].inverse_mass);
    let heavier = min(inverse_masses.x, inverse_masses.y);
    let own_speed = dot(normal, select(-velocities[ends.y].linear, velocities[ends.x].linear, inverse_masses.x == heavier));
    let rate = min(max(own_speed, 0.0), speed) * max(bodies[ends.x].inverse_thickness, bodies[ends.y].inverse_thickness);
    let travel = rate * params.time_step;
    if speed <= KEEP_SLIDE || params.penalty_stiffness != 0.0 || heavier == 0.0 || travel * travel <= MAX_STRAIN {
        return 0u;
    }
    let downwards = dot(normal, params.gravity) / max(length(params.gravity), TINY);
    let excess_mass = max((inverse_masses.y - inverse_masses.x) * downwards / heavier, 0.0);
    let depth = LANDING_DEPTH * rate * params.substep;
    return refinement_for(depth * depth * excess_mass);
}

// These words of a body in `published` hold the fields of the CPU's `Needs`. A contact that needs one doubling counts in
// the first of three.
const LEAST_WORD = 2u;
const STRAINED_WORDS = 4u;
const DYNAMIC_BODIES_WORD = 7u;

// Whether any island may need refining.
fn has_needs() -> bool {
    return has_feature(HAS_MIN_SUBSTEPS) || status.is_strained != 0u;
}

// Notes a contact's needs at one of its dynamic bodies.
fn note_needs(constraint: u32, body: u32) {
    if has_needs() {
        let needs = refinements_in(manifolds_mut[solved[constraint].y].state).yz;
        let needed = max(needs.x, solved[constraint].x / LANDING % REFINEMENTS);
        if needed > 0u {
            atomicAdd(&published_atomic[word_at(body, STRAINED_WORDS + needed - 1u)], 1u);
            atomicMax(&published_atomic[word_at(body, LEAST_WORD)], needs.y);
        }
    }
}

// Adds an awake body's needs to those at its island's root.
fn gather_needs(body: u32, root: u32) {
    if !has_needs() || bodies[body].kind != DYNAMIC {
        return;
    }
    atomicAdd(&published_atomic[word_at(root, DYNAMIC_BODIES_WORD)], 1u);
    let own = dot(vec3u(params.substeps * vec3u(1u, 2u, 4u) < vec3u(bodies[body].min_substeps)), vec3u(1u));
    let least = max(own, word_of(body, LEAST_WORD));
    if least > 0u {
        atomicMax(&published_atomic[word_at(root, LEAST_WORD)], least);
    }
    for (var word = STRAINED_WORDS; word < STRAINED_WORDS + MAX_REFINEMENT && root != body; word++) {
        if word_of(body, word) > 0u {
            atomicAdd(&published_atomic[word_at(root, word)], word_of(body, word));
        }
    }
}

fn island_refinement(root: u32) -> u32 {
    let words = vec3u(word_of(root, STRAINED_WORDS), word_of(root, STRAINED_WORDS + 1u), word_of(root, STRAINED_WORDS + 2u));
    let counts = min(words, vec3u(MAX_STRAINED));
    let strained = counts + vec3u(4u * (counts.y + 4u * counts.z), 4u * counts.z, 0u);
    let allowed = (max(word_of(root, DYNAMIC_BODIES_WORD), 1u) - 1u) / BODIES_PER_STRAINED;
    return min(max(dot(vec3u(strained > vec3u(allowed)), vec3u(1u)), word_of(root, LEAST_WORD)), params.max_refinement);
}

fn contact_refinement(constraint: u32) -> u32 {
    return solved[constraint].x % REFINEMENTS;
}

// Counts an awake body for the statistics.
fn count_awake(tag: u32) {
    atomicAdd(&counters_atomic[AWAKE_COUNTERS + tag % REFINEMENTS], 1u);
    if tag > 0u && tag < REFINEMENTS {
        atomicAdd(&counters_atomic[EXTRA_PASS_COUNTER], (1u << tag) - 1u);
    }
}
