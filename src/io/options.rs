//! How a file is read.

use std::path::PathBuf;

/// How a file is opened and loaded. The default is safe for files from strangers.
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Options {
    pub(crate) allow_outside: bool,
    pub(crate) folder: Option<PathBuf>,
}

impl Options {
    /// Lets the file refer to regular files anywhere: by `..`, an absolute path, a `file:` URI or a symbolic link.
    ///
    /// By default they must be in or below its own folder. Nothing is ever fetched from a network.
    pub fn allow_outside(self, allow_outside: bool) -> Self {
        Self { allow_outside, ..self }
    }

    /// Sets the folder of the files that it refers to. By default that is its own, and bytes have none.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }
}
