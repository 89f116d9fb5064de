// Turns a contact's frame with the face that it lies on, in every substep. The CPU version,
// `src/cpu/constraints/contact/turning.rs`, gives the reasons.

// The quads of a constraint's turning record, which is used only where `Frame::turns` is set.
// The face's angular velocity as the step began, and the time since then.
const SPIN_AND_TIME = 0u;
// The displacement of `b` over the face, and how much of that the face's lever arm may follow.
const SLIDE = 1u;
// For how long the angular directions turn too.
const MAX_TIME = 2u;
const_assert MAX_TIME + 1u == TURNING_QUADS;

fn turning_at(constraint: u32, quad: u32) -> u32 {
    return after_quads(STATE_QUADS) + quad_at(constraint, TURNING_QUADS, quad);
}

@compute @workgroup_size(WORKGROUP)
fn prepare_turning(thread: Thread) {
    let constraint = index_of(thread);
    if constraint >= status.constraints || turns_in(frames_mut[depth_and_flags_at(constraint)].w) == 0u {
        return;
    }
    let frame = frame_of(constraint);
    let ends = vec2u(manifolds[solved[constraint].y].body_a, manifolds[solved[constraint].y].body_b);
    let centers = rotate(poses[ends.y].rotation, bodies[ends.y].center) - rotate(poses[ends.x].rotation, bodies[ends.x].center);
    let slide = offset_between(poses[ends.x], poses[ends.y]) + centers - manifolds[solved[constraint].y].offset;

    // The face's side comes first. A body with no row takes no impulse, and a static one's slot may be stale.
    let sides = select(frame.bodies, frame.bodies.yx, frame.turns == TURNS_WITH_B);
    let is_linked = select(frame.rows, frame.rows.yx, frame.turns == TURNS_WITH_B) != vec2u(NONE);
    let own = solver_bodies[body_at(sides.x, INVERSE_INERTIA)];
    let weights = select(vec2f(), vec2f(own.w, solver_bodies[body_at(sides.y, INVERSE_INERTIA)].w), is_linked);
    let linear = solver_bodies[body_at(sides.x, INVERSE_MASS)].w * (weights.x + weights.y);
    let angular = (own.x + own.y + own.z) * weights.x;
    let max_slide = select(NO_POINT, MAX_SLIDE * sqrt(linear / max(angular, TINY)), angular > TINY);
    let own_spin = published[sides.x].angular;
    let velocity = published[frame.bodies.y].linear - published[frame.bodies.x].linear;
    let travel = length(velocity - cross(own_spin, manifolds[solved[constraint].y].offset)) * params.time_step;
    let spin = own_spin * (max_slide / max(travel, max_slide));
    let times = select(vec2f(HUGE), vec2f(max_time_of(sides.x, spin), max_time_of(sides.y, spin)), is_linked);

    contact_states_mut[turning_at(constraint, SPIN_AND_TIME)] = vec4f(spin, 0.0);
    contact_states_mut[turning_at(constraint, SLIDE)] = vec4f(slide, max_slide);
    contact_states_mut[turning_at(constraint, MAX_TIME)] = vec4f(min(times.x, times.y));
    let start = relative(frame_now(constraint), published[frame.bodies.x], published[frame.bodies.y]);
    contact_states_mut[state_at(constraint, NORMAL_VELOCITY)] = vec4f(start.normal_part, 0.0);
}

// For how long a body's inverse inertia stays nearly the same in a frame with this spin, s.
fn max_time_of(body: u32, spin: vec3f) -> f32 {
    let diagonal = solver_bodies[body_at(body, INVERSE_INERTIA)].xyz;
    let trace = dot(diagonal, vec3f(1.0));
    let inverse = full(Symmetric(diagonal, solver_bodies[body_at(body, INVERSE_INERTIA + 1u)].xyz)) * (1.0 / max(trace, TINY));
    let turned = crossed(spin, inverse);
    let least = max(determinant(inverse), 0.0) / max(0.5 * (1.0 - sum_of_squares(inverse)), TINY);
    return select(HUGE, MAX_INERTIA_CHANGE * min(least, 1.0) / sqrt(sum_of_squares(turned + transpose(turned)) + TINY), trace > TINY);
}

fn sum_of_squares(m: mat3x3f) -> f32 {
    return square(m[0]) + square(m[1]) + square(m[2]);
}

fn followed(slide: vec4f) -> vec3f {
    return slide.xyz * min(slide.w / sqrt(square(slide.xyz) + TINY), 1.0);
}

// A constraint's frame with its lever arms as they are now.
fn frame_now(constraint: u32) -> Frame {
    var frame = frame_of(constraint);
    if frame.turns != 0u {
        let slide = followed(contact_states_mut[turning_at(constraint, SLIDE)]);
        frame.arm_a += select(slide, vec3f(), frame.turns == TURNS_WITH_B);
        frame.arm_b -= select(vec3f(), slide, frame.turns == TURNS_WITH_B);
    }
    return frame;
}

fn rotation_by(spin: vec3f, time: f32) -> vec4f {
    let half = spin * (0.5 * time);
    let s = square(half);
    return vec4f(half * (1.0 + s * (s * (1.0 / 120.0) - 1.0 / 6.0)), 1.0 + s * (s * (1.0 / 24.0) - 0.5));
}

// The rotation of the linear directions and of the angular ones, as they were `earlier` seconds ago.
fn frame_rotations(constraint: u32, earlier: f32) -> mat2x4f {
    let spin_and_time = contact_states_mut[turning_at(constraint, SPIN_AND_TIME)];
    let time = spin_and_time.w - earlier;
    let max_time = contact_states_mut[turning_at(constraint, MAX_TIME)].x;
    return mat2x4f(rotation_by(spin_and_time.xyz, time), rotation_by(spin_and_time.xyz, min(time, max_time)));
}

// The published velocities in the frame. Only the difference of the linear ones is right, which is all that counts.
fn velocities_in(constraint: u32, frame: Frame, velocities: Sides) -> Sides {
    var seen = velocities;
    if frame.turns != 0u {
        let rotations = frame_rotations(constraint, 0.0);
        seen.b.linear += turned_back(rotations[0], seen.b.linear - seen.a.linear);
        seen.a.angular += turned_back(rotations[1], seen.a.angular);
        seen.b.angular += turned_back(rotations[1], seen.b.angular);
    }
    return seen;
}

// Converts impulses in the frame as it was `earlier` seconds ago. They claim these shares of the bodies' mass.
fn impulses_in_world(constraint: u32, frame: Frame, earlier: f32, normal_part: vec3f, tangent_part: vec3f, claims: vec2f) -> Sides {
    var applied = impulses_of(frame, normal_part, tangent_part);
    applied.a.weight = claims.x;
    applied.b.weight = claims.y;
    if frame.turns != 0u {
        // The rotations are computed again, since the solve has no registers to spare for them.
        let rotations = frame_rotations(reloaded(constraint), earlier);
        applied.b.linear += turned_back(conjugate(rotations[0]), applied.b.linear);
        applied.a.linear = -applied.b.linear;
        applied.a.angular += turned_back(conjugate(rotations[1]), applied.a.angular);
        applied.b.angular += turned_back(conjugate(rotations[1]), applied.b.angular);
    }
    return applied;
}

// Moves a frame on by a substep. Returns the change that this makes to the relative velocities.
fn advance_frame(constraint: u32, frame: Frame, seen: Sides) -> Relative {
    if frame.turns == 0u {
        return Relative();
    }
    let spin_and_time = contact_states_mut[turning_at(constraint, SPIN_AND_TIME)];
    let spin = spin_and_time.xyz;
    let before = contact_states_mut[turning_at(constraint, SLIDE)];
    let travel = (seen.b.linear - seen.a.linear) * substep();
    let after = before + vec4f(travel + cross(0.5 * travel + frame.arm_a - frame.arm_b, spin * substep()), 0.0);
    contact_states_mut[turning_at(constraint, SPIN_AND_TIME)].w = spin_and_time.w + substep();
    contact_states_mut[turning_at(constraint, SLIDE)] = after;
    let turn = spin * clamp(contact_states_mut[turning_at(constraint, MAX_TIME)].x - spin_and_time.w, 0.0, substep());
    let linear = cross(travel + (followed(after) - followed(before)), spin);
    return relative(frame, spatial(vec3f(), cross(seen.a.angular, turn)), spatial(linear, cross(seen.b.angular, turn)));
}
