//! A camera that orbits a point.

use std::f32::consts::FRAC_PI_2;
use tumble3d::glam::camera::rh::{proj::directx, view::look_at_mat4};
use tumble3d::glam::{Mat4, Quat, Vec2, Vec3};

/// The vertical field of view, rad.
const FIELD_OF_VIEW: f32 = 0.7;
/// The rotation for a drag across the viewport's height, rad.
const ORBIT_RATE: f32 = 4.0;
/// A pitch high enough that hills hide little, rad.
const HILL_PITCH: f32 = 0.42;
/// The yaw away from a straight front view, enough to show depth, rad.
const FRONT_YAW: f32 = -0.4;

#[derive(Clone, Copy)]
pub struct Ray {
    pub origin: Vec3,
    pub direction: Vec3,
}

impl Ray {
    pub fn at(&self, distance: f32) -> Vec3 {
        self.origin + self.direction * distance
    }
}

pub struct Camera {
    pub focus: Vec3,
    pub distance: f32,
    yaw: f32,
    pitch: f32,
}

impl Camera {
    /// A camera that fits a box in view at this aspect ratio, on the downhill side of a ground with normal `up`.
    pub fn framing([low, high]: [Vec3; 2], aspect: f32, up: Vec3) -> Self {
        let half = 0.5 * (high - low);
        let across = half.with_y(0.0).length();
        let fit = (1.2 * half.y).max(across * (1.2 / aspect).max(0.8));
        Self {
            focus: low + half.with_y(0.88 * half.y),
            distance: fit / (0.5 * FIELD_OF_VIEW).tan() + across,
            yaw: if up.y < 0.99 { up.x.atan2(up.z) + 0.9 } else { 0.55 },
            pitch: 0.04 + 0.22 * across / half.length(),
        }
    }

    /// Moves the camera to nearly in front of a model, whose heading `front` is an angle about Y from +Z.
    pub fn face(&mut self, front: f32) {
        self.yaw = front + FRONT_YAW;
    }

    pub fn look_over_hills(&mut self) {
        self.pitch = self.pitch.max(HILL_PITCH);
    }

    fn rotation(&self) -> Quat {
        Quat::from_rotation_y(self.yaw) * Quat::from_rotation_x(-self.pitch)
    }

    /// The horizontal view direction.
    pub fn ahead(&self) -> Vec3 {
        Quat::from_rotation_y(self.yaw) * Vec3::NEG_Z
    }

    pub fn eye(&self) -> Vec3 {
        self.focus + self.rotation() * Vec3::Z * self.distance
    }

    /// Uses reversed Z, from one at the near plane to zero at infinity, which keeps depth precise at any range.
    pub fn world_to_clip(&self, aspect: f32) -> Mat4 {
        let lens = directx::perspective_infinite_reverse(FIELD_OF_VIEW, aspect, 0.01 * self.distance);
        lens * look_at_mat4(self.eye(), self.focus, Vec3::Y)
    }

    /// Here and below, screen positions and drags are in viewport heights, from the centre, with Y down.
    pub fn ray(&self, point: Vec2) -> Ray {
        Ray { origin: self.eye(), direction: (self.across(point) - self.rotation() * Vec3::Z).normalize() }
    }

    fn across(&self, drag: Vec2) -> Vec3 {
        self.rotation() * Vec3::new(drag.x, -drag.y, 0.0) * 2.0 * (0.5 * FIELD_OF_VIEW).tan()
    }

    pub fn orbit(&mut self, drag: Vec2) {
        self.yaw -= ORBIT_RATE * drag.x;
        self.pitch = (self.pitch + ORBIT_RATE * drag.y).clamp(-0.05, 0.99 * FRAC_PI_2);
    }

    pub fn pan(&mut self, drag: Vec2) {
        self.focus -= self.across(drag) * self.distance;
    }

    pub fn zoom(&mut self, factor: f32) {
        self.distance = (self.distance / factor).clamp(0.05, 2e4);
    }
}
