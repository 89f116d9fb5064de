//! Converts named collision systems to the engine's layers and masks.

use crate::Result;
use crate::io::{json::Json, limits::FILTERS, physics::description::Filter};
use std::collections::HashMap;

/// Layers and a mask for each filter, so that the same pairs collide. The empty filter gets the default layer.
pub fn assign(root: &Json<'_>, used: impl Iterator<Item = Filter>) -> Result<HashMap<Filter, (u32, u32)>> {
    let mut filters = vec![Filter::default()];
    for filter in used {
        if !filters.contains(&filter) {
            filters.push(filter);
        }
        let message = format_args!("there are more different collision filters than the limit of {FILTERS}");
        root.fail_if(filters.len() > FILTERS, message)?;
    }
    let table: Vec<Vec<_>> =
        filters.iter().map(|a| filters.iter().map(|b| accepts(a, b) && accepts(b, a)).collect()).collect();
    let bits = by_system(&filters, &table).or_else(|| by_class(&table)).ok_or_else(|| {
        root.error(format_args!("the collision systems and filters need more layers than the limit of {}", u32::BITS))
    })?;
    Ok(filters.into_iter().zip(bits).collect())
}

fn accepts(a: &Filter, b: &Filter) -> bool {
    a.allowed.is_none_or(|allowed| allowed & b.systems != 0) && a.denied & b.systems == 0
}

/// Tries one layer per system. This can fail, as a mask cannot reject a collider for just one of its layers.
fn by_system(filters: &[Filter], table: &[Vec<bool>]) -> Option<Vec<(u32, u32)>> {
    let layers = |systems: u128| (systems as u32) << 1;
    let bits = |filter: &Filter| (layers(filter.systems).max(1), filter.allowed.map_or(!layers(filter.denied), layers));
    let bits: Vec<_> = filters.iter().map(bits).collect();
    let is_right = |(a, row): (&(u32, u32), &Vec<bool>)| {
        bits.iter().map(|b| a.0 & b.1 != 0 && b.0 & a.1 != 0).eq(row.iter().copied())
    };
    bits.iter().zip(table).all(is_right).then(|| bits.clone())
}

/// Tries one layer per class of filters, where filters that collide with the same others form a class.
fn by_class(table: &[Vec<bool>]) -> Option<Vec<(u32, u32)>> {
    let (mut classes, mut layers) = (HashMap::new(), Vec::new());
    for row in table {
        let next = classes.len() as u32;
        layers.push(1_u32.checked_shl(*classes.entry(row).or_insert(next))?);
    }
    let mask = |row: &Vec<bool>| {
        row.iter().zip(&layers).filter(|(meets, _)| !**meets).fold(u32::MAX, |mask, (_, layer)| mask & !layer)
    };
    Some(layers.iter().copied().zip(table.iter().map(mask)).collect())
}
