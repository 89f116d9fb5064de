//! The debug overlay of skeletons, spring bones and their colliders.

use std::f32::consts::TAU;
use tumble3d::Result;
use tumble3d::glam::{Mat4, Vec3};
use tumble3d::io::Document;
use tumble3d::render::LineVertex;
use tumble3d::spring::{ColliderShape, Mount, RigDesc, RigHandle, Springs};

/// A line with zero alpha is drawn on top of everything.
const SKELETON: [u8; 4] = [255, 255, 255, 0];
const SPRING: [u8; 4] = [255, 230, 0, 0];
const OUTSIDE: [u8; 4] = [255, 0, 200, 0];
const INSIDE: [u8; 4] = [0, 255, 255, 0];
const SIDES: u32 = 24;

#[derive(Default)]
pub struct Lines(pub Vec<[LineVertex; 2]>);

impl Lines {
    fn line(&mut self, ends: [Vec3; 2], color: [u8; 4]) {
        self.0.push(ends.map(|position| LineVertex { position, color }));
    }

    fn circle(&mut self, center: Vec3, [u, v]: [Vec3; 2], color: [u8; 4]) {
        let point = |side: u32| {
            let (sin, cos) = (TAU * side as f32 / SIDES as f32).sin_cos();
            center + u * cos + v * sin
        };
        (0..SIDES).for_each(|side| self.line([side, side + 1].map(point), color));
    }

    fn capsule(&mut self, [a, b]: [Vec3; 2], radius: f32, color: [u8; 4]) {
        let axis = (b - a).normalize_or(Vec3::Y);
        let (u, v) = axis.any_orthonormal_pair();
        for end in [a, b] {
            for axes in [[u, v], [u, axis], [v, axis]] {
                self.circle(end, axes.map(|axis| axis * radius), color);
            }
        }
        [u, v, -u, -v].into_iter().for_each(|side| self.line([a, b].map(|end| end + side * radius), color));
    }

    /// Draws a line from each skin joint to its parent, if the parent is a joint too.
    pub fn skeletons(&mut self, document: &Document, worlds: &[Mat4]) {
        let mut is_joint = vec![false; worlds.len()];
        document.skins().iter().flat_map(|skin| &skin.joints).for_each(|&joint| is_joint[joint] = true);
        for (joint, node) in document.nodes().iter().enumerate().filter(|&(i, node)| is_joint[i] && node.in_scene) {
            if let Some(parent) = node.parent.filter(|&parent| is_joint[parent]) {
                self.line([parent, joint].map(|end| worlds[end].w_axis.truncate()), SKELETON);
            }
        }
    }

    /// Draws a rig's bones and colliders. A plane is shown as its normal and rings out to `reach`. Waits for the GPU.
    pub fn rig(&mut self, springs: &Springs, rig: RigHandle, desc: &RigDesc, reach: f32) -> Result<()> {
        let (bones, scale) = (springs.transforms(rig)?, springs.root(rig)?.scale.x);
        bones.iter().filter(|bone| bone.swings()).for_each(|bone| self.line([bone.position(), bone.tail], SPRING));
        for collider in &desc.colliders {
            // Built-in scenes and files mount colliders only on the rig's own nodes.
            let Mount::Node(node) = collider.mount else { continue };
            let (frame, color) = (bones[node].matrix(), if collider.inside { INSIDE } else { OUTSIDE });
            let place = |point| frame.transform_point3(point);
            match collider.shape {
                ColliderShape::Sphere { center, radius, .. } => self.capsule([place(center); 2], scale * radius, color),
                ColliderShape::Capsule { ends, radius, .. } => self.capsule(ends.map(place), scale * radius, color),
                ColliderShape::Plane { point, normal, .. } => {
                    let (point, normal) = (place(point), frame.transform_vector3(normal).normalize_or(Vec3::Y));
                    let (u, v) = normal.any_orthonormal_pair();
                    [0.5, 1.0].into_iter().for_each(|ring| self.circle(point, [u, v].map(|a| a * ring * reach), color));
                    self.line([point, point + 0.5 * reach * normal], color);
                }
                _ => {}
            }
        }
        Ok(())
    }
}
