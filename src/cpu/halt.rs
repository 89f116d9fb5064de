//! Stops fast bodies at the statics, in the finish phase. `shaders/halt.wgsl` is its twin.
//!
//! Contacts are found from the velocities as a step begins, so a body that is struck within it has none with the wall
//! ahead. It is stopped there with its velocity, and the next step's contact does the rest.

use super::Step;
use super::batch::{Movers, lane};
use super::finish::sound;
use super::lanes::LANES;
use super::narrow::clearance;
use super::side::Side;
use super::wake::Wake;
use crate::state::constants::*;
use crate::state::slots::{WORD, bits};
use crate::state::{Motion, Velocity, limit};
use glam::{Vec3, Vec3A};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Words of colliders for one task.
const GRAIN: usize = 4;

/// The share of its travel that each of the solver's bodies loses, as bits. Positive floats order as their bits do.
#[derive(Default)]
pub struct Halts(Vec<AtomicU32>);

impl Halts {
    pub fn run(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake, movers: &[Movers]) {
        self.0.clear();
        self.0.resize_with(wake.slots.len(), AtomicU32::default);
        let words = if wake.awake() > 0 { step.model.colliders.len().div_ceil(WORD) } else { 0 };
        step.spread.each((0..words).into_par_iter(), GRAIN, |word| {
            for slot in bits(step.model.moving_colliders.word(word)).map(|bit| word * WORD + bit) {
                let collider = &step.model.colliders[slot];
                let place = wake.places[collider.body as usize] as usize;
                let shift = lane(&movers[place / LANES].moved[0], place % LANES);
                let fast = shift.length() > (1.0 - CORE) * collider.inner;
                if fast && collider.kind == DYNAMIC && collider.flags & SENSOR == 0 {
                    let shift = limit(sound(shift), MAX_SPEED * step.settings.time_step);
                    self.0[place].fetch_max(lost(step, motion, slot as u32, shift).to_bits(), Relaxed);
                }
            }
        });
    }

    pub fn lost(&self, place: usize) -> f32 {
        f32::from_bits(self.0[place].load(Relaxed))
    }
}

fn lost(step: Step<'_>, motion: &Motion, slot: u32, shift: Vec3) -> f32 {
    let side = Side::new(slot, step.model, motion);
    let (b, travel) = (side.placed(Vec3A::ZERO), Vec3A::from(shift));
    let bounds = side.collider.swept_bounds(slot, side.pose, &Velocity { linear: shift, ..Velocity::ZERO }, 1.0);
    let core = super::narrow::Placed { half: b.half * CORE, radius: b.radius * CORE, ..b };
    let (reach, mut free) = (2.0 * (side.collider.size + travel.length()), 1.0f32);
    step.model.statics.query(&bounds, &mut |other| {
        let other = Side::new(other, step.model, motion);
        if other.collider.flags & SENSOR != 0 || !step.model.may_touch(side.collider, other.collider) {
            return;
        }
        let center = Vec3A::from(other.pose.position - side.pose.position) - side.center();
        other.search(center, &core, travel, 0.0, &mut |part| {
            let a = other.part(center, part, b.position, reach).near(b.position, reach);
            let found = a.and_then(|a| clearance(&a, &b, travel, side.collider.margin()));
            if let Some((time, _)) = found.filter(|(_, normal)| normal.dot(other.up()) >= -LEAN) {
                free = free.min(time);
            }
        });
    });
    1.0 - free
}
