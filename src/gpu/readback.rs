//! Copies from the device that arrive later.

use super::context::{Context, failure};
use crate::Result;
use std::sync::{Arc, OnceLock};
use wgpu::BufferUsages as Usage;

pub struct Readback {
    buffer: wgpu::Buffer,
    mapped: Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>,
    /// The submission that fills it, where that is known. A wait then need not outlast later ones.
    pub submission: Option<wgpu::SubmissionIndex>,
}

impl Readback {
    /// Records a copy of the first bytes of each source, one after another. It uses `spare` if that has the right size.
    pub fn record(
        context: &Context,
        encoder: &mut wgpu::CommandEncoder,
        sources: &[(&wgpu::Buffer, u64)],
        spare: Option<wgpu::Buffer>,
    ) -> Self {
        let size = sources.iter().map(|(_, bytes)| bytes).sum();
        let spare = spare.filter(|spare| spare.size() == size);
        let buffer = spare.unwrap_or_else(|| context.buffer("readback", size, Usage::MAP_READ | Usage::COPY_DST));
        let mut offset = 0;
        for &(source, bytes) in sources {
            encoder.copy_buffer_to_buffer(source, 0, &buffer, offset, bytes);
            offset += bytes;
        }
        let mapped = Arc::new(OnceLock::new());
        let signal = mapped.clone();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |outcome| _ = signal.set(outcome));
        Self { buffer, mapped, submission: None }
    }

    pub fn bytes(&self) -> u64 {
        self.buffer.size()
    }

    /// As of the device's last poll.
    pub fn has_arrived(&self) -> bool {
        self.mapped.get().is_some()
    }

    pub fn wait(&self, context: &Context) -> Result<()> {
        // Another thread's poll may have taken the callback, and be about to call it.
        while !self.has_arrived() {
            let until = wgpu::PollType::Wait { submission_index: self.submission.clone(), timeout: None };
            context.guarded(|| context.device.poll(until).map_err(failure))?;
            std::thread::yield_now();
        }
        Ok(())
    }

    /// Reads a copy that has arrived. Also returns its buffer, for the next.
    pub fn read<T>(self, read: impl FnOnce(&[u8]) -> T) -> Result<(T, wgpu::Buffer)> {
        self.mapped.get().cloned().transpose().map_err(failure)?;
        let value = read(&self.buffer.get_mapped_range(..).map_err(failure)?);
        self.buffer.unmap();
        Ok((value, self.buffer))
    }
}
