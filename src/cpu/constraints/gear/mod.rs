//! Gears: two joints coupled by a ratio. A scene has few, so each is solved by itself and not in SIMD lanes.
//! `shaders/constraints/gear/hooks.wgsl` is the GPU version.

mod solve;

use super::edge::{JointEdge, wake_request};
use super::{Force, Kind, weld::Welds};
use crate::cpu::solver::bodies::{Bodies, BodyImpulses};
use crate::cpu::solver::sanitize_quad;
use crate::cpu::{Step, broad_phase::Pairs, islands::wake::Wake};
use crate::memory::bytes_of;
use crate::portable::PortableQuat;
use crate::simd::LANES;
use crate::state::*;
use glam::{Vec3, Vec4Swizzles};
use rayon::prelude::*;

const EDGES: usize = GEAR_EDGES as usize;
/// Batches of gears for one task: a few microseconds of work.
const GRAIN: usize = 2;

#[derive(Default)]
pub struct Gears {
    /// `GEAR_EDGES` for each awake gear. An edge with no awake dynamic body has `NONE` at both ends.
    edges: Vec<JointEdge>,
    /// For each awake gear, the solver body that each of its four bodies moves with, and its offset from that.
    carriers: Vec<[(u32, Vec3); 4]>,
    rows: Vec<GearRow>,
}

/// The gears whose joints are both unbroken, with their slots.
fn holding<'a>(step: Step<'a>, motion: &'a Motion) -> impl Iterator<Item = (u32, &'a Gear)> {
    let Records { joints, gears, .. } = &step.model.constraints;
    let holds =
        move |side: &&GearSide| joints[side.joint as usize].holds(motion.caches.joints.get(side.joint as usize));
    (0..).zip(gears).filter(move |(_, gear)| gear.generation != 0 && gear.sides().iter().all(holds))
}

/// The ends of the bridge edge, if the gear is awake. Each is side `b` of its joint, unless `a` is of a freer kind.
fn bridge_of(step: Step<'_>, motion: &Motion, gear: &Gear) -> Option<[u32; 2]> {
    let kind = |body: u32| step.model.bodies.get(body as usize).map_or(STATIC, |body| body.kind);
    let is_moved = |body: u32| kind(body) == DYNAMIC && motion.velocities[body as usize].rest == step.stamp;
    let sides = gear.sides().map(GearSide::bodies);
    let bridge = sides.map(|[a, b]| if kind(a) > kind(b) { a } else { b });
    let is_disabled = sides.as_flattened().iter().any(|&body| motion.is_disabled(body));
    (bridge.into_iter().any(is_moved) && !is_disabled).then_some(bridge)
}

impl Kind for Gears {
    fn collide(&mut self, step: Step<'_>, motion: &mut Motion, _: &Pairs, requests: &mut Vec<u32>) {
        for (_, gear) in holding(step, motion) {
            let pairs = gear.first.bodies().map(|own| gear.second.bodies().map(|other| [own, other]));
            requests.extend(pairs.as_flattened().iter().filter_map(|&pair| wake_request(step, motion, pair)));
        }
    }

    fn couples<'a>(&self, step: Step<'a>, motion: &'a Motion) -> impl Iterator<Item = [u32; 2]> {
        holding(step, motion)
            .filter_map(move |(_, gear)| {
                let [first, second] = gear.sides().map(GearSide::bodies);
                Some([first, second, bridge_of(step, motion, gear)?])
            })
            .flatten()
    }

    fn list(&mut self, step: Step<'_>, motion: &Motion, wake: &Wake, welds: &Welds) -> bool {
        let had_any = !self.edges.is_empty();
        self.edges.clear();
        self.carriers.clear();
        let is_dynamic = |body: u32| step.model.is_dynamic(body);
        let is_moved = |pair: [u32; 2]| pair.iter().any(|&body| is_dynamic(body) && wake.index(body) != 0);
        for (slot, gear) in holding(step, motion) {
            let [first, second] = gear.sides().map(GearSide::bodies);
            let bodies = [first[0], first[1], second[0], second[1]];
            let Some(bridge) = bridge_of(step, motion, gear).filter(|&bridge| is_moved(bridge)) else { continue };
            // A moving kinematic body keeps the gear's dynamic bodies awake, however slowly it moves.
            let drives = |&body: &u32| {
                !is_dynamic(body) && motion.velocities.get(body as usize).is_some_and(|it| !it.is_still())
            };
            let idle = JointEdge { slot, bodies: [NONE; 2], refs: Default::default(), is_running: false };
            let edge =
                |pair| JointEdge::new(step, motion, wake, welds, slot, pair).filter(|_| is_moved(pair)).unwrap_or(idle);
            let edges =
                [edge(first), edge(second), JointEdge { is_running: bodies.iter().any(drives), ..edge(bridge) }];
            // A welded body's motion counts even where its edge has no links, as on a kinematic base.
            let carrier =
                |index| welds.group_of(index).map_or((index, Vec3::ZERO), |(group, shift)| (group.index, shift));
            self.carriers.push(bodies.map(|body| carrier(wake.index(body))));
            self.edges.extend(edges);
        }
        had_any || !self.edges.is_empty()
    }

    fn edges(&self) -> &[JointEdge] {
        &self.edges
    }

    fn prepare(&mut self, step: Step<'_>, motion: &Motion, bodies: &Bodies, out: &mut [BodyImpulses]) {
        let gears = self.edges.chunks(EDGES).zip(&self.carriers);
        self.rows.clear();
        self.rows.extend(gears.map(|(edges, ends)| solve::prepare(step, motion, bodies, edges, ends)));
        // The bridges' impulses stay zero.
        out.fill(Default::default());
        self.pass(step, bodies, out, solve::Pass::WarmStart);
    }

    fn solve(&mut self, step: Step<'_>, bodies: &Bodies, out: &mut [BodyImpulses], first: bool) {
        self.pass(step, bodies, out, if first { solve::Pass::First } else { solve::Pass::Later });
    }

    fn store(&mut self, step: Step<'_>, motion: &mut Motion) {
        for (row, edges) in self.rows.iter().zip(self.edges.chunks(EDGES)) {
            let cache = &mut motion.caches.gears[edges[0].slot as usize];
            let state = sanitize_quad(row.positions.extend(row.error).extend(row.impulse / step.substep()));
            let mean_force = sanitize_quad(glam::Vec4::splat(row.total / step.settings.time_step)).x;
            *cache = GearCache {
                positions: state.xy(),
                error: state.z,
                force: state.w,
                mean_force,
                is_started: 1,
                ..*cache
            };
        }
    }

    fn forces(&self, step: Step<'_>, motion: &Motion) -> impl Iterator<Item = Force> {
        self.edges.chunks(EDGES).flat_map(move |edges| {
            let gear = &step.model.constraints.gears[edges[0].slot as usize];
            let mean = motion.caches.gears[edges[0].slot as usize].mean_force;
            // The GPU passes a force on through links. A joint with none borrows the bridge's, which has room for one body.
            let is_linked = |edge: &JointEdge| edge.refs.iter().any(|end| end.is_linked);
            let is_passed_on = move |edge: &JointEdge| {
                let has_two = edge.bodies.iter().all(|&body| step.model.is_dynamic(body));
                is_linked(edge) || is_linked(&edges[GEAR_BRIDGE as usize]) && !has_two
            };
            let sides = gear.sides().into_iter().zip(edges).zip([-gear.ratio * mean, mean]);
            sides.filter(move |((_, edge), _)| is_passed_on(edge)).map(move |((side, edge), size)| {
                let (arms, first) = (edge.arms_to(step, motion, side.anchor_b), motion.pose(side.body_a).rotation);
                let offset = arms[0] - first.rotate(side.anchor_a - step.model.center(side.body_a));
                let load = solve::axis_of(side.coordinate, first * side.frame_a, offset) * size;
                let (force, torque) =
                    if side.coordinate == GEAR_ANGLE { (Vec3::ZERO, load) } else { (load, Vec3::ZERO) };
                Force { bodies: edge.bodies, arms, force, torque }
            })
        })
    }

    fn bytes(&self) -> u64 {
        bytes_of(&self.edges) + bytes_of(&self.carriers) + bytes_of(&self.rows)
    }
}

impl Gears {
    /// The edges of `LANES` gears fill `EDGES` batches.
    fn pass(&mut self, step: Step<'_>, bodies: &Bodies, out: &mut [BodyImpulses], pass: solve::Pass) {
        step.parallel.for_each(self.rows.par_chunks_mut(LANES).zip(out.par_chunks_mut(EDGES)), GRAIN, |(rows, out)| {
            for (gear, row) in rows.iter_mut().enumerate() {
                for (end, impulse) in solve::pass(row, bodies, step.substep(), pass).into_iter().enumerate() {
                    let edge = gear * EDGES + end / 2;
                    out[edge / LANES][end % 2][edge % LANES] = bytemuck::cast(impulse);
                }
            }
        });
    }
}
