// A ray against one convex shape, in the shape's frame. The CPU version is `src/shape/rays.rs`.

struct RayLine {
    origin: vec3f,
    // A unit vector.
    direction: vec3f,
}

// The interval of a line inside a solid, and the solid's normal (not normalized) at the entry point.
struct RaySpan {
    enter: f32,
    leave: f32,
    normal: vec3f,
}

const RAY_UP = vec3f(0.0, 1.0, 0.0);
const WHOLE_SPAN = RaySpan(-RAY_ENDLESS, RAY_ENDLESS, RAY_UP);
const NO_SPAN = RaySpan(RAY_ENDLESS, -RAY_ENDLESS, RAY_UP);

fn span_and(a: RaySpan, b: RaySpan) -> RaySpan {
    return RaySpan(max(a.enter, b.enter), min(a.leave, b.leave), select(a.normal, b.normal, b.enter > a.enter));
}

// The union of two spans. They must belong to parts of one convex solid.
fn span_or(a: RaySpan, b: RaySpan) -> RaySpan {
    if a.enter > a.leave {
        return b;
    }
    if b.enter > b.leave {
        return a;
    }
    return RaySpan(min(a.enter, b.enter), max(a.leave, b.leave), select(a.normal, b.normal, b.enter < a.enter));
}

fn span_if(whole: bool) -> RaySpan {
    let end = select(-RAY_ENDLESS, RAY_ENDLESS, whole);
    return RaySpan(-end, end, RAY_UP);
}

fn span_below(line: RayLine, normal: vec3f, height: f32) -> RaySpan {
    let clearance = height - dot(normal, line.origin);
    let rate = dot(normal, line.direction);
    if rate * rate < TINY {
        return span_if(clearance >= 0.0);
    }
    let there = clearance / rate;
    return RaySpan(select(-RAY_ENDLESS, there, rate < 0.0), select(there, RAY_ENDLESS, rate < 0.0), normal);
}

fn span_slab(line: RayLine, normal: vec3f, half: f32) -> RaySpan {
    return span_and(span_below(line, normal, half), span_below(line, -normal, half));
}

// A sphere, or an infinite cylinder. It works from the closest point to the centre, to stay accurate for a far origin.
fn span_round(origin: vec3f, direction: vec3f, radius: f32) -> RaySpan {
    let speed = square(direction);
    if speed < TINY {
        return span_if(square(origin) <= radius * radius);
    }
    let middle = -dot(origin, direction) / speed;
    let nearest = origin + direction * middle;
    let clearance = radius * radius - square(nearest);
    if clearance < 0.0 {
        return NO_SPAN;
    }
    let half = sqrt(clearance) / sqrt(speed);
    return RaySpan(middle - half, middle + half, nearest - direction * half);
}

fn span_ball(line: RayLine, height: f32, radius: f32) -> RaySpan {
    return span_round(line.origin - RAY_UP * height, line.direction, radius);
}

fn span_cylinder(line: RayLine, radius: f32, half_height: f32) -> RaySpan {
    let level = 1.0 - RAY_UP;
    let tube = span_round(line.origin * level, line.direction * level, radius);
    return span_and(span_slab(line, RAY_UP, half_height), tube);
}

// The infinite cone below the tip. The result may also be a span above the tip, which the caller clips away.
fn span_cone(line: RayLine, radius: f32, half_height: f32) -> RaySpan {
    // Starts from the line's closest point to the centre, as a far origin's square would swamp the cone's terms.
    let direction = line.direction;
    let shift = -dot(line.origin, direction);
    let start = line.origin + direction * shift - RAY_UP * half_height;
    let slope = 0.5 * radius / half_height;
    let form = vec3f(1.0, -slope * slope, 1.0);
    let a = dot(form, direction * direction);
    let b = dot(form, start * direction);
    // This is b² - ac, with the large terms cancelled beforehand.
    let moment = cross(start, direction);
    let discriminant = slope * slope * dot(moment.xz, moment.xz) - moment.y * moment.y;
    let steep = a < -sqrt(TINY);
    if discriminant < 0.0 && !steep {
        return NO_SPAN;
    }
    let q = -b - sqrt(max(discriminant, 0.0)) * side_of(b);
    var roots = vec2f(q / select(max(a, sqrt(TINY)), a, steep));
    if q * q >= TINY {
        let second = dot(form, start * start) / q;
        roots = vec2f(min(roots.x, second), max(roots.x, second));
    }
    if steep && direction.y >= 0.0 {
        return RaySpan(-RAY_ENDLESS, roots.x + shift, RAY_UP);
    }
    roots = select(roots, vec2f(roots.y, RAY_ENDLESS), steep);
    let spoke = (start + direction * roots.x).xz;
    return RaySpan(roots.x + shift, roots.y + shift, vec3f(spoke.x, slope * length(spoke), spoke.y));
}

fn span_hull(line: RayLine, data: u32) -> RaySpan {
    var span = WHOLE_SPAN;
    for (var face = 0u; face < geometry[data].y && span.enter <= span.leave; face++) {
        let plane = bitcast<vec4f>(geometry[hull_face(data, face)]);
        span = span_and(span, span_below(line, plane.xyz, plane.w));
    }
    return span;
}

fn span_solid(line: RayLine, collider: Collider) -> RaySpan {
    let half = collider.half;
    let radius = collider.radius;
    switch collider.shape {
        case SPHERE: {
            return span_ball(line, 0.0, radius);
        }
        case CAPSULE: {
            let ends = span_or(span_ball(line, half.y, radius), span_ball(line, -half.y, radius));
            return span_or(ends, span_cylinder(line, radius, half.y));
        }
        case CUBOID: {
            let two = span_and(span_slab(line, unit_axis(0u), half.x), span_slab(line, unit_axis(1u), half.y));
            return span_and(two, span_slab(line, unit_axis(2u), half.z));
        }
        case CYLINDER: {
            return span_cylinder(line, half.x, half.y);
        }
        case CONE: {
            return span_and(span_slab(line, RAY_UP, half.y), span_cone(line, half.x, half.y));
        }
        case HULL: {
            return span_hull(line, collider.data);
        }
        default: {
            return span_below(line, RAY_UP, 0.0);
        }
    }
}
