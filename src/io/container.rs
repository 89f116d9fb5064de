//! Splits a file into its JSON and its binary chunks. GLB is recognised by its content, not by the file's name.

use super::limits;
use crate::{Error, Result};
use serde_json::Value;

pub const MAGIC: [u8; 4] = *b"glTF";
pub const VERSION: u32 = 2;
pub const JSON: [u8; 4] = *b"JSON";
pub const BINARY: [u8; 4] = *b"BIN\0";
/// The sizes of a GLB file's header and of a chunk's header, in bytes.
pub const HEADER: usize = 12;
pub const CHUNK_HEADER: usize = 8;

/// A chunk's type and data.
pub type Chunk<'a> = ([u8; 4], &'a [u8]);

/// The JSON, and the chunks that follow it.
pub fn unpack<'a>(file: &str, bytes: &'a [u8]) -> Result<(Value, Vec<Chunk<'a>>)> {
    if !bytes.starts_with(&MAGIC) {
        return Ok((parse(file, bytes, "")?, Vec::new()));
    }
    match chunks(file, bytes)?.split_first() {
        Some((&(JSON, text), rest)) => Ok((parse(file, text, " of the JSON chunk")?, rest.to_vec())),
        _ => Err(Error::file(file, &format!("byte {HEADER}"), "a GLB file must begin with a JSON chunk")),
    }
}

fn chunks<'a>(file: &str, bytes: &'a [u8]) -> Result<Vec<Chunk<'a>>> {
    /// The chunk limit. The format defines two chunks, and lets extensions add more.
    const MAX_CHUNKS: usize = 64;
    let fail = |at: usize, message: String| Error::file(file, &format!("byte {at}"), message);
    let cut =
        |at, what: &str| fail(at, format!("the file is truncated: {what} does not fit in its {} bytes", bytes.len()));
    let word = |at: usize| bytes.get(at..).and_then(|rest| rest.first_chunk::<4>()).copied();
    let [Some(version), Some(length)] = [4, 8].map(|at| word(at).map(u32::from_le_bytes)) else {
        return Err(cut(0, "its header"));
    };
    if version != VERSION {
        return Err(fail(4, format!("this is GLB version {version}, and only version {VERSION} is read")));
    }
    let length = length as usize;
    if length > bytes.len() {
        return Err(cut(8, &format!("its stated length of {length}")));
    }
    let (mut chunks, mut at) = (Vec::new(), HEADER);
    while let Some((size, kind)) = word(at).zip(word(at + 4)).filter(|_| at + CHUNK_HEADER <= length) {
        let size = u32::from_le_bytes(size) as usize;
        if (size, kind) == (0, [0; 4]) {
            break;
        }
        let data = bytes[at + CHUNK_HEADER..length].get(..size);
        chunks.push((kind, data.ok_or_else(|| cut(at, &format!("a chunk of {size} bytes")))?));
        if chunks.len() > MAX_CHUNKS {
            return Err(fail(at, format!("there are more chunks than the limit of {MAX_CHUNKS}")));
        }
        at += CHUNK_HEADER + size;
        // Some exporters omit the padding, and some write it but leave it out of the chunk's length.
        if word(at + 4) != Some(BINARY) {
            at = at.next_multiple_of(4);
        }
    }
    Ok(chunks)
}

fn parse(file: &str, text: &[u8], within: &str) -> Result<Value> {
    if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
        return Err(Error::file(file, "byte 0", "the text is UTF-16, but glTF must be saved as UTF-8"));
    }
    if text.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count() > limits::JSON_VALUES {
        let message = format_args!("there are more JSON values than the limit of {}", limits::JSON_VALUES);
        return Err(Error::file(file, "", message));
    }
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    // Some writers pad with zeros.
    let end = text.iter().rposition(|&byte| byte != 0 && byte != b' ').map_or(0, |last| last + 1);
    serde_json::from_slice(&text[..end]).map_err(|error| {
        let (line, column, cause) = (error.line(), error.column(), error.to_string());
        let cause = cause.trim_end_matches(&format!(" at line {line} column {column}"));
        let what = if error.is_eof() { "the file is truncated" } else { "this is not glTF's JSON" };
        Error::file(file, &format!("line {line}, column {column}{within}"), format_args!("{what}: {cause}"))
    })
}
