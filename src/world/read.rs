//! Reading bodies and contacts.

use super::World;
use crate::portable::PortableQuat;
use crate::state::{Manifold, Motion, SENSOR};
use crate::{BodyDesc, BodyHandle, BodyKind, BodyState, ColliderRef, MassProperties, Result};
use glam::{Vec3, Vec4Swizzles};

/// A contact manifold: where two colliders touched in the last step, or were about to (a speculative contact).
#[doc(alias("ContactManifold", "manifold"))]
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
    /// The triangle's index, if the first collider is a heightfield or a mesh. Each triangle has its own contact.
    pub triangle: Option<u32>,
    /// The total normal impulse over the last step in which the bodies were awake, N·s.
    pub impulse: f32,
}

/// One point of a [`Contact`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ContactPoint {
    /// The point in world space, between the two surfaces. It has moved with the second body since the step began.
    pub position: Vec3,
    /// The separation of the surfaces at the start of the step, m. Negative means penetration.
    pub gap: f32,
    /// The normal force at the end of the step, N.
    pub force: f32,
}

/// # Reading
///
/// On a GPU, the first read of a pose, velocity or contact after a step waits for that step.
impl World {
    /// A body's pose and velocities, after every step and edit so far.
    pub fn body(&self, body: BodyHandle) -> Result<BodyState> {
        self.registry.get(body)?;
        self.engine.state(body.slot)
    }

    /// Every body's handle and state, in the order of [`handles`](Self::handles).
    pub fn bodies(&self) -> Result<Vec<(BodyHandle, BodyState)>> {
        self.engine.read(|motion| self.handles().map(|body| (body, motion.state(body.slot))).collect())
    }

    /// Every body's handle, in slot order. Until a body is removed, that is the order in which they were added.
    pub fn handles(&self) -> impl Iterator<Item = BodyHandle> {
        self.registry.handles()
    }

    /// Whether a handle refers to a body in this world.
    pub fn contains(&self, body: BodyHandle) -> bool {
        self.registry.get(body).is_ok()
    }

    /// Whether a body is static, kinematic or dynamic.
    pub fn kind(&self, body: BodyHandle) -> Result<BodyKind> {
        Ok(self.registry.get(body)?.desc.kind)
    }

    /// Whether a body is [enabled](Self::set_enabled). A [fault](BodyState::fault) does not change this.
    pub fn is_enabled(&self, body: BodyHandle) -> Result<bool> {
        Ok(self.registry.get(body)?.desc.enabled)
    }

    /// A body's mass, centre of mass and inertia. `None` unless it is dynamic.
    pub fn mass_properties(&self, body: BodyHandle) -> Result<Option<MassProperties>> {
        Ok(self.registry.get(body)?.mass.map(Into::into))
    }

    /// A body's user data.
    pub fn user_data(&self, body: BodyHandle) -> Result<u64> {
        Ok(self.registry.get(body)?.desc.user_data)
    }

    /// A body's description, with its current pose and velocities. Adding it to a world makes a copy of the body.
    pub fn description(&self, body: BodyHandle) -> Result<BodyDesc> {
        let BodyState { position, residual, rotation, linear_velocity, angular_velocity, .. } = self.body(body)?;
        Ok(BodyDesc {
            position,
            residual,
            rotation,
            linear_velocity,
            angular_velocity,
            ..self.registry.get(body)?.desc.clone()
        })
    }

    /// The last step's contacts, in an order that is the same on both back ends.
    ///
    /// A contact is left out if one of its bodies has since been removed, or given another shape or mass.
    pub fn contacts(&self) -> Result<Vec<Contact>> {
        self.contacts_in(&self.manifolds_of(None, false)?)
    }

    /// The contacts in which this is either body. A sleeping body keeps the contacts that it fell asleep with.
    pub fn contacts_of(&self, body: BodyHandle) -> Result<Vec<Contact>> {
        self.contacts_in(&self.manifolds_of(Some(body), false)?)
    }

    fn contacts_in(&self, manifolds: &[Manifold]) -> Result<Vec<Contact>> {
        self.engine.read(|motion| manifolds.iter().map(|manifold| self.contact(motion, manifold)).collect())
    }

    /// The current manifolds of one body or of all: the sensor overlaps if `overlaps` is set, or else the contacts.
    pub(super) fn manifolds_of(&self, body: Option<BodyHandle>, overlaps: bool) -> Result<Vec<Manifold>> {
        let slot = body.map(|body| self.registry.get(body).map(|_| body.slot)).transpose()?;
        let colliders = &self.registry.model.colliders;
        let is_current = |m: &Manifold| m.is_current(&colliders[m.a as usize], &colliders[m.b as usize]);
        let wanted = |m: &&Manifold| (m.state & SENSOR != 0) == overlaps && is_current(m);
        let mut found = Vec::new();
        self.engine.manifolds(slot, |manifold| found.extend(Some(manifold).filter(wanted)))?;
        Ok(found)
    }

    pub(super) fn contact(&self, motion: &Motion, manifold: &Manifold) -> Contact {
        let pose = &motion.poses[manifold.body_b as usize];
        let center = pose.position + pose.rotation.rotate(self.registry.model.bodies[manifold.body_b as usize].center);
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

    /// A hash of the exact bits of every body's pose and velocities, for checking determinism.
    pub fn state_hash(&self) -> Result<u64> {
        let words = self.bodies()?.into_iter().flat_map(|(_, body)| {
            let vectors = [body.position, body.residual, body.linear_velocity, body.angular_velocity];
            vectors.into_iter().flat_map(|vector| vector.to_array()).chain(body.rotation.to_array())
        });
        // Adding zero turns -0.0 into 0.0. Processors differ in the sign of the smaller of two zeros.
        Ok(crate::state::hash(words.map(|word| (word + 0.0).to_bits())))
    }
}
