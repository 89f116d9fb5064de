//! Friction, restitution, and the rules that combine two materials.

use crate::wgsl::constants;
use crate::{Result, limits};

constants! {
    /// The combine rules' codes, in rising order of precedence. Zero means that a collider sets no rule.
    GEOMETRIC_MEAN: u32 = 1;
    AVERAGE: u32 = 2;
    MINIMUM: u32 = 3;
    MULTIPLY: u32 = 4;
    MAXIMUM: u32 = 5;
    /// Each level of a material's priority adds this to its rule's code.
    PRIORITY_STEP: u32 = 8;
    /// The width of one packed rule, with its priority.
    RULE_BITS: u32 = 8;
    /// The offset of a material's id, above its two packed rules.
    MATERIAL_ID_SHIFT: u32 = 2 * RULE_BITS;
}

/// How two colliders' friction or restitution values are combined. If their rules differ, the one with the higher
/// [priority](Material::friction_priority) wins. At equal priority, the later one in this list wins.
#[doc(alias = "CoefficientCombineRule")]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Combine {
    /// `√(a·b)`, the default for friction: ice is slippery against anything.
    GeometricMean,
    /// `(a + b) / 2`.
    Average,
    /// `min(a, b)`.
    Min,
    /// `a·b`.
    Multiply,
    /// `max(a, b)`, the default for restitution.
    Max,
}

/// A surface's friction, restitution and rolling resistance.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct Material {
    /// The Coulomb friction coefficient, zero or more. Default 0.6.
    pub friction: f32,
    /// The coefficient of restitution: rebound speed over approach speed, from 0 to 1. Default 0.
    pub restitution: f32,
    /// The rolling resistance coefficient, from 0 to 1: the slope on which a sphere, capsule, cylinder or cone just
    /// keeps rolling. It also resists spinning in place. A contact uses the larger value. Default 0; soil is near 0.05.
    pub rolling_resistance: f32,
    /// The combine rule for friction. `None` defers to the other collider, and then to [`Combine::GeometricMean`].
    pub friction_combine: Option<Combine>,
    /// The combine rule for restitution. `None` defers to the other collider, and then to [`Combine::Max`].
    pub restitution_combine: Option<Combine>,
    /// The friction rule's priority, from 0 to 31. The higher one wins, whatever the order in [`Combine`]. Default 0.
    pub friction_priority: u8,
    /// The restitution rule's priority, from 0 to 31. Default 0.
    pub restitution_priority: u8,
    /// Names the material in [`World::set_material_pair`](crate::World::set_material_pair). Default 0.
    pub id: u16,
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
            id: 0,
        }
    }
}

impl Material {
    /// A material with no combine rules of its own.
    pub fn new(friction: f32, restitution: f32) -> Self {
        Self { friction, restitution, ..Self::default() }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        limits::in_range("friction", self.friction, 0.0..=limits::MAX_COEFFICIENT)?;
        let priority = self.friction_priority.max(self.restitution_priority);
        let max_priority = (1 << RULE_BITS) / PRIORITY_STEP - 1;
        limits::in_range("a combine rule's priority", priority.into(), 0.0..=max_priority as f32)?;
        limits::in_range("rolling resistance", self.rolling_resistance, 0.0..=1.0)?;
        limits::in_range("restitution", self.restitution, 0.0..=1.0)
    }

    /// Packs the rules with their priorities: friction in the low `RULE_BITS`, restitution above them, and then the id.
    pub(crate) fn rules(&self) -> u32 {
        let code = |rule: Combine| match rule {
            Combine::GeometricMean => GEOMETRIC_MEAN,
            Combine::Average => AVERAGE,
            Combine::Min => MINIMUM,
            Combine::Multiply => MULTIPLY,
            Combine::Max => MAXIMUM,
        };
        let ranked = |rule: Option<_>, level: u8| rule.map_or(0, |it| code(it) + u32::from(level) * PRIORITY_STEP);
        ranked(self.friction_combine, self.friction_priority)
            | ranked(self.restitution_combine, self.restitution_priority) << RULE_BITS
            | u32::from(self.id) << MATERIAL_ID_SHIFT
    }
}

/// The key of a pair of material ids, in either order.
pub fn material_key([a, b]: [u32; 2]) -> u32 {
    a.max(b) << MATERIAL_ID_SHIFT | a.min(b)
}
