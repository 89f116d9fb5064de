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
enum Standing {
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
    load: f32,
}

struct Saved {
    colliders: [u32; 2],
    /// The user's triangle index, since `part` depends on the mesh's BVH. In a stale manifold it is only a sort key.
    triangle: u32,
    bodies: [u32; 2],
    standing: Standing,
    is_sensed: bool,
    reports: bool,
    has_begun: bool,
    normal: Vec3,
    offset: Vec3,
    built_rotations: [Quat; 2],
    margin: f32,
    hidden_depth: f32,
    points: Vec<Point>,
    friction_force: Vec3,
    twist: f32,
    rolling_torque: Vec3,
    impulse: f32,
    friction: f32,
    restitution: f32,
    rolling_arm: f32,
    surface: Vec3,
}

stored!(enum Standing, "a manifold's standing" { 0 => Current, 1 => Changed, 2 => Replaced });
stored!(Point { arm, gap, built_gap, load });
stored!(Saved {
    colliders,
    triangle,
    bodies,
    standing,
    is_sensed,
    reports,
    has_begun,
    normal,
    offset,
    built_rotations,
    margin,
    hidden_depth,
    points,
    friction_force,
    twist,
    rolling_torque,
    impulse,
    friction,
    restitution,
    rolling_arm,
    surface,
});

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

impl Saved {
    fn order(&self) -> [u32; 3] {
        [self.colliders[1], self.colliders[0], self.triangle]
    }

    fn of(manifold: &Manifold, model: &Model) -> Self {
        #[rustfmt::skip]
        let &Manifold {
            normal, margin, offset, hidden_depth, points, normal_forces, friction_force, twist, friction, restitution, body_a, body_b, a, b, part,
            state, surface, impulse, rolling_torque, rolling_arm, built_gaps, built_rotation_a, built_rotation_b,
        } = manifold;
        let [first, second] = [a, b].map(|slot| &model.colliders[slot as usize]);
        let standing = match (manifold.is_current(first, second), manifold.is_of(first, second)) {
            (true, _) => Standing::Current,
            (false, true) => Standing::Changed,
            (false, false) => Standing::Replaced,
        };
        let ground = model.shapes[a as usize].surface().filter(|_| standing == Standing::Current);
        let point = |i: usize| Point {
            arm: points[i].xyz(),
            gap: points[i].w,
            built_gap: built_gaps[i],
            load: normal_forces[i],
        };
        Self {
            colliders: [a, b],
            triangle: ground.map_or(part, |ground| ground.triangle(part)),
            bodies: [body_a, body_b],
            standing,
            is_sensed: state & SENSOR != 0,
            reports: state & REPORTS_CONTACTS != 0,
            has_begun: state & BEGIN_REPORTED != 0,
            normal,
            offset,
            built_rotations: [built_rotation_a, built_rotation_b],
            margin,
            hidden_depth,
            points: (0..points.len()).map(point).filter(|point| point.gap < NO_POINT).collect(),
            friction_force,
            twist,
            rolling_torque,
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
            let fits =
                record.is_some_and(|it| self.standing == Standing::Replaced || (it.kind != FREE && it.body == body));
            require(fits, "a manifold's collider and body", [collider, body], "a collider's slot, and its body's")?;
        }
        require(self.bodies[0] != self.bodies[1], "a manifold's pair", self.bodies, "two bodies")?;
        require(self.points.len() <= 4, "the number of a manifold's points", self.points.len(), "at most 4")?;
        self.points.iter().try_for_each(|it| require(it.gap < NO_POINT, "a point's gap", it.gap, "under 1e9"))?;
        limits::within("a manifold's normal", self.normal, UNIT)?;
        self.built_rotations.into_iter().try_for_each(|rotation| is_unit("a manifold's rotation", rotation))?;
        let amounts = [self.margin, self.friction, self.restitution, self.rolling_arm];
        require(amounts.iter().all(|&it| it >= 0.0), "a manifold's margin and material", amounts, "zero or more")
    }

    fn part(&self, shape: &Shape, parts: &mut Parts) -> Result<u32> {
        let triangle = self.triangle;
        let part = match shape {
            _ if self.standing != Standing::Current => Some(triangle),
            Shape::Heightfield(field) => Some(triangle).filter(|&part| (part as usize) < field.triangle_count()),
            Shape::Mesh(mesh) => {
                let by_triangle = || mesh.data.parts.iter().map(|part| part.triangle).zip(0..).collect();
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
            colliders: [a, b], bodies: [body_a, body_b], built_rotations: [built_rotation_a, built_rotation_b], standing,
            is_sensed, reports, has_begun, normal, offset, margin, hidden_depth, points, friction_force, twist, rolling_torque, impulse, friction,
            restitution, rolling_arm, surface, triangle: _,
        } = self;
        let age = match standing {
            Standing::Current => 0,
            Standing::Changed => 1,
            Standing::Replaced => REPLACEMENT,
        };
        let now = Manifold::state_of(&model.colliders[a as usize], &model.colliders[b as usize]) / REVISION_UNIT;
        let flags = u32::from(is_sensed) * SENSOR
            + u32::from(reports) * REPORTS_CONTACTS
            + u32::from(has_begun) * BEGIN_REPORTED;
        let state = now.wrapping_sub(age).wrapping_mul(REVISION_UNIT) | flags;

        let unused = Point { arm: Vec3::ZERO, gap: NO_POINT, built_gap: NO_POINT, load: 0.0 };
        let four: [Point; 4] = std::array::from_fn(|i| points.get(i).copied().unwrap_or(unused));
        let (normal_forces, built_gaps) = (Vec4::from(four.map(|it| it.load)), Vec4::from(four.map(|it| it.built_gap)));
        let points = four.map(|point| point.arm.extend(point.gap));
        #[rustfmt::skip]
        let manifold = Manifold {
            normal, margin, offset, hidden_depth, points, normal_forces, friction_force, twist, friction, restitution, body_a, body_b, a, b, part,
            state, surface, impulse, rolling_torque, rolling_arm, built_gaps, built_rotation_a, built_rotation_b,
        };
        Ok(manifold)
    }
}
