// A contact constraint's records for one step. `src/cpu/constraints/contact/batch.rs` defines the frame and its parts.

// The quads of a constraint's state, which the substeps change.
const GAPS = 0u;
const IMPULSES = 1u;
// The true (not predicted) normal part of the velocity, and the total normal impulse of the step so far.
const NORMAL_VELOCITY = 2u;
// The friction impulses, and the steady impulse. Penalty contact has none, and keeps its damping there.
const FRICTION = 3u;
const_assert FRICTION + 1u == STATE_QUADS;

fn penalty_damping_in(friction_quad: vec4f) -> f32 {
    return friction_quad.w;
}

fn state_at(constraint: u32, quad: u32) -> u32 {
    return quad_at(constraint, STATE_QUADS, quad);
}

fn state_quad(constraint: u32, quad: u32) -> vec4f {
    if is_on_chip {
        return own_state[quad];
    }
    return contact_states_mut[state_at(constraint, quad)];
}

fn set_state_quad(constraint: u32, quad: u32, value: vec4f) {
    if is_on_chip {
        own_state[quad] = value;
    } else {
        contact_states_mut[state_at(constraint, quad)] = value;
    }
}

// The index in `contact_states` after the tables that have this many quads for each constraint.
fn after_quads(quads: u32) -> u32 {
    return (params.contact_capacity + TILE - 1u) / TILE * TILE * quads;
}

// The quads of a constraint's extras, which follow any turning records. Only a world with rolling friction, surface
// velocities, caps or penalty contact has them. The first holds the last three fields of `Frame`.
const FRAME_EXTRAS = 0u;
// The rolling friction impulse about each tangent. It is used only where `rolling_arm` is positive. In a world with
// caps, the cap on the normal impulse in a substep follows.
const ROLLING = 1u;
const_assert ROLLING + 1u == EXTRA_QUADS;

fn extra_at(constraint: u32, quad: u32) -> u32 {
    return after_quads(STATE_QUADS + TURNING_QUADS * params.turning_capacity) + quad_at(constraint, EXTRA_QUADS, quad);
}

// The part of a constraint that hardly changes in a step. Memory traffic costs more than arithmetic here, so the
// tangents and the points' coupling matrix are recomputed in each pass.
struct Frame {
    normal: vec3f,
    friction: f32,
    // The softness (CFM). In memory it has 16 bits, which are the top bytes of `bodies`.
    softness: f32,
    // The manifold's hidden depth, and what restarts have added to it, m. In memory its lowest eight bits hold flags.
    hidden_depth: f32,
    // `TURNS_WITH_A`, `TURNS_WITH_B` or zero.
    turns: u32,
    // Whether neither body's mass is infinite.
    both_move: bool,
    // From each body's centre of mass to the centre of the points.
    arm_a: vec3f,
    arm_b: vec3f,
    bodies: vec2u,
    // Each side's row in `body_impulses`, or `NONE`. In memory each is raised by one, and has the contact's tag below it.
    rows: vec2u,
    // The levers: point `i` separates at `normal_part · (1, first[i], second[i])`.
    first: vec4f,
    second: vec4f,
    // One for a point that is in use and can move, and zero otherwise.
    live: vec4f,
    // The inverse effective mass matrix of the normal part.
    normal_block: Symmetric,
    // A column for each velocity in the tangent part: its change per unit impulse in the normal part.
    normal_to_tangent: mat3x3f,
    // The tangents' 2 x 2 effective mass: entries 11, 12 and 22.
    slide_mass: vec3f,
    // The change of the twist velocity per unit impulse along each tangent, and the twist's effective mass.
    twist_terms: vec3f,
    // The surface (conveyor) velocity. This and the next two fields are rare, and are stored only with `EXTRAS_BIT`.
    surface: vec2f,
    rolling_arm: f32,
    // With penalty contact, the number of other manifolds of the pair, which share its stiffness.
    others: f32,
    // The fraction of its bodies' mass that the contacts in a hit hold in this pass. A bounce may take the rest as well.
    claimed: f32,
}

// The word that packs `hidden_depth`: a flag for each live point, a flag for extras, `turns`, `both_move`, and
// the float's upper bits.
const POINT_BITS = vec4u(1u, 2u, 4u, 8u);
const EXTRAS_BIT = 16u;
const TURNS_SHIFT = 2u;
const BOTH_MOVE_BIT = 128u;
const DEPTH_BITS = ~255u;
// `SOFTNESS` in memory. It has many factors, so that `MIN_SOFTNESS` is exact too.
const FULL_SOFTNESS = 60000.0;
const SLOT_BITS = 24u;
const_assert 6u * EXTRAS_BIT == TURNS << TURNS_SHIFT;
const_assert FRAME_QUADS == 11u;

fn store_frame(constraint: u32, frame: Frame) {
    let at = quad_at(constraint, FRAME_QUADS, 0u);
    let softness = u32(frame.softness * (FULL_SOFTNESS / SOFTNESS) + 0.5);
    let bodies = frame.bodies | (vec2u(softness, softness >> 8u) << vec2u(SLOT_BITS));
    let sides = (frame.rows + 1u) * CONTACT_TAGS + solved[constraint].x % CONTACT_TAGS;
    frames_mut[at] = words(frame.normal, frame.friction);
    frames_mut[at + TILE] = tagged(frame.arm_a, bodies.x);
    frames_mut[at + 2u * TILE] = tagged(frame.arm_b, bodies.y);
    frames_mut[at + 3u * TILE] = bitcast<vec4u>(frame.first);
    frames_mut[at + 4u * TILE] = bitcast<vec4u>(frame.second);
    frames_mut[at + 5u * TILE] = tagged(frame.normal_block.diagonal, sides.x);
    frames_mut[at + 6u * TILE] = tagged(frame.normal_block.off, sides.y);
    frames_mut[at + 7u * TILE] = words(frame.normal_to_tangent[0], frame.slide_mass.x);
    frames_mut[at + 8u * TILE] = words(frame.normal_to_tangent[1], frame.slide_mass.y);
    frames_mut[at + 9u * TILE] = words(frame.normal_to_tangent[2], frame.slide_mass.z);
    let extras = any(frame.surface != vec2f()) || frame.rolling_arm > 0.0 || frame.others > 0.0;
    let flags = dot(vec4u(frame.live), POINT_BITS) + u32(extras) * EXTRAS_BIT + (frame.turns << TURNS_SHIFT) + u32(frame.both_move) * BOTH_MOVE_BIT;
    frames_mut[at + 10u * TILE] = tagged(frame.twist_terms, (bitcast<u32>(frame.hidden_depth) & DEPTH_BITS) | flags);
    if extras {
        contact_states_mut[extra_at(constraint, FRAME_EXTRAS)] = vec4f(frame.surface, frame.rolling_arm, frame.others);
    }
}

fn frame_quad(constraint: u32, quad: u32) -> vec4u {
    if is_on_chip {
        return own_frame[quad];
    }
    return frames_mut[quad_at(constraint, FRAME_QUADS, quad)];
}

fn depth_and_flags_at(constraint: u32) -> u32 {
    return quad_at(constraint, FRAME_QUADS, 10u);
}

fn set_hidden_depth(constraint: u32, depth: f32) {
    let word = (bitcast<u32>(depth) & DEPTH_BITS) | (frame_quad(constraint, 10u).w & ~DEPTH_BITS);
    frames_mut[depth_and_flags_at(constraint)].w = word;
    own_frame[10].w = word;
}

// The body on one side of a constraint, or `NONE` unless it is dynamic.
fn dynamic_body_of(constraint: u32, side: u32) -> u32 {
    let body = frames[quad_at(constraint, FRAME_QUADS, 1u + side)].w % (1u << SLOT_BITS);
    return select(body, NONE, frames[quad_at(constraint, FRAME_QUADS, 5u + side)].w < CONTACT_TAGS);
}

fn contact_tag(constraint: u32) -> u32 {
    return frame_quad(constraint, 5u).w % CONTACT_TAGS;
}

// The inverse effective mass along the normal, at the centre of the points.
fn normal_mobility(constraint: u32) -> f32 {
    return floats(frames[quad_at(constraint, FRAME_QUADS, 5u)]).x;
}

fn turns_in(depth_and_flags: u32) -> u32 {
    return (depth_and_flags >> TURNS_SHIFT) & TURNS;
}

fn frame_of(constraint: u32) -> Frame {
    let normal = floats(frame_quad(constraint, 0u));
    let a = frame_quad(constraint, 1u);
    let b = frame_quad(constraint, 2u);
    let diagonal = frame_quad(constraint, 5u);
    let off = frame_quad(constraint, 6u);
    let tangent_block = mat3x4f(floats(frame_quad(constraint, 7u)), floats(frame_quad(constraint, 8u)), floats(frame_quad(constraint, 9u)));
    let twist = frame_quad(constraint, 10u);
    var extras = vec4f();
    if (twist.w & EXTRAS_BIT) != 0u {
        extras = contact_states_mut[extra_at(constraint, FRAME_EXTRAS)];
    }
    return Frame(
        normal.xyz,
        normal.w,
        f32((a.w >> SLOT_BITS) + ((b.w >> SLOT_BITS) << 8u)) * (SOFTNESS / FULL_SOFTNESS),
        bitcast<f32>(twist.w & DEPTH_BITS),
        turns_in(twist.w),
        (twist.w & BOTH_MOVE_BIT) != 0u,
        floats(a).xyz,
        floats(b).xyz,
        vec2u(a.w, b.w) % (1u << SLOT_BITS),
        vec2u(diagonal.w, off.w) / CONTACT_TAGS - 1u,
        floats(frame_quad(constraint, 3u)),
        floats(frame_quad(constraint, 4u)),
        vec4f((vec4u(twist.w) & POINT_BITS) != vec4u()),
        Symmetric(floats(diagonal).xyz, floats(off).xyz),
        mat3x3f(tangent_block[0].xyz, tangent_block[1].xyz, tangent_block[2].xyz),
        vec3f(tangent_block[0].w, tangent_block[1].w, tangent_block[2].w),
        floats(twist).xyz,
        extras.xy,
        extras.z,
        extras.w,
        0.0,
    );
}

// The length of `b`'s lever arm, up to `FULL_SIZE`. It stands for the size of the smaller collider.
fn short_arm(frame: Frame) -> f32 {
    return clamp(length(frame.arm_b), TINY, FULL_SIZE);
}

// The two tangents and the normal, with no branch and no singular direction (Duff and others, 2017).
fn contact_axes(normal: vec3f) -> mat3x3f {
    let side = side_of(normal.z);
    let lean = -normal.x / (side + normal.z);
    let tangent = vec3f(side * lean * normal.x + 1.0, side * lean * normal.y, -side * normal.x);
    return mat3x3f(tangent, cross(normal, tangent), normal);
}

// The velocities of a contact's two bodies, or the impulses on them.
struct Sides {
    a: Spatial,
    b: Spatial,
}

fn published_of(frame: Frame) -> Sides {
    return Sides(published[frame.bodies.x], published[frame.bodies.y]);
}

struct Relative {
    normal_part: vec3f,
    tangent_part: vec3f,
}

// The six relative velocities in the contact frame.
fn relative(frame: Frame, a: Spatial, b: Spatial) -> Relative {
    let axes = contact_axes(frame.normal);
    let linear = ((b.linear + cross(b.angular, frame.arm_b)) - (a.linear + cross(a.angular, frame.arm_a))) * axes;
    let angular = (b.angular - a.angular) * axes;
    return Relative(vec3f(linear.z, angular.xy), vec3f(linear.xy, angular.z));
}

// Each point's separating velocity.
fn rates_of(frame: Frame, normal_part: vec3f) -> vec4f {
    return normal_part.x + frame.first * normal_part.y + frame.second * normal_part.z;
}

// Sums the points' impulses into an impulse in the normal part.
fn total_of(frame: Frame, impulses: vec4f) -> vec3f {
    return vec3f(dot(impulses, vec4f(1.0)), dot(impulses, frame.first), dot(impulses, frame.second));
}

fn coupling_column(frame: Frame, i: u32) -> vec4f {
    return rates_of(frame, times(frame.normal_block, vec3f(1.0, frame.first[i], frame.second[i]))) * frame.live * frame.live[i];
}

// The points' inverse effective mass matrix `K`. A dropped or unused point has zeros.
fn coupling_of(frame: Frame) -> mat4x4f {
    return mat4x4f(coupling_column(frame, 0u), coupling_column(frame, 1u),
        coupling_column(frame, 2u), coupling_column(frame, 3u));
}

// `xᵀ·K·y`, for two sets of impulses at the points.
fn coupled(frame: Frame, x: vec4f, y: vec4f) -> f32 {
    return dot(total_of(frame, x), times(frame.normal_block, total_of(frame, y)));
}

fn diagonal_of(m: mat4x4f) -> vec4f {
    return vec4f(m[0].x, m[1].y, m[2].z, m[3].w);
}

// Converts impulses in the contact frame into a linear and an angular impulse on each body.
fn impulses_of(frame: Frame, normal_part: vec3f, tangent_part: vec3f) -> Sides {
    let axes = contact_axes(frame.normal);
    let linear = axes * vec3f(tangent_part.xy, normal_part.x);
    let angular = axes * vec3f(normal_part.yz, tangent_part.z);
    return Sides(spatial(-linear, -(angular + cross(frame.arm_a, linear))), spatial(linear, angular + cross(frame.arm_b, linear)));
}
