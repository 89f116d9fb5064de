//! Setting and reading gears.

mod kind;
pub mod registry;

use crate::state::Edit;
use crate::world::World;
use crate::{Error, GearDesc, GearState, JointHandle, Result};
use registry::{GearEntry, free_axis};

/// # Gears
impl World {
    /// Couples two joints, so that from now on the second moves [`ratio`](GearDesc::ratio) times as far as the first.
    ///
    /// Each is a hinge, a slider or a rope, and either can drive the other, but a rope only pulls. Two ropes make a
    /// [pulley](GearDesc::pulley), and a hinge and a rope make a winch. This replaces any gear between the two, and
    /// `None` removes it. So does removing either joint. It never waits for a GPU.
    ///
    /// ```
    /// use tumble3d::{Backend, BodyDesc, GearDesc, JointAxis, JointDesc, Motor, Shape, World};
    /// # fn main() -> tumble3d::Result<()> {
    /// let mut world = World::on(&Backend::cpu());
    /// let pinion = world.add_body(BodyDesc::dynamic(Shape::cylinder(0.2, 0.05)))?;
    /// let rack = world.add_body(BodyDesc::dynamic(Shape::cuboid(1.0, 0.05, 0.05)).position([0.0, 0.0, 0.3]))?;
    /// let shaft = JointDesc::hinge([0.0; 3], [0.0, 1.0, 0.0]).motor(JointAxis::AboutX, Motor::velocity(2.0, 500.0));
    /// let shaft = world.add_joint(None, pinion, shaft)?;
    /// let rail = world.add_joint(None, rack, JointDesc::slider([0.0, 0.0, 0.3], [1.0, 0.0, 0.0]))?;
    /// world.set_gear(shaft, rail, GearDesc::new(0.2))?;
    /// for _ in 0..30 {
    ///     world.step()?;
    /// }
    /// assert!((world.body(rack)?.linear_velocity.x - 0.4).abs() < 0.001);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If a handle is stale, the two are the same, the ratio is out of range, or a joint is no rope and does not have
    /// exactly one of its six axes unlocked.
    pub fn set_gear(
        &mut self,
        first: JointHandle,
        second: JointHandle,
        desc: impl Into<Option<GearDesc>>,
    ) -> Result<()> {
        let joints = [self.registry.joint(first)?, self.registry.joint(second)?];
        if first == second {
            return Err(Error::invalid("a gear's pair", format!("{first} twice"), "two joints"));
        }
        let (bodies, slots) = (joints.map(|joint| joint.bodies), [first.slot, second.slot]);
        let entry = |desc: GearDesc| {
            let axes = [free_axis(first, &joints[0].desc)?, free_axis(second, &joints[1].desc)?];
            let entry = GearEntry { joints: slots, axes, desc };
            entry.validate().map(|()| entry)
        };
        if self.registry.set_gear(slots, desc.into().map(entry).transpose()?) {
            for body in bodies.into_iter().flat_map(|(first, second)| first.into_iter().chain([second])) {
                if self.registry.model.is_dynamic(body.slot) {
                    self.engine.edit(body.slot, Edit::Wake);
                }
            }
        }
        Ok(())
    }

    /// Every gear, with its first and its second joint.
    pub fn gears(&self) -> impl Iterator<Item = (JointHandle, JointHandle, GearDesc)> {
        self.registry.constraints.gears.entries.iter().flatten().map(
            |&GearEntry { joints: [first, second], desc, .. }| {
                (self.registry.joint_handle(first), self.registry.joint_handle(second), desc)
            },
        )
    }

    /// A gear's forces and error, after every step so far. On a GPU this waits for them.
    ///
    /// # Errors
    /// If no gear was set with these joints, in this order.
    pub fn gear_state(&self, first: JointHandle, second: JointHandle) -> Result<GearState> {
        self.registry.joint(first).and(self.registry.joint(second))?;
        let (gears, records) = (&self.registry.constraints.gears, &self.registry.model.constraints);
        let slot = gears.between(first.slot, second.slot).filter(|&slot| records.gears[slot].first.joint == first.slot);
        let missing =
            || Error::invalid("a gear's pair", format!("{first} and {second}"), "that of a gear, in its order");
        let slot = slot.ok_or_else(missing)?;
        let gear = &records.gears[slot];
        self.engine.read_caches(|motion| {
            let is_live = gear.sides().iter().all(|side| {
                let holds = records.joints[side.joint as usize].holds(motion.caches.joints.get(side.joint as usize));
                holds && !side.bodies().iter().any(|&body| motion.is_disabled(body))
            });
            let cache = gear.cache(motion.caches.gears.get(slot).filter(|_| is_live));
            GearState { forces: [-gear.ratio * cache.mean_force, cache.mean_force], error: cache.error }
        })
    }
}
