//! The hierarchy of nodes.

use super::json::Json;
use super::{Transform, limits};
use crate::Result;
use glam::Mat4;
use std::ops::Range;

/// A node of a [`Document`](super::Document), in the file's rest pose.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Node {
    /// Its name, which need not be unique.
    pub name: Option<String>,
    /// The index of its parent.
    pub parent: Option<usize>,
    /// The indices of its children.
    pub children: Vec<usize>,
    /// Its transform relative to its parent. A `matrix` in the file is decomposed.
    pub local: Transform,
    /// Its local transform as a matrix, including any shear.
    pub matrix: Mat4,
    /// Its world transform.
    pub world: Mat4,
    /// Whether it is in the default scene. In a file with no scene, every node is.
    pub in_scene: bool,
    /// An index into [`Document::meshes`](super::Document::meshes).
    pub mesh: Option<usize>,
    /// An index into [`Document::skins`](super::Document::skins).
    pub skin: Option<usize>,
    /// The range of this node and its descendants in [`Document::order`](super::Document::order).
    pub(crate) span: Range<usize>,
}

/// The nodes, and their indices in depth-first order.
pub fn read_nodes(root: &Json<'_>) -> Result<(Vec<Node>, Vec<usize>)> {
    let list = root.get("nodes")?;
    let (count, meshes, skins) = (list.count()?, root.get("meshes")?.count()?, root.get("skins")?.count()?);
    list.fail_if(count > limits::NODES, format_args!("there are {count} nodes, over the limit of {}", limits::NODES))?;
    let mut nodes = list.each(|json| {
        let (local, matrix) = read_transform(json)?;
        Ok(Node {
            name: json.get("name")?.maybe(Json::text)?.map(Into::into),
            parent: None,
            children: json.get("children")?.each(|child| child.index(count, "nodes"))?,
            local,
            matrix,
            world: matrix,
            in_scene: false,
            mesh: json.get("mesh")?.maybe(|mesh| mesh.index(meshes, "meshes"))?,
            skin: json.get("skin")?.maybe(|skin| skin.index(skins, "skins"))?,
            span: 0..0,
        })
    })?;
    find_parents(&list, &mut nodes)?;
    let order = walk(&list, &mut nodes)?;
    mark_scene(root, &mut nodes, &order)?;
    Ok((nodes, order))
}

fn read_transform(json: &Json<'_>) -> Result<(Transform, Mat4)> {
    let local = Transform {
        translation: json.get("translation")?.maybe(Json::vector)?.unwrap_or_default(),
        rotation: json.get("rotation")?.maybe(Json::rotation)?.unwrap_or_default(),
        scale: json.get("scale")?.maybe(Json::vector)?.unwrap_or(Transform::IDENTITY.scale),
    };
    let stated = json.get("matrix")?;
    let matrix = stated.maybe(|matrix| matrix.array(Json::number))?.map(|numbers| Mat4::from_cols_array(&numbers));
    match matrix.filter(|&matrix| matrix != Mat4::IDENTITY) {
        None => Ok((local, local.matrix())),
        Some(matrix) if matrix.row(3).abs_diff_eq(glam::Vec4::W, 1e-4) => Ok((Transform::from_matrix(matrix), matrix)),
        Some(_) => Err(stated.error("its last row must be 0, 0, 0, 1; glTF lists a matrix column by column")),
    }
}

fn find_parents(list: &Json<'_>, nodes: &mut [Node]) -> Result<()> {
    for parent in 0..nodes.len() {
        for place in 0..nodes[parent].children.len() {
            let child = nodes[parent].children[place];
            if let Some(other) = nodes[child].parent.replace(parent) {
                let is_cycle = ancestors(nodes, parent).any(|node| node == child);
                let what = if is_cycle { "is in a cycle" } else { "has two parents" };
                let message = format_args!("node {child} {what}: it is a child of node {other} and of node {parent}");
                return Err(list.at(parent).get("children")?.at(place).error(message));
            }
        }
    }
    Ok(())
}

fn ancestors(nodes: &[Node], node: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(node), |&node| nodes[node].parent).take(nodes.len() + 1)
}

/// Walks depth first from the roots, setting each node's world transform and span. Returns the order of the visits.
fn walk(list: &Json<'_>, nodes: &mut [Node]) -> Result<Vec<usize>> {
    let roots = (0..nodes.len()).rev().filter(|&node| nodes[node].parent.is_none());
    let (mut stack, mut order): (Vec<_>, _) = (roots.map(|root| (root, 1)).collect(), Vec::new());
    while let Some((index, depth)) = stack.pop() {
        if depth > limits::DEPTH {
            return Err(list.at(index).error(format_args!("it is deeper than the limit of {} levels", limits::DEPTH)));
        }
        let above = nodes[index].parent.map_or(Mat4::IDENTITY, |parent| nodes[parent].world);
        let node = &mut nodes[index];
        (node.world, node.span) = (above * node.matrix, order.len()..order.len() + 1);
        if !node.world.is_finite() || !node.local.scale.is_finite() {
            return Err(list.at(index).error("its transform in the world is not finite"));
        }
        order.push(index);
        stack.extend(node.children.iter().rev().map(|&child| (child, depth + 1)));
    }
    // A node that no root reaches is in a cycle or below one.
    let unreached = nodes.iter().position(|node| node.span.is_empty());
    if let Some(node) = unreached.and_then(|node| ancestors(nodes, node).last()) {
        let children = list.at(node).get("children")?;
        return Err(children.error(format_args!("node {node} is in a cycle: it is its own ancestor")));
    }
    for &index in order.iter().rev() {
        if let Some(&last) = nodes[index].children.last() {
            nodes[index].span.end = nodes[last].span.end;
        }
    }
    Ok(order)
}

fn mark_scene(root: &Json<'_>, nodes: &mut [Node], order: &[usize]) -> Result<()> {
    let scenes = root.get("scenes")?.each(|scene| scene.get("nodes")?.each(|node| node.index(nodes.len(), "nodes")))?;
    let chosen = root.get("scene")?.maybe(|scene| scene.index(scenes.len(), "scenes"))?;
    scenes.get(chosen.unwrap_or(0)).into_iter().flatten().for_each(|&node| nodes[node].in_scene = true);
    for &index in order {
        nodes[index].in_scene |= scenes.is_empty() || nodes[index].parent.is_some_and(|parent| nodes[parent].in_scene);
    }
    Ok(())
}
