//! Seeded random edits between steps.
//!
//! `TUMBLE3D_SEEDS=500` runs that many seeds. `TUMBLE3D_SEED=17` runs one, and prints its edits.

mod cases;
mod checks;
mod editor;
mod rerun;
mod search;
mod things;

use checks::Checker;
use editor::Editor;
use rerun::{Reading, Round, rerun};
use std::panic::{AssertUnwindSafe, catch_unwind};
use tumble3d::{Backend, World};

const STEPS: u64 = 200;

/// Runs one seed. `step` records how far the run got.
fn play(backend: &Backend, seed: u64, is_verbose: bool, checker: &mut Checker, step: &mut u64) {
    let (mut editor, mut rounds) = (Editor::new(World::on(backend), seed, is_verbose), Vec::new());
    editor.world.reserve(200, 4000);
    // Some seeds edit all the time, and some leave bodies time to fall asleep.
    let (start, pause) = [(0, 2), (0, 12), (100, 4)][seed as usize % 3];
    for number in 1..=STEPS {
        *step = number;
        if is_verbose {
            println!("step {number}");
        }
        let edits = if number > start && editor.things.one_in(pause) { editor.things.rng.u32(1..8) } else { 0 };
        (0..edits).for_each(|_| editor.edit());
        if number == STEPS {
            editor.remove_all();
        }
        let events = checker.step(&mut editor);
        if edits > 0 || number % 10 == 0 {
            checker.wake_sleepers(&editor);
        }
        let reading = (editor.things.one_in(40) || number >= STEPS - 1).then(|| Reading::of(&editor.world));
        rounds.push(Round { edits: std::mem::take(&mut editor.edits), events, reading });
    }
    let stats = editor.world.stats();
    assert_eq!((stats.pairs, stats.contacts, editor.world.geometries().count(), checker.open.len()), (0, 0, 0, 0));

    let (replays, in_flight) = rerun(backend, &rounds, &mut editor.things.rng);
    if backend.is_gpu() {
        checker.count("replays", replays);
        checker.count("edits in flight", in_flight);
    }
}

on_both! {
    fn nothing_is_lost_stale_or_changed_by_growth(backend) {
        let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
        let (one, count) = (number("TUMBLE3D_SEED"), number("TUMBLE3D_SEEDS"));
        let seeds = one.map_or(0..count.unwrap_or(if backend.is_gpu() { 3 } else { 30 }), |seed| seed..seed + 1);
        let (mut checker, mut failed, mut step) = (Checker::default(), Vec::new(), 0);
        for seed in seeds {
            checker = Checker::after(checker);
            if catch_unwind(AssertUnwindSafe(|| play(backend, seed, one.is_some(), &mut checker, &mut step))).is_err() {
                eprintln!("TUMBLE3D_SEED={seed} failed, after {step} steps of its first run");
                failed.push(seed);
            }
        }
        println!("{:?}", checker.counts);
        assert!(failed.is_empty(), "these seeds failed: {failed:?}");
        assert!(one.or(count).is_some() || checker.counts.values().all(|&count| count > 0));
    }
}
