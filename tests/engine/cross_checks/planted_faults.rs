//! Mutation tests of the cross-check: `tumble3d check` must catch each of these faults, planted in the WGSL alone.

use crate::support::*;
use std::cell::Cell;
use std::collections::BTreeSet;
use tumble3d::scenes::{Play, Scene};
use tumble3d::{Backend, Phase, Phase::*, World};

/// A scene, and the number of steps to check.
type Run = (&'static str, u64);

const BOXES: Run = ("wall:4", 60);
const PILE: Run = ("pile:30", 90);
const MIXED: Run = ("mixed:30", 400);
const SHAPES: Run = ("shapes:18", 90);
const MEDLEY: Run = ("medley:15", 70);
const CARS: Run = ("traffic:2", 60);

struct Fault {
    phase: Phase,
    name: &'static str,
    run: Run,
    /// A WGSL fragment and its replacement.
    edit: [&'static str; 2],
}

const fn fault(phase: Phase, name: &'static str, run: Run, edit: [&'static str; 2]) -> Fault {
    Fault { phase, name, run, edit }
}

/// Each fault costs a compilation of the kernels, so only this many run by default.
const QUICK: usize = 3;

#[rustfmt::skip]
const FAULTS: &[Fault] = &[
    fault(Contacts, "a heap has no rolling friction", MIXED, ["b.rolling_resistance), least)", "b.rolling_resistance), 0.0)"]),
    fault(Finish, "a NaN in a cached torque", BOXES, ["normal * friction_impulse.z", "normal * sqrt(-1.0 - abs(friction_impulse.z))"]),
    fault(Edits, "an impulse spins the wrong way", BOXES, ["velocity.angular + angular", "velocity.angular - angular"]),

    fault(Edits, "a force has no torque", BOXES, ["value, torque_of(at, pose))", "value, vec3f())"]),
    fault(Edits, "a target is overshot by 1%", ("hair:10", 30), ["= offset_between(pose, Pose(value", "= 1.01 * offset_between(pose, Pose(value"]),
    fault(Pairs, "fat AABBs are too wide", PILE, ["0.5 * HYSTERESIS * collider.margin", "2.0 * HYSTERESIS * collider.margin"]),
    fault(Pairs, "AABBs are not swept", PILE, ["- half + min(travel, vec3f())", "- half"]),
    fault(Contacts, "friction is 1% high", BOXES, ["return sqrt(a * b)", "return 1.01 * sqrt(a * b)"]),
    fault(Contacts, "cached gaps tilt the wrong way", PILE, ["- dot(manifold.offset, lean_a)", "+ dot(manifold.offset, lean_a)"]),
    fault(Contacts, "hidden depth covers all overlap", ("overlap:3", 10), ["deepest - LINEAR_SLOP * pair.margin", "deepest"]),
    fault(Contacts, "a wheel is 1% small", CARS, ["probe.distance - wheel.radius", "probe.distance - 0.99 * wheel.radius"]),
    fault(Wake, "no wake request is made", MEDLEY, ["[most - ASLEEP], params.job", "[most - ASLEEP], 0u"]),
    fault(Links, "triangles do not share a weight", SHAPES, ["(inverse.x + inverse.y) * parts", "(inverse.x + inverse.y)"]),
    fault(Links, "a high-degree body loses a partial sum", ("tray:9", 10), ["partial_sums[thread + 3u * stride]", "Spatial()"]),
    fault(Prepare, "the warm start is 10% low", BOXES, ["manifold.normal_forces * frame.live", "0.9 * manifold.normal_forces * frame.live"]),
    fault(Prepare, "welded masses add no inertia", MEDLEY, ["shift * shift.z)) * mass", "shift * shift.z)) * 0.0"]),
    fault(Substeps, "friction holds 1% less", PILE, ["hold = frame.friction *", "hold = 0.99 * frame.friction *"]),
    fault(Substeps, "a NaN in an impulse", BOXES, ["= total_of(frame, impulses - warm.impulses)", "= sqrt(-1.0 - abs(total))"]),
    fault(Substeps, "a turning frame runs backwards", MEDLEY, ["spin_and_time.w + substep()", "spin_and_time.w - substep()"]),
    fault(Substeps, "a conveyor runs backwards", MEDLEY, ["+ vec3f(frame.surface, 0.0)", "- vec3f(frame.surface, 0.0)"]),
    fault(Substeps, "penalty damping adds energy", BOXES, ["depths - gains.damping * opening", "depths + gains.damping * opening"]),
    fault(Substeps, "a ball joint drifts", ("net:7", 60), ["anchor_velocity(a, b) + gap *", "anchor_velocity(a, b) + 0.0 * gap *"]),
    fault(Substeps, "an articulation drifts", ("ragdolls:1", 40), ["own.errors * (correction *", "own.errors * (0.0 *"]),
    fault(Substeps, "a servo pushes away", MEDLEY, ["vec4f(value - motor.x", "vec4f(motor.x - value"]),
    fault(Substeps, "a wheel's spin has no reaction", CARS, ["- axes[1] * spin_impulse", "- axes[1] * 0.0"]),
    fault(Bounce, "restitution is 1% low", MEDLEY, ["(restitution * restitution - 1.0)", "(0.98 * restitution * restitution - 1.0)"]),
    fault(Finish, "friction is not cached", PILE, ["axes * vec3f(friction_impulse.xy, 0.0)", "vec3f()"]),
    fault(Finish, "the gyroscopic term is reversed", MIXED, ["spin + half_rates * middle", "spin - half_rates * middle"]),
    fault(Finish, "a wedged body lifts no load", MIXED, ["HELD_ACCELERATION / max(steady_force, TINY)", "HUGE"]),
    fault(Finish, "CCD clamps 1% late", MEDLEY, ["kept = 1.0 - lost;", "kept = 1.01 - lost;"]),
    fault(Finish, "CCD does not carry a body along", MEDLEY, ["poses_mut[hit.obstacle]", "previous[hit.obstacle]"]),
    fault(Finish, "CCD misses static colliders", MEDLEY, ["select(MAY_TUNNEL, STRAYS", "select(0u, STRAYS"]),
    fault(Finish, "CCD misses meshes", MEDLEY, ["b, CORE_SCALE, travel, 0.0)", "b, CORE_SCALE, -travel, 0.0)"]),
    fault(Finish, "a sleep timer runs fast", BOXES, ["select(params.time_step, 0.0, speeds_up)", "select(1.1 * params.time_step, 0.0, speeds_up)"]),
    fault(Finish, "the drift test's timer runs slow", BOXES, ["f32(SLEEP_INTERVAL) * params.time_step", "params.time_step"]),
    fault(Finish, "an event's point is mirrored", MEDLEY, ["center + mean[0]", "center - mean[0]"]),
    fault(Finish, "an event's impulse is 1% high", MEDLEY, ["bitcast<u32>(sums.impulse)", "bitcast<u32>(1.01 * sums.impulse)"]),
    fault(Finish, "sensor events become contact events", MEDLEY, ["BEGIN_REPORTED) & (BEGIN_REPORTED | SENSOR)", "BEGIN_REPORTED) & BEGIN_REPORTED"]),
    fault(Finish, "weld reactions omit gravity", MEDLEY, ["weight) - params.gravity * body.gravity_scale", "weight)"]),
    fault(Finish, "a joint break has no event", MEDLEY, ["vec4u(0u, JOINT_BROKE, 0u, 0u)", "vec4u()"]),
    fault(Finish, "the coordinate range is doubled", BOXES, ["shift)) > MAX_COORDINATE", "shift)) > 2.0 * MAX_COORDINATE"]),
];

fn failure(gpu: &Backend, (scene, steps): Run) -> Option<String> {
    let mut world = World::on(gpu);
    let mut play = Scene::named(scene).unwrap().start(&mut world).unwrap();
    super::failure_of(&mut world, &mut play, Play::drive, steps)
}

fn assert_caught(faults: &[Fault]) {
    for run in faults.iter().map(|fault| fault.run).collect::<BTreeSet<_>>() {
        assert_eq!(failure(&gpu(), run), None, "{run:?} fails with no fault");
    }
    let escapes = |&&Fault { phase, name, run, edit: [old, new] }: &&Fault| {
        let is_planted = Cell::new(false);
        let faulty = gpu().edit_shaders(|source| {
            is_planted.set(is_planted.get() || source.contains(old));
            source.replace(old, new)
        });
        let failure = failure(&faulty.unwrap(), run);
        assert!(is_planted.get(), "{name}: no module has `{old}`");
        println!("{}: {name}: {} {}", phase.name(), run.0, failure.as_deref().unwrap_or("ESCAPES"));
        failure.is_none()
    };
    let escaped: Vec<_> = faults.iter().filter(escapes).map(|fault| fault.name).collect();
    assert!(escaped.is_empty(), "not caught: {escaped:?}");
}

#[test]
fn each_fault_has_one_place_and_each_phase_a_fault() {
    let (_, source) = tumble3d::shaders::modules().into_iter().find(|module| module.0 == "step").unwrap();
    for Fault { name, edit: [old, _], .. } in FAULTS {
        assert_eq!(source.matches(old).count(), 1, "{name}: `{old}`");
    }
    assert!(Phase::ALL.iter().all(|&phase| FAULTS.iter().any(|fault| fault.phase == phase)));
}

#[test]
fn the_first_faults_are_caught() {
    assert_caught(&FAULTS[..QUICK]);
}

#[test]
#[ignore = "minutes on a software adapter"]
fn the_other_faults_are_caught() {
    assert_caught(&FAULTS[QUICK..]);
}
