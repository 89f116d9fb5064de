//! What users say about wheels and their drivers, and what they read back. A vehicle is a body that has wheels.

mod tyre;

pub use tyre::Tyre;

use crate::limits::{self, MAX_PUSH};
use crate::{BodyHandle, Result};
use glam::{Quat, Vec3};

/// The widest steering angle, rad: a little under a quarter turn.
const MAX_STEERING: f32 = 1.5;

/// A wheel on a sprung strut, for [`BodyDesc::wheels`](crate::BodyDesc::wheels).
///
/// It finds the ground with a ray from its mount, down the strut. Its own mass counts as part of the body's.
///
/// ```
/// use tumble3d::{BodyDesc, Shape, WheelDesc};
/// let wheel = |x, z| WheelDesc::new([x, -0.25, z], 0.35).suspension(0.4, 30_000.0, 3000.0).brake(1500.0);
/// let (front, rear) = (|x| wheel(x, 1.4).steering(0.6), |x| wheel(x, -1.4).drive(700.0));
/// let car = BodyDesc::dynamic(Shape::cuboid(0.9, 0.25, 2.0))
///     .mass(1200.0)
///     .wheels([front(0.8), front(-0.8), rear(0.8), rear(-0.8)]);
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct WheelDesc {
    /// The top of its strut, in the body's frame. A hard stop keeps the wheel's centre from rising past it.
    pub position: Vec3,
    /// Its frame in the body's. The strut points down Y, and the wheel rolls along Z.
    pub rotation: Quat,
    /// Half its diameter, m.
    pub radius: f32,
    /// About its axle, kg·m². Default 1. It may be zero.
    pub inertia: f32,
    /// From the mount to the wheel's centre, with no load, m. Default 0.3.
    pub rest_length: f32,
    /// In N/m. Default 30,000, which suits a quarter of a small car.
    pub stiffness: f32,
    /// In N·s/m. Default 3,000.
    pub damping: f32,
    /// The angle at full steering, rad. Default 0. A negative one steers a rear wheel.
    pub steering: f32,
    /// At full throttle, N·m. Default 0.
    pub drive_torque: f32,
    /// The rim speed at which the drive gives out, m/s. Default 70.
    pub top_speed: f32,
    /// At full brake, N·m. Default 0.
    pub brake_torque: f32,
    /// At full handbrake, N·m. Default 0.
    pub handbrake_torque: f32,
    /// Default [`Tyre::road`].
    pub tyre: Tyre,
    /// The layers that it rolls on. Default all. It never meets sensors, or bodies that its own ignores.
    pub mask: u32,
}

impl WheelDesc {
    /// A wheel that only rolls.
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

    /// Sets its frame in the body's.
    pub fn rotation(self, rotation: Quat) -> Self {
        Self { rotation, ..self }
    }

    /// Sets the rim speed at which its drive gives out.
    pub fn top_speed(self, top_speed: f32) -> Self {
        Self { top_speed, ..self }
    }

    /// Sets the layers that it rolls on.
    pub fn mask(self, mask: u32) -> Self {
        Self { mask, ..self }
    }

    /// Sets its moment of inertia.
    pub fn inertia(self, inertia: f32) -> Self {
        Self { inertia, ..self }
    }

    /// Sets its strut's rest length, stiffness and damping.
    pub fn suspension(self, rest_length: f32, stiffness: f32, damping: f32) -> Self {
        Self { rest_length, stiffness, damping, ..self }
    }

    /// Sets its angle at full steering.
    pub fn steering(self, steering: f32) -> Self {
        Self { steering, ..self }
    }

    /// Sets its torque at full throttle.
    pub fn drive(self, drive_torque: f32) -> Self {
        Self { drive_torque, ..self }
    }

    /// Sets its torque at full brake.
    pub fn brake(self, brake_torque: f32) -> Self {
        Self { brake_torque, ..self }
    }

    /// Sets its torque at full handbrake.
    pub fn handbrake(self, handbrake_torque: f32) -> Self {
        Self { handbrake_torque, ..self }
    }

    /// Sets its tyre.
    pub fn tyre(self, tyre: Tyre) -> Self {
        Self { tyre, ..self }
    }

    /// Checks every value, and brings the rotation to unit length.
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

/// What a driver does. It holds until it is set again. The default is to coast straight on.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[non_exhaustive]
#[must_use]
pub struct Controls {
    /// From -1, full reverse, to 1.
    pub throttle: f32,
    /// From -1 to 1. A positive one turns anticlockwise as seen from above: to the driver's left.
    pub steering: f32,
    /// From 0 to 1.
    pub brake: f32,
    /// From 0 to 1.
    pub handbrake: f32,
}

impl Controls {
    /// Sets the throttle.
    pub fn throttle(self, throttle: f32) -> Self {
        Self { throttle, ..self }
    }

    /// Sets the steering.
    pub fn steering(self, steering: f32) -> Self {
        Self { steering, ..self }
    }

    /// Sets the brake.
    pub fn brake(self, brake: f32) -> Self {
        Self { brake, ..self }
    }

    /// Sets the handbrake.
    pub fn handbrake(self, handbrake: f32) -> Self {
        Self { handbrake, ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        limits::in_range("throttle", self.throttle, -1.0..=1.0)?;
        limits::in_range("steering", self.steering, -1.0..=1.0)?;
        limits::in_range("brake", self.brake, 0.0..=1.0)?;
        limits::in_range("handbrake", self.handbrake, 0.0..=1.0)
    }

    /// The angle of one of these wheels. The inner turns further, so that all circle a point in line with the fixed axles.
    pub(crate) fn angle(&self, wheel: &WheelDesc, wheels: &[WheelDesc]) -> f32 {
        let local = |other: &WheelDesc| wheel.rotation.conjugate() * (wheel.position - other.position);
        let fixed = wheels.iter().filter(|other| other.steering == 0.0).map(|other| local(other).extend(1.0));
        let (sum, angle) = (fixed.sum::<glam::Vec4>(), self.steering * wheel.steering);
        if sum.z.abs() <= wheel.radius * sum.w {
            return angle;
        }
        angle.sin().atan2(angle.cos() - angle.sin() * sum.x / sum.z)
    }
}

/// How a wheel stands after the last step.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct WheelState {
    /// Its centre, in world space.
    pub position: Vec3,
    /// Its orientation, steered and rolled. Its axle is X.
    pub rotation: Quat,
    /// About its axle, rad/s. Positive when it rolls forwards.
    pub spin: f32,
    /// From its mount to its centre, m.
    pub length: f32,
    /// What it stands on, unless it is in the air or that body is gone.
    pub ground: Option<BodyHandle>,
    /// The ground's normal there, or zero.
    pub normal: Vec3,
    /// The ground's mean force on it over the step, in world space, N: the load along the normal, and the grip across it.
    pub force: Vec3,
    /// How fast its tread slides over the ground, m/s.
    pub skid: f32,
}
