//! The transforms of all nodes at one moment.

use super::transform::{Frame, signs};
use super::{Document, Transform};
use glam::{Mat4, Quat};

/// The transforms of all of a file's nodes, by index.
#[derive(Debug, Clone, PartialEq)]
pub struct Pose {
    pub(crate) locals: Vec<Transform>,
    pub(crate) worlds: Vec<Mat4>,
}

impl Pose {
    /// Each node's transform relative to its parent, in the file's units. An unmoved node has the file's own values.
    ///
    /// A body that rotates under a non-uniformly scaled parent would need a shear, so only its [`worlds`](Self::worlds)
    /// entry is exact.
    pub fn locals(&self) -> &[Transform] {
        &self.locals
    }

    /// Each node's world transform.
    pub fn worlds(&self) -> &[Mat4] {
        &self.worlds
    }

    pub(crate) fn new(document: &Document, locals: Vec<Transform>) -> Self {
        let mut pose = Self { worlds: vec![Mat4::IDENTITY; locals.len()], locals };
        pose.propagate(document, |_, _| None);
        pose
    }

    /// Computes the world transforms, parents first. `moved` sees each one and may return a replacement, to which the
    /// node's local translation and rotation are then fitted.
    pub(crate) fn propagate(&mut self, document: &Document, mut moved: impl FnMut(usize, Mat4) -> Option<Mat4>) {
        for &node in document.order() {
            let above = document.nodes()[node].parent.map_or(Mat4::IDENTITY, |parent| self.worlds[parent]);
            self.worlds[node] = above * self.local_matrix(document, node);
            let Some(world) = moved(node, self.worlds[node]) else { continue };
            self.worlds[node] = world;
            let (matrix, local) = ((above.as_dmat4().inverse() * world.as_dmat4()).as_mat4(), &mut self.locals[node]);
            // Under a parent with zero scale, no local transform fits.
            if matrix.is_finite() {
                local.translation = matrix.w_axis.truncate();
                local.rotation = Frame::rotation_in(matrix, signs(local.scale));
            }
        }
    }

    pub(crate) fn local_matrix(&self, document: &Document, node: usize) -> Mat4 {
        let (rest, local) = (&document.nodes()[node], self.locals[node]);
        if local == rest.local { rest.matrix } else { local.matrix() }
    }

    pub(crate) fn frames(&self, document: &Document) -> Vec<Frame> {
        let mut rotations = vec![Quat::IDENTITY; self.locals.len()];
        for &node in document.order() {
            let (parent, local) = (document.nodes()[node].parent, self.locals[node].rotation);
            rotations[node] = parent.map_or(local, |parent| (rotations[parent] * local).normalize());
        }
        self.worlds.iter().zip(rotations).map(|(&world, rotation)| Frame::new(world, rotation)).collect()
    }
}
