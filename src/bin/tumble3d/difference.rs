//! How the back ends differ after one step from equal state. The tests use this file too.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use tumble3d::glam::{Quat, Vec3};
use tumble3d::{Backend, BodyHandle, BodyKind, Contact, Result, Shape, World};

/// The most that a velocity may differ after a step, m/s. A spin counts as the speed that it gives a point 1 m out.
const SPEED_TOLERANCE: f32 = 1e-3;
/// The most that a position, a contact point or a gap may differ, m, on top of the rounding of its coordinates.
const LENGTH_TOLERANCE: f32 = 1e-4;
/// The most that a unit normal may differ.
const NORMAL_TOLERANCE: f32 = 1e-3;
/// All three are this many times as wide for a body at a contact with a cylinder or a cone. The normal of a curve is
/// found only to the root of a rounding, about 0.001.
const CURVE_SLACK: f32 = 20.0;
/// Their noise has a long tail, which a few nudges do not reach. So a nudge need only move them by this many tolerances.
const CURVE_NOISE: f32 = 5.0;
/// What rounding can add up to in a step: this share of a velocity, and this many metres or radians. It is 16 roundings of one.
const NUDGE: f32 = 2e-6;
/// The most nudged copies to try, each in other directions. The other back end's rounding is one more such draw, so it
/// goes beyond them all for one sensitive body in this many. A run meets hundreds of those.
const NUDGES: u32 = 4096;
/// A large world gets fewer, of this many steps of a body in all, but at least `LEAST_NUDGES`.
const NUDGED_BODIES: u32 = 500_000;
const LEAST_NUDGES: u32 = 64;

#[derive(Debug, Default, Clone)]
pub struct Difference {
    /// How far apart the counts of pairs are.
    pub pairs: usize,
    /// Bodies that differ beyond the tolerances, in their motion, their sleep or their contacts.
    pub bodies: BTreeSet<BodyHandle>,
    /// Bodies that are left out of those, since the CPU's own result for them changes as much when it is nudged.
    pub sensitive: usize,
    /// The largest difference in velocity among the bodies that agree, m/s.
    pub speed: f32,
}

impl Difference {
    /// Steps a world, and a copy of it on the other back end, and compares the two.
    ///
    /// A hard hit in a crowd can magnify rounding ten thousand times. That is no fault of either back end, so where they
    /// differ, the CPU takes the step again from states that are a few roundings away.
    pub fn over_a_step(world: &mut World, other: &Backend) -> Result<Self> {
        let start = world.copy_to(&Backend::cpu())?;
        let mut copy = start.copy_to(other)?;
        world.step()?;
        copy.step()?;
        let mut difference = Self::between(world, &copy)?;
        let on_cpu = if other.is_gpu() { world } else { &copy };
        for trial in 0..(NUDGED_BODIES / start.stats().bodies.max(1) as u32).clamp(LEAST_NUDGES, NUDGES) {
            if difference.is_none() {
                break;
            }
            let mut noise = Self::with_slack(on_cpu, &nudged_step(&start, trial)?, CURVE_NOISE)?;
            // A nudge keeps a body from falling asleep, which says nothing of how sensitive it is.
            noise.bodies.retain(|&body| asleep(&start, body) || !asleep(on_cpu, body));
            difference.sensitive += difference.bodies.intersection(&noise.bodies).count();
            difference.bodies.retain(|body| !noise.bodies.contains(body));
            difference.pairs = difference.pairs.saturating_sub(noise.pairs);
        }
        Ok(difference)
    }

    pub fn between(world: &World, other: &World) -> Result<Self> {
        Self::with_slack(world, other, CURVE_SLACK)
    }

    fn with_slack(world: &World, other: &World, curve_slack: f32) -> Result<Self> {
        let mut difference = Self::default();
        let contacts = [world.contacts()?, other.contacts()?];
        let has_curve =
            |body: BodyHandle| world.colliders(body).is_ok_and(|all| all.iter().any(|c| is_curved(&c.shape)));
        let pairs = contacts.iter().flatten().map(|contact| contact.bodies);
        let on_curves: BTreeSet<_> = pairs.filter(|pair| pair.iter().copied().any(has_curve)).flatten().collect();
        let slack_if = |curved: bool| if curved { curve_slack } else { 1.0 };
        for ((body, a), (_, b)) in world.bodies()?.into_iter().zip(other.bodies()?) {
            let slack = slack_if(on_curves.contains(&body));
            let linear = a.linear_velocity.distance(b.linear_velocity);
            let angular = a.angular_velocity.distance(b.angular_velocity);
            // Written so that NaN counts as a difference.
            let same_speed = linear <= slack * SPEED_TOLERANCE && angular <= slack * SPEED_TOLERANCE;
            let same_pose = same_place(a.position, b.position, slack)
                && a.rotation.abs_diff_eq(b.rotation, slack * LENGTH_TOLERANCE);
            if same_speed && same_pose && a.asleep == b.asleep {
                difference.speed = difference.speed.max(linear).max(angular);
            } else {
                difference.bodies.insert(body);
            }
        }
        let mut by_pair = BTreeMap::<[BodyHandle; 2], [Vec<Contact>; 2]>::new();
        for (side, contacts) in contacts.into_iter().enumerate() {
            contacts.into_iter().for_each(|contact| by_pair.entry(contact.bodies).or_default()[side].push(contact));
        }
        let differing = by_pair
            .iter()
            .filter(|(pair, [a, b])| {
                let slack = slack_if(pair.iter().copied().any(has_curve));
                !all_same(a, b, |a, b| same_contact(a, b, slack))
            })
            .flat_map(|(pair, _)| pair);
        difference.bodies.extend(differing.filter(|&&body| world.kind(body) == Ok(BodyKind::Dynamic)));
        difference.pairs = world.stats().pairs.abs_diff(other.stats().pairs);
        Ok(difference)
    }

    pub fn is_none(&self) -> bool {
        self.pairs == 0 && self.bodies.is_empty()
    }
}

fn asleep(world: &World, body: BodyHandle) -> bool {
    world.body(body).is_ok_and(|state| state.asleep)
}

pub fn nudged_step(start: &World, trial: u32) -> Result<World> {
    let mut world = start.copy_to(start.backend())?;
    for (body, state) in start.bodies()? {
        // A nudge would wake a sleeping body.
        if start.kind(body)? == BodyKind::Dynamic && !state.asleep {
            // Each odd trial is the opposite of the one before.
            let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((body.slot(), trial / 2));
            let bits = hash as u32 ^ (trial % 2 * 63);
            let signed = |bits: u32| Vec3::from([1, 2, 4].map(|bit| if bits & bit == 0 { NUDGE } else { -NUDGE }));
            let (nudge, turn) = (signed(bits), Quat::from_scaled_axis(signed(bits >> 3)));
            // A body at one of the engine's limits cannot be nudged past it.
            _ = world.set_position(body, state.position + nudge);
            _ = world.set_rotation(body, turn * state.rotation);
            _ = world.set_linear_velocity(body, state.linear_velocity * (1.0 + nudge));
        }
    }
    world.step()?;
    Ok(world)
}

fn is_curved(shape: &Shape) -> bool {
    match shape {
        Shape::Compound(compound) => compound.parts().iter().any(|part| is_curved(&part.shape)),
        _ => matches!(shape, Shape::Cylinder { .. } | Shape::Cone { .. }),
    }
}

fn same_place(a: Vec3, b: Vec3, slack: f32) -> bool {
    a.distance(b) <= slack * LENGTH_TOLERANCE + 2.0 * f32::EPSILON * a.length()
}

fn same_contact(a: &Contact, b: &Contact, slack: f32) -> bool {
    // On a curve, the noise of the normal decides which open points there are. The velocities show any that matter.
    let [a_points, b_points] = [a, b].map(|contact| if slack > 1.0 { &contact.points[..1] } else { &contact.points });
    a.normal.distance(b.normal) <= slack * NORMAL_TOLERANCE
        && all_same(a_points, b_points, |a, b| {
            same_place(a.position, b.position, slack) && (a.gap - b.gap).abs() <= slack * LENGTH_TOLERANCE
        })
}

fn all_same<T>(a: &[T], b: &[T], same: impl Fn(&T, &T) -> bool) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
}
