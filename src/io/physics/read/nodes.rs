//! Reads each node's motion, collider, trigger and joint.

use super::{Family, KHR_BODY, Lists, OMI_BODY, OMI_GRAVITY, OMI_JOINT, OMI_SHAPES, Reader, old_draft, refuse_old};
use crate::io::json::Json;
use crate::io::physics::description::{Compound, Geometry, Joint, Motion, NodePhysics, Source, Volume};
use crate::{BodyKind, Result};
use glam::{Quat, Vec3, Vec4};

impl<'a> Reader<'a, '_> {
    pub(super) fn node(&mut self, node: usize, [khr, omi]: &mut [Lists; 2]) -> Result<NodePhysics<'a>> {
        let (json, document) = (self.document.node_json(node)?, self.document);
        if !json.has("extensions") {
            return Ok(NodePhysics::default());
        }
        let (gravity, shape) = (json.extension(OMI_GRAVITY)?, json.extension(OMI_SHAPES)?);
        let gravity = gravity.maybe(|json| self.gravity_volume(node, json, omi))?.flatten().map(Box::new);
        if shape.exists() {
            return Err(old_draft(&shape, OMI_SHAPES));
        }
        let (first, second, joint) = (json.extension(KHR_BODY)?, json.extension(OMI_BODY)?, json.extension(OMI_JOINT)?);
        let (body, joint, lists) = if first.exists() {
            if second.exists() || joint.exists() {
                let label = document.label(node);
                self.warn(&json, format_args!("{label} has KHR physics, so its OMI physics is left out"));
            }
            refuse_old(&first, KHR_BODY, &["rigidBody"])?;
            refuse_old(&first.get("joint")?, KHR_BODY, &["jointLimits"])?;
            self.check_keys(&first, &["motion", "collider", "trigger", "joint"])?;
            (first.clone(), first.get("joint")?, khr)
        } else {
            refuse_old(&second, OMI_BODY, &["type"])?;
            refuse_old(&joint, OMI_JOINT, &["constraints", "nodeA", "nodeB"])?;
            self.check_keys(&second, &["motion", "collider", "trigger"])?;
            (second, joint, omi)
        };
        let mut physics = NodePhysics {
            motion: body.get("motion")?.maybe(|json| self.motion(json, lists.family))?.map(Box::new),
            joint: joint.maybe(|json| self.joint(json, lists))?.map(Box::new),
            gravity,
            ..Default::default()
        };
        body.get("collider")?.maybe(|json| self.volume(node, json, false, lists, &mut physics))?;
        body.get("trigger")?.maybe(|json| self.volume(node, json, true, lists, &mut physics))?;
        Ok(physics)
    }

    fn motion(&mut self, json: &Json<'a>, family: Family) -> Result<Motion<'a>> {
        let is_khr = family == Family::Khr;
        let kind = if is_khr { "isKinematic" } else { "type" };
        let inertial = ["mass", "centerOfMass", "inertiaDiagonal", "inertiaOrientation"];
        self.check_keys(json, &[inertial, [kind, "linearVelocity", "angularVelocity", "gravityFactor"]].concat())?;
        let (kind, vector) = (json.get(kind)?, |key| json.get(key)?.maybe(Json::vector));
        let kind = match family {
            _ if !kind.exists() => BodyKind::Dynamic,
            Family::Khr if kind.flag()? => BodyKind::Kinematic,
            Family::Khr => BodyKind::Dynamic,
            Family::Omi => match kind.text()? {
                "static" => BodyKind::Static,
                "kinematic" => BodyKind::Kinematic,
                "dynamic" => BodyKind::Dynamic,
                "rigid" | "character" | "vehicle" | "trigger" => return Err(old_draft(&kind, OMI_BODY)),
                _ => return Err(kind.expected("static, kinematic or dynamic")),
            },
        };
        // Zero means infinite in KHR. In OMI, a zero moment is computed from the colliders.
        let stated = |value: f32| if value > 0.0 { Some(value) } else { is_khr.then_some(f32::INFINITY) };
        let moments = json.get("inertiaDiagonal")?.maybe(|moments| moments.array(Json::amount))?;
        let (mass, center) = (json.get("mass")?.maybe(Json::amount)?, vector("centerOfMass")?);
        if !is_khr && mass == Some(0.0) && kind == BodyKind::Dynamic {
            self.warn(json, "a mass of zero is taken as infinite");
        }
        Ok(Motion {
            place: json.clone(),
            kind,
            mass: mass.map(|mass| stated(mass).unwrap_or(f32::INFINITY)).or((!is_khr).then_some(1.0)),
            center: center.or((!is_khr).then_some(Vec3::ZERO)),
            moments: moments.map_or([None; 3], |moments| moments.map(stated)),
            axes: json.get("inertiaOrientation")?.maybe(unit_rotation)?.unwrap_or_default(),
            shifts_inertia: !is_khr,
            linear_velocity: vector("linearVelocity")?.unwrap_or_default(),
            angular_velocity: vector("angularVelocity")?.unwrap_or_default(),
            velocities_are_local: is_khr,
            gravity_factor: json.get("gravityFactor")?.maybe(Json::number)?.unwrap_or(1.0),
        })
    }

    fn joint(&mut self, json: &Json<'a>, lists: &Lists) -> Result<Joint<'a>> {
        self.check_keys(json, &["joint", "connectedNode", "enableCollision"])?;
        Ok(Joint {
            place: json.clone(),
            rules: lists.joints[json.get("joint")?.index(lists.joints.len(), "physics joints")?].clone(),
            connected: json.get("connectedNode")?.index(self.document.nodes().len(), "nodes")?,
            collide: json.get("enableCollision")?.maybe(Json::flag)?.unwrap_or(false),
        })
    }

    fn volume(
        &mut self,
        node: usize,
        json: &Json<'a>,
        is_trigger: bool,
        lists: &mut Lists,
        physics: &mut NodePhysics<'a>,
    ) -> Result<()> {
        let family = lists.family;
        refuse_old(json, KHR_BODY, &["collider"])?;
        let extra = if is_trigger { "nodes" } else { "physicsMaterial" };
        self.check_keys(json, &["geometry", "shape", "collisionFilter", extra])?;
        let material = family.index(&json.get("physicsMaterial")?, lists.materials.len(), "physics materials")?;
        let filter = family.index(&json.get("collisionFilter")?, lists.filters.len(), "collision filters")?;
        let members = family.list(json, "nodes")?;
        let members = members.each(|json| Ok((json.index(self.document.nodes().len(), "nodes")?, json.clone())))?;
        let is_compound = is_trigger && !members.is_empty();
        match self.geometry(json, lists)? {
            Some(_) if is_compound => return Err(json.error("a trigger cannot have both a shape and nodes")),
            Some(Ok(geometry)) => {
                let material = material.map_or(family.material(), |index| {
                    self.warnings.append(&mut lists.materials[index].1);
                    lists.materials[index].0
                });
                let filter = filter.map(|index| lists.filters[index]).unwrap_or_default();
                physics.volumes.push(Volume { place: json.clone(), geometry, is_trigger, material, filter });
            }
            Some(Err(reason)) => {
                self.warn(json, format_args!("{} gets no shape, as {reason}", self.document.label(node)))
            }
            None if family == Family::Khr && !is_compound => return Err(json.get("geometry")?.expected("an object")),
            None => {
                if filter.is_some() && family == Family::Khr {
                    return Err(json.error("a compound trigger cannot have a collisionFilter"));
                } else if filter.is_some() || material.is_some() {
                    let label = self.document.label(node);
                    self.warn(json, format_args!("{label} has no shape, so its filter and material do nothing"));
                }
                physics.is_group = true;
                let listed = || Compound::Listed(members.iter().map(|member| member.0).collect());
                physics.compound = is_trigger.then(|| if is_compound { listed() } else { Compound::Descendants });
            }
        }
        let mut members = members.iter().filter(|_| is_trigger);
        members.try_for_each(|(member, place)| self.check_member(node, *member, place, family))
    }

    fn check_member(&self, compound: usize, member: usize, place: &Json<'_>, family: Family) -> Result<()> {
        let name = if family == Family::Khr { KHR_BODY } else { OMI_BODY };
        let trigger = self.document.node_json(member)?.extension(name)?.get("trigger")?;
        place.fail_if(family == Family::Khr && trigger.has("nodes"), "a compound trigger cannot hold another")?;
        if !trigger.exists() || !self.document.is_below(member, compound) {
            return Err(place.expected("a descendant that has a trigger"));
        }
        Ok(())
    }

    /// A collider's or trigger's geometry, or the reason why it is ignored. `None` if it names no geometry.
    fn geometry(&mut self, holder: &Json<'a>, lists: &Lists) -> Result<Option<Result<Geometry, String>>> {
        let json = holder.get("geometry")?;
        let shape = if json.exists() { &json } else { holder }.get("shape")?;
        let shape = lists.family.index(&shape, lists.shapes.len(), "shapes")?.map(|index| lists.shapes[index].clone());
        if !json.exists() {
            return Ok(shape);
        }
        self.check_keys(&json, &["shape", "node", "mesh", "convexHull"])?;
        let is_convex = json.get("convexHull")?.maybe(Json::flag)?.unwrap_or(false);
        let node = json.get("node")?.maybe(|node| node.index(self.document.nodes().len(), "nodes"))?;
        let mesh =
            json.get("mesh")?.maybe(|mesh| mesh.index(self.document.root().get("meshes")?.count()?, "meshes"))?;
        let source = match (shape, node, mesh) {
            (Some(Ok(Geometry::Mesh { source, is_convex: false })), None, None) => source,
            (Some(shape), None, None) => return Ok(Some(shape)),
            (None, Some(node), None) => Source::Subtree(node),
            (None, None, Some(mesh)) => Source::Mesh(mesh),
            _ => return Err(json.error("a geometry must have just one of shape, node and mesh")),
        };
        Ok(Some(Ok(Geometry::Mesh { source, is_convex })))
    }
}

/// Reads a unit quaternion. Its length may be off by as much as rounding to two digits causes.
fn unit_rotation(json: &Json<'_>) -> Result<Quat> {
    let length = Vec4::from(json.array(Json::number)?).length();
    json.fail_if((length - 1.0).abs() > 0.02, "the quaternion must have a length of 1")?;
    json.rotation()
}
