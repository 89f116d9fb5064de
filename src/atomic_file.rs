//! Atomic file writes: a temporary file is renamed when complete, so a failed run leaves any older file intact.
//!
//! The binary includes this module too.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub struct AtomicFile {
    path: PathBuf,
    /// The temporary file. `None` for a pipe or a device, which is written directly.
    temp: Option<PathBuf>,
    file: BufWriter<File>,
}

impl AtomicFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let path = follow_links(path);
        // A path that does not end in a file name may allow a temporary file, but the rename would fail.
        if path.file_name().is_none_or(|name| !path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes())) {
            return Err(cannot_write(&path, &io::Error::other("that is not the name of a file")));
        }
        let (temp, file) = match fs::metadata(&path) {
            Ok(old) if !old.is_file() => File::create(&path).map(|file| (None, file)),
            Ok(old) if old.permissions().readonly() => Err(io::Error::other("it is read-only")),
            old => create_temporary(&path).map(|(temp, file)| {
                // Keep the old file's permissions, where the file system has any, so that a private file stays private.
                let _ = old.map(|old| file.set_permissions(old.permissions()));
                (Some(temp), file)
            }),
        }
        .map_err(|error| cannot_write(&path, &error))?;
        Ok(Self { path, temp, file: BufWriter::new(file) })
    }

    /// Fails where [`create`](Self::create) would, but keeps no temporary file for a killed run to leave behind.
    #[cfg_attr(not(feature = "gltf"), expect(dead_code))]
    pub fn rehearse(path: &Path) -> io::Result<()> {
        // Skip pipes and devices, which must be opened only once.
        if path.is_file() || path.is_dir() || !path.exists() { Self::create(path).map(drop) } else { Ok(()) }
    }

    /// The temporary file, which a process that is killed leaves behind.
    #[allow(dead_code, reason = "only the binary uses it")]
    pub fn temporary(&self) -> Option<&Path> {
        self.temp.as_deref()
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes).map_err(|error| cannot_write(&self.path, &error))
    }

    pub fn finish(mut self) -> io::Result<()> {
        let named = self.file.flush().and_then(|()| {
            let Some(temp) = &self.temp else { return Ok(()) };
            // Sync first, or a crash could leave the name on a file whose bytes never reached the disk.
            self.file.get_ref().sync_all()?;
            fs::rename(temp, &self.path)
        });
        // Forget the temporary name, so that `drop` does not delete it: another thread may have reused it.
        named.map(|()| self.temp = None).map_err(|error| cannot_write(&self.path, &error))
    }
}

impl Drop for AtomicFile {
    fn drop(&mut self) {
        let _ = self.temp.as_ref().map(fs::remove_file);
    }
}

/// Follows symbolic links, even dangling ones, so that the target is replaced and not the link.
fn follow_links(path: &Path) -> PathBuf {
    /// As many as Linux follows.
    const MAX_LINKS: usize = 40;
    let next = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    let last = || std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last();
    // A link to a pipe is kept as it is, since its target is not a path that can be opened.
    fs::canonicalize(path).ok().or_else(|| last().filter(|_| !path.exists())).unwrap_or_else(|| path.to_owned())
}

fn create_temporary(path: &Path) -> io::Result<(PathBuf, File)> {
    let mut number = 0_u64;
    loop {
        let temp = path.with_added_extension(format!("{}-{number}.part", std::process::id()));
        match File::create_new(&temp) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            file => return Ok((temp, file?)),
        }
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("cannot write {}: {error}", path.display()))
}
