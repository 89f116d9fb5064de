//! The viewer's state for a running glTF file: its meshes, its bounds, and a demo animation if it has none.

use super::colors;
use super::demo_animation::DemoAnimation;
use super::file_meshes::FileMeshes;
use super::node_transforms::{NodeTransforms, bounds, corners, grown};
use crate::{Outcome, output};
use std::collections::HashSet;
use std::rc::Rc;
use tumble3d::glam::{Mat4, Vec3};
use tumble3d::io::Loaded;
use tumble3d::render::ShapeKind;
use tumble3d::{BodyDesc, BodyHandle, BodyKind, Shape, World};

/// The margin around the moving bodies: this fraction of their AABB's diagonal, and at least this many body widths.
const SURROUNDINGS: f32 = 0.3;
const SURROUNDING_WIDTHS: f32 = 4.0;
/// In a level much wider than that, only this fraction of the margin is framed horizontally.
const WIDE_LEVEL: f32 = 0.15;

pub struct FileScene {
    pub meshes: Rc<FileMeshes>,
    pub transforms: NodeTransforms,
    pub dance: Option<DemoAnimation>,
    /// The model's heading, as an angle about Y from +Z, rad.
    pub front: f32,
    /// The AABB of its meshes, colliders and bones at the start.
    bounds: [Vec3; 2],
    /// If animation or springs move nodes: the world transforms of the previous and current step, and the step count.
    posed: Option<([Vec<Mat4>; 2], Option<u64>)>,
}

impl FileScene {
    /// `old` is the meshes of an earlier start, to reuse. `animates` is whether the file's own animations play.
    pub fn new(loaded: &mut Loaded, world: &mut World, old: Option<Rc<FileMeshes>>, animates: bool) -> Outcome<Self> {
        let (model, backend) = (loaded.model().clone(), world.backend().clone());
        let (document, avatar) = (model.document(), model.avatar());
        let (device, queue) = backend.device().ok_or("there is no device to draw with")?;
        let transforms = NodeTransforms::new(device, loaded)?;
        let meshes = old.map_or_else(|| FileMeshes::new(device, queue, document, &transforms).map(warn), Ok)?;
        let animates = animates && !document.animations().is_empty();
        let dance = DemoAnimation::new(document, avatar).filter(|_| !animates && model.scene().bodies.is_empty());
        let posed = (animates || dance.is_some() || loaded.springs().is_some()).then(Default::default);
        let front = avatar.facing.x.atan2(avatar.facing.z);
        let mut file = Self { meshes, transforms, dance, front, bounds: [Vec3::ZERO; 2], posed };
        file.drive(loaded, 0.0)?;
        let pose = loaded.pose(world)?;
        file.transforms.attach(queue, pose.worlds(), world)?;
        file.bounds = file.measure(loaded, world, pose.worlds())?;
        file.color_bodies(loaded, world)?;
        if model.scene().bodies.is_empty() {
            // Add a floor. An avatar stands on it, and anything else hangs above it.
            let ([low, high], hangs) = (file.bounds, avatar.humanoid.is_empty());
            let height = low.y - if hangs { 0.1 * (high.y - low.y) } else { 0.0 };
            world.add_body(BodyDesc::fixed(Shape::Plane).position(Vec3::Y * height).user_data(colors::STONE))?;
        }
        Ok(file)
    }

    fn measure(&self, loaded: &Loaded, world: &World, worlds: &[Mat4]) -> Outcome<[Vec3; 2]> {
        let mut all = bounds(collider_corners(world, |_| true)?);
        self.transforms.outline(loaded.model().document(), worlds, |point| all = grown(all, point));
        if let Some(springs) = loaded.springs() {
            let bones = springs.all_transforms()?.iter().filter(|bone| bone.swings());
            all = bones.flat_map(|bone| [bone.position(), bone.tail]).fold(all, grown);
        }
        Ok(all.filter(|[low, high]| low != high).unwrap_or([-Vec3::ONE, Vec3::ONE]))
    }

    /// Colours the bodies, and flags those that are drawn as a mesh.
    fn color_bodies(&self, loaded: &Loaded, world: &mut World) -> Outcome {
        let (nodes, dressed) = (loaded.model().document().nodes(), self.transforms.bodies().collect::<HashSet<_>>());
        for (&body, desc) in loaded.bodies().iter().zip(colors::by_height(&loaded.model().scene().bodies)) {
            // Godot makes a mesh's static body a child of the mesh's node.
            let parent = loaded.node_of_body(body).and_then(|node| nodes[node].parent);
            let is_below_mesh = desc.kind == BodyKind::Static && parent.is_some_and(|it| nodes[it].mesh.is_some());
            let is_dressed = is_below_mesh || dressed.contains(&body.slot());
            // A file's walls stay opaque, unlike a built-in bin's: they may be what the user wants to see and pick.
            let color = if desc.user_data == colors::CAGE { colors::STONE } else { desc.user_data };
            world.set_user_data(body, if is_dressed { color | colors::DRESSED } else { color })?;
        }
        Ok(())
    }

    pub fn size(&self) -> f32 {
        self.bounds[0].distance(self.bounds[1])
    }

    /// The AABB to frame: everything, or in a wide level the area near the moving bodies, of typical width `unit`.
    pub fn region(&self, world: &World, unit: f32) -> Outcome<[Vec3; 2]> {
        let moving = bounds(collider_corners(world, |kind| kind != BodyKind::Static)?);
        let Some([from, to]) = moving else { return Ok(self.bounds) };
        let margin = (SURROUNDINGS * from.distance(to)).max(SURROUNDING_WIDTHS * unit);
        let is_wide = self.size() > from.distance(to) + 4.0 * margin;
        let around = margin * if is_wide { Vec3::splat(WIDE_LEVEL).with_y(1.0) } else { Vec3::splat(4.0) };
        // Include the space that the bodies may fall through, unless it is very deep.
        let mut region = [self.bounds[0].max(from - around.with_y(4.0 * margin)), self.bounds[1].min(to + around)];
        let is_fixed = |&body: &BodyHandle| world.kind(body) == Ok(BodyKind::Static);
        let peg = world
            .joints()
            .filter_map(|joint| world.joint_bodies(joint).ok())
            .find_map(|(first, second)| first.map_or(Some(second), |first| [first, second].into_iter().find(is_fixed)));
        if let Some(peg) = peg.filter(|_| self.bounds[0].y >= from.y) {
            // A body hanging with nothing below it may swing down, and equally far to the other side.
            let peg = world.body(peg)?.position;
            let reach = (peg - from).abs().max((to - peg).abs());
            region = [region[0].min(peg - reach.with_y(reach.length())), region[1].max(peg + reach.with_y(0.0))];
        }
        Ok(region)
    }

    /// Whether the nodes' transforms must be read back from the world for drawing.
    pub fn needs_readback(&self) -> bool {
        self.posed.is_some()
    }

    /// Advances the demo animation. Call before driving the file.
    pub fn drive(&mut self, loaded: &mut Loaded, time_step: f32) -> Outcome {
        let Some(dance) = &mut self.dance else { return Ok(()) };
        dance.advance(time_step);
        let locals = dance.locals(loaded.model().document());
        Ok(locals.into_iter().try_for_each(|(node, local)| loaded.set_local(node, Some(local)))?)
    }

    /// Uploads the node transforms, interpolated by `blend`. Waits for the GPU if [`Self::needs_readback`].
    pub fn interpolate(&mut self, queue: &wgpu::Queue, loaded: &Loaded, world: &World, blend: f32) -> Outcome {
        let (Some(([before, now], posed_at)), steps) = (&mut self.posed, world.stats().steps) else { return Ok(()) };
        if *posed_at != Some(steps) {
            *before = std::mem::replace(now, loaded.pose(world)?.worlds().to_vec());
            if posed_at.replace(steps).is_none_or(|last| last + 1 != steps) {
                before.clone_from(now);
            }
        }
        self.transforms.upload(queue, |node| before[node] * (1.0 - blend) + now[node] * blend);
        Ok(())
    }
}

fn warn(meshes: FileMeshes) -> Rc<FileMeshes> {
    meshes.warnings.iter().for_each(|warning| output::note(format_args!("warning: {warning}")));
    meshes.into()
}

/// The bounding-box corners of every finite collider on bodies of the wanted kinds.
fn collider_corners(world: &World, wanted: impl Fn(BodyKind) -> bool) -> Outcome<Vec<Vec3>> {
    let mut bodies = world.bodies()?;
    bodies.retain(|&(body, _)| world.kind(body).is_ok_and(&wanted));
    let mut points = Vec::new();
    for &kind in ShapeKind::ALL.iter().filter(|&&kind| kind != ShapeKind::Plane) {
        for instance in world.instances(kind) {
            let Ok(index) = bodies.binary_search_by_key(&instance.body, |(body, _)| body.slot()) else { continue };
            let (body, half) = (bodies[index].1, instance.half_extents + instance.radius);
            let placed = |corner| body.position + body.rotation * (instance.position + instance.rotation * corner);
            points.extend(corners([-half, half]).map(placed));
        }
    }
    Ok(points)
}
