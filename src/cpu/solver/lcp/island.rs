//! Splits the solver's bodies into the groups that constraints join.

use super::body::Mover;
use super::contacts::Touch;
use super::joints::Link;
use super::line::Line;
use crate::cpu::islands::sleep::Forest;
use crate::cpu::narrow_phase::Contacts;
use crate::cpu::{Lists, Solver, Step};
use crate::simd::LANES;
use crate::state::Motion;

#[derive(Default)]
pub struct Island {
    /// Its own, and then copies of those that act on it and are not dynamic.
    pub movers: Vec<Mover>,
    own: usize,
    pub touches: Vec<Touch>,
    pub links: Vec<Link>,
    /// The lines of the touches.
    touch_lines: usize,
    pub has_wheels: bool,
    /// The largest that a solve was left with.
    pub residual: f64,
}

impl Island {
    pub fn own_movers(&self) -> &[Mover] {
        &self.movers[..self.own]
    }

    pub fn is_constrained(&self) -> bool {
        !self.touches.is_empty() || !self.links.is_empty()
    }

    /// Those of the touches and then those of the links, as the bodies are now.
    pub fn lines(&self, step: Step<'_>) -> Vec<Line> {
        let touches = self.touches.iter().flat_map(|touch| touch.follow(&self.movers));
        touches.chain(self.links.iter().flat_map(|link| link.lines(step, &self.movers))).collect()
    }

    pub fn line_count(&self) -> usize {
        self.touch_lines + self.links.iter().map(Link::len).sum::<usize>()
    }

    /// The two bodies of each line.
    pub fn bodies(&self, step: Step<'_>) -> Vec<[u32; 2]> {
        let touches = self.touches.iter().map(|touch| (touch.bodies, touch.lines.len()));
        let all = touches.chain(self.links.iter().map(|link| (link.bodies(step), link.len())));
        all.flat_map(|(bodies, lines)| std::iter::repeat_n(bodies, lines)).collect()
    }
}

/// Every body is its own island's. One that is not dynamic has an island to itself.
pub fn split(step: Step<'_>, motion: &Motion, contacts: &Contacts, lists: Lists<'_>, solver: &Solver) -> Vec<Island> {
    let Lists { wake, ties, .. } = lists;
    let mover = |place: usize| Mover::new(step, motion, lists, place);
    let movers: Vec<_> = (0..wake.slots.len()).map(mover).collect();
    let dynamic: Vec<_> = movers.iter().map(Mover::is_dynamic).collect();
    let of_contact = |number: usize| solver.constraints[number / LANES].frame.bodies.map(|side| side[number % LANES]);
    let of_ties = ties.joints.iter().chain(&ties.wheels).map(|tie| tie.seats.map(|seat| seat.place));
    let mut forest = Forest::default();
    forest.reset(movers.len());
    for places in (0..contacts.constraints()).map(of_contact).chain(of_ties) {
        if places.iter().all(|&place| dynamic[place as usize]) {
            forest.join(places);
        }
    }

    // By place: its island, and its number there. A root is the lowest place of its island.
    let (mut islands, mut homes) = (Vec::<Island>::new(), Vec::<(usize, usize)>::with_capacity(movers.len()));
    for mover in movers {
        let home = homes.get(forest.root(mover.place as u32) as usize).map_or(islands.len(), |home| home.0);
        islands.resize_with(islands.len().max(home + 1), Island::default);
        homes.push((home, islands[home].own));
        islands[home].movers.push(mover);
        islands[home].own += 1;
    }
    let home_of = |places: [u32; 2]| {
        places.into_iter().find(|&place| dynamic[place as usize]).map(|place| homes[place as usize].0)
    };
    let seat = |island: &mut Island, place: u32| {
        let place = place as usize;
        if dynamic[place] {
            return homes[place].1;
        }
        let guest = island.movers[island.own..].iter().position(|guest| guest.place == place);
        guest.map(|guest| island.own + guest).unwrap_or_else(|| {
            island.movers.push(mover(place));
            island.movers.len() - 1
        })
    };
    for (number, (manifold, _)) in contacts.starting_at(0).enumerate() {
        let Some(island) = home_of(of_contact(number)).map(|home| &mut islands[home]) else { continue };
        let (ends, batch) = (of_contact(number).map(|place| seat(island, place)), &solver.constraints[number / LANES]);
        let touch = Touch::new((number, manifold), batch, ends, &island.movers, (step, island.touch_lines));
        island.touch_lines += touch.lines.len();
        island.touches.push(touch);
    }
    for (number, tie) in ties.joints.iter().enumerate() {
        let places = tie.seats.map(|seat| seat.place);
        let Some(island) = home_of(places).map(|home| &mut islands[home]) else { continue };
        let ends = places.map(|place| seat(island, place));
        island.links.push(Link::new(step, motion, solver, [number, tie.slot as usize], ends));
    }
    for home in ties.wheels.iter().filter_map(|tie| home_of(tie.seats.map(|seat| seat.place))) {
        islands[home].has_wheels = true;
    }
    islands
}
