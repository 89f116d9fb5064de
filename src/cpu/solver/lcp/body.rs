//! A solver body in `f64`.

use crate::cpu::{Lists, Solver, Step, solver::finish::tumble, solver::prepare};
use crate::portable::{PortableQuat, rotation_by};
use crate::simd::{LANES, set_lane};
use crate::state::{Body, DYNAMIC, MAX_SPEED, MAX_SPIN, Motion, NONE, Spatial};
use bytemuck::Zeroable;
use glam::{DMat3, DQuat, DVec3, Quat, Vec3A};

/// A linear and an angular part.
pub type Pair = [DVec3; 2];

pub fn dot(a: Pair, b: Pair) -> f64 {
    a[0].dot(b[0]) + a[1].dot(b[1])
}

pub struct SolverBody {
    pub index: usize,
    body: Body,
    /// The orientation at the start of the step.
    rotation: Quat,
    force: Spatial,
    inverse_mass: DVec3,
    inverse_inertia: DMat3,
    /// The factors on the inverse mass and the inverse inertia.
    factors: [f64; 2],
    pub velocity: Pair,
    /// The displacement and summed rotation vector since the start of the step, and that rotation as a quaternion.
    pub moved: Pair,
    pub turn: DQuat,
}

impl SolverBody {
    pub fn new(step: Step<'_>, motion: &Motion, lists: Lists<'_>, index: usize) -> Self {
        let (body, rotation, velocity, force) = match lists.wake.slots[index] {
            NONE => (Body { axes: Quat::IDENTITY, ..Body::zeroed() }, Quat::IDENTITY, Spatial::ZERO, Spatial::ZERO),
            slot => prepare::solved(step, motion, lists, index, slot as usize),
        };
        Self {
            index,
            body,
            rotation,
            force,
            inverse_mass: (body.free_linear() * body.inverse_mass).as_dvec3(),
            inverse_inertia: inverse_inertia(&body, rotation),
            factors: [1.0; 2],
            velocity: [velocity.linear.as_dvec3(), velocity.angular.as_dvec3()],
            moved: [DVec3::ZERO; 2],
            turn: DQuat::IDENTITY,
        }
    }

    pub fn is_dynamic(&self) -> bool {
        self.body.kind == DYNAMIC && self.body.inverse_mass > 0.0
    }

    /// The velocity change that an impulse causes.
    pub fn response(&self, [linear, angular]: Pair) -> Pair {
        [self.inverse_mass * linear * self.factors[0], self.inverse_inertia * angular * self.factors[1]]
    }

    /// Makes the body respond as if its mass were 1 kg, with its inverse inertia further multiplied by `turning`.
    pub fn normalize_mass(&mut self, turning: f64) {
        if self.is_dynamic() {
            self.factors = [1.0, turning].map(|factor| factor / f64::from(self.body.inverse_mass));
        }
    }

    pub fn inverse_masses(&self) -> [[f64; 6]; 6] {
        std::array::from_fn(|i| {
            let mut unit = [DVec3::ZERO; 2];
            unit[i / 3][i % 3] = 1.0;
            bytemuck::cast(self.response(unit))
        })
    }

    pub fn apply_forces(&mut self, step: Step<'_>, time: f64) {
        self.velocity = self.free_velocity(step, time);
    }

    /// The velocity after `time` with no constraints. An unjointed body gets its gyroscopic term in the finish phase.
    pub fn free_velocity(&self, step: Step<'_>, time: f64) -> Pair {
        let (body, mut velocities) = (&self.body, self.velocity);
        if !self.is_dynamic() {
            return velocities;
        }
        if body.jointed != 0 && body.tumbles() && self.velocity[1] != DVec3::ZERO {
            let axes = self.turn.as_quat() * self.rotation * body.axes;
            let spin = axes.conjugate().rotate(Vec3A::from(self.velocity[1].as_vec3()));
            velocities[1] += axes.rotate(tumble(body, spin, time as f32).1 - spin).as_dvec3();
        }
        let [linear, angular] = self.response([self.force.linear.as_dvec3(), self.force.angular.as_dvec3()]);
        let gravity = (step.settings.gravity * body.gravity_scale * body.free_linear()).as_dvec3();
        let parts = [(linear + gravity, body.linear_damping, MAX_SPEED), (angular, body.angular_damping, MAX_SPIN)];
        for (velocity, (acceleration, damping, max)) in velocities.iter_mut().zip(parts) {
            let gain = (acceleration * time).clamp_length_max(max.into());
            *velocity = (*velocity + gain) / (1.0 + time * f64::from(damping));
        }
        velocities
    }

    pub fn displace(&mut self, [shift, turn]: Pair) {
        self.moved = [self.moved[0] + shift, self.moved[1] + turn];
        self.turn = (rotation_by(turn) * self.turn).normalize();
        if self.body.jointed != 0 {
            self.inverse_inertia = inverse_inertia(&self.body, self.turn.as_quat() * self.rotation);
        }
    }

    /// Returns the body to its pose at the start of the step.
    pub fn reset_pose(&mut self) {
        (self.moved, self.turn) = ([DVec3::ZERO; 2], DQuat::IDENTITY);
        self.inverse_inertia = inverse_inertia(&self.body, self.rotation);
    }

    pub fn store(&self, solver: &mut Solver) {
        let (batch, i) = (self.index / LANES, self.index % LANES);
        for part in 0..2 {
            set_lane(&mut solver.bodies.batches[batch].velocity[part], i, self.velocity[part].as_vec3());
            set_lane(&mut solver.bodies.batches[batch].moved[part], i, self.moved[part].as_vec3());
        }
        if let Some(rotations) = solver.bodies.rotations.get_mut(batch) {
            set_lane(&mut rotations.turn, i, self.turn.as_quat());
        }
    }
}

/// The world-space inverse inertia, made exactly symmetric because the solvers assume so.
fn inverse_inertia(body: &Body, rotation: Quat) -> DMat3 {
    let inverse = body.world_inverse_inertia(rotation).as_dmat3();
    (inverse + inverse.transpose()) * 0.5
}
