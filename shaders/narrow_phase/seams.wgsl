// Keeps a fast shape from hitting a box's edge where another box continues the face. The CPU version,
// `src/cpu/narrow_phase/seams.rs`, gives the reasons.

fn has_seams(collider: Collider) -> bool {
    return collider.shape == CUBOID && collider.data != 0u;
}

// A box with this margin, extended across its seams to lie under `other`. Its half extents are negative if `other`
// lands on a neighbour instead.
fn across_seams(tile: Placed, margin: f32, other: Placed, path: vec3f) -> Placed {
    let offset = (other.position - tile.position) * tile.axes;
    let travel = path * tile.axes;
    let slop = LINEAR_SLOP * min(margin, tile.inner);
    let footprint = magnitudes(transpose(tile.axes) * other.axes) * select(other.half, other.half * unit_axis(1u), has_rim(other.shape));
    var low = vec3f();
    var high = vec3f();
    var is_hidden = false;
    for (var up = 0u; up < 3u; up++) {
        let face = 2u * up + u32(offset[up] >= 0.0);
        let rise = side_of(offset[up]);
        let outwards = tile.axes * unit_axis(up) * rise;
        let gap = dot(support(other, vec3f(1.0), -outwards) - tile.position, outwards) - tile.half[up] - other.radius;
        let landing = travel * saturate(gap / max(-rise * travel[up], TINY));
        for (var i = 0u; i < 4u && gap > -CORE_SCALE * other.inner; i++) {
            if (tile.data & (1u << (4u * face + i))) == 0u {
                continue;
            }
            let across = (up + 1u + i / 2u) % 3u;
            let end = select(-1.0, 1.0, i % 2u == 1u);
            let beyond = end * offset[across] - footprint[across] - tile.half[across];
            var growth = beyond + max(end * landing[across], 0.0);
            if (tile.data & (CONCAVE << face)) != 0u {
                let time = max(beyond - other.radius, 0.0) / max(-end * travel[across], TINY);
                let meets = (offset[up] + travel[up] * time) * rise + tile.half[up] + other.inner > 0.0;
                growth = (beyond + 2.0 * footprint[across] + length(travel)) * f32(meets);
            } else {
                is_hidden |= beyond + end * landing[across] > slop && (beyond > 0.0 || gap > margin);
            }
            let shift = unit_axis(across) * end * (max(growth, 0.0) + slop);
            low = min(low, shift);
            high = max(high, shift);
        }
    }
    var extended = tile;
    extended.position += tile.axes * (0.5 * (low + high));
    extended.half = select(tile.half + 0.5 * (high - low), vec3f(-1.0), is_hidden);
    return extended;
}
