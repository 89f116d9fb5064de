// Fills a renderer's pose buffer. `src/state/drawn.rs` has the CPU version.
//
// It runs even if the jobs before it stopped. The lasting state is always that of a finished step, so this is too.

@compute @workgroup_size(WORKGROUP)
fn publish_poses(thread: Thread) {
    let slot = index_of(thread);
    if slot >= min(arrayLength(&bodies), arrayLength(&drawn_mut)) {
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
    drawn_mut[slot] = BodyPose(now.position, flags, now.rotation, before.position, status.steps, before.rotation);
}
