//! Clips a motion against contact planes.

use glam::DVec3;

/// Rounding tolerance: a motion may point into a plane by this fraction of its length.
const ROUNDING: f64 = 1e-9;

/// The motion nearest to `desired` that opposes none of these unit normals: `desired` itself, its projection onto one
/// plane or onto the crease of two, or zero.
pub fn clip(desired: DVec3, normals: &[DVec3]) -> DVec3 {
    let tolerance = -ROUNDING * desired.length();
    let allowed = |motion: &DVec3| normals.iter().all(|normal| normal.dot(*motion) >= tolerance);
    if allowed(&desired) {
        return desired;
    }
    let planes = normals.iter().map(|&normal| desired.reject_from_normalized(normal));
    let pairs = normals.iter().enumerate().flat_map(|(i, a)| normals[..i].iter().map(|b| a.cross(*b)));
    let creases = pairs.filter_map(DVec3::try_normalize).map(|crease| desired.project_onto_normalized(crease));
    // Each candidate is a projection of the desired motion, so the longest is the nearest.
    let longer = |best: DVec3, next: DVec3| if next.length_squared() > best.length_squared() { next } else { best };
    planes.chain(creases).filter(allowed).fold(DVec3::ZERO, longer)
}
