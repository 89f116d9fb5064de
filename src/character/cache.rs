//! Sweeps and contact queries against the few convex pieces cached around one character.
//!
//! Each piece caches the separating plane from its last distance query. The piece lies wholly behind that plane, so
//! most sweeps reject most pieces at the cost of a dot product.

use super::dimensions::Dimensions;
use super::obstacles::{Obstacles, Owner};
use crate::query::gjk::Gap;
use crate::query::piece::{Capsule, Piece};
use crate::state::ONE_WAY_COSINE;
use glam::DVec3;

/// Maximum conservative advancement steps. A head-on hit takes one or two; a graze halves the distance left with each.
const MAX_ADVANCES: usize = 32;
/// Pieces are gathered this many radii beyond a sweep, so that the next few sweeps need no new query.
const CACHE_MARGIN: f64 = 0.5;
/// A sweep may cut into what it starts on by this fraction of its precision, lest an imprecise normal stop a slide.
const GRAZE: f64 = 0.1;
/// A capsule that is deeper than this many radii in a one-way piece is passing through it.
const ONE_WAY_DEPTH: f64 = 0.1;

/// The closest point of a piece to the capsule.
#[derive(Clone, Copy)]
pub struct Contact {
    pub gap: f64,
    /// Points out of the piece.
    pub normal: DVec3,
    /// Lies on the piece.
    pub point: DVec3,
    pub owner: Owner,
}

impl Contact {
    /// A one-way piece is not, unless the capsule is on its solid side.
    fn is_solid(&self, capsule: &Capsule) -> bool {
        let side = self.owner.solid_side;
        side == DVec3::ZERO
            || side.dot(self.normal) > ONE_WAY_COSINE.into()
                && self.gap > -ONE_WAY_DEPTH * capsule.radius - self.owner.rise
    }
}

/// A fraction of a sweep's motion, and the contact there.
pub type Hit = (f64, Contact);

struct Cached<'a> {
    piece: Piece<'a>,
    owner: Owner,
    /// The last distance query: the capsule's centre and radius, the result, and the separating plane's offset.
    query: (DVec3, f64),
    gap: Gap,
    offset: f64,
}

impl<'a> Cached<'a> {
    fn new(piece: Piece<'a>, owner: Owner, capsule: &Capsule, center: DVec3) -> Self {
        let gap = piece.gap(capsule, center);
        Self { piece, owner, query: (center, capsule.radius), gap, offset: Self::offset(&gap, capsule, center) }
    }

    fn offset(gap: &Gap, capsule: &Capsule, center: DVec3) -> f64 {
        gap.normal.dot(center) - capsule.reach(gap.normal) - gap.distance
    }

    /// A lower bound on the gap, from the cached separating plane.
    fn bound(&self, capsule: &Capsule, center: DVec3) -> f64 {
        self.gap.normal.dot(center) - capsule.reach(self.gap.normal) - self.offset
    }

    fn measure(&mut self, capsule: &Capsule, center: DVec3) -> Contact {
        if self.query != (center, capsule.radius) {
            (self.query, self.gap) = ((center, capsule.radius), self.piece.gap(capsule, center));
            self.offset = Self::offset(&self.gap, capsule, center);
        }
        Contact { gap: self.gap.distance, normal: self.gap.normal, point: self.gap.point, owner: self.owner }
    }

    /// Conservative advancement: the fraction of the motion at which the gap falls below `min_gap`, if under `limit`.
    ///
    /// It aims slightly deeper than it stops, so a capsule that slides over a seam at the right gap hits nothing.
    fn sweep(&mut self, sweep: &Sweep<'_>, limit: f64) -> Option<Hit> {
        let &Sweep { capsule, from, motion, min_gap, precision } = sweep;
        let (mut fraction, mut contact) = (0.0, None);
        for _ in 0..MAX_ADVANCES {
            let clearance = self.bound(capsule, from + fraction * motion) - min_gap + precision;
            let closing = -self.gap.normal.dot(motion);
            let stops_here = contact.is_some() && clearance < 0.5 * precision;
            if stops_here {
                return contact.filter(|_| closing * (1.0 - fraction) > GRAZE * precision).map(|it| (fraction, it));
            }
            if clearance > 0.5 * precision {
                if closing * (limit - fraction) <= clearance {
                    return None;
                }
                fraction += clearance / closing;
            }
            contact = Some(self.measure(capsule, from + fraction * motion));
        }
        contact.map(|contact| (fraction, contact))
    }
}

struct Sweep<'a> {
    capsule: &'a Capsule,
    from: DVec3,
    motion: DVec3,
    min_gap: f64,
    precision: f64,
}

pub struct PieceCache<'a> {
    obstacles: Obstacles<'a>,
    dims: &'a Dimensions,
    cached: Vec<Cached<'a>>,
    /// The corners of the AABB within which every piece is cached.
    covered: Option<[DVec3; 2]>,
}

impl<'a> PieceCache<'a> {
    pub fn new(obstacles: Obstacles<'a>) -> Self {
        Self { obstacles, dims: &obstacles.own.dims, cached: Vec::new(), covered: None }
    }

    /// Refills the cache unless it already covers the capsule's path.
    fn cover(&mut self, capsule: &Capsule, from: DVec3, to: DVec3) {
        let half = capsule.half_extents() + self.dims.skin + self.dims.tolerance();
        let (low, high) = (from.min(to) - half, from.max(to) + half);
        if self.covered.is_some_and(|[min, max]| min.cmple(low).all() && max.cmpge(high).all()) {
            return;
        }
        let Dimensions { capsule: Capsule { radius, .. }, up, step_height, .. } = *self.dims;
        // Ground probes reach down by about the step height plus a radius.
        let margin = CACHE_MARGIN * radius + up.abs() * (step_height + radius);
        let (low, high) = (low - margin, high + margin);
        self.covered = Some([low, high]);
        self.cached.clear();
        self.obstacles.each(low.midpoint(high), 0.5 * (high - low), |piece, owner| {
            self.cached.push(Cached::new(piece, owner, capsule, from));
        });
        // Nearest first: an early hit saves distance queries on the other pieces.
        self.cached.sort_by(|a, b| a.gap.distance.total_cmp(&b.gap.distance));
    }

    /// The contacts whose gap is less than `within`, which must not exceed the skin plus the contact tolerance.
    pub fn contacts(&mut self, center: DVec3, within: f64) -> Vec<Contact> {
        let capsule = &self.dims.capsule;
        self.cover(capsule, center, center);
        let near = self.cached.iter_mut().filter(|cached| cached.bound(capsule, center) < within);
        near.map(|cached| cached.measure(capsule, center))
            .filter(|it| it.gap < within && it.is_solid(capsule))
            .collect()
    }

    /// Sweeps the character until it comes within its skin of a piece that `blocks`. It may leave, or slide along, a
    /// piece that is already nearer. Returns the final centre, and any hit with the fraction of the motion travelled.
    pub fn sweep(&mut self, from: DVec3, motion: DVec3, blocks: impl Fn(&Contact) -> bool) -> (DVec3, Option<Hit>) {
        self.sweep_with(&self.dims.capsule, self.dims.skin, from, motion, blocks)
    }

    /// Like [`sweep`](Self::sweep), for any capsule and minimum gap.
    pub fn sweep_with(
        &mut self,
        capsule: &Capsule,
        min_gap: f64,
        from: DVec3,
        motion: DVec3,
        blocks: impl Fn(&Contact) -> bool,
    ) -> (DVec3, Option<Hit>) {
        if motion == DVec3::ZERO {
            return (from, None);
        }
        self.cover(capsule, from, from + motion);
        let sweep = Sweep { capsule, from, motion, min_gap, precision: self.dims.precision() };
        let mut first = None::<Hit>;
        for cached in &mut self.cached {
            let limit = first.map_or(1.0, |(fraction, _)| fraction);
            let stops = |(fraction, hit): &Hit| *fraction < limit && hit.is_solid(capsule) && blocks(hit);
            first = cached.sweep(&sweep, limit).filter(stops).or(first);
        }
        let Some((fraction, hit)) = first else { return (from + motion, None) };
        // Back off to exactly the minimum gap, or the next sweep would start too deep to pass over seams.
        let fraction = (fraction - (min_gap - hit.gap).max(0.0) / hit.normal.dot(motion).abs()).max(0.0);
        (from + fraction * motion, Some((fraction, hit)))
    }
}
