//! Spring bones in the output of `run` and `check`.

use crate::Outcome;
use crate::source::Running;
use serde::Serialize;
use tumble3d::World;

/// The distance allowed between a bone's tail on the two back ends after a step, at a model scale of 1, m.
pub const TOLERANCE: f32 = 1e-4;

#[derive(Serialize)]
pub struct Bone {
    name: String,
    position: [f32; 3],
    tail: [f32; 3],
}

pub fn count(play: &Running) -> usize {
    play.springs().map_or(0, |springs| springs.stats().bones)
}

pub fn list(play: &Running) -> Outcome<Vec<Bone>> {
    let Some(springs) = play.springs() else { return Ok(Vec::new()) };
    let bones = springs.all_transforms()?.iter().enumerate().filter(|(_, node)| node.swings());
    let name = |slot: usize| play.name_of_node(slot).unwrap_or_else(|| slot.to_string());
    let bones = bones.map(|(i, bone)| Bone { name: name(i), position: bone.position().into(), tail: bone.tail.into() });
    Ok(bones.collect())
}

/// The combined state hash of the bodies and any spring bones.
pub fn state_hash(world: &World, play: &Running) -> Outcome<u64> {
    Ok(world.state_hash()? ^ play.springs().map_or(Ok(0), |springs| springs.state_hash())?)
}

/// The largest distance between corresponding bone tails in two copies of a scene, at a model scale of 1, m.
pub fn max_tail_gap(play: &Running, other: &Running) -> Outcome<f32> {
    let Some((ours, theirs)) = play.springs().zip(other.springs()) else { return Ok(0.0) };
    let mut worst = 0.0;
    for rig in ours.rigs() {
        let (scale, pairs) = (ours.root(rig)?.scale.x, ours.transforms(rig)?.iter().zip(theirs.transforms(rig)?));
        // With `abs` and `total_cmp`, a NaN counts as the largest distance.
        let gaps = pairs.map(|(a, b)| (a.tail.distance(b.tail) / scale).abs());
        worst = gaps.fold(worst, |a, b| std::cmp::max_by(a, b, f32::total_cmp));
    }
    Ok(worst)
}
