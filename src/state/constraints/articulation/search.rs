//! Finds the articulations among the joints, the loops in them, and the limits and motors that each can solve.

use super::{Articulation, Edge, Plans};
use crate::state::*;
use std::collections::BTreeSet;

/// The most joints in an articulation, since one workgroup solves each.
const MAX_JOINTS: usize = 1024;

impl Joint {
    /// The masks of its locked linear axes, and of its locked angles.
    pub fn locks(&self) -> [u32; 2] {
        [LOCKED, LOCKED + 4].map(|first| self.rows >> first & AXIS_BITS)
    }

    /// Whether it joins its bodies into an articulation: by a lock, or as a rope or a rod does.
    pub fn is_firm(&self) -> bool {
        self.locks() != [0; 2] || self.bounded_rows() & DISTANCE_BIT << LIMITED != 0
    }
}

/// Finds the articulations. A structure that is too large or too dense is tried without the nodes that have only limits
/// and motors, and then without its ropes. Otherwise it gets none.
pub fn articulations(bodies: &[Body], joints: &[Joint], members: &[Member], plans: &mut Plans) -> Vec<Articulation> {
    plans.by_build.retain(|_, plan| plan.strong_count() > 0);
    let (mut roots, mut is_anchor): (Vec<u32>, _) = ((0..).take(bodies.len()).collect(), BTreeSet::from([NONE]));
    for tree in members.chunk_by(|_, next| next.parent != NONE) {
        tree.iter().for_each(|member| roots[member.body as usize] = tree[0].body);
        is_anchor.extend((tree[0].joint != NONE).then_some(tree[0].body));
    }
    let is_dynamic = |body: u32| bodies.get(body as usize).is_some_and(|body| body.kind == DYNAMIC);
    let root_of = |body: u32| if is_dynamic(body) { roots[body as usize] } else { NONE };
    let ends: Vec<_> = joints.iter().map(|joint| joint.bodies().map(root_of)).collect();
    let mut is_firm: Vec<_> = joints.iter().zip(&ends).map(|(joint, [a, b])| joint.is_firm() && a != b).collect();
    members.iter().filter(|member| member.joint != NONE).for_each(|weld| is_firm[weld.joint as usize] = false);
    let is_rope = |slot: u32| joints[slot as usize].locks() == [0; 2];
    let [by_locks, by_all] = [false, true].map(|with_ropes| {
        let mut by_body = vec![Vec::new(); bodies.len()];
        for (slot, ends) in
            (0..).zip(&ends).filter(|&(slot, _)| is_firm[slot as usize] && (with_ropes || !is_rope(slot)))
        {
            ends.iter().filter(|&&body| body != NONE).for_each(|&body| by_body[body as usize].push(slot));
        }
        by_body
    });
    // A rope yields for the whole loop that it closes, so a slack one does not soften the locks.
    let is_in_loop = [&by_locks, &by_all].map(|by_body| peel(&ends, by_body, &is_anchor));
    let bounded: Vec<_> = joints.iter().map(Joint::bounded_rows).collect();
    let is_chain_link = |body: u32| {
        let slots = by_all.get(body as usize).into_iter().flatten().map(|&slot| slot as usize);
        let mut own = slots
            .filter(|&slot| is_in_loop[1][slot])
            .map(|slot| (joints[slot].locks()[1], ends[slot][0] ^ ends[slot][1]));
        matches!([own.next(), own.next(), own.next()], [Some((0, first)), Some((0, second)), None] if first != second)
    };
    let mut plan = |own: &Component, adds_nodes: bool| {
        let rows_of = |&slot: &u32| {
            let locks = joints[slot as usize].locks();
            let has_node = [locks[0] != 0 || is_rope(slot), locks[1] != 0];
            let kept: u32 = (0..2).filter(|&group| adds_nodes || has_node[group]).map(group_bits).sum();
            bounded[slot as usize] & (kept << LIMITED | kept << MOTORED)
        };
        let bounded: Vec<_> = own.joints.iter().map(rows_of).collect();
        let build = own.joints.iter().zip(&own.ends).zip(&bounded).map(|((&slot, &bodies), &bounded)| {
            let (locks, rows) = (joints[slot as usize].locks(), limited_or_motored(bounded));
            let nodes = [0, 1].map(|group| locks[group] | rows & group_bits(group) != 0);
            let is_in_loop = is_in_loop[usize::from(is_rope(slot))][slot as usize];
            let is_in_chain = is_in_loop && ends[slot as usize].into_iter().any(is_chain_link);
            Edge { bodies, nodes, is_ball: locks[0] == AXIS_BITS, is_in_loop, is_in_chain }
        });
        let plan = (own.joints.len() <= MAX_JOINTS).then(|| plans.get(build.collect()))??;
        Some(Articulation { joints: own.joints.clone(), bounded, body: own.body, plan })
    };
    let (mut found, mut is_left) = (Vec::new(), vec![true; joints.len()]);
    let with_ropes = components(&ends, &by_all).into_iter().filter(|it| it.joints.iter().copied().any(is_rope));
    for own in with_ropes.chain(components(&ends, &by_locks)) {
        let has_bounded = own.joints.iter().any(|&slot| bounded[slot as usize] != 0);
        if is_left[own.joints[0] as usize]
            && let Some(new) = plan(&own, true).or_else(|| has_bounded.then(|| plan(&own, false))?)
        {
            own.joints.iter().for_each(|&slot| is_left[slot as usize] = false);
            found.push(new);
        }
    }
    found.sort_by_key(|it| it.body);
    found
}

/// Bodies that joints connect.
struct Component {
    body: u32,
    joints: Vec<u32>,
    /// Each joint's bodies, numbered from zero.
    ends: Vec<[u32; 2]>,
}

fn components(ends: &[[u32; 2]], by_body: &[Vec<u32>]) -> Vec<Component> {
    let (mut found, mut is_taken) = (Vec::new(), vec![false; ends.len()]);
    let mut numbers = vec![NONE; by_body.len()];
    for first in 0..by_body.len() as u32 {
        if numbers[first as usize] != NONE || by_body[first as usize].is_empty() {
            continue;
        }
        let (mut bodies, mut slots, mut next) = (vec![first], Vec::new(), 0);
        numbers[first as usize] = 0;
        while let Some(&body) = bodies.get(next) {
            for &slot in &by_body[body as usize] {
                slots.extend((!std::mem::replace(&mut is_taken[slot as usize], true)).then_some(slot));
                for other in ends[slot as usize] {
                    if numbers.get(other as usize) == Some(&NONE) {
                        numbers[other as usize] = bodies.len() as u32;
                        bodies.push(other);
                    }
                }
            }
            next += 1;
        }
        let number_of = |body: u32| numbers.get(body as usize).copied().unwrap_or(NONE);
        let own_ends = slots.iter().map(|&slot| ends[slot as usize].map(number_of)).collect();
        found.push(Component { body: first, joints: slots, ends: own_ends });
    }
    found
}

/// Whether each joint is in a loop. It takes off one leaf after another, up to a loop or an anchor.
fn peel(ends: &[[u32; 2]], by_body: &[Vec<u32>], is_anchor: &BTreeSet<u32>) -> Vec<bool> {
    let (mut degrees, mut is_in_loop): (Vec<_>, _) = (by_body.iter().map(Vec::len).collect(), vec![true; ends.len()]);
    for mut body in 0..by_body.len() as u32 {
        while degrees.get(body as usize) == Some(&1) && !is_anchor.contains(&body) {
            let Some(&slot) = by_body[body as usize].iter().find(|&&it| is_in_loop[it as usize]) else { break };
            let ends = ends[slot as usize];
            is_in_loop[slot as usize] = false;
            ends.into_iter().filter(|&it| it != NONE).for_each(|it| degrees[it as usize] -= 1);
            body = ends[usize::from(ends[0] == body)];
        }
    }
    is_in_loop
}
