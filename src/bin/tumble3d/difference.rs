//! How the back ends differ after one step from equal state, and what rounding excuses. The tests use this file too.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use tumble3d::{Amount, BodyHandle, Deviation, Result, Subject, World};

/// A quantity is excused within this many times the furthest that a nudge has moved the CPU's own result.
pub const SPREADS: f32 = 4.0;
/// The most nudged copies to try, each in other directions. The other back end's rounding is one more such draw, so it
/// goes beyond them all for one sensitive body in this many. A run meets hundreds of those.
const NUDGES: u32 = 4096;
/// A large world gets fewer, of this many steps of a body in all, but at least `LEAST_NUDGES`.
const NUDGED_BODIES: u32 = 500_000;
const LEAST_NUDGES: u32 = 64;
/// The deviations that a message names.
const NAMED: usize = 3;

#[derive(Default, Clone)]
pub struct Difference {
    /// The quantities that are beyond their tolerances, and that rounding does not excuse.
    pub deviations: Vec<Deviation>,
    /// The bodies of those that it does excuse. `None` stands for the step's counts.
    pub excused: BTreeSet<Option<BodyHandle>>,
    /// The largest difference in velocity among those that are within their tolerance, m/s.
    pub speed: f32,
}

impl Difference {
    /// With no excuses.
    pub fn between(found: &World, expected: &World) -> Result<Self> {
        let mut difference = Self::default();
        found.deviations(expected, |deviation| match deviation.amount {
            Amount::Apart { distance, tolerance } if distance <= tolerance => {
                if matches!(deviation.quantity, "velocity" | "spin") {
                    difference.speed = difference.speed.max(distance);
                }
            }
            _ => difference.deviations.push(deviation),
        })?;
        Ok(difference)
    }

    /// Compares a world that has just taken a step with the same step from `start`, which is on the CPU.
    ///
    /// A hard hit in a crowd can magnify rounding ten thousand times. That is no fault of either back end, so where they
    /// differ, the CPU takes the step again from states that are a few roundings away.
    pub fn after_a_step(found: &World, start: &World) -> Result<Self> {
        let stepped = |mut world: World| world.step().map(|()| world);
        let expected = stepped(start.copy_to(start.backend())?)?;
        let mut difference = Self::between(found, &expected)?;
        for trial in 0..(NUDGED_BODIES / start.stats().bodies.max(1) as u32).clamp(LEAST_NUDGES, NUDGES) {
            if difference.is_none() || difference.deviations.iter().any(|it| it.amount == Amount::NotFinite) {
                break;
            }
            difference.excuse(&stepped(start.nudged(trial)?)?, &expected)?;
        }
        Ok(difference)
    }

    /// Takes out the deviations that one nudged step accounts for. Each needs noise in that very quantity.
    fn excuse(&mut self, nudged: &World, expected: &World) -> Result<()> {
        let key = |deviation: &Deviation| (deviation.subject, deviation.quantity);
        let mut noise: BTreeMap<_, _> = self.deviations.iter().map(|it| (key(it), Vec::new())).collect();
        nudged.deviations(expected, |it| noise.get_mut(&key(&it)).into_iter().for_each(|all| all.push(it.amount)))?;
        let is_excused = |it: &mut Deviation| noise[&key(it)].iter().any(|&noise| accounts_for(noise, it.amount));
        for Deviation { bodies, .. } in self.deviations.extract_if(.., is_excused) {
            self.excused.extend(bodies.into_iter().filter(|body| body.is_some() || bodies == [None; 2]));
        }
        Ok(())
    }

    pub fn is_none(&self) -> bool {
        self.deviations.is_empty()
    }
}

/// A flag has to take the very value that was found, and nothing excuses a value that is not finite.
pub fn accounts_for(noise: Amount, amount: Amount) -> bool {
    match (noise, amount) {
        (Amount::Apart { distance: spread, .. }, Amount::Apart { distance, .. }) => distance <= SPREADS * spread,
        (Amount::Other { .. }, Amount::Other { .. }) => noise == amount,
        _ => false,
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Each point of a manifold has a deviation of its own.
        let mut seen = BTreeSet::new();
        let distinct: Vec<_> = self.deviations.iter().filter(|it| seen.insert((it.subject, it.quantity))).collect();
        for (number, Deviation { subject, quantity, amount, .. }) in distinct.iter().take(NAMED).enumerate() {
            write!(f, "{}the {quantity} of {} ", if number == 0 { "" } else { "; " }, name(*subject))?;
            match amount {
                Amount::Apart { distance, tolerance: 0.0 } => write!(f, "is off by {distance}"),
                Amount::Apart { distance, tolerance } => write!(f, "is off by {distance:.2e}, over {tolerance:.2e}"),
                Amount::Other { found, expected } => write!(f, "is {found}, not {expected}"),
                Amount::NotFinite => write!(f, "is not finite"),
            }?;
        }
        match distinct.len() {
            0 => write!(f, "no difference, with {} results excused", self.excused.len()),
            1..=NAMED => Ok(()),
            count => write!(f, "; and {} more", count - NAMED),
        }
    }
}

fn name(subject: Subject) -> String {
    match subject {
        Subject::Step => "the step".into(),
        Subject::Body(slot) => format!("body {slot}"),
        Subject::Manifold { colliders: [a, b], part } => format!("manifold {part} between colliders {a} and {b}"),
        Subject::Constraint(kind, slot) => format!("{kind} {slot}"),
        Subject::ContactEvent { colliders: [(a, _), (b, _)], .. } => format!("contact events of bodies {a} and {b}"),
        Subject::SensorEvent { colliders: [(a, _), (b, _)], .. } => format!("sensor events of bodies {a} and {b}"),
        Subject::BreakEvent { joint } => format!("break events of joint {joint}"),
        Subject::FaultEvent { body } => format!("fault events of body {body}"),
    }
}
