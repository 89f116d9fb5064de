//! A *surface* is a heightfield or a mesh. The GPU version is `shaders/narrow_phase/shapes/surface.wgsl`.
//!
//! Points are relative to the centre of the surface's AABB. A triangle's internal index is its *part*, and a search
//! finds parts in ascending order.

use super::kind::HOLE;
use super::{Heightfield, Shape, TriangleMesh};
use crate::geometry::{Bounds, bvh::Probe, probes::Scaled};
use crate::{Error, Material, Result};
use glam::Vec3;

#[derive(Clone, Copy)]
pub(crate) enum Surface<'a> {
    Heightfield(&'a Heightfield),
    Mesh(&'a TriangleMesh),
}

/// Per-triangle materials and holes.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub(crate) struct Paint {
    pub palette: Vec<Material>,
    /// One mark per triangle, in the user's order: zero for the collider's material, a palette index plus one, or
    /// `HOLE`. Empty if all are zero.
    pub marks: Vec<u8>,
}

impl Paint {
    pub fn mark(&self, triangle: u32) -> u32 {
        self.marks.get(triangle as usize).copied().unwrap_or(0).into()
    }

    pub fn material(&self, triangle: u32) -> Option<&Material> {
        self.palette.get((self.mark(triangle) as usize).checked_sub(1)?)
    }

    /// Checks that these materials and holes are valid for a shape.
    pub fn check(&self, shape: &Shape) -> Result<()> {
        let (triangles, has_holes) = match shape {
            Shape::Heightfield(field) => (field.triangle_count(), true),
            Shape::Mesh(mesh) => (mesh.triangles().len(), false),
            _ => return Err(Error::invalid("a shape with materials", "of another kind", "a heightfield or a mesh")),
        };
        let is_known = |&mark: &u8| usize::from(mark) <= self.palette.len() || (has_holes && u32::from(mark) == HOLE);
        if self.palette.len() < HOLE as usize && self.marks.len() == triangles && self.marks.iter().all(is_known) {
            return Ok(());
        }
        Err(Error::invalid("a surface's choice of materials", "out of range", "one of at most 254 for each triangle"))
    }

    /// A copy with new materials and the same holes.
    pub fn with(&self, triangles: usize, palette: &[Material], choices: &[u8]) -> Result<Self> {
        if palette.len() >= HOLE as usize {
            return Err(Error::invalid("the number of materials", palette.len(), format!("at most {}", HOLE - 1)));
        }
        palette.iter().try_for_each(Material::validate)?;
        if choices.len() != triangles {
            let expected = format!("{triangles}, one for each triangle");
            return Err(Error::invalid("the number of choices of material", choices.len(), expected));
        }
        if let Some(bad) = choices.iter().position(|&choice| usize::from(choice) >= palette.len()) {
            let (value, expected) = (format!("{} (triangle {bad})", choices[bad]), format!("under {}", palette.len()));
            return Err(Error::invalid("a triangle's material", value, expected));
        }
        let mark = |(triangle, choice): (u32, &u8)| if self.mark(triangle) == HOLE { HOLE as u8 } else { choice + 1 };
        Ok(Self { palette: palette.to_vec(), marks: (0..).zip(choices).map(mark).collect() })
    }
}

impl<'a> Surface<'a> {
    pub fn middle(self) -> Vec3 {
        match self {
            Self::Heightfield(field) => field.grid.middle,
            Self::Mesh(mesh) => mesh.data.middle(),
        }
    }

    pub fn paint(self) -> &'a Paint {
        match self {
            Self::Heightfield(field) => &field.paint,
            Self::Mesh(mesh) => &mesh.paint,
        }
    }

    /// Calls `found` with each part whose AABB overlaps the box from `low` to `high`.
    pub fn search(self, low: Vec3, high: Vec3, found: &mut impl FnMut(u32)) {
        match self {
            Self::Heightfield(field) => field.search(low, high, found),
            Self::Mesh(mesh) => {
                let (low, high) = (low / mesh.data.scale, high / mesh.data.scale);
                mesh.soup().tree.query(&Bounds { low, collider: 0, high, next: 0 }, found)
            }
        }
    }

    /// Calls `found` with each part whose AABB may be within `limit` (finite). It may lower the limit.
    pub fn probe(self, probe: &impl Probe, limit: &mut f32, found: &mut impl FnMut(u32, &mut f32)) {
        match self {
            Self::Heightfield(field) => field.probe(probe, limit, found),
            Self::Mesh(mesh) => mesh.soup().tree.probe(&Scaled(probe, mesh.data.scale), limit, found),
        }
    }

    /// A triangle's corners. A heightfield's are anticlockwise from above.
    #[inline]
    pub fn corners(self, part: u32) -> [Vec3; 3] {
        match self {
            Self::Heightfield(field) => field.corners(part),
            Self::Mesh(mesh) => {
                let [a, b, c] = mesh.soup().parts[part as usize].corners;
                [mesh.data.point(a), mesh.data.point(b), mesh.data.point(c)]
            }
        }
    }

    /// The far corner of the neighbour across the edge that starts at corner `edge`, if there is exactly one neighbour.
    pub fn beyond(self, part: u32, edge: usize) -> Option<Vec3> {
        match self {
            Self::Heightfield(field) => field.beyond(part, edge),
            Self::Mesh(mesh) => mesh.data.beyond(part, edge),
        }
    }

    /// The user's triangle index for a part.
    pub fn triangle(self, part: u32) -> u32 {
        match self {
            Self::Heightfield(_) => part,
            Self::Mesh(mesh) => mesh.soup().parts[part as usize].triangle,
        }
    }

    pub fn material(self, part: u32) -> Option<&'a Material> {
        self.paint().material(self.triangle(part))
    }
}
