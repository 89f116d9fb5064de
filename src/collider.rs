//! Colliders: a shape with a material and a collision filter, attached to a body.

use crate::setters::setters;
use crate::{Combine, Error, ForceVolume, Material, Part, Result, Shape, limits};
use glam::{Quat, Vec3};

/// Describes a collider. A [`Shape`] converts into one with the defaults.
///
/// ```
/// use tumble3d::{ColliderDesc, Combine, Shape};
/// let rubber = ColliderDesc::new(Shape::sphere(0.1)).restitution(0.8).friction_combine(Combine::Max);
/// ```
#[doc(alias("fixture", "ShapeDef", "ColliderBuilder"))]
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct ColliderDesc {
    /// The collider's geometry.
    pub shape: Shape,
    /// The shape's origin in the body's frame, m.
    #[cfg_attr(feature = "serde", serde(default))]
    pub position: Vec3,
    /// The shape's orientation in the body's frame.
    #[cfg_attr(feature = "serde", serde(default))]
    pub rotation: Quat,
    /// The density, kg/m³. Default 1000.
    #[cfg_attr(feature = "serde", serde(default = "defaults::density"))]
    pub density: f32,
    /// Friction, restitution and rolling resistance.
    #[cfg_attr(feature = "serde", serde(default))]
    pub material: Material,
    /// The surface's sliding velocity in the collider's frame, m/s. It drags bodies along by friction, as a conveyor.
    #[cfg_attr(feature = "serde", serde(default))]
    pub surface_velocity: Vec3,
    /// The collision layers that the collider is on, one bit each. Default 1.
    #[doc(alias("collision_groups", "category_bits", "memberships"))]
    #[cfg_attr(feature = "serde", serde(default = "defaults::layers"))]
    pub layers: u32,
    /// The layers that it collides with. Each of two colliders must be on a layer in the other's mask. Default all.
    #[cfg_attr(feature = "serde", serde(default = "defaults::mask"))]
    pub mask: u32,
    /// A sensor reports overlaps and applies no forces. It adds no mass, unless its body has only sensors.
    ///
    /// A mesh or heightfield senses only at its surface. Planes, meshes and heightfields do not sense each other.
    #[doc(alias = "trigger")]
    #[cfg_attr(feature = "serde", serde(default))]
    pub sensor: bool,
    /// Enables contact events. The value is the impulse in one step that begins one, N·s. Zero reports every touch.
    pub contact_events: Option<f32>,
    /// Enables [hit events](crate::HitEvent). The value is the least approach speed that makes one, m/s.
    pub hit_events: Option<f32>,
    /// Makes it solid only for what comes from this direction, which is in the collider's frame. Other things pass through.
    #[doc(alias = "platform")]
    pub one_way: Option<Vec3>,
    /// The most normal impulse that one contact with it gives in a step, N·s, evenly over the substeps. Whatever needs more
    /// sinks in or passes through, as with foliage or glass. Such a contact does not bounce.
    ///
    /// Each piece of a compound has its own contact. The triangles of a mesh share one.
    pub max_impulse: Option<f32>,
    /// Fills a convex sensor with water, wind or a gravity of its own. Its `layers` and `mask` select what that acts on.
    pub volume: Option<ForceVolume>,
    /// A value for your own use. Events and queries return it.
    #[cfg_attr(feature = "serde", serde(default))]
    pub user_data: u64,
    /// A disabled collider touches nothing, and is neither drawn nor found by queries. It keeps its mass. Default true.
    #[cfg_attr(feature = "serde", serde(default = "defaults::enabled"))]
    pub enabled: bool,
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
            hit_events: None,
            one_way: None,
            max_impulse: None,
            volume: None,
            user_data: 0,
            enabled: true,
        }
    }

    setters! {
        /// Sets the position in the body's frame.
        position: impl Into<Vec3>,
        /// Sets the orientation in the body's frame.
        rotation: Quat,
        /// Sets the density, kg/m³.
        density: f32,
        /// Sets the surface's sliding velocity, m/s.
        surface_velocity: impl Into<Vec3>,
        /// Sets the collision layers that the collider is on.
        layers: u32,
        /// Sets the layers that it collides with.
        mask: u32,
        /// Sets the user data.
        user_data: u64,
        /// Sets whether the collider is enabled.
        enabled: bool,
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

    /// Makes the collider a sensor.
    pub fn sensor(self) -> Self {
        Self { sensor: true, ..self }
    }

    /// Enables contact events: one when a contact's impulse in a step reaches this many N·s, and one when it ends.
    pub fn contact_events(self, min_impulse: f32) -> Self {
        Self { contact_events: Some(min_impulse), ..self }
    }

    /// Enables hit events, for hits at this approach speed or more, m/s.
    pub fn hit_events(self, min_speed: f32) -> Self {
        Self { hit_events: Some(min_speed), ..self }
    }

    /// Makes it solid only from this direction. A floor that can be jumped through has `Vec3::Y`.
    pub fn one_way(self, direction: impl Into<Vec3>) -> Self {
        Self { one_way: Some(direction.into()), ..self }
    }

    /// Caps the normal impulse that it gives another collider in a step, N·s.
    pub fn max_impulse(self, impulse: f32) -> Self {
        Self { max_impulse: Some(impulse), ..self }
    }

    /// Makes it a sensor that holds a force volume.
    pub fn volume(self, volume: ForceVolume) -> Self {
        Self { volume: Some(volume), sensor: true, ..self }
    }

    /// Sets [`Material::id`].
    pub fn material_id(mut self, id: u16) -> Self {
        self.material.id = id;
        self
    }

    /// Calls `found` with each piece (a shape that is not a compound) that the back ends see, in the body's frame.
    pub(crate) fn pieces(&self, dynamic: bool, found: &mut impl FnMut(Part)) -> Result<()> {
        self.shape.clone().at(self.position, self.rotation).pieces(dynamic, found)
    }

    /// Checks every value, and normalizes the rotation.
    pub(crate) fn validate(&mut self) -> Result<()> {
        self.shape.validate()?;
        limits::within("collider position", self.position, *limits::SIZE.end())?;
        self.rotation = limits::unit_rotation("collider rotation", self.rotation)?;
        limits::in_range("density", self.density, limits::MASS)?;
        limits::within("surface velocity", self.surface_velocity, limits::MAX_SPEED)?;
        limits::in_range("an event's least impulse", self.contact_events.unwrap_or(0.0), 0.0..=limits::MAX_PUSH)?;
        limits::in_range("a hit's least speed", self.hit_events.unwrap_or(0.0), 0.0..=limits::MAX_SPEED)?;
        limits::in_range("a collider's most impulse", self.max_impulse.unwrap_or(0.0), 0.0..=limits::MAX_PUSH)?;
        if let Some(direction) = self.one_way.filter(|direction| direction.try_normalize().is_none()) {
            return Err(Error::invalid("a one-way collider's direction", direction, "finite, and not zero"));
        }
        if let Some(volume) = &mut self.volume {
            volume.validate()?;
            if !self.sensor || matches!(self.shape, Shape::Compound(_) | Shape::Mesh(_) | Shape::Heightfield(_)) {
                let found = if self.sensor { "a compound, a mesh or a heightfield" } else { "solid" };
                return Err(Error::invalid("a force volume's collider", found, "a convex sensor"));
            }
        }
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

/// The values of the fields that a file leaves out. Only the shape is required.
#[cfg(feature = "serde")]
mod defaults {
    macro_rules! defaults {
        ($($field:ident: $type:ty),*) => {$(
            pub fn $field() -> $type {
                super::ColliderDesc::new(crate::Shape::Plane).$field
            }
        )*};
    }

    defaults!(density: f32, layers: u32, mask: u32, enabled: bool);
}
