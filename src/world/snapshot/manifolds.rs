//! Saves the contact manifolds, with their warm-start forces.

use crate::snapshot::{Reader, Writer, is_unit, require, stored};
use crate::state::geometry::identity;
use crate::state::{
    BEGIN_REPORTED, FREE, Manifold, Model, NO_POINT, REPLACEMENT, REPORTS_CONTACTS, REVISION_UNIT, SENSOR,
};
use crate::{Error, Result, Shape, limits};
use glam::{Quat, Vec3, Vec4, Vec4Swizzles};
use std::collections::HashMap;

/// The bound on a unit vector's components, with an allowance for rounding.
pub const UNIT: f32 = 1.01;

/// What has happened to a manifold's colliders since the last step.
#[derive(Clone, Copy, PartialEq)]
enum Validity {
    Current,
    /// The points and forces are invalid, but the colliders are the same ones.
    Changed,
    Replaced,
}

#[derive(Clone, Copy)]
struct Point {
    arm: Vec3,
    gap: f32,
    built_gap: f32,
    force: f32,
}

struct Saved {
    colliders: [u32; 2],
    /// The user's triangle index, since `part` depends on the mesh's BVH. In a stale manifold it is only a sort key.
    triangle: u32,
    bodies: [u32; 2],
    validity: Validity,
    is_sensor: bool,
    reports: bool,
    has_begun: bool,
    normal: Vec3,
    offset: Vec3,
    built_rotations: [Quat; 2],
    margin: f32,
    hidden_depth: f32,
    points: Vec<Point>,
    friction_force: Vec3,
    /// The friction torque is `torque` plus this about the normal.
    twist: f32,
    torque: Vec3,
    impulse: f32,
    friction: f32,
    restitution: f32,
    rolling_arm: f32,
    surface: Vec3,
}

stored!(enum Validity, "a manifold's standing" { 0 => Current, 1 => Changed, 2 => Replaced });
stored!(Point { arm, gap, built_gap, force });
stored! { Saved {
    colliders, triangle, bodies, validity, is_sensor, reports, has_begun, normal, offset, built_rotations, margin,
    hidden_depth, points, friction_force, twist, torque, impulse, friction, restitution, rolling_arm, surface,
} }

/// A cache of each mesh's map from triangle index to part.
type Parts = HashMap<Option<usize>, HashMap<u32, u32>>;

pub fn put(writer: &mut Writer, manifolds: &[Manifold], model: &Model) {
    let mut saved: Vec<_> = manifolds.iter().map(|manifold| Saved::of(manifold, model)).collect();
    saved.sort_by_key(Saved::order);
    writer.put(&saved);
}

pub fn get(reader: &mut Reader<'_>, model: &Model) -> Result<Vec<Manifold>> {
    let (mut last, mut parts) = (None, Parts::new());
    let mut manifolds = reader.list(|reader| {
        let saved: Saved = reader.get()?;
        let follows = last.replace(saved.order()) < Some(saved.order());
        require(follows, "a manifold's place", saved.order(), "after that of the one before")?;
        saved.check(model)?;
        saved.restore(model, &mut parts)
    })?;
    manifolds.sort_by_key(|manifold| (manifold.key(), manifold.part));
    let is_twice = |pair: &[Manifold]| (pair[0].key(), pair[0].part) == (pair[1].key(), pair[1].part);
    require(!manifolds.windows(2).any(is_twice), "a triangle's manifold", "there twice", "there once")?;
    Ok(manifolds)
}

/// The name of the section with the steady forces. Without it, all of each manifold's force is steady.
pub const STEADY: &str = "steady forces";

/// The manifolds' indices in the order of the file.
pub fn in_file_order(manifolds: &[Manifold], model: &Model) -> Vec<usize> {
    let mut indices: Vec<_> = (0..manifolds.len()).collect();
    indices.sort_by_cached_key(|&index| Saved::of(&manifolds[index], model).order());
    indices
}

pub fn put_steady(writer: &mut Writer, manifolds: &[Manifold], model: &Model) {
    if manifolds.iter().any(|manifold| manifold.steady_force != manifold.normal_forces.element_sum()) {
        writer.begin_section(STEADY);
        writer.list(&in_file_order(manifolds, model), |writer, &index| writer.put(&manifolds[index].steady_force));
    }
}

pub fn get_steady(reader: &mut Reader<'_>, manifolds: &mut [Manifold], model: &Model) -> Result<()> {
    let forces: Vec<f32> = reader.get()?;
    require(forces.len() == manifolds.len(), "the number of steady forces", forces.len(), "that of the manifolds")?;
    for (index, force) in in_file_order(manifolds, model).into_iter().zip(forces) {
        manifolds[index].steady_force = force;
    }
    Ok(())
}

impl Saved {
    fn order(&self) -> [u32; 3] {
        [self.colliders[1], self.colliders[0], self.triangle]
    }

    fn of(manifold: &Manifold, model: &Model) -> Self {
        #[rustfmt::skip]
        let &Manifold {
            normal, margin, offset, hidden_depth, points, normal_forces, friction_force, friction, restitution,
            body_a, body_b, a, b, part, state, surface, impulse, friction_torque, rolling_arm, built_gaps,
            built_rotation_a, built_rotation_b, steady_force: _,
        } = manifold;
        let [first, second] = [a, b].map(|slot| &model.colliders[slot as usize]);
        let validity = match (manifold.is_current(first, second), manifold.is_of(first, second)) {
            (true, _) => Validity::Current,
            (false, true) => Validity::Changed,
            (false, false) => Validity::Replaced,
        };
        let ground = model.shapes[a as usize].surface().filter(|_| validity == Validity::Current);
        let points = points.into_iter().zip(built_gaps.to_array()).zip(normal_forces.to_array());
        let points = points.map(|((p, built_gap), force)| Point { arm: p.xyz(), gap: p.w, built_gap, force });
        Self {
            colliders: [a, b],
            triangle: ground.map_or(part, |ground| ground.triangle(part)),
            bodies: [body_a, body_b],
            validity,
            is_sensor: state & SENSOR != 0,
            reports: state & REPORTS_CONTACTS != 0,
            has_begun: state & BEGIN_REPORTED != 0,
            normal,
            offset,
            built_rotations: [built_rotation_a, built_rotation_b],
            margin,
            hidden_depth,
            points: points.filter(|point| point.gap < NO_POINT).collect(),
            friction_force,
            twist: 0.0,
            torque: friction_torque,
            impulse,
            friction,
            restitution,
            rolling_arm,
            surface,
        }
    }

    fn check(&self, model: &Model) -> Result<()> {
        for (collider, body) in self.colliders.into_iter().zip(self.bodies) {
            let record = model.colliders.get(collider as usize).filter(|_| (body as usize) < model.bodies.len());
            let is_replaced = self.validity == Validity::Replaced;
            let fits = record.is_some_and(|it| is_replaced || (it.kind != FREE && it.body == body));
            require(fits, "a manifold's collider and body", [collider, body], "a collider's slot, and its body's")?;
        }
        require(self.bodies[0] != self.bodies[1], "a manifold's pair", self.bodies, "two bodies")?;
        require(self.points.len() <= 4, "the number of a manifold's points", self.points.len(), "at most 4")?;
        self.points.iter().try_for_each(|it| require(it.gap < NO_POINT, "a point's gap", it.gap, "under 1e9"))?;
        limits::within("a manifold's normal", self.normal, UNIT)?;
        self.built_rotations.into_iter().try_for_each(|rotation| is_unit("a manifold's rotation", rotation))?;
        let amounts = [self.margin, self.friction, self.rolling_arm];
        require(amounts.iter().all(|&it| it >= 0.0), "a manifold's margin and material", amounts, "zero or more")
    }

    fn part(&self, shape: &Shape, parts: &mut Parts) -> Result<u32> {
        let triangle = self.triangle;
        let part = match shape {
            _ if self.validity != Validity::Current => Some(triangle),
            Shape::Heightfield(field) => Some(triangle).filter(|&part| (part as usize) < field.triangle_count()),
            Shape::Mesh(mesh) => {
                let by_triangle = || mesh.soup().parts.iter().map(|part| part.triangle).zip(0..).collect();
                parts.entry(identity(shape).map(|[data, _]| data)).or_insert_with(by_triangle).get(&triangle).copied()
            }
            _ => Some(triangle).filter(|&part| part == 0),
        };
        part.ok_or_else(|| Error::invalid("a manifold's triangle", triangle, "one of its first collider's"))
    }

    fn restore(self, model: &Model, parts: &mut Parts) -> Result<Manifold> {
        let part = self.part(&model.shapes[self.colliders[0] as usize], parts)?;
        #[rustfmt::skip]
        let Self {
            colliders: [a, b], bodies: [body_a, body_b], built_rotations: [built_rotation_a, built_rotation_b],
            validity, is_sensor, reports, has_begun, normal, offset, margin, hidden_depth, points, friction_force,
            twist, torque, impulse, friction, restitution, rolling_arm, surface, triangle: _,
        } = self;
        let now = Manifold::state_of(&model.colliders[a as usize], &model.colliders[b as usize]) / REVISION_UNIT;
        // No later edit may make a stale manifold current. Two counts of `EDITS` never add up to all those bits.
        let revisions = match validity {
            Validity::Current => now,
            Validity::Changed => now | (REPLACEMENT - 1),
            Validity::Replaced => now.wrapping_sub(REPLACEMENT),
        };
        let [is_sensor, reports, has_begun] = [is_sensor, reports, has_begun].map(u32::from);
        let flags = is_sensor * SENSOR + reports * REPORTS_CONTACTS + has_begun * BEGIN_REPORTED;
        let state = revisions.wrapping_mul(REVISION_UNIT) | flags;

        let unused = Point { arm: Vec3::ZERO, gap: NO_POINT, built_gap: NO_POINT, force: 0.0 };
        let four: [Point; 4] = std::array::from_fn(|i| points.get(i).copied().unwrap_or(unused));
        let (normal_forces, built_gaps): (Vec4, Vec4) =
            (four.map(|it| it.force).into(), four.map(|it| it.built_gap).into());
        let friction_torque = if twist == 0.0 { torque } else { torque + normal * twist };
        let points = four.map(|point| point.arm.extend(point.gap));
        #[rustfmt::skip]
        let manifold = Manifold {
            normal, margin, offset, hidden_depth, points, normal_forces, friction_force, friction, restitution,
            body_a, body_b, a, b, part, state, surface, impulse, friction_torque, rolling_arm, built_gaps,
            built_rotation_a, built_rotation_b, steady_force: normal_forces.element_sum(),
        };
        Ok(manifold)
    }
}
