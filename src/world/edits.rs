//! Adding, changing and removing bodies, and applying forces and impulses to them.

use super::World;
use super::colliders::ColliderIds;
use super::registry::{Checked, Entry};
use crate::state::{Edit, Model, NONE, Pose, Push, STATIC, Volume};
use crate::{BodyDesc, BodyHandle, BodyKind, Error, LockedAxes, Mass, Result, limits};
use glam::{DVec3, Quat, Vec3};

/// # Adding, changing and removing bodies
impl World {
    /// Adds a body.
    pub fn add_body(&mut self, desc: BodyDesc) -> Result<BodyHandle> {
        Ok(self.insert(Checked::new(desc)?))
    }

    /// Adds several bodies, and returns their handles in order. If one is invalid, none is added.
    pub fn add_bodies(&mut self, descs: impl IntoIterator<Item = BodyDesc>) -> Result<Vec<BodyHandle>> {
        let bodies = descs.into_iter().map(Checked::new).collect::<Result<Vec<_>>>()?;
        self.registry.reserve(bodies.len());
        Ok(bodies.into_iter().map(|body| self.insert(body)).collect())
    }

    fn insert(&mut self, body: Checked) -> BodyHandle {
        let (pose, BodyDesc { linear_velocity, angular_velocity, .. }) = (Pose::from(&body.desc), &body.desc);
        let (linear_velocity, angular_velocity) = (*linear_velocity, *angular_velocity);
        let handle = self.registry.insert(body);
        self.watched = None;
        Edit::teleport(&pose).into_iter().for_each(|edit| self.engine.edit(handle.slot, edit));
        self.engine.edit(handle.slot, Edit::Wake);
        // A free slot's velocities are zero already.
        if linear_velocity != Vec3::ZERO || angular_velocity != Vec3::ZERO {
            let body = &self.registry.model.bodies[handle.slot as usize];
            self.engine.edit(handle.slot, Edit::LinearVelocity(linear_velocity * body.free_linear()));
            self.engine.edit(handle.slot, Edit::AngularVelocity(angular_velocity * body.free_angular()));
        }
        handle
    }

    /// Removes a body and its joints. Their handles are stale from now on.
    pub fn remove_body(&mut self, body: BodyHandle) -> Result<()> {
        self.joints_of(body)?.into_iter().try_for_each(|joint| self.remove_joint(joint))?;
        self.registry.remove(body)?;
        self.targets.remove(body.slot);
        self.watched = None;
        self.engine.edit(body.slot, Edit::Stop);
        self.wake_after_stale_volume();
        #[cfg(feature = "gpu")]
        self.stage.iter_mut().for_each(|stage| stage.vacate(body.slot));
        Ok(())
    }

    /// Teleports a body's origin to this position. The body passes through whatever is between, and keeps its velocity.
    ///
    /// This also re-enables a body that a [`Fault`](crate::Fault) has disabled.
    #[doc(alias("teleport", "set_translation"))]
    pub fn set_position(&mut self, body: BodyHandle, position: impl Into<Vec3>) -> Result<()> {
        self.teleport(body, position.into(), None)
    }

    /// Like [`set_position`](Self::set_position), in full precision.
    pub fn set_position_f64(&mut self, body: BodyHandle, position: impl Into<DVec3>) -> Result<()> {
        let [position, residual] = crate::body::split(position.into());
        self.teleport(body, position, Some(residual))
    }

    fn teleport(&mut self, body: BodyHandle, position: Vec3, residual: Option<Vec3>) -> Result<()> {
        limits::within("position", position, limits::MAX_COORDINATE).map_err(|error| error.for_body(body))?;
        if self.kind(body)? == BodyKind::Static {
            self.edit_desc(body, |desc| {
                desc.residual = residual.unwrap_or(if desc.position == position { desc.residual } else { Vec3::ZERO });
                desc.position = position;
            })?;
        }
        self.note_teleport(body);
        self.engine.edit(body.slot, Edit::Position(position, residual));
        Ok(())
    }

    /// Sets a body's orientation at once, rotating it about its origin.
    pub fn set_rotation(&mut self, body: BodyHandle, rotation: Quat) -> Result<()> {
        let rotation = limits::unit_rotation("rotation", rotation).map_err(|error| error.for_body(body))?;
        if self.kind(body)? == BodyKind::Static {
            self.edit_desc(body, |desc| desc.rotation = rotation)?;
        }
        self.note_teleport(body);
        self.engine.edit(body.slot, Edit::Rotation(rotation));
        Ok(())
    }

    fn note_teleport(&mut self, body: BodyHandle) {
        self.trees.note_placement();
        let Model { volumes, colliders, bodies, .. } = &self.registry.model;
        let is_own = |volume: &Volume| colliders[volume.collider as usize].body == body.slot;
        self.registry.has_stale_volume |= bodies[body.slot as usize].kind != STATIC && volumes.iter().any(is_own);
        self.wake_after_stale_volume();
    }

    /// Only the back end knows what lies where a volume was.
    fn wake_after_stale_volume(&mut self) {
        if std::mem::take(&mut self.registry.has_stale_volume) {
            self.wake_all();
        }
    }

    pub(super) fn wake_all(&mut self) {
        self.registry.model.moving_bodies.iter().for_each(|slot| self.engine.edit(slot, Edit::Wake));
    }

    /// Teleports a body, as [`set_position`](Self::set_position) and [`set_rotation`](Self::set_rotation) do together.
    #[doc(alias = "set_transform")]
    pub fn set_pose(&mut self, body: BodyHandle, position: impl Into<Vec3>, rotation: Quat) -> Result<()> {
        limits::unit_rotation("rotation", rotation).map_err(|error| error.for_body(body))?;
        self.set_position(body, position)?;
        self.set_rotation(body, rotation)
    }

    /// Sets the velocity of a body's centre of mass, m/s. Components along locked axes are dropped.
    pub fn set_linear_velocity(&mut self, body: BodyHandle, velocity: impl Into<Vec3>) -> Result<()> {
        let (velocity, kind) = (velocity.into(), self.kind(body)?);
        kind.check_velocity("linear velocity", velocity, limits::MAX_SPEED).map_err(|error| error.for_body(body))?;
        self.cancel_target(body);
        let free = self.registry.model.bodies[body.slot as usize].free_linear();
        self.engine.edit(body.slot, Edit::LinearVelocity(velocity * free));
        Ok(())
    }

    /// Sets a body's angular velocity, rad/s. Components about locked axes are dropped.
    pub fn set_angular_velocity(&mut self, body: BodyHandle, velocity: impl Into<Vec3>) -> Result<()> {
        let (velocity, kind) = (velocity.into(), self.kind(body)?);
        kind.check_velocity("angular velocity", velocity, limits::MAX_SPIN).map_err(|error| error.for_body(body))?;
        self.cancel_target(body);
        let free = self.registry.model.bodies[body.slot as usize].free_angular();
        self.engine.edit(body.slot, Edit::AngularVelocity(velocity * free));
        Ok(())
    }

    /// Makes a body static, kinematic or dynamic.
    ///
    /// A body that becomes static stops. On a GPU, that case waits for the queued steps to read the body's pose.
    pub fn set_kind(&mut self, body: BodyHandle, kind: BodyKind) -> Result<()> {
        if kind != BodyKind::Static {
            return self.edit_desc(body, |desc| desc.kind = kind);
        }
        let now = self.body(body)?;
        self.edit_desc(body, |desc| {
            (desc.kind, desc.position, desc.residual, desc.rotation) = (kind, now.position, now.residual, now.rotation)
        })?;
        self.engine.edit(body.slot, Edit::Stop);
        Ok(())
    }

    /// Disables or enables a body, as for a pool. A disabled body costs a step nothing: it does not move, touches nothing,
    /// and is neither drawn nor found by queries. Its joints and wheels rest, and it ignores forces, impulses and targets.
    ///
    /// Disabling a body stops it, and ends its contacts. It keeps its handles and its pose, and takes any other edit.
    #[doc(alias("disable", "enable", "set_active"))]
    pub fn set_enabled(&mut self, body: BodyHandle, enabled: bool) -> Result<()> {
        if self.is_enabled(body)? != enabled {
            self.edit_desc(body, |desc| desc.enabled = enabled)?;
            self.joints_of(body)?.into_iter().for_each(|joint| self.wake_joint(joint));
            if !enabled {
                self.engine.edit(body.slot, Edit::Stop);
            }
        }
        Ok(())
    }

    /// Sets the source of a body's mass properties. Its velocities are unchanged.
    pub fn set_mass(&mut self, body: BodyHandle, mass: Mass) -> Result<()> {
        self.edit_desc(body, |desc| desc.mass = mass)
    }

    /// Sets a body's multiplier on the world's gravity.
    pub fn set_gravity_scale(&mut self, body: BodyHandle, scale: f32) -> Result<()> {
        self.edit_desc(body, |desc| desc.gravity_scale = scale)
    }

    /// Sets a body's linear and angular damping, in 1/s.
    pub fn set_damping(&mut self, body: BodyHandle, linear: f32, angular: f32) -> Result<()> {
        self.edit_desc(body, |desc| (desc.linear_damping, desc.angular_damping) = (linear, angular))
    }

    /// Sets a body's locked axes, and zeroes its velocity on them.
    pub fn set_locked_axes(&mut self, body: BodyHandle, axes: LockedAxes) -> Result<()> {
        self.edit_desc(body, |desc| desc.locked_axes = axes)
    }

    /// Sets whether a body may fall asleep.
    pub fn set_can_sleep(&mut self, body: BodyHandle, can_sleep: bool) -> Result<()> {
        self.edit_desc(body, |desc| desc.can_sleep = can_sleep)
    }

    /// Sets [the fewest substeps](BodyDesc::min_substeps) that a body's island takes.
    pub fn set_min_substeps(&mut self, body: BodyHandle, substeps: u32) -> Result<()> {
        self.edit_desc(body, |desc| desc.min_substeps = substeps)
    }

    /// Wakes a body, and in the next step everything that it touches. Edits that affect a body wake it automatically.
    #[doc(alias("activate", "wake_up"))]
    pub fn wake(&mut self, body: BodyHandle) -> Result<()> {
        self.registry.get(body)?;
        self.engine.edit(body.slot, Edit::Wake);
        Ok(())
    }

    /// Stops a dynamic body, and puts it to sleep where it is, at the end of the next step. That may be in mid-air.
    ///
    /// An island sleeps as a whole. So the body stays awake if it touches, or is jointed to, one that is neither at rest nor
    /// put to sleep with it. So it does if it cannot sleep, overlaps something, or a later edit wakes it.
    #[doc(alias("sleep", "deactivate"))]
    pub fn put_to_sleep(&mut self, body: BodyHandle) -> Result<()> {
        match self.kind(body)? {
            BodyKind::Dynamic if !self.is_enabled(body)? => {}
            BodyKind::Dynamic => self.engine.edit(body.slot, Edit::Sleep),
            kind => return Err(Error::invalid("the kind of a body to put to sleep", format!("{kind:?}"), "Dynamic")),
        }
        Ok(())
    }

    /// Disables or enables collisions and sensor overlaps between two bodies, until either is removed.
    #[doc(alias("disable_collision", "FilterJoint"))]
    pub fn set_ignored(&mut self, a: BodyHandle, b: BodyHandle, ignored: bool) -> Result<()> {
        let kinds = [self.kind(a)?, self.kind(b)?];
        if a == b {
            return Err(Error::invalid("an ignored pair", format!("{a} twice"), "two bodies"));
        }
        if self.registry.ignore([a.slot, b.slot], NONE, ignored) {
            // Skip static bodies: waking a floor would wake everything on it.
            let moving = [a, b].into_iter().zip(kinds).filter(|&(_, kind)| kind != BodyKind::Static);
            moving.for_each(|(body, _)| self.engine.edit(body.slot, Edit::Wake));
        }
        Ok(())
    }

    /// Sets a body's user data.
    pub fn set_user_data(&mut self, body: BodyHandle, user_data: u64) -> Result<()> {
        self.edit_desc(body, |desc| desc.user_data = user_data)
    }

    /// Applies `change` to a copy of a body's description, and stores the copy only if it is valid.
    pub(super) fn edit_desc(&mut self, body: BodyHandle, change: impl FnOnce(&mut BodyDesc)) -> Result<()> {
        self.edit_body(body, |desc, ids| {
            let before = desc.colliders.len();
            change(desc);
            ids.resize(before, desc.colliders.len())
        })
    }

    /// The same, for a change that keeps the colliders' ids in step itself.
    pub(super) fn edit_body(
        &mut self,
        body: BodyHandle,
        change: impl FnOnce(&mut BodyDesc, &mut ColliderIds) -> Result<()>,
    ) -> Result<()> {
        let Entry { desc, ids, .. } = self.registry.get(body)?;
        let (mut desc, mut ids) = (desc.clone().linear_velocity(Vec3::ZERO).angular_velocity(Vec3::ZERO), ids.clone());
        change(&mut desc, &mut ids)?;
        let locks = self.registry.model.bodies[body.slot as usize].locks;
        let checked = Checked::new(desc)?.with_ids(ids);
        if checked.desc.kind != BodyKind::Kinematic || !checked.desc.enabled {
            self.targets.remove(body.slot);
        }
        if self.registry.store(body.slot, checked) {
            self.engine.edit(body.slot, Edit::Wake);
        }
        self.wake_after_stale_volume();
        let record = &self.registry.model.bodies[body.slot as usize];
        if record.locks != locks {
            self.engine.edit(body.slot, Edit::Restrict(record.free_linear(), record.free_angular()));
        }
        Ok(())
    }
}

/// # Forces and impulses
///
/// All vectors are in world space. Only dynamic bodies are affected. A force or torque acts throughout the next step,
/// and is then cleared. An impulse changes the velocity at once.
impl World {
    /// Applies a force at the centre of mass, in N.
    pub fn apply_force(&mut self, body: BodyHandle, force: impl Into<Vec3>) -> Result<()> {
        self.push(body, Edit::Force, "force", force.into(), Vec3::ZERO, None)
    }

    /// Applies a force at a world-space point, in N.
    pub fn apply_force_at(&mut self, body: BodyHandle, force: impl Into<Vec3>, point: impl Into<Vec3>) -> Result<()> {
        self.push(body, Edit::Force, "force", force.into(), Vec3::ZERO, Some(point.into()))
    }

    /// Applies a torque, in N·m.
    pub fn apply_torque(&mut self, body: BodyHandle, torque: impl Into<Vec3>) -> Result<()> {
        self.push(body, Edit::Force, "torque", Vec3::ZERO, torque.into(), None)
    }

    /// Applies an impulse at the centre of mass, in N·s.
    pub fn apply_impulse(&mut self, body: BodyHandle, impulse: impl Into<Vec3>) -> Result<()> {
        self.push(body, Edit::Impulse, "impulse", impulse.into(), Vec3::ZERO, None)
    }

    /// Applies an impulse at a world-space point, in N·s.
    pub fn apply_impulse_at(
        &mut self,
        body: BodyHandle,
        impulse: impl Into<Vec3>,
        point: impl Into<Vec3>,
    ) -> Result<()> {
        self.push(body, Edit::Impulse, "impulse", impulse.into(), Vec3::ZERO, Some(point.into()))
    }

    /// Applies an angular impulse, in N·m·s.
    pub fn apply_angular_impulse(&mut self, body: BodyHandle, impulse: impl Into<Vec3>) -> Result<()> {
        self.push(body, Edit::Impulse, "angular impulse", Vec3::ZERO, impulse.into(), None)
    }

    fn push(
        &mut self,
        body: BodyHandle,
        edit: fn(Push) -> Edit,
        name: &'static str,
        linear: Vec3,
        angular: Vec3,
        point: Option<Vec3>,
    ) -> Result<()> {
        limits::within(name, linear, limits::MAX_PUSH).map_err(|error| error.for_body(body))?;
        limits::within(name, angular, limits::MAX_PUSH).map_err(|error| error.for_body(body))?;
        limits::within("point", point.unwrap_or_default(), limits::MAX_COORDINATE)?;
        if self.kind(body)? == BodyKind::Dynamic && self.is_enabled(body)? {
            let push = Push { linear, angular, point, body: self.registry.model.bodies[body.slot as usize] };
            self.engine.edit(body.slot, edit(push));
        }
        Ok(())
    }
}
