//! Converts a file's joint to one or more of the engine's.
//!
//! An engine joint has one limit and one motor per axis, one cone about X, and one twist axis. A file may have several
//! of each, about any axis. So frames are rotated to bring an axis to X, and what does not fit goes in another joint.

use crate::io::physics::description::{AxesLimit, Drive, Rules};
use crate::{JointAxis, JointDesc, JointFrame, Limit, Motor};
use glam::Quat;
use std::f32::consts::{PI, TAU};

#[derive(Clone, Copy)]
enum Rule {
    Limit(Limit),
    Motor(Motor),
}

impl Rule {
    fn is_lock(self) -> bool {
        matches!(self, Self::Limit(limit) if limit.is_lock())
    }

    /// Whether it keeps an angle within half a turn either way.
    fn confines(self) -> bool {
        match self {
            Self::Limit(limit) => limit.max.max(-limit.min) < PI,
            Self::Motor(motor) => motor.spring.stiffness > 0.0 && motor.position.abs() < PI,
        }
    }
}

#[derive(Clone, Copy)]
enum Measure {
    Along(usize),
    Distance([bool; 3]),
    About(usize),
    /// A swing about the first axis, measured without the twist about the second.
    Swing(usize, usize),
    Cone(usize),
    WholeAngle,
}

/// One engine joint, whose X is the file's axis `first`.
struct Piece {
    desc: JointDesc,
    first: usize,
    /// The file's axis that its twist must be about.
    twist: Option<usize>,
}

/// Converts one joint. `mirrored` says that both frames have had their X reversed, to make them right-handed.
pub fn convert(rules: &Rules, frames: [JointFrame; 2], mirrored: bool) -> Vec<JointDesc> {
    let mut wanted: Vec<_> = rules.limits.iter().flat_map(measures).collect();
    let measure = |drive: &Drive| if drive.is_angular { Measure::About } else { Measure::Along }(drive.axis);
    wanted.extend(rules.drives.iter().map(|drive| (measure(drive), Rule::Motor(drive.motor))));
    merge_locks(&mut wanted);
    if mirrored {
        wanted.iter_mut().for_each(mirror);
    }
    if let Some(twist) = shared_twist(&wanted) {
        for (measure, _) in &mut wanted {
            *measure = match *measure {
                Measure::About(axis) if axis != twist => Measure::Swing(axis, twist),
                other => other,
            };
        }
    }
    // Keep the file's frames if the engine then picks the right twist axis by itself.
    let plain = pack(&wanted, false);
    let fits = |piece: &Piece| piece.twist.is_none_or(|twist| (piece.desc.twist_axis() + piece.first) % 3 == twist);
    let pieces = if plain.iter().all(fits) { plain } else { pack(&wanted, true) };
    let finish = |piece: Piece| {
        // A cone limit forces the twist axis to X. This one is too wide ever to be reached.
        let desc = if fits(&piece) { piece.desc } else { piece.desc.limit(JointAxis::Cone, Limit::at_most(TAU)) };
        let cycles = [Quat::IDENTITY, Quat::from_xyzw(0.5, 0.5, 0.5, 0.5), Quat::from_xyzw(-0.5, -0.5, -0.5, 0.5)];
        let [a, b] = frames.map(|frame| JointFrame { rotation: frame.rotation * cycles[piece.first], ..frame });
        JointDesc::local(desc, a, b)
    };
    pieces.into_iter().map(finish).collect()
}

/// Whether a drive sets an angle's rate while two angles are unbounded. That rate is then far from the spin.
pub fn drives_a_tumble(rules: &Rules) -> bool {
    let drives = || rules.drives.iter().filter(|drive| drive.is_angular);
    let is_open = |&axis: &usize| {
        !rules.limits.iter().any(|own| own.is_angular && own.axes[axis] && Rule::Limit(own.limit).confines())
            && !drives().any(|drive| drive.axis == axis && Rule::Motor(drive.motor).confines())
    };
    (0..3).filter(is_open).count() > 1 && drives().any(|drive| drive.motor.spring.damping > 0.0)
}

fn measures(&AxesLimit { is_angular, axes, mut limit }: &AxesLimit) -> Vec<(Measure, Rule)> {
    let listed: Vec<_> = (0..3).filter(|&axis| axes[axis]).collect();
    let (unlisted, reach) = ((0..3).find(|&axis| !axes[axis]), if is_angular { PI } else { f32::INFINITY });
    let measure = match listed[..] {
        [_] if limit.min <= -reach && limit.max >= reach => return Vec::new(),
        [axis] if is_angular => Measure::About(axis),
        [axis] => Measure::Along(axis),
        _ if limit.min <= 0.0 && limit.max >= reach => return Vec::new(),
        _ if limit.max <= 0.0 => {
            let each = |&axis: &usize| match unlisted {
                _ if !is_angular => Measure::Along(axis),
                Some(third) => Measure::Swing(axis, third),
                None if axis == 0 => Measure::About(0),
                None => Measure::Swing(axis, 0),
            };
            return listed.iter().map(|axis| (each(axis), Rule::Limit(Limit::LOCKED.spring(limit.spring)))).collect();
        }
        _ if is_angular => unlisted.map_or(Measure::WholeAngle, Measure::Cone),
        _ => Measure::Distance(axes),
    };
    if listed.len() > 1 && limit.min <= 0.0 {
        limit.min = f32::NEG_INFINITY;
    }
    vec![(measure, Rule::Limit(limit))]
}

/// Merges per-axis locks, which is how exporters write a hinge or a weld. Other rules on a locked axis are dropped.
fn merge_locks(wanted: &mut Vec<(Measure, Rule)>) {
    let slot = |measure| match measure {
        Measure::Along(axis) => Some(axis),
        Measure::About(axis) | Measure::Swing(axis, _) => Some(3 + axis),
        _ => None,
    };
    let locked: [bool; 6] =
        std::array::from_fn(|at| wanted.iter().any(|&(measure, rule)| slot(measure) == Some(at) && rule.is_lock()));
    wanted.retain(|&(measure, _)| slot(measure).is_none_or(|at| !locked[at]));
    let angles = &locked[3..];
    let third = (0..3).find(|&axis| angles[(axis + 1) % 3] && angles[(axis + 2) % 3]);
    let measure = |at: usize| match (at.checked_sub(3), third) {
        (None, _) => Measure::Along(at),
        (Some(axis), Some(third)) if axis != third => Measure::Swing(axis, third),
        (Some(axis), _) => Measure::About(axis),
    };
    wanted.splice(0..0, (0..6).filter(|&at| locked[at]).map(|at| (measure(at), Rule::Limit(Limit::LOCKED))));
}

/// The twist axis, if any, with which several angular rules fit in one joint.
///
/// The file's angles are undefined at half a turn, so an unbounded axis must be the twist, as in a steered wheel.
/// Otherwise a locked axis will do: with zero twist, the swing angles equal the file's angles.
fn shared_twist(wanted: &[(Measure, Rule)]) -> Option<usize> {
    let has = |axis: usize, test: fn(Rule) -> bool| {
        wanted.iter().any(|&(measure, rule)| matches!(measure, Measure::About(own) if own == axis) && test(rule))
    };
    let only = |test: &dyn Fn(usize) -> bool| {
        let mut axes = (0..3).filter(|&axis| test(axis));
        axes.next().filter(|_| axes.next().is_none())
    };
    let is_taken = wanted.iter().any(|it| matches!(it.0, Measure::Swing(..) | Measure::Cone(_) | Measure::WholeAngle));
    if is_taken || (0..3).filter(|&axis| has(axis, |_| true)).count() < 2 {
        return None;
    }
    let is_open = |axis| !has(axis, Rule::confines);
    let is_spun = |axis| has(axis, |rule| matches!(rule, Rule::Motor(motor) if motor.velocity != 0.0));
    only(&is_open)
        .or_else(|| only(&|axis| is_open(axis) && is_spun(axis)))
        .or_else(|| only(&|axis| has(axis, Rule::is_lock)))
}

fn mirror((measure, rule): &mut (Measure, Rule)) {
    match rule {
        _ if !matches!(measure, Measure::Along(0) | Measure::About(1 | 2)) => {}
        Rule::Limit(limit) => (limit.min, limit.max) = (-limit.max, -limit.min),
        Rule::Motor(motor) => (motor.position, motor.velocity) = (-motor.position, -motor.velocity),
    }
}

/// Puts each rule in the first joint that has a free slot for it.
fn pack(wanted: &[(Measure, Rule)], always_rotate: bool) -> Vec<Piece> {
    let twist_of = |measure| match measure {
        Measure::About(axis) | Measure::Swing(_, axis) | Measure::Cone(axis) => Some(axis),
        _ => None,
    };
    let new = |twist: Option<usize>| {
        let has_cone = wanted.iter().any(|(measure, _)| matches!(measure, Measure::Cone(_) | Measure::WholeAngle));
        let first = twist.filter(|_| always_rotate || has_cone).unwrap_or(0);
        Piece { desc: JointDesc::free([0.0; 3]), first, twist }
    };
    let mut pieces = vec![new(wanted.iter().find_map(|&(measure, _)| twist_of(measure)))];
    for &(measure, rule) in wanted {
        let twist = twist_of(measure);
        if !pieces.iter_mut().any(|piece| twist.is_none_or(|_| piece.twist == twist) && piece.take(measure, rule)) {
            let mut piece = new(twist);
            piece.take(measure, rule);
            // Repeat the linear locks, or a limit would rotate the body about its centre and pull the joint apart.
            for &(measure, rule) in wanted.iter().filter(|it| matches!(it.0, Measure::Along(_)) && it.1.is_lock()) {
                piece.take(measure, rule);
            }
            pieces.push(piece);
        }
    }
    pieces
}

impl Piece {
    /// Adds a rule if its slot is free, and returns whether it was.
    fn take(&mut self, measure: Measure, rule: Rule) -> bool {
        let (desc, own) = (&mut self.desc, |axis: usize| (axis + 3 - self.first) % 3);
        let slot = match measure {
            Measure::Along(axis) => JointAxis::LINEAR[own(axis)],
            Measure::About(axis) | Measure::Swing(axis, _) => JointAxis::ANGULAR[own(axis)],
            Measure::Distance(_) => JointAxis::Distance,
            Measure::Cone(_) | Measure::WholeAngle => JointAxis::Cone,
        } as usize;
        match rule {
            Rule::Limit(limit) if desc.limits[slot].is_none() => desc.limits[slot] = Some(limit),
            Rule::Motor(motor) if desc.motors[slot].is_none() => desc.motors[slot] = Some(motor),
            _ => return false,
        }
        match measure {
            Measure::Distance(axes) => (0..3).for_each(|axis| desc.distance_axes[own(axis)] = axes[axis]),
            Measure::WholeAngle => desc.cone_counts_twist = true,
            _ => {}
        }
        true
    }
}
