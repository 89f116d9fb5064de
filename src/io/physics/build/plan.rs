//! Decides which nodes become bodies, and which triggers count as one volume.

use super::mass;
use crate::BodyKind;
use crate::io::Document;
use crate::io::physics::description::{Compound, NodePhysics};

pub struct Planned {
    pub node: usize,
    pub kind: BodyKind,
    /// It is kinematic, and follows its animated node.
    pub follows: bool,
}

/// A node's relation to the bodies, which its children inherit.
#[derive(Clone, Copy, Default)]
pub struct Role {
    /// The nearest body at or above it.
    pub body: Option<usize>,
    /// Whether colliders below this node join that body, rather than becoming static bodies of their own.
    gathers: bool,
    /// An animation moves the node relative to the world, or to the nearest simulated body.
    is_carried: bool,
    /// An animation moves the node relative to its own body.
    pub moves_on_body: bool,
}

/// The bodies, parents first, and each node's relation to them.
pub fn bodies(document: &Document, physics: &[NodePhysics<'_>], animated: &[bool]) -> (Vec<Planned>, Vec<Role>) {
    let (mut bodies, mut roles) = (Vec::<Planned>::new(), vec![Role::default(); physics.len()]);
    let mut is_joined = vec![false; physics.len()];
    for (node, joint) in physics.iter().enumerate().filter_map(|(node, own)| Some((node, own.joint.as_ref()?))) {
        (is_joined[node], is_joined[joint.connected]) = (true, true);
    }
    for &node in document.order().iter().filter(|&&node| document.nodes()[node].in_scene) {
        let (own, parent) = (&physics[node], document.nodes()[node].parent);
        let mut role = parent.map_or_else(Role::default, |parent| roles[parent]);
        role.moves_on_body |= animated[node];
        role.is_carried |= animated[node];
        let has_volume = own.is_group || !own.volumes.is_empty();
        let is_free = role.moves_on_body && role.body.is_none_or(|body| bodies[body].kind != BodyKind::Dynamic);
        let kind = match &own.motion {
            Some(motion) => {
                let (kind, is_still) = (mass::kind(motion), motion.is_at_rest());
                role.is_carried &=
                    animated[node] || kind == BodyKind::Static || (kind == BodyKind::Kinematic && is_still);
                Some(kind)
            }
            None => ((has_volume && !role.gathers) || (is_free && (has_volume || is_joined[node])))
                .then_some(BodyKind::Static),
        };
        if let Some(kind) = kind {
            role.gathers |= own.motion.is_some() || own.is_group;
            (role.body, role.moves_on_body) = (Some(bodies.len()), false);
            let follows = role.is_carried;
            bodies.push(Planned { node, kind: if follows { BodyKind::Kinematic } else { kind }, follows });
        }
        roles[node] = role;
    }
    (bodies, roles)
}

/// For each node, the node of the compound trigger that it is part of, or else the node itself.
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
