//! Makes random edits to a world, checks that each reads back at once, and records them for other worlds.

use super::things::{ARENA, Things};
use std::collections::BTreeSet;
use tumble3d::glam::Vec3;
use tumble3d::*;

pub type Edit = Box<dyn Fn(&mut World) -> Result<()>>;

pub struct Editor {
    pub world: World,
    pub things: Things,
    /// The edits since the last step, each with its outcome.
    pub edits: Vec<(Edit, Result<()>)>,
    /// The bodies that were given a force or a target since the last step.
    pub driven: BTreeSet<BodyHandle>,
    /// The bodies that were put to sleep, and have not been seen awake after a step since. Nothing need hold them up.
    pub put_to_sleep: BTreeSet<BodyHandle>,
    /// The ignored pairs, in both orders. They stay when a body is removed, since handles are never reused.
    pub ignored: BTreeSet<[BodyHandle; 2]>,
    removed: (Vec<BodyHandle>, Vec<JointHandle>),
    /// The last body edited. Consecutive edits often go to the same body.
    last: Option<BodyHandle>,
    pub is_verbose: bool,
}

/// Calls a method of the world, and records the call.
macro_rules! edit {
    ($editor:ident.$method:ident($($argument:expr),*)) => { edit!(@ $editor $method [] $($argument,)*) };
    (@ $editor:ident $method:ident [$($name:ident)*] $next:expr, $($rest:expr,)*) => {{
        let value = $next;
        edit!(@ $editor $method [$($name)* value] $($rest,)*)
    }};
    (@ $editor:ident $method:ident [$($name:ident)*]) => {{
        if $editor.is_verbose {
            println!("  {}{:?}", stringify!($method), ($(&$name,)*));
        }
        $editor.apply(move |world| world.$method($(Clone::clone(&$name)),*))
    }};
}

impl Editor {
    pub fn new(world: World, seed: u64, is_verbose: bool) -> Self {
        let (things, (edits, driven, put_to_sleep, ignored, removed, last)) = (Things::new(seed), Default::default());
        let mut editor = Self { world, things, edits, driven, put_to_sleep, ignored, removed, last, is_verbose };
        // A quarter of the seeds start with sleep off.
        edit!(editor.set_settings(Settings::default().substeps(10).sleep(seed % 4 != 3))).unwrap();
        edit!(editor.add_body(editor.things.floor())).unwrap();
        (0..16).for_each(|_| editor.add_body(None));
        editor
    }

    /// The only edit that may be refused is one that describes no possible body, such as a dynamic plane.
    fn apply<T>(&mut self, edit: impl Fn(&mut World) -> Result<T> + 'static) -> Result<T> {
        let outcome = edit(&mut self.world);
        assert!(matches!(outcome, Ok(_) | Err(Error::Invalid { .. })), "{:?}", outcome.as_ref().err());
        self.edits
            .push((Box::new(move |world| edit(world).map(drop)), outcome.as_ref().map(drop).map_err(Error::clone)));
        outcome
    }

    pub fn edit(&mut self) {
        let Some(body) = self.any_body() else { return self.add_body(None) };
        let is_crowded = self.world.handles().count() > 40;
        match self.things.rng.u32(..46) {
            0..4 if !is_crowded => self.add_body(None),
            4..8 if !is_crowded => self.add_body(Some(body)),
            0..10 => self.remove_body(body),
            10..12 => {
                edit!(self.apply_force(body, self.things.vector(5e4))).unwrap();
                self.remove_body(body);
                self.add_body(None);
            }
            12..18 => self.push(body),
            18..28 => self.change(body),
            28..33 => self.add_joint(body),
            33..37 => self.change_joint(),
            37 if !is_crowded => (0..10).for_each(|_| self.add_body(Some(body))),
            40..43 => self.change_collider(body),
            43..46 => self.switch(body),
            _ => self.change_world(body),
        }
    }

    pub fn remove_all(&mut self) {
        let mut bodies: Vec<_> = self.world.handles().collect();
        self.things.rng.shuffle(&mut bodies);
        bodies.into_iter().for_each(|body| self.remove_body(body));
    }

    /// Picks a body: often a sleeping one, and seldom the floor, so that bodies can come to rest.
    fn any_body(&mut self) -> Option<BodyHandle> {
        let skipped = usize::from(!self.things.one_in(3));
        let mut bodies = self.world.bodies().unwrap().split_off(skipped.min(self.world.handles().count()));
        if self.things.one_in(3) && bodies.iter().any(|(_, state)| state.asleep) {
            bodies.retain(|(_, state)| state.asleep);
        }
        let other = self.things.rng.choice(bodies).map(|(body, _)| body);
        self.last = self.last.filter(|&last| self.world.contains(last) && self.things.one_in(3)).or(other);
        self.last
    }

    /// Picks a position: anywhere near the floor, or else on, under or inside a body.
    fn place(&mut self, near: Option<BodyHandle>) -> Vec3 {
        match near {
            Some(body) => self.world.body(body).unwrap().position + self.things.vector(0.9),
            None => self.things.vector(ARENA).with_y(0.3 + 0.5 * self.things.rng.f32()),
        }
    }

    fn neighbour(&mut self, body: BodyHandle) -> Option<BodyHandle> {
        let place = self.place(Some(body));
        let others = self.world.bodies().unwrap().into_iter().filter(|&(other, _)| other != body);
        others.min_by_key(|(_, state)| state.position.distance(place).to_bits()).map(|(other, _)| other)
    }

    /// Adds a body. It most likely reuses the slots that were freed last, and must inherit nothing from them.
    fn add_body(&mut self, near: Option<BodyHandle>) {
        let place = self.place(near);
        let desc = self.things.body(place);
        let Ok(body) = edit!(self.add_body(desc.clone())) else { return };
        let world = &self.world;
        assert_eq!((world.description(body).unwrap(), world.body(body).unwrap().asleep), (desc, false));
        assert_eq!((world.contacts_of(body).unwrap(), world.overlaps_of(body).unwrap()), (vec![], vec![]));
        assert_eq!(world.joints_of(body).unwrap(), []);
        assert_eq!(world.controls(body).unwrap_or_default(), Controls::default());
        for wheel in world.wheel_states(body).unwrap() {
            assert_eq!((wheel.ground, wheel.force, wheel.spin), (None, Vec3::ZERO, 0.0));
        }
        self.removed.0.iter().for_each(|&old| assert_eq!(world.body(old), Err(Error::StaleBody(old))));
    }

    fn remove_body(&mut self, body: BodyHandle) {
        self.removed.1.extend(self.world.joints_of(body).unwrap());
        self.removed.0.push(body);
        edit!(self.remove_body(body)).unwrap();
    }

    fn push(&mut self, body: BodyHandle) {
        let (near, vector) = (self.neighbour(body).filter(|_| self.things.rng.bool()), self.things.vector(3.0));
        let mass = self.world.mass_properties(body).unwrap().map_or(1.0, |mass| mass.mass);
        let choice = self.things.rng.u32(..9);
        self.driven.extend((choice >= 7).then_some(body));
        _ = match choice {
            0 => edit!(self.set_position(body, self.place(near))),
            1 => edit!(self.set_position_f64(body, self.place(near).as_dvec3() * (1.0 + 2e-8))),
            2 if self.things.rng.bool() => edit!(self.set_pose(body, self.place(near), self.things.rotation())),
            2 => edit!(self.set_rotation(body, self.things.rotation())),
            3 => edit!(self.set_linear_velocity(body, vector * self.things.rng.choice([0.0, 1.0, 10.0]).unwrap())),
            4 => edit!(self.set_angular_velocity(body, vector)),
            5 => edit!(self.apply_impulse_at(body, vector * mass, self.place(Some(body)))),
            6 if vector.x < 0.0 => {
                self.put_to_sleep.insert(body);
                edit!(self.put_to_sleep(body))
            }
            6 => edit!(self.wake(body)),
            7 => edit!(self.apply_force(body, 30.0 * vector * mass)),
            _ => {
                let now = self.world.body(body).unwrap();
                edit!(self.set_target_f64(body, now.position_f64() + 0.02 * vector.as_dvec3(), now.rotation))
            }
        };
    }

    fn change(&mut self, body: BodyHandle) {
        let mut colliders = self.world.colliders(body).unwrap().to_vec();
        // The convex decomposition of a floor would take a second.
        let is_floor = |it: &ColliderDesc| matches!(&it.shape, Shape::Mesh(mesh) if mesh.triangles().len() > 12);
        let locks = [LockedAxes::NONE, LockedAxes::ROTATION, LockedAxes::TRANSLATION_Y, LockedAxes::ROTATION_X];
        let (flag, count, share) = (self.things.rng.bool(), self.things.rng.usize(..5), self.things.rng.f32());
        _ = match self.things.rng.u32(..16) {
            0..3 if !colliders.iter().any(is_floor) => edit!(self.set_kind(body, self.things.kind())),
            3 => edit!(self.set_mass(body, if flag { Mass::FromDensity } else { Mass::Total(50.0 + 500.0 * share) })),
            4 => edit!(self.set_gravity_scale(body, if flag { 1.0 } else { 2.0 * share })),
            5 => edit!(self.set_locked_axes(body, locks[count % 4])),
            6 => edit!(self.set_can_sleep(body, count > 0)),
            7 => edit!(self.set_user_data(body, self.things.serial())),
            8 => edit!(self.set_wheels(body, self.things.wheels(count))),
            9 => edit!(self.set_controls(body, Controls::default().throttle(share).brake(f32::from(flag)))),
            _ => {
                match colliders.get_mut(count.saturating_sub(3)) {
                    Some(collider) if count > 0 => self.things.alter(collider),
                    Some(_) if flag => _ = colliders.remove(0),
                    _ => colliders.insert(0, self.things.collider()),
                }
                edit!(self.set_colliders(body, colliders))
            }
        };
    }

    fn change_collider(&mut self, body: BodyHandle) {
        let before = self.world.colliders_of(body).unwrap();
        let Some(collider) = self.things.rng.choice(before.clone()).filter(|_| !self.things.one_in(3)) else {
            return assert!(
                !edit!(self.add_collider(body, self.things.collider())).is_ok_and(|new| before.contains(&new))
            );
        };
        let mut desc = self.world.collider(collider).unwrap().clone();
        if let Shape::Heightfield(field) = &desc.shape
            && self.things.rng.bool()
        {
            let (first, height) =
                (field.samples().map(|count| self.things.rng.usize(..count)), 0.2 * self.things.rng.f32());
            self.apply(move |world| world.set_heights(collider, first, [1, 1], &[height])).unwrap();
        } else if self.things.one_in(6)
            && let Ok(shape) = desc.shape.scaled(Vec3::splat(1.1))
        {
            desc.shape = shape;
            _ = edit!(self.set_collider(collider, desc));
        } else if self.things.rng.bool() {
            self.things.alter(&mut desc);
            _ = edit!(self.set_collider(collider, desc));
        } else if edit!(self.remove_collider(collider)).is_ok() {
            assert_eq!(self.world.collider(collider), Err(Error::StaleCollider(collider)));
            assert!(before.into_iter().filter(|&other| other != collider).eq(self.world.colliders_of(body).unwrap()));
        }
    }

    /// Disables or enables a body, a collider or a joint. It prefers a disabled one, so that most stay enabled.
    fn switch(&mut self, body: BodyHandle) {
        let world = &self.world;
        let off = world.handles().find(|&body| !world.is_enabled(body).unwrap());
        let collider = self.things.rng.choice(world.colliders_of(body).unwrap());
        let joint = world.joints().min_by_key(|&joint| (world.joint(joint).unwrap().enabled, self.things.rng.u32(..)));
        match (self.things.rng.u32(..4), collider, joint) {
            (0, Some(it), _) => edit!(self.set_collider_enabled(it, !self.world.collider(it).unwrap().enabled)),
            (1, _, Some(it)) => edit!(self.set_joint_enabled(it, !self.world.joint(it).unwrap().enabled)),
            _ => edit!(self.set_enabled(off.unwrap_or(body), off.is_some())),
        }
        .unwrap();
    }

    fn add_joint(&mut self, body: BodyHandle) {
        let (first, point) = (self.neighbour(body).filter(|_| !self.things.one_in(5)), self.place(Some(body)));
        let mut desc = self.things.joint(point);
        // Local frames need no read-back, so the steps in flight stay in flight.
        if !self.things.one_in(4) {
            let local = |frame: JointFrame, body: Option<BodyHandle>| {
                let Some(pose) = body.map(|body| self.world.body(body).unwrap()) else { return frame };
                let back = pose.rotation.inverse();
                JointFrame { position: back * (frame.position - pose.position), rotation: back * frame.rotation }
            };
            desc = desc.clone().local(local(desc.frames[0], first), local(desc.frames[1], Some(body)));
        }
        let Ok(joint) = edit!(self.add_joint(first, body, desc)) else { return };
        let state = self.world.joint_state(joint).unwrap();
        assert_eq!((state.is_broken, state.force, state.torque), (false, Vec3::ZERO, Vec3::ZERO));
        self.removed.1.iter().for_each(|&old| assert_eq!(self.world.joint(old), Err(Error::StaleJoint(old))));
    }

    fn change_joint(&mut self) {
        let Some(joint) = self.things.rng.choice(self.world.joints().collect::<Vec<_>>()) else { return };
        let (desc, (_, body)) = (self.world.joint(joint).unwrap().clone(), self.world.joint_bodies(joint).unwrap());
        let (point, motor) = (self.place(Some(body)), self.things.rng.bool().then(|| Motor::velocity(0.0, 100.0)));
        _ = match self.things.rng.u32(..6) {
            0 => edit!(self.set_joint(joint, self.things.joint(point))),
            1 => edit!(self.set_joint(joint, desc.clone().collide(!desc.collide))),
            2 => edit!(self.set_joint(joint, desc.breaks_at(1.0, 1.0))),
            3 => edit!(self.set_motor(joint, JointAxis::AboutX, motor)),
            _ => {
                self.removed.1.push(joint);
                edit!(self.remove_joint(joint))
            }
        };
    }

    fn change_world(&mut self, body: BodyHandle) {
        let (settings, other) = (self.world.settings(), self.neighbour(body));
        match (self.things.rng.u32(..16), other) {
            (12, _) => {
                let (ids, values) =
                    ([0; 2].map(|_| self.things.rng.u16(..3)), self.things.rng.bool().then_some((0.2, 0.3)));
                edit!(self.set_material_pair(ids, values)).unwrap();
            }
            (14, _) => edit!(self.shrink_to_fit()).unwrap(),
            (13, _) => self
                .apply(|world| {
                    world.track_moves(true);
                    Ok(())
                })
                .unwrap(),
            (15, _) => {
                let center = self.place(Some(body));
                self.apply(move |world| world.explode(center, 2.0, 300.0, &query::Filter::new())).unwrap();
            }
            (0, _) => edit!(self.set_settings(settings.sleep(!settings.sleep))).unwrap(),
            (1, _) => edit!(self.set_settings(settings.substeps(self.things.rng.u32(8..16)))).unwrap(),
            (2, _) => edit!(self.set_settings(settings.gravity(self.things.vector(1.0).with_y(-9.0)))).unwrap(),
            (3, _) | (_, None) => _ = edit!(self.add_body(self.things.floor())).unwrap(),
            (_, Some(other)) => {
                let ignored = !self.ignored.contains(&[body, other]);
                edit!(self.set_ignored(body, other, ignored)).unwrap();
                for pair in [[body, other], [other, body]] {
                    _ = if ignored { self.ignored.insert(pair) } else { self.ignored.remove(&pair) };
                }
            }
        }
    }
}
