//! Compound shapes.

use super::{Shape, at_most};
use crate::portable::PortableQuat;
use crate::{Error, Result, limits};
use glam::{Quat, Vec3};
use std::sync::Arc;

/// A child shape of a [`Compound`] with its local pose, from [`Shape::at`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct Part {
    /// The child's geometry.
    pub shape: Shape,
    /// The child's origin in the compound's frame, m.
    #[cfg_attr(feature = "serde", serde(default))]
    pub position: Vec3,
    /// The child's orientation in the compound's frame.
    #[cfg_attr(feature = "serde", serde(default))]
    pub rotation: Quat,
}

/// Several shapes in one collider, with one material, filter and set of events. Clones share the data.
///
/// ```
/// use tumble3d::{Shape, glam::Quat};
/// # fn main() -> tumble3d::Result<()> {
/// let mallet = Shape::compound([
///     Shape::cylinder(0.02, 0.2).at([0.0, 0.0, 0.0], Quat::IDENTITY),
///     Shape::cuboid(0.08, 0.04, 0.04).at([0.0, 0.24, 0.0], Quat::IDENTITY),
/// ])?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "super::forms::CompoundForm", try_from = "super::forms::CompoundForm")
)]
pub struct Compound(Arc<[Part]>);

impl Compound {
    /// Creates a compound. Nested compounds are flattened. Where parts overlap, the mass of both counts.
    pub fn new(parts: impl IntoIterator<Item = Part>) -> Result<Self> {
        const COUNT: &str = "a compound's part count";
        let mut parts = at_most(COUNT, limits::MAX_PARTS, parts)?;
        for part in &mut parts {
            part.shape.validate()?;
            part.rotation = limits::unit_rotation("a part's rotation", part.rotation)?;
        }
        let flat = parts.iter().flat_map(|part| match &part.shape {
            Shape::Compound(inner) => inner.parts().iter().map(|inner| part.compose(inner)).collect(),
            _ => vec![part.clone()],
        });
        let parts = at_most(COUNT, limits::MAX_PARTS, flat)?;
        parts.iter().try_for_each(|part| limits::within("a part's position", part.position, *limits::SIZE.end()))?;
        if parts.is_empty() {
            return Err(Error::invalid(COUNT, 0, "at least 1"));
        }
        Ok(Self(parts.into()))
    }

    /// The parts, none of which is a compound.
    pub fn parts(&self) -> &[Part] {
        &self.0
    }
}

impl Part {
    /// Transforms `inner`, a child of this part, into this part's parent frame.
    fn compose(&self, inner: &Self) -> Self {
        let position = self.position + self.rotation.rotate(inner.position);
        Self { shape: inner.shape.clone(), position, rotation: (self.rotation * inner.rotation).normalized() }
    }

    /// Calls `found` with each piece that the back ends see: never a compound, and always convex on a dynamic body.
    pub(crate) fn pieces(self, dynamic: bool, found: &mut impl FnMut(Self)) -> Result<()> {
        let compound = match &self.shape {
            Shape::Compound(compound) => compound.clone(),
            Shape::Mesh(mesh) if dynamic => mesh.decomposition()?,
            Shape::Plane | Shape::Heightfield(_) if dynamic => {
                let name = if self.shape == Shape::Plane { "a plane" } else { "a heightfield" };
                let expected = "a solid; make the body static or kinematic";
                return Err(Error::invalid("a dynamic body's shape", name, expected));
            }
            _ => {
                found(self);
                return Ok(());
            }
        };
        compound.parts().iter().try_for_each(|part| self.compose(part).pieces(dynamic, found))
    }
}
