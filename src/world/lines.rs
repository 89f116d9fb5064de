//! Debug lines, for any renderer to draw.

use super::World;
use crate::Result;
use crate::portable::PortableQuat;
use crate::state::{Bounds, Pose, STATIC};
use bytemuck::{Pod, Zeroable};
use glam::{BVec3, Vec3};

/// A velocity is drawn as the displacement over this time, s.
const ARROW_TIME: f32 = 0.1;
/// The drawn length of a contact normal, as a fraction of the smaller collider's bounding radius.
const NORMAL_LENGTH: f32 = 0.4;

const LOADED: [u8; 4] = [255, 64, 48, 255];
const IDLE: [u8; 4] = [255, 214, 64, 255];
const MOVING_BOUNDS: [u8; 4] = [64, 255, 128, 255];
const STATIC_BOUNDS: [u8; 4] = [150, 160, 175, 255];
const VELOCITY: [u8; 4] = [48, 200, 255, 255];
const JOINT_ARM: [u8; 4] = [255, 255, 255, 255];
const JOINT_SPAN: [u8; 4] = [255, 128, 0, 255];

/// Selects the debug lines to generate. The default is none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
#[must_use]
pub struct Overlays {
    /// The normal at each contact point: red if it carries a load, and otherwise yellow.
    pub contacts: bool,
    /// Each collider's swept AABB for the next step: green, or grey if it is static.
    pub bounds: bool,
    /// Each body's linear velocity, as a blue line to where its centre of mass would be in 0.1 s.
    pub velocities: bool,
    /// Each unbroken joint: white from its bodies' origins to their anchors, and orange between the anchors.
    pub joints: bool,
}

impl Overlays {
    /// Adds the contacts.
    pub fn contacts(self) -> Self {
        Self { contacts: true, ..self }
    }

    /// Adds the bounds.
    pub fn bounds(self) -> Self {
        Self { bounds: true, ..self }
    }

    /// Adds the velocities.
    pub fn velocities(self) -> Self {
        Self { velocities: true, ..self }
    }

    /// Adds the joints.
    pub fn joints(self) -> Self {
        Self { joints: true, ..self }
    }
}

/// One end of a debug line: 16 bytes, for the vertex formats `Float32x3` and `Unorm8x4`.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct LineVertex {
    /// The position, from the [render origin](World::set_render_origin).
    pub position: Vec3,
    /// The colour in sRGB, and alpha.
    pub color: [u8; 4],
}

/// # Debugging
impl World {
    /// Lines for debug drawing. On a GPU this waits for the queued steps, unless no overlay is selected.
    #[doc(alias("debug_draw", "DebugRender"))]
    pub fn debug_lines(&self, overlays: Overlays) -> Result<Vec<[LineVertex; 2]>> {
        let mut lines = Vec::new();
        if overlays == Overlays::default() {
            return Ok(lines);
        }
        let model = &self.registry.model;
        let manifolds = if overlays.contacts { self.manifolds_of(None, false)? } else { Vec::new() };
        let drawn = |point: Vec3| self.render_origin.span_to(Vec3::ZERO, &Pose::IDENTITY, point);
        let mut line = |ends: [Vec3; 2], color| lines.push(ends.map(|end| LineVertex { position: drawn(end), color }));
        for joint in self.joints().take_while(|_| overlays.joints) {
            let (state, (first, second)) = (self.joint_state(joint)?, self.joint_bodies(joint)?);
            if state.is_broken || model.constraints.joints[joint.slot as usize].is_disabled() {
                continue;
            }
            let anchors = state.frames.map(|frame| frame.position);
            for (body, anchor) in [first, Some(second)].into_iter().zip(anchors) {
                let Some(body) = body else { continue };
                line([self.body(body)?.position, anchor], JOINT_ARM);
            }
            line(anchors, JOINT_SPAN);
        }
        self.engine.read(|motion| {
            for manifold in &manifolds {
                let normal = manifold.normal * NORMAL_LENGTH * model.colliders[manifold.b as usize].size;
                for point in self.contact(motion, manifold).points {
                    line([point.position, point.position + normal], if point.force > 0.0 { LOADED } else { IDLE });
                }
            }
            for collider in model.colliders.iter().filter(|collider| overlays.bounds && collider.kind >= STATIC) {
                let (pose, velocity) = (motion.pose(collider.body), &motion.velocities[collider.body as usize]);
                let Bounds { low, high, .. } = collider.swept_bounds(0, pose, velocity, self.settings.time_step, 0.0);
                let corner = |i: u32| Vec3::select(BVec3::new(i & 1 > 0, i & 2 > 0, i & 4 > 0), high, low);
                let color = if collider.kind == STATIC { STATIC_BOUNDS } else { MOVING_BOUNDS };
                for (from, axis) in (0..8).flat_map(|i| [(i, 1), (i, 2), (i, 4)]).filter(|(i, axis)| i & axis == 0) {
                    line([corner(from), corner(from | axis)], color);
                }
            }
            for ((body, pose), velocity) in model.bodies.iter().zip(&motion.poses).zip(&motion.velocities) {
                if overlays.velocities && body.kind > STATIC {
                    let center = pose.position + pose.rotation.rotate(body.center);
                    line([center, center + velocity.linear * ARROW_TIME], VELOCITY);
                }
            }
        })?;
        Ok(lines)
    }
}
