// Restitution, as a few Jacobi passes after the substeps. CPU version: `src/cpu/constraints/contact/restitution.rs`.

@compute @workgroup_size(WORKGROUP)
fn restitution_pass(thread: Thread) {
    let constraint = index_of(thread);
    if !takes_part(constraint) {
        return;
    }
    let frame = frame_now(constraint);
    let seen = velocities_in(constraint, frame);
    let restitution = manifolds[solved[constraint].y].restitution;
    let restitution_impulses = hits_mut[hit_at(constraint, RESTITUTION_IMPULSES)];
    let approach = hits_mut[hit_at(constraint, APPROACH)];
    let bounces = vec4(restitution > 0.0) & (restitution_impulses >= vec4f()) & (approach > vec4f(params.min_bounce_speed));
    let k = coupling_of(frame);
    let mass = vec4f(bounces) / max(diagonal_of(k), vec4f(TINY));
    var rates = rates_of(frame, relative(frame, seen.a, seen.b).normal_part);
    let changes = sweep_points(k, mass, restitution * approach * mass, select(vec4f(), -restitution_impulses, bounces), &rates);
    hits_mut[hit_at(constraint, RESTITUTION_IMPULSES)] = restitution_impulses + changes;
    contact_states_mut[state_at(constraint, NORMAL_VELOCITY)].w += dot(changes, vec4f(1.0));
    apply_in_frame(constraint, frame, 0.0, total_of(frame, changes), vec3f());
}
