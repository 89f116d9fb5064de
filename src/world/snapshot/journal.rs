//! Saves the events that have not been taken, and the open pairs: those that have begun touching and not ended.

use crate::snapshot::{Reader, Stored, Writer, require, stored};
use crate::state::pair_key;
use crate::world::events::{Journal, OpenPair, pair_id};
use crate::{ContactEvent, Result};
use std::collections::BTreeMap;

struct Saved {
    is_sensor: bool,
    is_reported: bool,
    begin_event: ContactEvent,
    /// The collider slots of each two touching pieces, in their manifold's order.
    pieces: Vec<[u32; 2]>,
}

stored!(Saved { is_sensor, is_reported, begin_event, pieces });

impl Stored for Journal {
    fn put(&self, writer: &mut Writer) {
        let Self { events, pieces, open, hits: _, awake: _ } = self;
        // Sort the pairs, so that equal worlds give equal bytes.
        let mut by_id = BTreeMap::new();
        for (id, &OpenPair { begin_event, is_reported, pieces: _ }) in open {
            by_id.insert(id, Saved { is_sensor: id.is_sensor, is_reported, begin_event, pieces: Vec::new() });
        }
        for (&key, id) in pieces.iter().collect::<BTreeMap<_, _>>() {
            by_id.entry(id).and_modify(|saved| saved.pieces.push([key as u32, (key >> 32) as u32]));
        }
        writer.put(events);
        writer.list(by_id.values(), Writer::put);
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        let mut journal = Self { events: reader.get()?, ..Self::default() };
        for Saved { is_sensor, is_reported, begin_event, pieces } in reader.get::<Vec<_>>()? {
            let id = pair_id(begin_event.colliders, is_sensor);
            let is_new = journal.open.insert(id, OpenPair { pieces: pieces.len(), begin_event, is_reported }).is_none()
                && pieces.iter().all(|&[a, b]| journal.pieces.insert(pair_key(a, b), id).is_none());
            require(is_new, "a pair that has begun", "there twice", "there once")?;
        }
        Ok(journal)
    }
}
