//! The constants and records that only the GPU back end and its shaders share.

use crate::geometry::{bvh, probes};
use crate::shape::rays;
use crate::state::{Publish, RawEvent, Velocity};
use crate::wgsl::{constants, record};
use glam::{UVec2, UVec4, Vec3};
use std::mem::offset_of;

constants! {
    /// Threads in a workgroup: two warps, or one wave on the widest hardware.
    WORKGROUP: u32 = 64;
    /// Solver records whose quads are interleaved: one warp's worth.
    TILE: u32 = 32;
    /// The quads in each of the solver's records. `shaders/solver/batch.wgsl` lays them out.
    BODY_QUADS: u32 = 9;
    JOINTED_BODY_QUADS: u32 = 13;
    EVENT_QUADS: u32 = (size_of::<RawEvent>() / 16) as u32;

    /// The values of a digit of the radix sort, and the threads in its workgroups: the most that default limits allow.
    DIGITS: u32 = 256;
    SORT_BYTES: u32 = 8;

    /// Levels of the grid: one for each bit of a mask. The two at the ends take all that is smaller or larger.
    LEVELS: u32 = 32;
    /// The biased exponent of the extents on the finest level, which are about a millimetre.
    FINEST_EXPONENT: u32 = 127 - 10;
    /// The least extent that a box counts as having, as a share of its distance from the origin: about 100 roundings.
    MIN_EXTENT: f32 = 1e-5;
    /// A cell's size over the largest extent on its level. The excess covers those roundings.
    CELL_SCALE: f32 = 1.05;
    TREE_WIDTH: u32 = bvh::WIDTH as u32;

    /// The most colliders in a bucket's chain. Any more go into one list, which errands search.
    CHAIN: u32 = 256;
    /// A thread that has tested this many boxes or triangles for one search hands it on to errands.
    SEARCH_BUDGET: u32 = 1024;
    /// The most leaves, triangles or colliders for a thread of an errand, and the levels of a tree that make that many.
    PIECE: u32 = TREE_WIDTH.pow(PIECE_LEVELS);
    PIECE_LEVELS: u32 = 3;
    /// Four for any errand, and then the search of one for triangles.
    OVERFLOW_WORDS: u32 = 14;

    /// The kinds of pair that the narrow phase has a list for: two boxes, a sphere or a capsule with either
    /// or with a box, any other convex shapes, and a shape with a triangle. A plane counts as a box.
    BOX_PAIR: u32 = 0;
    ROUND_PAIR: u32 = 1;
    CONVEX_PAIR: u32 = 2;
    TRIANGLE_PAIR: u32 = 3;
    /// The buffer `builds` begins with the length of each kind's list, and the count of new manifolds.
    PENDING_COUNT: u32 = 4;
    BUILD_COUNTS: u32 = 5;
    /// The buffer `ccd` begins with the lengths of two lists of fast colliders.
    FAST_COUNTS: u32 = 2;

    /// A velocity as words, for a kernel in which many threads write one.
    VELOCITY_WORDS: u32 = (size_of::<Velocity>() / 4) as u32;
    TIMER_WORD: u32 = (offset_of!(Velocity, sleep_timer) / 4) as u32;
    REST_WORD: u32 = (offset_of!(Velocity, rest) / 4) as u32;

    /// A body with more links than this is a hub: a workgroup adds up its pushes, as one thread would hold up the pass.
    HIGH_DEGREE: u32 = 64;
    SUM_THREADS: u32 = 256;
    /// One with more than this is a giant, whose rows are first added up in chunks. That takes a dispatch for each pass.
    CHUNKED_DEGREE: u32 = 64 * SUM_THREADS;
    /// The rows in a chunk. It is fixed, so that sums do not depend on any buffer's size.
    CHUNK_LINKS: u32 = 1024;

    /// What each word of the buffer `counters` counts. The crowd is the bodies that are halfway to being hubs.
    PAIR_COUNTER: u32 = 0;
    CANDIDATE_COUNTER: u32 = 1;
    HIDDEN_DEPTH_COUNTER: u32 = 2;
    HIGH_DEGREE_COUNTER: u32 = 3;
    HALF_DEGREE_COUNTER: u32 = 4;
    AWAKE_COUNTER: u32 = 5;
    EVENT_COUNTER: u32 = 6;
    IGNORED_COUNTER: u32 = 7;
    /// The greatest `blowup_rank_of` any body.
    BLOWUP_COUNTER: u32 = 8;
    CHUNKED_COUNTER: u32 = 9;
    /// The bodies that have failed.
    FAULT_COUNTER: u32 = 10;
    /// The errands for pairs and for triangles, and the candidates that the second find.
    PAIR_OVERFLOW_COUNTER: u32 = 11;
    PART_OVERFLOW_COUNTER: u32 = 12;
    FOUND_PART_COUNTER: u32 = 13;
    /// The buffer goes on with the lists of hubs and of errands, for kernels that have no binding to spare.
    COUNTERS: u32 = 14;

    /// What an edit task does.
    EDIT_MOTION: u32 = 0;
    WRITE_BODIES: u32 = 1;
    WRITE_COLLIDERS: u32 = 2;
    WRITE_STATICS: u32 = 3;
    WRITE_GEOMETRY: u32 = 4;
    WRITE_IGNORED: u32 = 5;
    WRITE_MOVING_BODIES: u32 = 6;
    WRITE_MOVING_COLLIDERS: u32 = 7;
    WRITE_MEMBERS: u32 = 8;
    /// Plus the number of a `ConstraintKind`.
    WRITE_CONSTRAINTS: u32 = 9;
    /// What an op of a motion task does.
    SET_POSITION: u32 = 0;
    SET_ROTATION: u32 = 1;
    SET_LINEAR: u32 = 2;
    SET_ANGULAR: u32 = 3;
    RESTRICT: u32 = 4;
    STOP: u32 = 5;
    ADD_FORCE: u32 = 6;
    ADD_FORCE_AT: u32 = 7;
    ADD_IMPULSE: u32 = 8;
    WAKE: u32 = 9;
    AIM: u32 = 10;
    /// An op's word is its kind, plus this for each of its quads.
    OP_LENGTH: u32 = 16;

    RAY_ENDLESS: f32 = rays::ENDLESS;
    RAY_FROM_INSIDE: f32 = rays::INSIDE;
    RAY_SEAM: f32 = rays::SEAM;
    RAY_BOX_SLACK: f32 = probes::BOX_SLACK;
    RAY_LEAST_SLOPE: f32 = probes::LEAST_SLOPE;

    /// What `Span::awake` holds in a body that is awake: it is solved, or it is carried by the whole that it is fused into.
    /// One that fails in the step has its cause added to the second.
    SOLVED: u32 = 1;
    CARRIED: u32 = 2;
    /// The argument of `edge_pass` in the prepare phase.
    WARM_START: u32 = 2;

    PUBLISH_FIRST_PREDICTION: u32 = Publish::FirstPrediction as u32;
    PUBLISH_PREDICTION: u32 = Publish::Prediction as u32;
    PUBLISH_VELOCITY: u32 = Publish::Velocity as u32;
    PUBLISH_IMPULSE: u32 = Publish::Impulse as u32;
}

record! {
    /// A moving body's part in one step.
    Span {
        /// Its rows of the pushes.
        start: u32,
        stop: u32,
        body: u32,
        awake: u32,
    }
}

record! {
    /// A manifold that this step has. It is no vector, since Metal may store all of one to change a component.
    Contact {
        /// Its pair's number.
        pair: u32,
        /// Its place among the manifolds until the step finishes.
        pending: u32,
    }
}

record! {
    /// What the host tells one job.
    Params {
        gravity: Vec3,
        time_step: f32,
        substep: f32,
        substeps_per_second: f32,
        /// What gravity adds to a speed in a substep.
        fall: f32,
        min_bounce_speed: f32,
        /// The slots of each persistent kind of constraint, in use or not.
        slots: [UVec4; 2],
        /// The job's number. They count from one.
        job: u32,
        /// Where the tasks begin among the edits, and how many there are.
        first_task: u32,
        tasks: u32,
        /// Slots, in use or not.
        bodies: u32,
        /// The lengths of these lists.
        moving_bodies: u32,
        moving_colliders: u32,
        kinematic_colliders: u32,
        ignored: u32,
        /// Whether there is any static collider, any with restitution, and any heightfield or mesh.
        statics: u32,
        bouncy: u32,
        surfaces: u32,
        sleep: u32,
        /// See `Settings::drop`.
        drop: f32,
        bucket_mask: u32,
        /// How many of each the buffers hold.
        pair_capacity: u32,
        contact_capacity: u32,
        manifold_capacity: u32,
        high_degree_capacity: u32,
        chunked_capacity: u32,
        overflow_capacity: u32,
        event_capacity: u32,
        /// Counting may stop past this many pairs. It is exact, so that a count that was cut short can never be given room.
        most_pairs: u32,
        /// The last move into the buffers that the job is bound to.
        moved: u32,
        /// The members of the trees of welds.
        members: u32,
        /// The quads of a mover in the buffer as it is now.
        body_quads: u32,
        /// The stiffness is zero for contact by impulses.
        penalty_stiffness: f32,
        penalty_damping: f32,
        penalty_distance: f32,
        /// Always zero, which no compiler can know: see `rounded` in `shaders/runtime/math.wgsl`.
        zero: u32,
        spare_a: u32,
        spare_b: u32,
        spare_c: u32,
    }
}

record! {
    /// Where the device stands. Only gates write it, and it is all that a step sends back.
    Status {
        /// The last job that has finished, and the last that has made its edits.
        done: u32,
        edited: u32,
        /// Whether the job at hand may go on.
        running: u32,
        /// The lasting manifolds.
        manifolds: u32,
        /// The steps and the moves that have finished.
        steps: u32,
        moved: u32,
        /// Whether the job at hand is to make its edits.
        editing: u32,
        /// The counts that the kernels run over. All are zero in a job that has stopped. Statics are not counted.
        bodies: u32,
        colliders: u32,
        pairs: u32,
        candidates: u32,
        contacts: u32,
        constraints: u32,
        /// The length of the list to sort.
        sorting: u32,
        /// Whether any manifold has slack.
        hidden_depth: u32,
        /// The last counts, whether or not they had room.
        found_pairs: u32,
        found_candidates: u32,
        found_contacts: u32,
        found_manifolds: u32,
        found_high_degree: u32,
        found_chunked: u32,
        found_overflow_tasks: u32,
        found_events: u32,
        /// The bodies that the last step moved.
        awake: u32,
        /// The slots of the joints and of the wheels, or zero in a job that has stopped.
        edges: u32,
        /// Those of the pairs found whose bodies do not meet.
        ignored_pairs: u32,
        /// Not zero if the job at hand has blown up.
        blowup_rank: u32,
        /// The jobs that have begun, with each replay counted again.
        tries: u32,
        /// The bodies that had failed in the last try.
        found_faults: u32,
        spare_a: u32,
        spare_b: u32,
        spare_c: u32,
    }
}

record! {
    /// A joint's or a wheel's part in one step.
    JointEdge {
        /// Both are `NONE` unless it is awake. The first is so for the world, or for the air under a wheel.
        bodies: UVec2,
        /// Whether it keeps its bodies awake.
        runs: u32,
        spare: u32,
    }
}
