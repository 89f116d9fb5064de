//! A file's implicit shapes, under a node's scale, as the engine's.

use crate::io::transform::{diagonal, is_diagonal};
use crate::{Part, Result, Shape, limits};
use glam::{Mat3, Quat, Vec3};
use std::f32::consts::{PI, TAU};

/// How far an infinite plane reaches where triangles stand for it, m.
const PLANE_REACH: f32 = 1000.0;
/// The points of a hull's ring. Two rings fill a hull.
const RING: usize = crate::Hull::MAX_VERTICES / 2;
/// The discs that a tapered capsule is weighed as.
const SLICES: usize = 128;

#[derive(Clone)]
pub struct Made {
    pub shape: Shape,
    /// What to weigh in its place, as parts that overlap would count twice.
    pub weight: Option<Vec<Part>>,
    /// How it differs from what the file says.
    pub caveat: Option<&'static str>,
}

impl Made {
    pub fn exact(shape: Shape) -> Self {
        Self { shape, weight: None, caveat: None }
    }

    pub fn but(self, caveat: &'static str) -> Self {
        Self { caveat: self.caveat.or(Some(caveat)), ..self }
    }
}

/// The hull of some points, which are given a thickness if they have none.
pub fn hull(points: &[Vec3]) -> Result<Made> {
    Shape::hull(points.iter().copied()).map(Made::exact).or_else(|_| {
        let thickness = points.iter().map(|point| 1e-4 * point.abs().max_element()).fold(5e-4, f32::max);
        let around = |&point: &Vec3| {
            Vec3::AXES.into_iter().flat_map(move |axis| [point + axis * thickness, point - axis * thickness])
        };
        Ok(Made::exact(Shape::hull(points.iter().flat_map(around))?).but("is flat, and is given a thickness"))
    })
}

/// A shape from lengths that are brought up to the least that the engine takes.
fn sized<const N: usize>(lengths: [f32; N], shape: impl Fn([f32; N]) -> Shape) -> Made {
    let least = *limits::SIZE.start();
    let made = Made::exact(shape(lengths.map(|length| length.max(least))));
    if lengths.iter().any(|&length| length < least) { made.but("is thickened to 0.2 mm") } else { made }
}

pub fn cuboid(size: Vec3, scale: Mat3) -> Result<Made> {
    if is_diagonal(scale) {
        return Ok(sized((0.5 * size * diagonal(scale).abs()).into(), |[x, y, z]| Shape::cuboid(x, y, z)));
    }
    let corner = |i: u32| scale * (size * Vec3::from([1, 2, 4].map(|bit| if i & bit == 0 { -0.5 } else { 0.5 })));
    hull(&(0..8).map(corner).collect::<Vec<_>>())
}

pub fn round(has_caps: bool, height: f32, radii: [f32; 2], scale: Mat3) -> Result<Made> {
    let lengths = diagonal(scale).abs();
    let same = |a: f32, b: f32| (a - b).abs() <= 1e-4 * a.max(b);
    if !is_diagonal(scale) || !same(lengths.x, lengths.z) || (has_caps && !same(lengths.x, lengths.y)) {
        let scale = if is_diagonal(scale) { Mat3::from_diagonal(lengths) } else { scale };
        let points =
            if has_caps { two_balls(0.5 * height, radii) } else { two_rings([-0.5 * height, 0.5 * height], radii) };
        let points: Vec<_> = points.into_iter().map(|point| scale * point).collect();
        return Ok(hull(&points)?.but("is round and unevenly scaled, so a hull stands for it"));
    }
    let (half, [bottom, top]) = (0.5 * height * lengths.y, radii.map(|radius| radius * lengths.x));
    let ball = |radius| sized([radius], |[radius]| Shape::sphere(radius));
    let cone = |radius| sized([radius, half], |[radius, half]| Shape::cone(radius, half));
    let placed =
        |made: Made, y, turn| Ok(Made { shape: Shape::compound([made.shape.at([0.0, y, 0.0], turn)])?, ..made });
    match has_caps {
        true if half < *limits::SIZE.start() => Ok(ball(bottom.max(top))),
        true if bottom == top => Ok(sized([top, half], |[radius, half]| Shape::capsule(radius, half))),
        true if (top - bottom).abs() >= 2.0 * half => {
            placed(ball(bottom.max(top)), half.copysign(top - bottom), Quat::IDENTITY)
        }
        true => tapered(half, [bottom, top]),
        false if bottom == top => Ok(sized([top, half], |[radius, half]| Shape::cylinder(radius, half))),
        false if top == 0.0 => Ok(cone(bottom)),
        false if bottom == 0.0 => placed(cone(top), 0.0, Quat::from_xyzw(1.0, 0.0, 0.0, 0.0)),
        false => {
            Ok(hull(&two_rings([-half, half], [bottom, top]))?
                .but("is a cut cone, so a hull with 32 sides stands for it"))
        }
    }
}

/// Two true spheres, and between them a hull of the cone that touches both.
fn tapered(half: f32, radii: [f32; 2]) -> Result<Made> {
    let (centres, sine) = ([-half, half], (radii[0] - radii[1]) / (2.0 * half));
    let (heights, widths) =
        ([0, 1].map(|end| centres[end] + radii[end] * sine), radii.map(|r| r * (1.0 - sine * sine).sqrt()));
    let mut parts = vec![hull(&two_rings(heights, widths))?.shape.at(Vec3::ZERO, Quat::IDENTITY)];
    let ends = (0..2).filter(|&end| radii[end] >= *limits::SIZE.start());
    parts.extend(ends.map(|end| Shape::sphere(radii[end]).at(Vec3::Y * centres[end], Quat::IDENTITY)));

    let (low, thickness) = (-half - radii[0], (2.0 * half + radii[0] + radii[1]) / SLICES as f32);
    let slice = |i: usize| {
        let y = low + (i as f32 + 0.5) * thickness;
        let cap = |end: usize| (radii[end].powi(2) - (y - centres[end]).powi(2)).max(0.0).sqrt();
        let radius = match (y - heights[0]) / (heights[1] - heights[0]) {
            ..0.0 => cap(0),
            1.0.. => cap(1),
            share => widths[0] + (widths[1] - widths[0]) * share,
        };
        Shape::cylinder(radius, 0.5 * thickness).at(Vec3::Y * y, Quat::IDENTITY)
    };
    let made = Made { weight: Some((0..SLICES).map(slice).collect()), ..Made::exact(Shape::compound(parts)?) };
    Ok(made.but("is a tapered capsule, so it has 32 sides between its caps"))
}

fn ring(count: usize, y: f32, radius: f32) -> impl Iterator<Item = Vec3> {
    (0..count)
        .map(move |i| (TAU * i as f32 / count as f32).sin_cos())
        .map(move |(z, x)| Vec3::new(x * radius, y, z * radius))
}

fn two_rings(heights: [f32; 2], radii: [f32; 2]) -> Vec<Vec3> {
    (0..2).flat_map(|end| ring(RING, heights[end], radii[end])).collect()
}

/// No more points than a hull keeps, with the ends of each axis among them.
fn two_balls(half: f32, [bottom, top]: [f32; 2]) -> Vec<Vec3> {
    let rings: &[_] = if half == 0.0 {
        &[(0.0, 16), (PI / 6.0, 12), (PI / 3.0, 8)]
    } else {
        &[(0.0, 12), (PI / 6.0, 12), (PI / 3.0, 6)]
    };
    let cap = |side: f32, radius: f32| {
        let rings = rings
            .iter()
            .flat_map(move |&(rise, count)| ring(count, side * (half + radius * rise.sin()), radius * rise.cos()));
        rings.chain([Vec3::Y * side * (half + radius)])
    };
    cap(-1.0, bottom).chain(cap(1.0, top)).collect()
}

pub fn plane(size: [f32; 2], double_sided: bool, scale: Mat3, is_dynamic: bool) -> Result<Made> {
    // A node's frame keeps its Y axis, which a shear takes off the plane's normal.
    let normal = scale.z_axis.cross(scale.x_axis).normalize_or(Vec3::Y);
    if size == [f32::INFINITY; 2] && !double_sided && !is_dynamic {
        let tilted = || {
            Shape::compound([Shape::Plane.at(Vec3::ZERO, Quat::from_rotation_arc(Vec3::Y, normal * normal.y.signum()))])
        };
        return Ok(Made::exact(if is_diagonal(scale) { Shape::Plane } else { tilted()? }));
    }
    let half = |axis: Vec3, size: f32| {
        if size.is_finite() { axis * (0.5 * size) } else { axis.normalize_or_zero() * PLANE_REACH }
    };
    let (x, z) = (half(scale.x_axis, size[0]), half(scale.z_axis, size[1]));
    let corners = [-x - z, z - x, x + z, x - z];
    let made = match is_dynamic {
        true => hull(&corners)?,
        false => Made::exact(Shape::mesh(corners, [[0, 1, 2], [0, 2, 3]])?),
    };
    Ok(match (size.contains(&f32::INFINITY), double_sided) {
        (true, true) => Made { caveat: Some("is an infinite plane that ends after 1 km"), ..made },
        (true, false) => {
            Made { caveat: Some("is an infinite plane that ends after 1 km and is solid from both sides"), ..made }
        }
        (false, false) => made.but("is a finite plane, which is solid from both sides"),
        (false, true) => made,
    })
}
