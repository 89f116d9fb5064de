//! Motion that several planes allow.

use glam::DVec3;

/// Motion may go into a plane by this share of its length, which is rounding.
const ROUNDING: f64 = 1e-9;

/// The motion nearest to `wish` that goes against none of these unit normals: itself, along a plane, along the crease of
/// two, or none.
pub fn clip(wish: DVec3, normals: &[DVec3]) -> DVec3 {
    let least = -ROUNDING * wish.length();
    let allowed = |motion: &DVec3| normals.iter().all(|normal| normal.dot(*motion) >= least);
    if allowed(&wish) {
        return wish;
    }
    let planes = normals.iter().map(|&normal| wish.reject_from_normalized(normal));
    let pairs = normals.iter().enumerate().flat_map(|(i, a)| normals[..i].iter().map(|b| a.cross(*b)));
    let creases = pairs.filter_map(DVec3::try_normalize).map(|crease| wish.project_onto_normalized(crease));
    // Each is a projection of the wish, so the longest is the nearest.
    let longer = |best: DVec3, next: DVec3| if next.length_squared() > best.length_squared() { next } else { best };
    planes.chain(creases).filter(allowed).fold(DVec3::ZERO, longer)
}
