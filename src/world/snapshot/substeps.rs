//! Saves what decides each island's substeps, in a named section.

use super::manifolds::in_file_order;
use crate::snapshot::{Reader, Writer, require};
use crate::state::{MAX_REFINEMENT, Manifold, REFINEMENT_BITS};
use crate::world::registry::Registry;
use crate::{Result, Settings};

const NAME: &str = "substeps";

pub fn put(writer: &mut Writer, settings: &Settings, registry: &Registry, manifolds: &[Manifold]) {
    let descs = (0_u32..).zip(&registry.slots).filter_map(|(slot, it)| Some((slot, &it.entry.as_ref()?.desc)));
    let least: Vec<_> = descs.map(|(slot, desc)| (slot, desc.min_substeps)).filter(|it| it.1 > 0).collect();
    let is_refined = manifolds.iter().any(|manifold| manifold.state & REFINEMENT_BITS != 0);
    if is_refined || !least.is_empty() || settings.max_substeps != Settings::default().max_substeps {
        writer.begin_section(NAME);
        writer.put(&(settings.max_substeps, least));
        writer.list(&in_file_order(manifolds, &registry.model), |writer, &index| {
            writer.put(&manifolds[index].refinements());
        });
    }
}

pub fn get(
    reader: &mut Reader<'_>,
    settings: &mut Settings,
    registry: &mut Registry,
    manifolds: &mut [Manifold],
) -> Result<()> {
    if !reader.has_section(NAME) {
        return Ok(());
    }
    let (least, refinements): (Vec<(u32, u32)>, Vec<[u32; 3]>);
    (settings.max_substeps, least, refinements) = reader.get()?;
    settings.validate()?;
    require(
        least.is_sorted_by(|a, b| a.0 < b.0),
        "the bodies with minimum substeps",
        "out of order",
        "in rising order",
    )?;
    for (slot, substeps) in least {
        require(registry.is_filled(slot), "the slot of a body with minimum substeps", slot, "that of a body")?;
        registry.restore_min_substeps(slot, substeps)?;
    }
    let count = refinements.len();
    require(count == manifolds.len(), "the number of refinements", count, "that of the manifolds")?;
    for (index, own) in in_file_order(manifolds, &registry.model).into_iter().zip(refinements) {
        let is_valid = own[0].max(own[1]) <= MAX_REFINEMENT && own[2] <= own[1];
        require(is_valid, "a manifold's refinements", own, "at most 3, and the third at most the second")?;
        manifolds[index].set_refinements(own);
    }
    Ok(())
}
