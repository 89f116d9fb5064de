//! The contact manifold, and the constants of the contact solver.

use crate::state::{Collider, REPLACEMENT};
use crate::wgsl::{constants, record};
use glam::{Quat, Vec3, Vec4};

constants! {
    /// The gap that marks a manifold's unused points, m. It is wider than any world, so they never touch.
    NO_POINT: f32 = 1e9;
    /// The flags of a manifold that lead to events: those of its colliders, and `BEGIN_REPORTED`.
    EVENT_FLAGS: u32 = 7;
    /// Manifold flags: its normal is that of a turning face of this side. They last from the narrow phase to the solve.
    TURNS_WITH_A: u32 = 8;
    TURNS_WITH_B: u32 = 16;
    TURNS: u32 = TURNS_WITH_A | TURNS_WITH_B;
    /// `Manifold::state` is those five flag bits, plus this times the sum of its colliders' revisions.
    REVISION_UNIT: u32 = 32;
    /// In a step, points slide over a turning face by at most this times `√(K / I⁻¹)`, where `I` is the inertia of the
    /// face's body. Their `K` then grows by under a quarter, and the solve stays stable up to a third.
    MAX_SLIDE: f32 = 0.1;
    /// A contact's angular directions stop turning once a body's inverse inertia has changed, as they see it, by this
    /// over the sum of its principal moments. `K` has then changed by about a quarter. Only thin bodies get that far.
    MAX_INERTIA_CHANGE: f32 = 0.7;
    /// The speed at which hidden depth is removed, m/s, for a full margin; it scales with the margin's square root.
    /// Only positions change, so the bodies gain no velocity.
    DEPENETRATION_SPEED: f32 = 1.0;
    /// Hidden depth decays by at least this fraction of that speed, or wedged bodies would be shifted forever.
    DEPENETRATION_DECAY: f32 = 0.02;
    /// A contact's softness falls in proportion once its load exceeds this many times the weight of its split masses,
    /// as under 25 layers of a wall. Softness damps motion near its own rate, and a taller stack sways more slowly.
    TALL_LOAD: f32 = 100.0;
    /// The floor on that reduced softness, as a fraction per substep. It still damps the jitter of a pile.
    MIN_SOFTNESS: f32 = 0.02;
    /// Above this impact speed, m/s, softness falls in proportion. Otherwise the body sinks in and is pushed back out.
    HARD_HIT: f32 = 50.0;
    /// The cap on the speed of position correction (Baumgarte), m/s, since the bodies keep that speed afterwards.
    MAX_PUSH_SPEED: f32 = 0.3;
    /// A point that separates faster than this, m/s, releases its impulse, or a stack that lands springs back up. It
    /// must exceed `MAX_PUSH_SPEED`, or a cube fails to carry one of 1000 times its mass.
    RELEASE_SPEED: f32 = 0.35;
    /// The fraction of its impulse that such a point releases per substep, for each m/s over `RELEASE_SPEED`.
    RELEASE_RATE: f32 = 8.0;
    /// The depth of a contact's *soft layer*, in margins. The layer absorbs impacts with the five constants below,
    /// which fade out with depth, or a heavy body would sink through a light one. Jointed bodies have no soft layer:
    /// they would sink in until CCD stops them, which pulls their joints apart.
    SOFT_DEPTH: f32 = 8.0;
    /// `MAX_PUSH_SPEED` in the soft layer, m/s. It is low, as a stack's top rises at the sum over its contacts.
    SOFT_PUSH_SPEED: f32 = 0.15;
    /// `RELEASE_SPEED` in the soft layer, m/s. It applies to the predicted velocity, as the true one is a substep late.
    SOFT_RELEASE_SPEED: f32 = 0.2;
    /// That threshold rises by this fraction of the speed that the point's impulse gives, since heavy loads jitter.
    RELEASE_JITTER: f32 = 0.02;
    /// The fraction of its impulse that a fast-closing point in the soft layer gives up per substep, to damp rebounds.
    CUSHION: f32 = 0.15;
    /// The closing speed at which `CUSHION` starts, m/s. It reaches full strength at twice this.
    CUSHION_SPEED: f32 = 1.0;
    /// Gauss-Seidel sweeps over a manifold's points in each pass. With one, a box that lands flat is kicked sideways.
    POINT_SWEEPS: u32 = 2;
    /// The stability caps on a penalty contact's point, with no unit: `stiffness·h²/mass` and `damping·h/mass`. The
    /// first plus twice the second must stay well under 4.
    PENALTY_LIMIT: f32 = 2.0;
    PENALTY_DAMPING_LIMIT: f32 = 0.5;
    /// The peak ratio of a penalty manifold's deepest point to its force over its stiffness. Any more depth is hidden.
    PENALTY_PEAK: f32 = 1.5;
    /// Jacobi passes for restitution, after the substeps. Each carries an impact one contact further.
    RESTITUTION_PASSES: u32 = 4;
    /// The weight of a speculative point in the centre of friction, against 1. Full weight keeps piles from settling.
    OPEN_WEIGHT: f32 = 1e-4;
}

record! {
    /// Up to four contact points with one normal. Side `b` is the smaller collider.
    ///
    /// While it is kept, the normal, arms and offset stay fixed in world space, as arms that follow the bodies make
    /// tall stacks buckle. Only the gaps are updated. The CPU loads the fields four words at a time, so their order
    /// matters.
    Manifold {
        /// The unit normal, pointing from `a` to `b`.
        normal: Vec3,
        margin: f32,
        /// From the centre of mass of `a` to that of `b`.
        offset: Vec3,
        /// The penetration that is hidden from the solver, m. Depenetration removes it.
        hidden_depth: f32,
        /// Each point's arm from `b`'s centre of mass, and its gap, m. Unused points come last, with `NO_POINT`.
        points: [Vec4; 4],
        /// The normal force at each point, N. Cached forces, unlike impulses, stay valid when the substep changes.
        normal_forces: Vec4,
        /// The friction force on `b`, N.
        friction_force: Vec3,
        /// The friction torque about the normal, N·m.
        twist: f32,
        friction: f32,
        restitution: f32,
        body_a: u32,
        body_b: u32,
        a: u32,
        b: u32,
        /// Tells apart several manifolds of one pair, such as one for each triangle of a mesh.
        part: u32,
        /// The flags, and the colliders' revisions: see `REVISION_UNIT`.
        state: u32,
        /// The surface (conveyor) velocity of `b` relative to `a`, m/s.
        surface: Vec3,
        /// The total normal impulse of the last step that solved this manifold, N·s.
        impulse: f32,
        /// The rolling friction torque on `b`, N·m.
        rolling_torque: Vec3,
        /// The limit on `rolling_torque` per newton of normal force, m.
        rolling_arm: f32,
        built_gaps: Vec4,
        built_rotation_a: Quat,
        built_rotation_b: Quat,
    }
}

/// The sort key of a pair's manifolds: by `b`, then by `a`.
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

    /// Whether neither collider has been changed, removed or replaced since the manifold was built.
    pub fn is_current(&self, a: &Collider, b: &Collider) -> bool {
        self.state & !(REVISION_UNIT - 1) == Self::state_of(a, b) & !(REVISION_UNIT - 1)
    }

    /// Whether neither collider has been removed or replaced. They may have been edited.
    pub fn is_of(&self, a: &Collider, b: &Collider) -> bool {
        (self.state ^ Self::state_of(a, b)) < REPLACEMENT * REVISION_UNIT
    }

    /// The `state` of a new manifold, whose begin event has not been reported yet.
    pub fn state_of(a: &Collider, b: &Collider) -> u32 {
        a.revision.wrapping_add(b.revision).wrapping_mul(REVISION_UNIT) | a.flags | b.flags
    }
}
