//! VRM 0.x and 1.0: spring bones, and the humanoid.

mod humanoid;
mod one;
mod zero;

use super::json::Json;
use super::{Document, Warning};
use crate::Result;
use crate::spring::check::{Fault, Spot};
use crate::spring::{RigDesc, Tuning, plan::Plan};
use glam::Vec3;
use std::collections::BTreeMap;

/// The contents of a [`Document`]'s VRM extensions. A plain glTF file may have spring bones too.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Avatar {
    /// Its spring bones, if it has any. The rig's nodes are the file's, with the same indices.
    pub rig: Option<RigDesc>,
    /// The node of each humanoid bone, by its name in VRM 1.0, such as `hips` or `leftUpperArm`.
    pub humanoid: BTreeMap<String, usize>,
    /// The direction that it faces: -Z in VRM 0.x, and otherwise +Z.
    pub facing: Vec3,
    /// What was ignored, or breaks a VRM rule in a way that is harmless here.
    pub warnings: Vec<Warning>,
}

/// A rig being read, with the JSON location of each collider and chain, for errors.
struct Reader<'a> {
    document: &'a Document,
    rig: RigDesc,
    colliders: Vec<Json<'a>>,
    chains: Vec<Json<'a>>,
    warnings: Vec<Warning>,
}

impl Avatar {
    /// Reads `VRMC_springBone` and `VRMC_vrm`, or else `VRM`. A file with none of them gives an empty avatar.
    ///
    /// # Errors
    /// [`Error::File`](crate::Error::File), with the location of what is invalid or exceeds a limit.
    pub fn read(document: &Document) -> Result<Self> {
        let root = document.root();
        let springs = root.extension("VRMC_springBone")?;
        let (new, old) = (root.extension("VRMC_vrm")?, root.extension("VRM")?);
        let (colliders, chains, warnings) = Default::default();
        let mut reader = Reader { document, rig: RigDesc::new(), colliders, chains, warnings };
        let extension = if springs.exists() { springs.clone() } else { old.get("secondaryAnimation")? };
        if springs.exists() { reader.read_one(&extension) } else { reader.read_zero(&extension) }?;
        let is_old = old.exists() && !new.exists();
        let humanoid = if is_old { humanoid::read_zero(document, &old) } else { humanoid::read_one(document, &new) }?;
        let rig = reader.finish(&extension)?;
        Ok(Self { rig, humanoid, facing: if is_old { Vec3::NEG_Z } else { Vec3::Z }, warnings: reader.warnings })
    }
}

impl Reader<'_> {
    fn node(&self, json: &Json<'_>) -> Result<usize> {
        json.index(self.document.nodes().len(), "nodes")
    }

    fn finish(&mut self, extension: &Json<'_>) -> Result<Option<RigDesc>> {
        if self.rig.chains.is_empty() {
            return Ok(None);
        }
        for node in self.document.nodes() {
            self.rig.add_node(node.parent, node.local);
        }
        let Err(Fault { spot, error }) = Plan::of(&self.rig) else { return Ok(Some(std::mem::take(&mut self.rig))) };
        let place = match spot {
            Spot::Node(node) => self.document.node_json(node)?,
            Spot::Collider(collider) => self.colliders[collider].clone(),
            Spot::Joint(chain, joint) if self.chains[chain].has("joints") => {
                self.chains[chain].get("joints")?.at(joint)
            }
            Spot::Chain(chain) | Spot::Joint(chain, _) => self.chains[chain].clone(),
            Spot::Rig | Spot::Group(_) => extension.clone(),
        };
        Err(place.error(error))
    }
}

/// Reads a joint's settings. The VRM versions differ in the stiffness key, the default drag and the format of a vector.
fn tuning(json: &Json<'_>, stiffness: &str, drag: f32, vector: fn(&Json<'_>) -> Result<Vec3>) -> Result<Tuning> {
    let fraction = |json: &Json<'_>| {
        Some(json.number()?).filter(|drag| (0.0..=1.0).contains(drag)).ok_or_else(|| json.expected("from 0 to 1"))
    };
    let tuning = Tuning::vrm(
        json.get(stiffness)?.maybe(Json::amount)?.unwrap_or(1.0),
        json.get("dragForce")?.maybe(fraction)?.unwrap_or(drag),
        json.get("gravityPower")?.maybe(Json::number)?.unwrap_or(0.0),
        json.get("gravityDir")?.maybe(vector)?.unwrap_or(Vec3::NEG_Y),
    );
    Ok(tuning.radius(radius(json, "hitRadius")?))
}

fn radius(json: &Json<'_>, key: &str) -> Result<f32> {
    Ok(json.get(key)?.maybe(Json::amount)?.unwrap_or(0.0))
}

/// Unity's exporters write -1 for a node or a group that has been deleted, and for no centre.
fn is_unset(json: &Json<'_>) -> bool {
    !json.exists() || json.number() == Ok(-1.0)
}
