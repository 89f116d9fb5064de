//! Friction, restitution, and the rules that combine two materials.

use crate::wgsl::constants;
use crate::{Result, limits};

constants! {
    /// Combine rules, in order of priority. Zero is a collider that names none.
    GEOMETRIC_MEAN: u32 = 1;
    AVERAGE: u32 = 2;
    MINIMUM: u32 = 3;
    MULTIPLY: u32 = 4;
    MAXIMUM: u32 = 5;
    /// A rule has this added for each level of priority that its material gives it.
    PRIORITY_STEP: u32 = 8;
    RULE_BITS: u32 = 8;
}

/// How two colliders' friction or restitution become one value. Where their rules differ, the higher
/// [priority](Material::friction_priority) wins, and then the later in this list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Combine {
    /// `√(a·b)`, the default for friction: ice is slippery against anything.
    GeometricMean,
    /// `(a + b) / 2`.
    Average,
    /// The smaller.
    Min,
    /// `a·b`.
    Multiply,
    /// The larger, which is what [`Material`] takes for restitution unless a collider names a rule.
    Max,
}

/// How a surface grips and bounces.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// Coulomb friction, zero or more. Default 0.6.
    pub friction: f32,
    /// The share of the approach speed that a hit gives back, from 0 to 1. Default 0.
    pub restitution: f32,
    /// The slope, from 0 to 1, on which a ball, capsule, cylinder or cone just keeps rolling. It brakes spinning on the
    /// spot too. The larger of two colliders' counts. Default 0; soil has about 0.05.
    pub rolling_resistance: f32,
    /// `None` leaves the rule to the other collider, and is [`Combine::GeometricMean`] if that has none either.
    pub friction_combine: Option<Combine>,
    /// `None` leaves the rule to the other collider, and is [`Combine::Max`] if that has none either.
    pub restitution_combine: Option<Combine>,
    /// From 0 to 31. The friction rule with the higher priority wins, wherever it is in the list. Default 0.
    pub friction_priority: u8,
    /// The same for the restitution rule.
    pub restitution_priority: u8,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            friction: 0.6,
            restitution: 0.0,
            rolling_resistance: 0.0,
            friction_combine: None,
            restitution_combine: None,
            friction_priority: 0,
            restitution_priority: 0,
        }
    }
}

impl Material {
    /// A material that leaves both rules to the other collider.
    pub fn new(friction: f32, restitution: f32) -> Self {
        Self { friction, restitution, ..Self::default() }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        limits::in_range("friction", self.friction, 0.0..=limits::MAX_COEFFICIENT)?;
        let priority = self.friction_priority.max(self.restitution_priority);
        limits::in_range(
            "a combine rule's priority",
            priority.into(),
            0.0..=((1 << RULE_BITS) / PRIORITY_STEP - 1) as f32,
        )?;
        limits::in_range("rolling resistance", self.rolling_resistance, 0.0..=1.0)?;
        limits::in_range("restitution", self.restitution, 0.0..=1.0)
    }

    /// The friction's rule, and above it the restitution's.
    pub(crate) fn rules(&self) -> u32 {
        let rule = |rule: Option<Combine>| match rule {
            None => 0,
            Some(Combine::GeometricMean) => GEOMETRIC_MEAN,
            Some(Combine::Average) => AVERAGE,
            Some(Combine::Min) => MINIMUM,
            Some(Combine::Multiply) => MULTIPLY,
            Some(Combine::Max) => MAXIMUM,
        };
        let ranked =
            |own: Option<Combine>, priority: u8| rule(own) + own.map_or(0, |_| u32::from(priority) * PRIORITY_STEP);
        ranked(self.friction_combine, self.friction_priority)
            | ranked(self.restitution_combine, self.restitution_priority) << RULE_BITS
    }
}
