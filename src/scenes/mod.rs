//! The built-in scenes, and the measures that they are judged by. Tests, benchmarks and the command line share them.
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

mod crowd;
mod layouts;
mod measures;
mod play;
mod random;
mod scale;
mod shapes;
mod stroll;
mod terrain;

pub use measures::{Measures, Meter};
pub use play::Play;

use crate::character::CharacterDesc;
use crate::{BodyDesc, BodyHandle, Error, Result, World};

/// The most bodies that a built-in scene may have.
const MAX_BODIES: u64 = 4_000_000;

/// Bodies and what steers them, ready to be added to a world.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Scene {
    /// In the order in which they are added.
    pub bodies: Vec<BodyDesc>,
    /// They are added after the bodies, and stroll about where they start.
    pub characters: Vec<CharacterDesc>,
}

/// A family of built-in scenes, whose members are named `name:N`.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Family {
    /// The part before the colon.
    pub name: &'static str,
    /// The usual N, which the name alone stands for.
    pub usual: u32,
    /// What the scene is, in a line.
    pub summary: &'static str,
    largest: u32,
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
        let size = size.map_or(Some(family.usual), |size| size.parse().ok());
        let size = size.filter(|size| (family.smallest()..=family.largest).contains(size)).ok_or_else(|| {
            let expected = format!("{}:N with a whole N from {} to {}", family.name, family.smallest(), family.largest);
            Error::invalid("the scene", format!("{name:?}"), expected)
        })?;
        Ok((family.build)(size))
    }

    /// One with nothing but bodies.
    fn of(bodies: impl IntoIterator<Item = BodyDesc>) -> Self {
        Self { bodies: bodies.into_iter().collect(), characters: Vec::new() }
    }

    /// Adds every body to a world, or none if one is refused, and returns their handles in order.
    ///
    /// A scene may have more than bodies: [`start`](Self::start) adds all of it.
    pub fn add_to(&self, world: &mut World) -> Result<Vec<BodyHandle>> {
        world.add_bodies(self.bodies.iter().cloned())
    }
}

impl Family {
    /// Zero makes sense where N is not a count.
    fn smallest(&self) -> u32 {
        u32::from(!matches!(self.name, "bounce" | "slope" | "roll"))
    }
}
