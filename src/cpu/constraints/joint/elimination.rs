//! Solves the matrix of a batch of articulations, by block `L·D·Lᵀ` elimination.

use super::node::{Cell, Inputs, Link, Node, Source, coupling, factor, get, store};
use crate::simd::{LANES, Row, Wide3, scatter, splat};
use crate::state::*;
use fearless_simd::prelude::*;

/// The working memory of one batch at a time.
#[derive(Default)]
pub struct Scratch {
    pub links: Vec<Link>,
    pub nodes: Vec<Node>,
    pub cells: Vec<Cell>,
}

/// Writes each node's change of impulse, and that change in world space.
#[inline(always)]
pub fn solve<S: Simd>(
    simd: S,
    inputs: Inputs<'_>,
    plan: &Plan,
    (sources, bodies): (&[Source], &[[u32; LANES]]),
    Scratch { links, nodes, cells }: &mut Scratch,
    changes: &mut [[Row; LANES]],
) {
    for (link, indices) in links.iter_mut().zip(bodies) {
        link.gather(simd, inputs.bodies, indices);
    }
    for ((node, planned), source) in nodes.iter_mut().zip(&plan.nodes).zip(sources) {
        node.place(simd, inputs, (planned, source), links);
    }
    // A lane keeps its first solution that needs no pivot, so that it does not depend on the others.
    let mut is_open = [true; LANES];
    for round in 0..ARTICULATION_SOLVES {
        for (number, planned) in plan.nodes.iter().enumerate() {
            store(nodes[number].equations(simd, (planned, &sources[number]), round), &mut cells[number]);
        }
        eliminate(simd, plan, nodes, cells);
        let mut left = splat(simd, 0.0);
        for (((node, planned), source), changes) in nodes.iter_mut().zip(&plan.nodes).zip(sources).zip(&mut *changes) {
            let mut change = -Wide3::get(simd, &node.excess);
            if source.is_bounded {
                for (row, change) in node.axes.iter_mut().zip([&mut change.x, &mut change.y, &mut change.z]) {
                    left = row.pivot(simd, change).select(splat(simd, 1.0), left);
                }
            }
            let in_world = if planned.is_ball { change } else { change.out_of(get(simd, &node.rows)) };
            if round == 0 {
                scatter(simd, changes, change, in_world);
                continue;
            }
            let mut new = [Row::default(); LANES];
            scatter(simd, &mut new, change, in_world);
            (0..LANES).filter(|&i| is_open[i]).for_each(|i| changes[i] = new[i]);
        }
        is_open = std::array::from_fn(|i| is_open[i] & (left[i] > 0.0));
        if is_open == [false; LANES] {
            return;
        }
    }
}

/// Fills the cells off the diagonal, and turns each node's `excess` into the impulse that removes it.
#[inline(always)]
fn eliminate<S: Simd>(simd: S, plan: &Plan, nodes: &mut [Node], cells: &mut [Cell]) {
    for (cell, pair) in cells.iter_mut().zip(&plan.cells).skip(plan.nodes.len()) {
        let [first, second] = pair.map(|it| (&nodes[it as usize], &plan.nodes[it as usize]));
        store(coupling(simd, first, second), cell);
    }
    let mut targets = plan.updates.iter();
    for (number, planned) in plan.nodes.iter().enumerate() {
        let pivot = factor(simd, get(simd, &cells[number]));
        let share = pivot.solve(Wide3::get(simd, &nodes[number].excess));
        share.store(&mut nodes[number].excess);
        for second in planned.later.clone().rev() {
            let (right, excess) = (get(simd, &cells[second]), &mut nodes[plan.cells[second][1] as usize].excess);
            (Wide3::get(simd, excess) - share.along(right)).store(excess);
            let solved = [pivot.solve(right[0]), pivot.solve(right[1]), pivot.solve(right[2])];
            for (first, &target) in (planned.later.start..second + 1).zip(&mut targets) {
                let left = get(simd, &cells[first]);
                for (column, solved) in cells[target as usize].iter_mut().zip(solved) {
                    (Wide3::get(simd, column) - solved.along(left)).store(column);
                }
            }
            store(solved, &mut cells[second]);
        }
    }
    for (number, planned) in plan.nodes.iter().enumerate().rev() {
        let mut impulse = Wide3::get(simd, &nodes[number].excess);
        for cell in planned.later.clone() {
            let later = Wide3::get(simd, &nodes[plan.cells[cell][1] as usize].excess);
            impulse = impulse - later.out_of(get(simd, &cells[cell]));
        }
        impulse.store(&mut nodes[number].excess);
    }
}
