// The spring-bone kernels. The CPU version of the step is `src/spring/cpu/swing.rs`.

@compute @workgroup_size(WORKGROUP)
fn take_changes(thread: Thread) {
    let quad = index_of(thread);
    if quad < args.threads {
        table_mut[indices[quad / args.detail] * args.detail + quad % args.detail] = items[quad];
    }
}

@compute @workgroup_size(WORKGROUP)
fn rest_bones(thread: Thread) {
    let node = index_of(thread);
    if node >= args.threads || nodes[node].flags == 0u || motions[nodes[node].rig].resets == 0u {
        return;
    }
    let tail = point_in(space_of(node).write, point_in(frame_of(node, false), local_of(node).tail));
    states_mut[node] = BoneState(tail, 0.0, tail, 0.0, IDENTITY, IDENTITY);
}

// Poses the colliders. One on a bone uses the previous step's swing, so the order of the strands does not matter.
@compute @workgroup_size(WORKGROUP)
fn place_solids(thread: Thread) {
    let index = index_of(thread);
    if index >= args.threads {
        return;
    }
    let obstacle = obstacles[index];
    var solid = obstacle.solid;
    if solid.kind != 0u {
        let frame = frame_of(obstacle.node, true);
        solid.point = point_in(frame, solid.point);
        solid.radius *= select(1.0, root_of(obstacle.node).scale.x, obstacle.scales != 0u);
        let normal = unit_or(cofactors(frame.axes) * solid.axis, vec3f());
        solid.axis = select(frame.axes * solid.axis, normal, solid.kind == HALF_SPACE);
    }
    solids_mut[index] = solid;
}

// A unit vector perpendicular to `v`.
fn perpendicular(v: vec3f) -> vec3f {
    return unit_or(select(vec3f(0.0, -v.z, v.y), vec3f(-v.y, v.x, 0.0), abs(v.x) > 0.6), unit_axis(0u));
}

// A bone's direction after its tail is pushed clear of a solid.
fn collide(solid: Solid, head: vec3f, direction: vec3f, span: f32, radius: f32) -> vec3f {
    let arm = direction * span;
    var offset = head - solid.point + arm;
    if solid.kind == HALF_SPACE {
        let depth = radius - dot(offset, solid.axis);
        return select(direction, unit_or(arm + solid.axis * depth, direction), depth > 0.0);
    }
    if square(solid.axis) > MIN_SQUARE {
        offset -= solid.axis * saturate(dot(offset, solid.axis) / square(solid.axis));
    }
    let surface = solid.radius + select(-radius, radius, solid.kind == OUTSIDE);
    let excess = square(offset) - surface * abs(surface);
    if !((solid.kind == OUTSIDE && excess < 0.0) || (solid.kind == INSIDE && excess > 0.0)) {
        return direction;
    }
    // A tail at the exact centre is pushed sideways, as the length constraint would undo a push along the bone.
    return unit_or(arm + unit_or(offset, perpendicular(direction)) * (surface - length(offset)), direction);
}

// The swing that points a bone along `direction`. It is found in the parent's frame, so any scale gives a rotation.
fn aim(parent: Affine, reach: vec3f, direction: vec3f) -> vec4f {
    if !has_direction(square(reach)) {
        return IDENTITY;
    }
    let rest = reach / length(reach);
    let halfway = rest + unit_or(direction * cofactors(parent.axes), rest);
    let axis = select(cross(rest, halfway), perpendicular(rest), square(halfway) < OPPOSITE);
    return normalize(vec4f(axis, 0.5 * square(halfway)));
}

@compute @workgroup_size(WORKGROUP)
fn swing_strands(thread: Thread) {
    let index = index_of(thread);
    if index >= args.threads || strands[index].level != args.detail {
        return;
    }
    let strand = strands[index];
    let space = space_of(strand.first);
    let scale = root_of(strand.first).scale.x;
    var frame = frame_of(nodes[strand.first].parent, true);
    for (var node = strand.first; node != NONE; node = nodes[node].next) {
        let local = local_of(node);
        var swing = IDENTITY;
        if is_bone(node) {
            let bone = nodes[node];
            let state = states_mut[node];
            let head = point_in(frame, local.translation);
            let reach = rotate(local.rotation, local.tail * local.scale);
            let span = length(frame.axes * reach);
            let rest = unit_or(frame.axes * reach, vec3f());
            let tail = point_in(space.read, state.tail);
            let drift = tail - head + (tail - point_in(space.read, state.tail_before)) * (1.0 - bone.drag);
            var direction = unit_or(drift + (bone.force + rest * bone.stiffness) * scale, rest);
            for (var i = strand.list; i < strand.list + strand.count; i++) {
                direction = collide(solids_mut[lists[i].x], head, direction, span, bone.radius * scale);
            }
            swing = aim(frame, reach, direction);
            let moved = point_in(space.write, head + direction * span);
            states_mut[node] = BoneState(moved, 0.0, point_in(space.write, tail), 0.0, swing, state.swing);
        }
        frame = nested(frame, swung(local, swing));
    }
}

@compute @workgroup_size(WORKGROUP)
fn show_bones(thread: Thread) {
    let node = index_of(thread);
    if node >= args.threads {
        return;
    }
    var shown = BoneTransform();
    if (nodes[node].flags & BONE_LIVE) != 0u {
        let frame = frame_of(node, true);
        let origin = root_of(node).translation;
        shown.rows = transpose(mat4x3f(frame.axes[0], frame.axes[1], frame.axes[2], frame.origin + origin));
        shown.tail = point_in(frame, local_of(node).tail) + origin;
        shown.flags = nodes[node].flags & ~NODE_USED;
    }
    transforms_mut[node] = shown;
}
