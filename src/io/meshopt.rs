//! Decodes the buffer views that meshopt has compressed.

use super::accessor::view_bytes;
use super::json::Json;
use super::limits;
use crate::Result;
use bytemuck::{cast_slice, cast_slice_mut};
use optimesh::{indexcodec, vertexcodec, vertexfilter};

/// The extension of a buffer or a buffer view, under either of its names.
fn extension<'a>(json: &Json<'a>) -> Result<Json<'a>> {
    let newer = json.extension("KHR_meshopt_compression")?;
    if newer.exists() { Ok(newer) } else { json.extension("EXT_meshopt_compression") }
}

/// Whether a buffer is only for loaders that cannot decode. It may have no data at all.
pub fn is_fallback(buffer: &Json<'_>) -> Result<bool> {
    Ok(extension(buffer)?.get("fallback")?.maybe(Json::flag)?.unwrap_or(false))
}

/// The decoded bytes of each buffer view that is compressed.
pub fn decode_views(root: &Json<'_>, buffers: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>> {
    let (mut total, max) = (0, limits::DECODED_BYTES);
    root.get("bufferViews")?.each(|view| {
        extension(view)?.maybe(|json| {
            let (count, stride) = (json.get("count")?.uint()?, json.get("byteStride")?.uint()?);
            total = (count as u64 * stride as u64).saturating_add(total);
            json.fail_if(total > max, format_args!("decoded, the buffer views pass the limit of {max} bytes"))?;
            decode(json, view_bytes(json, buffers)?, count, stride)
        })
    })
}

fn decode(json: &Json<'_>, source: &[u8], count: usize, stride: usize) -> Result<Vec<u8>> {
    // Words, so that the bytes are aligned for each type that they are cast to.
    let (length, mode) = (count * stride, json.get("mode")?);
    let mut words = vec![0_u32; length.div_ceil(4)];
    let bytes: &mut [u8] = &mut cast_slice_mut(&mut words)[..length];
    let is_sound = match (mode.text()?, stride) {
        ("ATTRIBUTES", 4..=256) if stride.is_multiple_of(4) => {
            vertexcodec::decode_vertex_buffer(bytes, count, stride, source).is_ok()
        }
        ("TRIANGLES", _) if !count.is_multiple_of(3) => return Err(json.get("count")?.expected("a multiple of 3")),
        ("TRIANGLES", 2) => indexcodec::decode_index_buffer::<u16>(cast_slice_mut(bytes), source).is_ok(),
        ("TRIANGLES", 4) => indexcodec::decode_index_buffer::<u32>(cast_slice_mut(bytes), source).is_ok(),
        ("INDICES", 2) => indexcodec::decode_index_sequence::<u16>(cast_slice_mut(bytes), source).is_ok(),
        ("INDICES", 4) => indexcodec::decode_index_sequence::<u32>(cast_slice_mut(bytes), source).is_ok(),
        _ => return Err(mode.expected(format_args!("a mode of meshopt's that allows a stride of {stride}"))),
    };
    json.fail_if(!is_sound, "its compressed data is corrupt")?;
    let filter = json.get("filter")?;
    match (filter.maybe(Json::text)?.unwrap_or("NONE"), stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4) => vertexfilter::decode_filter_oct8(cast_slice_mut(bytes)),
        ("OCTAHEDRAL", 8) => vertexfilter::decode_filter_oct16(cast_slice_mut(bytes)),
        ("QUATERNION", 8) => vertexfilter::decode_filter_quat(cast_slice_mut(bytes)),
        ("EXPONENTIAL", 4..) => vertexfilter::decode_filter_exp(cast_slice_mut(bytes)),
        ("COLOR", 4) => vertexfilter::decode_filter_color8(bytes),
        ("COLOR", 8) => vertexfilter::decode_filter_color16(cast_slice_mut(bytes)),
        _ => return Err(filter.expected(format_args!("a filter of meshopt's that allows a stride of {stride}"))),
    }
    Ok(cast_slice(&words)[..length].to_vec())
}
