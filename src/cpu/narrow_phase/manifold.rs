//! Keeps or rebuilds one persistent manifold. The GPU version is `shaders/narrow_phase/manifold.wgsl`.

use super::mid_step::{HalfStep, lead_tip};
use super::seams::Extension;
use super::shapes::{self, Placed, Reach, Touch, TriangleInfo};
use super::side::{PlacedCollider, Side};
use crate::cpu::Step;
use crate::portable::{PortableQuat, PortableVector};
use crate::state::*;
use glam::{Mat4, Quat, Vec3, Vec3A, Vec4};

pub struct Pair<'a> {
    pub a: Side<'a>,
    pub b: Side<'a>,
    /// From the centre of mass of `a` to that of `b`.
    pub offset: Vec3A,
    /// That of `offset`.
    residual: Vec3A,
    pub margin: f32,
    pub time_step: f32,
    drop: f32,
    standoff: f32,
    /// The extension of each side across its seams, while a manifold is built.
    extensions: Option<&'a [Extension; 2]>,
}

/// The data that all parts of a pair share when they build their manifolds.
pub struct Approach<'a> {
    a: PlacedCollider<'a>,
    b: Placed<'a>,
    travel: Vec3A,
    swing: f32,
}

/// A convex part of `a`, the shape of `b`, and the part's adjacency if it is a triangle.
type Parts<'a> = (Placed<'a>, Placed<'a>, Option<TriangleInfo<'a>>);

impl<'a> Pair<'a> {
    #[inline(always)]
    pub fn new(a: Side<'a>, b: Side<'a>, step: &Step<'_>) -> Self {
        let [offset, residual] = a.offset_to(&b);
        let (time_step, standoff) = (step.settings.time_step, step.settings.standoff());
        Self {
            a,
            b,
            offset,
            residual,
            margin: a.collider.margin.min(b.collider.margin),
            time_step,
            drop: step.drop,
            standoff,
            extensions: None,
        }
    }

    /// The displacement of `b` relative to `a` over the step.
    ///
    /// Using absolute speed would add idle manifolds, and each takes part of its bodies' mass and softens the rest.
    #[inline]
    pub fn travel(&self) -> Vec3A {
        let mut velocity = Vec3A::from(self.b.velocity.linear - self.a.velocity.linear);
        if !has_volume(self.a.collider.shape) {
            // For a plane, heightfield or mesh, use the velocity of the point at `b`.
            velocity -= Vec3A::from(self.a.velocity.angular).cross3(self.offset);
        }
        velocity * self.time_step
    }

    /// How much closer rotation, gravity and a sudden stop may bring the shapes in this step, m.
    #[inline(always)]
    pub fn swing(&self) -> f32 {
        let (a, b) = (&self.a, &self.b);
        let swing = match has_volume(a.collider.shape) {
            true => a.swing(self.time_step),
            false => b.collider.reach() * a.turn(self.time_step),
        };
        // Of two bodies that move together, one may be stopped, as in a pour of grain. A small margin would miss that.
        let together = a.velocity.linear.dot(b.velocity.linear).max(0.0).sqrt() * self.time_step;
        let stop = (together.min(b.collider.inner).min(MARGIN) - self.margin).max(0.0);
        swing + b.swing(self.time_step) + self.drop + stop
    }

    #[inline(always)]
    pub fn approach(&self) -> Approach<'a> {
        let (a, b) = (self.a.place_all([-self.offset, -self.residual]), self.b.placed(Vec3A::ZERO));
        Approach { a, b, travel: self.travel(), swing: self.swing() }
    }

    /// The gap between one convex part of `a` and `b`, along any axis that points to `b`.
    pub fn gap_along(&self, part: u32, axis: Vec3A) -> f32 {
        let Approach { a, b, travel, .. } = self.approach();
        shapes::gap_along(&a.part(part, b.position, self.b.collider.size + travel.length()).0, &b, axis)
    }

    /// Calls `found` with each triangle of `a` that may have a manifold, in ascending order.
    pub fn parts(&self, Approach { a, b, travel, swing }: &Approach<'_>, found: &mut impl FnMut(u32)) {
        a.search((b, 1.0), *travel, HYSTERESIS * self.margin + swing, found);
    }

    /// Whether either shape rolls, or pivots on a corner or an edge. Old points would propel it.
    #[inline(always)]
    fn rolls(&self, manifold: &Manifold) -> bool {
        let shapes = 1 << self.a.collider.shape | 1 << self.b.collider.shape;
        let (a, b) = (self.a.velocity, self.b.velocity);
        let spins = a.angular.distance_squared(b.angular) > KEEP_SPIN * KEEP_SPIN;
        // A hull that tips off a face may land on the next one at once, and the manifold lacks that face's corners.
        let loaded = || manifold.normal_forces.cmpgt(Vec4::ZERO).bitmask().count_ones();
        let on_edge = || manifold.points[2].w == NO_POINT || shapes & 1 << HULL != 0 && loaded() < 3;
        shapes & 1 << SPHERE != 0
            || shapes & ROLLERS != 0 && (spins || a.linear.distance_squared(b.linear) > KEEP_SLIDE * KEEP_SLIDE)
            || spins && on_edge() && manifold.normal_forces != Vec4::ZERO
    }

    /// Whether each side's rotation carries the other round, so that their contact must turn too.
    ///
    /// A dynamic body carries only a far smaller one, or one that turns with it. A tall stack buckles if its contacts
    /// follow its sway, so there is a least speed too.
    #[inline(always)]
    pub fn turns(&self) -> [bool; 2] {
        let (a, b) = (self.a.collider, self.b.collider);
        let is_driven = a.kind == KINEMATIC || b.kind == KINEMATIC;
        let least = if is_driven { 0.0 } else { KEEP_SLIDE };
        let is_fast =
            |side: &Side<'_>| Vec3A::from(side.velocity.angular).cross3(self.offset).length_squared() > least * least;
        let carries = |side: &Side<'_>, other: &Collider| {
            (is_driven || side.collider.reach() >= MIN_OBSTACLE_SIZE * other.reach() || self.turns_together())
                && side.turn(self.time_step) < FAST_TURN
        };
        [is_fast(&self.a) && carries(&self.a, b), is_fast(&self.b) && carries(&self.b, a)]
    }

    #[inline(always)]
    fn turns_together(&self) -> bool {
        let (a, b) = (self.a.velocity.angular, self.b.velocity.angular);
        a.distance_squared(b) < a.dot(b)
    }

    /// Whether one body rides on the other. A kept manifold would lag behind, and the rider would drift outwards.
    #[inline(always)]
    fn rides(&self) -> bool {
        self.turns_together() && self.turns() == [true; 2]
    }

    /// `TURNS_WITH_A` or `TURNS_WITH_B`, if the normal is that of a turning face.
    #[inline(always)]
    fn turning_face(&self, manifold: &Manifold) -> u32 {
        let [a, b] = self.turns();
        if !(a || b) || manifold.state & SENSOR != 0 {
            0
        } else if self.a.is_flat_towards(manifold.normal.into()) {
            TURNS_WITH_A * u32::from(a)
        } else {
            TURNS_WITH_B * u32::from(b && self.b.is_flat_towards((-manifold.normal).into()))
        }
    }

    /// Updates a manifold's gaps. Returns false if its bodies have moved too far for its points to stay valid.
    #[inline(always)]
    pub fn keep(&self, manifold: &mut Manifold) -> bool {
        if manifold.state & SENSOR != 0 || self.rolls(manifold) || self.rides() {
            return false;
        }
        let turn_a = self.a.turn_since(manifold.built_rotation_a);
        let turn_b = self.b.turn_since(manifold.built_rotation_b);
        let (axis_a, axis_b) = (Vec3A::from_vec4(turn_a.into()), Vec3A::from_vec4(turn_b.into()));
        let built_offset = Vec3A::from(manifold.offset);
        let slide = (self.offset - built_offset + turned_back(turn_a, self.offset)).length();
        let tilt = 2.0 * axis_a.distance(axis_b) * self.b.collider.reach();
        let turned = axis_a.length_squared().max(axis_b.length_squared()) >= 0.25 * KEEP_TURN * KEEP_TURN;
        if turned || slide + tilt >= KEEP_SHIFT * self.margin {
            return false;
        }
        let normal = Vec3A::from(manifold.normal);
        let (lean_a, lean_b) = (turned_back(turn_a, normal), turned_back(turn_b, normal));
        let shift = normal.dot(self.offset - built_offset + self.residual) - built_offset.dot(lean_a);
        for (point, built) in manifold.points.iter_mut().zip(manifold.built_gaps.to_array()) {
            if built < NO_POINT {
                point.w = built + shift + Vec3A::from_vec4(*point).dot(lean_b - lean_a);
            }
        }
        manifold.normal_forces != Vec4::ZERO || !self.is_about_to_hit(manifold)
    }

    /// A first impact needs a rebuild, which tests for a near miss. Slow primitives were tested when they were built.
    fn is_about_to_hit(&self, manifold: &Manifold) -> bool {
        let (travel, tie) = (self.travel(), TIE_TOLERANCE * self.margin);
        let closing = -travel.dot(manifold.normal.into());
        let shapes = [self.a.collider.shape, self.b.collider.shape];
        let may_pass = shapes.iter().any(|&shape| !is_primitive(shape)) || travel.length() > self.margin;
        may_pass && closing > tie && manifold.least_gap() - self.standoff - closing < tie
    }

    /// Combines the colliders' materials, flags and surface velocities into a manifold.
    #[inline(always)]
    pub fn combine_materials(&self, model: &Model, manifold: &mut Manifold, begun: u32) {
        let (a, b) = (self.a.collider, self.b.collider);
        let own =
            if has_triangles(a.shape) { self.a.shape.surface().and_then(|s| s.material(manifold.part)) } else { None };
        let (friction, restitution, rules, resistance) = a.grips(own);
        let rule = |shift: u32| [(rules >> shift) % (1 << RULE_BITS), (b.rules >> shift) % (1 << RULE_BITS)];
        manifold.friction = combine(rule(0), GEOMETRIC_MEAN, friction, b.friction);
        manifold.restitution = combine(rule(RULE_BITS), MAXIMUM, restitution, b.restitution);
        let ids = [rules, b.rules].map(|rules| rules >> MATERIAL_ID_SHIFT);
        if let Some(&values) = model.material_pairs.get(&material_key(ids)) {
            (manifold.friction, manifold.restitution) = values;
        }
        let least = if a.kind == DYNAMIC && b.kind == DYNAMIC { MIN_ROLLING_RESISTANCE } else { 0.0 };
        let radius = if b.rolling_radius > 0.0 { b.rolling_radius } else { a.rolling_radius };
        // Rolling friction cannot exceed sliding friction: without grip, nothing slows a spin.
        manifold.rolling_arm = resistance.max(b.rolling_resistance).max(least).min(manifold.friction) * radius;
        // CCD or a rebuild may have parted the bodies, and the solver must not see a gap that is not there.
        // A deep overlap always hides a little, since that makes CCD guard the body's centre.
        let depth = -manifold.least_gap();
        manifold.hidden_depth =
            manifold.hidden_depth.min(depth).max(if depth > CORE_SCALE * b.inner { TINY } else { 0.0 });
        if a.is_capped() || b.is_capped() {
            // Depenetration would push with no cap.
            (manifold.restitution, manifold.hidden_depth) = (-a.max_impulse.min(b.max_impulse).max(TINY), 0.0);
        }
        manifold.state = Manifold::state_of(a, b) | begun | manifold.state & REFINEMENT_BITS;
        manifold.state |= self.turning_face(manifold);
        manifold.surface = if a.surface == Vec3::ZERO && b.surface == Vec3::ZERO {
            Vec3::ZERO
        } else {
            self.b.pose.rotation.rotate(b.surface) - self.a.pose.rotation.rotate(a.surface)
        };
    }

    /// Whether a one-way collider lets the other through. It does unless that comes from its solid side, and had a contact
    /// or cannot have been inside it a step ago.
    pub fn passes(&self, manifold: &Manifold, had_contact: bool) -> bool {
        let (a, b, normal) = (&self.a, &self.b, manifold.normal);
        if a.collider.one_way | b.collider.one_way == 0 || (a.collider.flags | b.collider.flags) & SENSOR != 0 {
            return false;
        }
        let is_inside = -manifold.least_gap() > self.margin + (-self.travel().dot(normal.into())).max(0.0);
        !(a.collider.blocks(a.pose.rotation, normal) && b.collider.blocks(b.pose.rotation, -normal))
            || is_inside && !had_contact
    }

    /// Finds the contact, and the displacement of `b` relative to `a` before it happens.
    ///
    /// A fast pair is advanced to its time of impact, since the normal at the start would deflect near misses.
    #[inline(always)]
    fn meet(&self, approach: &Approach<'a>, part: u32, pad: f32, loaded: Vec3A) -> Option<(Touch, Vec3A)> {
        let travel = approach.travel;
        let distance = travel.length();
        let turn = Vec3A::from(self.b.velocity.angular - self.a.velocity.angular) * self.time_step;
        let (margin, standoff, fast) = (self.margin, self.standoff, distance > self.margin);
        let mut reach = Reach { margin, standoff, distance: pad + distance, pad, travel, turn, fast, loaded };
        let (mut a, ref b, tri) = self.place(approach, part, &reach)?;
        let start = a.position;
        let mut touch = shapes::touch(&a, b, tri.as_ref(), &reach)?;
        let mut time = 0.0;
        for _ in 0..if reach.fast { TOI_ITERATIONS } else { 0 } {
            let closing = -travel.dot(touch.normal);
            if touch.separation - closing.max(0.0) * (1.0 - time) > pad {
                return None;
            }
            // Where a round shape grazes an edge, the normal swings far within the last margin. A mesh has its own rules.
            let swings = || {
                let grazes = closing < HEAD_ON * distance && touch.separation < closing * (1.0 - time);
                grazes
                    && tri.is_none()
                    && a.radius + b.radius > 0.0
                    && !a.has_face(touch.normal)
                    && !b.has_face(-touch.normal)
            };
            let near = if touch.separation < margin && swings() { TIE_TOLERANCE * margin } else { margin };
            if touch.separation < near || closing <= 0.0 || time >= 1.0 {
                break;
            }
            time = (time + (touch.separation - 0.5 * near) / closing).min(1.0);
            (a.position, reach.travel) = (start - travel * time, travel * (1.0 - time));
            touch = shapes::touch(&a, b, tri.as_ref(), &reach)?;
        }
        // The closed-form routines reject slow grazes themselves.
        let general = shapes::is_general(&a, b);
        if (general || reach.fast) && shapes::passes_by(&a, b, &reach, &touch) {
            return None;
        }
        if general {
            touch = shapes::complete(&a, b, tri.as_ref(), &reach, touch)?;
        }
        Some((touch, travel * time))
    }

    /// Places one convex part of `a`. `None` if it is clearly out of reach.
    #[inline(always)]
    fn place(&self, approach: &Approach<'a>, part: u32, reach: &Reach) -> Option<Parts<'a>> {
        let (mut b, within) = (approach.b, self.b.collider.size + 2.0 * reach.distance + self.margin);
        let (mut a, tri) = approach.a.part(part, b.position, within);
        let (balls, apart) = (self.a.collider.size + self.b.collider.size + reach.distance, b.position - a.position);
        if let Some([of_a, of_b]) = self.extensions {
            (a, b) = (of_a.applied(&a), of_b.applied(&b));
        }
        if !shapes::is_general(&a, &b) {
            return Some((a, b, tri));
        }
        let is_far =
            has_volume(self.a.collider.shape) && self.extensions.is_none() && apart.length_squared() > balls * balls;
        Some((a.near(approach.b.position, within).filter(|_| !is_far)?, b, tri))
    }

    /// A manifold with no points and no material.
    fn blank(&self, part: u32) -> Manifold {
        let (a, b): (&Collider, &Collider) = (self.a.collider, self.b.collider);
        Manifold {
            margin: self.margin,
            points: [Vec4::W * NO_POINT; 4],
            body_a: a.body,
            body_b: b.body,
            a: self.a.slot,
            b: self.b.slot,
            part,
            built_rotation_a: self.a.pose.rotation,
            built_rotation_b: self.b.pose.rotation,
            ..bytemuck::Zeroable::zeroed()
        }
    }

    /// `shared` is the pair's approach, if its parts share one.
    pub fn build(&self, shared: Option<&Approach<'a>>, part: u32, old: Option<&Manifold>) -> Option<Manifold> {
        if (self.a.collider.flags | self.b.collider.flags) & SENSOR != 0 {
            return self.sense(&self.approach(), part, old.is_some());
        }
        let has_seams = self.a.collider.has_seams() || self.b.collider.has_seams();
        if has_seams && self.extensions.is_none() && self.travel().length() > self.margin {
            let extensions = Some(&Extension::of_both(self, self.travel())?);
            return Pair { extensions, ..*self }.build(shared, part, old);
        }
        let loaded = old.filter(|old| old.normal_forces != Vec4::ZERO);
        let Some(half_step) = loaded.and_then(|old| HalfStep::of(self, old)) else {
            let mut new = match shared {
                Some(approach) => self.build_in_place(approach, part, old)?,
                None => self.build_in_place(&self.approach(), part, old)?,
            };
            loaded.inspect(|old| lead_tip(self, old, &mut new));
            return Some(new);
        };
        let (poses, [offset, residual]) = (half_step.poses(self), two_sum(self.offset, half_step.shift, self.residual));
        let (a, b) = (Side { pose: &poses[0], ..self.a }, Side { pose: &poses[1], ..self.b });
        let (travel, swing) = shared.map_or_else(|| (self.travel(), self.swing()), |it| (it.travel, it.swing));
        let approach = Approach { a: a.place_all([-offset, -residual]), b: b.placed(Vec3A::ZERO), travel, swing };
        let mut new = Pair { a, b, offset, residual, ..*self }.build_in_place(&approach, part, old)?;
        half_step.rewind(&mut new);
        Some(new)
    }

    fn build_in_place(&self, approach: &Approach<'a>, part: u32, old: Option<&Manifold>) -> Option<Manifold> {
        let pad = self.margin * if old.is_some() { HYSTERESIS } else { 1.0 } + approach.swing;
        let loaded = old.filter(|old| old.normal_forces != Vec4::ZERO).map_or(Vec3::ZERO, |old| old.normal);
        let (touch, advanced) = self.meet(approach, part, pad, loaded.into())?;
        let (reach, deepest) = (pad + approach.travel.length(), touch.deepest());
        if deepest >= reach {
            return None;
        }
        // A small body that lands on one side may turn far in the step, so its far side needs a point too.
        let dip = approach.swing + (-approach.travel.dot(touch.normal)).max(0.0) - deepest.min(0.0);
        let turn = (dip / self.b.collider.size).max(KEEP_TURN);
        let mut points = touch.reduce(deepest.max(0.0) + reach + dip + KEEP_SHIFT * self.margin, turn, self.margin);
        // The manifold has no room for the residual, so its gaps are those at the rounded offset.
        let [offset, residual] = two_sum(self.offset, advanced, self.residual);
        let built_gaps = Vec4::from(points.map(|point| point.w)) - touch.normal.dot(residual);
        for point in points.iter_mut().filter(|point| point.w < NO_POINT) {
            point.w -= touch.normal.dot(advanced);
        }
        let excess = (-deepest - LINEAR_SLOP * self.margin).max(0.0);
        let hidden_depth = if advanced == Vec3A::ZERO { excess } else { 0.0 };
        let (normal, offset) = (touch.normal.into(), offset.into());
        let mut new = Manifold { normal, offset, hidden_depth, points, built_gaps, ..self.blank(part) };
        if let Some(old) = old {
            transfer_forces(old, &mut new);
        }
        Some(new)
    }

    /// Tests a sensor overlap. It ends a graze further out than it begins, or a body resting at the edge would flicker.
    fn sense(&self, approach: &Approach<'a>, part: u32, overlapped: bool) -> Option<Manifold> {
        let distance = if overlapped { LINEAR_SLOP * self.margin } else { 0.0 };
        let (margin, standoff) = (self.margin, self.standoff);
        let reach = Reach { margin, standoff, distance, pad: distance, ..Reach::default() };
        let (a, b, _) = self.place(approach, part, &reach)?;
        shapes::touch(&a, &b, None, &reach).filter(|touch| touch.separation < distance).map(|_| self.blank(part))
    }
}

/// Transfers the warm-start forces. Each old point's normal force goes to the nearest new point.
fn transfer_forces(old: &Manifold, new: &mut Manifold) {
    (new.friction_force, new.friction_torque, new.steady_force, new.hidden_depth) =
        (old.friction_force, old.friction_torque, old.steady_force, old.hidden_depth);
    new.state |= old.state & REFINEMENT_BITS;
    let ([a, b, c, d], count) = (new.points, new.point_count());
    let columns = Mat4::from_cols(a, b, c, d).transpose();
    for (point, force) in old.points.iter().zip(old.normal_forces.to_array()).filter(|(_, force)| *force > 0.0) {
        let (mut nearest, mut min_distance) = (0, f32::MAX);
        let (x, y, z) = (columns.x_axis - point.x, columns.y_axis - point.y, columns.z_axis - point.z);
        for (i, distance) in (x * x + y * y + z * z).sqrt().to_array().into_iter().enumerate().take(count) {
            if distance < min_distance - TIE_TOLERANCE * new.margin {
                (nearest, min_distance) = (i, distance);
            }
        }
        new.normal_forces[nearest] += force;
    }
}

/// The change in a vector when it is rotated by the inverse of `turn`.
pub fn turned_back(turn: Quat, vector: Vec3A) -> Vec3A {
    let axis = Vec3A::from_vec4(turn.into());
    let across = 2.0 * axis.cross3(vector);
    axis.cross3(across) - turn.w * across
}

pub fn combine([rule, other]: [u32; 2], default: u32, a: f32, b: f32) -> f32 {
    match if rule | other == 0 { default } else { rule.max(other) % PRIORITY_STEP } {
        GEOMETRIC_MEAN => (a * b).sqrt(),
        AVERAGE => 0.5 * (a + b),
        MINIMUM => a.min(b),
        MULTIPLY => a * b,
        _ => a.max(b),
    }
}
