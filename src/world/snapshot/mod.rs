//! Saving a world, and restoring it.
//!
//! The back end's raw events are read into the journal first. So they need not be saved, nor need the former slot
//! owners and the removed joints and bodies that only raw events refer to.

mod bodies;
mod journal;
pub mod manifolds;
mod motion;
mod residuals;
mod rules;
mod substeps;

use super::registry::Registry;
use super::targets::Targets;
use super::{World, check_solver, constraints};
use crate::snapshot::{Reader, Sectioned, Tag, Writer, is_unit, require};
use crate::state::{Carried, KINEMATIC, Motion, Pose};
use crate::{Backend, Result, Snapshot, Watch, limits};
use glam::{Quat, Vec3};
use std::path::Path;

/// The name of the snapshot section that [`World::save`] writes.
const NAME: &str = "world";

/// # Saving
///
/// To save characters, spring bones or bytes of your own along with a world, use a [`Snapshot`].
impl World {
    /// Writes the whole world to a file, which is replaced atomically. On a GPU this waits for the steps.
    ///
    /// ```
    /// use tumble3d::{Backend, BodyDesc, Shape, World};
    /// # fn main() -> tumble3d::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("level.t3d");
    /// let mut world = World::on(&Backend::cpu());
    /// let ball = world.add_body(BodyDesc::dynamic(Shape::sphere(0.5)))?;
    /// world.step()?;
    /// world.save(&path)?;
    /// assert_eq!(World::load(&path, &Backend::auto())?.body(ball)?, world.body(ball)?);
    /// # Ok(()) }
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.snapshot()?.save(path)
    }

    /// Loads a file's first world onto any back end. On the device that saved it, it goes on exactly as the original.
    ///
    /// # Errors
    /// As [`Snapshot::open`] and [`Snapshot::get`].
    pub fn load(path: impl AsRef<Path>, backend: &Backend) -> Result<Self> {
        Snapshot::open(path)?.first(backend)
    }

    /// The bytes that [`save`](Self::save) would write.
    #[doc(alias = "serialize")]
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.snapshot()?.to_bytes())
    }

    /// Like [`load`](Self::load), but from memory.
    pub fn from_bytes(bytes: &[u8], backend: &Backend) -> Result<Self> {
        Snapshot::from_bytes("snapshot", bytes)?.first(backend)
    }

    fn snapshot(&self) -> Result<Snapshot> {
        let mut snapshot = Snapshot::new();
        snapshot.put(NAME, self).map(|()| snapshot)
    }
}

impl Sectioned for World {
    const TAG: Tag = *b"WRLD";
    const KIND: &'static str = "world";

    fn write_section(&self, writer: &mut Writer) -> Result<()> {
        let Self {
            engine,
            registry,
            settings,
            targets,
            journal,
            watch,
            backend: _,
            backup_interval: _,
            watched: _,
            trees: _,
            poses: _,
            render_origin: _,
            #[cfg(feature = "gpu")]
                stage: _,
            #[cfg(feature = "gpu")]
                compile_error: _,
        } = self;
        let Carried { motion, manifolds, event_buffers } = engine.carried()?;
        let mut journal = journal.clone();
        event_buffers.into_iter().for_each(|events| journal.read_events(events, registry));
        journal.hits.end_before(motion.steps, &mut journal.events.hits);

        writer.put(&(*settings, motion.steps));
        bodies::put(writer, registry);
        motion::put(writer, &motion, &registry.model);
        constraints::save(writer, registry, &motion);
        manifolds::put(writer, &manifolds, &registry.model);
        let mut targets = targets.clone();
        targets.settle(engine.steps());
        writer.list(&targets.next, |writer, (&slot, &target)| {
            writer.put(&(slot, target.map(|it| (it.position, it.rotation))))
        });
        writer.put(&journal);
        writer.put(watch);
        manifolds::put_steady(writer, &manifolds, &registry.model);
        substeps::put(writer, settings, registry, &manifolds);
        rules::put(writer, registry, &journal);
        residuals::put(writer, &registry.model, &motion, &targets, &journal);
        bodies::put_retired(writer, registry);
        constraints::save_sections(writer, registry, &motion);
        Ok(())
    }

    fn read_section(reader: &mut Reader<'_>) -> Result<Self> {
        let (mut settings, steps) = reader.get()?;
        require(steps <= u64::MAX / 2, "the number of steps", steps, "under 2^63")?;
        let (mut registry, mut motion) = (bodies::get(reader)?, Motion { steps, ..Motion::default() });
        motion::get(reader, &mut motion, &registry.model)?;
        constraints::restore(reader, &mut registry, &mut motion)?;
        let mut manifolds = manifolds::get(reader, &registry.model)?;
        let next = reader.list(|reader| target(reader, &registry))?.into_iter().collect();
        let mut targets = Targets { next, ..Targets::default() };
        let (mut journal, watch) = reader.get()?;
        if let Watch::Bodies(bodies) = &watch {
            require(bodies.is_sorted_by(|a, b| a < b), "the watched bodies", "out of order", "in rising order")?;
        }
        if reader.has_section(manifolds::STEADY) {
            manifolds::get_steady(reader, &mut manifolds, &registry.model)?;
        }
        substeps::get(reader, &mut settings, &mut registry, &mut manifolds)?;
        rules::get(reader, &mut registry, &mut journal)?;
        residuals::get(reader, &mut registry, &mut motion, (&mut targets, &mut journal))?;
        bodies::get_retired(reader, &mut registry)?;
        constraints::restore_sections(reader, &mut registry, &mut motion)?;
        check_solver(&settings, reader.backend)?;
        let mut world = Self { registry, settings, targets, journal, watch, ..Self::on(reader.backend) };
        world.start_from(Carried { motion, manifolds, event_buffers: Vec::new() });
        Ok(world)
    }
}

fn target(reader: &mut Reader<'_>, registry: &Registry) -> Result<(u32, Option<Pose>)> {
    let (slot, target): (u32, Option<(Vec3, Quat)>) = reader.get()?;
    let is_kinematic = registry.model.bodies.get(slot as usize).is_some_and(|body| body.kind == KINEMATIC);
    require(is_kinematic, "the slot of a body with a target", slot, "that of a kinematic body")?;
    if let Some((position, rotation)) = target {
        limits::within("a target's position", position, limits::MAX_COORDINATE)?;
        is_unit("a target's rotation", rotation)?;
    }
    Ok((slot, target.map(|(position, rotation)| Pose { position, rotation, ..Pose::IDENTITY })))
}
