//! Which nodes are bodies, and which triggers count as one.

use super::mass;
use crate::BodyKind;
use crate::io::Document;
use crate::io::physics::description::{Compound, NodePhysics};
use glam::Vec3;

pub struct Planned {
    pub node: usize,
    pub kind: BodyKind,
    /// An animation moves it.
    pub follows: bool,
}

/// What a node hands down.
#[derive(Clone, Copy, Default)]
pub struct Standing {
    /// The nearest body at or above it.
    pub body: Option<usize>,
    /// Whether that body takes in the colliders below it.
    gathers: bool,
    /// An animation moves it in the world, or on the nearest simulated body.
    is_carried: bool,
    /// An animation moves it on its body.
    pub is_loose: bool,
}

/// The bodies, parents first, and how each node stands to them.
pub fn bodies(document: &Document, physics: &[NodePhysics<'_>], animated: &[bool]) -> (Vec<Planned>, Vec<Standing>) {
    let (mut bodies, mut standings) = (Vec::<Planned>::new(), vec![Standing::default(); physics.len()]);
    let mut is_joined = vec![false; physics.len()];
    for (node, joint) in physics.iter().enumerate().filter_map(|(node, own)| Some((node, own.joint.as_ref()?))) {
        (is_joined[node], is_joined[joint.connected]) = (true, true);
    }
    for &node in document.order().iter().filter(|&&node| document.nodes()[node].in_scene) {
        let (own, mut standing) =
            (&physics[node], document.nodes()[node].parent.map_or_else(Standing::default, |parent| standings[parent]));
        standing.is_loose |= animated[node];
        standing.is_carried |= animated[node];
        let has_volume = own.is_group || !own.volumes.is_empty();
        let is_free = standing.is_loose && standing.body.is_none_or(|body| bodies[body].kind != BodyKind::Dynamic);
        let kind = match &own.motion {
            Some(motion) => {
                let (kind, is_still) =
                    (mass::kind(motion), [motion.linear_velocity, motion.angular_velocity] == [Vec3::ZERO; 2]);
                standing.is_carried &=
                    animated[node] || kind == BodyKind::Static || (kind == BodyKind::Kinematic && is_still);
                Some(kind)
            }
            None => ((has_volume && !standing.gathers) || (is_free && (has_volume || is_joined[node])))
                .then_some(BodyKind::Static),
        };
        if let Some(kind) = kind {
            standing.gathers |= own.motion.is_some() || own.is_group;
            (standing.body, standing.is_loose) = (Some(bodies.len()), false);
            let follows = standing.is_carried;
            bodies.push(Planned { node, kind: if follows { BodyKind::Kinematic } else { kind }, follows });
        }
        standings[node] = standing;
    }
    (bodies, standings)
}

/// For each node, the one whose volume its trigger is part of. That may be itself.
pub fn volumes(document: &Document, physics: &[NodePhysics<'_>]) -> Vec<usize> {
    let (mut volumes, mut areas): (Vec<_>, _) = ((0..physics.len()).collect(), vec![None; physics.len()]);
    for &node in document.order() {
        let own = &physics[node];
        let area = document.nodes()[node].parent.and_then(|parent| areas[parent]).filter(|_| own.motion.is_none());
        if volumes[node] == node && own.compound.is_none() {
            volumes[node] = area.unwrap_or(node);
        }
        let volume = volumes[node];
        areas[node] = match &own.compound {
            None => area,
            Some(Compound::Descendants) => Some(volume),
            Some(Compound::Listed(members)) => {
                members.iter().for_each(|&member| volumes[member] = volume);
                None
            }
        };
    }
    volumes
}
