// The body pass of a substep (see `docs/solver.md`). CPU version: `src/cpu/solver/substeps.rs`.

// `pass_mode` is the Rust `Publish` mode. The first workgroups each take one high-degree body.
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
        if thread != 0u || !joins_pass(body_refinement(span.body)) {
            return;
        }
    } else {
        let index = (number_of(group) - params.high_degree_capacity) * SUM_THREADS + thread;
        if index >= status.bodies || spans[index].awake != SOLVED || is_high_degree(spans[index]) {
            return;
        }
        span = spans[index];
        if !joins_pass(body_refinement(span.body)) || (pass_mode() == PUBLISH_TRIAL && solver_bodies_mut[body_at(span.body, INVERSE_INERTIA + 1u)].w <= 0.0) {
            return;
        }
        sum = sum_impulses(span);
    }
    let body = span.body;
    let diagonal = solver_bodies_mut[body_at(body, INVERSE_INERTIA)].xyz;
    let off = solver_bodies_mut[body_at(body, INVERSE_INERTIA + 1u)];
    var turned = times(Symmetric(diagonal, off.xyz), sum.angular);
    // A link under tension may need an extra moment of inertia: see `under_tension` in the CPU version.
    let extra = max(abs(sum.tension) * (TENSION_INERTIA * substep()) - 1.0 / max(dot(diagonal, vec3f(1.0)), TINY), 0.0);
    if extra > 0.0 {
        let ratio = Symmetric(diagonal * extra + 1.0, off.xyz * extra);
        let lost = times(Symmetric(diagonal, off.xyz), solver_bodies_mut[body_at(body, VELOCITY + 1u)].xyz) * select(0.0, extra, sum.tension > 0.0);
        turned = solve_factor(factor(ratio, ratio.diagonal, vec3f(1.0), 0.0), turned - lost);
    }
    if off.w >= TUMBLES && pass_mode() != PUBLISH_IMPULSE {
        turned += gyroscopic(body, turned, off.w == SPINS);
    } else if off.w == ROLLS && pass_mode() != PUBLISH_IMPULSE {
        turned += nutation(body, turned);
    }
    let linear = advance_part(body, 0u, sum.linear * solver_bodies_mut[body_at(body, INVERSE_MASS)].xyz);
    published_mut[body] = Spatial(linear, sum.weight, advance_part(body, 1u, turned), extra * sign(sum.tension));
    if off.w > 0.0 && (pass_mode() == PUBLISH_PREDICTION || pass_mode() == PUBLISH_VELOCITY) {
        follow(body, off.w);
    }
}

fn body_refinement(body: u32) -> u32 {
    return u32(solver_bodies_mut[body_at(body, MOVED + 1u)].w);
}

// Advances a body's linear (0) or angular (1) part, and returns the velocity to publish.
fn advance_part(body: u32, part: u32, pushed: vec3f) -> vec3f {
    let kept = solver_bodies_mut[body_at(body, VELOCITY + part)];
    let old = kept.xyz;
    var change = pushed;
    if pass_mode() != PUBLISH_IMPULSE {
        let drive = solver_bodies_mut[body_at(body, DRIVE + part)];
        change += drive.xyz;
        change -= (old + change) * drive.w;
    }
    let velocity = old + change;
    if pass_mode() != PUBLISH_FIRST_PREDICTION && pass_mode() != PUBLISH_TRIAL {
        solver_bodies_mut[body_at(body, VELOCITY + part)] = vec4f(velocity, kept.w + f32(pass_mode() != PUBLISH_IMPULSE && is_sound(velocity)));
    }
    if pass_mode() == PUBLISH_PREDICTION || pass_mode() == PUBLISH_VELOCITY {
        solver_bodies_mut[body_at(body, MOVED + part)] += vec4f(velocity * substep(), 0.0);
    }
    // A more refined island has more substeps to come.
    let goes_on = pass_mode() == PUBLISH_VELOCITY && refinement > argument / PASS_MODES;
    return select(velocity, velocity + change, pass_mode() == PUBLISH_PREDICTION || goes_on);
}
