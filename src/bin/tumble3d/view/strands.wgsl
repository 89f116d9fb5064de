// Draws spring bones as camera-facing ribbons. `pipelines.rs` prepends `draw.wgsl` and the engine's `spring::WGSL`.

@group(0) @binding(2) var<storage> bones: array<BoneTransform>;

// `strands.rs` documents the fields.
struct Ribbon {
    @location(0) slots: vec3u,
    @location(1) along: vec2f,
    @location(2) width: f32,
    @location(3) color: vec4f,
}

struct Strand {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) tangent: vec3f,
    // The offset from the ribbon's centre line, with unit length at the edge.
    @location(2) across: vec3f,
    @location(3) color: vec3f,
}

// A vertex on the Catmull-Rom curve through the joints, offset sideways as seen from the homogeneous point `looks`.
fn ribbon_point(index: u32, ribbon: Ribbon, looks: vec4f, world_to_clip: mat4x4f) -> Strand {
    let head = bone_point(bones[ribbon.slots.y], vec3f());
    let tail = bones[ribbon.slots.y].tail;
    let leaves = 0.5 * (tail - bone_point(bones[ribbon.slots.x], vec3f()));
    let arrives = 0.5 * (bones[ribbon.slots.z].tail - head);
    let square = 3.0 * (tail - head) - 2.0 * leaves - arrives;
    let cube = 2.0 * (head - tail) + leaves + arrives;
    let t = f32(index / 2u) / f32(RIBBON_PIECES);
    let middle = head + t * (leaves + t * (square + t * cube));
    let tangent = normalize(leaves + t * (2.0 * square + 3.0 * t * cube));
    let along = mix(ribbon.along.x, ribbon.along.y, t);
    let across = normalize(cross(tangent, looks.xyz - middle * looks.w)) * (f32(index % 2u) * 2.0 - 1.0);
    let position = middle + across * 0.5 * ribbon.width * (1.0 - 0.9 * along * along * along);
    let color = decode(ribbon.color.rgb) * (0.6 + 0.7 * along);
    return Strand(world_to_clip * vec4f(position, 1.0), position, tangent, across, color);
}

@vertex
fn strand_vertex(@builtin(vertex_index) index: u32, ribbon: Ribbon) -> Strand {
    return ribbon_point(index, ribbon, vec4f(frame.eye, 1.0), frame.world_to_clip);
}

@vertex
fn strand_shadow_vertex(@builtin(vertex_index) index: u32, ribbon: Ribbon) -> @builtin(position) vec4f {
    return ribbon_point(index, ribbon, vec4f(frame.to_sun, 0.0), frame.world_to_sun).clip;
}

// Lit as a thin fibre: by the angle between the light and the tangent, and darker towards the edges.
@fragment
fn strand_fragment(strand: Strand) -> @location(0) vec4f {
    let tangent = normalize(strand.tangent);
    let halfway = normalize(normalize(frame.eye - strand.position) + frame.to_sun);
    let sun = mix(0.15, 1.0, sunlit(strand.position, 3.0 * frame.to_sun));
    let sheen = 0.16 * pow(saturate(length(cross(tangent, halfway))), 140.0);
    let body = strand.color * (1.0 - 0.35 * dot(strand.across, strand.across));
    let direct = 0.75 * body * length(cross(tangent, frame.to_sun)) + sheen;
    return vec4f(hazed(body * SKYLIGHT + SUNLIGHT * sun * direct, strand.position), 1.0);
}
