//! Sweeps one collider against another. The GPU version is in `shaders/ccd/sweep.wgsl`.

use super::clamp::{shift, spins_fast};
use super::min_travel;
use crate::cpu::Step;
use crate::cpu::narrow_phase::shapes::{Placed, clearance};
use crate::cpu::narrow_phase::side::Side;
use crate::state::*;
use glam::{Vec3, Vec3A};

/// The bounds of a collider's two paths: that of its own centre, and that of its body's centre of mass.
pub fn path_bounds(side: Side<'_>, before: &Pose, after: &Pose) -> Bounds {
    let [straight, turned] = [side.collider.center, side.collider.position].map(|point| shift(before, after, point));
    let still = side.collider.bounds(side.slot, before);
    let (low, high) = (straight.min(turned).min(Vec3::ZERO), straight.max(turned).max(Vec3::ZERO));
    Bounds { low: still.low + low, high: still.high + high, ..still }
}

/// What an obstacle takes from a path.
#[derive(Clone, Copy, Default)]
pub struct Loss {
    /// `TINY` if only a fast spin takes the collider there.
    pub fraction: f32,
    pub normal: Vec3A,
}

impl Loss {
    pub fn max(self, other: Self) -> Self {
        if other.fraction > self.fraction { other } else { self }
    }
}

/// The part of its motion from `side.pose` to `end` that a collider cannot make, because of the collider `other`.
pub fn loss(step: Step<'_>, motion: &Motion, side: Side<'_>, end: &Pose, other: Side<'_>) -> Loss {
    let [straight, turned] = [side.collider.center, side.collider.position].map(|point| shift(side.pose, end, point));
    let min_travel = min_travel(side);
    let is_capped = side.collider.is_capped() || other.collider.is_capped();
    if other.collider.flags & SENSOR != 0
        || is_capped
        || !step.model.may_touch(side.collider, other.collider, &motion.caches.joints)
    {
        return Loss::default();
    }
    let whole = side.placed(Vec3A::ZERO);
    // When a collider rotates, only its inscribed sphere is sure to follow the path.
    let ball = Placed { shape: SPHERE, half: Vec3A::ZERO, radius: whole.inner, hull: None, ..whole };
    let swing = turn_between(side.pose.rotation, end.rotation) * side.collider.size;
    let b = if swing > min_travel { &ball } else { &whole };
    let mut turn = Vec3::ZERO;
    if other.collider.kind != STATIC {
        let since = other.pose.rotation * motion.previous[other.collider.body as usize].rotation.conjugate();
        turn = since.xyz() * 2f32.copysign(since.w);
    }
    let carry = shift(&motion.previous[side.collider.body as usize], side.pose, side.collider.position);
    let is_jointed = step.model.bodies[side.collider.body as usize].jointed != 0 && other.collider.kind == STATIC;
    let blocks = |normal: Vec3| {
        other.collider.blocks(other.pose.rotation, normal) && side.collider.blocks(side.pose.rotation, -normal)
    };
    let other = other.place_all(side.offset_to(&other));
    let lost = |path: Vec3| {
        let travel = Vec3A::from(path);
        let (reach, mut worst) = (2.0 * (side.collider.size + travel.length()), Loss::default());
        // A turning obstacle sees an arc, whose chord may cut in towards its axis. A hit that only the chord makes is none.
        let [sagitta, outwards] = [turn.cross(2.0 * path + carry) * 0.125, carry.cross(turn)].map(Vec3A::from);
        let is_hit = |normal: Vec3A| {
            let is_chord = normal.dot(sagitta) > min_travel && normal.dot(outwards).min(sagitta.dot(outwards)) > 0.0;
            normal.dot(other.up()) >= -ANGULAR_SLOP && !is_chord && blocks(normal.into())
        };
        other.search((b, CORE_SCALE), travel, 0.0, &mut |part| {
            let a = other.part(part, b.position, reach).0.near(b.position, reach);
            let found = a.and_then(|a| clearance(&a, b, travel, side.collider.margin, is_jointed));
            if let Some((time, normal)) = found.filter(|&(_, normal)| is_hit(normal)) {
                worst = worst.max(Loss { fraction: 1.0 - time, normal });
            }
        });
        worst
    };
    let worst = lost(turned);
    if spins_fast(side.pose, end) {
        Loss { fraction: worst.fraction.min(TINY), ..worst }.max(lost(straight))
    } else {
        worst
    }
}
