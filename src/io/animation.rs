//! Animations of nodes.

use super::accessor::Accessors;
use super::json::Json;
use super::report::quoted;
use super::{Transform, Warning};
use crate::Result;
use glam::{Quat, Vec4};
use std::sync::Arc;

/// Keyframed translation, rotation and scale of nodes. Morph weights are not animated.
#[derive(Debug, Clone)]
pub struct Animation {
    name: Option<String>,
    duration: f32,
    pub(crate) channels: Vec<Channel>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Property {
    Translation,
    Rotation,
    Scale,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Interpolation {
    Step,
    Linear,
    /// Each key is an in-tangent, a value and an out-tangent.
    Cubic,
}

#[derive(Debug, Clone)]
pub(crate) struct Channel {
    pub node: usize,
    pub property: Property,
    interpolation: Interpolation,
    /// The key times, s: at least one, in ascending order.
    times: Arc<[f32]>,
    values: Arc<[f32]>,
}

impl Animation {
    /// Its name in the file.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The time of its last key, s.
    pub fn duration(&self) -> f32 {
        self.duration
    }

    /// The nodes that it animates. A node may appear more than once.
    pub fn nodes(&self) -> impl Iterator<Item = usize> {
        self.channels.iter().map(|channel| channel.node)
    }

    /// Writes the animated values at `time` into `locals`, by node index. Outside its keys, the nearest key holds.
    pub fn sample(&self, time: f32, locals: &mut [Transform]) {
        for channel in &self.channels {
            let (Some(local), Some(value)) = (locals.get_mut(channel.node), channel.sample(time)) else { continue };
            match channel.property {
                Property::Translation => local.translation = value.truncate(),
                Property::Rotation => local.rotation = value.try_normalize().map_or(local.rotation, Quat::from_vec4),
                Property::Scale => local.scale = value.truncate(),
            }
        }
    }

    pub(crate) fn read<'a>(
        json: &Json<'a>,
        accessors: &mut Accessors<'a>,
        nodes: usize,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let samplers = json.get("samplers")?;
        let channels = json.get("channels")?.each(|channel| {
            let target = channel.get("target")?;
            let property = match target.get("path")?.text()? {
                "translation" => Property::Translation,
                "rotation" => Property::Rotation,
                "scale" => Property::Scale,
                "weights" => return Ok(None),
                other => {
                    warnings.push(target.warning(format_args!("an animation of {} is not played", quoted(other))));
                    return Ok(None);
                }
            };
            let sampler = channel.get("sampler")?.pick(&samplers, "samplers in this animation")?;
            target.get("node")?.maybe(|node| Channel::read(&sampler, accessors, node.index(nodes, "nodes")?, property))
        })?;
        let channels: Vec<_> = channels.into_iter().flatten().collect();
        let duration = channels.iter().filter_map(|channel| channel.times.last().copied()).fold(0.0, f32::max);
        Ok(Self { name: json.get("name")?.maybe(Json::text)?.map(Into::into), duration, channels })
    }
}

impl Property {
    fn width(self) -> usize {
        if self == Self::Rotation { 4 } else { 3 }
    }
}

impl Channel {
    fn read<'a>(sampler: &Json<'a>, accessors: &mut Accessors<'a>, node: usize, property: Property) -> Result<Self> {
        let (input, output, stated) = (sampler.get("input")?, sampler.get("output")?, sampler.get("interpolation")?);
        let (interpolation, per_key) = match stated.maybe(Json::text)? {
            Some("STEP") => (Interpolation::Step, 1),
            Some("LINEAR") | None => (Interpolation::Linear, 1),
            Some("CUBICSPLINE") => (Interpolation::Cubic, 3),
            Some(_) => return Err(stated.expected("STEP, LINEAR or CUBICSPLINE")),
        };
        let (times, values) = (accessors.floats(&input, 1)?, accessors.floats(&output, property.width())?);
        accessors.spend(&input, times.len() as u64)?;
        input.fail_if(times.is_empty() || !times.is_sorted(), "there must be at least one time, and they must rise")?;
        let (found, needed) = (values.len() / property.width(), per_key * times.len());
        output.fail_if(found != needed, format_args!("it has {found} values, but its times need {needed}"))?;
        Ok(Self { node, property, interpolation, times, values })
    }

    fn element(&self, index: usize) -> Vec4 {
        let (mut numbers, width) = ([0.0; 4], self.property.width());
        numbers[..width].copy_from_slice(&self.values[index * width..][..width]);
        numbers.into()
    }

    fn key(&self, key: usize) -> Vec4 {
        self.element(if self.interpolation == Interpolation::Cubic { 3 * key + 1 } else { key })
    }

    /// The value at each key.
    pub fn keys(&self) -> impl Iterator<Item = Vec4> {
        (0..self.times.len()).map(|key| self.key(key))
    }

    /// The value at `time`, or `None` if interpolation overflows or meets a zero quaternion.
    fn sample(&self, time: f32) -> Option<Vec4> {
        let next = self.times.partition_point(|&key| key <= time);
        if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
            return Some(self.key(next.saturating_sub(1)));
        }
        let (from, to, span) = (self.key(next - 1), self.key(next), self.times[next] - self.times[next - 1]);
        let t = (time - self.times[next - 1]) / span;
        let value = if self.interpolation == Interpolation::Cubic {
            let (leaving, arriving) = (self.element(3 * next - 1), self.element(3 * next));
            from.lerp(to, t * t * (3.0 - 2.0 * t)) + (leaving * (1.0 - t) - arriving * t) * (span * t * (1.0 - t))
        } else if self.property == Property::Rotation {
            Quat::from_vec4(from.try_normalize()?).slerp(Quat::from_vec4(to.try_normalize()?), t).into()
        } else {
            from + (to - from) * t
        };
        value.is_finite().then_some(value)
    }
}
