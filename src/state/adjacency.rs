//! Finds the manifolds of one body, without a search through all of them.

use super::Manifold;
use crate::memory::bytes_of;

/// Each body's manifolds, in their order. A manifold's place is its list and its index there.
pub struct Adjacency {
    /// By body slot: the end of its run of `places`.
    ends: Vec<u32>,
    places: Vec<[u32; 2]>,
}

impl Adjacency {
    pub fn bytes(&self) -> u64 {
        bytes_of(&self.ends) + bytes_of(&self.places)
    }

    pub fn new<'a>(lists: impl Iterator<Item = &'a [Manifold]>) -> Self {
        let of_list = |(list, manifolds): (u32, &'a [Manifold])| {
            (0..)
                .zip(manifolds)
                .flat_map(move |(index, it)| [it.body_a, it.body_b].map(|body| (body as usize, [list, index])))
        };
        let sides: Vec<_> = (0..).zip(lists).flat_map(of_list).collect();
        let (mut ends, mut total) = (vec![0; sides.iter().map(|&(body, _)| body + 1).fold(0, usize::max)], 0);
        sides.iter().for_each(|&(body, _)| ends[body] += 1);
        ends.iter_mut().for_each(|end| total += std::mem::replace(end, total));
        let mut places = vec![[0; 2]; sides.len()];
        for (body, place) in sides {
            places[ends[body] as usize] = place;
            ends[body] += 1;
        }
        Self { ends, places }
    }

    pub fn of(&self, body: u32) -> impl Iterator<Item = [usize; 2]> {
        let end_of = |body: u32| self.ends.get(body as usize).map_or(self.places.len(), |&end| end as usize);
        self.places[body.checked_sub(1).map_or(0, end_of)..end_of(body)].iter().map(|place| place.map(|it| it as usize))
    }
}
