//! A wheel's record, its contact with the ground and its constants.

use crate::portable::{PortableQuat, rotation_about};
use crate::state::{Body, DYNAMIC, NONE};
use crate::wgsl::{constants, record};
use crate::{Controls, Material, WheelDesc};
use bytemuck::{Zeroable, cast};
use glam::{Quat, Vec3, Vec4};

/// The least inertia of a wheel, as a fraction of its body's mass at the rim. It keeps the spin well defined.
const LEAST_RIM_MASS: f32 = 1e-5;

constants! {
    /// A wheel ignores moving debris whose bounding radius is under this fraction of its rest length plus radius.
    MIN_GROUND_SIZE: f32 = 1.0 / 12.0;
    /// The least cosine between the ground's normal and the suspension (72 degrees). Anything steeper is a wall.
    MIN_GROUND_COSINE: f32 = 0.3;
    /// The least slip ratio at which the tyre curve is sampled, to avoid 0/0. The curve is linear below it.
    MIN_SLIP: f32 = 1e-4;
    /// A drawn wheel's width over its diameter.
    TYRE_WIDTH: f32 = 0.35;
}

record! {
    /// A raycast wheel. The first quad holds all the driver's inputs.
    Wheel {
        /// The sine and cosine of the steering angle.
        sine: f32,
        cosine: f32,
        /// The drive and brake torques, N·m.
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
        /// Its index in its body's wheels.
        index: u32,
        /// The tyre's slip curve, as a sum of eight ramps.
        ramp_starts: [Vec4; 2],
        ramp_slopes: [Vec4; 2],
    }

    /// A wheel's state between steps: its ground contact and its spin.
    WheelContact {
        /// The ground's normal, pointing towards the wheel.
        normal: Vec3,
        /// The slot of the body under the wheel, or `NONE` in the air.
        ground: u32,
        /// The ground's surface (conveyor) velocity, m/s.
        surface: Vec3,
        /// The suspension length at which the wheel touches the ground, m. It may exceed the rest length.
        length: f32,
        /// The longitudinal, lateral, spring and bump stop forces, N.
        loads: Vec4,
        /// The mean force on the wheel over the last step, N.
        force: Vec3,
        spin: f32,
        friction: f32,
        rolling_resistance: f32,
        /// The rolling angle, rad, wrapped to one turn.
        angle: f32,
        /// The tyre's sliding speed, m/s.
        skid: f32,
        generation: u32,
        /// The collider under the wheel, and that collider's revision.
        collider: u32,
        revision: u32,
        spare: u32,
    }
}

impl Wheel {
    /// Builds a wheel on the body in `slot`. The caller sets the generation and the index.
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
        let (sine, cosine) =
            if desc.steering == 0.0 { (0.0, 1.0) } else { libm::sincosf(controls.angle(desc, wheels)) };
        let brake = controls.brake * desc.brake_torque + controls.handbrake * desc.handbrake_torque;
        Self { sine, cosine, drive: controls.throttle * desc.drive_torque, brake, ..self }
    }

    /// The wheel's centre and orientation, in the body's frame.
    pub fn placement(&self, contact: &WheelContact) -> (Vec3, Quat) {
        let steered = self.rotation * rotation_about(Vec3::Y, libm::atan2f(self.sine, self.cosine));
        let drop = self.rotation.rotate(Vec3::Y) * contact.length.clamp(0.0, self.rest_length);
        (self.mount - drop, steered * rotation_about(Vec3::X, contact.angle))
    }

    /// The contact point, in the body's frame.
    pub fn foot(&self, contact: &WheelContact) -> Vec3 {
        self.mount - self.rotation.rotate(Vec3::Y) * (contact.length + self.radius)
    }

    /// The slot's old wheel contact if it belongs to this wheel, and otherwise a fresh one.
    pub fn cache(&self, kept: Option<&WheelContact>) -> WheelContact {
        let fresh = WheelContact { ground: NONE, length: self.rest_length, ..WheelContact::zeroed() };
        kept.copied().filter(|kept| kept.generation == self.generation && self.generation != 0).unwrap_or(fresh)
    }
}
