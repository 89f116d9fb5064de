//! Skins, by which nodes bend a mesh.

use super::accessor::Accessors;
use super::json::Json;
use super::{Mesh, Node};
use crate::Result;
use glam::Mat4;

/// A vertex goes to the weighted sum of `world(joint) · inverse_bind · vertex`. Its own node's transform plays no part.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Skin {
    /// The indices of the nodes that are its bones.
    pub joints: Vec<usize>,
    /// One for each of those.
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
        let inverse_binds = match stated.maybe(|index| accessors.reals(index, 16))? {
            None => vec![Mat4::IDENTITY; count],
            Some(numbers) => numbers.chunks(16).take(count).map(Mat4::from_cols_slice).collect(),
        };
        if inverse_binds.len() < count {
            return Err(stated.error(format_args!("it has {} matrices for {count} joints", inverse_binds.len())));
        }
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
