// Keeps a joint from passing on more than it breaks at. CPU version: `BreakingImpulse` in `src/state/constraints/joint.rs`.

fn strength_of(slot: u32) -> vec2f {
    return vec2f(joints[slot].break_force, joints[slot].break_torque);
}

// The linear and angular impulse that a joint can pass on in one step.
fn budgets_of(slot: u32) -> vec2f {
    return select(max(strength_of(slot) * params.time_step, vec2f(LEAST_BUDGET)), vec2f(HUGE), strength_of(slot) == vec2f(HUGE));
}

// The fraction of `change` that can be added to the step's `sum` of impulses. If it is under one, that spends the budget.
fn allowed_part(budget: f32, sum: vec3f, change: vec3f) -> f32 {
    let limit = budget * (1.0 + BREAK_EXCESS);
    let size = length(change);
    if budget == HUGE || length(sum + change) <= limit {
        return 1.0;
    }
    let along = dot(sum, change) / max(size, TINY);
    let room = sqrt(max(along * along + limit * limit - square(sum), 0.0)) - along;
    return select(1.0, max(room, 0.0) / max(size, TINY), room < size);
}

// The fraction of its next impulse that a joint can pass on.
fn unbroken_part(slot: u32, impulse: Six) -> f32 {
    let budgets = budgets_of(slot);
    let sums = Six(joint_rows_mut[slot].impulse, joint_rows_mut[slot].angular_impulse);
    if any(min(vec2f(length(sums[0]), length(sums[1])), vec2f(HUGE)) > budgets * (1.0 + 0.5 * BREAK_EXCESS)) {
        joint_rows_mut[slot].is_spent = 1u;
        return 0.0;
    }
    return min(allowed_part(budgets.x, sums[0], impulse[0]), allowed_part(budgets.y, sums[1], impulse[1]));
}
