//! Reads the JSON of the KHR and OMI extensions into one description.

mod gravity;
mod joints;
mod nodes;
mod shapes;
mod surfaces;

use super::description::{Description, Filter, Geometry, NodePhysics, Rules, Source, Volume};
use crate::io::{Document, Options, Warning, json::Json, report::quoted};
use crate::{Error, Material, Result};
use std::rc::Rc;

const KHR_BODY: &str = "KHR_physics_rigid_bodies";
const KHR_SHAPES: &str = "KHR_implicit_shapes";
/// The extension that held the shapes in older drafts, whose colliders had a bare `shape`.
const KHR_OLD_SHAPES: &str = "KHR_collision_shapes";
const OMI_BODY: &str = "OMI_physics_body";
const OMI_SHAPES: &str = "OMI_physics_shape";
const OMI_JOINT: &str = "OMI_physics_joint";
const OMI_GRAVITY: &str = "OMI_physics_gravity";
const READ: [&str; 7] = [KHR_BODY, KHR_SHAPES, KHR_OLD_SHAPES, OMI_BODY, OMI_SHAPES, OMI_JOINT, OMI_GRAVITY];
const OLD_DRAFTS: [&str; 4] = ["MSFT_rigid_bodies", "MSFT_collision_primitives", "KHR_rigid_bodies", "OMI_collider"];
const SPRING_BONES: [&str; 3] = ["VRM", "VRMC_vrm", "VRMC_springBone"];
/// Name prefixes of other extensions that would affect motion.
const NOT_SIMULATED: [&str; 3] = ["OMI_vehicle", "OMI_physics", "KHR_physics"];

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Khr,
    Omi,
}

/// The top-level lists of one family of extensions.
struct Lists {
    family: Family,
    /// Each shape, or the reason why it is ignored.
    shapes: Vec<Result<Geometry, String>>,
    /// Each material, with warnings about what is not simulated.
    materials: Vec<(Material, Vec<Warning>)>,
    filters: Vec<Filter>,
    joints: Vec<Rc<Rules>>,
}

struct Reader<'a, 'w> {
    document: &'a Document,
    warnings: &'w mut Vec<Warning>,
    /// The names of the collision systems, by bit.
    systems: Vec<&'a str>,
    hardens_limits: Option<bool>,
}

pub fn read<'a>(document: &'a Document, options: &Options, warnings: &mut Vec<Warning>) -> Result<Description<'a>> {
    let mut reader = Reader { document, warnings, systems: Vec::new(), hardens_limits: options.harden_limits };
    let (has_physics, has_springs) = reader.find_extensions()?;
    if !has_physics && !has_springs && !options.static_meshes {
        return Err(document.root().error(format_args!(
            "the file has no physics ({KHR_BODY} or {OMI_BODY}); --static-meshes (`Options::static_meshes`) loads its \
             meshes as static scenery"
        )));
    }
    let mut lists = [reader.lists(Family::Khr)?, reader.lists(Family::Omi)?];
    let nodes = (0..document.nodes().len()).map(|node| reader.node(node, &mut lists));
    let mut nodes: Vec<_> = nodes.collect::<Result<_>>()?;
    let is_outside = |node: &usize| !nodes[*node].is_empty() && !document.nodes()[*node].in_scene;
    if let Some(node) = (0..nodes.len()).find(is_outside) {
        let message = format!("{} and any others outside the default scene are left out", document.label(node));
        reader.warnings.push(document.node_json(node)?.warning(message));
    } else if options.static_meshes && nodes.iter().all(NodePhysics::is_empty) {
        nodes = scenery(document)?;
    }
    Ok(Description { nodes, gravity: document.root().extension(OMI_GRAVITY)?.maybe(|json| reader.gravity(json))? })
}

/// A static collider for each mesh.
fn scenery(document: &Document) -> Result<Vec<NodePhysics<'_>>> {
    let physics = |(index, node): (usize, &crate::io::Node)| {
        let Some(mesh) = node.mesh else { return Ok(NodePhysics::default()) };
        let source = if node.skin.is_some() { Source::Node(index) } else { Source::Mesh(mesh) };
        let volume = Volume {
            place: document.node_json(index)?.get("mesh")?,
            geometry: Geometry::Mesh { source, is_convex: false },
            is_trigger: false,
            material: Material::default(),
            filter: Filter::default(),
        };
        Ok(NodePhysics { volumes: vec![volume], ..Default::default() })
    };
    document.nodes().iter().enumerate().map(physics).collect()
}

impl<'a> Reader<'a, '_> {
    /// Whether the file has rigid bodies, and whether it has spring bones.
    fn find_extensions(&mut self) -> Result<(bool, bool)> {
        let (root, mut found) = (self.document.root(), (false, false));
        for holder in [root.clone()].into_iter().chain(root.get("nodes")?.each(|node| Ok(node.clone()))?) {
            for name in holder.get("extensions")?.keys() {
                if OLD_DRAFTS.contains(&name) {
                    return Err(old_draft(&holder.extension(name)?, name));
                } else if READ.contains(&name) {
                    found.0 = true;
                } else if SPRING_BONES.contains(&name) {
                    found.1 = true;
                } else if NOT_SIMULATED.iter().any(|start| name.starts_with(start)) {
                    self.warn(&holder.extension(name)?, format_args!("{} is not simulated", quoted(name)));
                }
            }
        }
        Ok(found)
    }

    fn lists(&mut self, family: Family) -> Result<Lists> {
        let root = self.document.root();
        let names = match family {
            Family::Omi => [OMI_SHAPES, OMI_BODY, OMI_JOINT],
            Family::Khr if root.extension(KHR_OLD_SHAPES)?.exists() && !root.extension(KHR_SHAPES)?.exists() => {
                [KHR_OLD_SHAPES, KHR_BODY, KHR_BODY]
            }
            Family::Khr => [KHR_SHAPES, KHR_BODY, KHR_BODY],
        };
        let (shapes, body, joint) = (root.extension(names[0])?, root.extension(names[1])?, root.extension(names[2])?);
        refuse_old(&shapes, names[0], &["colliders"])?;
        refuse_old(&joint, names[2], &["physicsJointLimits", "constraints"])?;
        self.check_keys(&shapes, &["shapes"])?;
        self.check_keys(&body, &["physicsMaterials", "collisionFilters", "physicsJoints"])?;
        Ok(Lists {
            family,
            shapes: family.list(&shapes, "shapes")?.each(|json| self.shape(json, family, names[0]))?,
            materials: family.list(&body, "physicsMaterials")?.each(|json| self.material(json, family))?,
            filters: family.list(&body, "collisionFilters")?.each(|json| self.filter(json, family))?,
            joints: family.list(&joint, "physicsJoints")?.each(|it| self.rules(it, family, names[2]).map(Rc::new))?,
        })
    }

    fn warn(&mut self, place: &Json<'_>, message: impl std::fmt::Display) {
        self.warnings.push(place.warning(message));
    }

    /// Warns of any field that is not listed, as a misspelt one would otherwise go unnoticed.
    fn check_keys(&mut self, json: &Json<'_>, fields: &[&str]) -> Result<()> {
        for key in json.keys().filter(|key| !fields.contains(key) && !["name", "extras"].contains(key)) {
            match json.get(key)? {
                field if key != "extensions" => self.warn(&field, format_args!("the field {} is unknown", quoted(key))),
                list => list.keys().for_each(|name| self.warn(&list, format_args!("{} is not read", quoted(name)))),
            }
        }
        Ok(())
    }
}

impl Family {
    /// An optional array. KHR forbids an empty one.
    fn list<'a>(self, json: &Json<'a>, key: &str) -> Result<Json<'a>> {
        let list = json.get(key)?;
        let is_forbidden = self == Self::Khr && list.exists() && list.count()? == 0;
        list.fail_if(is_forbidden, "the array is empty, and so must be left out")?;
        Ok(list)
    }

    /// An optional index. OMI also writes -1 for none.
    fn index(self, json: &Json<'_>, count: usize, what: &str) -> Result<Option<usize>> {
        if self == Self::Omi && json.wide_number() == Ok(-1.0) {
            return Ok(None);
        }
        json.maybe(|json| json.index(count, what))
    }
}

fn old_draft(place: &Json<'_>, extension: &str) -> Error {
    place.error(format_args!("this is an old draft of {extension}, which is not read; export it with a newer tool"))
}

/// Fails on a field that only an old draft has.
fn refuse_old(json: &Json<'_>, extension: &str, fields: &[&str]) -> Result<()> {
    fields.iter().find(|field| json.has(field)).map_or(Ok(()), |field| Err(old_draft(&json.get(field)?, extension)))
}
