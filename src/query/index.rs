//! A BVH over the moving colliders of one world state.

use crate::geometry::bvh::Bvh;
use crate::parallel::Parallel;
use crate::state::{Bounds, Model, Pose};
use bytemuck::Zeroable;

/// The BVH is refitted this many times, which is much cheaper than a rebuild. By then its bodies have mixed.
const REFITS: u32 = 15;

#[derive(Clone, Default)]
pub struct Index {
    /// The number of steps taken to reach these poses.
    pub step: u64,
    /// Indexed by body slot. Only the poses of bodies in the BVH are valid.
    pub poses: Vec<Pose>,
    pub tree: Bvh,
    /// The collider slots in the BVH, sorted.
    members: Vec<u32>,
    /// AABBs by collider slot. They are computed in slot order, as BVH order would miss the cache at every collider.
    boxes: Vec<Bounds>,
    refits: u32,
}

impl Index {
    /// Updates the BVH to another state. It holds the moving bodies for which `pose_of` gives a pose.
    ///
    /// This is serial: it runs under a lock, and rayon could give the waiting thread a task that wants the same lock.
    pub fn renew(&mut self, model: &Model, step: u64, pose_of: impl Fn(u32) -> Option<Pose>) {
        let Self { poses, boxes, tree, .. } = self;
        poses.resize(model.bodies.len(), Pose::IDENTITY);
        boxes.resize(model.colliders.len(), Bounds::zeroed());
        let mut members = Vec::with_capacity(self.members.len());
        for slot in model.moving_colliders.iter() {
            let collider = &model.colliders[slot as usize];
            if let Some(pose) = pose_of(collider.body) {
                poses[collider.body as usize] = pose;
                boxes[slot as usize] = collider.bounds(slot, &pose);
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
