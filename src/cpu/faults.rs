//! Disables bodies that blow up or leave the coordinate range. The GPU version is `shaders/faults.wgsl`.
//!
//! A blow-up spreads across one contact per substep, so a step that has one is abandoned. The bodies that blew up first
//! are disabled, and the step is repeated without them.

use super::constraints::weld::Welds;
use super::islands::wake::Wake;
use super::{Lists, Solver, Step};
use crate::Settings;
use crate::simd::{LANES, lane};
use crate::state::*;
use glam::Vec3;

/// Whether any enabled body has blown up. Disabled bodies do not count, so the repeats of a step come to an end.
pub fn has_blown_up(motion: &Motion, wake: &Wake, welds: &Welds, solver: &Solver) -> bool {
    wake.slots.chunks(LANES).zip(&solver.bodies.batches).enumerate().any(|(batch, (slots, body_batch))| {
        let speeds = body_batch.velocity.as_flattened().iter().flat_map(|row| row.0);
        let is_new = |(index, &slot): (usize, &u32)| {
            is_blown_up(solver, welds.carrier(index as u32) as usize) && !motion.is_disabled(slot)
        };
        // NaN fails the comparison too.
        !speeds.fold(true, |sound, speed| sound & (speed.abs() <= BLOWUP_SPEED))
            && (batch * LANES..).zip(slots).any(is_new)
    })
}

fn is_blown_up(solver: &Solver, index: usize) -> bool {
    let is_sound = |part| lane(part, index % LANES).abs().cmple(Vec3::splat(BLOWUP_SPEED)).all();
    index > 0 && !solver.bodies.batches[index / LANES].velocity.iter().all(is_sound)
}

/// The slots of the bodies to disable after a blow-up. `retry` reruns the solver, to bisect for the first bad substep.
pub fn blame(
    step: Step<'_>,
    motion: &Motion,
    Lists { wake, welds, .. }: Lists<'_>,
    solver: &mut Solver,
    mut retry: impl FnMut(&Settings, &mut Solver),
) -> Vec<u32> {
    let carriers = (0..).zip(&wake.slots).map(|(index, &slot)| (slot, welds.carrier(index) as usize));
    // Of bodies that blow up together, blame the one with most inverse mass at its surface. A weld group is one body.
    let blown_up = |solver: &Solver| -> Vec<_> {
        let mobility = |(slot, carrier): (u32, usize)| {
            let body = &step.model.bodies[wake.slots[carrier] as usize];
            // Drop the low bits, so that similar bodies are disabled in one round whatever their rounding.
            ((body.inverse_mass + body.inverse_inertia.max_element() * body.reach * body.reach).to_bits() >> 16, slot)
        };
        let is_new = |&(slot, carrier): &(u32, usize)| is_blown_up(solver, carrier) && !motion.is_disabled(slot);
        carriers.clone().filter(is_new).map(mobility).collect()
    };
    let (mut first, mut sound, mut blown) = (blown_up(solver), 0, step.settings.substeps + 1);
    while blown - sound > 1 && step.settings.solver.is_none() {
        let substeps = (sound + blown) / 2;
        retry(&step.settings.substeps(substeps).time_step(step.substep() * substeps as f32), solver);
        match blown_up(solver) {
            none if none.is_empty() => sound = substeps,
            some => (first, blown) = (some, substeps),
        }
    }
    let max = first.iter().map(|&(mobility, _)| mobility).max();
    first.into_iter().filter(|&(mobility, _)| Some(mobility) == max).map(|(_, slot)| slot).collect()
}

/// The fault event of a body that must not move by `shift`: it was blamed for a blow-up, or would leave the range.
#[inline(always)]
pub fn check_body(slot: u32, position: Vec3, velocity: &Velocity, shift: Vec3) -> Option<RawEvent> {
    let cause = match (position + shift).abs().max_element() > MAX_COORDINATE {
        _ if velocity.is_disabled() => velocity.fault_cause(),
        true => OUT_OF_RANGE,
        false => return None,
    };
    Some(RawEvent::of_fault(slot, cause))
}

/// Undoes the step for each body that has a fault event, and disables the body.
pub fn disable(step: Step<'_>, motion: &mut Motion, events: &[RawEvent]) {
    for (slot, cause) in events.iter().filter_map(RawEvent::as_fault) {
        let slot = slot as usize;
        motion.poses[slot] = motion.previous[slot];
        (motion.velocities[slot], motion.forces[slot]) = (Velocity::failed(cause, step.stamp), Spatial::ZERO);
    }
}
