//! Continuous collision detection (CCD) by motion clamping, in the finish phase. The GPU version is `shaders/ccd/`.
//!
//! Speculative contacts use the velocities at the start of a step, so a body that is hit during the step has no contact
//! with the wall ahead. CCD moves it back to the wall and keeps its velocity, for the next step's contact to resolve.
//!
//! A path is swept as its obstacle sees it, so a moving wall carries the body along. Of two dynamic bodies, the larger
//! is the obstacle. A body that would be carried through a static collider stays where it was.
//!
//! A jointed body is pressed into a wall by its load, and would tear its joints if it were pinned there. So it *slides*: it
//! loses only its motion along the normal, if the path that this leaves is free.
//!
//! Each collider's centre is swept along a straight line. That is far from true for a fast-spinning body, so clamping
//! a body with colliders off its centre discards the step's whole rotation, and the path of its centre of mass must be free too.

mod clamp;
mod sweep;

use super::broad_phase::Pairs;
use super::constraints::contact::depenetration;
use super::narrow_phase::side::Side;
use super::{SolverGroup, Step};
use crate::portable::PortableQuat;
use crate::state::slots::{WORD, bits};
use crate::state::*;
use clamp::{carried, clamp_motion, clamped, shift, spins_fast, start_on};
use glam::Vec3;
use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use sweep::{Loss, loss, path_bounds};

/// Bit-set words of colliders per parallel task. Most colliders are slow and cost little, so one word is too few.
const GRAIN: usize = 2;
/// The rank of a kinematic obstacle, which is above those of dynamic ones.
const KINEMATIC_RANK: u32 = 5;

#[derive(Default)]
pub struct Ccd {
    /// Indexed by body slot.
    hits: Vec<Hits>,
    /// The bodies that have a hit, in any order, and some of them more than once.
    struck: Mutex<Vec<u32>>,
}

/// A body's worst hits. A hit is the fraction of its motion that the body loses; such floats sort as their bits.
#[derive(Default)]
struct Hits {
    on_static: AtomicU32,
    /// The obstacle's rank, the steps of the path that are lost, and the obstacle's body, a byte, a byte and a word.
    on_moving: AtomicU64,
    /// One for each struck collider that can slide, and two for any other. If the sum is one, `slide` is the shift back.
    sliders: AtomicU32,
    slide: [AtomicU32; 3],
}

/// What the sweeps of one step read.
#[derive(Clone, Copy)]
struct Sweeps<'a> {
    step: Step<'a>,
    motion: &'a Motion,
    pairs: &'a Pairs,
    groups: &'a [SolverGroup],
    hits: &'a [Hits],
    struck: &'a Mutex<Vec<u32>>,
}

impl Ccd {
    pub fn bytes(&self) -> u64 {
        crate::memory::bytes_of(&self.hits)
    }

    pub fn run(&mut self, step: Step<'_>, motion: &mut Motion, pairs: &Pairs, groups: &[SolverGroup]) {
        self.hits.resize_with(step.model.bodies.len(), Hits::default);
        let sweeps = Sweeps { step, motion, pairs, groups, hits: &self.hits, struck: &self.struck };
        sweeps.for_each_collider(
            |body| sweeps.group_of(body).wake.index(body) != 0,
            |side| {
                let (may_tunnel, strays) = (sweeps.may_tunnel(side), sweeps.strays(side));
                if strays || step.model.kinematic_colliders.len() > 0 && (may_tunnel || sweeps.was_fast(side)) {
                    sweeps.sweep_moving(side, strays);
                }
                if may_tunnel {
                    sweeps.sweep_statics(side);
                }
            },
        );
        if sweeps.struck().iter().any(|&body| sweeps.moving_hit(body).is_some()) {
            sweeps.for_each_collider(|body| sweeps.moving_hit(body).is_some(), |side| sweeps.sweep_carried(side));
        }
        let mut clamps: Vec<_> =
            sweeps.struck().drain(..).map(|body| (body, sweeps.slide(body), sweeps.worst_hit(body))).collect();
        clamps.sort_unstable_by_key(|&(body, ..)| body);
        clamps.dedup_by_key(|&mut (body, ..)| body);
        for (body, slide, hit) in clamps {
            self.hits[body as usize] = Hits::default();
            if let Some(back) = slide {
                motion.poses[body as usize] = motion.poses[body as usize].shifted(back);
            } else if let Some((lost, obstacle)) = hit {
                clamp_motion(step, motion, body, 1.0 - lost, obstacle);
            }
        }
    }
}

impl Sweeps<'_> {
    /// Visits the solid colliders of the dynamic bodies that are `wanted`.
    fn for_each_collider(&self, wanted: impl Fn(u32) -> bool + Sync, visit: impl Fn(Side<'_>) + Sync) {
        let (model, is_awake) = (self.step.model, self.groups.iter().any(|group| group.wake.awake() > 0));
        let words = if is_awake { model.colliders.len().div_ceil(WORD) } else { 0 };
        self.step.parallel.for_each((0..words).into_par_iter(), GRAIN, |word| {
            for slot in bits(model.moving_colliders.word(word)).map(|bit| word * WORD + bit) {
                let collider = &model.colliders[slot];
                if wanted(collider.body) && collider.kind == DYNAMIC && collider.flags & SENSOR == 0 {
                    visit(Side::new(slot as u32, model, self.motion));
                }
            }
        });
    }

    fn group_of(&self, body: u32) -> &SolverGroup {
        &self.groups[self.step.refinements.of(body) as usize]
    }

    fn hits_of(&self, body: u32) -> &Hits {
        &self.hits[body as usize]
    }

    fn struck(&self) -> MutexGuard<'_, Vec<u32>> {
        self.struck.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A body's worst hit on a moving collider, and that collider's body. A dynamic one would pull its joints apart.
    fn moving_hit(&self, body: u32) -> Option<(f32, u32)> {
        let (hit, model) = (self.hits_of(body).on_moving.load(Relaxed), self.step.model);
        let counts = hit != 0 && (model.bodies[body as usize].jointed == 0 || !model.is_dynamic(hit as u32));
        counts.then(|| (f32::from((hit >> 32) as u8) / steps_of((hit >> 40) as u32), hit as u32))
    }

    /// The hit at which a body stops. An obstacle that is itself stopped carries nothing along.
    fn worst_hit(&self, body: u32) -> Option<(f32, u32)> {
        let on_static = |body| f32::from_bits(self.hits_of(body).on_static.load(Relaxed));
        let is_free = |obstacle| on_static(obstacle) == 0.0 && self.moving_hit(obstacle).is_none();
        let on_moving = self.moving_hit(body).filter(|&(lost, obstacle)| lost > on_static(body) && is_free(obstacle));
        on_moving.or(Some((on_static(body), NONE)).filter(|hit| hit.0 > 0.0))
    }

    /// The shift that takes the place of a body's hit. Its colliders must share one path, since only one has swept it.
    fn slide(&self, body: u32) -> Option<Vec3> {
        let (hits, own) = (self.hits_of(body), &self.step.model.bodies[body as usize]);
        let slides =
            hits.sliders.load(Relaxed) == 1 && own.eccentricity < MIN_CORE_SCALE && self.moving_hit(body).is_none();
        slides.then(|| Vec3::from(hits.slide.each_ref().map(|it| f32::from_bits(it.load(Relaxed)))))
    }

    /// Whether a collider moved so fast, or is pressed so far into a wall, that its centre might pass through.
    #[inline(always)]
    fn may_tunnel(&self, side: Side<'_>) -> bool {
        let (start, group) = (self.start_of(side), self.group_of(side.collider.body));
        let depth = depenetration::depth_of(group.lists(), &group.solver.bodies, side.collider.body);
        depth > min_travel(side) || is_fast(side, start, side.pose)
    }

    fn start_of(&self, side: Side<'_>) -> &Pose {
        &self.motion.previous[side.collider.body as usize]
    }

    /// Whether a collider left its planned bounds. If not, it has a contact with whatever dynamic body it has reached.
    #[inline(always)]
    fn strays(&self, side: Side<'_>) -> bool {
        let (start, planned, collider) = (self.start_of(side), &self.pairs.bounds[side.slot as usize], side.collider);
        let middle = start.position + start.rotation.rotate(collider.position);
        let off = shift(start, side.pose, collider.position).distance((planned.low - middle) + (planned.high - middle));
        let sticks_out = || {
            let after = collider.bounds(0, side.pose);
            (planned.low - after.low).max(after.high - planned.high).max_element()
        };
        let turn = side.pose.rotation - start.rotation;
        // The bounds grow by less than this, and cost more.
        let swing = 4.0 * turn.dot4(turn).sqrt() * collider.size;
        off + swing > min_travel(side) && off.max(sticks_out()) > min_travel(side)
    }

    /// Whether a collider's planned path was long enough to take its centre through an obstacle.
    fn was_fast(&self, side: Side<'_>) -> bool {
        let planned = &self.pairs.bounds[side.slot as usize];
        let before = side.collider.bounds(0, self.start_of(side));
        ((planned.high - planned.low) - (before.high - before.low)).max_element()
            > min_travel(side) + 2.0 * self.step.drop
    }

    fn sweep_moving(&self, side: Side<'_>, strays: bool) {
        let (Self { step, motion, pairs, .. }, start) = (*self, self.start_of(side));
        let after = side.collider.bounds(0, side.pose);
        let path = path_bounds(side, start, side.pose);
        let path = Bounds { low: path.low.min(after.low), high: path.high.max(after.high), ..path };
        pairs.tree.query(&path, &mut |slot| {
            let other = Side::new(slot, step.model, motion);
            let is_kinematic = other.collider.kind == KINEMATIC;
            if !(is_kinematic || strays) || !path.overlaps(&pairs.bounds[slot as usize]) || other.velocity.is_disabled()
            {
                return;
            }
            let [small, obstacle] = if is_kinematic || side.collider.reach() < other.collider.reach() {
                [side, other]
            } else {
                [other, side]
            };
            let (body, carrier) = (small.collider.body, obstacle.collider.body);
            let is_lost = step.model.bodies[body as usize].jointed != 0 && step.model.kinematic_colliders.len() == 0;
            let rank = rank_of(small.collider, obstacle.collider);
            if rank == 0
                || other.collider.flags & SENSOR != 0
                || is_lost
                || spins_fast(self.start_of(obstacle), obstacle.pose)
            {
                return;
            }
            let from = carried(motion, self.start_of(small), carrier);
            // A body that cannot reach the middle of a dynamic obstacle comes out on the side where it went in. A
            // long one reaches it with its tip, and could then creep through.
            let reach = shift(&from, small.pose, small.collider.position).length().max(small.collider.size);
            if !is_kinematic && reach <= obstacle.collider.inner {
                return;
            }
            let lost = loss(step, motion, Side { pose: &from, ..small }, small.pose, obstacle).fraction;
            if lost > 0.0 {
                let hit = u64::from(rank) << 40 | ((lost * steps_of(rank)).ceil() as u64) << 32 | u64::from(carrier);
                self.hits_of(body).on_moving.fetch_max(hit, Relaxed);
                self.struck().push(body);
            }
        });
    }

    /// The part of its path to `end` that a collider loses to the static ones.
    fn lost_to_statics(&self, side: Side<'_>, end: &Pose) -> Loss {
        let (Self { step, motion, .. }, start, mut worst) = (*self, self.start_of(side), Loss::default());
        step.model.statics.query(&path_bounds(side, start, end), &mut |other| {
            let other = Side::new(other, step.model, motion);
            let own = loss(step, motion, Side { pose: start, ..side }, end, other);
            let is_tied = own.fraction == worst.fraction && (own.normal - worst.normal).dot(HIT_ORDER.into()) > 0.0;
            worst = if is_tied { own } else { worst.max(own) };
        });
        worst
    }

    fn sweep_statics(&self, side: Side<'_>) {
        let (Loss { fraction, normal }, Collider { body, center, .. }) =
            (self.lost_to_statics(side, side.pose), *side.collider);
        if fraction == 0.0 {
            return;
        }
        let (hits, own) = (self.hits_of(body), &self.step.model.bodies[body as usize]);
        hits.on_static.fetch_max(fraction.to_bits(), Relaxed);
        self.struck().push(body);
        if own.jointed != 0 {
            let closing = -shift(self.start_of(side), side.pose, center).dot(normal.into());
            let back = Vec3::from(normal) * (closing * fraction) * own.free_linear();
            let end = side.pose.shifted(back);
            hits.sliders.fetch_add(1 + u32::from(self.lost_to_statics(side, &end).fraction > 0.0), Relaxed);
            hits.slide.iter().zip(back.to_array()).for_each(|(word, part)| word.store(part.to_bits(), Relaxed));
        }
    }

    /// Checks the path on which a moving obstacle would carry a collider, and the one that it takes otherwise.
    fn sweep_carried(&self, side: Side<'_>) {
        let Collider { body, center, .. } = *side.collider;
        let Some((lost, obstacle)) = self.moving_hit(body) else { return };
        let end = clamped(&start_on(self.step, self.motion, body, obstacle), side.pose, center, 1.0 - lost);
        if self.lost_to_statics(side, &end).fraction > 0.0 {
            self.hits_of(body).on_static.fetch_max(1f32.to_bits(), Relaxed);
        }
        self.sweep_statics(side);
    }
}

/// Of several obstacles, as when a hammer drives a ball at a panel, the one with the highest rank stops a body. A dynamic
/// one has a rank from `MIN_OBSTACLE_SIZE` on, and another for each further factor of three.
fn rank_of(small: &Collider, obstacle: &Collider) -> u32 {
    let ranks = [1.0, 3.0, 9.0, 27.0]
        .into_iter()
        .filter(|ratio| obstacle.reach() >= MIN_OBSTACLE_SIZE * ratio * small.reach())
        .count();
    if obstacle.kind == KINEMATIC { KINEMATIC_RANK } else { ranks as u32 }
}

/// The steps that a hit's fraction is rounded to. On the GPU they share a byte with a dynamic obstacle's rank.
fn steps_of(rank: u32) -> f32 {
    if rank == KINEMATIC_RANK { CCD_STEPS } else { (CCD_STEPS / 4.0).floor() }
}

/// How far a collider can move before its core leaves its shape, m.
fn min_travel(side: Side<'_>) -> f32 {
    (1.0 - CORE_SCALE) * side.collider.inner
}

#[inline(always)]
fn is_fast(side: Side<'_>, before: &Pose, after: &Pose) -> bool {
    let [straight, turned] = [side.collider.center, side.collider.position].map(|point| shift(before, after, point));
    straight.length_squared().max(turned.length_squared()) > min_travel(side) * min_travel(side)
}
