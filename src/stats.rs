//! Step statistics and timings.

use crate::state::REFINEMENTS;
use std::{sync::Arc, time::Duration};

/// A phase of a step. The timers and the JSON reports use these names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// Applies the edits made since the last step.
    Edits,
    /// The broad phase: finds the pairs of colliders whose swept bounds overlap.
    #[doc(alias("broad phase", "broadphase", "broad_phase"))]
    Pairs,
    /// The narrow phase: reuses or rebuilds each pair's contact manifold.
    #[doc(alias("narrow phase", "narrowphase", "narrow_phase"))]
    Contacts,
    /// Builds the constraint graph: each dynamic body's list of constraints, and its mass-splitting weights.
    #[doc(alias("constraint graph", "constraint_graph"))]
    Links,
    /// Prepares the constraints: computes world-space inertias and effective masses.
    Prepare,
    /// The solver: alternates the constraint pass and the body pass.
    Substeps,
    /// Applies restitution.
    #[doc(alias = "restitution")]
    Bounce,
    /// Stores warm-start forces, records events, updates the poses (with CCD), and puts resting islands to sleep.
    #[doc(alias("CCD", "continuous collision detection"))]
    Finish,
    /// Wakes the islands that were touched, and lists the awake bodies and contacts. It runs after `Contacts`.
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

    /// The phase's name in lower case.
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

/// The time of one GPU kernel in one phase of a step, from [`Stats::kernel_times`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct KernelTime {
    /// The phase in which the kernel ran. The sorting kernels run in several.
    pub phase: Phase,
    /// The kernel's WGSL entry point. These names may change in any release.
    pub name: &'static str,
    /// The number of dispatches.
    pub dispatches: u32,
    /// The total time of those dispatches.
    pub time: Duration,
}

/// Counts and timings of the latest step that is known to have finished.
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
    /// Broad-phase pairs: colliders whose swept bounds overlapped, and that pass the collision filters.
    pub pairs: usize,
    /// Contact manifolds of one to four points each, including those of sleeping bodies and sensors.
    pub contacts: usize,
    /// Bytes in the simulation's buffers: host memory on the CPU back end, and device memory on the GPU.
    pub bytes: u64,
    /// Compute dispatches in the step. Zero on the CPU.
    pub dispatches: u32,
    /// Bytes that the step sent to the GPU. Zero on the CPU.
    pub bytes_uploaded: u64,
    /// Bytes that the step read back from the GPU, including watched bodies but not blocking reads. Zero on the CPU.
    pub bytes_read_back: u64,
    /// An estimate of the bytes that the step's kernels read and wrote in the GPU's memory. Zero on the CPU.
    pub bytes_moved: u64,
    /// How many times the host has blocked on the GPU so far, not counting kernel compilation.
    pub waits: u64,
    /// How many times steps have been replayed on the GPU so far, as after a buffer overflowed. Each causes a short pause.
    pub replays: u64,
    /// The world's substeps, and the awake bodies by refinement.
    pub(crate) substeps: (u32, [usize; REFINEMENTS]),
    pub(crate) phase_times: Option<PhaseTimes>,
    pub(crate) kernel_times: Option<Arc<[KernelTime]>>,
}

impl Stats {
    /// Each count of substeps that some island took, in rising order, with the number of awake bodies that took it.
    pub fn substeps(&self) -> Vec<(u32, usize)> {
        let (least, bodies) = self.substeps;
        (0..).map(|refinement| least << refinement).zip(bodies).filter(|&(_, bodies)| bodies > 0).collect()
    }

    /// How long a phase took. `None` on a GPU without timestamp queries.
    pub fn time(&self, phase: Phase) -> Option<Duration> {
        self.phase_times.map(|times| times[phase as usize])
    }

    /// Each kernel's time, in order of first dispatch. Needs `World::time_kernels` and a GPU with timestamp queries.
    pub fn kernel_times(&self) -> &[KernelTime] {
        self.kernel_times.as_deref().unwrap_or_default()
    }

    /// How long all the phases took together.
    pub fn step_time(&self) -> Option<Duration> {
        self.phase_times.map(|times| times.iter().sum())
    }
}
