// Keeps a fast shape from hitting a box's edge where another box continues the face. The CPU version,
// `src/cpu/narrow_phase/seams.rs`, gives the reasons.

fn has_seams(collider: Collider) -> bool {
    return collider.shape == CUBOID && collider.data != 0u;
}

// How far the lower and upper faces of one side's box are moved along its own axes.
struct Extension {
    low: vec3f,
    high: vec3f,
}

// The extension of `a` if that has seams, or else of `b`. It leaves a negative size if the pair needs no contact.
fn extension_of(slots: vec2u) -> Extension {
    let on_a = has_seams(colliders[slots.x]);
    if !on_a && !(has_seams(colliders[slots.y]) && has_volume(colliders[slots.x].shape)) {
        return Extension();
    }
    let pair = pair_of(slots);
    if length(pair.travel) <= pair.margin || senses(pair) {
        return Extension();
    }
    let sides = select(slots.yx, slots, on_a);
    let tile = placed(side_at(sides.x), select(vec3f(), -pair.offset, on_a));
    var other = placed(side_at(sides.y), select(-pair.offset, vec3f(), on_a));
    other.position = (other.position - tile.position) * tile.axes;
    other.axes = transpose(tile.axes) * other.axes;
    return across_seams(colliders[sides.x], other, select(-pair.travel, pair.travel, on_a) * tile.axes);
}

fn extended(shape: Placed, extension: Extension, applies: bool) -> Placed {
    var result = shape;
    if applies {
        result.position += shape.axes * (0.5 * (extension.low + extension.high));
        result.half += 0.5 * (extension.high - extension.low);
    }
    return result;
}

// Extends a box across the seams of the face that `other` lands on. `other` and its travel are in the box's frame.
fn across_seams(tile: Collider, other: Placed, travel: vec3f) -> Extension {
    let offset = other.position;
    let slop = LINEAR_SLOP * min(tile.margin, tile.inner);
    let turn = magnitudes(other.axes);
    let extent = turn * other.half + other.radius;
    var extension = Extension();
    var widest = -NO_POINT;
    for (var up = 0u; up < 3u; up++) {
        let face = 2u * up + u32(offset[up] >= 0.0);
        let rise = side_of(offset[up]);
        let lowest = support(other, vec3f(1.0), unit_axis(up) * -rise);
        let gap = lowest[up] * rise - tile.half[up] - other.radius;
        let upright = select(1.0, turn[1][up], has_rim(other.shape));
        let footprint = turn * (other.half * vec3f(upright, 1.0, upright));
        let times = saturate((gap + vec2f(-slop, slop)) / max(-rise * travel[up], TINY));
        let is_concave = (tile.data & (CONCAVE << face)) != 0u;
        var lands = gap > -slop - select(0.0, STEEP * length(travel), is_concave);
        var is_hidden = false;
        var low = vec3f();
        var high = vec3f();
        for (var side = 0u; side < 4u; side++) {
            let across = (up + 1u + side / 2u) % 3u;
            let end = select(-1.0, 1.0, side % 2u == 1u);
            let beyond = min(end * offset[across] - footprint[across], end * lowest[across]) - tile.half[across];
            let landings = beyond + end * travel[across] * times;
            let lands_beyond = min(landings.x, landings.y);
            if (tile.data & (1u << (4u * face + side))) == 0u {
                lands &= lands_beyond <= 0.0;
                continue;
            }
            var growth = max(beyond, landings.y);
            if is_concave {
                let time = max(end * offset[across] - extent[across] - tile.half[across], 0.0) / max(-end * travel[across], TINY);
                lands &= (offset[up] + travel[up] * min(time, 1.0)) * rise + tile.half[up] + other.inner > 0.0;
                is_hidden |= time > 1.0;
                growth = max(beyond, 0.0) + length(travel);
            } else {
                is_hidden |= lands_beyond > slop && (beyond > 0.0 || gap > tile.margin);
            }
            let shift = unit_axis(across) * end * (max(growth, 0.0) + slop);
            low = min(low, shift);
            high = max(high, shift);
        }
        if lands && (is_hidden || (any(low != high) && gap > widest)) {
            extension = Extension(select(low, 2.0 * tile.half, is_hidden), select(high, -2.0 * tile.half, is_hidden));
            widest = select(gap, HUGE, is_hidden);
        }
    }
    return extension;
}
