// The viewer's picture. The engine's `render::WGSL` stands in front of this.

struct Frame {
    world_to_clip: mat4x4f,
    clip_to_world: mat4x4f,
    world_to_sun: mat4x4f,
    eye: vec3f,
    blend: f32,
    to_sun: vec3f,
    // The size of a texel of the shadow map, m.
    shadow_texel: f32,
    // The distance at which haze has taken most of a colour, and that between the grid's lines.
    haze: f32,
    grid: f32,
    held: u32,
    // Whether the target takes linear colours and encodes them itself.
    linear_target: u32,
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
// A vertex that is sent here is not drawn.
const NOWHERE = vec4f(2.0, 2.0, 2.0, 1.0);

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    // In the collider's frame.
    @location(2) local: vec3f,
    @location(3) @interpolate(flat) size: vec4f,
    @location(4) @interpolate(flat) color: vec4f,
    @location(5) @interpolate(flat) flags: u32,
}

fn decode(color: vec3f) -> vec3f {
    return pow(color, vec3f(2.2));
}

// Rolls highlights off, and encodes for the target.
fn develop(light: vec3f) -> vec3f {
    let color = light * (1.0 + 0.45 * light) / (0.8 + 0.65 * light * (1.0 + 0.6 * light));
    return select(pow(saturate(color), vec3f(1.0 / 2.2)), color, frame.linear_target != 0u);
}

fn place(index: u32, corner: vec3f, normal: vec3f) -> Surface {
    let instance = instances[index];
    let pose = poses[instance.body];
    let body = body_placement(pose, frame.blend);
    let local = corner * instance.half_extents + normal * instance.radius;
    let position = instance_point(instance, body, local);
    let color = unpack4x8unorm(instance.user_data.x);
    return Surface(
        select(NOWHERE, frame.world_to_clip * vec4f(position, 1.0), body_is_live(pose)),
        position,
        instance_direction(instance, body, normal),
        local,
        vec4f(instance.half_extents, instance.radius),
        vec4f(mix(decode(color.rgb), vec3f(1.0), select(0.0, 0.6, instance.body == frame.held)), color.a),
        pose.flags,
    );
}

@vertex
fn body_vertex(@builtin(instance_index) index: u32, @location(0) corner: vec3f, @location(1) normal: vec3f) -> Surface {
    return place(index, corner, normal);
}

@vertex
fn shadow_vertex(
    @builtin(instance_index) index: u32,
    @location(0) corner: vec3f,
    @location(1) normal: vec3f,
) -> @builtin(position) vec4f {
    let surface = place(index, corner, normal);
    let casts = (surface.flags & BODY_LIVE) != 0u && surface.color.a == 1.0;
    return select(NOWHERE, frame.world_to_sun * vec4f(surface.position, 1.0), casts);
}

fn sunlit(position: vec3f, normal: vec3f) -> f32 {
    // Looking a little off the surface keeps it from shading itself.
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

// How much of a pixel lies on the lines of a unit grid. They fade out before they get close enough to shimmer.
fn grid_lines(at: vec3f, pixel: vec3f) -> vec3f {
    let on_line = saturate(1.0 - abs(fract(at + 0.5) - 0.5) / max(pixel, vec3f(1e-6)));
    return on_line * saturate(1.0 - 5.0 * pixel);
}

fn sky(direction: vec3f) -> vec3f {
    let glow = pow(saturate(dot(direction, frame.to_sun)), 48.0);
    return mix(HORIZON, ZENITH, 1.0 - exp(-6.0 * max(direction.y, 0.0))) + SUNLIGHT * glow * 0.5;
}

@fragment
fn body_fragment(surface: Surface) -> @location(0) vec4f {
    let normal = normalize(surface.normal);
    let pixel = fwidth(surface.position);
    let local_pixel = fwidth(surface.local);
    let half = surface.size.xyz;
    let radius = surface.size.w;
    var color = surface.color.rgb;
    var coverage = 1.0;

    // A box's edges are darker, so that each stands out in a wall. Round shapes have a band, so that their turning shows.
    let seam = max(vec3f(0.05 * min(half.x, min(half.y, half.z))), 0.5 * local_pixel);
    let on_edge = 1.0 - smoothstep(vec3f(), seam + local_pixel, half - abs(surface.local));
    let edge = max(on_edge.x * on_edge.y, max(on_edge.y * on_edge.z, on_edge.z * on_edge.x));
    let across = select(surface.local.y, abs(surface.local.y) - half.y, half.y > 0.0);
    let band = saturate((0.16 * radius - abs(across)) / max(local_pixel.y, 1e-6) + 0.5);
    if (surface.flags & (BODY_DYNAMIC | BODY_KINEMATIC)) != 0u {
        color = select(color * (1.0 - 0.55 * edge), mix(color, vec3f(0.85), 0.55 * band), radius > 0.0);
    } else {
        let along = 1.0 - step(vec3f(0.7), abs(normal));
        let fine = grid_lines(surface.position / frame.grid, pixel / frame.grid) * along;
        let coarse = grid_lines(surface.position / (10.0 * frame.grid), pixel / (10.0 * frame.grid)) * along;
        let lines = max(0.45 * fine, coarse);
        color *= 1.0 - 0.42 * max(lines.x, max(lines.y, lines.z));
        if surface.color.a < 1.0 {
            // A cage is a low kerb, and its upright edges.
            let post = saturate(1.0 - (half - abs(surface.local)) / max(1.5 * local_pixel, vec3f(1e-3)));
            coverage = max(step(surface.position.y, 0.3 * frame.grid), 0.5 * post.x * post.z);
        }
    }

    let to_eye = normalize(frame.eye - surface.position);
    let sun = saturate(dot(normal, frame.to_sun)) * sunlit(surface.position, normal);
    let ambient = mix(BOUNCED, SKYLIGHT, 0.5 + 0.5 * normal.y);
    let gloss = pow(saturate(dot(normal, normalize(to_eye + frame.to_sun))), 60.0) * select(0.06, 0.45, radius > 0.0);
    let light = color * (ambient + SUNLIGHT * sun) + SUNLIGHT * sun * gloss;
    let far = distance(frame.eye, surface.position) / frame.haze;
    return vec4f(develop(mix(HORIZON, light, exp(-far * far * far))), coverage);
}

struct Sky {
    @builtin(position) clip: vec4f,
    @location(0) spot: vec2f,
}

// One triangle that covers the picture, at infinity.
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
    // Contacts lie between bodies, so lines are drawn as if a little nearer than they are.
    let nearer = position + normalize(frame.eye - position) * min(1.2 * frame.grid, 0.5 * distance(frame.eye, position));
    return Line(frame.world_to_clip * vec4f(nearer, 1.0), color);
}

@fragment
fn line_fragment(line: Line) -> @location(0) vec4f {
    return vec4f(select(line.color.rgb, decode(line.color.rgb), frame.linear_target != 0u), 1.0);
}
