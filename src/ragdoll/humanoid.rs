//! An adult's proportions, masses and ranges of motion, in round figures.

use super::{Bone, RagdollDesc};
use crate::portable::rotation_arc;
use crate::{JointAxis, JointDesc, JointFrame, Limit, Result, limits};
use glam::{Vec3, vec3};
use std::ops::RangeInclusive;

/// From a toy to a giant, in m and kg. Within these ranges every part's size and inertia are in the engine's limits.
const HEIGHT: RangeInclusive<f32> = 0.05..=100.0;
const MASS: RangeInclusive<f32> = 1e-3..=1e8;

/// A body segment. Lengths are fractions of the person's height, and the mass is a fraction of the total.
struct Segment {
    name: &'static str,
    /// The centres of its capsule's ends.
    ends: [Vec3; 2],
    radius: f32,
    mass: f32,
    /// The parent's name, the joint's pivot, and its range of motion.
    joint: Option<(&'static str, Vec3, Range)>,
}

/// A joint's range of motion. Angles are in rad.
#[derive(Clone, Copy)]
enum Range {
    /// About X, from the rest pose.
    Hinge(f32, f32),
    /// A bone that points along `rest` stays within `cone` of the direction `middle`, and twists by up to ±`twist`.
    Ball { rest: Vec3, middle: Vec3, cone: f32, twist: f32 },
}

/// A joint of the spine, which bends further forwards than back.
const fn spine(cone: f32, twist: f32) -> Range {
    Range::Ball { rest: Vec3::Y, middle: vec3(0.0, 1.0, 0.15), cone, twist }
}

/// The ends of a trunk capsule. It lies sideways, which makes the trunk wider than it is deep.
const fn across(half_width: f32, y: f32) -> [Vec3; 2] {
    [vec3(-half_width, y, 0.0), vec3(half_width, y, 0.0)]
}

const SHOULDER: Vec3 = vec3(0.13, 0.805, 0.0);
const ELBOW: Vec3 = vec3(0.14, 0.63, 0.0);
const HIP: Vec3 = vec3(0.052, 0.51, 0.0);
const KNEE: Vec3 = vec3(0.052, 0.285, 0.0);
const ANKLE: Vec3 = vec3(0.052, 0.045, 0.0);

#[rustfmt::skip]
const TRUNK: [Segment; 4] = [
    Segment { name: "pelvis", ends: across(0.035, 0.545), radius: 0.06, mass: 0.14, joint: None },
    Segment { name: "belly", ends: across(0.03, 0.65), radius: 0.058, mass: 0.14,
        joint: Some(("pelvis", vec3(0.0, 0.6, 0.0), spine(0.45, 0.3))) },
    Segment { name: "chest", ends: across(0.035, 0.765), radius: 0.07, mass: 0.22,
        joint: Some(("belly", vec3(0.0, 0.7, 0.0), spine(0.4, 0.35))) },
    Segment { name: "head", ends: [vec3(0.0, 0.905, 0.0), vec3(0.0, 0.945, 0.0)], radius: 0.055, mass: 0.08,
        joint: Some(("chest", vec3(0.0, 0.85, 0.0), spine(0.7, 1.0))) },
];

/// The left limbs; the right ones are mirrored. A forearm includes its hand.
#[rustfmt::skip]
const LIMBS: [Segment; 5] = [
    Segment { name: "upper arm", ends: [SHOULDER, ELBOW], radius: 0.027, mass: 0.028,
        joint: Some(("chest", SHOULDER,
            Range::Ball { rest: Vec3::NEG_Y, middle: vec3(1.0, -0.5, 0.6), cone: 1.5, twist: 1.0 })) },
    Segment { name: "forearm", ends: [ELBOW, vec3(0.14, 0.43, 0.0)], radius: 0.023, mass: 0.022,
        joint: Some(("upper arm", ELBOW, Range::Hinge(-2.4, 0.0))) },
    Segment { name: "thigh", ends: [HIP, KNEE], radius: 0.042, mass: 0.1,
        joint: Some(("pelvis", HIP,
            Range::Ball { rest: Vec3::NEG_Y, middle: vec3(0.25, -1.0, 0.8), cone: 1.0, twist: 0.6 })) },
    Segment { name: "shin", ends: [KNEE, vec3(0.052, 0.06, 0.0)], radius: 0.03, mass: 0.045,
        joint: Some(("thigh", KNEE, Range::Hinge(0.0, 2.3))) },
    Segment { name: "foot", ends: [vec3(0.052, 0.024, -0.015), vec3(0.052, 0.024, 0.085)], radius: 0.024, mass: 0.015,
        joint: Some(("shin", ANKLE, Range::Hinge(-0.4, 0.8))) },
];

impl RagdollDesc {
    /// A person of this height in m and mass in kg, who stands on the origin with arms down, facing +Z. Left is +X.
    ///
    /// The bones are `pelvis`, `belly`, `chest` and `head`, and after `left ` or `right `: `upper arm`, `forearm`,
    /// `thigh`, `shin` and `foot`.
    ///
    /// # Errors
    /// Unless the height is from 5 cm to 100 m, and the mass from 1 g to 100,000 t.
    pub fn humanoid(height: f32, mass: f32) -> Result<Self> {
        limits::in_range("a humanoid's height", height, HEIGHT)?;
        limits::in_range("a humanoid's mass", mass, MASS)?;
        let sides = [(&TRUNK[..], "", 1.0), (&LIMBS, "left ", 1.0), (&LIMBS, "right ", -1.0)];
        Ok(Self::new(sides.into_iter().flat_map(|(segments, side, x)| {
            segments.iter().map(move |segment| segment.bone(side, vec3(x, 1.0, 1.0), height, mass))
        })))
    }
}

impl Segment {
    fn bone(&self, side: &str, mirror: Vec3, height: f32, mass: f32) -> Bone {
        let named = |name| [if TRUNK.iter().any(|trunk| trunk.name == name) { "" } else { side }, name].concat();
        let [from, to] = self.ends.map(|end| end * mirror * height);
        let bone = Bone::capsule(named(self.name), from, to, self.radius * height, self.mass * mass);
        let Some((parent, pivot, range)) = self.joint else { return bone };
        bone.joined_to(named(parent), range.joint(pivot * mirror * height, mirror))
    }
}

impl Range {
    fn joint(self, pivot: Vec3, mirror: Vec3) -> JointDesc {
        match self {
            Self::Hinge(min, max) => JointDesc::hinge(pivot, Vec3::X).limit(JointAxis::AboutX, Limit::new(min, max)),
            Self::Ball { rest, middle, cone, twist } => {
                let on_bone = JointFrame::along(pivot, rest);
                // The shortest rotation onto the cone's axis, so that the rest pose has no twist.
                let rotation = rotation_arc(rest, (middle * mirror).normalize()) * on_bone.rotation;
                JointDesc { frames: [JointFrame { rotation, ..on_bone }, on_bone], ..JointDesc::ball(pivot) }
                    .limit(JointAxis::Cone, Limit::at_most(cone))
                    .limit(JointAxis::AboutX, Limit::new(-twist, twist))
            }
        }
    }
}
