//! Compiles a rig description into records, with indices relative to the rig's first.

use super::check::{self, Fault, Skeleton, Spot};
use super::records::*;
use super::{ChainDesc, Mount, RigDesc, Transform, Tuning, Virtual};
use crate::Result;
use crate::state::NONE;
use glam::Vec3;
use std::collections::HashMap;

/// Longer strands are split. With `MAX_LISTED`, it keeps shader loops under some drivers' limit of 65,535 iterations.
const MAX_STRAND: u32 = 128;
/// A segment no longer than this has no direction to extend, m.
const SHORTEST: f32 = 1e-7;

/// How a real node relates to the bones around it. Each field may be `NONE`.
#[derive(Debug, Clone, Copy)]
pub struct Link {
    /// The bone whose tail moves when this node's pose changes.
    pub steers: u32,
    /// The joint that this node's bone points at.
    pub aim: u32,
    /// The hidden node that is this node's virtual start.
    pub start: u32,
}

/// One rig's records. The real nodes come first, then the root, and then the other hidden nodes.
#[derive(Default)]
pub struct Plan {
    pub nodes: Vec<Node>,
    pub locals: Vec<Local>,
    /// One per real node.
    pub links: Vec<Link>,
    pub strands: Vec<Strand>,
    pub lists: Vec<u32>,
    pub obstacles: Vec<Obstacle>,
    /// The highest strand level that has a bone.
    pub levels: u32,
    /// The real nodes' transforms at rest.
    pub transforms: Vec<BoneTransform>,
}

struct Planner<'a> {
    desc: &'a RigDesc,
    skeleton: Skeleton,
    plan: Plan,
    /// For each real node, the chain that rotates it or has it between two joints.
    owners: Vec<Option<usize>>,
    /// Each bone's start and count in `Plan::lists`.
    listed: HashMap<u32, [u32; 2]>,
    /// The current chain's index, and its start and count in `Plan::lists`.
    chain: (usize, [u32; 2]),
}

impl Plan {
    pub fn of(desc: &RigDesc) -> Result<Self, Fault> {
        let root = Spot::Rig.blame(check::placement(desc.position, desc.rotation, desc.scale))?;
        let (skeleton, count) = (Skeleton::of(desc)?, desc.nodes.len());
        check::parts(desc)?;
        let nodes = desc.nodes.iter().map(|node| Node::new(node.parent.unwrap_or(count) as u32, BoneTransform::LIVE));
        let mut plan = Self {
            nodes: nodes.collect(),
            locals: skeleton.poses.iter().map(|&pose| Local::new(pose, Vec3::ZERO)).collect(),
            links: vec![Link { steers: NONE, aim: NONE, start: NONE }; count],
            ..Self::default()
        };
        plan.add_hidden(NONE, root);
        plan.mount_colliders(desc)?;
        let (owners, listed) = (vec![None; count], HashMap::new());
        let mut planner = Planner { desc, skeleton, plan, owners, listed, chain: (0, [0; 2]) };
        planner.add_chains()?;
        planner.cut_strands();
        let Planner { mut plan, skeleton, .. } = planner;
        let basis = Transform { translation: Vec3::ZERO, ..root }.affine();
        let rest = |i: usize| {
            BoneTransform::new(basis * skeleton.frames[i], root.translation, plan.locals[i].tail, plan.nodes[i].flags)
        };
        plan.transforms = (0..count).map(rest).collect();
        Ok(plan)
    }

    fn add_hidden(&mut self, parent: u32, pose: Transform) -> u32 {
        self.nodes.push(Node::new(parent, 0));
        self.locals.push(Local::new(pose, Vec3::ZERO));
        self.nodes.len() as u32 - 1
    }

    fn mount_colliders(&mut self, desc: &RigDesc) -> Result<(), Fault> {
        for (i, collider) in desc.colliders.iter().enumerate() {
            let solid = Spot::Collider(i).blame(collider.solid())?;
            let (node, scales) = match collider.mount {
                Mount::Node(node) => (node as u32, 1),
                Mount::World | Mount::Body(_) => (self.add_hidden(NONE, Transform::IDENTITY), 0),
            };
            self.obstacles.push(Obstacle { solid, node, rig: 0, scales, spare: 0 });
        }
        Ok(())
    }
}

impl Planner<'_> {
    fn add_chains(&mut self) -> Result<(), Fault> {
        let (desc, mut known) = (self.desc, HashMap::new());
        for (i, chain) in desc.chains.iter().enumerate() {
            let list = known.entry(&chain.groups).or_insert_with(|| {
                let (lists, colliders) = (&mut self.plan.lists, chain.groups.iter().flat_map(|&g| &desc.groups[g]));
                let start = lists.len();
                lists.extend(colliders.map(|&collider| collider as u32));
                [start as u32, (lists.len() - start) as u32]
            });
            self.chain = (i, *list);
            self.add_chain(chain)?;
        }
        Ok(())
    }

    fn add_chain(&mut self, chain: &ChainDesc) -> Result<(), Fault> {
        let (index, last) = (self.chain.0, chain.joints.len() - 1);
        for (j, pair) in chain.joints.windows(2).enumerate() {
            self.add_bone(Spot::Joint(index, j + 1), pair[0].node, pair[1].node, pair[0].tuning)?;
        }
        let (spot, tuning) = (Spot::Joint(index, last), chain.joints[last].tuning);
        let mut open = vec![(last.checked_sub(1).map(|j| chain.joints[j].node), chain.joints[last].node)];
        while let Some((before, node)) = open.pop() {
            if let Some(&first) = self.skeleton.children[node].first().filter(|_| chain.branches) {
                open.extend(self.skeleton.children[node].iter().map(|&child| (Some(node), child)));
                self.add_bone(spot, node, first, tuning)?;
            } else if let Some(tail) = self.virtual_point(chain.end, node, self.segment_to(before, node))? {
                self.claim(spot, node)?;
                self.make_bone(node as u32, tail, tuning);
            }
        }
        self.add_start(chain)
    }

    fn claim(&mut self, spot: Spot, node: usize) -> Result<(), Fault> {
        match self.owners[node].replace(self.chain.0) {
            Some(owner) => spot.refuse("a chain's node", node, format!("in one chain only, and chain {owner} has it")),
            None => Ok(()),
        }
    }

    fn add_bone(&mut self, spot: Spot, head: usize, aim: usize, tuning: Tuning) -> Result<(), Fault> {
        let desc = self.desc;
        let ancestors = || std::iter::successors(desc.nodes[aim].parent, |&node| desc.nodes[node].parent);
        let Some(between) = ancestors().position(|node| node == head) else {
            return spot.refuse("a joint's node", aim, format!("below node {head}, the joint before it"));
        };
        ancestors().take(between + 1).try_for_each(|node| self.claim(spot, node))?;
        let mut tail = Vec3::ZERO;
        for node in std::iter::once(aim).chain(ancestors().take(between)) {
            self.plan.links[node].steers = head as u32;
            tail = self.skeleton.poses[node].affine().transform_point3(tail);
        }
        self.plan.links[head].aim = aim as u32;
        self.make_bone(head as u32, tail, tuning);
        Ok(())
    }

    fn make_bone(&mut self, node: u32, tail: Vec3, tuning: Tuning) {
        let record = &mut self.plan.nodes[node as usize];
        record.tune(tuning);
        record.flags |= BoneTransform::SWINGS;
        record.center = self.desc.chains[self.chain.0].center.map_or(NONE, |center| center as u32);
        self.plan.locals[node as usize].tail = tail;
        self.listed.insert(node, self.chain.1);
    }

    /// The segment that ends at a node, in the root's frame. If its length is zero, it starts at a higher ancestor.
    fn segment_to(&self, before: Option<usize>, node: usize) -> Vec3 {
        let parent = |&node: &usize| self.desc.nodes[node].parent;
        let place = |node: usize| Vec3::from(self.skeleton.frames[node].translation);
        let above = std::iter::successors(before.or(parent(&node)), parent).map(place).chain([Vec3::ZERO]);
        above.map(|start| place(node) - start).find(|segment| segment.length() > SHORTEST).unwrap_or_default()
    }

    /// The position of a virtual node, in its joint's frame.
    fn virtual_point(&self, point: Virtual, joint: usize, segment: Vec3) -> Result<Option<Vec3>, Fault> {
        let segment = match point {
            Virtual::None => return Ok(None),
            Virtual::Offset(offset) => return Ok(Some(offset)),
            _ if segment.length() <= SHORTEST => {
                let expected = "given by `Virtual::Offset`, as there is no segment to continue";
                return Spot::Chain(self.chain.0).refuse("a virtual node", format!("{point:?}"), expected);
            }
            Virtual::Auto => segment,
            Virtual::Length(length) => segment.normalize() * length,
        };
        Ok(Some(inverse_or_zero(&self.skeleton.frames[joint]).transform_vector3(segment)))
    }

    /// Adds the virtual start, if any: a hidden bone between the first joint and its parent.
    fn add_start(&mut self, chain: &ChainDesc) -> Result<(), Fault> {
        let first = chain.joints[0].node;
        let onward = self.skeleton.frames[first].transform_vector3(self.plan.locals[first].tail);
        let onward = if onward.length() > SHORTEST { onward } else { self.segment_to(None, first) };
        let Some(offset) = self.virtual_point(chain.start, first, -onward)? else { return Ok(()) };
        if self.plan.links[first].start != NONE {
            return Spot::Chain(self.chain.0).refuse("a chain's first node", first, "given one virtual start only");
        }
        let pose = self.skeleton.poses[first];
        let place = pose.affine().transform_point3(offset);
        let start = self.plan.add_hidden(self.plan.nodes[first].parent, Transform::at(place));
        self.make_bone(start, pose.translation - place, chain.joints[0].tuning);
        (self.plan.nodes[first].parent, self.plan.links[first].start) = (start, start);
        self.plan.locals[first].translation -= place;
        Ok(())
    }

    /// Heavy-path decomposition: a strand continues into the child with the most bones, so levels grow as log2(bones).
    fn cut_strands(&mut self) {
        let Plan { nodes, links, strands, levels, .. } = &mut self.plan;
        let with_start = |&node: &usize| [links[node].start, node as u32].into_iter().filter(|&node| node != NONE);
        let order: Vec<_> = self.skeleton.order.iter().flat_map(with_start).map(|node| node as usize).collect();
        let (mut weights, mut heaviest) = (vec![0; nodes.len()], vec![None; nodes.len()]);
        for &node in order.iter().rev() {
            weights[node] += u32::from(nodes[node].is_bone());
            let parent = nodes[node].parent as usize;
            weights[parent] += weights[node];
            if heaviest[parent].is_none_or(|child: usize| weights[child] <= weights[node]) {
                heaviest[parent] = Some(node);
            }
        }
        // Each node's strand, and its position in that strand.
        let mut places: Vec<Option<(usize, u32)>> = vec![None; nodes.len()];
        for node in order {
            let parent = nodes[node].parent as usize;
            let above = places[parent].map(|(strand, place)| (strands[strand], strand, place));
            let inherited = above.map(|(strand, ..)| [strand.list, strand.count]);
            let Some([list, count]) = self.listed.get(&(node as u32)).copied().or(inherited) else { continue };
            if !nodes[node].is_bone() {
                nodes[node].center = nodes[parent].center;
            }
            let alike = inherited == Some([list, count]) && nodes[node].center == nodes[parent].center;
            let (strand, place) = match above {
                Some((_, strand, place)) if alike && heaviest[parent] == Some(node) && place + 1 < MAX_STRAND => {
                    nodes[parent].next = node as u32;
                    (strand, place + 1)
                }
                _ => {
                    let level = above.map_or(0, |(strand, ..)| strand.level) + 1;
                    strands.push(Strand { first: node as u32, level, list, count });
                    (strands.len() - 1, 0)
                }
            };
            places[node] = Some((strand, place));
            if nodes[node].is_bone() {
                *levels = strands[strand].level.max(*levels);
            }
        }
        strands.sort_by_key(|strand| strand.level);
    }
}
