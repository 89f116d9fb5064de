// The body pass of a substep (see `docs/solver.md`). CPU version: `src/cpu/solver/substeps.rs`.

// `argument` is the Rust `Publish` mode. The first workgroups each take one high-degree body.
@compute @workgroup_size(SUM_THREADS)
fn body_pass(group: Group, @builtin(local_invocation_index) thread: u32) {
    var span: Span;
    var sum: Spatial;
    if number_of(group) < params.high_degree_capacity {
        span = high_degree_span(number_of(group));
        if span.awake == 0u {
            return;
        }
        sum = sum_span(thread, span);
        if thread != 0u {
            return;
        }
    } else {
        let index = (number_of(group) - params.high_degree_capacity) * SUM_THREADS + thread;
        if index >= status.bodies || spans[index].awake != SOLVED || is_high_degree(spans[index]) {
            return;
        }
        span = spans[index];
        if argument == PUBLISH_TRIAL && solver_bodies_mut[body_at(span.body, INVERSE_INERTIA + 1u)].w <= 0.0 {
            return;
        }
        sum = sum_impulses(span);
    }
    let body = span.body;
    let diagonal = solver_bodies_mut[body_at(body, INVERSE_INERTIA)].xyz;
    let off = solver_bodies_mut[body_at(body, INVERSE_INERTIA + 1u)];
    var turned = times(Symmetric(diagonal, off.xyz), sum.angular);
    // A link under tension may need an extra moment of inertia: see `under_tension` in the CPU version.
    let extra = max(abs(sum.tension) * (TENSION_INERTIA * params.substep) - 1.0 / max(dot(diagonal, vec3f(1.0)), TINY), 0.0);
    if extra > 0.0 {
        let ratio = Symmetric(diagonal * extra + 1.0, off.xyz * extra);
        let lost = times(Symmetric(diagonal, off.xyz), solver_bodies_mut[body_at(body, VELOCITY + 1u)].xyz) * select(0.0, extra, sum.tension > 0.0);
        turned = solve_factor(factor(ratio, ratio.diagonal, vec3f(1.0), 0.0), turned - lost);
    }
    if off.w >= TUMBLES && argument != PUBLISH_IMPULSE {
        turned += gyroscopic(body, turned, off.w == SPINS);
    } else if off.w == ROLLS && argument != PUBLISH_IMPULSE {
        turned += nutation(body, turned);
    }
    let linear = advance_part(body, 0u, sum.linear * solver_bodies_mut[body_at(body, INVERSE_MASS)].xyz);
    published_mut[body] = Spatial(linear, sum.weight, advance_part(body, 1u, turned), extra * sign(sum.tension));
    if off.w > 0.0 && (argument == PUBLISH_PREDICTION || argument == PUBLISH_VELOCITY) {
        follow(body, off.w);
    }
}

// Advances a body's linear (0) or angular (1) part, and returns the velocity to publish.
fn advance_part(body: u32, part: u32, pushed: vec3f) -> vec3f {
    let kept = solver_bodies_mut[body_at(body, VELOCITY + part)];
    let old = kept.xyz;
    var change = pushed;
    if argument != PUBLISH_IMPULSE {
        let drive = solver_bodies_mut[body_at(body, DRIVE + part)];
        change += drive.xyz;
        change -= (old + change) * drive.w;
    }
    let velocity = old + change;
    if argument != PUBLISH_FIRST_PREDICTION && argument != PUBLISH_TRIAL {
        solver_bodies_mut[body_at(body, VELOCITY + part)] = vec4f(velocity, kept.w + f32(argument != PUBLISH_IMPULSE && is_sound(velocity)));
    }
    if argument == PUBLISH_PREDICTION || argument == PUBLISH_VELOCITY {
        solver_bodies_mut[body_at(body, MOVED + part)] += vec4f(velocity * params.substep, 0.0);
    }
    return select(velocity, velocity + change, argument == PUBLISH_PREDICTION);
}
