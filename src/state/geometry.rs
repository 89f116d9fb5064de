//! Packs hulls, heightfields and meshes into one GPU buffer of quads (16 bytes). A shared shape is stored once.
//!
//! A shape starts at `Collider::data`. The offsets in its first quad are relative to that, and points are relative to
//! the shape's middle. `support.wgsl` and `surface.wgsl` in `shaders/narrow_phase/shapes/` read the buffer.
//!
//! | Shape | First quad | Then |
//! |---|---|---|
//! | hull | vertices, faces, volume | each vertex; each face's plane, and its corners (a byte each) with their count |
//! | heightfield | cells along X and Z, marks, palette | the cell size and the middle height; the heights, not relative to that; a mark byte per triangle |
//! | mesh | BVH, parts, vertices, palette | the scale; the BVH's nodes; each part's corners, mark, `beyond` and triangle index; the vertices |
//! | scaled mesh | the same, as offsets into the unscaled mesh, modulo 2³² | the scale |
//!
//! A palette entry is a material's friction, restitution, rules and rolling resistance. Offset zero means absent.
//!
//! The buffer also holds `Model::table`, since the kernels that read that have no binding to spare.

use crate::Shape;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
#[cfg(any(feature = "gpu", test))]
use {
    bytemuck::{Pod, cast, cast_slice, cast_slice_mut},
    glam::UVec4,
};

/// The buffer's allocator, with a reference count for each shape.
#[derive(Debug, Clone, Default)]
pub struct Geometry {
    /// The stored shapes, by their offset in quads.
    pub entries: BTreeMap<u64, Allocation>,
    starts: HashMap<[usize; 2], u64>,
    /// The length and start of each gap between entries.
    gaps: BTreeSet<(u64, u64)>,
    /// The offset of `Model::table`, unless that is empty.
    pub table: Option<u64>,
}

#[derive(Debug, Clone)]
pub struct Allocation {
    /// Holding the shape also stops another one from reusing its address, which is the key in `starts`. The table has none.
    pub shape: Option<Shape>,
    quads: u64,
    users: usize,
}

impl Geometry {
    /// Adds a reference to a shape, and returns its offset. A newly allocated offset is also pushed to `fresh`.
    pub fn acquire(&mut self, shape: &Shape, fresh: &mut Vec<u64>) -> u32 {
        let Some(identity) = identity(shape) else { return 0 };
        let start = self.starts.get(&identity).copied().unwrap_or_else(|| {
            unscaled(shape).inspect(|unscaled| _ = self.acquire(unscaled, fresh));
            let start = self.allocate(Some(shape.clone()), sections(shape).iter().sum(), fresh);
            self.starts.insert(identity, start);
            start
        });
        self.entries.entry(start).and_modify(|stored| stored.users += 1);
        // No device can hold more than 2³² quads, and the CPU back end does not use the offset.
        start as u32
    }

    /// Makes new room for a table that has changed.
    pub fn renew_table(&mut self, quads: u64, fresh: &mut Vec<u64>) {
        self.table.take().into_iter().for_each(|start| self.free(start));
        self.table = (quads > 0).then(|| self.allocate(None, quads, fresh));
    }

    fn allocate(&mut self, shape: Option<Shape>, quads: u64, fresh: &mut Vec<u64>) -> u64 {
        let start = self.take_gap(quads).unwrap_or_else(|| self.quads());
        self.entries.insert(start, Allocation { shape, quads, users: 0 });
        fresh.push(start);
        start
    }

    fn take_gap(&mut self, quads: u64) -> Option<u64> {
        let (length, start) = *self.gaps.range((quads, 0)..).next()?;
        self.gaps.remove(&(length, start));
        self.gaps.extend((length > quads).then_some((length - quads, start + quads)));
        Some(start)
    }

    pub fn release(&mut self, shape: &Shape) {
        let Some(identity) = identity(shape) else { return };
        let Some(&start) = self.starts.get(&identity) else { return };
        let Some(stored) = self.entries.get_mut(&start) else { return };
        stored.users -= 1;
        if stored.users == 0 {
            self.starts.remove(&identity);
            self.free(start);
            unscaled(shape).inspect(|unscaled| self.release(unscaled));
        }
    }

    /// Releases a heightfield that is about to change. If it has no other user, its room is kept, and its offset returned.
    pub fn lend(&mut self, shape: &Shape) -> Option<u64> {
        let start = *self.starts.get(&identity(shape)?)?;
        let Some(stored) = self.entries.get_mut(&start).filter(|stored| stored.users == 1) else {
            self.release(shape);
            return None;
        };
        stored.shape = None;
        self.starts.remove(&identity(shape)?)
    }

    /// Puts the changed heightfield into the room that `lend` has kept.
    pub fn give_back(&mut self, start: u64, shape: &Shape) -> u32 {
        self.entries.entry(start).and_modify(|stored| stored.shape = Some(shape.clone()));
        self.starts.extend(identity(shape).map(|identity| (identity, start)));
        start as u32
    }

    /// The quads of a stored shape.
    #[cfg(any(feature = "gpu", test))]
    pub fn encode(&self, shape: &Shape) -> Vec<UVec4> {
        let (Shape::Mesh(mesh), Some(unscaled)) = (shape, unscaled(shape)) else { return encode(shape) };
        let [own, shared] = [shape, &unscaled].map(|it| identity(it).map_or(0, |it| self.starts[&it] as u32));
        let header = offsets(&unscaled).wrapping_add(UVec4::splat(shared.wrapping_sub(own)));
        vec![header, cast(mesh.data.scale.extend(0.0))]
    }

    fn free(&mut self, start: u64) {
        let end = start + self.entries.remove(&start).map_or(0, |stored| stored.quads);
        let before = self.entries.range(..start).next_back().map_or(0, |(start, stored)| start + stored.quads);
        self.gaps.remove(&(start - before, before));
        if let Some((&after, _)) = self.entries.range(start..).next() {
            self.gaps.remove(&(after - end, end));
            self.gaps.insert((after - before, before));
        }
    }

    /// The length of the buffer, in quads.
    pub fn quads(&self) -> u64 {
        self.entries.last_key_value().map_or(0, |(start, stored)| start + stored.quads)
    }
}

/// A key that is equal for clones of one shape: the addresses of its shared data. `None` for a primitive.
pub fn identity(shape: &Shape) -> Option<[usize; 2]> {
    match shape {
        Shape::Hull(hull) => Some([Arc::as_ptr(&hull.0).addr(), 0]),
        Shape::Heightfield(field) => Some([Arc::as_ptr(&field.grid).addr(), Arc::as_ptr(&field.paint).addr()]),
        Shape::Mesh(mesh) => {
            let data =
                if mesh.is_scaled() { Arc::as_ptr(&mesh.data).addr() } else { Arc::as_ptr(&mesh.data.soup).addr() };
            Some([data, Arc::as_ptr(&mesh.paint).addr()])
        }
        _ => None,
    }
}

/// The mesh whose triangles a scaled one shares.
fn unscaled(shape: &Shape) -> Option<Shape> {
    match shape {
        Shape::Mesh(mesh) if mesh.is_scaled() => Some(mesh.unscaled().into()),
        _ => None,
    }
}

/// The length of each section in quads, starting with the header.
fn sections(shape: &Shape) -> [u64; 5] {
    let palette = shape.surface().map_or(0, |surface| surface.paint().palette.len());
    match shape {
        Shape::Hull(hull) => [1, hull.0.points.len(), 2 * hull.0.faces.len(), 0, 0],
        Shape::Heightfield(field) => {
            [1, 1, field.heights().len().div_ceil(4), field.paint.marks.len().div_ceil(16), palette]
        }
        Shape::Mesh(mesh) if mesh.is_scaled() => [2, 0, 0, 0, 0],
        Shape::Mesh(mesh) => {
            [2, 2 * mesh.soup().tree.place_count(), 2 * mesh.soup().parts.len(), mesh.vertices().len(), palette]
        }
        _ => [0; 5],
    }
    .map(|quads| quads as u64)
}

/// The offsets of the sections after the header.
#[cfg(any(feature = "gpu", test))]
fn offsets(shape: &Shape) -> UVec4 {
    let sections = sections(shape);
    [1, 2, 3, 4].map(|i| if sections[i] == 0 { 0 } else { sections[..i].iter().sum::<u64>() as u32 }).into()
}

/// The quads of a heightfield that depend on these samples, in two runs, each with its offset.
#[cfg(any(feature = "gpu", test))]
pub fn encode_heights(field: &crate::Heightfield, samples: std::ops::Range<usize>) -> [(u64, Vec<UVec4>); 2] {
    let (first, end, mut quads) = (samples.start / 4, samples.end.next_multiple_of(4), Vec::new());
    append(&mut quads, &field.heights()[4 * first..end.min(field.heights().len())]);
    [(1, vec![cast(field.grid.cell_size.extend(field.grid.middle.y).extend(0.0))]), (2 + first as u64, quads)]
}

#[cfg(any(feature = "gpu", test))]
fn encode(shape: &Shape) -> Vec<UVec4> {
    let (offsets, mut quads) = (offsets(shape), Vec::with_capacity(sections(shape).iter().sum::<u64>() as usize));
    match shape {
        Shape::Hull(hull) => {
            quads.push(UVec4::new(hull.0.points.len() as u32, hull.0.faces.len() as u32, hull.volume().to_bits(), 0));
            quads.extend(hull.0.points.iter().map(|point| cast::<_, UVec4>(point.extend(0.0))));
            for face in &hull.0.faces {
                let [low, high]: [u32; 2] = cast(face.corners);
                quads.extend([cast(face.normal.extend(face.distance)), UVec4::new(low, high, face.count, 0)]);
            }
        }
        Shape::Heightfield(field) => {
            quads.push(field.grid.cells.as_uvec2().extend(offsets.z).extend(offsets.w));
            quads.extend(encode_heights(field, 0..field.heights().len()).into_iter().flat_map(|(_, quads)| quads));
            append(&mut quads, &field.paint.marks);
        }
        Shape::Mesh(mesh) => {
            quads.extend([offsets, cast(glam::Vec4::ONE)]);
            append(&mut quads, &mesh.soup().tree.places());
            for part in &mesh.soup().parts {
                let ([a, b, c], [d, e, f]) = (part.corners, part.beyond);
                quads.extend([UVec4::new(a, b, c, mesh.paint.mark(part.triangle)), UVec4::new(d, e, f, part.triangle)]);
            }
            let points = (0..mesh.vertices().len() as u32).map(|vertex| mesh.data.point(vertex));
            quads.extend(points.map(|point| cast::<_, UVec4>(point.extend(0.0))));
        }
        _ => {}
    }
    for m in shape.surface().into_iter().flat_map(|surface| &surface.paint().palette) {
        let [friction, restitution, rolling] = [m.friction, m.restitution, m.rolling_resistance].map(f32::to_bits);
        quads.push(UVec4::new(friction, restitution, m.rules(), rolling));
    }
    quads
}

/// Appends the items' bytes, and pads the last quad with zeros.
#[cfg(any(feature = "gpu", test))]
pub fn append<T: Pod>(quads: &mut Vec<UVec4>, items: &[T]) {
    let (start, bytes): (_, &[u8]) = (quads.len(), cast_slice(items));
    quads.resize(start + bytes.len().div_ceil(size_of::<UVec4>()), UVec4::ZERO);
    cast_slice_mut::<_, u8>(&mut quads[start..])[..bytes.len()].copy_from_slice(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_never_overlap_and_freed_room_is_used_again() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut geometry, mut live) = (Geometry::default(), Vec::new());
        for _ in 0..3000 {
            if rng.usize(..40) < live.len() {
                geometry.release(&live.swap_remove(rng.usize(..live.len())));
                continue;
            }
            let side = rng.usize(2..12);
            let new = Shape::heightfield([side; 2], [1.0; 2], vec![0.0; side * side]).unwrap();
            let shape = rng.choice(&live).filter(|_| rng.bool()).cloned().unwrap_or(new);
            let start = geometry.acquire(&shape, &mut Vec::new());
            assert_eq!(geometry.entries[&start.into()].quads, geometry.encode(&shape).len() as u64);
            live.push(shape);
            let spans: Vec<_> = geometry.entries.iter().map(|(&start, stored)| (start, start + stored.quads)).collect();
            assert!(spans.windows(2).all(|pair| pair[0].1 <= pair[1].0));
            assert!(geometry.quads() < 1000);
        }
        live.iter().for_each(|shape| geometry.release(shape));
        assert_eq!((geometry.quads(), geometry.gaps.len()), (0, 0));
    }
}
