//! From the axis that parts two convex shapes to their contact points, or to the finding that they need none.

use super::distance::Cores;
use super::features::{Feature, overlay};
use super::support::{Placed, apart_along};
use super::{MAX_POINTS, Reach, Touch, off_edge, side_of};
use crate::state::constants::*;
use glam::Vec3A;

/// What a triangle knows of its surface.
pub struct Rim {
    /// The far corner of each neighbour, measured as the triangle's own are.
    pub beyond: [Option<Vec3A>; 3],
    /// A heightfield's, and zero for a mesh.
    pub up: Vec3A,
}

struct Meeting<'a> {
    a: &'a Placed<'a>,
    b: &'a Placed<'a>,
    reach: &'a Reach,
    tie: f32,
    graze: f32,
    /// Halfway between the surfaces.
    witness: Vec3A,
}

/// Completes what `separate` found. `rim` is there if `a` is a triangle.
pub fn complete(a: &Placed<'_>, b: &Placed<'_>, rim: Option<&Rim>, reach: &Reach, mut touch: Touch) -> Option<Touch> {
    let (tie, graze) = (TIE * reach.margin, GRAZE * reach.margin.min(a.inner).min(b.inner));
    let meeting = Meeting { a, b, reach, tie, graze, witness: Vec3A::from_vec4(touch.points[0]) };
    let on_b = meeting.witness + touch.normal * (0.5 * touch.separation + b.radius);
    let hits = reach.fast && touch.separation + reach.travel.dot(touch.normal) < -tie;
    if hits && !reach.loaded && meeting.misses(touch.normal) {
        return None;
    }
    meeting.polish(&mut touch);
    let (found, mut needs_witness) = (touch.normal, true);
    let mut is_sound = true;
    if let Some(rim) = rim {
        let below = found.dot(rim.up) < -LEAN;
        if below && touch.separation >= 0.0 {
            return None;
        }
        let front = a.triangle_normal();
        let face = if below { front } else { front * side_of(front.dot(b.position - a.position)) };
        if below || (face.dot(found) < 1.0 - PARALLEL && !meeting.is_on_a_ridge(rim, face, &touch)) {
            // The triangle's own normal takes the place of one that only its edge gave.
            let apart = apart_along(a, b, face);
            (touch.normal, touch.separation) = (face, apart);
            (needs_witness, is_sound) = (hits && apart > -graze, below || face.dot(found) > FLUSH);
        }
    } else if meeting.grazes_a_flat(&touch) {
        return None;
    }

    let [from_a, from_b] = meeting.features(touch.normal);
    overlay(&from_a, &from_b, a.half.x + a.radius + b.half.x + b.radius, tie, &mut touch);
    let deepest = touch.deepest();
    if needs_witness && touch.separation < deepest - tie {
        touch.count = touch.count.min(MAX_POINTS - 1);
        touch.add(on_b - touch.normal * (b.radius + 0.5 * touch.separation), touch.separation);
    } else if !needs_witness && !is_sound && touch.separation < deepest - reach.margin {
        // `b` dips under this plane elsewhere, as a plank does across a ridge, and the plane would trip it.
        return None;
    }
    Some(touch)
}

impl Meeting<'_> {
    fn features(&self, normal: Vec3A) -> [Feature; 2] {
        [
            Feature::of(self.a, normal, self.b.position, self.tie),
            Feature::of(self.b, -normal, self.b.position, self.tie),
        ]
    }

    /// Whether the whole path of `b` is free. The plane between the two would deflect a near miss.
    fn misses(&self, normal: Vec3A) -> bool {
        let radii = self.a.radius + self.b.radius;
        let cores = Cores { sweep: self.reach.travel, ..Cores::new(self.a, self.b) };
        cores.nearest(normal, PRECISION * self.reach.margin, radii + self.tie).apart > radii
    }

    /// Takes an axis that the shapes give exactly, if it is as good. Stacks need those, and so do the two back ends.
    fn polish(&self, touch: &mut Touch) {
        let [on_a, on_b] = self.features(touch.normal);
        let across = on_a.along().cross(on_b.along());
        let across = if across.length_squared() > PARALLEL { across.normalize() } else { Vec3A::ZERO };
        let lines = [across * side_of(across.dot(touch.normal)), on_a.normal, -on_b.normal];
        let faces = [on_a.normal * f32::from(on_a.is_face()), -on_b.normal * f32::from(on_b.is_face())];
        for axis in faces.into_iter().chain(lines).filter(|axis| axis.dot(touch.normal) > ALIGNED) {
            let apart = apart_along(self.a, self.b, axis);
            if apart > touch.separation - self.tie {
                return (touch.normal, touch.separation) = (axis, apart);
            }
        }
    }

    /// Whether `b` stays on its side of a face's plane, to within a graze, and only the face's edge is in its way.
    /// That edge would catch it at the seam between two tiles.
    fn grazes(&self, face: Vec3A, normal: Vec3A) -> bool {
        let Reach { travel, loaded, .. } = *self.reach;
        let closing = -travel.dot(normal);
        let glancing = face.dot(normal) < ALIGNED || (closing > 0.0 && closing < HEAD_ON * travel.length());
        !loaded && glancing && apart_along(self.a, self.b, face) + travel.dot(face).min(0.0) > -self.graze
    }

    fn grazes_a_flat(&self, touch: &Touch) -> bool {
        [(self.a, 1.0), (self.b, -1.0)].into_iter().any(|(shape, side)| {
            let spot = self.witness - touch.normal * (0.5 * side * touch.separation);
            let local = shape.axes.mul_transpose_vec3a(spot - shape.position);
            let through_spot = shape.flats().filter(|(normal, distance)| distance - normal.dot(local) < self.graze);
            let mut faces = through_spot.map(|(normal, _)| shape.axes * normal * side);
            faces.any(|face| face.dot(touch.normal) < 1.0 - PARALLEL && self.grazes(face, touch.normal))
        })
    }

    /// Whether the touch is on an edge or corner that stands out from the surface, and is the nearest point around.
    fn is_on_a_ridge(&self, rim: &Rim, face: Vec3A, touch: &Touch) -> bool {
        let spot = self.witness - touch.normal * (0.5 * touch.separation) - self.a.position;
        let mut stands_out = false;
        for (edge, far) in rim.beyond.iter().enumerate() {
            let (from, to) = (self.a.axes.col(edge), self.a.axes.col((edge + 1) % 3));
            if off_edge(spot, from, to) > self.graze {
                continue;
            }
            let Some(far) = *far else {
                stands_out = true;
                continue;
            };
            let lean = LEAN * (far - from).cross((to - from).normalize()).length();
            if touch.normal.dot(far - spot) > lean {
                return false;
            }
            stands_out |= face.dot(far - from) < -0.5 * lean;
        }
        stands_out && !self.grazes(face, touch.normal)
    }
}
