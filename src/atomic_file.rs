//! A file that takes its name only when it is whole, so that a failed run leaves an older one as it was.
//!
//! The binary has this module too.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub struct AtomicFile {
    path: PathBuf,
    /// Where it grows until then. `None` for a pipe or a device, which is written directly.
    part: Option<PathBuf>,
    file: BufWriter<File>,
}

impl AtomicFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let path = behind_links(path);
        // A part could be made for these, but could never take the name.
        if path.file_name().is_none_or(|name| !path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes())) {
            return Err(cannot_write(&path, &io::Error::other("that is not the name of a file")));
        }
        let (part, file) = match fs::metadata(&path) {
            Ok(old) if !old.is_file() => File::create(&path).map(|file| (None, file)),
            Ok(old) if old.permissions().readonly() => Err(io::Error::other("it is read-only")),
            old => new_part(&path).map(|(part, file)| {
                // A private file stays private, where the file system has such a thing.
                let _ = old.map(|old| file.set_permissions(old.permissions()));
                (Some(part), file)
            }),
        }
        .map_err(|error| cannot_write(&path, &error))?;
        Ok(Self { path, part, file: BufWriter::new(file) })
    }

    /// Fails where [`create`](Self::create) would, but holds no draft during a run, which a kill would leave behind.
    #[cfg_attr(not(feature = "gltf"), expect(dead_code))]
    pub fn rehearse(path: &Path) -> io::Result<()> {
        // A pipe is opened only once.
        if path.is_file() || path.is_dir() || !path.exists() { Self::create(path).map(drop) } else { Ok(()) }
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes).map_err(|error| cannot_write(&self.path, &error))
    }

    pub fn finish(mut self) -> io::Result<()> {
        let named = self.file.flush().and_then(|()| {
            let Some(part) = &self.part else { return Ok(()) };
            // Or a crash could leave the name on a file whose bytes never reached the disk.
            self.file.get_ref().sync_all()?;
            fs::rename(part, &self.path)
        });
        // Another thread may have the part's name by now.
        named.map(|()| self.part = None).map_err(|error| cannot_write(&self.path, &error))
    }
}

impl Drop for AtomicFile {
    fn drop(&mut self) {
        let _ = self.part.as_ref().map(fs::remove_file);
    }
}

/// What a symbolic link points at is replaced, and not the link, even if there is nothing there yet.
fn behind_links(path: &Path) -> PathBuf {
    /// As many as Linux follows.
    const MAX_LINKS: usize = 40;
    let next = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    let last = || std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last();
    // A link to a pipe names nothing that could be opened.
    fs::canonicalize(path).ok().or_else(|| last().filter(|_| !path.exists())).unwrap_or_else(|| path.to_owned())
}

fn new_part(path: &Path) -> io::Result<(PathBuf, File)> {
    let mut number = 0_u64;
    loop {
        let part = path.with_added_extension(format!("{}-{number}.part", std::process::id()));
        match File::create_new(&part) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            file => return Ok((part, file?)),
        }
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("cannot write {}: {error}", path.display()))
}
