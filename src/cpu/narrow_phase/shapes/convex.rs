//! Turns the separating axis of two convex shapes into contact points, or finds that the pair needs none.

use super::features::{Feature, overlay};
use super::support::{Placed, apart_along};
use super::triangle::Rim;
use super::{MAX_POINTS, Reach, Touch, side_of};
use crate::state::*;
use glam::Vec3A;

struct Meeting<'a> {
    a: &'a Placed<'a>,
    b: &'a Placed<'a>,
    reach: &'a Reach,
    tie: f32,
    graze: f32,
    /// The witness point, halfway between the surfaces.
    witness: Vec3A,
}

/// Refines the normal that `separate` found, and clips for the points. `tri` is given if `a` is a triangle.
pub fn complete(
    a: &Placed<'_>,
    b: &Placed<'_>,
    rim: Option<&Rim<'_>>,
    reach: &Reach,
    mut touch: Touch,
) -> Option<Touch> {
    let (tie, graze) = (TIE_TOLERANCE * reach.margin, reach.graze(a, b));
    let meeting = Meeting { a, b, reach, tie, graze, witness: Vec3A::from_vec4(touch.points[0]) };
    let on_b = meeting.witness + touch.normal * (0.5 * touch.separation + b.radius);
    let hits = reach.fast && touch.separation + reach.travel.dot(touch.normal) < -tie;
    if touch.on_face {
        // A heightfield is not solid from below.
        let is_solid = rim.is_none_or(|rim| touch.normal.dot(rim.up) >= -LEAN);
        return (is_solid && !meeting.grazes_a_flat(&touch)).then_some(touch);
    }
    meeting.polish(&mut touch);
    let (found, overlap, mut needs_witness) = (touch.normal, touch.separation, true);
    // The range in which the deepest point's gap is plausible.
    let mut sanitize = -NO_POINT..=NO_POINT;
    if let Some(rim) = rim {
        let below = found.dot(rim.up) < -LEAN;
        if below && touch.separation >= 0.0 {
            return None;
        }
        let front = a.normal;
        let pierces = touch.separation < -CCD_CORE * b.inner;
        // Take the side of a mesh that supported `b`, or else that faces it. If `b` is pierced, its centre decides.
        let sides = [front.dot(reach.loaded), if pierces { 0.0 } else { front.dot(found) }];
        let side = sides.into_iter().find(|side| side.abs() > STEEP).unwrap_or(front.dot(b.position - a.position));
        let face = if rim.up != Vec3A::ZERO { front } else { front * side_of(side) };
        if !below && meeting.grazes(face, found) {
            return None;
        }
        let spot = meeting.witness - found * (0.5 * touch.separation);
        if face.dot(found) >= 1.0 - PARALLEL {
            touch.normal = face;
        } else if below
            || (pierces && face.dot(found) < 0.0 && !rim.has_a_border())
            || !rim.is_on_a_ridge(a, face, spot, found, graze)
        {
            // The normal came from an internal edge, so use the triangle's face normal instead.
            let apart = apart_along(a, b, face);
            needs_witness = hits && apart > -graze;
            if !below && !needs_witness && !pierces {
                // Unless the triangle pierces `b`, its plane must not deepen the overlap, as a tile's hidden side
                // would. Nor may `b` dip under the plane elsewhere, as a plank does across a ridge.
                let most = if face.dot(found) > FLUSH { NO_POINT } else { apart + reach.dip(face) };
                let is_floor = rim.up != Vec3A::ZERO || a.insets(a.inwards(), b.position).min_element() > -graze;
                sanitize = if is_floor { -NO_POINT } else { touch.separation - reach.margin }..=most;
            }
            (touch.normal, touch.separation) = (face, apart);
        }
    }
    if meeting.grazes_a_flat(&touch) {
        return None;
    }

    let [from_a, from_b] = Feature::of_both(a, b, touch.normal, reach);
    overlay(&from_a, &from_b, a.half.x + a.radius + b.half.x + b.radius, reach.margin, &mut touch);
    // A line matches a curved surface only to first order, while the separation is accurate to second order.
    touch.points[..touch.count].iter_mut().for_each(|point| point.w = point.w.max(touch.separation));
    let deepest = touch.deepest();
    if needs_witness && touch.separation < deepest - tie - (from_a.lag + from_b.lag).min(graze) {
        touch.count = touch.count.min(MAX_POINTS - 1);
        touch.add(on_b - touch.normal * (b.radius + 0.5 * touch.separation), touch.separation);
    }
    // Every triangle might leave a deep overlap to its neighbours, so each keeps one point, at the overlap's depth.
    if rim.is_some() && overlap < -reach.margin && (touch.count == 0 || !sanitize.contains(&deepest)) {
        return Some(Touch::witnessed(touch.normal, overlap, on_b, b.radius));
    }
    sanitize.contains(&deepest).then_some(touch)
}

impl Meeting<'_> {
    /// Snaps the normal to the first exact feature axis that is as good. Stacks need that, as does CPU-GPU agreement.
    fn polish(&self, touch: &mut Touch) {
        let [on_a, on_b] = Feature::of_both(self.a, self.b, touch.normal, self.reach);
        let across = on_a.along().cross(on_b.along());
        let across = if across.length_squared() > PARALLEL { across.normalize() } else { Vec3A::ZERO };
        let rolls = has_rim(self.a.shape) || has_rim(self.b.shape);
        for i in 0..5 {
            let (feature, shape, side) = if i % 3 == 0 { (&on_a, self.a, 1.0) } else { (&on_b, self.b, -1.0) };
            let hinge = if i > 2 && rolls { feature.hinge(shape, touch.normal) } else { Vec3A::ZERO };
            let axis = match i {
                0 | 1 => feature.normal * (side * f32::from(feature.is_face())),
                2 => across * side_of(across.dot(touch.normal)),
                _ if feature.is_face() && hinge != Vec3A::ZERO => touch.normal,
                _ => feature.normal * side,
            };
            if axis.dot(touch.normal) <= ALIGNED {
                continue;
            }
            let axis = if hinge == Vec3A::ZERO { axis } else { self.roll(axis, hinge) };
            // On a curved shape, a small loss of separation means a large error in angle.
            let is_flat = i < 2 && self.a.radius + self.b.radius == 0.0;
            let apart = apart_along(self.a, self.b, axis);
            if apart > touch.separation - if is_flat { self.tie } else { MIN_GAIN * self.reach.margin } {
                return (touch.normal, touch.separation) = (axis, apart);
            }
        }
    }

    /// Rotates a normal about a hinge to maximize the gap, by one secant step on the gap's slope. GJK cannot find that
    /// maximum precisely, since the gap itself hardly changes near it.
    fn roll(&self, normal: Vec3A, hinge: Vec3A) -> Vec3A {
        let aside = hinge.cross(normal);
        let turned = |angle: f32| normal + (aside + hinge.cross(aside) * (0.5 * angle)) * angle;
        let [before, after] = [-NORMAL_PROBE, NORMAL_PROBE].map(turned).map(|axis| {
            (self.b.furthest(Vec3A::ONE, -axis) - self.a.furthest(Vec3A::ONE, axis)).dot(hinge.cross(axis))
        });
        let angle = NORMAL_PROBE * (before + after) / (before - after).max(TINY);
        if angle.abs() < MAX_NORMAL_CORRECTION { turned(angle).normalize() } else { normal }
    }

    /// Whether `b` stays outside a face's plane, to within a graze, so that only the face's edge is in its way. A
    /// contact with that edge would be a ghost collision at the seam between two tiles.
    fn grazes(&self, face: Vec3A, normal: Vec3A) -> bool {
        let travel = self.reach.travel;
        !self.reach.bears(normal)
            && face.dot(normal) < ALIGNED
            && apart_along(self.a, self.b, face) + travel.dot(face).min(0.0) > -self.graze
    }

    fn grazes_a_flat(&self, touch: &Touch) -> bool {
        [(self.a, 1.0), (self.b, -1.0)].into_iter().any(|(shape, side)| {
            let spot = self.witness - touch.normal * (0.5 * side * touch.separation);
            let local = shape.local(spot - shape.position);
            let through_spot = shape.flats().filter(|(normal, distance)| distance - normal.dot(local) < self.graze);
            let mut faces = through_spot.map(|(normal, _)| shape.axes * normal * side);
            faces.any(|face| self.grazes(face, touch.normal))
        })
    }
}
