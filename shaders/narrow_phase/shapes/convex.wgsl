// Turns the separating axis of two convex shapes into contact points, or finds that the pair needs none. See the CPU
// version, `src/cpu/narrow_phase/shapes/convex.rs`, for the reasons.

fn graze_of(a: Placed, b: Placed, reach: Reach) -> f32 {
    return LINEAR_SLOP * min(reach.margin, min(a.inner, b.inner));
}

// What `refine` passes to `clip`. Together they are the CPU's `complete`.
struct Refined {
    // The witness point on the core of `b`, and the separation there.
    on_b: vec3f,
    overlap: f32,
    // The minimum and maximum plausible gap of the deepest point.
    allowed: vec2f,
    needs_witness: bool,
}

// Corrects the normal that `separate` found. `tri` is used only if `a` is a triangle.
fn refine(a: Placed, b: Placed, tri: TriangleInfo, reach: Reach, refined: ptr<function, Refined>) -> bool {
    let tie = TIE_TOLERANCE * reach.margin;
    let witness = touch_points[0].xyz;
    let on_b = witness + touch.normal * (0.5 * touch.separation + b.radius);
    let hits = reach.fast && touch.separation + dot(reach.travel, touch.normal) < -tie;
    if !touch.on_face {
        find_features(a, b, touch.normal, reach);
        polish(a, b, reach.margin);
    }
    let found = touch.normal;
    let overlap = touch.separation;
    var needs_witness = true;
    var allowed = vec2f(-NO_POINT, NO_POINT);
    if is_a(a, TRIANGLE) && !touch.on_face {
        let below = dot(found, tri.up) < -ANGULAR_SLOP;
        if below && touch.separation >= 0.0 {
            return false;
        }
        let front = triangle_normal(a);
        let pierces = touch.separation < -CORE_SCALE * b.inner;
        var side = dot(front, b.position - a.position);
        side = select(side, dot(front, found), !pierces && abs(dot(front, found)) > STEEP);
        side = select(side, dot(front, reach.loaded), abs(dot(front, reach.loaded)) > STEEP);
        let face = front * select(side_of(side), 1.0, any(tri.up != vec3f()));
        let apart = gap_along(a, b, face);
        let graze = graze_of(a, b, reach);
        if !below && grazes(face, apart, reach, graze) {
            return false;
        }
        if dot(face, found) >= 1.0 - PARALLEL {
            touch.normal = face;
        } else if below || (pierces && dot(face, found) < 0.0 && !has_boundary_edge(tri)) || !is_on_active_edge(a, tri, face, witness, graze) {
            needs_witness = hits && apart > -graze;
            if !below && !needs_witness && !pierces {
                let is_floor = any(tri.up != vec3f()) || smallest(insets(a, b.position)) > -graze;
                let bounds = vec2f(touch.separation - reach.margin, apart + dip(reach, face));
                allowed = select(bounds, allowed, vec2(is_floor, dot(face, found) > 1.0 - PARALLEL));
            }
            touch.normal = face;
            touch.separation = apart;
        }
    }
    *refined = Refined(on_b, overlap, allowed, needs_witness);
    if !touch.in_hollow && !is_loaded(reach, touch.normal) && grazes_any_face(a, b, reach, witness) {
        return false;
    }
    return !touch.on_face || dot(touch.normal, tri.up) >= -ANGULAR_SLOP;
}

// Finds the contact points by clipping. Returns whether the contact is valid.
fn clip(a: Placed, b: Placed, reach: Reach, refined: Refined) -> bool {
    var landed = b;
    landed.position += select(vec3f(), reach.travel * landing_time(touch.normal, touch.separation, reach), touch.on_face && !touch.in_hollow);
    find_features(a, landed, touch.normal, reach);
    feature_contacts(select(a.half.x + b.half.x + (a.radius + b.radius), 0.0, touch.on_face), reach.margin);
    // `classify` accepted these points, but this kernel may round them differently. If so, they take the general path.
    if touch.in_hollow || (touch.on_face && touch.count > 0u && deepest_gap() >= -reach.margin) {
        return true;
    }
    for (var i = 0u; i < touch.count; i++) {
        touch_points[i].w = max(touch_points[i].w, touch.separation);
    }
    let deepest = deepest_gap();
    if refined.needs_witness && touch.separation < deepest - TIE_TOLERANCE * reach.margin {
        touch.count = min(touch.count, MAX_POINTS - 1u);
        witness_touch(touch.normal, touch.separation, refined.on_b, b.radius);
    }
    let is_sound = refined.allowed.x <= deepest && deepest <= refined.allowed.y;
    if is_a(a, TRIANGLE) && refined.overlap < -reach.margin && (touch.count == 0u || !is_sound) {
        touch.count = 0u;
        witness_touch(touch.normal, refined.overlap, refined.on_b, b.radius);
        return true;
    }
    return is_sound;
}

// Snaps the normal to the first exact feature axis that is as good. The five candidates are the face of `a` (0) and of
// `b` (1), the normal of two lines (2), and the line or edge of `a` (3) and of `b` (4). Only 3 and 4 can have a hinge.
fn polish(a: Placed, b: Placed, margin: f32) {
    let across = cross(feature_line(0u), feature_line(1u));
    var axes = array(
        feature_normals[0] * f32(is_face(0u)),
        -feature_normals[1] * f32(is_face(1u)),
        select(vec3f(), direction_or_up(across) * side_of(dot(across, touch.normal)), square(across) > PARALLEL),
        feature_normals[0],
        -feature_normals[1],
    );
    var hinges = array<vec3f, 5>();
    if has_rim(a.shape) || has_rim(b.shape) {
        hinges[3] = hinge_of(0u, a, touch.normal);
        hinges[4] = hinge_of(1u, b, touch.normal);
    }
    // A flag, not a return: with a return from this loop, Mesa 22's software OpenGL keeps a later iteration's axis.
    var is_done = false;
    for (var i = 0u; i < 5u && !is_done; i++) {
        let rolls = any(hinges[i] != vec3f());
        var axis = select(axes[i], touch.normal, rolls && is_face(i - 3u));
        if dot(axis, touch.normal) > ALIGNED {
            if rolls {
                axis = roll(a, b, axis, hinges[i]);
            }
            let apart = gap_along(a, b, axis);
            if apart > touch.separation - margin * select(MIN_GAIN, TIE_TOLERANCE, i < 2u && a.radius + b.radius == 0.0) {
                touch.normal = axis;
                touch.separation = apart;
                is_done = true;
            }
        }
    }
}

fn turned_about(normal: vec3f, hinge: vec3f, angle: f32) -> vec3f {
    let aside = cross(hinge, normal);
    return normal + (aside + cross(hinge, aside) * (0.5 * angle)) * angle;
}

// Rotates a normal about a hinge to maximize the gap.
fn roll(a: Placed, b: Placed, normal: vec3f, hinge: vec3f) -> vec3f {
    var slopes = vec2f();
    for (var i = 0u; i < 2u; i++) {
        let axis = turned_about(normal, hinge, select(-ANGULAR_SLOP, ANGULAR_SLOP, i == 1u));
        slopes = vec2f(slopes.y, dot(support(b, vec3f(1.0), -axis) - support(a, vec3f(1.0), axis), cross(hinge, axis)));
    }
    let angle = ANGULAR_SLOP * (slopes.x + slopes.y) / max(slopes.x - slopes.y, TINY);
    if abs(angle) < ANGULAR_SLOP {
        return normalize(turned_about(normal, hinge, angle));
    }
    return normal;
}

// Whether `b`, at separation `apart` along a face's normal, stays outside that face to within a graze.
fn grazes(face: vec3f, apart: f32, reach: Reach, graze: f32) -> bool {
    return !is_loaded(reach, touch.normal) && dot(face, touch.normal) < ALIGNED && apart + min(dot(reach.travel, face), 0.0) > -graze;
}

fn grazes_any_face(a: Placed, b: Placed, reach: Reach, witness: vec3f) -> bool {
    let graze = graze_of(a, b, reach);
    var shape = a;
    for (var side = 1.0; side >= -1.0; side -= 2.0) {
        let local = (witness - touch.normal * (0.5 * side * touch.separation) - shape.position) * shape.axes;
        for (var i = 0u; i < face_count(shape); i++) {
            let plane = face_plane(shape, i);
            let face = shape.axes * plane.xyz * side;
            if plane.w - dot(plane.xyz, local) < graze && dot(face, touch.normal) < ALIGNED {
                if grazes(face, gap_along(a, b, face), reach, graze) {
                    return true;
                }
            }
        }
        shape = b;
    }
    return false;
}
