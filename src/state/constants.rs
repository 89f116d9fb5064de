//! Every constant that both Rust and WGSL use. The shaders get them from this list.

/// Declares constants, and a function that gives them as WGSL.
macro_rules! constants {
    ($($(#[$meta:meta])* $name:ident: $type:ty = $value:expr;)*) => {
        $($(#[$meta])* pub const $name: $type = $value;)*

        #[cfg(feature = "gpu")]
        pub fn wgsl() -> String {
            use $crate::state::WgslType;
            [$(format!("const {}: {} = {:?};\n", stringify!($name), <$type>::WGSL, $name)),*].concat()
        }
    };
}
pub(crate) use constants;

constants! {
    /// The kind of a slot that holds nothing. Zero, so that fresh memory is empty.
    FREE: u32 = 0;
    STATIC: u32 = 1;
    KINEMATIC: u32 = 2;
    DYNAMIC: u32 = 3;

    /// A sphere is a point with a radius, and a capsule a segment along Y with one.
    SPHERE: u32 = 0;
    CAPSULE: u32 = 1;
    CUBOID: u32 = 2;
    /// From here on, shapes have no routines of their own, and are known by their furthest point in each direction.
    CYLINDER: u32 = 3;
    CONE: u32 = 4;
    HULL: u32 = 5;
    /// From here on, shapes are never dynamic, and are always side `a` of a pair.
    PLANE: u32 = 6;
    HEIGHTFIELD: u32 = 7;
    MESH: u32 = 8;
    /// One part of a heightfield or a mesh.
    TRIANGLE: u32 = 9;
    /// The half extent of a plane's box, m: past every coordinate.
    PLANE_REACH: f32 = 4.0 * crate::limits::MAX_COORDINATE;
    /// The most corners of a hull's face that contacts use, and the corners that stand for a round cap.
    FACE_CORNERS: u32 = 8;
    /// The mark of a triangle that is cut out.
    HOLE: u32 = 255;

    /// The flags of a collider, and of a manifold that has such a collider: it is a sensor, it asks for contact events.
    SENSOR: u32 = 1;
    REPORTS_CONTACTS: u32 = 2;
    /// On each of a pair's manifolds: its beginning has been logged, and its end has not.
    BEGIN_REPORTED: u32 = 4;
    /// A manifold's state is its flags, plus this times the sum of its colliders' revisions.
    REVISION_UNIT: u32 = 8;
    /// What a revision grows by when its slot gets another collider. A lesser change voids loads, but ends no event.
    REPLACEMENT: u32 = 1 << 14;
    /// A notice's flag: the pair had begun already, and this is its impulse in another step.
    STILL_TOUCHING: u32 = 8;

    /// A notice's flag: a joint broke. The notice holds its force and slot, and then its torque and tenant.
    JOINT_BROKE: u32 = 16;
    /// A notice's flag: a body was disabled. The notice holds its slot as `a`, and one of these causes as `b`.
    BODY_FAILED: u32 = 32;
    NOT_FINITE: u32 = 1;
    OUT_OF_RANGE: u32 = 2;

    /// Where a joint's `rows` has its bits for the coordinates that are held at zero, have another limit or have a motor.
    LOCKED: u32 = 0;
    LIMITED: u32 = 8;
    MOTORED: u32 = 16;
    /// Among eight such bits: all of them, X, Y and Z, and the four angles.
    COORDINATE_BITS: u32 = 255;
    AXIS_BITS: u32 = 7;
    ANGLE_BITS: u32 = 240;
    WELD: u32 = (AXIS_BITS | AXIS_BITS << 4) << LOCKED;
    /// Its flags. Its lengths are along its first frame's axes, where those of a ball or a rope are along the world's.
    FRAMED: u32 = 1 << 24;
    /// Its cone counts the twist too.
    CONE_COUNTS_TWIST: u32 = 1 << 25;
    /// A motor has a speed to keep up, so its bodies stay awake.
    MOTOR_RUNNING: u32 = 1 << 26;
    /// It has a soft limit or a servo, which may move its bodies very slowly.
    HAS_SPRING: u32 = 1 << 27;
    /// Such a joint keeps them awake while they move against each other faster than this, m/s or rad/s.
    CREEP_SPEED: f32 = 2e-3;
    /// A stiffness or a damping that stands for infinity: far over any that is accepted.
    RIGID: f32 = 1e20;
    /// A row that the locks before it leave less than this share of its mobility is lost in rounding.
    MIN_PIVOT: f32 = 4e-6;
    /// The fastest that a joint is pushed back inside a hard limit, m/s or rad/s. It keeps that speed afterwards.
    MAX_RETURN_SPEED: f32 = 1.0;
    /// The least that one plus the cosine of a swing counts as. At half a turn, a twist has no meaning.
    MIN_SWING_DIVISOR: f32 = 1e-4;
    /// A body with a joint and another constraint has no principal moment of inertia under this share of its middle one.
    /// Each would be a lever that spins a thin link up. At 1/24, a kick makes a chain of hinged needles explode.
    MIN_INERTIA_RATIO: f32 = 1.0 / 8.0;
    /// The share of a fused body's way to its true place that it goes in a step. That gives it no speed.
    WELD_CORRECTION: f32 = 0.25;
    /// Sweeps that find the principal axes of fused bodies to `f32` precision.
    AXES_SWEEPS: u32 = 4;

    /// A wheel rolls over no moving collider whose bounding radius is under this share of its strut and radius.
    MIN_GROUND_SIZE: f32 = 1.0 / 12.0;
    /// Nor on a surface whose cosine with its strut is under this (72 degrees): that is a wall.
    MIN_GROUND_COSINE: f32 = 0.3;
    /// The least slip that a tyre's curve is read at. It is straight below that.
    MIN_SLIP: f32 = 1e-4;
    TAU: f32 = std::f32::consts::TAU;

    /// The bit of `Velocity::rest` that says that the rest of it is an island.
    ASLEEP: u32 = 1 << 31;
    /// A body is calm while no point of it is faster than this, m/s. For a body under `FULL_SIZE` it shrinks with the
    /// root of the size, as the speed of toppling does.
    SLEEP_SPEED: f32 = 0.05;
    /// It is slow while its centre is slower than this, m/s, which goes with the root of any size.
    SLOW_SPEED: f32 = 0.5;
    /// It is drowsy once it has been slow for this long, s.
    SLOW_TIME: f32 = 1.5;
    /// Time does not count while it gathers more speed than this, m/s²: a ball on a slope of 0.05 degrees does.
    MIN_ACCELERATION: f32 = 0.005;
    /// One that is not calm yet, has several constraints and loses more speed than this, m/s², is drowsy at once. It may be
    /// swinging in a hollow, where it is never slow for long. The drowsy resistance could not hold it on such a slope.
    SWING_DECELERATION: f32 = 0.15;
    /// A calm body gets there this many times as fast.
    SLEEP_TIMER_BOOST: f32 = 10.0;
    /// The least rolling resistance of a drowsy body. Without it, one ball that creeps keeps a whole pile awake.
    SLOW_ROLLING_FRICTION: f32 = 0.02;
    /// Its arm grows by this many steps' travel. A contact lags its bodies by half a step, which drives a rocking one on.
    SLOW_ARM_STEPS: f32 = 2.0;
    /// An island falls asleep once all its bodies have been drowsy and calm for this long, s.
    TIME_TO_SLEEP: f32 = 0.4;
    /// A drowsy body that stays this long, s, on one spot counts as calm too.
    /// Each rebuild of a manifold is a small kick, and some bodies rock on those for good.
    STAY_TIME: f32 = 1.5;
    /// It has left the spot once it has gone as far as it would in this time at its slow speed, s: 2 cm for a 1 m cube.
    STAY_TRAVEL_TIME: f32 = 0.04;
    /// Or once it has turned this far, rad. Such rocking goes as far as a manifold is kept, to either side.
    STAY_TURN: f32 = 2.0 * KEEP_TURN;
    /// It may stray up to this many times as far if it stays as many times as long, since a small body under a load rocks
    /// further. A jointed one may not, or a lamp would stop in mid-swing.
    STAY_LEEWAY: f32 = 4.0;
    /// Islands are found once in this many steps, since on the CPU one thread does it.
    SLEEP_INTERVAL: u32 = 4;
    /// A kinematic body that is within this share of its coordinates, or these radians, of its target is there.
    ON_TARGET: f32 = 5e-7;

    /// Combine rules, in order of priority. Zero is a collider that names none.
    GEOMETRIC_MEAN: u32 = 1;
    AVERAGE: u32 = 2;
    MINIMUM: u32 = 3;
    MULTIPLY: u32 = 4;
    MAXIMUM: u32 = 5;
    /// A rule has this added for each level of priority that its material gives it.
    PRIORITY_STEP: u32 = 8;
    RULE_BITS: u32 = 8;

    /// An index that points at nothing.
    NONE: u32 = u32::MAX;
    /// Keeps a divisor above zero. Far below any inverse mass, and below the square of any impulse that matters.
    TINY: f32 = 1e-30;
    /// The gap of a manifold's unused points, m: open by more than any world is wide.
    NO_POINT: f32 = 1e9;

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
    /// How fast slack is taken up, m/s. It moves positions only, so it leaves no speed behind. It shrinks with the root of
    /// the margin.
    DEPENETRATION_SPEED: f32 = 1.0;
    /// Slack goes at this share of that speed even where the bodies are wedged, and would be shoved to and fro for good.
    DEPENETRATION_DECAY: f32 = 0.02;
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

    /// A bit for each shape that can roll, other than the sphere.
    ROLLERS: u32 = 1 << CAPSULE | RIMMED;
    RIMMED: u32 = 1 << CYLINDER | 1 << CONE;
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
    /// A fast collider is halted where this share of it, about its middle, would sink into a static one.
    CCD_CORE: f32 = 0.5;
    /// The share that counts if that much is sunk already.
    CCD_MIN_CORE: f32 = 0.05;
    /// Rounds of conservative advancement for that core.
    CCD_ITERATIONS: u32 = 8;
    /// A body that turns more than this in a step, rad, whirls.
    FAST_TURN: f32 = 0.8;
    /// A body that can make less than this share of its travel has a contact that failed to stop it. It keeps only
    /// this share of its velocity, which would otherwise build up for good.
    STUCK: f32 = 0.01;
    STUCK_LOSS: f32 = 0.5;

    /// The share of a carried impulse that is given up in each substep.
    SOFTNESS: f32 = 0.06;
    /// A contact whose load gives its split masses more than this many times gravity has less leak in proportion, as 25
    /// layers of a wall do. The leak damps motion at about its own rate, and a taller stack sways more slowly.
    TALL_LOAD: f32 = 100.0;
    /// It keeps this much, which still damps the jitter of a pile.
    MIN_SOFTNESS: f32 = 0.02;
    /// A hit that is faster than this, m/s, has less leak in proportion. It would sink in, and be pushed back out.
    HARD_HIT: f32 = 50.0;
    /// The leak sets in over this much gap, m. A point that lands ends at no gap, where a jump would let rounding decide.
    SOFTNESS_RAMP: f32 = 2e-4;
    /// The rate of position correction, as a share of the leak. An unconverged solve is stable only well below 1.
    BAUMGARTE: f32 = 0.5;
    /// The fastest that overlap is pushed out, m/s.
    MAX_PUSH_SPEED: f32 = 0.3;
    /// A point that opens faster than this, m/s, sheds its load, or a stack that lands springs back up.
    /// It must exceed the push, or a cube under one 1000 times its mass falls.
    RELEASE_SPEED: f32 = 0.35;
    /// How fast it sheds that load, s/m.
    RELEASE_RATE: f32 = 8.0;
    /// A contact has a *soft layer* of this many margins, which takes the spring out of a hit. The five constants below
    /// fade out through it, or a heavy body would sink through a light one. Jointed bodies have none: they would sink
    /// in until they are halted, which opens their joints.
    SOFT_DEPTH: f32 = 8.0;
    /// The fastest push there, m/s. The top of a stack rises at the sum of this over its contacts.
    SOFT_PUSH_SPEED: f32 = 0.15;
    /// A point there sheds its load as soon as it is predicted to open faster than this, m/s.
    SOFT_RELEASE_SPEED: f32 = 0.2;
    /// That speed grows by this share of the one that the point's impulse gives, since a heavy load's prediction jitters.
    RELEASE_JITTER: f32 = 0.02;
    /// The share of its impulse that a point there gives up in a substep while it is being crushed.
    CUSHION: f32 = 0.15;
    /// That begins at this closing speed, m/s, and is whole at twice that.
    CUSHION_SPEED: f32 = 1.0;
    /// Sweeps over one manifold's points in a pass. With one, a box that lands flat is kicked sideways.
    POINT_SWEEPS: u32 = 2;
    /// The most stiffness of a penalty contact's point, times its mobility and the square of the substep; and the most
    /// damping, times its mobility and the substep. The first and twice the second must stay well under 4 together.
    PENALTY_LIMIT: f32 = 2.0;
    PENALTY_DAMPING_LIMIT: f32 = 0.5;
    /// The deepest of its four points is at most this many times as deep as its force over its stiffness.
    PENALTY_PEAK: f32 = 1.5;
    /// Jacobi passes for restitution, after the substeps.
    RESTITUTION_PASSES: u32 = 4;
    /// A row that locked axes leave less than this share of the pair's inverse mass cannot move, and is dropped.
    MIN_MOBILITY: f32 = 1e-4;
    /// The weight of an open point in the centre of friction. Counting them fully keeps piles from settling.
    OPEN_WEIGHT: f32 = 1e-4;

    /// A free body's spin is advanced in slices of at most this angle, rad, so that the iteration in each converges.
    GYRO_SLICE: f32 = 0.25;
    /// Beyond this many slices in a step the gyroscopic term is weakened, which keeps energy too.
    GYRO_SLICES: f32 = 16.0;
    /// Fixed-point iterations in a slice. Each divides the error by 8 or more.
    GYRO_ITERATIONS: u32 = 4;
    /// A body that turns less than this in a step, rad, has a gyroscopic term below the precision of its spin.
    GYRO_MIN_TURN: f32 = 1e-5;
    /// The squared half angle, rad², up to which four terms of a series give a sine and cosine to `f32` precision.
    SERIES_RANGE: f32 = 0.0625;
    /// Halvings that bring any turn in a step down to where a short series gives its sine.
    MAX_DOUBLINGS: u32 = 32;
    /// The unit, in rad, of the turn that a pose keeps for later. A byte of them holds two roundings of a rotation.
    LOST_TURN_UNIT: f32 = 2e-9;
    /// Speeds under this are set to zero before they become subnormal numbers, which are slow on many CPUs.
    MIN_SPEED: f32 = 1e-15;
    /// A speed or a spin over this comes from a solve that has blown up, as between sizes a million times apart. A joint
    /// that is pulled across the whole range in the shortest substep asks for a twentieth of it.
    BLOWUP_SPEED: f32 = 1e15;
    /// Stands for infinity. A load over it, which moved no body, is kept as zero so that the state stays finite.
    HUGE: f32 = 1e30;
    MAX_COORDINATE: f32 = crate::limits::MAX_COORDINATE;
    MAX_SPEED: f32 = crate::limits::MAX_SPEED;
    MAX_SPIN: f32 = crate::limits::MAX_SPIN;
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    MAX_PUSH: f32 = crate::limits::MAX_PUSH;
}
