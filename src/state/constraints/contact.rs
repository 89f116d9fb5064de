//! The contact manifold, and the constants of the contact solver.

use crate::state::Collider;
use crate::state::REPLACEMENT;
use crate::wgsl::{constants, record};
use glam::{Quat, Vec3, Vec4};

constants! {
    /// The gap of a manifold's unused points, m: open by more than any world is wide.
    NO_POINT: f32 = 1e9;
    /// A manifold's state is its flags, plus this times the sum of its colliders' revisions.
    REVISION_UNIT: u32 = 8;
    /// How fast slack is taken up, m/s. It moves positions only, so it leaves no speed behind. It shrinks with the root of
    /// the margin.
    DEPENETRATION_SPEED: f32 = 1.0;
    /// Slack goes at this share of that speed even where the bodies are wedged, and would be shoved to and fro for good.
    DEPENETRATION_DECAY: f32 = 0.02;
    /// A contact whose load gives its split masses more than this many times gravity has less leak in proportion, as 25
    /// layers of a wall do. The leak damps motion at about its own rate, and a taller stack sways more slowly.
    TALL_LOAD: f32 = 100.0;
    /// It keeps this much, which still damps the jitter of a pile.
    MIN_SOFTNESS: f32 = 0.02;
    /// A hit that is faster than this, m/s, has less leak in proportion. It would sink in, and be pushed back out.
    HARD_HIT: f32 = 50.0;
    /// The fastest that overlap is pushed out, m/s.
    MAX_PUSH_SPEED: f32 = 0.3;
    /// A point that opens faster than this, m/s, sheds its load, or a stack that lands springs back up.
    /// It must exceed the push, or a cube under one 1000 times its mass falls.
    RELEASE_SPEED: f32 = 0.35;
    /// How fast it sheds that load, s/m.
    RELEASE_RATE: f32 = 8.0;
    /// A contact has a *soft layer* of this many margins, which takes the spring out of a hit. The five constants below
    /// fade out through it, or a heavy body would sink through a light one. Jointed bodies have none: they would sink
    /// in until they are halted, which opens their joints.
    SOFT_DEPTH: f32 = 8.0;
    /// The fastest push there, m/s. The top of a stack rises at the sum of this over its contacts.
    SOFT_PUSH_SPEED: f32 = 0.15;
    /// A point there sheds its load as soon as it is predicted to open faster than this, m/s.
    SOFT_RELEASE_SPEED: f32 = 0.2;
    /// That speed grows by this share of the one that the point's impulse gives, since a heavy load's prediction jitters.
    RELEASE_JITTER: f32 = 0.02;
    /// The share of its impulse that a point there gives up in a substep while it is being crushed.
    CUSHION: f32 = 0.15;
    /// That begins at this closing speed, m/s, and is whole at twice that.
    CUSHION_SPEED: f32 = 1.0;
    /// Sweeps over one manifold's points in a pass. With one, a box that lands flat is kicked sideways.
    POINT_SWEEPS: u32 = 2;
    /// The most stiffness of a penalty contact's point, times its mobility and the square of the substep; and the most
    /// damping, times its mobility and the substep. The first and twice the second must stay well under 4 together.
    PENALTY_LIMIT: f32 = 2.0;
    PENALTY_DAMPING_LIMIT: f32 = 0.5;
    /// The deepest of its four points is at most this many times as deep as its force over its stiffness.
    PENALTY_PEAK: f32 = 1.5;
    /// Jacobi passes for restitution, after the substeps.
    RESTITUTION_PASSES: u32 = 4;
    /// The weight of an open point in the centre of friction. Counting them fully keeps piles from settling.
    OPEN_WEIGHT: f32 = 1e-4;
}

record! {
    /// Up to four contact points with one normal. Side `b` is the smaller collider.
    ///
    /// The normal, arms and offset stay as they were built, in world space: arms that follow the bodies make tall stacks
    /// buckle. Only the gaps follow. The CPU loads the fields four words at a time, so their order matters.
    Manifold {
        /// From `a` to `b`.
        normal: Vec3,
        margin: f32,
        /// From the centre of mass of `a` to that of `b`.
        offset: Vec3,
        /// Overlap that the solver does not see, m.
        hidden_depth: f32,
        /// Each point's arm from the centre of mass of `b`, and its gap now. Unused points come last, with `NO_POINT`.
        points: [Vec4; 4],
        /// The force on each point, N. Forces, unlike impulses, stay right when the substep changes.
        normal_forces: Vec4,
        /// The friction force on `b`.
        friction_force: Vec3,
        /// The friction torque about the normal.
        twist: f32,
        friction: f32,
        restitution: f32,
        body_a: u32,
        body_b: u32,
        a: u32,
        b: u32,
        /// Tells apart several manifolds of one pair, such as one for each triangle of a mesh.
        part: u32,
        /// Its flags and its colliders' revisions: see `REVISION_UNIT`.
        state: u32,
        /// How fast the surface of `b` slides against that of `a`, with both bodies still.
        surface: Vec3,
        /// The impulse along the normal in the whole of the last step that solved it, N·s.
        impulse: f32,
        /// The torque on `b` that resists rolling.
        rolling_torque: Vec3,
        /// The most that it can be for each newton of load, m.
        rolling_arm: f32,
        built_gaps: Vec4,
        built_rotation_a: Quat,
        built_rotation_b: Quat,
    }
}

/// A pair's place in the order of manifolds: by `b`, then by `a`.
pub fn pair_key(a: u32, b: u32) -> u64 {
    u64::from(b) << 32 | u64::from(a)
}

impl Manifold {
    pub fn key(&self) -> u64 {
        pair_key(self.a, self.b)
    }

    pub fn point_count(&self) -> usize {
        self.points.iter().filter(|point| point.w < NO_POINT).count()
    }

    pub fn least_gap(&self) -> f32 {
        self.points.iter().fold(NO_POINT, |least, point| least.min(point.w))
    }

    /// False once either collider was removed or replaced.
    pub fn is_current(&self, a: &Collider, b: &Collider) -> bool {
        self.state & !(REVISION_UNIT - 1) == Self::state_of(a, b) & !(REVISION_UNIT - 1)
    }

    /// Whether its colliders are still those that it was made for, however they have changed.
    pub fn is_of(&self, a: &Collider, b: &Collider) -> bool {
        (self.state ^ Self::state_of(a, b)) < REPLACEMENT * REVISION_UNIT
    }

    /// The state of a manifold whose beginning has not been logged.
    pub fn state_of(a: &Collider, b: &Collider) -> u32 {
        a.revision.wrapping_add(b.revision).wrapping_mul(REVISION_UNIT) | a.flags | b.flags
    }
}
