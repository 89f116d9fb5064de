// The bits of `BoneTransform.flags`. Others may be set in later releases.
const BONE_LIVE = 1u;
const BONE_SWINGS = 2u;

// One per slot, in world space. A slot that is not live is all zeros.
struct BoneTransform {
    // Its columns are the top three rows of the matrix from the node's frame to the world's.
    rows: mat3x4f,
    // The end of the node's bone. For a node that is not a bone, its origin.
    tail: vec3f,
    flags: u32,
}

// Transforms a point from a node's frame to world space.
fn bone_point(bone: BoneTransform, point: vec3f) -> vec3f {
    return vec4f(point, 1.0) * bone.rows;
}

fn bone_direction(bone: BoneTransform, direction: vec3f) -> vec3f {
    return vec4f(direction, 0.0) * bone.rows;
}

fn bone_swings(bone: BoneTransform) -> bool {
    return (bone.flags & BONE_SWINGS) != 0u;
}
