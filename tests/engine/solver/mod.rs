//! The default solver and the LCP solvers.

pub mod advice;
pub mod diagnosis;
pub mod lcp;
pub mod lcp_hits;
pub mod lcp_scenes;
pub mod lcp_worlds;
pub mod mass;
pub mod momentum;
pub mod motion;
pub mod piles;
pub mod quality;
pub mod repeatability;
