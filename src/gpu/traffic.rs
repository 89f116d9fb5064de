//! Estimates the memory traffic of a step of stacked boxes, and checks the table in `docs/performance.md`.
//!
//! A record counts once for each kernel that uses it: other threads that need it are nearby, and hit the cache.

use super::constraints::contact::*;
use super::layout::*;
use crate::state::{Body, Bounds, Collider, Manifold, Pose, Spatial, Velocity};
use crate::{Phase, Settings};

const WORD: usize = 4;
/// An item of a sort.
const ITEM: usize = 2 * WORD;
const QUAD: usize = 4 * WORD;
/// The smallest memory transaction, which even a read of one field costs.
const SECTOR: usize = 2 * QUAD;
const POSE: usize = size_of::<Pose>();
const VELOCITY: usize = size_of::<Velocity>();
const SPATIAL: usize = size_of::<Spatial>();
const BODY: usize = size_of::<Body>();
const COLLIDER: usize = size_of::<Collider>();
const BOUNDS: usize = size_of::<Bounds>();
const MANIFOLD: usize = size_of::<Manifold>();
const SPAN: usize = size_of::<Span>();
const SOLVER_BODY: usize = BODY_QUADS as usize * QUAD;
const FRAME: usize = FRAME_QUADS as usize * QUAD;
const CONTACT_STATE: usize = STATE_QUADS as usize * QUAD;
/// Each wall of `walls` has 55 boxes and 145 manifolds.
const MANIFOLDS_EACH: f64 = 145.0 / 55.0;

/// The bytes that a kernel reads and writes per body, then the bytes that it reads and writes per manifold.
type Bytes = [usize; 4];

fn sort(items: usize, passes: usize) -> Bytes {
    [0, 0, items * (passes + 1) * ITEM, items * passes * (ITEM + WORD)]
}

/// Assumes three-byte slot indices, that every manifold is reused, and that sleep is off.
fn kernels(phase: Phase) -> Vec<Bytes> {
    let body_pass = [SPAN + SOLVER_BODY, 4 * QUAD + SPATIAL, 2 * SPATIAL, 0];
    let contact_pass = [SPATIAL, 0, FRAME + CONTACT_STATE, CONTACT_STATE + 2 * SPATIAL];
    match phase {
        Phase::Pairs => vec![
            [WORD + COLLIDER + VELOCITY + POSE, BOUNDS + QUAD, 0, 0],
            [BOUNDS + QUAD, QUAD + 3 * WORD, 0, 0],
            [BOUNDS + 2 * QUAD + COLLIDER, 0, 0, ITEM],
            sort(1, 6),
        ],
        Phase::Contacts => {
            vec![[SECTOR, 0, ITEM, QUAD], [COLLIDER + POSE + VELOCITY, 0, QUAD + MANIFOLD, 8 * QUAD + ITEM], sort(1, 1)]
        }
        Phase::Wake => vec![[VELOCITY, 0, 2 * SECTOR, 0], [VELOCITY, 0, ITEM + 3 * SECTOR, ITEM], sort(1, 1)],
        Phase::Links => vec![
            [2 * SECTOR, 0, ITEM + SECTOR, 2 * ITEM],
            sort(2, 3),
            [2 * SECTOR, 0, 3 * ITEM + SECTOR, 2 * (WORD + SPATIAL)],
            [WORD + VELOCITY, SPAN + WORD, 2 * ITEM, 0],
        ],
        Phase::Prepare => vec![
            [SPAN + BODY + POSE + VELOCITY + SPATIAL, SOLVER_BODY + SPATIAL, 2 * SPATIAL, 0],
            [3 * QUAD + SPATIAL, 0, 2 * ITEM + MANIFOLD, FRAME + CONTACT_STATE + 2 * SPATIAL],
            [0, 0, 3 * ITEM, 0],
            body_pass,
        ],
        Phase::Substeps => [contact_pass, body_pass].repeat(Settings::default().substeps as usize),
        Phase::Finish => vec![
            [SPAN + VELOCITY + 3 * QUAD + POSE, WORD, 0, 0],
            [0, 0, ITEM + CONTACT_STATE + 2 * SECTOR, 4 * QUAD],
            [SPAN + BODY + POSE + 4 * QUAD + VELOCITY, 2 * POSE + VELOCITY, 0, 0],
            [BOUNDS + COLLIDER + 2 * POSE + SPAN + WORD, 2 * WORD, 0, 0],
            [SPAN, SPATIAL, 3 * ITEM + 2 * SECTOR, 0],
        ],
        _ => Vec::new(),
    }
}

fn row(name: &str, kernels: &[Bytes]) -> String {
    let [a, b, c, d] = [0, 1, 2, 3].map(|column| kernels.iter().map(|kernel| kernel[column]).sum::<usize>());
    // At 1 TB/s, a billion bytes take a millisecond.
    let [some, many] = [250e3, 1e6].map(|boxes| boxes * ((a + b) as f64 + (c + d) as f64 * MANIFOLDS_EACH) / 1e9);
    format!("| {name} | {a} | {b} | {c} | {d} | {some:.2} | {many:.1} |\n")
}

#[test]
fn the_page_has_the_estimate_for_todays_records() {
    let phases = Phase::ALL.iter().map(|&phase| (phase.name(), kernels(phase))).filter(|(_, list)| !list.is_empty());
    let all: Vec<_> = phases.clone().flat_map(|(_, kernels)| kernels).collect();
    let table: String = phases.chain([("all", all)]).map(|(name, kernels)| row(name, &kernels)).collect();
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/performance.md")).unwrap();
    assert!(page.replace('\r', "").contains(&table), "docs/performance.md should have these rows:\n{table}");
}
