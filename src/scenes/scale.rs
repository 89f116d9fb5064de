//! Scales a scene to another size.

use super::{Scene, SceneJoint};
use crate::character::CharacterDesc;
use crate::state::geometry::identity;
use crate::{
    BodyDesc, Error, Heightfield, JointAxis, Mass, MassProperties, Result, Shape, Spring, TriangleMesh, WheelDesc,
};
use std::collections::HashMap;

impl Scene {
    /// A copy of the scene with every length multiplied by `factor`, in shapes, positions and linear velocities.
    ///
    /// Densities and angular velocities stay, so masses scale with its cube. Shared shapes stay shared. Gravity is the
    /// world's, so a smaller scene plays out faster. Joint and wheel forces keep their ratio to the weight, and their
    /// springs sag by the same fraction of their length.
    ///
    /// ```
    /// # fn main() -> tumble3d::Result<()> {
    /// let gravel = tumble3d::scenes::Scene::named("terrain:100")?.scaled(0.2)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If `factor` is not positive and finite, or if it takes a value out of the engine's range.
    pub fn scaled(&self, factor: f32) -> Result<Self> {
        if !(factor > 0.0 && factor.is_finite()) {
            return Err(Error::invalid("the scale", format!("{factor:?}"), "positive and finite"));
        }
        let mut scaler = Scaler { factor, shared: HashMap::new() };
        let bodies = self.bodies.iter().map(|body| scaler.body(body.clone())).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            joints: self.joints.iter().map(|joint| scaler.joint(joint.clone(), &bodies)).collect::<Result<_>>()?,
            bodies,
            rigs: self.rigs.iter().map(|rig| rig.scaled(factor)).collect::<Result<_>>()?,
            driven: self.driven.clone(),
            characters: self.characters.iter().map(|desc| scaler.character(desc.clone())).collect::<Result<_>>()?,
        })
    }
}

struct Scaler {
    factor: f32,
    /// The scaled shapes, keyed by the addresses of the originals' data.
    shared: HashMap<[usize; 2], Shape>,
}

impl Scaler {
    fn body(&mut self, mut body: BodyDesc) -> Result<BodyDesc> {
        let factor = self.factor;
        body.position *= factor;
        body.linear_velocity *= factor;
        match &mut body.mass {
            Mass::FromDensity => {}
            Mass::Total(mass) => *mass *= factor.powi(3),
            Mass::Given(MassProperties { mass, center, inertia }) => {
                (*mass, *center, *inertia) = (*mass * factor.powi(3), *center * factor, *inertia * factor.powi(5));
            }
        }
        for collider in &mut body.colliders {
            collider.shape = self.shape(&collider.shape)?;
            collider.position *= factor;
            collider.surface_velocity *= factor;
            collider.contact_events = collider.contact_events.map(|impulse| impulse * factor.powi(4));
            collider.max_impulse = collider.max_impulse.map(|impulse| impulse * factor.powi(4));
            collider.hit_events = collider.hit_events.map(|speed| speed * factor);
            if let Some(it) = &mut collider.volume {
                [&mut it.flow, &mut it.gravity, &mut it.pull_center, &mut it.pull_half_extents]
                    .into_iter()
                    .for_each(|part| *part *= factor);
                (it.pull, it.pull_distance) = (it.pull * factor, it.pull_distance * factor);
            }
        }
        body.wheels.iter_mut().for_each(|wheel| self.wheel(wheel));
        // Validate a copy, as validation may change the last bits of a rotation.
        body.clone().validate()?;
        Ok(body)
    }

    fn wheel(&self, wheel: &mut WheelDesc) {
        let WheelDesc { radius, rest_length, top_speed, drive_torque, brake_torque, handbrake_torque, .. } = wheel;
        [radius, rest_length, top_speed].into_iter().for_each(|length| *length *= self.factor);
        [drive_torque, brake_torque, handbrake_torque].into_iter().for_each(|torque| *torque *= self.factor.powi(4));
        wheel.position *= self.factor;
        wheel.inertia *= self.factor.powi(5);
        Spring { stiffness: wheel.stiffness, damping: wheel.damping, .. } =
            self.spring(Spring::new(wheel.stiffness, wheel.damping), self.factor.powi(3));
    }

    fn joint(&self, mut joint: SceneJoint, bodies: &[BodyDesc]) -> Result<SceneJoint> {
        let (desc, factor) = (&mut joint.desc, self.factor);
        desc.frames.iter_mut().for_each(|frame| frame.position *= factor);
        desc.break_force *= factor.powi(3);
        desc.break_torque *= factor.powi(4);
        for (axis, (limit, motor)) in desc.limits.iter_mut().zip(&mut desc.motors).enumerate() {
            let is_length = axis <= JointAxis::Distance as usize;
            let (unit, force) = if is_length { (factor, factor.powi(3)) } else { (1.0, factor.powi(4)) };
            let inertia = if is_length { factor.powi(3) } else { factor.powi(5) };
            if let Some(limit) = limit {
                (limit.min, limit.max) = (limit.min * unit, limit.max * unit);
                limit.spring = self.spring(limit.spring, inertia);
            }
            if let Some(motor) = motor {
                (motor.position, motor.velocity) = (motor.position * unit, motor.velocity * unit);
                (motor.max_force, motor.spring) = (motor.max_force * force, self.spring(motor.spring, inertia));
            }
        }
        joint.localized(bodies).map(|_| joint)
    }

    /// Scales a spring whose load grows by `inertia`. Its period scales as a pendulum's, and its damping ratio stays.
    fn spring(&self, Spring { stiffness, damping, per_mass }: Spring, inertia: f32) -> Spring {
        let inertia = if per_mass { 1.0 } else { inertia };
        let (stiffness, damping) = (stiffness * inertia / self.factor, damping * inertia / self.factor.sqrt());
        Spring { stiffness, damping, per_mass }
    }

    fn character(&self, mut desc: CharacterDesc) -> Result<CharacterDesc> {
        let CharacterDesc { position, radius, height, skin, step_height, snap, mass, push_force, .. } = &mut desc;
        *position *= self.factor;
        [radius, height, skin, step_height, snap].into_iter().for_each(|length| *length *= self.factor);
        [mass, push_force].into_iter().for_each(|value| *value *= self.factor.powi(3));
        desc.validate().map(|()| desc)
    }

    fn shape(&mut self, shape: &Shape) -> Result<Shape> {
        let address = match shape {
            Shape::Compound(compound) => Some([compound.parts().as_ptr().addr(), 0]),
            _ => identity(shape),
        };
        if let Some(known) = address.and_then(|address| self.shared.get(&address)) {
            return Ok(known.clone());
        }
        let scaled = self.build_shape(shape)?;
        self.shared.extend(address.map(|address| (address, scaled.clone())));
        Ok(scaled)
    }

    fn build_shape(&mut self, shape: &Shape) -> Result<Shape> {
        let factor = self.factor;
        Ok(match shape {
            Shape::Sphere { radius } => Shape::sphere(radius * factor),
            Shape::Capsule { radius, half_height } => Shape::capsule(radius * factor, half_height * factor),
            Shape::Cuboid { half_extents } => Shape::Cuboid { half_extents: half_extents * factor },
            Shape::Cylinder { radius, half_height } => Shape::cylinder(radius * factor, half_height * factor),
            Shape::Cone { radius, half_height } => Shape::cone(radius * factor, half_height * factor),
            Shape::Hull(hull) => Shape::hull(hull.vertices().iter().map(|vertex| vertex * factor))?,
            Shape::Plane => Shape::Plane,
            Shape::Heightfield(field) => {
                let heights: Vec<_> = field.heights().iter().map(|height| height * factor).collect();
                let bare = Heightfield::new(field.samples(), field.size() * factor, heights)?;
                Heightfield { paint: field.paint.clone(), ..bare }.into()
            }
            Shape::Mesh(mesh) => {
                let vertices = mesh.vertices().iter().map(|vertex| vertex * factor);
                let bare = TriangleMesh::new(vertices, mesh.triangles().iter().copied())?;
                TriangleMesh { paint: mesh.paint.clone(), ..bare }.into()
            }
            Shape::Compound(compound) => {
                let parts = compound.parts().iter();
                let parts = parts.map(|part| Ok(self.shape(&part.shape)?.at(part.position * factor, part.rotation)));
                Shape::compound(parts.collect::<Result<Vec<_>>>()?)?
            }
        })
    }
}
