// The rotation of fast rollers. The CPU version, `src/cpu/solver/rollers.rs`, gives the reasons.

// A fast body's axis, and its moment about that over its moment across. Zero unless that is a level axis of symmetry.
fn roller_of(body: Body, rotation: vec4f, spin: vec3f) -> vec4f {
    let axes = compose(rotation, body.axes);
    let turn = abs(rotate(conjugate(axes), spin * params.time_step));
    let own = unit_axis(best_axis(turn, 0.0));
    let axis = rotate(axes, own);
    let across = vec2f(dot(body.inverse_inertia.yzx, own), dot(body.inverse_inertia.zxy, own));
    let wobble = turn * mix(vec3f(1.0), vec3f((across.x - across.y) / (across.x + across.y)), own);
    let is_level = abs(dot(axis, params.gravity)) <= HEAD_ON * length(params.gravity);
    let ratio = 0.5 * (across.x + across.y) / dot(body.inverse_inertia, own);
    return select(vec4f(), vec4f(axis, ratio), is_level && length(wobble) < MAX_WOBBLE);
}

// The change of a roller's angular velocity in a substep, by the implicit midpoint rule. The constraints add `pushed`.
fn nutation(body: u32, pushed: vec3f) -> vec3f {
    let roller = solver_bodies_mut[body_at(body, AXES)];
    let change = pushed + body_quad(body, DRIVE + 1u).xyz;
    let spin = body_quad(body, VELOCITY + 1u).xyz + 0.5 * change;
    let half = roller.xyz * (dot(spin, roller.xyz) * roller.w * (0.5 * substep()));
    let across = cross(half, spin);
    return (across + cross(half, across)) * (2.0 / (square(half) + 1.0));
}
