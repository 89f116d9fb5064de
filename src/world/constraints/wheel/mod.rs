//! Driving vehicles, and reading their wheels.

mod kind;
pub mod registry;

use crate::portable::PortableQuat;
use crate::state::{Edit, NONE, WheelContact};
use crate::world::World;
use crate::{BodyHandle, BodyState, Controls, Error, Result, WheelDesc, WheelState};
use glam::Vec3;
use std::ops::Range;

/// # Vehicles
impl World {
    /// Replaces a body's wheels. Each new wheel keeps the angular velocity of the old one at its index.
    ///
    /// Removing all wheels also resets the body's controls.
    pub fn set_wheels(&mut self, body: BodyHandle, wheels: impl IntoIterator<Item = WheelDesc>) -> Result<()> {
        self.watched = None;
        self.edit_desc(body, |desc| desc.wheels = wheels.into_iter().collect())
    }

    /// A body's wheels.
    pub fn wheels(&self, body: BodyHandle) -> Result<&[WheelDesc]> {
        Ok(&self.registry.get(body)?.desc.wheels)
    }

    /// Sets a vehicle's driver input, which applies from the next step on. This never waits.
    ///
    /// ```
    /// use tumble3d::{Backend, BodyDesc, Controls, Shape, WheelDesc, World};
    /// # fn main() -> tumble3d::Result<()> {
    /// let mut world = World::on(&Backend::cpu());
    /// world.add_body(BodyDesc::fixed(Shape::Plane))?;
    /// let mounts = [[0.8, 0.0, 1.4], [-0.8, 0.0, 1.4], [0.8, 0.0, -1.4], [-0.8, 0.0, -1.4]];
    /// let chassis = BodyDesc::dynamic(Shape::cuboid(0.9, 0.25, 2.0)).mass(1200.0).position([0.0, 0.6, 0.0]);
    /// let car = world.add_body(chassis.wheels(mounts.map(|mount| WheelDesc::new(mount, 0.35).drive(300.0))))?;
    /// world.set_controls(car, Controls::default().throttle(1.0))?;
    /// for _ in 0..60 {
    ///     world.step()?;
    /// }
    /// assert!(world.body(car)?.linear_velocity.z > 2.5);
    /// # Ok(()) }
    /// ```
    pub fn set_controls(&mut self, body: BodyHandle, controls: Controls) -> Result<()> {
        controls.validate()?;
        _ = self.controls(body)?;
        if self.registry.drive(body.slot, controls) {
            self.engine.edit(body.slot, Edit::Wake);
        }
        Ok(())
    }

    /// A vehicle's driver input.
    pub fn controls(&self, body: BodyHandle) -> Result<Controls> {
        self.registry.get(body)?;
        let vehicle = self.registry.constraints.wheels.vehicles.get(&body.slot);
        Ok(vehicle.ok_or_else(|| Error::invalid("the number of a driven body's wheels", 0, "at least 1"))?.controls)
    }

    /// The state of each of a body's wheels, after every step so far. On a GPU this waits for the queued steps.
    pub fn wheel_states(&self, body: BodyHandle) -> Result<Vec<WheelState>> {
        self.registry.get(body)?;
        let Some(vehicle) = self.registry.constraints.wheels.vehicles.get(&body.slot) else { return Ok(Vec::new()) };
        self.engine.read_caches(|motion| {
            let (state, caches) = (motion.state(body.slot), &motion.caches.wheels);
            vehicle.wheels.iter().map(|&slot| self.wheel_state(&state, slot, caches.get(slot as usize))).collect()
        })
    }

    /// The same for a [watched](Self::watch) body, as of the [`latest`](Self::latest) copy. This never waits, and gives
    /// `None` if there is no copy of the body.
    pub fn latest_wheel_states(&self, body: BodyHandle) -> Option<Vec<WheelState>> {
        if !self.backend.is_gpu() {
            return self.is_watched(body).then(|| self.wheel_states(body).ok())?;
        }
        let latest = self.latest().filter(|_| self.contains(body))?;
        let (state, (first, caches)) = (latest.body(body)?, &latest.wheels);
        let slots = self.registry.constraints.wheels.vehicles.get(&body.slot).into_iter().flat_map(|it| &it.wheels);
        Some(
            slots.map(|&slot| self.wheel_state(&state, slot, caches.get(slot.wrapping_sub(*first) as usize))).collect(),
        )
    }

    /// The slots that span the wheels of these bodies, which are sorted.
    pub(in crate::world) fn wheel_span(&self, bodies: &[BodyHandle]) -> Range<u32> {
        let vehicles = self.registry.constraints.wheels.vehicles.iter();
        let own = vehicles.filter(|&(slot, _)| bodies.binary_search_by_key(slot, |body| body.slot).is_ok());
        let slots = own.flat_map(|(_, vehicle)| &vehicle.wheels).map(|&slot| slot..slot + 1);
        slots.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
    }

    fn wheel_state(&self, body: &BodyState, slot: u32, cache: Option<&WheelContact>) -> WheelState {
        let model = &self.registry.model;
        let wheel = &model.constraints.wheels[slot as usize];
        let contact = wheel.cache(cache);
        let length = contact.length.clamp(0.0, wheel.rest_length);
        // Steps skip a disabled body's wheels, so their cached contacts are stale.
        let is_disabled = body.fault.is_some() || model.bodies[wheel.body as usize].disabled != 0;
        let reaches = contact.length <= wheel.rest_length || contact.force != Vec3::ZERO;
        let is_grounded = !is_disabled && contact.ground != NONE && reaches;
        let ground = model.colliders.get(contact.collider as usize);
        let ground_exists = is_grounded && ground.is_some_and(|ground| ground.is_still(contact.revision));
        let (position, rotation) = wheel.placement(&contact);
        WheelState {
            position: body.position + body.rotation.rotate(position),
            rotation: body.rotation * rotation,
            spin: if body.asleep || is_disabled { 0.0 } else { contact.spin },
            length,
            ground: ground_exists.then(|| self.registry.handle(contact.ground)),
            normal: if is_grounded { contact.normal } else { Vec3::ZERO },
            force: if is_disabled { Vec3::ZERO } else { contact.force },
            skid: if is_grounded { contact.skid } else { 0.0 },
        }
    }
}
