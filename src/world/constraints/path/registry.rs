//! The paths' descriptions, kept in sync with the model and with their joints.

use crate::state::{HUGE, LOCKED, PathJoint};
use crate::world::registry::Registry;
use crate::{Path, PathDesc, PathRotation};
use bytemuck::Zeroable;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

#[derive(Debug, Clone, Default)]
pub struct Paths {
    /// By the joint's slot.
    pub by_joint: BTreeMap<u32, PathEntry>,
    /// The lowest is used first, so that a restored world needs no list of them.
    pub free: BTreeSet<u32>,
    /// By address: each curve in `Model::path_nodes`. Holding it stops another from reusing that address.
    curves: HashMap<usize, StoredCurve>,
    /// The number of nodes in the curves that are in use.
    live_nodes: usize,
}

#[derive(Debug, Clone)]
pub struct PathEntry {
    pub slot: u32,
    /// With no `start`.
    pub desc: PathDesc,
}

#[derive(Debug, Clone)]
struct StoredCurve {
    path: Path,
    first_node: u32,
    users: usize,
}

pub fn address(path: &Path) -> usize {
    Arc::as_ptr(&path.0).addr()
}

impl Registry {
    /// Adds, changes or removes a joint's path. A new one must have a `start`. Returns whether that is a change.
    pub fn set_path(&mut self, joint: u32, desc: Option<PathDesc>) -> bool {
        let paths = &mut self.constraints.paths;
        if paths.by_joint.get(&joint).map(|entry| &entry.desc) == desc.as_ref() {
            return false;
        }
        let old = paths.by_joint.remove(&joint);
        match (&old, desc) {
            (Some(old), Some(desc)) => self.fill_path(old.slot, joint, desc),
            (None, Some(desc)) => {
                let slot = paths.free.pop_first().unwrap_or_else(|| {
                    self.model.constraints.paths.push(PathJoint::zeroed());
                    self.model.constraints.paths.len() as u32 - 1
                });
                self.fill_path(slot, joint, desc);
            }
            (Some(old), None) => {
                paths.free.insert(old.slot);
                self.write_path(old.slot, PathJoint::zeroed());
            }
            (None, None) => {}
        }
        old.into_iter().for_each(|old| self.release_curve(&old.desc.path));
        true
    }

    pub fn fill_path(&mut self, slot: u32, joint: u32, mut desc: PathDesc) {
        if let Some(start) = desc.start.take() {
            let generation = self.constraints.next_generation();
            self.write_path(slot, PathJoint { start, generation, ..PathJoint::zeroed() });
        }
        let (paths, nodes) = (&mut self.constraints.paths, &mut self.model.path_nodes);
        let stored = paths.curves.entry(address(&desc.path)).or_insert_with(|| {
            let first_node = nodes.len() as u32;
            nodes.extend_from_slice(&desc.path.0.nodes);
            self.changes.path_nodes = Some(self.changes.path_nodes.unwrap_or(first_node));
            StoredCurve { path: desc.path.clone(), first_node, users: 0 }
        });
        paths.live_nodes += if stored.users == 0 { desc.path.0.nodes.len() } else { 0 };
        stored.users += 1;
        paths.by_joint.insert(joint, PathEntry { slot, desc });
        self.update_path(joint);
    }

    /// Writes the record of a joint's path, if it has one, from the joint as it is now.
    pub fn update_path(&mut self, joint: u32) {
        let Some(PathEntry { slot, desc }) = self.constraints.paths.by_joint.get(&joint) else { return };
        let (own, old) = (&self.model.constraints.joints[joint as usize], self.model.constraints.paths[*slot as usize]);
        let [a, b] =
            self.constraints.joints.entries[joint as usize].as_ref().map(|it| it.desc.frames).unwrap_or_default();
        let angles = match desc.rotation {
            PathRotation::Free => 0b000,
            PathRotation::Tangent => 0b110,
            PathRotation::Locked => 0b111,
        };
        let locks = (0b110 | angles << 4) << LOCKED;
        let path = PathJoint {
            anchor_a: a.position,
            body_a: own.body_a,
            anchor_b: b.position,
            body_b: own.body_b,
            frame_a: a.rotation,
            frame_b: b.rotation,
            joint,
            first_node: self.constraints.paths.curves[&address(&desc.path)].first_node,
            nodes: desc.path.0.nodes.len() as u32,
            is_closed: desc.path.is_closed().into(),
            locks,
            speed: desc.speed,
            max_force: desc.max_force.min(HUGE),
            // What voids the joint's cached forces, such as another mass, voids the path's too. So do other locks.
            revision: old.revision.wrapping_add(((locks, own.revision) != (old.locks, old.joint_revision)).into()),
            joint_revision: own.revision,
            ..old
        };
        self.write_path(*slot, path);
    }

    /// Counts off a curve's user. Once most nodes are unused, it moves the others to the front.
    fn release_curve(&mut self, path: &Path) {
        let (paths, nodes) = (&mut self.constraints.paths, &mut self.model.path_nodes);
        if let Some(stored) = paths.curves.get_mut(&address(path)) {
            stored.users -= 1;
            paths.live_nodes -= if stored.users == 0 { path.0.nodes.len() } else { 0 };
        }
        if nodes.len() <= 2 * paths.live_nodes {
            return;
        }
        nodes.clear();
        paths.curves.retain(|_, stored| stored.users > 0);
        for stored in paths.curves.values_mut() {
            stored.first_node = nodes.len() as u32;
            nodes.extend_from_slice(&stored.path.0.nodes);
        }
        self.changes.path_nodes = Some(0);
        paths.by_joint.keys().copied().collect::<Vec<_>>().into_iter().for_each(|joint| self.update_path(joint));
    }

    fn write_path(&mut self, slot: u32, path: PathJoint) {
        if std::mem::replace(&mut self.model.constraints.paths[slot as usize], path) != path {
            self.changes.constraints.paths.push(slot);
        }
    }
}
