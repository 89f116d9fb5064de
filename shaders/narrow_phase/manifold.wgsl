// Keeps or rebuilds one persistent manifold. See the CPU version, `src/cpu/narrow_phase/manifold.rs`, for the reasons.

struct Pair {
    a: Side,
    b: Side,
    // From the centre of mass of `a` to that of `b`, and its residual.
    offset: vec3f,
    residual: vec3f,
    margin: f32,
    // The displacement of `b` relative to `a` over the step, and how much closer rotation and gravity may bring them.
    travel: vec3f,
    swing: f32,
    // The rotation vector of `b` relative to `a` over the step.
    turn: vec3f,
    // Whether either shape rolls, or the bodies turn together. The manifold must then be rebuilt.
    rebuilds: bool,
    // Whether each side's rotation carries the other round, so that their contact must turn too.
    turns: vec2<bool>,
    is_active: bool,
    // Whether the bodies spin relative to each other.
    spins: bool,
}

fn pair_of(slots: vec2u) -> Pair {
    let a = side_at(slots.x);
    let b = side_at(slots.y);
    let of_a = velocities[a.collider.body];
    let of_b = velocities[b.collider.body];
    let apart = offset_of(a, b);
    let offset = apart[0];
    let slide = of_b.linear - of_a.linear;
    // For a plane, heightfield or mesh, use the velocity of the point at `b`.
    let wide = !has_volume(a.collider.shape);
    let travel = (slide - select(vec3f(), cross(of_a.angular, offset), wide)) * params.time_step;
    let swing_a = select(swing_of(a, of_a), reach_of(b.collider) * turn_in_step(of_a), wide);
    // Of two bodies that move together, one may be stopped.
    let together = sqrt(max(dot(of_a.linear, of_b.linear), 0.0)) * params.time_step;
    let stop = max(min(together, min(b.collider.inner, MARGIN)) - min(a.collider.margin, b.collider.margin), 0.0);
    let swing = swing_a + swing_of(b, of_b) + params.drop + stop;

    let turn = (of_b.angular - of_a.angular) * params.time_step;
    let shapes = (1u << a.collider.shape) | (1u << b.collider.shape);
    let spins = square(of_a.angular - of_b.angular) > KEEP_SPIN * KEEP_SPIN;
    let moves = spins || square(slide) > KEEP_SLIDE * KEEP_SLIDE;
    let rolls = (shapes & (1u << SPHERE)) != 0u || ((shapes & ROLLERS) != 0u && moves);
    let is_driven = a.collider.kind == KINEMATIC || b.collider.kind == KINEMATIC;
    let min_speed = select(KEEP_SLIDE, 0.0, is_driven);
    let turn_together = square(of_a.angular - of_b.angular) < dot(of_a.angular, of_b.angular);
    let reaches = vec2f(reach_of(a.collider), reach_of(b.collider));
    let may_carry = (reaches >= MIN_OBSTACLE_SIZE * reaches.yx) | vec2(is_driven || turn_together);
    let is_carried = vec2f(square(cross(of_a.angular, offset)), square(cross(of_b.angular, offset))) > vec2f(min_speed * min_speed);
    let turns = is_carried & may_carry & (vec2f(turn_in_step(of_a), turn_in_step(of_b)) < vec2f(FAST_TURN));
    let rides = turn_together && all(turns);
    let is_active = any(vec2u(of_a.rest, of_b.rest) == vec2u(stamp(status.steps)));
    return Pair(a, b, offset, apart[1], min(a.collider.margin, b.collider.margin), travel, swing, turn, rolls || rides, turns, is_active, spins);
}

// A manifold's `state`, without `BEGIN_REPORTED`.
fn state_of(a: Collider, b: Collider) -> u32 {
    return ((a.revision + b.revision) * REVISION_UNIT) | a.flags | b.flags;
}

// False once either collider was removed or replaced.
fn is_current(state: u32, a: Collider, b: Collider) -> bool {
    return state / REVISION_UNIT == state_of(a, b) / REVISION_UNIT;
}

// Combines the colliders' materials, flags and surface velocities into a manifold.
fn combine_materials(pair: Pair, begun: u32, index: u32) {
    let a = pair.a.collider;
    let b = pair.b.collider;
    let own = material_of(a, manifolds_mut[index].part);
    let rules = vec2u(own.rules, b.rules);
    let combined = vec2f(
        combine(rules % (1u << RULE_BITS), GEOMETRIC_MEAN, own.friction, b.friction),
        combine((rules >> vec2u(RULE_BITS)) % (1u << RULE_BITS), MAXIMUM, own.restitution, b.restitution),
    );
    let values = material_pair_or(rules >> vec2u(MATERIAL_ID_SHIFT), combined);
    let friction = values.x;
    let max_impulse = min(a.max_impulse, b.max_impulse);
    let least = MIN_ROLLING_RESISTANCE * f32(a.kind == DYNAMIC && b.kind == DYNAMIC);
    let resistance = max(max(own.rolling_resistance, b.rolling_resistance), least);
    // CCD or a rebuild may have parted the bodies, and the solver must not see a gap that is not there.
    let depth = -least_of(gaps_of(manifolds_mut[index].points));
    // A deep overlap always hides a little, since that makes CCD guard the body's centre.
    let hidden_depth = max(min(manifolds_mut[index].hidden_depth, depth), select(0.0, TINY, depth > CORE_SCALE * b.inner));
    // Depenetration would push with no cap.
    manifolds_mut[index].hidden_depth = select(hidden_depth, 0.0, max_impulse < HUGE);
    manifolds_mut[index].friction = friction;
    manifolds_mut[index].restitution = select(values.y, -max(max_impulse, TINY), max_impulse < HUGE);
    manifolds_mut[index].rolling_arm = min(resistance, friction) * select(a.rolling_radius, b.rolling_radius, b.rolling_radius > 0.0);
    manifolds_mut[index].state = state_of(a, b) | begun | (manifolds_mut[index].state & REFINEMENT_BITS) | turning_face(pair, manifolds_mut[index].normal);
    manifolds_mut[index].surface = rotate(pair.b.pose.rotation, b.surface) - rotate(pair.a.pose.rotation, a.surface);
}

// The friction and restitution that are set for two material ids, or else the `combined` ones.
fn material_pair_or(ids: vec2u, combined: vec2f) -> vec2f {
    let key = (max(ids.x, ids.y) << MATERIAL_ID_SHIFT) | min(ids.x, ids.y);
    let first = params.table + VOLUME_QUADS * params.volumes;
    var span = first + vec2u(0u, params.material_pairs);
    while span.x < span.y {
        let entry = geometry[middle_of(span)];
        if entry.z == key {
            return floats(entry).xy;
        }
        span = halved(span, entry.z < key);
    }
    return combined;
}

// Whether a collider is solid where its surface has this outward normal.
fn blocks(one_way: u32, rotation: vec4f, normal: vec3f) -> bool {
    return one_way == 0u || dot(rotate(rotation, unpack4x8snorm(one_way).xyz), normal) > ONE_WAY_COSINE;
}

// Whether a one-way collider lets the other through.
fn passes(pair: Pair, normal: vec3f, gap: f32, had_contact: bool) -> bool {
    let is_blocked = blocks(pair.a.collider.one_way, pair.a.pose.rotation, normal) && blocks(pair.b.collider.one_way, pair.b.pose.rotation, -normal);
    let is_inside = -gap > pair.margin + max(-dot(pair.travel, normal), 0.0);
    return (pair.a.collider.one_way | pair.b.collider.one_way) != 0u && !senses(pair) && (!is_blocked || (is_inside && !had_contact));
}

// `TURNS_WITH_A` or `TURNS_WITH_B`, if the normal is that of a turning face.
fn turning_face(pair: Pair, normal: vec3f) -> u32 {
    if !any(pair.turns) || senses(pair) {
        return 0u;
    }
    if is_flat_towards(pair.a, normal) {
        return TURNS_WITH_A * u32(pair.turns.x);
    }
    return TURNS_WITH_B * u32(pair.turns.y && is_flat_towards(pair.b, -normal));
}

// The rotation since `built`, in a form that gives exactly the identity for a body that has not rotated.
fn turn_since(built: vec4f, rotation: vec4f) -> vec4f {
    return compose(change_between(built, rotation), conjugate(built)) + IDENTITY;
}

// The change in a vector when it is rotated by the inverse of `turn`.
fn turned_back(turn: vec4f, v: vec3f) -> vec3f {
    let across = 2.0 * cross(turn.xyz, v);
    return cross(turn.xyz, across) - turn.w * across;
}

// Updates a manifold's gaps. Returns false if its bodies have moved too far for its points to stay valid.
fn keep(pair: Pair, kind: u32, index: u32) -> bool {
    var manifold = manifolds_mut[index];
    let turn_a = turn_since(manifold.built_rotation_a, pair.a.pose.rotation);
    let turn_b = turn_since(manifold.built_rotation_b, pair.b.pose.rotation);
    let moved = rounded(pair.offset - manifold.offset);
    let slide = length(moved + turned_back(turn_a, pair.offset));
    let tilt = 2.0 * distance(turn_a.xyz, turn_b.xyz) * reach_of(pair.b.collider);
    let turned = max(square(turn_a.xyz), square(turn_b.xyz)) >= 0.25 * KEEP_TURN * KEEP_TURN;
    // A hull that tips off a face may land on the next one at once, and the manifold lacks that face's corners.
    let loaded = dot(vec4f(manifold.normal_forces > vec4f()), vec4f(1.0));
    let tips = (pair.a.collider.shape == HULL || pair.b.collider.shape == HULL) && loaded < 3.0;
    let pivots = pair.spins && (manifold.points[2].w == NO_POINT || tips) && any(manifold.normal_forces != vec4f());
    if pair.rebuilds || pivots || (manifold.state & SENSOR) != 0u || turned || slide + tilt >= KEEP_SHIFT * pair.margin {
        return false;
    }
    let lean_a = turned_back(turn_a, manifold.normal);
    let lean = turned_back(turn_b, manifold.normal) - lean_a;
    let shift = dot(manifold.normal, moved + pair.residual) - dot(manifold.offset, lean_a);
    let built = manifold.built_gaps;
    let gaps = built + shift + vec4f(lean, 0.0) * columns(manifold.points);
    manifold.points = with_gaps(manifold.points, select(built, gaps, built < vec4f(NO_POINT)));
    // A first impact needs a rebuild, which tests for a near miss.
    let tie = TIE_TOLERANCE * pair.margin;
    let closing = -dot(pair.travel, manifold.normal);
    let may_pass = is_general(kind) || length(pair.travel) > pair.margin;
    let stands = any(manifold.normal_forces != vec4f()) || !may_pass || closing <= tie || least_gap(manifold) - params.penalty_distance - closing >= tie;
    if stands {
        manifolds_mut[index].points = manifold.points;
        combine_materials(pair, manifold.state & BEGIN_REPORTED, index);
    }
    return stands;
}

fn least_gap(manifold: Manifold) -> f32 {
    return least_of(gaps_of(manifold.points));
}

fn least_of(values: vec4f) -> f32 {
    return min(min(values.x, values.y), min(values.z, values.w));
}

fn columns(points: array<vec4f, 4>) -> mat4x4f {
    return mat4x4f(points[0], points[1], points[2], points[3]);
}

fn gaps_of(points: array<vec4f, 4>) -> vec4f {
    return vec4f(points[0].w, points[1].w, points[2].w, points[3].w);
}

fn with_gaps(points: array<vec4f, 4>, gaps: vec4f) -> array<vec4f, 4> {
    return array(vec4f(points[0].xyz, gaps.x), vec4f(points[1].xyz, gaps.y), vec4f(points[2].xyz, gaps.z), vec4f(points[3].xyz, gaps.w));
}

fn senses(pair: Pair) -> bool {
    return ((pair.a.collider.flags | pair.b.collider.flags) & SENSOR) != 0u;
}

// Two shapes being advanced to their time of impact. `b` stays near the origin, and `a` moves towards it.
struct PlacedPair {
    a: Placed,
    b: Placed,
    tri: TriangleInfo,
    reach: Reach,
    // The displacement of `b` relative to `a` over the whole step, and the fraction of the step that has passed.
    travel: vec3f,
    time: f32,
    senses: bool,
    // `Pair::swing`, and the bounding radius of `b`.
    swing: f32,
    size: f32,
}

// `loaded` is as in `Reach`. A pair that is `matched` to an old manifold keeps its contact over a wider gap.
fn placed_pair_of(kind: u32, pair: Pair, part: u32, matched: bool, loaded: vec3f, extension: Extension) -> PlacedPair {
    let travel = select(pair.travel, vec3f(), senses(pair));
    let overlap = select(0.0, LINEAR_SLOP * pair.margin, matched);
    let pad = select(pair.margin * select(1.0, HYSTERESIS, matched) + pair.swing, overlap, senses(pair));
    let reach = Reach(pair.margin, pad + length(travel), pad, travel, pair.turn, length(travel) > pair.margin, loaded);
    let around = pair.b.collider.size + 2.0 * reach.distance + pair.margin;
    var b = placed(pair.b, vec3f());
    let middle = b.position;
    let on_a = has_seams(pair.a.collider);
    var a = extended(placed_part(kind, pair.a, mat2x3f(-pair.offset, -pair.residual), part, middle, around), extension, on_a);
    b = extended(b, extension, !on_a);
    if kind != TRIANGLE_PAIR && is_general(kind) {
        a = near(a, middle, around);
    }
    var tri = TriangleInfo();
    if is_a(a, TRIANGLE) && !senses(pair) {
        tri = triangle_info(pair.a, part);
    }
    return PlacedPair(a, b, tri, reach, travel, 0.0, senses(pair), pair.swing, pair.b.collider.size);
}

fn advanced(start: PlacedPair, time: f32) -> PlacedPair {
    var placed_pair = start;
    placed_pair.a.position -= start.travel * time;
    placed_pair.reach.travel = start.travel * (1.0 - time);
    placed_pair.time = time;
    return placed_pair;
}

// Whether `touch` is on no flat face of either shape. A mesh has its own rules for its edges.
fn is_at_edges(kind: u32, a: Placed, b: Placed) -> bool {
    // Only `a` can be a box here, and the loops over faces would cost this kernel registers.
    if kind == ROUND_PAIR {
        return a.shape != CUBOID || largest(abs(touch.normal * a.axes)) <= 1.0 - PARALLEL;
    }
    return !is_a(a, TRIANGLE) && !has_face(a, touch.normal) && !has_face(b, -touch.normal);
}

// Finds the contact and the pair's `time` of impact, by conservative advancement. Returns false for a miss.
fn meet(kind: u32, placed_pair: ptr<function, PlacedPair>) -> bool {
    if any(min(placed_pair.a.half, placed_pair.b.half) < vec3f()) {
        return false;
    }
    // `find_touch` takes a box before a round shape. Swapping them outside the loop saves registers.
    let swaps = kind == ROUND_PAIR && placed_pair.b.shape == CUBOID;
    var start = *placed_pair;
    if swaps {
        start.a = placed_pair.b;
        start.b = placed_pair.a;
        start.travel = -start.travel;
        start.reach.travel = -start.reach.travel;
        start.reach.loaded = -start.reach.loaded;
    }
    var now = start;
    for (var advance = 0u; ; advance++) {
        if !find_touch(kind, now.a, now.b, now.tri, now.reach) {
            return false;
        }
        if !start.reach.fast || advance == TOI_ITERATIONS {
            break;
        }
        let closing = -dot(start.travel, touch.normal);
        if touch.separation - max(closing, 0.0) * (1.0 - now.time) > start.reach.pad {
            return false;
        }
        // Where a round shape grazes an edge, the normal swings far within the last margin.
        var near = start.reach.margin;
        let grazes = closing < HEAD_ON * length(start.travel) && touch.separation < min(near, closing * (1.0 - now.time));
        if grazes && now.a.radius + now.b.radius > 0.0 && is_at_edges(kind, now.a, now.b) {
            near *= TIE_TOLERANCE;
        }
        if touch.separation < near || closing <= 0.0 || now.time >= 1.0 {
            break;
        }
        now = advanced(start, min(now.time + (touch.separation - 0.5 * near) / closing, 1.0));
        if swaps {
            now.a.position = start.a.position;
            now.b.position = start.b.position + start.travel * now.time;
        }
    }
    let side = select(1.0, -1.0, swaps);
    touch.normal *= side;
    placed_pair.travel = start.travel * side;
    placed_pair.time = now.time;
    return !start.senses || touch.separation < start.reach.pad;
}

// What a manifold needs from a `PlacedPair` and its contact, apart from the normal.
struct Landing {
    points: array<vec4f, 4>,
    deepest: f32,
    // The displacement of `b` relative to `a` before the impact, and the fraction of the step that it takes.
    passed: vec3f,
    time: f32,
}

fn landing_of(placed_pair: PlacedPair) -> Landing {
    let margin = placed_pair.reach.margin;
    let deepest = deepest_gap();
    // A small body that lands on one side may turn far in the step, so its far side needs a point too.
    let fall = placed_pair.swing + max(-dot(placed_pair.travel, touch.normal), 0.0) - min(deepest, 0.0);
    let widest = max(deepest, 0.0) + placed_pair.reach.distance + fall + KEEP_SHIFT * margin;
    let points = reduce_points(widest, max(fall / placed_pair.size, KEEP_TURN), margin);
    return Landing(points, deepest, placed_pair.travel * placed_pair.time, placed_pair.time);
}

// Gives a manifold new points. If it is `matched`, it keeps its warm-start forces and hidden depth.
fn rebuilt(old: Manifold, matched: bool, pair: Pair, part: u32, landing: Landing) -> Manifold {
    var manifold = old;
    manifold.margin = pair.margin;
    manifold.body_a = pair.a.collider.body;
    manifold.body_b = pair.b.collider.body;
    manifold.a = pair.a.slot;
    manifold.b = pair.b.slot;
    manifold.part = part;
    manifold.built_rotation_a = pair.a.pose.rotation;
    manifold.built_rotation_b = pair.b.pose.rotation;
    if senses(pair) {
        manifold.points = with_gaps(old.points, vec4f(NO_POINT));
        return manifold;
    }
    let points = landing.points;
    if matched {
        manifold.normal_forces = transfer_forces(old.points, old.normal_forces, points, pair.margin);
    } else if landing.time == 0.0 {
        manifold.hidden_depth = max(-landing.deepest - LINEAR_SLOP * pair.margin, 0.0);
    }
    let gaps = gaps_of(points);
    manifold.points = with_gaps(points, select(gaps, gaps - dot(touch.normal, landing.passed), gaps < vec4f(NO_POINT)));
    manifold.normal = touch.normal;
    manifold.offset = pair.offset + landing.passed;
    manifold.built_gaps = gaps;
    return manifold;
}

// Transfers each old point's normal force to the nearest new point.
fn transfer_forces(old: array<vec4f, 4>, old_forces: vec4f, points: array<vec4f, 4>, margin: f32) -> vec4f {
    var forces = vec4f();
    for (var i = 0u; i < 4u; i++) {
        var nearest = 0u;
        var min_distance = NO_POINT;
        for (var j = 0u; j < 4u; j++) {
            let apart = distance(points[j].xyz, old[i].xyz);
            if points[j].w < NO_POINT && apart < min_distance - TIE_TOLERANCE * margin {
                nearest = j;
                min_distance = apart;
            }
        }
        // FXC cannot write a vector component by a computed index.
        forces += select(vec4f(), vec4f(old_forces[i]), vec4u(nearest) == vec4u(0u, 1u, 2u, 3u));
    }
    return forces;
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
