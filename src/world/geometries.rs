//! The shapes that a renderer needs meshes for.

use super::World;
use crate::state::drawn::catalog::Geometry;

impl World {
    /// Each hull, heightfield and mesh that an [instance](Self::instances) names now. An id that you have not seen is
    /// new, and one that is missing has gone for good.
    pub fn geometries(&self) -> impl Iterator<Item = &Geometry> {
        self.registry.instances.lists.iter().flat_map(|list| list.catalog.geometries())
    }
}
