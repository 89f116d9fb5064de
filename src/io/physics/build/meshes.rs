//! Colliders from a file's meshes.

use super::shapes::{Built, hull};
use crate::io::{Document, Pose, Primitive, limits, physics::description::Source};
use crate::{Error, Hull, Result, Shape, TriangleMesh};
use glam::{Mat3, Mat4, Vec3};
use std::collections::{HashMap, HashSet};

/// A mesh source, the bits of its scale, and whether its convex hull is wanted.
type Key = (Source, [u32; 9], bool);

/// Whether one scale is near enough to a multiple of another that both can share a decomposition.
fn are_similar(first: Mat3, second: Mat3) -> bool {
    /// A limit on the condition number, in the Frobenius norm. It allows a stretch by about two along one axis.
    const MAX_CONDITION: f32 = 3.75;
    let norm = |map: Mat3| map.to_cols_array().iter().map(|x| x * x).sum::<f32>().sqrt();
    let is_regular = first.determinant().is_normal() && second.determinant().is_normal();
    is_regular && norm(second * first.inverse()) * norm(first * second.inverse()) <= MAX_CONDITION
}

/// Builds each collider mesh once per scale.
pub struct Meshes<'a> {
    document: &'a Document,
    pose: &'a Pose,
    built: HashMap<Key, Option<Built>>,
    /// For each triangle mesh on a dynamic body, the scale at which it is decomposed.
    decomposed_at: HashMap<Key, Mat3>,
}

impl<'a> Meshes<'a> {
    /// Checks the size limits before anything is built. Each item is (source, scale, is convex, is on a dynamic body).
    pub fn new(
        document: &'a Document,
        pose: &'a Pose,
        wanted: impl Iterator<Item = (Source, Mat3, bool, bool)>,
    ) -> Result<Self> {
        let mut meshes = Self { document, pose, built: HashMap::new(), decomposed_at: HashMap::new() };
        let (mut seen, mut decomposed, mut size) = (HashSet::new(), Vec::new(), 0);
        let (place, max) = (document.root().get("nodes")?, limits::COLLIDER_ELEMENTS);
        for (source, scale, is_convex, is_dynamic) in wanted {
            let key = meshes.key(source, scale, is_convex);
            if is_dynamic && !is_convex && !meshes.decomposed_at.contains_key(&key) {
                let similar =
                    decomposed.iter().find(|&&(other, first)| other == key.0 && are_similar(first, scale)).copied();
                meshes.decomposed_at.insert(key, similar.map_or(scale, |(_, first)| first));
                decomposed.extend(similar.is_none().then_some((key.0, scale)));
                let max = limits::DYNAMIC_MESHES;
                let message = format_args!("dynamic bodies pass the limit of {max} triangle meshes; use convex hulls");
                place.fail_if(decomposed.len() > max, message)?;
            }
            if seen.insert(key) {
                for (_, mesh) in meshes.holders(key.0) {
                    let parts = mesh.iter().flat_map(|&mesh| &document.meshes()[mesh].primitives);
                    let sizes = parts.map(|part| 1 + part.positions().len() as u64 + part.triangles().len() as u64);
                    size += 1 + sizes.sum::<u64>();
                    let message = format_args!("colliders pass the limit of {max} vertices and triangles");
                    place.fail_if(size > max, message)?;
                }
            }
        }
        Ok(meshes)
    }

    fn key(&self, source: Source, scale: Mat3, is_convex: bool) -> Key {
        // Unskinned leaf nodes that use the same mesh can share its shape.
        let plain = |node: usize| {
            Some(&self.document.nodes()[node]).filter(|node| node.children.is_empty() && node.skin.is_none())
        };
        let source = match source {
            Source::Subtree(node) => plain(node).and_then(|node| node.mesh).map_or(source, Source::Mesh),
            _ => source,
        };
        (source, scale.to_cols_array().map(f32::to_bits), is_convex)
    }

    /// Each node of a source, parents first, with its mesh.
    fn holders(&self, source: Source) -> Vec<(Option<usize>, Option<usize>)> {
        let holder = |node: usize| (Some(node), self.document.nodes()[node].mesh);
        match source {
            Source::Mesh(mesh) => vec![(None, Some(mesh))],
            Source::Node(node) => vec![holder(node)],
            Source::Subtree(node) => self.document.subtree(node).iter().copied().map(holder).collect(),
        }
    }

    /// The shape, or `None` if there is nothing to collide with.
    pub fn make(&mut self, source: Source, scale: Mat3, is_convex: bool) -> Result<Option<Built>> {
        let key = self.key(source, scale, is_convex);
        let built = self.build(key, scale)?;
        if let Some(first) = self.decomposed_at.get(&key).copied().filter(|&first| first != scale)
            && let Some(Built { shape: Shape::Mesh(mesh), .. }) = &built
            && let Some(Built { shape: Shape::Mesh(original), .. }) =
                self.build(self.key(source, first, false), first)?
        {
            mesh.decompose_as(&original, scale * first.inverse());
        }
        Ok(built)
    }

    fn build(&mut self, key @ (.., is_convex): Key, scale: Mat3) -> Result<Option<Built>> {
        if let Some(known) = self.built.get(&key) {
            return Ok(known.clone());
        }
        let (points, triangles) = self.gather(key.0, Mat4::from_mat3(scale), is_convex);
        let built = if points.is_empty() {
            None
        } else if is_convex {
            let built = hull(&points)?;
            let is_full = matches!(&built.shape, Shape::Hull(hull) if hull.vertices().len() == Hull::MAX_VERTICES);
            Some(if is_full { built.but("is a hull that keeps no more than 64 vertices") } else { built })
        } else {
            match TriangleMesh::new(points, triangles) {
                Err(Error::Invalid { name: TriangleMesh::WITH_AREA, .. }) => None,
                mesh => Some(Built::exact(mesh?.into())),
            }
        };
        Ok(self.built.entry(key).or_insert(built).clone())
    }

    fn gather(&self, source: Source, scale: Mat4, is_convex: bool) -> (Vec<Vec3>, Vec<[u32; 3]>) {
        let (nodes, holders) = (self.document.nodes(), self.holders(source));
        let from_world = holders[0].0.map_or(scale, |top| scale * self.pose.worlds()[top].inverse());
        let (mut places, mut points, mut triangles) = (HashMap::new(), Vec::new(), Vec::new());
        for (node, mesh) in holders {
            let below =
                |node: usize| Some(*places.get(&nodes[node].parent)? * self.pose.local_matrix(self.document, node));
            let place: Mat4 = node.and_then(below).unwrap_or(scale);
            places.extend(node.map(|node| (Some(node), place)));
            let skin = node.and_then(|node| nodes[node].skin).map(|skin| &self.document.skins()[skin]);
            let point = |part: &Primitive, vertex: usize| match skin.zip(part.joints().get(vertex)) {
                None => place.transform_point3(part.positions()[vertex]),
                Some((skin, joints)) => {
                    let bone = |joint: usize| self.pose.worlds()[skin.joints[joint]] * skin.inverse_binds[joint];
                    let weights = part.weights()[vertex];
                    let moved = |joint: u16| bone(joint.into()).transform_point3(part.positions()[vertex]);
                    let sum: Vec3 = joints.iter().zip(weights).map(|(&joint, weight)| moved(joint) * weight).sum();
                    from_world.transform_point3(sum / weights.iter().sum::<f32>().max(f32::MIN_POSITIVE))
                }
            };
            for part in mesh.iter().flat_map(|&mesh| &self.document.meshes()[mesh].primitives) {
                // Primitives may share a vertex list, so copy only the vertices that this one uses.
                let mut numbers = vec![None; part.positions().len()];
                let mut number = |vertex: u32| {
                    *numbers[vertex as usize].get_or_insert_with(|| {
                        points.push(point(part, vertex as usize));
                        points.len() as u32 - 1
                    })
                };
                let is_mirrored = place.determinant() < 0.0;
                let wound = |&[a, b, c]: &[u32; 3]| if is_mirrored { [a, c, b] } else { [a, b, c] };
                triangles.extend(part.triangles().iter().map(|corners| wound(corners).map(&mut number)));
                if is_convex && part.triangles().is_empty() {
                    points.extend((0..part.positions().len()).map(|vertex| point(part, vertex)));
                }
            }
        }
        (points, triangles)
    }
}
