// The ties of a step: which wake an island, which are solved, and which break. `src/cpu/constraints/mod.rs` is its twin.
//
// Each slot of a joint is a tie, and after those each slot of a wheel. As constraints they follow the contacts. Their
// strains and treads are drafted first, and stored only once the step is sure.

fn holds(slot: u32) -> bool {
    let tenant = joints[slot].tenant;
    return tenant != 0u && (strains[slot].tenant != tenant || strains[slot].broken == 0u);
}

// What still holds of the strain that a joint's slot has.
fn strain_of(slot: u32) -> Strain {
    let kept = strains[slot];
    let is_own = kept.tenant == joints[slot].tenant;
    if is_own && kept.revision == joints[slot].revision {
        return kept;
    }
    var fresh = Strain();
    fresh.twist = select(joints[slot].first_twist, kept.twist, is_own);
    fresh.broken = select(0u, kept.broken, is_own);
    fresh.tenant = joints[slot].tenant;
    fresh.revision = joints[slot].revision;
    return fresh;
}

// Marks the ignored pairs whose joints have broken. It follows from the lasting state, so it may come before the gates.
fn lift_ignored(entry: u32) {
    if status.running != 0u && entry < params.ignored && ignored_mut[entry].z != NONE {
        ignored_mut[entry].w = u32(!holds(ignored_mut[entry].z));
    }
}

// Both are `NONE` unless it holds.
fn bodies_of_tie(tie: u32) -> vec2u {
    if tie < params.joints {
        return select(vec2u(NONE), vec2u(joints[tie].body_a, joints[tie].body_b), holds(tie));
    }
    let slot = tie - params.joints;
    return select(vec2u(NONE), vec2u(tread_drafts[slot].ground, wheels[slot].body), wheels[slot].tenant != 0u);
}

// A wheel's last ground counts too, for a support that has gone.
@compute @workgroup_size(WORKGROUP)
fn ring_ties(thread: Thread) {
    let tie = index_of(thread);
    if tie >= status.ties {
        return;
    }
    let ends = bodies_of_tie(tie);
    if ends.x != NONE {
        ring(ends.x, ends.y, 0u);
    }
    if tie >= params.joints && ends.y != NONE && tread_of(tie - params.joints).ground != NONE {
        ring(treads[tie - params.joints].ground, ends.y, 0u);
    }
}

fn is_moved(body: u32) -> bool {
    return body != NONE && bodies[body].kind == DYNAMIC && is_awake(body);
}

fn creeps(ends: vec2u) -> bool {
    var a = Velocity();
    if ends.x != NONE {
        a = velocities[ends.x];
    }
    return max(distance(a.linear, velocities[ends.y].linear), distance(a.angular, velocities[ends.y].angular)) > CREEP;
}

@compute @workgroup_size(WORKGROUP)
fn list_ties(thread: Thread) {
    let tie = index_of(thread);
    if tie >= status.ties {
        return;
    }
    let ends = bodies_of_tie(tie);
    var runs = false;
    if tie < params.joints {
        runs = (joints[tie].rows & RUNNING) != 0u || ((joints[tie].rows & SPRUNG) != 0u && ends.y != NONE && creeps(ends));
    } else {
        let slot = tie - params.joints;
        runs = abs(wheels[slot].drive) > wheels[slot].brake || any(tread_drafts[slot].surface != vec3f());
    }
    let is_live = (is_moved(ends.x) || is_moved(ends.y)) && !is_disabled(ends.x) && !is_disabled(ends.y);
    ties_mut[tie] = Tie(select(vec2u(NONE), ends, is_live), u32(runs), 0u);
}

// `argument` is `GET_READY` in the prepare phase, one in the first substep, and zero in the others.
@compute @workgroup_size(WORKGROUP)
fn tie_pass(thread: Thread) {
    let tie = index_of(thread);
    if tie >= status.ties {
        return;
    }
    if tie < params.joints {
        joint_pass(tie, argument != GET_READY);
    } else {
        wheel_pass(tie - params.joints);
    }
}

@compute @workgroup_size(WORKGROUP)
fn keep_ties(thread: Thread) {
    let tie = index_of(thread);
    if tie >= status.ties {
        return;
    }
    let is_live = ties[tie].bodies.y != NONE;
    if tie < params.joints {
        var strain = strain_of(tie);
        if is_live {
            strain = strain_after(tie, strain);
        }
        strain_drafts_mut[tie] = strain;
    } else if is_live {
        keep_tread(tie - params.joints);
    }
}

@compute @workgroup_size(WORKGROUP)
fn log_breaks(thread: Thread) {
    let slot = index_of(thread);
    if slot >= min(status.ties, params.joints) || ties_mut[slot].bodies.y == NONE {
        return;
    }
    let strain = strain_drafts_mut[slot];
    if length(strain.force) <= joints[slot].break_force && length(strain.torque) <= joints[slot].break_torque {
        return;
    }
    strain_drafts_mut[slot].broken = 1u;
    ties_mut[slot].runs = 1u;
    add_notice(tagged(strain.force, slot), tagged(strain.torque, strain.tenant), vec4u(0u, BROKE, 0u, 0u));
}

fn store_tie(tie: u32) {
    if tie < min(status.ties, params.joints) {
        strains_mut[tie] = strain_drafts[tie];
    } else if tie < status.ties {
        treads_mut[tie - params.joints] = tread_drafts[tie - params.joints];
    }
}
