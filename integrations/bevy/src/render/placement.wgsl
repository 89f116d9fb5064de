// Interpolates a swarm's members for one frame. `tumble3d::render::WGSL` comes before this, and `member.wesl` reads the result.

struct Member {
    position: vec3f,
    key: u32,
    rotation: vec4f,
    last_position: vec3f,
    last_rotation: vec4f,
}

struct Placements {
    count: u32,
    vertices_per_copy: u32,
    members: array<Member>,
}

struct Inputs {
    count: u32,
    vertices_per_copy: u32,
    blend: f32,
}

@group(0) @binding(0) var<uniform> inputs: Inputs;
@group(0) @binding(1) var<storage> poses: array<BodyPose>;
@group(0) @binding(2) var<storage> slots: array<u32>;
@group(0) @binding(3) var<storage, read_write> placements: Placements;

@compute @workgroup_size(WORKGROUP)
fn place_members(@builtin(global_invocation_id) id: vec3u) {
    if id.x == 0u {
        placements.count = inputs.count;
        placements.vertices_per_copy = inputs.vertices_per_copy;
    }
    if id.x >= inputs.count {
        return;
    }
    let slot = slots[id.x];
    let pose = poses[slot];
    // A new body is not live until the engine has taken its first step, which a replay delays.
    if slot >= arrayLength(&poses) || !body_is_live(pose) || (pose.flags & BODY_DISABLED) != 0u {
        placements.members[id.x] = Member();
        return;
    }
    let now = body_placement(pose, inputs.blend);
    let last = placements.members[id.x];
    let is_new = last.key != slot + 1u;
    placements.members[id.x] = Member(
        now.position,
        slot + 1u,
        now.rotation,
        select(last.position, now.position, is_new),
        select(last.rotation, now.rotation, is_new),
    );
}
