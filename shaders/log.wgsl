// Notes the pairs that begin or cease to touch, in the finish phase. `src/cpu/log.rs` is its twin.
//
// Each job has a log of its own: a quad that `admit_notices` fills, and then the notices in any order.

fn draft_key(contact: u32) -> vec2u {
    return vec2u(drafts_mut[touching[contact].y].a, drafts_mut[touching[contact].y].b);
}

// Sums over a pair's manifolds: each as its impulse weighs it, and each alike.
struct Gathered {
    by_impulse: mat2x3f,
    alike: mat2x3f,
    impulse: f32,
    count: f32,
}

// The arms are from where the two meet, and the slower body is nearer to that.
fn is_from_a(manifold: Manifold) -> bool {
    return square(velocities[manifold.body_a].linear) <= square(velocities[manifold.body_b].linear);
}

fn gather_manifold(sums: Gathered, manifold: Manifold) -> Gathered {
    let close = vec4f(gaps_of(manifold.points) <= vec4f(least_gap(manifold) + GRAZE * manifold.margin));
    let arm = (columns(manifold.points) * close).xyz / max(dot(close, vec4f(1.0)), 1.0);
    let own = mat2x3f(arm + manifold.offset * f32(is_from_a(manifold)), manifold.normal);
    return Gathered(sums.by_impulse + own * manifold.impulse, sums.alike + own, sums.impulse + manifold.impulse, sums.count + 1.0);
}

fn threshold_of(manifold: Manifold) -> f32 {
    return min(colliders[manifold.a].threshold, colliders[manifold.b].threshold);
}

fn add_notice(first: vec4u, second: vec4u, third: vec4u) {
    let place = atomicAdd(&tallies_atomic[NOTICE_TALLY], 1u);
    if place < params.notice_room {
        successor_mut[1u + NOTICE_QUADS * place] = first;
        successor_mut[2u + NOTICE_QUADS * place] = second;
        successor_mut[3u + NOTICE_QUADS * place] = third;
    }
}

fn write_notice(first: Manifold, sums: Gathered, flags: u32) {
    var mean = sums.alike * (1.0 / sums.count);
    if sums.impulse > 0.0 {
        mean = sums.by_impulse * (1.0 / sums.impulse);
    }
    let side = select(vec2u(first.b, first.body_b), vec2u(first.a, first.body_a), is_from_a(first));
    let center = poses[side.y].position + rotate(poses[side.y].rotation, colliders[side.x].center);
    let normal = select(first.normal, direction_or_up(mean[1]), square(mean[1]) > PARALLEL);
    let current = is_current(first.state, colliders[first.a], colliders[first.b]);
    add_notice(
        tagged(center + mean[0], first.a),
        tagged(select(vec3f(), normal, current), first.b),
        vec4u(bitcast<u32>(sums.impulse), flags, bitcast<u32>(threshold_of(first)), 0u),
    );
}

// The thread of each pair's first manifold decides for them all.
@compute @workgroup_size(WORKGROUP)
fn log_touches(thread: Thread) {
    let start = index_of(thread);
    if start >= status.contacts || (start > 0u && all(draft_key(start - 1u) == draft_key(start))) {
        return;
    }
    let first = drafts_mut[touching[start].y];
    if first.state % REVISION_UNIT == 0u {
        return;
    }
    let was = (first.state & BEGUN) != 0u;
    var sums = Gathered();
    var is_near = false;
    var end = start;
    for (; end < status.contacts && all(draft_key(end) == draft_key(start)); end++) {
        let manifold = drafts_mut[touching[end].y];
        sums = gather_manifold(sums, manifold);
        is_near |= least_gap(manifold) <= select(0.0, GRAZE * manifold.margin, was);
    }
    // Only the world can add up a compound's pieces, so it hears of their impulses in every step.
    let is_shared = max(colliders[first.a].pieces, colliders[first.b].pieces) > 1u && threshold_of(first) != 0.0
        && (first.state & SENSOR) == 0u;
    let is_active = any(vec2u(velocities[first.body_a].rest, velocities[first.body_b].rest) == vec2u(stamp(status.steps)));
    let touches = (sums.impulse > 0.0 || is_near) && (was || is_shared || sums.impulse >= threshold_of(first));
    if was != ((first.state & SENSOR) != 0u || ((first.state & REPORTS) != 0u && touches)) {
        for (var contact = start; contact < end; contact++) {
            drafts_mut[touching[contact].y].state ^= BEGUN;
        }
        write_notice(first, sums, (first.state ^ BEGUN) & (BEGUN | SENSOR));
    } else if was && is_shared && is_active && sums.impulse > min(threshold_of(first), 0.0) {
        write_notice(first, sums, BEGUN | AGAIN);
    }
}

fn manifold_key(index: u32) -> vec2u {
    return vec2u(manifolds[index].a, manifolds[index].b);
}

// Notes the end of each pair that has lost all its manifolds. It comes first, while the drafts have the old flags.
@compute @workgroup_size(WORKGROUP)
fn log_partings(thread: Thread) {
    let start = index_of(thread);
    if start >= status.manifolds || status.running == 0u || (manifolds[start].state & BEGUN) == 0u {
        return;
    }
    let key = manifold_key(start);
    if start > 0u && all(manifold_key(start - 1u) == key) {
        return;
    }
    var span = vec2u(0u, status.contacts);
    while span.x < span.y {
        span = halved(span, comes_before(vec3u(draft_key(middle_of(span)), 0u), vec3u(key, 0u)));
    }
    if span.x < status.contacts && all(draft_key(span.x) == key) && (drafts_mut[touching[span.x].y].state & BEGUN) != 0u {
        return;
    }
    var sums = Gathered();
    for (var index = start; index < status.manifolds && all(manifold_key(index) == key); index++) {
        sums = gather_manifold(sums, manifolds[index]);
    }
    write_notice(manifolds[start], sums, manifolds[start].state & SENSOR);
}
