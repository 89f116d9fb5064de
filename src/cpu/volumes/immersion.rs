//! The part of a shape that lies in a volume. The GPU version is `shaders/volumes/immersion.wgsl`.
//!
//! Near a shape, the volume is taken to be what lies behind up to three planes. A plane is a normal out of the volume, and
//! the signed distance of the shape's centre.

use crate::Shape;
use crate::cpu::narrow_phase::side::Side;
use crate::state::*;
use glam::{Vec2, Vec3, Vec3Swizzles, Vec4, vec2, vec3};
use std::f32::consts::PI;

const SINES: [f32; 5] = [0.0, PRISM_SINE_1, PRISM_SINE_2, PRISM_SINE_3, 1.0];

/// A convex collider, in its own frame.
#[derive(Clone, Copy)]
pub struct Shaped<'a> {
    collider: &'a Collider,
    shape: &'a Shape,
}

impl<'a> Shaped<'a> {
    pub fn of(side: Side<'a>) -> Self {
        Self { collider: side.collider, shape: side.shape }
    }

    pub fn volume(self) -> f32 {
        let Collider { half, radius, shape, .. } = *self.collider;
        match (shape, self.shape) {
            (_, Shape::Hull(hull)) => hull.volume(),
            (CUBOID, _) => 8.0 * half.element_product(),
            (CYLINDER, _) => 2.0 * PI * half.element_product(),
            (CONE, _) => 2.0 / 3.0 * PI * half.element_product(),
            _ => PI * radius * radius * (2.0 * half.y + 4.0 / 3.0 * radius),
        }
    }

    pub fn centroid(self) -> Vec3 {
        if self.collider.shape == CONE { Vec3::Y * (-0.5 * self.collider.half.y) } else { Vec3::ZERO }
    }

    /// A point of the outline that turns about Y to make the shape: its part of the radius, and its height.
    fn outline(self, index: u32) -> Vec2 {
        let Collider { half, radius, shape, .. } = *self.collider;
        if shape == CAPSULE {
            let from_pole = index.min(9 - index) as usize;
            return vec2(
                SINES[from_pole],
                (half.y + radius * SINES[4 - from_pole]) * if index < 5 { -1.0 } else { 1.0 },
            );
        }
        vec2(f32::from(index == 1 || index == 2 && shape != CONE), if index < 2 { -half.y } else { half.y })
    }
}

/// The area of a collider's silhouette along a vector of its own frame, times that vector's length. Round shapes count
/// as ellipsoids, and hulls as two thirds of their bounding boxes.
pub fn frontal_area(collider: &Collider, along: Vec3) -> f32 {
    let half = collider.half + collider.radius;
    let faces = half.yzx() * half.zxy() * along.abs();
    match collider.shape {
        CUBOID => 4.0 * faces.element_sum(),
        HULL => 8.0 / 3.0 * faces.element_sum(),
        _ => PI * faces.length(),
    }
}

/// The plane of the volume's surface that cuts most off a shape at `point`, which has this `extent` along a normal.
///
/// It ignores planes that face much as one of the `taken` normals does. If none is left, the shape is far behind the result.
pub fn boundary(volume: Side<'_>, point: Vec3, extent: impl Fn(Vec3) -> f32, taken: [Vec3; 2]) -> Vec4 {
    let Collider { half, radius, shape, .. } = *volume.collider;
    let through = |normal: Vec3, on: Vec3| normal.extend(normal.dot(point - on));
    let (corner, radial) = (half.copysign(point), (point * vec3(1.0, 0.0, 1.0)).normalize_or(Vec3::X));
    let face = |axis: Vec3| through(axis.copysign(point), corner);
    let (mut best, mut best_score) = (Vec3::Y.extend(-HUGE), -HUGE);
    let mut offer = |plane: Vec4| {
        let score = plane.w / extent(plane.truncate());
        if score > best_score && taken.iter().all(|normal| normal.dot(plane.truncate()) < SAME_SIDE_COSINE) {
            (best, best_score) = (plane, score);
        }
    };
    match (shape, volume.shape) {
        (_, Shape::Hull(hull)) => {
            hull.0.faces.iter().for_each(|it| offer(through(it.normal.into(), (it.normal * it.distance).into())));
        }
        (PLANE, _) => offer(through(Vec3::Y, Vec3::ZERO)),
        (CUBOID, _) => [Vec3::Y, Vec3::X, Vec3::Z].into_iter().map(face).for_each(offer),
        (CYLINDER, _) => [face(Vec3::Y), through(radial, radial * half.x)].into_iter().for_each(offer),
        (CONE, _) => {
            offer(through(Vec3::NEG_Y, -half));
            offer(through((radial * (2.0 * half.y) + Vec3::Y * half.x).normalize(), Vec3::Y * half.y));
        }
        _ => {
            let core = point.clamp(-half, half);
            offer((point - core).normalize_or(Vec3::Y).extend(point.distance(core) - radius));
        }
    }
    best
}

/// Sums of tetrahedra from a point on a plane: the moment and the volume behind the plane, and the whole volume.
struct Sums {
    plane: Vec4,
    behind: Vec4,
    whole: f32,
}

impl Sums {
    fn add(&mut self, corners: [Vec3; 3]) {
        let apex = self.plane.truncate() * -self.plane.w;
        let tetrahedron = |[a, b, c]: [Vec3; 3]| (0.25 * (a + b + c) + apex).extend(1.0) * a.dot(b.cross(c));
        let corners = corners.map(|corner| corner - apex);
        let heights = corners.map(|corner| corner.dot(self.plane.truncate()));
        let (whole, is_behind) = (tetrahedron(corners), heights.map(|height| height < 0.0));
        self.whole += whole.w;
        // The plane cuts off the one corner that is alone on its side.
        let Some(alone) =
            (0..3).find(|&i| is_behind[i] != is_behind[(i + 1) % 3] && is_behind[i] != is_behind[(i + 2) % 3])
        else {
            return self.behind += whole * f32::from(is_behind[0]);
        };
        let cut =
            |other: usize| corners[alone].lerp(corners[other], heights[alone] / (heights[alone] - heights[other]));
        let tip = tetrahedron([corners[alone], cut((alone + 1) % 3), cut((alone + 2) % 3)]);
        self.behind += if is_behind[alone] { tip } else { whole - tip };
    }
}

/// The centroid of a shape's part behind a plane, and its fraction of the shape's volume.
pub fn immersed(shaped: Shaped<'_>, plane: Vec4) -> (Vec3, f32) {
    let (Collider { half, radius, shape, .. }, mut sums) =
        (*shaped.collider, Sums { plane, behind: Vec4::ZERO, whole: 0.0 });
    if shape == SPHERE {
        let depth = 1.0 - plane.w / radius;
        let offset = 0.75 * radius * (2.0 - depth).powi(2) / (3.0 - depth);
        return (plane.truncate() * -offset, 0.25 * depth * depth * (3.0 - depth));
    }
    if let Shape::Hull(hull) = shaped.shape {
        for face in &hull.0.faces {
            let corner = |index: u32| Vec3::from(hull.0.points[usize::from(face.corners[index as usize])]);
            (2..face.count).for_each(|last| sums.add([corner(0), corner(last - 1), corner(last)]));
        }
    } else {
        // A round shape's prism is symmetric about the normal, or a log would roll to rest on one of its sides.
        let (sides, mut from, turn) = match shape {
            CUBOID => (4, Vec2::ONE, Vec2::Y),
            _ => (PRISM_SIDES, vec2(plane.x, plane.z).normalize_or(Vec2::X), vec2(PRISM_SINE_3, PRISM_SINE_1)),
        };
        let at = |around: Vec2, outline: Vec2| {
            vec3(around.x * outline.x * (half.x + radius), outline.y, around.y * outline.x * (half.z + radius))
        };
        for _ in 0..sides {
            let to = turn.rotate(from);
            for band in 0..if shape == CAPSULE { 9 } else { 3 } {
                let (low, high) = (shaped.outline(band), shaped.outline(band + 1));
                sums.add([at(from, low), at(from, high), at(to, high)]);
                sums.add([at(from, low), at(to, high), at(to, low)]);
            }
            from = to;
        }
    }
    let fraction = (sums.behind.w / sums.whole).clamp(0.0, 1.0);
    (if fraction > ROUNDING { sums.behind.truncate() / sums.behind.w } else { Vec3::ZERO }, fraction)
}
