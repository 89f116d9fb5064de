// A swarm's vertex shader for shadows, the prepasses and deferred shading.

import bevy_pbr::{prepass::io::{Vertex, VertexOutput, decompress_vertex}, render::view_transformations::position_world_to_clip};
import bevy_tumble3d::render::member::{member_of, turned, world_point};

@vertex
fn vertex(packed: Vertex, @builtin(vertex_index) index: u32) -> VertexOutput {
    let own = decompress_vertex(packed, packed.instance_index);
    let member = member_of(packed.instance_index, index);
    var out: VertexOutput;
    out.world_position = world_point(member, own.position);
    out.position = position_world_to_clip(out.world_position.xyz);
    // A caster may be nearer than a directional light's near plane.
    @if(UNCLIPPED_DEPTH_ORTHO_EMULATION) out.unclipped_depth = out.position.z;
    @if(UNCLIPPED_DEPTH_ORTHO_EMULATION) out.position.z = min(out.position.z, 1.0);
    @if(MOTION_VECTOR_PREPASS) out.previous_world_position = vec4f(member.last_position + turned(member.last_rotation, own.position), 1.0);
    @if(NORMAL_PREPASS_OR_DEFERRED_PREPASS && VERTEX_NORMALS) out.world_normal = turned(member.rotation, own.normal);
    @if(NORMAL_PREPASS_OR_DEFERRED_PREPASS && VERTEX_TANGENTS) out.world_tangent = vec4f(turned(member.rotation, own.tangent.xyz), own.tangent.w);
    @if(VERTEX_UVS_A) out.uv = own.uv;
    @if(VERTEX_UVS_B) out.uv_b = own.uv_b;
    @if(VERTEX_COLORS) out.color = own.color;
    @if(VERTEX_OUTPUT_INSTANCE_INDEX) out.instance_index = packed.instance_index;
    return out;
}
