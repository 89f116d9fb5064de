// Caches the contact forces in the manifolds, and sorts those. CPU version: `src/cpu/constraints/contact/mod.rs`.

// A constraint's manifold, with the step's final forces.
fn with_forces(constraint: u32) -> Manifold {
    var manifold = manifolds_mut[solved[constraint].y];
    refinement = contact_refinement(constraint);
    let friction_impulse = sanitize(contact_states[state_at(constraint, FRICTION)] * substeps_per_second());
    let axes = contact_axes(manifold.normal);
    manifold.normal_forces = sanitize(contact_states[state_at(constraint, IMPULSES)] * substeps_per_second());
    // A merge may have given the manifold more points than it has.
    if any((gaps_of(manifold.points) == vec4f(NO_POINT)) & (manifold.normal_forces != vec4f())) {
        manifold.normal_forces = spread(manifold.normal_forces, manifold.points);
    }
    manifold.friction_force = axes * vec3f(friction_impulse.xy, 0.0);
    if (manifold.state & TURNS) != 0u {
        let spin_and_time = contact_states[turning_at(constraint, SPIN_AND_TIME)];
        let rotation = rotation_by(spin_and_time.xyz, spin_and_time.w);
        manifold.friction_force = sanitize(vec4f(rotate(rotation, manifold.friction_force), 0.0)).xyz;
    }
    manifold.steady_force = select(friction_impulse.w, dot(manifold.normal_forces, vec4f(1.0)), params.penalty_stiffness > 0.0);
    manifold.friction_torque = manifold.normal * friction_impulse.z;
    if manifold.rolling_arm > 0.0 {
        manifold.friction_torque += axes * vec3f(sanitize(contact_states[extra_at(constraint, ROLLING)] * substeps_per_second()).xy, 0.0);
    }
    manifold.impulse = max(sanitize(contact_states[state_at(constraint, NORMAL_VELOCITY)]).w, 0.0);
    return manifold;
}

fn write_contact_force(constraint: u32, manifold: Manifold) {
    // If an impact has left no force, the points count equally.
    let weights = select(manifold.normal_forces, vec4f(gaps_of(manifold.points) < vec4f(NO_POINT)), all(manifold.normal_forces == vec4f()));
    let arm = (columns(manifold.points) * weights).xyz / max(dot(weights, vec4f(1.0)), TINY);
    let load = Six(manifold.normal * (manifold.impulse / params.time_step) + manifold.friction_force, manifold.friction_torque);
    write_force(constraint, vec2u(manifold.body_a, manifold.body_b), mat2x3f(arm + manifold.offset, arm), load);
}

// Writes what events and welds need before the last capacity check. No step reads `impulse`, so a replay is safe.
@compute @workgroup_size(WORKGROUP)
fn write_contact_forces(thread: Thread) {
    let constraint = index_of(thread);
    if constraint >= status.constraints {
        return;
    }
    let manifold = with_forces(constraint);
    manifolds_mut[solved[constraint].y].impulse = manifold.impulse;
    if params.members != 0u {
        write_contact_force(constraint, manifold);
    }
}

@compute @workgroup_size(WORKGROUP)
fn cache_contacts(thread: Thread) {
    let constraint = index_of(thread);
    if constraint >= status.constraints {
        if status.hidden_depth != 0u {
            _ = takes_part(constraint);
        }
        return;
    }
    let manifold = with_forces(constraint);
    let pending = solved[constraint].y;
    let steady_force = manifolds_mut[pending].steady_force;
    manifolds_mut[pending].normal_forces = manifold.normal_forces;
    manifolds_mut[pending].friction_force = manifold.friction_force;
    manifolds_mut[pending].steady_force = manifold.steady_force;
    manifolds_mut[pending].friction_torque = manifold.friction_torque;
    manifolds_mut[pending].impulse = manifold.impulse;
    let state = state_with_strain(manifold, normal_mobility(constraint)) & ~TURNS;
    if state != manifold.state {
        manifolds_mut[pending].state = state;
    }
    hide_depth(constraint, manifold);
    if status.hidden_depth != 0u {
        request_shifts(constraint, manifold, steady_force);
    }
}

fn flip_flag(contact: u32) {
    let pending = touching[contact].pending;
    var first = contact;
    if has_feature(HAS_SURFACES) && (manifolds_mut[pending].state & EVENT_FLAGS) != 0u {
        first = first_contact(touching[contact].pair % FLIPS);
    }
    if touching[first].pair >= FLIPS {
        manifolds_mut[pending].state ^= BEGIN_REPORTED;
    }
}

// Different threads write a manifold's flag and its hidden depth, so none of them may load a whole manifold.
@compute @workgroup_size(WORKGROUP)
fn finish_contacts(thread: Thread) {
    if index_of(thread) < status.contacts {
        flip_flag(index_of(thread));
    }
    if index_of(thread) < status.constraints && status.hidden_depth != 0u {
        shift_hidden_depth(index_of(thread));
    }
    join_islands(index_of(thread));
}

// A manifold that must move is staged in the memory of its contact's frame and body impulses.
const_assert MANIFOLD_QUADS <= FRAME_QUADS + 4u;

@compute @workgroup_size(WORKGROUP)
fn stage_manifolds(thread: Thread) {
    let contact = index_of(thread);
    if contact >= status.contacts || touching[contact].pending == contact {
        return;
    }
    for (var quad = 0u; quad < MANIFOLD_QUADS; quad++) {
        let value = manifolds_quads[touching[contact].pending * MANIFOLD_QUADS + quad];
        if quad < FRAME_QUADS {
            frames_mut[quad_at(contact, FRAME_QUADS, quad)] = value;
        } else {
            body_impulses_quads[4u * contact + quad - FRAME_QUADS] = value;
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn store_manifolds(thread: Thread) {
    store_shared(index_of(thread));
    let contact = index_of(thread);
    if contact >= status.contacts || touching[contact].pending == contact {
        return;
    }
    for (var quad = 0u; quad < MANIFOLD_QUADS; quad++) {
        if quad < FRAME_QUADS {
            manifolds_quads[contact * MANIFOLD_QUADS + quad] = frames[quad_at(contact, FRAME_QUADS, quad)];
        } else {
            manifolds_quads[contact * MANIFOLD_QUADS + quad] = body_impulses_quads[4u * contact + quad - FRAME_QUADS];
        }
    }
}
