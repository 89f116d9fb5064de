//! Counts and times.

use std::{sync::Arc, time::Duration};

/// A part of a step. It has the same name in the Rust and WGSL sources, the timers and the docs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// Takes in what changed since the last step.
    Edits,
    /// Finds the colliders whose swept bounds overlap.
    Pairs,
    /// Keeps or rebuilds each pair's contact points.
    Contacts,
    /// Lists each dynamic body's constraints.
    Links,
    /// Works out mass shares and effective masses.
    Prepare,
    /// Alternates the constraint pass and the body pass.
    Substeps,
    /// Applies restitution.
    Bounce,
    /// Keeps the contact forces, logs events, moves the bodies and lets islands fall asleep.
    Finish,
    /// Wakes the islands that were touched, and lists the bodies and contacts that are awake. It follows `Contacts`.
    Wake,
}

impl Phase {
    /// Every phase, in the order in which a step runs them.
    pub const ALL: &'static [Self] = &[
        Self::Edits,
        Self::Pairs,
        Self::Contacts,
        Self::Wake,
        Self::Links,
        Self::Prepare,
        Self::Substeps,
        Self::Bounce,
        Self::Finish,
    ];

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Edits => "edits",
            Self::Pairs => "pairs",
            Self::Contacts => "contacts",
            Self::Wake => "wake",
            Self::Links => "links",
            Self::Prepare => "prepare",
            Self::Substeps => "substeps",
            Self::Bounce => "bounce",
            Self::Finish => "finish",
        }
    }
}

pub(crate) type PhaseTimes = [Duration; Phase::ALL.len()];

/// What one GPU kernel took in one phase of a step, from [`Stats::kernel_times`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct KernelTime {
    /// The phase. The sort's kernels run in several.
    pub phase: Phase,
    /// Its entry point in WGSL. These change from release to release.
    pub name: &'static str,
    /// How often it ran.
    pub dispatches: u32,
    /// The sum over those.
    pub time: Duration,
}

/// Counts and times of the newest step that is known to have finished.
///
/// A GPU runs behind the host. Call [`World::wait`](crate::World::wait) first for the figures of the very last step.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Steps finished so far.
    pub steps: u64,
    /// Bodies in the world now, of every kind.
    pub bodies: usize,
    /// Bodies that the step moved: the dynamic ones that were awake, and the kinematic ones that had a velocity.
    pub awake: usize,
    /// Pairs of colliders whose swept bounds overlapped, and that may meet.
    pub pairs: usize,
    /// Contact manifolds, each of one to four points, with those of sleeping bodies and of sensors.
    pub contacts: usize,
    /// Memory in the simulation's buffers: the host's on the CPU back end, the device's on the GPU.
    pub bytes: u64,
    /// Compute dispatches in the step. Zero on the CPU.
    pub dispatches: u32,
    /// Bytes that the step sent to the GPU. Zero on the CPU.
    pub bytes_uploaded: u64,
    /// Bytes that the step sent back from the GPU, with the watched bodies but without blocking reads. Zero on the CPU.
    pub bytes_read_back: u64,
    /// How often the host has had to wait for the GPU so far, apart from compiling.
    pub waits: u64,
    /// How often a buffer has overflowed so far, so that steps had to run again. Each is a short pause.
    pub replays: u64,
    pub(crate) phase_times: Option<PhaseTimes>,
    pub(crate) kernel_times: Option<Arc<[KernelTime]>>,
}

impl Stats {
    /// How long a phase took. `None` on a GPU without timestamp queries.
    pub fn time(&self, phase: Phase) -> Option<Duration> {
        self.phase_times.map(|times| times[phase as usize])
    }

    /// In the order of their first dispatches. Empty unless `World::time_kernels` is on and the GPU has timestamp queries.
    pub fn kernel_times(&self) -> &[KernelTime] {
        self.kernel_times.as_deref().unwrap_or_default()
    }

    /// How long all the phases took together.
    pub fn step_time(&self) -> Option<Duration> {
        self.phase_times.map(|times| times.iter().sum())
    }
}
