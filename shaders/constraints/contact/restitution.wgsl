// The bounce phase: restitution, as a few Jacobi passes after the substeps. `src/cpu/constraints/contact/restitution.rs` is its twin.

@compute @workgroup_size(WORKGROUP)
fn bounce_pass(thread: Thread) {
    let constraint = index_of(thread);
    if !takes_part(constraint) {
        return;
    }
    let frame = frame_of(constraint);
    let restitution = manifolds[solved[constraint].y].restitution;
    let kicks = hits_mut[hit_at(constraint, KICKS)];
    let approach = hits_mut[hit_at(constraint, APPROACH)];
    let bounces = vec4(restitution > 0.0) & (kicks >= vec4f()) & (approach > vec4f(params.min_bounce_speed));
    let k = coupling_of(frame);
    let mass = vec4f(bounces) / max(diagonal_of(k), vec4f(TINY));
    var rates = rates_of(frame, relative(frame).lift);
    let changes = sweep_points(k, mass, restitution * approach * mass, select(vec4f(), -kicks, bounces), &rates);
    hits_mut[hit_at(constraint, KICKS)] = kicks + changes;
    loads_mut[load_at(constraint, LIFT)].w += dot(changes, vec4f(1.0));
    push(frame, total_of(frame, changes), vec3f());
}
