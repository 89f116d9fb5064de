// The per-substep rotation of jointed bodies and of tops. The CPU version,
// `src/cpu/solver/gyroscopic.rs`, gives the reasons.

// The last word of a solver body's inertia: each substep updates its rotation, or its rotation and its inertia.
const FOLLOWS = 1.0;
const TUMBLES = 2.0;
// The second, for a body with no joint.
const SPINS = 3.0;
// None of those: the body is a roller, and its `AXES` hold what `roller_of` gave.
const ROLLS = -1.0;

fn tumbles(body: Body) -> bool {
    return any(body.inverse_inertia != body.inverse_inertia.yzx) && (body.locks >> 3u) == 0u;
}

fn spins_fast(spin: vec3f) -> bool {
    return length(spin) * params.time_step > FAST_TURN;
}

fn median(v: vec3f) -> f32 {
    return max(min(v.x, v.y), min(max(v.x, v.y), v.z));
}

// Zero, but for the long axis of a rod: there, the fraction by which its moment is under the median one.
fn rod_axis(body: Body) -> vec3f {
    let ratios = median(body.inverse_inertia) / max(body.inverse_inertia, vec3f(TINY));
    return select(vec3f(), 1.0 - ratios, ratios < vec3f(ROD_RATIO));
}

// Whether a fast spin is about an axis of symmetry, as a top's is.
fn spins_as_top(body: Body, rotation: vec4f, spin: vec3f) -> bool {
    let inertia = smallest(body.inverse_inertia) / max(body.inverse_inertia, vec3f(TINY));
    let wobble = rotate(conjugate(compose(rotation, body.axes)), spin) * (inertia.yzx - inertia.zxy);
    return length(wobble) * params.time_step < MAX_WOBBLE && all(rod_axis(body) == vec3f());
}

// The body with its inertia raised to `MIN_INERTIA_RATIO`, if these counts of contacts and joint edges call for it.
fn with_min_inertia(own: Body, counts: vec2f) -> Body {
    var body = own;
    if counts.y > 0.0 && counts.x + counts.y > 1.0 && body.jointed == HAS_JOINT {
        body.inverse_inertia = min(body.inverse_inertia, vec3f(median(body.inverse_inertia) / MIN_INERTIA_RATIO));
    }
    return body;
}

// Initialises a body's rotation quads. Returns one of the four kinds, or zero for a body that needs none.
fn start_rotation(slot: u32, body: Body, rotation: vec4f, spin: vec3f, touches: bool) -> f32 {
    if body.jointed == 0u {
        if !(touches && spins_fast(spin) && tumbles(body)) {
            return 0.0;
        }
        let roller = roller_of(body, rotation, spin);
        if roller.w > 0.0 || !spins_as_top(body, rotation, spin) {
            solver_bodies_mut[body_at(slot, AXES)] = roller;
            return select(0.0, ROLLS, roller.w > 0.0);
        }
    }
    solver_bodies_mut[body_at(slot, TURN)] = IDENTITY;
    solver_bodies_mut[body_at(slot, AXES)] = compose(rotation, body.axes);
    solver_bodies_mut[body_at(slot, PRINCIPAL)] = vec4f(body.inverse_inertia, f32(touches));
    return select(select(FOLLOWS, TUMBLES, tumbles(body)), SPINS, body.jointed == 0u);
}

fn principal_axes(body: u32) -> mat3x3f {
    return axes_of(compose(solver_bodies_mut[body_at(body, TURN)], solver_bodies_mut[body_at(body, AXES)]));
}

// The gyroscopic change of the angular velocity in a substep, by the implicit midpoint rule. The constraints add `pushed`.
fn gyroscopic(body: u32, pushed: vec3f, is_free: bool) -> vec3f {
    let axes = principal_axes(body);
    let change = pushed + body_quad(body, DRIVE + 1u).xyz;
    let spin = (body_quad(body, VELOCITY + 1u).xyz + 0.5 * change) * axes;
    let inverse = solver_bodies_mut[body_at(body, PRINCIPAL)].xyz;
    let rates = (1.0 / inverse.yzx - 1.0 / inverse.zxy) * inverse * substep();
    let most = select(GYRO_SLICE, GYRO_SUBSTEP, is_free);
    let half_rates = rates * (0.5 * most / max(sqrt(square(spin) * square(rates)), most));
    var half = vec3f();
    for (var iteration = 0u; iteration < GYRO_ITERATIONS; iteration++) {
        let middle = spin + half;
        half = half_rates * (middle.yzx * middle.zxy);
    }
    return axes * (half + half);
}

// The inverse moments, reduced as a thin axis swings away, since contacts keep their initial effective masses.
fn stiffened(body: u32) -> vec3f {
    let inverse = solver_bodies_mut[body_at(body, PRINCIPAL)];
    let now = principal_axes(body);
    let start = axes_of(solver_bodies_mut[body_at(body, AXES)]);
    let swings = vec3f(square(cross(now[0], start[0])), square(cross(now[1], start[1])), square(cross(now[2], start[2])));
    return inverse.xyz / (1.0 + swings * max(inverse.xyz / median(inverse.xyz) - 1.0, vec3f()) * inverse.w);
}

// Rotates a body at its new angular velocity for a substep.
fn follow(body: u32, kind: f32) {
    let half = body_quad(body, VELOCITY + 1u).xyz * (0.5 * substep());
    let s = min(square(half), 1.0);
    let stretch = s * (s * (2.0 / 15.0) + 1.0 / 3.0) + 1.0;
    solver_bodies_mut[body_at(body, TURN)] = normalize(compose(vec4f(half * stretch, 1.0), solver_bodies_mut[body_at(body, TURN)]));
    if kind >= TUMBLES {
        let inertia = upper(spread_over(principal_axes(body), stiffened(body)));
        let share = body_quad(body, INVERSE_INERTIA).w;
        set_body_quad(body, INVERSE_INERTIA, vec4f(inertia.diagonal, share));
        set_body_quad(body, INVERSE_INERTIA + 1u, vec4f(inertia.off, kind));
    }
}
