//! The file container: a header, the sections, and a checksum.

use super::{Reader, Snapshot, Writer, require};
use crate::{Backend, Error, Result};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

/// The header's size in bytes: the magic, the version and the file's length.
const HEADER: usize = 20;
const CHECKSUM: usize = 4;

pub type Tag = [u8; 4];

#[derive(Clone)]
pub struct Section {
    pub tag: Tag,
    pub name: String,
    pub body: Vec<u8>,
    /// The format version that this section needs. A file takes the highest, so that older releases read what they can.
    pub version: u32,
}

pub fn pack(sections: &[Section]) -> Vec<u8> {
    let mut writer = Writer::default();
    writer.put(&Snapshot::MAGIC);
    writer.put(&(sections.iter().map(|section| section.version).fold(1, u32::max), 0_u64));
    for Section { tag, name, body, .. } in sections {
        writer.put(tag);
        writer.put(name);
        writer.put(&(body.len() as u64));
        writer.bytes.reserve(body.len() + CHECKSUM);
        writer.bytes.extend_from_slice(body);
    }
    let length = (writer.bytes.len() + CHECKSUM) as u64;
    writer.bytes[HEADER - size_of::<u64>()..HEADER].copy_from_slice(&length.to_le_bytes());
    writer.put(&crc32fast::hash(&writer.bytes));
    writer.bytes
}

/// Checks the first bytes of a file of `length` bytes. Returns its version, or what is wrong with it.
fn check_header(start: &[u8], length: u64) -> Result<u32, String> {
    if length == 0 {
        return Err("it is empty".into());
    }
    if start.iter().zip(Snapshot::MAGIC).any(|(&own, magic)| own != magic) {
        return Err("it is not a tumble3d snapshot".into());
    }
    let Some(&[.., a, b, c, d]) = start.first_chunk::<12>().filter(|_| start.len() >= HEADER) else {
        return Err(format!("it is truncated: it has {length} bytes, and ends in its header"));
    };
    let stated = start[..HEADER].last_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
    match (u32::from_le_bytes([a, b, c, d]), Snapshot::VERSION) {
        (version, newest) if version > newest => Err(format!(
            "it is from a newer release: its format is version {version}, and tumble3d {} reads up to version {newest}",
            env!("CARGO_PKG_VERSION")
        )),
        (0, _) => Err("it is corrupt: there is no format version 0".into()),
        _ if length < stated => Err(format!("it is truncated: it has {length} of its {stated} bytes")),
        _ if length > stated || length < (HEADER + CHECKSUM) as u64 => {
            Err(format!("it is corrupt: it has {length} bytes, but its header says {stated}"))
        }
        (version, _) => Ok(version),
    }
}

pub fn unpack(file: &str, bytes: &[u8]) -> Result<Vec<Section>> {
    let version = check_header(bytes, bytes.len() as u64).map_err(|cause| Error::file(file, "", cause))?;
    let (summed, checksum) = bytes.split_at(bytes.len() - CHECKSUM);
    if crc32fast::hash(summed).to_le_bytes() != checksum {
        return Err(Error::file(file, "", "it is corrupt: its checksum does not match"));
    }
    let backend = Backend::cpu();
    let mut reader = Reader::new(&summed[HEADER..], version, &backend);
    sections(&mut reader).map_err(|cause| {
        Error::file(file, &format!("byte {}", summed.len() - reader.rest.len()), format_args!("it is corrupt: {cause}"))
    })
}

fn sections(reader: &mut Reader<'_>) -> Result<Vec<Section>> {
    let (mut sections, mut seen) = (Vec::new(), std::collections::HashSet::new());
    while !reader.is_done() {
        let (tag, name, length): (Tag, String, u64) = (reader.get()?, reader.get()?, reader.get()?);
        require(seen.insert((tag, name.clone())), "a section", "a repeat", "the only one of its kind and name")?;
        let body = reader.take(length.try_into().unwrap_or(usize::MAX))?.to_vec();
        sections.push(Section { tag, name, body, version: reader.version });
    }
    Ok(sections)
}

/// Reads a file, stopping at the header if it is foreign or truncated. Pipes are rejected: opening one may block.
pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    let unreadable = |error: io::Error| format!("cannot read it: {error}");
    if !fs::metadata(path).map_err(unreadable)?.is_file() {
        return Err("cannot read it: it is not a regular file".into());
    }
    let (mut file, mut bytes) = (File::open(path).map_err(unreadable)?, Vec::new());
    file.by_ref().take(HEADER as u64).read_to_end(&mut bytes).map_err(unreadable)?;
    check_header(&bytes, file.metadata().map_err(unreadable)?.len())?;
    file.read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}
