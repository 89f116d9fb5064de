//! A wheel's record, its contact with the ground and its constants.

use crate::state::{Body, DYNAMIC, NONE};
use crate::wgsl::{constants, record};
use crate::{Controls, Material, WheelDesc};
use bytemuck::{Zeroable, cast};
use glam::{Quat, Vec3, Vec4};

/// A wheel with no inertia gets this share of its body's mass at its rim, so that its spin stays well defined.
const LEAST_RIM_MASS: f32 = 1e-5;

constants! {
    /// A wheel rolls over no moving collider whose bounding radius is under this share of its strut and radius.
    MIN_GROUND_SIZE: f32 = 1.0 / 12.0;
    /// Nor on a surface whose cosine with its strut is under this (72 degrees): that is a wall.
    MIN_GROUND_COSINE: f32 = 0.3;
    /// The least slip that a tyre's curve is read at. It is straight below that.
    MIN_SLIP: f32 = 1e-4;
}

record! {
    /// A wheel. Its first quad is all that a driver changes.
    Wheel {
        /// Of the steering angle.
        sine: f32,
        cosine: f32,
        /// In N·m.
        drive: f32,
        brake: f32,
        mount: Vec3,
        body: u32,
        rotation: Quat,
        radius: f32,
        inertia: f32,
        rest_length: f32,
        top_speed: f32,
        stiffness: f32,
        damping: f32,
        grip: f32,
        rule: u32,
        rolling_resistance: f32,
        mask: u32,
        /// Zero in a free slot and on a body that is not dynamic, and different for each wheel that the slot holds.
        generation: u32,
        spare: u32,
        /// The slip curve is a sum of ramps.
        ramp_starts: [Vec4; 2],
        ramp_slopes: [Vec4; 2],
    }
}

record! {
    /// What a wheel carries from step to step: what it stands on, and how it rolls.
    WheelContact {
        /// From the ground to the wheel.
        normal: Vec3,
        /// The body under it, or `NONE`.
        ground: u32,
        /// How fast the ground's surface slides.
        surface: Vec3,
        /// The strut's length at which it would touch. That may be past its rest length.
        length: f32,
        /// The forces along its heading, across it, of the spring and of the hard stop.
        loads: Vec4,
        /// The last step's mean on the wheel.
        force: Vec3,
        spin: f32,
        friction: f32,
        rolling_resistance: f32,
        /// How far it has rolled, rad, less whole turns.
        angle: f32,
        /// How fast it slides, m/s.
        skid: f32,
        generation: u32,
        /// The collider under it, and that collider's revision.
        collider: u32,
        revision: u32,
        spare: u32,
    }
}

impl Wheel {
    /// One of a body's wheels. Its tenant is left to the caller.
    pub fn new(desc: &WheelDesc, slot: u32, body: &Body) -> Self {
        let [ramp_starts, ramp_slopes] = cast(desc.tyre.ramps());
        let mass = if body.kind == DYNAMIC { body.inverse_mass.recip() } else { 1.0 };
        Self {
            mount: desc.position,
            body: slot,
            rotation: desc.rotation,
            radius: desc.radius,
            inertia: desc.inertia.max(LEAST_RIM_MASS * mass * desc.radius * desc.radius),
            rest_length: desc.rest_length,
            top_speed: desc.top_speed,
            stiffness: desc.stiffness,
            damping: desc.damping,
            grip: desc.tyre.grip,
            rule: Material { friction_combine: desc.tyre.combine, ..Material::default() }.rules(),
            rolling_resistance: desc.tyre.rolling_resistance,
            mask: desc.mask,
            ramp_starts,
            ramp_slopes,
            ..Self::zeroed()
        }
    }

    pub fn driven(self, controls: &Controls, desc: &WheelDesc, wheels: &[WheelDesc]) -> Self {
        let (sine, cosine) = if desc.steering == 0.0 { (0.0, 1.0) } else { controls.angle(desc, wheels).sin_cos() };
        let brake = controls.brake * desc.brake_torque + controls.handbrake * desc.handbrake_torque;
        Self { sine, cosine, drive: controls.throttle * desc.drive_torque, brake, ..self }
    }

    /// Where it touches the ground, in its body's frame.
    pub fn foot(&self, contact: &WheelContact) -> Vec3 {
        self.mount - self.rotation * Vec3::Y * (contact.length + self.radius)
    }

    /// What still holds of the tread that its slot has.
    pub fn cache(&self, kept: Option<&WheelContact>) -> WheelContact {
        let fresh = WheelContact { ground: NONE, length: self.rest_length, ..WheelContact::zeroed() };
        kept.copied().filter(|kept| kept.generation == self.generation && self.generation != 0).unwrap_or(fresh)
    }
}
