//! Each body's wheels and controls, kept in sync with the model.

use crate::Controls;
use crate::state::{DYNAMIC, Wheel};
use crate::world::registry::Registry;
use bytemuck::Zeroable;
use std::collections::BTreeMap;

#[derive(Debug, Clone, Default)]
pub struct Wheels {
    /// The vehicles, by body slot.
    pub vehicles: BTreeMap<u32, Vehicle>,
    pub free: Vec<u32>,
}

#[derive(Debug, Clone, Default)]
pub struct Vehicle {
    /// The slot of each wheel.
    pub wheels: Vec<u32>,
    pub controls: Controls,
}

impl Registry {
    /// Updates a body's wheel records after its description changed or it was removed. Returns whether any changed.
    pub fn store_wheels(&mut self, body: u32) -> bool {
        let descs = self.get(self.handle(body)).map(|entry| entry.desc.wheels.clone()).unwrap_or_default();
        let Vehicle { mut wheels, controls } = self.constraints.wheels.vehicles.remove(&body).unwrap_or_default();
        let (record, freed) = (self.model.bodies[body as usize], wheels.split_off(descs.len().min(wheels.len())));
        let mut changed = freed.iter().fold(false, |changed, &slot| self.write_wheel(slot, Wheel::zeroed()) | changed);
        self.constraints.wheels.free.extend(freed);
        wheels.resize_with(descs.len(), || {
            self.constraints.wheels.free.pop().unwrap_or_else(|| {
                self.model.constraints.wheels.push(Wheel::zeroed());
                self.model.constraints.wheels.len() as u32 - 1
            })
        });
        for ((&slot, desc), index) in wheels.iter().zip(&descs).zip(0..) {
            let generation = match self.model.constraints.wheels[slot as usize].generation {
                _ if record.kind != DYNAMIC => 0,
                0 => self.constraints.next_generation(),
                generation => generation,
            };
            let wheel = Wheel { generation, index, ..Wheel::new(desc, body, &record) };
            changed |= self.write_wheel(slot, wheel.driven(&controls, desc, &descs));
        }
        if !wheels.is_empty() {
            self.constraints.wheels.vehicles.insert(body, Vehicle { wheels, controls });
        }
        changed
    }

    fn write_wheel(&mut self, slot: u32, wheel: Wheel) -> bool {
        let changed = std::mem::replace(&mut self.model.constraints.wheels[slot as usize], wheel) != wheel;
        self.changes.constraints.wheels.extend(changed.then_some(slot));
        changed
    }

    /// Sets a vehicle's controls. Returns whether that changes any wheel.
    pub fn drive(&mut self, body: u32, controls: Controls) -> bool {
        let Some(vehicle) = self.constraints.wheels.vehicles.get_mut(&body) else { return false };
        let Some(entry) = &self.slots[body as usize].entry else { return false };
        let (descs, before) = (&entry.desc.wheels, self.changes.inputs.wheels.len());
        vehicle.controls = controls;
        for (&slot, desc) in vehicle.wheels.iter().zip(descs) {
            let wheel = &mut self.model.constraints.wheels[slot as usize];
            if std::mem::replace(wheel, wheel.driven(&controls, desc, descs)) != *wheel {
                self.changes.inputs.wheels.push(slot);
            }
        }
        self.changes.inputs.wheels.len() > before
    }
}
