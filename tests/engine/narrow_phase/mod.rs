//! The narrow phase: contact points between shapes.

pub mod against_parry;
pub mod occlusion;
pub mod seams;
pub mod shapes;
pub mod solids;
pub mod terrain;
