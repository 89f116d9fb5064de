//! The contact manifold, and the constants of the contact solver.

use crate::state::{Collider, Motion, REPLACEMENT};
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
    /// `Manifold::state` is those five flag bits and `REFINEMENT_BITS`, plus this times the sum of its colliders' revisions.
    REVISION_UNIT: u32 = 2048;
    /// In a step, points slide over a turning face by at most this times `√(K / I⁻¹)`, where `I` is the inertia of the
    /// face's body. Their `K` then grows by under a quarter, and the solve stays stable up to a third.
    MAX_SLIDE: f32 = 0.1;
    /// A contact's angular directions stop turning once a body's inverse inertia has changed, as they see it, by this
    /// over the sum of its principal moments. `K` has then changed by about a quarter. Only thin bodies get that far.
    MAX_INERTIA_CHANGE: f32 = 0.7;
    /// The speed at which hidden depth is removed, m/s, for a full margin; it scales with the margin's square root.
    /// Only positions change, so the bodies gain no velocity.
    DEPENETRATION_SPEED: f32 = 1.0;
    /// The most of its hidden depth that a link loses in a second. Its joints turn a shift into velocity, so at that
    /// speed its whole articulation would rebound.
    LINK_DEPENETRATION: f32 = 6.0;
    /// Depenetration takes a body to be at least so heavy that its contact's steady force would accelerate it at this
    /// rate, m/s². Something holds it against that force. So a light body that is wedged under a heavy one can lift it.
    HELD_ACCELERATION: f32 = 10.0;
    /// Hidden depth decays by at least this fraction of that speed, or wedged bodies would be shifted forever.
    DEPENETRATION_DECAY: f32 = 0.02;
    /// In a refined island it decays by at most this part of itself in a second, or a stack that has just become stiffer
    /// would shoot up. That speed keeps the second fraction of the usual one, so that the decay ends.
    REFINED_DECAY: f32 = 7.5;
    LEAST_DECAY: f32 = 0.02;
    /// A contact's softness falls in proportion once its load exceeds this many times the weight of its split masses,
    /// as under 17 layers of a wall. Softness damps motion near its own rate, and a taller stack sways more slowly:
    /// at full softness, `wall:100` still moves at 0.1 m/s after 10 s.
    TALL_LOAD: f32 = 70.0;
    /// The floor on that reduced softness, as a fraction per substep. It still damps the jitter of a pile.
    MIN_SOFTNESS: f32 = 0.017;
    /// The cap on the speed of position correction (Baumgarte), m/s, since the bodies keep that speed afterwards.
    MAX_PUSH_SPEED: f32 = 0.3;
    /// A contact restarts once it is about to open at this speed, m/s. A stack's top rises at the sum over its contacts.
    RESTART_SPEED: f32 = 0.05;
    /// That speed is extrapolated over this many more substeps, so that a sharp hit restarts before it rebounds.
    RESTART_LOOKAHEAD: f32 = 2.0;
    /// Between dynamic bodies that speed rises by `√(this · hidden depth / √lever arm)`, in SI units. A column that restarts
    /// over and over passes a hit on slowly, and sinks in. So a tall or small one takes the rest of the hit elastically.
    RESTART_RISE: f32 = 6.0;
    /// The fraction by which the steady impulse follows the impulse in a substep. A hit is over long before it has.
    /// But one that presses a refined contact in by over `MARGIN` lasts for hundreds of substeps. There each doubling halves it.
    STEADY_RATE: f32 = 0.005;
    /// That fraction while the bodies close ever faster, since the load is then more than the impulse.
    STEADY_RISE: f32 = 0.1;
    /// The speed over which one fraction gives way to the other, m/s. At a sharp switch, rounding would pick the fraction.
    STEADY_RAMP: f32 = 1e-4;
    /// A hit is compared with at most this many of its body's contacts, to bound the work. They are evenly spaced,
    /// and a prime keeps them from lining up on a grid of triangles.
    SAMPLED_LINKS: u32 = 31;
    /// A pair's manifolds claim this part of its cap on top of their loads, so that an unloaded one can take up a load.
    UNLOADED_CAP_SHARE: f32 = 0.015;
    /// The longest step of steepest descent over a manifold's points, in Jacobi steps. A longer one is mostly rounding.
    MAX_DESCENT: f32 = 2.0;
    /// The stability caps on a penalty contact's point, with no unit: `stiffness·h²/mass` and `damping·h/mass`. The
    /// first plus twice the second must stay well under 4.
    PENALTY_LIMIT: f32 = 2.0;
    PENALTY_DAMPING_LIMIT: f32 = 0.5;
    /// The peak ratio of a penalty manifold's deepest point to its force over its stiffness. Any more depth is hidden.
    PENALTY_PEAK: f32 = 1.5;
    /// Jacobi passes for restitution, after the substeps. Each returns a part of the energy that is left.
    RESTITUTION_PASSES: u32 = 4;
    /// A hit is plastic if its warm start, or all that it has taken, is over this many times the impulse that its two
    /// bodies alone would need. A rack of pool balls takes 9 times.
    MAX_BACKING: f32 = 12.0;
    /// A hit ends once the energy that is left would add under this fraction to its speed: far above rounding.
    MIN_BOUNCE_GAIN: f32 = 1e-4;
    /// The least rolling resistance between two dynamic bodies: that of steel on steel. With none, a plank on a ball
    /// rocks for ever, and keeps its pile awake.
    MIN_ROLLING_RESISTANCE: f32 = 0.002;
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
        /// The part of the normal forces that a lasting load accounts for, N. The rest is due to a hit.
        /// If negative, it is instead minus the energy that an unfinished bounce has yet to return, J.
        steady_force: f32,
        friction: f32,
        /// If negative, it is instead minus the cap on the pair's normal impulse in a step, N·s.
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
        /// The torque on `b` of twist and rolling friction, N·m.
        friction_torque: Vec3,
        /// The limit on the rolling friction torque per newton of normal force, m.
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

    pub fn is_capped(&self) -> bool {
        self.restitution < 0.0
    }

    /// Its part of the cap on its pair's normal force, N. The pair's manifolds share that by their last loads.
    pub fn max_force(&self, pair: &[Self], time_step: f32) -> f32 {
        let cap = -self.restitution / time_step;
        let claim = |it: &Self| {
            it.normal_forces.element_sum() + UNLOADED_CAP_SHARE * cap / pair.len() as f32 + crate::state::TINY
        };
        cap * (claim(self) / pair.iter().map(claim).sum::<f32>())
    }

    pub fn point_count(&self) -> usize {
        self.points.iter().filter(|point| point.w < NO_POINT).count()
    }

    pub fn least_gap(&self) -> f32 {
        self.points.iter().fold(NO_POINT, |least, point| least.min(point.w))
    }

    /// The speed at which the bodies' centres close along the normal, m/s.
    #[inline(always)]
    pub fn closing_speed(&self, motion: &Motion) -> f32 {
        let [a, b] = [self.body_a, self.body_b].map(|body| motion.velocities[body as usize].linear);
        self.normal.dot(a - b)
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
