// The code that all persistent constraints share. CPU version: `src/cpu/constraints/edge.rs`.
//
// Each slot has joint edges, which follow the contacts in the constraint graph. Its cache goes to a pending buffer, and
// is stored only once the step can no longer be replayed. `src/gpu/constraints/hooks.rs` generates the kernels.

fn wake_by_edge(ends: vec2u) {
    if ends.x != NONE {
        request_wake(ends.x, ends.y);
    }
}

fn is_moved(body: u32) -> bool {
    return body != NONE && bodies[body].kind == DYNAMIC && is_awake(body);
}

// Lists an edge if a body is awake and dynamic, and neither is disabled. `runs` keeps its bodies awake.
fn list_edge(edge: u32, ends: vec2u, runs: bool) {
    let is_live = (is_moved(ends.x) || is_moved(ends.y)) && !is_disabled(ends.x) && !is_disabled(ends.y);
    edges_mut[edge] = JointEdge(select(vec2u(NONE), ends, is_live), u32(runs), 0.0);
}

fn is_listed(edge: u32) -> bool {
    return edges[edge].bodies.y != NONE;
}

// Each side's row of the body impulses, or `NONE`.
fn edge_rows(edge: u32) -> vec2u {
    return rows_of(status.constraints + edge);
}

// Writes an edge's mean force and torque, for weld reactions. The arms start at the solver bodies' centres of mass.
fn write_edge_force(edge: u32, arm_a: vec3f, arm_b: vec3f, load: Six) {
    if any(edge_rows(edge) != vec2u(NONE)) {
        let ends = edges[edge].bodies;
        write_force(status.constraints + edge, ends, mat2x3f(arm_a - shift_in_group(ends.x), arm_b - shift_in_group(ends.y)), load);
    }
}

// The solver's view of one side of a persistent constraint.
struct EdgeEnd {
    // The solver body (the weld group's head, for a merged body), or `NONE` for a body that never moves.
    carrier: u32,
    pose: Pose,
    // The offset from the body's origin to the carrier's centre of mass.
    center: vec3f,
    // The inverse mass by axis, and then ignoring locked axes.
    mass: vec4f,
    share: f32,
    locks: u32,
    refinement: u32,
}

fn pose_of(body: u32) -> Pose {
    if body == NONE {
        return turned_to(Pose(), IDENTITY);
    }
    return poses[body];
}

// `row` is this side's row in `body_impulses`, or `NONE`.
fn edge_end(body: u32, row: u32) -> EdgeEnd {
    var end = EdgeEnd(NONE, pose_of(body), vec3f(), vec4f(), 0.0, 0u, 0u);
    if body != NONE && bodies[body].kind > STATIC {
        let body_ref = carrier_of(body, row);
        end.carrier = u32(body_ref.w);
        end.center = rotate(end.pose.rotation, bodies[body].center) - body_ref.xyz;
        end.mass = select(solver_bodies[body_at(end.carrier, INVERSE_MASS)], vec4f(), row == NONE);
        end.share = solver_bodies[body_at(end.carrier, INVERSE_INERTIA)].w;
        end.locks = bodies[body].locks;
        end.refinement = u32(solver_bodies[body_at(end.carrier, MOVED + 1u)].w);
    }
    return end;
}

// The mass-splitting factor on each side's inverse mass.
fn splits_of(a: EdgeEnd, b: EdgeEnd) -> vec2f {
    let own = vec2f(a.mass.w, b.mass.w);
    return select(vec2f(), vec2f(a.share, b.share) * (own.x + own.y) / max(own, vec2f(TINY)), own > vec2f());
}
