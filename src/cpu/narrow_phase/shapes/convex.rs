//! Turns the separating axis of two convex shapes into contact points, or finds that the pair needs none.

use super::features::{Feature, feature_contacts};
use super::support::{Placed, gap_along};
use super::triangle::TriangleInfo;
use super::{MAX_POINTS, Reach, Touch, side_of};
use crate::portable::PortableVector;
use crate::state::*;
use glam::Vec3A;

struct ConvexPair<'a> {
    a: &'a Placed<'a>,
    b: &'a Placed<'a>,
    reach: &'a Reach,
    tie: f32,
    graze: f32,
    /// The witness point, halfway between the surfaces.
    witness: Vec3A,
}

/// Refines the normal that `separate` found, and clips for the points. `tri` is given if `a` is a triangle.
pub fn complete(a: &Placed, b: &Placed, tri: Option<&TriangleInfo>, reach: &Reach, mut touch: Touch) -> Option<Touch> {
    let (tie, graze) = (TIE_TOLERANCE * reach.margin, reach.graze(a, b));
    let pair = ConvexPair { a, b, reach, tie, graze, witness: Vec3A::from_vec4(touch.points[0]) };
    let on_b = pair.witness + touch.normal * (0.5 * touch.separation + b.radius);
    let hits = reach.fast && touch.separation + reach.travel.dot(touch.normal) < -tie;
    if touch.on_face {
        // A heightfield is not solid from below.
        let is_solid = tri.is_none_or(|tri| touch.normal.dot(tri.up) >= -ANGULAR_SLOP);
        return (is_solid && (touch.in_hollow || !pair.grazes_any_face(&touch))).then_some(touch);
    }
    pair.polish(&mut touch);
    let (found, overlap, mut needs_witness) = (touch.normal, touch.separation, true);
    // The range in which the deepest point's gap is plausible.
    let mut allowed = -NO_POINT..=NO_POINT;
    if let Some(tri) = tri {
        let below = found.dot(tri.up) < -ANGULAR_SLOP;
        if below && touch.separation >= 0.0 {
            return None;
        }
        let front = a.normal;
        let pierces = touch.separation < -CORE_SCALE * b.inner;
        // Take the side of a mesh that supported `b`, or else that faces it. If `b` is pierced, its centre decides.
        let sides = [front.dot(reach.loaded), if pierces { 0.0 } else { front.dot(found) }];
        let side = sides.into_iter().find(|side| side.abs() > STEEP).unwrap_or(front.dot(b.position - a.position));
        let face = if tri.up != Vec3A::ZERO { front } else { front * side_of(side) };
        if !below && pair.grazes(face, found) {
            return None;
        }
        let spot = pair.witness - found * (0.5 * touch.separation);
        if face.dot(found) >= 1.0 - PARALLEL {
            touch.normal = face;
        } else if below
            || (pierces && face.dot(found) < 0.0 && !tri.has_boundary_edge())
            || !tri.is_on_active_edge(a, face, spot, found, graze)
        {
            // The normal came from an internal edge, so use the triangle's face normal instead.
            let apart = gap_along(a, b, face);
            needs_witness = hits && apart > -graze;
            if !below && !needs_witness && !pierces {
                // Unless the triangle pierces `b`, its plane must not deepen the overlap, as a tile's hidden side
                // would. Nor may `b` dip under the plane elsewhere, as a plank does across a ridge.
                let max_gap = if face.dot(found) > 1.0 - PARALLEL { NO_POINT } else { apart + reach.dip(face) };
                let is_floor = tri.up != Vec3A::ZERO || a.insets(a.inwards(), b.position).min_element() > -graze;
                allowed = if is_floor { -NO_POINT } else { touch.separation - reach.margin }..=max_gap;
            }
            (touch.normal, touch.separation) = (face, apart);
        }
    }
    if pair.grazes_any_face(&touch) {
        return None;
    }

    let [from_a, from_b] = Feature::of_both(a, b, touch.normal, reach);
    feature_contacts(&from_a, &from_b, a.half.x + a.radius + b.half.x + b.radius, reach.margin, &mut touch);
    // A line matches a curved surface only to first order, while the separation is accurate to second order.
    touch.points[..touch.count].iter_mut().for_each(|point| point.w = point.w.max(touch.separation));
    let deepest = touch.deepest();
    if needs_witness && touch.separation < deepest - tie {
        touch.count = touch.count.min(MAX_POINTS - 1);
        touch.add(on_b - touch.normal * (b.radius + 0.5 * touch.separation), touch.separation);
    }
    // Every triangle might leave a deep overlap to its neighbours, so each keeps one point, at the overlap's depth.
    if tri.is_some() && overlap < -reach.margin && (touch.count == 0 || !allowed.contains(&deepest)) {
        return Some(Touch::witnessed(touch.normal, overlap, on_b, b.radius));
    }
    allowed.contains(&deepest).then_some(touch)
}

impl ConvexPair<'_> {
    /// Snaps the normal to the first exact feature axis that is as good. Stacks need that, as does CPU-GPU agreement.
    fn polish(&self, touch: &mut Touch) {
        let [on_a, on_b] = Feature::of_both(self.a, self.b, touch.normal, self.reach);
        let across = on_a.along().cross3(on_b.along());
        let across = if across.length_squared() > PARALLEL { across.normalized() } else { Vec3A::ZERO };
        let rolls = has_rim(self.a.shape) || has_rim(self.b.shape);
        let (normal, min_gain) = (touch.normal, MIN_GAIN * self.reach.margin);
        // On a curved shape, a small loss of separation means a large error in angle.
        let face_loss = if self.a.radius + self.b.radius == 0.0 { self.tie } else { min_gain };
        let try_axis = |axis: Vec3A, hinge: Vec3A, max_loss: f32| {
            if axis.dot(normal) <= ALIGNED {
                return None;
            }
            let axis = if hinge == Vec3A::ZERO { axis } else { self.roll(axis, hinge) };
            let apart = gap_along(self.a, self.b, axis);
            (apart > touch.separation - max_loss).then_some((axis, apart))
        };
        let try_face = |feature: &Feature, side: f32| {
            try_axis(feature.normal * (side * f32::from(feature.is_face())), Vec3A::ZERO, face_loss)
        };
        let try_edge = |feature: &Feature, shape: &Placed, side: f32| {
            let hinge = if rolls { feature.hinge(shape, normal) } else { Vec3A::ZERO };
            let axis = if feature.is_face() && hinge != Vec3A::ZERO { normal } else { feature.normal * side };
            try_axis(axis, hinge, min_gain)
        };
        (touch.normal, touch.separation) = try_face(&on_a, 1.0)
            .or_else(|| try_face(&on_b, -1.0))
            .or_else(|| try_axis(across * side_of(across.dot(normal)), Vec3A::ZERO, min_gain))
            .or_else(|| try_edge(&on_a, self.a, 1.0))
            .or_else(|| try_edge(&on_b, self.b, -1.0))
            .unwrap_or((normal, touch.separation));
    }

    /// Rotates a normal about a hinge to maximize the gap, by one secant step on the gap's slope. GJK cannot find that
    /// maximum precisely, since the gap itself hardly changes near it.
    fn roll(&self, normal: Vec3A, hinge: Vec3A) -> Vec3A {
        let aside = hinge.cross3(normal);
        let turned = |angle: f32| normal + (aside + hinge.cross3(aside) * (0.5 * angle)) * angle;
        let slope = |axis: Vec3A| {
            (self.b.support(Vec3A::ONE, -axis) - self.a.support(Vec3A::ONE, axis)).dot(hinge.cross3(axis))
        };
        let [before, after] = [-ANGULAR_SLOP, ANGULAR_SLOP].map(turned).map(slope);
        let angle = ANGULAR_SLOP * (before + after) / (before - after).max(TINY);
        if angle.abs() < ANGULAR_SLOP { turned(angle).normalized() } else { normal }
    }

    /// Whether `b` stays outside a face's plane, to within a graze, so that only the face's edge is in its way. A
    /// contact with that edge would be a ghost collision at the seam between two tiles.
    fn grazes(&self, face: Vec3A, normal: Vec3A) -> bool {
        let travel = self.reach.travel;
        !self.reach.is_loaded(normal)
            && face.dot(normal) < ALIGNED
            && gap_along(self.a, self.b, face) + travel.dot(face).min(0.0) > -self.graze
    }

    fn grazes_any_face(&self, touch: &Touch) -> bool {
        [(self.a, 1.0), (self.b, -1.0)].into_iter().any(|(shape, side)| {
            let spot = self.witness - touch.normal * (0.5 * side * touch.separation);
            let local = shape.local(spot - shape.position);
            let at_spot = shape.face_planes().filter(|(normal, distance)| distance - normal.dot(local) < self.graze);
            let mut faces = at_spot.map(|(normal, _)| shape.axes * normal * side);
            faces.any(|face| self.grazes(face, touch.normal))
        })
    }
}
