#![allow(dead_code, unused_macros)]
#[macro_use]
#[path = "engine/support.rs"]
mod support;
#[path = "engine/diagnosis.rs"]
mod diagnosis;
#[path = "engine/penalty.rs"]
mod penalty;
#[path = "engine/solvers.rs"]
mod solvers;
