//! Saves the events that have not been taken, and the open pairs: those that have begun touching and not ended.

use crate::snapshot::{Reader, Stored, Writer, require, stored};
use crate::state::pair_key;
use crate::world::events::{Journal, Open, name_of};
use crate::{ContactEvent, Result};
use std::collections::BTreeMap;

struct Saved {
    is_sensed: bool,
    is_told: bool,
    beginning: ContactEvent,
    /// The collider slots of each two touching pieces, in their manifold's order.
    pieces: Vec<[u32; 2]>,
}

stored!(Saved { is_sensed, is_told, beginning, pieces });

impl Stored for Journal {
    fn put(&self, writer: &mut Writer) {
        let Self { events, pieces, open } = self;
        // Sort the pairs, so that equal worlds give equal bytes.
        let mut by_name = BTreeMap::new();
        for (name, &Open { beginning, is_told, pieces: _ }) in open {
            by_name.insert(name, Saved { is_sensed: name.1, is_told, beginning, pieces: Vec::new() });
        }
        for (&key, name) in pieces.iter().collect::<BTreeMap<_, _>>() {
            by_name.entry(name).and_modify(|saved| saved.pieces.push([key as u32, (key >> 32) as u32]));
        }
        writer.put(events);
        writer.list(by_name.values(), Writer::put);
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        let mut journal = Self { events: reader.get()?, ..Self::default() };
        for Saved { is_sensed, is_told, beginning, pieces } in reader.get::<Vec<_>>()? {
            let name = name_of(beginning.colliders, is_sensed);
            let is_new = journal.open.insert(name, Open { pieces: pieces.len(), beginning, is_told }).is_none()
                && pieces.iter().all(|&[a, b]| journal.pieces.insert(pair_key(a, b), name).is_none());
            require(is_new, "a pair that has begun", "there twice", "there once")?;
        }
        Ok(journal)
    }
}
