// The prepare phase: each body's mass in world space. The CPU version, `src/cpu/solver/prepare.rs`, gives the reasons.

@compute @workgroup_size(WORKGROUP)
fn prepare_bodies(thread: Thread) {
    if index_of(thread) >= status.bodies {
        return;
    }
    let span = spans[index_of(thread)];
    let slot = span.body;
    let velocity = spatial(velocities[slot].linear, velocities[slot].angular);
    write_solver_body(slot, body_with_drag(slot), poses[slot].rotation, velocity, forces[slot], sum_impulses(span));
    if params.members != 0u {
        solver_bodies_mut[body_at(slot, CARRIER)] = vec4f(vec3f(), f32(slot));
    }
}

// The fraction of a velocity that this damping takes in a substep.
fn substep_loss(damping: f32) -> f32 {
    return substep() * damping / (1.0 + substep() * damping);
}

// Unless the body is dynamic, all its mass properties are zero. `weights` is the sum of what `weigh_link` wrote.
fn write_solver_body(slot: u32, own: Body, rotation: vec4f, velocity: Spatial, force: Spatial, weights: Spatial) {
    let body = with_min_inertia(own, weights.angular.xy);
    let tag = body_tag(slot);
    refinement = tag % REFINEMENTS;
    let h = substep();
    let free = free_axes(body.locks);
    let inertia = world_inverse_inertia(body, rotation);
    let linear = (params.gravity * body.gravity_scale + force.linear * body.inverse_mass) * free * h;
    let angular = times(inertia, force.angular * h);
    let loss = vec2f(substep_loss(body.linear_damping), substep_loss(body.angular_damping));
    solver_bodies_mut[body_at(slot, INVERSE_MASS)] = vec4f(free, 1.0) * body.inverse_mass;
    solver_bodies_mut[body_at(slot, INVERSE_INERTIA)] = vec4f(inertia.diagonal, weights.weight);
    solver_bodies_mut[body_at(slot, INVERSE_INERTIA + 1u)] = vec4f(inertia.off, start_rotation(slot, body, rotation, velocity.angular, weights.angular.x > 0.0));
    solver_bodies_mut[body_at(slot, DRIVE)] = vec4f(limit(linear, MAX_SPEED), loss.x);
    solver_bodies_mut[body_at(slot, DRIVE + 1u)] = vec4f(limit(angular, MAX_SPIN), loss.y);
    solver_bodies_mut[body_at(slot, VELOCITY)] = vec4f(velocity.linear, 0.0);
    solver_bodies_mut[body_at(slot, VELOCITY + 1u)] = vec4f(velocity.angular, 0.0);
    solver_bodies_mut[body_at(slot, MOVED)] = vec4f(vec3f(), f32(body.jointed == IN_ARTICULATION));
    solver_bodies_mut[body_at(slot, MOVED + 1u)] = vec4f(vec3f(), f32(tag));
    published_mut[slot] = velocity;
}
