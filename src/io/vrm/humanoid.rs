//! Maps humanoid bone names to nodes, in VRM 1.0 (`read_one`) and 0.x (`read_zero`).

use super::is_unset;
use crate::Result;
use crate::io::{Document, json::Json};
use std::collections::BTreeMap;

type Bones = BTreeMap<String, usize>;

pub fn read_one(document: &Document, extension: &Json<'_>) -> Result<Bones> {
    let bones = extension.get("humanoid")?.get("humanBones")?;
    let bone = |name: &str| Ok((name.into(), bones.get(name)?.get("node")?.index(document.nodes().len(), "nodes")?));
    bones.keys().filter(|name| bones.has(name) && !matches!(*name, "extensions" | "extras")).map(bone).collect()
}

pub fn read_zero(document: &Document, extension: &Json<'_>) -> Result<Bones> {
    let bones = extension.get("humanoid")?.get("humanBones")?.each(|bone| {
        if is_unset(&bone.get("node")?) {
            return Ok(None);
        }
        // Version 1.0 moved the names of the thumb's bones one joint outward.
        let name = bone.get("bone")?.text()?.replace("ThumbProximal", "ThumbMetacarpal");
        let name = name.replace("ThumbIntermediate", "ThumbProximal");
        Ok(Some((name, bone.get("node")?.index(document.nodes().len(), "nodes")?)))
    })?;
    Ok(bones.into_iter().flatten().collect())
}
