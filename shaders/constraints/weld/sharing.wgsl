// Shares the load among welds that form loops, with one workgroup for each structure. The CPU version,
// `src/cpu/constraints/weld/sharing.rs`, gives the method.

var<workgroup> share_totals: array<Six, WORKGROUP>;
var<workgroup> share_parts: array<vec2f, WORKGROUP>;
var<workgroup> share_sums: vec2f;

// The structure's first index in `sharing_welds` and `shares`, its number of welds, and how many of them close loops.
var<private> structure: vec4u;

// Each thread scans this many consecutive shares, which hold two places of the tour each.
fn shares_per_thread() -> u32 {
    return (structure.y + WORKGROUP - 1u) / WORKGROUP;
}

fn six_of(value: Spatial) -> Six {
    return Six(value.linear, value.angular);
}

fn tour_at(place: u32) -> Six {
    let at = structure.x + place / 2u;
    return Six(shares_mut[at].tour[place % 2u].xyz, shares_mut[at].tour[2u + place % 2u].xyz);
}

fn set_tour(place: u32, value: Six) {
    shares_mut[structure.x + place / 2u].tour[place % 2u] = vec4f(value[0], 0.0);
    shares_mut[structure.x + place / 2u].tour[2u + place % 2u] = vec4f(value[1], 0.0);
}

fn put_in_tour(number: u32, value: Six) {
    set_tour(sharing_welds[structure.x + number].place_a, value * -1.0);
    set_tour(sharing_welds[structure.x + number].place_b, value);
}

// Leaves each thread's own prefix sums in the tour, and the sum of all earlier threads' in `share_totals`.
fn scan_tour(thread: u32) {
    storageBarrier();
    workgroupBarrier();
    var sum = Six();
    let places = 2u * min(vec2u(thread, thread + 1u) * shares_per_thread(), vec2u(structure.y));
    for (var place = places.x; place < places.y; place++) {
        sum += tour_at(place);
        set_tour(place, sum);
    }
    share_totals[thread] = sum;
    workgroupBarrier();
    sum = Six();
    for (var other = 0u; other < thread; other++) {
        sum += share_totals[other];
    }
    workgroupBarrier();
    share_totals[thread] = sum;
    storageBarrier();
    workgroupBarrier();
}

fn prefix_sum_at(place: u32) -> Six {
    return share_totals[place / 2u / shares_per_thread()] + tour_at(place);
}

// The change of the prefix sum from a weld's side `a` to its side `b`.
fn across_weld(number: u32) -> Six {
    let weld = sharing_welds[structure.x + number];
    return (prefix_sum_at(weld.place_b) - prefix_sum_at(weld.place_a)) * shares_mut[structure.x + number].merged;
}

// Twice the strain energy of a load.
fn strain_energy(number: u32, load: Six) -> f32 {
    return square(load[0]) + square(load[1]) * sharing_welds[structure.x + number].turn_compliance;
}

fn sum_over_threads(thread: u32, part: vec2f) -> vec2f {
    share_parts[thread] = part;
    storageBarrier();
    workgroupBarrier();
    if thread == 0u {
        var sum = vec2f();
        for (var other = 0u; other < WORKGROUP; other++) {
            sum += share_parts[other];
        }
        share_sums = sum;
    }
    return workgroupUniformLoad(&share_sums);
}

// Returns one if the weld closes a loop and is merged.
fn fill_share(number: u32) -> f32 {
    let slot = sharing_welds[structure.x + number].joint;
    let first = sharing_welds[structure.x].joint;
    let origin = poses[joints[first].body_b];
    let pose = poses[joints[slot].body_b];
    var share = Share();
    share.anchor = span_between(origin, rotate(origin.rotation, joints[first].anchor_b), pose, rotate(pose.rotation, joints[slot].anchor_b));
    share.merged = f32(is_listed(joint_edge(slot)) && all(edge_rows(joint_edge(slot)) == vec2u(NONE)));
    if number < structure.z {
        let cache = joint_cache_of(slot);
        share.direction = spatial(cache.force * share.merged, cache.torque * share.merged);
    } else if share.merged > 0.0 {
        share.load = spatial(pending_joint_caches_mut[slot].force, pending_joint_caches_mut[slot].torque);
    }
    shares_mut[structure.x + number] = share;
    return select(0.0, share.merged, number < structure.z);
}

// Gives the trees the loads that balance the loops' `direction`. Returns this thread's part of their strain energy.
fn carry_direction(thread: u32) -> f32 {
    for (var number = thread; number < structure.y; number += WORKGROUP) {
        let at = structure.x + number;
        let own = six_of(shares_mut[at].direction) * f32(number < structure.z);
        put_in_tour(number, Six(own[0], own[1] + cross(shares_mut[at].anchor, own[0])));
    }
    scan_tour(thread);
    var energy = 0.0;
    for (var number = thread; number < structure.y; number += WORKGROUP) {
        let at = structure.x + number;
        if number >= structure.z {
            let load = across_weld(number);
            shares_mut[at].direction = spatial(load[0], load[1] - cross(shares_mut[at].anchor, load[0]));
        }
        energy += strain_energy(number, six_of(shares_mut[at].direction));
    }
    return energy;
}

// Moves the loads along `direction`, and scans the trees' strains. Returns this thread's part of the strain energy.
fn advance_loads(thread: u32, distance: f32) -> f32 {
    var energy = 0.0;
    for (var number = thread; number < structure.y; number += WORKGROUP) {
        let at = structure.x + number;
        let load = six_of(shares_mut[at].load) + six_of(shares_mut[at].direction) * distance;
        shares_mut[at].load = spatial(load[0], load[1]);
        energy += strain_energy(number, load);
        let turn = load[1] * sharing_welds[at].turn_compliance;
        put_in_tour(number, Six(load[0] + cross(shares_mut[at].anchor, turn), turn) * f32(number >= structure.z));
    }
    scan_tour(thread);
    return energy;
}

// The load that a loop's weld lacks, to be strained as the tree strains it.
fn misfit_of(number: u32) -> Six {
    let at = structure.x + number;
    let strain = across_weld(number);
    return Six(strain[0] - cross(shares_mut[at].anchor, strain[1]), strain[1] / sharing_welds[at].turn_compliance) - six_of(shares_mut[at].load);
}

@compute @workgroup_size(WORKGROUP)
fn share_loads(group: Group, @builtin(local_invocation_index) thread: u32) {
    if status.edges == 0u || number_of(group) >= params.looped_structures {
        return;
    }
    let header = sharing_welds[number_of(group)];
    structure = vec4u(header.joint, header.place_a, header.place_b, 0u);
    var merged = 0.0;
    for (var number = thread; number < structure.y; number += WORKGROUP) {
        merged += fill_share(number);
    }
    if sum_over_threads(thread, vec2f(merged)).x == 0.0 {
        return;
    }
    var residual = HUGE;
    for (var iteration = 0u; iteration <= min(SHARING_WORK / header.place_a, SHARING_ITERATIONS); iteration++) {
        let curvature = sum_over_threads(thread, vec2f(carry_direction(thread))).x;
        var parts = vec2f(0.0, advance_loads(thread, select(residual / max(curvature, TINY), 1.0, iteration == 0u)));
        for (var number = thread; number < structure.z; number += WORKGROUP) {
            parts.x += strain_energy(number, misfit_of(number));
        }
        let sums = sum_over_threads(thread, parts);
        let kept = sums.x / residual;
        residual = sums.x;
        if residual <= SHARING_TOLERANCE * sums.y {
            break;
        }
        for (var number = thread; number < structure.z; number += WORKGROUP) {
            let direction = misfit_of(number) + six_of(shares_mut[structure.x + number].direction) * kept;
            shares_mut[structure.x + number].direction = spatial(direction[0], direction[1]);
        }
        storageBarrier();
    }
    for (var number = thread; number < structure.y; number += WORKGROUP) {
        let at = structure.x + number;
        if shares_mut[at].merged > 0.0 {
            let slot = sharing_welds[at].joint;
            pending_joint_caches_mut[slot].force = sanitize(vec4f(shares_mut[at].load.linear, 0.0)).xyz;
            pending_joint_caches_mut[slot].torque = sanitize(vec4f(shares_mut[at].load.angular, 0.0)).xyz;
            pending_joint_caches_mut[slot].error = sqrt(residual * vec2f(1.0, 1.0 / sharing_welds[at].turn_compliance));
        }
    }
}
