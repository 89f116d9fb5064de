// The contacts phase: keeps or rebuilds each pair's manifold. `src/cpu/contacts.rs` is its twin, and gives the reasons.
//
// It writes drafts, one for each pair. The lasting manifolds change only in the finish phase, once the step is sure.

struct Side {
    slot: u32,
    collider: Collider,
    pose: Pose,
    velocity: Velocity,
}

struct Pair {
    a: Side,
    b: Side,
    // From the centre of mass of `a` to that of `b`.
    offset: vec3f,
    margin: f32,
}

fn side_at(slot: u32) -> Side {
    let collider = colliders[slot];
    return Side(slot, collider, poses[collider.body], velocities[collider.body]);
}

// The collider, with its body's centre of mass at `center`.
fn placed(side: Side, center: vec3f) -> Placed {
    let collider = side.collider;
    let position = center + rotate(side.pose.rotation, collider.position - collider.center);
    let axes = axes_of(compose(side.pose.rotation, collider.rotation));
    return Placed(position, axes, collider.half, collider.radius, collider.shape, collider.data, collider.inner);
}

// Where the last step's manifold of a pair is, or `NONE`.
fn find_manifold(key: vec2u) -> u32 {
    var low = 0u;
    var high = status.manifolds;
    while low < high {
        let middle = (low + high) / 2u;
        let there = vec2u(manifolds[middle].a, manifolds[middle].b);
        if all(there == key) {
            return middle;
        }
        if there.y < key.y || (there.y == key.y && there.x < key.x) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return NONE;
}

@compute @workgroup_size(WORKGROUP)
fn update_contacts(thread: Thread) {
    let index = index_of(thread);
    if index >= status.pairs {
        return;
    }
    let a = side_at(pairs[index].x);
    let b = side_at(pairs[index].y);
    let centers = rotate(b.pose.rotation, b.collider.center) - rotate(a.pose.rotation, a.collider.center);
    let pair = Pair(a, b, (b.pose.position - a.pose.position) + centers, margin_of(b.collider));
    let revision = (a.collider.revision + b.collider.revision) * REVISION_UNIT;

    var manifold = Manifold();
    let old = find_manifold(pairs[index]);
    let carried = old != NONE && manifolds[old].state == revision;
    var touching = false;
    if carried {
        manifold = manifolds[old];
        touching = keep(pair, &manifold);
    }
    if !touching {
        touching = build(pair, carried, &manifold);
    }
    // Sorting by the first word brings the pairs that touch to the front, still in order.
    unsorted_mut[index] = vec2u(u32(!touching), index);
    if !touching {
        return;
    }
    let rules = vec2u(
        max(a.collider.rules % 256u, b.collider.rules % 256u),
        max(a.collider.rules / 256u, b.collider.rules / 256u),
    );
    manifold.friction = combine(rules.x, GEOMETRIC_MEAN, a.collider.friction, b.collider.friction);
    manifold.restitution = combine(rules.y, MAXIMUM, a.collider.restitution, b.collider.restitution);
    manifold.state = revision;
    drafts_mut[index] = manifold;
    atomicAdd(&tallies_atomic[CONTACT_TALLY], 1u);
    if manifold.slack > 0.0 {
        atomicStore(&tallies_atomic[SLACK_TALLY], 1u);
    }
}

// Kept points on a rolling body would drive it along.
fn rolls(pair: Pair) -> bool {
    let shape = min(pair.a.collider.shape, pair.b.collider.shape);
    let spin = pair.a.velocity.angular - pair.b.velocity.angular;
    let slide = pair.a.velocity.linear - pair.b.velocity.linear;
    let moves = square(spin) > KEEP_SPIN * KEEP_SPIN || square(slide) > KEEP_SLIDE * KEEP_SLIDE;
    return shape == SPHERE || (shape == CAPSULE && moves);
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
fn keep(pair: Pair, manifold: ptr<function, Manifold>) -> bool {
    let turn_a = turn_since(manifold.built_rotation_a, pair.a.pose.rotation);
    let turn_b = turn_since(manifold.built_rotation_b, pair.b.pose.rotation);
    let moved = pair.offset - manifold.offset;
    let slide = length(moved + turned_back(turn_a, pair.offset));
    let tilt = 2.0 * distance(turn_a.xyz, turn_b.xyz) * (pair.b.collider.swing + pair.b.collider.radius);
    let turned = max(square(turn_a.xyz), square(turn_b.xyz)) >= 0.25 * KEEP_TURN * KEEP_TURN;
    if rolls(pair) || turned || slide + tilt >= KEEP_SHIFT * pair.margin {
        return false;
    }
    let lean_a = turned_back(turn_a, manifold.normal);
    let lean = turned_back(turn_b, manifold.normal) - lean_a;
    let shift = dot(manifold.normal, moved) - dot(manifold.offset, lean_a);
    let built = manifold.built_gaps;
    let gaps = built + shift + vec4f(lean, 0.0) * columns(manifold.points);
    set_gaps(manifold, select(built, gaps, built < vec4f(NO_POINT)));
    return true;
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

// Finds the touch where the two will meet, and returns the share of the step that passes first. Negative for a miss.
fn meet(pair: Pair, travel: vec3f, slop: f32, loaded: bool) -> f32 {
    var a = placed(pair.a, -pair.offset);
    let b = placed(pair.b, vec3f());
    let start = a.position;
    var reach = Reach(pair.margin, slop + length(travel), travel, length(travel) > pair.margin, loaded);
    var time = 0.0;
    for (var advance = 0u; ; advance++) {
        if !find_touch(a, b, reach) {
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
    return time;
}

// Gives a manifold new points. One that is `carried` keeps its loads and its slack.
fn build(pair: Pair, carried: bool, manifold: ptr<function, Manifold>) -> bool {
    let a = pair.a;
    let b = pair.b;
    let travel = (b.velocity.linear - a.velocity.linear) * params.time_step;
    let swing = swing_of(a.collider, a.velocity) + swing_of(b.collider, b.velocity);
    let slop = pair.margin * select(1.0, HOLD, carried) + swing;
    let time = meet(pair, travel, slop, any(manifold.loads != vec4f()));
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
    manifold.margin = pair.margin;
    manifold.offset = pair.offset + travel * time;
    manifold.body_a = a.collider.body;
    manifold.body_b = b.collider.body;
    manifold.a = a.slot;
    manifold.b = b.slot;
    manifold.built_gaps = gaps;
    manifold.built_rotation_a = a.pose.rotation;
    manifold.built_rotation_b = b.pose.rotation;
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

fn combine(rule: u32, usual: u32, a: f32, b: f32) -> f32 {
    switch select(rule, usual, rule == 0u) {
        case GEOMETRIC_MEAN: { return sqrt(a * b); }
        case AVERAGE: { return 0.5 * (a + b); }
        case MINIMUM: { return min(a, b); }
        case MULTIPLY: { return a * b; }
        default: { return max(a, b); }
    }
}
