//! Setting and reading paths.

mod kind;
pub mod registry;

use crate::portable::PortableQuat;
use crate::state::Pose;
use crate::world::World;
use crate::{Error, JointHandle, PathDesc, PathState, Result};

/// # Paths
impl World {
    /// Holds a joint's second anchor to a path, which lies in the joint's first frame and moves with it.
    ///
    /// The joint is usually [`free`](crate::JointDesc::free). This replaces any path on it, and `None` removes the path.
    /// So does removing the joint. A new path with no [`start`](PathDesc::start) needs the bodies' poses, so on a GPU
    /// it waits for the queued steps.
    ///
    /// ```
    /// use tumble3d::{Backend, BodyDesc, JointDesc, Path, PathDesc, Shape, World};
    /// # fn main() -> tumble3d::Result<()> {
    /// let mut world = World::on(&Backend::cpu());
    /// let wire = Path::through([[0.0, 5.0, 0.0], [4.0, 2.0, 1.0], [9.0, 1.0, 0.0]], false)?;
    /// let bead = world.add_body(BodyDesc::dynamic(Shape::sphere(0.1)).position([0.0, 5.0, 0.0]))?;
    /// let joint = world.add_joint(None, bead, JointDesc::free([0.0; 3]).local([0.0; 3], [0.0; 3]))?;
    /// world.set_path(joint, PathDesc::new(wire.clone()).motor(2.0, 1000.0))?;
    /// for _ in 0..60 {
    ///     world.step()?;
    /// }
    /// assert!(world.body(bead)?.position.distance(wire.frame_at(2.0).position) < 0.02);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If the handle is stale, a value is out of range, or a joint that has no path yet locks a linear axis.
    pub fn set_path(&mut self, joint: JointHandle, desc: impl Into<Option<PathDesc>>) -> Result<()> {
        let (entry, mut desc) = (self.registry.joint(joint)?, desc.into());
        if let Some(desc) = &mut desc {
            desc.validate()?;
            let old = self.path(joint)?;
            if old.is_none() && self.registry.model.constraints.joints[joint.slot as usize].locks()[0] != 0 {
                return Err(Error::invalid("a path's joint", joint.to_string(), "one that locks no linear axis"));
            }
            if desc.start.is_none() && old.is_none_or(|old| old.path != desc.path) {
                let (first, second) =
                    (entry.bodies.0.map(|body| self.body(body)).transpose()?, self.body(entry.bodies.1)?);
                let [base, anchor] = entry.desc.frames;
                let (first, second) = (first.as_ref().map_or(Pose::IDENTITY, Pose::from), Pose::from(&second));
                let span = first.span_to(
                    first.rotation.rotate(base.position),
                    &second,
                    second.rotation.rotate(anchor.position),
                );
                desc.start = Some(desc.path.nearest((first.rotation * base.rotation).conjugate().rotate(span)));
            }
        }
        let bodies = entry.bodies;
        if self.registry.set_path(joint.slot, desc) {
            self.wake_ends(bodies);
        }
        Ok(())
    }

    /// The path on a joint, if it has one. Its `start` is `None`, so setting an edited copy leaves the body in place.
    pub fn path(&self, joint: JointHandle) -> Result<Option<&PathDesc>> {
        self.registry.joint(joint)?;
        Ok(self.registry.constraints.paths.by_joint.get(&joint.slot).map(|entry| &entry.desc))
    }

    /// A body's place on its path and the path's reaction, after every step so far. On a GPU this waits for them.
    ///
    /// # Errors
    /// If the handle is stale, or the joint has no path.
    pub fn path_state(&self, joint: JointHandle) -> Result<PathState> {
        self.registry.joint(joint)?;
        let entry = self.registry.constraints.paths.by_joint.get(&joint.slot);
        let slot = entry.ok_or_else(|| Error::invalid("a path's joint", joint.to_string(), "one with a path"))?.slot;
        let (records, joint) = (&self.registry.model.constraints, joint.slot as usize);
        self.engine.read_caches(|motion| {
            let path = &records.paths[slot as usize];
            let cache = path.cache(motion.caches.paths.get(slot as usize));
            let holds = records.joints[joint].holds(motion.caches.joints.get(joint));
            let is_live = f32::from(holds && !path.bodies().iter().any(|&body| motion.is_disabled(body)));
            PathState { distance: cache.distance, force: cache.force * is_live, torque: cache.torque * is_live }
        })
    }
}
