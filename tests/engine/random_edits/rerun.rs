//! Repeats the same edits in a world that starts with no spare capacity, never waits, and is copied, restored and rolled back.

use super::editor::Edit;
use crate::support::*;
use fastrand::Rng;
use tumble3d::*;

/// Some edits, and the step that followed them.
pub struct Round {
    pub edits: Vec<(Edit, Result<()>)>,
    pub events: Events,
    /// The world's state, recorded after only a few of the steps.
    pub reading: Option<Reading>,
}

/// All readable state of a world, as text. Text distinguishes all floats, and shows where two readings differ.
pub struct Reading(Vec<String>);

impl Reading {
    pub fn of(world: &World) -> Self {
        let wheels = |body| world.wheel_states(body).unwrap();
        let bodies = world.bodies().unwrap().into_iter().map(|body| format!("{body:?} {:?}", wheels(body.0)));
        let joints = world.joints().map(|joint| format!("{joint:?} {:?}", world.joint_state(joint).unwrap()));
        let contacts = world.contacts().unwrap().into_iter().map(|contact| format!("{contact:?}"));
        Self(bodies.chain(joints).chain(contacts).chain(["no more".into()]).collect())
    }
}

/// Returns the number of replays, and the number of edits that were made with steps in flight.
pub fn rerun(backend: &Backend, rounds: &[Round], rng: &mut Rng) -> (usize, usize) {
    // Only a restored world accepts the handles of the first run.
    let mut world = World::from_bytes(&World::on(backend).to_bytes().unwrap(), backend).unwrap();
    let (mut heard, mut replays, mut in_flight) = (Vec::new(), 0, 0);
    let (mut pace, mut checkpoint) = (Pace::new(backend, rng.bool()), Checkpoint::new());
    for (steps, Round { edits, reading, .. }) in (0..).zip(rounds) {
        in_flight += if world.stats().steps < steps { edits.len() } else { 0 };
        if rng.usize(..rounds.len()) < 4 {
            world.save_checkpoint(&mut checkpoint).unwrap();
            // Some of the coming edits, and some that never come. Any may be refused.
            for round in rounds[steps as usize..].iter().step_by(rng.usize(1..3)).take(8) {
                round.edits.iter().for_each(|(edit, _)| _ = edit(&mut world));
                pace.step(&mut world, rng);
            }
            world.roll_back(&checkpoint).unwrap();
        }
        edits.iter().for_each(|(edit, outcome)| assert_eq!(&edit(&mut world), outcome));
        if rng.usize(..rounds.len()) < 3 {
            pace.submit();
            let restored = || World::from_bytes(&world.to_bytes()?, backend);
            let copy = if rng.bool() { world.copy_to(backend) } else { restored() }.unwrap();
            replays += std::mem::replace(&mut world, copy).stats().replays;
        }
        world.reserve(0, 1);
        pace.step(&mut world, rng);
        heard.extend(rng.bool().then(|| world.take_events()));
        if let Some(Reading(expected)) = reading {
            pace.submit();
            let Reading(lines) = Reading::of(&world);
            lines.iter().zip(expected).for_each(|(line, expected)| assert_eq!(line, expected, "step {}", steps + 1));
        }
    }
    heard.push(world.take_events());
    let expected = || rounds.iter().map(|round| &round.events);
    assert!(heard.iter().flat_map(Events::contacts).eq(expected().flat_map(Events::contacts)), "other contact events");
    assert!(heard.iter().flat_map(Events::sensors).eq(expected().flat_map(Events::sensors)), "other sensor events");
    assert!(heard.iter().flat_map(Events::hits).eq(expected().flat_map(Events::hits)), "other hits");
    let moves =
        |events: &Events| events.moves().iter().map(|it| (it.step, it.body, it.position, it.woke)).collect::<Vec<_>>();
    assert!(heard.iter().flat_map(moves).eq(expected().flat_map(moves)), "other moves");
    // A late event has the joint's latest user data, so that is not compared.
    let breaks = |events: &Events| events.breaks().iter().map(|it| (it.step, it.joint, it.force)).collect::<Vec<_>>();
    assert!(heard.iter().flat_map(breaks).eq(expected().flat_map(breaks)), "other breaks");
    ((replays + world.stats().replays) as usize, in_flight)
}

/// Steps with `World::step`, or records several steps into one encoder, so that they are surely in flight together.
struct Pace {
    #[cfg(feature = "gpu")]
    host: Option<(crate::render::host::Host, Option<wgpu::CommandEncoder>, Vec<Recorded>)>,
}

#[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
impl Pace {
    fn new(backend: &Backend, records: bool) -> Self {
        Self {
            #[cfg(feature = "gpu")]
            host: (records && backend.is_gpu()).then(|| (crate::render::host::Host::new(backend), None, Vec::new())),
        }
    }

    fn step(&mut self, world: &mut World, rng: &mut Rng) {
        #[cfg(feature = "gpu")]
        if let Some((host, encoder, tokens)) = &mut self.host {
            tokens.push(world.record(encoder.get_or_insert_with(|| host.encoder()), 1).unwrap());
            return if rng.u32(..6) == 0 {
                self.submit()
            };
        }
        run(world, 1);
    }

    fn submit(&mut self) {
        #[cfg(feature = "gpu")]
        if let Some((host, encoder, tokens)) = &mut self.host {
            encoder.take().into_iter().for_each(|encoder| host.submit(encoder));
            tokens.drain(..).for_each(Recorded::submitted);
        }
    }
}
