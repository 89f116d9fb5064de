//! What users say about a character, and what they read back.

use crate::{BodyDesc, ColliderDesc, ColliderRef, Error, Result, Shape, limits};
use glam::{Quat, Vec3};

/// The steepest limit on slopes, rad: 85 degrees. Nearer the vertical, a small step forwards is a leap upwards.
const STEEPEST: f32 = 85f32.to_radians();
/// The least skin, as a share of the radius. Distances to curved shapes are not known much better.
const THINNEST_SKIN: f32 = 1e-3;

/// Describes a character. The default is a person: 1.8 m tall, 0.6 m wide and 80 kg.
///
/// ```
/// use tumble3d::character::CharacterDesc;
/// let dwarf = CharacterDesc::new(0.35, 1.2).position([4.0, 0.0, 0.0]).step_height(0.25).push_force(900.0);
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct CharacterDesc {
    /// Its feet: the lowest point of its capsule, and its body's origin, m.
    pub position: Vec3,
    /// The capsule's radius, m.
    pub radius: f32,
    /// From its feet to the top of its head, m. At least twice the radius.
    pub height: f32,
    /// The way from its feet to its head. Default Y.
    pub up: Vec3,
    /// The gap that it keeps to everything, m. Default 0.01.
    pub skin: f32,
    /// The highest step that it climbs, m. At most half its height. Default 0.35, or that half if it is less.
    pub step_height: f32,
    /// The steepest ground that it stands on, rad. Default 45 degrees.
    pub max_slope: f32,
    /// The deepest drop down which it stays on the ground, m. Default 0.35.
    pub snap: f32,
    /// What it weighs on a dynamic body under it, kg. Default 80.
    pub mass: f32,
    /// The most that it pushes dynamic bodies with, N. Default 400.
    pub push_force: f32,
    /// Multiplies the world's gravity, of which it feels the part along `up`. Default 1.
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
    /// One of this radius and whole height, with its feet at the origin.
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

    /// Sets where its feet are.
    pub fn position(self, position: impl Into<Vec3>) -> Self {
        Self { position: position.into(), ..self }
    }

    /// Sets the way from its feet to its head.
    pub fn up(self, up: impl Into<Vec3>) -> Self {
        Self { up: up.into(), ..self }
    }

    /// Sets the gap that it keeps to everything.
    pub fn skin(self, skin: f32) -> Self {
        Self { skin, ..self }
    }

    /// Sets the highest step that it climbs.
    pub fn step_height(self, step_height: f32) -> Self {
        Self { step_height, ..self }
    }

    /// Sets the steepest ground that it stands on, in radians.
    pub fn max_slope(self, max_slope: f32) -> Self {
        Self { max_slope, ..self }
    }

    /// Sets the deepest drop down which it stays on the ground.
    pub fn snap(self, snap: f32) -> Self {
        Self { snap, ..self }
    }

    /// Sets its mass.
    pub fn mass(self, mass: f32) -> Self {
        Self { mass, ..self }
    }

    /// Sets the most that it pushes with.
    pub fn push_force(self, push_force: f32) -> Self {
        Self { push_force, ..self }
    }

    /// Sets how much of the world's gravity it feels.
    pub fn gravity_scale(self, gravity_scale: f32) -> Self {
        Self { gravity_scale, ..self }
    }

    /// Sets the layers that it is on.
    pub fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Sets the layers that it meets.
    pub fn mask(self, mask: u32) -> Self {
        Self { mask, ..self }
    }

    /// Sets your own value.
    pub fn user_data(self, user_data: u64) -> Self {
        Self { user_data, ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let (radius, largest) = (self.radius, *limits::SIZE.end());
        limits::within("a character's position", self.position, limits::MAX_COORDINATE)?;
        limits::in_range("a character's radius", radius, limits::SIZE)?;
        limits::in_range("a character's height", self.height, 2.0 * radius..=largest)?;
        if !self.up.length_squared().is_normal() {
            return Err(Error::invalid("a character's up", self.up, "finite and not zero"));
        }
        limits::in_range("a character's skin", self.skin, THINNEST_SKIN * radius..=radius)?;
        limits::in_range("a character's step height", self.step_height, 0.0..=0.5 * self.height)?;
        limits::in_range("a character's max slope in radians", self.max_slope, 0.0..=STEEPEST)?;
        limits::in_range("a character's snap", self.snap, 0.0..=largest)?;
        limits::in_range("a character's mass", self.mass, limits::MASS)?;
        limits::in_range("a character's push force", self.push_force, 0.0..=limits::MAX_PUSH)?;
        let most = limits::MAX_COEFFICIENT;
        limits::in_range("a character's gravity scale", self.gravity_scale, -most..=most)
    }

    /// For one that is valid.
    pub(super) fn body(&self) -> BodyDesc {
        let (radius, middle) = (self.radius, 0.5 * self.height);
        let shape = if middle - radius < *limits::SIZE.start() {
            Shape::sphere(radius)
        } else {
            Shape::capsule(radius, middle - radius)
        };
        let collider = ColliderDesc::new(shape).position(Vec3::Y * middle).layers(self.layers).mask(self.mask);
        let rotation = Quat::from_rotation_arc(Vec3::Y, self.up.normalize());
        BodyDesc::kinematic(collider).position(self.position).rotation(rotation).user_data(self.user_data)
    }
}

/// A character as of its last update. Its body gets there in the step that follows that.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct CharacterState {
    /// Its feet, m.
    pub position: Vec3,
    /// How it really moved in that update, m/s.
    pub velocity: Vec3,
    /// `None` in the air, and on a slope that is too steep.
    pub ground: Option<Ground>,
}

/// What a character stands on, in world space.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Ground {
    /// The collider under it.
    pub collider: ColliderRef,
    /// Where it is touched.
    pub point: Vec3,
    /// A unit vector out of it. On the edge of a step it is that of the step's top.
    pub normal: Vec3,
    /// How fast it carried the character, m/s.
    pub velocity: Vec3,
}
