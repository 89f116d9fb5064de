//! Every integration test, in one binary, since linking wgpu is slow.

#[macro_use]
mod support;

mod broad_phase;
mod ccd;
mod character_hits;
mod characters;
#[cfg(feature = "cli")]
mod cli;
mod constraints;
mod contact_rules;
#[cfg(feature = "gpu")]
#[path = "../../src/bin/tumble3d/cross_check.rs"]
mod cross_check;
#[cfg(feature = "gpu")]
mod cross_checks;
#[cfg(feature = "gpu")]
#[path = "../../src/bin/tumble3d/difference.rs"]
mod difference;
mod events;
mod faults;
mod hits;
mod io;
mod islands;
mod layers;
mod moves;
mod narrow_phase;
mod query;
mod random_edits;
mod render;
mod runtime;
mod scenes;
mod snapshot;
mod solver;
mod spring;
#[cfg(feature = "gpu")]
#[path = "../../src/bin/tumble3d/variations.rs"]
mod variations;
#[cfg(feature = "viewer")]
mod viewer;
mod volumes;
mod world;
