//! One collider piece at its world pose, and each kind of query against it.

use super::convex::{Convex, Placed};
use super::gjk::Gap;
use super::piece::{Frame, Placement};
use super::sweep::{Obstacle, QueryShape};
use super::{Found, Ray};
use crate::Shape;
use crate::geometry::bvh::Probe;
use crate::geometry::probes::{Around, BOX_SLACK, Moving};
use crate::portable::PortableQuat;
use crate::shape::Surface;
use crate::shape::rays::{INSIDE, Line, RayBasis};
use crate::state::{Collider, NONE, Pose};
use glam::{DMat3, Vec3, Vec3Swizzles};

pub struct Target<'a> {
    pub slot: u32,
    pub collider: &'a Collider,
    pub shape: &'a Shape,
    pub pose: Pose,
}

/// Receives each hit, and may lower the distance limit.
pub trait Sink: FnMut(Found, &mut f32) {}
impl<T: FnMut(Found, &mut f32)> Sink for T {}

impl Target<'_> {
    /// The GPU version is `ray_against` in `shaders/query/target.wgsl`.
    pub fn cast_ray(&self, ray: &Ray, limit: &mut f32, sink: &mut impl Sink) {
        let rotation = (self.pose.rotation * self.collider.rotation).normalized();
        let offset = self.pose.span_to(self.pose.rotation.rotate(self.collider.position), &Pose::IDENTITY, ray.origin);
        let line =
            Line { origin: rotation.conjugate().rotate(offset), direction: rotation.conjugate().rotate(ray.direction) };
        let found = |triangle, distance: f32, normal: Vec3| {
            let normal = if distance < 0.0 { None } else { rotation.rotate(normal).try_normalize() };
            let (point, normal) = (ray.at(distance.max(0.0)), normal.unwrap_or(-ray.direction));
            Found { slot: self.slot, triangle, distance, point, normal }
        };
        let Some(surface) = self.shape.surface() else {
            let span = line.through(self.shape);
            if span.enter <= span.leave.min(*limit) && span.leave > 0.0 {
                sink(found(NONE, if span.enter < 0.0 { INSIDE } else { span.enter }, span.normal), limit);
            }
            return;
        };
        let sight = RayBasis::along(line);
        let reach = line.direction * *limit;
        let mut meet = |part: u32, limit: &mut f32| {
            let corners @ [a, b, c] = surface.corners(part);
            if let Some(distance) = sight.meets(corners).filter(|distance| (0.0..=*limit).contains(distance)) {
                let normal = (b - a).cross(c - a);
                let facing = if normal.dot(line.direction) > 0.0 { -normal } else { normal };
                sink(found(surface.triangle(part), distance, facing), limit);
            }
        };
        match surface {
            // A ray within a few cells, such as a wheel's, skips the hierarchy and tests those cells directly.
            Surface::Heightfield(field) if reach.xz().abs().cmple(field.grid.cell_size).all() => {
                let slack = BOX_SLACK * (line.origin.abs() + reach.abs() + field.grid.half).max_element();
                let (low, high) = (line.origin + reach.min(Vec3::ZERO), line.origin + reach.max(Vec3::ZERO));
                surface.search(low - slack, high + slack, &mut |part| meet(part, limit));
            }
            _ => surface.probe(&Moving::new(line.origin, line.direction, Vec3::ZERO), limit, &mut meet),
        }
    }

    pub fn cast_shape(&self, query: &QueryShape<'_>, direction: Vec3, limit: &mut f32, sink: &mut impl Sink) {
        let frame = self.frame();
        let query = QueryShape { placed: frame.to_local(query.placed), ..*query };
        let direction = frame.axes.transpose() * direction.as_dvec3();
        // The tolerance lets a hit at the same distance reach the sink, which breaks the tie.
        let cast =
            |obstacle: &Obstacle<'_>, limit: f32| query.cast(direction, f64::from(limit * (1.0 + BOX_SLACK)), obstacle);
        self.each_obstacle(&frame, || query.placed.probe(direction.as_vec3()), cast, limit, sink);
    }

    /// Reports each part that the query shape penetrates by more than its skin.
    pub fn overlap(&self, query: &QueryShape<'_>, sink: &mut impl Sink) {
        let frame = self.frame();
        let placed = frame.to_local(query.placed);
        let depth = |part: &Obstacle<'_>, _| Some(part.signed_gap(&placed)).filter(|gap| gap.distance < -query.skin);
        self.each_obstacle(&frame, || placed.probe(Vec3::ZERO), depth, &mut 0.0, sink);
    }

    pub fn nearest(&self, point: Vec3, limit: &mut f32, sink: &mut impl Sink) {
        let frame = self.frame();
        let placed = frame.to_local(Placed { shape: Convex::POINT, position: point.as_dvec3(), axes: DMat3::IDENTITY });
        // A triangle has no inside, whatever rounding says.
        let min_distance = if self.shape.surface().is_some() { 0.0 } else { f64::MIN };
        let gap = |obstacle: &Obstacle<'_>, _| {
            let gap = obstacle.signed_gap(&placed);
            let point = if gap.distance < 0.0 { placed.position } else { gap.point };
            Some(Gap { distance: gap.distance.max(min_distance), point, ..gap })
        };
        self.each_obstacle(&frame, || Around(placed.position.as_vec3()), gap, limit, sink);
    }

    fn frame(&self) -> Frame {
        Frame::of(self.collider, Placement::of(self.pose))
    }

    fn each_obstacle<P: Probe>(
        &self,
        frame: &Frame,
        probe: impl FnOnce() -> P,
        test: impl Fn(&Obstacle<'_>, f32) -> Option<Gap>,
        limit: &mut f32,
        sink: &mut impl Sink,
    ) {
        let mut visit = |obstacle: Obstacle<'_>, triangle: u32, limit: &mut f32| {
            if let Some(gap) = test(&obstacle, *limit).map(|gap| frame.to_world(gap)) {
                let (distance, point, normal) = (gap.distance as f32, gap.point.as_vec3(), gap.normal.as_vec3());
                sink(Found { slot: self.slot, triangle, distance, point, normal }, limit);
            }
        };
        let Some(surface) = self.shape.surface() else { return visit(Obstacle::solid(self.shape), NONE, limit) };
        surface.probe(&probe(), limit, &mut |part, limit| {
            visit(Obstacle::triangle(surface, part), surface.triangle(part), limit);
        });
    }
}
