// The bits of `BodyPose.flags`. Others may be set in later releases.
const BODY_LIVE = 1u;
const BODY_DYNAMIC = 2u;
const BODY_KINEMATIC = 4u;
const BODY_ASLEEP = 8u;
const BODY_DISABLED = 16u;

// A body's pose, indexed by its slot. A rotation is a unit quaternion: x, y, z, w.
struct BodyPose {
    position: vec3f,
    flags: u32,
    rotation: vec4f,
    // The pose at the start of the last step.
    previous_position: vec3f,
    // The number of steps taken up to this pose. It wraps round.
    step: u32,
    previous_rotation: vec4f,
}

// A collider's shape, in its body's frame. It lies within a box of `half_extents`, rounded outwards by `radius`. A
// sphere, capsule or cuboid fills that volume exactly.
struct Instance {
    position: vec3f,
    // The index of its `BodyPose`.
    body: u32,
    rotation: vec4f,
    half_extents: vec3f,
    radius: f32,
    // The low and high words of the body's user data.
    user_data: vec2u,
    // The id of a hull's, heightfield's or mesh's geometry. Zero for other kinds.
    geometry: u32,
    // See `instance_is_sensor`, `instance_is_wheel` and `instance_collider_data`. More bits may come.
    flags: u32,
}

// The force and torque on a body, indexed by its slot. They are in world space, and act at the centre of mass.
struct BodyForce {
    force: vec3f,
    torque: vec3f,
}

struct Placement {
    position: vec3f,
    rotation: vec4f,
}

fn body_is_live(pose: BodyPose) -> bool {
    return (pose.flags & BODY_LIVE) != 0u;
}

fn instance_geometry(instance: Instance) -> u32 {
    return instance.geometry;
}

fn instance_is_sensor(instance: Instance) -> bool {
    return (instance.flags & 1u) != 0u;
}

fn instance_is_wheel(instance: Instance) -> bool {
    return (instance.flags & 2u) != 0u;
}

// The low 24 bits of the collider's user data, or a wheel's index in its body.
fn instance_collider_data(instance: Instance) -> u32 {
    return instance.flags >> 8u;
}

fn quaternion_rotate(q: vec4f, v: vec3f) -> vec3f {
    let across = 2.0 * cross(q.xyz, v);
    return v + q.w * across + cross(q.xyz, across);
}

// Interpolates a body between its previous pose, at 0, and its current one, at 1.
fn body_placement(pose: BodyPose, blend: f32) -> Placement {
    let nearer = select(1.0, -1.0, dot(pose.previous_rotation, pose.rotation) < 0.0);
    let rotation = normalize(mix(pose.previous_rotation * nearer, pose.rotation, blend));
    return Placement(mix(pose.previous_position, pose.position, blend), rotation);
}

// Transforms a point from a collider's own frame to world space.
fn instance_point(instance: Instance, body: Placement, point: vec3f) -> vec3f {
    let on_body = instance.position + quaternion_rotate(instance.rotation, point);
    return body.position + quaternion_rotate(body.rotation, on_body);
}

fn instance_direction(instance: Instance, body: Placement, direction: vec3f) -> vec3f {
    return quaternion_rotate(body.rotation, quaternion_rotate(instance.rotation, direction));
}
