//! Reads meshes as triangle lists.

use super::accessor::Accessors;
use super::json::Json;
use super::{Node, Paint, draco};
use crate::Result;
use bytemuck::cast_slice;
use glam::{Mat3, Mat4, Vec2, Vec3};
use std::sync::Arc;

/// glTF's primitive `mode` codes. Lower codes are points and lines.
const TRIANGLES: usize = 4;
const STRIP: usize = 5;
const FAN: usize = 6;

/// The joints of each vertex, and their weights.
type Influences = (Vec<[u16; 4]>, Arc<[f32]>);
/// `Accessors::floats` or `Accessors::lenient`.
type Read<'a> = fn(&mut Accessors<'a>, &Json<'a>, usize) -> Result<Arc<[f32]>>;

/// What a node draws.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Mesh {
    /// Its parts.
    pub primitives: Vec<Primitive>,
}

/// Triangles with one material. Each vertex attribute is either empty or as long as the positions.
#[derive(Debug, Clone)]
pub struct Primitive {
    positions: Arc<[f32]>,
    normals: Arc<[f32]>,
    uvs: Arc<[f32]>,
    colors: Arc<[f32]>,
    weights: Arc<[f32]>,
    joints: Vec<[u16; 4]>,
    triangles: Vec<[u32; 3]>,
    paint: Paint,
}

impl Primitive {
    /// Vertex positions, with the default morph weights applied.
    pub fn positions(&self) -> &[Vec3] {
        cast_slice(&self.positions)
    }

    /// Morphed normals: only roughly of unit length, and zero where the file has NaN. If empty, use flat shading.
    pub fn normals(&self) -> &[Vec3] {
        cast_slice(&self.normals)
    }

    /// Texture coordinates into [`Paint::image`].
    pub fn uvs(&self) -> &[Vec2] {
        cast_slice(&self.uvs)
    }

    /// Linear red, green, blue and alpha.
    pub fn colors(&self) -> &[[f32; 4]] {
        cast_slice(&self.colors)
    }

    /// Indices into the [`Skin::joints`](super::Skin::joints) of any node that draws it, all in range.
    pub fn joints(&self) -> &[[u16; 4]] {
        &self.joints
    }

    /// The skinning weight of each of those joints.
    pub fn weights(&self) -> &[[f32; 4]] {
        cast_slice(&self.weights)
    }

    /// Vertex indices, all in range, anticlockwise seen from the front. Empty for points and lines.
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.triangles
    }

    /// Its material.
    pub fn paint(&self) -> &Paint {
        &self.paint
    }

    /// The count of the numbers in it.
    pub(super) fn numbers(&self) -> u64 {
        let floats = [&self.positions, &self.normals, &self.uvs, &self.colors, &self.weights].map(|it| it.len());
        (floats.iter().sum::<usize>() + 4 * self.joints.len() + 3 * self.triangles.len()) as u64
    }

    /// One primitive with a copy of this one at each place.
    pub(super) fn repeated(&self, places: &[Mat4]) -> Self {
        let (mut positions, mut normals, mut triangles) = (Vec::new(), Vec::new(), Vec::new());
        for place in places {
            let (first, linear) = (positions.len() as u32, Mat3::from_mat4(*place));
            let Mat3 { x_axis: x, y_axis: y, z_axis: z } = linear;
            let sign = linear.determinant().signum();
            let cofactors = Mat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * sign;
            positions.extend(self.positions().iter().map(|&point| place.transform_point3(point)));
            normals.extend(self.normals().iter().map(|&normal| (cofactors * normal).normalize_or_zero()));
            let wound = |&[a, b, c]: &[u32; 3]| if sign < 0.0 { [a, c, b] } else { [a, b, c] };
            triangles.extend(self.triangles.iter().map(|corners| wound(corners).map(|corner| first + corner)));
        }
        let [positions, normals] = [positions, normals].map(|vectors| cast_slice::<Vec3, f32>(&vectors).into());
        let [uvs, colors, weights] = [&self.uvs, &self.colors, &self.weights].map(|it| it.repeat(places.len()).into());
        let (joints, paint) = (self.joints.repeat(places.len()), self.paint);
        Self { positions, normals, uvs, colors, weights, joints, triangles, paint }
    }
}

pub struct MeshReader<'a, 'b> {
    pub accessors: &'b mut Accessors<'a>,
    pub paints: &'b [Paint],
}

impl<'a> MeshReader<'a, '_> {
    /// The file's meshes, and then one for each node that has morph weights of its own.
    pub fn read_all(&mut self, root: &Json<'a>, nodes: &mut [Node]) -> Result<Vec<Mesh>> {
        let (list, node_list) = (root.get("meshes")?, root.get("nodes")?);
        let mut meshes = list.each(|mesh| self.mesh(mesh, &mesh.get("weights")?))?;
        for (index, node) in nodes.iter_mut().enumerate() {
            let weights = node_list.at(index).get("weights")?;
            if let Some(mesh) = node.mesh.as_mut().filter(|_| weights.exists()) {
                meshes.push(self.mesh(&list.at(*mesh), &weights)?);
                *mesh = meshes.len() - 1;
            }
        }
        Ok(meshes)
    }

    fn mesh(&mut self, json: &Json<'a>, weights: &Json<'a>) -> Result<Mesh> {
        let weights = weights.each(Json::number)?;
        let morphs: Vec<_> = weights.into_iter().enumerate().filter(|morph| morph.1 != 0.0).collect();
        Ok(Mesh { primitives: json.get("primitives")?.each(|primitive| self.primitive(primitive, &morphs))? })
    }

    fn primitive(&mut self, json: &Json<'a>, morphs: &[(usize, f32)]) -> Result<Primitive> {
        // Even an empty primitive costs memory and time.
        self.accessors.spend(json, (size_of::<Primitive>() + morphs.len()) as u64)?;
        draco::decode(json, self.accessors)?;
        let attributes = json.get("attributes")?;
        let material = json.get("material")?.maybe(|material| material.index(self.paints.len(), "materials"))?;
        let paint = material.map_or(Paint::PLAIN, |material| self.paints[material]);
        let positions = attributes.get("POSITION")?.maybe(|index| self.accessors.floats(index, 3))?.unwrap_or_default();
        let count = positions.len() / 3;
        let normals = self.attribute(&attributes.get("NORMAL")?, 3, count, Accessors::lenient)?;
        let (joints, weights) = self.influences(&attributes, count)?;
        let uv_key = format!("TEXCOORD_{}", paint.uv_set);
        Ok(Primitive {
            positions: self.morphed(positions, json, ("POSITION", Accessors::floats), morphs)?,
            normals: self.morphed(normals, json, ("NORMAL", Accessors::lenient), morphs)?,
            uvs: self.attribute(&attributes.get(&uv_key)?, 2, count, Accessors::lenient)?,
            colors: self.colors(&attributes.get("COLOR_0")?, count)?,
            triangles: if count == 0 { Vec::new() } else { self.triangles(json, count)? },
            joints,
            weights,
            paint,
        })
    }

    fn attribute(&mut self, index: &Json<'a>, width: usize, count: usize, read: Read<'a>) -> Result<Arc<[f32]>> {
        if !index.exists() || count == 0 {
            return Ok(Arc::default());
        }
        let numbers = read(self.accessors, index, width)?;
        same_count(index, numbers.len() / width, count).map(|()| numbers)
    }

    fn colors(&mut self, index: &Json<'a>, count: usize) -> Result<Arc<[f32]>> {
        if !index.exists() || !self.accessors.is(index, "VEC3")? {
            return self.attribute(index, 4, count, Accessors::lenient);
        }
        self.accessors.spend(index, 4 * count as u64)?;
        let colors = self.attribute(index, 3, count, Accessors::lenient)?;
        Ok(colors.chunks(3).flat_map(|rgb| [rgb[0], rgb[1], rgb[2], 1.0]).collect())
    }

    fn influences(&mut self, attributes: &Json<'a>, count: usize) -> Result<Influences> {
        let index = attributes.get("JOINTS_0")?;
        if !index.exists() || !attributes.has("WEIGHTS_0") || count == 0 {
            return Ok(Default::default());
        }
        let joints = self.accessors.uints(&index, 4)?;
        let weights = self.attribute(&attributes.get("WEIGHTS_0")?, 4, count, Accessors::floats)?;
        same_count(&index, joints.len() / 4, count)?;
        // Exporters leave arbitrary joint indices in slots with zero weight.
        let joint = |at: usize| if weights[at] == 0.0 { 0 } else { u16::try_from(joints[at]).unwrap_or(u16::MAX) };
        Ok(((0..count).map(|vertex| [0, 1, 2, 3].map(|slot| joint(4 * vertex + slot))).collect(), weights))
    }

    fn morphed(
        &mut self,
        mut base: Arc<[f32]>,
        json: &Json<'a>,
        (name, read): (&str, Read<'a>),
        morphs: &[(usize, f32)],
    ) -> Result<Arc<[f32]>> {
        for &(target, weight) in morphs {
            let index = json.get("targets")?.at(target).get(name)?;
            let shifts = self.attribute(&index, 3, base.len() / 3, read)?;
            if !shifts.is_empty() {
                self.accessors.spend(&index, shifts.len() as u64)?;
                base = base.iter().zip(&*shifts).map(|(base, shift)| base + weight * shift).collect();
                let overflows = !base.iter().all(|number| number.is_finite());
                index.fail_if(overflows, "with its weight, this morph target is not finite")?;
            }
        }
        Ok(base)
    }

    fn triangles(&mut self, json: &Json<'a>, count: usize) -> Result<Vec<[u32; 3]>> {
        let (stated, mode) = (json.get("indices")?, json.get("mode")?);
        let indices = stated.maybe(|index| self.accessors.uints(index, 1))?;
        if let Some(bad) = indices.iter().flatten().find(|&&index| index as usize >= count) {
            return Err(stated.error(format_args!("index {bad} is past the primitive's {count} vertices")));
        }
        let length = indices.as_ref().map_or(count, Vec::len);
        let (triangles, corners): (_, fn(usize) -> [usize; 3]) = match mode.maybe(Json::uint)?.unwrap_or(TRIANGLES) {
            ..TRIANGLES => return Ok(Vec::new()),
            TRIANGLES => (length / 3, |i| [3 * i, 3 * i + 1, 3 * i + 2]),
            STRIP => (length.saturating_sub(2), |i| [i, i + 1 + i % 2, i + 2 - i % 2]),
            FAN => (length.saturating_sub(2), |i| [i + 1, i + 2, 0]),
            _ => return Err(mode.expected(format_args!("from 0 to {FAN}"))),
        };
        self.accessors.spend(json, 3 * triangles as u64)?;
        let vertex = |at: usize| indices.as_ref().map_or(at as u32, |indices| indices[at]);
        Ok((0..triangles).map(|triangle| corners(triangle).map(vertex)).collect())
    }
}

fn same_count(index: &Json<'_>, found: usize, count: usize) -> Result<()> {
    index.fail_if(found != count, format_args!("its accessor has {found} elements, but there are {count} positions"))
}
