//! The articulations' kernel, and the program that it runs for each plan.

use super::*;
use crate::state::{Articulation, Plan};
use crate::wgsl::constants;
use glam::{UVec4, uvec4};
use std::{collections::HashMap, sync::Arc};

constants! {
    /// The threads that share an articulation: one warp. Few rounds of a plan have more updates than that.
    ARTICULATION_THREADS: u32 = 32;
    /// The sizes in quads of a cell, and of the rest of a node. `shaders/constraints/joint/articulation.wgsl` lays them out.
    CELL_QUADS: u32 = 3;
    NODE_QUADS: u32 = 9;
    /// A flag in an update's last word: it is part of the back substitution.
    BACKWARD: u32 = 1 << 31;
}

pub const PART: Part = Part {
    kind: None,
    shaders: shaders!("constraints/joint/articulation" "constraints/joint/bounded" "constraints/joint/placed"),
    constants: &[crate::state::articulation::wgsl, wgsl],
    records: &[],
    buffers: &[
        Spec::lasting::<UVec4>("articulations", |it| it.articulation_quads),
        Spec::scratch::<UVec4>("articulation_cells", |it| it.articulation_cells),
    ],
    kernels: &[],
};

/// The contents of the buffer `articulations`, and the quads that `articulation_cells` needs.
///
/// Each articulation has a quad with three offsets: of its program, of its nodes' joint slots, and of its cells.
pub fn encode(articulations: &[Articulation]) -> (Vec<UVec4>, u64) {
    let (mut quads, mut programs, mut cells) = (vec![UVec4::ZERO; articulations.len()], HashMap::new(), 0);
    for (number, Articulation { joints, plan, .. }) in articulations.iter().enumerate() {
        let program = *programs.entry(Arc::as_ptr(plan)).or_insert_with(|| append_program(plan, &mut quads));
        quads[number] = uvec4(program, quads.len() as u32, cells as u32, 0);
        quads.extend(plan.nodes.iter().map(|node| UVec4::X * joints[node.joint as usize]));
        let [nodes, own] = [plan.nodes.len(), plan.cells.len()].map(|count| count as u64);
        cells += (own + nodes) * u64::from(CELL_QUADS) + nodes * u64::from(NODE_QUADS);
    }
    (quads, cells)
}

/// Appends a quad with the counts of nodes, cells and rounds, one for each of those, and the updates. Returns its offset.
fn append_program(plan: &Plan, quads: &mut Vec<UVec4>) -> u32 {
    let (start, rounds) = (quads.len() as u32, plan.rounds.get_or_init(|| rounds_of(plan)));
    quads.push(uvec4(plan.nodes.len() as u32, plan.cells.len() as u32, rounds.len() as u32, 0));
    for nodes in plan.nodes.chunk_by(|a, b| a.joint == b.joint) {
        // The thread of a joint's first node applies the impulses of both.
        let counts = [nodes.len() as u32, 0];
        quads.extend(
            nodes
                .iter()
                .zip(counts)
                .map(|(it, count)| uvec4(it.is_angular.into(), it.is_in_loop.into(), count, it.is_in_chain.into())),
        );
    }
    quads.extend(plan.cells.iter().map(|&[first, second]| uvec4(first, second, 0, 0)));
    let mut next = (quads.len() + rounds.len()) as u32;
    for round in rounds {
        quads.push(uvec4(next, round.len() as u32, 0, 0));
        next += round.len() as u32;
    }
    quads.extend(rounds.iter().flatten());
    start
}

/// Sorts the elimination into rounds of independent updates, each as early as its inputs allow.
///
/// An update is `target -= leftᵀ · pivot⁻¹ · right`, without the transpose if it is `BACKWARD`. Each node's right-hand
/// side is one more cell.
fn rounds_of(plan: &Plan) -> Vec<Vec<UVec4>> {
    let side = |node: u32| plan.cells.len() as u32 + node;
    let (mut rounds, mut ready) = (Vec::<Vec<UVec4>>::new(), vec![0; plan.cells.len() + plan.nodes.len()]);
    let mut add = |cells: [u32; 4], flag: u32| {
        let earliest = cells.iter().map(|&cell| ready[cell as usize]).fold(0, usize::max);
        let round =
            earliest + rounds[earliest..].iter().take_while(|it| it.len() == ARTICULATION_THREADS as usize).count();
        rounds.resize(rounds.len().max(round + 1), Vec::new());
        rounds[round].push(UVec4::from(cells) + UVec4::W * flag);
        ready[cells[0] as usize] = round + 1;
    };
    let mut targets = plan.updates.iter();
    for (pivot, node) in (0..).zip(&plan.nodes) {
        node.later.clone().for_each(|cell| add([side(plan.cells[cell][1]), cell as u32, side(pivot), pivot], 0));
        for ([left, right], &target) in node.pairs().zip(&mut targets) {
            add([target, left as u32, right as u32, pivot], 0);
        }
    }
    for (cell, &[node, later]) in plan.cells.iter().enumerate().skip(plan.nodes.len()).rev() {
        add([side(node), cell as u32, side(later), later], BACKWARD);
    }
    rounds
}
