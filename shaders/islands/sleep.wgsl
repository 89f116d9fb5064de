// Puts islands to sleep, at the end of the finish phase. The CPU version is `src/cpu/islands/sleep.rs`.

// A body's word for its vote on sleep, and a root's for those of its island. This word is `Spatial::tension`.
const VOTES_WORD = 7u;

fn is_sleep_test_due() -> bool {
    return status.steps % SLEEP_INTERVAL == 0u;
}

fn is_sleep_step() -> bool {
    return has_feature(HAS_SLEEP) && (is_sleep_test_due() || status.has_sleep_request != 0u);
}

fn wrapped(position: vec3f) -> vec3f {
    return rounded(position - floor(position * (1.0 / SPOT_PERIOD) + 0.5) * SPOT_PERIOD);
}

// A body's `sleep_timer` after a step in which its points moved by up to `travel`, and it gained `gain` in speed.
fn sleep_timer_after(body: Body, sleep_timer: f32, travel: f32, gain: f32, may_rest: bool) -> f32 {
    if sleep_timer == SLEEP_NOW && has_feature(HAS_SLEEP) && body.sleep_speed > 0.0 {
        return SLEEP_NOW;
    }
    if !has_feature(HAS_SLEEP) || travel >= body.sleep_speed * TIME_TO_SLEEP || !may_rest {
        return 0.0;
    }
    let speeds_up = gain > MIN_ACCELERATION * params.time_step;
    if travel >= body.sleep_speed * params.time_step || (speeds_up && body.jointed != 0u) {
        return TINY;
    }
    return max(sleep_timer, 2.0 * TINY) + select(params.time_step, 0.0, speeds_up);
}

fn is_running(constraint: u32) -> bool {
    if constraint >= status.constraints {
        return edges[constraint - status.constraints].runs != 0u;
    }
    let pending = solved[constraint].y;
    return any(manifolds_mut[pending].surface != vec3f()) || manifolds_mut[pending].hidden_depth > LINEAR_SLOP * manifolds_mut[pending].margin;
}

fn shared_rest(body: u32) -> u32 {
    return atomicLoad(&velocities_atomic[body * VELOCITY_WORDS + REST_WORD]);
}

fn join_islands(constraint: u32) {
    if constraint >= status.constraints + status.edges || !is_sleep_step() || bodies_of(constraint).y == NONE {
        return;
    }
    var ends = bodies_of(constraint);
    // For a joint to the world, use the one body for both ends.
    ends.x = select(ends.x, ends.y, ends.x == NONE);
    let dynamic = vec2(bodies[ends.x].kind == DYNAMIC, bodies[ends.y].kind == DYNAMIC);
    let moving = vec2u(shared_rest(ends.x), shared_rest(ends.y)) == vec2u(stamp(status.steps + 1u));
    // A body that a conveyor, a motor or a kinematic body drives stays awake, however slowly it moves.
    if any(moving & !dynamic) || is_running(constraint) {
        let driven = select(ends.y, ends.x, dynamic.x);
        atomicStore(&published_atomic[word_at(driven, VOTES_WORD)], RESTLESS | MOVES);
        if is_sleep_test_due() {
            atomicStore(&velocities_atomic[driven * VELOCITY_WORDS + TIMER_WORD], bitcast<u32>(0f));
        }
    }
    if all(dynamic) {
        join(ends);
    }
}

fn mark_restless(span: Span) {
    if span.awake == 0u || !is_sleep_step() {
        return;
    }
    let pose = poses_mut[span.body];
    let sleep_timer = velocities_mut[span.body].sleep_timer;
    var anchor = sleep_tests_mut[span.body];
    let spot = wrapped(pose.position) + pose.residual;
    let strays = length(wrapped(spot - anchor.position)) > bodies[span.body].sleep_speed * TIME_TO_SLEEP || turn_between(anchor.rotation, pose.rotation) > STAY_TURN;
    anchor.time += f32(SLEEP_INTERVAL) * params.time_step;
    if sleep_timer <= 0.0 || strays {
        anchor = SleepTest(spot, 0.0, pose.rotation);
    }
    if is_sleep_test_due() {
        sleep_tests_mut[span.body] = anchor;
    }
    // Every thread does path halving, or a single restless body would walk a whole chain alone.
    let root = root_of(span.body);
    let is_restless = sleep_timer < TIME_TO_SLEEP && anchor.time < STAY_TIME;
    let vote = (RESTLESS * u32(is_restless) + ASKS_TO_SLEEP * u32(sleep_timer == SLEEP_NOW) + MOVES * u32(sleep_timer <= TINY)) | word_of(span.body, VOTES_WORD);
    if (word_of(root, VOTES_WORD) & vote) != vote {
        atomicOr(&published_atomic[word_at(root, VOTES_WORD)], vote);
    }
}

@compute @workgroup_size(WORKGROUP)
fn settle_bodies(thread: Thread) {
    blame_body(index_of(thread));
    if index_of(thread) >= status.bodies || spans[index_of(thread)].awake == 0u {
        return;
    }
    let body = spans[index_of(thread)].body;
    forces_mut[body] = Spatial();
    if spans[index_of(thread)].awake > CARRIED {
        velocities_mut[body] = failed(spans[index_of(thread)].awake - CARRIED);
    } else if is_sleep_step() {
        let root = root_of(body);
        let votes = word_of(root, VOTES_WORD);
        let has_asked = velocities_mut[body].sleep_timer == SLEEP_NOW;
        if ((votes & RESTLESS) == 0u && is_sleep_test_due()) || (votes & (ASKS_TO_SLEEP | MOVES)) == ASKS_TO_SLEEP {
            // A body that was put to sleep stays where it was then.
            if has_asked {
                poses_mut[body] = previous_mut[body];
            }
            velocities_mut[body] = Velocity(vec3f(), 0.0, vec3f(), ASLEEP + root);
            previous_mut[body] = poses_mut[body];
        } else if has_asked {
            velocities_mut[body].sleep_timer = 0.0;
        }
    }
}
