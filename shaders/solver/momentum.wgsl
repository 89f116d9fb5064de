// Restores the angular momentum of bodies that collide in flight. The CPU version, `src/cpu/solver/momentum.rs`, gives
// the reasons.

// The slots of the bodies that have pushed each other in this step, and nothing else.
var<private> free_group: array<u32, MAX_FREE_GROUP>;

// Replaces a body's `DRIVE` by the velocities that it would have had without its contacts, and a one if it is in flight.
fn keep_free_flight(slot: u32, body: Body, start: Velocity) {
    let drives = mat2x4f(solver_bodies_mut[body_at(slot, DRIVE)], solver_bodies_mut[body_at(slot, DRIVE + 1u)]);
    let substeps = round(params.time_step * params.substeps_per_second);
    let losses = vec2f(drives[0].w, drives[1].w);
    let kept = select(vec2f(1.0), pow(max(1.0 - losses, vec2f(TINY)), vec2f(substeps)), losses > vec2f());
    // A body that something supports hardly accelerates. This spares stacks and piles the search.
    let fall = params.gravity * (body.gravity_scale * params.time_step);
    let is_in_flight = 4.0 * square(solver_bodies_mut[body_at(slot, VELOCITY)].xyz - start.linear) >= square(fall);
    solver_bodies_mut[body_at(slot, DRIVE)] = vec4f((start.linear + drives[0].xyz * substeps) * kept.x, f32(is_in_flight));
    solver_bodies_mut[body_at(slot, DRIVE + 1u)] = vec4f((start.angular + drives[1].xyz * substeps) * kept.y, 0.0);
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
        if (bodies[body].locks | bodies[body].jointed) != 0u {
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

// A member of the group, with its centre of mass measured from the first member's origin.
struct Flyer {
    place: vec3f,
    rotation: vec4f,
    linear: vec3f,
    angular: vec3f,
}

// A member as it is now, or as it was `before` the step but with the velocities of free flight.
fn flyer_of(member: u32, before: bool) -> Flyer {
    let slot = free_group[member];
    var flyer = Flyer(poses[slot].position - poses[free_group[0]].position, poses[slot].rotation, velocities_mut[slot].linear, velocities_mut[slot].angular);
    if before {
        let offset = previous[slot].position - previous[free_group[0]].position;
        flyer = Flyer(offset, previous[slot].rotation, solver_bodies[body_at(slot, DRIVE)].xyz, solver_bodies[body_at(slot, DRIVE + 1u)].xyz);
    }
    flyer.place = rounded(flyer.place) + rotate(flyer.rotation, bodies[slot].center);
    return flyer;
}

// A group's motion about its centre of mass.
struct Totals {
    center: vec3f,
    velocity: vec3f,
    inertia: mat3x3f,
    momentum: vec3f,
    // Twice the kinetic energy, less that of the centre of mass.
    energy: f32,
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
        let body = bodies[free_group[member]];
        let own = world_inertia(body, flyer.rotation);
        let arm = flyer.place - totals.center;
        let moment = arm / body.inverse_mass;
        let linear = flyer.linear - totals.velocity;
        totals.inertia += own + crossed(moment, crossed(-arm, mat3x3f(unit_axis(0u), unit_axis(1u), unit_axis(2u))));
        totals.momentum += own * flyer.angular + cross(moment, linear);
        totals.energy += dot(flyer.angular, own * flyer.angular) + square(linear) / body.inverse_mass;
    }
    return totals;
}

// The angular velocity at which a rigid body with this inertia has this momentum.
fn spin_of(inertia: mat3x3f, momentum: vec3f) -> vec3f {
    let scale = 1.0 / (inertia[0].x + inertia[1].y + inertia[2].z);
    let m = inertia * scale + mat3x3f(unit_axis(0u), unit_axis(1u), unit_axis(2u)) * ROUNDING;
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
    // A lone body needs it only if the substeps turned it, since they let its momentum drift.
    if count == 0u || (count == 1u && solver_bodies[body_at(leader, INVERSE_INERTIA + 1u)].w != SPINS) {
        return;
    }
    let before = totals_of(count, true);
    let now = totals_of(count, false);
    let wrong = spin_of(now.inertia, now.momentum);
    let right = spin_of(now.inertia, before.momentum);
    // Any energy that the rotation needs beyond the group's own comes out of the relative motion.
    let budget = max(before.energy, now.energy);
    let needed = dot(right, before.momentum);
    let relative = max(now.energy - dot(wrong, now.momentum), TINY);
    let kept = sqrt(clamp(budget - needed, 0.0, relative) / relative);
    let spin = right * sqrt(budget / max(max(needed, budget), TINY)) - wrong * kept;
    for (var member = 0u; member < count; member++) {
        let flyer = flyer_of(member, false);
        let linear = flyer.linear + (now.velocity - flyer.linear) * (1.0 - kept) + cross(spin, flyer.place - now.center);
        velocities_mut[free_group[member]].linear = limit(linear, MAX_SPEED);
        velocities_mut[free_group[member]].angular = limit(flyer.angular * kept + spin, MAX_SPIN);
    }
}
