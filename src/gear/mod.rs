//! A gear's public description and state.

use crate::{Error, Result};

/// The largest magnitude of a ratio, and the inverse of the smallest. Past it, one side's motion is lost in rounding.
const MAX_RATIO: f32 = 1e4;

/// Couples two hinges or sliders, so that the second moves `ratio` times as far as the first.
/// See [`World::set_gear`](crate::World::set_gear).
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
#[doc(alias = "GearJoint", alias = "RackAndPinion")]
pub struct GearDesc {
    /// In rad or m of the second joint, for each rad or m of the first. Its magnitude is from 10⁻⁴ to 10⁴.
    ///
    /// Two meshing wheels on parallel axes have `-first teeth / second teeth`. A pinion and its rack have the pinion's
    /// pitch radius.
    pub ratio: f32,
}

impl GearDesc {
    /// A gear with this [ratio](Self::ratio).
    pub fn new(ratio: f32) -> Self {
        Self { ratio }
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
    pub forces: [f32; 2],
    /// How far the second joint was ahead of where the ratio puts it, rad or m.
    pub error: f32,
}
