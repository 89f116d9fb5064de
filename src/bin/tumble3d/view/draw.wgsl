// Draws bodies, the sky and debug lines. `pipelines.rs` prepends the engine's `render::WGSL` and some constants.

struct Frame {
    world_to_clip: mat4x4f,
    clip_to_world: mat4x4f,
    world_to_sun: mat4x4f,
    eye: vec3f,
    blend: f32,
    to_sun: vec3f,
    // The size of a texel of the shadow map, m.
    shadow_texel: f32,
    // The distance at which haze dominates a colour, and the spacing of the grid lines, m.
    haze: f32,
    grid: f32,
    held: u32,
    // Whether the render target is sRGB, and so takes linear colours.
    linear_target: u32,
    // Whether a file's meshes are drawn instead of their bodies' colliders.
    shows_meshes: u32,
}

@group(0) @binding(0) var<uniform> frame: Frame;
@group(0) @binding(1) var<storage> poses: array<BodyPose>;
@group(0) @binding(2) var<storage> instances: array<Instance>;
@group(1) @binding(0) var shadow_map: texture_depth_2d;
@group(1) @binding(1) var shadow_sampler: sampler_comparison;

const ZENITH = vec3f(0.07, 0.22, 0.70);
const HORIZON = vec3f(0.62, 0.76, 0.98);
const SUNLIGHT = vec3f(1.55, 1.36, 1.08);
const SKYLIGHT = vec3f(0.28, 0.36, 0.52);
const BOUNCED = vec3f(0.27, 0.24, 0.21);
const SENSOR_COLOR = vec3f(0.05, 0.75, 0.85);
// A clip position outside the view, used to hide a vertex.
const NOWHERE = vec4f(2.0, 2.0, 2.0, 1.0);

// `shape_meshes.rs` documents the fields.
struct Vertex {
    @location(0) corner: vec3f,
    @location(1) normal: vec3f,
    @location(2) edges: vec3f,
    @location(3) kind: u32,
}

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    // In the collider's frame.
    @location(2) local: vec3f,
    @location(3) @interpolate(flat) size: vec4f,
    @location(4) @interpolate(flat) color: vec4f,
    @location(5) @interpolate(flat) flags: u32,
    @location(6) edges: vec3f,
    @location(7) @interpolate(flat) kind: u32,
    @location(8) @interpolate(flat) sensor: u32,
    @location(9) @interpolate(flat) stripes: f32,
}

fn decode(color: vec3f) -> vec3f {
    return pow(color, vec3f(2.2));
}

// Tone-maps, and gamma-encodes if the render target does not.
fn develop(light: vec3f) -> vec3f {
    let color = light * (1.0 + 0.45 * light) / (0.8 + 0.65 * light * (1.0 + 0.6 * light));
    return select(pow(saturate(color), vec3f(1.0 / 2.2)), color, frame.linear_target != 0u);
}

// A vertex's position in its instance's frame.
fn local_point(instance: Instance, body: Placement, vertex: Vertex) -> vec3f {
    if vertex.kind == PLANE {
        // A plane is a quad centred under the camera, large enough that haze hides its edges.
        let from_origin = frame.eye - instance_point(instance, body, vec3f());
        let x = dot(from_origin, instance_direction(instance, body, vec3f(1.0, 0.0, 0.0)));
        let z = dot(from_origin, instance_direction(instance, body, vec3f(0.0, 0.0, 1.0)));
        return vec3f(x, 0.0, z) + vertex.corner * 2.0 * frame.haze;
    }
    let scale = select(vec3f(1.0), instance.half_extents, instance_geometry(instance) == 0u);
    return vertex.corner * scale + vertex.normal * instance.radius;
}

fn tint(instance: Instance, pose: BodyPose) -> vec4f {
    let given = unpack4x8unorm(instance.user_data.x);
    var color = decode(given.rgb);
    if (pose.flags & BODY_ASLEEP) != 0u {
        color = 0.5 * mix(color, vec3f(dot(color, vec3f(0.3, 0.55, 0.15))), 0.45);
    }
    return vec4f(mix(color, vec3f(1.0), select(0.0, 0.6, instance.body == frame.held)), given.a);
}

// A wheel has no user data. This is its colour, in the same form.
const RUBBER = 0xff302c2cu;

fn place(index: u32, vertex: Vertex) -> Surface {
    var instance = instances[index];
    instance.user_data.x = select(instance.user_data.x, RUBBER, instance_is_wheel(instance));
    let pose = poses[instance.body];
    let body = body_placement(pose, frame.blend);
    let local = local_point(instance, body, vertex);
    let position = instance_point(instance, body, local);
    // Only a cone's normals change direction under non-uniform scaling.
    let normal = normalize(vertex.normal * select(vec3f(1.0), instance.half_extents.yxy, vertex.kind == CONE));
    let is_shown = body_is_live(pose) && (instance.user_data.y & (DRESSED * frame.shows_meshes)) == 0u;
    return Surface(
        select(NOWHERE, frame.world_to_clip * vec4f(position, 1.0), is_shown),
        position,
        instance_direction(instance, body, normal),
        local,
        vec4f(instance.half_extents, instance.radius),
        tint(instance, pose),
        select(0u, pose.flags, is_shown),
        vertex.edges,
        vertex.kind,
        u32(instance_is_sensor(instance)),
        select(0.55, 0.0, (instance.user_data.y & PLAIN) != 0u),
    );
}

@vertex
fn body_vertex(@builtin(instance_index) index: u32, vertex: Vertex) -> Surface {
    return place(index, vertex);
}

@vertex
fn shadow_vertex(@builtin(instance_index) index: u32, vertex: Vertex) -> @builtin(position) vec4f {
    let surface = place(index, vertex);
    let casts = (surface.flags & BODY_LIVE) != 0u && surface.color.a == 1.0 && surface.sensor == 0u;
    return select(NOWHERE, frame.world_to_sun * vec4f(surface.position, 1.0), casts);
}

fn sunlit(position: vec3f, normal: vec3f) -> f32 {
    // Offsetting the sample along the normal prevents shadow acne.
    let seen = (frame.world_to_sun * vec4f(position + normal * 2.2 * frame.shadow_texel, 1.0)).xyz;
    let spot = seen.xy * vec2f(0.5, -0.5) + 0.5;
    let texel = 1.0 / f32(textureDimensions(shadow_map).x);
    var lit = 0.0;
    for (var i = 0; i < 9; i++) {
        let offset = vec2f(f32(i % 3 - 1), f32(i / 3 - 1)) * texel;
        lit += textureSampleCompareLevel(shadow_map, shadow_sampler, spot + offset, saturate(seen.z));
    }
    return mix(lit / 9.0, 1.0, smoothstep(0.9, 1.0, max(abs(seen.x), abs(seen.y))));
}

fn hazed(light: vec3f, position: vec3f) -> vec3f {
    let far = distance(frame.eye, position) / frame.haze;
    return develop(mix(HORIZON, light, exp(-far * far * far)));
}

// Lights a surface by the sun and the sky, and returns the colour for the render target.
fn shade(color: vec3f, position: vec3f, normal: vec3f, gloss: f32) -> vec3f {
    let sun = saturate(dot(normal, frame.to_sun)) * sunlit(position, normal);
    let ambient = mix(BOUNCED, SKYLIGHT, 0.5 + 0.5 * normal.y);
    let glint = pow(saturate(dot(normal, normalize(normalize(frame.eye - position) + frame.to_sun))), 60.0);
    return hazed(color * (ambient + SUNLIGHT * sun) + SUNLIGHT * sun * glint * gloss, position);
}

// A pixel's coverage by the lines of a unit grid. The lines fade out before they are dense enough to alias.
fn grid_lines(at: vec3f, pixel: vec3f) -> vec3f {
    let on_line = saturate(1.0 - abs(fract(at + 0.5) - 0.5) / max(pixel, vec3f(1e-6)));
    return on_line * saturate(1.0 - 5.0 * pixel);
}

fn sky(direction: vec3f) -> vec3f {
    let glow = pow(saturate(dot(direction, frame.to_sun)), 48.0);
    return mix(HORIZON, ZENITH, 1.0 - exp(-6.0 * max(direction.y, 0.0))) + SUNLIGHT * glow * 0.5;
}

// A pixel's coverage by a sharp edge. `pixel` is the pixel's size in the collider's frame.
fn on_edge(surface: Surface, pixel: vec3f, edges_pixel: vec3f) -> f32 {
    let half = surface.size.xyz;
    let width = 0.05 * min(half.x, min(half.y, half.z));
    if surface.kind == CUBOID {
        let near = 1.0 - smoothstep(vec3f(), max(vec3f(width), 0.5 * pixel) + pixel, half - abs(surface.local));
        return max(near.x * near.y, max(near.y * near.z, near.z * near.x));
    }
    if surface.kind == CYLINDER || surface.kind == CONE {
        let height = select(abs(surface.local.y), -surface.local.y, surface.kind == CONE);
        let to_rim = vec2f(half.x - length(surface.local.xz), half.y - height);
        let blur = vec2f(max(pixel.x, pixel.z), pixel.y);
        let near = 1.0 - smoothstep(vec2f(), max(vec2f(width), 0.5 * blur) + blur, to_rim);
        return near.x * near.y;
    }
    // A hull has many edges, so they fade before they would fill it.
    let near = 1.0 - smoothstep(vec3f(), 0.5 * width + edges_pixel, surface.edges);
    let strength = select(0.0, saturate(2.0 * width / max(length(pixel), 1e-6)), surface.kind == HULL);
    return strength * max(near.x, max(near.y, near.z));
}

// A pixel's coverage by the stripe of a round shape.
fn on_stripe(surface: Surface, pixel: vec3f) -> f32 {
    let half = surface.size.xyz;
    if surface.kind == CYLINDER || surface.kind == CONE {
        return saturate((0.12 * half.x - abs(surface.local.x)) / max(pixel.x, 1e-6) + 0.5);
    }
    let across = select(surface.local.y, abs(surface.local.y) - half.y, half.y > 0.0);
    let stripe = saturate((0.16 * surface.size.w - abs(across)) / max(pixel.y, 1e-6) + 0.5);
    return select(0.0, stripe, surface.size.w > 0.0);
}

@fragment
fn body_fragment(surface: Surface) -> @location(0) vec4f {
    let normal = normalize(surface.normal);
    let to_eye = normalize(frame.eye - surface.position);
    let pixel = fwidth(surface.position);
    let local_pixel = fwidth(surface.local);
    let half = surface.size.xyz;
    var color = surface.color.rgb;
    var coverage = 1.0;

    let edge = on_edge(surface, local_pixel, fwidth(surface.edges));
    if surface.sensor != 0u {
        // A sensor is translucent and unlit, with solid edges and outline.
        let outline = select(0.0, 1.0 - smoothstep(0.1, 0.4, dot(normal, to_eye)), surface.size.w > 0.0);
        return vec4f(develop(SENSOR_COLOR), max(0.26, max(edge, outline)));
    }
    if (surface.flags & (BODY_DYNAMIC | BODY_KINEMATIC)) != 0u {
        // Edges are darker, so that each body stands out in a pile. A stripe shows the rotation of round shapes.
        let stripe = vec3f(select(0.85, 0.4, (surface.flags & BODY_ASLEEP) != 0u));
        color = mix(color, stripe, surface.stripes * on_stripe(surface, local_pixel)) * (1.0 - 0.55 * edge);
    } else {
        let along = 1.0 - step(vec3f(0.7), abs(normal));
        let fine = grid_lines(surface.position / frame.grid, pixel / frame.grid) * along;
        let coarse = grid_lines(surface.position / (10.0 * frame.grid), pixel / (10.0 * frame.grid)) * along;
        let lines = max(0.45 * fine, coarse);
        color *= 1.0 - 0.42 * max(lines.x, max(lines.y, lines.z));
        if surface.color.a < 1.0 {
            // A see-through wall is drawn as a low kerb plus its vertical edges.
            let post = saturate(1.0 - (half - abs(surface.local)) / max(1.5 * local_pixel, vec3f(1e-3)));
            coverage = max(step(surface.position.y, 0.3 * frame.grid), 0.5 * post.x * post.z);
        }
    }

    let curved = surface.size.w > 0.0 || surface.kind == CYLINDER || surface.kind == CONE;
    return vec4f(shade(color, surface.position, normal, select(0.06, 0.45, curved)), coverage);
}

struct Sky {
    @builtin(position) clip: vec4f,
    @location(0) spot: vec2f,
}

// A full-screen triangle, at infinity.
@vertex
fn sky_vertex(@builtin(vertex_index) index: u32) -> Sky {
    let spot = vec2f(f32(index % 2u), f32(index / 2u)) * 4.0 - 1.0;
    return Sky(vec4f(spot, 0.0, 1.0), spot);
}

@fragment
fn sky_fragment(backdrop: Sky) -> @location(0) vec4f {
    return vec4f(develop(sky(normalize((frame.clip_to_world * vec4f(backdrop.spot, 0.0, 1.0)).xyz))), 1.0);
}

struct Line {
    @builtin(position) clip: vec4f,
    @location(0) color: vec4f,
}

@vertex
fn line_vertex(@location(0) position: vec3f, @location(1) color: vec4f) -> Line {
    // Contacts lie between bodies, so lines are moved a little towards the camera.
    let nearer = position + normalize(frame.eye - position) * min(1.2 * frame.grid, 0.5 * distance(frame.eye, position));
    let clip = frame.world_to_clip * vec4f(nearer, 1.0);
    // A line with zero alpha is drawn on top of everything.
    return Line(vec4f(clip.xy, select(clip.z, 0.999 * clip.w, color.a == 0.0), clip.w), color);
}

@fragment
fn line_fragment(line: Line) -> @location(0) vec4f {
    return vec4f(select(line.color.rgb, decode(line.color.rgb), frame.linear_target != 0u), 1.0);
}
