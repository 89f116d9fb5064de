//! Sweeps and contacts among the few pieces around one character.
//!
//! Each piece keeps the plane that parted it from the capsule when the two were last measured. It lies wholly behind that
//! plane, so most sweeps pass most pieces at the cost of a dot product.

use super::build::Build;
use super::obstacles::{Obstacles, Owner};
use crate::query::gjk::Gap;
use crate::query::piece::{Capsule, Piece};
use glam::DVec3;

/// A sweep that hits squarely takes one advance or two. One that grazes halves its way with each.
const ADVANCES: usize = 32;
/// Pieces are gathered this many radii beyond a sweep, so that the next few need no more.
const SPARE_ROOM: f64 = 0.5;
/// A sweep may cut this share of its precision into what it starts on, or an imprecise normal would stop a slide.
const GRAZE: f64 = 0.1;

/// How a capsule lies to a piece.
#[derive(Clone, Copy)]
pub struct Contact {
    pub gap: f64,
    /// Out of the piece.
    pub normal: DVec3,
    /// On the piece.
    pub point: DVec3,
    pub owner: Owner,
}

struct Known<'a> {
    piece: Piece<'a>,
    owner: Owner,
    /// The last measurement: the capsule's middle and radius, the result, and the parting plane's offset along its normal.
    asked: (DVec3, f64),
    gap: Gap,
    offset: f64,
}

impl<'a> Known<'a> {
    fn new(piece: Piece<'a>, owner: Owner, capsule: &Capsule, middle: DVec3) -> Self {
        let gap = piece.gap(capsule, middle);
        Self { piece, owner, asked: (middle, capsule.radius), gap, offset: Self::offset(&gap, capsule, middle) }
    }

    fn offset(gap: &Gap, capsule: &Capsule, middle: DVec3) -> f64 {
        gap.normal.dot(middle) - capsule.reach(gap.normal) - gap.distance
    }

    /// The gap is no less than this.
    fn bound(&self, capsule: &Capsule, middle: DVec3) -> f64 {
        self.gap.normal.dot(middle) - capsule.reach(self.gap.normal) - self.offset
    }

    fn measure(&mut self, capsule: &Capsule, middle: DVec3) -> Contact {
        if self.asked != (middle, capsule.radius) {
            (self.asked, self.gap) = ((middle, capsule.radius), self.piece.gap(capsule, middle));
            self.offset = Self::offset(&self.gap, capsule, middle);
        }
        Contact { gap: self.gap.distance, normal: self.gap.normal, point: self.gap.point, owner: self.owner }
    }

    /// The share of a way after which the gap would fall below `keep`, if that is under `limit`.
    ///
    /// It aims a little deeper than it stops, so a capsule that slides over a seam at the right gap meets nothing.
    fn sweep(&mut self, sweep: &Sweep<'_>, limit: f64) -> Option<(f64, Contact)> {
        let &Sweep { capsule, from, way, keep, precision } = sweep;
        let (mut share, mut contact) = (0.0, None);
        for _ in 0..ADVANCES {
            let room = self.bound(capsule, from + share * way) - keep + precision;
            let closing = -self.gap.normal.dot(way);
            let stops_here = contact.is_some() && room < 0.5 * precision;
            if stops_here {
                return contact.filter(|_| closing * (1.0 - share) > GRAZE * precision).map(|it| (share, it));
            }
            if room > 0.5 * precision {
                if closing * (limit - share) <= room {
                    return None;
                }
                share += room / closing;
            }
            contact = Some(self.measure(capsule, from + share * way));
        }
        contact.map(|contact| (share, contact))
    }
}

struct Sweep<'a> {
    capsule: &'a Capsule,
    from: DVec3,
    way: DVec3,
    keep: f64,
    precision: f64,
}

pub struct Space<'a> {
    obstacles: Obstacles<'a>,
    build: &'a Build,
    known: Vec<Known<'a>>,
    /// The corners of the box in which every piece is known.
    covered: Option<[DVec3; 2]>,
}

impl<'a> Space<'a> {
    pub fn new(obstacles: Obstacles<'a>) -> Self {
        Self { obstacles, build: &obstacles.own.build, known: Vec::new(), covered: None }
    }

    /// Makes sure that every piece near a capsule's way is known.
    fn cover(&mut self, capsule: &Capsule, from: DVec3, to: DVec3) {
        let half = capsule.half_extents() + self.build.skin + self.build.touch();
        let (low, high) = (from.min(to) - half, from.max(to) + half);
        if self.covered.is_some_and(|[least, most]| least.cmple(low).all() && most.cmpge(high).all()) {
            return;
        }
        let Build { capsule: Capsule { radius, .. }, up, step_height, .. } = *self.build;
        // Looking for ground goes about as far down as a step goes up, and a radius more.
        let spare = SPARE_ROOM * radius + up.abs() * (step_height + radius);
        let (low, high) = (low - spare, high + spare);
        self.covered = Some([low, high]);
        self.known.clear();
        self.obstacles.each(low.midpoint(high), 0.5 * (high - low), |piece, owner| {
            self.known.push(Known::new(piece, owner, capsule, from));
        });
        // An early hit on a near piece spares measuring the others.
        self.known.sort_by(|a, b| a.gap.distance.total_cmp(&b.gap.distance));
    }

    /// Every piece that the character has less than this gap to, which is no wider than a touch.
    pub fn contacts(&mut self, middle: DVec3, within: f64) -> Vec<Contact> {
        let capsule = &self.build.capsule;
        self.cover(capsule, middle, middle);
        let near = self.known.iter_mut().filter(|known| known.bound(capsule, middle) < within);
        near.map(|known| known.measure(capsule, middle)).filter(|contact| contact.gap < within).collect()
    }

    /// Moves the character until it would come within its skin of a piece that `blocks`. It may leave, or slide along,
    /// one that is nearer already. Returns where it stops, and with a hit the share of the way that it went.
    pub fn sweep(
        &mut self,
        from: DVec3,
        way: DVec3,
        blocks: impl Fn(&Contact) -> bool,
    ) -> (DVec3, Option<(f64, Contact)>) {
        self.sweep_with(&self.build.capsule, self.build.skin, from, way, blocks)
    }

    /// The same for any capsule and gap.
    pub fn sweep_with(
        &mut self,
        capsule: &Capsule,
        keep: f64,
        from: DVec3,
        way: DVec3,
        blocks: impl Fn(&Contact) -> bool,
    ) -> (DVec3, Option<(f64, Contact)>) {
        if way == DVec3::ZERO {
            return (from, None);
        }
        self.cover(capsule, from, from + way);
        let sweep = Sweep { capsule, from, way, keep, precision: self.build.precision() };
        let mut first = None::<(f64, Contact)>;
        for known in &mut self.known {
            let limit = first.map_or(1.0, |(share, _)| share);
            first = known.sweep(&sweep, limit).filter(|(share, hit)| *share < limit && blocks(hit)).or(first);
        }
        let Some((share, hit)) = first else { return (from + way, None) };
        // Back to the very gap, or the next sweep would start too deep to pass seams.
        let share = (share - (keep - hit.gap).max(0.0) / hit.normal.dot(way).abs()).max(0.0);
        (from + share * way, Some((share, hit)))
    }
}
