//! A character's dimensions and tolerances, in the form that the controller uses.

use super::CharacterDesc;
use crate::query::piece::Capsule;
use glam::{DMat3, DQuat, DVec3};

/// Sweeps stop within this fraction of the skin of their target gap.
const PRECISION: f64 = 1e-3;
/// Contact tolerance beyond the skin, as a fraction of it. A step may exceed the step height by as much.
const CONTACT_TOLERANCE: f64 = 0.05;
/// Tolerance on the slope limit, rad, so that rounding does not decide a slope that is exactly at the limit.
const SLOPE_TOLERANCE: f64 = 1e-4;

#[derive(Clone, Copy)]
pub struct Dimensions {
    pub capsule: Capsule,
    pub up: DVec3,
    pub skin: f64,
    pub step_height: f64,
    pub snap: f64,
    /// Sine and cosine of the slope limit.
    slope: (f64, f64),
}

impl Dimensions {
    pub fn new(desc: &CharacterDesc) -> Self {
        let (up, radius) = (desc.up.as_dvec3().normalize(), f64::from(desc.radius));
        let axes = DMat3::from_quat(DQuat::from_rotation_arc(DVec3::Y, up));
        Self {
            capsule: Capsule { axes, radius, half_height: 0.5 * f64::from(desc.height) - radius },
            up,
            skin: desc.skin.into(),
            step_height: desc.step_height.into(),
            snap: desc.snap.into(),
            slope: libm::sincos(f64::from(desc.max_slope) + SLOPE_TOLERANCE),
        }
    }

    pub fn precision(&self) -> f64 {
        PRECISION * self.skin
    }

    pub fn tolerance(&self) -> f64 {
        CONTACT_TOLERANCE * self.skin
    }

    /// The offset from the feet to the capsule's centre.
    pub fn to_center(self) -> DVec3 {
        self.up * (self.capsule.half_height + self.capsule.radius)
    }

    pub fn height_of(&self, vector: DVec3) -> f64 {
        self.up.dot(vector)
    }

    pub fn horizontal(&self, vector: DVec3) -> DVec3 {
        vector - self.up * self.height_of(vector)
    }

    pub fn can_stand_on(&self, normal: DVec3) -> bool {
        self.height_of(normal) >= self.slope.1
    }

    /// The largest rise of walkable ground over a horizontal distance.
    pub fn rise_over(&self, distance: f64) -> f64 {
        distance * self.slope.0 / self.slope.1
    }
}
