//! The [`Kind`] implementation for wheels: snapshots and the cross-check. The wheels' slots are saved with the bodies.

use super::registry::Wheels;
use crate::snapshot::{Reader, Writer, require, stored};
use crate::state::{Model, Motion, NONE, REPLACEMENT, Wheel, WheelContact};
use crate::world::deviations::{Comparison, Subject, tolerances::*};
use crate::world::{constraints::Kind, registry::Registry};
use crate::{Result, limits};
use glam::{Vec2, Vec3, Vec4};

struct SavedContact {
    ground: Option<Ground>,
    normal: Vec3,
    surface: Vec3,
    length: f32,
    loads: Vec4,
    force: Vec3,
    spin: f32,
    angle: f32,
    skid: f32,
    friction: f32,
    rolling_resistance: f32,
}

stored! { SavedContact {
    ground, normal, surface, length, loads, force, spin, angle, skid, friction, rolling_resistance,
} }

struct Ground {
    body: u32,
    /// `None` if the collider has been removed or replaced since.
    collider: Option<u32>,
}

stored!(Ground { body, collider });

impl Kind for Wheels {
    const SECTION: Option<&'static str> = None;

    fn body_changed(registry: &mut Registry, body: u32, _: bool) -> bool {
        registry.store_wheels(body)
    }

    fn save(writer: &mut Writer, Registry { model, .. }: &Registry, motion: &Motion) {
        for (slot, Wheel { generation, .. }) in model.constraints.wheels.iter().enumerate() {
            let cached = motion.caches.wheels.get(slot).filter(|it| it.generation == *generation && *generation != 0);
            writer.put(&cached.map(|&contact| SavedContact::of(contact, model)));
        }
    }

    fn restore(reader: &mut Reader<'_>, Registry { model, .. }: &mut Registry, motion: &mut Motion) -> Result<()> {
        for wheel in &model.constraints.wheels {
            let saved: Option<SavedContact> = reader.get()?;
            motion.caches.wheels.push(saved.map_or(Ok(wheel.cache(None)), |saved| saved.restore(wheel, model))?);
        }
        Ok(())
    }

    fn compare(comparison: &mut Comparison<'_>, motions: [&Motion; 2]) {
        for (slot, record) in (0..).zip(&comparison.model.constraints.wheels).filter(|(_, it)| it.generation != 0) {
            let contacts = motions.map(|motion| record.cache(motion.caches.wheels.get(slot as usize)));
            let (scale, [step, substep]) = (comparison.force_scale([record.body; 2]), comparison.times());
            let slack = comparison.slack([record.body, contacts[1].ground]);
            let place = place(motions[1].pose(record.body).position, slack);
            let mut wheel = comparison.of(Subject::Constraint("wheel", slot), [record.body; 2], contacts.each_ref());
            wheel.same("ground", |it| it.ground);
            wheel.same("ground's collider", |it| it.collider);
            wheel.same("ground's revision", |it| it.revision);
            wheel.near("normal", |it| it.normal, slack * DIRECTION);
            wheel.near("surface velocity", |it| it.surface, SPEED);
            wheel.share("friction", |it| it.friction);
            wheel.share("rolling resistance", |it| it.rolling_resistance);
            wheel.near("length", |it| it.length, place);
            wheel.near("speed of the rim", |it| it.spin * record.radius, slack * SPEED);
            wheel.near("skid", |it| it.skid, slack * SPEED);
            wheel.near("angle", |it| Vec2::from_angle(it.angle), slack * DIRECTION);
            wheel.near("force", |it| it.force, scale.force(contacts[1].force.length(), step));
            wheel.near("last forces", |it| it.loads, scale.force(contacts[1].loads.length(), substep));
        }
    }
}

impl SavedContact {
    fn of(contact: WheelContact, model: &Model) -> Self {
        #[rustfmt::skip]
        let WheelContact {
            normal, ground, surface, length, loads, force, spin, friction, rolling_resistance, angle, skid, collider,
            revision, generation: _, spare: _,
        } = contact;
        let collider = Some(collider).filter(|&it| ground != NONE && model.colliders[it as usize].is_still(revision));
        let ground = (ground != NONE).then_some(Ground { body: ground, collider });
        Self { ground, normal, surface, length, loads, force, spin, angle, skid, friction, rolling_resistance }
    }

    fn restore(self, wheel: &Wheel, model: &Model) -> Result<WheelContact> {
        let Self { ground, normal, surface, length, loads, force, spin, angle, skid, friction, rolling_resistance } =
            self;
        require(wheel.generation != 0, "a wheel with a contact", "not on a dynamic body", "on one")?;
        limits::within("the normal under a wheel", normal, crate::world::snapshot::manifolds::UNIT)?;
        let (ground, collider, revision) = ground.map_or(Ok((NONE, 0, 0)), |ground| ground.restore(wheel, model))?;
        #[rustfmt::skip]
        let contact = WheelContact {
            normal, ground, surface, length, loads, force, spin, friction, rolling_resistance, angle, skid, collider,
            revision, generation: wheel.generation, spare: 0,
        };
        Ok(contact)
    }
}

impl Ground {
    /// The ground's body, collider and collider revision. A missing collider becomes slot 0 with a stale revision.
    fn restore(self, wheel: &Wheel, model: &Model) -> Result<(u32, u32, u32)> {
        let Self { body, collider } = self;
        let (slot, is_other) = (collider.unwrap_or(0), (body as usize) < model.bodies.len() && body != wheel.body);
        let found = model.colliders.get(slot as usize).filter(|it| is_other && (collider.is_none() || it.body == body));
        require(found.is_some(), "a wheel's ground", (body, collider), "another body, and a collider of that")?;
        let age = if collider.is_some() { 0 } else { REPLACEMENT };
        Ok((body, slot, found.map_or(0, |it| it.revision.wrapping_sub(age))))
    }
}
