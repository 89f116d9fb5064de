//! Chooses the region of a scene to show, and a camera that frames it.

use super::camera::Camera;
use super::colors;
use super::session::Session;
use crate::Outcome;
use std::collections::BTreeMap;
use tumble3d::glam::Vec3;
use tumble3d::render::{BodyPose, ShapeKind};
use tumble3d::{BodyDesc, BodyKind, Shape};

/// A scene with walls and more moving bodies than this is assumed to pour them into a bin.
const POURED_BODIES: usize = 200;
/// The half extents of the initial view of a terrain, in body widths.
const TERRAIN_SHOWN: Vec3 = Vec3::new(14.0, 4.0, 14.0);
/// The typical body width of a scene with no moving bodies, as a fraction of the scene's size.
const FALLBACK_UNIT: f32 = 0.1;
/// The angle about Y from the face at which hair is viewed, rad.
const HAIR_SIDE: f32 = -0.35;

impl Session {
    /// Sets `unit` and `region`, just after a scene has been added to the world.
    pub fn measure(&mut self) -> Outcome {
        let bodies = &self.scene.source.scene().bodies;
        // The world has just been filled, so its bodies are in the scene's order, with its characters last.
        let moving = self.world.handles().zip(bodies).filter(|(_, body)| body.kind != BodyKind::Static);
        let mut widths: BTreeMap<_, _> = moving.map(|(body, _)| (body.slot(), 0f32)).collect();
        for instance in ShapeKind::ALL.iter().flat_map(|&kind| self.world.instances(kind)) {
            let reach = (instance.position.abs() + instance.half_extents).max_element() + instance.radius;
            if let Some(width) = widths.get_mut(&instance.body) {
                *width = width.max(2.0 * reach);
            }
        }
        let mut widths: Vec<_> = widths.into_values().filter(|&width| width > 0.0).collect();
        widths.sort_unstable_by(f32::total_cmp);
        let typical = widths.get(widths.len() / 2).copied();
        if let Some(file) = &self.scene.file {
            self.unit = typical.unwrap_or(FALLBACK_UNIT * file.size());
            self.region = file.region(&self.world, self.unit)?;
        } else if let Some(region) = self.scene.bone_bounds()? {
            (self.region, self.unit) = (region, FALLBACK_UNIT * region[0].distance(region[1]));
        } else {
            self.unit = typical.unwrap_or(1.0);
            self.region = self.moving_bounds(0.0)?;
            self.fit_region(widths.len());
        }
        Ok(())
    }

    fn fit_region(&mut self, moving: usize) {
        let scene = self.scene.source.scene();
        if moving > POURED_BODIES && scene.bodies.iter().any(colors::is_cage) {
            // Bodies poured into a bin end up far lower than they start.
            self.region[1].y = self.region[0].y + 0.45 * (self.region[1].y - self.region[0].y);
        }
        if self.ground().is_none() || scene.joints.iter().any(|joint| joint.first.is_none()) {
            // Bodies hanging near the origin swing equally far to the other side, and down to any ground.
            let reach = self.region[0].abs().max(self.region[1].abs());
            self.region = [-reach.with_y(self.ground().map_or(reach.max_element(), |_| 0.0)), reach];
        }
        if self.is_on_terrain() {
            // Framing all of a wide terrain would make the bodies specks, so show its middle, where they land.
            let middle = self.region[0].midpoint(self.region[1]).with_y(0.0);
            self.region = [-1.0, 1.0].map(|side| middle + side * TERRAIN_SHOWN * self.unit);
        }
    }

    /// Whether the ground is a heightfield.
    fn is_on_terrain(&self) -> bool {
        let mut ground = self.ground().into_iter().flat_map(|ground| &ground.colliders);
        ground.any(|collider| matches!(collider.shape, Shape::Heightfield(_)))
    }

    fn ground(&self) -> Option<&BodyDesc> {
        let is_peg = |index| self.scene.source.scene().joints.iter().any(|joint| joint.first == Some(index));
        let mut bodies = self.scene.source.scene().bodies.iter().enumerate();
        bodies.find(|&(index, body)| body.kind == BodyKind::Static && !is_peg(index)).map(|(_, body)| body)
    }

    /// The AABB of the moving bodies, extended down to the ground, ignoring this fraction of outliers on each side.
    pub fn moving_bounds(&mut self, outliers: f32) -> Outcome<[Vec3; 2]> {
        if self.scene.tuner.is_some() {
            return Ok(self.region);
        }
        let moving = |pose: &&BodyPose| pose.flags & (BodyPose::DYNAMIC | BodyPose::KINEMATIC) != 0;
        let points: Vec<_> = self.world.poses()?.iter().filter(moving).map(|pose| pose.position).collect();
        if points.is_empty() && self.scene.file.is_some() {
            return Ok(self.region);
        }
        let (mut low, mut high) = (Vec3::ZERO, Vec3::ZERO);
        let skipped = (outliers * points.len() as f32) as usize;
        for axis in (0..3).filter(|_| !points.is_empty()) {
            let mut values: Vec<_> = points.iter().map(|point| point[axis]).collect();
            values.sort_unstable_by(f32::total_cmp);
            (low[axis], high[axis]) =
                (values[skipped] - 0.5 * self.unit, values[values.len() - 1 - skipped] + 0.5 * self.unit);
        }
        low.y = low.y.min(if self.scene.file.is_some() { self.region[0].y } else { 0.0 });
        let padding = (6.0 * self.unit - (high - low)).max(Vec3::ZERO);
        Ok([low - 0.5 * padding.with_y(0.0), high + 0.5 * padding])
    }

    /// The scene's heading, as an angle about Y from +Z, rad.
    pub fn front(&self) -> f32 {
        self.scene.file.as_ref().map_or(0.0, |file| file.front)
    }

    /// A camera that fits a box in view at this aspect ratio.
    pub fn camera(&self, around: [Vec3; 2], aspect: f32) -> Camera {
        let up = self.ground().map_or(Vec3::Y, |ground| ground.rotation * Vec3::Y);
        let mut camera = Camera::framing(around, aspect, up);
        if self.scene.file.is_some() {
            camera.face(self.front());
        } else if self.scene.tuner.is_some() {
            camera.face(HAIR_SIDE);
        }
        if self.is_on_terrain() || self.scene.file.is_some() && !self.scene.source.scene().bodies.is_empty() {
            camera.look_over_hills();
        }
        camera
    }
}
