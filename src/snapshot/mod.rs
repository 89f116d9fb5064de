//! Snapshots: saved state. `docs/snapshots.md` gives the format, field by field.
//!
//! This module has the container and basic encodings. Worlds, characters, springs and scenes write their own sections.

mod codec;
mod container;
mod descs;
mod shapes;

pub(crate) use codec::{Extended, FAR, Reader, Stored, Writer, each_once, filled, is_unit, require, stored};
pub(crate) use container::Tag;

use crate::atomic_file::AtomicFile;
use crate::{Backend, Error, Result};
use container::Section;
use std::{fmt, path::Path};

/// The section tag for a user's own bytes.
const BYTES: Tag = *b"USER";

/// Saved state for one file, as named parts: worlds, characters, spring bones and bytes of your own.
///
/// For a world alone, [`World::save`](crate::World::save) and [`World::load`](crate::World::load) are shorter.
///
/// ```
/// use tumble3d::character::{CharacterDesc, Characters};
/// use tumble3d::{Backend, BodyHandle, Snapshot, World};
///
/// # fn main() -> tumble3d::Result<()> {
/// let (mut world, mut characters) = (World::on(&Backend::cpu()), Characters::new());
/// let player = characters.add(&mut world, CharacterDesc::default())?;
///
/// let mut snapshot = Snapshot::new();
/// snapshot.put("level", &world)?;
/// snapshot.put("people", &characters)?;
/// snapshot.put_bytes("player", player.to_bits().to_le_bytes());
/// let bytes = snapshot.to_bytes();
///
/// let (snapshot, backend) = (Snapshot::from_bytes("slot 1", &bytes)?, Backend::auto());
/// let mut world: World = snapshot.get("level", &backend)?;
/// let mut characters: Characters = snapshot.get("people", &backend)?;
/// let bits = snapshot.bytes("player")?.try_into().expect("it has 8 bytes");
/// characters.walk(BodyHandle::from_bits(u64::from_le_bytes(bits)), [1.0, 0.0, 0.0])?;
/// characters.update(&mut world)?;
/// # Ok(()) }
/// ```
#[doc(alias("serialize", "SaveState"))]
#[derive(Clone)]
pub struct Snapshot {
    /// The name to use in error messages.
    file: String,
    sections: Vec<Section>,
}

/// A type that a [`Snapshot`] can hold. Other crates cannot implement it.
pub trait Savable: Sectioned {}

impl<T: Sectioned> Savable for T {}

/// The implementation of [`Savable`]: a type that is encoded as one section.
pub trait Sectioned: Sized {
    #[doc(hidden)]
    const TAG: Tag;
    /// The type's name in error messages.
    #[doc(hidden)]
    const KIND: &'static str;

    #[doc(hidden)]
    fn write_section(&self, writer: &mut Writer) -> Result<()>;
    #[doc(hidden)]
    fn read_section(reader: &mut Reader<'_>) -> Result<Self>;
}

impl Snapshot {
    /// The first bytes of every snapshot.
    pub const MAGIC: [u8; 8] = *b"\x89T3D\r\n\x1a\n";
    /// The newest format version. This release reads every version up to it, and writes the lowest that holds the data.
    pub const VERSION: u32 = 2;

    /// An empty snapshot.
    pub fn new() -> Self {
        Self { file: "snapshot".into(), sections: Vec::new() }
    }

    /// Stores a part's current state, replacing any part of the same type and name. On a GPU this waits for the device.
    ///
    /// # Errors
    /// On a GPU: if the device has failed.
    pub fn put<T: Savable>(&mut self, name: &str, part: &T) -> Result<()> {
        let mut writer = Writer::default();
        part.write_section(&mut writer)?;
        self.set(Section { tag: T::TAG, name: name.into(), body: writer.bytes, version: writer.version });
        Ok(())
    }

    /// Restores a part on any back end. Each call makes a new copy.
    ///
    /// # Errors
    /// [`Error::File`] if there is no such part, or if it is corrupt. [`Error::CpuOnly`] as in
    /// [`World::copy_to`](crate::World::copy_to).
    pub fn get<T: Savable>(&self, name: &str, backend: &Backend) -> Result<T> {
        let Section { body, version, .. } = self.section(T::TAG, T::KIND, name)?;
        let mut reader = Reader::new(body, *version, backend);
        let restored = T::read_section(&mut reader).and_then(|part| {
            require(reader.is_done(), "the number of bytes after its end", reader.rest.len(), "0").map(|()| part)
        });
        restored.map_err(|cause| match cause {
            Error::CpuOnly { .. } => cause,
            _ => {
                let place = format!("{} {name:?}, byte {}", T::KIND, body.len() - reader.rest.len());
                Error::file(&self.file, &place, format_args!("it is corrupt: {cause}"))
            }
        })
    }

    /// The names of the parts of one type, in the order in which they were first stored.
    pub fn names<T: Savable>(&self) -> impl Iterator<Item = &str> {
        self.sections.iter().filter(|section| section.tag == T::TAG).map(|section| section.name.as_str())
    }

    /// Stores bytes of your own, replacing any with this name.
    pub fn put_bytes(&mut self, name: &str, bytes: impl Into<Vec<u8>>) {
        self.set(Section { tag: BYTES, name: name.into(), body: bytes.into(), version: 1 });
    }

    /// The bytes that [`put_bytes`](Self::put_bytes) stored under this name.
    ///
    /// # Errors
    /// [`Error::File`] if there are none.
    pub fn bytes(&self, name: &str) -> Result<&[u8]> {
        Ok(&self.section(BYTES, "bytes", name)?.body)
    }

    fn set(&mut self, new: Section) {
        match self.sections.iter_mut().find(|section| section.tag == new.tag && section.name == new.name) {
            Some(section) => *section = new,
            None => self.sections.push(new),
        }
    }

    fn section(&self, tag: Tag, kind: &str, name: &str) -> Result<&Section> {
        let section = self.sections.iter().find(|section| section.tag == tag && section.name == name);
        section.ok_or_else(|| Error::file(&self.file, "", format_args!("it holds no {kind} named {name:?}")))
    }

    /// Restores the first part of a type, whatever its name.
    pub(crate) fn first<T: Savable>(&self, backend: &Backend) -> Result<T> {
        let missing = || Error::file(&self.file, "", format_args!("it holds no {}", T::KIND));
        self.get(self.names::<T>().next().ok_or_else(missing)?, backend)
    }

    /// The bytes that [`save`](Self::save) would write. Equal states give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        container::pack(&self.sections)
    }

    /// The inverse of [`to_bytes`](Self::to_bytes). `name` is used in error messages.
    ///
    /// # Errors
    /// [`Error::File`] if the bytes are empty, not a snapshot, truncated, corrupt or from a newer release.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        Ok(Self { file: name.into(), sections: container::unpack(name, bytes)? })
    }

    /// Writes a file atomically: it appears under `path` only once it is complete and on the disk.
    ///
    /// # Errors
    /// [`Error::File`]. Any existing file at `path` is then unchanged.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let saved = AtomicFile::create(path.as_ref()).and_then(|mut file| {
            file.write(&self.to_bytes())?;
            file.finish()
        });
        saved.map_err(|cause| Error::file(&path.as_ref().display().to_string(), "", cause))
    }

    /// Reads a file.
    ///
    /// # Errors
    /// As [`from_bytes`](Self::from_bytes), or if the file cannot be read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        Self::from_bytes(&name, &container::read(path.as_ref()).map_err(|cause| Error::file(&name, "", cause))?)
    }
}

impl Default for Snapshot {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self.sections.iter().map(|it| (String::from_utf8_lossy(&it.tag), &it.name)).collect();
        f.debug_struct("Snapshot").field("file", &self.file).field("parts", &parts).finish()
    }
}
