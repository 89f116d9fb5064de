//! Reading transforms, inputs and counts.

use super::records::inverse_or_zero;
use super::{BoneTransform, Engine, RigDesc, RigHandle, Springs, Transform, Tuning, check};
use crate::Result;
use glam::{Affine3A, Quat};
use std::ops::Range;

/// A swing whose half angle is this or less, in radians, counts as none: `f32` matrices resolve nothing finer.
const ROUNDING: f32 = 1e-6;

/// Statistics of a set of [`Springs`].
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct SpringStats {
    /// The number of rigs.
    pub rigs: usize,
    /// The number of nodes that are spring bones.
    pub bones: usize,
    /// The number of steps started.
    pub steps: u64,
    /// The memory in use, on the host and on the device.
    pub bytes: u64,
    /// The number of compute dispatches in the last update. Zero on the CPU.
    pub dispatches: u32,
    /// The bytes that the last update sent to the device.
    pub bytes_uploaded: u64,
}

/// # Reading results
///
/// Results come from the last update; a rig that has had none is at rest. On a GPU the first read after an update waits
/// for it, and copies back every rig's transforms.
impl Springs {
    /// A rig's nodes in world space, in the order of its description.
    pub fn transforms(&self, rig: RigHandle) -> Result<&[BoneTransform]> {
        let slots = self.slots(rig)?;
        Ok(&self.all_transforms()?[slots.start as usize..slots.end as usize])
    }

    /// The contents of the transform buffer: every rig's nodes at their [`slots`](Self::slots), with zeros between.
    pub fn all_transforms(&self) -> Result<&[BoneTransform]> {
        match &self.engine {
            Engine::Cpu(cpu) => Ok(&cpu.transforms),
            #[cfg(feature = "gpu")]
            Engine::Gpu(gpu) => gpu.transforms(self.output.as_ref()),
        }
    }

    /// A node's pose in its parent's frame, with its swing, for an animation system of your own.
    ///
    /// Only a bone's rotation differs from the animated pose, and the translation of a joint with a virtual start.
    pub fn swung_pose(&self, handle: RigHandle, node: usize) -> Result<Transform> {
        let (rig, transforms) = (self.model.get(handle)?, self.transforms(handle)?);
        check::index("the node", node, transforms.len())?;
        let shown = |index: u32| self.model.inputs.at(index).at(self.shown.input).pose();
        let (mut pose, [own, start]) = (shown(rig.nodes.start + node as u32), self.model.bones_at(rig, node));
        let parent = transforms.get(self.model.parent(rig, node));
        let parent = parent.map_or_else(|| shown(rig.motion.root).affine(), BoneTransform::affine);
        let (into_parent, world) = (inverse_or_zero(&parent).matrix3, transforms[node].affine());
        if start.is_some() {
            pose.translation = (into_parent * (world.translation - parent.translation)).into();
        }
        let rotation = into_parent * world.matrix3 * inverse_or_zero(&Affine3A::from_scale(pose.scale)).matrix3;
        // A node with zero scale has no rotation to recover.
        if own.or(start).is_some() && (rotation.determinant() - 1.0).abs() < 0.01 {
            let [x, y, z] = [rotation.x_axis, rotation.y_axis, rotation.z_axis].map(|axis| axis.normalize().into());
            let swung = Quat::from_rotation_axes(x, y, z).normalize();
            if (swung * pose.rotation.inverse()).xyz().length() > ROUNDING {
                pose.rotation = swung;
            }
        }
        Ok(pose)
    }

    /// A hash of every node's transform, bit for bit. Equal runs give equal hashes.
    pub fn state_hash(&self) -> Result<u64> {
        Ok(crate::state::hash(bytemuck::cast_slice(self.all_transforms()?).iter().copied()))
    }

    /// Blocks until every update so far has finished.
    pub fn wait(&self) -> Result<()> {
        #[cfg(feature = "gpu")]
        if let Some(output) = self.output.as_ref().filter(|_| self.backend.is_gpu()) {
            return output.wait();
        }
        Ok(())
    }
}

/// # Reading without waiting
impl Springs {
    /// Every rig's handle. Until a rig is removed, they come in the order in which they were added.
    pub fn rigs(&self) -> impl Iterator<Item = RigHandle> {
        self.model.handles()
    }

    /// Whether a handle refers to a rig of this set.
    pub fn contains(&self, rig: RigHandle) -> bool {
        self.model.get(rig).is_ok()
    }

    /// A rig's description, as it was added.
    pub fn description(&self, rig: RigHandle) -> Result<&RigDesc> {
        Ok(&self.model.get(rig)?.desc)
    }

    /// The slots of a rig's nodes in the buffer, in order. They never change.
    pub fn slots(&self, rig: RigHandle) -> Result<Range<u32>> {
        Ok(self.model.get(rig)?.real())
    }

    /// The root's pose as it was last given, with the model scale.
    pub fn root(&self, rig: RigHandle) -> Result<Transform> {
        Ok(self.model.given[self.model.get(rig)?.motion.root as usize].pose())
    }

    /// A node's animated pose, as it was last given.
    pub fn pose(&self, rig: RigHandle, node: usize) -> Result<Transform> {
        let rig = self.model.get(rig)?;
        check::index("the node", node, rig.links.len()).map(|()| self.model.pose(rig, node))
    }

    /// The node and the tuning of each of a rig's bones.
    pub fn tunings(&self, rig: RigHandle) -> Result<impl Iterator<Item = (usize, Tuning)>> {
        let rig = self.model.get(rig)?;
        Ok((0..rig.links.len()).filter_map(|node| {
            let [own, start] = self.model.bones_at(rig, node);
            Some((node, self.model.nodes.at(own.or(start)?).tuning()))
        }))
    }

    /// Counts of rigs, bones, steps and memory.
    pub fn stats(&self) -> SpringStats {
        let rigs = || self.model.rigs.iter().flatten();
        let mut stats = SpringStats {
            rigs: rigs().count(),
            bones: rigs().map(|rig| rig.bones).sum(),
            steps: self.steps,
            bytes: self.model.bytes(),
            ..SpringStats::default()
        };
        match &self.engine {
            Engine::Cpu(cpu) => stats.bytes += cpu.bytes(),
            #[cfg(feature = "gpu")]
            Engine::Gpu(gpu) => (stats.bytes, stats.dispatches) = (stats.bytes + gpu.bytes(), gpu.dispatches),
        }
        #[cfg(feature = "gpu")]
        if let Some(output) = &self.output {
            (stats.bytes, stats.bytes_uploaded) = (stats.bytes + output.buffer.size(), output.uploaded);
        }
        stats
    }
}
