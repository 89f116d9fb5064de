// Keeps a fast body from hitting what another obstacle hides. The CPU version,
// `src/cpu/constraints/contact/occlusion.rs`, gives the reasons.

// A collider's contact with an obstacle that will hardly give way.
struct Obstacle {
    // The normal towards the collider.
    normal: vec3f,
    gap: f32,
    // By how much the gap closes in the step, m.
    closing: f32,
    manifold: u32,
    // The side of the collider, which is the lighter.
    side: u32,
    // `NONE` if the other body would give way.
    collider: u32,
    // The obstacle's collider and body.
    slot: u32,
    body: u32,
}

// The contact of one link, as the link's body sees it.
fn obstacle_at(row: u32) -> Obstacle {
    let constraint = links[row].y / 2u;
    let side = links[row].y % 2u;
    if constraint >= status.constraints || (solved[constraint].x & select(LIGHTER.x, LIGHTER.y, side == 1u)) == 0u {
        return Obstacle(vec3f(), 0.0, 0.0, 0u, 0u, NONE, 0u, 0u);
    }
    let index = solved[constraint].y;
    let slots = vec2u(manifolds[index].a, manifolds[index].b);
    let ends = vec2u(manifolds[index].body_a, manifolds[index].body_b);
    let closing = dot(manifolds[index].normal, velocities[ends.x].linear - velocities[ends.y].linear) * params.time_step;
    let normal = manifolds[index].normal * select(-1.0, 1.0, side == 1u);
    return Obstacle(normal, least_of(gaps_of(manifolds[index].points)), closing, index, side, slots[side], slots[1u - side], ends[1u - side]);
}

// The time of impact as a fraction of the step, or the gap if that is negative.
fn order_of(obstacle: Obstacle) -> f32 {
    return select(obstacle.gap / max(obstacle.closing, TINY), obstacle.gap, obstacle.gap < 0.0);
}

fn pair_with(obstacle: Obstacle) -> Pair {
    return pair_of(vec2u(manifolds[obstacle.manifold].a, manifolds[obstacle.manifold].b));
}

// Whether an obstacle stays behind another's contact plane for the whole step.
fn is_behind(own: Obstacle, other: Obstacle) -> bool {
    let pair = pair_with(own);
    let axis = other.normal * select(-1.0, 1.0, own.side == 1u);
    let swing = select(swing_of(side_at(own.slot), velocities[own.body]), 0.0, own.body == other.body);
    let rise = max(swing - other.closing - dot(pair.travel, axis), 0.0);
    let b = placed(pair.b, vec3f());
    let a = placed_part(GENERAL_PAIR, pair.a, -pair.offset, manifolds[own.manifold].part, b.position, pair.b.collider.size + length(pair.travel));
    return gap_along(a, b, axis) - other.gap - rise > -LINEAR_SLOP * pair.margin;
}

// Moves back the planes of hidden contacts. One thread runs for each link.
@compute @workgroup_size(WORKGROUP)
fn occlude_contacts(thread: Thread) {
    let row = index_of(thread);
    if row >= link_count() || links[row].y >= 2u * status.constraints || solved[links[row].y / 2u].x < CLOSES {
        return;
    }
    let own = obstacle_at(row);
    if own.collider == NONE || links[row].x == params.bodies {
        return;
    }
    let span = vec2u(first_link(links[row].x), first_link(links[row].x + 1u));
    let count = min(span.y - span.x, SAMPLED_LINKS);
    // A later hit may itself be hidden, and then holds nothing.
    var first_hit = 1.0;
    for (var sample = 0u; sample < count; sample++) {
        let other = obstacle_at(sampled_link(span, sample));
        if other.collider == own.collider && other.gap >= 0.0 {
            first_hit = min(first_hit, order_of(other));
        }
    }
    var sine = 0.0;
    for (var sample = 0u; sample < count; sample++) {
        let other = obstacle_at(sampled_link(span, sample));
        let its_sine = length(cross(own.normal, other.normal));
        let holds = other.gap - max(other.closing, 0.0) * first_hit < manifolds[other.manifold].margin;
        var hides = other.collider == own.collider && its_sine > max(sine, ANGULAR_SLOP) && holds;
        // At a ridge each side hides the other, and the earlier one counts. The loop keeps `is_behind` to one call.
        let tests = select(2u, 1u, order_of(other) < order_of(own));
        var both = array(own, other);
        for (var test = 0u; hides && test < tests; test++) {
            hides = is_behind(both[test], both[1u - test]) == (test == 0u);
        }
        sine = select(sine, its_sine, hides);
    }
    if sine > 0.0 {
        let pair = pair_with(obstacle_at(reloaded(row)));
        contact_states_mut[state_at(links[row].y / 2u, GAPS)] += sine * (length(pair.travel) + pair.swing + pair.margin) - min(own.gap, 0.0);
    }
}
