//! How a host says what became of its encoder.

use std::sync::{Arc, OnceLock};

/// Stands for steps that are in your encoder. Call [`submitted`](Self::submitted) once you have submitted that.
///
/// Dropping it says that the encoder was dropped. Nothing is lost: the world records those edits and steps again, or
/// submits them itself when it is read. None is ever applied twice, even if the encoder is submitted after all.
#[derive(Debug)]
#[must_use = "call `submitted` on it once the encoder has been submitted"]
pub struct Recorded(Ticket);

/// The world's end of a [`Recorded`]. It holds whether the encoder was submitted, once that is known.
#[derive(Debug, Clone, Default)]
pub struct Ticket(Arc<OnceLock<bool>>);

impl Recorded {
    pub(crate) fn new() -> Self {
        Self(Ticket::default())
    }

    pub(crate) fn ticket(&self) -> Ticket {
        self.0.clone()
    }

    /// Tells the world that the encoder has been submitted. Any thread may call it.
    pub fn submitted(self) {
        _ = self.0.0.set(true);
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        _ = self.0.0.set(false);
    }
}

impl Ticket {
    pub fn is_open(&self) -> bool {
        self.0.get().is_none()
    }

    pub fn is_dropped(&self) -> bool {
        self.0.get() == Some(&false)
    }
}
