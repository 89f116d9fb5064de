//! Snapshots of spring bones. Restoring rebuilds each rig from its description, and then loads its nodes' state.

use super::model::{Model, Rig};
use super::plan::Plan;
use super::records::{BoneState, Input, Local, PassTime, RootMotion};
use super::*;
use crate::snapshot::{Reader, Sectioned, Tag, Writer, require, stored};
use glam::{Quat, Vec3, Vec4};
use std::ops::Range;

stored!(RigHandle { slot, generation } without { origin: Default::default() });
stored!(RigDesc { position, rotation, scale, nodes, colliders, groups, chains });
stored!(NodeDesc { parent, pose });
stored!(Transform { translation, rotation, scale });
stored!(Collider { shape, inside, mount });
stored!(enum ColliderShape, "a kind of bone collider" {
    0 => Sphere { center, radius }, 1 => Capsule { ends, radius }, 2 => Plane { point, normal },
});
stored!(enum Mount, "a kind of mount" { 0 => Node(node), 1 => World, 2 => Body(body) });
stored!(ChainDesc { joints, branches, start, end, groups, center });
stored!(ChainJoint { node, tuning });
stored!(Tuning { stiffness_force, drag_force, spring_force, radius } check Tuning::validate);
stored!(enum Virtual, "a kind of virtual node" { 0 => None, 1 => Auto, 2 => Length(length), 3 => Offset(offset) });
stored!(Local { translation, rotation, scale, tail } without { spare_a: 0.0, spare_b: 0.0, spare_c: 0.0 });
stored!(Input { before, now });
stored!(BoneState { tail, tail_before, swing, swing_before } without { spare_a: 0.0, spare_b: 0.0 });
stored!(PassTime { input, blend } without { stride: 0.0, first: 0 } check |it| {
    [it.input, it.blend].into_iter().try_for_each(|fraction| limits::in_range("the blend", fraction, 0.0..=1.0))
});

struct SavedRig {
    desc: RigDesc,
    first: u32,
    /// Whether each collider is on.
    colliders: Vec<bool>,
    lag: Vec3,
    growth: f32,
    rotation: Quat,
    resets: bool,
}

struct SavedNode {
    given: Local,
    input: Input,
    /// Membership of `Model::touched` and `Model::moving`.
    is_touched: bool,
    is_moving: bool,
    /// `None` unless the node is a bone.
    tuning: Option<Tuning>,
    state: BoneState,
    /// The node's `BoneTransform`, without the flags.
    rows: [Vec4; 3],
    tail: Vec3,
}

stored!(SavedRig { desc, first, colliders, lag, growth, rotation, resets });
stored!(SavedNode { given, input, is_touched, is_moving, tuning, state, rows, tail });

impl Sectioned for Springs {
    const TAG: Tag = *b"SPRG";
    const KIND: &'static str = "springs";

    fn write_section(&self, writer: &mut Writer) -> Result<()> {
        let Self {
            clock,
            steps,
            shown,
            backend: _,
            engine: _,
            model: _,
            #[cfg(feature = "gpu")]
                output: _,
        } = self;
        let (model, states, transforms) = self.export()?;
        let Model {
            origin: _,
            nodes,
            inputs,
            given,
            obstacles,
            rigs,
            generations,
            touched,
            moving,
            strands: _,
            lists: _,
            motions: _,
        } = &model;
        writer.put(clock);
        writer.put(&(*steps, *shown));
        writer.list(generations.iter().zip(rigs), |writer, (&generation, rig)| {
            writer.put(&(generation, rig.as_ref().map(|rig| SavedRig::of(rig, obstacles.part(&rig.obstacles)))));
        });
        writer.list(nodes.iter().enumerate(), |writer, (slot, node)| {
            let BoneTransform { rows, tail, flags: _ } = transforms[slot];
            writer.put(&(node.flags != 0).then(|| SavedNode {
                given: given[slot],
                input: inputs[slot],
                is_touched: touched.has(slot),
                is_moving: moving.has(slot),
                tuning: node.is_bone().then(|| node.tuning()),
                state: states[slot],
                rows,
                tail,
            }));
        });
        Ok(())
    }

    fn read_section(reader: &mut Reader<'_>) -> Result<Self> {
        let (clock, (steps, shown)) = reader.get()?;
        require(steps <= u64::MAX / 2, "the number of steps", steps, "under 2^63")?;
        let rigs: Vec<(u32, Option<SavedRig>)> = reader.get()?;
        let nodes: Vec<Option<Box<SavedNode>>> = reader.get()?;
        check::at_most("the count of a set's nodes", nodes.len(), MAX_SLOTS)?;
        let (free_rigs, free_nodes) = (gaps(rigs.iter().map(|rig| &rig.1)), gaps(nodes.iter()));
        let mut restoring = Restoring::new(rigs.iter().map(|rig| rig.0).collect(), nodes);
        for (slot, rig) in (0..).zip(rigs).filter_map(|(slot, (_, rig))| Some((slot, rig?))) {
            restoring.add(slot, rig)?;
        }
        let Restoring { mut model, nodes, states, transforms } = restoring;
        require(nodes.iter().all(Option::is_none), "a node", "in no rig", "in one")?;
        free_rigs.into_iter().for_each(|gap| model.motions.remove(gap));
        free_nodes.into_iter().for_each(|gap| free(&mut model, gap));
        model.clear_changes();
        Ok(Self { clock, steps, shown, ..Self::with(reader.backend, model, states, transforms) })
    }
}

impl SavedRig {
    fn of(rig: &Rig, obstacles: &[records::Obstacle]) -> Self {
        #[rustfmt::skip]
        let Rig { desc, nodes, motion, strands: _, lists: _, obstacles: _, levels: _, bones: _, links: _, mounts: _ } = rig;
        let RootMotion { lag, growth, rotation, resets, root: _, spare_a: _, spare_b: _ } = *motion;
        let colliders = obstacles.iter().map(|obstacle| obstacle.solid.kind != 0).collect();
        Self { desc: RigDesc::clone(desc), first: nodes.start, colliders, lag, growth, rotation, resets: resets != 0 }
    }
}

/// The runs of empty slots.
fn gaps<'a, T: 'a>(slots: impl Iterator<Item = &'a Option<T>>) -> Vec<Range<u32>> {
    let mut gaps = Vec::<Range<u32>>::new();
    for (slot, _) in (0..).zip(slots).filter(|(_, content)| content.is_none()) {
        match gaps.last_mut().filter(|gap| gap.end == slot) {
            Some(gap) => gap.end += 1,
            None => gaps.push(slot..slot + 1),
        }
    }
    gaps
}

fn free(model: &mut Model, nodes: Range<u32>) {
    model.nodes.remove(nodes.clone());
    model.inputs.remove(nodes);
}

/// A model that starts with every slot occupied. One rig's slots are freed at a time, so it is inserted where it was.
struct Restoring {
    model: Model,
    /// The saved nodes that no rig has claimed yet.
    nodes: Vec<Option<Box<SavedNode>>>,
    states: Vec<BoneState>,
    transforms: Vec<BoneTransform>,
}

impl Restoring {
    fn new(generations: Vec<u32>, nodes: Vec<Option<Box<SavedNode>>>) -> Self {
        let (mut model, count) = (Model::default(), nodes.len());
        model.nodes.insert(std::iter::repeat_n(Zeroable::zeroed(), count));
        model.inputs.insert(std::iter::repeat_n(Zeroable::zeroed(), count));
        model.motions.insert(std::iter::repeat_n(Zeroable::zeroed(), generations.len()));
        (model.given, model.rigs) = (vec![Local::zeroed(); count], vec![None; generations.len()]);
        model.generations = generations;
        let (states, transforms) = (vec![BoneState::zeroed(); count], vec![BoneTransform::zeroed(); count]);
        Self { model, nodes, states, transforms }
    }

    fn add(&mut self, slot: u32, saved: SavedRig) -> Result<()> {
        let SavedRig { desc, first, colliders, lag, growth, rotation, resets } = saved;
        let plan = Plan::of(&desc).map_err(check::Fault::into_error)?;
        let own = self.nodes.get_mut(first as usize..).and_then(|rest| rest.get_mut(..plan.nodes.len()));
        let own: Option<Vec<_>> = own.and_then(|own| own.iter_mut().map(Option::take).collect());
        let own = own.ok_or_else(|| crate::Error::invalid("a rig's first slot", first, "that of nodes of its own"))?;
        let count = colliders.len();
        require(count == desc.colliders.len(), "the number of a rig's switches", count, "that of its colliders")?;

        free(&mut self.model, first..first + own.len() as u32);
        self.model.motions.remove(slot..slot + 1);
        let handle = self.model.insert(&desc, &plan);
        let rig = self.model.get_mut(handle)?;
        rig.motion = RootMotion { lag, growth, rotation, ..RootMotion::new(rig.motion.root, resets) };
        for ((obstacle, planned), is_on) in rig.obstacles.clone().zip(&plan.obstacles).zip(colliders) {
            self.model.obstacles.edit(obstacle).solid.kind = if is_on { planned.solid.kind } else { 0 };
        }
        (first..).zip(own).try_for_each(|(slot, node)| self.set(slot, *node))
    }

    fn set(&mut self, slot: u32, node: SavedNode) -> Result<()> {
        let SavedNode { given, input, is_touched, is_moving, tuning, state, rows, tail } = node;
        let model = &mut self.model;
        let record = model.nodes.edit(slot);
        require(record.is_bone() == tuning.is_some(), "a node's tuning", tuning, "there if it is a bone")?;
        tuning.into_iter().for_each(|tuning| record.tune(tuning));
        if record.flags & BoneTransform::LIVE != 0 {
            self.transforms[slot as usize] = BoneTransform { rows, tail, flags: record.flags & !records::NODE_USED };
        }
        (model.given[slot as usize], *model.inputs.edit(slot), self.states[slot as usize]) = (given, input, state);
        for (marks, is_marked) in [(&mut model.touched, is_touched), (&mut model.moving, is_moving)] {
            is_marked.then(|| marks.mark(slot));
        }
        Ok(())
    }
}
