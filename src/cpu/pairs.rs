//! The pairs phase: which colliders may touch in this step.
//!
//! Each moving collider has a loose box around its swept bounds, and the candidates are the pairs whose loose boxes
//! overlap. Only a collider that leaves its loose box looks for new candidates, so a scene at rest does no search. The
//! pairs proper are the candidates whose swept bounds overlap, which does not depend on this history.

use super::contacts::BLOCK;
use super::{Step, fit};
use crate::spread::Spread;
use crate::state::constants::{FREE, STATIC};
use crate::state::{Bounds, Changes, Collider, Model, Motion, bytes_of, pair_key, tree::Tree};
use glam::Vec3;
use rayon::prelude::*;

/// A loose box's room on every side, as a share of the collider's bounding radius.
const LOOSE_ROOM: f32 = 0.1;
/// Its room ahead, in steps of travel.
const LOOSE_STEPS: f32 = 3.0;
/// A loose box is renewed once its edges are this many times as long as a new one's, as after a fall has ended.
const LOOSE_LIMIT: f32 = 1.25;
/// The tree is rebuilt once the average collider has renewed its box this often. Until then it is only refitted.
const RENEWALS_PER_REBUILD: usize = 3;

#[derive(Default)]
pub struct Pairs {
    /// Swept bounds, by collider.
    pub bounds: Vec<Bounds>,
    loose: Vec<Bounds>,
    /// Colliders that were edited or got a new loose box in this step.
    renewed: Vec<bool>,
    tree: Tree,
    /// The moving colliders may not be those in the tree.
    edited: bool,
    renewals: usize,
    blocks: Vec<Block>,
    /// The candidates of the renewed colliders, sorted.
    found: Vec<u64>,
}

/// The work of `BLOCK` colliders.
#[derive(Default)]
struct Block {
    /// The sorted keys of the candidates whose side `b` is in this block.
    candidates: Vec<u64>,
    found: Vec<u64>,
    renewals: usize,
}

impl Pairs {
    pub fn take_edits(&mut self, model: &Model, changes: &Changes) {
        let count = model.colliders.len();
        fit(&mut self.bounds, count);
        fit(&mut self.loose, count);
        fit(&mut self.renewed, count);
        self.blocks.resize_with(count.div_ceil(BLOCK), Block::default);
        for &slot in &changes.colliders {
            self.renewed[slot as usize] = true;
        }
        self.edited = !changes.colliders.is_empty();
    }

    pub fn run(&mut self, step: Step<'_>, motion: &Motion) {
        self.sweep(step, motion);
        let renewals: usize = self.blocks.iter().map(|block| block.renewals).sum();
        if renewals > 0 {
            self.renewals += renewals;
            self.update_tree(step);
            self.search(step);
            self.merge(step.spread);
            self.renewed.fill(false);
        }
    }

    /// The candidates whose side `b` is in a block.
    pub fn candidates(&self, block: usize) -> &[u64] {
        &self.blocks[block].candidates
    }

    fn sweep(&mut self, step: Step<'_>, motion: &Motion) {
        let time_step = step.settings.time_step;
        let boxes = self.bounds.par_chunks_mut(BLOCK).zip(self.loose.par_chunks_mut(BLOCK));
        let work = self.blocks.par_iter_mut().zip(boxes).zip(self.renewed.par_chunks_mut(BLOCK)).enumerate();
        step.spread.each(work, 4, |(index, ((block, (bounds, loose)), renewed))| {
            for i in 0..bounds.len() {
                let slot = index * BLOCK + i;
                let collider = &step.model.colliders[slot];
                if collider.kind == FREE || (collider.kind == STATIC && !renewed[i]) {
                    continue;
                }
                let (pose, velocity) =
                    (&motion.poses[collider.body as usize], &motion.velocities[collider.body as usize]);
                let tight = collider.swept_bounds(slot as u32, pose, velocity, time_step);
                let room = if collider.kind == STATIC { 0.0 } else { LOOSE_ROOM * collider.size };
                let ahead = velocity.linear * (LOOSE_STEPS * time_step);
                let (low, high) = (tight.low - room + ahead.min(Vec3::ZERO), tight.high + room + ahead.max(Vec3::ZERO));
                let holds = (loose[i].low.cmple(tight.low) & tight.high.cmple(loose[i].high)).all();
                let snug = (loose[i].high - loose[i].low).element_sum() <= LOOSE_LIMIT * (high - low).element_sum();
                if renewed[i] || !holds || !snug {
                    (loose[i], renewed[i]) = (Bounds { low, high, ..tight }, true);
                }
                bounds[i] = tight;
            }
            block.renewals = renewed.iter().filter(|&&renewed| renewed).count();
        });
    }

    fn update_tree(&mut self, step: Step<'_>) {
        if self.edited || self.renewals > RENEWALS_PER_REBUILD * self.tree.len() {
            let moving = self.loose.iter().zip(&step.model.colliders).filter(|(_, collider)| collider.kind > STATIC);
            self.tree.rebuild(step.spread, moving.map(|(loose, _)| *loose));
            self.renewals = 0;
        } else {
            self.tree.refit(step.spread, |item| self.loose[item.collider as usize]);
        }
    }

    fn search(&mut self, step: Step<'_>) {
        let (colliders, renewed) = (&step.model.colliders, &self.renewed);
        step.spread.each(self.blocks.par_iter_mut().enumerate(), 1, |(index, block)| {
            block.found.clear();
            let slots = index * BLOCK..colliders.len().min((index + 1) * BLOCK);
            for slot in slots.filter(|&slot| renewed[slot] && colliders[slot].kind != FREE) {
                let collider = &colliders[slot];
                let mut found = |other_slot: u32| {
                    let other = &colliders[other_slot as usize];
                    // Two renewed colliders find each other; one of them reports it.
                    let mine = !renewed[other_slot as usize] || (other_slot as usize) < slot;
                    if mine && collider.may_touch(other) {
                        block.found.push(key(slot as u32, collider, other_slot, other));
                    }
                };
                self.tree.query(&self.loose[slot], &mut found);
                if collider.kind != STATIC {
                    step.model.statics.query(&self.loose[slot], &mut found);
                }
            }
        });
        self.found.clear();
        self.blocks.iter().for_each(|block| self.found.extend_from_slice(&block.found));
        match step.spread {
            Spread::Serial => self.found.sort_unstable(),
            Spread::Parallel => self.found.par_sort_unstable(),
        }
    }

    /// Replaces the candidates of the renewed colliders.
    fn merge(&mut self, spread: Spread) {
        spread.each(self.blocks.par_iter_mut().enumerate(), 4, |(index, block)| {
            block.candidates.retain(|&key| !self.renewed[key as u32 as usize] && !self.renewed[(key >> 32) as usize]);
            let start = |block: usize| self.found.partition_point(|&key| key < pair_key(0, (block * BLOCK) as u32));
            merge_sorted(&mut block.candidates, &self.found[start(index)..start(index + 1)], |&key| key);
        });
    }

    pub fn bytes(&self) -> u64 {
        let blocks: u64 = self.blocks.iter().map(|block| bytes_of(&block.candidates) + bytes_of(&block.found)).sum();
        let by_collider = bytes_of(&self.bounds) + bytes_of(&self.loose) + bytes_of(&self.renewed);
        blocks + by_collider + self.tree.bytes() + bytes_of(&self.found)
    }
}

/// The smaller collider is side `b`, so that no collider has more pairs on that side than fit around it.
fn key(slot: u32, collider: &Collider, other_slot: u32, other: &Collider) -> u64 {
    let smaller = collider.size < other.size || (collider.size == other.size && slot > other_slot);
    if smaller { pair_key(other_slot, slot) } else { pair_key(slot, other_slot) }
}

/// Merges sorted `new` into sorted `list`, from the back, so that it needs no second list.
pub fn merge_sorted<T: Copy>(list: &mut Vec<T>, new: &[T], key: impl Fn(&T) -> u64) {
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
