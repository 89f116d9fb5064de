//! Reads components into the engine's descriptions, and applies those.

use crate::prelude::*;
use crate::{scaling::scaled, world::Errors, world::entity_in};
use bevy::ecs::{entity::EntityHashMap, entity_disabling::Disabled, query::QueryData};
use bevy::math::Affine3A;
use bevy::prelude::*;
use tumble3d::{BodyDesc, BodyKind, ColliderDesc, Combine, MassProperties, Result};

/// Marks an entity whose collider has yet to be built. A body that can move waits for it.
#[derive(Component, Reflect, Default)]
#[reflect(Component, Default)]
pub struct Pending;

#[derive(QueryData)]
pub struct BodyParts {
    mass: Option<&'static Mass>,
    center: Option<&'static CenterOfMass>,
    gravity_scale: Option<&'static GravityScale>,
    linear_damping: Option<&'static LinearDamping>,
    angular_damping: Option<&'static AngularDamping>,
    locks: Option<&'static LockedAxes>,
    stays_awake: Has<SleepingDisabled>,
    is_disabled: (Has<RigidBodyDisabled>, Has<Disabled>),
}

#[derive(QueryData)]
pub struct ColliderParts {
    pub collider: Option<&'static Collider>,
    density: Option<&'static ColliderDensity>,
    friction: Option<&'static Friction>,
    restitution: Option<&'static Restitution>,
    rolling: Option<&'static RollingResistance>,
    surface_velocity: Option<&'static SurfaceVelocity>,
    one_way: Option<&'static OneWay>,
    volume: Option<&'static ColliderVolume>,
    pub layers: Option<&'static CollisionLayers>,
    is_sensor: Has<Sensor>,
    is_disabled: (Has<ColliderDisabled>, Has<Disabled>),
    reports: (Has<CollisionEventsEnabled>, Has<CollidingEntities>),
}

impl ColliderPartsItem<'_, '_> {
    /// `frame` goes from the collider's entity to the engine's body.
    pub fn desc(&self, entity: Entity, collider: &Collider, body: &Self, frame: Affine3A) -> Result<ColliderDesc> {
        let frame = frame * Affine3A::from_quat(collider.rotation());
        let (scale, rotation, position) = frame.to_scale_rotation_translation();
        let mut desc =
            ColliderDesc::new(scaled(collider.shape(), scale)?).position(position).rotation(rotation.normalize());
        desc.density = self.density.or(body.density).map_or(desc.density, |it| it.0);
        desc.sensor = self.is_sensor || body.is_sensor;
        desc.enabled = self.is_disabled == (false, false);
        desc.one_way = self.one_way.or(body.one_way).map(|it| it.0);
        if let Some(volume) = self.volume.or(body.volume) {
            desc = desc.volume(volume.0);
        }
        Ok(self.with_surface(entity, body, desc))
    }

    /// Sets what a character's capsule has too.
    pub fn with_surface(&self, entity: Entity, body: &Self, mut desc: ColliderDesc) -> ColliderDesc {
        desc.material = default();
        if let Some(Friction { coefficient, combine_rule }) = self.friction.or(body.friction) {
            (desc.material.friction, desc.material.friction_combine) = (*coefficient, combine_rule.map(combine));
        }
        if let Some(Restitution { coefficient, combine_rule }) = self.restitution.or(body.restitution) {
            (desc.material.restitution, desc.material.restitution_combine) = (*coefficient, combine_rule.map(combine));
        }
        desc.material.rolling_resistance = self.rolling.or(body.rolling).map_or(0.0, |it| it.0);
        desc.surface_velocity = self.surface_velocity.or(body.surface_velocity).map_or(Vec3::ZERO, |it| it.0);
        desc.contact_events = ([self.reports, body.reports] != [(false, false); 2]).then_some(0.0);
        let layers = self.layers.or(body.layers).copied().unwrap_or_default();
        desc.layers(layers.memberships).mask(layers.filters).user_data(entity.to_bits())
    }
}

fn combine(rule: CoefficientCombine) -> Combine {
    match rule {
        CoefficientCombine::GeometricMean => Combine::GeometricMean,
        CoefficientCombine::Average => Combine::Average,
        CoefficientCombine::Min => Combine::Min,
        CoefficientCombine::Multiply => Combine::Multiply,
        CoefficientCombine::Max => Combine::Max,
    }
}

/// A body's own properties: a description with no colliders, at rest at the origin.
pub struct BodySpec {
    entity: Entity,
    desc: BodyDesc,
    center: Option<Vec3>,
}

/// A collider's entity, with its new description or `None` to remove it.
pub type ColliderChange = (Entity, Option<ColliderDesc>);

impl BodyPartsItem<'_, '_> {
    pub fn is_enabled(&self) -> bool {
        self.is_disabled == (false, false)
    }

    pub fn spec(&self, entity: Entity, kind: RigidBody) -> BodySpec {
        use tumble3d::LockedAxes as Axes;
        let LockedAxes { translation, rotation } = self.locks.copied().unwrap_or_default();
        let along = [Axes::TRANSLATION_X, Axes::TRANSLATION_Y, Axes::TRANSLATION_Z].into_iter().zip(translation);
        let about = [Axes::ROTATION_X, Axes::ROTATION_Y, Axes::ROTATION_Z].into_iter().zip(rotation);
        let kind = match kind {
            RigidBody::Dynamic => BodyKind::Dynamic,
            RigidBody::Static => BodyKind::Static,
            RigidBody::Kinematic => BodyKind::Kinematic,
        };
        let mut desc = BodyDesc::new(kind)
            .gravity_scale(self.gravity_scale.map_or(1.0, |it| it.0))
            .damping(self.linear_damping.map_or(0.0, |it| it.0), self.angular_damping.map_or(0.0, |it| it.0))
            .locked_axes(along.chain(about).filter(|it| it.1).fold(Axes::NONE, |all, it| all | it.0))
            .can_sleep(!self.stays_awake)
            .enabled(self.is_enabled())
            .user_data(entity.to_bits());
        desc.mass = self.mass.map_or(desc.mass, |mass| tumble3d::Mass::Total(mass.0));
        BodySpec { entity, desc, center: self.center.map(|it| it.0) }
    }
}

impl BodySpec {
    /// The mass of a body with no collider: that of a ball of 1 m across, and by default of 1 kg.
    fn bare_mass(mass: tumble3d::Mass) -> tumble3d::Mass {
        let mass = if let tumble3d::Mass::Total(mass) = mass { mass } else { 1.0 };
        tumble3d::Mass::Given(MassProperties { mass, center: Vec3::ZERO, inertia: Mat3::IDENTITY * (0.1 * mass) })
    }

    /// Adds the body, without any collider or property that the engine refuses.
    pub fn add(
        &self,
        engine: &mut tumble3d::World,
        pose: Isometry3d,
        colliders: &[ColliderChange],
        errors: &mut Errors,
    ) -> Option<BodyHandle> {
        let place = |desc: BodyDesc| desc.position(pose.translation).rotation(pose.rotation);
        let mut desc = place(self.desc.clone());
        desc.colliders = colliders.iter().filter_map(|(_, collider)| collider.clone()).collect();
        if let Ok(body) = engine.add_body(desc) {
            errors.check(self.entity, self.set_center(engine, body));
            return Some(body);
        }
        let mut bare = place(BodyDesc::new(self.desc.kind)).user_data(self.desc.user_data);
        bare.mass = Self::bare_mass(default());
        let body = errors.check(self.entity, engine.add_body(bare))?;
        self.update(engine, body, colliders, errors);
        Some(body)
    }

    /// The order matters, since every edit must leave a valid body.
    pub fn update(
        &self,
        engine: &mut tumble3d::World,
        body: BodyHandle,
        colliders: &[ColliderChange],
        errors: &mut Errors,
    ) {
        let desc = &self.desc;
        let set_kind = |engine: &mut tumble3d::World| match engine.kind(body)? == desc.kind {
            true => Ok(()),
            false => engine.set_kind(body, desc.kind),
        };
        if desc.kind != BodyKind::Dynamic {
            errors.check(self.entity, set_kind(engine));
        }
        set_colliders(engine, body, colliders, errors);
        for outcome in [
            self.set_mass(engine, body),
            set_kind(engine),
            self.set_center(engine, body),
            engine.set_gravity_scale(body, desc.gravity_scale),
            engine.set_damping(body, desc.linear_damping, desc.angular_damping),
            engine.set_locked_axes(body, desc.locked_axes),
            engine.set_can_sleep(body, desc.can_sleep),
            engine.set_enabled(body, desc.enabled),
        ] {
            errors.check(self.entity, outcome);
        }
    }

    /// The same, if only the colliders have changed.
    pub fn update_colliders(
        &self,
        engine: &mut tumble3d::World,
        body: BodyHandle,
        colliders: &[ColliderChange],
        errors: &mut Errors,
    ) {
        set_colliders(engine, body, colliders, errors);
        if self.desc.kind == BodyKind::Dynamic {
            errors.check(self.entity, self.set_mass(engine, body).and_then(|()| self.set_center(engine, body)));
        }
    }

    fn set_mass(&self, engine: &mut tumble3d::World, body: BodyHandle) -> Result<()> {
        let is_bare = engine.colliders(body)?.is_empty();
        engine.set_mass(body, if is_bare { Self::bare_mass(self.desc.mass) } else { self.desc.mass })
    }

    fn set_center(&self, engine: &mut tumble3d::World, body: BodyHandle) -> Result<()> {
        let Some(center) = self.center else { return Ok(()) };
        let Some(properties) = engine.mass_properties(body)? else { return Ok(()) };
        engine.set_mass(body, tumble3d::Mass::Given(MassProperties { center, ..properties }))
    }
}

/// The colliders that do not change keep their handles, and so their contacts.
pub fn set_colliders(engine: &mut tumble3d::World, body: BodyHandle, changes: &[ColliderChange], errors: &mut Errors) {
    let entities = |engine: &tumble3d::World| -> EntityHashMap<usize> {
        engine.colliders(body).unwrap_or_default().iter().map(|it| entity_in(it.user_data)).zip(0..).collect()
    };
    let (indices, handles) = (entities(engine), engine.colliders_of(body).unwrap_or_default());
    let gone: Vec<_> = changes.iter().filter(|it| it.1.is_none()).filter_map(|it| indices.get(&it.0)).collect();
    if !gone.is_empty() && gone.len() == handles.len() {
        _ = engine.set_mass(body, BodySpec::bare_mass(default()));
    }
    gone.into_iter().for_each(|&index| _ = engine.remove_collider(handles[index]));

    let indices = entities(engine);
    let apply = |engine: &mut tumble3d::World, changes: &[ColliderChange]| {
        let mut all = engine.colliders(body)?.to_vec();
        for (entity, desc) in changes.iter().filter_map(|(entity, desc)| Some((entity, desc.clone()?))) {
            match indices.get(entity) {
                Some(&index) => all[index] = desc,
                None => all.push(desc),
            }
        }
        if all == engine.colliders(body)? { Ok(()) } else { engine.set_colliders(body, all) }
    };
    // Each call costs as much as all the body's colliders, so they go one by one only to find a bad one.
    if apply(engine, changes).is_err() {
        changes.chunks(1).for_each(|change| _ = errors.check(change[0].0, apply(engine, change)));
    }
}
