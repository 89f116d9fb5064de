// The limits and motors that an articulation solves with its locks. The CPU version,
// `src/cpu/constraints/joint/bounded.rs`, gives the reasons.

struct Bounded {
    on_limit: bool,
    is_active: bool,
    bias: f32,
    compliance: f32,
    bounds: vec2f,
}

// The active row on coordinate `j` of a joint, which has this `value`.
fn bounded_row(slot: u32, j: u32, value: f32) -> Bounded {
    let bits = joints[slot].bounded >> j;
    let picked = ones_of(1u << (j % 4u));
    var pushing = dot(joint_rows_mut[slot].limits[j / 4u], picked) * f32((bits & (1u << LIMITED)) != 0u);
    var row = Bounded();
    if (bits & (1u << MOTORED)) != 0u {
        let motor = joints[slot].motors[j];
        let most = dot(joints[slot].strengths[j / 4u], picked) * params.substep;
        let gain = max(motor.w, motor.z * (2.0 * params.substep));
        let pull = select(BAUMGARTE * SOFTNESS * params.substeps_per_second, motor.z / gain, motor.z < RIGID);
        let compliance = 1.0 / max(gain * params.substep, TINY);
        let unloaded = pull * (value - motor.x) - motor.w / gain * motor.y;
        var impulse = dot(joint_rows_mut[slot].motors[j / 4u], picked);
        // A motor that can lift the load off its limit takes that load over.
        if (compliance * (impulse + pushing) + unloaded) * pushing < 0.0 && abs(impulse + pushing) < most {
            joint_rows_mut[slot].motors[j / 4u] += picked * pushing;
            joint_rows_mut[slot].limits[j / 4u] -= picked * pushing;
            impulse += pushing;
            pushing = 0.0;
        }
        if abs(impulse) < most {
            row = Bounded(false, true, compliance * impulse + unloaded, compliance, vec2f(-most, most) - impulse);
        }
    }
    if pushing != 0.0 {
        let gap = select(joints[slot].limits[j].y - value, value - joints[slot].limits[j].x, pushing > 0.0);
        let speed = max(gap * select(BAUMGARTE * SOFTNESS, 1.0, gap > 0.0) * params.substeps_per_second, -MAX_RETURN_SPEED);
        row = Bounded(true, true, speed * sign(pushing), 0.0, select(vec2f(-HUGE, -pushing), vec2f(-pushing, HUGE), pushing > 0.0));
    }
    return row;
}

// The same for a node's three axes, with ones and zeros for the flags.
struct BoundedNode {
    on_limit: vec3f,
    on_motor: vec3f,
    bias: vec3f,
    compliance: vec3f,
    low: vec3f,
    high: vec3f,
}

fn bounded_node(slot: u32, group: u32, values: vec3f) -> BoundedNode {
    var node = BoundedNode();
    for (var axis = 0u; axis < 3u && joints[slot].bounded != 0u; axis++) {
        let unit = unit_axis(axis);
        let own = bounded_row(slot, 4u * group + axis, dot(values, unit));
        node.on_limit += unit * f32(own.on_limit);
        node.on_motor += unit * f32(own.is_active && !own.on_limit);
        node.bias += unit * own.bias;
        node.compliance += unit * own.compliance;
        node.low += unit * own.bounds.x;
        node.high += unit * own.bounds.y;
    }
    return node;
}
