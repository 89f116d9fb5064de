//! A scene at another size.

use super::Scene;
use crate::character::CharacterDesc;
use crate::state::geometry::identity;
use crate::{BodyDesc, Error, Heightfield, Mass, MassProperties, Result, Shape, TriangleMesh};
use std::collections::HashMap;

impl Scene {
    /// The same scene with every length multiplied by `factor`, in shapes, places and linear velocities.
    ///
    /// Densities and spins stay, so masses go with its cube. Shapes that were shared still are. Gravity is the world's, so
    /// a smaller scene plays out faster.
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
        Ok(Self {
            bodies: self.bodies.iter().map(|body| scaler.body(body.clone())).collect::<Result<_>>()?,
            characters: self.characters.iter().map(|desc| scaler.character(desc.clone())).collect::<Result<_>>()?,
        })
    }
}

struct Scaler {
    factor: f32,
    /// The new shapes, by the addresses of the old ones' data.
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
        }
        // Only a copy, as checking may change the last bits of a rotation.
        body.clone().validate()?;
        Ok(body)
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
        let scaled = self.fresh(shape)?;
        self.shared.extend(address.map(|address| (address, scaled.clone())));
        Ok(scaled)
    }

    fn fresh(&mut self, shape: &Shape) -> Result<Shape> {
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
