//! Generates the kernels that every persistent kind of constraint has. Each runs one thread per slot.
//!
//! A kind named `gear` defines `gear_wake(slot)`, and likewise for each other hook. It is given `gear_slots()`,
//! `is_gear(slot)`, which is false in a stopped job, and `gear_edge(slot)`, the index of the slot's first edge.

use super::{Persistent, Sizes, Stage, persistent};
use std::sync::LazyLock;

const HOOKS: [(&str, &[Stage]); 6] = [
    ("wake", &[Stage::Wake]),
    ("list", &[Stage::List]),
    ("solve", &[Stage::WarmStart, Stage::Solve]),
    ("cache", &[Stage::Cache]),
    ("force", &[Stage::Forces]),
    ("store", &[Stage::Store]),
];

struct Kernel {
    name: String,
    hook: &'static str,
    stages: &'static [Stage],
    kinds: Vec<&'static Persistent>,
}

static KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(|| {
    let kinds: Vec<_> = persistent().map(|(kind, _)| kind).collect();
    let kernels = kinds.chunk_by(|a, b| a.shares_kernels && b.shares_kernels).flat_map(|kinds| {
        let names: String = kinds.iter().map(|kind| format!("_{}s", kind.name)).collect();
        HOOKS.map(|(hook, stages)| Kernel { name: format!("{hook}{names}"), hook, stages, kinds: kinds.into() })
    });
    kernels.collect()
});

impl Kernel {
    /// The shared wake and store hooks are functions, which the contacts' kernels call. That saves two dispatches.
    fn is_inlined(&self) -> bool {
        matches!(self.hook, "wake" | "store") && self.kinds[0].shares_kernels
    }

    fn wgsl(&self) -> String {
        let (mut branches, mut slot) = (Vec::new(), "index".to_owned());
        for Persistent { name, .. } in &self.kinds {
            branches.push(format!("if is_{name}({slot}) {{ {name}_{}({slot}); }}", self.hook));
            slot += &format!(" - {name}_slots()");
        }
        let head = match self.is_inlined() {
            true => format!("fn {}_shared(index: u32) {{", self.hook),
            false => format!(
                "@compute @workgroup_size(WORKGROUP)\nfn {}(thread: Thread) {{\n    let index = index_of(thread);",
                self.name
            ),
        };
        format!("{head}\n    {}\n}}\n", branches.join(" else "))
    }
}

pub fn kernels(stage: Stage, Sizes { step, .. }: &Sizes<'_>) -> impl Iterator<Item = (&'static str, u64)> {
    // Only weld reactions need the constraints' forces.
    let is_needed = stage != Stage::Forces || step.members > 0;
    let kernels =
        KERNELS.iter().filter(move |kernel| is_needed && kernel.stages.contains(&stage) && !kernel.is_inlined());
    kernels.map(|kernel| (kernel.name.as_str(), kernel.kinds.iter().map(|own| own.kind.of(&step.slots)).sum()))
}

pub fn wgsl() -> String {
    let (mut text, mut writes, mut first_edge) = (String::new(), String::new(), "0u".to_owned());
    for (&Persistent { kind, name, edges, .. }, buffers) in persistent() {
        let number = kind as u32;
        text += &format!("fn {name}_slots() -> u32 {{ return params.slots[{}][{}]; }}\n", number / 4, number % 4);
        text += &format!("fn is_{name}(slot: u32) -> bool {{ return status.edges != 0u && slot < {name}_slots(); }}\n");
        text += &format!("fn {name}_edge(slot: u32) -> u32 {{ return {first_edge} + {edges}u * slot; }}\n");
        writes += &format!("    if kind == {number}u {{ {}_quads[at] = quad; }}\n", buffers[0].name);
        first_edge += &format!(" + {edges}u * {name}_slots()");
    }
    text += &format!("fn edge_count() -> u32 {{ return {first_edge}; }}\n");
    text += &format!("fn write_record(kind: u32, at: u32, quad: vec4u) {{\n{writes}}}\n");
    KERNELS.iter().fold(text, |text, kernel| text + &kernel.wgsl())
}
