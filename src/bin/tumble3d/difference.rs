//! Compares the back ends after one step from equal state, allowing for rounding. The tests include this file too.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use tumble3d::{Amount, BodyHandle, Deviation, Result, Subject, World};

/// A deviation is excused if it is within this multiple of the change that a perturbation causes on the CPU.
pub const SPREADS: f32 = 4.0;
/// The maximum number of perturbed copies to try. The other back end's rounding is one more such random sample, so it
/// exceeds them all for one sensitive body in this many. A run meets hundreds of sensitive bodies.
const MAX_PERTURBATIONS: u32 = 4096;
/// A large world gets fewer copies: this many body-steps in total, but at least `MIN_PERTURBATIONS` copies.
const MAX_BODY_STEPS: u32 = 500_000;
const MIN_PERTURBATIONS: u32 = 64;
/// The maximum number of deviations that a message lists.
const MAX_LISTED: usize = 3;

#[derive(Default, Clone)]
pub struct Difference {
    /// The quantities that are out of tolerance and not excused as rounding.
    pub deviations: Vec<Deviation>,
    /// The bodies whose deviations are excused. `None` stands for the step's counts.
    pub excused: BTreeSet<Option<BodyHandle>>,
    /// The largest velocity difference that is within tolerance, m/s.
    pub speed: f32,
}

impl Difference {
    /// Compares two worlds directly, excusing nothing.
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
    /// A hard impact in a pile can amplify rounding error ten thousand times, with neither back end at fault. So where
    /// they differ, the CPU repeats the step from states perturbed by a few rounding errors, to measure that noise.
    pub fn after_a_step(found: &World, start: &World) -> Result<Self> {
        let stepped = |mut world: World| world.step().map(|()| world);
        let expected = stepped(start.copy_to(start.backend())?)?;
        let mut difference = Self::between(found, &expected)?;
        let affordable = MAX_BODY_STEPS / start.stats().bodies.max(1) as u32;
        for trial in 0..affordable.clamp(MIN_PERTURBATIONS, MAX_PERTURBATIONS) {
            if difference.is_none() || difference.deviations.iter().any(|it| it.amount == Amount::NotFinite) {
                break;
            }
            difference.excuse(&stepped(start.nudged(trial)?)?, &expected)?;
        }
        Ok(difference)
    }

    /// Removes the deviations that one perturbed step explains. The noise must be in the same quantity.
    fn excuse(&mut self, sample: &World, expected: &World) -> Result<()> {
        let key = |deviation: &Deviation| (deviation.subject, deviation.quantity);
        let mut noise: BTreeMap<_, _> = self.deviations.iter().map(|it| (key(it), Vec::new())).collect();
        sample.deviations(expected, |it| noise.get_mut(&key(&it)).into_iter().for_each(|all| all.push(it.amount)))?;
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

/// Whether this noise explains a deviation. A flag must take exactly the value found; a non-finite value never passes.
pub fn accounts_for(noise: Amount, amount: Amount) -> bool {
    match (noise, amount) {
        (Amount::Apart { distance: spread, .. }, Amount::Apart { distance, .. }) => distance <= SPREADS * spread,
        (Amount::Other { .. }, Amount::Other { .. }) => noise == amount,
        _ => false,
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Each point of a manifold has its own deviation, so list each subject and quantity once.
        let mut seen = BTreeSet::new();
        let distinct: Vec<_> = self.deviations.iter().filter(|it| seen.insert((it.subject, it.quantity))).collect();
        for (i, Deviation { subject, quantity, amount, .. }) in distinct.iter().take(MAX_LISTED).enumerate() {
            write!(f, "{}the {quantity} of {} ", if i == 0 { "" } else { "; " }, name(*subject))?;
            match amount {
                Amount::Apart { distance, tolerance: 0.0 } => write!(f, "is off by {distance}"),
                Amount::Apart { distance, tolerance } => write!(f, "is off by {distance:.2e}, over {tolerance:.2e}"),
                Amount::Other { found, expected } => write!(f, "is {found}, not {expected}"),
                Amount::NotFinite => write!(f, "is not finite"),
            }?;
        }
        match distinct.len() {
            0 => write!(f, "no difference, with {} results excused", self.excused.len()),
            1..=MAX_LISTED => Ok(()),
            count => write!(f, "; and {} more", count - MAX_LISTED),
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
