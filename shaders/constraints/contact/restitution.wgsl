// Energetic restitution. The CPU version, `src/cpu/constraints/contact/restitution.rs`, gives the reasons.

// The quads of a constraint's hit, which follow any extras. Only a world with restitution has them.
// Each point's summed impulse from the contact solve. All zero if there is no hit.
const COMPRESSION = 0u;
// The energy that is still to be returned; the last bounce impulse, as a multiple of `COMPRESSION`; the restitution; and
// one where the bounce waits for the end of the step, or minus one for a link, whose bounce is left to the substeps.
const ENERGY = 1u;
// The fraction of each body's mass that mass splitting gives this contact, and the true sliding velocity.
const SHARES = 2u;
const_assert SHARES + 1u == HIT_QUADS;

fn hit_at(constraint: u32, quad: u32) -> u32 {
    let earlier = STATE_QUADS + TURNING_QUADS * params.turning_capacity + EXTRA_QUADS * params.extras_capacity;
    return after_quads(earlier) + quad_at(constraint, HIT_QUADS, quad);
}

fn prepare_hit(constraint: u32, frame: Frame, restitution: f32, energy: f32, parts: f32) {
    let masses = vec2f(solver_bodies[body_at(frame.bodies.x, INVERSE_MASS)].w, solver_bodies[body_at(frame.bodies.y, INVERSE_MASS)].w);
    let weights = vec2f(solver_bodies[body_at(frame.bodies.x, INVERSE_INERTIA)].w, solver_bodies[body_at(frame.bodies.y, INVERSE_INERTIA)].w);
    // A static body's slot may still hold the mass of a dynamic one.
    let own = select(masses, vec2f(), frame.rows == vec2u(NONE));
    let shares = select(vec2f(), own / max((own.x + own.y) * parts * weights, vec2f(TINY)), own > vec2f());
    // A hit from the last step goes on at the deepest point, from an impulse that is too small to skew what follows.
    let seed = MIN_BOUNCE_GAIN * sqrt(energy) / sqrt(max(own.x + own.y, TINY));
    contact_states_mut[hit_at(constraint, COMPRESSION)] = vec4f(select(0.0, seed, restitution > 0.0), 0.0, 0.0, 0.0);
    let links = vec2f(solver_bodies[body_at(frame.bodies.x, MOVED)].w, solver_bodies[body_at(frame.bodies.y, MOVED)].w);
    let waits = select(f32(min(own.x, own.y) == 0.0 && frame.turns == 0u), -1.0, dot(links, own) > 0.0);
    contact_states_mut[hit_at(constraint, ENERGY)] = vec4f(energy, 0.0, restitution, waits);
    contact_states_mut[hit_at(constraint, SHARES)] = vec4f(shares, 0.0, 0.0);
}

// The gain in a hit's energy from impulses under which the separating velocities go from `before` to `after`.
fn energy_gain(restitution: f32, impulses: vec4f, before: vec4f, after: vec4f) -> f32 {
    let ends = vec2f(dot(impulses, before), dot(impulses, after));
    let low = min(min(ends.x, ends.y), 0.0);
    let high = max(ends.x, ends.y);
    let work = 0.5 * (ends.x + ends.y);
    return (restitution * restitution - 1.0) * select(-work, 0.5 * low * (low / max(high - low, TINY)), high > 0.0) - work;
}

// Accounts for the last pass, in which the contact solve gave the impulses `solved`. Returns that pass's bounce impulse,
// or a negative number unless the contact returns its energy in the substeps.
fn measure_hit(constraint: u32, solved: vec4f, before: vec4f, after: vec4f) -> f32 {
    let compression = contact_states_mut[hit_at(constraint, COMPRESSION)];
    if all(compression == vec4f()) {
        return -1.0;
    }
    let hit = contact_states_mut[hit_at(constraint, ENERGY)];
    contact_states_mut[hit_at(constraint, ENERGY)].x = hit.x + energy_gain(hit.z, solved + compression * hit.y, before, after);
    return select(-1.0, dot(compression, vec4f(abs(hit.y))), hit.w <= 0.0);
}

// Takes any positive work of the last pass's friction out of a hit's energy. The slip moves by `part` of the way to `velocity`.
fn measure_friction(constraint: u32, impulse: vec2f, velocity: vec2f, part: f32) {
    let before = contact_states_mut[hit_at(constraint, SHARES)];
    let change = (velocity - before.zw) * part;
    contact_states_mut[hit_at(constraint, SHARES)] = vec4f(before.xy, before.zw + change);
    if any(contact_states_mut[hit_at(constraint, COMPRESSION)] != vec4f()) {
        let hit = contact_states_mut[hit_at(constraint, ENERGY)];
        contact_states_mut[hit_at(constraint, ENERGY)].x = hit.x - hit.z * hit.z * max(dot(impulse, before.zw + 0.5 * change), 0.0);
    }
}

fn with_claims(unclaimed: Frame, velocities: Sides) -> Frame {
    let claims = select(vec2f(velocities.a.weight, velocities.b.weight), vec2f(), unclaimed.rows == vec2u(NONE));
    var frame = unclaimed;
    frame.claimed = max(claims.x, claims.y);
    return frame;
}

// The multiple of `compression` that returns `energy`, from these separating velocities. If the contact `touches`, it
// also stops what still closes. If it has returned too much, it takes that back.
fn bounce_of(frame: Frame, compression: vec4f, restitution: f32, energy: f32, rates: vec4f, touches: bool) -> f32 {
    let total = max(dot(compression, vec4f(1.0)), TINY);
    let mobility = coupled(frame, compression / total, compression / total) * frame.claimed;
    let rate = dot(compression / total, rates);
    let start = select(max(rate, 0.0), rate, touches);
    let kept = select(start, start * restitution, start < 0.0);
    let end_squared = kept * kept + 2.0 * mobility * energy;
    let change = sqrt(max(end_squared, 0.0)) - start;
    let is_due = (end_squared > 0.0 || start > 0.0) && abs(change) > abs(rate) * MIN_BOUNCE_GAIN;
    return select(0.0, max(change / max(mobility, TINY) / total, -1.0), is_due && mobility > 0.0);
}

// Stores a hit, or ends it if it returns nothing and is not `unfinished`. Returns the shares of the mass that it claims.
fn store_hit(constraint: u32, compression: vec4f, hit: vec4f, unfinished: bool) -> vec2f {
    let goes_on = unfinished || hit.y != 0.0;
    contact_states_mut[hit_at(constraint, COMPRESSION)] = select(vec4f(), compression, goes_on);
    contact_states_mut[hit_at(constraint, ENERGY)] = vec4f(select(0.0, hit.x, goes_on), hit.yzw);
    return select(vec2f(), contact_states_mut[hit_at(constraint, SHARES)].xy, goes_on);
}

// A substep's bounce impulses. The impulses `solved` take the separating velocities from `opening` to `rates`. Only a
// hit that has claimed its mass in the last substep `returns` energy.
fn bounce_in_substep(constraint: u32, frame: Frame, old: vec4f, solved: vec4f, opening: vec4f, rates: vec4f, returns: bool, claims: ptr<function, vec2f>) -> vec4f {
    let load = dot(solved, vec4f(1.0));
    let closing = -dot(solved, opening);
    let before = contact_states_mut[hit_at(constraint, COMPRESSION)];
    var hit = contact_states_mut[hit_at(constraint, ENERGY)];
    let has_begun = any(before != vec4f());
    let is_fast = closing > load * params.min_bounce_speed;
    // A hit with a far heavier body or a load behind it is plastic.
    if !has_begun && !(is_fast && hit.z > 0.0 && coupled(frame, old, solved) <= closing * MAX_BACKING) {
        return vec4f();
    }
    let if_free = coupled(frame, before, before) * frame.claimed * hit.z * hit.z * 0.5;
    let is_backed = is_fast && !returns && if_free > max(hit.x, 0.0) * MAX_BACKING;
    hit.y = 0.0;
    if returns {
        let after = opening + (rates - opening) * frame.claimed;
        hit.y = bounce_of(frame, before + solved, hit.z, hit.x + energy_gain(hit.z, solved, opening, after), after, load > 0.0);
    }
    *claims = store_hit(constraint, before + solved, hit, !is_backed && (!returns || closing > 0.0));
    return (before + solved) * hit.y;
}

// The `bounce` phase: returns the energy that the substeps have left in the contacts. `argument` numbers its passes.
@compute @workgroup_size(WORKGROUP)
fn restitution_pass(thread: Thread) {
    let constraint = index_of(thread);
    if !takes_part(constraint) {
        return;
    }
    var compression = contact_states_mut[hit_at(constraint, COMPRESSION)];
    if all(compression == vec4f()) {
        write_impulses(rows_of(constraint), Spatial(), Spatial());
        return;
    }
    refinement = contact_tag(constraint) % REFINEMENTS;
    var frame = frame_now(constraint);
    frame = with_claims(frame, published_of(frame));
    let seen = velocities_in(constraint, frame, published_of(frame));
    let now = relative(frame, seen.a, seen.b);
    let normal_part = now.normal_part;
    if argument == 0u {
        measure_friction(constraint, contact_states_mut[state_at(constraint, FRICTION)].xy, now.tangent_part.xy + frame.surface, 1.0);
    }
    let rates = rates_of(frame, normal_part);
    let before = contact_states_mut[state_at(constraint, NORMAL_VELOCITY)];
    let last = contact_states_mut[state_at(constraint, IMPULSES)];
    _ = measure_hit(constraint, select(vec4f(), last, argument == 0u), rates_of(frame, before.xyz), rates);
    var hit = contact_states_mut[hit_at(constraint, ENERGY)];
    if argument == 0u {
        // A hit that has only just begun may so far be on one corner, so it gets the next substep's impulses too.
        var next = rates;
        compression += solve_points(frame, max(contact_states_mut[state_at(constraint, GAPS)] + rates * substep(), vec4f()), vec4f(), &next);
    }
    hit.y = bounce_of(frame, compression, hit.z, hit.x, rates, any(last != vec4f()));
    // A hit that runs through many bodies may need more passes. It goes on in the next step, as a link's does at once.
    let shape = compression / dot(compression, vec4f(1.0));
    // A link that still closes has yet to give up most of its articulation's energy.
    let is_much = 2.0 * hit.x * coupled(frame, shape, shape) > params.min_bounce_speed * params.min_bounce_speed || (hit.w < 0.0 && hit.x > 0.0 && dot(shape, rates) < 0.0);
    let steady = contact_states_mut[state_at(constraint, FRICTION)].w;
    if f32(argument + 1u == RESTITUTION_PASSES) > hit.w && is_much && dot(compression, vec4f(hit.y)) > steady {
        contact_states_mut[state_at(constraint, FRICTION)].w = hit.x * -substep();
        hit.y = 0.0;
    }
    let total = total_of(frame, compression * hit.y);
    contact_states_mut[state_at(constraint, NORMAL_VELOCITY)] = vec4f(normal_part, before.w + total.x);
    let applied = impulses_in_world(constraint, frame, 0.0, total, vec3f(), store_hit(constraint, compression, hit, false));
    write_impulses(frame.rows, applied.a, applied.b);
}
