// The edits phase. `src/gpu/edits.rs` gives the format, and `src/state/edit.rs` is the twin of the ops.

fn edit_quad(at: u32) -> vec4f {
    return floats(edits[at]);
}

@compute @workgroup_size(WORKGROUP)
fn apply_edits(thread: Thread) {
    if status.editing == 0u || index_of(thread) >= params.tasks {
        return;
    }
    let task = edits[params.first_task + index_of(thread)];
    if task.x == EDIT_MOTION {
        edit_motion(task.y, task.z, task.w);
        return;
    }
    for (var at = task.z; at < task.w; at++) {
        let place = task.y + at - task.z;
        switch task.x {
            case WRITE_BODIES: { bodies_quads[place] = edits[at]; }
            case WRITE_COLLIDERS: { colliders_quads[place] = edits[at]; }
            default: { statics_quads[place] = edits[at]; }
        }
    }
}

// Applies one body's ops, in the order in which they were made.
fn edit_motion(slot: u32, start: u32, end: u32) {
    var pose = poses_mut[slot];
    var velocity = velocities_mut[slot];
    var force = forces_mut[slot];
    var at = start;
    while at < end {
        let op = edits[at].w;
        let value = edit_quad(at).xyz;
        // The tasks follow the last op, so this is always in the buffer.
        let more = edit_quad(at + 1u);
        switch op % OP_LENGTH {
            case SET_POSITION: {
                pose.position = value;
                previous_mut[slot].position = value;
            }
            case SET_ROTATION: {
                pose = Pose(pose.position, 0u, more);
                previous_mut[slot].rotation = more;
            }
            case SET_LINEAR: { velocity.linear = value; }
            case SET_ANGULAR: { velocity.angular = value; }
            case RESTRICT: { velocity = spatial(velocity.linear * value, velocity.angular * more.xyz); }
            case STOP: {
                velocity = Spatial();
                force = Spatial();
            }
            case ADD_FORCE: { force = spatial(force.linear + value, force.angular + more.xyz); }
            case ADD_FORCE_AT: { force = spatial(force.linear + value, force.angular + torque_of(at, pose)); }
            default: {
                let body = pushed_body(at);
                let linear = value * free_axes(body.locks) * body.inverse_mass;
                let angular = times(world_inverse_inertia(body, pose.rotation), torque_of(at, pose));
                velocity.linear = limit(velocity.linear + linear, MAX_SPEED);
                velocity.angular = limit(velocity.angular + angular, MAX_SPIN);
            }
        }
        at += op / OP_LENGTH;
    }
    poses_mut[slot] = pose;
    velocities_mut[slot] = velocity;
    forces_mut[slot] = force;
}

// What a push needs of the body as it was then.
fn pushed_body(op: u32) -> Body {
    let inverse = edit_quad(op + 3u);
    return Body(inverse.xyz, inverse.w, edit_quad(op + 4u), edit_quad(op + 5u).xyz, 0.0, 0.0, 0.0, edits[op + 5u].w, 0u);
}

fn torque_of(op: u32, pose: Pose) -> vec3f {
    let arm = edit_quad(op + 2u).xyz - pose.position - rotate(pose.rotation, pushed_body(op).center);
    return edit_quad(op + 1u).xyz + cross(select(vec3f(), arm, edits[op + 2u].w != 0u), edit_quad(op).xyz);
}

// Adds the forces that a host's shader wrote. `given` is the job's own copy of them.
@compute @workgroup_size(WORKGROUP)
fn take_forces(thread: Thread) {
    let slot = index_of(thread);
    if status.editing == 0u || slot >= min(status.bodies, arrayLength(&given) / 2u) {
        return;
    }
    let force = given[2u * slot];
    let torque = given[2u * slot + 1u];
    if all((is_within(force, MAX_PUSH) & is_within(torque, MAX_PUSH)).xyz) {
        let old = forces_mut[slot];
        forces_mut[slot] = spatial(old.linear + floats(force).xyz, old.angular + floats(torque).xyz);
    }
}
