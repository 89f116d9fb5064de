//! Skins, by which nodes deform a mesh.

use super::accessor::Accessors;
use super::json::Json;
use super::{Mesh, Node};
use crate::Result;
use glam::Mat4;

/// A vertex moves to the weighted sum of `world(joint) · inverse_bind · vertex`. The mesh node's transform is ignored.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Skin {
    /// The indices of the nodes that are its bones.
    pub joints: Vec<usize>,
    /// The inverse bind matrix of each joint.
    pub inverse_binds: Vec<Mat4>,
}

pub fn read_skins<'a>(
    root: &Json<'a>,
    accessors: &mut Accessors<'a>,
    nodes: &[Node],
    meshes: &[Mesh],
) -> Result<Vec<Skin>> {
    let skins = root.get("skins")?.each(|json| {
        let joints = json.get("joints")?.each(|joint| joint.index(nodes.len(), "nodes"))?;
        let (stated, count) = (json.get("inverseBindMatrices")?, joints.len());
        accessors.spend(json, 16 * count as u64)?;
        let inverse_binds = match stated.maybe(|index| accessors.floats(index, 16))? {
            None => vec![Mat4::IDENTITY; count],
            Some(numbers) => numbers.chunks(16).take(count).map(Mat4::from_cols_slice).collect(),
        };
        let found = inverse_binds.len();
        stated.fail_if(found < count, format_args!("it has {found} matrices for {count} joints"))?;
        Ok(Skin { joints, inverse_binds })
    })?;
    let highest = |mesh: &Mesh| mesh.primitives.iter().flat_map(|part| part.joints().as_flattened()).copied().max();
    let highest: Vec<_> = meshes.iter().map(highest).collect();
    for (index, node) in nodes.iter().enumerate() {
        let Some((skin, joint)) = node.skin.zip(node.mesh.and_then(|mesh| highest[mesh])) else { continue };
        let count = skins[skin].joints.len();
        if usize::from(joint) >= count {
            let message = format_args!("its mesh uses joint {joint}, but the skin has only {count}");
            return Err(root.get("nodes")?.at(index).get("skin")?.error(message));
        }
    }
    Ok(skins)
}
