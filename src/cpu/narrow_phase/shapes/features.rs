//! Support features (the face, line or point that a shape presents to another), and clipping one against the other.

use super::support::{Placed, outwards};
use super::{MAX_POINTS, Reach, Touch, best_axis, side_of};
use crate::portable::PortableVector;
use crate::state::*;
use glam::Vec3A;
use std::ops::{Add, Mul};

const CORNERS: usize = FACE_CORNERS as usize;

/// A face, line or point on a shape's surface. A face's corners are in order, with either winding.
pub struct Feature {
    corners: [Vec3A; CORNERS],
    count: usize,
    /// The outward normal.
    pub normal: Vec3A,
}

impl Feature {
    /// The features with which `a` and `b` face each other.
    pub fn of_both(a: &Placed, b: &Placed, normal: Vec3A, reach: &Reach) -> [Self; 2] {
        let tie = TIE_TOLERANCE * reach.margin;
        [Self::of(a, normal, b.position, tie), Self::of(b, -normal, b.position, tie)]
    }

    fn of(shape: &Placed, direction: Vec3A, other: Vec3A, tie: f32) -> Self {
        let mut feature = Self { corners: [Vec3A::ZERO; CORNERS], count: 0, normal: Vec3A::ZERO };
        let (local, half) = (shape.local(direction), shape.half);
        let rim = if is_roller(shape.shape) { outwards(local) } else { Vec3A::ZERO };
        let slant = || (rim * (2.0 * half.y)).with_y(half.x).normalize_or_zero();
        match (shape.shape, shape.hull) {
            (TRIANGLE, _) => {
                (0..3).for_each(|corner| feature.push(shape.position + shape.axes.col(corner)));
                return Self { normal: shape.normal * side_of(shape.normal.dot(direction)), ..feature };
            }
            (_, Some(hull)) => {
                let (top, mut best) = (hull.support(local), (&hull.faces[0], -NO_POINT));
                for face in hull.faces.iter().filter(|face| face.distance - face.normal.dot(top) < tie) {
                    let facing = face.normal.dot(local);
                    best = if facing > best.1 + PARALLEL { (face, facing) } else { best };
                }
                best.0.corners[..best.0.count as usize].iter().for_each(|&i| feature.push(hull.points[usize::from(i)]));
                feature.normal = best.0.normal;
            }
            (CUBOID, _) => {
                let face = best_axis(local.abs(), TIE_TOLERANCE);
                let (u, v) = (Vec3A::AXES[(face + 1) % 3] * half, Vec3A::AXES[(face + 2) % 3] * half);
                feature.normal = Vec3A::AXES[face] * side_of(local[face]);
                let middle = feature.normal * half;
                [u + v, v - u, -u - v, u - v].into_iter().for_each(|corner| feature.push(middle + corner));
            }
            (CYLINDER, _) if local.y.abs() > local.dot(rim) => feature.cap(shape, local, other),
            (CONE, _) if -local.y > local.dot(slant()) => feature.cap(shape, local, other),
            (CONE, _) => feature.line([(rim * half.x).with_y(-half.y), Vec3A::Y * half.y], slant()),
            (SPHERE, _) => feature.push(local * shape.radius),
            _ => feature.line([-1.0, 1.0].map(|end| (rim * half.x).with_y(end * half.y) + local * shape.radius), rim),
        }
        feature.corners[..feature.count].iter_mut().for_each(|corner| *corner = shape.position + shape.axes * *corner);
        Self { normal: shape.axes * feature.normal, ..feature }
    }

    fn push(&mut self, corner: Vec3A) {
        self.corners[self.count] = corner;
        self.count += 1;
    }

    fn line(&mut self, ends: [Vec3A; 2], normal: Vec3A) {
        ends.into_iter().for_each(|end| self.push(end));
        self.normal = normal;
    }

    /// Approximates a round cap by an octagon. A level cap has a corner towards `other`, if that is off its centre.
    /// A tilted cap has one where its rim is lowest.
    fn cap(&mut self, shape: &Placed, local: Vec3A, other: Vec3A) {
        let towards = shape.local(other - shape.position).with_y(0.0);
        let level = if towards.length() > 0.5 * shape.half.x { towards } else { Vec3A::X };
        let mut spoke = outwards(if local.with_y(0.0).length() > ANGULAR_SLOP { local } else { level }) * shape.half.x;
        self.normal = Vec3A::Y * side_of(local.y);
        for _ in 0..CORNERS {
            self.push(spoke + self.normal * shape.half.y);
            spoke = (spoke + spoke.cross3(Vec3A::Y)) * 0.5f32.sqrt();
        }
    }

    pub fn is_face(&self) -> bool {
        self.count > 2
    }

    /// The axis about which a normal can rotate and stay on this feature: a roller's axis, a face's edge, or zero.
    pub fn hinge(&self, shape: &Placed, normal: Vec3A) -> Vec3A {
        if is_roller(shape.shape) {
            return if self.is_face() { Vec3A::ZERO } else { shape.axes.y_axis };
        }
        let edge = |i: usize| (self.corners[(i + 1) % self.count] - self.corners[i]).normalize_or_zero();
        (0..self.count).map(edge).find(|edge| edge.dot(normal).abs() < ANGULAR_SLOP).unwrap_or_default()
    }

    /// The direction of a line feature, or zero for any other feature.
    pub fn along(&self) -> Vec3A {
        if self.count == 2 { (self.corners[1] - self.corners[0]).normalized() } else { Vec3A::ZERO }
    }
}

/// A convex polygon, or a line, with at most `N` corners.
pub struct Polygon<T, const N: usize> {
    pub corners: [T; N],
    pub count: usize,
}

impl<T: Copy + Add<Output = T> + Mul<f32, Output = T>, const N: usize> Polygon<T, N> {
    /// Sutherland-Hodgman: cuts off what lies more than `tie` past a plane. `beyond` gives a corner's signed distance.
    pub fn clip(&mut self, tie: f32, beyond: impl Fn(T) -> f32) {
        if self.corners[..self.count].iter().all(|&corner| beyond(corner) <= tie) {
            return;
        }
        let (old, count) = (self.corners, std::mem::take(&mut self.count));
        let mut last = old[count - 1];
        for (i, &corner) in old[..count].iter().enumerate() {
            let (from, to) = (beyond(last), beyond(corner));
            // A line has one edge, not two.
            if (from <= tie) != (to <= tie) && (count > 2 || i > 0) {
                let t = (from / (from - to)).clamp(0.0, 1.0);
                self.push(last * (1.0 - t) + corner * t);
            }
            if to <= tie {
                self.push(corner);
            }
            last = corner;
        }
    }

    /// Rounding can bend a polygon enough to give it a corner too many. That duplicates another, and is dropped.
    fn push(&mut self, corner: T) {
        if self.count < N {
            self.corners[self.count] = corner;
            self.count += 1;
        }
    }
}

/// Sets the contact points by clipping the incident feature against the reference feature, projected along the normal.
///
/// `girth` is the sum of the radii with which the surfaces curve away from two line features.
pub fn feature_contacts(on_a: &Feature, on_b: &Feature, girth: f32, margin: f32, touch: &mut Touch) {
    let tie = TIE_TOLERANCE * margin;
    let facing = |feature: &Feature| f32::from(feature.is_face()) + feature.normal.dot(touch.normal).abs();
    let (base, other, normal) =
        if facing(on_b) > facing(on_a) + PARALLEL { (on_b, on_a, -touch.normal) } else { (on_a, on_b, touch.normal) };
    touch.count = 0;
    if base.normal.dot(normal) < STEEP {
        return;
    }
    // Clipping one feature against another gives at most as many corners as both have.
    let mut polygon = Polygon { corners: [Vec3A::ZERO; 2 * CORNERS], count: other.count };
    polygon.corners[..CORNERS].copy_from_slice(&other.corners);
    let (start, along) = (base.corners[0], base.along());
    let winding = side_of((base.corners[1] - start).cross3(base.corners[2] - start).dot(normal));
    for i in 0..if touch.in_hollow { 0 } else { base.count } {
        let edge = base.corners[(i + 1) % base.count] - base.corners[i];
        let outwards = if base.is_face() { edge.cross3(normal) * winding } else { normal * edge.dot(normal) - edge };
        let (through, outwards) = (base.corners[i], outwards.normalize_or_zero());
        polygon.clip(tie, |corner| (corner - through).dot(outwards));
    }

    let gap = |corner: Vec3A| (corner - start).dot(base.normal) / base.normal.dot(normal);
    // If there are too many corners, take an evenly spaced subset that starts at the deepest.
    let (corners, mut first) = (&polygon.corners[..polygon.count], 0);
    for (i, &corner) in corners.iter().enumerate().filter(|_| corners.len() > MAX_POINTS) {
        first = if gap(corner) < gap(corners[first]) - tie { i } else { first };
    }
    let count = corners.len().min(MAX_POINTS);
    for corner in (0..count).map(|i| corners[(first + i * corners.len() / count) % corners.len()]) {
        // Two crossing lines touch only at the crossing, which the witness point covers.
        let aside = (corner - start).dot(along.cross3(normal));
        if aside.abs() >= margin {
            return touch.count = 0;
        }
        let gap = gap(corner) + aside * aside / (2.0 * girth).max(tie);
        touch.add(corner - normal * (0.5 * gap), gap);
    }
}
