//! The constraint graph (`links`): each dynamic body's constraints in ascending order, and its mass-splitting weights.
//! A *link* is one entry of a body's adjacency list.

use super::wake::Wake;
use crate::cpu::constraints::Constraints;
use crate::cpu::constraints::edge::{BodyRef, JointEdge};
use crate::cpu::{Step, fit};
use crate::cpu::{constraints::weld::Welds, narrow_phase::Contacts, solver::cache_tiles::CacheTiles};
use crate::memory::bytes_of;
use crate::simd::{LANES, Row, Wide, Wide3, gather, splat};
use crate::state::{NONE, SAMPLED_LINKS};
use fearless_simd::Simd;
use rayon::prelude::*;

/// Constraints per parallel task, enough to be worth handing to a worker.
const GRAIN: usize = 256;
/// The most tasks in the sort. Each reads every constraint's ends, so more tasks would only add reading.
const MAX_SORTERS: usize = 8;

#[derive(Default)]
pub struct Graph {
    /// The solver indices of each constraint's two bodies, with `NONE` for a body that is not dynamic.
    pub ends: Vec<[u32; 2]>,
    /// The mass-splitting weight of each end.
    weights: Vec<[f32; 2]>,
    /// The end of each body's links in `rows`, which is also the next body's start. Padded to whole batches.
    stops: Vec<u32>,
    /// For each link, its row in the solver's `body_impulses`.
    rows: Vec<u32>,
    /// The sum of each body's weights.
    pub shares: Vec<f32>,
    /// The index of the first joint edge. Contacts come before it.
    first_edge: usize,
    pub tiles: CacheTiles,
}

impl Graph {
    pub fn run(&mut self, step: Step<'_>, wake: &Wake, welds: &Welds, contacts: &Contacts, constraints: &Constraints) {
        let slots = wake.slots.len().next_multiple_of(LANES);
        // Each kind of constraint starts a new SIMD batch.
        self.first_edge = contacts.constraints(step).next_multiple_of(LANES);
        let padded = |edges: &[JointEdge]| edges.len().next_multiple_of(LANES);
        fit(&mut self.ends, self.first_edge + constraints.edges().map(padded).sum::<usize>());
        fit(&mut self.weights, self.ends.len());
        self.ends[contacts.constraints(step)..].fill([NONE; 2]);
        let mut first = self.first_edge;
        for edges in constraints.edges() {
            for (number, edge) in (first..).zip(edges) {
                (self.ends[number], self.weights[number]) = weigh(edge.refs, 1.0);
            }
            first += padded(edges);
        }
        fit(&mut self.stops, slots);
        fit(&mut self.shares, slots);
        let chunks = self.ends.par_chunks_mut(GRAIN).zip(self.weights.par_chunks_mut(GRAIN));
        step.parallel.for_each(chunks.enumerate(), 1, |(chunk, (ends, weights))| {
            let manifolds = contacts.starting_at(step, chunk * GRAIN);
            for ((ends, weights), (manifold, parts)) in ends.iter_mut().zip(weights).zip(manifolds) {
                (*ends, *weights) = weigh(welds.refs(step, wake, [manifold.body_a, manifold.body_b]), parts);
            }
        });

        // Joint edges are ordered by kind, so a world that has any is a single cache tile.
        let has_edges = self.ends.len() > self.first_edge;
        self.tiles.plan(if has_edges { &[] } else { &self.ends }, slots, step.parallel.threads());

        // A counting sort, in which each task takes a range of bodies.
        let span = slots.div_ceil(step.parallel.threads().min(MAX_SORTERS)).max(1);
        step.parallel.for_each(self.stops.par_chunks_mut(span).enumerate(), 1, |(task, counts)| {
            counts.fill(0);
            for &body in self.ends.as_flattened() {
                if let Some(count) = counts.get_mut((body as usize).wrapping_sub(task * span)) {
                    *count += 1;
                }
            }
        });
        let mut total = 0;
        for stop in &mut self.stops {
            total += std::mem::replace(stop, total);
        }
        fit(&mut self.rows, total as usize);
        let (mut rows, mut first) = (&mut self.rows[..], 0);
        let mut tasks = self.stops.chunks_mut(span).zip(self.shares.chunks_mut(span)).peekable();
        let mut sorters: [_; MAX_SORTERS] = std::array::from_fn(|_| {
            let (cursors, shares) = tasks.next()?;
            let end = tasks.peek().map_or(total, |(next, _)| next[0]);
            let rows = rows.split_off_mut(..(end - cursors[0]) as usize)?;
            first += span;
            Some(Sorter { first: first - span, cursors, shares, rows })
        });
        step.parallel.for_each(sorters[..slots.div_ceil(span)].par_iter_mut(), 1, |sorter| {
            sorter.iter_mut().for_each(|sorter| sorter.fill(&self.ends, &self.weights));
        });
    }

    pub fn count(&self, body: usize) -> usize {
        self.links(body).len()
    }

    /// A body's number of contacts, and its number of joint edges.
    pub fn counts(&self, body: usize) -> [u32; 2] {
        let rows = self.links(body);
        let contacts = rows.partition_point(|&row| constraint_of(row) < self.first_edge);
        [contacts, rows.len() - contacts].map(|count| count as u32)
    }

    /// Whether a body has a contact.
    pub fn touches(&self, body: usize) -> bool {
        self.links(body).first().is_some_and(|&row| constraint_of(row) < self.first_edge)
    }

    /// The contacts of the body on one side of a contact, and its side in each, among up to `SAMPLED_LINKS` evenly spaced
    /// links.
    pub fn contact_ends(&self, constraint: usize, side: usize) -> impl Iterator<Item = (usize, usize)> {
        let body = self.ends[constraint][side];
        let links = if body == NONE { &[] } else { self.links(body as usize) };
        let count = links.len().min(SAMPLED_LINKS as usize);
        let rows = (0..count).map(move |i| links[i * links.len() / count]);
        rows.map(|row| (constraint_of(row), row as usize / LANES % 2)).filter(|&(other, _)| other < self.first_edge)
    }

    /// Those of them that are between the same dynamic bodies as this contact.
    pub fn parallel_contacts(&self, constraint: usize) -> impl Iterator<Item = usize> {
        let [a, b] = self.ends[constraint];
        let others = self.contact_ends(constraint, usize::from(b != NONE)).map(|(other, _)| other);
        others.filter(move |&other| other != constraint && [[a, b], [b, a]].contains(&self.ends[other]))
    }

    /// Each of a body's constraints, with the body at its other end. That is `NONE` unless it is dynamic.
    pub fn neighbors(&self, body: usize) -> impl Iterator<Item = (usize, u32)> {
        self.links(body)
            .iter()
            .map(|&row| (constraint_of(row), self.ends[constraint_of(row)][1 - row as usize / LANES % 2]))
    }

    fn links(&self, body: usize) -> &[u32] {
        &self.rows[self.stops[body - 1] as usize..self.stops[body] as usize]
    }

    /// Sums the constraint impulses on each body of a batch, into one row per body.
    #[inline(always)]
    pub fn sum_rows<S: Simd>(&self, simd: S, batch: usize, body_impulses: &[Row]) -> [Row; LANES] {
        let mut sums = [Row::default(); LANES];
        let mut start = if batch == 0 { 0 } else { self.stops[batch * LANES - 1] as usize };
        for (row, &stop) in sums.iter_mut().zip(&self.stops[batch * LANES..][..LANES]) {
            let mut sum = splat(simd, 0.0);
            for &link in &self.rows[start..stop as usize] {
                sum += body_impulses[link as usize].get(simd);
            }
            row.set(sum);
            start = stop as usize;
        }
        sums
    }

    /// `sum_rows` transposed into a linear and an angular impulse, a weight and a tension, with one lane per body.
    #[inline(always)]
    pub fn sum<S: Simd>(&self, simd: S, batch: usize, body_impulses: &[Row]) -> ([Wide3<S>; 2], [Wide<S>; 2]) {
        let sums = self.sum_rows(simd, batch, body_impulses);
        let rows = sums.each_ref().map(Row::quads);
        let (linear, weight) = Wide3::split(gather(simd, &rows, 0));
        let (angular, tension) = Wide3::split(gather(simd, &rows, 1));
        ([linear, angular], [weight, tension])
    }

    pub fn bytes(&self) -> u64 {
        let by_body = bytes_of(&self.stops) + bytes_of(&self.shares);
        by_body + bytes_of(&self.ends) + bytes_of(&self.weights) + bytes_of(&self.rows)
    }
}

/// A constraint's ends and weights. The weights are split among the `parts` manifolds of a pair.
#[inline]
fn weigh(refs: [BodyRef; 2], parts: f32) -> ([u32; 2], [f32; 2]) {
    let both = (refs[0].inverse_mass + refs[1].inverse_mass) * parts;
    let (end, [a, b]) = (|end: BodyRef| if end.is_linked { end.index } else { NONE }, refs);
    ([end(a), end(b)], [a.inverse_mass / both, b.inverse_mass / both])
}

/// One task of the counting sort: writes the links of the bodies from `first` on, advancing each body's cursor.
struct Sorter<'a> {
    first: usize,
    cursors: &'a mut [u32],
    shares: &'a mut [f32],
    rows: &'a mut [u32],
}

impl Sorter<'_> {
    fn fill(&mut self, ends: &[[u32; 2]], weights: &[[f32; 2]]) {
        let base = self.cursors[0];
        self.shares.fill(0.0);
        for (constraint, ends) in ends.iter().enumerate() {
            for (side, &end) in ends.iter().enumerate() {
                let body = (end as usize).wrapping_sub(self.first);
                if let Some(cursor) = self.cursors.get_mut(body) {
                    self.rows[(*cursor - base) as usize] = impulse_row(constraint, side) as u32;
                    *cursor += 1;
                    self.shares[body] += weights[constraint][side];
                }
            }
        }
    }
}

fn constraint_of(row: u32) -> usize {
    row as usize / (2 * LANES) * LANES + row as usize % LANES
}

/// The row in `body_impulses` of one side of a constraint.
fn impulse_row(constraint: usize, side: usize) -> usize {
    (constraint / LANES * 2 + side) * LANES + constraint % LANES
}
