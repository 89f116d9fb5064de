// Node frames, in world axes and relative to the rig's root. A thread finds a node's frame by walking up its ancestors,
// so no pass has to wait for the animated skeleton.

struct Affine {
    axes: mat3x3f,
    origin: vec3f,
}

fn point_in(frame: Affine, point: vec3f) -> vec3f {
    return frame.origin + frame.axes * point;
}

fn nested(outer: Affine, inner: Affine) -> Affine {
    return Affine(outer.axes * inner.axes, point_in(outer, inner.origin));
}

// Whether a squared length is safe to normalize by. It compares bits, as a comparison with NaN cannot be trusted.
fn has_direction(squared: f32) -> bool {
    let bits = bitcast<u32>(squared);
    return bits > bitcast<u32>(MIN_SQUARE) && bits < bitcast<u32>(MAX_SQUARE);
}

fn unit_or(v: vec3f, otherwise: vec3f) -> vec3f {
    if has_direction(square(v)) {
        return v / length(v);
    }
    return otherwise;
}

// The inverse transpose, times the absolute value of the determinant.
fn cofactors(m: mat3x3f) -> mat3x3f {
    let first = cross(m[1], m[2]);
    return mat3x3f(first, cross(m[2], m[0]), cross(m[0], m[1])) * side_of(dot(m[0], first));
}

// The inverse, or zero for a singular matrix.
fn inverse_or_zero(frame: Affine) -> Affine {
    let volume = abs(determinant(frame.axes));
    if !has_direction(volume) {
        return Affine();
    }
    let axes = transpose(cofactors(frame.axes)) * (1.0 / volume);
    return Affine(axes, -(axes * frame.origin));
}

fn nlerp(before: vec4f, now: vec4f, t: f32) -> vec4f {
    return normalize(mix(before, now * side_of(dot(before, now)), t));
}

fn lerp_input(before: vec3f, now: vec3f) -> vec3f {
    return now + (before - now) * (1.0 - args.input);
}

fn local_of(node: u32) -> Local {
    let before = inputs[node].before;
    var local = inputs[node].now;
    local.translation = lerp_input(before.translation, local.translation);
    local.rotation = nlerp(before.rotation, local.rotation, args.input);
    local.scale = lerp_input(before.scale, local.scale);
    local.tail = lerp_input(before.tail, local.tail);
    return local;
}

fn swung(local: Local, swing: vec4f) -> Affine {
    let axes = axes_of(compose(swing, local.rotation));
    return Affine(mat3x3f(axes[0] * local.scale.x, axes[1] * local.scale.y, axes[2] * local.scale.z), local.translation);
}

fn root_of(node: u32) -> Local {
    return local_of(motions[nodes[node].rig].root);
}

fn is_bone(node: u32) -> bool {
    return (nodes[node].flags & BONE_SWINGS) != 0u;
}

// A node's frame. With `swings`, it includes the swings of the bones at and above it; otherwise only the animation.
fn frame_of(start: u32, swings: bool) -> Affine {
    let origin = root_of(start).translation;
    var frame = Affine(AXES_OF_WORLD, vec3f());
    for (var node = start; node != NONE; node = nodes[node].parent) {
        var local = local_of(node);
        var swing = IDENTITY;
        if swings && is_bone(node) {
            swing = nlerp(states_mut[node].swing_before, states_mut[node].swing, args.blend);
        }
        if nodes[node].parent == NONE {
            local.translation -= origin;
        }
        frame = nested(swung(local, swing), frame);
    }
    return frame;
}

// The matrices that read and write a bone's stored tail.
struct Space {
    read: Affine,
    write: Affine,
}

fn space_of(node: u32) -> Space {
    if nodes[node].center != NONE {
        let frame = frame_of(nodes[node].center, false);
        return Space(frame, inverse_or_zero(frame));
    }
    let motion = motions[nodes[node].rig];
    let travel = (inputs[motion.root].now.translation - inputs[motion.root].before.translation) * args.stride;
    var carry = Affine(AXES_OF_WORLD, -travel);
    if args.first != 0u {
        carry = Affine(axes_of(motion.rotation) * motion.growth, -travel - motion.lag);
    }
    return Space(carry, Affine(AXES_OF_WORLD, vec3f()));
}
