// Lets islands fall asleep, at the end of the finish phase. `src/cpu/sleep.rs` is its twin.
//
// A body's parent only ever falls, so threads need no lock, and an island's root is its lowest slot in any order.

fn is_sleep_step() -> bool {
    return params.sleep != 0u && status.steps % SLEEP_INTERVAL == 0u;
}

fn root_of(start: u32) -> u32 {
    var body = start;
    var parent = atomicLoad(&parents_atomic[body]);
    while parent != body {
        let grandparent = atomicLoad(&parents_atomic[parent]);
        if grandparent != parent {
            atomicMin(&parents_atomic[body], grandparent);
        }
        body = parent;
        parent = grandparent;
    }
    return body;
}

@compute @workgroup_size(WORKGROUP)
fn join_islands(thread: Thread) {
    let constraint = index_of(thread);
    if constraint >= status.constraints || !is_sleep_step() {
        return;
    }
    var ends = bodies_of(constraint);
    let dynamic = vec2(bodies[ends.x].kind == DYNAMIC, bodies[ends.y].kind == DYNAMIC);
    let moving = vec2u(velocities_mut[ends.x].rest, velocities_mut[ends.y].rest) == vec2u(stamp(status.steps + 1u));
    // What a conveyor or a kinematic body moves, however slowly, stays awake.
    if any(moving & !dynamic) || any(drafts[solved[constraint].y].surface != vec3f()) {
        velocities_mut[select(ends.y, ends.x, dynamic.x)].calm = 0.0;
    }
    while all(dynamic) && ends.x != ends.y {
        let roots = vec2u(root_of(ends.x), root_of(ends.y));
        let low = min(roots.x, roots.y);
        // If another thread has given the higher a parent meanwhile, that parent has to be joined too.
        let high = max(roots.x, roots.y);
        let old = atomicMin(&parents_atomic[high], low);
        ends = vec2u(select(old, low, old == high), low);
    }
}

@compute @workgroup_size(WORKGROUP)
fn mark_restless(thread: Thread) {
    if index_of(thread) >= status.bodies || !is_sleep_step() {
        return;
    }
    let span = spans[index_of(thread)];
    if span.awake != 0u && velocities[span.body].calm < CALM_TIME {
        restless_mut[root_of(span.body)] = params.job;
    }
}

@compute @workgroup_size(WORKGROUP)
fn settle_bodies(thread: Thread) {
    if index_of(thread) >= status.bodies || spans[index_of(thread)].awake == 0u {
        return;
    }
    let body = spans[index_of(thread)].body;
    forces_mut[body] = Spatial();
    if is_sleep_step() {
        let root = root_of(body);
        if restless[root] != params.job {
            velocities_mut[body] = Velocity(vec3f(), 0.0, vec3f(), ASLEEP + root);
            previous_mut[body] = poses[body];
        }
    }
}
