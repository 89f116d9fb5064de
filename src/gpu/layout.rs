//! The constants and records that only the GPU back end and its shaders share.

use crate::geometry::{bvh, probes};
use crate::shape::rays;
use crate::state::{MAX_REFINEMENT, Publish, RawEvent, Spatial, Velocity};
use crate::wgsl::{constants, record};
use glam::{UVec2, UVec4, Vec3};
use std::mem::offset_of;

constants! {
    /// Threads in a workgroup: two warps, or one wave on the widest hardware.
    WORKGROUP: u32 = 64;
    /// The number of solver records whose quads are interleaved, for coalesced access: one warp's worth.
    TILE: u32 = 32;
    /// The size of a solver body in quads (16 bytes each). `shaders/solver/bodies.wgsl` lays it out.
    BODY_QUADS: u32 = 9;
    JOINTED_BODY_QUADS: u32 = 13;
    EVENT_QUADS: u32 = (size_of::<RawEvent>() / 16) as u32;

    /// The radix of the sort, and the size of its workgroups: the largest that the default limits allow.
    DIGITS: u32 = 256;
    SORT_BYTES: u32 = 8;

    /// The levels of the broad phase's grid: one per bit of a mask. The end levels take everything smaller or larger.
    LEVELS: u32 = 32;
    /// The biased exponent of the extents on the finest level, which are about a millimetre.
    FINEST_EXPONENT: u32 = 127 - 10;
    /// An AABB's minimum extent, as a fraction of its distance from the origin: about 100 rounding errors.
    MIN_EXTENT: f32 = 1e-5;
    /// The ratio of a cell's size to the largest extent on its level. The excess covers those rounding errors.
    CELL_SCALE: f32 = 1.05;
    TREE_WIDTH: u32 = bvh::WIDTH as u32;

    /// The maximum length of a hash bucket's chain. Further colliders go into one list, which overflow tasks search.
    CHAIN: u32 = 256;
    /// After testing this many AABBs or triangles in one search, a thread hands the search to overflow tasks.
    SEARCH_BUDGET: u32 = 1024;
    /// The maximum leaves, triangles or colliders per thread of an overflow task, and the BVH levels with that many.
    OVERFLOW_SLICE: u32 = TREE_WIDTH.pow(SLICE_LEVELS);
    SLICE_LEVELS: u32 = 3;
    /// The words in an overflow task: four that every task has, followed by the query of a triangle search.
    OVERFLOW_WORDS: u32 = 14;

    /// The kinds of pair that the narrow phase has a list for: two boxes, a sphere or a capsule with either
    /// or with a box, any other convex shapes, and a shape with a triangle. A plane counts as a box.
    BOX_PAIR: u32 = 0;
    ROUND_PAIR: u32 = 1;
    CONVEX_PAIR: u32 = 2;
    TRIANGLE_PAIR: u32 = 3;
    /// The buffer `builds` begins with the length of each kind's list, and the count of pending (new) manifolds.
    PENDING_COUNT: u32 = 4;
    BUILD_COUNTS: u32 = 5;
    /// The words of the buffer `ccd` before its marks: see `shaders/ccd/sweep.wgsl`.
    CCD_HEADER: u32 = LEVELS + 2;
    /// Its words for each body: see `hits_at`.
    CCD_WORDS: u32 = 7;
    /// The arguments of a CCD sweep.
    MOVING_OBSTACLES: u32 = 0;
    STATIC_OBSTACLES: u32 = 1;

    /// The size of a `Velocity` and two offsets in it, in words, for kernels in which many threads write one record.
    VELOCITY_WORDS: u32 = (size_of::<Velocity>() / 4) as u32;
    TIMER_WORD: u32 = (offset_of!(Velocity, sleep_timer) / 4) as u32;
    REST_WORD: u32 = (offset_of!(Velocity, rest) / 4) as u32;

    /// A body with more links than this is high-degree. A workgroup sums its impulses, as one thread would be slow.
    HIGH_DEGREE: u32 = 64;
    SUM_THREADS: u32 = 256;
    /// A body with more links than this has its impulses summed in chunks first. That adds a dispatch to each pass.
    CHUNKED_DEGREE: u32 = 64 * SUM_THREADS;
    /// The links in a chunk. This is fixed, so that sums do not depend on any buffer's size.
    CHUNK_LINKS: u32 = 1024;

    /// The most contacts and bodies in a batch of small islands. Two impulses for each contact and a velocity for each
    /// body fill the 16 KiB of workgroup memory that the default limits allow.
    BATCH_CONTACTS: u32 = 192;
    BATCH_BODIES: u32 = 16384 / size_of::<Spatial>() as u32 - 2 * BATCH_CONTACTS;
    HEADER_WORDS: u32 = 4;
    REFINEMENTS: u32 = MAX_REFINEMENT + 1;

    /// Indices into the buffer `counters`. `HALF_DEGREE_COUNTER` counts the bodies that are halfway to `HIGH_DEGREE`.
    PAIR_COUNTER: u32 = 0;
    CANDIDATE_COUNTER: u32 = 1;
    HIDDEN_DEPTH_COUNTER: u32 = 2;
    HIGH_DEGREE_COUNTER: u32 = 3;
    HALF_DEGREE_COUNTER: u32 = 4;
    /// `Params::passes`, as the islands need it.
    PASSES_COUNTER: u32 = 5;
    EVENT_COUNTER: u32 = 6;
    IGNORED_COUNTER: u32 = 7;
    /// The highest `blowup_rank_of` any body.
    BLOWUP_COUNTER: u32 = 8;
    CHUNKED_COUNTER: u32 = 9;
    /// The number of bodies with a fault.
    FAULT_COUNTER: u32 = 10;
    /// The overflow tasks for pairs, those for triangles, and the candidates that the triangle tasks find.
    PAIR_OVERFLOW_COUNTER: u32 = 11;
    PART_OVERFLOW_COUNTER: u32 = 12;
    FOUND_PART_COUNTER: u32 = 13;
    TURNING_COUNTER: u32 = 14;
    STRAIN_COUNTER: u32 = 15;
    BATCH_COUNTER: u32 = 16;
    BATCHED_BODY_COUNTER: u32 = 17;
    BATCHED_CONTACT_COUNTER: u32 = 18;
    EXTRA_PASS_COUNTER: u32 = 19;
    SLEEP_COUNTER: u32 = 20;
    /// The awake bodies with each refinement.
    AWAKE_COUNTERS: u32 = 21;
    /// The lists of high-degree bodies and overflow tasks follow the counters, as their kernels have no free binding.
    COUNTERS: u32 = AWAKE_COUNTERS + REFINEMENTS;

    /// The kinds of edit task.
    EDIT_MOTION: u32 = 0;
    WRITE_BODIES: u32 = 1;
    WRITE_COLLIDERS: u32 = 2;
    WRITE_STATICS: u32 = 3;
    WRITE_GEOMETRY: u32 = 4;
    WRITE_IGNORED: u32 = 5;
    WRITE_MOVING_BODIES: u32 = 6;
    WRITE_MOVING_COLLIDERS: u32 = 7;
    WRITE_PATH_NODES: u32 = 8;
    WRITE_MEMBERS: u32 = 9;
    WRITE_ARTICULATIONS: u32 = 10;
    WRITE_SHARING_WELDS: u32 = 11;
    /// The task for a `ConstraintKind` is this plus the kind's index.
    WRITE_CONSTRAINTS: u32 = 12;
    /// The kinds of op in an `EDIT_MOTION` task.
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
    SLEEP: u32 = 11;
    /// An op's word is its kind, plus this times its length in quads.
    OP_LENGTH: u32 = 16;

    RAY_ENDLESS: f32 = rays::ENDLESS;
    RAY_FROM_INSIDE: f32 = rays::INSIDE;
    RAY_SEAM: f32 = rays::SEAM;
    RAY_BOX_SLACK: f32 = probes::BOX_SLACK;
    RAY_LEAST_SLOPE: f32 = probes::LEAST_SLOPE;

    /// The values of `Span::awake` in an awake body: it is solved itself, or it is carried by its weld group. A body
    /// that has a fault in the step holds `CARRIED` plus the fault's cause.
    SOLVED: u32 = 1;
    CARRIED: u32 = 2;
    /// The `argument` of the constraints' solve kernels in the prepare phase.
    WARM_START: u32 = 2;
    /// Those arguments and the modes of a body pass are under this: see `pass_mode`.
    PASS_MODES: u32 = 8;

    /// The flags in `Params::features`. A surface is a heightfield or a mesh.
    HAS_STATICS: u32 = 1;
    HAS_RESTITUTION: u32 = 2;
    HAS_SURFACES: u32 = 4;
    HAS_SLEEP: u32 = 8;
    HAS_MIN_SUBSTEPS: u32 = 16;
    HAS_IMPULSE_CAPS: u32 = 32;
    HAS_MOVE_EVENTS: u32 = 64;

    PUBLISH_TRIAL: u32 = Publish::Trial as u32;
    PUBLISH_FIRST_PREDICTION: u32 = Publish::FirstPrediction as u32;
    PUBLISH_PREDICTION: u32 = Publish::Prediction as u32;
    PUBLISH_VELOCITY: u32 = Publish::Velocity as u32;
    PUBLISH_IMPULSE: u32 = Publish::Impulse as u32;
}

record! {
    /// A moving body's entry in one step's constraint graph.
    Span {
        /// The range of the body's rows in `body_impulses`.
        start: u32,
        stop: u32,
        body: u32,
        awake: u32,
    }

    /// One of this step's manifolds. It is a struct, since Metal may store a whole vector to change one component.
    Contact {
        /// The index of the manifold's pair.
        pair: u32,
        /// The manifold's index in `manifolds` until the step finishes.
        pending: u32,
    }

    /// One job's parameters, from the host.
    Params {
        gravity: Vec3,
        time_step: f32,
        /// The origin of a renderer's pose buffer, as a position and its residual.
        render_origin: Vec3,
        substep: f32,
        render_residual: Vec3,
        substeps_per_second: f32,
        /// The slot count of each persistent kind of constraint, including free slots.
        slots: [UVec4; 2],
        min_bounce_speed: f32,
        /// The job's number, counting from one.
        job: u32,
        /// The index of the first task in `edits`, and the number of tasks.
        first_task: u32,
        tasks: u32,
        /// The number of body slots, including free ones.
        bodies: u32,
        /// The lengths of the lists with these names.
        moving_bodies: u32,
        moving_colliders: u32,
        kinematic_colliders: u32,
        ignored: u32,
        /// Flags such as `HAS_STATICS`.
        features: u32,
        /// See `Settings::drop`.
        drop: f32,
        bucket_mask: u32,
        /// The buffers' capacities, in elements.
        pair_capacity: u32,
        contact_capacity: u32,
        manifold_capacity: u32,
        high_degree_capacity: u32,
        chunked_capacity: u32,
        turning_capacity: u32,
        overflow_capacity: u32,
        event_capacity: u32,
        /// A flag: `Capacity::extras`.
        extras_capacity: u32,
        /// Counting may stop past this many pairs. It is the device's exact limit, so a truncated count can never fit.
        most_pairs: u32,
        /// The number of the last move into the buffers that the job is bound to.
        moved: u32,
        /// The number of bodies in weld trees.
        members: u32,
        /// The current size of a solver body, in quads.
        body_quads: u32,
        /// The stiffness is zero unless penalty contact is on.
        penalty_stiffness: f32,
        penalty_damping: f32,
        penalty_distance: f32,
        /// Always zero, but opaque to the compiler: see `rounded` in `shaders/runtime/math.wgsl`.
        zero: u32,
        articulations: u32,
        looped_structures: u32,
        substeps: u32,
        /// See `Settings::max_refinement`.
        max_refinement: u32,
        /// The number of refinements for which the job has passes. With none, it can solve only batches.
        passes: u32,
        /// The bits in a collider's slot.
        slot_bits: u32,
        /// See `limits::max_touching`.
        max_touching: u32,
        /// The offset of `Model::table` in `geometry`, and the lengths of its two lists.
        table: u32,
        volumes: u32,
        material_pairs: u32,
        spare: u32,
    }

    /// The device's progress and counts. Only the capacity checks write it, and every step reads it back.
    Status {
        /// The number of bodies that the last step moved, by refinement.
        awake: UVec4,
        /// The number of the last finished job, and of the last job that has applied its edits.
        done: u32,
        edited: u32,
        /// Whether the current job may go on.
        running: u32,
        /// The number of manifolds that persist from the last finished step.
        manifolds: u32,
        /// The numbers of finished steps and of finished buffer moves.
        steps: u32,
        moved: u32,
        /// Whether the current job should apply its edits.
        editing: u32,
        /// The counts that the kernels run over, without statics. All are zero in a stopped job.
        bodies: u32,
        colliders: u32,
        pairs: u32,
        candidates: u32,
        contacts: u32,
        constraints: u32,
        /// The length of the list to sort.
        sorting: u32,
        /// Whether any manifold has penetration that is hidden from the solver.
        hidden_depth: u32,
        /// The latest counts, whether or not they fitted in the buffers.
        found_pairs: u32,
        found_candidates: u32,
        found_contacts: u32,
        found_manifolds: u32,
        found_high_degree: u32,
        found_chunked: u32,
        found_turning: u32,
        found_overflow_tasks: u32,
        found_events: u32,
        /// The number of joint edges, including those of free slots. Zero in a stopped job.
        edges: u32,
        /// How many of `found_pairs` are between bodies that ignore each other.
        ignored_pairs: u32,
        /// Nonzero if the current job has blown up.
        blowup_rank: u32,
        /// The number of jobs that have begun, counting each replay.
        tries: u32,
        /// The number of bodies that had a fault in the last try.
        found_faults: u32,
        found_passes: u32,
        /// Whether any awake manifold needs more substeps.
        is_strained: u32,
        /// The manifolds that were built, and the bodies and contacts in batches.
        built: u32,
        batched_bodies: u32,
        batched_contacts: u32,
        /// Over the bodies outside the batches, the sum of their further substeps, in units of the world's.
        extra_passes: u32,
        /// `Params::passes` in the last try that got to its end. It shows that a replay with more has made progress.
        tried_passes: u32,
        /// Whether any body has been put to sleep for this step.
        has_sleep_request: u32,
        spare: u32,
        more_spare: UVec2,
    }

    /// A persistent constraint's edge in one step's constraint graph.
    JointEdge {
        /// Both are `NONE` unless the constraint is awake. The first is `NONE` for the world, or an airborne wheel.
        bodies: UVec2,
        /// Whether the constraint keeps its bodies awake.
        runs: u32,
        /// Zero, unless a weld of a tree is solved as a joint in this step. Then it is its ballast, kg, or `TINY`.
        released: f32,
    }
}
