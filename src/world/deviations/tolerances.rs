//! How much the back ends may differ after one step from equal states.

use glam::Vec3;

/// The tolerance of a velocity, m/s. An angular velocity counts as the speed of a point 1 m from the axis.
pub const SPEED: f32 = 1e-3;
/// The tolerance of a position, contact point or gap (m), on top of its rounding, and of a quaternion.
pub const LENGTH: f32 = 1e-4;
/// The tolerance of a unit vector or an angle.
pub const DIRECTION: f32 = 1e-3;
/// The tolerance of a sleep timer, s.
pub const TIME: f32 = 1e-4;
/// The relative tolerance of a coefficient. A force gets this on top of the force that changes a velocity by `SPEED`.
pub const SHARE: f32 = 1e-3;
/// The factor on the tolerances of a body in contact with a cylinder or a cone. A curved surface's normal is accurate
/// only to the square root of the rounding error, about 0.001.
pub const CURVE_SLACK: f32 = 20.0;

/// The scales from which the tolerances of a constraint's forces are derived.
#[derive(Clone, Copy)]
pub struct ForceScale {
    /// The mass and the reach (bounding radius) of the lighter body.
    pub mass: f32,
    pub reach: f32,
    /// The factor on the tolerances: 1, or `CURVE_SLACK`.
    pub slack: f32,
}

impl ForceScale {
    /// The tolerance of an impulse of this size.
    pub fn impulse(self, size: f32) -> f32 {
        self.force(size, 1.0)
    }

    /// The tolerance of a force of this size that acts for `time` seconds.
    pub fn force(self, size: f32, time: f32) -> f32 {
        self.slack * (self.mass * SPEED / time + SHARE * size)
    }

    /// The tolerances of a force and a torque that act together.
    pub fn load(self, [force, torque]: [f32; 2], time: f32) -> [f32; 2] {
        let tolerance = self.force(force.max(torque / self.reach), time);
        [tolerance, tolerance * self.reach]
    }
}

/// The tolerance of a position with these coordinates, m.
pub fn place(coordinates: Vec3, slack: f32) -> f32 {
    slack * LENGTH + 2.0 * f32::EPSILON * coordinates.length()
}
