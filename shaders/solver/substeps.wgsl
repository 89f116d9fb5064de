// The body pass of a substep (see `docs/solver.md`). CPU version: `src/cpu/solver/substeps.rs`.

// `pass_mode` is the Rust `Publish` mode. The first workgroups each take one high-degree body.
@compute @workgroup_size(SUM_THREADS)
fn body_pass(group: Group, @builtin(local_invocation_index) thread: u32) {
    var span: Span;
    var sum: Spatial;
    if !is_pass_needed() && pass_mode() != PUBLISH_IMPULSE {
        return;
    }
    if number_of(group) < params.high_degree_capacity {
        span = high_degree_span(number_of(group));
        if span.awake == 0u {
            return;
        }
        sum = sum_span(thread, span);
        if thread != 0u || !joins_body_pass(span.body) {
            return;
        }
    } else {
        let index = (number_of(group) - params.high_degree_capacity) * SUM_THREADS + thread;
        if index >= status.bodies || spans[index].awake != SOLVED || is_high_degree(spans[index]) {
            return;
        }
        span = spans[index];
        if !joins_body_pass(span.body) || (pass_mode() == PUBLISH_TRIAL && solver_bodies_mut[body_at(span.body, INVERSE_INERTIA + 1u)].w <= 0.0) {
            return;
        }
        sum = sum_impulses(span);
    }
    // A more refined island has more substeps to come.
    let goes_on = pass_mode() == PUBLISH_VELOCITY && refinement > argument / PASS_MODES;
    published_mut[span.body] = advance_body(span.body, sum, select(pass_mode(), PUBLISH_PREDICTION, goes_on));
}

// The passes of the bounce phase include the batches.
fn joins_body_pass(body: u32) -> bool {
    return joins_pass(body_tag(body)) || pass_mode() == PUBLISH_IMPULSE;
}

// Applies the sum of a body's impulses, and returns the velocity to publish.
fn advance_body(body: u32, sum: Spatial, mode: u32) -> Spatial {
    let diagonal = body_quad(body, INVERSE_INERTIA).xyz;
    let off = body_quad(body, INVERSE_INERTIA + 1u);
    var turned = times(Symmetric(diagonal, off.xyz), sum.angular);
    // A link under tension may need an extra moment of inertia: see `under_tension` in the CPU version.
    let extra = max(abs(sum.tension) * (TENSION_INERTIA * substep()) - 1.0 / max(dot(diagonal, vec3f(1.0)), TINY), 0.0);
    if extra > 0.0 {
        let ratio = Symmetric(diagonal * extra + 1.0, off.xyz * extra);
        let lost = times(Symmetric(diagonal, off.xyz), body_quad(body, VELOCITY + 1u).xyz) * select(0.0, extra, sum.tension > 0.0);
        turned = solve_factor(factor(ratio, ratio.diagonal, vec3f(1.0), 0.0), turned - lost);
    }
    if off.w >= TUMBLES && mode != PUBLISH_IMPULSE {
        turned += gyroscopic(body, turned, off.w == SPINS);
    } else if off.w == ROLLS && mode != PUBLISH_IMPULSE {
        turned += nutation(body, turned);
    }
    let linear = advance_part(body, 0u, sum.linear * body_quad(body, INVERSE_MASS).xyz, mode);
    let angular = advance_part(body, 1u, turned, mode);
    if off.w > 0.0 && (mode == PUBLISH_PREDICTION || mode == PUBLISH_VELOCITY) {
        follow(body, off.w);
    }
    return Spatial(linear, sum.weight, angular, extra * sign(sum.tension));
}

// Advances a body's linear (0) or angular (1) part, and returns the velocity to publish.
fn advance_part(body: u32, part: u32, pushed: vec3f, mode: u32) -> vec3f {
    let kept = body_quad(body, VELOCITY + part);
    let old = kept.xyz;
    var change = pushed;
    if mode != PUBLISH_IMPULSE {
        let drive = body_quad(body, DRIVE + part);
        change += drive.xyz;
        change -= (old + change) * drive.w;
    }
    let velocity = old + change;
    if mode != PUBLISH_FIRST_PREDICTION && mode != PUBLISH_TRIAL {
        set_body_quad(body, VELOCITY + part, vec4f(velocity, kept.w + f32(mode != PUBLISH_IMPULSE && is_sound(velocity))));
    }
    if mode == PUBLISH_PREDICTION || mode == PUBLISH_VELOCITY {
        set_body_quad(body, MOVED + part, body_quad(body, MOVED + part) + vec4f(velocity * substep(), 0.0));
    }
    return select(velocity, velocity + change, mode == PUBLISH_PREDICTION);
}
