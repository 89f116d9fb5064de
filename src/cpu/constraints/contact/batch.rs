//! The contact constraints, eight to a SIMD batch. They live for one step.
//!
//! A constraint works in its contact frame: the normal `n`, two tangents, and the centre of its points. There the two
//! bodies reduce to six relative velocities. These, and the impulses along them, form two groups of three:
//!
//! - The *normal part*: along `n`, and about each tangent. Point `i` separates at `normal_part · (1, lever₁, lever₂)`.
//! - The *tangent part*: along each tangent, and about `n`. Sliding and twist friction act on these.

use super::{restitution::Hit, turning::Turning};
use crate::cpu::solver::bodies::{BodyImpulses, apply_at, gather_rows};
use crate::simd::{LANES, Row, Wide, Wide3, dot4, get_all};
use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use rayon::prelude::*;

/// Contact batches per parallel task: a few microseconds of work.
pub const CONSTRAINT_GRAIN: usize = 16;

/// The index of entry (i, j) in a symmetric 4 x 4 matrix that is packed into ten values.
pub const ENTRY: [[usize; 4]; 4] = [[0, 1, 2, 3], [1, 4, 5, 6], [2, 5, 7, 8], [3, 6, 8, 9]];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Frame {
    pub bodies: [[u32; LANES]; 2],
    pub normal: [Row; 3],
    pub tangent: [Row; 3],
    /// From each body's centre of mass to the centre of the points.
    pub arms: [[Row; 3]; 2],
    pub levers: [[Row; 4]; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ContactBatch {
    pub frame: Frame,
    /// The points' inverse effective mass matrix `K`, packed by `ENTRY`. A dropped or unused point has zeros.
    pub coupling: [Row; 10],
    pub gaps: [Row; 4],
    pub impulses: [Row; 4],
    /// The true normal part of the relative velocity, as opposed to the predicted one.
    pub normal_part: [Row; 3],
    /// The change of the tangent part of the velocity per unit of each impulse in the normal part.
    pub normal_to_tangent: [[Row; 3]; 3],
    /// The tangents' 2 x 2 effective mass (entries 11, 12 and 22), and then one mass for both that cannot overshoot.
    pub slide_mass: [Row; 4],
    /// The change of the twist velocity per unit impulse along each tangent, and the twist's effective mass.
    pub twist_terms: [Row; 3],
    pub twist_arms: [Row; 4],
    /// The softness (CFM). Penalty contact has none, and reuses the field: see `Self::penalty_damping`.
    pub softness: Row,
    /// The part of the impulses that a lasting load accounts for.
    pub steady: Row,
    /// The manifold's hidden depth, and what restarts have added to it, m.
    pub hidden_depth: Row,
    /// The square of the rise of the restart speed, per metre of hidden depth. See `RESTART_RISE`.
    pub rise: Row,
    /// The inverse effective mass along the normal, at the centre of the points.
    pub mobility: Row,
    pub friction: Row,
    /// The friction impulses, in the order of the tangent part.
    pub friction_impulse: [Row; 3],
    /// The total normal impulse of the step so far.
    pub impulse: Row,
    /// Whether any lane has rolling friction or a surface velocity. If not, both are skipped.
    pub has_extras: u32,
    /// Whether any lane's frame turns. If not, `Extras::turning` is stale.
    pub turns: u32,
    /// Whether any lane has a cap. If not, `Extras::max_impulse` is stale.
    pub has_cap: u32,
    spare: [u32; LANES - 3],
}

impl ContactBatch {
    /// The normal and tangent parts of the relative velocity, from the bodies' velocities.
    #[inline(always)]
    pub fn relative<S: Simd>(&self, simd: S, turning: &Turning, velocities: &[Row]) -> [Wide3<S>; 2] {
        if self.turns == 0 {
            return self.frame.relative(simd, velocities);
        }
        let turned = turning.now(simd, &self.frame);
        turned.relative(turned.seen(self.frame.gather(simd, velocities)))
    }

    /// Converts impulses in the contact frame into a linear and an angular impulse on each body.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, turning: &Turning, parts: [Wide3<S>; 2], out: &mut BodyImpulses) {
        if self.turns != 0 {
            return turning.now(simd, &self.frame).apply(simd, parts, out);
        }
        self.frame.apply(simd, parts, out);
    }

    /// `xᵀ·K·y`, for two sets of impulses at the points.
    #[inline(always)]
    pub fn coupled<S: Simd>(&self, simd: S, x: [Wide<S>; 4], y: [Wide<S>; 4]) -> Wide<S> {
        let (k, mut changes) = (get_all(simd, &self.coupling), y);
        for (change, [a, b, c, d]) in changes.iter_mut().zip(ENTRY) {
            *change = dot4([k[a], k[b], k[c], k[d]], y);
        }
        dot4(x, changes)
    }

    /// With penalty contact, the manifold's damping coefficient, N·s/m. It shares its memory with `softness`.
    #[inline(always)]
    pub fn penalty_damping(&self) -> &Row {
        &self.softness
    }

    pub fn penalty_damping_mut(&mut self) -> &mut Row {
        &mut self.softness
    }
}

/// The data that few batches need. It is stored apart, since the passes are bound by memory bandwidth.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Extras {
    /// Used only in a world with restitution.
    pub hit: Hit,
    /// The surface (conveyor) velocity along each tangent.
    pub surface: [Row; 2],
    pub rolling: RollingFriction,
    pub turning: Turning,
    /// With penalty contact, this manifold's part of its pair's stiffness.
    pub stiffness: Row,
    /// The cap on the normal impulse in a substep.
    pub max_impulse: Row,
}

/// Rolling friction, which resists the relative rotation about the two tangents.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RollingFriction {
    pub arm: Row,
    /// The change of each of those two angular velocities per unit impulse in the normal part.
    pub coupling: [[Row; 3]; 2],
    pub mass: Row,
    pub impulse: [Row; 2],
}

/// The batches of one parallel task.
pub struct Task<'a> {
    batches: &'a mut [ContactBatch],
    extras: &'a mut [Extras],
    out: &'a mut [BodyImpulses],
}

impl<'a> Task<'a> {
    /// Splits the batches into tasks. `extras` may be empty.
    pub fn all(
        batches: &'a mut [ContactBatch],
        extras: &'a mut [Extras],
        out: &'a mut [BodyImpulses],
    ) -> impl IndexedParallelIterator<Item = Self> {
        let none = (0..if extras.is_empty() { batches.len() } else { 0 }).into_par_iter().map(|_| Default::default());
        let extras = extras.par_chunks_mut(CONSTRAINT_GRAIN).chain(none);
        let tasks = batches.par_chunks_mut(CONSTRAINT_GRAIN).zip(extras).zip(out.par_chunks_mut(CONSTRAINT_GRAIN));
        tasks.map(|((batches, extras), out)| Self { batches, extras, out })
    }

    pub fn len(&self) -> usize {
        self.batches.len()
    }

    /// Batch `i`, with its extras and its output. `spare` stands in if the world has no extras.
    #[inline(always)]
    pub fn get<'b>(
        &'b mut self,
        i: usize,
        spare: &'b mut Extras,
    ) -> (&'b mut ContactBatch, &'b mut Extras, &'b mut BodyImpulses) {
        (&mut self.batches[i], self.extras.get_mut(i).unwrap_or(spare), &mut self.out[i])
    }
}

/// A contact frame loaded into SIMD registers.
#[derive(Clone, Copy)]
pub struct Axes<S: Simd> {
    pub normal: Wide3<S>,
    pub tangents: [Wide3<S>; 2],
    pub arms: [Wide3<S>; 2],
}

impl<S: Simd> Axes<S> {
    /// The linear and angular velocity of `b` relative to `a`, at the centre of the points.
    #[inline(always)]
    pub fn at_centre(&self, [a, b]: [[Wide3<S>; 2]; 2]) -> (Wide3<S>, Wide3<S>) {
        (b[0].add_cross(b[1], self.arms[1]) - a[0].add_cross(a[1], self.arms[0]), b[1] - a[1])
    }

    /// The normal part and the tangent part of a relative velocity.
    #[inline(always)]
    pub fn parts(&self, linear: Wide3<S>, angular: Wide3<S>) -> [Wide3<S>; 2] {
        let Self { normal, tangents: [t1, t2], .. } = *self;
        [
            Wide3::new(linear.dot(normal), angular.dot(t1), angular.dot(t2)),
            Wide3::new(linear.dot(t1), linear.dot(t2), angular.dot(normal)),
        ]
    }

    /// The linear and the angular impulse on `b`, at the centre of the points.
    #[inline(always)]
    pub fn impulses(&self, [normal_part, tangent_part]: [Wide3<S>; 2]) -> (Wide3<S>, Wide3<S>) {
        let Self { normal, tangents: [t1, t2], .. } = *self;
        (
            (normal * normal_part.x).add_scaled(t1, tangent_part.x).add_scaled(t2, tangent_part.y),
            (t1 * normal_part.y).add_scaled(t2, normal_part.z).add_scaled(normal, tangent_part.z),
        )
    }
}

impl Frame {
    #[inline(always)]
    pub fn axes<S: Simd>(&self, simd: S) -> Axes<S> {
        let (normal, tangent) = (Wide3::get(simd, &self.normal), Wide3::get(simd, &self.tangent));
        let arms = [Wide3::get(simd, &self.arms[0]), Wide3::get(simd, &self.arms[1])];
        Axes { normal, tangents: [tangent, normal.cross(tangent)], arms }
    }

    /// As `ContactBatch::relative`, for a frame that does not turn.
    #[inline(always)]
    pub fn relative<S: Simd>(&self, simd: S, velocities: &[Row]) -> [Wide3<S>; 2] {
        let (bodies, axes) = (self.gather(simd, velocities), self.axes(simd));
        let (linear, angular) = axes.at_centre(bodies);
        axes.parts(linear, angular)
    }

    /// As `ContactBatch::apply`, for a frame that does not turn.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, parts: [Wide3<S>; 2], out: &mut BodyImpulses) {
        let axes = self.axes(simd);
        let (linear, angular) = axes.impulses(parts);
        apply_at(simd, axes.arms, linear, angular, out);
    }

    /// Each side's linear and angular velocity.
    #[inline(always)]
    pub fn gather<S: Simd>(&self, simd: S, velocities: &[Row]) -> [[Wide3<S>; 2]; 2] {
        let mut bodies = [[Wide3::zero(simd); 2]; 2];
        // One check for all lanes, since 16 would be a twentieth of a pass.
        assert!((self.bodies.as_flattened().iter().fold(0, |most, &body| most.max(body)) as usize) < velocities.len());
        for (body, indices) in bodies.iter_mut().zip(&self.bodies) {
            // SAFETY: `gather_rows` asks only for row zero and for these indices, and the largest is in range.
            let [linear, angular] = gather_rows(simd, indices, |body| unsafe { velocities.get_unchecked(body) });
            *body = [Wide3::split(linear).0, Wide3::split(angular).0];
        }
        bodies
    }

    /// Each point's separating velocity.
    #[inline(always)]
    pub fn rates<S: Simd>(&self, simd: S, normal_part: Wide3<S>) -> [Wide<S>; 4] {
        let (first, second) = (get_all(simd, &self.levers[0]), get_all(simd, &self.levers[1]));
        let mut rates = [normal_part.x; 4];
        for i in 0..4 {
            rates[i] = first[i].mul_add(normal_part.y, second[i].mul_add(normal_part.z, normal_part.x));
        }
        rates
    }

    /// Sums the points' impulses into an impulse in the normal part.
    #[inline(always)]
    pub fn total<S: Simd>(&self, simd: S, impulses: [Wide<S>; 4]) -> Wide3<S> {
        let (first, second) = (get_all(simd, &self.levers[0]), get_all(simd, &self.levers[1]));
        let mut total = Wide3::new(impulses[0], impulses[0] * first[0], impulses[0] * second[0]);
        for i in 1..4 {
            let own = impulses[i];
            total = Wide3::new(total.x + own, own.mul_add(first[i], total.y), own.mul_add(second[i], total.z));
        }
        total
    }
}
