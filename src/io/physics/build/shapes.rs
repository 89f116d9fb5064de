//! Converts a file's implicit shapes, under a node's scale, to the engine's shapes.

use crate::io::transform::{diagonal, is_diagonal};
use crate::{Part, Result, Shape, limits};
use glam::{Mat3, Quat, Vec3};
use std::f32::consts::{PI, TAU};

/// The half size of the quad that replaces an infinite plane where the engine's plane will not do, m.
const PLANE_REACH: f32 = 1000.0;
/// Points per ring of a hull. Two rings use all the vertices that a hull may have.
const RING: usize = crate::Hull::MAX_VERTICES / 2;
/// The number of discs that approximate a tapered capsule for its mass properties.
const SLICES: usize = 128;

#[derive(Clone)]
pub struct Built {
    pub shape: Shape,
    /// Parts to compute the mass from instead, where the shape's own parts overlap and would count twice.
    pub weight: Option<Vec<Part>>,
    /// How it differs from what the file says.
    pub caveat: Option<&'static str>,
}

impl Built {
    pub fn exact(shape: Shape) -> Self {
        Self { shape, weight: None, caveat: None }
    }

    /// Adds a caveat, unless there is one already.
    pub fn but(self, caveat: &'static str) -> Self {
        Self { caveat: self.caveat.or(Some(caveat)), ..self }
    }
}

/// The convex hull of some points, thickened if they are flat.
pub fn hull(points: &[Vec3]) -> Result<Built> {
    Shape::hull(points.iter().copied()).map(Built::exact).or_else(|_| {
        let thickness = points.iter().map(|point| 1e-4 * point.abs().max_element()).fold(5e-4, f32::max);
        let around = |&point: &Vec3| {
            Vec3::AXES.into_iter().flat_map(move |axis| [point + axis * thickness, point - axis * thickness])
        };
        Ok(Built::exact(Shape::hull(points.iter().flat_map(around))?).but("is flat, and is given a thickness"))
    })
}

/// Builds a shape from these lengths, each raised to the engine's minimum size.
fn sized<const N: usize>(lengths: [f32; N], shape: impl Fn([f32; N]) -> Shape) -> Built {
    let min = *limits::SIZE.start();
    let built = Built::exact(shape(lengths.map(|length| length.max(min))));
    if lengths.iter().any(|&length| length < min) { built.but("is thickened to 0.2 mm") } else { built }
}

pub fn cuboid(size: Vec3, scale: Mat3) -> Result<Built> {
    if is_diagonal(scale) {
        return Ok(sized((0.5 * size * diagonal(scale).abs()).into(), |[x, y, z]| Shape::cuboid(x, y, z)));
    }
    let corner = |i: u32| scale * (size * Vec3::from([1, 2, 4].map(|bit| if i & bit == 0 { -0.5 } else { 0.5 })));
    hull(&(0..8).map(corner).collect::<Vec<_>>())
}

pub fn round(has_caps: bool, height: f32, radii: [f32; 2], scale: Mat3) -> Result<Built> {
    let lengths = diagonal(scale).abs();
    let same = |a: f32, b: f32| (a - b).abs() <= 1e-4 * a.max(b);
    if !is_diagonal(scale) || !same(lengths.x, lengths.z) || (has_caps && !same(lengths.x, lengths.y)) {
        let scale = if is_diagonal(scale) { Mat3::from_diagonal(lengths) } else { scale };
        let half = 0.5 * height;
        let points = if has_caps { two_balls(half, radii) } else { two_rings([-0.5 * height, half], radii) };
        let points: Vec<_> = points.into_iter().map(|point| scale * point).collect();
        return Ok(hull(&points)?.but("is round and unevenly scaled, so a hull stands for it"));
    }
    let (half, [bottom, top]) = (0.5 * height * lengths.y, radii.map(|radius| radius * lengths.x));
    let ball = |radius| sized([radius], |[radius]| Shape::sphere(radius));
    let cone = |radius| sized([radius, half], |[radius, half]| Shape::cone(radius, half));
    let placed = |built: Built, y, rotation| {
        Ok(Built { shape: Shape::compound([built.shape.at([0.0, y, 0.0], rotation)])?, ..built })
    };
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
            let built = hull(&two_rings([-half, half], [bottom, top]))?;
            Ok(built.but("is a cut cone, so a hull with 32 sides stands for it"))
        }
    }
}

/// A tapered capsule: two exact spheres, and between them a hull of the cone that is tangent to both.
fn tapered(half: f32, radii: [f32; 2]) -> Result<Built> {
    let (centres, sine) = ([-half, half], (radii[0] - radii[1]) / (2.0 * half));
    let heights = [0, 1].map(|end| centres[end] + radii[end] * sine);
    let widths = radii.map(|r| r * (1.0 - sine * sine).sqrt());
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
            fraction => widths[0] + (widths[1] - widths[0]) * fraction,
        };
        Shape::cylinder(radius, 0.5 * thickness).at(Vec3::Y * y, Quat::IDENTITY)
    };
    let built = Built { weight: Some((0..SLICES).map(slice).collect()), ..Built::exact(Shape::compound(parts)?) };
    Ok(built.but("is a tapered capsule, so it has 32 sides between its caps"))
}

fn ring(count: usize, y: f32, radius: f32) -> impl Iterator<Item = Vec3> {
    let angles = (0..count).map(move |i| (TAU * i as f32 / count as f32).sin_cos());
    angles.map(move |(z, x)| Vec3::new(x * radius, y, z * radius))
}

fn two_rings(heights: [f32; 2], radii: [f32; 2]) -> Vec<Vec3> {
    (0..2).flat_map(|end| ring(RING, heights[end], radii[end])).collect()
}

/// Points on a capsule's two caps: no more than a hull keeps, and including the extremes along each axis.
fn two_balls(half: f32, [bottom, top]: [f32; 2]) -> Vec<Vec3> {
    let rings: &[_] = if half == 0.0 {
        &[(0.0, 16), (PI / 6.0, 12), (PI / 3.0, 8)]
    } else {
        &[(0.0, 12), (PI / 6.0, 12), (PI / 3.0, 6)]
    };
    let cap = |side: f32, radius: f32| {
        let ring = move |&(a, count): &(f32, _)| ring(count, side * (half + radius * a.sin()), radius * a.cos());
        rings.iter().flat_map(ring).chain([Vec3::Y * side * (half + radius)])
    };
    cap(-1.0, bottom).chain(cap(1.0, top)).collect()
}

pub fn plane(size: [f32; 2], double_sided: bool, scale: Mat3, is_dynamic: bool) -> Result<Built> {
    // A node's frame keeps its Y axis, but under a shear the plane's normal differs from that axis.
    let normal = scale.z_axis.cross(scale.x_axis).normalize_or(Vec3::Y);
    if size == [f32::INFINITY; 2] && !double_sided && !is_dynamic {
        let tilted = || {
            Shape::compound([Shape::Plane.at(Vec3::ZERO, Quat::from_rotation_arc(Vec3::Y, normal * normal.y.signum()))])
        };
        return Ok(Built::exact(if is_diagonal(scale) { Shape::Plane } else { tilted()? }));
    }
    let half = |axis: Vec3, size: f32| {
        if size.is_finite() { axis * (0.5 * size) } else { axis.normalize_or_zero() * PLANE_REACH }
    };
    let (x, z) = (half(scale.x_axis, size[0]), half(scale.z_axis, size[1]));
    let corners = [-x - z, z - x, x + z, x - z];
    let built = if is_dynamic { hull(&corners)? } else { Built::exact(Shape::mesh(corners, [[0, 1, 2], [0, 2, 3]])?) };
    Ok(match (size.contains(&f32::INFINITY), double_sided) {
        (true, true) => Built { caveat: Some("is an infinite plane that ends after 1 km"), ..built },
        (true, false) => {
            Built { caveat: Some("is an infinite plane that ends after 1 km and is solid from both sides"), ..built }
        }
        (false, false) => built.but("is a finite plane, which is solid from both sides"),
        (false, true) => built,
    })
}
