//! Joint descriptions. There is one generic six-degree-of-freedom joint, and hinges, sliders and so on are presets.

mod axis;
mod state;

pub use axis::{JointAxis, Limit, Motor, Spring};
pub use state::JointState;

use crate::portable::PortableQuat;
use crate::setters::setters;
use crate::{Error, Result, limits};
use glam::{Quat, Vec3};

/// The number of [`JointAxis`] variants.
pub(crate) const AXES: usize = 8;

/// A joint's anchor and axes on one of its bodies. A point converts into a frame with no rotation.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct JointFrame {
    /// The anchor, m.
    pub position: Vec3,
    /// The orientation of the joint's axes.
    pub rotation: Quat,
}

impl JointFrame {
    /// A frame at `position` whose X axis points along `direction`, which need not be normalized.
    pub fn along(position: impl Into<Vec3>, direction: impl Into<Vec3>) -> Self {
        // A zero or non-finite direction gives a NaN rotation, which `add_joint` rejects.
        let rotation = direction.into().try_normalize().map_or(Quat::NAN, |to| {
            // A shortest arc of nearly 180° loses precision, so a half turn is applied separately.
            let flip = if to.x < 0.0 { Quat::from_xyzw(0.0, 1.0, 0.0, 0.0) } else { Quat::IDENTITY };
            let from = flip.rotate(Vec3::X);
            Quat::from_vec4(from.cross(to).extend(1.0 + from.dot(to))).normalized() * flip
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
/// Frames are in world space, at the bodies' poses when the joint is added, unless set with [`local`](Self::local).
///
/// ```
/// use tumble3d::{JointAxis, JointDesc, Limit, Motor};
/// let door = JointDesc::hinge([0.5, 1.0, 0.0], [0.0, 1.0, 0.0])
///     .limit(JointAxis::AboutX, Limit::new(0.0, 2.0))
///     .motor(JointAxis::AboutX, Motor::velocity(-0.5, 20.0))
///     .breaks_at(5000.0, f32::INFINITY);
/// ```
#[doc(alias("GenericJoint", "SixDOFConstraint", "D6"))]
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default = "blank", deny_unknown_fields)
)]
pub struct JointDesc {
    /// The frames on the first and the second body.
    pub frames: [JointFrame; 2],
    /// Whether each frame is in its own body's space, and not in world space.
    pub is_local: bool,
    /// Which of X, Y and Z count for [`JointAxis::Distance`]. Default all. With two, it is the distance to a line.
    pub distance_axes: [bool; 3],
    /// Makes [`JointAxis::Cone`] measure the full rotation between the frames, including twist. Default false.
    pub cone_counts_twist: bool,
    /// The joint breaks when its mean force over a step exceeds this, N. Default infinity.
    #[cfg_attr(feature = "serde", serde(with = "crate::unbounded"))]
    pub break_force: f32,
    /// The joint breaks when its mean torque about the second frame's origin exceeds this, N·m. Default infinity.
    #[cfg_attr(feature = "serde", serde(with = "crate::unbounded"))]
    pub break_torque: f32,
    /// Whether the two bodies collide with each other. Default false, but true for distance, rope and spring joints.
    pub collide: bool,
    /// A value for your own use. A break event returns it.
    pub user_data: u64,
    /// A disabled joint applies no force and filters no collision. Its gears and its path rest too. Default true.
    pub enabled: bool,
    pub(crate) limits: [Option<Limit>; AXES],
    pub(crate) motors: [Option<Motor>; AXES],
}

/// The values of the fields that a file leaves out.
#[cfg(feature = "serde")]
fn blank() -> JointDesc {
    JointDesc::free(Vec3::ZERO)
}

impl JointDesc {
    /// A generic joint with every axis free. Both of its frames start as `frame`.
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
            enabled: true,
            limits: [None; AXES],
            motors: [None; AXES],
        }
    }

    /// A ball (spherical) joint: free rotation about a point. For a shoulder, give it a frame
    /// [along](JointFrame::along) the limb, and limit [`JointAxis::Cone`] and [`JointAxis::AboutX`].
    #[doc(alias("spherical", "PointConstraint", "SwingTwist"))]
    pub fn ball(frame: impl Into<JointFrame>) -> Self {
        Self::free(frame).lock(JointAxis::LINEAR)
    }

    /// A hinge (revolute) joint: rotation about one line, which becomes [`JointAxis::AboutX`].
    #[doc(alias = "revolute")]
    pub fn hinge(point: impl Into<Vec3>, direction: impl Into<Vec3>) -> Self {
        Self::ball(JointFrame::along(point, direction)).lock([JointAxis::AboutY, JointAxis::AboutZ])
    }

    /// A slider (prismatic) joint: translation along one line, which becomes [`JointAxis::X`], and no rotation.
    #[doc(alias = "prismatic")]
    pub fn slider(point: impl Into<Vec3>, direction: impl Into<Vec3>) -> Self {
        Self::weld(JointFrame::along(point, direction)).limit(JointAxis::X, None)
    }

    /// A weld (fixed) joint: no relative motion. Its reaction torque is measured about this frame's origin.
    #[doc(alias = "fixed")]
    pub fn weld(frame: impl Into<JointFrame>) -> Self {
        Self::ball(frame).lock(JointAxis::ANGULAR)
    }

    /// A distance joint: a rigid rod of this length between a point on each body.
    pub fn distance(first: impl Into<Vec3>, second: impl Into<Vec3>, length: f32) -> Self {
        Self::between(first.into(), second.into(), Limit::new(length, length))
    }

    /// A rope joint: keeps a point on each body at most `length` apart.
    pub fn rope(first: impl Into<Vec3>, second: impl Into<Vec3>, length: f32) -> Self {
        Self::between(first.into(), second.into(), Limit::at_most(length))
    }

    /// A spring joint: pulls or pushes a point on each body towards `rest_length` apart.
    pub fn spring(first: impl Into<Vec3>, second: impl Into<Vec3>, rest_length: f32, spring: Spring) -> Self {
        Self::between(first.into(), second.into(), Limit::new(rest_length, rest_length).spring(spring))
    }

    fn between(first: Vec3, second: Vec3, limit: Limit) -> Self {
        let frames = [first.into(), second.into()];
        Self { frames, collide: true, ..Self::free(first) }.limit(JointAxis::Distance, limit)
    }

    /// Sets each frame in its own body's space. The two frames need not coincide.
    pub fn local(self, first: impl Into<JointFrame>, second: impl Into<JointFrame>) -> Self {
        Self { frames: [first.into(), second.into()], is_local: true, ..self }
    }

    /// Sets an axis's limit, or frees it with `None`.
    pub fn limit(mut self, axis: JointAxis, limit: impl Into<Option<Limit>>) -> Self {
        self.limits[axis as usize] = limit.into();
        self
    }

    /// Locks these axes at zero.
    pub fn lock(self, axes: impl IntoIterator<Item = JointAxis>) -> Self {
        axes.into_iter().fold(self, |joint, axis| joint.limit(axis, Limit::LOCKED))
    }

    /// Sets an axis's motor, or removes it with `None`.
    pub fn motor(mut self, axis: JointAxis, motor: impl Into<Option<Motor>>) -> Self {
        self.motors[axis as usize] = motor.into();
        self
    }

    /// Sets the force, N, and the torque, N·m, above which the joint breaks. Either may be infinite.
    pub fn breaks_at(self, force: f32, torque: f32) -> Self {
        Self { break_force: force, break_torque: torque, ..self }
    }

    setters! {
        /// Sets whether the two bodies collide with each other.
        #[doc(alias("collide_connected", "contacts_enabled"))]
        collide: bool,
        /// Sets the user data.
        user_data: u64,
        /// Sets whether the joint is enabled.
        enabled: bool,
    }

    /// An axis's limit.
    pub fn limit_of(&self, axis: JointAxis) -> Option<Limit> {
        self.limits[axis as usize]
    }

    /// An axis's motor.
    pub fn motor_of(&self, axis: JointAxis) -> Option<Motor> {
        self.motors[axis as usize]
    }

    /// Checks every value, and normalizes the rotations.
    pub(crate) fn validate(&mut self) -> Result<()> {
        for frame in &mut self.frames {
            limits::within("a joint's anchor", frame.position, limits::MAX_COORDINATE)?;
            let name = "the rotation of a joint's frame, or its direction,";
            frame.rotation = limits::unit_rotation(name, frame.rotation)?;
        }
        let radial = [JointAxis::Distance, JointAxis::Cone];
        for axis in JointAxis::LINEAR.into_iter().chain(JointAxis::ANGULAR).chain(radial) {
            self.limit_of(axis).map_or(Ok(()), |limit| limit.validate(axis))?;
        }
        self.motors.iter().flatten().try_for_each(Motor::validate)?;
        if self.distance_axes == [false; 3] {
            return Err(Error::invalid("the number of a joint's distance axes", 0, "at least 1"));
        }
        axis::check_strength("a joint's breaking force", self.break_force)?;
        axis::check_strength("a joint's breaking torque", self.break_torque)
    }

    /// The limits as the solver takes them. A distance or cone limit with a maximum of zero has no direction, so it is
    /// replaced by a lock on each axis that it measures.
    pub(crate) fn plain_limits(&self) -> [Option<Limit>; AXES] {
        let mut limits = self.limits;
        let measured = [self.distance_axes, [self.cone_counts_twist, true, true]];
        for (group, counts) in limits.chunks_mut(AXES / 2).zip(measured) {
            if let Some(radial) = group[3].take_if(|radial| radial.max == 0.0) {
                for axis in (0..3).filter(|&axis| counts[axis]) {
                    group[axis] = group[axis].filter(Limit::is_lock).or(Some(Limit::LOCKED.spring(radial.spring)));
                }
            }
        }
        limits
    }

    /// The twist axis: 0, 1 or 2 for X, Y or Z.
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
