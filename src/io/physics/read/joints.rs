//! Reads the joint descriptions, with their limits and drives, that nodes share.

use super::{Family, Reader, refuse_old};
use crate::io::physics::description::{AxesLimit, Drive, Rules};
use crate::io::report::quoted;
use crate::io::{json::Json, limits::JOINT_RULES};
use crate::limits::{MAX_COORDINATE, MAX_PUSH};
use crate::{Limit, Motor, Result, Spring};
use std::mem::replace;

/// Godot writes a tuning value of up to this size in place of a stiffness.
const GODOT_STIFFNESS: f32 = 1.0;

impl Reader<'_, '_> {
    pub(super) fn rules(&mut self, json: &Json<'_>, family: Family, extension: &str) -> Result<Rules> {
        self.check_keys(json, &["limits", "drives"])?;
        let (limits, drives) = (family.list(json, "limits")?, family.list(json, "drives")?);
        let message = format_args!("it has more limits and drives than the limit of {JOINT_RULES}");
        json.fail_if(limits.count()? + drives.count()? > JOINT_RULES, message)?;
        let mut limits: Vec<_> =
            limits.each(|json| self.limit(json, family, extension))?.into_iter().flatten().collect();
        let generator = self.document.root().get("asset")?.get("generator")?.text().unwrap_or_default();
        if self.hardens_limits.unwrap_or(family == Family::Omi && generator.starts_with("Godot")) {
            let weak = limits.iter_mut().filter(|rule| rule.limit.spring.stiffness <= GODOT_STIFFNESS);
            if weak.map(|rule| rule.limit.spring = Spring::RIGID).count() > 0 {
                let message = "limits with a stiffness of 1 or less are made hard, as that is Godot's tuning value and not \
                               N/m; --harden-limits false (`Options::harden_limits`) keeps them soft";
                self.warn(json, message);
            }
        }
        Ok(Rules { limits, drives: drives.each(|json| self.drive(json, family))?.into_iter().flatten().collect() })
    }

    fn limit(&mut self, json: &Json<'_>, family: Family, extension: &str) -> Result<Vec<AxesLimit>> {
        refuse_old(json, extension, &["lowerLimit", "upperLimit", "springConstant", "springDamping"])?;
        self.check_keys(json, &["linearAxes", "angularAxes", "min", "max", "stiffness", "damping"])?;
        let is_ambiguous = family == Family::Khr && json.has("linearAxes") == json.has("angularAxes");
        json.fail_if(is_ambiguous, "a limit must have either linearAxes or angularAxes")?;
        let bound = |key, open: f32| -> Result<f32> {
            let bound = json.get(key)?.maybe(Json::wide_number)?.map_or(open, |bound| bound as f32);
            // Exporters write the largest float for an unbounded end.
            Ok(if bound * open.signum() > MAX_COORDINATE { open } else { bound })
        };
        let (min, max) = (bound("min", f32::NEG_INFINITY)?, bound("max", f32::INFINITY)?);
        json.fail_if(min > max, format_args!("its min of {min} is over its max of {max}"))?;
        let spring = match strength(&json.get("stiffness")?, f32::INFINITY, family == Family::Omi)? {
            f32::INFINITY => strength(&json.get("damping")?, 0.0, false).map(|_| Spring::RIGID)?,
            stiffness => Spring::new(stiffness, strength(&json.get("damping")?, 0.0, false)?),
        };
        let mut limits = Vec::new();
        for (key, is_angular) in [("linearAxes", false), ("angularAxes", true)] {
            let mut axes = [false; 3];
            let add = |it: &Json<'_>| it.fail_if(replace(&mut axes[axis(it)?], true), "this axis is listed twice");
            family.list(json, key)?.each(add)?;
            let limit = Limit::new(min, max).spring(spring);
            limits.extend(axes.contains(&true).then_some(AxesLimit { is_angular, axes, limit }));
        }
        Ok(limits)
    }

    fn drive(&mut self, json: &Json<'_>, family: Family) -> Result<Option<Drive>> {
        let fields = ["type", "mode", "axis", "positionTarget", "velocityTarget", "stiffness", "damping", "maxForce"];
        self.check_keys(json, &fields)?;
        let (axis, position) = (axis(&json.get("axis")?)?, json.get("positionTarget")?.maybe(Json::number)?);
        let stiffness = strength(&json.get("stiffness")?, 0.0, false)?;
        let spring = Spring::new(position.map_or(0.0, |_| stiffness), strength(&json.get("damping")?, 0.0, false)?);
        let mut motor = Motor::position(position.unwrap_or(0.0), spring);
        motor.velocity = json.get("velocityTarget")?.maybe(Json::number)?.unwrap_or(0.0);
        motor.max_force = strength(&json.get("maxForce")?, f32::INFINITY, family == Family::Omi)?;
        motor.validate().map_err(|error| json.error(error))?;
        let is_angular = self.choice(&json.get("type")?, ["linear", "angular"])?;
        let per_mass = self.choice(&json.get("mode")?, ["force", "acceleration"])?;
        motor.spring.per_mass = per_mass == Some(true);
        Ok(per_mass.and(is_angular).map(|is_angular| Drive { is_angular, axis, motor }))
    }

    /// Whether the value is the second of two words. `None`, with a warning, if it is neither.
    fn choice(&mut self, json: &Json<'_>, words: [&str; 2]) -> Result<Option<bool>> {
        let word = json.text()?;
        if !words.contains(&word) {
            self.warn(json, format_args!("{} is unknown, so the drive is left out", quoted(word)));
        }
        Ok(words.contains(&word).then_some(word == words[1]))
    }
}

fn axis(json: &Json<'_>) -> Result<usize> {
    json.uint().ok().filter(|&axis| axis < 3).ok_or_else(|| json.expected("0, 1 or 2"))
}

/// Reads a force or a gain. A value beyond the engine's range means infinity.
fn strength(json: &Json<'_>, default: f32, negative_is_infinite: bool) -> Result<f32> {
    match json.maybe(Json::wide_number)?.map_or(default, |value| value as f32) {
        value if (0.0..=MAX_PUSH).contains(&value) => Ok(value),
        value if value > 0.0 || negative_is_infinite => Ok(f32::INFINITY),
        _ => Err(json.expected("zero or more")),
    }
}
