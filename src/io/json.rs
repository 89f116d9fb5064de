//! A JSON value with its JSON pointer, so that every error can give its location.

use super::report::{Warning, quoted};
use crate::{Error, Result};
use glam::{Quat, Vec3};
use serde_json::Value;
use std::fmt::Display;

/// A location in a file's JSON, whose value may be absent. `null` counts as absent.
///
/// Each getter fails on an absent value. Use `json.get("mass")?.maybe(Json::number)?` for an optional field.
#[derive(Debug, Clone)]
pub(crate) struct Json<'a> {
    file: &'a str,
    pointer: String,
    value: &'a Value,
}

impl<'a> Json<'a> {
    pub fn root(file: &'a str, value: &'a Value) -> Self {
        Self { file, pointer: String::new(), value }
    }

    pub fn exists(&self) -> bool {
        !self.value.is_null()
    }

    pub fn has(&self, key: &str) -> bool {
        !self.value[key].is_null()
    }

    /// A field of an object. The fields of an absent value are absent.
    pub fn get(&self, key: &str) -> Result<Self> {
        if self.exists() && !self.value.is_object() {
            return Err(self.expected("an object"));
        }
        Ok(self.child(key.replace('~', "~0").replace('/', "~1"), &self.value[key]))
    }

    /// One of its `extensions`.
    pub fn extension(&self, name: &str) -> Result<Self> {
        self.get("extensions")?.get(name)
    }

    /// An item of an array. Items past the end are absent.
    pub fn at(&self, index: usize) -> Self {
        self.child(index, &self.value[index])
    }

    fn child(&self, step: impl Display, value: &'a Value) -> Self {
        Self { file: self.file, pointer: format!("{}/{step}", self.pointer), value }
    }

    /// The length of an array, or zero if it is absent.
    pub fn count(&self) -> Result<usize> {
        Ok(self.maybe(|json| json.value.as_array().ok_or_else(|| json.expected("an array")))?.map_or(0, Vec::len))
    }

    /// Reads each item of an array. An absent array has none.
    pub fn each<T>(&self, mut read: impl FnMut(&Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.count()?).map(|index| read(&self.at(index))).collect()
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.value.as_object().into_iter().flat_map(|fields| fields.keys().map(String::as_str))
    }

    /// Reads the value if there is one.
    pub fn maybe<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        self.exists().then(|| read(self)).transpose()
    }

    pub fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.expected("a string"))
    }

    pub fn flag(&self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.expected("true or false"))
    }

    /// A number that may be too large for an `f32`, as some exporters write infinity.
    pub fn wide_number(&self) -> Result<f64> {
        self.value.as_f64().ok_or_else(|| self.expected("a number"))
    }

    pub fn number(&self) -> Result<f32> {
        Some(self.wide_number()? as f32).filter(|x| x.is_finite()).ok_or_else(|| self.expected("finite in 32 bits"))
    }

    /// A number that is not negative.
    pub fn amount(&self) -> Result<f32> {
        Some(self.number()?).filter(|&x| x >= 0.0).ok_or_else(|| self.expected("zero or more"))
    }

    /// An unsigned integer, such as a count or an offset. `1.0` is accepted for `1`.
    pub fn uint(&self) -> Result<usize> {
        let uint = self.value.as_f64().filter(|x| x.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(x));
        uint.map(|x| x as usize).ok_or_else(|| self.expected(format_args!("a whole number from 0 to {}", u32::MAX)))
    }

    /// An index into a list of `count` items. `what` names them, in the plural, for the error.
    pub fn index(&self, count: usize, what: &str) -> Result<usize> {
        let index = self.uint().ok().filter(|&index| index < count);
        index.ok_or_else(|| self.expected(format_args!("the index of one of the file's {count} {what}")))
    }

    /// The item of `list` at the index that this value holds.
    pub fn pick(&self, list: &Self, what: &str) -> Result<Self> {
        Ok(list.at(self.index(list.count()?, what)?))
    }

    pub fn array<const N: usize>(&self, read: impl Fn(&Self) -> Result<f32>) -> Result<[f32; N]> {
        if self.value.as_array().is_none_or(|items| items.len() != N) {
            return Err(self.expected(format_args!("an array of {N} numbers")));
        }
        let numbers = self.each(read)?;
        Ok(std::array::from_fn(|i| numbers[i]))
    }

    pub fn vector(&self) -> Result<Vec3> {
        self.array(Self::number).map(Vec3::from)
    }

    /// A quaternion, normalized.
    pub fn rotation(&self) -> Result<Quat> {
        let rotation = Quat::from_array(self.array(Self::number)?);
        crate::limits::unit_rotation("the rotation", rotation).map_err(|error| self.error(error))
    }

    pub fn error(&self, message: impl Display) -> Error {
        Error::file(self.file, &self.pointer, message)
    }

    pub fn fail_if(&self, is_wrong: bool, message: impl Display) -> Result<()> {
        if is_wrong { Err(self.error(message)) } else { Ok(()) }
    }

    pub fn expected(&self, what: impl Display) -> Error {
        let found = match self.value {
            Value::Null => "missing".into(),
            Value::String(text) => quoted(text),
            Value::Array(items) => format!("an array of {}", items.len()),
            Value::Object(_) => "an object".into(),
            other => other.to_string(),
        };
        self.error(format_args!("is {found}, but must be {what}"))
    }

    pub fn warning(&self, message: impl Display) -> Warning {
        Warning::new(self.file, &self.pointer, message)
    }
}
