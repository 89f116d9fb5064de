//! Asynchronous copies from the device to the host.

use super::access::{Access, caused_by, failure};
use crate::{Error, Result};
use bytemuck::Pod;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use wgpu::BufferUsages as Usage;

/// A copy that is still missing this long after the queue has drained will never arrive.
const TIMEOUT: Duration = Duration::from_secs(5);

pub struct Readback {
    buffer: wgpu::Buffer,
    /// Whether mapping the buffer succeeded, once that is known.
    outcome: Arc<OnceLock<bool>>,
    /// The submission that fills the buffer, if known, so that a wait need not include later submissions.
    pub submission: Option<wgpu::SubmissionIndex>,
}

impl Readback {
    /// Records a copy of each source's byte range, end to end. Reuses `spare` if it has the right size.
    pub fn record(
        access: &Access,
        encoder: &mut wgpu::CommandEncoder,
        sources: &[(&wgpu::Buffer, Range<u64>)],
        spare: Option<wgpu::Buffer>,
    ) -> Result<Self> {
        let size = sources.iter().map(|(_, bytes)| bytes.end - bytes.start).sum();
        let spare = spare.filter(|spare| spare.size() == size);
        let buffer = spare.map_or_else(|| access.buffer("readback", size, Usage::MAP_READ | Usage::COPY_DST), Ok)?;
        let mut offset = 0;
        for (source, bytes) in sources {
            encoder.copy_buffer_to_buffer(source, bytes.start, &buffer, offset, bytes.end - bytes.start);
            offset += bytes.end - bytes.start;
        }
        let outcome = Arc::new(OnceLock::new());
        let signal = outcome.clone();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |mapped| _ = signal.set(mapped.is_ok()));
        Ok(Self { buffer, outcome, submission: None })
    }

    /// Submits a copy of a range of a buffer's items, after all work submitted so far. It must not be empty.
    pub fn start<T>(access: &Access, source: &wgpu::Buffer, items: Range<u64>) -> Result<Self> {
        let (mut encoder, size) = (access.encoder()?, size_of::<T>() as u64);
        let readback = Self::record(access, &mut encoder, &[(source, items.start * size..items.end * size)], None)?;
        Ok(Self { submission: Some(access.submit(encoder)?), ..readback })
    }

    /// Waits for the copy, and reads it.
    pub fn finish<T: Pod>(self, access: &Access) -> Result<Vec<T>> {
        self.wait(access)?;
        Ok(access.guarded(|| self.read(bytemuck::pod_collect_to_vec))?.0)
    }

    pub fn bytes(&self) -> u64 {
        self.buffer.size()
    }

    /// Whether the copy has arrived or failed, as of the device's last poll.
    pub fn is_settled(&self) -> bool {
        self.outcome.get().is_some()
    }

    pub fn wait(&self, access: &Access) -> Result<()> {
        let mut drained = None;
        // Another thread's poll may have taken the callback, and be about to call it.
        while !self.is_settled() {
            if drained.is_some() {
                access.probe()?;
            }
            if drained.is_some_and(|since: Instant| since.elapsed() > TIMEOUT) {
                return Err(self.submission.as_ref().map_or(Error::Unsubmitted, |_| failure("a copy never arrived")));
            }
            access.wait(self.submission.clone())?;
            drained.get_or_insert_with(Instant::now);
            std::thread::yield_now();
        }
        Ok(())
    }

    /// Reads a settled copy. Also returns its buffer, for reuse.
    pub fn read<T>(self, read: impl FnOnce(&[u8]) -> T) -> Result<(T, wgpu::Buffer)> {
        if self.outcome.get() != Some(&true) {
            return Err(failure("a buffer could not be read back"));
        }
        let value = read(&self.buffer.get_mapped_range(..).map_err(caused_by)?);
        self.buffer.unmap();
        Ok((value, self.buffer))
    }
}
