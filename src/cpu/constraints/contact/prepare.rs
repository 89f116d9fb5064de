//! Turns each manifold into a contact constraint on split masses, and warm-starts it.

use super::batch::{Axes, CONSTRAINT_GRAIN, ContactBatch, ENTRY, Extras, RollingFriction, Task};
use super::{merge, occlusion::Occlusion, penalty::penalty_damping, turning};
use crate::cpu::solver::bodies::{BodyImpulses, Mobility};
use crate::cpu::{Lists, Solver, Step, constraints::Constraints, narrow_phase::Contacts};
use crate::simd::*;
use crate::state::*;
use bytemuck::{Zeroable, cast_ref};
use fearless_simd::{dispatch, prelude::*};
use glam::{Vec3, Vec4};
use rayon::prelude::*;

type ManifoldQuads = Quads<{ quad_count::<Manifold>() }>;

pub fn run(
    step: Step<'_>,
    motion: &Motion,
    contacts: &Contacts,
    lists @ Lists { wake, welds, graph }: Lists<'_>,
    solver: &mut Solver,
) {
    let Solver { bodies, constraints: Constraints { contacts: own, .. }, impulses } = solver;
    let (mobility, velocities) = (bodies.mobility.as_flattened(), bodies.published.as_flattened());
    // This pads the unused lanes of the last batch.
    let empty = Manifold { normal: Vec3::Y, margin: MARGIN, points: [Vec4::W * NO_POINT; 4], ..Zeroable::zeroed() };
    let merges = step.settings.penalty.is_none() && step.settings.solver.is_none();
    // A penalty spring holds no plane.
    let occlusion = step.settings.penalty.is_none().then_some(Occlusion { step, motion, contacts, lists });
    let tasks = Task::all(&mut own.batches, &mut own.extras, impulses);
    step.parallel.for_each(tasks.enumerate(), 1, |(number, mut task)| {
        let (mut manifolds, mut spare) = (contacts.starting_at(step, number * CONSTRAINT_GRAIN * LANES), Extras::zeroed());
        let mut merged_lanes = [None; LANES];
        for i in 0..task.len() {
            let ((batch, extras, out), first) = (task.get(i, &mut spare), (number * CONSTRAINT_GRAIN + i) * LANES);
            let (mut lanes, mut count, mut setbacks) = ([(&empty, 1.0); LANES], 0, Row::default());
            batch.frame.bodies = Zeroable::zeroed();
            for (i, (merged, (mut manifold, parts))) in merged_lanes.iter_mut().zip(&mut manifolds).enumerate() {
                if manifold.closing_speed(motion) > KEEP_SLIDE {
                    setbacks.0[i] = occlusion.map_or(0.0, |it| it.setback(first + i, manifold));
                    *merged = merges.then(|| merge::merged(step, motion, contacts, graph, first + i)).flatten();
                    manifold = merged.as_ref().unwrap_or(manifold);
                }
                (lanes[i], count) = ((manifold, parts), i + 1);
                batch.frame.bodies[0][i] = wake.indices[manifold.body_a as usize];
                batch.frame.bodies[1][i] = wake.indices[manifold.body_b as usize];
            }
            // The arms start as the offset from each weld group's centre of mass to the body's.
            batch.frame.arms = Zeroable::zeroed();
            let welded = if welds.groups.is_empty() { &[] } else { &lanes[..count] };
            for (i, (manifold, _)) in welded.iter().enumerate() {
                let refs = welds.refs(step, wake, [manifold.body_a, manifold.body_b]);
                for (side, end) in refs.into_iter().enumerate() {
                    batch.frame.bodies[side][i] = end.index;
                    set_lane(&mut batch.frame.arms[side], i, end.shift);
                }
            }
            batch.turns = 0;
            dispatch!(step.level, simd => fill(simd, step, lanes, mobility, velocities, (&mut *batch, &mut *extras), out));
            if batch.has_cap != 0 {
                let cap = |i: usize| if lanes[i].0.is_capped() { contacts.max_force(step, first + i) } else { HUGE };
                extras.max_impulse = Row(std::array::from_fn(|i| cap(i) * step.substep()));
            }
            for gaps in &mut batch.gaps {
                gaps.0.iter_mut().zip(setbacks.0).for_each(|(gap, setback)| *gap += setback);
            }
            if lanes.iter().any(|(manifold, _)| manifold.state & TURNS != 0) {
                turning::prepare(step, motion, lanes.map(|(manifold, _)| manifold), bodies, batch, &mut extras.turning);
            }
        }
    });
}

#[inline(always)]
fn fill<S: Simd>(
    simd: S,
    step: Step<'_>,
    manifolds: [(&Manifold, f32); LANES],
    mobility: &[Mobility],
    velocities: &[Row],
    (batch, extras): (&mut ContactBatch, &mut Extras),
    out: &mut BodyImpulses,
) {
    let (zero, h) = (splat(simd, 0.0), splat(simd, step.substep()));
    // These are loops, since `array::map` is not inlined here.
    let (mut quads, mut parts): ([&ManifoldQuads; LANES], _) = ([cast_ref(manifolds[0].0); LANES], Row::default());
    let mut sides = [[&mobility[0]; LANES]; 2];
    for (i, (manifold, count)) in manifolds.into_iter().enumerate() {
        (quads[i], parts.0[i]) = (cast_ref(manifold), count);
        sides[0][i] = &mobility[batch.frame.bodies[0][i] as usize];
        sides[1][i] = &mobility[batch.frame.bodies[1][i] as usize];
    }
    let gaps = set_frame(simd, &quads, batch);
    let axes = batch.frame.axes(simd);
    batch.has_extras =
        manifolds.iter().any(|(manifold, _)| manifold.rolling_arm > 0.0 || manifold.surface != Vec3::ZERO).into();
    batch.has_cap = manifolds.iter().any(|(manifold, _)| manifold.is_capped()).into();
    let live = effective_masses(simd, &axes, parts.get(simd), &sides, gaps, batch, &mut extras.rolling);

    let loads = gather(simd, &quads, quad!(Manifold, normal_forces));
    let mut impulses = [zero; 4];
    for i in 0..4 {
        impulses[i] = live[i].select(loads[i] * h, zero);
    }
    let (force, steady_force) = Wide3::split(gather(simd, &quads, quad!(Manifold, friction_force)));
    let (torque, arm) = Wide3::split(gather(simd, &quads, quad!(Manifold, friction_torque)));
    // Between dynamic bodies that do not roll, a corner twists like a small patch. Otherwise a body that is wedged
    // between two would swing for ever.
    let is_patch = batch.rise.get(simd).simd_gt(zero) & arm.simd_eq(zero);
    let patch = is_patch.select(short_arm(simd, &axes) * ANGULAR_SLOP, zero);
    if step.settings.solver.is_none() {
        batch.twist_arms.iter_mut().for_each(|row| row.set(row.get(simd).max(patch)));
    }
    let friction_impulse =
        Wide3::new(force.dot(axes.tangents[0]), force.dot(axes.tangents[1]), torque.dot(axes.normal)) * h;
    let [friction, ..] = gather(simd, &quads, quad!(Manifold, friction));
    let [normal_part, _] = batch.frame.relative(simd, velocities);
    set_all(&mut batch.impulses, impulses);
    friction_impulse.store(&mut batch.friction_impulse);
    normal_part.store(&mut batch.normal_part);
    batch.friction.set(friction);
    batch.softness.set(softness(simd, step, batch));
    if let Some(penalty) = &step.settings.penalty {
        for (i, (manifold, parts)) in manifolds.iter().enumerate() {
            let inverse_mass = batch.frame.bodies.iter().map(|side| mobility[side[i] as usize][0][3]).sum();
            batch.penalty_damping_mut().0[i] = penalty_damping(penalty, inverse_mass, manifold.restitution) / parts;
            extras.stiffness.0[i] = penalty.stiffness / parts;
        }
    }
    if step.refinement > 0 && step.settings.penalty.is_none() {
        // A contact that has just become stiffer would throw its load off.
        let rises = Row(manifolds.map(|(manifold, _)| f32::from(manifold.last_refinement() < step.refinement)));
        let is_loaded = impulses[0].max(impulses[1]).max(impulses[2].max(impulses[3])).simd_gt(zero);
        batch.hide_unneeded_depth(simd, step.substep(), splat(simd, 1.0), rises.get(simd).simd_gt(zero) & is_loaded);
    }
    batch.impulse.set(zero);
    batch.steady.set(steady_force.max(zero) * h);
    let mut total = batch.frame.total(simd, impulses);
    if batch.has_extras != 0 {
        let (surface, _) = Wide3::split(gather(simd, &quads, quad!(Manifold, surface)));
        set_all(&mut extras.surface, [surface.dot(axes.tangents[0]), surface.dot(axes.tangents[1])]);
        let (rolls, [t1, t2]) = (arm.simd_gt(zero), axes.tangents);
        let rolling_impulse = [rolls.select(torque.dot(t1) * h, zero), rolls.select(torque.dot(t2) * h, zero)];
        extras.rolling.arm.set(arm);
        set_all(&mut extras.rolling.impulse, rolling_impulse);
        total = total + Wide3::new(zero, rolling_impulse[0], rolling_impulse[1]);
    }
    batch.frame.apply(simd, [total, friction_impulse], out);
    if step.bounces() {
        extras.hit.prepare(manifolds, &batch.frame, mobility);
        // A hit from the last step claims its mass now, so that it can go on in the first substep.
        extras.hit.claim_mass(simd, out);
    }
}

/// The length of `b`'s lever arm, up to `FULL_SIZE`. It stands for the size of the smaller collider.
#[inline(always)]
fn short_arm<S: Simd>(simd: S, axes: &Axes<S>) -> Wide<S> {
    axes.arms[1].dot(axes.arms[1]).sqrt().min(splat(simd, FULL_SIZE)).max(splat(simd, TINY))
}

/// The contact's softness, which is reduced under a heavy load.
#[inline(always)]
fn softness<S: Simd>(simd: S, step: Step<'_>, batch: &ContactBatch) -> Wide<S> {
    let (k, impulses) = (get_all(simd, &batch.coupling), get_all(simd, &batch.impulses));
    let tall = splat(simd, (TALL_LOAD * step.settings.gravity.length() * step.substep()).max(TINY));
    let mut load = tall;
    for row in ENTRY {
        let first = k[row[0]].mul_add(impulses[0], k[row[1]] * impulses[1]);
        load = load.max(k[row[2]].mul_add(impulses[2], k[row[3]].mul_add(impulses[3], first)));
    }
    (tall / load * SOFTNESS).max(splat(simd, MIN_SOFTNESS))
}

/// Sets the contact frame, and each point's levers and gap. Returns the true gaps, with no depth hidden.
#[inline(always)]
fn set_frame<S: Simd>(simd: S, quads: &[&ManifoldQuads; LANES], batch: &mut ContactBatch) -> [Wide<S>; 4] {
    let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
    let (normal, margin) = Wide3::split(gather(simd, quads, quad!(Manifold, normal)));
    let (offset, hidden_depth) = Wide3::split(gather(simd, quads, quad!(Manifold, offset)));
    let (mut arms, mut gaps) = ([normal; 4], [zero; 4]);
    for i in 0..4 {
        (arms[i], gaps[i]) = Wide3::split(gather(simd, quads, quad!(Manifold, points) + i));
    }

    // Friction acts where the bodies touch, so a point's weight in its centre fades out over the margin.
    let closest = gaps[0].min(gaps[1]).min(gaps[2].min(gaps[3])).max(zero);
    let (mut sum, mut weights, per_margin) = (Wide3::zero(simd), zero, one / margin);
    for i in 0..4 {
        let weight = (closest - gaps[i]).mul_add(per_margin, one).max(zero).min(one);
        (sum, weights) = (sum.add_scaled(arms[i], weight), weights + weight);
    }
    batch.hidden_depth.set(hidden_depth);
    let centre = sum * (one / weights);

    let tangent = normal.tangent(simd);
    let other = normal.cross(tangent);
    normal.store(&mut batch.frame.normal);
    tangent.store(&mut batch.frame.tangent);
    for (arms, own) in batch.frame.arms.iter_mut().zip([centre + offset, centre]) {
        (own + Wide3::get(simd, arms)).store(arms);
    }
    for i in 0..4 {
        let (first, second) = ((arms[i] - centre).dot(other), -(arms[i] - centre).dot(tangent));
        batch.frame.levers[0][i].set(first);
        batch.frame.levers[1][i].set(second);
        batch.twist_arms[i].set(first.mul_add(first, second * second).sqrt());
        batch.gaps[i].set(gaps[i] + hidden_depth);
    }
    gaps
}

/// Returns the upper triangle of the 6 x 6 inverse effective mass (normal part, then tangent part), the sum of
/// the split inverse masses ignoring locked axes, and the lanes in which both bodies are dynamic.
#[inline(always)]
fn response<S: Simd>(
    simd: S,
    axes: &Axes<S>,
    parts: Wide<S>,
    sides: &[[&Mobility; LANES]; 2],
) -> ([[Wide<S>; 6]; 6], Wide<S>, Mask<S>) {
    let zero = splat(simd, 0.0);
    let Axes { normal, tangents: [t1, t2], arms } = *axes;
    let masses = [Wide3::split(gather(simd, &sides[0], 0)), Wide3::split(gather(simd, &sides[1], 0))];
    let (mut k, mut linear, mut unlocked) = ([[zero; 6]; 6], Wide3::zero(simd), zero);
    for side in 0..2 {
        let (diagonal, weight_sum) = Wide3::split(gather(simd, &sides[side], 1));
        let (off, _) = Wide3::split(gather(simd, &sides[side], 2));
        // Mass splitting: the body's inverse mass is multiplied by the sum of its weights over this contact's weight.
        let (by_axis, own) = masses[side];
        let split = own.simd_gt(zero).select(weight_sum * ((masses[0].1 + masses[1].1) * parts) / own, zero);
        (linear, unlocked) = (linear.add_scaled(by_axis, split), own.mul_add(split, unlocked));
        let inertia = Symmetric { diagonal, off }.scaled(split);
        let turns = [arms[side].cross(normal), t1, t2, arms[side].cross(t1), arms[side].cross(t2), normal];
        for j in 0..6 {
            let column = inertia * turns[j];
            for i in 0..j + 1 {
                k[i][j] += turns[i].dot(column);
            }
        }
    }
    let (along_t1, along_t2) = (linear.times(t1), linear.times(t2));
    k[0][0] += normal.dot(linear.times(normal));
    k[0][3] += normal.dot(along_t1);
    k[0][4] += normal.dot(along_t2);
    k[3][3] += t1.dot(along_t1);
    k[3][4] += t1.dot(along_t2);
    k[4][4] += t2.dot(along_t2);
    (k, unlocked, masses[0].1.min(masses[1].1).simd_gt(zero))
}

/// Computes the effective masses, and the rise of the restart speed. Returns a mask of the points that are in use and can move.
#[inline(always)]
fn effective_masses<S: Simd>(
    simd: S,
    axes: &Axes<S>,
    parts: Wide<S>,
    sides: &[[&Mobility; LANES]; 2],
    gaps: [Wide<S>; 4],
    batch: &mut ContactBatch,
    rolling: &mut RollingFriction,
) -> [Mask<S>; 4] {
    let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
    let (k, unlocked, both_move) = response(simd, axes, parts, sides);
    batch.rise.set(both_move.select(splat(simd, RESTART_RISE) / short_arm(simd, axes).sqrt(), zero));
    batch.mobility.set(k[0][0]);

    let normal_block =
        Symmetric { diagonal: Wide3::new(k[0][0], k[1][1], k[2][2]), off: Wide3::new(k[1][2], k[0][2], k[0][1]) };
    let (mut rows, mut live) = ([axes.normal; 4], [zero.simd_gt(zero); 4]);
    for j in 0..4 {
        rows[j] = Wide3::new(one, batch.frame.levers[0][j].get(simd), batch.frame.levers[1][j].get(simd));
        let column = normal_block * rows[j];
        live[j] = gaps[j].simd_lt(splat(simd, NO_POINT)) & rows[j].dot(column).simd_gt(unlocked * MIN_MOBILITY);
        for i in 0..j + 1 {
            batch.coupling[ENTRY[i][j]].set((live[i] & live[j]).select(rows[i].dot(column), zero));
        }
    }
    for (own, row) in batch.normal_to_tangent.iter_mut().zip(&k) {
        set_all(own, [row[3], row[4], row[5]]);
    }

    if batch.has_extras != 0 {
        set_all(&mut rolling.coupling[0], [k[0][1], k[1][1], k[1][2]]);
        set_all(&mut rolling.coupling[1], [k[0][2], k[1][2], k[2][2]]);
        let trace = k[1][1] + k[2][2];
        rolling.mass.set(trace.simd_gt(splat(simd, TINY)).select(one / trace, zero));
    }

    // Locked axes can make the tangents' matrix singular. Padding its diagonal mends that, and moves no solution.
    let scale = one / (unlocked + k[3][3] + k[4][4]).max(splat(simd, TINY));
    let floor = splat(simd, MIN_MOBILITY);
    let (k11, k12, k22) = (k[3][3].mul_add(scale, floor), k[3][4] * scale, k[4][4].mul_add(scale, floor));
    let inverse = scale / k11.mul_sub(k22, k12 * k12);
    set_all(&mut batch.slide_mass, [k22 * inverse, -k12 * inverse, k11 * inverse, scale / (k11 + k22)]);
    let twist_mass = k[5][5].simd_gt(splat(simd, TINY)).select(one / k[5][5], zero);
    set_all(&mut batch.twist_terms, [k[3][5], k[4][5], twist_mass]);
    live
}
