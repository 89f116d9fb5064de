// Helpers for every kernel. The constants, records and bindings are generated from Rust: see `src/gpu/source.rs`.

const IDENTITY = vec4f(0.0, 0.0, 0.0, 1.0);
const AXES_OF_WORLD = mat3x3f(1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0);

struct Thread {
    @builtin(global_invocation_id) id: vec3u,
    @builtin(num_workgroups) groups: vec3u,
}

// A large dispatch has several rows of workgroups, as one dimension holds only 65,535.
fn index_of(thread: Thread) -> u32 {
    return thread.id.y * thread.groups.x * WORKGROUP + thread.id.x;
}

// This omits the thread's index: Tint treats a struct as uniform only if all its fields are.
struct Group {
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) groups: vec3u,
}

fn number_of(group: Group) -> u32 {
    return group.id.y * group.groups.x + group.id.x;
}

// An item's index in an array that two lists share: one fills it from the front, and the other from the back.
fn place_from_end(index: u32, capacity: u32, from_back: bool) -> u32 {
    return select(index, capacity - 1u - index, from_back);
}

fn has_feature(flag: u32) -> bool {
    return (params.features & flag) != 0u;
}

// An optimisation barrier that returns its value. Metal's fast maths reassociates sums whatever their brackets, and
// would add a small offset to a large position before another position is subtracted from it.
fn rounded(value: vec3f) -> vec3f {
    return bitcast<vec3f>(bitcast<vec3u>(value) ^ vec3u(params.zero));
}

// An optimisation barrier for an index. The data at that index is loaded again, and so need not stay in registers.
fn reloaded(index: u32) -> u32 {
    return index + params.zero;
}

// The difference of two rotations, behind an optimisation barrier, since it is far smaller than either.
fn change_between(before: vec4f, after: vec4f) -> vec4f {
    return bitcast<vec4f>(bitcast<vec4u>(after - before) ^ vec4u(params.zero));
}

fn square(v: vec3f) -> f32 {
    return dot(v, v);
}

fn largest(v: vec3f) -> f32 {
    return max(v.x, max(v.y, v.z));
}

fn smallest(v: vec3f) -> f32 {
    return min(v.x, min(v.y, v.z));
}

// The sign of a value, but +1 for zero, on every back end.
fn side_of(value: f32) -> f32 {
    return select(1.0, -1.0, value < 0.0);
}

fn unit_axis(axis: u32) -> vec3f {
    return vec3f(vec3u(axis) == vec3u(0u, 1u, 2u));
}

// Scales a vector down until no component exceeds `bound`. Unlike a length, the largest component cannot overflow.
fn limit(v: vec3f, bound: f32) -> vec3f {
    let peak = largest(abs(v));
    return select(v, clamp(v * (bound / max(peak, bound)), vec3f(-bound), vec3f(bound)), peak > bound);
}

// Whether each float's magnitude is at most `bound`. A comparison with NaN cannot be trusted, so this tests the bits.
fn is_within(bits: vec4u, bound: f32) -> vec4<bool> {
    return (bits & vec4u(0x7fffffffu)) <= vec4u(bitcast<u32>(bound));
}

fn compose(a: vec4f, b: vec4f) -> vec4f {
    return vec4f(a.w * b.xyz + b.w * a.xyz + cross(a.xyz, b.xyz), a.w * b.w - dot(a.xyz, b.xyz));
}

fn conjugate(q: vec4f) -> vec4f {
    return vec4f(-q.xyz, q.w);
}

fn rotate(q: vec4f, v: vec3f) -> vec3f {
    return quaternion_rotate(q, v);
}

// The angle between two rotations, rad. It is accurate only for small angles.
fn turn_between(before: vec4f, after: vec4f) -> f32 {
    return 2.0 * length(compose(after, conjugate(before)).xyz);
}

fn axes_of(q: vec4f) -> mat3x3f {
    let twice = 2.0 * q.xyz;
    let x = q.x * twice;
    let y = q.y * twice;
    let z = q.z * twice;
    let w = q.w * twice;
    return mat3x3f(
        vec3f(1.0 - (y.y + z.z), x.y + w.z, x.z - w.y),
        vec3f(x.y - w.z, 1.0 - (x.x + z.z), y.z + w.x),
        vec3f(x.z + w.y, y.z - w.x, 1.0 - (x.x + y.y)),
    );
}

fn magnitudes(m: mat3x3f) -> mat3x3f {
    return mat3x3f(abs(m[0]), abs(m[1]), abs(m[2]));
}

// A symmetric matrix: its diagonal, and its entries yz, xz and xy.
struct Symmetric {
    diagonal: vec3f,
    off: vec3f,
}

fn times(m: Symmetric, v: vec3f) -> vec3f {
    return m.diagonal * v + m.off.zzy * v.yxx + m.off.yxx * v.zzy;
}

// The upper triangle of a matrix that is known to be symmetric.
fn upper(m: mat3x3f) -> Symmetric {
    return Symmetric(vec3f(m[0].x, m[1].y, m[2].z), vec3f(m[2].y, m[2].x, m[1].x));
}

fn full(m: Symmetric) -> mat3x3f {
    return mat3x3f(m.diagonal.x, m.off.z, m.off.y, m.off.z, m.diagonal.y, m.off.x, m.off.y, m.off.x, m.diagonal.z);
}

// The symmetric matrix with these eigenvectors and eigenvalues.
fn spread_over(axes: mat3x3f, values: vec3f) -> mat3x3f {
    return mat3x3f(axes[0] * values.x, axes[1] * values.y, axes[2] * values.z) * transpose(axes);
}

fn crossed(v: vec3f, m: mat3x3f) -> mat3x3f {
    return mat3x3f(cross(v, m[0]), cross(v, m[1]), cross(v, m[2]));
}

// A dynamic body's inertia tensor in world space, ignoring its axis locks.
fn world_inertia(body: Body, rotation: vec4f) -> mat3x3f {
    return spread_over(axes_of(compose(rotation, body.axes)), 1.0 / body.inverse_inertia);
}

// One along each world axis whose bit is not set, and zero along the others.
fn free_axes(locks: u32) -> vec3f {
    return vec3f((vec3u(locks) & vec3u(1u, 2u, 4u)) == vec3u(0u));
}

// The inverse inertia tensor in world space, with the axis locks applied.
fn world_inverse_inertia(body: Body, rotation: vec4f) -> Symmetric {
    var m = spread_over(axes_of(compose(rotation, body.axes)), body.inverse_inertia);
    let free = free_axes(body.locks >> 3u);
    if (body.locks >> 3u) != 0u {
        // A lock applies a reaction torque. Only zeroing its row would leave a tilted body too easy to rotate.
        for (var axis = 0u; axis < 3u; axis++) {
            let column = m * unit_axis(axis);
            if free[axis] == 0.0 && column[axis] > 0.0 {
                let ratio = column / column[axis];
                m -= mat3x3f(column * ratio.x, column * ratio.y, column * ratio.z);
            }
        }
    }
    return Symmetric(vec3f(m[0].x, m[1].y, m[2].z) * free, vec3f(m[1].z, m[0].z, m[0].y) * free.yxx * free.zzy);
}

// How far rotation moves a point at unit distance in one step: at most its circle's diameter.
fn turn_in_step(velocity: Velocity) -> f32 {
    return min(length(velocity.angular) * params.time_step, 2.0);
}

// A binary search narrows a span to the half after its middle, or to the half up to it.
fn middle_of(span: vec2u) -> u32 {
    return (span.x + span.y) / 2u;
}

fn halved(span: vec2u, after: bool) -> vec2u {
    return select(vec2u(span.x, middle_of(span)), vec2u(middle_of(span) + 1u, span.y), after);
}

// The value of `Velocity.rest` in a body that is active in the step that follows `steps` finished ones.
fn stamp(steps: u32) -> u32 {
    return (steps + 1u) % ASLEEP;
}

// A disabled body stores its fault's cause, negated, in its sleep timer. Only these two functions and `failed` know.
fn has_fault(velocity: Velocity) -> bool {
    return velocity.sleep_timer < 0.0;
}

fn fault_of(velocity: Velocity) -> u32 {
    return u32(max(-velocity.sleep_timer, 0.0));
}

fn is_disabled(body: u32) -> bool {
    return body != NONE && has_fault(velocities[body]);
}

fn spatial(linear: vec3f, angular: vec3f) -> Spatial {
    return Spatial(linear, 0.0, angular, 0.0);
}

// The axis with the highest score. A later axis must lead by `tolerance` to win.
fn best_axis(scores: vec3f, tolerance: f32) -> u32 {
    let best = u32(scores.y > scores.x + tolerance);
    return select(best, 2u, scores.z > scores[best] + tolerance);
}
