//! Reading bodies and contacts.

use super::World;
use crate::state::{Manifold, Motion, SENSOR};
use crate::{BodyDesc, BodyHandle, BodyKind, BodyState, ColliderDesc, ColliderRef, MassProperties, Result};
use glam::{Vec3, Vec4Swizzles};

/// Where two colliders touched, or were about to, in the last step.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Contact {
    /// The two bodies.
    pub bodies: [BodyHandle; 2],
    /// A unit vector from the first body to the second.
    pub normal: Vec3,
    /// One to four points.
    pub points: Vec<ContactPoint>,
    /// The two colliders, in the order of the bodies.
    pub colliders: [ColliderRef; 2],
    /// Which triangle, if the first collider is a heightfield or a mesh. Each that is touched has a contact of its own.
    pub triangle: Option<u32>,
    /// Along the normal in the whole of the last step in which its bodies were awake, N·s.
    pub impulse: f32,
}

/// One point of a [`Contact`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ContactPoint {
    /// In world space, between the two surfaces. It has moved with the second body since the step began.
    pub position: Vec3,
    /// The distance between the surfaces as the step began, m. Negative in overlap.
    pub gap: f32,
    /// The force along the normal as the step ended, N.
    pub force: f32,
}

/// # Reading
///
/// On a GPU, the first read of a pose, velocity or contact after a step waits for that step.
impl World {
    /// Where a body is and how it moves, after every step and edit so far.
    pub fn body(&self, body: BodyHandle) -> Result<BodyState> {
        self.registry.get(body)?;
        self.engine.read(|motion| motion.state(body.slot))
    }

    /// The same for every body, in the order of [`handles`](Self::handles).
    pub fn bodies(&self) -> Result<Vec<(BodyHandle, BodyState)>> {
        self.engine.read(|motion| self.handles().map(|body| (body, motion.state(body.slot))).collect())
    }

    /// Every body, by slot. Until one is removed, that is the order in which they were added.
    pub fn handles(&self) -> impl Iterator<Item = BodyHandle> {
        self.registry.handles()
    }

    /// Whether a handle names a body of this world.
    pub fn contains(&self, body: BodyHandle) -> bool {
        self.registry.get(body).is_ok()
    }

    /// What moves a body.
    pub fn kind(&self, body: BodyHandle) -> Result<BodyKind> {
        Ok(self.registry.get(body)?.desc.kind)
    }

    /// A body's colliders.
    pub fn colliders(&self, body: BodyHandle) -> Result<&[ColliderDesc]> {
        Ok(&self.registry.get(body)?.desc.colliders)
    }

    /// A body's mass, centre of mass and inertia. `None` unless it is dynamic.
    pub fn mass_properties(&self, body: BodyHandle) -> Result<Option<MassProperties>> {
        Ok(self.registry.get(body)?.mass.map(Into::into))
    }

    /// Your own value.
    pub fn user_data(&self, body: BodyHandle) -> Result<u64> {
        Ok(self.registry.get(body)?.desc.user_data)
    }

    /// All of a body as it is now. Adding the result to a world makes a body just like it.
    pub fn description(&self, body: BodyHandle) -> Result<BodyDesc> {
        let BodyState { position, rotation, linear_velocity, angular_velocity, .. } = self.body(body)?;
        Ok(BodyDesc { position, rotation, linear_velocity, angular_velocity, ..self.registry.get(body)?.desc.clone() })
    }

    /// The last step's contacts, in an order that both back ends share.
    ///
    /// Those of a body that has since been removed, or given another shape or mass, are left out.
    pub fn contacts(&self) -> Result<Vec<Contact>> {
        self.contacts_in(&self.manifolds_of(None, 0)?)
    }

    /// The same for one body, which may be either of a contact's two. A sleeping body has those that it fell asleep with.
    pub fn contacts_of(&self, body: BodyHandle) -> Result<Vec<Contact>> {
        self.contacts_in(&self.manifolds_of(Some(body), 0)?)
    }

    fn contacts_in(&self, manifolds: &[Manifold]) -> Result<Vec<Contact>> {
        self.engine.read(|motion| manifolds.iter().map(|manifold| self.contact(motion, manifold)).collect())
    }

    /// Those of one body or of all. `sensor` is `SENSOR` for overlaps, and zero for contacts.
    pub(super) fn manifolds_of(&self, body: Option<BodyHandle>, sensor: u32) -> Result<Vec<Manifold>> {
        let slot = body.map(|body| self.registry.get(body).map(|_| body.slot)).transpose()?;
        let colliders = &self.registry.model.colliders;
        let wanted = |m: &&Manifold| {
            m.state & SENSOR == sensor && m.is_current(&colliders[m.a as usize], &colliders[m.b as usize])
        };
        let mut found = Vec::new();
        self.engine.manifolds(slot, |manifold| found.extend(Some(manifold).filter(wanted)))?;
        Ok(found)
    }

    pub(super) fn contact(&self, motion: &Motion, manifold: &Manifold) -> Contact {
        let pose = &motion.poses[manifold.body_b as usize];
        let center = pose.position + pose.rotation * self.registry.model.bodies[manifold.body_b as usize].center;
        let points = manifold.points[..manifold.point_count()].iter().zip(manifold.normal_forces.to_array());
        Contact {
            bodies: [manifold.body_a, manifold.body_b].map(|slot| self.registry.handle(slot)),
            normal: manifold.normal,
            colliders: [manifold.a, manifold.b].map(|slot| self.registry.owners.now(slot)),
            triangle: self.registry.model.shapes[manifold.a as usize].surface().map(|s| s.triangle(manifold.part)),
            impulse: manifold.impulse,
            points: points.map(|(p, force)| ContactPoint { position: center + p.xyz(), gap: p.w, force }).collect(),
        }
    }

    /// A hash of every body's pose and velocities, bit for bit. Equal runs give equal hashes.
    pub fn state_hash(&self) -> Result<u64> {
        let words = self.bodies()?.into_iter().flat_map(|(_, body)| {
            let vectors = [body.position, body.linear_velocity, body.angular_velocity];
            vectors.into_iter().flat_map(|vector| vector.to_array()).chain(body.rotation.to_array())
        });
        Ok(crate::state::hash(words.map(f32::to_bits)))
    }
}
