//! Adding, changing and removing single colliders.

use super::World;
use crate::{BodyHandle, ColliderDesc, ColliderHandle, Error, Result};

/// The `ColliderHandle::id` of each of a body's colliders, in rising order, and last the next one to give out. In between
/// are those that `set_colliders` has cut off, and may bring back.
///
/// It is empty until a collider is removed, since each id is then an index.
#[derive(Debug, Clone, Default)]
pub struct ColliderIds(pub Vec<u32>);

impl ColliderIds {
    pub fn of(&self, index: u32) -> u32 {
        self.0.get(index as usize).copied().unwrap_or(index)
    }

    fn index_of(&self, id: u32, count: usize) -> Option<usize> {
        if self.0.is_empty() { Some(id as usize) } else { self.0.binary_search(&id).ok() }
            .filter(|&index| index < count)
    }

    fn spell_out(&mut self, count: usize) {
        if self.0.is_empty() {
            self.0.extend(0..=count as u32);
        }
    }

    /// Follows a change in the number of colliders, at the end of their list.
    pub fn resize(&mut self, before: usize, count: usize) -> Result<()> {
        if count < before {
            self.spell_out(before);
        } else if let Some(&next) = self.0.last() {
            let total = u64::from(next) + (count + 1).saturating_sub(self.0.len()) as u64;
            let refusal = |_| Error::invalid("the number of colliders that a body has had", total, "under 2^32");
            self.0.extend((next..=u32::try_from(total).map_err(refusal)?).skip(1));
        }
        Ok(())
    }
}

/// # Colliders
///
/// An edit recomputes any mass properties that come from the body's colliders, so its cost is in proportion to their
/// number. The other colliders keep their handles and make no events. If the mass changes, their contacts are
/// rebuilt in the next step.
///
/// ```
/// use tumble3d::{Backend, BodyDesc, ColliderDesc, Shape, World};
/// # fn main() -> tumble3d::Result<()> {
/// let mut world = World::on(&Backend::cpu());
/// let knight = world.add_body(BodyDesc::dynamic(Shape::capsule(0.3, 0.6)))?;
/// let shield = world.add_collider(knight, ColliderDesc::new(Shape::cuboid(0.3, 0.4, 0.02)).position([0.0, 0.0, 0.4]))?;
/// world.set_collider(shield, world.collider(shield)?.clone().position([0.0, 0.5, 0.4]))?;
/// world.remove_collider(shield)?;
/// # Ok(()) }
/// ```
impl World {
    /// Adds a collider to a body, after its others.
    pub fn add_collider(&mut self, body: BodyHandle, collider: impl Into<ColliderDesc>) -> Result<ColliderHandle> {
        let index = self.colliders(body)?.len() as u32;
        self.edit_body(body, |desc, ids| {
            let count = desc.colliders.len();
            desc.colliders.push(collider.into());
            ids.0.drain(count.min(ids.0.len())..ids.0.len().saturating_sub(1));
            ids.resize(count, count + 1)
        })?;
        Ok(ColliderHandle { body, id: self.registry.get(body)?.ids.of(index) })
    }

    /// Removes a collider. A dynamic body must keep one, unless its mass is [given](crate::Mass::Given).
    pub fn remove_collider(&mut self, collider: ColliderHandle) -> Result<()> {
        let index = self.index_of(collider)?;
        self.edit_body(collider.body, |desc, ids| {
            ids.spell_out(desc.colliders.len());
            ids.0.remove(index);
            _ = desc.colliders.remove(index);
            Ok(())
        })
    }

    /// Moves, resizes or otherwise changes a collider. To change one field, edit a copy of [`collider`](Self::collider).
    pub fn set_collider(&mut self, collider: ColliderHandle, new: impl Into<ColliderDesc>) -> Result<()> {
        let index = self.index_of(collider)?;
        self.edit_desc(collider.body, |desc| desc.colliders[index] = new.into())
    }

    /// Disables or enables a collider: see [`ColliderDesc::enabled`].
    pub fn set_collider_enabled(&mut self, collider: ColliderHandle, enabled: bool) -> Result<()> {
        self.set_collider(collider, self.collider(collider)?.clone().enabled(enabled))
    }

    /// Replaces all of a body's colliders. Each takes over the handle and any contacts of the last one that had its index.
    pub fn set_colliders<C: Into<ColliderDesc>>(
        &mut self,
        body: BodyHandle,
        colliders: impl IntoIterator<Item = C>,
    ) -> Result<()> {
        self.edit_desc(body, |desc| desc.colliders = colliders.into_iter().map(Into::into).collect())
    }

    /// A collider's description.
    pub fn collider(&self, collider: ColliderHandle) -> Result<&ColliderDesc> {
        let index = self.index_of(collider)?;
        Ok(&self.colliders(collider.body)?[index])
    }

    /// The descriptions of a body's colliders.
    pub fn colliders(&self, body: BodyHandle) -> Result<&[ColliderDesc]> {
        Ok(&self.registry.get(body)?.desc.colliders)
    }

    /// The handles of a body's colliders, in the order of [`colliders`](Self::colliders).
    pub fn colliders_of(&self, body: BodyHandle) -> Result<Vec<ColliderHandle>> {
        let entry = self.registry.get(body)?;
        Ok((0..entry.desc.colliders.len() as u32)
            .map(|index| ColliderHandle { body, id: entry.ids.of(index) })
            .collect())
    }

    pub(super) fn index_of(&self, collider: ColliderHandle) -> Result<usize> {
        let entry = self.registry.get(collider.body).ok();
        entry.and_then(|it| it.ids.index_of(collider.id, it.desc.colliders.len())).ok_or(Error::StaleCollider(collider))
    }
}
