// Restores the angular momentum of bodies that collide in flight. The CPU version, `src/cpu/solver/momentum.rs`, gives
// the reasons.

// The slots of the bodies that have pushed each other in this step, and nothing else.
var<private> free_group: array<u32, MAX_FREE_GROUP>;

// Replaces a body's `DRIVE` by its velocities before the step. Their last words are one if it is in flight, and one if a
// force or damping acts on it.
fn keep_start(slot: u32, body: Body, start: Velocity) {
    let fall = params.gravity * body.gravity_scale;
    let drives = mat2x4f(solver_bodies_mut[body_at(slot, DRIVE)], solver_bodies_mut[body_at(slot, DRIVE + 1u)]);
    let is_pushed = distance(drives[0].xyz, fall * substep()) > ROUNDING * length(drives[0].xyz);
    let is_driven = is_pushed || drives[0].w != 0.0 || any(drives[1] != vec4f());
    // In flight, a path bends by at least half as much as in free fall. This spares stacks and piles the search.
    let bend = solver_bodies_mut[body_at(slot, VELOCITY)].xyz - solver_bodies_mut[body_at(slot, MOVED)].xyz / params.time_step;
    let is_in_flight = square(bend) >= square(drives[0].xyz * (0.25 * (params.time_step * substeps_per_second() - 1.0)));
    solver_bodies_mut[body_at(slot, DRIVE)] = vec4f(start.linear, f32(is_in_flight));
    solver_bodies_mut[body_at(slot, DRIVE + 1u)] = vec4f(start.angular, f32(is_driven));
}

fn is_in_flight(body: u32) -> bool {
    return solver_bodies[body_at(body, DRIVE)].w != 0.0;
}

// Fills `free_group`, and returns its size. That is zero unless the group is free, and `leader` its first body in flight.
fn find_free_group(leader: u32, first_row: u32) -> u32 {
    free_group[0] = leader;
    var count = 1u;
    for (var visited = 0u; visited < count; visited++) {
        let body = free_group[visited];
        let is_driven = solver_bodies[body_at(body, DRIVE + 1u)].w != 0.0 || bodies[body].gravity_scale != bodies[leader].gravity_scale;
        if (bodies[body].locks | bodies[body].jointed) != 0u || is_driven {
            return 0u;
        }
        var row = first_row;
        if visited > 0u {
            row = first_link(body);
        }
        for (; row < link_count() && links[row].x == body; row++) {
            let constraint = links[row].y / 2u;
            if constraint >= status.constraints {
                return 0u;
            }
            let other = dynamic_body_of(constraint, 1u - links[row].y % 2u);
            var is_new = contact_states[state_at(constraint, NORMAL_VELOCITY)].w > 0.0 || (frames[depth_and_flags_at(constraint)].w & DEPTH_BITS) != 0u;
            for (var i = 0u; is_new && i < count; i++) {
                is_new = free_group[i] != other;
            }
            if is_new {
                if other == NONE || count == MAX_FREE_GROUP || (other < leader && is_in_flight(other)) {
                    return 0u;
                }
                free_group[count] = other;
                count++;
            }
        }
    }
    return count;
}

// A member of the group, with its centre of mass measured from the leader's origin.
struct Flyer {
    place: vec3f,
    rotation: vec4f,
    linear: vec3f,
    angular: vec3f,
}

const BEFORE = true;
const NOW = false;

fn flyer_of(member: u32, before: bool) -> Flyer {
    let slot = free_group[member];
    let offset = offset_between(poses_mut[free_group[0]], poses_mut[slot]);
    var flyer = Flyer(offset, poses_mut[slot].rotation, velocities_mut[slot].linear, velocities_mut[slot].angular);
    if before {
        let start = offset_between(previous[free_group[0]], previous[slot]);
        flyer = Flyer(start, previous[slot].rotation, solver_bodies[body_at(slot, DRIVE)].xyz, solver_bodies[body_at(slot, DRIVE + 1u)].xyz);
    }
    flyer.place = flyer.place + rotate(flyer.rotation, bodies[slot].center);
    return flyer;
}

// Twice the kinetic energy of a member's motion relative to these velocities.
fn energy_of(flyer: Flyer, body: Body, linear: vec3f, angular: vec3f) -> f32 {
    let spin = rotate(conjugate(compose(flyer.rotation, body.axes)), flyer.angular - angular);
    return square(flyer.linear - linear) / body.inverse_mass + dot(spin, spin / body.inverse_inertia);
}

// A group's motion about its centre of mass.
struct Totals {
    center: vec3f,
    velocity: vec3f,
    inertia: mat3x3f,
    momentum: vec3f,
}

fn totals_of(count: u32, before: bool) -> Totals {
    var totals = Totals();
    var mass = 0.0;
    for (var member = 0u; member < count; member++) {
        let flyer = flyer_of(member, before);
        let own = 1.0 / bodies[free_group[member]].inverse_mass;
        mass += own;
        totals.center = mix(totals.center, flyer.place, own / mass);
        totals.velocity = mix(totals.velocity, flyer.linear, own / mass);
    }
    for (var member = 0u; member < count; member++) {
        let flyer = flyer_of(member, before);
        let own = world_inertia(bodies[free_group[member]], flyer.rotation);
        let arm = flyer.place - totals.center;
        let moment = arm / bodies[free_group[member]].inverse_mass;
        totals.inertia += own + crossed(moment, crossed(-arm, axes_of(IDENTITY)));
        totals.momentum += own * flyer.angular + cross(moment, flyer.linear - totals.velocity);
    }
    return totals;
}

// The angular velocity at which a rigid body with this inertia has this momentum.
fn spin_for(inertia: mat3x3f, momentum: vec3f) -> vec3f {
    let scale = 1.0 / (inertia[0].x + inertia[1].y + inertia[2].z);
    let m = inertia * scale + axes_of(IDENTITY) * ROUNDING;
    return (momentum * scale) * mat3x3f(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])) / max(determinant(m), TINY);
}

// One thread runs for each link. That of a body's first link leads its group, since no binding is left for `spans`.
@compute @workgroup_size(WORKGROUP)
fn restore_momentum(thread: Thread) {
    let row = index_of(thread);
    if row >= link_count() {
        return;
    }
    let leader = links[row].x;
    if leader == params.bodies || (row > 0u && links[row - 1u].x == leader) || !is_in_flight(leader) {
        return;
    }
    let count = find_free_group(leader, row);
    if count > 1u {
        restore_group(count, totals_of(count, BEFORE), totals_of(count, NOW));
    }
}

fn restore_group(count: u32, start: Totals, end: Totals) {
    let wrong = spin_for(end.inertia, end.momentum);
    let spin = spin_for(end.inertia, start.momentum - end.momentum);
    // The change of momentum if the pushes came a second earlier, and its scale; and how far they pushed and turned.
    var per_second = vec4f();
    var changes = vec2f();
    for (var member = 0u; member < count; member++) {
        let body = bodies[free_group[member]];
        let old = flyer_of(member, BEFORE);
        let now = flyer_of(member, NOW);
        let push = (now.linear - end.velocity) - (old.linear - start.velocity);
        per_second += vec4f(cross(push, now.linear - end.velocity), square(push)) / body.inverse_mass;
        changes += vec2f(length(push), distance(now.angular, old.angular) * body.reach);
    }
    if changes.y < ANGULAR_SLOP * changes.x {
        // Pushes through the centres, as between smooth balls, were right but came late. So only the places change.
        let scale = 1.0 / max(per_second.w, TINY);
        let gain = per_second.xyz * scale;
        let lag = clamp(dot((start.momentum - end.momentum) * scale, gain) / (square(gain) + PARALLEL), 0.0, params.time_step);
        for (var member = 0u; member < count; member++) {
            let push = (flyer_of(member, NOW).linear - end.velocity) - (flyer_of(member, BEFORE).linear - start.velocity);
            poses_mut[free_group[member]] = shifted(poses_mut[free_group[member]], push * lag);
        }
        return;
    }
    // Twice the kinetic energy before and now, and the part of that which is no rigid rotation. Two loops save registers.
    var energies = vec3f();
    for (var member = 0u; member < count; member++) {
        energies.x += energy_of(flyer_of(member, BEFORE), bodies[free_group[member]], start.velocity, vec3f());
    }
    for (var member = 0u; member < count; member++) {
        let body = bodies[free_group[member]];
        let now = flyer_of(member, NOW);
        let swept = end.velocity + cross(wrong, now.place - end.center);
        energies += vec3f(0.0, energy_of(now, body, end.velocity, vec3f()), energy_of(now, body, swept, wrong));
    }
    // Any energy that the rotation needs, beyond what the step lost and rounding, comes out of the relative motion.
    let spare = max(energies.x - energies.y, 0.0) + ROUNDING * energies.y;
    let needed = clamp(dot(spin, start.momentum + end.momentum) - spare, 0.0, energies.z);
    let loss = 1.0 - sqrt(saturate(1.0 - needed / max(energies.z, TINY)));
    let turn = spin + wrong * loss;
    for (var member = 0u; member < count; member++) {
        let now = flyer_of(member, NOW);
        let linear = now.linear + (end.velocity - now.linear) * loss + cross(turn, now.place - end.center);
        velocities_mut[free_group[member]].linear = limit(linear, MAX_SPEED);
        velocities_mut[free_group[member]].angular = limit(now.angular * (1.0 - loss) + turn, MAX_SPIN);
    }
}
