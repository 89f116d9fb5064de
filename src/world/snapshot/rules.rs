//! Saves the pairs of materials, the hits and the moves, each in a named section.

use crate::snapshot::{Reader, Writer, require, stored};
use crate::state::{MATERIAL_ID_SHIFT, material_key};
use crate::world::events::{Journal, pair_id};
use crate::world::{hits::OpenHit, registry::Registry};
use crate::{HitEvent, Material, MoveEvent, Result};

const MATERIAL_PAIRS: &str = "material pairs";
const HITS: &str = "hits";
const MOVES: &str = "moves";

stored!(HitEvent { step, colliders, point, normal, speed, impulse });
stored!(MoveEvent { step, body, user_data, position, rotation, woke, fell_asleep } without { residual: glam::Vec3::ZERO });
stored!(OpenHit { sum, speed, last_speed, min_speed });

pub fn put(writer: &mut Writer, registry: &Registry, journal: &Journal) {
    if !registry.model.material_pairs.is_empty() {
        writer.begin_section(MATERIAL_PAIRS);
        writer.list(&registry.model.material_pairs, |writer, (&key, &values)| writer.put(&(key, values)));
    }
    if !journal.events.hits.is_empty() || !journal.hits.0.is_empty() {
        writer.begin_section(HITS);
        writer.put(&journal.events.hits);
        writer.list(journal.hits.0.values(), Writer::put);
    }
    if registry.model.features.tracks_moves || !journal.events.moves.is_empty() || !journal.awake.1.is_empty() {
        writer.begin_section(MOVES);
        writer.put(&registry.model.features.tracks_moves);
        writer.put(&journal.events.moves);
        writer.put(&journal.awake);
    }
}

pub fn get(reader: &mut Reader<'_>, registry: &mut Registry, journal: &mut Journal) -> Result<()> {
    if reader.has_section(MATERIAL_PAIRS) {
        for (key, (friction, restitution)) in reader.get::<Vec<(u32, _)>>()? {
            require(
                key == material_key([key >> MATERIAL_ID_SHIFT, key % (1 << MATERIAL_ID_SHIFT)]),
                "a pair of material ids",
                key,
                "the higher first",
            )?;
            Material::new(friction, restitution).validate()?;
            registry.set_material_pair(key, Some((friction, restitution)));
        }
    }
    if reader.has_section(HITS) {
        let open: Vec<OpenHit>;
        (journal.events.hits, open) = reader.get()?;
        journal.hits.0.extend(open.into_iter().map(|hit| (pair_id(hit.sum.colliders, false), hit)));
    }
    if reader.has_section(MOVES) {
        (registry.model.features.tracks_moves, journal.events.moves, journal.awake) = reader.get()?;
        require(journal.awake.0 < u64::MAX, "the step of the last moves", journal.awake.0, "under 2^64 - 1")?;
    }
    Ok(())
}
