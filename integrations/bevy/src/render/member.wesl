// Finds the member of a swarm that a vertex belongs to. A swarm's mesh holds many copies, and each of its entities is
// tagged with the index of its first member.

import bevy_pbr::render::mesh_bindings::mesh;

// `placement.wgsl` writes these.
struct Member {
    position: vec3f,
    // One more than the body's slot, or zero if it is not to be drawn.
    key: u32,
    rotation: vec4f,
    // Where it was drawn in the last frame.
    last_position: vec3f,
    last_rotation: vec4f,
}

struct Placements {
    count: u32,
    vertices_per_copy: u32,
    members: array<Member>,
}

@group(constants::MATERIAL_BIND_GROUP) @binding(100) var<storage> placements: Placements;

fn member_of(instance: u32, vertex: u32) -> Member {
    let index = mesh[instance].tag + (vertex - mesh[instance].first_vertex_index) / placements.vertices_per_copy;
    if index >= placements.count {
        return Member();
    }
    return placements.members[index];
}

fn turned(rotation: vec4f, v: vec3f) -> vec3f {
    let across = 2.0 * cross(rotation.xyz, v);
    return v + rotation.w * across + cross(rotation.xyz, across);
}

// A copy with no member shrinks to a point, which draws nothing.
fn world_point(member: Member, point: vec3f) -> vec4f {
    return vec4f((member.position + turned(member.rotation, point)) * f32(member.key != 0u), 1.0);
}
