//! The margins and tolerances of the narrow phase.

use crate::wgsl::constants;

constants! {
    /// The speculative margin, m: pairs closer than this plus their travel in a step get a manifold. It shrinks for
    /// bodies smaller than a 1 m cube, and so do the lengths that are given in margins below.
    MARGIN: f32 = 0.02;
    /// An existing manifold is kept out to this many margins. If it came and went at a single distance, it would change
    /// its bodies' mass splitting each time, and keep a pile shaking.
    HYSTERESIS: f32 = 1.5;
    /// The bounding radius of a 1 m cube, m. Below it the margin shrinks in proportion, to stay small against the body.
    FULL_SIZE: f32 = 0.866;
    /// A rod's size counts as at most this many times its half width, so that its margin stays under half of that.
    MAX_SLENDERNESS: f32 = 20.0;
    /// A manifold is kept until its bodies have moved this many margins relative to each other, since every rebuild
    /// gives a small jolt, and piles that rebuild in every step never settle.
    KEEP_SHIFT: f32 = 2.5;
    /// A kept manifold's lever arms are fixed in world space, so it is rebuilt once either body rotates this far, rad.
    KEEP_TURN: f32 = 0.03;
    /// Above this relative spin, rad/s, a shape is rolling or pivoting, and kept points would keep it rocking at
    /// about this rate.
    KEEP_SPIN: f32 = 0.01;
    /// Above this relative speed, m/s, a capsule, cylinder or cone is rebuilt too: a kept edge's plane would be a ramp in its way.
    KEEP_SLIDE: f32 = 0.1;
    /// A new manifold's penetration beyond this many margins is hidden from the solver, so that it causes no explosion.
    MAX_INITIAL_DEPTH: f32 = 0.25;
    /// The most iterations of conservative advancement for a fast pair. Each repeats the whole contact query.
    TOI_ITERATIONS: u32 = 4;
    /// The most points before manifold reduction: a quadrilateral clipped by four lines has at most eight corners.
    MAX_POINTS: u32 = 8;
    /// A manifold point must lie this many margins outside the earlier points, or it would add cost and no support.
    POINT_SPACING: f32 = 0.5;
    /// Lengths that differ by under this many margins are equal: the earlier candidate wins, and rounding has no say.
    TIE_TOLERANCE: f32 = 0.01;
    /// The tie tolerance for a triangle's support point, as a fraction of its size: four rounding errors.
    CORNER_TOLERANCE: f32 = 5e-7;
    /// Boxes that overlap sideways by under this many margins only graze along an edge, and get no manifold, which
    /// would catch a box sliding from one floor tile to the next. The same holds for a round shape whose path cuts an
    /// edge by less.
    GRAZE: f32 = 0.25;
    /// A path whose cosine with the normal is above this (within 46 degrees) is no graze, so the graze test is skipped.
    HEAD_ON: f32 = 0.7;
    /// Depth credited per distance from the patch's centre, m/m, when the first point is picked, so corners win ties.
    CORNER_BIAS: f32 = 0.002;
    /// Directions whose cosine is above this (8 degrees) are aligned: close enough to carry the same contact force.
    ALIGNED: f32 = 0.99;
    /// Unit vectors whose squared cross product is under this (0.6 degrees) are too near parallel to give an axis.
    PARALLEL: f32 = 1e-4;
    /// The most GJK iterations per run. Flat shapes need about 5, and round ones about 15.
    GJK_ITERATIONS: u32 = 24;
    /// GJK's distance tolerance, in margins: a few rounding errors, since the normal's error goes as its square root.
    GJK_TOLERANCE: f32 = 1e-5;
    /// GJK has stalled on rounding once its axis turns by under this, rad, or it loses this fraction of a distance.
    GJK_STALL: f32 = 3e-7;
    /// A new axis must add this many margins of separation to count as better, so that rounding cannot pick it.
    MIN_GAIN: f32 = 5e-4;
    /// A normal on a curve is corrected from the gap's slope at this angle to each side, rad: about its worst error.
    NORMAL_PROBE: f32 = 0.005;
    /// A correction above this angle, rad, is dropped, since it extrapolates too far beyond the probes.
    MAX_NORMAL_CORRECTION: f32 = 3.0 * NORMAL_PROBE;
    /// A normal whose cosine with an edge is under this is perpendicular to it, allowing for GJK's error.
    SQUARE_ON: f32 = 1e-4;
    /// The first GJK run erodes the cores by this fraction of the smaller inner radius, so that overlaps become gaps.
    EROSION: f32 = 0.25;
    /// The first run's tolerance, as a fraction of the eroded depth. It is coarse, since later runs refine the axis.
    EROSION_TOLERANCE: f32 = 0.01;
    /// Later runs move the cores this many margins apart, since GJK needs a gap to find a direction.
    GJK_SEPARATION: f32 = 0.25;
    /// The most GJK runs per pair, the first included. They end early once one gains under `MIN_GAIN`.
    GJK_RUNS: u32 = 5;
    /// A round cap tilted by under this, rad, is level: the lowest point of its rim would be mostly noise.
    LEVEL: f32 = 0.002;
    /// A face whose cosine with the normal is under this (84 degrees) is too nearly edge-on to give points.
    STEEP: f32 = 0.1;
    /// A triangle's neighbour that tilts by under this, rad, counts as flat, since a normal's rounding can do as much.
    LEAN: f32 = 0.01;
    /// A face whose cosine with a triangle's normal is above this (2 degrees) lies flat on it, so all its points count.
    FLUSH: f32 = 0.9994;
}
