//! Scaled copies of shapes.

use super::{Compound, Heightfield, Part, Shape};
use crate::{Error, Result};
use glam::{Mat3, Vec3, Vec3Swizzles};

/// Two factors count as equal, and a shear as none, within this fraction: the rounding of a part's rotation.
const ROUNDING: f32 = 1e-5;

impl Shape {
    /// The shape, stretched about its origin by a factor along each of its axes.
    ///
    /// A mesh's [decomposition](crate::TriangleMesh::decomposition) is computed once, and its hulls are scaled with it.
    /// All its scales share its triangles, also on a GPU. A heightfield's heights are copied. In a compound, a box that the
    /// scale shears becomes a hull.
    ///
    /// ```
    /// use tumble3d::Shape;
    /// assert_eq!(Shape::cylinder(1.0, 1.0).scaled([2.0, 5.0, 2.0]), Ok(Shape::cylinder(2.0, 5.0)));
    /// ```
    ///
    /// # Errors
    /// If a factor is not positive, if a size leaves its range, or if a round shape would not stay round.
    pub fn scaled(&self, scale: impl Into<Vec3>) -> Result<Self> {
        let scale = scale.into();
        if !scale.is_finite() || scale.min_element() <= 0.0 {
            return Err(Error::invalid("a shape's scale", scale, "finite and positive"));
        }
        let shape = self.transformed(Mat3::from_diagonal(scale))?;
        shape.validate().map(|()| shape)
    }

    fn transformed(&self, linear: Mat3) -> Result<Self> {
        let scale @ Vec3 { x, y, z } = Vec3::new(linear.x_axis.x, linear.y_axis.y, linear.z_axis.z);
        let tolerance = ROUNDING * scale.max_element();
        let is_straight = linear.abs_diff_eq(Mat3::from_diagonal(scale), tolerance);
        let is_round = is_straight && (x - z).abs() <= tolerance;
        let is_uniform = is_round && (x - y).abs() <= tolerance;
        Ok(match *self {
            Self::Sphere { radius } if is_uniform => Self::sphere(x * radius),
            Self::Capsule { radius, half_height } if is_uniform => Self::capsule(x * radius, y * half_height),
            Self::Cylinder { radius, half_height } if is_round => Self::cylinder(x * radius, y * half_height),
            Self::Cone { radius, half_height } if is_round => Self::cone(x * radius, y * half_height),
            Self::Cuboid { half_extents } if is_straight => Self::Cuboid { half_extents: scale * half_extents },
            Self::Cuboid { half_extents } => {
                let signs = |corner: u32| Vec3::from([1, 2, 4].map(|bit| if corner & bit == 0 { -1.0 } else { 1.0 }));
                Self::hull((0..8).map(|corner| linear * (signs(corner) * half_extents)))?
            }
            Self::Plane if is_straight => Self::Plane,
            Self::Hull(ref hull) => Self::hull(hull.vertices().iter().map(|&vertex| linear * vertex))?,
            Self::Heightfield(ref field) if is_straight => {
                let heights: Vec<_> = field.heights().iter().map(|height| y * height).collect();
                let scaled = Heightfield::new(field.samples(), scale.xz() * field.size(), heights)?;
                Heightfield { paint: field.paint.clone(), ..scaled }.into()
            }
            Self::Mesh(ref mesh) => mesh.transformed(linear)?.into(),
            Self::Compound(ref compound) => {
                let part = |Part { shape, position, rotation }: &Part| {
                    let axes = Mat3::from_quat(*rotation);
                    let own = if is_uniform { linear } else { axes.transpose() * linear * axes };
                    Ok(shape.transformed(own)?.at(linear * *position, *rotation))
                };
                Compound::new(compound.parts().iter().map(part).collect::<Result<Vec<_>>>()?)?.into()
            }
            _ => {
                let found = format!("{scale}{} for {self:?}", if is_straight { "" } else { " with a shear" });
                return Err(Error::invalid("a shape's scale", found, "one that keeps its form; use a hull or a mesh"));
            }
        })
    }
}
