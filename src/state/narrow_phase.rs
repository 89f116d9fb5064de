//! The margins and tolerances of the narrow phase.

use crate::wgsl::constants;

constants! {
    /// Pairs closer than this, plus their travel in a step, get a manifold. In m, for a 1 m cube or anything larger.
    /// The lengths that are given "in margins" below shrink with it for smaller bodies.
    MARGIN: f32 = 0.02;
    /// A pair that has a manifold keeps it out to this many margins. One that came and went at a single distance would
    /// change its bodies' mass shares each time, and keep a pile shaking.
    HYSTERESIS: f32 = 1.5;
    /// The bounding radius, m, under which the margin shrinks in proportion: that of a 1 m cube.
    FULL_SIZE: f32 = 0.866;
    /// A manifold is kept until its bodies have moved this many margins against each other, since every rebuild
    /// is a small kick, and piles that rebuild in each step never settle.
    KEEP_SHIFT: f32 = 2.5;
    /// A kept manifold's arms are frozen in world space, so it is rebuilt once either body has turned this far, rad.
    KEEP_TURN: f32 = 0.03;
    /// The same for a cylinder or a cone. A rim's normal changes as it turns, and a late rebuild would rock it for good.
    KEEP_RIM_TURN: f32 = 0.004;
    /// A roller that spins faster than this against the other body, rad/s, is rolling: kept points would drive it on.
    KEEP_SPIN: f32 = 0.2;
    /// Nor is it kept while it slides faster than this, m/s: the plane of a kept edge would be a ramp in its way.
    KEEP_SLIDE: f32 = 0.1;
    /// Overlap at a manifold's birth beyond this many margins is hidden from the solver as slack.
    MAX_INITIAL_DEPTH: f32 = 0.25;
    /// Rounds of conservative advancement towards the place where a fast pair meets.
    TOI_ITERATIONS: u32 = 4;
    /// The candidates for a manifold's points: a quadrilateral that is clipped by four lines has at most eight corners.
    MAX_POINTS: u32 = 8;
    /// A manifold's point lies at least this many margins outside those before it, or it would add cost and no support.
    POINT_SPACING: f32 = 0.5;
    /// Lengths that differ by fewer margins than this are a tie, which goes to the earlier candidate and not to rounding.
    TIE_TOLERANCE: f32 = 0.01;
    /// The same for how far a triangle's corners reach, as a share of its size: four roundings.
    CORNER_TOLERANCE: f32 = 5e-7;
    /// Boxes that overlap sideways by fewer margins than this only graze along an edge, and get no manifold:
    /// it would catch a box that slides from one floor tile to the next. Nor does a round shape whose path cuts an edge
    /// by less.
    GRAZE: f32 = 0.25;
    /// A path whose cosine with the normal is over this is no graze, and is not searched for one.
    HEAD_ON: f32 = 0.7;
    /// Depth, in m, that a point 1 m further out counts for when the first point is chosen, so that corners win ties.
    CORNER_BIAS: f32 = 0.002;
    /// A capsule's end supports it if its direction to the other shape has this cosine with the normal (8 degrees).
    ALIGNED: f32 = 0.99;
    /// Unit directions whose cross product has a smaller square than this are parallel, and give no axis.
    PARALLEL: f32 = 1e-4;
    /// Rounds of the descent towards two cores' nearest points. Flat shapes need about 5, and round ones about 15.
    GJK_ITERATIONS: u32 = 24;
    /// It stops within this many margins of their distance: a few roundings, since a normal is only as good as its root.
    GJK_TOLERANCE: f32 = 1e-5;
    /// It has also ended once its axis turns by less than this, rad, or it loses this share of a corner's distance.
    GJK_STALL: f32 = 3e-7;
    /// An axis that parts two shapes by under this many margins more is no better.
    MIN_GAIN: f32 = 5e-4;
    /// A normal on a curve is corrected from the slopes of the gap at this angle to each side, rad: about its worst error.
    NORMAL_PROBE: f32 = 0.005;
    /// The correction is dropped if it is over this, rad.
    MAX_NORMAL_CORRECTION: f32 = 3.0 * NORMAL_PROBE;
    /// A normal whose cosine with an edge is under this is that edge's.
    SQUARE_ON: f32 = 1e-4;
    /// The first descent runs on cores that are eroded by this share of the thinner one's inner radius.
    EROSION: f32 = 0.25;
    /// It stops within this share of that depth.
    EROSION_TOLERANCE: f32 = 0.01;
    /// Each later one runs on cores that are lifted this many margins apart, and there are this many in all.
    GJK_SEPARATION: f32 = 0.25;
    GJK_RUNS: u32 = 5;
    /// A round cap that is tilted by under this, rad, lies flat.
    LEVEL: f32 = 0.002;
    /// A face whose cosine with the normal is under this is seen too much from the side to give points.
    STEEP: f32 = 0.1;
    /// A triangle's neighbour that leans by under this, rad, may owe it to the rounding of a normal.
    LEAN: f32 = 0.01;
    /// A shape whose normal has this cosine with a triangle's (2 degrees) lies flat on it.
    FLUSH: f32 = 0.9994;
}
