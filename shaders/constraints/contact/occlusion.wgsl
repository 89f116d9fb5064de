// Keeps a fast body from hitting what another obstacle hides. The CPU version,
// `src/cpu/constraints/contact/occlusion.rs`, gives the reasons.

// A contact as one of its colliders sees it.
struct Obstacle {
    // The normal towards the collider.
    normal: vec3f,
    gap: f32,
    // By how much the gap closes in the step, m.
    closing: f32,
    manifold: u32,
    // The side of the collider.
    side: u32,
    // `NONE` for a joint edge.
    collider: u32,
    // The obstacle's collider and body.
    slot: u32,
    body: u32,
    // Whether that body is far the heavier.
    is_heavy: bool,
}

// The contact of one link, as the link's body sees it.
fn obstacle_at(row: u32) -> Obstacle {
    let constraint = links[row].y / 2u;
    let side = links[row].y % 2u;
    if constraint >= status.constraints {
        return Obstacle(vec3f(), 0.0, 0.0, 0u, 0u, NONE, 0u, 0u, false);
    }
    let index = solved[constraint].y;
    let slots = vec2u(manifolds[index].a, manifolds[index].b);
    let ends = vec2u(manifolds[index].body_a, manifolds[index].body_b);
    let closing = dot(manifolds[index].normal, velocities[ends.x].linear - velocities[ends.y].linear) * params.time_step;
    let normal = manifolds[index].normal * select(-1.0, 1.0, side == 1u);
    let is_heavy = (solved[constraint].x & select(LIGHTER.x, LIGHTER.y, side == 1u)) != 0u;
    return Obstacle(normal, least_of(gaps_of(manifolds[index].points)), closing, index, side, slots[side], slots[1u - side], ends[1u - side], is_heavy);
}

// The time of impact as a fraction of the step, or the gap if that is negative.
fn order_of(obstacle: Obstacle) -> f32 {
    return select(obstacle.gap / max(obstacle.closing, TINY), obstacle.gap, obstacle.gap < 0.0);
}

fn pair_with(obstacle: Obstacle) -> Pair {
    return pair_of(vec2u(manifolds[obstacle.manifold].a, manifolds[obstacle.manifold].b));
}

// The lever arm to a point on the collider's surface, projected on a plane.
fn flat_arm(obstacle: Obstacle, point: u32, normal: vec3f) -> vec3f {
    let middle = manifolds[obstacle.manifold].points[point].xyz + select(manifolds[obstacle.manifold].offset, vec3f(), obstacle.side == 1u);
    let arm = middle + obstacle.normal * (0.5 * manifolds[obstacle.manifold].built_gaps[point]);
    return arm - normal * dot(arm, normal);
}

fn point_count(obstacle: Obstacle) -> u32 {
    return dot(vec4u(gaps_of(manifolds[obstacle.manifold].points) < vec4f(NO_POINT)), vec4u(1u));
}

// If the contact pushes its obstacle down onto faces that it rests on: their least gap and upward speed. Else `NO_POINT`.
fn base_of(obstacle: Obstacle) -> vec2f {
    var least = vec2f(NO_POINT);
    if -dot(params.gravity, obstacle.normal) <= HEAD_ON * length(params.gravity) {
        return least;
    }
    let span = links_of(obstacle.body);
    for (var sample = 0u; sample < min(span.y - span.x, SAMPLED_LINKS); sample++) {
        let base = obstacle_at(sampled_link(span, sample));
        if dot(base.normal, obstacle.normal) > ALIGNED && manifolds[base.manifold].steady_force > 0.0 && point_count(base) > 2u {
            least = min(least, vec2f(base.gap, dot(velocities[base.body].linear, obstacle.normal)));
        }
    }
    return least;
}

// The greatest distance, along the plane of `front`, from a point of `back` to the segments between those of `front`.
fn overhang_of(back: Obstacle, front: Obstacle) -> f32 {
    let counts = vec2u(point_count(back), point_count(front));
    var overhang = 0.0;
    for (var point = 0u; point < counts.x; point++) {
        var least = NO_POINT;
        for (var ends = 0u; ends < counts.y * counts.y; ends++) {
            let start = flat_arm(front, ends / counts.y, front.normal);
            least = min(least, off_edge(flat_arm(back, point, front.normal), start, flat_arm(front, ends % counts.y, front.normal)));
        }
        overhang = max(overhang, least);
    }
    return overhang;
}

// Whether `back` is met near the points of `front`, and stays behind their plane for the whole step.
fn is_behind(back: Obstacle, front: Obstacle) -> bool {
    let reach = max(colliders[back.collider].inner, sqrt(2.0) * colliders[back.collider].rolling_radius);
    if overhang_of(back, front) > reach + colliders[back.collider].margin {
        return false;
    }
    let swing = swing_of(side_at(back.slot), velocities[back.body]);
    let swings = swing + swing_of(side_at(front.slot), velocities[front.body]);
    let pair = pair_with(back);
    let axis = front.normal * select(-1.0, 1.0, back.side == 1u);
    var rise = max(select(swings, 0.0, back.body == front.body) - front.closing - dot(pair.travel, axis), 0.0);
    let base = base_of(front);
    if base.x < NO_POINT {
        let over_base = swing + (dot(velocities[back.body].linear, front.normal) - base.y) * params.time_step;
        rise = min(rise, max(over_base, 0.0)) + 2.0 * max(min(base.x, 0.0) + min(front.gap, 0.0), -2.0 * MARGIN);
    }
    let b = placed(pair.b, vec3f());
    let a = placed_part(GENERAL_PAIR, pair.a, mat2x3f(-pair.offset, -pair.residual), manifolds[back.manifold].part, b.position, pair.b.collider.size + length(pair.travel));
    return gap_along(a, b, axis) - front.gap - rise > -LINEAR_SLOP * pair.margin;
}

// Whether the contact of one link hides that of another. `first_hit` is the collider's earliest time of impact.
fn hides(rows: vec2u, first_hit: f32) -> bool {
    let front = obstacle_at(rows.x);
    let back = obstacle_at(rows.y);
    let is_first = front.gap - max(front.closing, 0.0) * first_hit < manifolds[front.manifold].margin;
    var is_hidden = length(cross(front.normal, back.normal)) > ANGULAR_SLOP && is_first;
    // At a ridge each side is behind the other, and the earlier one counts. The loop keeps `is_behind` to one call.
    let tests = select(2u, 1u, order_of(front) < order_of(back));
    for (var test = 0u; is_hidden && test < tests; test++) {
        is_hidden = is_behind(obstacle_at(rows[1u - test]), obstacle_at(rows[test])) == (test == 0u);
    }
    return is_hidden;
}

// How far a link's contact must be moved back, m, to let its body slide along the planes that hold it earlier.
fn setback_at(row: u32) -> f32 {
    let own = obstacle_at(row);
    if own.gap > 2.0 * own.closing && !own.is_heavy {
        return 0.0;
    }
    let span = links_of(links[row].x);
    let count = min(span.y - span.x, SAMPLED_LINKS);
    // One bit for each sample whose obstacle will hardly give way.
    var holding = 0u;
    var first_hit = 1.0;
    for (var sample = 0u; sample < count; sample++) {
        let other = obstacle_at(sampled_link(span, sample));
        if other.collider == own.collider && manifolds[other.manifold].restitution >= 0.0 && (other.is_heavy || base_of(other).x < NO_POINT) {
            holding |= 1u << sample;
            first_hit = min(first_hit, select(1.0, order_of(other), other.gap >= 0.0));
        }
    }
    var sine = 0.0;
    for (var fronts = holding; fronts != 0u; fronts &= fronts - 1u) {
        let front = sampled_link(span, firstTrailingBit(fronts));
        let its_sine = length(cross(own.normal, obstacle_at(front).normal));
        // The front must hide this contact. Then no other may hide the front, which would hold nothing.
        var holds = its_sine > sine;
        for (var test = 0u; holds && test <= count; test++) {
            let other = max(test, 1u) - 1u;
            let rows = select(vec2u(sampled_link(span, other), front), vec2u(front, row), test == 0u);
            holds = ((test == 0u || (holding >> other) % 2u == 1u) && hides(rows, first_hit)) == (test == 0u);
        }
        sine = select(sine, its_sine, holds);
    }
    if sine == 0.0 {
        return 0.0;
    }
    let pair = pair_with(obstacle_at(reloaded(row)));
    return sine * (length(pair.travel) + pair.swing + pair.margin) - min(own.gap, 0.0);
}

fn may_be_hidden(constraint: u32) -> bool {
    return solved[constraint].x >= CLOSES && params.penalty_stiffness == 0.0;
}

// One thread runs for each link. It leaves the setback in the link's row, which is free from `prepare_groups` until
// `prepare_contacts`.
@compute @workgroup_size(WORKGROUP)
fn occlude_contacts(thread: Thread) {
    let row = index_of(thread);
    if row < link_count() && links[row].y < 2u * status.constraints && links[row].x != params.bodies && may_be_hidden(links[row].y / 2u) {
        body_impulses_mut[row].weight = setback_at(row);
    }
}

fn setback_of(constraint: u32) -> f32 {
    var setback = 0.0;
    for (var side = 0u; side < 2u && may_be_hidden(constraint); side++) {
        let row = rows[2u * constraint + side];
        if row != NONE {
            setback = max(setback, body_impulses_mut[row].weight);
        }
    }
    return setback;
}
