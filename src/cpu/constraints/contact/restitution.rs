//! Energetic restitution: a contact stores the work that stops a hit, and returns `e²` of it. `docs/solver.md` has the
//! rules. The GPU version is `shaders/constraints/contact/restitution.wgsl`.
//!
//! The work is measured from the true velocities, so it is right whatever else touches the bodies. The impulses that
//! return it are never used for warm starting.

use super::batch::{CONSTRAINT_GRAIN, ContactBatch, Extras, Frame};
use super::solve::{solve_points, with_surface};
use crate::cpu::solver::bodies::{BodyImpulses, Mobility};
use crate::cpu::solver::{cache_tiles, substeps};
use crate::cpu::{Solver, Step, islands::graph::Graph};
use crate::simd::{LANES, Mask, Row, Wide, Wide3, dot4, get_all, set_all, splat};
use crate::state::*;
use bytemuck::{Pod, Zeroable};
use fearless_simd::{dispatch, prelude::*};
use rayon::prelude::*;

/// A contact's hit in progress.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    restitution: Row,
    /// The fraction of each body's mass that mass splitting gives this contact. Zero unless the body is dynamic.
    shares: [Row; 2],
    /// One where the bounce waits for the end of the step: a contact with a body that neither gives way nor turns.
    /// The other would leave along a path that has no contacts, or bounce off one tile before it has stopped on the next.
    /// Minus one for a link, whose bounce is left to the substeps, where its articulation takes part.
    waits: Row,
    /// Each point's summed impulse from the contact solve. The bounce is in proportion to it. All zero if there is no hit.
    compression: [Row; 4],
    /// The energy that is still to be returned, J.
    energy: Row,
    /// The last pass's bounce impulse, as a multiple of `compression`.
    returned: Row,
    /// The true sliding velocity along each tangent, after the last pass.
    pub slip: [Row; 2],
}

/// The `bounce` phase: returns the energy that the substeps have left in the contacts.
pub fn run(step: Step<'_>, graph: &Graph, solver: &mut Solver) {
    // Persistent constraints apply no impulses in this phase.
    solver.impulses[solver.constraints.contacts.batches.len()..].fill(Default::default());
    for pass in 0..RESTITUTION_PASSES {
        let (velocities, own) = (solver.bodies.published.as_flattened(), &mut solver.constraints.contacts);
        let batches = own.batches.par_iter_mut().zip(&mut own.extras).zip(&mut solver.impulses);
        step.parallel.for_each(batches, CONSTRAINT_GRAIN, |(batch, out)| {
            dispatch!(step.level, simd => solve(simd, (pass, step.substep(), step.settings.min_bounce_speed), velocities, batch, out));
        });
        substeps::body_pass(step, graph, solver, Publish::Impulse, &cache_tiles::ALL);
    }
}

#[inline(always)]
fn solve<S: Simd>(
    simd: S,
    (pass, h, min_speed): (u32, f32, f32),
    velocities: &[Row],
    (batch, Extras { hit, turning, surface, .. }): (&mut ContactBatch, &mut Extras),
    out: &mut BodyImpulses,
) {
    if !hit.is_any(simd) {
        return *out = Default::default();
    }
    let (zero, last) = (splat(simd, 0.0), get_all(simd, &batch.impulses));
    let [normal_part, tangent_part] = batch.relative(simd, turning, velocities);
    let (before, rates) =
        (batch.frame.rates(simd, Wide3::get(simd, &batch.normal_part)), batch.frame.rates(simd, normal_part));
    normal_part.store(&mut batch.normal_part);
    hit.measure(simd, if pass == 0 { last } else { [zero; 4] }, before, rates);
    let touches = dot4(last, last).simd_gt(zero);
    if pass == 0 {
        let slip = if batch.has_extras != 0 { with_surface(simd, surface, tangent_part) } else { tangent_part };
        hit.measure_friction(simd, batch, [slip.x, slip.y]);
        hit.complete(simd, h, batch, rates);
    }
    let returned = hit.bounce(simd, batch, claimed(simd, batch, velocities), rates, touches, hit.energy.get(simd));
    // A hit that runs through many bodies may need more passes. It goes on in the next step, unless the contact
    // has more need of its steady impulse, whose place the energy takes. A link's does so from the first pass.
    let energy = hit.energy.get(simd);
    let shape = hit.shape(simd);
    let steady = batch.steady.get(simd);
    let is_last = splat(simd, f32::from(pass + 1 == RESTITUTION_PASSES)).simd_gt(hit.waits.get(simd));
    let is_much = (batch.coupled(simd, shape, shape) * energy * 2.0).simd_gt(splat(simd, min_speed * min_speed));
    // A link that still closes has yet to give up most of its articulation's energy.
    let is_much = is_much | hit.waits.get(simd).max(-energy).max(dot4(shape, rates)).simd_lt(zero);
    let goes_on = is_last & hit.returns(simd) & is_much & (returned * hit.total(simd)).simd_gt(steady);
    batch.steady.set(goes_on.select(energy * -h, steady));
    hit.set_returned(simd, goes_on.select(zero, returned), zero.simd_gt(zero));
    let total = batch.frame.total(simd, hit.last(simd));
    batch.impulse.set(batch.impulse.get(simd) + total.x);
    batch.apply(simd, turning, [total, Wide3::zero(simd)], out);
    hit.claim_mass(simd, out);
}

/// The fraction of its bodies' mass that the contacts in a hit hold. A bounce may take the rest as well.
#[inline(always)]
fn claimed<S: Simd>(simd: S, batch: &ContactBatch, published: &[Row]) -> Wide<S> {
    let [a, b] = batch.frame.bodies.map(|side| Row(side.map(|body| published[body as usize].0[3])));
    a.get(simd).max(b.get(simd))
}

impl Hit {
    pub fn prepare(&mut self, manifolds: [(&Manifold, f32); LANES], frame: &Frame, mobility: &[Mobility]) {
        *self = Self::zeroed();
        for (i, (manifold, parts)) in manifolds.into_iter().enumerate().filter(|(_, it)| it.0.restitution > 0.0) {
            let sides = frame.bodies.each_ref().map(|side| &mobility[side[i] as usize]);
            let [a, b] = sides.map(|[[.., inverse_mass], ..]| *inverse_mass);
            for (shares, &[[.., own], [.., weights], _]) in self.shares.iter_mut().zip(sides) {
                shares.0[i] = if own > 0.0 { own / ((a + b) * parts * weights) } else { 0.0 };
            }
            if manifold.steady_force < 0.0 {
                // The hit goes on at the deepest point, from an impulse that is too small to skew what follows.
                let energy = -manifold.steady_force;
                (self.energy.0[i], self.compression[0].0[i]) =
                    (energy, MIN_BOUNCE_GAIN * energy.sqrt() / (a + b).sqrt());
            }
            self.restitution.0[i] = manifold.restitution;
            let has_link = sides.iter().any(|[.., [.., is_link]]| *is_link > 0.0);
            let waits = f32::from(a.min(b) == 0.0 && manifold.state & TURNS == 0);
            self.waits.0[i] = if has_link { -1.0 } else { waits };
        }
    }

    #[inline(always)]
    fn total<S: Simd>(&self, simd: S) -> Wide<S> {
        dot4(get_all(simd, &self.compression), [splat(simd, 1.0); 4])
    }

    /// `compression`, scaled to a sum of one.
    #[inline(always)]
    fn shape<S: Simd>(&self, simd: S) -> [Wide<S>; 4] {
        let ([a, b, c, d], total) = (get_all(simd, &self.compression), self.total(simd).max(splat(simd, TINY)));
        [a / total, b / total, c / total, d / total]
    }

    /// Whether any lane has a hit.
    #[inline(always)]
    pub fn is_any<S: Simd>(&self, simd: S) -> bool {
        self.total(simd).simd_gt(splat(simd, 0.0)).any_true()
    }

    /// The last pass's bounce impulses.
    #[inline(always)]
    pub fn last<S: Simd>(&self, simd: S) -> [Wide<S>; 4] {
        let ([a, b, c, d], returned) = (get_all(simd, &self.compression), self.returned.get(simd));
        [a * returned, b * returned, c * returned, d * returned]
    }

    /// The gain in `energy` from impulses under which the separating velocities go from `before` to `after`.
    #[inline(always)]
    fn gain<S: Simd>(&self, simd: S, impulses: [Wide<S>; 4], before: [Wide<S>; 4], after: [Wide<S>; 4]) -> Wide<S> {
        let (zero, e) = (splat(simd, 0.0), self.restitution.get(simd));
        let (before, after) = (dot4(impulses, before), dot4(impulses, after));
        let (low, high, work) = (before.min(after).min(zero), before.max(after), (before + after) * 0.5);
        let absorbed = high.simd_gt(zero).select(low * (low / (high - low).max(splat(simd, TINY))) * 0.5, -work);
        (e * e - 1.0) * absorbed - work
    }

    /// Accounts for the last pass, in which the contact solve gave the impulses `solved`.
    #[inline(always)]
    pub fn measure<S: Simd>(&mut self, simd: S, solved: [Wide<S>; 4], before: [Wide<S>; 4], after: [Wide<S>; 4]) {
        let (zero, mut impulses) = (splat(simd, 0.0), self.last(simd));
        for i in 0..4 {
            impulses[i] += solved[i];
        }
        let energy = self.energy.get(simd) + self.gain(simd, impulses, before, after);
        self.energy.set(self.total(simd).simd_gt(zero).select(energy, zero));
    }

    /// The true sliding velocity after a substep, from the one that was `predicted` then.
    #[inline(always)]
    pub fn slip_after<S: Simd>(&self, simd: S, predicted: Wide3<S>) -> [Wide<S>; 2] {
        let [along, across] = get_all(simd, &self.slip);
        [(along + predicted.x) * 0.5, (across + predicted.y) * 0.5]
    }

    /// Takes any positive work of the last pass's friction out of `energy`. `slip` is the sliding velocity after it.
    ///
    /// Real friction always opposes the slip. One impulse for a whole hit may not, and its work would add to the bounce.
    #[inline(always)]
    pub fn measure_friction<S: Simd>(&mut self, simd: S, batch: &ContactBatch, slip: [Wide<S>; 2]) {
        let (zero, e, before) = (splat(simd, 0.0), self.restitution.get(simd), get_all(simd, &self.slip));
        let [along, across, _] = get_all(simd, &batch.friction_impulse);
        let work = along.mul_add(before[0] + slip[0], across * (before[1] + slip[1])) * 0.5;
        self.energy.set(self.energy.get(simd) - self.total(simd).simd_gt(zero).select(e * e * work.max(zero), zero));
        set_all(&mut self.slip, slip);
    }

    /// Adds a substep's bounce to the impulses `solved`, which take the separating velocities from `opening` to `rates`.
    /// Only a hit that has claimed its mass in the last substep `returns` energy.
    #[inline(always)]
    pub fn substep<S: Simd>(
        &mut self,
        simd: S,
        (batch, published): (&ContactBatch, &[Row]),
        (min_speed, returns): (f32, Mask<S>),
        [old, mut solved, opening, mut rates]: [[Wide<S>; 4]; 4],
    ) -> [Wide<S>; 4] {
        let zero = splat(simd, 0.0);
        let (load, closing) = (dot4(solved, [splat(simd, 1.0); 4]), -dot4(solved, opening));
        let (e, is_fast) = (self.restitution.get(simd), closing.simd_gt(load * min_speed));
        let has_begun = self.total(simd).simd_gt(zero);
        if !(has_begun | (is_fast & e.simd_gt(zero))).any_true() {
            return solved;
        }
        // A hit with a far heavier body or a load behind it is plastic. Its energy would fire a light body off.
        let (sum, claimed) = (get_all(simd, &self.compression), claimed(simd, batch, published));
        let begins = is_fast & e.simd_gt(zero) & batch.coupled(simd, old, solved).simd_le(closing * MAX_BACKING);
        let if_free = batch.coupled(simd, sum, sum) * claimed * e * e * 0.5;
        let is_backed = is_fast & !returns & if_free.simd_gt(self.energy.get(simd).max(zero) * MAX_BACKING);
        let is_hit = (has_begun & !is_backed) | (begins & !has_begun);
        for i in 0..4 {
            self.compression[i].set(sum[i] + solved[i]);
            rates[i] = (rates[i] - opening[i]).mul_add(claimed, opening[i]);
        }
        let energy = self.energy.get(simd) + self.gain(simd, solved, opening, rates);
        let returned = returns.select(self.bounce(simd, batch, claimed, rates, load.simd_gt(zero), energy), zero);
        self.set_returned(simd, returned, is_hit & (!returns | closing.simd_gt(zero)));
        for (impulse, bounce) in solved.iter_mut().zip(self.last(simd)) {
            *impulse += bounce;
        }
        solved
    }

    /// Adds the next substep's impulses to `compression`. A hit that has only just begun may so far be on one corner.
    #[inline(always)]
    fn complete<S: Simd>(&mut self, simd: S, h: f32, batch: &ContactBatch, rates: [Wide<S>; 4]) {
        let (zero, mut gaps) = (splat(simd, 0.0), get_all(simd, &batch.gaps));
        for (gap, rate) in gaps.iter_mut().zip(rates) {
            *gap = rate.mul_add(splat(simd, h), *gap).max(zero);
        }
        let ([next, _], is_on) =
            (solve_points(simd, h, batch, [gaps, [zero; 4], rates]), self.total(simd).simd_gt(zero));
        for (row, impulse) in self.compression.iter_mut().zip(next) {
            row.set(row.get(simd) + is_on.select(impulse, zero));
        }
    }

    /// Ends the hits that return nothing, unless they are `unfinished`.
    #[inline(always)]
    fn set_returned<S: Simd>(&mut self, simd: S, returned: Wide<S>, unfinished: Mask<S>) {
        self.returned.set(returned);
        let goes_on = unfinished | returned.abs().simd_gt(splat(simd, 0.0));
        for row in self.compression.iter_mut().chain([&mut self.energy]) {
            row.set(goes_on.select(row.get(simd), splat(simd, 0.0)));
        }
    }

    /// The lanes that return their energy in the substeps.
    #[inline(always)]
    pub fn returns<S: Simd>(&self, simd: S) -> Mask<S> {
        self.total(simd).simd_gt(splat(simd, 0.0)) & self.waits.get(simd).simd_le(splat(simd, 0.0))
    }

    /// The multiple of `compression` that returns `energy`, from these separating velocities. If the contact `touches`,
    /// it also stops what still closes. If it has returned too much, because other contacts helped, it takes that back.
    #[inline(always)]
    fn bounce<S: Simd>(
        &self,
        simd: S,
        batch: &ContactBatch,
        claimed: Wide<S>,
        rates: [Wide<S>; 4],
        touches: Mask<S>,
        energy: Wide<S>,
    ) -> Wide<S> {
        let (zero, shape) = (splat(simd, 0.0), self.shape(simd));
        let mobility = batch.coupled(simd, shape, shape) * claimed;
        let rate = dot4(shape, rates);
        let from = touches.select(rate, rate.max(zero));
        let kept = from.simd_lt(zero).select(from * self.restitution.get(simd), from);
        let square = kept.mul_add(kept, mobility * energy * 2.0);
        let change = square.max(zero).sqrt() - from;
        let is_due = (square.simd_gt(zero) | from.simd_gt(zero)) & change.abs().simd_gt(rate.abs() * MIN_BOUNCE_GAIN);
        (is_due & mobility.simd_gt(zero)).select((change / mobility / self.total(simd)).max(splat(simd, -1.0)), zero)
    }

    /// Adds each hit's mass shares to its bodies' impulses. The body pass publishes their sums.
    #[inline(always)]
    pub fn claim_mass<S: Simd>(&self, simd: S, out: &mut BodyImpulses) {
        let is_on = self.total(simd).simd_gt(splat(simd, 0.0));
        for (rows, shares) in out.iter_mut().zip(&self.shares) {
            let shares: [f32; LANES] = is_on.select(shares.get(simd), splat(simd, 0.0)).into();
            rows.iter_mut().zip(shares).for_each(|(row, share)| row.0[3] = share);
        }
    }
}
