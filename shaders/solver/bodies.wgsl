// The solver's working records, which live for one step. `src/cpu/solver/bodies.rs` is its twin.
//
// A record is a few quads. A tile of records keeps each quad of all of them together, so neighbouring threads read
// neighbouring memory. Quads that hold an index are stored as words: a device may flush a float with those bits.

fn quad_at(record: u32, quads: u32, quad: u32) -> u32 {
    return (record / TILE * quads + quad) * TILE + record % TILE;
}

fn tagged(v: vec3f, tag: u32) -> vec4u {
    return vec4u(bitcast<vec3u>(v), tag);
}

fn floats(quad: vec4u) -> vec4f {
    return bitcast<vec4f>(quad);
}

fn words(v: vec3f, w: f32) -> vec4u {
    return bitcast<vec4u>(vec4f(v, w));
}

// The quads of a mover. Each angular one follows its linear one.
// By axis, and then as if no axis were locked.
const INVERSE_MASS = 0u;
// The diagonal with the sum of the body's weights, and the entries off it with a word for `tops.wgsl`.
const INVERSE_INERTIA = 1u;
// The velocity that gravity and forces add in a substep, and the share that damping takes.
const DRIVE = 3u;
// With the substeps after which it was sound.
const VELOCITY = 5u;
// The displacement and turn since the step began.
const MOVED = 7u;
const_assert MOVED + 2u == BODY_QUADS;
// Only for a jointed body: its rotation since then, its principal axes as they were, and its inverse inertia on those
// with a one if it has a contact.
const TURN = 9u;
const AXES = 10u;
const PRINCIPAL = 11u;
// Only in a world with welds: its shift, and its carrier as a float, which has every slot exactly.
const CARRIER = 12u;
const_assert CARRIER + 1u == JOINTED_BODY_QUADS;

fn body_at(body: u32, quad: u32) -> u32 {
    return quad_at(body, params.body_quads, quad);
}

fn inverse_inertia_of(body: u32) -> Symmetric {
    return Symmetric(solver_bodies[body_at(body, INVERSE_INERTIA)].xyz, solver_bodies[body_at(body, INVERSE_INERTIA + 1u)].xyz);
}

fn rows_of(constraint: u32) -> vec2u {
    return vec2u(rows[2u * constraint], rows[2u * constraint + 1u]);
}

fn write_impulses(sides: vec2u, on_a: Spatial, on_b: Spatial) {
    if sides.x != NONE {
        body_impulses_mut[sides.x] = on_a;
    }
    if sides.y != NONE {
        body_impulses_mut[sides.y] = on_b;
    }
}

// Puts an impulse at the end of each arm, and a torque: on `b` as they are, and on `a` reversed.
fn apply_at(sides: vec2u, arm_a: vec3f, arm_b: vec3f, linear: vec3f, angular: vec3f) {
    let on_a = spatial(-linear, -(angular + cross(arm_a, linear)));
    write_impulses(sides, on_a, spatial(linear, angular + cross(arm_b, linear)));
}

// The ties sit out the passes that follow the substeps. Returns whether this constraint is a contact.
fn takes_part(constraint: u32) -> bool {
    if constraint >= status.constraints && constraint < status.constraints + status.edges {
        write_impulses(rows_of(constraint), Spatial(), Spatial());
    }
    return constraint < status.constraints;
}
