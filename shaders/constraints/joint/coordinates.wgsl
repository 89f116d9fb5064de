// A joint's coordinates and their Jacobian rows. CPU version: `src/cpu/constraints/joint/coordinates.rs`.

// Three linear coordinates and the distance, or three angles and the cone angle.
struct Coordinates {
    rows: mat3x3f,
    values: vec4f,
    // The gradient of the fourth value with respect to the first three.
    outward: vec3f,
}

fn lengths_of(axes: mat3x3f, gap: vec3f, counted: vec3f) -> Coordinates {
    let offset = gap * axes * counted;
    let radius = sqrt(max(square(offset), TINY));
    return Coordinates(axes, vec4f(gap * axes, radius), offset / radius);
}

// `axes` are the first frame's, and `turn` rotates that frame to the second. The twist is unwrapped near `before`.
fn angles_of(axes: mat3x3f, turn: vec4f, before: f32, whole: bool) -> Coordinates {
    let swung = axes_of(turn)[0];
    let divisor = max(swung.x + 1.0, MIN_SWING_DIVISOR);
    let spread = divisor * divisor + swung.zy * swung.zy;
    let local = mat3x3f(
        vec3f(divisor, swung.yz) / divisor,
        cross(swung, vec3f(swung.z, 0.0, -divisor)) * (2.0 / spread.x),
        cross(swung, vec3f(-swung.y, divisor, 0.0)) * (2.0 / spread.y),
    );
    // The sine and cosine of half the swing, and then of half the cone angle.
    let sine = length(turn.yz);
    let cosine = sqrt(max(dot(turn.xw, turn.xw), TINY));
    let twist = turn.x * side_of(turn.w);
    let counted = select(0.0, twist, whole);
    let out = sqrt(max(sine * sine + counted * counted, TINY));
    let kept = select(cosine, abs(turn.w), whole);
    let lean = dot(swung.yz, swung.yz);
    let scale = (sine * kept / (cosine * out)) / (sqrt(max(lean, TINY)) * (divisor * divisor + lean));
    let angles = double_angles(vec4f(twist, -swung.z, swung.y, out), vec4f(abs(turn.w), divisor, divisor, kept));
    let values = vec4f(angles.x + TAU * floor((before - angles.x) * (1.0 / TAU) + 0.5), angles.yzw);
    return Coordinates(axes * local, values, vec3f(counted / out, vec2f(-swung.z, swung.y) * spread * scale));
}

// `2·atan2(y, x)` for `x ≥ 0`, by a series, as the built-in `atan2` may have only 11 good bits.
fn double_angles(y: vec4f, x: vec4f) -> vec4f {
    let halved = x + sqrt(x * x + y * y + TINY);
    let t = y / (halved + sqrt(halved * halved + y * y));
    let s = t * t;
    let tail = 8.0 / 7.0 - s * (8.0 / 9.0 - s * (8.0 / 11.0 - s * (8.0 / 13.0)));
    return t * (8.0 - s * (8.0 / 3.0 - s * (8.0 / 5.0 - s * tail)));
}
