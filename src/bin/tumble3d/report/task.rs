//! The messages between the supervisor and a worker: tasks and their outcomes, each one line of JSON.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

/// The back end that a task runs on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Gpu,
    Cpu,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    Open,
    FirstWorld,
    CompileAll,
    CrossCheck { scene: String, steps: u64 },
    Repeat { scene: String, side: Side, steps: u64, seconds: f64 },
    Time { scene: String, side: Side, warm_up_steps: u32, seconds: f64 },
}

#[derive(Serialize, Deserialize)]
pub struct Reply {
    pub status: Status<Value>,
    /// The worker has panicked or lost its device, so a new one must take the next task.
    pub needs_restart: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Status<T> {
    /// The task finished.
    Done { result: T },
    /// An error, a panic, a crash or a lost device.
    Failed { reason: String },
    /// The scene does not fit on the device or the host. That is a finding, not a failure.
    TooLarge { reason: String },
    /// The task was stopped at its time limit.
    TimedOut { reason: String },
    /// The task was never started.
    LeftOut { reason: String },
}

impl Side {
    /// The back ends that a machine has.
    pub fn all(has_gpu: bool) -> &'static [Self] {
        if has_gpu { &[Self::Gpu, Self::Cpu] } else { &[Self::Cpu] }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Gpu { "GPU back end" } else { "CPU" })
    }
}

impl Task {
    /// Whether the task runs a scene on the GPU, and so needs compiled kernels.
    pub fn needs_kernels(&self) -> bool {
        matches!(
            self,
            Self::CrossCheck { .. } | Self::Repeat { side: Side::Gpu, .. } | Self::Time { side: Side::Gpu, .. }
        )
    }

    pub fn scene(&self) -> Option<&str> {
        match self {
            Self::Open | Self::FirstWorld | Self::CompileAll => None,
            Self::CrossCheck { scene, .. } | Self::Repeat { scene, .. } | Self::Time { scene, .. } => Some(scene),
        }
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open => write!(f, "opening the GPU"),
            Self::FirstWorld => write!(f, "compiling the kernels for a world of boxes"),
            Self::CompileAll => write!(f, "compiling the other kernels"),
            Self::CrossCheck { scene, steps } => write!(f, "cross-checking {steps} steps of {scene}"),
            Self::Repeat { scene, side, .. } => write!(f, "repeating {scene} on the {side}"),
            Self::Time { scene, side, .. } => write!(f, "timing {scene} on the {side}"),
        }
    }
}

impl<T> Status<T> {
    pub fn left_out(reason: impl Into<String>) -> Self {
        Self::LeftOut { reason: reason.into() }
    }

    pub fn result(&self) -> Option<&T> {
        if let Self::Done { result } = self { Some(result) } else { None }
    }

    pub fn failure(&self) -> Option<&str> {
        if let Self::Failed { reason } = self { Some(reason) } else { None }
    }

    /// The result, or a message that says why there is none.
    pub fn explained(&self) -> Result<&T, String> {
        match self {
            Self::Done { result } => Ok(result),
            Self::Failed { reason } => Err(format!("FAILED: {reason}")),
            Self::TooLarge { reason } => Err(format!("too large: {reason}")),
            Self::TimedOut { reason } => Err(format!("timed out: {reason}")),
            Self::LeftOut { reason } => Err(format!("left out: {reason}")),
        }
    }

    /// This status without its result.
    pub fn ending(&self) -> Status<()> {
        match self {
            Self::Done { .. } => Status::Done { result: () },
            Self::Failed { reason } => Status::Failed { reason: reason.clone() },
            Self::TooLarge { reason } => Status::TooLarge { reason: reason.clone() },
            Self::TimedOut { reason } => Status::TimedOut { reason: reason.clone() },
            Self::LeftOut { reason } => Status::LeftOut { reason: reason.clone() },
        }
    }

    pub fn and_then<U>(self, next: impl FnOnce(T) -> Status<U>) -> Status<U> {
        match self {
            Self::Done { result } => next(result),
            Self::Failed { reason } => Status::Failed { reason },
            Self::TooLarge { reason } => Status::TooLarge { reason },
            Self::TimedOut { reason } => Status::TimedOut { reason },
            Self::LeftOut { reason } => Status::LeftOut { reason },
        }
    }
}
