//! Saves the residual of every position that has one, in a named section.

use super::motion::is_vacant;
use crate::BodyKind;
use crate::Result;
use crate::body::is_residual_of;
use crate::snapshot::{Reader, Writer, require};
use crate::state::{Model, Motion};
use crate::world::{events::Journal, registry::Registry, targets::Targets};
use glam::Vec3;

const NAME: &str = "residuals";

pub fn put(writer: &mut Writer, model: &Model, motion: &Motion, targets: &Targets, journal: &Journal) {
    let slots = [&motion.poses, &motion.previous].into_iter().flat_map(|poses| poses.iter().zip(0..model.bodies.len()));
    let residuals = slots
        .map(|(pose, slot)| if is_vacant(motion, model, slot) { Vec3::ZERO } else { pose.residual })
        .chain(targets.next.values().flatten().map(|pose| pose.residual))
        .chain(journal.events.moves.iter().map(|event| event.residual));
    let listed: Vec<_> = (0_u32..).zip(residuals).filter(|&(_, residual)| residual != Vec3::ZERO).collect();
    if !listed.is_empty() {
        writer.begin_section(NAME);
        writer.put(&listed);
    }
}

pub fn get(
    reader: &mut Reader<'_>,
    registry: &mut Registry,
    motion: &mut Motion,
    (targets, journal): (&mut Targets, &mut Journal),
) -> Result<()> {
    if !reader.has_section(NAME) {
        return Ok(());
    }
    let poses = motion.poses.iter_mut().chain(&mut motion.previous).chain(targets.next.values_mut().flatten());
    let moves = journal.events.moves.iter_mut().map(|event| (event.position, &mut event.residual));
    let mut places = (0..).zip(poses.map(|pose| (pose.position, &mut pose.residual)).chain(moves));
    for (index, residual) in reader.get::<Vec<(u32, Vec3)>>()? {
        let place = places.find(|place| place.0 == index).map(|place| place.1);
        require(place.is_some(), "the index of a residual", index, "that of a position, in rising order")?;
        if let Some((position, own)) = place {
            require(is_residual_of(position, residual), "a residual", residual, "within its position's rounding")?;
            *own = residual;
        }
    }
    for (slot, pose) in registry.slots.iter_mut().zip(&motion.poses) {
        let fixed = slot.entry.iter_mut().filter(|entry| entry.desc.kind == BodyKind::Static);
        fixed.for_each(|entry| entry.desc.residual = pose.residual);
    }
    Ok(())
}
