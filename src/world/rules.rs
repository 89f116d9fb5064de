//! Rules that hold between many bodies: pairs of materials, and explosions.

use super::World;
use crate::portable::PortableQuat;
use crate::query::Filter;
use crate::state::{DYNAMIC, material_key};
use crate::{BodyHandle, Material, Result, Shape, cpu::frontal_area, limits};
use glam::{Quat, Vec3};
use std::collections::BTreeSet;

/// # Pairs of materials
impl World {
    /// Sets the friction and the restitution between two [material ids](Material::id), in place of their combine rules.
    /// `None` restores those rules. A change wakes every body.
    ///
    /// ```
    /// # fn main() -> tumble3d::Result<()> {
    /// # let mut world = tumble3d::World::on(&tumble3d::Backend::cpu());
    /// let (ski, snow) = (1, 2);
    /// world.set_material_pair([ski, snow], Some((0.04, 0.0)))?;
    /// # Ok(()) }
    /// ```
    pub fn set_material_pair(&mut self, ids: [u16; 2], values: Option<(f32, f32)>) -> Result<()> {
        values.iter().try_for_each(|&(friction, restitution)| Material::new(friction, restitution).validate())?;
        if self.registry.set_material_pair(material_key(ids.map(u32::from)), values) {
            self.wake_all();
        }
        Ok(())
    }

    /// The friction and the restitution that have been set for two material ids.
    pub fn material_pair(&self, ids: [u16; 2]) -> Option<(f32, f32)> {
        self.registry.model.material_pairs.get(&material_key(ids.map(u32::from))).copied()
    }
}

/// # Explosions
impl World {
    /// Pushes the dynamic bodies within `radius` of `center` away from it, and returns them in slot order.
    ///
    /// Each collider that passes the `filter` gets `impulse` N·s for each m² that it turns to the centre. That fades to
    /// zero at the radius, by the distance of its nearest point. A negative impulse pulls. Nothing shields a body.
    ///
    /// On a GPU this waits for the queued steps, as a [`query`](Self::query) does.
    #[doc(alias("blast", "radial_impulse"))]
    pub fn explode(
        &mut self,
        center: impl Into<Vec3>,
        radius: f32,
        impulse: f32,
        filter: &Filter<'_>,
    ) -> Result<Vec<BodyHandle>> {
        let center = center.into();
        limits::in_range("an explosion's radius", radius, limits::SIZE)?;
        limits::in_range("an explosion's impulse", impulse, -limits::MAX_PUSH..=limits::MAX_PUSH)?;
        let mut nearest = Vec::new();
        self.query()?
            .each_overlap(&Shape::sphere(radius), center, Quat::IDENTITY, filter, |found| nearest.push(found))?;
        nearest.sort_unstable_by_key(|found| found.slot);
        let (mut pushes, model) = (Vec::new(), &self.registry.model);
        for found in nearest.into_iter().filter(|found| model.colliders[found.slot as usize].kind == DYNAMIC) {
            let (collider, fade) = (&model.colliders[found.slot as usize], (-found.distance / radius).min(1.0));
            let state = self.engine.state(collider.body)?;
            let middle = state.position + state.rotation.rotate(collider.position);
            let away = (middle - center).normalize_or(Vec3::Y);
            let area = frontal_area(collider, (state.rotation * collider.rotation).conjugate().rotate(away));
            // The near side of a long body takes more, so the push acts halfway to its nearest point.
            let point = if fade < 1.0 { middle.midpoint(found.point) } else { middle };
            let push = (away * (impulse * fade * area)).clamp_length_max(limits::MAX_PUSH);
            pushes.push((
                self.registry.handle(collider.body),
                push,
                crate::state::limit(point, limits::MAX_COORDINATE),
            ));
        }
        pushes.iter().try_for_each(|&(body, push, point)| self.apply_impulse_at(body, push, point))?;
        Ok(pushes.into_iter().map(|(body, ..)| body).collect::<BTreeSet<_>>().into_iter().collect())
    }
}
