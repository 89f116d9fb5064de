//! Quickhull, always adding the furthest point first, so that it can stop at a vertex limit with the best points.

use crate::{Error, Result, limits};
use glam::{DVec3, Vec3};

/// The tolerance as a fraction of the cloud's distance from the origin: a few rounding errors of an `f32`.
const ROUNDING: f64 = 1e-6;

/// A triangle of the hull, anticlockwise from outside.
pub struct Facet {
    pub corners: [usize; 3],
    pub normal: DVec3,
    /// The index and distance of the point that lies furthest outside this facet.
    furthest: (usize, f64),
}

pub struct Cloud<'a> {
    points: &'a [Vec3],
    /// Lengths under this, m, are rounding error.
    pub tolerance: f64,
}

impl<'a> Cloud<'a> {
    pub fn new(points: &'a [Vec3]) -> Self {
        let reach = points.iter().map(|point| point.abs().max_element()).fold(0.0, f32::max);
        Self { points, tolerance: ROUNDING * f64::from(reach) }
    }

    pub fn at(&self, point: usize) -> DVec3 {
        self.points[point].as_dvec3()
    }

    /// The index and score of the best point. A tie goes to the point further from `from`, which is a true hull vertex.
    fn best(&self, from: DVec3, score: impl Fn(DVec3) -> f64) -> (usize, f64) {
        let scores = self.points.iter().map(|point| point.as_dvec3()).map(|p| (score(p), p.distance_squared(from)));
        let mut best = (0, (f64::MIN, 0.0));
        for (point, scores) in scores.enumerate() {
            best = if scores > best.1 { (point, scores) } else { best };
        }
        (best.0, best.1.0)
    }

    fn facet(&self, corners: [usize; 3]) -> Facet {
        let (a, normal) = (self.at(corners[0]), normal_of(corners.map(|corner| self.at(corner))));
        Facet { corners, normal, furthest: self.best(a, |point| normal.dot(point - a)) }
    }

    fn tetrahedron(&self) -> Result<[usize; 4]> {
        let min_size = f64::from(*limits::SIZE.start()).max(4.0 * self.tolerance);
        let spread = |(point, distance): (usize, f64), what: &str| {
            let expected = format!("spread over a volume that is at least {min_size:.1e} m thick");
            if distance >= min_size { Ok(point) } else { Err(Error::invalid("a hull's set of points", what, expected)) }
        };
        let a = self.best(DVec3::ZERO, |point| point.distance_squared(self.at(0))).0;
        let start = self.at(a);
        let b = spread(self.best(start, |point| point.distance(start)), "all in one place")?;
        let along = (self.at(b) - start).normalize();
        let c = spread(self.best(start, |point| along.cross(point - start).length()), "all on one line")?;
        let normal = along.cross(self.at(c) - start).normalize();
        let d = spread(self.best(start, |point| normal.dot(point - start).abs()), "all in one plane")?;
        Ok(if normal.dot(self.at(d) - start) < 0.0 { [a, b, c, d] } else { [a, c, b, d] })
    }

    /// The hull of at most `max` of the points, with no vertex inside an edge or face.
    pub fn hull(&self, max: usize) -> Result<Vec<Facet>> {
        let facets = self.grow(max)?;
        let mut kept = corners_of(&facets);
        let count = kept.len();
        // Among collinear or coplanar points, rounding decides which is furthest, and may pick one in the middle.
        for place in (0..count).rev() {
            let point = kept.remove(place);
            if self.stands_out(point, &kept, &facets) {
                kept.insert(place, point);
            }
        }
        Ok(if kept.len() == count { facets } else { self.hull_of(&kept).unwrap_or(facets) })
    }

    fn hull_of(&self, chosen: &[usize]) -> Result<Vec<Facet>> {
        let points: Vec<_> = chosen.iter().map(|&point| self.points[point]).collect();
        let mut facets = Cloud { points: &points, ..*self }.grow(points.len())?;
        facets.iter_mut().for_each(|facet| facet.corners = facet.corners.map(|corner| chosen[corner]));
        Ok(facets)
    }

    /// Whether a vertex of `facets` lies outside the hull of `others`.
    fn stands_out(&self, point: usize, others: &[usize], facets: &[Facet]) -> bool {
        let leads = |direction: DVec3, other: usize| direction.dot(self.at(point) - self.at(other)) > self.tolerance;
        let around = facets.iter().filter(|facet| facet.corners.contains(&point));
        let outwards = around.map(|facet| facet.normal).sum::<DVec3>().normalize_or_zero();
        // The first test is cheap, and accepts nearly every true vertex.
        others.iter().all(|&other| leads(outwards, other))
            || self.hull_of(others).map_or(true, |hull| hull.iter().any(|facet| leads(facet.normal, facet.corners[0])))
    }

    fn grow(&self, max: usize) -> Result<Vec<Facet>> {
        let [a, b, c, d] = self.tetrahedron()?;
        let mut facets = Vec::from([[a, b, c], [b, a, d], [c, b, d], [a, c, d]].map(|corners| self.facet(corners)));
        for _ in 4..max {
            let furthest = facets.iter().map(|facet| facet.furthest).max_by(|a, b| a.1.total_cmp(&b.1));
            let Some((apex, _)) = furthest.filter(|&(_, height)| height > self.tolerance) else { break };
            // The threshold is far above `f64` rounding and far below the points', so the horizon is always one loop.
            let sees = |facet: &mut Facet| {
                facet.normal.dot(self.at(apex) - self.at(facet.corners[0])) > ROUNDING * self.tolerance
            };
            let edges: Vec<_> = facets.extract_if(.., sees).flat_map(|facet| edges_of(facet.corners)).collect();
            let horizon = edges.iter().filter(|&&[from, to]| !edges.contains(&[to, from]));
            facets.extend(horizon.map(|&[from, to]| self.facet([from, to, apex])));
        }
        Ok(facets)
    }
}

/// The indices of the points that the facets use, in ascending order.
pub fn corners_of(facets: &[Facet]) -> Vec<usize> {
    let mut corners: Vec<_> = facets.iter().flat_map(|facet| facet.corners).collect();
    corners.sort_unstable();
    corners.dedup();
    corners
}

pub fn normal_of([a, b, c]: [DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a).normalize_or_zero()
}

pub fn edges_of([a, b, c]: [usize; 3]) -> [[usize; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}
