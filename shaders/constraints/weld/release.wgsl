// Finds the merged welds that this step's hits may overload. The CPU version, `src/cpu/constraints/weld/release.rs`,
// gives the reasons.
//
// Each body's words in `pushes` are its pusher after each hop, and then the four words below.

// The bits of its largest hit's impulse, of the largest impulse and speed with an immovable side, and its supports.
const HIT_WORD = PUSH_HOPS;
const IMMOVABLE_WORD = PUSH_HOPS + 1u;
const SPEED_WORD = PUSH_HOPS + 2u;
const SUPPORTS_WORD = PUSH_HOPS + 3u;

fn push_word(body: u32, hop: u32) -> u32 {
    return body * PUSH_WORDS + hop;
}

@compute @workgroup_size(WORKGROUP)
fn start_threats(thread: Thread) {
    let slot = index_of(thread);
    if slot >= params.bodies || status.edges == 0u {
        return;
    }
    let body = bodies[slot];
    var threat = Threat(velocities[slot].linear, body.inverse_mass, velocities[slot].angular, slot, vec2f(), vec2f(), 0u, 0.0, NONE, 0.0);
    if is_grouped(slot) {
        let own = body_refs[slot];
        let velocity = weld_groups[own.head].velocity;
        threat.linear = velocity.linear + cross(velocity.angular, own.shift);
        threat.angular = velocity.angular;
        let momentum = (velocities[slot].linear - threat.linear) / body.inverse_mass;
        let spin = world_inertia(body, poses[slot].rotation) * (velocities[slot].angular - threat.angular);
        threat.applied = length(momentum / params.time_step + forces[slot].linear);
        threat.moments.x = length(spin / params.time_step + forces[slot].angular);
        threat.inverse_mass = own.inverse_mass;
        threat.carrier = own.carrier;
        threat.head = own.head;
    }
    if length(threat.linear) > KEEP_SLIDE {
        let exponent = bitcast<u32>(length(threat.linear) / max(threat.inverse_mass, LEAST_INVERSE_MASS)) >> 23u;
        threat.pusher = (clamp(exponent, 65u, 191u) - 64u) * PUSHER_RANK + slot;
    }
    threats_mut[slot] = threat;
    for (var hop = 0u; hop < PUSH_WORDS; hop++) {
        pushes_mut[push_word(slot, hop)] = 0u;
    }
}

fn note_hit(hitter: u32, body: u32, speed: f32, slack: f32) {
    let inverse_masses = vec2f(threats[hitter].inverse_mass, threats[body].inverse_mass);
    if speed > max(slack, CREEP_SPEED) {
        let impulse = bitcast<u32>(speed / max(inverse_masses.x + inverse_masses.y, LEAST_INVERSE_MASS));
        atomicMax(&pushes_atomic[push_word(body, HIT_WORD)], impulse);
        if any(inverse_masses == vec2f()) {
            atomicMax(&pushes_atomic[push_word(body, IMMOVABLE_WORD)], impulse);
            atomicMax(&pushes_atomic[push_word(body, SPEED_WORD)], bitcast<u32>(speed));
        }
    }
}

// Passes a body's pusher on to the next body. After the last hop, it estimates the hit on that body instead.
fn push_on(ends: vec2u, normal: vec3f, slack: f32, own_speed: f32) {
    let carriers = vec2u(threats[ends.x].carrier, threats[ends.y].carrier);
    var key = threats[carriers.x].pusher;
    for (var hop = 0u; hop < argument; hop++) {
        key = max(key, atomicLoad(&pushes_atomic[push_word(carriers.x, hop)]));
    }
    let pusher = key % BY_CONTACT;
    let is_joint = all(normal == vec3f());
    if argument < PUSH_HOPS {
        let is_pushing = dot(threats[pusher].linear, normal) > max(slack, PUSH_COSINE * length(threats[pusher].linear));
        if key != 0u && threats[ends.y].inverse_mass > 0.0 && (is_joint || is_pushing) {
            atomicMax(&pushes_atomic[push_word(carriers.y, argument)], key | select(BY_CONTACT, 0u, is_joint));
        }
    } else if threats[ends.y].head != NONE {
        // A body that only swings on a joint hits nothing.
        let relative = (threats[pusher].linear - threats[ends.y].linear) * f32(key != 0u);
        let speed = select(dot(relative, normal), length(relative) * f32((key & BY_CONTACT) != 0u), is_joint);
        note_hit(pusher, ends.y, speed, slack);
        note_hit(ends.x, ends.y, own_speed, slack);
    }
}

// One thread runs for each contact, and then one for each joint. `argument` is the hop.
@compute @workgroup_size(WORKGROUP)
fn spread_threats(thread: Thread) {
    let index = index_of(thread);
    var ends = vec2u(NONE);
    var normal = vec3f();
    var slack = 0.0;
    var speed = 0.0;
    if index >= status.contacts {
        if is_joint(index - status.contacts) {
            ends = edges[joint_edge(index - status.contacts)].bodies;
            for (var side = 0u; side < 2u && argument == 0u && (joints[index - status.contacts].rows & WELD) == WELD; side++) {
                let body = select(ends.x, ends.y, side == 1u);
                if body != NONE {
                    atomicAdd(&pushes_atomic[push_word(body, SUPPORTS_WORD)], 1u);
                }
            }
        }
    } else if (manifolds[touching[index].pending].state & SENSOR) == 0u {
        let at = touching[index].pending;
        ends = vec2u(manifolds[at].body_a, manifolds[at].body_b);
        normal = manifolds[at].normal;
        slack = max(least_of(gaps_of(manifolds[at].points)), 0.0) / params.time_step;
        for (var i = 0u; i < 4u && manifolds[at].points[i].w < NO_POINT; i++) {
            let point = manifolds[at].points[i];
            let turning = cross(threats[ends.x].angular, point.xyz + manifolds[at].offset) - cross(threats[ends.y].angular, point.xyz);
            let closing = dot(normal, threats[ends.x].linear - threats[ends.y].linear + turning);
            speed = max(speed, select(0.0, closing, closing > max(point.w, 0.0) / params.time_step));
        }
    }
    if ends.x != NONE && status.edges != 0u && threats[ends.x].carrier != threats[ends.y].carrier {
        push_on(ends, normal, slack, speed);
        push_on(ends.yx, -normal, slack, speed);
    }
}

fn anchor_in_tree(number: u32) -> vec3f {
    return members[number].position + rotate(members[number].rotation, members[number].anchor);
}

// The head's thread walks its group, and marks the edges of the threatened welds.
@compute @workgroup_size(WORKGROUP)
fn release_welds(thread: Thread) {
    let first = index_of(thread);
    if first >= params.members || status.edges == 0u || threats_mut[members[first].body].head != first {
        return;
    }
    // A hit loads the welds on the way to the root, as far as they can pass it on.
    for (var after = members[first].end; after > first; after--) {
        let member = members[after - 1u];
        if threats_mut[member.body].head != first {
            continue;
        }
        let own = threats_mut[member.body];
        let body = bodies[member.body];
        let added = vec2f(bitcast<f32>(pushes_mut[push_word(member.body, HIT_WORD)]) / params.time_step, 1.0 / body.inverse_mass);
        let at_center = added + vec2f(own.applied, 0.0);
        var amounts = own.amounts + at_center;
        var moments = own.moments + at_center * distance(member.anchor, body.center) + added * body.reach;
        threats_mut[member.body].amounts = amounts;
        threats_mut[member.body].moments = moments;
        if after - 1u > first {
            let most = strength_of(member.joint) * (1.0 + BREAK_EXCESS);
            amounts.x = min(amounts.x, most.x);
            moments.x = min(moments.x, most.y);
            pushes_mut[push_word(members[member.parent].body, SUPPORTS_WORD)] -= 1u;
            for (var word = IMMOVABLE_WORD; word <= SPEED_WORD; word++) {
                let above = push_word(members[member.parent].body, word);
                pushes_mut[above] = max(pushes_mut[above], pushes_mut[push_word(member.body, word)]);
            }
            threats_mut[members[member.parent].body].amounts += amounts;
            threats_mut[members[member.parent].body].moments += moments + amounts * distance(anchor_in_tree(after - 1u), anchor_in_tree(member.parent));
        }
    }
    // A part that is free to move then loads the welds of whatever it must take with it.
    var has_released = false;
    for (var number = first; number < members[first].end; number++) {
        let member = members[number];
        if threats_mut[member.body].head != first {
            continue;
        }
        let own = threats_mut[member.body];
        var acceleration = own.amounts.x / own.amounts.y;
        if number > first || own.inverse_mass == 0.0 {
            var given = 0.0;
            if number > first {
                given = threats_mut[members[member.parent].body].acceleration;
            }
            let strength = strength_of(member.joint);
            let inertia = vec2f(own.amounts.y, own.moments.y);
            let is_released = any(min(max(vec2f(own.amounts.x, own.moments.x), inertia * given), vec2f(HUGE)) > strength);
            let bearable = min(strength, inertia * given) / max(inertia, vec2f(TINY));
            acceleration = select(given, max(acceleration, min(bearable.x, bearable.y)), is_released);
            let immovable = bitcast<vec2f>(vec2u(pushes_mut[push_word(member.body, IMMOVABLE_WORD)], pushes_mut[push_word(member.body, SPEED_WORD)]));
            let breaking_impulse = min(strength.x, min(strength.y, own.moments.x) / max(own.moments.x, TINY) * own.amounts.x) * params.time_step;
            let supports = f32(pushes_mut[push_word(member.body, SUPPORTS_WORD)]);
            let ballast = select(0.0, BALLAST * breaking_impulse * supports / immovable.y, immovable.x > 0.5 * breaking_impulse);
            edges_mut[joint_edge(member.joint)].released = select(0.0, max(ballast, TINY), is_released);
            has_released |= is_released;
        }
        threats_mut[member.body].acceleration = acceleration;
    }
    // The second `merge_welds` redoes only the groups whose references are void.
    for (var number = first; has_released && number < members[first].end; number++) {
        if threats_mut[members[number].body].head == first {
            body_refs_mut[members[number].body].tries = status.tries - 1u;
        }
    }
}
