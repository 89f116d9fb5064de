// Merges the coplanar manifolds of a hit. The CPU version, `src/cpu/constraints/contact/merge.rs`, gives the reasons.

// A manifold as one of its bodies sees it.
struct View {
    // The normal towards the body, or zero if the manifold is not that body's.
    normal: vec3f,
    // The other body, or `NONE` for any that stands still.
    other: u32,
    // What turns a point's lever arm into the body's.
    offset: vec4f,
}

fn view_of(constraint: u32, body: u32) -> View {
    let index = solved[constraint].y;
    let ends = vec2u(manifolds[index].body_a, manifolds[index].body_b);
    let is_b = ends.y == body;
    let other = select(ends.y, ends.x, is_b);
    let is_still = (solved[constraint].x & select(STANDS.y, STANDS.x, is_b)) != 0u;
    let side = f32(is_b) - f32(ends.x == body);
    return View(manifolds[index].normal * side, select(other, NONE, is_still), vec4f(select(manifolds[index].offset, vec3f(), is_b), 0.0));
}

fn is_alike(own: u32, other: u32) -> bool {
    let gaps = vec2f(least_of(gaps_of(manifolds[own].points)), least_of(gaps_of(manifolds[other].points)));
    return abs(gaps.x - gaps.y) < LINEAR_SLOP * manifolds[own].margin && manifolds[own].friction == manifolds[other].friction
        && manifolds[own].restitution == manifolds[other].restitution && all(manifolds[own].surface == manifolds[other].surface);
}

// The contact at one of a body's sampled links, or `own` just past those.
fn sampled_contact(span: vec2u, sample: u32, own: u32) -> u32 {
    if sample >= min(span.y - span.x, SAMPLED_LINKS) {
        return own;
    }
    return links[sampled_link(span, sample)].y / 2u;
}

// Leaves the merged points in the constraint's state, since they would not fit in registers. False if there are none.
fn merge_hit(constraint: u32) -> bool {
    let side = u32(rows[2u * constraint + 1u] != NONE);
    if solved[constraint].x < CLOSES || params.penalty_stiffness > 0.0 || rows[2u * constraint + side] == NONE {
        return false;
    }
    let own = solved[constraint].y;
    let ends = vec2u(manifolds[own].body_a, manifolds[own].body_b);
    let span = links_of(links[rows[2u * constraint + side]].x);
    let view = view_of(constraint, ends[side]);
    // One bit for each sample that merges. The contact's own points come last, so that ties fall alike for all.
    var members = 0u;
    for (var sample = 0u; sample < min(span.y - span.x, SAMPLED_LINKS); sample++) {
        let other = sampled_contact(span, sample, constraint);
        if other != constraint && other < status.constraints {
            let its = view_of(other, ends[side]);
            let merges = its.other == view.other && square(its.normal - view.normal) < PARALLEL && is_alike(own, solved[other].y);
            members |= u32(merges) << sample;
        }
    }
    if members != 0u {
        let points = outline(constraint, ends[side], span, members | (1u << SAMPLED_LINKS), view.normal);
        for (var i = 0u; i < 4u; i++) {
            contact_states_mut[state_at(constraint, i)] = points[i] - view.offset;
        }
    }
    return members != 0u;
}
const_assert SAMPLED_LINKS < 32u && STATE_QUADS >= 4u;

// Up to four points that span those of the `members`. Each is the one that could sink deepest.
fn outline(constraint: u32, body: u32, span: vec2u, members: u32, normal: vec3f) -> array<vec4f, 4> {
    let margin = manifolds[solved[constraint].y].margin;
    let unused = vec4f(0.0, 0.0, 0.0, NO_POINT);
    var taken = array(unused, unused, unused, unused);
    for (var pick = 0u; pick < 4u; pick++) {
        let first = taken[0].xyz;
        let second = taken[1].xyz;
        let third = taken[2].xyz;
        let up = normal * side_of(dot(cross(second - first, third - first), normal));
        let sides = mat3x3f(beside(second - first, up), beside(third - second, up), beside(first - third, up));
        var best_score = -NO_POINT;
        var best = unused;
        for (var left = members; left != 0u; left &= left - 1u) {
            let index = solved[sampled_contact(span, firstTrailingBit(left), constraint)].y;
            let offset = select(manifolds[index].offset, vec3f(), manifolds[index].body_b == body);
            for (var i = 0u; i < 4u; i++) {
                let point = manifolds[index].points[i] + vec4f(offset, 0.0);
                let beyond = vec3f(dot(point.xyz - first, sides[0]), ((point.xyz - third) * sides).yz);
                let outside = select(length(cross(point.xyz - first, normal)), select(largest(beyond), abs(beyond.x), pick == 2u), pick >= 2u);
                let score = KEEP_TURN * outside - point.w;
                if point.w < NO_POINT && (pick == 0u || outside > LINEAR_SLOP * margin) && score > best_score + TIE_TOLERANCE * margin {
                    best = point;
                    best_score = score;
                }
            }
        }
        if best_score == -NO_POINT {
            break;
        }
        taken[pick] = best;
    }
    return taken;
}

// The unit vector that points outwards from an edge of a polygon which winds about `up`.
fn beside(edge: vec3f, up: vec3f) -> vec3f {
    return cross(edge, up) * inverseSqrt(max(square(cross(edge, up)), TINY));
}

// A constraint's manifold, with the points that `merge_hit` has left if it `is_merged`.
fn manifold_of(constraint: u32, is_merged: bool) -> Manifold {
    var manifold = manifolds[solved[constraint].y];
    if is_merged {
        let at = state_at(constraint, 0u);
        manifold.points = array(contact_states_mut[at], contact_states_mut[at + TILE], contact_states_mut[at + 2u * TILE], contact_states_mut[at + 3u * TILE]);
        // The last step's hit acted at other points, so only the steady part of its forces is a fair guess.
        let load = max(dot(manifold.normal_forces, vec4f(1.0)), TINY);
        let kept = clamp(manifold.steady_force, 0.0, load) / load;
        manifold.normal_forces = spread(manifold.normal_forces * kept, manifold.points);
        manifold.friction_force *= kept;
        manifold.friction_torque *= kept;
    }
    return manifold;
}

// Shares the sum of `forces` equally among the points in use.
fn spread(forces: vec4f, points: array<vec4f, 4>) -> vec4f {
    let used = vec4f(gaps_of(points) < vec4f(NO_POINT));
    return used * (dot(forces, vec4f(1.0)) / dot(used, vec4f(1.0)));
}
