//! The encodings of descriptions and events. The code that restores a description validates it, as it does a user's.

use super::codec::Unbounded;
use super::{Reader, Stored, Writer, stored};
use crate::lcp::{Method, Options};
use crate::*;
use glam::Vec3;

stored!(Settings { gravity, time_step, substeps, min_bounce_speed, sleep, solver, solver_options, penalty }
    without { max_substeps: Settings::default().max_substeps } check Settings::validate);
stored!(enum Method, "a solver" { 0 => Lemke, 1 => Dantzig, 2 => GaussSeidel, 3 => Jacobi, 4 => ConjugateGradient });
stored!(Options { iterations, tolerance, averaging });
stored!(Penalty { stiffness, damping, distance });
stored!(enum Watch, "a kind of watch" { 0 => Nothing, 1 => Bodies(bodies), 2 => Everything });

// The velocities are saved with the motion, and the bounds on substeps in a named section. Here and in colliders and joints,
// `enabled` is in the record's extension.
stored!(BodyDesc {
    kind, position, rotation, mass, gravity_scale, linear_damping, angular_damping, locked_axes, can_sleep, user_data,
    colliders, wheels,
} without { residual: Vec3::ZERO, linear_velocity: Vec3::ZERO, angular_velocity: Vec3::ZERO, min_substeps: 0, enabled: true });
stored!(enum BodyKind, "a kind of body" { 0 => Static, 1 => Kinematic, 2 => Dynamic });
stored!(enum Mass, "a source of mass" { 0 => FromDensity, 1 => Total(mass), 2 => Given(properties) });
stored!(MassProperties { mass, center, inertia });

/// Six flags, in the order of the bits: translation along X, Y and Z, and then rotation.
impl Stored for LockedAxes {
    fn put(&self, writer: &mut Writer) {
        writer.put(&[0, 1, 2, 3, 4, 5].map(|bit| self.contains(Self(1 << bit))));
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(Self((0..).zip(reader.get::<[bool; 6]>()?).map(|(bit, locked)| u8::from(locked) << bit).sum()))
    }
}

stored! { ColliderDesc {
    shape, position, rotation, density, material, surface_velocity, layers, mask, sensor, contact_events, user_data,
} without { enabled: true, hit_events: None, one_way: None, max_impulse: None, volume: None } }
stored!(ForceVolume {
    density,
    flow,
    drag,
    damping,
    gravity,
    pull,
    pull_center,
    pull_rotation,
    pull_half_extents,
    pull_distance,
    overrides,
    priority
});

/// The bit of a stored restitution priority which says that the material's id follows.
const HAS_MATERIAL_ID: u8 = 1 << 7;

impl Stored for Material {
    fn put(&self, writer: &mut Writer) {
        writer.put(&[self.friction, self.restitution, self.rolling_resistance]);
        writer.put(&[self.friction_combine, self.restitution_combine]);
        writer
            .put(&[self.friction_priority, self.restitution_priority | if self.id == 0 { 0 } else { HAS_MATERIAL_ID }]);
        if self.id != 0 {
            writer.version = 2;
            writer.put(&self.id);
        }
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        let [friction, restitution, rolling_resistance] = reader.get()?;
        let ([friction_combine, restitution_combine], [friction_priority, last]) = reader.get()?;
        let has_id = last >= HAS_MATERIAL_ID && reader.version >= 2;
        let (restitution_priority, id) = if has_id { (last - HAS_MATERIAL_ID, reader.get()?) } else { (last, 0) };
        let read = Self {
            friction,
            restitution,
            rolling_resistance,
            friction_combine,
            restitution_combine,
            friction_priority,
            restitution_priority,
            id,
        };
        read.validate().map(|()| read)
    }
}

stored!(enum Combine, "a combine rule" { 0 => GeometricMean, 1 => Average, 2 => Min, 3 => Multiply, 4 => Max });

stored! { WheelDesc {
    position, rotation, radius, inertia, rest_length, stiffness, damping, steering, drive_torque, top_speed,
    brake_torque, handbrake_torque, tyre, mask,
} }
stored!(Tyre { grip, combine, curve, rolling_resistance });
stored!(Controls { throttle, steering, brake, handbrake } check Controls::validate);

stored!(JointDesc {
    frames, limits, motors, distance_axes, cone_counts_twist, break_force as Unbounded, break_torque as Unbounded,
    collide, user_data,
} without { is_local: true, enabled: true } check check_joint);
stored!(JointFrame { position, rotation });
stored!(Limit { min as Unbounded, max as Unbounded, spring });
stored!(Motor { position, velocity, spring, max_force as Unbounded });
stored!(Spring { stiffness as Unbounded, damping as Unbounded, per_mass });

/// Validates a stored joint. An anchor converted from world space may be further from its body than a local one may.
fn check_joint(desc: &JointDesc) -> Result<()> {
    for frame in desc.frames {
        limits::within("a joint's anchor", frame.position, super::FAR)?;
        super::is_unit("the rotation of a joint's frame", frame.rotation)?;
    }
    desc.clone().local(Vec3::ZERO, Vec3::ZERO).validate()
}

stored!(Events { contacts, sensors, breaks, faults } without { hits: Vec::new(), moves: Vec::new() });
stored!(ContactEvent { step, began, colliders, point, normal, impulse });
stored!(SensorEvent { step, entered, sensor, visitor });
stored!(BreakEvent { step, joint, bodies, user_data, force, torque });
stored!(FaultEvent { step, body, user_data, cause });
stored!(enum Fault, "a fault" { 0 => NotFinite, 1 => OutOfRange });

/// The bit of a stored collider index which says that the collider's id differs from it, and follows.
const HAS_ID: u32 = 1 << 31;

impl Stored for ColliderRef {
    fn put(&self, writer: &mut Writer) {
        let Self { body, index, body_data, collider_data, id } = *self;
        writer.put(&body);
        if id == index && index < HAS_ID {
            writer.put(&index);
        } else {
            writer.version = 2;
            writer.put(&[index | HAS_ID, id]);
        }
        writer.put(&[body_data, collider_data]);
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        let (body, index): (_, u32) = reader.get()?;
        let (index, id) =
            if index >= HAS_ID && reader.version >= 2 { (index - HAS_ID, reader.get()?) } else { (index, index) };
        let [body_data, collider_data] = reader.get()?;
        Ok(Self { body, index, body_data, collider_data, id })
    }
}
