//! The encoding of shapes. A shape with shared data is written once and numbered, and later uses store only the number.

use super::{Reader, Stored, Writer, require, stored};
use crate::shape::Paint;
use crate::{Compound, Error, Heightfield, Hull, Part, Result, Shape, TriangleMesh};
use std::sync::Arc;

const SPHERE: u8 = 0;
const CAPSULE: u8 = 1;
const CUBOID: u8 = 2;
const CYLINDER: u8 = 3;
const CONE: u8 = 4;
const PLANE: u8 = 5;
/// Shapes with tags from here on, except `REPEAT`, have shared data, and so get a number.
const HULL: u8 = 6;
const HEIGHTFIELD: u8 = 7;
const MESH: u8 = 8;
const COMPOUND: u8 = 9;
/// A heightfield or a mesh with holes or materials ("paint"). Several of these may share one plain shape.
const PAINTED: u8 = 10;
const REPEAT: u8 = 11;
const SCALED_MESH: u8 = 12;

/// The deepest nesting: a compound, a painted mesh, its plain mesh, that mesh's original, its decomposition, and a hull.
const MAX_DEPTH: u32 = 6;

stored!(Part { shape, position, rotation });
stored!(Paint { palette, marks });

/// A key that is equal for clones of one shape: the addresses of its shared data.
fn identity(shape: &Shape) -> Option<[usize; 2]> {
    match shape {
        Shape::Compound(compound) => Some([compound.parts().as_ptr().addr(), 0]),
        // Meshes that share their triangles may each have their own decomposition.
        Shape::Mesh(mesh) if mesh.original().is_some() || mesh.known_decomposition().is_some() => {
            Some([Arc::as_ptr(&mesh.data).addr(), paint_of(shape).map_or(0, |paint| std::ptr::from_ref(paint).addr())])
        }
        _ => crate::state::geometry::identity(shape).map(|[data, paint]| [data, paint_of(shape).map_or(0, |_| paint)]),
    }
}

fn paint_of(shape: &Shape) -> Option<&Paint> {
    shape.surface().map(|surface| surface.paint()).filter(|paint| !paint.marks.is_empty())
}

fn with_paint(shape: Shape, paint: Paint) -> Shape {
    match shape {
        Shape::Heightfield(field) => Heightfield { paint: Arc::new(paint), ..field }.into(),
        Shape::Mesh(mesh) => TriangleMesh { paint: Arc::new(paint), ..mesh }.into(),
        other => other,
    }
}

impl Stored for Shape {
    fn put(&self, writer: &mut Writer) {
        let identity = identity(self);
        if let Some(&number) = identity.and_then(|identity| writer.shapes.get(&identity)) {
            return writer.put(&(REPEAT, number));
        }
        match paint_of(self) {
            Some(paint) => {
                writer.put(&(PAINTED, with_paint(self.clone(), Paint::default())));
                writer.put(paint);
            }
            None => put_plain(self, writer),
        }
        let number = writer.shapes.len() as u32;
        writer.shapes.extend(identity.map(|identity| (identity, number)));
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        reader.depth += 1;
        require(reader.depth <= MAX_DEPTH, "the depth of a shape in others", reader.depth, "at most 6")?;
        let tag = reader.get()?;
        let shape = get_tagged(tag, reader)?;
        reader.shapes.extend((tag >= HULL && tag != REPEAT).then(|| shape.clone()));
        reader.depth -= 1;
        Ok(shape)
    }
}

fn put_plain(shape: &Shape, writer: &mut Writer) {
    match *shape {
        Shape::Sphere { radius } => writer.put(&(SPHERE, radius)),
        Shape::Capsule { radius, half_height } => writer.put(&(CAPSULE, [radius, half_height])),
        Shape::Cuboid { half_extents } => writer.put(&(CUBOID, half_extents)),
        Shape::Cylinder { radius, half_height } => writer.put(&(CYLINDER, [radius, half_height])),
        Shape::Cone { radius, half_height } => writer.put(&(CONE, [radius, half_height])),
        Shape::Plane => writer.put(&PLANE),
        Shape::Hull(ref hull) => {
            writer.put(&HULL);
            writer.slice(hull.vertices());
            writer.slice(hull.triangles());
            writer.put(&hull.0.tolerance);
        }
        Shape::Heightfield(ref field) => {
            writer.put(&(HEIGHTFIELD, (field.samples(), field.size().to_array())));
            writer.slice(field.heights());
        }
        Shape::Mesh(ref mesh) => {
            if mesh.is_scaled() {
                writer.version = 2;
                writer.put(&(SCALED_MESH, Shape::Mesh(mesh.unscaled()), mesh.data.scale));
            } else {
                writer.put(&MESH);
                writer.slice(mesh.vertices());
                writer.slice(mesh.triangles());
            }
            // A decomposition takes seconds to compute, and another release may produce a different one.
            let Some((original, linear)) = mesh.original() else {
                return writer.put(&mesh.known_decomposition().map(Shape::Compound));
            };
            writer.version = 2;
            writer.put(&(Some(Shape::Mesh(original)), linear));
        }
        Shape::Compound(ref compound) => {
            writer.put(&COMPOUND);
            writer.slice(compound.parts());
        }
    }
}

fn get_tagged(tag: u8, reader: &mut Reader<'_>) -> Result<Shape> {
    Ok(match tag {
        SPHERE => Shape::sphere(reader.get()?),
        CAPSULE => Shape::capsule(reader.get()?, reader.get()?),
        CUBOID => Shape::Cuboid { half_extents: reader.get()? },
        CYLINDER => Shape::cylinder(reader.get()?, reader.get()?),
        CONE => Shape::cone(reader.get()?, reader.get()?),
        PLANE => Shape::Plane,
        HULL => Hull::from_surface(reader.get()?, reader.get()?, reader.get()?)?.into(),
        HEIGHTFIELD => Shape::heightfield(reader.get()?, reader.get::<[f32; 2]>()?, reader.get::<Vec<f32>>()?)?,
        MESH => {
            with_decomposition(TriangleMesh::new(reader.get::<Vec<glam::Vec3>>()?, reader.get::<Vec<_>>()?)?, reader)?
        }
        SCALED_MESH if reader.version >= 2 => match reader.get()? {
            Shape::Mesh(unscaled) => with_decomposition(unscaled.at_scale(reader.get()?)?, reader)?,
            _ => return Err(Error::invalid("what a mesh is scaled from", "another shape", "a mesh")),
        },
        COMPOUND => {
            let parts: Vec<Part> = reader.get()?;
            let is_flat = !parts.iter().any(|part| matches!(part.shape, Shape::Compound(_)));
            require(is_flat, "a compound's part", "a compound", "any other shape")?;
            Compound::new(parts)?.into()
        }
        PAINTED => {
            let (plain, paint): (Shape, Paint) = reader.get()?;
            paint.check(&plain)?;
            with_paint(plain, paint)
        }
        REPEAT => {
            let number: usize = reader.get()?;
            let known = reader.shapes.get(number).cloned();
            known.ok_or_else(|| Error::invalid("a shape's number", number, "that of an earlier one"))?
        }
        _ => return Err(Error::invalid("a kind of shape", tag, "a known one")),
    })
}

fn with_decomposition(mesh: TriangleMesh, reader: &mut Reader<'_>) -> Result<Shape> {
    match reader.get()? {
        None => {}
        Some(Shape::Compound(hulls)) if hulls.parts().iter().all(|part| matches!(part.shape, Shape::Hull(_))) => {
            mesh.set_decomposition(hulls);
        }
        Some(Shape::Mesh(original)) if reader.version >= 2 => mesh.decompose_as(&original, reader.get()?),
        Some(_) => return Err(Error::invalid("a mesh's decomposition", "another shape", "a compound of hulls")),
    }
    Ok(mesh.into())
}
