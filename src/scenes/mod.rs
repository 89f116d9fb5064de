//! The built-in scenes, and their stability measures. Tests, benchmarks and the command line share them.
//!
//! ```
//! use tumble3d::scenes::{Meter, Scene};
//! use tumble3d::{Backend, World};
//!
//! # fn main() -> tumble3d::Result<()> {
//! let mut world = World::on(&Backend::cpu());
//! let scene = Scene::named("wall:5")?;
//! let mut play = scene.start(&mut world)?;
//! let mut meter = Meter::new(&scene, 120);
//! for _ in 0..120 {
//!     play.drive(&mut world)?;
//!     world.step()?;
//!     meter.record_world(&world)?;
//! }
//! assert!(meter.measures().sag < 0.005);
//! # Ok(()) }
//! ```

mod cars;
mod crowd;
mod dancers;
mod demolition;
mod drivers;
mod hair;
mod hanging;
mod layouts;
mod measures;
mod medley;
mod play;
mod random;
mod scale;
mod shapes;
mod stairs;
mod stroll;
mod terrain;
mod traffic;
mod wreck;

pub use crate::assembly::SceneJoint;
pub use cars::car;
pub use dancers::SceneRig;
pub use measures::{Measures, Meter};
pub use play::Play;

use crate::assembly::assemble;
use crate::character::CharacterDesc;
use crate::{BodyDesc, BodyHandle, Error, Result, World};

/// The most bodies that a built-in scene may have.
const MAX_BODIES: u64 = 4_000_000;

/// Bodies, joints, characters, drivers and rigs, ready to be added to a world.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Scene {
    /// The bodies, in the order in which they are added.
    pub bodies: Vec<BodyDesc>,
    /// The characters, which are added after the bodies and wander near where they start.
    pub characters: Vec<CharacterDesc>,
    /// The joints, which are added in order after the bodies.
    pub joints: Vec<SceneJoint>,
    /// The indices of the vehicles that get a driver, which circles near its start. Each body must have wheels.
    pub driven: Vec<usize>,
    /// Rigs with spring bones.
    pub rigs: Vec<SceneRig>,
}

/// A family of built-in scenes, whose members are named `name:N`.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Family {
    /// The part before the colon.
    pub name: &'static str,
    /// The default N, used when the name has no colon.
    pub usual: u32,
    /// A one-line description.
    pub summary: &'static str,
    /// The words that stand for an N of 1, 2 and so on, if its members are named by words.
    pub words: &'static [&'static str],
    max_n: u32,
    build: fn(u32) -> Scene,
}

/// Every family of built-in scenes.
pub fn families() -> &'static [Family] {
    layouts::FAMILIES
}

impl Scene {
    /// Builds a scene such as `wall:20`.
    pub fn named(name: &str) -> Result<Self> {
        let (family, size) = name.split_once(':').map_or((name, None), |(family, size)| (family, Some(size)));
        let family = families().iter().find(|known| known.name == family).ok_or_else(|| Error::UnknownScene {
            name: name.into(),
            known: families().iter().map(|family| family.name).collect::<Vec<_>>().join(", "),
        })?;
        let by_word = |size| (1..).zip(family.words).find_map(|(n, word)| (*word == size).then_some(n));
        let size = size.map_or(Some(family.usual), |size| by_word(size).or_else(|| size.parse().ok()));
        let size = size.filter(|size| (family.min_n()..=family.max_n).contains(size)).ok_or_else(|| {
            let expected = match family.words {
                [] => format!("{}:N with a whole N from {} to {}", family.name, family.min_n(), family.max_n),
                _ => (1..=family.max_n).map(|n| family.member(n)).collect::<Vec<_>>().join(" or "),
            };
            Error::invalid("the scene", format!("{name:?}"), expected)
        })?;
        Ok((family.build)(size))
    }

    /// A scene with nothing but bodies.
    pub(crate) fn of(bodies: impl IntoIterator<Item = BodyDesc>) -> Self {
        Self { bodies: bodies.into_iter().collect(), ..Self::default() }
    }

    /// Appends another scene's bodies and joints.
    fn append(&mut self, Self { bodies, joints, .. }: Self) {
        let shift = |index| index + self.bodies.len();
        let shifted = |joint: SceneJoint| SceneJoint::new(joint.first.map(shift), shift(joint.second), joint.desc);
        self.joints.extend(joints.into_iter().map(shifted));
        self.bodies.extend(bodies);
    }

    /// Adds every body and joint to a world, or none if one is refused, and returns the bodies' handles in order.
    ///
    /// This leaves out characters, drivers and rigs. [`start`](Self::start) adds those too.
    pub fn add_to(&self, world: &mut World) -> Result<Vec<BodyHandle>> {
        Ok(assemble(world, &self.bodies, &self.joints)?.0)
    }
}

impl Family {
    /// The name of one of its scenes, such as `wall:20` or `crash:simple`.
    pub fn member(&self, n: u32) -> String {
        match n.checked_sub(1).and_then(|i| self.words.get(i as usize)) {
            Some(word) => format!("{}:{word}", self.name),
            None => format!("{}:{n}", self.name),
        }
    }

    /// The minimum N: 1 where N is a count, and otherwise 0.
    fn min_n(&self) -> u32 {
        u32::from(!matches!(self.name, "bounce" | "slope" | "roll"))
    }
}
