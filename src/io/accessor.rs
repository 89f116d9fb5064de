//! Reads buffers and buffer views, and decodes accessors.

use super::files::Files;
use super::json::Json;
use super::{limits, meshopt};
use crate::Result;
use std::{collections::HashMap, sync::Arc};

/// glTF's `componentType` codes.
const BYTE: usize = 5120;
const UNSIGNED_BYTE: usize = 5121;
const SHORT: usize = 5122;
const UNSIGNED_SHORT: usize = 5123;
const UNSIGNED_INT: usize = 5125;
pub const FLOAT: usize = 5126;

/// Reads every buffer that is needed, truncated to its `byteLength`. `spent` is the file's own size, which counts towards the limit.
pub fn read_buffers(root: &Json<'_>, mut chunk: Option<&[u8]>, files: &Files, mut spent: u64) -> Result<Vec<Vec<u8>>> {
    root.get("buffers")?.each(|buffer| {
        let (uri, stated) = (buffer.get("uri")?, buffer.get("byteLength")?);
        let (length, chunk) = (stated.uint()?, chunk.take());
        if meshopt::is_fallback(buffer)? && (uri.exists() || chunk.is_none()) {
            return Ok(Vec::new());
        }
        if uri.exists() && super::files::data_of(uri.text()?).is_none() {
            spent += length as u64;
        }
        let max = limits::BYTES;
        stated.fail_if(spent > max, format_args!("the file and its buffers pass the limit of {max} bytes"))?;
        let mut bytes = match chunk {
            _ if length == 0 => Vec::new(),
            _ if uri.exists() => files.read(&uri, Some(length as u64))?,
            Some(chunk) => chunk.to_vec(),
            None => return Err(buffer.error("the buffer is missing: it has no uri, and no binary chunk stands for it")),
        };
        if bytes.len() < length {
            let name = uri.text().map_or("its binary chunk".into(), super::report::quoted);
            let found = bytes.len();
            return Err(buffer.error(format_args!("the buffer is truncated: {name} has {found} of its {length} bytes")));
        }
        bytes.truncate(length);
        Ok(bytes)
    })
}

/// The bytes of a buffer view.
pub fn view_bytes<'b>(view: &Json<'_>, buffers: &'b [Vec<u8>]) -> Result<&'b [u8]> {
    let buffer = &buffers[view.get("buffer")?.index(buffers.len(), "buffers")?];
    let (start, length) = (offset(view)?, view.get("byteLength")?.uint()?);
    buffer.get(start..).and_then(|rest| rest.get(..length)).ok_or_else(|| {
        view.error(format_args!("its {length} bytes from {start} on are outside its buffer of {}", buffer.len()))
    })
}

/// The accessor `type` whose elements have this many components.
pub fn type_name(width: usize) -> String {
    match width {
        1 => "SCALAR".into(),
        16 => "MAT4".into(),
        _ => format!("VEC{width}"),
    }
}

fn offset(json: &Json<'_>) -> Result<usize> {
    Ok(json.get("byteOffset")?.maybe(Json::uint)?.unwrap_or(0))
}

#[derive(Clone, Copy)]
struct Component {
    code: usize,
    size: usize,
    normalized: bool,
}

impl Component {
    fn read(json: &Json<'_>) -> Result<Self> {
        let kind = json.get("componentType")?;
        let code = kind.uint()?;
        let size = match code {
            BYTE | UNSIGNED_BYTE => 1,
            SHORT | UNSIGNED_SHORT => 2,
            UNSIGNED_INT | FLOAT => 4,
            _ => return Err(kind.expected("one of glTF's component types")),
        };
        Ok(Self { code, size, normalized: json.get("normalized")?.maybe(Json::flag)?.unwrap_or(false) })
    }

    fn read_unsigned(json: &Json<'_>) -> Result<Self> {
        match Self::read(json)? {
            Self { code: BYTE | SHORT | FLOAT, .. } => Err(json.get("componentType")?.expected("an unsigned type")),
            component => Ok(component),
        }
    }

    fn bits(self, bytes: &[u8]) -> u32 {
        bytes[..self.size].iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte))
    }

    fn float(self, bytes: &[u8]) -> f32 {
        let bits = self.bits(bytes);
        let (value, full) = match self.code {
            FLOAT => return f32::from_bits(bits),
            BYTE => (f32::from(bits as i8), f32::from(i8::MAX)),
            SHORT => (f32::from(bits as i16), f32::from(i16::MAX)),
            _ => (bits as f32, (u32::MAX >> (32 - 8 * self.size)) as f32),
        };
        if self.normalized { (value / full).max(-1.0) } else { value }
    }
}

type Decoded = (Arc<[f32]>, Option<(usize, f32)>);

/// Decodes accessors, within the budget of [`limits::NUMBERS`]. A float accessor that is used twice is decoded once.
pub struct Accessors<'a> {
    list: Json<'a>,
    views: Json<'a>,
    buffers: &'a [Vec<u8>],
    /// By buffer view: its bytes, if meshopt had compressed them.
    decompressed: &'a [Option<Vec<u8>>],
    /// By accessor index: the packed elements that Draco had compressed.
    supplied: HashMap<usize, Arc<[u8]>>,
    /// By accessor index: its values, and the position and value of the first that was not finite.
    decoded: HashMap<usize, Decoded>,
    spent: u64,
}

impl<'a> Accessors<'a> {
    pub fn new(root: &Json<'a>, buffers: &'a [Vec<u8>], decompressed: &'a [Option<Vec<u8>>]) -> Result<Self> {
        let (list, views) = (root.get("accessors")?, root.get("bufferViews")?);
        for (number, _) in decompressed.iter().enumerate().filter(|(_, bytes)| bytes.is_none()) {
            view_bytes(&views.at(number), buffers)?;
        }
        Ok(Self { list, views, buffers, decompressed, supplied: HashMap::new(), decoded: HashMap::new(), spent: 0 })
    }

    /// The bytes of the buffer view with this index.
    pub fn view(&self, index: &Json<'a>) -> Result<&'a [u8]> {
        let number = index.index(self.views.count()?, "buffer views")?;
        self.decompressed[number].as_deref().map_or_else(|| view_bytes(&self.views.at(number), self.buffers), Ok)
    }

    /// Gives the accessor at `index` its elements, in place of a buffer view's. It ignores their further components.
    pub fn supply<const N: usize>(&mut self, index: &Json<'a>, elements: impl Iterator<Item = [f64; N]>) -> Result<()> {
        let number = index.index(self.list.count()?, "accessors")?;
        let accessor = self.list.at(number);
        let (component, kind) = (Component::read(&accessor)?, accessor.get("type")?.text()?);
        let Some(width) = (1..=N).find(|&width| type_name(width) == kind) else { return Ok(()) };
        let bits = |value: f64| if component.code == FLOAT { (value as f32).to_bits() } else { value as i64 as u32 };
        let values = elements.flat_map(|element| element.into_iter().take(width));
        let bytes = values.flat_map(|value| bits(value).to_le_bytes().into_iter().take(component.size));
        self.supplied.insert(number, bytes.collect());
        Ok(())
    }

    /// The numbers that are left in the budget.
    pub fn room(&self) -> u64 {
        limits::NUMBERS.saturating_sub(self.spent)
    }

    /// Charges this many numbers to the budget. Call it before allocating or iterating over them.
    pub fn spend(&mut self, place: &Json<'_>, numbers: u64) -> Result<()> {
        self.spent += numbers;
        let max = limits::NUMBERS;
        place.fail_if(self.spent > max, format_args!("meshes and animations pass the limit of {max} numbers"))
    }

    /// Whether the accessor with this index has elements of this type.
    pub fn is(&self, index: &Json<'a>, kind: &str) -> Result<bool> {
        Ok(index.pick(&self.list, "accessors")?.get("type")?.text()? == kind)
    }

    /// The floats of the accessor at `index`. They must be finite, and its elements must have `width` components.
    pub fn floats(&mut self, index: &Json<'a>, width: usize) -> Result<Arc<[f32]>> {
        match self.cleaned(index, width)? {
            (numbers, None) => Ok(numbers),
            (_, Some((at, bad))) => {
                let message = format!("element {} holds {bad}, but must be finite", at / width);
                Err(self.find(index, width)?.1.error(message))
            }
        }
    }

    /// Like `floats`, for data that only affects rendering. Exporters leave NaN there, which is read as zero.
    pub fn lenient(&mut self, index: &Json<'a>, width: usize) -> Result<Arc<[f32]>> {
        Ok(self.cleaned(index, width)?.0)
    }

    fn cleaned(&mut self, index: &Json<'a>, width: usize) -> Result<Decoded> {
        let (number, accessor) = self.find(index, width)?;
        if let Some(known) = self.decoded.get(&number) {
            return Ok(known.clone());
        }
        let mut numbers = self.decode(number, width, Component::read(&accessor)?, Component::float)?;
        let bad = numbers.iter().copied().enumerate().find(|(_, number)| !number.is_finite());
        numbers.iter_mut().filter(|number| !number.is_finite()).for_each(|number| *number = 0.0);
        Ok(self.decoded.entry(number).or_insert((numbers.into(), bad)).clone())
    }

    /// The unsigned integers of the accessor at `index`, such as vertex or joint indices.
    pub fn uints(&mut self, index: &Json<'a>, width: usize) -> Result<Vec<u32>> {
        let (number, accessor) = self.find(index, width)?;
        self.decode(number, width, Component::read_unsigned(&accessor)?, Component::bits)
    }

    fn find(&self, index: &Json<'a>, width: usize) -> Result<(usize, Json<'a>)> {
        let number = index.index(self.list.count()?, "accessors")?;
        let kind = type_name(width);
        if !self.is(index, &kind)? {
            return Err(index.expected(format_args!("an accessor of type {kind}")));
        }
        Ok((number, self.list.at(number)))
    }

    fn decode<T: Copy + Default>(
        &mut self,
        number: usize,
        width: usize,
        component: Component,
        convert: impl Fn(Component, &[u8]) -> T,
    ) -> Result<Vec<T>> {
        let (accessor, supplied) = (&self.list.at(number), self.supplied.get(&number).cloned());
        let (stated, size) = (accessor.get("count")?, width * component.size);
        // Draco may split vertices, and some exporters leave the count as it was before.
        let count = supplied.as_ref().map_or_else(|| stated.uint(), |bytes| Ok(bytes.len() / size))?;
        let max = limits::UNBACKED_ELEMENTS;
        let dense = (supplied.is_none() && accessor.has("bufferView"))
            .then(|| self.elements(accessor, count, size))
            .transpose()?;
        if dense.is_none() && supplied.is_none() && count > max {
            return Err(stated.expected(format_args!("within the limit of {max} with no buffer view")));
        }
        self.spend(&stated, count as u64 * width as u64)?;
        let mut numbers = vec![T::default(); count * width];
        let mut put = |at: usize, element: &[u8]| {
            for (number, bytes) in numbers[at * width..][..width].iter_mut().zip(element.chunks(component.size)) {
                *number = convert(component, bytes);
            }
        };
        let supplied = supplied.iter().flat_map(|bytes| bytes.chunks(size));
        supplied.enumerate().for_each(|(at, element)| put(at, element));
        dense.into_iter().flatten().enumerate().for_each(|(at, element)| put(at, element));

        let sparse = accessor.get("sparse")?;
        if sparse.exists() {
            let (changed, indices) = (sparse.get("count")?, sparse.get("indices")?);
            let (kind, changes) = (Component::read_unsigned(&indices)?, changed.uint()?);
            if changes > count {
                return Err(changed.expected(format_args!("at most the accessor's count of {count}")));
            }
            let values = self.elements(&sparse.get("values")?, changes, size)?;
            for (index, element) in self.elements(&indices, changes, kind.size)?.zip(values) {
                match kind.bits(index) as usize {
                    at if at < count => put(at, element),
                    at => return Err(indices.error(format_args!("index {at} is past the accessor's {count} elements"))),
                }
            }
        }
        Ok(numbers)
    }

    /// The bytes of each element, for an accessor or a sparse array: any object with a `bufferView` and a `byteOffset`.
    fn elements(&self, user: &Json<'a>, count: usize, size: usize) -> Result<impl Iterator<Item = &'a [u8]> + use<'a>> {
        let view = user.get("bufferView")?.pick(&self.views, "buffer views")?;
        let (bytes, start, stated) = (self.view(&user.get("bufferView")?)?, offset(user)?, view.get("byteStride")?);
        let stride = stated.maybe(Json::uint)?.filter(|&stride| stride != 0).unwrap_or(size);
        if stride < size {
            return Err(stated.expected(format_args!("at least an element's {size} bytes")));
        }
        let end = start as u128 + count.checked_sub(1).map_or(0, |last| last as u128 * stride as u128 + size as u128);
        let len = bytes.len() as u128;
        user.fail_if(end > len, format_args!("its {count} elements end at byte {end}, outside its view of {len}"))?;
        Ok(bytes[start..].chunks(stride).take(count).map(move |element| &element[..size]))
    }
}
