//! Convex hulls.

use super::kind::FACE_CORNERS;
use super::quickhull::{Cloud, corners_of, edges_of, normal_of};
use super::{at_most, box_around, check_points};
use crate::{Error, Result, limits};
use glam::{DMat3, DVec3, Vec3, Vec3A, Vec4};
use std::{fmt, sync::Arc};

/// A loaded hull's vertex may lie outside a face by this fraction of the hull's size, far more than any rounding.
const BULGE: f64 = 1e-3;
/// The minimum volume of a loaded hull, m³: less than that of the thinnest tetrahedron that [`Hull::new`] accepts.
const MIN_VOLUME: f64 = 1e-13;

/// A convex polyhedron. Clones share the data.
///
/// ```
/// # fn main() -> tumble3d::Result<()> {
/// let wedge = tumble3d::Hull::new([[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]])?;
/// assert!((wedge.volume() - 1.0 / 6.0).abs() < 1e-6);
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[doc(alias("ConvexHull", "ConvexPolyhedron"))]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "super::forms::HullForm", try_from = "super::forms::HullForm")
)]
pub struct Hull(pub(crate) Arc<HullData>);

pub(crate) struct HullData {
    vertices: Vec<Vec3>,
    triangles: Vec<[u32; 3]>,
    /// Vertices within this distance of a plane, m, form one face.
    pub tolerance: f64,
    pub volume: f64,
    /// The centre of mass. All fields below are relative to it.
    pub middle: Vec3,
    pub inertia: DMat3,
    pub points: Vec<Vec3A>,
    /// `points` in SIMD layout: four at a time, by axis. The last group is padded with the first point.
    quads: Vec<[Vec4; 3]>,
    pub faces: Vec<Face>,
}

impl HullData {
    /// The support point in a direction. A tie goes to the lowest index.
    #[inline]
    pub fn support(&self, direction: Vec3A) -> Vec3A {
        let [dx, dy, dz] = [Vec4::splat(direction.x), Vec4::splat(direction.y), Vec4::splat(direction.z)];
        let mut numbers = Vec4::new(0.0, 1.0, 2.0, 3.0);
        let (mut most, mut best) = (Vec4::MIN, Vec4::ZERO);
        for &[x, y, z] in &self.quads {
            let along = x * dx + y * dy + z * dz;
            (best, most) = (Vec4::select(along.cmpgt(most), numbers, best), along.max(most));
            numbers += 4.0;
        }
        let first = Vec4::select(most.cmpeq(Vec4::splat(most.max_element())), best, numbers).min_element();
        self.points.get(first as u32 as usize).copied().unwrap_or_default()
    }
}

fn by_axis(points: &[Vec3A]) -> Vec<[Vec4; 3]> {
    let quad = |four: &[Vec3A], axis: usize| Vec4::from([0, 1, 2, 3].map(|i| four.get(i).unwrap_or(&points[0])[axis]));
    points.chunks(4).map(|four| [0, 1, 2].map(|axis| quad(four, axis))).collect()
}

/// A polygon merged from coplanar triangles.
pub(crate) struct Face {
    pub normal: Vec3A,
    pub distance: f32,
    /// Vertex indices, anticlockwise from outside. A face with more corners keeps an evenly spaced subset.
    pub corners: [u8; FACE_CORNERS as usize],
    pub count: u32,
}

impl Hull {
    /// The most vertices that a hull keeps.
    pub const MAX_VERTICES: usize = 64;

    /// Computes the convex hull of a point cloud. Interior and duplicate points are dropped.
    ///
    /// A hull with over [`MAX_VERTICES`](Self::MAX_VERTICES) keeps those that protrude most, and so shrinks a little.
    ///
    /// # Errors
    /// If a point is not finite, or if the points span no volume.
    pub fn new(points: impl IntoIterator<Item = impl Into<Vec3>>) -> Result<Self> {
        let points = at_most("a hull's point count", limits::MAX_POINTS, points.into_iter().map(Into::into))?;
        check_points("a hull's point", &points)?;
        if points.len() < 4 {
            return Err(Error::invalid("a hull's point count", points.len(), "at least 4"));
        }
        let cloud = Cloud::new(&points);
        let facets = cloud.hull(Self::MAX_VERTICES)?;
        let used = corners_of(&facets);
        let number = |point: usize| used.partition_point(|&other| other < point) as u32;
        let vertices: Vec<_> = used.iter().map(|&point| points[point]).collect();
        let triangles: Vec<_> = facets.iter().map(|facet| facet.corners.map(number)).collect();
        Ok(Self::of(vertices, triangles, cloud.tolerance))
    }

    /// Restores a saved hull exactly. Recomputing it from its vertices might give other triangles and faces.
    pub(crate) fn from_surface(vertices: Vec<Vec3>, triangles: Vec<[u32; 3]>, tolerance: f64) -> Result<Self> {
        check_points("a hull's point", &vertices)?;
        let refusal = || Error::invalid("a hull's surface", "not one", "closed and convex, with 4 to 64 vertices");
        let is_small = vertices.len() <= Self::MAX_VERTICES && triangles.len() <= 2 * Self::MAX_VERTICES;
        let is_known = |&corner: &u32| (corner as usize) < vertices.len();
        if !is_small || triangles.len() < 4 || !triangles.as_flattened().iter().all(is_known) {
            return Err(refusal());
        }
        let edges: Vec<_> = triangles.iter().flat_map(|corners| edges_of(corners.map(|it| it as usize))).collect();
        let is_closed = edges.iter().all(|&[from, to]| from != to && edges.contains(&[to, from]));
        let (low, high) = box_around(vertices.iter().copied());
        let size = f64::from((high - low).max_element());
        let is_convex = triangles.iter().all(|triangle| {
            let corners = triangle.map(|corner| vertices[corner as usize].as_dvec3());
            let normal = normal_of(corners);
            vertices.iter().all(|vertex| normal.dot(vertex.as_dvec3() - corners[0]) <= BULGE * size + 4.0 * tolerance)
        });
        let is_solid = mass_properties(&vertices, &triangles).0 > MIN_VOLUME && (0.0..size).contains(&tolerance);
        if is_closed && is_convex && is_solid { Ok(Self::of(vertices, triangles, tolerance)) } else { Err(refusal()) }
    }

    fn of(vertices: Vec<Vec3>, triangles: Vec<[u32; 3]>, tolerance: f64) -> Self {
        let (volume, center, inertia) = mass_properties(&vertices, &triangles);
        let middle = center.as_vec3();
        let centred: Vec<_> = vertices.iter().map(|vertex| vertex.as_dvec3() - middle.as_dvec3()).collect();
        let normal = |i: usize| normal_of(triangles[i].map(|corner| vertices[corner as usize].as_dvec3()));
        let faces = faces(&centred, &triangles, normal, tolerance);
        let points: Vec<_> = centred.iter().map(|point| point.as_vec3a()).collect();
        let quads = by_axis(&points);
        Self(Arc::new(HullData { vertices, triangles, tolerance, volume, middle, inertia, points, quads, faces }))
    }

    /// The hull's vertices, in the order in which they were given.
    pub fn vertices(&self) -> &[Vec3] {
        &self.0.vertices
    }

    /// The hull's surface, as vertex indices, anticlockwise from outside.
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.0.triangles
    }

    /// The volume, m³.
    pub fn volume(&self) -> f32 {
        self.0.volume as f32
    }
}

/// The volume, the centre of mass, and the inertia about it at unit density, summed over one tetrahedron per triangle.
fn mass_properties(vertices: &[Vec3], triangles: &[[u32; 3]]) -> (f64, DVec3, DMat3) {
    let origin = vertices[0].as_dvec3();
    let outer = |v: DVec3| DMat3::from_cols(v * v.x, v * v.y, v * v.z);
    let (mut volume, mut moment, mut covariance) = (0.0, DVec3::ZERO, DMat3::ZERO);
    for triangle in triangles {
        let [a, b, c] = triangle.map(|corner| vertices[corner as usize].as_dvec3() - origin);
        let part = a.dot(b.cross(c)) / 6.0;
        volume += part;
        moment += (a + b + c) * (part / 4.0);
        covariance += (outer(a) + outer(b) + outer(c) + outer(a + b + c)) * (part / 20.0);
    }
    let center = moment / volume;
    let covariance = covariance - outer(center) * volume;
    (
        volume,
        origin + center,
        DMat3::IDENTITY * (covariance.x_axis.x + covariance.y_axis.y + covariance.z_axis.z) - covariance,
    )
}

/// Merges coplanar triangles into faces. The largest triangle gives the plane: a sliver's normal is mostly rounding.
fn faces(points: &[DVec3], triangles: &[[u32; 3]], normal: impl Fn(usize) -> DVec3, tolerance: f64) -> Vec<Face> {
    let area = |&i: &usize| {
        let [a, b, c] = triangles[i].map(|corner| points[corner as usize]);
        (b - a).cross(c - a).length()
    };
    let mut order: Vec<_> = (0..triangles.len()).collect();
    order.sort_by(|a, b| area(b).total_cmp(&area(a)));
    let (mut faces, mut members) = (Vec::new(), Vec::<Vec<u32>>::new());
    for i in order {
        if members.iter().any(|members| triangles[i].iter().all(|corner| members.contains(corner))) {
            continue;
        }
        let normal = normal(i);
        let distance = normal.dot(points[triangles[i][0] as usize]);
        let in_plane = |&corner: &u32| distance - normal.dot(points[corner as usize]) <= 2.0 * tolerance;
        let mut ring: Vec<_> = (0..points.len() as u32).filter(in_plane).collect();
        let centre = ring.iter().map(|&corner| points[corner as usize]).sum::<DVec3>() / ring.len() as f64;
        let across = points[ring[0] as usize] - centre;
        let angle = |&corner: &u32| {
            let spoke = points[corner as usize] - centre;
            libm::atan2(normal.dot(across.cross(spoke)), across.dot(spoke))
        };
        ring.sort_by(|a, b| angle(a).total_cmp(&angle(b)));
        let count = ring.len().min(FACE_CORNERS as usize);
        let corners = std::array::from_fn(|corner| ring[corner % count * ring.len() / count] as u8);
        faces.push(Face { normal: normal.as_vec3a(), distance: distance as f32, corners, count: count as u32 });
        members.push(ring);
    }
    faces
}

impl PartialEq for Hull {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.vertices() == other.vertices()
    }
}

impl fmt::Debug for Hull {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hull").field("vertices", &self.vertices()).finish()
    }
}
