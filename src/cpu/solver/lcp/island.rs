//! Splits the solver bodies into islands, the groups that constraints connect.

use super::body::{Pair, SolverBody};
use super::contacts::LcpContact;
use super::joints::LcpJoint;
use super::row::Row;
use crate::cpu::{Lists, Solver, Step, constraints::Kind, islands::sleep::Forest, narrow_phase::Contacts};
use crate::simd::LANES;
use crate::state::Motion;

#[derive(Default)]
pub struct Island {
    /// The island's `own` bodies, and then copies of the static and kinematic bodies that act on it.
    pub bodies: Vec<SolverBody>,
    own: usize,
    pub contacts: Vec<LcpContact>,
    pub joints: Vec<LcpJoint>,
    /// The number of contact rows.
    contact_rows: usize,
    pub needs_default_solver: bool,
    /// The largest residual of any solve so far.
    pub residual: f64,
}

impl Island {
    pub fn own_bodies(&self) -> &[SolverBody] {
        &self.bodies[..self.own]
    }

    pub fn is_constrained(&self) -> bool {
        !self.contacts.is_empty() || !self.joints.is_empty()
    }

    /// The contact rows and then the joint rows, at the bodies' current poses.
    pub fn rows(&self, step: Step<'_>) -> Vec<Row> {
        self.contact_rows().chain(self.joints.iter().flat_map(|joint| joint.rows(step, &self.bodies))).collect()
    }

    pub fn contact_rows(&self) -> impl Iterator<Item = Row> {
        self.contacts.iter().flat_map(|contact| contact.current_rows(&self.bodies))
    }

    pub fn displace(&mut self, moves: Vec<Pair>, fraction: f64) {
        self.bodies.iter_mut().zip(moves).for_each(|(body, by)| body.displace(by.map(|part| part * fraction)));
    }

    pub fn row_count(&self) -> usize {
        self.contact_rows + self.joints.iter().map(LcpJoint::len).sum::<usize>()
    }

    /// The two body slots of each row.
    pub fn body_pairs(&self, step: Step<'_>) -> Vec<[u32; 2]> {
        let contacts = self.contacts.iter().map(|contact| (contact.bodies, contact.rows.len()));
        let all = contacts.chain(self.joints.iter().map(|joint| (joint.bodies(step), joint.len())));
        all.flat_map(|(bodies, rows)| std::iter::repeat_n(bodies, rows)).collect()
    }
}

/// Puts every body in exactly one island. A body that is not dynamic gets an island to itself.
pub fn split(step: Step<'_>, motion: &Motion, contacts: &Contacts, lists: Lists<'_>, solver: &Solver) -> Vec<Island> {
    let (wake, constraints) = (lists.wake, &solver.constraints);
    let new_body = |index: usize| SolverBody::new(step, motion, lists, index);
    let bodies: Vec<_> = (0..wake.slots.len()).map(new_body).collect();
    let dynamic: Vec<_> = bodies.iter().map(SolverBody::is_dynamic).collect();
    let of_contact =
        |number: usize| constraints.contacts.batches[number / LANES].frame.bodies.map(|side| side[number % LANES]);
    let of_edges = constraints.edges().flatten().map(|edge| edge.refs.map(|end| end.index));
    let mut forest = Forest::default();
    forest.reset(bodies.len());
    for indices in (0..contacts.constraints(step)).map(of_contact).chain(of_edges) {
        if indices.iter().all(|&index| dynamic[index as usize]) {
            forest.join(indices);
        }
    }

    // By solver index: the body's island, and its index there. An island's root is its lowest solver index.
    let (mut islands, mut places) = (Vec::<Island>::new(), Vec::<(usize, usize)>::with_capacity(bodies.len()));
    for body in bodies {
        let id = places.get(forest.root(body.index as u32) as usize).map_or(islands.len(), |place| place.0);
        islands.resize_with(islands.len().max(id + 1), Island::default);
        places.push((id, islands[id].own));
        islands[id].bodies.push(body);
        islands[id].own += 1;
    }
    let island_of = |indices: [u32; 2]| {
        indices.into_iter().find(|&index| dynamic[index as usize]).map(|index| places[index as usize].0)
    };
    let body_ref = |island: &mut Island, index: u32| {
        let index = index as usize;
        if dynamic[index] {
            return places[index].1;
        }
        let copy = island.bodies[island.own..].iter().position(|copy| copy.index == index);
        copy.map(|copy| island.own + copy).unwrap_or_else(|| {
            island.bodies.push(new_body(index));
            island.bodies.len() - 1
        })
    };
    for (number, (manifold, _)) in contacts.starting_at(step, 0).enumerate() {
        let Some(island) = island_of(of_contact(number)).map(|id| &mut islands[id]) else { continue };
        let (ends, batch) =
            (of_contact(number).map(|index| body_ref(island, index)), &constraints.contacts.batches[number / LANES]);
        let source = (number, manifold, manifold.is_capped().then(|| contacts.max_force(step, number)));
        let contact = LcpContact::new(source, batch, ends, &island.bodies, (step, island.contact_rows));
        island.contact_rows += contact.rows.len();
        island.contacts.push(contact);
    }
    for (number, edge) in constraints.joints.edges().iter().enumerate() {
        let indices = edge.refs.map(|end| end.index);
        let Some(island) = island_of(indices).map(|id| &mut islands[id]) else { continue };
        let ends = indices.map(|index| body_ref(island, index));
        island.joints.push(LcpJoint::new(step, motion, &constraints.joints, [number, edge.slot as usize], ends));
    }
    for id in constraints.edges_without_lcp_rows().filter_map(|edge| island_of(edge.refs.map(|end| end.index))) {
        islands[id].needs_default_solver = true;
    }
    islands
}
