//! How a file is read.

use glam::Vec3;
use std::path::PathBuf;

/// How a file is opened and loaded. The default is safe for files from strangers.
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Options {
    pub(crate) allow_outside: bool,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) static_meshes: bool,
    pub(crate) gravity: Option<Vec3>,
    pub(crate) harden_limits: Option<bool>,
    pub(crate) animation: Option<String>,
    pub(crate) no_animation: bool,
    pub(crate) repeat: bool,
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

    /// Loads the meshes of a file that has no physics as static scenery. By default such a file is an error.
    pub fn static_meshes(self, static_meshes: bool) -> Self {
        Self { static_meshes, ..self }
    }

    /// Sets this gravity in place of the file's, m/s².
    pub fn gravity(self, gravity: impl Into<Vec3>) -> Self {
        Self { gravity: Some(gravity.into()), ..self }
    }

    /// Sets whether a joint's limit with a stiffness of 1 or less is hard.
    ///
    /// By default it is in OMI files from Godot, which writes a tuning value there and not N/m.
    pub fn harden_limits(self, harden_limits: bool) -> Self {
        Self { harden_limits: Some(harden_limits), ..self }
    }

    /// Plays only the animation with this name, or else this index.
    ///
    /// By default each one plays that shares no node with an earlier one that does.
    pub fn animation(self, name: impl Into<String>) -> Self {
        Self { animation: Some(name.into()), ..self }
    }

    /// Plays no animation, so that every body is simulated.
    pub fn no_animation(self, no_animation: bool) -> Self {
        Self { no_animation, ..self }
    }

    /// Begins each animation again at its end. By default it holds its last pose.
    pub fn repeat(self, repeat: bool) -> Self {
        Self { repeat, ..self }
    }
}
