//! The shader module for spring bones.

use crate::gpu::{ModuleDesc, Resource, Source, shaders};
use crate::spring::{records, records::*};
use crate::wgsl::{Layout, layouts, record};

pub const MODULE: ModuleDesc = ModuleDesc { index: 2, name: "springs", source };

const SHADERS: &str = shaders!("public/render" "public/spring" "runtime/math" "spring/frames" "spring/step");

record! {
    /// The uniform arguments of one dispatch.
    SpringArgs {
        /// `input` to `first` are copied from a `PassTime`.
        input: f32,
        blend: f32,
        stride: f32,
        first: u32,
        threads: u32,
        /// For `swing_strands`, the level to step. For `take_changes`, the number of quads per item.
        detail: u32,
        spare_a: u32,
        spare_b: u32,
    }
}

/// This module's bindings. The first [`TABLES`] mirror the model's tables, and the next two exist only on the device.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Own {
    Nodes,
    Inputs,
    Strands,
    Lists,
    Obstacles,
    Motions,
    States,
    Solids,
    Transforms,
    Args,
    /// For `take_changes`: the changed items, their indices, and the table to write them to.
    Items,
    Indices,
    Table,
}

pub const TABLES: usize = Own::States as usize;

const OWN: [(Own, &str); 13] = [
    (Own::Nodes, "<storage> nodes: array<Node>"),
    (Own::Inputs, "<storage> inputs: array<Input>"),
    (Own::Strands, "<storage> strands: array<Strand>"),
    (Own::Lists, "<storage> lists: array<vec4u>"),
    (Own::Obstacles, "<storage> obstacles: array<Obstacle>"),
    (Own::Motions, "<storage> motions: array<RootMotion>"),
    (Own::States, "<storage, read_write> states_mut: array<BoneState>"),
    (Own::Solids, "<storage, read_write> solids_mut: array<Solid>"),
    (Own::Transforms, "<storage, read_write> transforms_mut: array<BoneTransform>"),
    (Own::Args, "<uniform> args: SpringArgs"),
    (Own::Items, "<storage> items: array<vec4u>"),
    (Own::Indices, "<storage> indices: array<u32>"),
    (Own::Table, "<storage, read_write> table_mut: array<vec4u>"),
];

impl Own {
    pub fn of(resource: Resource) -> Option<Self> {
        if let Resource::Own(place) = resource { Some(OWN[place].0) } else { None }
    }
}

const RECORDS: &[Layout] = layouts!(Node Local Input BoneState Strand Solid Obstacle RootMotion SpringArgs);

fn source() -> Source {
    Source::of(SHADERS, &records::wgsl(), RECORDS, OWN.map(|(_, declaration)| declaration))
}
