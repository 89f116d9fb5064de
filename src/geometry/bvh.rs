//! A bounding volume hierarchy (BVH) with eight children per node.
//!
//! The tree is complete, so it needs no pointers. The box at *place* `p` (lane `p % 8` of node `p / 8`) bounds the
//! eight boxes of node `p + 1`, except in a leaf, where it is a collider's AABB.

use super::Bounds;
#[cfg(any(feature = "gpu", test))]
use crate::constants::NONE;
use crate::memory::bytes_of;
use crate::parallel::Parallel;
use glam::{Vec3, Vec4};
use rayon::prelude::*;
use std::ops::Range;

pub const WIDTH: usize = 8;
/// Nodes per parallel task: fewer would cost more to hand over than to compute.
const GRAIN: usize = 32;

/// Eight AABBs in SIMD layout: by axis, in two groups of four.
#[derive(Debug, Clone, Copy)]
struct Node {
    low: [[Vec4; 2]; 3],
    high: [[Vec4; 2]; 3],
}

#[derive(Debug, Clone, Default)]
pub struct Bvh {
    nodes: Vec<Node>,
    /// For each box, the bounds of its items' travel. Empty if none travels.
    travels: Vec<Node>,
    first_leaf: usize,
    /// The colliders' AABBs, in leaf order.
    items: Vec<Bounds>,
}

/// Four AABBs in SIMD layout, by axis.
pub struct Boxes {
    pub low: [Vec4; 3],
    pub high: [Vec4; 3],
}

/// The geometry of a BVH query, such as a ray or a point.
pub trait Probe {
    /// A lower bound on the distance to anything in each box. Infinite for a box that is missed or empty.
    fn distances(&self, boxes: &Boxes) -> Vec4;
}

/// Calls `visit` with each lane whose distance is within the limit, nearest first. A visit may lower the limit.
pub fn nearest_first<const N: usize>(distances: [f32; N], limit: &mut f32, mut visit: impl FnMut(usize, &mut f32)) {
    let (mut order, mut count) = ([0; N], 0);
    for lane in (0..N).filter(|&lane| distances[lane] <= *limit) {
        let mut place = count;
        while place > 0 && distances[order[place - 1]] > distances[lane] {
            order[place] = order[place - 1];
            place -= 1;
        }
        (order[place], count) = (lane, count + 1);
    }
    for &lane in &order[..count] {
        if distances[lane] <= *limit {
            visit(lane, limit);
        }
    }
}

impl Node {
    const EMPTY: Self = Self { low: [[Vec4::MAX; 2]; 3], high: [[Vec4::MIN; 2]; 3] };

    fn of(boxes: impl Iterator<Item = (Vec3, Vec3)>) -> Self {
        let mut node = Self::EMPTY;
        for (lane, (low, high)) in boxes.enumerate() {
            for axis in 0..3 {
                node.low[axis][lane / 4][lane % 4] = low[axis];
                node.high[axis][lane / 4][lane % 4] = high[axis];
            }
        }
        node
    }

    fn union(&self) -> (Vec3, Vec3) {
        (self.low.map(|[a, b]| a.min(b).min_element()).into(), self.high.map(|[a, b]| a.max(b).max_element()).into())
    }

    /// A bit for each box that overlaps.
    fn hits(&self, low: &[Vec4; 3], high: &[Vec4; 3]) -> u32 {
        let on = |axis: usize, i: usize| self.low[axis][i].cmple(high[axis]) & low[axis].cmple(self.high[axis][i]);
        let group = |i: usize| (on(0, i) & on(1, i) & on(2, i)).bitmask();
        group(0) | group(1) << 4
    }

    /// The boxes, swept by their `travels` less that of a query.
    #[inline(always)]
    fn swept(mut self, travels: &Self, own: Vec3) -> Self {
        for (axis, i) in (0..3).flat_map(|axis| [(axis, 0), (axis, 1)]) {
            self.low[axis][i] += (travels.low[axis][i] - own[axis]).min(Vec4::ZERO);
            self.high[axis][i] += (travels.high[axis][i] - own[axis]).max(Vec4::ZERO);
        }
        self
    }
}

impl Bvh {
    pub fn rebuild(&mut self, parallel: Parallel<'_>, items: impl Iterator<Item = Bounds>) {
        self.items.clear();
        self.items.extend(items);
        let mut span = 1;
        self.first_leaf = 0;
        while span * WIDTH < self.items.len() {
            self.first_leaf += span;
            span *= WIDTH;
        }
        parallel.halve(&mut self.items, WIDTH * GRAIN, split, sort_spatially);
        self.nodes.clear();
        self.nodes.resize(self.first_leaf + self.items.len().div_ceil(WIDTH), Node::EMPTY);
        self.refit(parallel, |item| *item);
    }

    /// Updates every item's box and its ancestors, keeping the tree's topology. No item travels then.
    pub fn refit(&mut self, parallel: Parallel<'_>, renew: impl Fn(&Bounds) -> Bounds + Sync) {
        let leaves = self.nodes[self.first_leaf..].par_iter_mut().zip(self.items.par_chunks_mut(WIDTH));
        parallel.for_each(leaves, GRAIN, |(leaf, items)| {
            items.iter_mut().for_each(|item| *item = renew(item));
            *leaf = Node::of(items.iter().map(|item| (item.low, item.high)));
        });
        refit_above(parallel, &mut self.nodes, self.first_leaf);
        self.travels.clear();
    }

    /// Gives each collider a travel, along which the overlap queries sweep its box.
    pub fn set_travels(&mut self, parallel: Parallel<'_>, travel: impl Fn(u32) -> Vec3 + Sync) {
        self.travels.resize(self.nodes.len(), Node::EMPTY);
        let leaves = self.travels[self.first_leaf..].par_iter_mut().zip(self.items.par_chunks(WIDTH));
        parallel.for_each(leaves, GRAIN, |(leaf, items)| {
            *leaf = Node::of(items.iter().map(|item| travel(item.collider)).map(|own| (own, own)));
        });
        refit_above(parallel, &mut self.travels, self.first_leaf);
    }

    /// How many items it can hold without another level.
    pub fn capacity(&self) -> usize {
        ((WIDTH - 1) * self.first_leaf + 1) * WIDTH
    }

    /// Replaces the item at `index`, or adds one at the end, within the capacity. Lists the nodes that it changes.
    pub fn set(&mut self, index: usize, item: Bounds, changed: &mut Vec<u32>) {
        self.items.resize(self.items.len().max(index + 1), item);
        self.items[index] = item;
        self.nodes.resize(self.first_leaf + self.items.len().div_ceil(WIDTH), Node::EMPTY);
        self.refit_items(index..index + 1, changed);
    }

    /// Orders the items from `first` on spatially. Lists the nodes that it changes.
    pub fn sort_from(&mut self, first: usize, changed: &mut Vec<u32>) {
        sort_spatially(&mut self.items[first..]);
        self.refit_items(first..self.items.len(), changed);
    }

    fn refit_items(&mut self, items: Range<usize>, changed: &mut Vec<u32>) {
        let [mut first, mut last] = [items.start, items.end - 1].map(|item| self.first_leaf + item / WIDTH);
        loop {
            for node in first..=last {
                self.nodes[node] = match node.checked_sub(self.first_leaf) {
                    Some(leaf) => Node::of(self.items[leaf * WIDTH..].iter().take(WIDTH).map(|it| (it.low, it.high))),
                    None => Node::of(self.nodes[node * WIDTH + 1..].iter().take(WIDTH).map(Node::union)),
                };
                changed.push(node as u32);
            }
            if first == 0 {
                return;
            }
            (first, last) = ((first - 1) / WIDTH, (last - 1) / WIDTH);
        }
    }

    /// Calls `found` with each collider whose box overlaps `bounds`.
    pub fn query(&self, bounds: &Bounds, found: &mut impl FnMut(u32)) {
        self.query_moving(bounds, Vec3::ZERO, found);
    }

    /// The same for bounds that travel too. The travel that they share with a collider brings no overlap.
    pub fn query_moving(&self, bounds: &Bounds, travel: Vec3, found: &mut impl FnMut(u32)) {
        let wide = |corner: Vec3| corner.to_array().map(Vec4::splat);
        if self.items.is_empty() {
            return;
        }
        if self.travels.is_empty() {
            let (low, high) = (wide(bounds.low + travel.min(Vec3::ZERO)), wide(bounds.high + travel.max(Vec3::ZERO)));
            self.visit(0, &|node| self.nodes[node].hits(&low, &high), found);
        } else {
            let (low, high) = (wide(bounds.low), wide(bounds.high));
            self.visit(0, &|node| self.nodes[node].swept(&self.travels[node], travel).hits(&low, &high), found);
        }
    }

    fn visit(&self, node: usize, hits_in: &impl Fn(usize) -> u32, found: &mut impl FnMut(u32)) {
        let mut hits = hits_in(node);
        while hits != 0 {
            let lane = hits.trailing_zeros() as usize;
            hits &= hits - 1;
            match node.checked_sub(self.first_leaf) {
                Some(leaf) => found(self.items[leaf * WIDTH + lane].collider),
                None => self.visit(node * WIDTH + lane + 1, hits_in, found),
            }
        }
    }

    /// Calls `found` with each collider whose box is within the finite `limit`, nearest first. It may lower `limit`.
    pub fn probe(&self, probe: &impl Probe, limit: &mut f32, found: &mut impl FnMut(u32, &mut f32)) {
        if !self.items.is_empty() {
            self.descend(0, probe, limit, found);
        }
    }

    fn descend(&self, node: usize, probe: &impl Probe, limit: &mut f32, found: &mut impl FnMut(u32, &mut f32)) {
        let Node { low, high } = &self.nodes[node];
        let group = |i: usize| probe.distances(&Boxes { low: low.map(|side| side[i]), high: high.map(|side| side[i]) });
        let distances: [f32; WIDTH] = bytemuck::cast([group(0), group(1)]);
        nearest_first(distances, limit, |lane, limit| match node.checked_sub(self.first_leaf) {
            Some(leaf) => found(self.items[leaf * WIDTH + lane].collider, limit),
            None => self.descend(node * WIDTH + lane + 1, probe, limit, found),
        });
    }

    /// The box at each place, with `collider` set to `NONE` for inner and unused boxes. Never empty.
    #[cfg(any(feature = "gpu", test))]
    pub fn places(&self) -> Vec<Bounds> {
        self.places_of(0..self.node_count())
    }

    /// The same for some of the nodes.
    #[cfg(any(feature = "gpu", test))]
    pub fn places_of(&self, range: Range<usize>) -> Vec<Bounds> {
        let nodes = if self.nodes.is_empty() { &[Node::EMPTY] } else { &self.nodes[..] };
        let place = |place: usize| {
            let lane = |sides: [[Vec4; 2]; 3]| Vec3::from(sides.map(|side| side[place % WIDTH / 4][place % 4]));
            let item = place.checked_sub(self.first_leaf * WIDTH).and_then(|item| self.items.get(item));
            let node = &nodes[place / WIDTH];
            Bounds { low: lane(node.low), collider: item.map_or(NONE, |i| i.collider), high: lane(node.high), next: 0 }
        };
        (range.start * WIDTH..range.end * WIDTH).map(place).collect()
    }

    /// The length of [`places`](Self::places).
    pub fn place_count(&self) -> usize {
        self.node_count() * WIDTH
    }

    /// The number of nodes in [`places`](Self::places).
    pub fn node_count(&self) -> usize {
        self.nodes.len().max(1)
    }

    /// Renumbers the items in traversal order, and returns their old numbers in that order.
    pub fn renumber(&mut self) -> Vec<u32> {
        (0..).zip(&mut self.items).map(|(new, item)| std::mem::replace(&mut item.collider, new)).collect()
    }

    pub fn items(&self) -> &[Bounds] {
        &self.items
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.nodes) + bytes_of(&self.travels) + bytes_of(&self.items)
    }
}

/// Updates the nodes above the leaves.
fn refit_above(parallel: Parallel<'_>, nodes: &mut [Node], first_leaf: usize) {
    let mut start = first_leaf;
    while start > 0 {
        let (above, level) = nodes.split_at_mut(start);
        start /= WIDTH;
        parallel.for_each(above[start..].par_iter_mut().zip(level.par_chunks(WIDTH)), GRAIN, |(node, children)| {
            *node = Node::of(children.iter().map(Node::union));
        });
    }
}

/// Orders the boxes so that each aligned run of 8, 64, 512 and so on is spatially compact.
fn sort_spatially(items: &mut [Bounds]) {
    if items.len() > WIDTH {
        let half = items.len().next_power_of_two() / 2;
        split(items, half);
        items.chunks_mut(half).for_each(sort_spatially);
    }
}

/// Partitions the boxes at index `place`, along the axis on which their centres spread most.
fn split(items: &mut [Bounds], place: usize) {
    let middle = |item: &Bounds| item.low + item.high;
    let (low, high) = items.iter().map(middle).fold((Vec3::MAX, Vec3::MIN), |(l, h), m| (l.min(m), h.max(m)));
    let axis = (high - low).max_position();
    items.select_nth_unstable_by(place, |a, b| (a.low[axis] + a.high[axis]).total_cmp(&(b.low[axis] + b.high[axis])));
}
