//! Rollback: saving a world to a reusable checkpoint, and restoring it in place.

mod registry;

use super::engine::Engine;
use super::{World, check_solver, events::Journal, targets::Targets};
use crate::state::{Carried, LogMark};
use crate::{Error, Result, Settings};
use registry::SavedRegistry;
use std::fmt;

/// One world's state in memory, to [roll back](World::roll_back) to. To keep a state in a file or give it to another
/// world, use a [`Snapshot`](crate::Snapshot).
///
/// ```
/// use tumble3d::{Backend, BodyDesc, Checkpoint, Shape, World};
/// # fn main() -> tumble3d::Result<()> {
/// let (mut world, mut checkpoint) = (World::on(&Backend::cpu()), Checkpoint::new());
/// let ball = world.add_body(BodyDesc::dynamic(Shape::sphere(0.5)))?;
/// world.save_checkpoint(&mut checkpoint)?;
/// world.step()?;
/// world.remove_body(ball)?;
/// world.roll_back(&checkpoint)?;
/// assert_eq!(world.body(ball)?.position.y, 0.0);
/// # Ok(()) }
/// ```
#[doc(alias("rollback", "StateRecorder"))]
#[derive(Clone, Default)]
pub struct Checkpoint {
    registry: SavedRegistry,
    carried: Carried,
    /// The CPU back end's log, as of `carried`.
    motion_edits: LogMark,
    settings: Settings,
    targets: Targets,
    journal: Journal,
}

impl Checkpoint {
    /// An empty checkpoint.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of steps that its world had taken.
    pub fn steps(&self) -> u64 {
        self.carried.motion.steps
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint").field("steps", &self.steps()).finish_non_exhaustive()
    }
}

/// # Rollback
///
/// On the CPU, both calls cost in proportion to the moving bodies, their contacts and joints, and the bodies that have
/// been edited since the checkpoint was saved. On a GPU they wait for the device, and move every body's state.
impl World {
    /// Saves the world's state over that in a checkpoint. Only the first save to each copies the whole world.
    #[cfg_attr(feature = "tracing", tracing::instrument(skip_all))]
    pub fn save_checkpoint(&mut self, checkpoint: &mut Checkpoint) -> Result<()> {
        let Checkpoint { registry, carried, motion_edits, settings, targets, journal } = checkpoint;
        match &self.engine {
            Engine::Cpu(cpu) => *motion_edits = cpu.save(&self.registry.model, carried, *motion_edits),
            #[cfg(feature = "gpu")]
            Engine::Gpu(_) => {
                (*carried, *motion_edits) = (self.engine.carried()?, LogMark::default());
                carried.event_buffers.clear();
            }
        }
        self.read_event_buffers();
        self.targets.settle(self.engine.steps());
        registry.save(&self.registry);
        (*settings, *targets, *journal) = (self.settings, self.targets.clone(), self.journal.clone());
        Ok(())
    }

    /// Returns the world to a checkpoint's state. The same calls then give the same handles, motion and events again, bit
    /// for bit. The back end, the render buffers and the [watch](Self::watch) stay as they are.
    ///
    /// A handle that was made since may come to name another body. Events that have not been taken are replaced by those
    /// that had not been taken then.
    ///
    /// # Errors
    /// If the checkpoint is empty, or was last saved by another world.
    #[cfg_attr(feature = "tracing", tracing::instrument(skip_all))]
    pub fn roll_back(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        let Checkpoint { registry, carried, motion_edits, settings, targets, journal } = checkpoint;
        if !registry.is_of(&self.registry) {
            return Err(Error::invalid("a checkpoint", "empty, or of another world", "one that this world has saved"));
        }
        check_solver(settings, &self.backend)?;
        registry.restore(&mut self.registry)?;
        (self.settings, self.targets, self.journal) = (*settings, targets.clone(), journal.clone());
        self.watched = None;
        self.trees.note_placement();
        #[cfg(feature = "gpu")]
        self.stage.iter_mut().for_each(crate::gpu::RenderStage::discard_forces);
        match &mut self.engine {
            Engine::Cpu(cpu) => cpu.restore(&self.registry.model, carried, *motion_edits),
            #[cfg(feature = "gpu")]
            Engine::Gpu(_) => {
                let mut carried = carried.clone();
                carried.motion.grow(self.registry.slots.len());
                self.start_from(carried);
            }
        }
        Ok(())
    }
}
