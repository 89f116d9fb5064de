//! Non-blocking reads of watched bodies, and poses for a renderer that draws from host memory.

use super::World;
use crate::state::Pose;
use crate::state::drawn::{self, BodyPose, Instance, ShapeKind};
use crate::{BodyHandle, Observation, Result, Watch, limits};
use glam::{DVec3, Quat};
use std::sync::Arc;

/// # Reading without waiting
impl World {
    /// Chooses the bodies that [`latest`](Self::latest) holds, from the next step on.
    pub fn watch(&mut self, mut watch: Watch) -> Result<()> {
        if let Watch::Bodies(bodies) = &mut watch {
            bodies.iter().try_for_each(|&body| self.registry.get(body).map(drop))?;
            bodies.sort_unstable();
            bodies.dedup();
        }
        (self.watch, self.watched) = (watch, None);
        self.trees.forget_latest();
        Ok(())
    }

    /// The newest finished copy of the watched bodies. This never waits.
    ///
    /// On a GPU it is a step or more behind, and `None` until the first copy arrives. On the CPU it is current.
    pub fn latest(&self) -> Option<Observation> {
        let bodies = || self.watched.clone().unwrap_or_else(|| self.watched_now());
        if self.watch == Watch::Nothing { None } else { self.engine.latest(bodies) }
    }

    pub(super) fn watched_now(&self) -> Arc<[BodyHandle]> {
        match &self.watch {
            Watch::Nothing => Arc::default(),
            Watch::Bodies(bodies) => bodies.iter().copied().filter(|&body| self.contains(body)).collect(),
            Watch::Everything => self.handles().collect(),
        }
    }

    pub(super) fn is_watched(&self, body: BodyHandle) -> bool {
        match &self.watch {
            Watch::Bodies(bodies) => bodies.binary_search(&body).is_ok(),
            watch => *watch == Watch::Everything,
        }
    }
}

/// # Drawing from the host's memory
impl World {
    /// Every body's pose, indexed by slot, after every step and edit so far. On a GPU this waits for the steps.
    pub fn poses(&mut self) -> Result<&[BodyPose]> {
        self.engine.wait()?;
        let steps = self.stats().steps;
        self.engine.read_previous(|motion| {
            drawn::publish(&self.registry.model, motion, (steps, &self.render_origin), &mut self.poses)
        })?;
        Ok(&self.poses)
    }

    /// Chooses the point from which [`poses`](Self::poses), the pose buffer and the [debug lines](Self::debug_lines) give
    /// positions. Keep it near the camera, so that an `f32` is precise enough to draw with.
    ///
    /// It moves no body and costs nothing, so it may change in every frame. The pose buffer follows at the next step or recording.
    #[doc(alias("floating_origin", "shift_origin", "camera_relative"))]
    pub fn set_render_origin(&mut self, origin: impl Into<DVec3>) -> Result<()> {
        let origin = Pose::new(origin.into(), Quat::IDENTITY);
        limits::within("the render origin", origin.position, limits::MAX_COORDINATE)?;
        self.render_origin = origin;
        Ok(())
    }

    /// See [`set_render_origin`](Self::set_render_origin). It starts at zero.
    pub fn render_origin(&self) -> DVec3 {
        self.render_origin.position_f64()
    }

    /// The colliders with one kind of shape, in no set order.
    pub fn instances(&self, kind: ShapeKind) -> &[Instance] {
        &self.registry.instances.lists[kind as usize].instances
    }
}
