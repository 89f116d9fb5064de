//! A shape with a material, placed on a body.

use crate::{Combine, Material, Part, Result, Shape, limits};
use glam::{Quat, Vec3};

/// Describes a collider. A [`Shape`] converts into one with the defaults.
///
/// ```
/// use tumble3d::{ColliderDesc, Combine, Shape};
/// let rubber = ColliderDesc::new(Shape::sphere(0.1)).restitution(0.8).friction_combine(Combine::Max);
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct ColliderDesc {
    /// Its geometry.
    pub shape: Shape,
    /// Its centre in the body's frame, m.
    pub position: Vec3,
    /// Its orientation in the body's frame.
    pub rotation: Quat,
    /// In kg/m³. Default 1000.
    pub density: f32,
    /// Its surface.
    pub material: Material,
    /// How fast its surface slides, as a conveyor's does, in m/s and in its own frame. Friction drags others along.
    pub surface_velocity: Vec3,
    /// A bit for each layer that it is on. Default 1.
    pub layers: u32,
    /// The layers that it meets. Two colliders meet only if each is on a layer of the other's mask. Default all.
    pub mask: u32,
    /// A sensor pushes nothing and weighs nothing, unless its body has only sensors. It reports what overlaps it.
    ///
    /// A mesh or a heightfield senses only at its skin. Neither they nor a plane sense any of those three.
    pub sensor: bool,
    /// If set, its contacts make events once a step's impulse reaches this many N·s. Zero reports every touch.
    pub contact_events: Option<f32>,
    /// Yours. Events and queries give it back.
    pub user_data: u64,
}

impl ColliderDesc {
    /// A collider at its body's origin.
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            position: Vec3::ZERO,
            rotation: Quat::IDENTITY,
            density: 1000.0,
            material: Material::default(),
            surface_velocity: Vec3::ZERO,
            layers: 1,
            mask: u32::MAX,
            sensor: false,
            contact_events: None,
            user_data: 0,
        }
    }

    /// Sets its centre in the body's frame.
    pub fn position(self, position: impl Into<Vec3>) -> Self {
        Self { position: position.into(), ..self }
    }

    /// Sets its orientation in the body's frame.
    pub fn rotation(self, rotation: Quat) -> Self {
        Self { rotation, ..self }
    }

    /// Sets its density.
    pub fn density(self, density: f32) -> Self {
        Self { density, ..self }
    }

    /// Sets [`Material::friction`].
    pub fn friction(mut self, friction: f32) -> Self {
        self.material.friction = friction;
        self
    }

    /// Sets [`Material::restitution`].
    pub fn restitution(mut self, restitution: f32) -> Self {
        self.material.restitution = restitution;
        self
    }

    /// Sets [`Material::rolling_resistance`].
    pub fn rolling_resistance(mut self, resistance: f32) -> Self {
        self.material.rolling_resistance = resistance;
        self
    }

    /// Sets [`Material::friction_combine`].
    pub fn friction_combine(mut self, rule: Combine) -> Self {
        self.material.friction_combine = Some(rule);
        self
    }

    /// Sets [`Material::restitution_combine`].
    pub fn restitution_combine(mut self, rule: Combine) -> Self {
        self.material.restitution_combine = Some(rule);
        self
    }

    /// Sets how fast its surface slides.
    pub fn surface_velocity(self, velocity: impl Into<Vec3>) -> Self {
        Self { surface_velocity: velocity.into(), ..self }
    }

    /// Sets the layers that it is on.
    pub fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Sets the layers that it meets.
    pub fn mask(self, mask: u32) -> Self {
        Self { mask, ..self }
    }

    /// Makes it a sensor.
    pub fn sensor(self) -> Self {
        Self { sensor: true, ..self }
    }

    /// Asks for an event when a contact of its own reaches this impulse in a step, and another when that contact ends.
    pub fn contact_events(self, least_impulse: f32) -> Self {
        Self { contact_events: Some(least_impulse), ..self }
    }

    /// Sets your own value.
    pub fn user_data(self, user_data: u64) -> Self {
        Self { user_data, ..self }
    }

    /// Calls `found` with each shape that the back ends see of it, in its body's frame.
    pub(crate) fn pieces(&self, dynamic: bool, found: &mut impl FnMut(Part)) -> Result<()> {
        self.shape.clone().at(self.position, self.rotation).pieces(dynamic, found)
    }

    /// Checks every value, and brings the rotation to unit length.
    pub(crate) fn validate(&mut self) -> Result<()> {
        self.shape.validate()?;
        limits::within("collider position", self.position, *limits::SIZE.end())?;
        self.rotation = limits::unit_rotation("collider rotation", self.rotation)?;
        limits::in_range("density", self.density, limits::MASS)?;
        limits::within("surface velocity", self.surface_velocity, limits::MAX_SPEED)?;
        limits::in_range("an event's least impulse", self.contact_events.unwrap_or(0.0), 0.0..=limits::MAX_PUSH)?;
        self.material.validate()
    }
}

macro_rules! collider_from {
    ($($shape:ty),*) => {$(
        impl From<$shape> for ColliderDesc {
            fn from(shape: $shape) -> Self {
                Self::new(shape.into())
            }
        }
    )*};
}

collider_from!(Shape, crate::Hull, crate::Heightfield, crate::TriangleMesh, crate::Compound);
