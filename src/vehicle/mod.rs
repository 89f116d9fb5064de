//! Ray-cast vehicles: wheel descriptions, driver controls and wheel state. A vehicle is a body that has wheels.

mod tyre;

pub use tyre::Tyre;

use crate::limits::{self, MAX_PUSH};
use crate::portable::PortableQuat;
use crate::setters::setters;
use crate::{BodyHandle, Result};
use glam::{Quat, Vec3};

/// The largest steering angle, rad: a little under 90°.
const MAX_STEERING: f32 = 1.5;

/// A ray-cast wheel with suspension, for [`BodyDesc::wheels`](crate::BodyDesc::wheels).
///
/// It finds the ground with a ray from its mount, down the suspension axis. Its mass counts as part of the body's.
///
/// ```
/// use tumble3d::{BodyDesc, Shape, WheelDesc};
/// let wheel = |x, z| WheelDesc::new([x, -0.25, z], 0.35).suspension(0.4, 30_000.0, 3000.0).brake(1500.0);
/// let (front, rear) = (|x| wheel(x, 1.4).steering(0.6), |x| wheel(x, -1.4).drive(700.0));
/// let car = BodyDesc::dynamic(Shape::cuboid(0.9, 0.25, 2.0))
///     .mass(1200.0)
///     .wheels([front(0.8), front(-0.8), rear(0.8), rear(-0.8)]);
/// ```
#[doc(alias("vehicle", "RaycastVehicle", "WheelSettings"))]
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct WheelDesc {
    /// The suspension's mount, in the body's frame, m. A bump stop keeps the wheel's centre from rising past it.
    pub position: Vec3,
    /// The wheel's orientation in the body's frame. The suspension extends along −Y, and the wheel rolls along Z.
    pub rotation: Quat,
    /// The wheel's radius, m.
    pub radius: f32,
    /// The moment of inertia about the axle, kg·m². Default 1. It may be zero.
    pub inertia: f32,
    /// The unloaded suspension length, from the mount to the wheel's centre, m. Default 0.3.
    pub rest_length: f32,
    /// The suspension's stiffness, N/m. Default 30,000, which suits a quarter of a small car.
    pub stiffness: f32,
    /// The suspension's damping, N·s/m. Default 3,000.
    pub damping: f32,
    /// The steering angle at full lock, rad. Default 0. Use a negative angle to steer a rear wheel.
    pub steering: f32,
    /// The drive torque at full throttle, N·m. Default 0.
    pub drive_torque: f32,
    /// The rim speed beyond which the drive gives no torque, m/s. Default 70.
    pub top_speed: f32,
    /// The torque at full brake, N·m. Default 0.
    pub brake_torque: f32,
    /// The torque at full handbrake, N·m. Default 0.
    pub handbrake_torque: f32,
    /// The tyre's friction model. Default [`Tyre::road`].
    pub tyre: Tyre,
    /// The layers that the wheel's ray hits. Default all. It never hits sensors, or bodies that the vehicle ignores.
    pub mask: u32,
}

impl WheelDesc {
    /// A free-rolling wheel, with no drive, brake or steering.
    pub fn new(position: impl Into<Vec3>, radius: f32) -> Self {
        Self {
            position: position.into(),
            rotation: Quat::IDENTITY,
            radius,
            inertia: 1.0,
            rest_length: 0.3,
            stiffness: 30_000.0,
            damping: 3000.0,
            steering: 0.0,
            drive_torque: 0.0,
            top_speed: 70.0,
            brake_torque: 0.0,
            handbrake_torque: 0.0,
            tyre: Tyre::road(),
            mask: u32::MAX,
        }
    }

    setters! {
        /// Sets the orientation in the body's frame.
        rotation: Quat,
        /// Sets the rim speed beyond which the drive gives no torque, m/s.
        top_speed: f32,
        /// Sets the layers that the wheel's ray hits.
        mask: u32,
        /// Sets the moment of inertia about the axle, kg·m².
        inertia: f32,
        /// Sets the steering angle at full lock, rad.
        steering: f32,
        /// Sets the tyre.
        tyre: Tyre,
    }

    /// Sets the suspension's rest length, stiffness and damping.
    pub fn suspension(self, rest_length: f32, stiffness: f32, damping: f32) -> Self {
        Self { rest_length, stiffness, damping, ..self }
    }

    /// Sets the torque at full throttle, N·m.
    pub fn drive(self, drive_torque: f32) -> Self {
        Self { drive_torque, ..self }
    }

    /// Sets the torque at full brake, N·m.
    pub fn brake(self, brake_torque: f32) -> Self {
        Self { brake_torque, ..self }
    }

    /// Sets the torque at full handbrake, N·m.
    pub fn handbrake(self, handbrake_torque: f32) -> Self {
        Self { handbrake_torque, ..self }
    }

    /// Checks every value, and normalizes the rotation.
    pub(crate) fn validate(&mut self) -> Result<()> {
        limits::within("a wheel's position", self.position, *limits::SIZE.end())?;
        self.rotation = limits::unit_rotation("a wheel's rotation", self.rotation)?;
        limits::in_range("a wheel's radius", self.radius, limits::SIZE)?;
        limits::in_range("a wheel's rest length", self.rest_length, 0.0..=*limits::SIZE.end())?;
        limits::in_range("a wheel's steering angle", self.steering, -MAX_STEERING..=MAX_STEERING)?;
        limits::in_range("a wheel's top speed", self.top_speed, 0.0..=limits::MAX_SPEED)?;
        for (name, value) in [
            ("a wheel's inertia", self.inertia),
            ("a wheel's stiffness", self.stiffness),
            ("a wheel's damping", self.damping),
            ("a wheel's drive torque", self.drive_torque),
            ("a wheel's brake torque", self.brake_torque),
            ("a wheel's handbrake torque", self.handbrake_torque),
        ] {
            limits::in_range(name, value, 0.0..=MAX_PUSH)?;
        }
        self.tyre.validate()
    }
}

/// A vehicle's driver input. It stays in effect until it is set again. The default is to coast straight on.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct Controls {
    /// The throttle, from -1 (full reverse) to 1.
    pub throttle: f32,
    /// The steering, from -1 to 1. Positive steers to the driver's left: anticlockwise as seen from above.
    pub steering: f32,
    /// The brake, from 0 to 1.
    pub brake: f32,
    /// The handbrake, from 0 to 1.
    pub handbrake: f32,
}

impl Controls {
    setters! {
        /// Sets the throttle.
        throttle: f32,
        /// Sets the steering.
        steering: f32,
        /// Sets the brake.
        brake: f32,
        /// Sets the handbrake.
        handbrake: f32,
    }

    pub(crate) fn validate(&self) -> Result<()> {
        limits::in_range("throttle", self.throttle, -1.0..=1.0)?;
        limits::in_range("steering", self.steering, -1.0..=1.0)?;
        limits::in_range("brake", self.brake, 0.0..=1.0)?;
        limits::in_range("handbrake", self.handbrake, 0.0..=1.0)
    }

    /// A wheel's Ackermann angle: inner wheels steer further, so that all circle a point in line with the fixed axles.
    pub(crate) fn angle(&self, wheel: &WheelDesc, wheels: &[WheelDesc]) -> f32 {
        let local = |other: &WheelDesc| wheel.rotation.conjugate().rotate(wheel.position - other.position);
        let fixed = wheels.iter().filter(|other| other.steering == 0.0).map(|other| local(other).extend(1.0));
        let (sum, angle) = (fixed.sum::<glam::Vec4>(), self.steering * wheel.steering);
        if sum.z.abs() <= wheel.radius * sum.w {
            return angle;
        }
        let (sine, cosine) = libm::sincosf(angle);
        libm::atan2f(sine, cosine - sine * sum.x / sum.z)
    }
}

/// A wheel's state after the last step.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct WheelState {
    /// The wheel's centre, in world space.
    pub position: Vec3,
    /// The wheel's orientation in world space, including steering and roll. The axle is its X axis.
    pub rotation: Quat,
    /// The angular velocity about the axle, rad/s. Positive is forwards.
    pub spin: f32,
    /// The suspension length, from the mount to the wheel's centre, m.
    pub length: f32,
    /// The body under the wheel. `None` if the wheel is in the air, or if that body has been removed.
    pub ground: Option<BodyHandle>,
    /// The ground's normal at the contact, or zero in the air.
    pub normal: Vec3,
    /// The ground's mean force on the wheel over the step, in world space, N: the normal load plus the tyre's friction.
    pub force: Vec3,
    /// The speed at which the tyre slides over the ground, m/s.
    pub skid: f32,
}
