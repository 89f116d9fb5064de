//! The serde forms of the shapes that have shared data. Reading one goes through its constructor, and so its checks.

use super::{Compound, Heightfield, Hull, Paint, Part, Shape, TriangleMesh};
use crate::{Error, Result};
use glam::{Vec2, Vec3};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HullForm {
    vertices: Vec<Vec3>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MeshForm {
    vertices: Vec<Vec3>,
    triangles: Vec<[u32; 3]>,
    #[serde(default)]
    scale: Option<Vec3>,
    #[serde(default)]
    paint: Paint,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeightfieldForm {
    samples: [usize; 2],
    size: Vec2,
    heights: Vec<f32>,
    #[serde(default)]
    paint: Paint,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CompoundForm {
    parts: Vec<Part>,
}

fn checked(paint: Paint, shape: Shape) -> Result<Arc<Paint>> {
    if paint != Paint::default() {
        paint.check(&shape)?;
        paint.palette.iter().try_for_each(crate::Material::validate)?;
    }
    Ok(Arc::new(paint))
}

impl From<Hull> for HullForm {
    fn from(hull: Hull) -> Self {
        Self { vertices: hull.vertices().into() }
    }
}

impl TryFrom<HullForm> for Hull {
    type Error = Error;

    fn try_from(form: HullForm) -> Result<Self> {
        Self::new(form.vertices)
    }
}

impl From<TriangleMesh> for MeshForm {
    fn from(mesh: TriangleMesh) -> Self {
        let (vertices, scale) = (mesh.unscaled().vertices().into(), mesh.is_scaled().then_some(mesh.data.scale));
        Self { vertices, triangles: mesh.triangles().into(), scale, paint: Paint::clone(&mesh.paint) }
    }
}

impl TryFrom<MeshForm> for TriangleMesh {
    type Error = Error;

    fn try_from(form: MeshForm) -> Result<Self> {
        let mesh = Self::new(form.vertices, form.triangles)?;
        let mesh = form.scale.map_or(Ok(mesh.clone()), |scale| mesh.at_scale(scale))?;
        Ok(Self { paint: checked(form.paint, mesh.clone().into())?, ..mesh })
    }
}

impl From<Heightfield> for HeightfieldForm {
    fn from(field: Heightfield) -> Self {
        let (heights, paint) = (field.heights().into(), Paint::clone(&field.paint));
        Self { samples: field.samples(), size: field.size(), heights, paint }
    }
}

impl TryFrom<HeightfieldForm> for Heightfield {
    type Error = Error;

    fn try_from(form: HeightfieldForm) -> Result<Self> {
        let field = Self::new(form.samples, form.size, form.heights)?;
        Ok(Self { paint: checked(form.paint, field.clone().into())?, ..field })
    }
}

impl From<Compound> for CompoundForm {
    fn from(compound: Compound) -> Self {
        Self { parts: compound.parts().into() }
    }
}

impl TryFrom<CompoundForm> for Compound {
    type Error = Error;

    fn try_from(form: CompoundForm) -> Result<Self> {
        Self::new(form.parts)
    }
}
