//! A character's description, and the state that users read back.

use crate::portable::rotation_arc;
use crate::setters::setters;
use crate::{BodyDesc, ColliderDesc, ColliderRef, Error, Result, Shape, limits};
use glam::Vec3;

/// The largest slope limit allowed, rad (85 degrees). Nearer the vertical, a small step forwards is a leap upwards.
const MAX_SLOPE: f32 = 85f32.to_radians();
/// The minimum skin, as a fraction of the radius. Distances to curved shapes are not much more accurate than this.
const MIN_SKIN: f32 = 1e-3;

/// Describes a character. The default is a person: 1.8 m tall, 0.6 m wide and 80 kg.
///
/// ```
/// use tumble3d::character::CharacterDesc;
/// let dwarf = CharacterDesc::new(0.35, 1.2).position([4.0, 0.0, 0.0]).step_height(0.25).push_force(900.0);
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct CharacterDesc {
    /// The position of the feet, m: the capsule's lowest point, and the body's origin.
    pub position: Vec3,
    /// The capsule's radius, m.
    pub radius: f32,
    /// The total height, from the feet to the top of the head, m. At least twice the radius.
    pub height: f32,
    /// The direction from the feet to the head. Default Y.
    pub up: Vec3,
    /// The gap kept between the capsule and every obstacle, m. Default 0.01.
    #[doc(alias("offset", "padding"))]
    pub skin: f32,
    /// The highest step that it climbs, m. At most half its height. Default 0.35, or half its height if that is less.
    pub step_height: f32,
    /// The steepest slope that counts as ground, rad. Default 45 degrees.
    pub max_slope: f32,
    /// The snap-to-ground distance: the largest drop that it follows without leaving the ground, m. Default 0.35.
    pub snap: f32,
    /// The mass whose weight it puts on a dynamic body underfoot, kg. Default 80.
    pub mass: f32,
    /// The maximum force with which it pushes dynamic bodies, N. Default 400.
    pub push_force: f32,
    /// Multiplies the world's gravity. Only the component along `up` acts on the character. Default 1.
    pub gravity_scale: f32,
    /// Its collider's [layers](ColliderDesc::layers). Default 1.
    pub layers: u32,
    /// Its collider's [mask](ColliderDesc::mask). Default all.
    pub mask: u32,
    /// Its body's [user data](BodyDesc::user_data).
    pub user_data: u64,
}

impl Default for CharacterDesc {
    fn default() -> Self {
        Self::new(0.3, 1.8)
    }
}

impl CharacterDesc {
    /// A character of this radius and total height, with its feet at the origin.
    pub fn new(radius: f32, height: f32) -> Self {
        Self {
            position: Vec3::ZERO,
            radius,
            height,
            up: Vec3::Y,
            skin: 0.01,
            step_height: (0.5 * height).min(0.35),
            max_slope: 45f32.to_radians(),
            snap: 0.35,
            mass: 80.0,
            push_force: 400.0,
            gravity_scale: 1.0,
            layers: 1,
            mask: u32::MAX,
            user_data: 0,
        }
    }

    setters! {
        /// Sets the position of the feet.
        position: impl Into<Vec3>,
        /// Sets the direction from the feet to the head.
        up: impl Into<Vec3>,
        /// Sets the gap kept to every obstacle.
        skin: f32,
        /// Sets the highest step that it climbs.
        step_height: f32,
        /// Sets the steepest slope that counts as ground, in radians.
        max_slope: f32,
        /// Sets the snap-to-ground distance.
        snap: f32,
        /// Sets its mass.
        mass: f32,
        /// Sets the maximum force with which it pushes dynamic bodies.
        push_force: f32,
        /// Sets the multiplier on the world's gravity.
        gravity_scale: f32,
        /// Sets the layers that it is on.
        layers: u32,
        /// Sets the layers that it collides with.
        mask: u32,
        /// Sets its body's user data.
        user_data: u64,
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let (radius, largest) = (self.radius, *limits::SIZE.end());
        limits::within("a character's position", self.position, limits::MAX_COORDINATE)?;
        limits::in_range("a character's radius", radius, limits::SIZE)?;
        limits::in_range("a character's height", self.height, 2.0 * radius..=largest)?;
        if !self.up.length_squared().is_normal() {
            return Err(Error::invalid("a character's up", self.up, "finite and not zero"));
        }
        limits::in_range("a character's skin", self.skin, MIN_SKIN * radius..=radius)?;
        limits::in_range("a character's step height", self.step_height, 0.0..=0.5 * self.height)?;
        limits::in_range("a character's max slope in radians", self.max_slope, 0.0..=MAX_SLOPE)?;
        limits::in_range("a character's snap", self.snap, 0.0..=largest)?;
        limits::in_range("a character's mass", self.mass, limits::MASS)?;
        limits::in_range("a character's push force", self.push_force, 0.0..=limits::MAX_PUSH)?;
        let max = limits::MAX_COEFFICIENT;
        limits::in_range("a character's gravity scale", self.gravity_scale, -max..=max)
    }

    /// The same character when it crouches or stretches.
    pub(super) fn at_height(&self, height: f32) -> Self {
        Self { height, step_height: self.step_height.min(0.5 * height), ..self.clone() }
    }

    /// The character's capsule. The description must be valid.
    pub(super) fn collider(&self) -> ColliderDesc {
        let (radius, center) = (self.radius, 0.5 * self.height);
        let shape = if center - radius < *limits::SIZE.start() {
            Shape::sphere(radius)
        } else {
            Shape::capsule(radius, center - radius)
        };
        ColliderDesc::new(shape).position(Vec3::Y * center).layers(self.layers).mask(self.mask)
    }

    pub(super) fn body(&self) -> BodyDesc {
        let rotation = rotation_arc(Vec3::Y, self.up.normalize());
        BodyDesc::kinematic(self.collider()).position(self.position).rotation(rotation).user_data(self.user_data)
    }
}

/// A character's state after its last update. Its body reaches this position in the next step.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct CharacterState {
    /// The position of the feet, m. See also [`position_f64`](Self::position_f64).
    pub position: Vec3,
    pub(super) residual: Vec3,
    /// The velocity with which it actually moved in that update, m/s.
    pub velocity: Vec3,
    /// `None` in the air, and on a slope that is too steep.
    pub ground: Option<Ground>,
    /// The hardest hit that it takes from a dynamic body in the step after its last update.
    pub impact: Option<Impact>,
    /// Its height, m: see [`Characters::set_height`](super::Characters::set_height).
    pub height: f32,
}

impl CharacterState {
    /// The position of the feet in full precision, m.
    pub fn position_f64(&self) -> glam::DVec3 {
        self.position.as_dvec3() + self.residual.as_dvec3()
    }
}

/// What a character stands on, in world space.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Ground {
    /// The collider under it.
    pub collider: ColliderRef,
    /// The contact point, m.
    pub point: Vec3,
    /// The unit surface normal. On the edge of a step, this is the normal of the step's top.
    pub normal: Vec3,
    /// The velocity with which the ground carried the character, m/s.
    pub velocity: Vec3,
}

/// A dynamic body's hit on a character. The character gives way before the step, so a [`HitEvent`](crate::HitEvent) has
/// only the approach speed that is left, and may not come at all.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Impact {
    /// What hit it.
    pub collider: ColliderRef,
    /// The approach speed, m/s.
    pub speed: f32,
    /// The impulse on the character, N·s.
    pub impulse: Vec3,
}
