// The wheels' hooks for the generated kernels. CPU version: `src/cpu/constraints/wheel/mod.rs`.

// The ground and the wheel's body. Both are `NONE` in a free slot.
fn wheel_bodies(slot: u32) -> vec2u {
    return select(vec2u(NONE), vec2u(pending_wheel_contacts[slot].ground, wheels[slot].body), wheels[slot].generation != 0u);
}

// The last step's ground counts too, so that a support that moves away wakes the vehicle.
fn wheel_wake(slot: u32) {
    wake_by_edge(wheel_bodies(slot));
    wake_by_edge(vec2u(wheel_contact_of(slot).ground, wheels[slot].body));
}

fn wheel_list(slot: u32) {
    let runs = abs(wheels[slot].drive) > wheels[slot].brake || any(pending_wheel_contacts[slot].surface != vec3f());
    list_edge(wheel_edge(slot), wheel_bodies(slot), runs);
}

fn wheel_force(slot: u32) {
    let load = Six(suspensions[slot].impulse / params.time_step, vec3f());
    write_edge_force(wheel_edge(slot), suspensions[slot].arm_a, suspensions[slot].arm_b, load);
}

fn wheel_store(slot: u32) {
    wheel_contacts_mut[slot] = pending_wheel_contacts[slot];
}
