//! A gear's public description and state.

use crate::{Error, Result};

/// The largest magnitude of a ratio, and the inverse of the smallest. Past it, one side's motion is lost in rounding.
const MAX_RATIO: f32 = 1e4;

/// Couples two hinges, sliders or ropes, so that the second moves `ratio` times as far as the first.
/// See [`World::set_gear`](crate::World::set_gear).
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
#[doc(alias("GearJoint", "RackAndPinion", "PulleyJoint", "winch"))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct GearDesc {
    /// In rad or m of the second joint, for each rad or m of the first. Its magnitude is from 10⁻⁴ to 10⁴.
    ///
    /// Two meshing wheels on parallel axes have `-first teeth / second teeth`. A pinion and its rack have the pinion's
    /// pitch radius, and a winch and its rope have the drum's radius.
    pub ratio: f32,
}

impl GearDesc {
    /// A gear with this [ratio](Self::ratio).
    pub fn new(ratio: f32) -> Self {
        Self { ratio }
    }

    /// A pulley, for two [ropes](crate::JointDesc::rope) that are the ends of one line. The first runs `advantage`
    /// times as far as the second, which pulls that many times as hard. A plain pulley has an advantage of one.
    ///
    /// ```
    /// use tumble3d::{Backend, BodyDesc, GearDesc, JointDesc, Shape, World};
    /// # fn main() -> tumble3d::Result<()> {
    /// let mut world = World::on(&Backend::cpu());
    /// let light = world.add_body(BodyDesc::dynamic(Shape::sphere(0.2)).mass(1.0).position([-1.0, 0.0, 0.0]))?;
    /// let heavy = world.add_body(BodyDesc::dynamic(Shape::sphere(0.2)).mass(3.0).position([1.0, 0.0, 0.0]))?;
    /// // Each rope runs from its sheave to its load, and may grow to 6 m.
    /// let left = world.add_joint(None, light, JointDesc::rope([-1.0, 3.0, 0.0], [-1.0, 0.0, 0.0], 6.0))?;
    /// let right = world.add_joint(None, heavy, JointDesc::rope([1.0, 3.0, 0.0], [1.0, 0.0, 0.0], 6.0))?;
    /// world.set_gear(left, right, GearDesc::pulley(1.0))?;
    /// for _ in 0..30 {
    ///     world.step()?;
    /// }
    /// assert!((world.body(light)?.linear_velocity.y - 0.25 * 9.81).abs() < 0.01);
    /// # Ok(()) }
    /// ```
    pub fn pulley(advantage: f32) -> Self {
        Self::new(-advantage.recip())
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if (MAX_RATIO.recip()..=MAX_RATIO).contains(&self.ratio.abs()) {
            return Ok(());
        }
        let expected = format!("from {:?} to {MAX_RATIO:?} in size, with either sign", MAX_RATIO.recip());
        Err(Error::invalid("a gear's ratio", format!("{:?}", self.ratio), expected))
    }
}

/// A gear's forces and error, in the last step in which its bodies were awake.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct GearState {
    /// The mean torque (N·m) or force (N) that the gear applied to each joint, along that joint's axis.
    /// On a rope it is minus the tension.
    pub forces: [f32; 2],
    /// How far the second joint was ahead of where the ratio puts it, rad or m. A second rope that is slack is behind.
    pub error: f32,
}
