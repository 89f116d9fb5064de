// The solver bodies, which live for one step. CPU version: `src/cpu/solver/bodies.rs`.
//
// A record is a few quads. A tile of records interleaves them quad by quad, so that memory accesses coalesce. Quads
// that hold an index are stored as integers, since a device may flush a float with those bits to zero.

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

// The quads of a solver body. Each angular quad follows its linear one.
// The inverse mass by axis, and then ignoring locked axes.
const INVERSE_MASS = 0u;
// Two quads: its diagonal and the sum of the splitting weights; its off-diagonal entries and a kind such as `FOLLOWS`.
const INVERSE_INERTIA = 1u;
// The velocity that gravity and forces add in a substep, and the fraction that damping removes.
const DRIVE = 3u;
// The velocity, and the number of substeps after which it passed `is_sound`.
const VELOCITY = 5u;
// The displacement and the summed rotation vector since the start of the step. Until the substeps, the first ends in a one for
// a link of an articulation. The second ends in the body's tag.
const MOVED = 7u;
const_assert MOVED + 2u == BODY_QUADS;
// For a jointed or fast-spinning body only: its rotation since the start of the step; its initial principal axes; and its inverse
// principal moments, with a one if it has a contact.
const TURN = 9u;
const AXES = 10u;
const PRINCIPAL = 11u;
// In a world with welds only: the offset within the weld group, and the group head's slot as an exact float.
const CARRIER = 12u;
const_assert CARRIER + 1u == JOINTED_BODY_QUADS;

fn body_at(body: u32, quad: u32) -> u32 {
    return quad_at(body, params.body_quads, quad);
}

// One of a body's first `BODY_QUADS`, during the substeps.
fn body_quad(body: u32, quad: u32) -> vec4f {
    if is_on_chip {
        return own_body[quad];
    }
    return solver_bodies_mut[body_at(body, quad)];
}

fn set_body_quad(body: u32, quad: u32, value: vec4f) {
    if is_on_chip {
        own_body[quad] = value;
    } else {
        solver_bodies_mut[body_at(body, quad)] = value;
    }
}

fn body_tag(body: u32) -> u32 {
    return u32(solver_bodies_mut[body_at(body, MOVED + 1u)].w);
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

// Returns whether a constraint is a contact. It zeroes a joint edge's impulses, which have no part after the substeps.
fn takes_part(constraint: u32) -> bool {
    if constraint >= status.constraints && constraint < status.constraints + status.edges {
        write_impulses(rows_of(constraint), Spatial(), Spatial());
    }
    return constraint < status.constraints;
}
