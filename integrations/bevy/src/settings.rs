//! Gravity, substeps and the physics clock.

use crate::PhysicsWorld;
use bevy::prelude::*;
use tumble3d::Settings;

/// The acceleration of gravity, m/s².
#[derive(Resource, Reflect, Debug, Clone, Copy, PartialEq)]
#[reflect(Resource, Default)]
pub struct Gravity(pub Vec3);

impl Gravity {
    /// No gravity.
    pub const ZERO: Self = Self(Vec3::ZERO);
}

impl Default for Gravity {
    fn default() -> Self {
        Self(Settings::default().gravity)
    }
}

/// An ordinary island's substeps in a step: see [`Settings::substeps`].
#[derive(Resource, Reflect, Debug, Clone, Copy, PartialEq, Eq)]
#[reflect(Resource, Default)]
pub struct SubstepCount(pub u32);

impl Default for SubstepCount {
    fn default() -> Self {
        Self(Settings::default().substeps)
    }
}

/// The context of `Time<Physics>`, the simulated time. [`PhysicsTime`] pauses it or changes its speed.
#[derive(Reflect, Debug, Clone, Copy, PartialEq)]
pub struct Physics {
    is_paused: bool,
    relative_speed: f32,
}

impl Default for Physics {
    fn default() -> Self {
        Self { is_paused: false, relative_speed: 1.0 }
    }
}

/// Controls `Time<Physics>`.
pub trait PhysicsTime {
    /// Stops stepping. Edits still reach the engine.
    fn pause(&mut self);
    /// Resumes stepping.
    fn unpause(&mut self);
    /// Whether stepping has been stopped.
    fn is_paused(&self) -> bool;
    /// Multiplies the length of each step, as for slow motion. Zero pauses.
    fn set_relative_speed(&mut self, speed: f32);
    /// That factor.
    fn relative_speed(&self) -> f32;
}

impl PhysicsTime for Time<Physics> {
    fn pause(&mut self) {
        self.context_mut().is_paused = true;
    }

    fn unpause(&mut self) {
        self.context_mut().is_paused = false;
    }

    fn is_paused(&self) -> bool {
        self.context().is_paused || self.relative_speed() == 0.0
    }

    fn set_relative_speed(&mut self, speed: f32) {
        self.context_mut().relative_speed = speed;
    }

    fn relative_speed(&self) -> f32 {
        self.context().relative_speed
    }
}

pub(crate) fn send(
    mut physics: ResMut<PhysicsWorld>,
    gravity: Res<Gravity>,
    substeps: Res<SubstepCount>,
    (time, fixed): (Res<Time<Physics>>, Res<Time<Fixed>>),
    mut sent_step: Local<u32>,
) {
    let mut change = |name: &str, edit: &dyn Fn(Settings) -> Settings| {
        let settings = edit(physics.settings());
        _ = physics.set_settings(settings).inspect_err(|error| error!("{name}: {error}"));
    };
    if gravity.is_changed() {
        change("Gravity", &|settings| settings.gravity(gravity.0));
    }
    if substeps.is_changed() {
        change("SubstepCount", &|settings| settings.substeps(substeps.0));
    }
    let step = fixed.delta_secs() * time.relative_speed();
    if !time.is_paused() && std::mem::replace(&mut *sent_step, step.to_bits()) != step.to_bits() {
        change("Time<Physics>", &|settings| settings.time_step(step));
    }
}
