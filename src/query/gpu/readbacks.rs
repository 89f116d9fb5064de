//! A queue of non-blocking readbacks of one buffer, of which only the newest matters.

use crate::Result;
use crate::gpu::{Access, Readback, Recorded, Ticket};
use bytemuck::Pod;
use std::collections::VecDeque;

pub struct ReadbackQueue<T> {
    /// The copies in flight, oldest first. An empty copy has no readback.
    sent: VecDeque<(Option<Readback>, Ticket)>,
    newest: Option<Vec<T>>,
    spare: Option<wgpu::Buffer>,
}

impl<T> Default for ReadbackQueue<T> {
    fn default() -> Self {
        Self { sent: VecDeque::new(), newest: None, spare: None }
    }
}

impl<T: Pod> ReadbackQueue<T> {
    /// Records a readback of `count` items, from byte offset `start`.
    pub fn request(
        &mut self,
        access: &Access,
        encoder: &mut wgpu::CommandEncoder,
        recorded: &Recorded,
        source: &wgpu::Buffer,
        start: u64,
        count: usize,
    ) -> Result<()> {
        // Drains finished copies, which would pile up if the application never read them.
        self.newest(access)?;
        let sources = [(source, start..start + (count * size_of::<T>()) as u64)];
        let copy = (count > 0).then(|| Readback::record(access, encoder, &sources, self.spare.take())).transpose()?;
        self.sent.push_back((copy, recorded.ticket()));
        Ok(())
    }

    /// The newest copy that has arrived. This never waits.
    pub fn newest(&mut self, access: &Access) -> Result<Option<&[T]>> {
        access.check()?;
        self.sent.retain(|(_, ticket)| !ticket.is_dropped());
        if !self.sent.is_empty() {
            access.poll()?;
            access.guarded(|| self.receive())?;
        }
        Ok(self.newest.as_deref())
    }

    fn receive(&mut self) -> Result<()> {
        let arrived = |(copy, ticket): &(Option<Readback>, Ticket)| {
            copy.as_ref().map_or(ticket.is_finished(), Readback::is_settled) && !ticket.is_dropped()
        };
        let count = self.sent.iter().rposition(arrived).map_or(0, |last| last + 1);
        let Some((copy, _)) = self.sent.drain(..count).next_back() else { return Ok(()) };
        let read = copy.map(|copy| copy.read(bytemuck::pod_collect_to_vec)).transpose()?;
        let (items, buffer) = read.unzip();
        (self.newest, self.spare) = (Some(items.unwrap_or_default()), buffer);
        Ok(())
    }
}
