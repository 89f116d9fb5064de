//! The dispatches of each phase, in order. The kernels are in `shaders/`.
//!
//! A dispatch covers its buffers' whole capacity, and threads past the true count return at once. An indirect dispatch
//! would cost a hidden second dispatch, for wgpu's validation.

use super::buffers::{Move, Name};
use super::capacity::{Capacity, batches, segments};
use super::constraints::{self, Sizes, Stage};
use super::jobs::{Job, Step};
use super::layout::*;
use super::source::Resource;
use crate::Phase;
use crate::state::{FeatureCounts, PUSH_HOPS, Publish, RESTITUTION_PASSES, drawn::BodyPose};

/// A kernel, with the bindings that vary from dispatch to dispatch. This is the key of a cached bind group.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub kernel: &'static str,
    pub argument: u32,
    pub unsorted: Name,
    pub sorted: Name,
}

pub struct Dispatch {
    pub phase: Phase,
    pub call: Call,
    pub groups: u64,
    /// Bindings that only this dispatch has.
    pub own: Vec<(Resource, wgpu::Buffer)>,
}

struct Plan {
    dispatches: Vec<Dispatch>,
    phase: Phase,
    capacity: Capacity,
}

pub fn plan(job: &Job, capacity: Capacity) -> Vec<Dispatch> {
    let mut plan = Plan::new(capacity);
    plan.one_thread("begin_job");
    if job.idle && job.step.is_some() {
        plan.one_thread("end_idle_step");
        return plan.dispatches;
    }
    plan.each(call("write_records"), job.edit_batch.tasks.len() as u64);
    for (kernel, kinds) in
        [("write_path_nodes", WRITE_PATH_NODES..WRITE_MEMBERS), ("write_constraints", WRITE_MEMBERS..u32::MAX)]
    {
        if job.edit_batch.tasks.iter().any(|task| kinds.contains(&task.x)) {
            plan.each(call(kernel), job.edit_batch.tasks.len() as u64);
        }
    }
    plan.each(call("apply_edits"), job.edit_batch.tasks.len() as u64);
    let Some(step) = &job.step else {
        plan.one_thread("end_edits");
        return plan.dispatches;
    };
    for forces in &job.forces {
        plan.each(call("take_forces"), step.bodies.max(1));
        plan.bind(Resource::Target, forces);
    }
    plan.step(step, job.event_buffer.is_some(), job.event_buffer.as_ref());
    plan.dispatches
}

/// Every kernel that may be dispatched for edits and this step, however the buffers grow. Names may repeat.
pub fn kernels(step: Option<&Step>) -> impl Iterator<Item = &'static str> + use<> {
    let edits = [
        "begin_job",
        "write_records",
        "write_path_nodes",
        "write_constraints",
        "apply_edits",
        "end_edits",
        "take_forces",
    ];
    let others = ["end_idle_step", "move_quads", "end_move", "publish_poses"];
    let mut plan = Plan::new(Capacity::at_limit(u32::MAX.into()));
    // Any step may get an event buffer, to report a body's fault.
    step.iter().for_each(|step| plan.step(&Step { passes: 1, ..**step }, true, None));
    edits.into_iter().chain(others).chain(plan.dispatches.into_iter().map(|dispatch| dispatch.call.kernel))
}

/// `number` is a uniform buffer that holds the move's number.
pub fn plan_move(Move { old, new }: &Move, number: &wgpu::Buffer) -> Vec<Dispatch> {
    let mut plan = Plan::new(Capacity::default());
    plan.each(call("move_quads"), old.size() / 16);
    plan.bind(Resource::Argument, number);
    plan.bind(Resource::Given, old);
    plan.bind(Resource::Target, new);
    plan.one_thread("end_move");
    plan.bind(Resource::Argument, number);
    plan.dispatches
}

pub fn plan_publish([poses, wheels]: &[wgpu::Buffer; 2], capacity: Capacity) -> Vec<Dispatch> {
    let mut plan = Plan { phase: Phase::Finish, ..Plan::new(capacity) };
    plan.each(call("publish_poses"), (poses.size() / size_of::<BodyPose>() as u64).max(capacity.slots.wheels));
    plan.bind(Resource::Target, poses);
    plan.bind(Resource::WheelInstances, wheels);
    plan.dispatches
}

impl Plan {
    fn new(capacity: Capacity) -> Self {
        Self { dispatches: Vec::new(), phase: Phase::Edits, capacity }
    }

    fn step(&mut self, step: &Step, reports: bool, event_buffer: Option<&wgpu::Buffer>) {
        let Capacity { contacts, manifolds, turning, .. } = self.capacity;
        let sizes = &Sizes { step, contacts, manifolds, turning: turning > 0, reports };
        self.pairs(step);
        self.contacts(step);
        self.stages(sizes, [Stage::Collide], 0);
        self.wake(sizes);
        self.links(sizes);
        self.prepare(sizes);
        self.substeps(sizes);
        self.bounce(sizes);
        self.finish(sizes, event_buffer);
    }

    fn pairs(&mut self, step: &Step) {
        self.phase = Phase::Pairs;
        self.each(call("sweep_bounds"), step.moving_colliders);
        self.each(call("fill_grid"), step.moving_colliders.max(if step.slots.joints > 0 { step.ignored } else { 0 }));
        let sort = Sort::new(Name::Pairs, self.capacity.pairs, 0..step.slot_bits().div_ceil(4));
        self.each(sort.filled_by("find_pairs"), step.moving_colliders);
        self.groups(sort.filled_by("find_more_pairs"), self.capacity.overflow_tasks);
        self.one_thread("check_pairs");
        self.sort(&sort);
    }

    fn contacts(&mut self, step: &Step) {
        self.phase = Phase::Contacts;
        self.each(call("list_candidates"), self.capacity.pairs);
        for kernel in ["count_more_candidates", "list_more_candidates"] {
            self.groups(call(kernel), if step.features.surfaces > 0 { self.capacity.overflow_tasks } else { 0 });
        }
        self.one_thread("check_candidates");
        // With no mesh or heightfield, the candidates are already in the order of their pairs.
        let bytes = if step.features.surfaces > 0 { bytes_in(self.capacity.pairs) } else { 1 };
        let sort = Sort::new(Name::Touching, self.capacity.pairs, 0..bytes);
        let FeatureCounts { round, convex, surfaces, .. } = step.features;
        for (kernel, is_needed) in [
            ("keep_manifolds", true),
            ("separate_convex", convex > 0),
            ("separate_triangles", surfaces > 0),
            ("refine_normals", convex + surfaces > 0),
            ("clip_features", convex + surfaces > 0),
            ("collide_boxes", true),
            ("collide_round", round > 0),
        ] {
            self.each(sort.filled_by(kernel), if is_needed { self.capacity.pairs } else { 0 });
        }
        self.sort(&sort);
        self.groups(sort.read_by("check_contacts"), 1);
    }

    fn wake(&mut self, sizes: &Sizes<'_>) {
        self.phase = Phase::Wake;
        self.stages(sizes, [Stage::Wake], 0);
        for kernel in ["wake_in_volumes", "add_volume_forces"] {
            self.each(call(kernel), if sizes.step.volumes > 0 { sizes.step.moving_bodies } else { 0 });
        }
        self.stages(sizes, [Stage::List, Stage::Merge], 0);
        if sizes.step.members > 0 && sizes.step.features.breakable_welds > 0 {
            self.stages(sizes, [Stage::Threats], 0);
            (0..=PUSH_HOPS).for_each(|hop| self.stages(sizes, [Stage::Hop], hop));
            self.stages(sizes, [Stage::Release, Stage::Merge], 0);
        }
        let sort = Sort::new(Name::Solved, sizes.contacts, 0..1);
        self.each(sort.filled_by("list_constraints"), sizes.contacts);
        self.sort(&sort);
        self.groups(sort.read_by("check_constraints"), 1);
    }

    fn links(&mut self, sizes: &Sizes<'_>) {
        self.phase = Phase::Links;
        let ends = 2 * sizes.constraints();
        let sort = Sort::new(Name::Graph, ends, 0..bytes_in(sizes.step.bodies));
        self.each(sort.filled_by("list_links"), ends);
        self.sort(&sort);
        let bodies = sizes.step.moving_bodies;
        self.each(call("find_spans"), bodies);
        self.groups(call("pack_islands"), ends.max(bodies).div_ceil(SUM_THREADS.into()));
        self.sum_chunks(sizes);
        let groups = bodies.max(sizes.contacts).div_ceil(SUM_THREADS.into());
        self.groups(call("tag_islands"), groups.max(self.capacity.high_degree));
    }

    fn prepare(&mut self, sizes: &Sizes<'_>) {
        self.phase = Phase::Prepare;
        self.each(call("prepare_bodies"), sizes.step.moving_bodies);
        self.stages(sizes, [Stage::Prepare], 0);
        self.stages(sizes, [Stage::WarmStart], WARM_START);
    }

    fn substeps(&mut self, sizes: &Sizes<'_>) {
        self.phase = Phase::Substeps;
        let substeps = sizes.step.settings.substeps;
        self.groups(call("solve_batches"), batches(sizes.step.moving_bodies, sizes.contacts));
        if sizes.step.passes > 0 {
            self.body_pass(Publish::FirstPrediction, 0, sizes);
        }
        // The islands that are at least so refined go on from where the others stopped.
        for refinement in 0..sizes.step.passes {
            let (argument, end) = (PASS_MODES * refinement, substeps << refinement);
            for substep in if refinement == 0 { 1 } else { end / 2 + 1 }..=end {
                self.stages(sizes, [Stage::Solve], argument + u32::from(substep == 1));
                if sizes.step.articulations > 0 {
                    self.body_pass(Publish::Trial, refinement, sizes);
                    self.groups(Call { argument, ..call("solve_articulations") }, sizes.step.articulations);
                }
                self.body_pass(if substep < end { Publish::Prediction } else { Publish::Velocity }, refinement, sizes);
            }
        }
    }

    fn bounce(&mut self, sizes @ Sizes { step, .. }: &Sizes<'_>) {
        self.phase = Phase::Bounce;
        for pass in 0..if step.settings.bounces(step.features) { RESTITUTION_PASSES } else { 0 } {
            self.stages(sizes, [Stage::Restitution], pass);
            self.body_pass(Publish::Impulse, 0, sizes);
        }
    }

    fn finish(&mut self, sizes @ Sizes { step, .. }: &Sizes<'_>, event_buffer: Option<&wgpu::Buffer>) {
        self.phase = Phase::Finish;
        self.stages(sizes, [Stage::Cache, Stage::Forces, Stage::Reactions], 0);
        let first_with_events = self.dispatches.len();
        if sizes.reports {
            self.stages(sizes, [Stage::Break], 0);
            self.each(call("contact_events"), sizes.contacts.max(1));
        }
        self.each(call("find_faults"), step.moving_bodies.max(1));
        self.one_thread("check_events");
        for dispatch in &mut self.dispatches[first_with_events..] {
            dispatch.own.extend(event_buffer.map(|buffer| (Resource::Target, buffer.clone())));
        }
        self.stages(sizes, [Stage::Commit], 0);
        self.sum_chunks(sizes);
        self.groups(call("sum_high_degree"), self.capacity.high_degree);
        self.each(call("move_bodies"), step.moving_bodies);
        self.each(call("restore_momentum"), 2 * sizes.constraints());
        self.each(call("mark_fast_colliders"), step.moving_colliders);
        let sweep =
            call(if step.features.convex + step.features.surfaces > 0 { "sweep_general" } else { "sweep_primitives" });
        self.each(Call { argument: MOVING_OBSTACLES, unsorted: Name::Bounds, ..sweep }, step.moving_colliders);
        if step.statics {
            self.each(Call { argument: STATIC_OBSTACLES, unsorted: Name::Statics, ..sweep }, step.moving_colliders);
        }
        self.each(call("finish_contacts"), sizes.constraints());
        self.each(call("finish_bodies"), step.moving_bodies);
        self.each(call("settle_bodies"), step.moving_bodies);
        if step.features.tracks_moves && sizes.reports {
            self.each(call("move_events"), step.moving_bodies.max(1));
            event_buffer.into_iter().for_each(|buffer| self.bind(Resource::Target, buffer));
        }
        self.stages(sizes, [Stage::Store], 0);
        self.one_thread("end_step");
    }

    /// Dispatches the constraints' kernels for these stages.
    fn stages<const N: usize>(&mut self, sizes: &Sizes<'_>, stages: [Stage; N], argument: u32) {
        for (kernel, threads) in stages.into_iter().flat_map(|stage| constraints::kernels(stage, sizes)) {
            self.each(Call { argument, ..call(kernel) }, threads);
        }
    }

    fn body_pass(&mut self, publish: Publish, refinement: u32, sizes: &Sizes<'_>) {
        self.sum_chunks(sizes);
        let groups = self.capacity.high_degree + sizes.step.moving_bodies.div_ceil(SUM_THREADS.into());
        self.groups(Call { argument: publish as u32 + PASS_MODES * refinement, ..call("body_pass") }, groups);
    }

    fn sum_chunks(&mut self, sizes: &Sizes<'_>) {
        let chunks = 2 * sizes.constraints() / u64::from(CHUNK_LINKS);
        self.groups(call("sum_chunks"), self.capacity.chunked.min(1) * chunks);
    }

    fn sort(&mut self, sort: &Sort) {
        for (pass, &byte) in sort.bytes.iter().enumerate() {
            let (unsorted, sorted) = (sort.list_before(pass), sort.list_before(pass + 1));
            let argument = byte + SORT_BYTES * sort.bytes.get(pass + 1).unwrap_or(&0);
            for &kernel in &["count_digits", "move_by_digit"][pass.min(1)..] {
                self.groups(Call { kernel, argument, unsorted, sorted }, segments(sort.items));
            }
        }
    }

    /// Gives the last dispatch a binding of its own.
    fn bind(&mut self, resource: Resource, buffer: &wgpu::Buffer) {
        self.dispatches.last_mut().into_iter().for_each(|dispatch| dispatch.own.push((resource, buffer.clone())));
    }

    fn one_thread(&mut self, kernel: &'static str) {
        self.groups(call(kernel), 1);
    }

    fn each(&mut self, call: Call, threads: u64) {
        self.groups(call, threads.div_ceil(WORKGROUP.into()));
    }

    fn groups(&mut self, call: Call, groups: u64) {
        if groups > 0 {
            self.dispatches.push(Dispatch { phase: self.phase, call, groups, own: Vec::new() });
        }
    }
}

fn call(kernel: &'static str) -> Call {
    Call { kernel, argument: 0, unsorted: Name::Spare, sorted: Name::Spare }
}

/// The bytes that a sort key needs, to hold values up to `largest`.
fn bytes_in(largest: u64) -> u32 {
    largest.max(1).ilog2() / 8 + 1
}

/// A radix sort that ping-pongs between `list` and the spare buffer, and ends in `list`.
struct Sort {
    list: Name,
    items: u64,
    /// The bytes of an item to sort by, the least significant first.
    bytes: Vec<u32>,
}

impl Sort {
    fn new(list: Name, items: u64, bytes: impl Iterator<Item = u32>) -> Self {
        Self { list, items, bytes: bytes.collect() }
    }

    fn list_before(&self, pass: usize) -> Name {
        if (self.bytes.len() - pass).is_multiple_of(2) { self.list } else { Name::Spare }
    }

    fn read_by(&self, kernel: &'static str) -> Call {
        Call { unsorted: self.list, ..call(kernel) }
    }

    fn filled_by(&self, kernel: &'static str) -> Call {
        Call { unsorted: self.list_before(0), ..call(kernel) }
    }
}
