//! Colliders from a file's meshes.

use super::shapes::{Built, hull};
use crate::io::{Document, Pose, Primitive, limits, physics::description::Source};
use crate::{Error, Hull, Result, Shape, TriangleMesh};
use glam::{Mat3, Mat4, Vec3};
use std::collections::{HashMap, HashSet};

/// A mesh source, the bits of its scale, and whether its convex hull is wanted.
type Key = (Source, [u32; 9], bool);

/// Whether a scale is far enough from flat that a mesh at this scale can stand for the same mesh at the others.
fn is_solid(scale: Mat3) -> bool {
    const MIN_VOLUME_RATIO: f32 = 1e-3;
    let longest = [scale.x_axis, scale.y_axis, scale.z_axis].map(Vec3::length).into_iter().fold(0.0, f32::max);
    scale.determinant().is_normal() && (scale / longest).determinant().abs() > MIN_VOLUME_RATIO
}

/// Builds each collider mesh once per scale, and has it decomposed once for all.
pub struct Meshes<'a> {
    document: &'a Document,
    pose: &'a Pose,
    built: HashMap<Key, Option<Built>>,
    /// From each source, the first triangle mesh on a dynamic body, and its scale.
    originals: HashMap<Source, (TriangleMesh, Mat3)>,
}

impl<'a> Meshes<'a> {
    /// Checks the size limits before anything is built. Each item is (source, scale, is convex, is on a dynamic body).
    pub fn new(
        document: &'a Document,
        pose: &'a Pose,
        wanted: impl Iterator<Item = (Source, Mat3, bool, bool)>,
    ) -> Result<Self> {
        let meshes = Self { document, pose, built: HashMap::new(), originals: HashMap::new() };
        let (mut seen, mut decomposed, mut size) = (HashSet::new(), HashSet::new(), 0);
        let (place, max) = (document.root().get("nodes")?, limits::COLLIDER_ELEMENTS);
        for (source, scale, is_convex, is_dynamic) in wanted {
            let key = meshes.key(source, scale, is_convex);
            decomposed.extend((is_dynamic && !is_convex).then_some((key.0, (!is_solid(scale)).then_some(key.1))));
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
        let max = limits::DYNAMIC_MESHES;
        let message = format_args!("dynamic bodies pass the limit of {max} triangle meshes; use convex hulls");
        place.fail_if(decomposed.len() > max, message)?;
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
    pub fn make(&mut self, source: Source, scale: Mat3, is_convex: bool, is_dynamic: bool) -> Result<Option<Built>> {
        let key = self.key(source, scale, is_convex);
        let built = self.build(key, scale)?;
        if is_dynamic && let Some(Built { shape: Shape::Mesh(mesh), .. }) = &built {
            match self.originals.get(&key.0) {
                Some((original, first)) if *first != scale => mesh.decompose_as(original, scale * first.inverse()),
                None if is_solid(scale) => _ = self.originals.insert(key.0, (mesh.clone(), scale)),
                _ => {}
            }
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
