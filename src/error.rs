//! The crate's error type.

use crate::{BodyHandle, ColliderHandle, JointHandle};
use std::sync::Arc;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A rejected edit leaves the world unchanged.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value is not finite, or is outside its range.
    #[error("{name} is {value}, but must be {expected}")]
    #[non_exhaustive]
    Invalid {
        /// The name of the value, such as `sphere radius`.
        name: &'static str,
        /// The value as given.
        value: String,
        /// What would have been accepted.
        expected: String,
    },
    /// The body was removed.
    #[error("stale handle: {0} is not in this world")]
    StaleBody(BodyHandle),
    /// No built-in scene has this name.
    #[error("unknown scene {name:?}; the scenes are {known}")]
    #[non_exhaustive]
    UnknownScene {
        /// The name as given.
        name: String,
        /// The names that exist.
        known: String,
    },
    /// No GPU could be opened.
    #[error("no GPU is available: {0}")]
    NoGpu(String),
    /// The world needs a larger buffer than the GPU allows. It stays at its last finished step, and keeps all edits.
    #[error("the GPU buffer `{buffer}` needs {needed} bytes, but the device allows {limit}; use the CPU back end")]
    #[non_exhaustive]
    DeviceLimit {
        /// The buffer's name.
        buffer: &'static str,
        /// The size needed, in bytes.
        needed: u64,
        /// The device's limit in bytes.
        limit: u64,
    },
    /// The call would have to wait for recorded steps whose command encoder has not been submitted.
    #[error("recorded steps are not submitted yet; submit their encoder and call `Recorded::submitted` first")]
    Unsubmitted,
    /// The world's back end has no wgpu device for the render buffers.
    #[error("this world has no device to draw on; make its back end with `Backend::gpu_on` or `Backend::with_device`")]
    NoDevice,
    /// The GPU ran out of memory, was lost, failed to compile a kernel, or had a driver error.
    /// See [`World::recover`](crate::World::recover).
    #[error(transparent)]
    Gpu(GpuError),
    /// The joint was removed, or one of its bodies was.
    #[error("stale handle: {0} is not in this world")]
    StaleJoint(JointHandle),
    /// The spring-bone rig was removed.
    #[error("stale handle: {0} is not in this set of springs")]
    StaleRig(crate::handle::RigHandle),
    /// A problem, or an island of a world, is too large for a direct solver.
    #[error(
        "{rows} rows are too many for the direct solver {solver}, which takes {limit}; \
         use an iterative one: gauss-seidel, jacobi or cg"
    )]
    #[non_exhaustive]
    TooManyRows {
        /// The solver's name.
        solver: &'static str,
        /// The problem's number of rows.
        rows: usize,
        /// The solver's maximum number of rows.
        limit: usize,
    },
    /// A file cannot be read or written, is malformed, or exceeds a limit.
    #[error("{file}: {place}{}{message}", if place.is_empty() { "" } else { ": " })]
    #[non_exhaustive]
    File {
        /// The file's path or name.
        file: String,
        /// Where the error is: a JSON pointer, a line and column, or a byte offset. Empty for the file as a whole.
        place: String,
        /// What is wrong there.
        message: String,
    },
    /// A solver that runs only on the CPU was chosen for a world on a GPU.
    #[error("the solver {solver} runs only on the CPU; use the CPU back end, or the default solver")]
    #[non_exhaustive]
    CpuOnly {
        /// The solver's name.
        solver: &'static str,
    },
    /// The penalty stiffness is too high for the substep length and the lightest body.
    #[error(
        "the penalty stiffness is {stiffness:e} N/m, but the largest that the substep can integrate for the lightest \
         body is {largest:e} N/m; twice the substeps allow four times as much"
    )]
    #[non_exhaustive]
    TooStiff {
        /// The stiffness as given, N/m.
        stiffness: f32,
        /// The largest stiffness that would be accepted, N/m.
        largest: f32,
    },
    /// So many colliders overlap that the step would take minutes or run out of memory. The world stays at its last
    /// finished step, and keeps all edits.
    #[error(
        "over {limit} pairs of colliders overlap, as when thousands of bodies are added at one point; \
         spread them out, remove some, or filter their collisions"
    )]
    #[non_exhaustive]
    TooManyPairs {
        /// The most pairs that this world may have.
        limit: usize,
    },
    /// The collider was removed, or its body was.
    #[error("stale handle: {0} is not in this world")]
    StaleCollider(ColliderHandle),
}

/// How a GPU failed. Its [`source`](std::error::Error::source) is wgpu's own error, if there was one.
#[derive(Debug, Clone)]
pub struct GpuError {
    /// What went wrong.
    pub kind: GpuErrorKind,
    /// The cause, in one line.
    pub message: String,
    pub(crate) source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// The kind of a [`GpuError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GpuErrorKind {
    /// The device is gone for good. [Recover](crate::World::recover) on another back end.
    Lost,
    /// The device has no memory left. The call may succeed once some is freed.
    OutOfMemory,
    /// Anything else, such as a kernel that did not compile.
    Other,
}

impl GpuError {
    /// An error with no source.
    pub fn new(kind: GpuErrorKind, message: impl ToString) -> Self {
        // wgpu's messages take several lines.
        Self { kind, message: message.to_string().split_whitespace().collect::<Vec<_>>().join(" "), source: None }
    }
}

impl PartialEq for GpuError {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, &self.message) == (other.kind, &other.message)
    }
}

impl std::fmt::Display for GpuError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the GPU failed: {}", self.message)
    }
}

impl std::error::Error for GpuError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

impl Error {
    /// Adds the body's handle to the message of an `Invalid` error.
    pub(crate) fn for_body(self, body: BodyHandle) -> Self {
        match self {
            Self::Invalid { name, value, expected } => Self::invalid(name, format!("{value} for {body}"), expected),
            other => other,
        }
    }

    pub(crate) fn invalid(name: &'static str, value: impl ToString, expected: impl ToString) -> Self {
        Self::Invalid { name, value: value.to_string(), expected: expected.to_string() }
    }

    pub(crate) fn file(file: &str, place: &str, message: impl ToString) -> Self {
        Self::File { file: printable(file), place: printable(place), message: printable(&message.to_string()) }
    }
}

/// Escapes control characters, which a terminal would otherwise act on.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}
