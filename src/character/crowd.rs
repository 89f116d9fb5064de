//! Updates many characters in parallel.
//!
//! A greedy graph colouring sorts them into rounds, in which no two can touch. Each sees earlier rounds at their new
//! positions, and the rest where their ground will carry them. So no two overlap, whatever the thread count.

use super::Character;
use super::obstacles::{Neighbour, Obstacles};
use super::update::{Outcome, State};
use crate::ColliderRef;
use crate::geometry::bvh::Bvh;
use crate::parallel::Parallel;
use crate::query::prediction::Prediction;
use crate::state::Bounds;
use glam::DVec3;
use rayon::prelude::*;

/// Minimum characters per task. With fewer, scheduling costs more than moving them.
const GRAIN: usize = 16;

/// A character before its move.
struct Start {
    state: State,
    carry: DVec3,
    /// An AABB around everything that the character can touch in this update.
    bounds: Bounds,
}

/// Moves every character, and returns the outcomes in order. Runs on the caller's rayon pool.
pub fn advance(characters: &[Character], prediction: &Prediction<'_>, gravity: DVec3) -> Vec<Outcome> {
    let (neighbours, carry) = (&[], DVec3::ZERO);
    let alone = |own| Obstacles { prediction, characters, neighbours, own, ahead: false, ground: None, carry, gravity };
    let starts = map(characters, |index, own| {
        let state = own.initial_state(alone(own));
        let carry = own.carry(prediction, &state);
        let half = own.dims.capsule.half_extents() + own.range(&state, gravity, prediction.time_step) + carry.abs();
        // Round outwards: far from the origin, the rounding error exceeds the skin.
        let low = (state.center - half).as_vec3().map(f32::next_down);
        let high = (state.center + half).as_vec3().map(f32::next_up);
        Start { state, carry, bounds: Bounds { low, collider: index as u32, high, next: 0 } }
    });
    let near = find_neighbours(characters, &starts, prediction);
    let mut centers: Vec<_> = starts.iter().map(|start| start.state.center + start.carry).collect();
    let mut outcomes: Vec<_> = characters.iter().map(|_| None).collect();
    for round in rounds(&near) {
        let moved = map(&round, |_, &index| {
            let (own, Start { state, carry, .. }) = (&characters[index], &starts[index]);
            let neighbour = |&other: &usize| {
                let Character { body, desc, dims, .. } = &characters[other];
                let collider =
                    ColliderRef { body: *body, index: 0, body_data: desc.user_data, collider_data: 0, id: 0 };
                Neighbour { collider, dims: *dims, center: centers[other] }
            };
            let neighbours: &Vec<_> = &near[index].iter().map(neighbour).collect();
            let ground = state.support.map(|support| support.owner.collider.body);
            own.advance(Obstacles { neighbours, ahead: true, ground, carry: *carry, ..alone(own) }, state, gravity)
        });
        for (index, outcome) in round.into_iter().zip(moved) {
            centers[index] = outcome.state.center;
            outcomes[index] = Some(outcome);
        }
    }
    outcomes.into_iter().flatten().collect()
}

fn map<'a, T: Sync, U: Send>(items: &'a [T], work: impl Fn(usize, &'a T) -> U + Sync) -> Vec<U> {
    items.par_iter().enumerate().with_min_len(GRAIN).map(|(index, item)| work(index, item)).collect()
}

/// For each character, the others that it may collide with.
fn find_neighbours(characters: &[Character], starts: &[Start], prediction: &Prediction<'_>) -> Vec<Vec<usize>> {
    let mut bvh = Bvh::default();
    bvh.rebuild(Parallel::Serial, starts.iter().map(|start| start.bounds));
    map(starts, |index, start| {
        let mut near = Vec::new();
        bvh.query(&start.bounds, &mut |other| {
            let Character { body, desc, .. } = &characters[other as usize];
            if other as usize != index && characters[index].collides_with(prediction, *body, desc.layers, desc.mask) {
                near.push(other as usize);
            }
        });
        near
    })
}

/// Greedy colouring: puts each character into the first round that has none of its neighbours.
fn rounds(near: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut rounds = Vec::<Vec<usize>>::new();
    let (mut round_of, mut taken) = (Vec::with_capacity(near.len()), Vec::new());
    for (index, near) in near.iter().enumerate() {
        taken.clear();
        taken.resize(rounds.len(), false);
        near.iter().filter_map(|&other| round_of.get(other)).for_each(|&round: &usize| taken[round] = true);
        let round = taken.iter().position(|taken| !taken).unwrap_or(rounds.len());
        rounds.resize_with(rounds.len().max(round + 1), Vec::new);
        rounds[round].push(index);
        round_of.push(round);
    }
    rounds
}
