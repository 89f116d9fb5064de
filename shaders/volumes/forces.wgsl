// Adds the force volumes' gravity, buoyancy and drag to the bodies' forces, in the wake phase. The CPU version,
// `src/cpu/volumes/mod.rs`, gives the reasons.

fn volume_at(index: u32) -> Volume {
    const_assert VOLUME_QUADS == 6u;
    let at = params.table + VOLUME_QUADS * index;
    let flow = floats(geometry[at + 1u]);
    let amounts = floats(geometry[at + 2u]);
    return Volume(
        floats(geometry[at]).xyz, geometry[at].w, flow.xyz, flow.w, amounts.x, amounts.y, amounts.z, amounts.w,
        floats(geometry[at + 3u]).xyz, geometry[at + 3u].w, floats(geometry[at + 4u]), floats(geometry[at + 5u]).xyz, geometry[at + 5u].w,
    );
}

// A volume's gravity at a point, both in its own frame.
fn gravity_at(volume: Volume, point: vec3f, reach: f32) -> vec3f {
    let local = rotate(conjugate(volume.pull_rotation), point - volume.pull_center);
    let outwards = rotate(volume.pull_rotation, local - clamp(local, -volume.pull_half_extents, volume.pull_half_extents));
    let ratio = select(1.0, volume.pull_distance / max(length(outwards), reach), volume.pull_distance > 0.0);
    return volume.gravity - outwards * (volume.pull * (ratio * ratio) / max(length(outwards), ROUNDING * reach));
}

fn mid_step() -> f32 {
    return 0.5 * (params.time_step - params.substep);
}

fn rotation_of(side: Side) -> vec4f {
    return compose(side.pose.rotation, side.collider.rotation);
}

// A body's centre of mass in the frame of a volume's shape, in the middle of the step.
fn center_in(volume: Side, body: u32) -> vec3f {
    let travel = (velocities[body].linear - velocities[volume.collider.body].linear) * mid_step();
    let middle = rotate(volume.pose.rotation, volume.collider.position);
    let offset = span_between(volume.pose, middle, poses[body], rotate(poses[body].rotation, bodies[body].center));
    return rotate(conjugate(rotation_of(volume)), offset + travel);
}

// A lower bound on a point's distance from a volume, which is negative inside it.
fn distance_from(volume: Side, point: vec3f) -> f32 {
    return boundary(volume.collider, point, Extents(mat3x3f(), vec3f(), 1.0), mat2x3f()).w;
}

// Requests the islands that sleep in a volume which moves, or has just been edited.
@compute @workgroup_size(WORKGROUP)
fn wake_in_volumes(thread: Thread) {
    if index_of(thread) >= status.bodies {
        return;
    }
    let body = moving_bodies[index_of(thread)];
    for (var index = 0u; index < params.volumes && velocities[body].rest >= ASLEEP; index++) {
        let side = side_at(volume_at(index).collider);
        if velocities[side.collider.body].rest == stamp(status.steps) && distance_from(side, center_in(side, body)) < bodies[body].reach {
            atomicStore(&wake_requests_atomic[velocities[body].rest - ASLEEP], params.job);
        }
    }
}

fn is_affected(piece: u32, volume: u32) -> bool {
    return (colliders[piece].flags & SENSOR) == 0u && may_touch(piece, volume);
}

// The first piece from this one on that a volume acts on, or `NONE`.
fn next_affected(first: u32, volume: u32) -> u32 {
    var piece = first;
    while piece != NONE && !is_affected(piece, volume) {
        piece = colliders[piece].next;
    }
    return piece;
}

@compute @workgroup_size(WORKGROUP)
fn add_volume_forces(thread: Thread) {
    if index_of(thread) >= status.bodies {
        return;
    }
    let body = moving_bodies[index_of(thread)];
    if bodies[body].kind != DYNAMIC || !is_awake(body) || forces_mut[body].weight != 0.0 {
        return;
    }
    var gravity = vec3f();
    var is_overridden = false;
    var is_near = false;
    for (var index = 0u; index < params.volumes; index++) {
        let volume = volume_at(index);
        let side = side_at(volume.collider);
        let center = center_in(side, body);
        let apart = distance_from(side, center);
        if apart < bodies[body].reach && next_affected(bodies[body].first_collider, volume.collider) != NONE {
            is_near = true;
            if apart < 0.0 && !is_overridden {
                gravity += rotate(rotation_of(side), gravity_at(volume, center, bodies[body].reach));
                is_overridden = volume.overrides != 0u;
            }
        }
    }
    if !is_near {
        return;
    }
    gravity += select(params.gravity, vec3f(), is_overridden);
    forces_mut[body].linear += (gravity - params.gravity) * (bodies[body].gravity_scale / bodies[body].inverse_mass);
    forces_mut[body].weight = MIN_DRAG;
    for (var index = 0u; index < params.volumes; index++) {
        let volume = volume_at(index);
        var piece = select(NONE, bodies[body].first_collider, volume.density > 0.0);
        for (; piece != NONE; piece = colliders[piece].next) {
            if is_affected(piece, volume.collider) {
                add_fluid(volume, side_at(piece), gravity);
            }
        }
    }
}

// Adds a fluid's forces on one piece of a body.
fn add_fluid(volume: Volume, piece: Side, gravity: vec3f) {
    let body = piece.collider.body;
    let side = side_at(volume.collider);
    let center = center_in(side, body);
    let to_world = rotation_of(side);
    let linear = velocities[body].linear;
    let angular = velocities[body].angular;
    let half_turn = normalize(vec4f(angular * (0.5 * mid_step()), 1.0));
    let turned = compose(compose(conjugate(to_world), half_turn), piece.pose.rotation);
    let offset = rotate(turned, piece.collider.position - piece.collider.center);
    let axes = axes_of(compose(turned, piece.collider.rotation));
    let extents = Extents(axes, piece.collider.half, piece.collider.radius);
    let centroid = vec3f(0.0, select(0.0, -0.5 * piece.collider.half.y, piece.collider.shape == CONE), 0.0);
    var part = vec4f(centroid, 1.0);
    var stiffness = 0.0;
    var taken = mat2x3f();
    for (var cuts = 0u; cuts < 3u; cuts++) {
        let surface = boundary(side.collider, center + offset, extents, taken);
        if surface.w >= extent_along(extents, surface.xyz) {
            return;
        } else if surface.w <= -extent_along(extents, surface.xyz) {
            break;
        }
        let cut = immersed(piece.collider, vec4f(surface.xyz * axes, surface.w));
        let own = volume.density * abs(dot(gravity, rotate(to_world, surface.xyz))) * frontal_area(piece.collider, surface.xyz * axes);
        stiffness = stiffness * cut.w + own * part.w;
        part = vec4f(part.xyz + cut.xyz - centroid, part.w * cut.w);
        taken = mat2x3f(surface.xyz, taken[0]);
    }
    let own_arm = offset + axes * part.xyz;
    let from_carrier = rotate(to_world, center + own_arm) + rotate(side.pose.rotation, side.collider.position - side.collider.center);
    let flow = rotate(to_world, volume.flow) + velocities[side.collider.body].linear + cross(velocities[side.collider.body].angular, from_carrier);
    let arm = rotate(to_world, own_arm);

    let inverse_mass = bodies[body].inverse_mass;
    let displaced = volume.density * part.w * volume_of(piece.collider);
    let slip = flow - linear - cross(angular, arm);
    let pressure = 0.5 * volume.density * volume.drag * part.w;
    let swept = pressure * frontal_area(piece.collider, rotate(conjugate(to_world), slip) * axes);
    let excess = max(stiffness * params.time_step - 1.0 / (inverse_mass * params.time_step), 0.0) * f32(part.w > 0.0);
    let drag = displaced * volume.damping + swept + STIFF_FLOAT_DAMPING * excess;
    let stirred = pressure * frontal_area(piece.collider, vec3f(0.25 * piece.collider.size * length(angular)));

    let before = forces_mut[body];
    forces_mut[body] = Spatial(
        before.linear + (drag * (slip + linear) - displaced * gravity),
        before.weight + drag * inverse_mass,
        before.angular + cross(arm, drag * (flow - linear) - displaced * gravity),
        before.tension + ((drag + stirred) * inverse_mass + drag * square(arm) * median(bodies[body].inverse_inertia)),
    );
}

// A body with the damping that volumes have added to its forces.
fn body_with_drag(slot: u32) -> Body {
    var body = bodies[slot];
    body.linear_damping += forces[slot].weight;
    body.angular_damping += forces[slot].tension;
    return body;
}
