// Keeps or rebuilds one manifold. `src/cpu/manifold.rs` is its twin, and gives the reasons.

struct Pair {
    a: Side,
    b: Side,
    // From the centre of mass of `a` to that of `b`.
    offset: vec3f,
    margin: f32,
    // How far `b` moves against `a` in the step, and how much closer turning and falling may bring them.
    travel: vec3f,
    swing: f32,
    // How far `b` turns against `a`.
    turn: vec3f,
    // Kept points on a rolling body would drive it along.
    rolls: bool,
    is_active: bool,
    // The radius of the side that rolls, and the least arm of its resistance.
    wheel: vec2f,
}

fn pair_of(slots: vec2u) -> Pair {
    let a = side_at(slots.x);
    let b = side_at(slots.y);
    let of_a = velocities[a.collider.body];
    let of_b = velocities[b.collider.body];
    let offset = (b.pose.position - a.pose.position) + (center_of(b) - center_of(a));
    let slide = of_b.linear - of_a.linear;
    // Of a plane or a surface, only the part that is near `b` matters.
    let wide = a.collider.shape >= PLANE;
    let travel = (slide - select(vec3f(), cross(of_a.angular, offset), wide)) * params.time_step;
    let swing_a = select(swing_of(a, of_a), (b.collider.swing + b.collider.radius) * turn_in_step(of_a), wide);
    let swing = swing_a + swing_of(b, of_b) + params.drop;

    let turn = (of_b.angular - of_a.angular) * params.time_step;
    let shapes = (1u << a.collider.shape) | (1u << b.collider.shape);
    let moves = square(of_a.angular - of_b.angular) > KEEP_SPIN * KEEP_SPIN || square(slide) > KEEP_SLIDE * KEEP_SLIDE;
    let rolls = (shapes & (1u << SPHERE)) != 0u || ((shapes & ROLLERS) != 0u && moves);
    let is_active = any(vec2u(of_a.rest, of_b.rest) == vec2u(stamp(status.steps)));
    let wheel = select(vec2f(a.collider.wheel, of_a.calm), vec2f(b.collider.wheel, of_b.calm), b.collider.wheel > 0.0);
    let least = select(0.0, DROWSY_RESISTANCE * wheel.x + DROWSY_LAG * length(slide) * params.time_step, wheel.y >= DROWSY);
    return Pair(a, b, offset, margin_of(b.collider), travel, swing, turn, rolls, is_active, vec2f(wheel.x, least));
}

// The state of a manifold whose beginning has not been logged.
fn state_of(a: Collider, b: Collider) -> u32 {
    return ((a.revision + b.revision) * REVISION_UNIT) | a.flags | b.flags;
}

// False once either collider was removed or replaced.
fn is_current(state: u32, a: Collider, b: Collider) -> bool {
    return state / REVISION_UNIT == state_of(a, b) / REVISION_UNIT;
}

// Sets what follows the colliders and not their places.
fn dress(pair: Pair, begun: u32, manifold: ptr<function, Manifold>) {
    let a = pair.a.collider;
    let b = pair.b.collider;
    let own = material_of(a, manifold.part);
    let rules = vec2u(own.rules, b.rules);
    manifold.friction = combine(rules % (1u << RULE_BITS), GEOMETRIC_MEAN, own.friction, b.friction);
    manifold.restitution = combine(rules >> vec2u(RULE_BITS), MAXIMUM, own.restitution, b.restitution);
    let resistance = max(own.rolling_resistance, b.rolling_resistance);
    manifold.brake_arm = min(max(resistance * pair.wheel.x, pair.wheel.y), manifold.friction * pair.wheel.x);
    manifold.state = state_of(a, b) | begun;
    manifold.surface = rotate(pair.b.pose.rotation, b.surface) - rotate(pair.a.pose.rotation, a.surface);
}

// Written so that it is exactly no turn for a body that has not turned.
fn turn_since(built: vec4f, rotation: vec4f) -> vec4f {
    return compose(rotation - built, conjugate(built)) + IDENTITY;
}

// What undoing a turn adds to a vector.
fn turned_back(turn: vec4f, v: vec3f) -> vec3f {
    let across = 2.0 * cross(turn.xyz, v);
    return cross(turn.xyz, across) - turn.w * across;
}

// Brings a manifold's gaps up to date, unless its bodies have moved too far for its points to stand.
fn keep(pair: Pair, general: bool, manifold: ptr<function, Manifold>) -> bool {
    let turn_a = turn_since(manifold.built_rotation_a, pair.a.pose.rotation);
    let turn_b = turn_since(manifold.built_rotation_b, pair.b.pose.rotation);
    let moved = pair.offset - manifold.offset;
    let slide = length(moved + turned_back(turn_a, pair.offset));
    let tilt = 2.0 * distance(turn_a.xyz, turn_b.xyz) * (pair.b.collider.swing + pair.b.collider.radius);
    let shapes = vec2u(pair.a.collider.shape, pair.b.collider.shape);
    let most = select(KEEP_TURN, KEEP_RIM_TURN, (((1u << shapes.x) | (1u << shapes.y)) & RIMMED) != 0u);
    let turned = max(square(turn_a.xyz), square(turn_b.xyz)) >= 0.25 * most * most;
    if pair.rolls || (manifold.state & SENSOR) != 0u || turned || slide + tilt >= KEEP_SHIFT * pair.margin {
        return false;
    }
    let lean_a = turned_back(turn_a, manifold.normal);
    let lean = turned_back(turn_b, manifold.normal) - lean_a;
    let shift = dot(manifold.normal, moved) - dot(manifold.offset, lean_a);
    let built = manifold.built_gaps;
    let gaps = built + shift + vec4f(lean, 0.0) * columns(manifold.points);
    set_gaps(manifold, select(built, gaps, built < vec4f(NO_POINT)));
    // A first hit needs a fresh manifold, which knows whether the path only passes by.
    let tie = TIE * pair.margin;
    let closing = -dot(pair.travel, manifold.normal);
    let may_pass = general || length(pair.travel) > pair.margin;
    return any(manifold.loads != vec4f()) || !may_pass || closing <= tie || least_gap(*manifold) - params.penalty_distance - closing >= tie;
}

fn least_gap(manifold: Manifold) -> f32 {
    let gaps = gaps_of(manifold.points);
    return min(min(gaps.x, gaps.y), min(gaps.z, gaps.w));
}

fn columns(points: array<vec4f, 4>) -> mat4x4f {
    return mat4x4f(points[0], points[1], points[2], points[3]);
}

fn gaps_of(points: array<vec4f, 4>) -> vec4f {
    return vec4f(points[0].w, points[1].w, points[2].w, points[3].w);
}

fn set_gaps(manifold: ptr<function, Manifold>, gaps: vec4f) {
    manifold.points[0].w = gaps.x;
    manifold.points[1].w = gaps.y;
    manifold.points[2].w = gaps.z;
    manifold.points[3].w = gaps.w;
}

fn senses(pair: Pair) -> bool {
    return ((pair.a.collider.flags | pair.b.collider.flags) & SENSOR) != 0u;
}

// Finds the touch where the two will meet, and returns the share of the step that passes first. Negative for a miss.
fn meet(pair: Pair, general: bool, part: u32, travel: vec3f, slop: f32, loaded: vec3f) -> f32 {
    var reach = Reach(pair.margin, slop + length(travel), slop, travel, pair.turn, length(travel) > pair.margin, loaded);
    let around = pair.b.collider.size + 2.0 * reach.distance + pair.margin;
    let b = placed(pair.b, vec3f());
    var a = placed_part(pair.a, -pair.offset, part, b.position, around);
    if general {
        a = near(a, b.position, around);
    }
    if any(a.half < vec3f()) {
        return -1.0;
    }
    let start = a.position;
    var rim = Rim();
    if general && !senses(pair) {
        rim = rim_of(pair.a, part);
    }
    var time = 0.0;
    for (var advance = 0u; ; advance++) {
        if !find_touch(general, a, b, rim, reach) {
            return -1.0;
        }
        if !reach.fast || advance == ADVANCES {
            break;
        }
        let closing = -dot(travel, touch.normal);
        if touch.separation - max(closing, 0.0) * (1.0 - time) > slop {
            return -1.0;
        }
        if touch.separation < pair.margin || closing <= 0.0 || time >= 1.0 {
            break;
        }
        time = min(time + (touch.separation - 0.5 * pair.margin) / closing, 1.0);
        a.position = start - travel * time;
        reach.travel = travel * (1.0 - time);
    }
    if (general || reach.fast) && !senses(pair) && passes_by(a, b, reach) {
        return -1.0;
    }
    if general && !senses(pair) && !complete(a, b, rim, reach) {
        return -1.0;
    }
    return time;
}

// Gives a manifold new points. One that is `carried` keeps its loads and its slack.
fn build(pair: Pair, general: bool, carried: bool, manifold: ptr<function, Manifold>) -> bool {
    let a = pair.a;
    let b = pair.b;
    let travel = select(pair.travel, vec3f(), senses(pair));
    let overlap = select(0.0, GRAZE * pair.margin, carried);
    let slop = select(pair.margin * select(1.0, HOLD, carried) + pair.swing, overlap, senses(pair));
    let time = meet(pair, general, manifold.part, travel, slop, manifold.normal * f32(any(manifold.loads != vec4f())));
    manifold.margin = pair.margin;
    manifold.body_a = a.collider.body;
    manifold.body_b = b.collider.body;
    manifold.a = a.slot;
    manifold.b = b.slot;
    manifold.built_rotation_a = a.pose.rotation;
    manifold.built_rotation_b = b.pose.rotation;
    if senses(pair) {
        set_gaps(manifold, vec4f(NO_POINT));
        return time >= 0.0 && touch.separation < overlap;
    }
    let reach = slop + length(travel);
    let deepest = deepest_gap();
    if time < 0.0 || deepest >= reach {
        return false;
    }
    let points = reduce_points(max(deepest, 0.0) + reach + KEEP_SHIFT * pair.margin, pair.margin);
    if carried {
        manifold.loads = carry(manifold.points, manifold.loads, points, pair.margin);
    } else if time == 0.0 {
        manifold.slack = max(-deepest - BIRTH_OVERLAP * pair.margin, 0.0);
    }
    let gaps = gaps_of(points);
    manifold.points = points;
    set_gaps(manifold, select(gaps, gaps - dot(touch.normal, travel * time), gaps < vec4f(NO_POINT)));
    manifold.normal = touch.normal;
    manifold.offset = pair.offset + travel * time;
    manifold.built_gaps = gaps;
    return true;
}

// Gives each old point's load to the nearest new point.
fn carry(old: array<vec4f, 4>, loads: vec4f, points: array<vec4f, 4>, margin: f32) -> vec4f {
    var carried = vec4f();
    for (var i = 0u; i < 4u; i++) {
        var nearest = 0u;
        var least = NO_POINT;
        for (var j = 0u; j < 4u; j++) {
            let apart = distance(points[j].xyz, old[i].xyz);
            if points[j].w < NO_POINT && apart < least - TIE * margin {
                nearest = j;
                least = apart;
            }
        }
        // Direct3D's older compiler cannot write a component by a computed index.
        carried += select(vec4f(), vec4f(loads[i]), vec4u(nearest) == vec4u(0u, 1u, 2u, 3u));
    }
    return carried;
}

struct Material {
    friction: f32,
    restitution: f32,
    rules: u32,
    rolling_resistance: f32,
}

fn material_of(collider: Collider, part: u32) -> Material {
    let own = surface_material(collider.shape, collider.data, part);
    if own == 0u {
        return Material(collider.friction, collider.restitution, collider.rules, collider.rolling_resistance);
    }
    let grips = floats(geometry[own]);
    return Material(grips.x, grips.y, geometry[own].z, grips.w);
}

fn combine(rules: vec2u, usual: u32, a: f32, b: f32) -> f32 {
    let rule = max(rules.x, rules.y) % PRIORITY_STEP;
    switch select(rule, usual, rule == 0u) {
        case GEOMETRIC_MEAN: { return sqrt(a * b); }
        case AVERAGE: { return 0.5 * (a + b); }
        case MINIMUM: { return min(a, b); }
        case MULTIPLY: { return a * b; }
        default: { return max(a, b); }
    }
}
