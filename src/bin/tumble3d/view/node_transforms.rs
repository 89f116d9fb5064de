//! The transforms of a file's mesh nodes and skin joints, on the device.
//!
//! If only bodies move the nodes, each is stored once relative to its body, whose pose the shader looks up.

use super::renderer::buffer;
use crate::Outcome;
use bytemuck::{Pod, Zeroable, cast_slice};
use std::collections::BTreeMap;
use std::ops::Range;
use tumble3d::World;
use tumble3d::glam::{Mat4, Vec3, Vec4};
use tumble3d::io::{Document, Loaded};
use wgpu::BufferUsages;

pub const NONE: u32 = u32::MAX;

/// One node's transform. `file_meshes.wgsl` documents the fields.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Place {
    rows: [Vec4; 3],
    body: u32,
    rides: u32,
    skin: u32,
    padding: u32,
}

/// A mesh's node, or a skin's joint with its inverse bind matrix.
struct Entry {
    node: usize,
    inner: Mat4,
    body: u32,
    /// The index of its skin's first joint entry, or `NONE`.
    skin: u32,
}

pub struct NodeTransforms {
    /// The mesh nodes, grouped by mesh, and then the skins' joints.
    entries: Vec<Entry>,
    meshes: Vec<(usize, Range<u32>)>,
    pub buffer: wgpu::Buffer,
}

impl NodeTransforms {
    pub fn new(device: &wgpu::Device, loaded: &Loaded) -> Outcome<Self> {
        let document = loaded.model().document();
        let nodes = document.nodes();
        let mut drawn: Vec<_> = (0..nodes.len()).filter_map(|i| Some((nodes[i].mesh?, i))).collect();
        drawn.retain(|&(_, node)| nodes[node].in_scene);
        drawn.sort_unstable();
        let entry = |node, inner| Entry { node, inner, body: loaded.body(node).map_or(NONE, |b| b.slot()), skin: NONE };
        let mut entries: Vec<_> = drawn.iter().map(|&(_, node)| entry(node, Mat4::IDENTITY)).collect();
        let mut skins = BTreeMap::new();
        for (index, skin) in drawn.iter().enumerate().filter_map(|(i, &(_, node))| Some((i, nodes[node].skin?))) {
            entries[index].skin = *skins.entry(skin).or_insert_with(|| {
                let (first, skin) = (entries.len() as u32, &document.skins()[skin]);
                entries.extend(skin.joints.iter().zip(&skin.inverse_binds).map(|(&joint, &bind)| entry(joint, bind)));
                first
            });
        }
        let mut end = 0;
        let meshes = drawn.chunk_by(|a, b| a.0 == b.0).map(|run| {
            end += run.len() as u32;
            (run[0].0, end - run.len() as u32..end)
        });
        let size = entries.len().max(1) * size_of::<Place>();
        if size as u64 > device.limits().max_storage_buffer_binding_size {
            return Err(format!("{}: its skins have too many joints for this GPU", document.name()).into());
        }
        let buffer = buffer(device, &vec![0; size], BufferUsages::STORAGE | BufferUsages::COPY_DST);
        Ok(Self { meshes: meshes.collect(), entries, buffer })
    }

    /// Each mesh that is drawn, with its range of entries.
    pub fn meshes(&self) -> impl Iterator<Item = (usize, Range<u32>)> {
        self.meshes.iter().cloned()
    }

    /// The slots of the bodies that carry a mesh or a joint.
    pub fn bodies(&self) -> impl Iterator<Item = u32> {
        self.entries.iter().map(|entry| entry.body).filter(|&body| body != NONE)
    }

    /// Uploads each transform relative to its body, once. `worlds` is the nodes' current world transforms.
    pub fn attach(&self, queue: &wgpu::Queue, worlds: &[Mat4], world: &World) -> Outcome {
        let inverse = |(body, state): (tumble3d::BodyHandle, tumble3d::BodyState)| {
            (body.slot(), Mat4::from_quat(state.rotation.conjugate()) * Mat4::from_translation(-state.position))
        };
        let inverses: BTreeMap<_, _> = world.bodies()?.into_iter().map(inverse).collect();
        self.write(queue, true, |entry| *inverses.get(&entry.body).unwrap_or(&Mat4::IDENTITY) * worlds[entry.node]);
        Ok(())
    }

    /// Uploads each node's world transform.
    pub fn upload(&self, queue: &wgpu::Queue, world_of: impl Fn(usize) -> Mat4) {
        self.write(queue, false, |entry| world_of(entry.node));
    }

    fn write(&self, queue: &wgpu::Queue, rides: bool, outer: impl Fn(&Entry) -> Mat4) {
        let place = |entry: &Entry| {
            let (matrix, &Entry { body, skin, .. }) = (outer(entry) * entry.inner, entry);
            let rows = [0, 1, 2].map(|row| matrix.row(row));
            Place { rows, body, rides: (rides && body != NONE).into(), skin, padding: 0 }
        };
        queue.write_buffer(&self.buffer, 0, cast_slice(&self.entries.iter().map(place).collect::<Vec<_>>()));
    }

    /// Visits points that bound the drawn meshes: the corners of each node's box, or its skinned vertices.
    pub fn outline(&self, document: &Document, worlds: &[Mat4], mut found: impl FnMut(Vec3)) {
        let matrix = |entry: &Entry| worlds[entry.node] * entry.inner;
        for (mesh, run) in self.meshes() {
            let entries = &self.entries[run.start as usize..run.end as usize];
            for primitive in &document.meshes()[mesh].primitives {
                let Some(ends) = bounds(primitive.positions().iter().copied()) else { continue };
                let is_skinned = |entry: &&Entry| entry.skin != NONE && !primitive.weights().is_empty();
                for entry in entries.iter().filter(|entry| !is_skinned(entry)) {
                    corners(ends).for_each(|corner| found(matrix(entry).transform_point3(corner)));
                }
                // A crowd may share one mesh, so sample fewer vertices per node as the number of nodes grows.
                for entry in entries.iter().filter(is_skinned) {
                    let vertices = primitive.positions().iter().zip(primitive.joints()).zip(primitive.weights());
                    for ((&point, joints), weights) in vertices.step_by(entries.len()) {
                        let joint = |i: usize| matrix(&self.entries[entry.skin as usize + usize::from(joints[i])]);
                        let sum: Vec4 = (0..4).map(|i| weights[i] * (joint(i) * point.extend(1.0))).sum();
                        found(sum.truncate() / sum.w);
                    }
                }
            }
        }
    }
}

/// The min and max corners of the AABB of the finite points.
pub fn bounds(points: impl IntoIterator<Item = Vec3>) -> Option<[Vec3; 2]> {
    points.into_iter().fold(None, grown)
}

pub fn grown(bounds: Option<[Vec3; 2]>, point: Vec3) -> Option<[Vec3; 2]> {
    let [low, high] = bounds.unwrap_or([point; 2]);
    if point.is_finite() { Some([low.min(point), high.max(point)]) } else { bounds }
}

pub fn corners(ends: [Vec3; 2]) -> impl Iterator<Item = Vec3> {
    (0..8).map(move |i: usize| Vec3::new(ends[i & 1].x, ends[i >> 1 & 1].y, ends[i >> 2].z))
}
