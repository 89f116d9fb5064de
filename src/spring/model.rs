//! The host-side state of a set of rigs. A back end reads its tables, and picks up the changed entries.

use super::plan::{Link, Plan};
use super::records::*;
use super::table::{IndexSet, Table};
use super::{Mount, RigDesc, RigHandle, Transform};
use crate::state::NONE;
use crate::{Error, Result};
use bytemuck::Zeroable;
use glam::{UVec4, Vec3};
use std::{ops::Range, sync::Arc};

#[derive(Debug, Clone)]
pub struct Rig {
    /// The description, as it was added.
    pub desc: Arc<RigDesc>,
    /// The rig's ranges in the model's tables. In `nodes`, the real nodes come before the hidden ones.
    pub nodes: Range<u32>,
    pub strands: Range<u32>,
    pub lists: Range<u32>,
    pub obstacles: Range<u32>,
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub levels: u32,
    pub bones: usize,
    /// One per real node. Their indices are relative to the rig's first node.
    pub links: Vec<Link>,
    /// Each collider's mount, and its solid's kind while it is enabled.
    pub mounts: Vec<(Mount, u32)>,
    /// The root's motion, to be posted at the next update.
    pub motion: RootMotion,
}

#[derive(Debug, Clone, Default)]
pub struct Model {
    pub origin: crate::handle::Origin,
    pub nodes: Table<Node>,
    /// `inputs` and `given` are indexed like `nodes`. `given` holds the poses for the next update.
    pub inputs: Table<Input>,
    pub given: Vec<Local>,
    pub strands: Table<Strand>,
    /// The strands' collider lists. Each entry has an obstacle index in `x`; uploads work in 16-byte quads.
    pub lists: Table<UVec4>,
    pub obstacles: Table<Obstacle>,
    /// `motions`, `rigs` and `generations` are indexed by a handle's slot.
    pub motions: Table<RootMotion>,
    pub rigs: Vec<Option<Rig>>,
    pub generations: Vec<u32>,
    /// `touched`: the nodes given a pose since the last update. `moving`: the nodes whose two input poses differ.
    pub touched: IndexSet,
    pub moving: IndexSet,
}

impl Rig {
    pub fn real(&self) -> Range<u32> {
        self.nodes.start..self.motion.root
    }

    /// The index of a real node's virtual start.
    pub fn start_of(&self, node: usize) -> Option<u32> {
        Some(self.links[node].start).filter(|&start| start != NONE).map(|start| self.nodes.start + start)
    }
}

impl Model {
    pub fn insert(&mut self, desc: &RigDesc, plan: &Plan) -> RigHandle {
        let (slot, base) = (self.motions.next_range(1).start, self.nodes.next_range(plan.nodes.len()).start);
        let moved = |node: u32| if node == NONE { NONE } else { base + node };
        let nodes = self.nodes.insert(plan.nodes.iter().map(|&node| Node {
            parent: moved(node.parent),
            next: moved(node.next),
            center: moved(node.center),
            rig: slot,
            ..node
        }));
        self.inputs.insert(plan.locals.iter().map(|&now| Input { before: now, now }));
        self.given.resize(self.nodes.len(), Local::zeroed());
        self.given[base as usize..nodes.end as usize].copy_from_slice(&plan.locals);
        let obstacles = self.obstacles.insert(plan.obstacles.iter().zip(&desc.colliders).map(|(old, collider)| {
            let kind = if matches!(collider.mount, Mount::Body(_)) { 0 } else { old.solid.kind };
            Obstacle { solid: Solid { kind, ..old.solid }, node: base + old.node, rig: slot, ..*old }
        }));
        let lists = self.lists.insert(plan.lists.iter().map(|&collider| UVec4::splat(obstacles.start + collider)));
        let strand = |old: &Strand| Strand { first: base + old.first, list: lists.start + old.list, ..*old };
        let strands = self.strands.insert(plan.strands.iter().map(strand));
        let motion = RootMotion::new(base + desc.nodes.len() as u32, true);
        self.motions.insert([motion].into_iter());
        self.rigs.resize(self.motions.len(), None);
        self.generations.resize(self.motions.len(), 0);
        self.rigs[slot as usize] = Some(Rig {
            desc: Arc::new(desc.clone()),
            nodes,
            strands,
            lists,
            obstacles,
            levels: plan.levels,
            bones: plan.transforms.iter().filter(|node| node.swings()).count(),
            links: plan.links.clone(),
            mounts: desc.colliders.iter().zip(&plan.obstacles).map(|(c, old)| (c.mount, old.solid.kind)).collect(),
            motion,
        });
        RigHandle { slot, generation: self.generations[slot as usize], origin: self.origin }
    }

    /// Removes a rig, and returns the slots that its nodes had.
    pub fn remove(&mut self, handle: RigHandle) -> Result<Range<u32>> {
        let slot = handle.slot as usize;
        self.get(handle)?;
        let Rig { nodes, strands, lists, obstacles, .. } = self.rigs[slot].take().ok_or(Error::StaleRig(handle))?;
        self.generations[slot] = handle.generation.wrapping_add(1);
        self.touched.forget(&nodes);
        self.moving.forget(&nodes);
        self.nodes.remove(nodes.clone());
        self.inputs.remove(nodes.clone());
        self.strands.remove(strands);
        self.lists.remove(lists);
        self.obstacles.remove(obstacles);
        self.motions.remove(handle.slot..handle.slot + 1);
        Ok(nodes)
    }

    pub fn get(&self, handle: RigHandle) -> Result<&Rig> {
        let slot = handle.slot as usize;
        let rig = self
            .rigs
            .get(slot)
            .filter(|_| self.generations[slot] == handle.generation && self.origin.fits(handle.origin));
        rig.and_then(Option::as_ref).ok_or(Error::StaleRig(handle))
    }

    pub fn get_mut(&mut self, handle: RigHandle) -> Result<&mut Rig> {
        self.get(handle)?;
        self.rigs[handle.slot as usize].as_mut().ok_or(Error::StaleRig(handle))
    }

    pub fn handles(&self) -> impl Iterator<Item = RigHandle> {
        let slots = (0..).zip(&self.generations).zip(&self.rigs);
        slots.filter_map(|((slot, &generation), rig)| {
            rig.as_ref().map(|_| RigHandle { slot, generation, origin: self.origin })
        })
    }

    pub fn give(&mut self, node: u32, local: Local) {
        if self.given[node as usize] != local {
            self.given[node as usize] = local;
            self.touched.mark(node);
        }
    }

    /// A real node's animated pose, as if it had no virtual start.
    pub fn pose(&self, rig: &Rig, node: usize) -> Transform {
        let mut pose = self.given[rig.nodes.start as usize + node].pose();
        pose.translation += rig.start_of(node).map_or(Vec3::ZERO, |start| self.given[start as usize].translation);
        pose
    }

    /// A real node's parent, as if it had no virtual start. It may be the root.
    pub fn parent(&self, rig: &Rig, node: usize) -> usize {
        (self.nodes.at(rig.start_of(node).unwrap_or(rig.nodes.start + node as u32)).parent - rig.nodes.start) as usize
    }

    /// The indices of a real node's own bone and of its virtual start's bone.
    pub fn bones_at(&self, rig: &Rig, node: usize) -> [Option<u32>; 2] {
        [Some(rig.nodes.start + node as u32).filter(|&own| self.nodes.at(own).is_bone()), rig.start_of(node)]
    }

    pub fn set_pose(&mut self, handle: RigHandle, node: usize, mut pose: Transform) -> Result<()> {
        let rig = self.get(handle)?;
        let (base, steers) = (rig.nodes.start, rig.links[node].steers);
        if let Some(start) = rig.start_of(node) {
            let local = self.given[start as usize];
            pose.translation -= local.translation;
            self.give(start, Local { tail: pose.translation, ..local });
        }
        self.give(base + node as u32, Local::new(pose, self.given[base as usize + node].tail));
        if steers != NONE {
            let rig = self.get(handle)?;
            let (mut tail, mut below) = (Vec3::ZERO, rig.links[steers as usize].aim as usize);
            while below != steers as usize {
                (tail, below) = (self.pose(rig, below).affine().transform_point3(tail), self.parent(rig, below));
            }
            self.give(base + steers, Local { tail, ..self.given[(base + steers) as usize] });
        }
        Ok(())
    }

    /// Shifts the inputs by one update: `now` becomes `before`, and the given poses become `now`.
    pub fn advance(&mut self) {
        for &node in self.moving.list() {
            let input = self.inputs.edit(node);
            input.before = input.now;
        }
        self.moving.clear();
        for &node in self.touched.list() {
            let (input, now) = (self.inputs.edit(node), self.given[node as usize]);
            input.now = now;
            // A rig that starts from rest has no previous pose to interpolate from.
            if self.rigs[self.nodes.at(node).rig as usize].as_ref().is_some_and(|rig| rig.motion.resets != 0) {
                input.before = now;
            } else {
                self.moving.mark(node);
            }
        }
        self.touched.clear();
    }

    /// Copies each rig's root motion to the table, and starts the next one. `unstepped` is the fraction of the root's
    /// travel after the last step. It is `None` for a pass that takes no input, which leaves a reset pending.
    pub fn post_motions(&mut self, steps: bool, unstepped: Option<f32>) {
        for (slot, rig) in (0..).zip(&mut self.rigs) {
            let Some(Rig { motion, .. }) = rig else { continue };
            if motion.resets != 0 {
                *motion = RootMotion::new(motion.root, true);
            }
            if self.motions.at(slot) != motion {
                *self.motions.edit(slot) = *motion;
            }
            let Some(unstepped) = unstepped else { continue };
            if steps || motion.resets != 0 {
                *motion = RootMotion::new(motion.root, false);
            }
            let root = self.inputs.at(motion.root);
            motion.lag += (root.now.translation - root.before.translation) * unstepped;
        }
    }

    /// Clears the dirty sets, once the back end has read them.
    pub fn clear_changes(&mut self) {
        let Self { nodes, inputs, strands, lists, obstacles, motions, .. } = self;
        [&mut nodes.changed, &mut inputs.changed, &mut strands.changed].into_iter().for_each(IndexSet::clear);
        [&mut lists.changed, &mut obstacles.changed, &mut motions.changed].into_iter().for_each(IndexSet::clear);
    }

    pub fn bytes(&self) -> u64 {
        let Self { nodes, inputs, given, strands, lists, obstacles, .. } = self;
        let tables = nodes.bytes() + inputs.bytes() + strands.bytes() + lists.bytes() + obstacles.bytes();
        tables + crate::memory::bytes_of(given)
    }
}
