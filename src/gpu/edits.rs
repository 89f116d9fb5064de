//! Packs edits for `shaders/runtime/edits.wgsl`.
//!
//! An edit batch is quads (`vec4u`) of data, followed by one quad per task: its kind, its target, and the start and end
//! of its data. One thread runs each task, which copies quads into an array or applies one body's ops in order.

use super::capacity::Capacity;
use super::{constraints::articulation, constraints::weld, layout::*};
use crate::Shape;
use crate::geometry::bvh::WIDTH;
use crate::state::geometry::{append, encode_heights};
use crate::state::{Bounds, Changes, ConstraintKind, Edit, Model, PathNode, Push};
use bytemuck::{Pod, bytes_of, cast, cast_slice};
use glam::{UVec4, Vec3};

/// The maximum size of an edit batch, in quads (16 MiB). More edits than that take several jobs.
const BATCH_QUADS: u64 = 1 << 20;
/// The maximum ops in a task, which bounds one thread's work. A body's further ops go into a later batch.
const TASK_OPS: usize = 256;
/// A long array is copied by tasks of this many quads.
const TASK_QUADS: usize = 16;

#[derive(Default)]
pub struct EditBatch {
    pub data: Vec<UVec4>,
    pub tasks: Vec<UVec4>,
}

impl EditBatch {
    pub fn len(&self) -> u64 {
        (self.data.len() + self.tasks.len()) as u64
    }
}

/// The slots of the moving bodies and of the moving colliders, four to a quad.
pub type MovingLists = [Vec<UVec4>; 2];

/// The capacity that a packed model needs, and its new moving lists.
pub struct PackedModel {
    pub capacity: Capacity,
    /// `None` if the lists are unchanged.
    pub moving_lists: Option<MovingLists>,
}

pub struct Packer {
    full: Vec<EditBatch>,
    open: EditBatch,
    max_quads: u64,
}

impl Packer {
    /// `max_quads` is the largest batch that the device can bind.
    pub fn new(max_quads: u64) -> Self {
        Self { full: Vec::new(), open: EditBatch::default(), max_quads: max_quads.min(BATCH_QUADS) }
    }

    /// Packs the model's changes. `sent` holds the moving lists that the device already has.
    pub fn model(&mut self, model: &Model, changes: &Changes, sent: &MovingLists) -> PackedModel {
        self.records(WRITE_BODIES, &changes.bodies, |slot| bytes_of(&model.bodies[slot as usize]));
        self.records(WRITE_COLLIDERS, &changes.colliders, |slot| bytes_of(&model.colliders[slot as usize]));
        for &kind in ConstraintKind::ALL {
            let (task, record) = (WRITE_CONSTRAINTS + kind as u32, |slot| kind.record(&model.constraints, slot));
            self.records(task, kind.of(&changes.constraints).as_slice(), record);
            for &slot in kind.of(&changes.inputs) {
                let quads = cast_slice(record(slot));
                self.task(task, slot * quads.len() as u32, &quads[..1]);
            }
        }
        let mut encoded = Capacity::default();
        if changes.members {
            let sharing_welds = weld::encode(&model.looped_structures);
            self.array(WRITE_SHARING_WELDS, 0, &sharing_welds, &[]);
            encoded.sharing_welds = sharing_welds.len() as u64;
            self.array(WRITE_MEMBERS, 0, &quads_of(model.members.iter().copied()), &[]);
        }
        if changes.articulations {
            let (quads, cells) = articulation::encode(&model.articulations);
            self.array(WRITE_ARTICULATIONS, 0, &quads, &[]);
            (encoded.articulation_quads, encoded.articulation_cells) = (quads.len() as u64, cells);
        }
        if let Some(first) = changes.path_nodes {
            let (quads, start) =
                (cast_slice(&model.path_nodes), first * (size_of::<PathNode>() / size_of::<UVec4>()) as u32);
            self.array(WRITE_PATH_NODES, start, &quads[start as usize..], &[]);
        }
        let mut nodes = changes.statics.clone();
        nodes.sort_unstable();
        nodes.dedup();
        for run in nodes.chunk_by(|&node, &next| next == node + 1) {
            let first = run[0] as usize;
            let start = first * WIDTH * (size_of::<Bounds>() / size_of::<UVec4>());
            self.array(
                WRITE_STATICS,
                start as u32,
                cast_slice(&model.statics.places_of(first..first + run.len())),
                &[],
            );
        }
        for start in changes.geometry.iter().collect::<std::collections::BTreeSet<_>>() {
            if let Some(stored) = model.geometry.entries.get(start) {
                self.array(
                    WRITE_GEOMETRY,
                    *start as u32,
                    &stored.shape.as_ref().map_or_else(|| model.table(), |shape| model.geometry.encode(shape)),
                    &[],
                );
            }
        }
        // An offset that has since gone to another shape is among those above.
        for (start, samples) in changes.heights.iter().filter(|(start, _)| !changes.geometry.contains(start)) {
            if let Some(Shape::Heightfield(field)) = model.geometry.entries.get(start).and_then(|it| it.shape.as_ref())
            {
                for (at, quads) in encode_heights(field, samples.clone()) {
                    self.array(WRITE_GEOMETRY, (start + at) as u32, &quads, &[]);
                }
            }
        }
        if changes.ignored {
            self.array(WRITE_IGNORED, 0, &quads_of(model.ignored.iter().map(|&[a, b, joint]| [a, b, joint, 0])), &[]);
        }
        let moving = [&model.moving_bodies, &model.moving_colliders];
        let moving_lists = changes.moving.then(|| moving.map(|slots| quads_of(slots.iter())));
        if let Some([bodies, colliders]) = &moving_lists {
            self.array(WRITE_MOVING_BODIES, 0, bodies, &sent[0]);
            self.array(WRITE_MOVING_COLLIDERS, 0, colliders, &sent[1]);
        }
        let capacity = Capacity {
            statics: model.statics.place_count() as u64,
            geometry: model.geometry.quads(),
            ignored: model.ignored.len() as u64,
            slots: model.constraints.slots(),
            members: model.members.len() as u64,
            path_nodes: model.path_nodes.len() as u64,
            moving_bodies: moving[0].len() as u64,
            moving_colliders: moving[1].len() as u64,
            ..encoded
        };
        PackedModel { capacity, moving_lists }
    }

    /// Writes quads from index `start` on, skipping the chunks that equal `sent`, which the device already has.
    fn array(&mut self, kind: u32, start: u32, quads: &[UVec4], sent: &[UVec4]) {
        for (at, quads) in (0..).step_by(TASK_QUADS).zip(quads.chunks(TASK_QUADS)) {
            if sent.get(at..at + quads.len()) != Some(quads) {
                self.task(kind, start + at as u32, quads);
            }
        }
    }

    fn records<'a>(&mut self, kind: u32, slots: &[u32], record: impl Fn(u32) -> &'a [u8]) {
        let mut slots = slots.to_vec();
        slots.sort_unstable();
        slots.dedup();
        for slot in slots {
            let quads = cast_slice(record(slot));
            self.task(kind, slot * quads.len() as u32, quads);
        }
    }

    pub fn motion(&mut self, edits: &[(u32, Edit)]) {
        let mut order: Vec<_> = edits.iter().collect();
        order.sort_by_key(|(slot, _)| slot);
        let mut runs: Vec<_> = order.chunk_by(|a, b| a.0 == b.0).collect();
        let mut quads = Vec::new();
        loop {
            for run in &mut runs {
                let (now, later) = run.split_at(run.len().min(TASK_OPS));
                quads.clear();
                now.iter().for_each(|(_, edit)| encode(edit, &mut quads));
                self.task(EDIT_MOTION, now[0].0, &quads);
                *run = later;
            }
            runs.retain(|run| !run.is_empty());
            if runs.is_empty() {
                return;
            }
            self.close();
        }
    }

    fn task(&mut self, kind: u32, target: u32, quads: &[UVec4]) {
        if self.open.len() + quads.len() as u64 >= self.max_quads {
            self.close();
        }
        let start = self.open.data.len() as u32;
        self.open.data.extend_from_slice(quads);
        self.open.tasks.push(UVec4::new(kind, target, start, start + quads.len() as u32));
    }

    fn close(&mut self) {
        self.full.push(std::mem::take(&mut self.open));
    }

    /// Returns the batches in order. There is at least one, which may be empty.
    pub fn finish(mut self) -> Vec<EditBatch> {
        self.close();
        self.full
    }
}

fn quads_of<T: Pod>(items: impl Iterator<Item = T>) -> Vec<UVec4> {
    let mut quads = Vec::new();
    append(&mut quads, &items.collect::<Vec<_>>());
    quads
}

/// Encodes an edit as an op. Its first quad holds a vector, and a word with the op's kind and length.
fn encode(edit: &Edit, quads: &mut Vec<UVec4>) {
    let mut op = |kind: u32, first: Vec3, rest: &[UVec4]| {
        quads.push(tagged(first, kind + OP_LENGTH * (1 + rest.len() as u32)));
        quads.extend_from_slice(rest);
    };
    match *edit {
        Edit::Position(position, None) => op(SET_POSITION, position, &[]),
        Edit::Position(position, Some(residual)) => op(SET_POSITION, position, &[tagged(residual, 0)]),
        Edit::Sleep => op(SLEEP, Vec3::ZERO, &[]),
        Edit::Rotation(rotation) => op(SET_ROTATION, Vec3::ZERO, &[cast(rotation)]),
        Edit::LinearVelocity(linear) => op(SET_LINEAR, linear, &[]),
        Edit::AngularVelocity(angular) => op(SET_ANGULAR, angular, &[]),
        Edit::Restrict(linear, angular) => op(RESTRICT, linear, &[tagged(angular, 0)]),
        Edit::Wake => op(WAKE, Vec3::ZERO, &[]),
        Edit::Aim(to, time) => op(AIM, to.position, &[cast(to.rotation), tagged(to.residual, time.to_bits())]),
        Edit::Stop => op(STOP, Vec3::ZERO, &[]),
        Edit::Force(Push { linear, angular, point: None, .. }) => op(ADD_FORCE, linear, &[tagged(angular, 0)]),
        Edit::Force(ref push) => op(ADD_FORCE_AT, push.linear, &push_quads(push)),
        Edit::Impulse(ref push) => op(ADD_IMPULSE, push.linear, &push_quads(push)),
    }
}

fn push_quads(Push { angular, point, body, .. }: &Push) -> [UVec4; 5] {
    [
        tagged(*angular, 0),
        tagged(point.unwrap_or_default(), point.is_some().into()),
        tagged(body.inverse_inertia, body.inverse_mass.to_bits()),
        cast(body.axes),
        tagged(body.center, body.locks),
    ]
}

fn tagged(vector: Vec3, tag: u32) -> UVec4 {
    UVec4::new(vector.x.to_bits(), vector.y.to_bits(), vector.z.to_bits(), tag)
}
