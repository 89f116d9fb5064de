// Casts each wheel's ray at the end of the narrow phase. CPU version: `src/cpu/constraints/wheel/casts.rs`.
//
// One kernel cannot bind both the static BVH and the grid, so a wheel's nearest hit passes from one kernel to the next.

fn box_of(probe: Cast) -> Bounds {
    let end = probe.origin + probe.direction * probe.distance;
    return Bounds(min(probe.origin, end), 0u, max(probe.origin, end), 0u);
}

// Keeps the hit on a collider if it is the nearest so far. At equal distances the lower slot wins.
fn try_ground(probe: ptr<function, Cast>, wheel: u32, slot: u32) {
    let collider = colliders[slot];
    let is_ground = collider.body != probe.body
        && (collider.flags & SENSOR) == 0u
        && (collider.layers & probe.mask) != 0u
        && collider.max_impulse >= probe.min_impulse
        && blocks(collider.one_way, poses[collider.body].rotation, -probe.direction)
        && (collider.kind == STATIC || collider.size >= probe.min_ground_radius);
    if !is_ground || is_ignored(probe.body, collider.body) {
        return;
    }
    // A ray's origin has no residual, so the ground moves the other way. There are no registers to keep that in.
    var pose = poses[collider.body];
    pose.residual -= casts_mut[reloaded(wheel)].residual;
    let touch = ray_against(RayLine(probe.origin, probe.direction), collider, pose, probe.distance);
    if touch.distance >= 0.0 && (touch.distance < probe.distance || (touch.distance == probe.distance && slot < probe.collider)) {
        probe.distance = touch.distance;
        probe.collider = slot;
        casts_mut[wheel].normal = touch.normal;
        casts_mut[wheel].distance = touch.distance;
        casts_mut[wheel].collider = slot;
        casts_mut[wheel].part = touch.part;
    }
}

@compute @workgroup_size(WORKGROUP)
fn cast_at_statics(thread: Thread) {
    let slot = index_of(thread);
    if !is_wheel(slot) {
        return;
    }
    var probe = Cast();
    probe.collider = NONE;
    if wheels[slot].generation != 0u {
        probe.body = wheels[slot].body;
        let pose = poses[probe.body];
        let span = wheels[slot].rest_length + wheels[slot].radius;
        let mount = shifted(pose, rotate(pose.rotation, wheels[slot].mount));
        probe.origin = mount.position;
        probe.residual = mount.residual;
        probe.direction = rotate(compose(pose.rotation, wheels[slot].rotation), -unit_axis(1u));
        // The ray is extended by a step's travel, so that a landing is not found a step late.
        probe.distance = span + min(length(velocities[probe.body].linear) * params.time_step + MARGIN, span);
        probe.mask = wheels[slot].mask;
        probe.min_ground_radius = MIN_GROUND_SIZE * span;
        probe.min_impulse = wheels[slot].stiffness * wheels[slot].rest_length * params.time_step;
    }
    casts_mut[slot] = probe;
    let box = box_of(probe);
    var place = select(NONE, 0u, has_feature(HAS_STATICS) && probe.mask != 0u);
    for (var found = next_static(box, &place); found != NONE; found = next_static(box, &place)) {
        try_ground(&probe, slot, found);
    }
}

// Grid levels whose colliders are too small to stand on are skipped, which bounds the cells that a ray's AABB covers.
@compute @workgroup_size(WORKGROUP)
fn cast_at_moving(thread: Thread) {
    let slot = index_of(thread);
    if !is_wheel(slot) || casts_mut[slot].mask == 0u {
        return;
    }
    var probe = casts_mut[slot];
    var is_crowded = false;
    for (var left = levels[LEVELS]; left != 0u; left &= left - 1u) {
        let level = firstTrailingBit(left);
        let size = cell_size(level);
        let box = box_of(probe);
        let low = cell_of(box.low - size, size);
        let span = vec3u(clamp(cell_of(box.high, size) - low + 1, vec3i(1), vec3i(i32(2.0 / MIN_GROUND_SIZE) + 4)));
        for (var i = 0u; size >= probe.min_ground_radius && i < span.x * span.y * span.z; i++) {
            let cell = vec4i(low + vec3i(vec3u(i, i / span.x, i / (span.x * span.y)) % span), i32(level));
            is_crowded |= buckets[bucket_of(cell) + 1u] > CHAIN;
            for (var next = buckets[bucket_of(cell)]; next != 0u; next = bounds[next - 1u].next) {
                if overlaps(box_of(probe), bounds[next - 1u]) {
                    try_ground(&probe, slot, bounds[next - 1u].collider);
                }
            }
        }
    }
    for (var i = 0u; is_crowded && i < buckets[unchained_at()]; i++) {
        let other = bounds[buckets[unchained_at() + 1u + i]];
        if overlaps(box_of(probe), other) {
            try_ground(&probe, slot, other.collider);
        }
    }
}

fn fresh_wheel_contact(slot: u32) -> WheelContact {
    var fresh = WheelContact();
    fresh.ground = NONE;
    fresh.length = wheels[slot].rest_length;
    return fresh;
}

// The slot's old wheel contact if it belongs to the current wheel, and otherwise a fresh one.
fn wheel_contact_of(slot: u32) -> WheelContact {
    if wheel_contacts[slot].generation == wheels[slot].generation && wheels[slot].generation != 0u {
        return wheel_contacts[slot];
    }
    return fresh_wheel_contact(slot);
}

fn is_active_body(body: u32) -> bool {
    return body != NONE && velocities[body].rest == stamp(status.steps);
}

@compute @workgroup_size(WORKGROUP)
fn land_wheels(thread: Thread) {
    let slot = index_of(thread);
    if !is_wheel(slot) {
        return;
    }
    let wheel = wheels[slot];
    let probe = casts[slot];
    let old = wheel_contact_of(slot);
    var contact = fresh_wheel_contact(slot);
    // A new wheel starts with the spin that rolls it over its ground.
    var passing = velocities[wheel.body].linear;
    if probe.collider != NONE {
        passing -= velocities[colliders[probe.collider].body].linear;
    }
    let forward = rotate(compose(poses[wheel.body].rotation, wheel.rotation), unit_axis(2u));
    contact.spin = select(dot(passing, forward) / wheel.radius, old.spin, old.generation == wheel.generation);
    contact.angle = old.angle;
    contact.generation = wheel.generation;
    if probe.collider != NONE && -dot(probe.normal, probe.direction) >= MIN_GROUND_COSINE {
        let collider = colliders[probe.collider];
        let material = material_of(collider, probe.part);
        contact.normal = probe.normal;
        contact.ground = collider.body;
        contact.surface = rotate(poses[collider.body].rotation, collider.surface);
        contact.length = probe.distance - wheel.radius;
        contact.loads = old.loads;
        contact.friction = combine(vec2u(material.rules % (1u << RULE_BITS), wheel.rule), GEOMETRIC_MEAN, material.friction, wheel.grip);
        contact.rolling_resistance = max(material.rolling_resistance, wheel.rolling_resistance);
        contact.collider = probe.collider;
        contact.revision = collider.revision;
    }
    // A sleeping wheel keeps its contact, unless an active body moves under it.
    let is_lifted = is_active_body(contact.ground) && contact.length <= wheel.rest_length;
    if wheel.generation == 0u || !(is_active_body(wheel.body) || is_active_body(old.ground) || is_lifted) {
        contact = old;
    }
    pending_wheel_contacts_mut[slot] = contact;
}
