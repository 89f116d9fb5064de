//! Updating many characters on many threads.
//!
//! They are sorted into rounds so that no two of a round can meet. Each sees those of earlier rounds where they have ended,
//! and the others where their ground will take them. So two never take the same room, whatever the number of threads.

use super::Character;
use super::obstacles::{Neighbour, Obstacles};
use super::update::{Outcome, Progress};
use crate::ColliderRef;
use crate::geometry::bvh::Bvh;
use crate::parallel::Parallel;
use crate::query::prediction::Prediction;
use crate::state::Bounds;
use glam::DVec3;
use rayon::prelude::*;

/// Characters for one task: fewer cost more to hand over than to move.
const GRAIN: usize = 16;

/// A character before its move.
struct Start {
    progress: Progress,
    carry: DVec3,
    /// All that it can touch.
    bounds: Bounds,
}

/// The outcome for each character, in order. It runs on the rayon pool that the caller is in.
pub fn advance(characters: &[Character], prediction: &Prediction<'_>, gravity: DVec3) -> Vec<Outcome> {
    let alone = |own| Obstacles {
        prediction,
        characters,
        neighbours: &[],
        own,
        ahead: false,
        ground: None,
        carry: DVec3::ZERO,
    };
    let starts = map(characters, |place, own| {
        let progress = own.arrive(alone(own));
        let carry = own.carry(prediction, &progress);
        let half = own.build.capsule.half_extents() + own.range(&progress, gravity, prediction.time_step) + carry.abs();
        // Outwards by a rounding, which far from the origin is wider than a skin.
        let low = (progress.middle - half).as_vec3().map(f32::next_down);
        let high = (progress.middle + half).as_vec3().map(f32::next_up);
        Start { progress, carry, bounds: Bounds { low, collider: place as u32, high, next: 0 } }
    });
    let near = near_each(characters, &starts, prediction);
    let mut middles: Vec<_> = starts.iter().map(|start| start.progress.middle + start.carry).collect();
    let mut outcomes: Vec<_> = characters.iter().map(|_| None).collect();
    for round in rounds(&near) {
        let moved = map(&round, |_, &place| {
            let (own, Start { progress, carry, .. }) = (&characters[place], &starts[place]);
            let neighbour = |&other: &usize| {
                let Character { body, desc, build, .. } = &characters[other];
                let collider = ColliderRef { body: *body, index: 0, body_data: desc.user_data, collider_data: 0 };
                Neighbour { collider, build: *build, middle: middles[other] }
            };
            let neighbours: &Vec<_> = &near[place].iter().map(neighbour).collect();
            let ground = progress.footing.map(|footing| footing.owner.collider.body);
            own.advance(Obstacles { neighbours, ahead: true, ground, carry: *carry, ..alone(own) }, progress, gravity)
        });
        for (place, outcome) in round.into_iter().zip(moved) {
            middles[place] = outcome.progress.middle;
            outcomes[place] = Some(outcome);
        }
    }
    outcomes.into_iter().flatten().collect()
}

fn map<'a, T: Sync, U: Send>(items: &'a [T], work: impl Fn(usize, &'a T) -> U + Sync) -> Vec<U> {
    items.par_iter().enumerate().with_min_len(GRAIN).map(|(place, item)| work(place, item)).collect()
}

/// For each character, the others that it may meet.
fn near_each(characters: &[Character], starts: &[Start], prediction: &Prediction<'_>) -> Vec<Vec<usize>> {
    let mut tree = Bvh::default();
    tree.rebuild(Parallel::Serial, starts.iter().map(|start| start.bounds));
    map(starts, |place, start| {
        let mut near = Vec::new();
        tree.query(&start.bounds, &mut |other| {
            let Character { body, desc, .. } = &characters[other as usize];
            if other as usize != place && characters[place].meets(prediction, *body, desc.layers, desc.mask) {
                near.push(other as usize);
            }
        });
        near
    })
}

/// Puts each into the first round that has none of those near it.
fn rounds(near: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut rounds = Vec::<Vec<usize>>::new();
    let (mut round_of, mut taken) = (Vec::with_capacity(near.len()), Vec::new());
    for (place, near) in near.iter().enumerate() {
        taken.clear();
        taken.resize(rounds.len(), false);
        near.iter().filter_map(|&other| round_of.get(other)).for_each(|&round: &usize| taken[round] = true);
        let round = taken.iter().position(|taken| !taken).unwrap_or(rounds.len());
        rounds.resize_with(rounds.len().max(round + 1), Vec::new);
        rounds[round].push(place);
        round_of.push(round);
    }
    rounds
}
