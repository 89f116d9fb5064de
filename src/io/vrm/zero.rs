//! VRM 0.x's `secondaryAnimation`.

use super::{Reader, is_unset, radius, tuning};
use crate::Result;
use crate::io::json::Json;
use crate::spring::{ChainDesc, Collider, Tuning, Virtual, check};
use glam::Vec3;

const DEFAULT_DRAG: f32 = 0.4;
/// The distance from a leaf node to its virtual end, m.
const TAIL: f32 = 0.07;

/// Reads a vector. VRM 0.x writes these in Unity's left-handed frame, unlike its nodes.
fn mirrored(json: &Json<'_>) -> Result<Vec3> {
    let part = |axis: &str| json.get(axis)?.maybe(Json::number).map(Option::unwrap_or_default);
    Ok(Vec3::new(part("x")?, part("y")?, -part("z")?))
}

impl<'a> Reader<'a> {
    pub(super) fn read_zero(&mut self, animation: &Json<'a>) -> Result<()> {
        animation.get("colliderGroups")?.each(|json| self.add_collider_group(json))?;
        let mut taken = vec![false; self.document.nodes().len()];
        animation.get("boneGroups")?.each(|json| self.add_bone_group(json, &mut taken)).map(drop)
    }

    /// An index, or `None` with a warning if the exporter left it unset.
    fn reference(&mut self, json: &Json<'_>, count: usize, what: &str) -> Result<Option<usize>> {
        if is_unset(json) {
            self.warnings.push(json.warning("it refers to nothing, so it is left out"));
            return Ok(None);
        }
        json.index(count, what).map(Some)
    }

    fn add_collider_group(&mut self, json: &Json<'a>) -> Result<()> {
        let mut spheres = Vec::new();
        if let Some(node) = self.reference(&json.get("node")?, self.document.nodes().len(), "nodes")? {
            spheres = json.get("colliders")?.each(|json| {
                self.colliders.push(json.clone());
                Ok(Collider::sphere(mirrored(&json.get("offset")?)?, radius(json, "radius")?).on_node(node))
            })?;
        }
        self.rig.add_group(spheres);
        Ok(())
    }

    fn add_bone_group(&mut self, json: &Json<'a>, taken: &mut [bool]) -> Result<()> {
        let spelling = if json.has("stiffiness") { "stiffiness" } else { "stiffness" };
        let (tuning, count) = (tuning(json, spelling, DEFAULT_DRAG, mirrored)?, self.rig.groups.len());
        let groups = json.get("colliderGroups")?.each(|json| self.reference(json, count, "collider groups"))?;
        let center = json.get("center")?;
        let center = if is_unset(&center) { None } else { Some(self.node(&center)?) };
        // Each chain gets a copy of the group list, so check its length before making any.
        let groups: Vec<_> = groups.into_iter().flatten().filter(|&group| !self.rig.groups[group].is_empty()).collect();
        check::listed(&self.rig, &groups).map_err(|error| json.error(error))?;
        let pattern = ChainDesc { center, ..ChainDesc::new([]).groups(groups) };
        let roots = json.get("bones")?.each(|json| {
            let Some(root) = self.reference(json, taken.len(), "nodes")? else { return Ok(()) };
            if taken[root] {
                let label = self.document.label(root);
                self.warnings.push(json.warning(format_args!("{label} is a spring bone already, and stays as it was")));
            }
            self.add_tree(json, root, tuning, &pattern, taken);
            Ok(())
        });
        roots.map(drop)
    }

    /// Splits a subtree into chains, each of which follows first children, in the file's order.
    fn add_tree(&mut self, json: &Json<'a>, root: usize, tuning: Tuning, pattern: &ChainDesc, taken: &mut [bool]) {
        let nodes = self.document.nodes();
        // An earlier tree took everything below its root, so nothing under a taken node is free.
        for &first in if taken[root] { &[] } else { self.document.subtree(root) } {
            if taken[first] {
                continue;
            }
            let mut line = vec![first];
            let end = loop {
                let last = line[line.len() - 1];
                if std::mem::replace(&mut taken[last], true) {
                    break Virtual::None;
                }
                match nodes[last].children.first() {
                    Some(&child) => line.push(child),
                    None => break self.tail_of(last),
                }
            };
            let joints = ChainDesc::new(line).tuning(tuning).joints;
            self.rig.add_chain(ChainDesc { joints, end, ..pattern.clone() });
            self.chains.push(json.clone());
        }
    }

    /// A leaf's virtual end. A leaf that coincides with its parent has no direction to extend, and gets none.
    fn tail_of(&self, leaf: usize) -> Virtual {
        let nodes = self.document.nodes();
        let above = nodes[leaf].parent.map_or(glam::Vec4::W, |parent| nodes[parent].world.w_axis);
        if nodes[leaf].world.w_axis.distance(above) > 1e-6 { Virtual::Length(TAIL) } else { Virtual::None }
    }
}
