//! The world's interface to the persistent kinds of constraint. Each kind owns its public calls, its registry and its
//! part of a snapshot, in its own folder. It implements [`Kind`], and is listed only here.

mod gear;
pub mod joint;
mod path;
pub mod wheel;

use super::{World, deviations::Comparison, registry::Registry};
use crate::snapshot::{Reader, Writer};
use crate::state::Motion;
use crate::{Error, JointHandle, Result};

#[derive(Debug, Clone, Default)]
pub struct ConstraintRegistry {
    pub joints: joint::registry::Joints,
    pub wheels: wheel::registry::Wheels,
    pub gears: gear::registry::Gears,
    pub paths: path::registry::Paths,
    /// The last generation that was given out, to any kind. It wraps round, and skips zero.
    pub generations: u32,
}

/// Evaluates an expression with `K` as each kind in order, and gives an array of the results.
macro_rules! each_kind {
    ($body:expr) => { each_kind!($body; joint::registry::Joints, wheel::registry::Wheels, gear::registry::Gears, path::registry::Paths) };
    ($body:expr; $($kind:ty),*) => { [$({ type K = $kind; $body }),*] };
}

pub trait Kind {
    /// The name of its section at the end of a saved world. Joints and wheels have a fixed place instead.
    const SECTION: Option<&'static str>;

    /// Called after a body is added, changed or removed. Returns whether the body must wake.
    fn body_changed(_: &mut Registry, _body: u32, _has_new_mass: bool) -> bool {
        false
    }
    /// For a kind built on joints: called after a joint's record is written. `release_joint` precedes a removal.
    fn joint_changed(_: &mut Registry, _joint: u32) {}
    fn release_joint(_: &mut World, _: JointHandle) {}
    /// Whether its section can be left out.
    fn is_empty(_: &Registry) -> bool {
        false
    }
    fn save(writer: &mut Writer, registry: &Registry, motion: &Motion);
    /// Runs after the bodies and the earlier kinds are restored. It must validate all that it reads.
    fn restore(reader: &mut Reader<'_>, registry: &mut Registry, motion: &mut Motion) -> Result<()>;
    /// For the cross-check: compares the kind's caches. `motions` is `[found, expected]`.
    fn compare(comparison: &mut Comparison<'_>, motions: [&Motion; 2]);
}

impl ConstraintRegistry {
    pub fn next_generation(&mut self) -> u32 {
        self.generations = self.generations.wrapping_add(1).max(1);
        self.generations
    }
}

pub fn body_changed(registry: &mut Registry, body: u32, has_new_mass: bool) -> bool {
    each_kind!(K::body_changed(registry, body, has_new_mass)).contains(&true)
}

pub fn joint_changed(registry: &mut Registry, joint: u32) {
    each_kind!(K::joint_changed(registry, joint));
}

pub fn release_joint(world: &mut World, joint: JointHandle) {
    each_kind!(K::release_joint(world, joint));
}

pub fn compare(comparison: &mut Comparison<'_>, motions: [&Motion; 2]) {
    each_kind!(K::compare(comparison, motions));
}

/// Saves the kinds that have a fixed place.
pub fn save(writer: &mut Writer, registry: &Registry, motion: &Motion) {
    each_kind!(K::SECTION.is_none().then(|| K::save(writer, registry, motion)));
}

pub fn restore(reader: &mut Reader<'_>, registry: &mut Registry, motion: &mut Motion) -> Result<()> {
    each_kind!(K::SECTION.is_none().then(|| K::restore(reader, registry, motion)).transpose()?);
    Ok(())
}

/// Saves the other kinds that are in use.
pub fn save_sections(writer: &mut Writer, registry: &Registry, motion: &Motion) {
    each_kind!(if let Some(name) = K::SECTION.filter(|_| !K::is_empty(registry)) {
        writer.begin_section(name);
        K::save(writer, registry, motion);
    });
}

pub fn restore_sections(reader: &mut Reader<'_>, registry: &mut Registry, motion: &mut Motion) -> Result<()> {
    each_kind!(if K::SECTION.is_some_and(|name| reader.has_section(name)) {
        K::restore(reader, registry, motion)?;
    });
    let name: Option<String> = (reader.version >= 2 && !reader.is_done()).then(|| reader.get()).transpose()?;
    let expected = "one that this release knows, in order; a newer release may read it";
    name.map_or(Ok(()), |name| Err(Error::invalid("a kind of constraint", format!("{name:?}"), expected)))
}
