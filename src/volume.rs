//! Force volumes: water, wind and local gravity.

use crate::setters::setters;
use crate::{Result, limits};
use glam::{Quat, Vec3};

/// What a [collider's volume](crate::ColliderDesc::volume) does to the dynamic bodies in it. It may hold a fluid, have a
/// gravity of its own, or both. Vectors are in the collider's frame.
///
/// ```
/// use tumble3d::{BodyDesc, ColliderDesc, ForceVolume, Shape};
/// let river = ColliderDesc::new(Shape::cuboid(50.0, 2.0, 5.0)).volume(ForceVolume::water().flow([1.5, 0.0, 0.0]));
/// let river = BodyDesc::fixed(river).position([0.0, -2.0, 0.0]);
/// ```
#[doc(alias("buoyancy", "Area3D", "force_field"))]
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct ForceVolume {
    /// The fluid's density, kg/m³. With zero there is no buoyancy and no drag.
    pub density: f32,
    /// The fluid's velocity, m/s. The motion of the volume's body adds to it.
    pub flow: Vec3,
    /// The drag coefficient, for a force of `½ · density · drag · frontal area · speed²`.
    pub drag: f32,
    /// A further drag of `damping · displaced mass · speed`, 1/s. It stands for the waves that bring a float to rest.
    pub damping: f32,
    /// The acceleration of each body whose centre of mass is inside, m/s².
    pub gravity: Vec3,
    /// A further acceleration towards the nearest point of a box, m/s². A negative one repels.
    pub pull: f32,
    /// That box's centre, m. By default the box is a point, at the collider's origin.
    pub pull_center: Vec3,
    /// Its orientation.
    pub pull_rotation: Quat,
    /// Its half extents, m. With only one above zero it is a line.
    pub pull_half_extents: Vec3,
    /// The distance at which the `pull` has its given value, m. It follows the inverse square law, or with zero is constant.
    pub pull_distance: f32,
    /// Whether its gravity replaces the world's, and that of volumes with a lower priority. Otherwise they add up.
    pub overrides: bool,
    /// The rank of its gravity among overlapping volumes.
    pub priority: i32,
}

impl ForceVolume {
    /// Still fresh water.
    pub fn water() -> Self {
        Self { density: 1000.0, drag: 1.0, damping: 2.0, ..Self::default() }
    }

    /// Air that moves at this velocity, m/s.
    pub fn wind(flow: impl Into<Vec3>) -> Self {
        Self { density: 1.2, drag: 1.0, flow: flow.into(), ..Self::default() }
    }

    /// A uniform gravity in place of the world's, m/s².
    pub fn local_gravity(gravity: impl Into<Vec3>) -> Self {
        Self { gravity: gravity.into(), overrides: true, ..Self::default() }
    }

    /// A planet's gravity in place of the world's: `pull` m/s² at `distance` m from the collider's origin.
    pub fn point_gravity(pull: f32, distance: f32) -> Self {
        Self { pull, pull_distance: distance, overrides: true, ..Self::default() }
    }

    setters! {
        /// Sets the fluid's density, kg/m³.
        density: f32,
        /// Sets the fluid's velocity, m/s.
        flow: impl Into<Vec3>,
        /// Sets the drag coefficient.
        drag: f32,
        /// Sets the damping, 1/s.
        damping: f32,
        /// Sets whether its gravity replaces other gravity.
        overrides: bool,
        /// Sets the rank of its gravity.
        priority: i32,
    }

    /// Checks every value, and normalizes the rotation.
    pub(crate) fn validate(&mut self) -> Result<()> {
        limits::in_range("a volume's density", self.density, 0.0..=limits::MAX_COEFFICIENT)?;
        limits::within("a volume's flow", self.flow, limits::MAX_SPEED)?;
        limits::in_range("a volume's drag", self.drag, 0.0..=limits::MAX_COEFFICIENT)?;
        limits::in_range("a volume's damping", self.damping, 0.0..=limits::MAX_COEFFICIENT)?;
        limits::within("a volume's gravity", self.gravity, limits::MAX_COEFFICIENT)?;
        limits::in_range("a volume's pull", self.pull, -limits::MAX_COEFFICIENT..=limits::MAX_COEFFICIENT)?;
        limits::within("a volume's pull centre", self.pull_center, limits::MAX_COORDINATE)?;
        self.pull_rotation = limits::unit_rotation("a volume's pull rotation", self.pull_rotation)?;
        for half in self.pull_half_extents.to_array() {
            limits::in_range("a volume's pull half extent", half, 0.0..=limits::MAX_COORDINATE)?;
        }
        limits::in_range("a volume's pull distance", self.pull_distance, 0.0..=limits::MAX_COORDINATE)
    }
}
