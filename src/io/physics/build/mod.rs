//! Builds a scene from a description. Bodies have no scale, so each node's scale is baked into its shapes and offsets.

mod joints;
mod layers;
mod mass;
mod meshes;
mod plan;
mod shapes;

use super::description::{Description, Filter, Geometry, Joint, Motion, Volume};
use super::rig::{BodyLink, PartLink, Rig};
use crate::io::json::Json;
use crate::io::transform::{Frame, diagonal, signs};
use crate::io::{Document, Pose, Warning, limits};
use crate::scenes::{Scene, SceneJoint};
use crate::{BodyDesc, BodyKind, ColliderDesc, ForceVolume, JointFrame, Result, Shape};
use glam::{Mat3, Quat, Vec3};
use meshes::Meshes;
use plan::{Planned, Role};
use shapes::Built;
use std::collections::HashMap;

struct Builder<'a> {
    document: &'a Document,
    /// The pose at the start of the animations.
    pose: &'a Pose,
    frames: &'a [Frame],
    roles: &'a [Role],
    meshes: Meshes<'a>,
    layers: HashMap<Filter, (u32, u32)>,
    scene: Scene,
    /// For each body, the colliders that its mass is computed from.
    solids: Vec<Vec<ColliderDesc>>,
    pieces: usize,
    /// A static body that represents the world as a joint's second body.
    ground: Option<usize>,
    warnings: &'a mut Vec<Warning>,
}

/// Builds the scene, and records in the rig which node each body, collider and joint comes from.
pub fn build(
    document: &Document,
    description: &Description<'_>,
    rig: &mut Rig,
    warnings: &mut Vec<Warning>,
) -> Result<Scene> {
    let (physics, pose) = (&description.nodes, rig.animated_pose(document, 0.0));
    let (planned, roles) = plan::bodies(document, physics, &rig.animated);
    let frames = pose.frames(document);
    let in_scene = || document.order().iter().copied().filter(|&node| document.nodes()[node].in_scene);
    let volumes = || {
        in_scene()
            .filter_map(|node| Some((node, roles[node].body?)))
            .flat_map(|(node, body)| physics[node].volumes.iter().map(move |volume| (node, body, volume)))
    };
    let wanted = volumes().filter_map(|(node, body, volume)| match volume.geometry {
        Geometry::Mesh { source, is_convex } => {
            Some((source, frames[node].scale, is_convex, planned[body].kind == BodyKind::Dynamic))
        }
        _ => None,
    });
    let body = |plan: &Planned| {
        BodyDesc::new(plan.kind).position(frames[plan.node].position).rotation(frames[plan.node].rotation)
    };
    let mut builder = Builder {
        document,
        pose: &pose,
        frames: &frames,
        roles: &roles,
        meshes: Meshes::new(document, &pose, wanted)?,
        layers: layers::assign(&document.root().get("extensions")?, volumes().map(|(.., volume)| volume.filter))?,
        scene: Scene::of(planned.iter().map(body)),
        solids: vec![Vec::new(); planned.len()],
        pieces: 0,
        ground: None,
        warnings,
    };
    rig.body_of = roles.iter().map(|role| role.body).collect();
    rig.bodies = planned.iter().map(|plan| BodyLink::new(plan.node, plan.follows, &frames[plan.node], &pose)).collect();
    let compounds = plan::volumes(document, physics);
    for (node, body, volume) in volumes() {
        if builder.collider(node, body, planned[body].node, volume)? {
            let source = [node, compounds[node]].into_iter().find_map(|it| Some((it, physics[it].gravity.as_deref()?)));
            source
                .filter(|_| volume.is_trigger)
                .map(|source| builder.gravity(node, body, &volume.place, source))
                .transpose()?;
            let moving = roles[node].moves_on_body.then(|| signs(diagonal(frames[node].scale)));
            let trigger = volume.is_trigger.then_some(compounds[node]);
            rig.bodies[body].parts.push(PartLink { node, trigger, moving });
        }
    }
    for (index, plan) in planned.iter().enumerate() {
        builder.finish_body(index, plan, physics[plan.node].motion.as_deref())?;
    }
    for (node, joint) in in_scene().filter_map(|node| Some((node, physics[node].joint.as_deref()?))) {
        builder.joint(node, joint, &planned)?;
        rig.joints.resize(builder.scene.joints.len(), node);
    }
    Ok(builder.scene)
}

impl Builder<'_> {
    fn warn(&mut self, place: &Json<'_>, subject: &str, node: usize, caveat: &str) {
        self.warnings.push(place.warning(format_args!("{subject}{} {caveat}", self.document.label(node))));
    }

    fn shape(&mut self, geometry: Geometry, scale: Mat3, is_dynamic: bool) -> Result<Option<Built>> {
        match geometry {
            Geometry::Box(size) => shapes::cuboid(size, scale).map(Some),
            Geometry::Round { has_caps, height, radii } => shapes::round(has_caps, height, radii, scale).map(Some),
            Geometry::Plane { size, double_sided } => shapes::plane(size, double_sided, scale, is_dynamic).map(Some),
            Geometry::Mesh { source, is_convex } => self.meshes.make(source, scale, is_convex),
        }
    }

    /// Adds a volume's collider to its body. Returns false if it has no shape.
    fn collider(&mut self, node: usize, body: usize, body_node: usize, volume: &Volume<'_>) -> Result<bool> {
        let (frame, place) = (self.frames[node], &volume.place);
        let is_dynamic = self.scene.bodies[body].kind == BodyKind::Dynamic;
        if frame.scale == Mat3::ZERO {
            self.warn(place, "", node, "gets no shape, as its scale is zero");
            return Ok(false);
        }
        let built = self.shape(volume.geometry, frame.scale, is_dynamic);
        let Some(mut built) = built.map_err(|error| place.error(error))? else {
            self.warn(place, "", node, "gets no shape, as its mesh has no triangles");
            return Ok(false);
        };
        let local = (node != body_node).then(|| self.frames[body_node].localize(frame.position, frame.rotation));
        let (position, rotation) = local.unwrap_or_default();
        let mut collider = ColliderDesc::new(built.shape.clone()).position(position).rotation(rotation);
        (collider.material, collider.sensor) = (volume.material, volume.is_trigger);
        (collider.layers, collider.mask) = self.layers[&volume.filter];
        let mut pieces = 0;
        let counted = collider.validate().and_then(|()| collider.pieces(is_dynamic, &mut |_| pieces += 1));
        counted.map_err(|error| place.error(error))?;
        self.count(place, pieces + built.weight.as_ref().map_or(0, Vec::len))?;
        built = match built.shape {
            Shape::Mesh(_) if is_dynamic => {
                built.but("is a triangle mesh on a dynamic body, so convex hulls stand for it")
            }
            Shape::Mesh(_) if volume.is_trigger => {
                built.but("is a trigger of triangles, which senses only at its skin")
            }
            _ => built,
        };
        built.caveat.inspect(|caveat| self.warn(place, "the shape of ", node, caveat));
        match built.weight {
            _ if volume.is_trigger || !is_dynamic => {}
            None => self.solids[body].push(collider.clone()),
            Some(parts) => self.solids[body].extend(parts.into_iter().map(|part| {
                let collider = ColliderDesc::new(part.shape).position(position + rotation * part.position);
                collider.rotation(rotation * part.rotation)
            })),
        }
        self.scene.bodies[body].colliders.push(collider);
        Ok(true)
    }

    /// Gives the trigger that `node` has just added to its body the gravity of the node `source`.
    fn gravity(
        &mut self,
        node: usize,
        body: usize,
        place: &Json<'_>,
        (source, volume): (usize, &ForceVolume),
    ) -> Result<()> {
        let Some(collider) = self.scene.bodies[body].colliders.last_mut() else { return Ok(()) };
        if matches!(collider.shape, Shape::Compound(_) | Shape::Mesh(_)) {
            self.warn(place, "the gravity volume of ", node, "is not simulated, as its trigger is not convex");
            return Ok(());
        }
        let (frame, scale) = (self.frames[source], diagonal(self.frames[source].scale));
        let (position, rotation) = self.frames[node].localize(frame.position, frame.rotation);
        // Only a line is turned, and it lies along Y.
        let axis = volume.pull_rotation * Vec3::Y * scale;
        collider.volume = Some(ForceVolume {
            gravity: rotation * (volume.gravity * scale.signum()),
            pull_center: position + rotation * (volume.pull_center * scale),
            pull_rotation: rotation * Quat::from_rotation_arc(Vec3::Y, axis.normalize_or(Vec3::Y)),
            pull_half_extents: volume.pull_half_extents * scale.abs().with_y(axis.length()),
            ..*volume
        });
        collider.validate().map_err(|error| place.error(error))
    }

    fn count(&mut self, place: &Json<'_>, pieces: usize) -> Result<()> {
        self.pieces += pieces;
        let max = limits::PIECES;
        place.fail_if(self.pieces > max, format_args!("the parts of colliders and joints pass the limit of {max}"))
    }

    fn finish_body(&mut self, index: usize, plan: &Planned, motion: Option<&Motion<'_>>) -> Result<()> {
        let (body, frame) = (&mut self.scene.bodies[index], self.frames[plan.node]);
        let place = motion.map_or_else(|| self.document.node_json(plan.node), |motion| Ok(motion.place.clone()))?;
        let mut caveats = Vec::new();
        if let Some(motion) = motion.filter(|_| plan.kind != BodyKind::Static && !plan.follows) {
            (body.linear_velocity, body.angular_velocity) = (motion.linear_velocity, motion.angular_velocity);
            if motion.velocities_are_local {
                // Angular velocity is a pseudovector: a mirror reverses it about the axes that it does not flip.
                let sides = signs(diagonal(frame.scale));
                body.linear_velocity = frame.rotation * (sides * body.linear_velocity);
                body.angular_velocity = frame.rotation * (sides * sides.element_product() * body.angular_velocity);
            }
            body.gravity_scale = motion.gravity_factor;
            if plan.kind == BodyKind::Dynamic {
                let result = mass::set_mass(body, motion, frame.scale, &self.solids[index]);
                caveats = result.map_err(|error| place.error(error))?;
            } else if motion.center.is_some_and(|center| center.cross(motion.angular_velocity) != Vec3::ZERO) {
                caveats.push("is kinematic, so it turns about its origin and not its centerOfMass");
            }
        } else if motion.is_some_and(|motion| plan.follows && motion.kind == BodyKind::Dynamic) {
            caveats.push("follows its animation, and so is not simulated");
        } else if motion.is_some_and(|it| !plan.follows && !it.is_at_rest()) {
            caveats.push("is static, so its velocity is left out");
        }
        body.validate().map_err(|error| place.error(error))?;
        caveats.into_iter().for_each(|caveat| self.warn(&place, "", plan.node, caveat));
        Ok(())
    }

    fn joint(&mut self, node: usize, joint: &Joint<'_>, planned: &[Planned]) -> Result<()> {
        let (ends, label) = ([node, joint.connected], self.document.label(node));
        let bodies = ends.map(|end| self.roles[end].body);
        let mut warn = |caveat| self.warnings.push(joint.place.warning(format_args!("the joint of {label} {caveat}")));
        if bodies[0] == bodies[1] {
            warn("is left out, as it does not join two bodies");
            return Ok(());
        }
        if !self.document.nodes()[joint.connected].in_scene {
            warn("holds on to the world, as its other node is not in the scene");
        }
        if ends.iter().any(|&end| self.roles[end].moves_on_body) {
            warn("is animated on a dynamic body, but stays where it starts");
        }
        if joints::drives_a_tumble(&joint.rules) {
            let caveat = "can tumble, but its drives go by the rate of each angle, which is the spin only while its axis stays put";
            warn(caveat);
        }
        // Two frames of the same handedness must be unmirrored in the same way, or they would no longer line up.
        let mirrors = ends.map(|end| self.frames[end].scale.determinant() < 0.0);
        let frames = [0, 1].map(|side| {
            let (frame, world) = (self.frames[ends[side]], self.pose.worlds()[ends[side]]);
            let rotation = if mirrors[0] == mirrors[1] { Frame::rotation_in(world, Vec3::ONE) } else { frame.rotation };
            let local = bodies[side].map(|body| self.frames[planned[body].node].localize(frame.position, rotation));
            let (position, rotation) = local.unwrap_or((frame.position, rotation));
            JointFrame { position, rotation }
        });
        let second = bodies[1].unwrap_or_else(|| {
            *self.ground.get_or_insert_with(|| {
                self.scene.bodies.push(BodyDesc::new(BodyKind::Static));
                self.scene.bodies.len() - 1
            })
        });
        for desc in joints::convert(&joint.rules, frames, mirrors == [true; 2]) {
            self.count(&joint.place, 1)?;
            let built = SceneJoint::new(bodies[0], second, desc.collide(joint.collide)).localized(&self.scene.bodies);
            self.scene.joints.push(built.map_err(|error| joint.place.error(error))?);
        }
        Ok(())
    }
}
