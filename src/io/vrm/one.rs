//! `VRMC_springBone` 1.0, with `VRMC_springBone_extended_collider`.

use super::{Reader, is_unset, radius, tuning};
use crate::Result;
use crate::io::json::Json;
use crate::spring::{ChainDesc, Collider, Virtual};
use glam::Vec3;
use std::collections::HashMap;

const DEFAULT_DRAG: f32 = 0.5;

fn is_version_one(extension: &Json<'_>) -> Result<bool> {
    let version = extension.get("specVersion")?;
    Ok(!version.exists() || matches!(version.text(), Ok("1.0" | "1.0-beta")) || version.uint() == Ok(1))
}

fn shape(json: &Json<'_>, is_extended: bool) -> Result<Collider> {
    let kinds = if is_extended { &["sphere", "capsule", "plane"][..] } else { &["sphere", "capsule"] };
    let kind = kinds.iter().find(|kind| json.has(kind));
    let kind = *kind.ok_or_else(|| json.error(format_args!("it must have a {}", kinds.join(" or a "))))?;
    let json = json.get(kind)?;
    let vector = |key: &str, default: Vec3| json.get(key)?.maybe(Json::vector).map(|given| given.unwrap_or(default));
    let offset = vector("offset", Vec3::ZERO)?;
    let round = match kind {
        "sphere" => Collider::sphere(offset, radius(&json, "radius")?),
        "capsule" => Collider::capsule(offset, vector("tail", Vec3::ZERO)?, radius(&json, "radius")?),
        _ => return Ok(Collider::plane(offset, vector("normal", Vec3::Z)?)),
    };
    Ok(if is_extended && json.get("inside")?.maybe(Json::flag)? == Some(true) { round.inside() } else { round })
}

impl<'a> Reader<'a> {
    pub(super) fn read_one(&mut self, extension: &Json<'a>) -> Result<()> {
        if !is_version_one(extension)? {
            return Err(extension.get("specVersion")?.expected("\"1.0\""));
        }
        extension.get("colliders")?.each(|json| self.add_collider(json))?;
        let count = self.rig.colliders.len();
        let group = |json: &Json<'_>| json.get("colliders")?.each(|json| json.index(count, "spring-bone colliders"));
        self.rig.groups = extension.get("colliderGroups")?.each(group)?;
        let mut owners = HashMap::new();
        extension.get("springs")?.each(|json| self.add_spring(json, &mut owners)).map(drop)
    }

    fn add_collider(&mut self, json: &Json<'a>) -> Result<()> {
        let extended = json.extension("VRMC_springBone_extended_collider")?;
        let is_known = is_version_one(&extended)?;
        if !is_known {
            self.warnings.push(extended.warning("its version is not read, so the collider has its fallback shape"));
        }
        let is_extended = is_known && extended.has("shape");
        let place = if is_extended { &extended } else { json }.get("shape")?;
        let collider = shape(&place, is_extended)?.on_node(self.node(&json.get("node")?)?);
        self.rig.colliders.push(collider);
        self.colliders.push(place);
        Ok(())
    }

    /// `owners` maps each joint's node to the first chain that contains it.
    fn add_spring(&mut self, json: &Json<'a>, owners: &mut HashMap<usize, usize>) -> Result<()> {
        let joint = |json: &Json<'_>| {
            Ok((self.node(&json.get("node")?)?, tuning(json, "stiffness", DEFAULT_DRAG, |json| json.vector())?))
        };
        let joints = json.get("joints")?.each(joint)?;
        let count = self.rig.groups.len();
        let groups = json.get("colliderGroups")?.each(|json| json.index(count, "collider groups"))?;
        let center = json.get("center")?;
        let node = if is_unset(&center) { None } else { Some(self.node(&center)?) };
        if joints.len() < 2 {
            self.warnings.push(json.warning("it has fewer than two joints, so nothing in it swings"));
            return Ok(());
        }
        if node.is_some_and(|node| node != joints[0].0 && !self.document.is_below(joints[0].0, node)) {
            let message = "it should be the first joint or above that; it is followed all the same";
            self.warnings.push(center.warning(message));
        }
        // Two springs that rotate the same node are refused later. A spring that only ends there is harmless.
        for (i, &(node, _)) in joints.iter().enumerate() {
            if *owners.entry(node).or_insert(self.chains.len()) != self.chains.len() {
                let message = format_args!("{} is in another spring too, which VRM forbids", self.document.label(node));
                self.warnings.push(json.get("joints")?.at(i).warning(message));
            }
        }
        // The last joint is the author's tail node: its settings are never used, and it needs no virtual end.
        self.rig.add_chain(ChainDesc { center: node, ..ChainDesc::tuned(joints).end(Virtual::None).groups(groups) });
        self.chains.push(json.clone());
        Ok(())
    }
}
