//! Materials and collision filters.

use super::{Family, Reader};
use crate::io::{Warning, json::Json, physics::description::Filter, report::quoted};
use crate::{Combine, Material, Result};

const FRICTION: f32 = 0.6;
/// The combine modes, in ascending priority.
const MODES: [(&str, Combine); 4] = [
    ("multiply", Combine::Multiply),
    ("maximum", Combine::Max),
    ("minimum", Combine::Min),
    ("average", Combine::Average),
];

impl Family {
    /// The default material. Its combine mode is the average, at the top priority in OMI and the lowest in KHR.
    pub(super) fn material(self) -> Material {
        let (rule, priority) = (Some(Combine::Average), if self == Self::Omi { MODES.len() as u8 } else { 0 });
        Material {
            friction_combine: rule,
            restitution_combine: rule,
            friction_priority: priority,
            restitution_priority: priority,
            ..Material::new(FRICTION, 0.0)
        }
    }
}

impl<'a> Reader<'a, '_> {
    /// Reads a material, and the warnings to give if it is used.
    pub(super) fn material(&mut self, json: &Json<'_>, family: Family) -> Result<(Material, Vec<Warning>)> {
        let fields = ["staticFriction", "dynamicFriction", "restitution", "frictionCombine", "restitutionCombine"];
        self.check_keys(json, &fields)?;
        let amount = |key| json.get(key)?.maybe(Json::amount);
        let (mut material, mut warnings) = (family.material(), Vec::new());
        let friction = amount("dynamicFriction")?.unwrap_or(FRICTION);
        if let Some(stated) = amount("staticFriction")?.filter(|&stated| stated != friction) {
            let message =
                format!("staticFriction {stated} is not simulated; dynamicFriction {friction} holds at rest too");
            warnings.push(json.warning(message));
        }
        let restitution = amount("restitution")?.unwrap_or(0.0);
        (material.friction, material.restitution) = (friction, restitution.min(1.0));
        if restitution > 1.0 {
            warnings.push(json.warning(format_args!("restitution {restitution} is taken as 1")));
        }
        if let Some(mode) = self.mode(&json.get("frictionCombine")?)? {
            (material.friction_combine, material.friction_priority) = mode;
        }
        if let Some(mode) = self.mode(&json.get("restitutionCombine")?)? {
            (material.restitution_combine, material.restitution_priority) = mode;
        }
        material.validate().map_err(|error| json.error(error))?;
        Ok((material, warnings))
    }

    fn mode(&mut self, json: &Json<'_>) -> Result<Option<(Option<Combine>, u8)>> {
        let Some(name) = json.maybe(Json::text)? else { return Ok(None) };
        let found = MODES.iter().zip(1..).find(|(mode, _)| mode.0 == name);
        if found.is_none() {
            self.warn(json, format_args!("the combine mode {} is unknown, and is left out", quoted(name)));
        }
        Ok(found.map(|(mode, priority)| (Some(mode.1), priority)))
    }

    pub(super) fn filter(&mut self, json: &Json<'a>, family: Family) -> Result<Filter> {
        self.check_keys(json, &["collisionSystems", "collideWithSystems", "notCollideWithSystems"])?;
        let mut bits = |key| -> Result<Option<u128>> {
            let bits = json.get(key)?.maybe(|list| list.each(|name| self.system(name)))?;
            let bits = bits.filter(|bits| family == Family::Khr || !bits.is_empty());
            Ok(bits.map(|bits| bits.into_iter().fold(0, |all, bit| all | bit)))
        };
        let (systems, allowed, denied) =
            (bits("collisionSystems")?, bits("collideWithSystems")?, bits("notCollideWithSystems")?);
        let has_both = allowed.is_some() && denied.is_some();
        json.fail_if(has_both, "a filter cannot have both collideWithSystems and notCollideWithSystems")?;
        Ok(Filter { systems: systems.unwrap_or(0), allowed, denied: denied.unwrap_or(0) })
    }

    fn system(&mut self, json: &Json<'a>) -> Result<u128> {
        let name = json.text()?;
        let bit = self.systems.iter().position(|&known| known == name).unwrap_or_else(|| {
            self.systems.push(name);
            self.systems.len() - 1
        });
        let too_many = || json.error(format_args!("there are more collision systems than the limit of {}", u128::BITS));
        1_u128.checked_shl(bit as u32).ok_or_else(too_many)
    }
}
