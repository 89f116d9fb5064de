//! Reads the file's list of shapes.

use super::{Family, Reader, refuse_old};
use crate::Result;
use crate::io::json::Json;
use crate::io::physics::description::{Geometry, Source};
use crate::io::report::quoted;
use glam::Vec3;

impl Reader<'_, '_> {
    /// The shape, or the reason why it is ignored.
    pub(super) fn shape(&mut self, json: &Json<'_>, family: Family, name: &str) -> Result<Result<Geometry, String>> {
        let kind = json.get("type")?.text()?;
        if kind != "mesh" {
            refuse_old(json, name, &["size", "radius", "height", "mesh", "hull", "isTrigger"])?;
        }
        let inner = json.get(kind)?;
        let amount = |key, default: f32| inner.get(key)?.maybe(Json::amount).map(|amount| amount.unwrap_or(default));
        let flag = |key| inner.get(key)?.maybe(Json::flag).map(|flag| flag.unwrap_or(false));
        let (geometry, fields): (_, &[_]) = match kind {
            "sphere" => {
                (Geometry::Round { has_caps: true, height: 0.0, radii: [amount("radius", 0.5)?; 2] }, &["radius"])
            }
            "box" => {
                let size = inner.get("size")?.maybe(|size| size.array(Json::amount))?;
                (Geometry::Box(size.map_or(Vec3::ONE, Vec3::from)), &["size"])
            }
            "capsule" | "cylinder" => {
                (round(&inner, family, kind == "capsule")?, &["height", "radius", "radiusTop", "radiusBottom"])
            }
            "plane" => {
                let size = [amount("sizeX", f32::INFINITY)?, amount("sizeZ", f32::INFINITY)?];
                (Geometry::Plane { size, double_sided: flag("doubleSided")? }, &["sizeX", "sizeZ", "doubleSided"])
            }
            "convex" | "trimesh" | "mesh" => {
                let count = self.document.root().get("meshes")?.count()?;
                let Some(mesh) = family.index(&inner.get("mesh")?, count, "meshes")? else {
                    return Ok(Err(self.leave_out(json, format!("the {kind} shape has no mesh"))));
                };
                let is_convex = kind == "convex" || flag("convexHull")?;
                (Geometry::Mesh { source: Source::Mesh(mesh), is_convex }, &["mesh", "convexHull"])
            }
            _ => return Ok(Err(self.leave_out(json, format!("the shape type {} is unknown", quoted(kind))))),
        };
        self.check_keys(json, &["type", kind])?;
        self.check_keys(&inner, fields)?;
        let is_empty = match geometry {
            Geometry::Box(size) => size.min_element() == 0.0,
            Geometry::Round { has_caps, height, radii } => radii == [0.0; 2] || (!has_caps && height == 0.0),
            Geometry::Plane { size, .. } => size.contains(&0.0),
            Geometry::Mesh { .. } => false,
        };
        Ok(if is_empty { Err(self.leave_out(json, format!("the {kind} has a size of zero"))) } else { Ok(geometry) })
    }

    fn leave_out(&mut self, json: &Json<'_>, reason: String) -> String {
        self.warn(json, &reason);
        reason
    }
}

fn round(json: &Json<'_>, family: Family, has_caps: bool) -> Result<Geometry> {
    let amount = |key| json.get(key)?.maybe(Json::amount);
    let (single, height) = (amount("radius")?, amount("height")?);
    let radius = single.unwrap_or(if family == Family::Khr { 0.25 } else { 0.5 });
    let height = match family {
        Family::Khr => height.unwrap_or(0.5),
        Family::Omi if !has_caps => height.unwrap_or(2.0),
        // With a single radius, as Godot writes it, the height includes the caps.
        Family::Omi if single.is_some() => (height.unwrap_or(2.0) - 2.0 * radius).max(0.0),
        Family::Omi => height.unwrap_or(1.0),
    };
    let radii = [amount("radiusBottom")?.unwrap_or(radius), amount("radiusTop")?.unwrap_or(radius)];
    Ok(Geometry::Round { has_caps, height, radii })
}
