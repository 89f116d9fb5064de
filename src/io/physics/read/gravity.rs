//! Reads OMI gravity: the document's, and a node's volume.

use super::{Lists, Reader};
use crate::io::json::Json;
use crate::io::physics::description::Geometry;
use crate::{ForceVolume, Result};
use glam::{Quat, Vec3};

impl<'a> Reader<'a, '_> {
    pub(super) fn gravity(&mut self, json: &Json<'a>) -> Result<Vec3> {
        self.check_keys(json, &["gravity", "direction"])?;
        let gravity = direction(json)? * json.get("gravity")?.number()?;
        crate::Settings::default().gravity(gravity).validate().map_err(|error| json.error(error))?;
        Ok(gravity)
    }

    /// The volume in its node's frame, before scaling. `None`, with a warning, if it cannot be simulated.
    pub(super) fn gravity_volume(
        &mut self,
        node: usize,
        json: &Json<'a>,
        lists: &Lists,
    ) -> Result<Option<ForceVolume>> {
        let kind = json.get("type")?.text()?;
        self.check_keys(json, &["type", "gravity", "priority", "replace", "stop", kind])?;
        let (own, strength) = (json.get(kind)?, json.get("gravity")?.number()?);
        let pull_distance = own.get("unitDistance")?.maybe(Json::amount)?.unwrap_or(0.0);
        let pulled = |pull_half_extents| ForceVolume {
            pull: strength,
            pull_distance,
            pull_half_extents,
            ..ForceVolume::default()
        };
        let volume = match kind {
            "directional" => Some(ForceVolume { gravity: direction(&own)? * strength, ..ForceVolume::default() }),
            "point" => Some(pulled(Vec3::ZERO)),
            "line" => match own.get("points")?.each(Json::number)?[..] {
                [a, b, c, d, e, f] => {
                    let (start, end) = (Vec3::new(a, b, c), Vec3::new(d, e, f));
                    let pull_rotation = Quat::from_rotation_arc(Vec3::Y, (end - start).normalize_or(Vec3::Y));
                    let line = pulled(Vec3::Y * (0.5 * start.distance(end)));
                    Some(ForceVolume { pull_center: start.midpoint(end), pull_rotation, ..line })
                }
                _ => None,
            },
            "shaped" => match lists.shapes[own.get("shape")?.index(lists.shapes.len(), "shapes")?] {
                Ok(Geometry::Box(size)) => Some(pulled(0.5 * size.abs())),
                Ok(Geometry::Round { has_caps: true, height, .. }) if pull_distance == 0.0 => {
                    Some(pulled(Vec3::Y * (0.5 * height)))
                }
                _ => None,
            },
            _ => None,
        };
        let Some(volume) = volume else {
            let label = self.document.label(node);
            self.warn(
                json,
                format_args!(
                    "the gravity volume of {label} is not simulated, as its {kind:?} gravity is not supported"
                ),
            );
            return Ok(None);
        };
        if json.get("replace")?.maybe(Json::flag)? == Some(true) {
            let label = self.document.label(node);
            self.warn(
                json,
                format_args!(
                    "the gravity volume of {label} adds to those of higher priority, as \"replace\" is not supported"
                ),
            );
        }
        let priority = json.get("priority")?.maybe(Json::number)?.unwrap_or(0.0) as i32;
        let mut volume = volume.priority(priority).overrides(json.get("stop")?.maybe(Json::flag)?.unwrap_or(false));
        volume.validate().map_err(|error| json.error(error))?;
        Ok(Some(volume))
    }
}

fn direction(json: &Json<'_>) -> Result<Vec3> {
    Ok(json.get("direction")?.maybe(Json::vector)?.unwrap_or(Vec3::NEG_Y).normalize_or_zero())
}
