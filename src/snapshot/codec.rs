//! Binary encoding. A record's fields are written in the order that [`stored!`] lists, and not in the struct's order.

use crate::{Backend, Error, Result, Shape};
use glam::{DQuat, DVec3, Quat, Vec3, Vec4};
use std::collections::HashMap;
use std::fmt::Debug;

/// The bound on a stored length in m, or a character's speed in m/s. A free fall would take centuries to exceed it.
pub const FAR: f32 = 1e13;

#[derive(Default)]
pub struct Writer {
    pub bytes: Vec<u8>,
    /// The format version that these bytes need, if it is above 1.
    pub version: u32,
    /// The index of each shape written so far, keyed by the addresses of its data.
    pub(super) shapes: HashMap<[usize; 2], u32>,
}

pub struct Reader<'a> {
    pub(super) rest: &'a [u8],
    /// The format version of the file.
    pub version: u32,
    /// The back end that the restored object will run on.
    pub backend: &'a Backend,
    pub(super) shapes: Vec<Shape>,
    /// The nesting depth of the shape being read.
    pub(super) depth: u32,
}

/// A value that has an encoding in the snapshot format.
pub trait Stored: Sized {
    fn put(&self, writer: &mut Writer);
    fn get(reader: &mut Reader<'_>) -> Result<Self>;
}

impl Writer {
    /// Starts a named section, which needs format version 2.
    pub fn begin_section(&mut self, name: &str) {
        self.version = 2;
        self.put(&name.to_owned());
    }

    pub fn put(&mut self, value: &impl Stored) {
        value.put(self);
    }

    /// Writes a count, and then each item.
    pub fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut put: impl FnMut(&mut Self, T)) {
        let start = self.bytes.len();
        self.put(&0_u32);
        let count = items.into_iter().map(|item| put(self, item)).count() as u32;
        self.bytes[start..][..size_of::<u32>()].copy_from_slice(&count.to_le_bytes());
    }

    pub fn slice<T: Stored>(&mut self, items: &[T]) {
        self.list(items, Self::put);
    }
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], version: u32, backend: &'a Backend) -> Self {
        Self { rest: bytes, version, backend, shapes: Vec::new(), depth: 0 }
    }

    /// Reads a named section's name, if that section comes next.
    pub fn has_section(&mut self, name: &str) -> bool {
        self.has_marker(name.to_owned())
    }

    /// Reads a marker of format version 2, if it comes next.
    pub fn has_marker<T: Stored + PartialEq>(&mut self, marker: T) -> bool {
        let start = self.rest;
        let is_next = self.version >= 2 && self.get::<T>().is_ok_and(|next| next == marker);
        self.rest = if is_next { self.rest } else { start };
        is_next
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn get<T: Stored>(&mut self) -> Result<T> {
        T::get(self)
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let left = self.rest.len();
        self.rest.split_off(..length).ok_or_else(|| Error::invalid("the number of bytes left", left, length))
    }

    /// Reads a list's length. Each item takes at least a byte, so the length cannot exceed the bytes left.
    pub fn count(&mut self) -> Result<usize> {
        let (count, left) = (self.get::<usize>()?, self.rest.len());
        require(count <= left, "a count", count, "no more than there are bytes left").map(|()| count)
    }

    /// Reads a list. Memory grows with the items actually read, so a false count cannot force a large allocation.
    pub fn list<T>(&mut self, mut get: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.count()?).map(|_| get(self)).collect()
    }
}

pub fn require(holds: bool, name: &'static str, value: impl Debug, expected: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(name, format!("{value:?}"), expected)) }
}

/// Checks that a stored rotation is of unit length. It is never normalized, as that would change its bits.
pub fn is_unit(name: &'static str, rotation: Quat) -> Result<()> {
    require((rotation.length_squared() - 1.0).abs() < 0.01, name, rotation, "of unit length")
}

/// Implements [`Stored`] for a struct or an enum. Every field must be listed, so a forgotten one does not compile.
///
/// `field as Newtype` encodes a field through a wrapper. Fields under `without` are not stored, and get the given
/// value. `check` validates the value after reading.
macro_rules! stored {
    ($type:ident { $($field:ident $(as $form:ident)?),* $(,)? }
     $(without { $($other:ident: $value:expr),* $(,)? })? $(check $check:expr)?) => {
        impl $crate::snapshot::Stored for $type {
            fn put(&self, writer: &mut $crate::snapshot::Writer) {
                let Self { $($field,)* $($($other: _,)*)? } = self;
                $($(let $field = &$form(*$field);)? writer.put($field);)*
            }

            fn get(reader: &mut $crate::snapshot::Reader<'_>) -> $crate::Result<Self> {
                $(let $field = reader.get()?; $(let $form($field) = $field;)?)*
                let read = Self { $($field,)* $($($other: $value,)*)? };
                $(let check: fn(&Self) -> $crate::Result<()> = $check; check(&read)?;)?
                Ok(read)
            }
        }
    };
    (enum $type:ident, $name:literal {
        $($tag:literal => $variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* $(,)?
    }) => {
        impl $crate::snapshot::Stored for $type {
            fn put(&self, writer: &mut $crate::snapshot::Writer) {
                match self {$(
                    Self::$variant $(($($item),*))? $({ $($field),* })? => {
                        writer.bytes.push($tag);
                        $($(writer.put($item);)*)?
                        $($(writer.put($field);)*)?
                    }
                )*}
            }

            fn get(reader: &mut $crate::snapshot::Reader<'_>) -> $crate::Result<Self> {
                match reader.get::<u8>()? {
                    $($tag => {
                        $($(let $item = reader.get()?;)*)?
                        $($(let $field = reader.get()?;)*)?
                        Ok(Self::$variant $(($($item),*))? $({ $($field),* })?)
                    })*
                    tag => Err($crate::Error::invalid($name, tag, "a known one")),
                }
            }
        }
    };
}
pub(crate) use stored;

/// Implements [`Stored`] by conversion to and from another stored type.
macro_rules! converted {
    ($($type:ty => $form:ty, $there:expr, $back:expr;)*) => {$(
        impl Stored for $type {
            #[inline]
            fn put(&self, writer: &mut Writer) {
                let there: fn(Self) -> $form = $there;
                writer.put(&there(*self));
            }

            #[inline]
            fn get(reader: &mut Reader<'_>) -> Result<Self> {
                let back: fn($form) -> Result<Self> = $back;
                back(reader.get()?)
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            #[inline]
            fn put(&self, writer: &mut Writer) {
                writer.bytes.extend_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn get(reader: &mut Reader<'_>) -> Result<Self> {
                let mut bytes = [0; size_of::<Self>()];
                bytes.copy_from_slice(reader.take(size_of::<Self>())?);
                Ok(Self::from_le_bytes(bytes))
            }
        }
    )*};
}

integers!(u8, u16, u32, i32, u64);

/// An `f32` that may be infinite, such as a joint limit or a breaking force. Its description validates it.
#[derive(Clone, Copy)]
pub struct Unbounded(pub f32);

/// The bits of the nearest finite number (zero for NaN), so that a snapshot of a blown-up world still loads.
macro_rules! finite {
    ($type:ident, $value:expr) => {
        (if $value.is_nan() { 0.0 } else { $value.clamp($type::MIN, $type::MAX) }).to_bits()
    };
}

fn finite<T: Into<f64> + Debug + Copy>(value: T) -> Result<T> {
    require(value.into().is_finite(), "a number", value, "finite").map(|()| value)
}

converted! {
    bool => u8, u8::from, |byte| require(byte < 2, "a flag", byte, "0 or 1").map(|()| byte == 1);
    usize => u32, |index| index as u32, |index| Ok(index as usize);
    f32 => u32, |value| finite!(f32, value), |bits| finite(f32::from_bits(bits));
    f64 => u64, |value| finite!(f64, value), |bits| finite(f64::from_bits(bits));
    Unbounded => u32, |value| value.0.to_bits(), |bits| Ok(Unbounded(f32::from_bits(bits)));
    Vec3 => [f32; 3], Into::into, |array| Ok(array.into());
    Vec4 => [f32; 4], Into::into, |array| Ok(array.into());
    Quat => [f32; 4], Into::into, |array| Ok(Quat::from_array(array));
    DVec3 => [f64; 3], Into::into, |array| Ok(array.into());
    DQuat => [f64; 4], |turn| turn.to_array(), |array| Ok(DQuat::from_array(array));
    glam::Mat3 => [f32; 9], |matrix| matrix.to_cols_array(), |array| Ok(glam::Mat3::from_cols_array(&array));
    crate::BodyHandle => u64, crate::BodyHandle::to_bits, |bits| Ok(crate::BodyHandle::from_bits(bits));
    crate::JointHandle => u64, crate::JointHandle::to_bits, |bits| Ok(crate::JointHandle::from_bits(bits));
}

impl<T: Stored + Copy, const N: usize> Stored for [T; N] {
    fn put(&self, writer: &mut Writer) {
        self.iter().for_each(|item| writer.put(item));
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        let mut items = [reader.get()?; N];
        for item in &mut items[1..] {
            *item = reader.get()?;
        }
        Ok(items)
    }
}

impl<T: Stored> Stored for Option<T> {
    fn put(&self, writer: &mut Writer) {
        writer.put(&self.is_some());
        self.iter().for_each(|value| writer.put(value));
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        reader.get::<bool>()?.then(|| reader.get()).transpose()
    }
}

/// An optional record, with the fields that format version 2 may add to it. Its flag is 2 if they follow.
pub struct Extended<T, X>(pub Option<T>, pub Option<X>);

impl<T: Stored, X: Stored> Stored for Extended<T, X> {
    fn put(&self, writer: &mut Writer) {
        let Some(record) = &self.0 else { return writer.put(&0_u8) };
        writer.put(&(1 + u8::from(self.1.is_some())));
        writer.put(record);
        if let Some(extension) = &self.1 {
            writer.version = 2;
            writer.put(extension);
        }
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        let flag = reader.get::<u8>()?;
        require(flag < 2 || flag == 2 && reader.version >= 2, "a flag", flag, "0 or 1, or from version 2 on, 2")?;
        Ok(Self((flag > 0).then(|| reader.get()).transpose()?, (flag > 1).then(|| reader.get()).transpose()?))
    }
}

/// For large records in a list of slots: an empty slot is one byte on disk, and must stay small in memory too.
impl<T: Stored> Stored for Box<T> {
    fn put(&self, writer: &mut Writer) {
        writer.put(&**self);
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        reader.get().map(Self::new)
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn put(&self, writer: &mut Writer) {
        writer.slice(self);
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        reader.list(Reader::get)
    }
}

impl Stored for String {
    fn put(&self, writer: &mut Writer) {
        writer.slice(self.as_bytes());
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        Self::from_utf8(reader.get()?).map_err(|_| Error::invalid("a text", "not UTF-8", "UTF-8"))
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn put(&self, writer: &mut Writer) {
        writer.put(&self.0);
        writer.put(&self.1);
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        Ok((reader.get()?, reader.get()?))
    }
}

impl<A: Stored, B: Stored, C: Stored> Stored for (A, B, C) {
    fn put(&self, writer: &mut Writer) {
        writer.put(&self.0);
        writer.put(&self.1);
        writer.put(&self.2);
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        Ok((reader.get()?, reader.get()?, reader.get()?))
    }
}

/// Checks that `slots` (the used ones and the free ones) are a permutation of `0..count`, and returns the count.
pub fn each_once(name: &'static str, slots: impl Iterator<Item = u32> + Clone) -> Result<usize> {
    let mut seen = vec![false; slots.clone().count()];
    for slot in slots {
        let is_new = seen.get_mut(slot as usize).is_some_and(|seen| !std::mem::replace(seen, true));
        require(is_new, name, slot, "in range, and either free or in use, once")?;
    }
    Ok(seen.len())
}

/// The indices of the occupied slots.
pub fn filled<T>(slots: impl Iterator<Item = Option<T>> + Clone) -> impl Iterator<Item = u32> + Clone {
    (0..).zip(slots).filter_map(|(slot, content)| content.map(|_| slot))
}
