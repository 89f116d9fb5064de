//! A file that takes its name only when it is whole, so that a failed run leaves an older one as it was.

use crate::Outcome;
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
    pub fn create(path: &Path) -> Outcome<Self> {
        // Replace what a symbolic link points at, not the link.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let regular = fs::metadata(&path).map_or(true, |metadata| metadata.is_file());
        let part = regular.then(|| path.with_added_extension(format!("{}.part", std::process::id())));
        let file = File::create(part.as_ref().unwrap_or(&path)).map_err(|error| cannot_write(&path, &error))?;
        Ok(Self { path, part, file: BufWriter::new(file) })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Outcome {
        Ok(self.file.write_all(bytes).map_err(|error| cannot_write(&self.path, &error))?)
    }

    pub fn finish(mut self) -> Outcome {
        let named = self.file.flush().and_then(|()| self.part.iter().try_for_each(|part| fs::rename(part, &self.path)));
        Ok(named.map_err(|error| cannot_write(&self.path, &error))?)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // After `finish` there is no part left to remove.
        let _ = self.part.as_ref().map(fs::remove_file);
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}
