//! Splits the solver bodies into islands, the groups that constraints connect.

use super::body::SolverBody;
use super::contacts::Touch;
use super::joints::Link;
use super::line::Line;
use crate::cpu::constraints::Kind;
use crate::cpu::islands::sleep::Forest;
use crate::cpu::narrow_phase::Contacts;
use crate::cpu::{Lists, Solver, Step};
use crate::simd::LANES;
use crate::state::Motion;

#[derive(Default)]
pub struct Island {
    /// The island's `own` bodies, and then copies of the static and kinematic bodies that act on it.
    pub body_batch: Vec<SolverBody>,
    own: usize,
    pub touches: Vec<Touch>,
    pub links: Vec<Link>,
    /// The number of contact rows.
    touch_lines: usize,
    pub needs_default_solver: bool,
    /// The largest residual of any solve so far.
    pub residual: f64,
}

impl Island {
    pub fn own_bodies(&self) -> &[SolverBody] {
        &self.body_batch[..self.own]
    }

    pub fn is_constrained(&self) -> bool {
        !self.touches.is_empty() || !self.links.is_empty()
    }

    /// The contact rows and then the joint rows, at the bodies' current poses.
    pub fn lines(&self, step: Step<'_>) -> Vec<Line> {
        let touches = self.touches.iter().flat_map(|touch| touch.follow(&self.body_batch));
        touches.chain(self.links.iter().flat_map(|link| link.lines(step, &self.body_batch))).collect()
    }

    pub fn line_count(&self) -> usize {
        self.touch_lines + self.links.iter().map(Link::len).sum::<usize>()
    }

    /// The two body slots of each row.
    pub fn bodies(&self, step: Step<'_>) -> Vec<[u32; 2]> {
        let touches = self.touches.iter().map(|touch| (touch.bodies, touch.lines.len()));
        let all = touches.chain(self.links.iter().map(|link| (link.bodies(step), link.len())));
        all.flat_map(|(bodies, lines)| std::iter::repeat_n(bodies, lines)).collect()
    }
}

/// Puts every body in exactly one island. A body that is not dynamic gets an island to itself.
pub fn split(step: Step<'_>, motion: &Motion, contacts: &Contacts, lists: Lists<'_>, solver: &Solver) -> Vec<Island> {
    let (wake, constraints) = (lists.wake, &solver.constraints);
    let mover = |index: usize| SolverBody::new(step, motion, lists, index);
    let body_batch: Vec<_> = (0..wake.slots.len()).map(mover).collect();
    let dynamic: Vec<_> = body_batch.iter().map(SolverBody::is_dynamic).collect();
    let of_contact =
        |number: usize| constraints.contacts.batches[number / LANES].frame.bodies.map(|side| side[number % LANES]);
    let of_edges = constraints.edges().flatten().map(|edge| edge.refs.map(|end| end.index));
    let mut forest = Forest::default();
    forest.reset(body_batch.len());
    for indices in (0..contacts.constraints()).map(of_contact).chain(of_edges) {
        if indices.iter().all(|&index| dynamic[index as usize]) {
            forest.join(indices);
        }
    }

    // By solver index: the body's island, and its index there. An island's root is its lowest solver index.
    let (mut islands, mut homes) = (Vec::<Island>::new(), Vec::<(usize, usize)>::with_capacity(body_batch.len()));
    for mover in body_batch {
        let home = homes.get(forest.root(mover.index as u32) as usize).map_or(islands.len(), |home| home.0);
        islands.resize_with(islands.len().max(home + 1), Island::default);
        homes.push((home, islands[home].own));
        islands[home].body_batch.push(mover);
        islands[home].own += 1;
    }
    let home_of = |indices: [u32; 2]| {
        indices.into_iter().find(|&index| dynamic[index as usize]).map(|index| homes[index as usize].0)
    };
    let body_ref = |island: &mut Island, index: u32| {
        let index = index as usize;
        if dynamic[index] {
            return homes[index].1;
        }
        let guest = island.body_batch[island.own..].iter().position(|guest| guest.index == index);
        guest.map(|guest| island.own + guest).unwrap_or_else(|| {
            island.body_batch.push(mover(index));
            island.body_batch.len() - 1
        })
    };
    for (number, (manifold, _)) in contacts.starting_at(0).enumerate() {
        let Some(island) = home_of(of_contact(number)).map(|home| &mut islands[home]) else { continue };
        let (ends, batch) =
            (of_contact(number).map(|index| body_ref(island, index)), &constraints.contacts.batches[number / LANES]);
        let touch = Touch::new((number, manifold), batch, ends, &island.body_batch, (step, island.touch_lines));
        island.touch_lines += touch.lines.len();
        island.touches.push(touch);
    }
    for (number, edge) in constraints.joints.edges().iter().enumerate() {
        let indices = edge.refs.map(|end| end.index);
        let Some(island) = home_of(indices).map(|home| &mut islands[home]) else { continue };
        let ends = indices.map(|index| body_ref(island, index));
        island.links.push(Link::new(step, motion, &constraints.joints, [number, edge.slot as usize], ends));
    }
    for home in constraints.edges_without_lcp_rows().filter_map(|edge| home_of(edge.refs.map(|end| end.index))) {
        islands[home].needs_default_solver = true;
    }
    islands
}
