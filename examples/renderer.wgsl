// `renderer.rs` prepends `tumble3d::render::WGSL` to this file.

@group(0) @binding(0) var<storage> poses: array<BodyPose>;
@group(0) @binding(1) var<storage> instances: array<Instance>;
@group(0) @binding(2) var<storage, read_write> forces: array<BodyForce>;

// A whirlwind, as forces for the next step.
@compute @workgroup_size(64)
fn blow(@builtin(global_invocation_id) id: vec3u) {
    if id.x < min(arrayLength(&poses), arrayLength(&forces)) && body_is_live(poses[id.x]) {
        let place = poses[id.x].position;
        forces[id.x].force = vec3f(-place.z, 12.0, place.x) * 5.0 * exp(-dot(place.xz, place.xz) / 300.0);
    }
}

struct Vertex {
    @builtin(position) clip: vec4f,
    @location(0) color: vec3f,
}

// A box is 36 vertices: two triangles for each of six faces.
@vertex
fn vertex(@builtin(vertex_index) vertex: u32, @builtin(instance_index) index: u32) -> Vertex {
    let quad = array(vec2f(-1, -1), vec2f(1, -1), vec2f(1, 1), vec2f(-1, -1), vec2f(1, 1), vec2f(-1, 1));
    let normal = vec3f(vec3u(vertex / 12u) == vec3u(0u, 1u, 2u)) * select(1.0, -1.0, vertex % 12u >= 6u);
    let corner = normal + normal.zxy * quad[vertex % 6u].x + normal.yzx * quad[vertex % 6u].y;

    let instance = instances[index];
    let pose = poses[instance.body];
    // A game would pass `Clock::blend` here.
    let body = body_placement(pose, 1.0);
    let point = instance_point(instance, body, corner * instance.half_extents);
    let light = 0.6 + 0.4 * dot(instance_direction(instance, body, normal), vec3f(0.36, 0.8, 0.48));

    // A fixed orthographic camera.
    let seen = point * mat3x3f(0.8, 0.0, -0.6, -0.36, 0.8, -0.48, 0.48, 0.6, 0.64);
    let clip = vec4f(seen.x / 56.0, seen.y / 35.0 - 0.1, 0.5 - seen.z / 400.0, 1.0);
    return Vertex(select(vec4f(), clip, body_is_live(pose)), unpack4x8unorm(instance.user_data.x).rgb * light);
}

@fragment
fn fragment(vertex: Vertex) -> @location(0) vec4f {
    return vec4f(vertex.color, 1.0);
}
