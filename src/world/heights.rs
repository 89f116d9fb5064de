//! Editing a patch of a heightfield in place.

use super::World;
use super::registry::{NO_SHAPE, Registry};
use crate::portable::PortableQuat;
use crate::shape::Patch;
use crate::state::*;
use crate::{ColliderHandle, Error, Result, Shape};
use glam::{Quat, Vec3};

/// # Terrain
impl World {
    /// Replaces a rectangle of a heightfield's heights, as for a crater. It starts at the sample `first`, and has
    /// `samples` along X and Z. `heights` is in the order of [`Heightfield::new`](crate::Heightfield::new).
    ///
    /// Only the bodies over the patch wake, and no contact ends unless the ground has left it. A body that the new ground
    /// buries whole is not lifted. Renderers get a new [geometry](Self::geometries).
    ///
    /// The cost follows the patch, unless something else shares the heights: another collider, a checkpoint, or a clone of
    /// yours. They are then copied first. On a GPU this waits for the queued steps, to find those bodies.
    ///
    /// ```
    /// # use tumble3d::{Backend, BodyDesc, Shape, World};
    /// # fn main() -> tumble3d::Result<()> {
    /// # let mut world = World::on(&Backend::cpu());
    /// let land = world.add_body(BodyDesc::fixed(Shape::heightfield([65, 65], [64.0, 64.0], [0.0; 65 * 65])?))?;
    /// world.set_heights(world.colliders_of(land)?[0], [30, 30], [2, 2], &[-1.0; 4])?;
    /// # Ok(()) }
    /// ```
    #[doc(alias("deform", "dig"))]
    pub fn set_heights(
        &mut self,
        collider: ColliderHandle,
        first: [usize; 2],
        samples: [usize; 2],
        heights: &[f32],
    ) -> Result<()> {
        let (index, body) = (self.index_of(collider)?, collider.body.slot);
        let desc = &self.colliders(collider.body)?[index];
        let Shape::Heightfield(field) = &desc.shape else {
            return Err(Error::invalid(
                "the shape of a collider with heights",
                format!("{:?}", desc.shape),
                "a heightfield",
            ));
        };
        let patch = field.patch(first, samples, heights)?;
        let (registry, [low, high]) = (&self.registry, field.around(&patch));
        let is_own = |&slot: &u32| registry.owners.now(slot).index as usize == index;
        let slot = registry.get(collider.body)?.colliders.iter().copied().find(is_own);
        let (position, rotation) = (desc.position + desc.rotation.rotate(low.midpoint(high)), desc.rotation);
        let region = (position, rotation, 0.5 * (high - low));
        let near = |motion: &Motion| slot.map_or(Vec::new(), |slot| bodies_near(&registry.model, motion, slot, region));
        for body in self.engine.read(near)? {
            self.registry.rebuild_manifolds(body);
            self.engine.edit(body, Edit::Wake);
        }
        self.registry.set_heights((body, index), slot, &patch);
        Ok(())
    }
}

/// The moving bodies that may touch a box in the frame of a collider's body, or have a wheel on it.
fn bodies_near(model: &Model, motion: &Motion, slot: u32, (position, rotation, half): (Vec3, Quat, Vec3)) -> Vec<u32> {
    // A kept manifold may be this far from its triangle.
    let (own, radius) = (&model.colliders[slot as usize], (HYSTERESIS + KEEP_SHIFT) * MARGIN);
    let region = Collider { position, rotation, half, radius, ..*own }.bounds(slot, motion.pose(own.body));
    let colliders = model.moving_colliders.iter().map(|slot| model.colliders[slot as usize]);
    let wheels = model.constraints.wheels.iter().filter(|wheel| wheel.generation != 0).map(|wheel| {
        let radius = wheel.rest_length + wheel.radius;
        Collider { position: wheel.mount, body: wheel.body, half: Vec3::ZERO, radius, ..*own }
    });
    let is_near = |it: &Collider| it.body != own.body && it.bounds(0, motion.pose(it.body)).overlaps(&region);
    let mut bodies: Vec<_> = colliders.chain(wheels).filter(is_near).map(|it| it.body).collect();
    bodies.sort_unstable();
    bodies.dedup();
    bodies
}

impl Registry {
    /// Makes the next step build a body's manifolds anew. That ends no contact.
    fn rebuild_manifolds(&mut self, body: u32) {
        for &slot in self.slots[body as usize].entry.iter().flat_map(|entry| &entry.colliders) {
            let collider = &mut self.model.colliders[slot as usize];
            collider.revision = collider.edited_revision();
            self.changes.colliders.push(slot);
            self.collider_edits.push(slot);
        }
    }

    /// Patches the heightfield that is a body's collider with this index. It has a `slot` unless it is disabled.
    fn set_heights(&mut self, (body, index): (u32, usize), slot: Option<u32>, patch: &Patch<'_>) {
        // The world first lets go of its other references to the heights, so that they need not be copied.
        let allocation = slot.and_then(|slot| {
            self.instances.forget_geometry(slot);
            self.model.geometry.lend(&std::mem::replace(&mut self.model.shapes[slot as usize], NO_SHAPE))
        });
        let Some(entry) = &mut self.slots[body as usize].entry else { return };
        let desc = &mut entry.desc.colliders[index];
        let Shape::Heightfield(field) = &mut desc.shape else { return };
        field.apply(patch);
        self.body_edits.push(body);
        let Some(slot) = slot else { return };
        let rows = patch.rows(field);
        let piece = desc.shape.clone().at(desc.position, desc.rotation);
        let data = match allocation {
            Some(start) => {
                self.changes.heights.extend(rows.map(|row| (start, row)));
                self.model.geometry.give_back(start, &piece.shape)
            }
            None => self.model.geometry.acquire(&piece.shape, &mut self.changes.geometry),
        };
        let Collider { position, half, size, swing, margin, .. } =
            Collider::new(desc, &piece, body, &self.model.bodies[body as usize]);
        let collider = Collider { position, half, size, swing, margin, data, ..self.model.colliders[slot as usize] };
        self.instances.set(slot, &collider, &piece, [entry.desc.user_data, desc.user_data]);
        self.model.shapes[slot as usize] = piece.shape.clone();
        self.write_collider(slot, collider, piece.shape);
    }
}
