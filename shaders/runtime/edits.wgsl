// The edits phase. `src/gpu/edits.rs` gives the format, and `src/state/edit.rs` has the CPU version of the ops.

fn edit_quad(at: u32) -> vec4f {
    return floats(edits[at]);
}

@compute @workgroup_size(WORKGROUP)
fn write_records(thread: Thread) {
    if status.editing == 0u || index_of(thread) >= params.tasks {
        return;
    }
    let task = edits[params.first_task + index_of(thread)];
    for (var at = task.z; task.x != EDIT_MOTION && task.x < WRITE_PATH_NODES && at < task.w; at++) {
        let index = task.y + at - task.z;
        switch task.x {
            case WRITE_BODIES: { bodies_quads[index] = edits[at]; }
            case WRITE_COLLIDERS: { colliders_quads[index] = edits[at]; }
            case WRITE_STATICS: { statics_quads[index] = edits[at]; }
            case WRITE_GEOMETRY: { geometry_quads[index] = edits[at]; }
            case WRITE_IGNORED: { ignored_quads[index] = edits[at]; }
            case WRITE_MOVING_BODIES: { moving_bodies_quads[index] = edits[at]; }
            default: { moving_colliders_quads[index] = edits[at]; }
        }
    }
}

// These two copy into the arrays that `write_records` has no binding left for.
@compute @workgroup_size(WORKGROUP)
fn write_path_nodes(thread: Thread) {
    if status.editing == 0u || index_of(thread) >= params.tasks {
        return;
    }
    let task = edits[params.first_task + index_of(thread)];
    for (var at = task.z; task.x == WRITE_PATH_NODES && at < task.w; at++) {
        path_nodes_quads[task.y + at - task.z] = edits[at];
    }
}

@compute @workgroup_size(WORKGROUP)
fn write_constraints(thread: Thread) {
    if status.editing == 0u || index_of(thread) >= params.tasks {
        return;
    }
    let task = edits[params.first_task + index_of(thread)];
    for (var at = task.z; task.x >= WRITE_MEMBERS && at < task.w; at++) {
        let index = task.y + at - task.z;
        switch task.x {
            case WRITE_MEMBERS: { members_quads[index] = edits[at]; }
            case WRITE_ARTICULATIONS: { articulations_quads[index] = edits[at]; }
            case WRITE_SHARING_WELDS: { sharing_welds_quads[index] = edits[at]; }
            default: { write_record(task.x - WRITE_CONSTRAINTS, index, edits[at]); }
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn apply_edits(thread: Thread) {
    if status.editing == 0u || index_of(thread) >= params.tasks {
        return;
    }
    let task = edits[params.first_task + index_of(thread)];
    if task.x == EDIT_MOTION {
        edit_motion(task.y, task.z, task.w);
    }
}

fn differs(a: vec3f, b: vec3f, c: vec3f, d: vec3f) -> bool {
    return any((a != b) | (c != d));
}

fn with_push(force: Spatial, linear: vec3f, angular: vec3f) -> Spatial {
    return Spatial(force.linear + linear, force.weight, force.angular + angular, force.tension);
}

// Applies one body's ops, in the order in which they were made.
fn edit_motion(slot: u32, start: u32, end: u32) {
    var pose = poses_mut[slot];
    var velocity = velocities_mut[slot];
    var force = forces_mut[slot];
    var at = start;
    while at < end {
        let disabled = has_fault(velocity);
        var op = edits[at].w;
        // A disabled body ignores forces, impulses and targets.
        if disabled && op % OP_LENGTH >= ADD_FORCE {
            op += WAKE - op % OP_LENGTH;
        }
        let value = edit_quad(at).xyz;
        // The tasks follow the last op, so this is always in the buffer.
        let more = edit_quad(at + 1u);
        let old_pose = pose;
        let old_velocity = velocity;
        let old_force = force;
        switch op % OP_LENGTH {
            case SET_POSITION: {
                let has_residual = op / OP_LENGTH > 1u;
                pose.residual = select(select(vec3f(), pose.residual, all(value == pose.position)), more.xyz, has_residual);
                pose.position = value;
                previous_mut[slot].position = value;
                previous_mut[slot].residual = pose.residual;
            }
            case SET_ROTATION: {
                pose = Pose(pose.position, 0u, more, pose.residual, 0u);
                previous_mut[slot].rotation = more;
            }
            case SET_LINEAR: { velocity.linear = value; }
            case SET_ANGULAR: { velocity.angular = value; }
            case RESTRICT: {
                velocity.linear *= value;
                velocity.angular *= more.xyz;
            }
            case STOP: {
                velocity = Velocity();
                force = Spatial();
                sleep_tests_mut[slot] = SleepTest();
                // No step visits the slot of a body that has become static.
                previous_mut[slot] = pose;
            }
            case WAKE: {}
            case SLEEP: {
                if velocity.rest < ASLEEP {
                    velocity = Velocity(vec3f(), SLEEP_NOW, vec3f(), stamp(status.steps));
                    force = Spatial();
                }
            }
            case AIM: {
                let time = edit_quad(at + 2u).w;
                let offset = offset_between(pose, Pose(value, 0u, more, edit_quad(at + 2u).xyz, 0u));
                velocity.linear = limit(select(vec3f(), offset, abs(offset) > min(abs(value), vec3f(1.0)) * ON_TARGET) / time, MAX_SPEED);
                velocity.angular = limit(scaled_axis_of(compose(more, conjugate(pose.rotation))) / time, MAX_SPIN);
            }
            case ADD_FORCE: { force = with_push(force, value, more.xyz); }
            case ADD_FORCE_AT: { force = with_push(force, value, torque_of(at, pose)); }
            default: {
                let body = pushed_body(at);
                let linear = value * free_axes(body.locks) * body.inverse_mass;
                let angular = times(world_inverse_inertia(body, pose.rotation), torque_of(at, pose));
                velocity.linear = limit(velocity.linear + linear, MAX_SPEED);
                velocity.angular = limit(velocity.angular + angular, MAX_SPIN);
            }
        }
        let changed = differs(pose.position, old_pose.position, force.linear, old_force.linear)
            || differs(velocity.linear, old_velocity.linear, velocity.angular, old_velocity.angular)
            || any(pose.rotation != old_pose.rotation)
            || differs(pose.residual, old_pose.residual, force.angular, old_force.angular);
        if op % OP_LENGTH == STOP || select((changed && op % OP_LENGTH != SLEEP) || op % OP_LENGTH == WAKE, op % OP_LENGTH == SET_POSITION, disabled) {
            velocity = Velocity(velocity.linear, 0.0, velocity.angular, stamp(status.steps));
        }
        at += op / OP_LENGTH;
    }
    poses_mut[slot] = pose;
    velocities_mut[slot] = velocity;
    forces_mut[slot] = force;
}

// A rotation's axis times its angle, the short way round. `atan2` may be accurate to only 11 bits, so one step of
// Newton's method refines it.
fn scaled_axis_of(rotation: vec4f) -> vec3f {
    let sine = length(rotation.xyz);
    let axis = rotation.xyz * side_of(rotation.w) / max(sine, ON_TARGET);
    let rough = axis * 2.0 * atan2(sine, max(abs(rotation.w), TINY));
    let rest = compose(rotation * side_of(rotation.w), conjugate(turn_by(rough)));
    return select(vec3f(), rough + axis * 2.0 * dot(axis, rest.xyz), sine > ON_TARGET);
}

// The mass properties that the body had when the force or impulse was applied.
fn pushed_body(op: u32) -> Body {
    let inverse = edit_quad(op + 3u);
    var body = Body();
    body.inverse_inertia = inverse.xyz;
    body.inverse_mass = inverse.w;
    body.axes = edit_quad(op + 4u);
    body.center = edit_quad(op + 5u).xyz;
    body.locks = edits[op + 5u].w;
    return body;
}

fn torque_of(op: u32, pose: Pose) -> vec3f {
    let arm = span_between(pose, rotate(pose.rotation, pushed_body(op).center), Pose(), edit_quad(op + 2u).xyz);
    return edit_quad(op + 1u).xyz + cross(select(vec3f(), arm, edits[op + 2u].w != 0u), edit_quad(op).xyz);
}

// Adds the forces that a host's shader wrote. It clears the job's copy of them, which a later job may be given too.
@compute @workgroup_size(WORKGROUP)
fn take_forces(thread: Thread) {
    let slot = index_of(thread);
    if status.editing == 0u || slot >= min(params.bodies, arrayLength(&host_forces_mut) / 2u) {
        return;
    }
    let force = host_forces_mut[2u * slot];
    let torque = host_forces_mut[2u * slot + 1u];
    host_forces_mut[2u * slot] = vec4u();
    host_forces_mut[2u * slot + 1u] = vec4u();
    let is_pushed = bodies[slot].kind == DYNAMIC && !has_fault(velocities_mut[slot]) && differs(floats(force).xyz, vec3f(), floats(torque).xyz, vec3f());
    if is_pushed && all((is_within(force, MAX_PUSH) & is_within(torque, MAX_PUSH)).xyz) {
        velocities_mut[slot].sleep_timer = 0.0;
        velocities_mut[slot].rest = stamp(status.steps);
        forces_mut[slot] = with_push(forces_mut[slot], floats(force).xyz, floats(torque).xyz);
    }
}
