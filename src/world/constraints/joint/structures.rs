//! Plans the weld trees and the articulations again after an edit, for the structures that it touched.
//!
//! A *structure* is the dynamic bodies that joints connect. The touched ones are copied out with slots that count from
//! zero, in the same order, so their plans are the same as if the whole world were planned.

use crate::state::{Body, HAS_JOINT, IN_ARTICULATION, Joint, Member, Model, NONE, articulations, weld};
use crate::world::registry::Registry;
use std::collections::BTreeSet;

/// A copy of some structures, and of the bases that they are joined to.
struct Excerpt {
    /// The world's slot for each of its own.
    body_slots: Vec<u32>,
    joint_slots: Vec<u32>,
    bodies: Vec<Body>,
    joints: Vec<Joint>,
}

impl Excerpt {
    fn body_slot(&self, own: u32) -> u32 {
        self.body_slots.get(own as usize).copied().unwrap_or(NONE)
    }

    fn joint_slot(&self, own: u32) -> u32 {
        self.joint_slots.get(own as usize).copied().unwrap_or(NONE)
    }
}

impl Registry {
    pub fn update_structures(&mut self) {
        let mut touched = std::mem::take(&mut self.constraints.joints.stale_bodies);
        if touched.is_empty() {
            return;
        }
        let excerpt = self.excerpt(&mut touched);
        let members = weld::members(&excerpt.bodies, &excerpt.joints);
        self.replace_welds(&touched, &excerpt, &members);
        self.replace_articulations(&touched, &excerpt, &members);
    }

    /// Extends `touched` to whole structures, and copies them.
    fn excerpt(&self, touched: &mut BTreeSet<u32>) -> Excerpt {
        let (model, mut joint_slots) = (&self.model, Vec::new());
        let ends_of = |&slot: &u32| model.constraints.joints[slot as usize].bodies();
        let mut queue: Vec<_> = touched.iter().copied().collect();
        while let Some(body) = queue.pop() {
            // A joint between two bases belongs to no structure, but it may just have left one.
            let is_own = |slot: &u32| model.is_dynamic(body) || !ends_of(slot).iter().any(|&it| model.is_dynamic(it));
            for slot in self.constraints.joints.of_body(body).filter(is_own) {
                joint_slots.push(slot);
                queue.extend(ends_of(&slot).into_iter().filter(|&end| model.is_dynamic(end) && touched.insert(end)));
            }
        }
        joint_slots.sort_unstable();
        joint_slots.dedup();
        let mut body_slots: Vec<_> = joint_slots.iter().flat_map(ends_of).filter(|&body| body != NONE).collect();
        body_slots.sort_unstable();
        body_slots.dedup();
        let own = |body: u32| body_slots.binary_search(&body).map_or(NONE, |own| own as u32);
        let joints = joint_slots.iter().map(|&slot| &model.constraints.joints[slot as usize]);
        let joints = joints.map(|it| Joint { body_a: own(it.body_a), body_b: own(it.body_b), ..*it }).collect();
        let bodies = body_slots.iter().map(|&slot| model.bodies[slot as usize]).collect();
        Excerpt { body_slots, joint_slots, bodies, joints }
    }

    fn replace_welds(&mut self, touched: &BTreeSet<u32>, excerpt: &Excerpt, new: &[Member]) {
        let Model { members, looped_structures, welded, .. } = &mut self.model;
        let before = welded.len();
        touched.iter().for_each(|body| _ = welded.remove(body));
        if welded.len() == before && new.is_empty() {
            return;
        }
        self.changes.members = true;
        welded.extend(weld::inverse_masses(&excerpt.bodies, new).map(|(body, it)| (excerpt.body_slot(body), it)));

        let moved = |index: u32, by: u32| if index == NONE { NONE } else { index.wrapping_add(by) };
        let (mut is_kept, mut by) = (true, 0u32);
        members.retain_mut(|member| {
            is_kept = if member.parent == NONE { !touched.contains(&member.body) } else { is_kept };
            (member.parent, member.end) = (moved(member.parent, by), moved(member.end, by));
            by = by.wrapping_sub(u32::from(!is_kept));
            is_kept
        });
        let first = members.len() as u32;
        members.extend(new.iter().map(|it| Member {
            body: excerpt.body_slot(it.body),
            base: excerpt.body_slot(it.base),
            joint: excerpt.joint_slot(it.joint),
            parent: moved(it.parent, first),
            end: it.end + first,
            ..*it
        }));

        looped_structures.retain(|it| !touched.contains(&it.body));
        for mut structure in weld::looped_structures(&excerpt.bodies, &excerpt.joints, new) {
            structure.body = excerpt.body_slot(structure.body);
            structure.welds.iter_mut().for_each(|weld| weld.joint = excerpt.joint_slot(weld.joint));
            looped_structures.push(structure);
        }
    }

    fn replace_articulations(&mut self, touched: &BTreeSet<u32>, excerpt: &Excerpt, members: &[Member]) {
        let (model, changes) = (&mut self.model, &mut self.changes);
        let mut new = articulations(&excerpt.bodies, &excerpt.joints, members, &mut self.constraints.joints.plans);
        let (mut flags, mut linked) = (vec![(0, 0); excerpt.joints.len()], BTreeSet::new());
        for articulation in &mut new {
            articulation.body = excerpt.body_slot(articulation.body);
            for (slot, &bounded) in articulation.joints.iter_mut().zip(&articulation.bounded) {
                let joint = &excerpt.joints[*slot as usize];
                flags[*slot as usize] = (1, bounded);
                linked.extend(joint.bodies().map(|body| excerpt.body_slot(body)));
                *slot = excerpt.joint_slot(*slot);
            }
        }
        for (&slot, flags) in excerpt.joint_slots.iter().zip(flags) {
            let joint = &mut model.constraints.joints[slot as usize];
            changes.constraints.joints.extend(((joint.articulated, joint.bounded) != flags).then_some(slot));
            (joint.articulated, joint.bounded) = flags;
        }
        for &slot in touched {
            let is_link = model.is_dynamic(slot) && linked.contains(&slot);
            let jointed = &mut model.bodies[slot as usize].jointed;
            let kind = if is_link { IN_ARTICULATION } else { HAS_JOINT.min(*jointed) };
            if std::mem::replace(jointed, kind) != kind {
                changes.bodies.push(slot);
                self.body_edits.push(slot);
            }
        }
        let before = model.articulations.len();
        model.articulations.retain(|it| !touched.contains(&it.body));
        changes.articulations |= model.articulations.len() < before || !new.is_empty();
        model.articulations.append(&mut new);
        model.articulations.sort_by_key(|it| it.plan.number);
    }
}
