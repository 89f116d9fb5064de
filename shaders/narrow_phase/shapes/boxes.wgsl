// Box against box: the separating axis test (SAT), then the incident face clipped against the reference face.

fn box_box(a: Placed, b: Placed, reach: Reach) -> bool {
    let tie = TIE_TOLERANCE * reach.margin;
    let into_a = transpose(a.axes);
    let turn = into_a * b.axes;
    let offset = into_a * (b.position - a.position);
    let back = transpose(turn);
    let faces_a = abs(offset) - a.half - magnitudes(turn) * b.half;
    let faces_b = abs(back * offset) - b.half - magnitudes(back) * a.half;
    if largest(max(faces_a, faces_b)) >= reach.distance {
        return false;
    }

    // The axis is in the frame of `a`.
    let face_a = best_axis(faces_a, tie);
    let face_b = best_axis(faces_b, tie);
    var on_b = faces_b[face_b] > faces_a[face_a] + tie;
    var axis = select(unit_axis(face_a), turn * unit_axis(face_b), on_b);
    var separation = select(faces_a[face_a], faces_b[face_b], on_b);
    for (var edges = 0u; edges < 9u; edges++) {
        let across = cross(turn * unit_axis(edges / 3u), unit_axis(edges % 3u));
        let size = sqrt(max(square(across), PARALLEL));
        let apart = (abs(dot(across, offset)) - dot(abs(across), a.half) - dot(abs(back * across), b.half)) / size;
        if square(across) > PARALLEL && apart > separation + tie {
            axis = across / size;
            separation = apart;
            on_b = false;
        }
    }
    if separation >= reach.distance {
        return false;
    }

    axis *= side_of(dot(axis, offset));
    touch.normal = a.axes * axis;
    touch.separation = separation;
    var base = a;
    var other = b;
    var towards = reach;
    if on_b {
        base = b;
        other = a;
        towards.travel = -reach.travel;
        axis = -(back * axis);
    }
    clip_faces(base, other, axis, towards);
    return true;
}

// Clips the incident face of `other` against the reference face of `base`, projected along the normal.
//
// The normal points away from `base`. All vectors use the axes of `base`, with the origin at the centre of `other`.
fn clip_faces(base: Placed, other: Placed, normal: vec3f, reach: Reach) {
    let into_base = transpose(base.axes);
    let turn = into_base * other.axes;
    let offset = into_base * (other.position - base.position);
    let face = best_axis(abs(normal), TIE_TOLERANCE);

    let end = offset + into_base * reach.travel;
    let nearest = abs(clamp(vec3f(), min(offset, end), max(offset, end)));
    let overlap = base.half + magnitudes(turn) * other.half - nearest;
    let graze = LINEAR_SLOP * min(reach.margin, smallest(min(base.half, other.half)));
    if overlap[(face + 1u) % 3u] < graze || overlap[(face + 2u) % 3u] < graze {
        return;
    }

    let facing = transpose(turn) * normal;
    let incident = best_axis(abs(facing), TIE_TOLERANCE);
    let middle = turn * (other.half * unit_axis(incident)) * -side_of(facing[incident]);
    let u = turn * (other.half * unit_axis((incident + 1u) % 3u));
    let v = turn * (other.half * unit_axis((incident + 2u) % 3u));
    let plane = side_of(normal[face]) * base.half[face] - offset[face];
    // Project each corner onto the reference face, and keep its gap in `w`.
    for (var i = 0u; i < 4u; i++) {
        let corner = middle + select(-u, u, i % 3u == 0u) + select(-v, v, i < 2u);
        let gap = (corner[face] - plane) / normal[face];
        add_point(corner - normal * gap, gap);
    }
    let shadow = (touch_points[0].xyz + touch_points[2].xyz) * 0.5;

    let low = -base.half - offset;
    let high = base.half - offset;
    for (var i = 0u; i < 4u; i++) {
        let axis = (face + 1u + i / 2u) % 3u;
        let upper = i % 2u == 0u;
        clip_polygon(axis, select(-1.0, 1.0, upper), select(low, high, upper)[axis], TIE_TOLERANCE * reach.margin);
    }
    if touch.count == 0u && reach.fast {
        // The faces do not overlap yet, but will meet corner first later in this step.
        add_point(clamp(shadow, low, high), touch.separation);
    }
    for (var i = 0u; i < touch.count; i++) {
        let corner = touch_points[i];
        touch_points[i] = vec4f(other.position + base.axes * (corner.xyz + normal * (0.5 * corner.w)), corner.w);
    }
}

// Sutherland-Hodgman: cuts off what lies beyond `edge` on one side of an axis. A corner within `tie` of it stays.
fn clip_polygon(axis: u32, side: f32, edge: f32, tie: f32) {
    let count = touch.count;
    if count == 0u {
        return;
    }
    var old = touch_points;
    var last = old[count - 1u];
    touch.count = 0u;
    for (var i = 0u; i < count; i++) {
        let corner = old[i];
        let before = side * (last[axis] - edge);
        let after = side * (corner[axis] - edge);
        // Rounding can bend the polygon enough to give it a ninth corner. That duplicates another, and is dropped.
        if (before <= tie) != (after <= tie) && touch.count < MAX_POINTS {
            let crossing = mix(last, corner, saturate(before / (before - after)));
            add_point(crossing.xyz, crossing.w);
        }
        if after <= tie && touch.count < MAX_POINTS {
            add_point(corner.xyz, corner.w);
        }
        last = corner;
    }
}
