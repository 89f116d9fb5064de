//! Keeps the BVH of the static colliders up to date, at a cost in proportion to the edits.
//!
//! An edited collider leaves an empty box behind, and joins the *tail* of the tree, where it stays if it moves again.
//! The tail is sorted from time to time, and the whole tree is rebuilt once a large part of it has changed.

use super::registry::Registry;
use crate::geometry::bvh::Bvh;
use crate::parallel::Parallel;
use crate::state::{Bounds, NONE, STATIC};
use glam::Vec3;
use std::collections::BTreeSet;

/// The tail is sorted after this many edits. Until then, a query may have to test each of them.
const EDITS_PER_SORT: usize = 256;
/// The tree is rebuilt once one item in this many is empty or in the tail.
const ITEMS_PER_CHANGE: usize = 4;

#[derive(Debug, Clone, Default)]
pub struct Statics {
    /// The colliders that have come, gone or changed since the last update, and the boxes among them.
    pub stale: BTreeSet<u32>,
    pub stale_boxes: BTreeSet<u32>,
    /// By collider slot: its item's index in the tree, or `NONE`.
    indices: Vec<u32>,
    /// The first item of the tail.
    tail: usize,
    /// The number of items that have been emptied or added since the rebuild, and of edits since the last sort.
    changed: usize,
    unsorted: usize,
}

impl Registry {
    /// Brings the BVH up to date with the stale colliders, and renews their seams.
    pub fn update_statics(&mut self) {
        if self.statics.stale.is_empty() {
            return;
        }
        let (stale, boxes) = (std::mem::take(&mut self.statics.stale), std::mem::take(&mut self.statics.stale_boxes));
        let mut tree = std::mem::take(&mut self.model.statics);
        self.statics.indices.resize(self.model.colliders.len(), NONE);
        let bounds_in = |tree: &Bvh, indices: &[u32]| -> Vec<_> {
            boxes.iter().filter_map(|&slot| tree.items().get(indices[slot as usize] as usize)).copied().collect()
        };
        let before = bounds_in(&tree, &self.statics.indices);
        let is_worn = (self.statics.changed + stale.len()) * ITEMS_PER_CHANGE > tree.len();
        if is_worn || tree.len() + stale.len() > tree.capacity() {
            tree.rebuild(
                Parallel::Serial,
                (0..self.model.colliders.len() as u32).filter_map(|it| self.static_bounds(it)),
            );
            self.changes.statics = (0..tree.node_count() as u32).collect();
            self.statics =
                Statics { indices: vec![NONE; self.model.colliders.len()], tail: tree.len(), ..Statics::default() };
            self.statics.index_from(&tree, 0);
        } else {
            stale.iter().for_each(|&slot| self.update_static(&mut tree, slot));
        }
        if self.statics.unsorted >= EDITS_PER_SORT {
            tree.sort_from(self.statics.tail, &mut self.changes.statics);
            self.statics.index_from(&tree, self.statics.tail);
        }
        let changed = [before, bounds_in(&tree, &self.statics.indices)].concat();
        self.model.statics = tree;
        self.update_static_seams(&changed);
    }

    fn update_static(&mut self, tree: &mut Bvh, slot: u32) {
        let (new, statics, nodes) = (self.static_bounds(slot), &mut self.statics, &mut self.changes.statics);
        let index = &mut statics.indices[slot as usize];
        if *index != NONE && (new.is_none() || (*index as usize) < statics.tail) {
            // A GPU tells a leaf by its collider, so the empty box keeps one.
            tree.set(*index as usize, Bounds { low: Vec3::MAX, collider: slot, high: Vec3::MIN, next: 0 }, nodes);
            (*index, statics.changed) = (NONE, statics.changed + 1);
        }
        if let Some(new) = new {
            statics.changed += usize::from(*index == NONE);
            (*index, statics.unsorted) = (tree.len().min(*index as usize) as u32, statics.unsorted + 1);
            tree.set(*index as usize, new, nodes);
        }
    }

    /// A collider's bounds, if it is static.
    pub fn static_bounds(&self, slot: u32) -> Option<Bounds> {
        let collider = &self.model.colliders[slot as usize];
        (collider.kind == STATIC).then(|| collider.static_bounds(slot, &self.fixed_pose(collider.body)))
    }
}

impl Statics {
    fn index_from(&mut self, tree: &Bvh, first: usize) {
        for (index, item) in (0..).zip(tree.items()).skip(first).filter(|(_, item)| item.low.x <= item.high.x) {
            self.indices[item.collider as usize] = index;
        }
        self.unsorted = 0;
    }
}
