//! How far apart the back ends may be after one step from equal state.

use glam::Vec3;

/// The most that a velocity may differ after a step, m/s. A spin counts as the speed that it gives a point 1 m out.
pub const SPEED: f32 = 1e-3;
/// The most that a position, a contact point or a gap may differ, m, on top of the rounding of its coordinates. The same
/// holds for a quaternion.
pub const LENGTH: f32 = 1e-4;
/// The most that a unit vector or an angle may differ.
pub const DIRECTION: f32 = 1e-3;
/// The most that a sleep timer may differ, s.
pub const TIME: f32 = 1e-4;
/// A coefficient may differ by this share of itself. So may a force, on top of what changes its body's velocity by `SPEED`.
pub const SHARE: f32 = 1e-3;
/// The tolerances are this many times as wide for a body at a contact with a cylinder or a cone. The normal of a curve is
/// found only to the root of a rounding, about 0.001.
pub const CURVE_SLACK: f32 = 20.0;

/// What the tolerances of a constraint's forces follow from.
#[derive(Clone, Copy)]
pub struct ForceScale {
    /// The mass and the reach are those of the lighter body.
    pub mass: f32,
    pub reach: f32,
    /// One, or `CURVE_SLACK`.
    pub slack: f32,
}

impl ForceScale {
    /// The tolerance of an impulse of this size.
    pub fn impulse(self, size: f32) -> f32 {
        self.force(size, 1.0)
    }

    /// That of a force that acts for this long.
    pub fn force(self, size: f32, time: f32) -> f32 {
        self.slack * (self.mass * SPEED / time + SHARE * size)
    }

    /// Those of a force and a torque that act together.
    pub fn load(self, [force, torque]: [f32; 2], time: f32) -> [f32; 2] {
        let most = self.force(force.max(torque / self.reach), time);
        [most, most * self.reach]
    }
}

/// The tolerance of a place with these coordinates.
pub fn place(coordinates: Vec3, slack: f32) -> f32 {
    slack * LENGTH + 2.0 * f32::EPSILON * coordinates.length()
}
