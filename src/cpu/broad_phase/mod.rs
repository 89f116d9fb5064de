//! The broad phase (`pairs`): finds the colliders that may touch in this step.
//!
//! Each moving collider has a fat AABB around its swept AABB, and *candidates* are pairs whose fat AABBs overlap. Only
//! a collider that leaves its fat AABB is *renewed* and queries the BVH, so a scene at rest does no search. The narrow
//! phase takes the candidates whose swept AABBs overlap, so the result does not depend on this history.
//!
//! The fat AABBs of *fast* colliders that fly together would all overlap. So such a collider is renewed in every step,
//! with its AABB as the step begins, and the BVH sweeps that by the travel relative to each query's.

use super::narrow_phase::BLOCK;
use super::{Step, fit};
use crate::geometry::bvh::Bvh;
use crate::memory::bytes_of;
use crate::state::slots::bits;
use crate::state::{Bounds, Changes, Collider, FREE, MARGIN, Model, Motion, ROUNDING, STATIC, has_volume, pair_key};
use crate::{Error, Result, limits};
use glam::{Vec3, Vec3A};
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A fat AABB's padding, as a fraction of the collider's bounding radius. It trades BVH queries for more candidates.
const FAT_MARGIN: f32 = 0.1;
/// A fat AABB also extends this many steps of travel ahead, so that a moving collider is not renewed in every step.
const FAT_STEPS: f32 = 3.0;
/// A fat AABB is renewed once its edges are this many times as long as a new one's, as after a fall has ended.
const FAT_LIMIT: f32 = 1.25;
/// The BVH degrades as it is refitted, so it is rebuilt after this many renewals per collider, on average.
const RENEWALS_PER_REBUILD: usize = 3;
/// Enough keys to be worth handing to a worker to sort, or adding to a count that the workers share.
const KEY_GRAIN: usize = 512;

#[derive(Default)]
pub struct Pairs {
    /// Swept AABBs, by collider slot.
    pub bounds: Vec<Bounds>,
    /// How far each has been swept.
    travels: Vec<Vec3A>,
    fat: Vec<Bounds>,
    /// One entry per block.
    marks: Vec<Marks>,
    /// The BVH of the moving colliders' fat AABBs.
    pub tree: Bvh,
    /// Whether any collider was edited, and whether the BVH then holds the wrong set and needs a rebuild.
    pub edited: bool,
    has_wrong_set: bool,
    /// Whether any collider is marked `recent`.
    pub any_recent: bool,
    renewals: usize,
    /// The last step was the first with a moving collider.
    was_first: bool,
    blocks: Vec<Block>,
    /// The sorted keys of the renewed colliders' candidates.
    found: Vec<u64>,
}

/// The candidates of `BLOCK` consecutive collider slots: the unit of parallel work.
#[derive(Default)]
struct Block {
    /// The sorted keys of the candidates whose side `b` is in this block.
    candidates: Vec<u64>,
    found: Vec<u64>,
    /// The stamp of the last step in which this block lost a candidate.
    pruned: u32,
}

/// Flags for a block, with one bit per collider.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Marks {
    /// The collider was edited, or got a new fat AABB, in this step.
    renewed: u64,
    /// The collider's body is active.
    active: u64,
    /// The collider is active, was active in the last step, or was edited. All others keep their old bounds.
    recent: u64,
    /// The collider travels further than its bounding radius in this step.
    fast: u64,
}

fn has(word: u64, slot: u32) -> bool {
    word >> (slot as usize % BLOCK) & 1 != 0
}

impl Pairs {
    /// Renews edited colliders, and those of the `freed` bodies (sorted), which lost a joint and may collide now.
    pub fn take_edits(&mut self, model: &Model, changes: &Changes, freed: &[u32]) {
        let count = model.colliders.len();
        fit(&mut self.bounds, count);
        fit(&mut self.travels, count);
        fit(&mut self.fat, count);
        fit(&mut self.marks, count.div_ceil(BLOCK));
        self.blocks.resize_with(count.div_ceil(BLOCK), Block::default);
        let is_freed = |&slot: &u32| freed.binary_search(&model.colliders[slot as usize].body).is_ok();
        let mut renew = |slot: u32| self.marks[slot as usize / BLOCK].renewed |= 1 << (slot as usize % BLOCK);
        changes.colliders.iter().copied().for_each(&mut renew);
        if !freed.is_empty() {
            model.moving_colliders.iter().filter(is_freed).for_each(renew);
        }
        self.edited = !changes.colliders.is_empty();
        self.has_wrong_set |= changes.moving;
    }

    /// After an error the colliders stay renewed, so the step can be retried.
    pub fn run(&mut self, step: Step<'_>, motion: &Motion) -> Result<()> {
        self.sweep(step, motion);
        self.any_recent = self.marks.iter().any(|marks| marks.recent != 0);
        let renewals: usize = self.marks.iter().map(|marks| marks.renewed.count_ones() as usize).sum();
        // The first step finds every candidate. Free its lists, since no later step needs that capacity.
        if std::mem::take(&mut self.was_first) {
            self.found = Vec::new();
            self.blocks.iter_mut().for_each(|block| block.found = Vec::new());
        }
        self.was_first = self.tree.len() == 0 && renewals > 0;
        self.found.clear();
        if renewals > 0 {
            self.renewals += renewals;
            self.update_tree(step);
            self.search(step, motion)?;
            self.merge(step);
            self.marks.iter_mut().for_each(|marks| marks.renewed = 0);
        }
        Ok(())
    }

    /// Whether a candidate is a pair in this step: the swept AABBs overlap, and still do without the travel that they
    /// share. Up to `MARGIN` of that counts, since one of the two may be stopped.
    #[inline(always)]
    pub fn is_pair(&self, key: u64) -> bool {
        let [a, b] = [key as u32 as usize, (key >> 32) as usize];
        let (least, most) = (self.travels[a].min(self.travels[b]), self.travels[a].max(self.travels[b]));
        let shared = least.max(Vec3A::ZERO) - most.min(Vec3A::ZERO);
        let (a, b) = (&self.bounds[a], &self.bounds[b]);
        Vec3A::from(a.high - b.low).min((b.high - a.low).into()).cmpge((shared - MARGIN).max(Vec3A::ZERO)).all()
    }

    pub fn candidate_count(&self) -> usize {
        self.blocks.iter().map(|block| block.candidates.len()).sum()
    }

    /// The candidates whose side `b` is in a block.
    pub fn candidates(&self, block: usize) -> &[u64] {
        &self.blocks[block].candidates
    }

    /// The blocks that gained a candidate in this step, in ascending order.
    pub fn grown_blocks(&self) -> impl Iterator<Item = usize> {
        self.found.chunk_by(|x, y| block_of(*x) == block_of(*y)).map(|keys| block_of(keys[0]))
    }

    pub fn was_pruned(&self, step: Step<'_>, block: usize) -> bool {
        self.blocks[block].pruned == step.stamp
    }

    pub fn is_recent(&self, slot: u32) -> bool {
        has(self.marks[slot as usize / BLOCK].recent, slot)
    }

    fn sweep(&mut self, step: Step<'_>, motion: &Motion) {
        let time_step = step.settings.time_step;
        let boxes = self.bounds.par_chunks_mut(BLOCK).zip(self.fat.par_chunks_mut(BLOCK));
        let blocks = self.marks.par_iter_mut().zip(boxes).zip(self.travels.par_chunks_mut(BLOCK)).enumerate();
        step.parallel.for_each(blocks, 1, |(index, ((marks, (bounds, fat)), travels))| {
            marks.renewed |= std::mem::take(&mut marks.fast);
            let before = std::mem::take(&mut marks.active) | marks.renewed;
            for i in bits(step.model.moving_colliders.word(index) | marks.renewed) {
                let (slot, bit) = (index * BLOCK + i, 1 << i);
                let collider = &step.model.colliders[slot];
                let (pose, velocity) =
                    (&motion.poses[collider.body as usize], &motion.velocities[collider.body as usize]);
                marks.active |= if velocity.rest == step.stamp { bit } else { 0 };
                if collider.kind == STATIC {
                    bounds[i] = collider.static_bounds(slot as u32, pose);
                    (fat[i], travels[i]) = (bounds[i], Vec3A::ZERO);
                }
                if collider.kind <= STATIC || (marks.active | before) & bit == 0 {
                    continue;
                }
                let tight = collider.swept_bounds(slot as u32, pose, velocity, time_step, step.drop);
                let (pad, ahead) = (FAT_MARGIN * collider.size, velocity.linear * (FAT_STEPS * time_step));
                let (low, high) = (tight.low - pad + ahead.min(Vec3::ZERO), tight.high + pad + ahead.max(Vec3::ZERO));
                let holds = (fat[i].low.cmple(tight.low) & tight.high.cmple(fat[i].high)).all();
                let snug = (fat[i].high - fat[i].low).element_sum() <= FAT_LIMIT * (high - low).element_sum();
                travels[i] = Vec3A::from(velocity.linear) * time_step;
                if travels[i].length_squared() > collider.size * collider.size {
                    (fat[i], marks.fast, marks.renewed) =
                        (at_start(tight, travels[i].into()), marks.fast | bit, marks.renewed | bit);
                } else if marks.renewed & bit != 0 || !holds || !snug {
                    (fat[i], marks.renewed) = (Bounds { low, high, ..tight }, marks.renewed | bit);
                }
                // A disabled body overlaps nothing.
                let empty = Bounds { low: Vec3::MAX, high: Vec3::MIN, ..tight };
                bounds[i] = if velocity.is_disabled() { empty } else { tight };
            }
            marks.recent = marks.active | before;
        });
    }

    fn update_tree(&mut self, step: Step<'_>) {
        let has_moved = |(index, marks): (usize, &Marks)| marks.renewed & step.model.moving_colliders.word(index) != 0;
        if !self.has_wrong_set && !self.marks.iter().enumerate().any(has_moved) {
            return;
        }
        if std::mem::take(&mut self.has_wrong_set) || self.renewals > RENEWALS_PER_REBUILD * self.tree.len() {
            self.tree.rebuild(step.parallel, step.model.moving_colliders.iter().map(|slot| self.fat[slot as usize]));
            self.renewals = 0;
        } else {
            self.tree.refit(step.parallel, |item| self.fat[item.collider as usize]);
        }
        if self.marks.iter().any(|marks| marks.fast != 0) {
            self.tree.set_travels(step.parallel, |slot| fast_travel(&self.marks, &self.travels, slot));
        }
    }

    /// Gives up as soon as it has found too many candidates, since they may not fit in memory.
    fn search(&mut self, step: Step<'_>, motion: &Motion) -> Result<()> {
        let (colliders, marks) = (&step.model.colliders, &self.marks);
        let (limit, total) = (limits::max_candidates(colliders.len()), AtomicUsize::new(0));
        step.parallel.for_each(self.blocks.par_iter_mut().enumerate(), 1, |(index, block)| {
            block.found.clear();
            let mut counted = 0;
            let slots = bits(marks[index].renewed).map(|bit| index * BLOCK + bit);
            for slot in slots.filter(|&slot| colliders[slot].kind != FREE && total.load(Relaxed) <= limit) {
                let collider = &colliders[slot];
                let mut found = |other_slot: u32| {
                    let other = &colliders[other_slot as usize];
                    // Two renewed colliders find each other; one of them reports it.
                    let mine = !is_renewed(marks, other_slot) || (other_slot as usize) < slot;
                    if mine && step.model.may_touch(collider, other, &motion.caches.joints) {
                        block.found.push(key(slot as u32, collider, other_slot, other));
                    }
                };
                let travel = fast_travel(marks, &self.travels, slot as u32);
                self.tree.query_moving(&self.fat[slot], travel, &mut found);
                if collider.kind != STATIC {
                    step.model.statics.query_moving(&self.fat[slot], travel, &mut found);
                }
                if block.found.len() > counted + KEY_GRAIN {
                    total.fetch_add(block.found.len() - counted, Relaxed);
                    counted = block.found.len();
                }
            }
        });
        if total.into_inner() > limit {
            self.blocks.iter_mut().for_each(|block| block.found = Vec::new());
            return Err(Error::TooManyPairs { limit });
        }
        self.blocks.iter().for_each(|block| self.found.extend_from_slice(&block.found));
        let split = |keys: &mut [u64], half| _ = keys.select_nth_unstable(half);
        step.parallel.halve(&mut self.found, KEY_GRAIN, split, <[u64]>::sort_unstable);
        Ok(())
    }

    /// Replaces the candidates of the renewed colliders.
    fn merge(&mut self, step: Step<'_>) {
        step.parallel.for_each(self.blocks.par_iter_mut().enumerate(), 2, |(index, block)| {
            if !block.candidates.is_empty() {
                let (own, before) = (self.marks[index].renewed, block.candidates.len());
                block.candidates.retain(|&key| !is_renewed(&self.marks, key as u32) && !has(own, (key >> 32) as u32));
                block.pruned = if block.candidates.len() < before { step.stamp } else { block.pruned };
            }
        });
        for keys in self.found.chunk_by(|x, y| block_of(*x) == block_of(*y)) {
            merge_sorted(&mut self.blocks[block_of(keys[0])].candidates, keys, |&key| key);
        }
    }

    pub fn bytes(&self) -> u64 {
        let blocks: u64 = self.blocks.iter().map(|block| bytes_of(&block.candidates) + bytes_of(&block.found)).sum();
        let by_collider =
            bytes_of(&self.bounds) + bytes_of(&self.travels) + bytes_of(&self.fat) + bytes_of(&self.marks);
        blocks + by_collider + self.tree.bytes() + bytes_of(&self.found)
    }
}

/// A fast collider's fat AABB: a swept one without its travel, and with its half of what `is_pair` allows.
fn at_start(swept: Bounds, travel: Vec3) -> Bounds {
    let pad = 0.5 * MARGIN + ROUNDING * swept.low.abs().max(swept.high.abs());
    Bounds { low: swept.low - travel.min(Vec3::ZERO) - pad, high: swept.high - travel.max(Vec3::ZERO) + pad, ..swept }
}

/// The travel that a collider's fat AABB leaves out.
fn fast_travel(marks: &[Marks], travels: &[Vec3A], slot: u32) -> Vec3 {
    if has(marks[slot as usize / BLOCK].fast, slot) { travels[slot as usize].into() } else { Vec3::ZERO }
}

fn block_of(key: u64) -> usize {
    (key >> 32) as usize / BLOCK
}

fn is_renewed(marks: &[Marks], slot: u32) -> bool {
    has(marks[slot as usize / BLOCK].renewed, slot)
}

/// A pair's key. The smaller collider is side `b`, which bounds a collider's pairs on that side by what fits around it.
fn key(slot: u32, collider: &Collider, other_slot: u32, other: &Collider) -> u64 {
    let smaller = collider.size < other.size || (collider.size == other.size && slot > other_slot);
    let is_side_b = !has_volume(other.shape) || (has_volume(collider.shape) && smaller);
    if is_side_b { pair_key(other_slot, slot) } else { pair_key(slot, other_slot) }
}

/// Merges sorted `new` into sorted `list` in place, working from the back.
pub fn merge_sorted<T: Copy, K: Ord>(list: &mut Vec<T>, new: &[T], key: impl Fn(&T) -> K) {
    let mut old = list.len();
    if old + new.len() > list.capacity() {
        list.reserve_exact(new.len() + old / 4);
    }
    list.extend_from_slice(new);
    for (before, item) in new.iter().enumerate().rev() {
        while old > 0 && key(&list[old - 1]) > key(item) {
            old -= 1;
            list[old + before + 1] = list[old];
        }
        list[old + before] = *item;
    }
}
