//! One pass down a batch of strands. `shaders/spring.wgsl` is its twin.

use super::Output;
use super::batch::{Batch, Rung};
use super::wide::{Frame, Turn, across, has_direction, splat3, unit_or};
use crate::cpu::lanes::{LANES, Row, Wide, Wide3, scatter_quads, splat};
use crate::spring::records::{HALF_SPACE, INSIDE, LEAST_SQUARE, OUTSIDE, Solid};
use fearless_simd::prelude::*;
use glam::{Affine3A, Vec3};

/// A smaller part of a direction is dropped. A bone that settles along an axis would get to subnormals, which are slow.
const NEGLIGIBLE: f32 = 1e-10;
/// The batches that go down together, stage by stage. A bone is one long chain of roots and divisions, so alone it
/// leaves the core waiting.
pub const ABREAST: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    /// Puts each tail where the animation has it.
    Rest,
    /// Takes a step.
    Swing,
    /// Blends the last two swings.
    Show,
}

pub struct Pass<'a> {
    /// The root's position, and the model scale.
    pub origin: Vec3,
    pub scale: f32,
    pub blend: f32,
    pub solids: &'a [Solid],
    pub spaces: &'a [[Affine3A; 2]],
    pub output: Option<&'a Output<'a>>,
}

/// A bone during a step.
#[derive(Clone, Copy)]
struct Bone<S: Simd> {
    head: Wide3<S>,
    direction: Wide3<S>,
    length: Wide<S>,
    radius: Wide<S>,
}

/// A batch on its way down.
#[derive(Clone, Copy)]
struct Descent<S: Simd> {
    /// The parent of the rung in hand.
    frame: Frame<S>,
    read: Frame<S>,
    /// `None` where no strand has a centre.
    write: Option<Frame<S>>,
    bone: Bone<S>,
    /// From head to tail at rest, in the parent's frame.
    reach: Wide3<S>,
    last_tail: Wide3<S>,
    swing: Turn<S>,
}

/// Runs one stage on a rung of each batch that is that long. A macro, as a closure might not be inlined.
macro_rules! stage {
    (($descent:ident, $rung:ident, $colliders:pat) in $descents:ident, $batches:ident at $depth:ident => $work:expr) => {
        for ($descent, Batch { rungs, colliders: $colliders, .. }) in $descents.iter_mut().zip(&mut *$batches) {
            if let Some($rung) = rungs.get_mut($depth) {
                $work;
            }
        }
    };
}

/// Takes up to [`ABREAST`] batches, with the frames of their strands' parents.
#[inline(always)]
pub fn run<S: Simd>(simd: S, task: Task, pass: &Pass<'_>, parents: &[[Affine3A; LANES]], batches: &mut [Batch]) {
    let mut descents = [Descent::new(simd, pass, &parents[0], &batches[0]); ABREAST];
    for i in 1..batches.len() {
        descents[i] = Descent::new(simd, pass, &parents[i], &batches[i]);
    }
    for depth in 0..batches.iter().map(|batch| batch.rungs.len()).max().unwrap_or(0) {
        stage!((it, rung, _) in descents, batches at depth => it.begin(simd, task, pass, rung));
        if task == Task::Swing {
            stage!((it, _rung, colliders) in descents, batches at depth => for (collider, lanes) in &*colliders {
                collide(simd, &pass.solids[*collider], lanes, &mut it.bone);
            });
            stage!((it, rung, _) in descents, batches at depth => {
                it.swing = aim(simd, &it.frame, it.reach, it.bone.direction);
                it.keep(rung, it.bone.head.add_scaled(it.bone.direction, it.bone.length));
            });
        }
        stage!((it, rung, _) in descents, batches at depth => it.finish(simd, pass, rung));
    }
}

impl<S: Simd> Descent<S> {
    #[inline(always)]
    fn new(simd: S, pass: &Pass<'_>, parents: &[Affine3A; LANES], batch: &Batch) -> Self {
        let (mut read, mut write) = (parents.each_ref(), parents.each_ref());
        for lane in 0..LANES {
            [read[lane], write[lane]] = pass.spaces[batch.spaces[lane]].each_ref();
        }
        let zero = Wide3::zero(simd);
        Self {
            frame: Frame::gather(simd, parents.each_ref()),
            read: Frame::gather(simd, read),
            write: if batch.spaces == [0; LANES] { None } else { Some(Frame::gather(simd, write)) },
            bone: Bone { head: zero, direction: zero, length: zero.x, radius: zero.x },
            reach: zero,
            last_tail: zero,
            swing: Turn::identity(simd),
        }
    }

    #[inline(always)]
    fn begin(&mut self, simd: S, task: Task, pass: &Pass<'_>, rung: &mut Rung) {
        self.bone.head = self.frame.point(Wide3::get(simd, &rung.translation));
        if task == Task::Show {
            self.swing = Turn::get(simd, &rung.swings[1]).blended(simd, Turn::get(simd, &rung.swings[0]), pass.blend);
            return;
        }
        let tail = Wide3::get(simd, &rung.tail).times(Wide3::get(simd, &rung.scale));
        self.reach = Turn::get(simd, &rung.rotation).rotate(tail);
        let rest = self.reach.out_of(self.frame.axes);
        if task == Task::Rest {
            self.last_tail = self.bone.head + rest;
            self.swing.store(&mut rung.swings[0]);
            return self.keep(rung, self.last_tail);
        }
        self.last_tail = self.read.point(Wide3::get(simd, &rung.tails[0]));
        let before = self.read.point(Wide3::get(simd, &rung.tails[1]));
        self.bone = trail(simd, pass, rung, self.bone.head, rest, [self.last_tail, before]);
    }

    #[inline(always)]
    fn keep(&self, rung: &mut Rung, tail: Wide3<S>) {
        let (now, before) = match &self.write {
            Some(write) => (write.point(tail), write.point(self.last_tail)),
            None => (tail, self.last_tail),
        };
        now.store(&mut rung.tails[0]);
        before.store(&mut rung.tails[1]);
        rung.swings[1] = rung.swings[0];
        self.swing.store(&mut rung.swings[0]);
    }

    #[inline(always)]
    fn finish(&mut self, simd: S, pass: &Pass<'_>, rung: &Rung) {
        let [x, y, z] = self.swing.after(Turn::get(simd, &rung.rotation)).axes(simd);
        let (scale, above) = (Wide3::get(simd, &rung.scale), self.frame.axes);
        let axes = [(x * scale.x).out_of(above), (y * scale.y).out_of(above), (z * scale.z).out_of(above)];
        self.frame = Frame { axes, origin: self.bone.head };
        if let Some(output) = pass.output {
            publish(simd, output, rung, &self.frame, splat3(simd, pass.origin), Wide3::get(simd, &rung.tail));
        }
    }
}

/// Where a bone goes if nothing is in its way. `rest` is from its head to its tail with no swing.
#[inline(always)]
fn trail<S: Simd>(
    simd: S,
    pass: &Pass<'_>,
    rung: &Rung,
    head: Wide3<S>,
    rest: Wide3<S>,
    [tail, before]: [Wide3<S>; 2],
) -> Bone<S> {
    let Wide3 { x: stiffness, y: kept, z: radius } = Wide3::get(simd, &rung.tuning);
    let (scale, zero) = (splat(simd, pass.scale), splat(simd, 0.0));
    let (length, rest) = (rest.dot(rest).sqrt(), unit_or(simd, rest, Wide3::zero(simd)));
    let drift = (tail - head).add_scaled(tail - before, kept).add_scaled(Wide3::get(simd, &rung.force), scale);
    let Wide3 { x, y, z } = unit_or(simd, drift.add_scaled(rest, stiffness * scale), rest);
    let mut parts = [x, y, z];
    for part in &mut parts {
        *part = part.abs().simd_lt(splat(simd, NEGLIGIBLE)).select(zero, *part);
    }
    Bone { head, direction: Wide3::new(parts[0], parts[1], parts[2]), length, radius: radius * scale }
}

#[inline(always)]
fn collide<S: Simd>(simd: S, solid: &Solid, lanes: &Row, bone: &mut Bone<S>) {
    let (zero, axis) = (splat(simd, 0.0), splat3(simd, solid.axis));
    let (arm, listed) = (bone.direction * bone.length, lanes.get(simd).simd_gt(zero));
    let mut from = bone.head - splat3(simd, solid.point) + arm;
    let (hit, push) = match solid.kind {
        HALF_SPACE => {
            let depth = bone.radius - from.dot(axis);
            (depth.simd_gt(zero) & listed, axis * depth)
        }
        OUTSIDE | INSIDE => {
            let span = solid.axis.length_squared();
            if span > LEAST_SQUARE {
                let along = (from.dot(axis) * splat(simd, 1.0 / span)).max(zero).min(splat(simd, 1.0));
                from = from.add_scaled(axis, -along);
            }
            let (square, radius) = (from.dot(from), splat(simd, solid.radius));
            let surface = if solid.kind == OUTSIDE { radius + bone.radius } else { radius - bone.radius };
            let bound = surface * surface.abs();
            let hit = listed & if solid.kind == OUTSIDE { square.simd_lt(bound) } else { square.simd_gt(bound) };
            if !hit.any_true() {
                return;
            }
            let (distance, is_off_center) = (square.sqrt(), has_direction(simd, square));
            let push = from * ((surface - distance) / distance);
            // From the very centre it goes sideways, as the bone's length would undo a push along it.
            let all_are = is_off_center.all_true();
            (hit, if all_are { push } else { push.or(is_off_center, across(simd, bone.direction) * surface) })
        }
        _ => return,
    };
    if hit.any_true() {
        bone.direction = unit_or(simd, arm + push, bone.direction).or(hit, bone.direction);
    }
}

/// The swing that points a bone this way. It is taken in the parent's frame, so it is a rotation under any scale.
#[inline(always)]
fn aim<S: Simd>(simd: S, parent: &Frame<S>, reach: Wide3<S>, direction: Wide3<S>) -> Turn<S> {
    let (from, to) = (unit_or(simd, reach, splat3(simd, Vec3::X)), parent.direction_within(simd, direction));
    let to = unit_or(simd, to, from).or(has_direction(simd, reach.dot(reach)), from);
    Turn::arc(simd, from, to)
}

#[inline(always)]
fn publish<S: Simd>(simd: S, output: &Output<'_>, rung: &Rung, frame: &Frame<S>, origin: Wide3<S>, tail: Wide3<S>) {
    let ([x, y, z], head, tail) = (frame.axes, frame.origin + origin, frame.point(tail) + origin);
    let (mut front, mut back) = ([Row::default(); LANES], [Row::default(); LANES]);
    scatter_quads(simd, &mut front, [x.x, y.x, z.x, head.x], [x.y, y.y, z.y, head.y]);
    scatter_quads(simd, &mut back, [x.z, y.z, z.z, head.z], tail.extend(rung.flags.get(simd)));
    for lane in 0..LANES {
        // SAFETY: a node is in one rig, and has one seat in that.
        unsafe { output.set(rung.slots[lane], bytemuck::cast([front[lane], back[lane]])) };
    }
}
