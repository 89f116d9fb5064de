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
    /// It is also the least speed that the solver treats as a hit.
    KEEP_SLIDE: f32 = 0.1;
    /// The most iterations of conservative advancement, for a fast pair or in CCD. Running out only stops it early.
    TOI_ITERATIONS: u32 = 8;
    /// The most points before manifold reduction: a quadrilateral clipped by four lines has at most eight corners.
    MAX_POINTS: u32 = 8;
    /// Lengths that differ by under this many margins are equal: the earlier candidate wins, and rounding has no say.
    TIE_TOLERANCE: f32 = 0.01;
    /// Four rounding errors, as a fraction of a length.
    ROUNDING: f32 = 5e-7;
    /// A length too small to matter, in margins. An overlap this deep is no hit: an edge that is cut by less is only
    /// grazed, and a new manifold hides only the depth beyond it. Points that are closer together count as one.
    LINEAR_SLOP: f32 = 0.25;
    /// An angle too small to matter, rad: twice the worst error of GJK's normal on a curved surface.
    ANGULAR_SLOP: f32 = 0.01;
    /// A path whose cosine with the normal is above this (within 46 degrees) is no graze, so the graze test is skipped.
    HEAD_ON: f32 = 0.7;
    /// Directions whose cosine is above this (8 degrees) are aligned: close enough to carry the same contact force.
    ALIGNED: f32 = 0.99;
    /// Unit vectors are parallel if their squared cross product is under this, or their cosine is within this of one.
    PARALLEL: f32 = ANGULAR_SLOP * ANGULAR_SLOP;
    /// The most GJK iterations per run. Flat shapes need about 5, and round ones about 15.
    GJK_ITERATIONS: u32 = 24;
    /// GJK's distance tolerance, in margins: the rounding of a shape's size, since the normal's error goes as its square root.
    GJK_TOLERANCE: f32 = ROUNDING * FULL_SIZE / MARGIN;
    /// A new axis must add this many margins of separation to count as better, so that rounding cannot pick it.
    MIN_GAIN: f32 = 5e-4;
    /// A shape that is shrunk by this factor is clear of whatever it touches. So GJK finds a direction between two that
    /// overlap, and CCD does not stop a body at a surface that it slides on.
    CORE_SCALE: f32 = 0.5;
    /// The most GJK runs per pair, the first included. They end early once one gains under `MIN_GAIN`.
    GJK_RUNS: u32 = 5;
    /// A face whose cosine with the normal is under this (84 degrees) is too nearly edge-on to give points.
    STEEP: f32 = 0.1;
}
