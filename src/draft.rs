//! A file that takes its name only when it is whole, so that a failed run leaves an older one as it was.
//!
//! The binary has this module too.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub struct Draft {
    path: PathBuf,
    /// Where it grows until then. `None` for a pipe or a device, which is written directly.
    part: Option<PathBuf>,
    file: BufWriter<File>,
}

impl Draft {
    pub fn create(path: &Path) -> io::Result<Self> {
        // Replace what a symbolic link points at, not the link.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        // A part could be made for these, but could never take the name.
        if path.file_name().is_none_or(|name| !path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes())) {
            return Err(cannot_write(&path, &io::Error::other("that is not the name of a file")));
        }
        let regular = fs::metadata(&path).map_or(true, |metadata| metadata.is_file());
        let part = (0_u64..).map(|n| path.with_added_extension(format!("{}-{n}.part", std::process::id())));
        let part = part.into_iter().find(|part| fs::symlink_metadata(part).is_err()).filter(|_| regular);
        let file = part
            .as_ref()
            .map_or_else(|| File::create(&path), File::create_new)
            .map_err(|error| cannot_write(&path, &error))?;
        if let (Some(_), Ok(old)) = (&part, fs::metadata(&path)) {
            // A private file stays private, where the file system has such a thing.
            let _ = file.set_permissions(old.permissions());
        }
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
        named.map_err(|error| cannot_write(&self.path, &error))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // After `finish` there is no part left to remove.
        let _ = self.part.as_ref().map(fs::remove_file);
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("cannot write {}: {error}", path.display()))
}
