//! What users say about a joint. There is one kind, and the named ones are its presets.

mod axis;
mod state;

pub use axis::{JointAxis, Limit, Motor, Spring};
pub use state::JointState;

use crate::{Error, Result, limits};
use glam::{Quat, Vec3};

/// The variants of [`JointAxis`].
pub(crate) const AXES: usize = 8;

/// Where a joint holds one of its bodies. A point converts into one that is not turned.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct JointFrame {
    /// The anchor, m.
    pub position: Vec3,
    /// The joint's axes.
    pub rotation: Quat,
}

impl JointFrame {
    /// A frame at a point, with its X along a direction of any length.
    pub fn along(position: impl Into<Vec3>, direction: impl Into<Vec3>) -> Self {
        // A bad direction makes a rotation that adding the joint refuses.
        let rotation = direction.into().try_normalize().map_or(Quat::NAN, |to| {
            // An arc of nearly half a turn is badly rounded, so that half is taken apart.
            let flip = if to.x < 0.0 { Quat::from_xyzw(0.0, 1.0, 0.0, 0.0) } else { Quat::IDENTITY };
            let from = flip * Vec3::X;
            Quat::from_vec4(from.cross(to).extend(1.0 + from.dot(to))).normalize() * flip
        });
        Self { position: position.into(), rotation }
    }
}

impl<T: Into<Vec3>> From<T> for JointFrame {
    fn from(position: T) -> Self {
        Self { position: position.into(), rotation: Quat::IDENTITY }
    }
}

/// Describes a joint: a frame on each of two bodies, and a limit and a motor for each [`JointAxis`].
///
/// The frames are in world space, as the bodies stand when the joint is added, unless [`local`](Self::local) gives them.
///
/// ```
/// use tumble3d::{JointAxis, JointDesc, Limit, Motor};
/// let door = JointDesc::hinge([0.5, 1.0, 0.0], [0.0, 1.0, 0.0])
///     .limit(JointAxis::AboutX, Limit::new(0.0, 2.0))
///     .motor(JointAxis::AboutX, Motor::velocity(-0.5, 20.0))
///     .breaks_at(5000.0, f32::INFINITY);
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct JointDesc {
    /// On the first body, and on the second.
    pub frames: [JointFrame; 2],
    /// Whether each frame is given in its own body's frame.
    pub is_local: bool,
    /// Which of X, Y and Z count for [`JointAxis::Distance`]. Default all. With two, it is the distance to a line.
    pub distance_axes: [bool; 3],
    /// Makes [`JointAxis::Cone`] the whole angle between the frames, twist and all. Default false.
    pub cone_counts_twist: bool,
    /// It breaks once its mean force over a step is greater, N. Default infinity.
    pub break_force: f32,
    /// The same for its torque about the second frame's origin, N·m.
    pub break_torque: f32,
    /// Whether its two bodies collide with each other. Default false, but true for a distance, a rope and a spring.
    pub collide: bool,
    /// Yours. A break's event gives it back.
    pub user_data: u64,
    pub(crate) limits: [Option<Limit>; AXES],
    pub(crate) motors: [Option<Motor>; AXES],
}

impl JointDesc {
    /// The general joint, with every axis still free. Both its frames start at this one.
    pub fn free(frame: impl Into<JointFrame>) -> Self {
        Self {
            frames: [frame.into(); 2],
            is_local: false,
            distance_axes: [true; 3],
            cone_counts_twist: false,
            break_force: f32::INFINITY,
            break_torque: f32::INFINITY,
            collide: false,
            user_data: 0,
            limits: [None; AXES],
            motors: [None; AXES],
        }
    }

    /// Turns freely about a point. For a shoulder, give it a frame [along](JointFrame::along) the limb, and limit
    /// [`JointAxis::Cone`] and [`JointAxis::AboutX`].
    pub fn ball(frame: impl Into<JointFrame>) -> Self {
        Self::free(frame).lock(JointAxis::LINEAR)
    }

    /// Turns about a line, which becomes [`JointAxis::AboutX`].
    pub fn hinge(point: impl Into<Vec3>, direction: impl Into<Vec3>) -> Self {
        Self::ball(JointFrame::along(point, direction)).lock([JointAxis::AboutY, JointAxis::AboutZ])
    }

    /// Slides along a line, which becomes [`JointAxis::X`], and does not turn.
    pub fn slider(point: impl Into<Vec3>, direction: impl Into<Vec3>) -> Self {
        Self::weld(JointFrame::along(point, direction)).limit(JointAxis::X, None)
    }

    /// Holds the two as one. Its reaction is measured about this frame's origin.
    pub fn weld(frame: impl Into<JointFrame>) -> Self {
        Self::ball(frame).lock(JointAxis::ANGULAR)
    }

    /// A rod of this length between a point on each body.
    pub fn distance(first: impl Into<Vec3>, second: impl Into<Vec3>, length: f32) -> Self {
        Self::between(first.into(), second.into(), Limit::new(length, length))
    }

    /// Keeps a point on each body at most this far apart.
    pub fn rope(first: impl Into<Vec3>, second: impl Into<Vec3>, length: f32) -> Self {
        Self::between(first.into(), second.into(), Limit::at_most(length))
    }

    /// Pulls or pushes a point on each body towards this distance.
    pub fn spring(first: impl Into<Vec3>, second: impl Into<Vec3>, rest_length: f32, spring: Spring) -> Self {
        Self::between(first.into(), second.into(), Limit::new(rest_length, rest_length).spring(spring))
    }

    fn between(first: Vec3, second: Vec3, limit: Limit) -> Self {
        let frames = [first.into(), second.into()];
        Self { frames, collide: true, ..Self::free(first) }.limit(JointAxis::Distance, limit)
    }

    /// Gives each frame in its own body's frame. They need not meet.
    pub fn local(self, first: impl Into<JointFrame>, second: impl Into<JointFrame>) -> Self {
        Self { frames: [first.into(), second.into()], is_local: true, ..self }
    }

    /// Sets an axis's limit, or frees it with `None`.
    pub fn limit(mut self, axis: JointAxis, limit: impl Into<Option<Limit>>) -> Self {
        self.limits[axis as usize] = limit.into();
        self
    }

    /// Holds some axes at zero.
    pub fn lock(self, axes: impl IntoIterator<Item = JointAxis>) -> Self {
        axes.into_iter().fold(self, |joint, axis| joint.limit(axis, Limit::LOCKED))
    }

    /// Sets an axis's motor, or removes it with `None`.
    pub fn motor(mut self, axis: JointAxis, motor: impl Into<Option<Motor>>) -> Self {
        self.motors[axis as usize] = motor.into();
        self
    }

    /// Sets the force and the torque that break it. Either may be infinite.
    pub fn breaks_at(self, force: f32, torque: f32) -> Self {
        Self { break_force: force, break_torque: torque, ..self }
    }

    /// Sets whether its two bodies collide with each other.
    pub fn collide(self, collide: bool) -> Self {
        Self { collide, ..self }
    }

    /// Sets your own value.
    pub fn user_data(self, user_data: u64) -> Self {
        Self { user_data, ..self }
    }

    /// An axis's limit.
    pub fn limit_of(&self, axis: JointAxis) -> Option<Limit> {
        self.limits[axis as usize]
    }

    /// An axis's motor.
    pub fn motor_of(&self, axis: JointAxis) -> Option<Motor> {
        self.motors[axis as usize]
    }

    /// Checks every value, and brings the rotations to unit length.
    pub(crate) fn validate(&mut self) -> Result<()> {
        for frame in &mut self.frames {
            limits::within("a joint's anchor", frame.position, limits::MAX_COORDINATE)?;
            frame.rotation =
                limits::unit_rotation("the rotation of a joint's frame, or its direction,", frame.rotation)?;
        }
        for axis in
            JointAxis::LINEAR.into_iter().chain(JointAxis::ANGULAR).chain([JointAxis::Distance, JointAxis::Cone])
        {
            self.limit_of(axis).map_or(Ok(()), |limit| limit.validate(axis))?;
        }
        self.motors.iter().flatten().try_for_each(Motor::validate)?;
        if self.distance_axes == [false; 3] {
            return Err(Error::invalid("the number of a joint's distance axes", 0, "at least 1"));
        }
        axis::strength("a joint's breaking force", self.break_force)?;
        axis::strength("a joint's breaking torque", self.break_torque)
    }

    /// The limits as the solver takes them. A distance or a cone that is held at zero has no direction, so it becomes
    /// a limit on each of its axes.
    pub(crate) fn plain_limits(&self) -> [Option<Limit>; AXES] {
        let mut limits = self.limits;
        for (group, counts) in
            limits.chunks_mut(AXES / 2).zip([self.distance_axes, [self.cone_counts_twist, true, true]])
        {
            if let Some(radial) = group[3].take_if(|radial| radial.max == 0.0) {
                for axis in (0..3).filter(|&axis| counts[axis]) {
                    group[axis] = group[axis].filter(Limit::is_lock).or(Some(Limit::LOCKED.spring(radial.spring)));
                }
            }
        }
        limits
    }

    /// Which of X, Y and Z the twist is about.
    pub(crate) fn twist_axis(&self) -> usize {
        let [.., x, y, z, cone] = self.plain_limits();
        let alone = |test: fn(Option<Limit>) -> bool| match [x, y, z].map(test) {
            [true, false, false] => Some(0),
            [false, true, false] => Some(1),
            [false, false, true] => Some(2),
            _ => None,
        };
        if cone.is_some() || self.motor_of(JointAxis::Cone).is_some() {
            return 0;
        }
        alone(|limit| limit.is_none_or(|limit| limit.max.max(-limit.min) >= std::f32::consts::PI))
            .or_else(|| alone(|limit| !limit.is_some_and(|limit| limit.is_lock())))
            .or_else(|| alone(|limit| limit.is_some()))
            .unwrap_or(0)
    }
}
