//! The hulls, heightfields and meshes that instances share, with an id each for renderers.

use crate::Shape;
use crate::state::geometry::identity;
use glam::Vec3;
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU32, Ordering};

/// A hull, heightfield or mesh that is in use. Colliders whose shapes are clones of each other share one.
///
/// A geometry never changes, so you can cache a render mesh under its [`id`](Self::id).
#[derive(Debug, Clone)]
pub struct Geometry {
    id: u32,
    shape: Shape,
}

impl Geometry {
    /// The value in [`Instance::geometry`](crate::render::Instance::geometry). It is never zero, and is unique across
    /// all worlds until 2³² geometries have been made.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The shape, which has the vertices and indices, or the height grid.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The corners of each triangle that collides, in the instance's frame and at full size.
    ///
    /// A hull's triangles are anticlockwise from outside, and a heightfield's from above. A mesh's keep the winding
    /// that they were given, and are two-sided.
    pub fn triangles(&self) -> impl Iterator<Item = [Vec3; 3]> {
        let corners = |vertices: &[Vec3], indices: [u32; 3]| indices.map(|index| vertices[index as usize]);
        let triangles: Box<dyn Iterator<Item = _> + Send> = match &self.shape {
            Shape::Hull(hull) => Box::new(hull.triangles().iter().map(move |&each| corners(hull.vertices(), each))),
            Shape::Heightfield(field) => Box::new((0..field.triangle_count()).filter_map(|each| field.triangle(each))),
            Shape::Mesh(mesh) => {
                Box::new(mesh.soup().parts.iter().map(|it| it.corners.map(|vertex| mesh.data.vertex(vertex))))
            }
            _ => Box::new(std::iter::empty()),
        };
        triangles
    }
}

/// The instances of one geometry, to be drawn with one call.
#[cfg(feature = "gpu")]
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Batch {
    /// What to draw.
    pub geometry: Geometry,
    /// The instances' indices in their list.
    pub instances: std::ops::Range<u32>,
}

/// The geometries of one list of instances.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    /// Each geometry with its number of instances, by id.
    entries: BTreeMap<u32, (Geometry, u32)>,
    ids: HashMap<[usize; 2], u32>,
}

impl Catalog {
    /// Adds a reference to a shape's geometry. Returns the geometry's id, or zero if the shape has none.
    pub fn acquire(&mut self, shape: &Shape) -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let Some(identity) = identity(shape) else { return 0 };
        let id = *self.ids.entry(identity).or_insert_with(|| {
            loop {
                let id = NEXT.fetch_add(1, Ordering::Relaxed);
                if id != 0 && !self.entries.contains_key(&id) {
                    break id;
                }
            }
        });
        self.entries.entry(id).or_insert_with(|| (Geometry { id, shape: shape.clone() }, 0)).1 += 1;
        id
    }

    pub fn release(&mut self, id: u32) {
        let Some((geometry, users)) = self.entries.get_mut(&id) else { return };
        *users -= 1;
        if let Some(identity) = identity(&geometry.shape).filter(|_| *users == 0) {
            self.ids.remove(&identity);
            self.entries.remove(&id);
        }
    }

    pub fn geometries(&self) -> impl Iterator<Item = &Geometry> {
        self.entries.values().map(|(geometry, _)| geometry)
    }

    /// Each geometry's range of instances, once the list is sorted by geometry id.
    #[cfg(feature = "gpu")]
    pub fn batches(&self) -> impl Iterator<Item = Batch> {
        self.entries.values().scan(0, |end, (geometry, users)| {
            *end += users;
            Some(Batch { geometry: geometry.clone(), instances: *end - users..*end })
        })
    }
}
