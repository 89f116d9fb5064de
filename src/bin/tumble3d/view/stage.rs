//! Chooses the region of a scene to show, and a camera that frames it.

use super::camera::Camera;
use super::paint;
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
const UNIT_OF_THE_WHOLE: f32 = 0.1;
/// The angle about Y from the face at which hair is viewed, rad.
const HAIR_SIDE: f32 = -0.35;

impl Session {
    /// Sets `unit` and `region`, just after a scene has been added to the world.
    pub fn measure(&mut self) -> Outcome {
        let bodies = &self.show.source.scene().bodies;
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
        if let Some(file) = &self.show.file {
            self.unit = typical.unwrap_or(UNIT_OF_THE_WHOLE * file.size());
            self.stage = file.stage(&self.world, self.unit)?;
        } else if let Some(stage) = self.show.figures()? {
            (self.stage, self.unit) = (stage, UNIT_OF_THE_WHOLE * stage[0].distance(stage[1]));
        } else {
            self.unit = typical.unwrap_or(1.0);
            self.stage = self.crowd(0.0)?;
            self.fit_stage(widths.len());
        }
        Ok(())
    }

    fn fit_stage(&mut self, moving: usize) {
        let scene = self.show.source.scene();
        if moving > POURED_BODIES && scene.bodies.iter().any(paint::is_cage) {
            // Bodies poured into a bin end up far lower than they start.
            self.stage[1].y = self.stage[0].y + 0.45 * (self.stage[1].y - self.stage[0].y);
        }
        if self.ground().is_none() || scene.joints.iter().any(|joint| joint.first.is_none()) {
            // Bodies hanging near the origin swing equally far to the other side, and down to any ground.
            let reach = self.stage[0].abs().max(self.stage[1].abs());
            self.stage = [-reach.with_y(self.ground().map_or(reach.max_element(), |_| 0.0)), reach];
        }
        if self.is_on_terrain() {
            // Framing all of a wide terrain would make the bodies specks, so show its middle, where they land.
            let middle = self.stage[0].midpoint(self.stage[1]).with_y(0.0);
            self.stage = [-1.0, 1.0].map(|side| middle + side * TERRAIN_SHOWN * self.unit);
        }
    }

    /// Whether the ground is a heightfield.
    fn is_on_terrain(&self) -> bool {
        let mut ground = self.ground().into_iter().flat_map(|ground| &ground.colliders);
        ground.any(|collider| matches!(collider.shape, Shape::Heightfield(_)))
    }

    fn ground(&self) -> Option<&BodyDesc> {
        let is_peg = |index| self.show.source.scene().joints.iter().any(|joint| joint.first == Some(index));
        let mut bodies = self.show.source.scene().bodies.iter().enumerate();
        bodies.find(|&(index, body)| body.kind == BodyKind::Static && !is_peg(index)).map(|(_, body)| body)
    }

    /// The AABB of the moving bodies, extended down to the ground, ignoring this fraction of outliers on each side.
    pub fn crowd(&mut self, strays: f32) -> Outcome<[Vec3; 2]> {
        if self.show.tuner.is_some() {
            return Ok(self.stage);
        }
        let moving = |pose: &&BodyPose| pose.flags & (BodyPose::DYNAMIC | BodyPose::KINEMATIC) != 0;
        let places: Vec<_> = self.world.poses()?.iter().filter(moving).map(|pose| pose.position).collect();
        if places.is_empty() && self.show.file.is_some() {
            return Ok(self.stage);
        }
        let (mut low, mut high) = (Vec3::ZERO, Vec3::ZERO);
        let skipped = (strays * places.len() as f32) as usize;
        for axis in (0..3).filter(|_| !places.is_empty()) {
            let mut values: Vec<_> = places.iter().map(|place| place[axis]).collect();
            values.sort_unstable_by(f32::total_cmp);
            (low[axis], high[axis]) =
                (values[skipped] - 0.5 * self.unit, values[values.len() - 1 - skipped] + 0.5 * self.unit);
        }
        low.y = low.y.min(if self.show.file.is_some() { self.stage[0].y } else { 0.0 });
        let room = (6.0 * self.unit - (high - low)).max(Vec3::ZERO);
        Ok([low - 0.5 * room.with_y(0.0), high + 0.5 * room])
    }

    /// The scene's heading, as an angle about Y from +Z, rad.
    pub fn front(&self) -> f32 {
        self.show.file.as_ref().map_or(0.0, |file| file.front)
    }

    /// A camera that fits a box in view at this aspect ratio.
    pub fn camera(&self, around: [Vec3; 2], aspect: f32) -> Camera {
        let up = self.ground().map_or(Vec3::Y, |ground| ground.rotation * Vec3::Y);
        let mut camera = Camera::framing(around, aspect, up);
        if self.show.file.is_some() {
            camera.face(self.front());
        } else if self.show.tuner.is_some() {
            camera.face(HAIR_SIDE);
        }
        if self.is_on_terrain() || self.show.file.is_some() && !self.show.source.scene().bodies.is_empty() {
            camera.look_over_hills();
        }
        camera
    }
}
