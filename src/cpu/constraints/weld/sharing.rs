//! Shares the load among welds that form loops. GPU version: `shaders/constraints/weld/sharing.wgsl`.
//!
//! This is the force method. The trees' reactions balance a structure by themselves. A load on a weld that closes a loop,
//! carried back round the loop by the tree, keeps that balance. Conjugate gradients find the loads with the least strain
//! energy, which are those of equally stiff welds. Sums over subtrees and along paths are prefix sums of an Euler tour.

use super::Welds;
use crate::cpu::{Step, fit, solver::sanitize};
use crate::memory::bytes_of;
use crate::portable::PortableQuat;
use crate::state::*;
use bytemuck::Zeroable;
use glam::{Vec2, Vec3};

/// A force and a torque, or a displacement and a rotation.
type Six = [Vec3; 2];

#[derive(Default)]
pub struct Sharing {
    shares: Vec<Share>,
    tour: Vec<Six>,
}

/// One weld's state in the solve. Its loads are on side `b`, and about the anchor.
#[derive(Clone, Copy, Zeroable)]
struct Share {
    weld: SharingWeld,
    /// The anchor, relative to the first weld's.
    anchor: Vec3,
    /// One if the weld is merged, and otherwise zero.
    merged: f32,
    load: Six,
    direction: Six,
}

impl Sharing {
    /// Runs after the trees' reactions are stored. The last step's loads on the loops are its warm start.
    pub fn run(&mut self, step: Step<'_>, motion: &mut Motion, welds: &Welds) {
        for structure in &step.model.looped_structures {
            if structure.welds[..structure.loops].iter().any(|weld| welds.is_merged(weld.joint)) {
                self.fill(step, motion, welds, structure);
                let error = self.solve(structure.loops).sqrt();
                for Share { weld, load, .. } in self.shares.iter().filter(|share| share.merged > 0.0) {
                    let cache = &mut motion.caches.joints[weld.joint as usize];
                    [cache.force, cache.torque] = load.map(sanitize);
                    cache.error = Vec2::new(error, error / weld.turn_compliance.sqrt());
                }
            }
        }
    }

    fn fill(&mut self, step: Step<'_>, motion: &Motion, welds: &Welds, structure: &LoopedStructure) {
        let joints = &step.model.constraints.joints;
        let origin = motion.pose(joints[structure.welds[0].joint as usize].body_b);
        let first = joints[structure.welds[0].joint as usize].anchor_b;
        self.shares.clear();
        self.shares.extend(structure.welds.iter().enumerate().map(|(number, &weld)| {
            let (joint, cache) = (&joints[weld.joint as usize], &motion.caches.joints[weld.joint as usize]);
            let (pose, merged) = (motion.pose(joint.body_b), f32::from(welds.is_merged(weld.joint)));
            let (stored, none) = ([cache.force * merged, cache.torque * merged], Six::zeroed());
            let (load, direction) = if number < structure.loops { (none, stored) } else { (stored, none) };
            Share {
                weld,
                anchor: origin.span_to(origin.rotation.rotate(first), pose, pose.rotation.rotate(joint.anchor_b)),
                merged,
                load,
                direction,
            }
        }));
        fit(&mut self.tour, 2 * self.shares.len());
    }

    /// Returns the squared residual, which bounds the square of any force's error.
    fn solve(&mut self, loops: usize) -> f32 {
        let Self { shares, tour } = self;
        let iterations = (SHARING_WORK / shares.len() as u32).min(SHARING_ITERATIONS);
        let mut residual = HUGE;
        for iteration in 0..=iterations {
            let (closing, tree) = shares.split_at_mut(loops);
            scan(tour, closing, |it| [it.direction[0], it.direction[1] + it.anchor.cross(it.direction[0])]);
            for share in tree {
                let [force, torque] = share.across(tour);
                share.direction = [force, torque - share.anchor.cross(force)];
            }
            let curvature: f32 = shares.iter().map(|share| share.energy(share.direction)).sum();
            let length = if iteration == 0 { 1.0 } else { residual / curvature.max(TINY) };
            shares.iter_mut().for_each(|share| share.load = added(share.load, share.direction, length));

            let energy: f32 = shares.iter().map(|share| share.energy(share.load)).sum();
            let (closing, tree) = shares.split_at_mut(loops);
            scan(tour, tree, |share| {
                let turn = share.load[1] * share.weld.turn_compliance;
                [share.load[0] + share.anchor.cross(turn), turn]
            });
            let before = residual;
            residual = closing.iter().map(|share| share.energy(share.misfit(tour))).sum();
            if residual <= SHARING_TOLERANCE * energy {
                break;
            }
            closing.iter_mut().for_each(|it| it.direction = added(it.misfit(tour), it.direction, residual / before));
        }
        residual
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&self.shares) + bytes_of(&self.tour)
    }
}

impl Share {
    /// The change of the prefix sum from side `a` to side `b`.
    fn across(&self, tour: &[Six]) -> Six {
        added(tour[self.weld.place_b as usize], tour[self.weld.place_a as usize], -1.0).map(|part| part * self.merged)
    }

    /// Twice the strain energy of a load.
    fn energy(&self, [force, torque]: Six) -> f32 {
        force.length_squared() + torque.length_squared() * self.weld.turn_compliance
    }

    /// The load that this weld lacks, to be strained as the tree strains it. The tour holds the tree's strains.
    fn misfit(&self, tour: &[Six]) -> Six {
        let [shift, turn] = self.across(tour);
        added([shift - self.anchor.cross(turn), turn / self.weld.turn_compliance], self.load, -1.0)
    }
}

/// Fills the tour with the prefix sums of these welds' values, which count at side `b` and are taken off at side `a`.
fn scan(tour: &mut [Six], shares: &[Share], value_of: impl Fn(&Share) -> Six) {
    tour.fill(Six::zeroed());
    for share in shares {
        let value = value_of(share);
        (tour[share.weld.place_a as usize], tour[share.weld.place_b as usize]) = (value.map(|part| -part), value);
    }
    let mut sum = Six::zeroed();
    for entry in tour {
        sum = added(sum, *entry, 1.0);
        *entry = sum;
    }
}

fn added(a: Six, b: Six, scale: f32) -> Six {
    [a[0] + b[0] * scale, a[1] + b[1] * scale]
}
