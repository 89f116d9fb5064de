//! The moving colliders of one state, in a tree.

use crate::geometry::bvh::Bvh;
use crate::parallel::Parallel;
use crate::state::{Bounds, Model, Pose, Velocity};
use bytemuck::Zeroable;

/// A tree keeps its shape for this many states, as a refit takes a fraction of a rebuild. Then its bodies have mixed.
const REFITS: u32 = 15;

#[derive(Clone, Default)]
pub struct Index {
    /// The steps that lie behind the poses.
    pub step: u64,
    /// By slot. Only those of the bodies in the tree mean anything.
    pub poses: Vec<Pose>,
    pub tree: Bvh,
    /// The colliders in the tree, in rising order.
    members: Vec<u32>,
    /// By slot. They are worked out in that order, as the tree's would miss the cache at every collider.
    boxes: Vec<Bounds>,
    refits: u32,
}

impl Index {
    /// Moves on to another state, with the moving bodies that have a pose in it.
    ///
    /// It uses no other thread: it runs under a lock, which a task that rayon gave the waiting thread might want.
    pub fn renew(&mut self, model: &Model, step: u64, pose_of: impl Fn(u32) -> Option<Pose>) {
        let Self { poses, boxes, tree, .. } = self;
        poses.resize(model.bodies.len(), Pose::IDENTITY);
        boxes.resize(model.colliders.len(), Bounds::zeroed());
        let mut members = Vec::with_capacity(self.members.len());
        for slot in model.moving_colliders.iter() {
            let collider = &model.colliders[slot as usize];
            if let Some(pose) = pose_of(collider.body) {
                poses[collider.body as usize] = pose;
                boxes[slot as usize] = collider.swept_bounds(slot, &pose, &Velocity::ZERO, 0.0);
                members.push(slot);
            }
        }
        let bounds = |slot: u32| boxes[slot as usize];
        self.refits = if members == self.members && self.refits < REFITS {
            tree.refit(Parallel::Serial, |old| bounds(old.collider));
            self.refits + 1
        } else {
            tree.rebuild(Parallel::Serial, members.iter().copied().map(bounds));
            0
        };
        (self.step, self.members) = (step, members);
    }
}
