//! The narrow phase (`contacts`): updates each pair's persistent manifolds. The GPU version is
//! `shaders/narrow_phase/candidates.wgsl`, `contacts.wgsl` and `collide.wgsl`.
//!
//! A pair has one manifold, or one per triangle that it touches. A pair with no active body keeps them unchanged.

pub mod manifold;
mod mid_step;
mod seams;
pub mod shapes;
pub mod side;

use super::broad_phase::{Pairs, merge_sorted};
use super::{Step, events, fit};
use crate::memory::bytes_of;
use crate::simd::prefetch_all;
use crate::state::{slots::WORD, *};
use crate::{Error, Result, limits};
use manifold::Pair;
use rayon::prelude::*;
use side::Side;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The number of collider slots whose manifolds share a list. One task updates a list in place, with no copy or lock.
pub const BLOCK: usize = WORD;

/// How many constraints ahead a manifold is prefetched, once they are out of order.
const PREFETCH: usize = 16;

#[derive(Default)]
pub struct Contacts {
    /// Only the blocks that have ever had a candidate, in ascending order.
    pub blocks: Vec<Block>,
    /// By refinement.
    pub orders: [Order; REFINEMENTS],
}

/// The numbering of a group's constraints.
#[derive(Default)]
pub struct Order {
    /// For each constraint, the position of its block, and its index in that block's list.
    pub places: Vec<[u32; 2]>,
    /// The constraints' numbers, in the order of the blocks. Empty unless they are sorted by island.
    pub numbers: Vec<u32>,
}

#[derive(Default)]
pub struct Block {
    index: usize,
    /// The manifolds whose side `b` is in this block, sorted by key and part.
    pub manifolds: Vec<Manifold>,
    /// By refinement.
    pub solved: [Solved; REFINEMENTS],
    /// Wake requests: the islands that an active body touches, or has stopped touching.
    pub requests: Vec<u32>,
    pub raw_events: Vec<RawEvent>,
    /// A manifold was added or removed.
    pub changed: bool,
    /// Some manifold may be strained, or be about to.
    pub has_strain: bool,
    /// The event flags of the manifolds that this step has stored so far.
    pub event_flags: u32,
    /// The frame of some manifold turns in this step.
    pub turns: bool,
    /// No pair had a body that was active in this step or the last.
    pub quiet: bool,
    added: Vec<Manifold>,
    /// Manifolds that were dropped after their begin event was written.
    ended: Vec<Manifold>,
    pairs: usize,
}

/// A block's contact constraints in one group.
#[derive(Default)]
pub struct Solved {
    /// Each is a manifold's index, and the number of manifolds in its pair.
    pub list: Vec<(u32, f32)>,
    /// The number of constraints in all earlier blocks.
    pub first: usize,
    /// The largest difference of the solver indices of two bodies that touch.
    pub span: u32,
    pub hidden_depth: bool,
}

impl Contacts {
    /// Starts again from these manifolds. Every block stays, since the broad phase may have candidates for it.
    pub fn replace(&mut self, manifolds: &[Manifold]) {
        for block in &mut self.blocks {
            *block = Block { index: block.index, manifolds: std::mem::take(&mut block.manifolds), ..Block::default() };
            block.manifolds.clear();
        }
        for manifolds in manifolds.chunk_by(|x, y| x.b as usize / BLOCK == y.b as usize / BLOCK) {
            let block = self.block(manifolds[0].b as usize / BLOCK);
            block.manifolds.extend_from_slice(manifolds);
            block.has_strain = manifolds.iter().any(Manifold::is_strained);
        }
        self.orders = Default::default();
    }

    /// The block with this index, which is added if it is missing.
    fn block(&mut self, index: usize) -> &mut Block {
        match self.blocks.binary_search_by_key(&index, |block| block.index) {
            Ok(place) => &mut self.blocks[place],
            Err(place) => self.blocks.insert_mut(place, Block { index, ..Block::default() }),
        }
    }

    pub fn run(&mut self, step: Step<'_>, motion: &Motion, pairs: &Pairs) -> Result<()> {
        pairs.grown_blocks().for_each(|index| _ = self.block(index));
        self.check_touching(step, motion, pairs)?;
        step.parallel.for_each(self.blocks.par_iter_mut(), 1, |block| block.update(step, motion, pairs));
        Ok(())
    }

    /// Where too many pairs may touch, counts them before any manifold is stored. A pair with triangles counts as one.
    fn check_touching(&self, step: Step<'_>, motion: &Motion, pairs: &Pairs) -> Result<()> {
        let (limit, count) = (limits::max_touching(step.model.colliders.len()), AtomicUsize::new(0));
        if pairs.candidate_count() <= limit {
            return Ok(());
        }
        let touches = |&&key: &&u64| {
            let [a, b] = [key as u32, (key >> 32) as u32].map(|slot| Side::new(slot, step.model, motion));
            pairs.is_pair(key)
                && (has_triangles(a.collider.shape) || Pair::new(a, b, &step).build(None, 0, None).is_some())
        };
        step.parallel.for_each(self.blocks.par_iter(), 1, |block| {
            if count.load(Relaxed) <= limit {
                count.fetch_add(pairs.candidates(block.index).iter().filter(touches).take(limit + 1).count(), Relaxed);
            }
        });
        if count.into_inner() > limit { Err(Error::TooManyPairs { limit }) } else { Ok(()) }
    }

    /// Numbers a group's constraints in the order of the blocks, once each has listed them.
    pub fn number(&mut self, step: Step<'_>) {
        let Order { places, numbers } = &mut self.orders[step.refinement as usize];
        fit(places, self.blocks.iter().map(|block| block.solved(step).list.len()).sum());
        numbers.clear();
        let mut first = 0;
        for (position, block) in (0..).zip(&mut self.blocks) {
            let solved = &mut block.solved[step.refinement as usize];
            (0..).zip(&mut places[first..][..solved.list.len()]).for_each(|(entry, place)| *place = [position, entry]);
            (solved.first, first) = (first, first + solved.list.len());
        }
    }

    /// Each constraint's manifold from constraint `first` on, with the number of manifolds in its pair.
    ///
    /// A pair's manifolds share one weight, or a body on many triangles would be soft against everything else.
    pub fn starting_at(&self, step: Step<'_>, first: usize) -> impl Iterator<Item = (&Manifold, f32)> + use<'_> {
        let refinement = step.refinement as usize;
        let Order { places, numbers } = &self.orders[refinement];
        (first..places.len()).map(move |constraint| {
            if constraint + PREFETCH < numbers.len() {
                prefetch_all(self.at(refinement, places[constraint + PREFETCH]).0);
            }
            self.at(refinement, places[constraint])
        })
    }

    #[inline(always)]
    fn at(&self, refinement: usize, [block, entry]: [u32; 2]) -> (&Manifold, f32) {
        let block = &self.blocks[block as usize];
        let (index, parts) = block.solved[refinement].list[entry as usize];
        (&block.manifolds[index as usize], parts)
    }

    pub fn manifold(&self, step: Step<'_>, constraint: usize) -> &Manifold {
        self.at(step.refinement as usize, self.orders[step.refinement as usize].places[constraint]).0
    }

    /// The cap on a constraint's normal force, N.
    pub fn max_force(&self, step: Step<'_>, constraint: usize) -> f32 {
        let [block, entry] = self.orders[step.refinement as usize].places[constraint];
        let block = &self.blocks[block as usize];
        let index = block.solved[step.refinement as usize].list[entry as usize].0 as usize;
        let (all, own) = (&block.manifolds, &block.manifolds[index]);
        let is_of_pair = |other: &&Manifold| other.key() == own.key();
        let before = all[..index].iter().rev().take_while(is_of_pair).count();
        own.max_force(
            &all[index - before..index + all[index..].iter().take_while(is_of_pair).count()],
            step.settings.time_step,
        )
    }

    pub fn constraints(&self, step: Step<'_>) -> usize {
        self.orders[step.refinement as usize].places.len()
    }

    pub fn manifolds(&self) -> impl Iterator<Item = &Manifold> {
        self.blocks.iter().flat_map(|block| &block.manifolds)
    }

    pub fn manifold_count(&self) -> usize {
        self.blocks.iter().map(|block| block.manifolds.len()).sum()
    }

    pub fn pair_count(&self) -> usize {
        self.blocks.iter().map(|block| block.pairs).sum()
    }

    pub fn bytes(&self) -> u64 {
        let solved: u64 = self.blocks.iter().flat_map(|block| &block.solved).map(|it| bytes_of(&it.list)).sum();
        let orders: u64 = self.orders.iter().map(|order| bytes_of(&order.places) + bytes_of(&order.numbers)).sum();
        solved
            + orders
            + self.blocks.iter().map(|block| bytes_of(&block.manifolds) + bytes_of(&block.added)).sum::<u64>()
    }
}

/// A pass over a block's manifolds that compacts the surviving ones to the front.
struct Compactor<'a> {
    block: &'a mut Block,
    step: Step<'a>,
    motion: &'a Motion,
    read: usize,
    kept: usize,
}

impl Block {
    pub fn solved(&self, step: Step<'_>) -> &Solved {
        &self.solved[step.refinement as usize]
    }

    fn update(&mut self, step: Step<'_>, motion: &Motion, pairs: &Pairs) {
        let sides = |key: u64| [key as u32, (key >> 32) as u32];
        let is_recent = |&key: &u64| sides(key).into_iter().any(|slot| pairs.is_recent(slot));
        let candidates = pairs.candidates(self.index);
        let quiet = !candidates.iter().any(is_recent);
        (self.changed, self.turns) = (false, false);
        if std::mem::replace(&mut self.quiet, quiet) && quiet && !pairs.was_pruned(step, self.index) {
            return;
        }

        self.pairs = 0;
        let mut pass = Compactor { block: self, step, motion, read: 0, kept: 0 };
        for &key in candidates {
            if !pairs.is_pair(key) {
                continue;
            }
            let [a, b] = sides(key);
            pass.block.pairs += 1;
            pass.drop_before((key, 0));
            if is_recent(&key) {
                pass.visit(key, Pair::new(Side::new(a, step.model, motion), Side::new(b, step.model, motion), &step));
            } else {
                while pass.next().is_some_and(|old| old.key() == key) {
                    pass.keep();
                }
            }
        }
        pass.drop_before((u64::MAX, 0));
        let kept = pass.kept;

        self.changed = kept != self.manifolds.len() || !self.added.is_empty();
        self.manifolds.truncate(kept);
        if self.manifolds.capacity() == 0 {
            // The first step adds every manifold at once. Take that list, since no later step needs its capacity.
            self.manifolds = std::mem::take(&mut self.added);
            self.manifolds.shrink_to_fit();
        }
        merge_sorted(&mut self.manifolds, &self.added, |manifold| (manifold.key(), manifold.part));
        self.added.clear();
        events::end_events(step.model, motion, &self.ended, &self.manifolds, &mut self.raw_events);
        self.ended.clear();
    }
}

impl Compactor<'_> {
    fn next(&self) -> Option<&Manifold> {
        self.block.manifolds.get(self.read)
    }

    #[inline(always)]
    fn keep(&mut self) {
        if self.kept != self.read {
            self.block.manifolds[self.kept] = self.block.manifolds[self.read];
        }
        (self.read, self.kept) = (self.read + 1, self.kept + 1);
    }

    #[inline(always)]
    fn drop_before(&mut self, end: (u64, u32)) {
        while let Some(old) = self.block.manifolds.get(self.read).filter(|old| (old.key(), old.part) < end) {
            self.block.requests.extend(wake_request(self.step, self.motion, old));
            if old.state & BEGIN_REPORTED != 0 {
                self.block.ended.push(*old);
            }
            self.read += 1;
        }
    }

    #[inline(always)]
    fn visit(&mut self, key: u64, pair: Pair<'_>) {
        let (a, b) = (pair.a, pair.b);
        let old = self.next().filter(|old| old.key() == key && old.is_of(a.collider, b.collider));
        let begun = old.map_or(0, |old| old.state & BEGIN_REPORTED);
        let matched = old.is_some_and(|old| old.is_current(a.collider, b.collider));
        let active = a.velocity.rest == self.step.stamp || b.velocity.rest == self.step.stamp;
        if !has_triangles(a.collider.shape) {
            let build = |old: Option<&Manifold>| pair.build(None, 0, old);
            return self.visit_part(&pair, build, (key, 0), begun, matched, active);
        }
        let approach = pair.approach();
        pair.parts(&approach, &mut |part| {
            self.drop_before((key, part));
            self.visit_part(&pair, |old| pair.build(Some(&approach), part, old), (key, part), begun, matched, active);
        });
    }

    #[inline(always)]
    fn visit_part(
        &mut self,
        pair: &Pair<'_>,
        build: impl Fn(Option<&Manifold>) -> Option<Manifold>,
        (key, part): (u64, u32),
        begun: u32,
        matched: bool,
        active: bool,
    ) {
        let Block { manifolds, added, requests, turns, has_strain, .. } = &mut *self.block;
        let old = manifolds.get_mut(self.read).filter(|old| matched && old.key() == key && old.part == part);
        let stays = old.is_some();
        let build = |old: Option<&Manifold>| build(old).filter(|new| !pair.passes(new, stays));
        let manifold = match old {
            Some(_) if !active => return self.keep(),
            None if !active => return,
            Some(old) => (pair.keep(old) || build(Some(old)).map(|new| *old = new).is_some()).then_some(old),
            None => build(None).map(|new| added.push_mut(new)),
        };
        let Some(manifold) = manifold else { return };
        pair.combine_materials(self.step.model, manifold, begun);
        *turns |= manifold.state & TURNS != 0;
        *has_strain |= self.step.landing_refinement(manifold, self.motion) > 0;
        if pair.a.velocity.rest.max(pair.b.velocity.rest) >= ASLEEP {
            requests.extend(wake_request(self.step, self.motion, manifold));
        }
        if stays {
            self.keep();
        }
    }
}

/// The sleeping island that a manifold connects to an active body, if any.
fn wake_request(step: Step<'_>, motion: &Motion, manifold: &Manifold) -> Option<u32> {
    let [a, b] = [manifold.body_a, manifold.body_b].map(|body| motion.velocities[body as usize].rest);
    a.max(b).checked_sub(ASLEEP).filter(|_| a.min(b) == step.stamp && manifold.state & SENSOR == 0)
}
