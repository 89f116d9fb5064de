// Fills a renderer's pose and wheel buffers. `src/state/drawn.rs` has the CPU version.
//
// It runs even if the jobs before it stopped. The lasting state is always that of a finished step, so this is too.

@compute @workgroup_size(WORKGROUP)
fn publish_poses(thread: Thread) {
    let slot = index_of(thread);
    publish_wheel(slot);
    if slot >= arrayLength(&drawn_mut) {
        return;
    }
    // The world may have shrunk.
    if slot >= arrayLength(&bodies) {
        drawn_mut[slot].flags = 0u;
        return;
    }
    let kind = bodies[slot].kind;
    let flags = select(0u, BODY_LIVE, kind != FREE)
        | select(0u, BODY_DYNAMIC, kind == DYNAMIC)
        | select(0u, BODY_KINEMATIC, kind == KINEMATIC)
        | select(0u, BODY_ASLEEP, kind == DYNAMIC && velocities[slot].rest >= ASLEEP)
        | select(0u, BODY_DISABLED, is_disabled(slot) || bodies[slot].disabled != 0u);
    let now = poses[slot];
    let before = previous[slot];
    let origin = Pose(params.render_origin, 0u, IDENTITY, params.render_residual, 0u);
    drawn_mut[slot] = BodyPose(offset_between(origin, now), flags, now.rotation, offset_between(origin, before), status.steps, before.rotation);
}

fn publish_wheel(slot: u32) {
    if slot >= min(arrayLength(&wheels), arrayLength(&instances_mut)) {
        return;
    }
    let wheel = wheels[slot];
    let state = select(vec2f(wheel.rest_length, 0.0), vec2f(wheel_contacts[slot].length, wheel_contacts[slot].angle), wheel_contacts[slot].generation == wheel.generation);
    let position = wheel.mount - rotate(wheel.rotation, vec3f(0.0, clamp(state.x, 0.0, wheel.rest_length), 0.0));
    let steered = compose(wheel.rotation, normalize(vec4f(0.0, wheel.sine, 0.0, 1.0 + wheel.cosine)));
    let rotation = compose(compose(steered, turn_by(vec3f(state.y, 0.0, 0.0))), normalize(vec4f(0.0, 0.0, 1.0, 1.0)));
    let half_extents = vec3f(1.0, TYRE_WIDTH, 1.0) * (wheel.radius * f32(wheel.generation != 0u));
    instances_mut[slot] = Instance(position, wheel.body, rotation, half_extents, 0.0, vec2u(), 0u, INSTANCE_WHEEL | (wheel.index << INSTANCE_DATA_SHIFT));
}
