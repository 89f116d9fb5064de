//! How a file is read.

use crate::setters::setters;

use glam::Vec3;
use std::path::PathBuf;

/// How a file is opened and loaded. The default is safe for untrusted files.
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
    setters! {
        /// Lets the file refer to regular files anywhere: by `..`, an absolute path, a `file:` URI or a symbolic link.
        ///
        /// By default they must be in or below the file's own folder. Nothing is ever fetched from a network.
        allow_outside: bool,
        /// Loads the meshes of a file that has no physics as static scenery. By default such a file is an error.
        static_meshes: bool,
        /// Plays no animation, so that every body is simulated.
        no_animation: bool,
        /// Loops the animations. By default each holds its last pose.
        repeat: bool,
    }

    /// Sets the folder for relative URIs. The default is the file's own folder; a file read from memory has none.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Overrides the file's gravity, m/s².
    pub fn gravity(self, gravity: impl Into<Vec3>) -> Self {
        Self { gravity: Some(gravity.into()), ..self }
    }

    /// Sets whether a joint limit with a stiffness of 1 or less is made hard.
    ///
    /// By default this is done for OMI files from Godot, which writes a tuning value there instead of N/m.
    pub fn harden_limits(self, harden_limits: bool) -> Self {
        Self { harden_limits: Some(harden_limits), ..self }
    }

    /// Plays only the animation with this name, or failing that, with this index.
    ///
    /// By default every animation plays unless it shares a node with an earlier one that plays.
    pub fn animation(self, name: impl Into<String>) -> Self {
        Self { animation: Some(name.into()), ..self }
    }
}
