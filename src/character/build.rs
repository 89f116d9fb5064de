//! A character's measures, in the form that moving it needs.

use super::CharacterDesc;
use crate::query::piece::Capsule;
use glam::{DMat3, DQuat, DVec3};

/// A gap counts as reached to this share of the skin.
const PRECISION: f64 = 1e-3;
/// What is within this share of the skin beyond it is touched. A step may be as much over its limit.
const TOUCH: f64 = 0.05;
/// Ground may be this much over the limit on slopes, rad, so that rounding does not decide a slope at the limit.
const SLOPE_SLACK: f64 = 1e-4;

#[derive(Clone, Copy)]
pub struct Build {
    pub capsule: Capsule,
    pub up: DVec3,
    pub skin: f64,
    pub step_height: f64,
    pub snap: f64,
    /// The sine and cosine of the steepest ground.
    slope: (f64, f64),
}

impl Build {
    pub fn new(desc: &CharacterDesc) -> Self {
        let (up, radius) = (desc.up.as_dvec3().normalize(), f64::from(desc.radius));
        let axes = DMat3::from_quat(DQuat::from_rotation_arc(DVec3::Y, up));
        Self {
            capsule: Capsule { axes, radius, half_height: 0.5 * f64::from(desc.height) - radius },
            up,
            skin: desc.skin.into(),
            step_height: desc.step_height.into(),
            snap: desc.snap.into(),
            slope: (f64::from(desc.max_slope) + SLOPE_SLACK).sin_cos(),
        }
    }

    pub fn precision(&self) -> f64 {
        PRECISION * self.skin
    }

    pub fn touch(&self) -> f64 {
        TOUCH * self.skin
    }

    /// From its feet to its middle.
    pub fn to_middle(self) -> DVec3 {
        self.up * (self.capsule.half_height + self.capsule.radius)
    }

    pub fn height_of(&self, vector: DVec3) -> f64 {
        self.up.dot(vector)
    }

    pub fn level(&self, vector: DVec3) -> DVec3 {
        vector - self.up * self.height_of(vector)
    }

    pub fn can_stand_on(&self, normal: DVec3) -> bool {
        self.height_of(normal) >= self.slope.1
    }

    /// The most that ground rises over a level distance.
    pub fn rise_over(&self, distance: f64) -> f64 {
        distance * self.slope.0 / self.slope.1
    }
}
