//! A ray against one convex shape or triangle, in the shape's frame. The GPU versions are `shaders/query/solids.wgsl`
//! and `shaders/query/surfaces.wgsl`.

use crate::Shape;
use crate::constants::TINY;
use glam::{Mat3A, Vec3, Vec3A, Vec3Swizzles};

/// A finite stand-in for infinity, m: beyond the end of every ray.
pub const ENDLESS: f32 = 1e30;
/// The hit distance, m, of a ray that starts inside a solid. It is negative so that it sorts before all other hits.
pub const INSIDE: f32 = -1.0;
/// A triangle is widened by this fraction of its corners' distance from the ray's origin: about four rounding errors.
/// So no ray slips between two triangles, however a compiler orders or fuses the sums.
pub const SEAM: f32 = 4e-7;

/// The interval of a line that lies inside a solid, and the solid's normal (not normalized) where the line enters.
#[derive(Clone, Copy)]
pub struct Span {
    pub enter: f32,
    pub leave: f32,
    pub normal: Vec3,
}

#[derive(Clone, Copy)]
pub struct Line {
    pub origin: Vec3,
    /// A unit vector.
    pub direction: Vec3,
}

impl Span {
    const ALL: Self = Self { enter: -ENDLESS, leave: ENDLESS, normal: Vec3::Y };
    const NONE: Self = Self { enter: ENDLESS, leave: -ENDLESS, normal: Vec3::Y };

    fn and(self, other: Self) -> Self {
        Self { leave: self.leave.min(other.leave), ..if other.enter > self.enter { other } else { self } }
    }

    /// The union of two spans, which must be parts of one convex solid.
    fn or(self, other: Self) -> Self {
        let [a, b] = [self, other].map(|span| if span.enter <= span.leave { span } else { Self::NONE });
        Self { leave: a.leave.max(b.leave), ..if b.enter < a.enter { b } else { a } }
    }
}

impl Line {
    /// The span of this line inside a shape. Empty for a shape that is not convex.
    pub fn through(self, shape: &Shape) -> Span {
        match *shape {
            Shape::Sphere { radius } => self.ball(0.0, radius),
            Shape::Capsule { radius, half_height } => {
                let ends = self.ball(half_height, radius).or(self.ball(-half_height, radius));
                ends.or(self.tube(radius).and(self.slab(Vec3::Y, half_height)))
            }
            Shape::Cuboid { half_extents: half } => {
                self.slab(Vec3::X, half.x).and(self.slab(Vec3::Y, half.y)).and(self.slab(Vec3::Z, half.z))
            }
            Shape::Cylinder { radius, half_height } => self.slab(Vec3::Y, half_height).and(self.tube(radius)),
            Shape::Cone { radius, half_height } => self.slab(Vec3::Y, half_height).and(self.cone(radius, half_height)),
            Shape::Hull(ref hull) => {
                hull.0.faces.iter().map(|face| self.below(face.normal.into(), face.distance)).fold(Span::ALL, Span::and)
            }
            Shape::Plane => self.below(Vec3::Y, 0.0),
            _ => Span::NONE,
        }
    }

    fn below(self, normal: Vec3, height: f32) -> Span {
        let (depth, rate) = (height - normal.dot(self.origin), normal.dot(self.direction));
        match rate {
            _ if rate * rate < TINY => [Span::NONE, Span::ALL][usize::from(depth >= 0.0)],
            ..0.0 => Span { enter: depth / rate, normal, ..Span::ALL },
            _ => Span { leave: depth / rate, ..Span::ALL },
        }
    }

    fn slab(self, normal: Vec3, half: f32) -> Span {
        self.below(normal, half).and(self.below(-normal, half))
    }

    fn ball(self, height: f32, radius: f32) -> Span {
        round(self.origin - Vec3::Y * height, self.direction, radius)
    }

    fn tube(self, radius: f32) -> Span {
        round(self.origin.with_y(0.0), self.direction.with_y(0.0), radius)
    }

    /// The span in the infinite cone below the tip. It may also return a span above the tip.
    fn cone(self, radius: f32, half_height: f32) -> Span {
        // Start from the point closest to the centre, or the square of a far origin would swamp the cone's size.
        let (direction, shift) = (self.direction, -self.origin.dot(self.direction));
        let from = self.origin + direction * shift - Vec3::Y * half_height;
        let slope = 0.5 * radius / half_height;
        let form = Vec3::new(1.0, -slope * slope, 1.0);
        let (a, b, c) = (form.dot(direction * direction), form.dot(from * direction), form.dot(from * from));
        // This is b² - ac, with the large terms cancelled beforehand.
        let moment = from.cross(direction);
        let discriminant = slope * slope * moment.xz().length_squared() - moment.y * moment.y;
        let steep = a * a.abs() < -TINY;
        if discriminant < 0.0 && !steep {
            return Span::NONE;
        }
        let q = -b - discriminant.max(0.0).sqrt().copysign(b);
        let first = q / if steep { a } else { a.max(TINY.sqrt()) };
        let second = if q * q < TINY { first } else { c / q };
        let (enter, leave) = match (steep, direction.y < 0.0) {
            (false, _) => (first.min(second), first.max(second)),
            (true, true) => (first.max(second), ENDLESS),
            (true, false) => return Span { leave: first.min(second) + shift, ..Span::ALL },
        };
        let spoke = (from + direction * enter).with_y(0.0);
        Span { enter: enter + shift, leave: leave + shift, normal: spoke.with_y(slope * spoke.length()) }
    }
}

/// The span in a sphere or tube. It is measured from the closest point to the centre, to stay precise for a far origin.
fn round(origin: Vec3, direction: Vec3, radius: f32) -> Span {
    let speed = direction.length_squared();
    if speed < TINY {
        return if origin.length_squared() <= radius * radius { Span::ALL } else { Span::NONE };
    }
    let middle = -origin.dot(direction) / speed;
    let nearest = origin + direction * middle;
    let half_squared = radius * radius - nearest.length_squared();
    if half_squared < 0.0 {
        return Span::NONE;
    }
    let half = half_squared.sqrt() / speed.sqrt();
    Span { enter: middle - half, leave: middle + half, normal: nearest - direction * half }
}

/// A frame in which a line is the Z axis, for ray-triangle tests.
pub struct RayBasis {
    origin: Vec3A,
    axes: Mat3A,
}

impl RayBasis {
    pub fn along(line: Line) -> Self {
        let x = line.direction.cross(if line.direction.x.abs() > 0.5 { Vec3::Y } else { Vec3::X }).normalize();
        let y = line.direction.cross(x);
        let axes = Mat3A::from_cols(x.into(), y.into(), line.direction.into()).transpose();
        Self { origin: line.origin.into(), axes }
    }

    /// The distance along the line at which it hits a triangle, from either side.
    pub fn meets(&self, corners: [Vec3; 3]) -> Option<f32> {
        let [a, b, c] = corners.map(|corner| self.axes * (Vec3A::from(corner) - self.origin));
        let (low, high) = (a.min(b).min(c), a.max(b).max(c));
        let seam = SEAM * high.max(-low).max_element();
        if low.xy().max(-high.xy()).max_element() > seam {
            return None;
        }
        // Each corner's barycentric weight is the area that the opposite edge spans with the line.
        let (x, y) = (Vec3A::new(a.x, b.x, c.x), Vec3A::new(a.y, b.y, c.y));
        let (run, rise) = (x.zxy() - x.yzx(), y.zxy() - y.yzx());
        let areas = x.yzx() * rise - y.yzx() * run;
        let weights = areas * areas.element_sum().signum();
        let kept = weights.max(Vec3A::ZERO);
        let outside = weights.cmplt(-seam * (run.abs() + rise.abs())).any();
        (!outside && kept.element_sum() > TINY).then(|| kept.dot(Vec3A::new(a.z, b.z, c.z)) / kept.element_sum())
    }
}
