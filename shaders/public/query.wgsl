// The bits of `RayHit.flags`. Others may be set in later releases.
const RAY_ANSWERED = 1u;
const RAY_HIT = 2u;
const RAY_INSIDE = 4u;
const RAY_INVALID = 8u;
// No body, or no triangle.
const RAY_NONE = 0xffffffffu;

struct Ray {
    origin: vec3f,
    max_distance: f32,
    // Of any non-zero length.
    direction: vec3f,
    // The slot of a body that the ray ignores, or `RAY_NONE`.
    ignored_slot: u32,
}

// Without `RAY_ANSWERED`, only `flags` is valid.
struct RayHit {
    // For a miss, the ray's end.
    point: vec3f,
    distance: f32,
    normal: vec3f,
    flags: u32,
    // The body's slot: the index of its `BodyPose` and its `BodyForce`.
    body: u32,
    triangle: u32,
    // The number of steps taken to reach the state that the ray saw. It wraps round.
    step: u32,
    layers: u32,
    // For `World::resolve_hit`.
    key: vec2u,
    reserved: vec2u,
}

fn ray_new(origin: vec3f, direction: vec3f, max_distance: f32) -> Ray {
    return Ray(origin, max_distance, direction, RAY_NONE);
}

fn ray_is_hit(hit: RayHit) -> bool {
    return (hit.flags & RAY_HIT) != 0u;
}
