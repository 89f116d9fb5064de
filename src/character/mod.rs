//! A kinematic capsule controller that walks, climbs, jumps, rides platforms and pushes. See `docs/characters.md`.
//!
//! ```
//! use tumble3d::character::{CharacterDesc, Characters};
//! use tumble3d::{Backend, BodyDesc, Shape, World};
//!
//! # fn main() -> tumble3d::Result<()> {
//! let mut world = World::on(&Backend::cpu());
//! world.add_body(BodyDesc::fixed(Shape::Plane))?;
//! let mut characters = Characters::new();
//! let player = characters.add(&mut world, CharacterDesc::default())?;
//!
//! characters.walk(player, [2.0, 0.0, 0.0])?;
//! for _ in 0..60 {
//!     characters.update(&mut world)?;
//!     world.step()?;
//! }
//! let state = characters.state(player)?;
//! assert!(state.ground.is_some() && (state.position.x - 2.0).abs() < 0.001);
//! # Ok(()) }
//! ```

mod cache;
mod clip;
mod crowd;
mod desc;
mod dimensions;
mod impacts;
mod loads;
mod mover;
mod obstacles;
mod overlap;
mod snapshot;
mod support;
mod update;
mod walk;

pub use desc::{CharacterDesc, CharacterState, Ground, Impact};

use crate::query::prediction::Prediction;
use crate::{BodyHandle, BodyKind, ColliderDesc, Error, Result, World, limits};
use dimensions::Dimensions;
use glam::{DVec3, Quat, Vec3};
use std::fmt;
use update::{Outcome, State};

/// A set of character controllers that are updated together. Each is identified by its kinematic body's handle.
///
/// A set is valid in one world and in copies of that world. Call [`update`](Self::update) once before each step.
#[derive(Clone, Default)]
#[doc(alias = "CharacterController")]
pub struct Characters {
    /// Sorted by body handle.
    all: Vec<Character>,
}

#[derive(Clone)]
struct Character {
    body: BodyHandle,
    rotation: Quat,
    desc: CharacterDesc,
    /// Its height now, and the one that it takes as soon as there is room, m. `dims` is for the first.
    height: f32,
    wanted_height: f32,
    dims: Dimensions,
    /// The input: a horizontal velocity, and a jump speed or zero, m/s.
    walk: DVec3,
    jump: f64,
    state: State,
}

impl Characters {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a character to the set, and its body to the world. Its first update resolves any overlap, and snaps it to
    /// ground that is within its [`snap`](CharacterDesc::snap) distance.
    pub fn add(&mut self, world: &mut World, desc: CharacterDesc) -> Result<BodyHandle> {
        desc.validate()?;
        let (dims, body) = (Dimensions::new(&desc), desc.body());
        let (rotation, body) = (body.rotation, world.add_body(body)?);
        let state = State::at(desc.position.as_dvec3() + dims.to_center());
        let (height, wanted_height) = (desc.height, desc.height);
        let character =
            Character { body, rotation, desc, height, wanted_height, dims, walk: DVec3::ZERO, jump: 0.0, state };
        self.all.insert(self.all.partition_point(|other| other.body < body), character);
        Ok(body)
    }

    /// Removes a character, and its body if that is still in the world.
    pub fn remove(&mut self, world: &mut World, character: BodyHandle) -> Result<()> {
        self.all.remove(self.index_of(character)?);
        if world.contains(character) { world.remove_body(character) } else { Ok(()) }
    }

    /// The handle of every character, in slot order.
    pub fn handles(&self) -> impl ExactSizeIterator<Item = BodyHandle> {
        self.all.iter().map(|character| character.body)
    }

    /// Where a character is and what it stands on. This never waits for a GPU.
    pub fn state(&self, character: BodyHandle) -> Result<CharacterState> {
        let character = &self.all[self.index_of(character)?];
        let State { velocity, support, carried, impact, .. } = character.state;
        let ground = support.map(|support| Ground {
            collider: support.owner.collider,
            point: support.point.as_vec3(),
            normal: support.normal.as_vec3(),
            velocity: carried.unwrap_or_default().as_vec3(),
        });
        let [position, residual] = crate::body::split(character.feet());
        Ok(CharacterState {
            position,
            residual,
            velocity: velocity.as_vec3(),
            ground,
            impact,
            height: character.height,
        })
    }

    /// Sets the velocity at which a character walks relative to its ground, or steers in the air, until it is set
    /// again. The component along its up direction is ignored.
    pub fn walk(&mut self, character: BodyHandle, velocity: impl Into<Vec3>) -> Result<()> {
        let (index, velocity) = (self.index_of(character)?, velocity.into());
        limits::within("a character's walking velocity", velocity, limits::MAX_SPEED)?;
        self.all[index].walk = self.all[index].dims.horizontal(velocity.as_dvec3());
        Ok(())
    }

    /// Makes a character jump at this speed in the next update. Nothing happens unless it is on the ground.
    pub fn jump(&mut self, character: BodyHandle, speed: f32) -> Result<()> {
        let index = self.index_of(character)?;
        limits::in_range("a character's jumping speed", speed, 0.0..=limits::MAX_SPEED)?;
        self.all[index].jump = speed.into();
        Ok(())
    }

    /// Like [`jump`](Self::jump), but it also works in the air, where it replaces the character's vertical speed.
    #[doc(alias = "double_jump")]
    pub fn air_jump(&mut self, character: BodyHandle, speed: f32) -> Result<()> {
        self.jump(character, speed)?;
        let Character { state, dims, .. } = &self.all[self.index_of(character)?];
        if state.support.is_some() {
            return Ok(());
        }
        let velocity = dims.horizontal(state.flight) + f64::from(speed) * dims.up;
        self.launch(character, velocity.as_vec3().clamp_length_max(limits::MAX_SPEED))
    }

    /// Throws a character into the air at this velocity, as a jump pad or a blast does. Its walking velocity adds to that.
    ///
    /// Landing ends the flight, so the velocity needs an upward part.
    #[doc(alias = "knockback")]
    pub fn launch(&mut self, character: BodyHandle, velocity: impl Into<Vec3>) -> Result<()> {
        let (index, velocity) = (self.index_of(character)?, velocity.into());
        limits::within("a character's launch velocity", velocity, limits::MAX_SPEED)?;
        let state = &mut self.all[index].state;
        (state.flight, state.support, state.fresh) = (velocity.as_dvec3(), None, false);
        Ok(())
    }

    /// Makes a character crouch or stand, from the end of the next update. Its feet stay where they are.
    ///
    /// It grows only once there is room for all of the new height. [`CharacterState::height`] says whether it has.
    #[doc(alias = "crouch")]
    pub fn set_height(&mut self, character: BodyHandle, height: f32) -> Result<()> {
        let index = self.index_of(character)?;
        self.all[index].desc.at_height(height).validate()?;
        self.all[index].wanted_height = height;
        Ok(())
    }

    /// Teleports a character's feet to this position, as if it had just been added. It keeps its walking velocity.
    pub fn set_position(&mut self, world: &mut World, character: BodyHandle, position: impl Into<Vec3>) -> Result<()> {
        self.set_position_f64(world, character, position.into().as_dvec3())
    }

    /// Like [`set_position`](Self::set_position), in full precision.
    pub fn set_position_f64(
        &mut self,
        world: &mut World,
        character: BodyHandle,
        position: impl Into<DVec3>,
    ) -> Result<()> {
        let (index, position) = (self.index_of(character)?, position.into());
        self.all[index].check(world)?;
        world.set_position_f64(character, position)?;
        self.all[index].state = State::at(position + self.all[index].dims.to_center());
        self.all[index].set_target(world)
    }

    /// Moves every character by one time step, sets its body's kinematic target, and applies its forces to other bodies
    /// for the next [`World::step`]. Set the targets and velocities of platforms first.
    ///
    /// On a GPU this waits for the submitted steps and reads the bodies back, as a [`World::query`] does.
    ///
    /// # Errors
    /// If a character's body has been removed or disabled, or is no longer kinematic. No character has moved then.
    pub fn update(&mut self, world: &mut World) -> Result<()> {
        self.check(world)?;
        if self.all.is_empty() {
            return Ok(());
        }
        world.update_structures();
        let outcomes = self.advance(world, &world.prediction()?);
        self.apply(world, outcomes)
    }

    /// A non-blocking [`update`](Self::update), against [`World::query_latest`]. Characters see only those moving
    /// bodies that are [watched](World::watch), and stay where they are until the first readback arrives.
    ///
    /// # Errors
    /// As for `update`, and also if the world watches nothing.
    pub fn update_latest(&mut self, world: &mut World) -> Result<()> {
        self.check(world)?;
        world.update_structures();
        let Some(prediction) = world.prediction_latest()? else { return Ok(()) };
        let outcomes = self.advance(world, &prediction);
        self.apply(world, outcomes)
    }

    fn index_of(&self, character: BodyHandle) -> Result<usize> {
        let unknown = || Error::invalid("a character's handle", character, "one that is in this set of characters");
        let found = self.all.binary_search_by_key(&character, |it| it.body).ok();
        found.filter(|&index| self.all[index].body.origin.fits(character.origin)).ok_or_else(unknown)
    }

    fn check(&self, world: &World) -> Result<()> {
        self.all.iter().try_for_each(|character| character.check(world))
    }

    fn advance(&self, world: &World, prediction: &Prediction<'_>) -> Vec<Outcome> {
        let gravity = world.settings().gravity.as_dvec3();
        world.on_threads(|| crowd::advance(&self.all, prediction, gravity))
    }

    fn apply(&mut self, world: &mut World, outcomes: Vec<Outcome>) -> Result<()> {
        for (character, Outcome { state, loads, hop, resizes }) in self.all.iter_mut().zip(outcomes) {
            if let Some(hop) = hop {
                world.set_position_f64(character.body, clamp_to_world(character.feet() + hop))?;
            }
            (character.state, character.jump) = (state, 0.0);
            character.set_target(world)?;
            if resizes {
                character.resize(world)?;
            }
            for load in loads {
                world.apply_force_at(load.body, load.force.as_vec3(), clamp_to_world(load.point).as_vec3())?;
            }
        }
        Ok(())
    }
}

impl Character {
    fn feet(&self) -> DVec3 {
        clamp_to_world(self.state.center - self.dims.to_center())
    }

    fn check(&self, world: &World) -> Result<()> {
        match world.kind(self.body)? {
            _ if !world.is_enabled(self.body)? || world.colliders(self.body)?.first().is_some_and(|it| !it.enabled) => {
                Err(Error::invalid("a character's body or capsule", format!("disabled ({})", self.body), "enabled"))
            }
            BodyKind::Kinematic => Ok(()),
            kind => Err(Error::invalid("a character's body", format!("{kind:?} ({})", self.body), "Kinematic")),
        }
    }

    /// Takes the wanted height. The rest of the collider stays as the user has set it.
    fn resize(&mut self, world: &mut World) -> Result<()> {
        let (desc, feet) = (self.desc.at_height(self.wanted_height), self.state.center - self.dims.to_center());
        (self.height, self.dims) = (desc.height, Dimensions::new(&desc));
        self.state.center = feet + self.dims.to_center();
        let Some(&collider) = world.colliders_of(self.body)?.first() else { return Ok(()) };
        let ColliderDesc { shape, position, .. } = desc.collider();
        world.set_collider(collider, ColliderDesc { shape, position, ..world.collider(collider)?.clone() })
    }

    fn set_target(&self, world: &mut World) -> Result<()> {
        world.set_target_f64(self.body, self.feet(), self.rotation)
    }

    /// Whether the collision filters let this character touch a collider of `body` with these layers and mask.
    fn collides_with(&self, prediction: &Prediction<'_>, body: BodyHandle, layers: u32, mask: u32) -> bool {
        let ignored = prediction.view.model.is_ignored(self.body.slot, body.slot, &[]);
        layers & self.desc.mask != 0 && mask & self.desc.layers != 0 && !ignored
    }
}

/// Clamps a point to the coordinate limit, so that a character that falls for ever does not fail the others' update.
fn clamp_to_world(point: DVec3) -> DVec3 {
    let most = DVec3::splat(limits::MAX_COORDINATE.into());
    point.clamp(-most, most)
}

impl fmt::Debug for Characters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Characters").field("count", &self.all.len()).finish_non_exhaustive()
    }
}
