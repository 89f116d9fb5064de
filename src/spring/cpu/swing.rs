//! One pass down a batch of strands. The GPU version is `shaders/spring/step.wgsl`.

use super::Output;
use super::batch::{Batch, WideNode};
use super::wide::{Frame, has_direction, nlerp, perpendicular, rotate, shortest_arc, splat3, unit_or};
use crate::simd::{LANES, Row, Wide, Wide3, quat::Turn, scatter_quads, splat};
use crate::spring::records::{HALF_SPACE, INSIDE, MIN_SQUARE, OUTSIDE, Solid};
use fearless_simd::prelude::*;
use glam::{Affine3A, Vec3};

/// Smaller components of a direction are zeroed. Otherwise a bone that settles along an axis reaches slow subnormals.
const NEGLIGIBLE: f32 = 1e-10;

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    /// Resets each tail to its animated position.
    Rest,
    /// Takes a step.
    Swing,
    /// Interpolates between the last two swings.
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

#[inline(always)]
pub fn run<S: Simd>(simd: S, task: Task, pass: &Pass<'_>, parents: &[Affine3A; LANES], batch: &mut Batch) {
    let mut frame = Frame::gather(simd, parents.each_ref());
    let read = Frame::gather(simd, batch.spaces.map(|space| &pass.spaces[space][0]));
    let is_centered = batch.spaces != [0; LANES];
    let write = if is_centered { Frame::gather(simd, batch.spaces.map(|space| &pass.spaces[space][1])) } else { read };
    for wide in &mut batch.nodes {
        let head = frame.point(Wide3::get(simd, &wide.translation));
        let (rotation, scale) = (Turn::get(simd, &wide.rotation), Wide3::get(simd, &wide.scale));
        let tail = Wide3::get(simd, &wide.tail);
        let swing = if task == Task::Show {
            nlerp(simd, Turn::get(simd, &wide.swings[1]), Turn::get(simd, &wide.swings[0]), pass.blend)
        } else {
            // The offset from head to tail at rest, in the parent's frame.
            let reach = rotate(rotation, tail.times(scale));
            let (swing, tails) = if task == Task::Rest {
                let identity = Turn { v: Wide3::zero(simd), w: splat(simd, 1.0) };
                identity.store(&mut wide.swings[0]);
                (identity, [head + reach.out_of(frame.axes); 2])
            } else {
                let tails =
                    [read.point(Wide3::get(simd, &wide.tails[0])), read.point(Wide3::get(simd, &wide.tails[1]))];
                let mut bone = integrate(simd, pass, wide, head, reach.out_of(frame.axes), tails);
                for (collider, lanes) in &batch.colliders {
                    collide(simd, &pass.solids[*collider], lanes, &mut bone);
                }
                (aim(simd, &frame, reach, bone.direction), [head.add_scaled(bone.direction, bone.length), tails[0]])
            };
            for (tail, rows) in tails.into_iter().zip(&mut wide.tails) {
                (if is_centered { write.point(tail) } else { tail }).store(rows);
            }
            wide.swings[1] = wide.swings[0];
            swing.store(&mut wide.swings[0]);
            swing
        };
        let ([x, y, z], above) = ((swing * rotation).axes(simd), frame.axes);
        let axes = [(x * scale.x).out_of(above), (y * scale.y).out_of(above), (z * scale.z).out_of(above)];
        frame = Frame { axes, origin: head };
        if let Some(output) = pass.output {
            write_out(simd, output, wide, &frame, splat3(simd, pass.origin), tail);
        }
    }
}

/// Verlet integration of a bone, before collisions. `rest` is the offset from head to tail with no swing.
#[inline(always)]
fn integrate<S: Simd>(
    simd: S,
    pass: &Pass<'_>,
    wide: &WideNode,
    head: Wide3<S>,
    rest: Wide3<S>,
    [tail, before]: [Wide3<S>; 2],
) -> Bone<S> {
    let Wide3 { x: stiffness, y: kept, z: radius } = Wide3::get(simd, &wide.tuning);
    let (scale, zero) = (splat(simd, pass.scale), splat(simd, 0.0));
    let (length, rest) = (rest.dot(rest).sqrt(), unit_or(simd, rest, Wide3::zero(simd)));
    let drift = (tail - head).add_scaled(tail - before, kept).add_scaled(Wide3::get(simd, &wide.force), scale);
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
            if span > MIN_SQUARE {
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
            // A tail at the exact centre is pushed sideways, as the length constraint would undo a push along the bone.
            let all_off = is_off_center.all_true();
            (hit, if all_off { push } else { push.or(is_off_center, perpendicular(simd, bone.direction) * surface) })
        }
        _ => return,
    };
    if hit.any_true() {
        bone.direction = unit_or(simd, arm + push, bone.direction).or(hit, bone.direction);
    }
}

/// The swing that points a bone along `direction`. It is found in the parent's frame, so any scale gives a rotation.
#[inline(always)]
fn aim<S: Simd>(simd: S, parent: &Frame<S>, reach: Wide3<S>, direction: Wide3<S>) -> Turn<S> {
    let (from, to) = (unit_or(simd, reach, splat3(simd, Vec3::X)), parent.direction_within(simd, direction));
    let to = unit_or(simd, to, from).or(has_direction(simd, reach.dot(reach)), from);
    shortest_arc(simd, from, to)
}

#[inline(always)]
fn write_out<S: Simd>(simd: S, out: &Output<'_>, wide: &WideNode, frame: &Frame<S>, origin: Wide3<S>, tail: Wide3<S>) {
    let ([x, y, z], head, tail) = (frame.axes, frame.origin + origin, frame.point(tail) + origin);
    let (mut front, mut back) = ([Row::default(); LANES], [Row::default(); LANES]);
    scatter_quads(simd, &mut front, [x.x, y.x, z.x, head.x], [x.y, y.y, z.y, head.y]);
    scatter_quads(simd, &mut back, [x.z, y.z, z.z, head.z], tail.extend(wide.flags.get(simd)));
    for lane in 0..LANES {
        // SAFETY: a node belongs to one rig, and has one location in it.
        unsafe { out.set(wide.slots[lane], bytemuck::cast([front[lane], back[lane]])) };
    }
}
