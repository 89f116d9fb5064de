//! Baking: simulates a file, and records its nodes' motion as an animation.

use super::pack::Packer;
use super::{Model, Pose, Transform, Warning, limits};
use crate::atomic_file::AtomicFile;
use crate::{BodyKind, Error, Result, World};
use glam::Mat4;
use std::collections::BTreeMap;
use std::path::Path;

/// What [`Model::bake`] wrote.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Baked {
    /// The indices of the nodes that moved. If none did, there is no new animation.
    pub nodes: Vec<usize>,
    /// What the new file lacks. The model's own warnings are not repeated here.
    pub warnings: Vec<Warning>,
}

impl Model {
    /// Adds the model to a world, takes `steps` steps, and writes the model's file as a GLB with one more animation.
    ///
    /// Each node that moved gets a key at the start and after each step. `progress` is called after each step.
    ///
    /// # Errors
    /// If `path` is the model's file, or a file that it refers to. After any error, the file at `path` is unchanged.
    pub fn bake(
        &self,
        world: &mut World,
        steps: u64,
        path: impl AsRef<Path>,
        mut progress: impl FnMut(),
    ) -> Result<Baked> {
        let (path, document) = (path.as_ref(), self.document());
        let fail = |message: &dyn std::fmt::Display| Error::file(&path.display().to_string(), "", message);
        let check_keys = |nodes: usize| match steps.saturating_add(1).saturating_mul(nodes.max(1) as u64) {
            ..=limits::KEYS => Ok(()),
            _ => Err(fail(&format_args!("{steps} steps of {nodes} nodes pass the limit of {} keys", limits::KEYS))),
        };
        document.check_output(path)?;
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gltf")) {
            return Err(fail(&"baking writes binary glTF, so name the file .glb"));
        }
        check_keys(self.scene().bodies.iter().filter(|body| body.kind != BodyKind::Static).count())?;
        AtomicFile::rehearse(path).map_err(|error| fail(&error))?;
        let mut packer = Packer::new(document, path)?;

        let mut loaded = self.start(world)?;
        let (mut tracks, mut sheared) = (BTreeMap::<usize, Vec<Transform>>::new(), BTreeMap::new());
        for frame in 0..=steps as usize {
            if frame > 0 {
                loaded.drive(world)?;
                world.step()?;
                progress();
            }
            let pose = loaded.pose(world)?;
            for (index, (node, &local)) in document.nodes().iter().zip(pose.locals()).enumerate() {
                if local != node.local && !tracks.contains_key(&index) {
                    check_keys(tracks.len() + 1)?;
                    tracks.insert(index, vec![node.local; frame]);
                }
                let Some(track) = tracks.get_mut(&index) else { continue };
                // `q` and `-q` are the same rotation, but a player may interpolate the long way round between them.
                let is_flipped = track.last().unwrap_or(&node.local).rotation.dot(local.rotation) < 0.0;
                track.push(Transform { rotation: if is_flipped { -local.rotation } else { local.rotation }, ..local });
                let parent = node.parent.filter(|&parent| needs_shear(&pose, index, parent));
                sheared.extend(parent.map(|parent| (index, parent)));
            }
        }

        for (node, parent) in sheared {
            let (label, parent) = (document.label(node), document.label(parent));
            let message = format!("{label} turns under the uneven scale of {parent}, which distorts it");
            packer.warnings.push(document.node_json(node)?.warning(message));
        }
        packer.animate(&tracks, world.settings().time_step)?;
        let mut file = AtomicFile::create(path).map_err(|error| fail(&error))?;
        packer.write(|bytes| file.write(bytes)).and_then(|()| file.finish()).map_err(|error| fail(&error))?;
        Ok(Baked { nodes: tracks.into_keys().collect(), warnings: packer.warnings })
    }
}

/// Whether a node's translation, rotation and scale fail to reproduce its world transform.
fn needs_shear(pose: &Pose, node: usize, parent: usize) -> bool {
    let (played, exact): (Mat4, _) = (pose.worlds()[parent] * pose.locals()[node].matrix(), pose.worlds()[node]);
    (0..3).any(|axis| played.col(axis).distance(exact.col(axis)) > 1e-3 * exact.col(axis).length())
}
