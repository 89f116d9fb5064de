//! The structures whose welds form loops, laid out for load sharing. `src/cpu/constraints/weld/sharing.rs` has the method.

use super::Member;
use crate::state::{Body, DYNAMIC, HUGE, Joint, NONE};
use crate::wgsl::record;
use std::collections::BTreeMap;

/// The most welds that share their loads, since one workgroup takes them all.
const MAX_WELDS: usize = 8192;

record! {
    /// A weld of a [`LoopedStructure`].
    SharingWeld {
        joint: u32,
        /// The places of its two sides in the structure's Euler tour, which has two places for each weld.
        place_a: u32,
        place_b: u32,
        /// Its angular compliance over its linear one, 1/m². This is the inverse square of its bodies' largest radius of gyration.
        turn_compliance: f32,
    }
}

/// Trees of welds, and the other welds that join their members to each other or to a base.
#[derive(Debug, Clone)]
pub struct LoopedStructure {
    /// Those that close loops come first.
    pub welds: Vec<SharingWeld>,
    pub loops: usize,
    /// The root of one of its trees.
    pub body: u32,
}

pub fn looped_structures(bodies: &[Body], joints: &[Joint], members: &[Member]) -> Vec<LoopedStructure> {
    let trees: Vec<_> = members.chunk_by(|_, next| next.parent != NONE).collect();
    let (mut tree_of, mut is_in_tree) = (vec![NONE; bodies.len()], vec![false; joints.len()]);
    for (number, member) in (0..).zip(&trees).flat_map(|(number, tree)| tree.iter().map(move |it| (number, it))) {
        tree_of[member.body as usize] = number;
        is_in_tree.get_mut(member.joint as usize).into_iter().for_each(|flag| *flag = true);
    }
    let is_dynamic = |body: &u32| bodies.get(*body as usize).is_some_and(|body| body.kind == DYNAMIC);
    // A union-find over the trees, with the number of welds in each set.
    let (mut parents, mut sizes): (Vec<_>, Vec<_>) = trees.iter().map(|tree| tree.len()).enumerate().unzip();
    let root_of = |parents: &[usize], tree: u32| {
        std::iter::successors(Some(tree as usize), |&it| Some(parents[it]).filter(|&up| up != it)).fold(0, |_, it| it)
    };
    let mut loops = Vec::new();
    for (slot, joint) in (0..).zip(joints).filter(|&(slot, joint)| joint.is_weld() && !is_in_tree[slot as usize]) {
        let ends: Vec<_> = joint.bodies().into_iter().filter(is_dynamic).map(|body| tree_of[body as usize]).collect();
        if ends.is_empty() || ends.contains(&NONE) {
            continue;
        }
        let mut roots = [ends[0], ends[ends.len() - 1]].map(|tree| root_of(&parents, tree));
        roots.sort_by_key(|&root| sizes[root]);
        let size = 1 + sizes[roots[1]] + if roots[0] == roots[1] { 0 } else { sizes[roots[0]] };
        if size <= MAX_WELDS {
            (parents[roots[0]], sizes[roots[1]]) = (roots[1], size);
            loops.push((ends[0], slot));
        }
    }
    let mut sets = BTreeMap::<_, (Vec<u32>, Vec<&[Member]>)>::new();
    loops.into_iter().for_each(|(tree, slot)| sets.entry(root_of(&parents, tree)).or_default().0.push(slot));
    for (number, tree) in (0..).zip(trees) {
        sets.get_mut(&root_of(&parents, number)).into_iter().for_each(|set| set.1.push(tree));
    }
    sets.values().map(|(loops, trees)| LoopedStructure::new(bodies, joints, members, loops, trees)).collect()
}

/// The order of the sides that stand at one member. The deepest subtree closes first, since it is listed first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Closes,
    Opens,
    OfLoop,
}

impl LoopedStructure {
    /// In the tour, a tree's weld encloses its subtree, and a side of any other weld stands where its body does.
    fn new(bodies: &[Body], joints: &[Joint], members: &[Member], loops: &[u32], trees: &[&[Member]]) -> Self {
        let own = || trees.iter().copied().flatten();
        let numbers: BTreeMap<_, _> = own().zip(1usize..).map(|(member, number)| (member.body, number)).collect();
        // Each side sorts by the member at which it stands, and a base is member zero.
        let ends_of = |slot: u32| joints[slot as usize].bodies().map(|body| numbers.get(&body).copied().unwrap_or(0));
        let mut sides: Vec<_> = loops.iter().map(|&slot| (slot, ends_of(slot).map(|at| (at, Side::OfLoop)))).collect();
        // The lowest and the highest member that the loops from each subtree lead to.
        let mut spans: Vec<_> = (0..=numbers.len()).map(|number| [number; 2]).collect();
        let widen = |span: &mut [usize; 2], [low, high]: [usize; 2]| *span = [span[0].min(low), span[1].max(high)];
        for [a, b] in loops.iter().map(|&slot| ends_of(slot)) {
            widen(&mut spans[a], [b; 2]);
            widen(&mut spans[b], [a; 2]);
        }
        for member in own().rev().filter(|member| member.joint != NONE) {
            let (first, last) = (numbers[&member.body], numbers[&members[member.end as usize - 1].body]);
            let (span, parent) = (spans[first], members.get(member.parent as usize));
            parent.into_iter().for_each(|parent| widen(&mut spans[numbers[&parent.body]], span));
            // The reaction of a weld that no loop crosses is already exact.
            if span[0] < first || span[1] > last {
                let (opens, closes) = ((first, Side::Opens), (last + 1, Side::Closes));
                sides.push((member.joint, if member.side > 0.0 { [closes, opens] } else { [opens, closes] }));
            }
        }
        let mut tour: Vec<_> = (0..2 * sides.len()).collect();
        tour.sort_by_key(|&side| sides[side / 2].1[side % 2]);
        let mut places = vec![0; tour.len()];
        (0..).zip(tour).for_each(|(place, side)| places[side] = place);
        let weld = |(&(joint, _), places): (&(u32, _), &[u32])| {
            let ends = joints[joint as usize].bodies().into_iter().filter_map(|body| bodies.get(body as usize));
            let of_body = |body: &Body| body.inverse_inertia.min_element() / body.inverse_mass;
            let turn_compliance = ends.filter(|body| body.kind == DYNAMIC).map(of_body).fold(HUGE, f32::min);
            SharingWeld { joint, place_a: places[0], place_b: places[1], turn_compliance }
        };
        Self {
            welds: sides.iter().zip(places.chunks(2)).map(weld).collect(),
            loops: loops.len(),
            body: trees[0][0].body,
        }
    }
}
