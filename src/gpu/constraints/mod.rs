//! The step's interface to the kinds of constraint. Each kind declares its shaders, buffers and kernels as one
//! [`Part`], and is listed only here. `docs/extending.md` says how to add one.

pub mod articulation;
pub mod contact;
mod gear;
pub mod hooks;
mod joint;
mod path;
pub mod weld;
pub mod wheel;

use super::buffers::{Name, Spec};
use super::{jobs::Step, shaders};
use crate::state::{ByKind, ConstraintKind};
use crate::wgsl::{Layout, layouts, record};

/// A stage runs its kernels in this order. The persistent kinds must be in the order of [`ConstraintKind`].
pub const PARTS: &[Part] =
    &[weld::PART, contact::PART, joint::PART, articulation::PART, wheel::PART, gear::PART, path::PART];

pub struct Part {
    pub kind: Option<Persistent>,
    pub shaders: &'static str,
    pub constants: &'static [fn() -> String],
    pub records: &'static [Layout],
    /// For a persistent kind, the first buffer must hold its records and the second its caches.
    pub buffers: &'static [Spec],
    /// Each kernel's stage, name and thread count. A kernel with zero threads is not dispatched.
    pub kernels: &'static [(Stage, &'static str, Threads)],
}

type Threads = fn(&Sizes<'_>) -> u64;

/// A kind of constraint that has slots. Its shaders define hook functions, from which `hooks.rs` generates kernels.
pub struct Persistent {
    pub kind: ConstraintKind,
    /// The prefix of its hook functions' names.
    pub name: &'static str,
    /// The number of joint edges per slot: one for each pair of bodies that it acts on.
    pub edges: u64,
    /// Sharing saves a dispatch in every substep, but the eight bindings of a kernel are enough for only two kinds.
    pub shares_kernels: bool,
}

/// The places in a step where constraints run kernels, in order.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Collide,
    Wake,
    List,
    Merge,
    /// In a world with breakable welds: estimates the hits, in one dispatch for each hop, and merges again without the
    /// welds that they threaten.
    Threats,
    Hop,
    Release,
    Prepare,
    WarmStart,
    Solve,
    Restitution,
    /// Writes the pending caches. Up to `Break` a step may still be replayed, so no kernel may change lasting state.
    Cache,
    Forces,
    Reactions,
    /// Its kernels may write events.
    Break,
    Commit,
    Store,
}

/// The sizes from which a kernel's thread count is computed.
pub struct Sizes<'a> {
    pub step: &'a Step,
    /// The capacity for contacts, and for the last step's manifolds together with the pending ones.
    pub contacts: u64,
    pub manifolds: u64,
    /// Whether contacts have room for turning frames.
    pub turning: bool,
    /// Whether the step has an event buffer.
    pub reports: bool,
}

impl Sizes<'_> {
    /// The most constraints that the step may have.
    pub fn constraints(&self) -> u64 {
        self.contacts + edge_count(self.step.slots)
    }
}

pub fn persistent() -> impl Iterator<Item = (&'static Persistent, &'static [Spec])> + Clone {
    PARTS.iter().filter_map(|part| Some((part.kind.as_ref()?, part.buffers)))
}

/// Each persistent kind, with the buffer of its caches.
pub fn caches() -> impl Iterator<Item = (ConstraintKind, Name)> {
    persistent().map(|(own, buffers)| (own.kind, Name::Of(buffers[1].name)))
}

pub fn edge_count(slots: ByKind<u64>) -> u64 {
    persistent().map(|(own, _)| own.edges * own.kind.of(&slots)).sum()
}

/// The kernels of a stage, each with its number of threads.
pub fn kernels(stage: Stage, sizes: &Sizes<'_>) -> impl Iterator<Item = (&'static str, u64)> {
    let own = PARTS.iter().flat_map(|part| part.kernels).filter(move |kernel| kernel.0 == stage);
    own.map(|&(_, name, threads)| (name, threads(sizes))).chain(hooks::kernels(stage, sizes))
}
