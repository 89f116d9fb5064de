// Draws a glTF file's visual meshes, called props here. `pipelines.rs` prepends `draw.wgsl`.

// The transform of a mesh node or a skin joint.
struct Place {
    // The columns are the top three rows of a matrix: to the body's frame if `rides` is set, else to the world's.
    rows: mat3x4f,
    body: u32,
    rides: u32,
    // The index in `places` of its skin's first joint, or `NONE`.
    skin: u32,
}

// A material.
struct Coat {
    color: vec4f,
    // Fragments with less alpha than this are discarded.
    cutoff: f32,
    // Whether alpha is used as coverage.
    blends: u32,
    double_sided: u32,
}

@group(0) @binding(2) var<storage> places: array<Place>;
@group(2) @binding(0) var<uniform> coat: Coat;
@group(2) @binding(1) var image: texture_2d<f32>;
@group(2) @binding(2) var image_sampler: sampler;

// The albedo of pure white. With more, its shading would be lost in the highlights.
const WHITEST = 0.72;

// `file_meshes.rs` documents the fields.
struct PropVertex {
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) color: vec4f,
    @location(4) joints: vec4u,
    @location(5) weights: vec4f,
}

struct Prop {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    // Centroid sampling, since at a triangle's edge the pixel's centre may map to another part of the texture.
    @location(2) @interpolate(perspective, centroid) uv: vec2f,
    @location(3) color: vec4f,
    // Whether the transform is a reflection, which reverses the winding.
    @location(4) @interpolate(flat) mirrored: u32,
    @location(5) @interpolate(flat) body: u32,
}

fn place_to_world(index: u32) -> mat4x3f {
    let own = transpose(places[index].rows);
    if places[index].rides == 0u {
        return own;
    }
    let body = body_placement(poses[places[index].body], frame.blend);
    let q = body.rotation;
    let origin = body.position + quaternion_rotate(q, own[3]);
    return mat4x3f(quaternion_rotate(q, own[0]), quaternion_rotate(q, own[1]), quaternion_rotate(q, own[2]), origin);
}

fn vertex_to_world(index: u32, vertex: PropVertex) -> mat4x3f {
    let total = dot(vertex.weights, vec4f(1.0));
    if places[index].skin == NONE || total <= 0.0 {
        return place_to_world(index);
    }
    var sum = mat4x3f();
    for (var i = 0; i < 4; i++) {
        sum += place_to_world(places[index].skin + vertex.joints[i]) * (vertex.weights[i] / total);
    }
    return sum;
}

fn prop(index: u32, vertex: PropVertex, world_to_clip: mat4x4f) -> Prop {
    let m = vertex_to_world(index, vertex);
    let position = m * vec4f(vertex.position, 1.0);
    let cofactors = mat3x3f(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    let mirrored = dot(m[0], cofactors[0]) < 0.0;
    let normal = cofactors * vertex.normal * select(1.0, -1.0, mirrored);
    let clip = world_to_clip * vec4f(position, 1.0);
    let unit_normal = normal / max(length(normal), 1e-18);
    return Prop(clip, position, unit_normal, vertex.uv, vertex.color, u32(mirrored), places[index].body);
}

@vertex
fn prop_vertex(@builtin(instance_index) index: u32, vertex: PropVertex) -> Prop {
    var out = prop(index, vertex, frame.world_to_clip);
    // Bias the depth towards the camera, so that the mesh hides a collider that coincides with its surface.
    out.clip.z *= 1.0001;
    return out;
}

@vertex
fn prop_shadow_vertex(@builtin(instance_index) index: u32, vertex: PropVertex) -> Prop {
    return prop(index, vertex, frame.world_to_sun);
}

fn prop_color(prop: Prop) -> vec4f {
    return coat.color * prop.color * textureSample(image, image_sampler, prop.uv);
}

@fragment
fn prop_shadow_fragment(prop: Prop) {
    if prop_color(prop).a < select(coat.cutoff, 0.6, coat.blends != 0u) {
        discard;
    }
}

@fragment
fn prop_fragment(prop: Prop, @builtin(front_facing) anticlockwise: bool) -> @location(0) vec4f {
    let color = prop_color(prop);
    let face = cross(dpdy(prop.position), dpdx(prop.position));
    let is_front = anticlockwise != (prop.mirrored != 0u);
    if color.a < coat.cutoff || (!is_front && coat.double_sided == 0u) {
        discard;
    }
    let normal = normalize(select(face, prop.normal * select(-1.0, 1.0, is_front), length(prop.normal) > 0.01));
    let held = select(0.0, 0.4, prop.body == frame.held && prop.body != NONE);
    let light = shade(mix(WHITEST * color.rgb, vec3f(1.0), held), prop.position, normal, 0.12);
    return vec4f(light, select(1.0, color.a, coat.blends != 0u));
}
