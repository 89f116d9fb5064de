//! Tracks whether a host's encoder was submitted or dropped.

use std::sync::{Arc, OnceLock};

/// A token for steps recorded in your encoder. Call [`submitted`](Self::submitted) once you have submitted it.
///
/// Dropping the token says that the encoder was dropped. Nothing is lost: the world records those edits and steps
/// again, or submits them itself when it is read. None is applied twice, even if the encoder is submitted after all.
#[derive(Debug)]
#[must_use = "call `submitted` on it once the encoder has been submitted"]
pub struct Recorded(Ticket);

/// The world's view of a [`Recorded`].
#[derive(Debug, Clone, Default)]
pub struct Ticket(Arc<State>);

#[derive(Debug, Default)]
struct State {
    /// Whether the host says that it has submitted the encoder.
    submitted: OnceLock<bool>,
    /// True once the device has finished the encoder's work, and false if wgpu has dropped the encoder.
    finished: OnceLock<bool>,
    /// Set if the world has run the encoder's steps itself, perhaps before the encoder's other work.
    overtaken: OnceLock<()>,
}

/// Lives in the encoder's completion callback, which wgpu drops uncalled if the encoder is dropped.
struct CompletionGuard(Ticket);

impl CompletionGuard {
    fn settle(&self, finished: bool) {
        _ = self.0.0.finished.set(finished);
    }
}

impl Drop for CompletionGuard {
    fn drop(&mut self) {
        self.settle(false);
    }
}

impl Recorded {
    pub(crate) fn new(encoder: &wgpu::CommandEncoder) -> Self {
        let ticket = Ticket::default();
        let guard = CompletionGuard(ticket.clone());
        encoder.on_submitted_work_done(move || guard.settle(true));
        Self(ticket)
    }

    pub(crate) fn ticket(&self) -> Ticket {
        self.0.clone()
    }

    /// Tells the world that the encoder has been submitted. Any thread may call it.
    pub fn submitted(self) {
        _ = self.0.0.submitted.set(true);
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        _ = self.0.0.submitted.set(false);
    }
}

impl Ticket {
    /// Whether the encoder may still be waiting to be submitted.
    pub fn is_open(&self) -> bool {
        self.0.submitted.get().is_none() && self.0.finished.get().is_none()
    }

    /// Marks an open encoder as overtaken. Returns whether it was open.
    pub fn overtake(&self) -> bool {
        self.is_open().then(|| self.0.overtaken.set(())).is_some()
    }

    pub fn is_overtaken(&self) -> bool {
        self.0.overtaken.get().is_some()
    }

    pub fn is_dropped(&self) -> bool {
        self.0.finished.get().or(self.0.submitted.get()) == Some(&false)
    }

    pub fn is_finished(&self) -> bool {
        self.0.finished.get() == Some(&true)
    }
}
