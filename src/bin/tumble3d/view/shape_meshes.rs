//! Builds the triangle meshes that collision shapes are drawn with.
//!
//! A primitive has its `UnitMesh`. Each hull, mesh or heightfield (a `Geometry`) has its own mesh, at full size.

use bytemuck::{Pod, Zeroable};
use tumble3d::glam::{Vec2, Vec3};
use tumble3d::render::{Geometry, ShapeKind, UnitMesh};
use tumble3d::{Heightfield, Shape};

/// Triangles whose unit normals differ by less than this form one face, with no edge drawn between them.
const SAME_FACE: f32 = 1e-3;
/// The edge distance that marks an edge as not drawn, m.
const FAR: f32 = 1e6;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    corner: Vec3,
    normal: Vec3,
    /// For a hull, the vertex's distance from each edge of its triangle.
    edges: Vec3,
    kind: u32,
}

impl Vertex {
    pub const ATTRIBUTES: [wgpu::VertexAttribute; 4] =
        wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x3, 3 => Uint32];
}

pub struct Mesh {
    kind: ShapeKind,
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
}

impl Mesh {
    /// The mesh of a primitive shape. It is empty for kinds that use a `Geometry`.
    pub fn of_kind(kind: ShapeKind) -> Self {
        let UnitMesh { vertices, indices, .. } = UnitMesh::of(kind);
        let mut mesh = Self { kind, vertices: Vec::new(), indices };
        vertices.into_iter().for_each(|it| _ = mesh.vertex(it.corner, it.normal));
        mesh
    }

    pub fn of_geometry(kind: ShapeKind, geometry: &Geometry) -> Self {
        let mut mesh = Self::of_kind(kind);
        match geometry.shape() {
            Shape::Heightfield(field) => mesh.terrain(field),
            Shape::Hull(_) => mesh.hull(&geometry.triangles().collect::<Vec<_>>()),
            _ => geometry
                .triangles()
                .flat_map(|[a, b, c]| [[a, b, c], [c, b, a]])
                .for_each(|side| mesh.flat(side, [false; 3])),
        }
        mesh
    }

    fn vertex(&mut self, corner: Vec3, normal: Vec3) -> u32 {
        self.vertices.push(Vertex { corner, normal, edges: Vec3::splat(FAR), kind: self.kind as u32 });
        self.vertices.len() as u32 - 1
    }

    /// Adds a flat-shaded triangle. `sharp` says whether the edge opposite each corner is drawn.
    fn flat(&mut self, corners: [Vec3; 3], sharp: [bool; 3]) {
        let normal = normal_of(corners);
        for corner in corners {
            let index = self.vertex(corner, normal);
            for edge in (0..3).filter(|&edge| sharp[edge]) {
                let [from, to] = edge_of(corners, edge);
                self.vertices[index as usize].edges[edge] = (corner - from).cross((to - from).normalize()).length();
            }
            self.indices.push(index);
        }
    }

    fn hull(&mut self, triangles: &[[Vec3; 3]]) {
        for &corners in triangles {
            let sharp = |edge: usize| {
                let mut sides =
                    triangles.iter().filter(|other| edge_of(corners, edge).iter().all(|end| other.contains(end)));
                sides.any(|&other| normal_of(other).distance(normal_of(corners)) > SAME_FACE)
            };
            self.flat(corners, [0, 1, 2].map(sharp));
        }
    }

    /// Heightfield triangles share their vertices, which gives smooth shading and a sixth of the vertices.
    fn terrain(&mut self, field: &Heightfield) {
        let [across, along] = field.samples().map(|samples| samples as u32);
        (0..across * along).for_each(|_| _ = self.vertex(Vec3::ZERO, Vec3::ZERO));
        for triangle in 0..field.triangle_count() {
            let Some(corners) = field.triangle(triangle) else { continue };
            for corner in corners {
                let uv = Vec2::new(corner.x, corner.z) / field.size() + 0.5;
                let index =
                    (uv.y * (along - 1) as f32).round() as u32 * across + (uv.x * (across - 1) as f32).round() as u32;
                let vertex = &mut self.vertices[index as usize];
                (vertex.corner, vertex.normal) = (corner, vertex.normal + normal_of(corners));
                self.indices.push(index);
            }
        }
    }
}

fn normal_of([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a).normalize_or(Vec3::Y)
}

/// The ends of the edge opposite a corner.
fn edge_of(corners: [Vec3; 3], corner: usize) -> [Vec3; 2] {
    [1, 2].map(|step| corners[(corner + step) % 3])
}
