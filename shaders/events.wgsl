// Writes contact and hit events, in the finish phase. The CPU version is `src/cpu/events.rs`.
//
// Each job has its own event buffer: a header quad that `check_events` fills, then the raw events in any order.

// Flag on the `pair` of a pair's first contact: toggle `BEGIN_REPORTED` once the step can no longer be replayed.
const FLIPS = 1u << 31u;

// The index in `manifolds` of one of the last step's manifolds if `is_old`, or else of one of this step's contacts.
fn pending_of(index: u32, is_old: bool) -> u32 {
    if is_old {
        return index;
    }
    return touching_mut[index].pending;
}

// Binary search for the first old manifold, or new contact, whose pair is not before `key`.
fn first_of_pair(key: vec2u, is_old: bool) -> u32 {
    var span = vec2u(0u, select(status.contacts, status.manifolds, is_old));
    while span.x < span.y {
        span = halved(span, comes_before(vec3u(manifold_key(pending_of(middle_of(span), is_old)), 0u), vec3u(key, 0u)));
    }
    return span.x;
}

// Sums of point and normal over a pair's manifolds, both weighted by impulse and unweighted.
struct PairSums {
    by_impulse: mat2x3f,
    unweighted: mat2x3f,
    impulse: f32,
    count: f32,
    // The number of manifolds that are close enough to count as touching.
    near: f32,
    // The arms of the points that strike, weighted by their approach speeds, and the highest of those.
    struck: vec4f,
    speed: f32,
}

// Lever arms date from the time of impact, so measure from the slower body, which has moved less by then.
fn is_from_a(manifold: Manifold) -> bool {
    return square(velocities[manifold.body_a].linear) <= square(velocities[manifold.body_b].linear);
}

fn add_sums(a: PairSums, b: PairSums) -> PairSums {
    return PairSums(a.by_impulse + b.by_impulse, a.unweighted + b.unweighted, a.impulse + b.impulse, a.count + b.count, a.near + b.near, a.struck + b.struck, max(a.speed, b.speed));
}

// The approach speed of each point that closes its gap in this step, and zero for the others.
fn strike_speeds(manifold: Manifold) -> vec4f {
    let a = velocities[manifold.body_a];
    let b = velocities[manifold.body_b];
    let at_b = dot(manifold.normal, a.linear + cross(a.angular, manifold.offset) - b.linear);
    let speeds = at_b + vec4f(cross(manifold.normal, a.angular - b.angular), 0.0) * columns(manifold.points);
    let arrives = gaps_of(manifold.points) < speeds * params.time_step + LINEAR_SLOP * manifold.margin;
    return select(vec4f(), speeds, arrives & (speeds > vec4f(KEEP_SLIDE)) & vec4(manifold.impulse > 0.0));
}

// Sums every `stride`-th manifold of a span.
fn sum_manifolds(span: vec2u, stride: u32, is_old: bool) -> PairSums {
    var sums = PairSums();
    for (var index = span.x; index < span.y; index += stride) {
        let manifold = manifolds_mut[pending_of(index, is_old)];
        let close = vec4f(gaps_of(manifold.points) <= vec4f(least_gap(manifold) + LINEAR_SLOP * manifold.margin));
        let arm = (columns(manifold.points) * close).xyz / max(dot(close, vec4f(1.0)), 1.0);
        let own = mat2x3f(arm + manifold.offset * f32(is_from_a(manifold)), manifold.normal);
        let is_near = least_gap(manifold) <= select(0.0, LINEAR_SLOP * manifold.margin, (manifold.state & BEGIN_REPORTED) != 0u);
        let speeds = strike_speeds(manifold);
        let weight = dot(speeds, vec4f(1.0));
        let struck = vec4f((columns(manifold.points) * speeds).xyz + manifold.offset * (weight * f32(is_from_a(manifold))), weight);
        sums = add_sums(sums, PairSums(own * manifold.impulse, own, manifold.impulse, 1.0, f32(is_near), struck, -least_of(-speeds)));
    }
    return sums;
}

fn threshold_of(manifold: Manifold) -> f32 {
    return min(colliders[manifold.a].threshold, colliders[manifold.b].threshold);
}

fn hit_speed_of(manifold: Manifold) -> f32 {
    return min(colliders[manifold.a].hit_speed, colliders[manifold.b].hit_speed);
}

fn add_event(first: vec4u, second: vec4u, third: vec4u) {
    let place = atomicAdd(&counters_atomic[EVENT_COUNTER], 1u);
    if place < params.event_capacity {
        successor_mut[1u + EVENT_QUADS * place] = first;
        successor_mut[2u + EVENT_QUADS * place] = second;
        successor_mut[3u + EVENT_QUADS * place] = third;
    }
}

// Break and fault events reuse a contact event's fields, as in `src/state/events.rs`.
fn add_break_event(slot: u32, cache: JointCache) {
    add_event(tagged(cache.force, slot), tagged(cache.torque, cache.generation), vec4u(0u, JOINT_BROKE, 0u, 0u));
}

fn add_fault_event(body: u32, cause: u32) {
    add_event(vec4u(0u, 0u, 0u, body), vec4u(0u, 0u, 0u, cause), vec4u(0u, BODY_FAILED, 0u, 0u));
}

@compute @workgroup_size(WORKGROUP)
fn move_events(thread: Thread) {
    if index_of(thread) < status.bodies && spans[index_of(thread)].awake != 0u {
        let body = spans[index_of(thread)].body;
        let pose = poses[body];
        let flags = MOVED_BODY + FELL_ASLEEP * u32(velocities[body].rest >= ASLEEP);
        let residual = bitcast<vec3u>(pose.residual);
        add_event(tagged(pose.position, body), tagged(pose.rotation.xyz, residual.x), vec4u(bitcast<u32>(pose.rotation.w), flags, residual.yz));
    }
}

fn write_event(first: Manifold, sums: PairSums, flags: u32) {
    var mean = sums.unweighted * (1.0 / sums.count);
    if sums.impulse > 0.0 {
        mean = sums.by_impulse * (1.0 / sums.impulse);
    }
    var threshold = threshold_of(first);
    if flags == HIT {
        mean[0] = sums.struck.xyz / sums.struck.w;
        threshold = hit_speed_of(first);
    }
    let side = select(vec2u(first.b, first.body_b), vec2u(first.a, first.body_a), is_from_a(first));
    let center = poses[side.y].position + rotate(poses[side.y].rotation, colliders[side.x].center);
    let normal = select(first.normal, direction_or_up(mean[1]), square(mean[1]) > PARALLEL);
    let current = is_current(first.state, colliders[first.a], colliders[first.b]);
    add_event(
        tagged(center + mean[0], first.a),
        tagged(select(vec3f(), normal, current), first.b),
        vec4u(bitcast<u32>(sums.impulse), flags, bitcast<u32>(threshold), bitcast<u32>(sums.speed)),
    );
}

// The span of manifolds of the pair that starts here, if it may need an event: an old pair that had begun and has lost
// all its manifolds, or a current pair that asks for events. Otherwise an empty span.
fn pair_to_report(start: u32, is_old: bool) -> vec2u {
    if status.running == 0u || start >= select(status.contacts, status.manifolds, is_old) {
        return vec2u();
    }
    let first = pending_of(start, is_old);
    let key = manifold_key(first);
    let flags = manifolds_mut[first].state & select(EVENT_FLAGS, BEGIN_REPORTED, is_old);
    if flags == 0u || (start > 0u && all(manifold_key(pending_of(start - 1u, is_old)) == key)) {
        return vec2u();
    }
    if is_old && status.contacts > 0u {
        let survivor = pending_of(min(first_of_pair(key, false), status.contacts - 1u), false);
        if all(manifold_key(survivor) == key) && (manifolds_mut[survivor].state & BEGIN_REPORTED) != 0u {
            return vec2u();
        }
    }
    if !has_triangles(colliders[key.x].shape) && !is_old {
        return vec2u(start, start + 1u);
    }
    return vec2u(start, first_of_pair(key + vec2u(1u, 0u), is_old));
}

fn pair_event(start: u32, sums: PairSums, is_old: bool) {
    let first = manifolds_mut[pending_of(start, is_old)];
    let was = (first.state & BEGIN_REPORTED) != 0u;
    // Only the world can sum the impulses of a compound's pieces, so they are reported in every step.
    let is_shared = max(colliders[first.a].pieces, colliders[first.b].pieces) > 1u && threshold_of(first) != 0.0
        && threshold_of(first) < HUGE && (first.state & SENSOR) == 0u;
    let is_active = any(vec2u(velocities[first.body_a].rest, velocities[first.body_b].rest) == vec2u(stamp(status.steps)));
    let touches = (sums.impulse > 0.0 || sums.near > 0.0) && (was || is_shared || sums.impulse >= threshold_of(first));
    if !is_old && sums.speed > 0.0 && hit_speed_of(first) < HUGE {
        write_event(first, sums, HIT);
    }
    if is_old {
        write_event(first, sums, first.state & SENSOR);
    } else if was != ((first.state & SENSOR) != 0u || ((first.state & REPORTS_CONTACTS) != 0u && touches)) {
        touching_mut[start].pair += FLIPS;
        write_event(first, sums, (first.state ^ BEGIN_REPORTED) & (BEGIN_REPORTED | SENSOR));
    } else if was && is_shared && is_active && sums.impulse > min(threshold_of(first), 0.0) {
        write_event(first, sums, BEGIN_REPORTED | STILL_TOUCHING);
    }
}

// A *long* pair has more manifolds than a workgroup has threads, so at most one can start in each workgroup.
var<workgroup> long_pair: vec2u;
var<workgroup> long_sums: array<PairSums, WORKGROUP>;

// The thread of each pair's first manifold writes the pair's event. The whole workgroup helps to sum a long pair.
@compute @workgroup_size(WORKGROUP)
fn contact_events(group: Group, @builtin(local_invocation_index) thread: u32) {
    event_round(group, thread, true);
    event_round(group, thread, false);
}

// Called twice, not looped: FXC rejects a barrier in a loop that also contains a loop of varying length.
fn event_round(group: Group, thread: u32, is_old: bool) {
    let span = pair_to_report(number_of(group) * WORKGROUP + thread, is_old);
    let is_long = span.y - span.x > WORKGROUP;
    if thread == 0u {
        long_pair = vec2u();
    }
    workgroupBarrier();
    if is_long {
        long_pair = span;
    }
    let shared_span = workgroupUniformLoad(&long_pair);
    long_sums[thread] = sum_manifolds(shared_span + vec2u(thread, 0u), WORKGROUP, is_old);
    workgroupBarrier();
    var sums = sum_manifolds(select(span, vec2u(), is_long), 1u, is_old);
    for (var other = 0u; is_long && other < WORKGROUP; other++) {
        sums = add_sums(sums, long_sums[other]);
    }
    if span.x < span.y {
        pair_event(span.x, sums, is_old);
    }
}
