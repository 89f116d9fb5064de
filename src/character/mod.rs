//! Capsule characters that walk, climb steps, jump, ride platforms and push things. See `docs/characters.md`.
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

mod build;
mod clip;
mod crowd;
mod desc;
mod footing;
mod loads;
mod mover;
mod obstacles;
mod overlap;
mod snapshot;
mod space;
mod update;
mod walk;

pub use desc::{CharacterDesc, CharacterState, Ground};

use crate::query::prediction::Prediction;
use crate::{BodyHandle, BodyKind, Error, Result, World, limits};
use build::Build;
use glam::{DVec3, Quat, Vec3};
use std::fmt;
use update::{Outcome, Progress};

/// Characters that are moved together. Each is named by the handle of its kinematic body.
///
/// A set belongs to one world, and holds in copies of that. Call [`update`](Self::update) once before each step.
#[derive(Clone, Default)]
pub struct Characters {
    /// By handle.
    all: Vec<Character>,
}

#[derive(Clone)]
struct Character {
    body: BodyHandle,
    rotation: Quat,
    desc: CharacterDesc,
    build: Build,
    /// Its orders: a level velocity, and the speed of a jump or zero.
    walk: DVec3,
    jump: f64,
    progress: Progress,
}

impl Characters {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a character, and its body to the world. Its first update frees it from overlap, and puts it on ground that is
    /// within its [`snap`](CharacterDesc::snap).
    pub fn add(&mut self, world: &mut World, desc: CharacterDesc) -> Result<BodyHandle> {
        desc.validate()?;
        let (build, body) = (Build::new(&desc), desc.body());
        let (rotation, body) = (body.rotation, world.add_body(body)?);
        let progress = Progress::at(desc.position.as_dvec3() + build.to_middle());
        let character = Character { body, rotation, desc, build, walk: DVec3::ZERO, jump: 0.0, progress };
        self.all.insert(self.all.partition_point(|other| other.body < body), character);
        Ok(body)
    }

    /// Removes a character, and its body if that is still in the world.
    pub fn remove(&mut self, world: &mut World, character: BodyHandle) -> Result<()> {
        self.all.remove(self.place(character)?);
        if world.contains(character) { world.remove_body(character) } else { Ok(()) }
    }

    /// Every character, by slot.
    pub fn handles(&self) -> impl ExactSizeIterator<Item = BodyHandle> {
        self.all.iter().map(|character| character.body)
    }

    /// Where a character is and what it stands on. This never waits.
    pub fn state(&self, character: BodyHandle) -> Result<CharacterState> {
        let character = &self.all[self.place(character)?];
        let Progress { velocity, footing, carried, .. } = character.progress;
        let ground = footing.map(|footing| Ground {
            collider: footing.owner.collider,
            point: footing.point.as_vec3(),
            normal: footing.normal.as_vec3(),
            velocity: carried.unwrap_or_default().as_vec3(),
        });
        Ok(CharacterState { position: character.feet(), velocity: velocity.as_vec3(), ground })
    }

    /// Sets the velocity at which a character walks over its ground, or steers in the air, until it is set again. What lies
    /// along its up is left out.
    pub fn walk(&mut self, character: BodyHandle, velocity: impl Into<Vec3>) -> Result<()> {
        let (place, velocity) = (self.place(character)?, velocity.into());
        limits::within("a character's walking velocity", velocity, limits::MAX_SPEED)?;
        self.all[place].walk = self.all[place].build.level(velocity.as_dvec3());
        Ok(())
    }

    /// Makes a character leave the ground at this speed in the next update. If it has none, nothing happens.
    pub fn jump(&mut self, character: BodyHandle, speed: f32) -> Result<()> {
        let place = self.place(character)?;
        limits::in_range("a character's jumping speed", speed, 0.0..=limits::MAX_SPEED)?;
        self.all[place].jump = speed.into();
        Ok(())
    }

    /// Puts a character's feet here at once, as if it had just been added. It goes on walking.
    pub fn set_position(&mut self, world: &mut World, character: BodyHandle, position: impl Into<Vec3>) -> Result<()> {
        let (place, position) = (self.place(character)?, position.into());
        self.all[place].check(world)?;
        world.set_position(character, position)?;
        self.all[place].progress = Progress::at(position.as_dvec3() + self.all[place].build.to_middle());
        self.all[place].aim(world)
    }

    /// Moves every character by one step, and gives its body the target and its surroundings the forces for the next
    /// [`World::step`]. Set the targets and velocities of platforms first.
    ///
    /// On a GPU this waits for the steps so far and reads the bodies back, as one [`World::query`] does.
    ///
    /// # Errors
    /// If a character's body has been removed or is no longer kinematic. Then none has moved.
    pub fn update(&mut self, world: &mut World) -> Result<()> {
        self.check(world)?;
        if self.all.is_empty() {
            return Ok(());
        }
        world.update_welds();
        let outcomes = self.advance(world, &world.prediction()?);
        self.apply(world, outcomes)
    }

    /// The same without a wait, against [`World::query_latest`]. Characters see the moving bodies that are
    /// [watched](World::watch), and stay where they are until the first copy of those arrives.
    ///
    /// # Errors
    /// Also if the world watches nothing.
    pub fn update_latest(&mut self, world: &mut World) -> Result<()> {
        self.check(world)?;
        world.update_welds();
        let Some(prediction) = world.prediction_latest()? else { return Ok(()) };
        let outcomes = self.advance(world, &prediction);
        self.apply(world, outcomes)
    }

    fn place(&self, character: BodyHandle) -> Result<usize> {
        let unknown = |_| Error::invalid("a character's handle", character, "one that is in this set of characters");
        self.all.binary_search_by_key(&character, |it| it.body).map_err(unknown)
    }

    fn check(&self, world: &World) -> Result<()> {
        self.all.iter().try_for_each(|character| character.check(world))
    }

    fn advance(&self, world: &World, prediction: &Prediction<'_>) -> Vec<Outcome> {
        let gravity = world.settings().gravity.as_dvec3();
        world.on_threads(|| crowd::advance(&self.all, prediction, gravity))
    }

    fn apply(&mut self, world: &mut World, outcomes: Vec<Outcome>) -> Result<()> {
        for (character, Outcome { progress, loads, hop }) in self.all.iter_mut().zip(outcomes) {
            if let Some(hop) = hop {
                world.set_position(character.body, in_world(character.feet().as_dvec3() + hop))?;
            }
            (character.progress, character.jump) = (progress, 0.0);
            character.aim(world)?;
            for load in loads {
                world.apply_force_at(load.body, load.force.as_vec3(), in_world(load.point))?;
            }
        }
        Ok(())
    }
}

impl Character {
    fn feet(&self) -> Vec3 {
        in_world(self.progress.middle - self.build.to_middle())
    }

    fn check(&self, world: &World) -> Result<()> {
        match world.kind(self.body)? {
            BodyKind::Kinematic => Ok(()),
            kind => Err(Error::invalid("a character's body", format!("{kind:?} ({})", self.body), "Kinematic")),
        }
    }

    fn aim(&self, world: &mut World) -> Result<()> {
        world.set_target(self.body, self.feet(), self.rotation)
    }

    /// Whether the world's filters let it touch a collider of this body.
    fn meets(&self, prediction: &Prediction<'_>, body: BodyHandle, layers: u32, mask: u32) -> bool {
        let ignored = prediction.view.model.is_ignored(self.body.slot, body.slot, &[]);
        layers & self.desc.mask != 0 && mask & self.desc.layers != 0 && !ignored
    }
}

/// The nearest point that a world accepts. A character that falls for good must not fail the update of the others.
fn in_world(point: DVec3) -> Vec3 {
    point.as_vec3().clamp(Vec3::splat(-limits::MAX_COORDINATE), Vec3::splat(limits::MAX_COORDINATE))
}

impl fmt::Debug for Characters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Characters").field("count", &self.all.len()).finish_non_exhaustive()
    }
}
