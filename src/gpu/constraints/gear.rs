//! The gears' buffers and kernels.

use super::*;
use crate::state::{GEAR_EDGES, Gear, GearCache, GearRow, GearSide, RowEnd};

pub const PART: Part = Part {
    kind: Some(Persistent {
        kind: ConstraintKind::Gear,
        name: "gear",
        edges: GEAR_EDGES as u64,
        shares_kernels: false,
    }),
    shaders: shaders!("constraints/gear/hooks" "constraints/gear/solve"),
    constants: &[crate::state::gear::wgsl],
    records: layouts!(GearSide Gear GearCache RowEnd GearRow),
    buffers: &[
        Spec::lasting::<Gear>("gears", |it| it.slots.gears),
        Spec::lasting::<GearCache>("gear_caches", |it| it.slots.gears),
        Spec::scratch::<GearCache>("pending_gear_caches", |it| it.slots.gears),
        Spec::scratch::<GearRow>("gear_rows", |it| it.slots.gears),
    ],
    kernels: &[(Stage::Prepare, "prepare_gears", |it| it.step.slots.gears)],
};
