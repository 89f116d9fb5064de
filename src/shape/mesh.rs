//! Triangle meshes.

use super::surface::Paint;
use super::{Compound, Hull, Part, Shape, at_most, box_around, check_points};
use crate::constants::NONE;
use crate::geometry::{Bounds, bvh::Bvh};
use crate::parallel::Parallel;
use crate::portable::PortableQuat;
use crate::{Error, Material, Result, limits};
use glam::{Mat3, Quat, Vec3, Vec3A};
use parry3d::transformation::vhacd::{VHACD, VHACDParameters};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// A triangle whose width is under this fraction of its length is dropped, since its normal is mostly rounding.
const SLIVER: f64 = 1e-6;
/// A flat part of a decomposition has no hull, so it is padded by this fraction of the mesh's largest half extent.
const SHEET: f32 = 0.01;
/// A mesh counts as convex if no dent is deeper than this fraction of the distance from its hull to the centre.
const DENT: f32 = 0.01;

/// A triangle soup: open or closed, in any order and winding, with shared or repeated vertices. Clones share the data.
///
/// ```
/// # fn main() -> tumble3d::Result<()> {
/// let corners = [[-5.0, 0.0, -5.0], [-5.0, 0.0, 5.0], [5.0, 2.0, 5.0], [5.0, 2.0, -5.0]];
/// let ramp = tumble3d::TriangleMesh::new(corners, [[0, 1, 2], [0, 2, 3]])?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[doc(alias = "TriMesh")]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "super::forms::MeshForm", try_from = "super::forms::MeshForm")
)]
pub struct TriangleMesh {
    pub(crate) data: Arc<MeshData>,
    pub(crate) paint: Arc<Paint>,
}

/// The triangles that all scales of a mesh share.
pub(crate) struct Soup {
    vertices: Vec<Vec3>,
    triangles: Vec<[u32; 3]>,
    middle: Vec3,
    half: Vec3,
    /// The non-degenerate triangles, in the BVH's leaf order.
    pub parts: Vec<MeshPart>,
    pub tree: Bvh,
    /// The least factor by which any triangle's `relative_area` is away from one.
    area_margin: f64,
}

pub(crate) struct MeshData {
    pub soup: Arc<Soup>,
    pub scale: Vec3,
    /// Filled only if they are asked for.
    scaled_vertices: OnceLock<Vec<Vec3>>,
    decomposition: OnceLock<Result<Compound>>,
    /// The mesh that this is a scaled copy of, and the map from that one to this. It is dropped once this has
    /// its decomposition, or a mesh that is scaled again and again would keep all its sizes.
    original: Mutex<Option<(TriangleMesh, Mat3)>>,
}

#[derive(Clone, Copy)]
pub(crate) struct MeshPart {
    pub corners: [u32; 3],
    /// The far corner of the neighbour across each edge, or `NONE`.
    pub beyond: [u32; 3],
    pub triangle: u32,
}

impl TriangleMesh {
    /// The name in the error for a mesh with no usable triangle.
    pub(crate) const WITH_AREA: &'static str = "a mesh's count of triangles that have an area";

    /// Creates a mesh. Each triangle is three vertex indices. Triangles with no area are ignored.
    ///
    /// # Errors
    /// If a vertex is not finite, if an index is out of range, or if no triangle has an area.
    pub fn new(
        vertices: impl IntoIterator<Item = impl Into<Vec3>>,
        triangles: impl IntoIterator<Item = [u32; 3]>,
    ) -> Result<Self> {
        let vertices = at_most("a mesh's vertex count", limits::MAX_POINTS, vertices.into_iter().map(Into::into))?;
        let triangles = at_most("a mesh's triangle count", limits::MAX_TRIANGLES, triangles)?;
        check_points("a mesh's vertex", &vertices)?;
        if let Some(bad) = triangles.iter().position(|corners| corners.iter().any(|&i| i as usize >= vertices.len())) {
            let value = format!("{:?} (number {bad})", triangles[bad]);
            return Err(Error::invalid("a mesh's triangle", value, format!("three indices under {}", vertices.len())));
        }
        let welded = weld(&vertices);
        let part = |(triangle, corners): (u32, &[u32; 3])| MeshPart {
            corners: corners.map(|vertex| welded[vertex as usize]),
            beyond: [NONE; 3],
            triangle,
        };
        let corners = |part: &MeshPart| part.corners.map(|vertex| vertices[vertex as usize]);
        let mut parts: Vec<_> =
            (0..).zip(&triangles).map(part).filter(|part| relative_area(corners(part)) > 1.0).collect();
        if parts.is_empty() {
            return Err(Error::invalid(Self::WITH_AREA, 0, "at least 1"));
        }
        link_neighbours(&mut parts);

        let (low, high) = box_around(parts.iter().flat_map(corners));
        let (middle, half) = (low.midpoint(high), 0.5 * (high - low));
        let bounds = |(collider, part): (u32, &MeshPart)| {
            let (low, high) = box_around(corners(part));
            Bounds { low: low - middle, collider, high: high - middle, next: 0 }
        };
        let mut tree = Bvh::default();
        tree.rebuild(Parallel::Serial, (0..).zip(&parts).map(bounds));
        let areas = triangles.iter().map(|corners| relative_area(corners.map(|vertex| vertices[vertex as usize])));
        let area_margin = areas.map(|area| area.max(area.recip())).fold(f64::MAX, f64::min);
        let parts = tree.renumber().into_iter().map(|old| parts[old as usize]).collect();
        let soup = Soup { vertices, triangles, middle, half, parts, tree, area_margin };
        Ok(Self::of(Arc::new(soup), Vec3::ONE, Arc::default()))
    }

    fn of(soup: Arc<Soup>, scale: Vec3, paint: Arc<Paint>) -> Self {
        let (scaled_vertices, decomposition, original) = Default::default();
        Self { data: Arc::new(MeshData { soup, scale, scaled_vertices, decomposition, original }), paint }
    }

    /// Overrides the collider's material: triangle `i` gets `materials[choices[i]]`. At most 254 materials. They are
    /// ignored on a dynamic body.
    pub fn with_materials(self, materials: &[Material], choices: &[u8]) -> Result<Self> {
        Ok(Self { paint: Arc::new(self.paint.with(self.triangles().len(), materials, choices)?), ..self })
    }

    /// The vertices as they were given, times any [scale](Shape::scaled).
    pub fn vertices(&self) -> &[Vec3] {
        let MeshData { soup, scale, scaled_vertices, .. } = &*self.data;
        let scaled = || soup.vertices.iter().map(|vertex| vertex * scale).collect();
        if self.is_scaled() { scaled_vertices.get_or_init(scaled) } else { &soup.vertices }
    }

    /// The triangles as they were given.
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.soup().triangles
    }

    /// An approximate convex decomposition by V-HACD. A dynamic body uses it for both collision and mass.
    ///
    /// A closed convex mesh gives one hull, and a flat one gets a thickness of 1% of its size.
    ///
    /// The first call can take a second or more. The result is cached in the mesh.
    pub fn decomposition(&self) -> Result<Compound> {
        let hulls = self.data.decomposition.get_or_init(|| self.data.decompose());
        *self.data.original() = None;
        hulls.clone()
    }

    pub(super) fn transformed(&self, linear: Mat3) -> Result<Self> {
        let scale = Vec3::new(linear.x_axis.x, linear.y_axis.y, linear.z_axis.z);
        let shared = self.at_scale(scale * self.data.scale).ok().filter(|_| linear == Mat3::from_diagonal(scale));
        let vertices = self.soup().vertices.iter().map(|&vertex| linear * (vertex * self.data.scale));
        let mesh = shared.map_or_else(|| Self::new(vertices, self.triangles().iter().copied()), Ok)?;
        mesh.decompose_as(self, linear);
        Ok(Self { paint: self.paint.clone(), ..mesh })
    }

    /// Its unscaled triangles at a scale, without a copy. That fails if one might lose or gain an area, or leave the range.
    pub(crate) fn at_scale(&self, scale: Vec3) -> Result<Self> {
        let (soup, [least, most]) = (self.soup(), [scale.min_element(), scale.max_element()].map(f64::from));
        let is_in_range = ((soup.middle.abs() + soup.half) * scale).cmple(Vec3::splat(*limits::SIZE.end())).all();
        let change = (most * most.max(1.0) / (least * least)).max(most * most / (least * least.min(1.0)));
        if !is_in_range || least <= 0.0 || change > soup.area_margin {
            return Err(Error::invalid("a mesh's scale", scale, "one that keeps its triangles in range"));
        }
        Ok(Self::of(self.data.soup.clone(), scale, self.paint.clone()))
    }

    pub(crate) fn unscaled(&self) -> Self {
        Self::of(self.data.soup.clone(), Vec3::ONE, self.paint.clone())
    }

    pub(crate) fn is_scaled(&self) -> bool {
        self.data.scale != Vec3::ONE
    }

    pub(crate) fn soup(&self) -> &Soup {
        &self.data.soup
    }

    pub(crate) fn half(&self) -> Vec3 {
        self.soup().half * self.data.scale
    }

    /// Notes that this is `original` under a linear map, so that one decomposition serves both.
    pub(crate) fn decompose_as(&self, original: &Self, linear: Mat3) {
        let (first, before) = original.original().unwrap_or((original.clone(), Mat3::IDENTITY));
        *self.data.original() = Some((Self { paint: Arc::default(), ..first }, linear * before));
    }

    /// What [`decompose_as`](Self::decompose_as) has noted, unless the decomposition has been computed.
    pub(crate) fn original(&self) -> Option<(Self, Mat3)> {
        self.data.original().clone().filter(|_| self.known_decomposition().is_none())
    }

    /// The decomposition, if it has already been computed.
    pub(crate) fn known_decomposition(&self) -> Option<Compound> {
        self.data.decomposition.get()?.clone().ok()
    }

    /// Sets the cached decomposition, unless there already is one.
    pub(crate) fn set_decomposition(&self, hulls: Compound) {
        _ = self.data.decomposition.set(Ok(hulls));
    }
}

impl MeshData {
    fn original(&self) -> MutexGuard<'_, Option<(TriangleMesh, Mat3)>> {
        self.original.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn middle(&self) -> Vec3 {
        self.soup.middle * self.scale
    }

    pub fn vertex(&self, vertex: u32) -> Vec3 {
        self.soup.vertices[vertex as usize] * self.scale
    }

    /// A vertex, relative to the middle.
    pub fn point(&self, vertex: u32) -> Vec3 {
        (self.soup.vertices[vertex as usize] - self.soup.middle) * self.scale
    }

    pub fn beyond(&self, part: u32, edge: usize) -> Option<Vec3> {
        Some(self.soup.parts[part as usize].beyond[edge]).filter(|&far| far != NONE).map(|far| self.point(far))
    }

    /// The mesh's hull, if the mesh is closed and convex. V-HACD would split a thin one because of its voxel steps.
    fn as_hull(&self) -> Option<Shape> {
        if self.soup.parts.iter().any(|part| part.beyond.contains(&NONE)) {
            return None;
        }
        let mut used: Vec<_> = self.soup.parts.iter().flat_map(|part| part.corners).collect();
        used.sort_unstable();
        used.dedup();
        let hull = Hull::new(used.into_iter().map(|vertex| self.vertex(vertex))).ok()?;
        let is_outermost = |point: Vec3| {
            let point = Vec3A::from(point - hull.0.middle);
            hull.0.faces.iter().any(|face| face.normal.dot(point) >= (1.0 - DENT) * face.distance)
        };
        let is_undented = |part: &MeshPart| {
            let [a, b, c] = part.corners.map(|vertex| self.vertex(vertex));
            [(a + b + c) / 3.0, a.midpoint(b), b.midpoint(c), c.midpoint(a), a, b, c].into_iter().all(is_outermost)
        };
        self.soup.parts.iter().all(is_undented).then(|| hull.clone().into())
    }

    /// The hull of some points, padded if they are flat.
    fn solid_around(&self, points: impl Iterator<Item = Vec3> + Clone) -> Result<Shape> {
        let thickness = (SHEET * (self.soup.half * self.scale).max_element()).max(2.0 * *limits::SIZE.start());
        let directions = Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
        let around = |point: Vec3| directions.clone().map(move |direction| point + direction * thickness);
        Shape::hull(points.clone()).or_else(|_| Shape::hull(points.flat_map(around)))
    }

    fn decompose(&self) -> Result<Compound> {
        let original = self.original().clone();
        if let Some((original, linear)) = original {
            let scaled = |Part { shape, position, rotation }: &Part| {
                let vertices = if let Shape::Hull(hull) = shape { hull.vertices() } else { &[] };
                let hull = self.solid_around(vertices.iter().map(|&vertex| linear * (*rotation).rotate(vertex)))?;
                Ok(hull.at(linear * *position, Quat::IDENTITY))
            };
            return Compound::new(original.decomposition()?.parts().iter().map(scaled).collect::<Result<Vec<_>>>()?);
        }
        if let Some(hull) = self.as_hull() {
            return Compound::new([hull.at(Vec3::ZERO, Quat::IDENTITY)]);
        }
        // Scale to unit size, since parry's tolerances are absolute. Clamp, so unused vertices do not widen its grid.
        let half = self.soup.half * self.scale;
        let size = half.max_element();
        let unit = |vertex: u32| (self.point(vertex).clamp(-half, half) / size).to_array().into();
        let points: Vec<_> = (0..self.soup.vertices.len() as u32).map(unit).collect();
        let triangles: Vec<_> = self.soup.parts.iter().map(|part| part.corners).collect();
        let parameters = VHACDParameters { max_convex_hulls: limits::MAX_DECOMPOSED, ..Default::default() };
        let clouds = VHACD::decompose(&parameters, &points, &triangles, true)
            .compute_primitive_intersections(&points, &triangles);
        let hull = |cloud: &Vec<parry3d::math::Vector>| {
            let points = cloud.iter().map(|point| Vec3::from(point.to_array()) * size);
            Ok(self.solid_around(points)?.at(self.middle(), Quat::IDENTITY))
        };
        Compound::new(clouds.iter().filter(|cloud| !cloud.is_empty()).map(hull).collect::<Result<Vec<_>>>()?)
    }
}

/// A triangle's area, over the least that it must exceed.
fn relative_area(corners: [Vec3; 3]) -> f64 {
    let [a, b, c] = corners.map(|corner| corner.as_dvec3());
    let length = a.distance(b).max(b.distance(c)).max(c.distance(a));
    // Below the minimum size, the square of an area would underflow an `f32`.
    (b - a).cross(c - a).length() / (SLIVER * length * length.max(f64::from(*limits::SIZE.start()) / SLIVER.sqrt()))
}

/// Maps each vertex to the first at the same position. Exporters repeat a vertex for each normal that it has.
fn weld(vertices: &[Vec3]) -> Vec<u32> {
    // Adding zero turns -0.0 into 0.0.
    let place = |vertex: &Vec3| (*vertex + 0.0).to_array().map(f32::to_bits);
    let mut order: Vec<_> = vertices.iter().map(place).zip(0u32..).collect();
    order.sort_unstable();
    let mut first = vec![0; vertices.len()];
    for run in order.chunk_by(|a, b| a.0 == b.0) {
        run.iter().for_each(|&(_, vertex)| first[vertex as usize] = run[0].1);
    }
    first
}

/// Fills in each triangle's neighbours. A triangle that is given twice, as for its two sides, counts once.
fn link_neighbours(parts: &mut [MeshPart]) {
    let mut edges = Vec::with_capacity(3 * parts.len());
    for (number, MeshPart { corners, .. }) in (0u32..).zip(&*parts) {
        for edge in 0..3 {
            let [from, to, far] = [0, 1, 2].map(|step| corners[(edge + step) % 3]);
            edges.push((u64::from(from.min(to)) << 32 | u64::from(from.max(to)), far, 3 * number + edge as u32));
        }
    }
    edges.sort_unstable();
    for run in edges.chunk_by(|a, b| a.0 == b.0) {
        let (first, last) = (run[0].1, run[run.len() - 1].1);
        if first != last && run.iter().all(|&(_, far, _)| far == first || far == last) {
            for &(_, far, edge) in run {
                parts[edge as usize / 3].beyond[edge as usize % 3] = if far == first { last } else { first };
            }
        }
    }
}

impl PartialEq for TriangleMesh {
    fn eq(&self, other: &Self) -> bool {
        let same = || self.soup().vertices == other.soup().vertices && self.triangles() == other.triangles();
        self.data.scale == other.data.scale
            && (Arc::ptr_eq(&self.data.soup, &other.data.soup) || same())
            && (Arc::ptr_eq(&self.paint, &other.paint) || self.paint == other.paint)
    }
}

impl fmt::Debug for TriangleMesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (vertices, triangles) = (self.soup().vertices.len(), self.triangles().len());
        f.debug_struct("TriangleMesh")
            .field("vertices", &vertices)
            .field("triangles", &triangles)
            .finish_non_exhaustive()
    }
}
