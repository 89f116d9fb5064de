//! The shapes that a renderer needs meshes for.

use super::World;
use crate::state::drawn::catalog::Geometry;

impl World {
    /// Every hull, heightfield and mesh that an [instance](Self::instances) uses now. An id that you have not seen is a
    /// new geometry, and an id that has disappeared never comes back.
    pub fn geometries(&self) -> impl Iterator<Item = &Geometry> {
        self.registry.instances.lists.iter().flat_map(|list| list.catalog.geometries())
    }
}
