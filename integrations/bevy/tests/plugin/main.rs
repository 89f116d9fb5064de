//! Headless tests, on both back ends.

#[macro_use]
mod support;

mod backends;
mod bad_values;
mod bodies;
mod colliders;
mod events;
mod gameplay;
mod hierarchy;
mod joints;
mod queries;
mod scenes;
mod swarms;
mod timing;
