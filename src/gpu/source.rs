//! Assembles the shaders with the constants, records and bindings that are generated from Rust.
//!
//! Every buffer is declared under several names, and a kernel binds only those that it uses. A *quad* is a `vec4u`.
//!
//! | Name | Access |
//! |---|---|
//! | `poses` | read |
//! | `poses_mut` | read and write |
//! | `poses_quads` | read and write, as raw quads |
//! | `poses_atomic` | atomic, as raw words |

use super::buffers::{Kind, Name, Spec};
use super::constraints::{self, PARTS};
use super::layout::{self, Contact, JointEdge, Params, Span, Status};
use crate::state::*;
use crate::wgsl::{Layout, layouts};

/// Concatenates files of `shaders/`, each after a comment with its name, so that errors can give the file and line.
macro_rules! shaders {
    ($($name:literal)*) => {
        concat!($("// FILE shaders/", $name, ".wgsl\n", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".wgsl"))),*)
    };
}
pub(crate) use shaders;

const SHADERS: &str = shaders! {
    "public/render" "runtime/math" "runtime/capacity_checks" "runtime/edits" "runtime/moves" "runtime/pose" "runtime/publish"
    "runtime/sort"
    "broad_phase/overflow" "broad_phase/pairs"
    "narrow_phase/candidates" "narrow_phase/contacts" "narrow_phase/collide" "narrow_phase/manifold" "narrow_phase/mid_step"
    "narrow_phase/seams" "narrow_phase/side"
    "narrow_phase/shapes/pair" "narrow_phase/shapes/boxes" "narrow_phase/shapes/round" "narrow_phase/shapes/convex"
    "narrow_phase/shapes/gjk" "narrow_phase/shapes/features" "narrow_phase/shapes/support" "narrow_phase/shapes/surface"
    "narrow_phase/shapes/triangle" "query/solids" "query/surfaces" "query/target"
    "islands/wake" "islands/graph" "islands/forest" "islands/refinement" "islands/batches" "islands/sleep"
    "solver/bodies" "solver/prepare" "solver/substeps" "solver/on_chip" "solver/gyroscopic" "solver/rollers"
    "solver/finish" "solver/momentum"
    "volumes/forces" "volumes/immersion" "events" "faults"
    "ccd/sweep" "ccd/obstacles" "ccd/clamp"
    "constraints/edges" "constraints/row"
};

const RECORDS: &[Layout] =
    layouts!(Pose Spatial Velocity SleepTest RawEvent Body Collider Volume Bounds Span Contact Params Status JointEdge);

/// What a binding stands for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Resource {
    Buffer(Name),
    /// Each dispatch chooses these three: a small integer, and the input and output lists of a sort pass.
    Argument,
    Unsorted,
    Sorted,
    /// Buffers from outside the table, bound for one dispatch: `Given` is read and `Target` is written.
    Given,
    Target,
    /// A renderer's wheel buffer, which is written beside its poses.
    WheelInstances,
    /// A buffer of the ray or spring module, by its index in that module's list.
    Own(usize),
}

pub struct Source {
    pub text: String,
    /// Indexed by binding number.
    pub resources: Vec<Resource>,
    pub records: Vec<Layout>,
}

impl Source {
    /// The source of the step's module.
    pub fn step() -> Self {
        let (shaders, hooks) = (PARTS.iter().map(|part| part.shaders), constraints::hooks::wgsl());
        Self::of(&shaders.fold(SHADERS.to_owned(), |all, more| all + more), &hooks, &[], [])
    }

    /// Appends the generated declarations to `shaders`, and bindings for the module's `own` buffers.
    pub fn of(shaders: &str, constants: &str, records: &[Layout], own: impl IntoIterator<Item = &'static str>) -> Self {
        let of_parts = PARTS.iter().flat_map(|part| part.records);
        let records: Vec<_> = of_parts.chain(RECORDS).chain(records).copied().collect();
        let of_parts: String = PARTS.iter().flat_map(|part| part.constants).map(|declare| declare()).collect();
        let shared = constants_wgsl() + &layout::wgsl() + &of_parts;
        let generated = shared + constants + &records.iter().map(declare).collect::<String>();
        let text = format!("{shaders}// FILE generated from Rust\n{generated}");
        let mut source = Self { text, resources: Vec::new(), records };
        source.bind(Resource::Argument, "<uniform> argument: u32");
        source.bind(Resource::Unsorted, "<storage> unsorted: array<vec2u>");
        source.bind(Resource::Unsorted, "<storage, read_write> unsorted_mut: array<vec2u>");
        source.bind(Resource::Unsorted, "<storage, read> obstacle_bounds: array<Bounds>");
        source.bind(Resource::Sorted, "<storage, read_write> sorted_mut: array<vec2u>");
        source.bind(Resource::Given, "<storage> given: array<vec4u>");
        source.bind(Resource::Target, "<storage, read_write> successor_mut: array<vec4u>");
        source.bind(Resource::Target, "<storage, read_write> host_forces_mut: array<vec4u>");
        source.bind(Resource::Target, "<storage, read_write> drawn_mut: array<BodyPose>");
        source.bind(Resource::WheelInstances, "<storage, read_write> instances_mut: array<Instance>");
        Name::all().for_each(|(name, spec)| source.bind_buffer(name, spec));
        own.into_iter().enumerate().for_each(|(index, declaration)| source.bind(Resource::Own(index), declaration));
        source
    }

    fn bind_buffer(&mut self, buffer: Name, spec: Spec) {
        let (resource, Spec { name, element, .. }) = (Resource::Buffer(buffer), spec);
        if spec.kind == Kind::Single {
            self.bind(resource, &format!("<uniform> {name}: {element}"));
            return self.bind(resource, &format!("<storage, read_write> {name}_mut: {element}"));
        }
        self.bind(resource, &format!("<storage> {name}: array<{element}>"));
        self.bind(resource, &format!("<storage, read_write> {name}_mut: array<{element}>"));
        self.bind(resource, &format!("<storage, read_write> {name}_quads: array<vec4u>"));
        self.bind(resource, &format!("<storage, read_write> {name}_atomic: array<atomic<u32>>"));
    }

    fn bind(&mut self, resource: Resource, declaration: &str) {
        self.text += &format!("@group(0) @binding({}) var{declaration};\n", self.resources.len());
        self.resources.push(resource);
    }

    /// Parses and validates the source. Returns each kernel's name and the binding numbers that it uses.
    pub fn kernels(&self) -> Result<Vec<(String, Vec<u32>)>, String> {
        use naga::{front::wgsl, valid};
        let module = wgsl::parse_str(&self.text).map_err(|e| self.locate(&e, e.labels().next().map(|it| it.0)))?;
        let mut validator = valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::empty());
        let info = validator.validate(&module).map_err(|e| self.locate(&e, e.spans().last().map(|it| it.0)))?;
        self.records.iter().try_for_each(|record| check_layout(&module, record))?;
        let bindings = |kernel: usize| {
            let used = module.global_variables.iter().filter(|&(var, _)| !info.get_entry_point(kernel)[var].is_empty());
            used.filter_map(|(_, var)| Some(var.binding?.binding)).collect()
        };
        Ok(module.entry_points.iter().enumerate().map(|(i, entry)| (entry.name.clone(), bindings(i))).collect())
    }

    /// Formats an error and its causes, prefixed with the file and line.
    fn locate(&self, error: &dyn std::error::Error, span: Option<naga::Span>) -> String {
        let causes: Vec<_> = std::iter::successors(Some(error), |it| it.source()).map(|it| it.to_string()).collect();
        let before = span.and_then(|span| span.to_range()).map_or("", |range| &self.text[..range.start]);
        let location = before.rsplit_once("// FILE ").and_then(|(_, rest)| rest.split_once('\n'));
        let location = location.map(|(file, text)| format!("{file}:{}: ", text.matches('\n').count() + 1));
        location.unwrap_or_default() + &causes.join(": ")
    }
}

fn declare(record: &Layout) -> String {
    let fields: String = record.fields.iter().map(|(name, kind, _)| format!("    {name}: {kind},\n")).collect();
    format!("struct {} {{\n{fields}}}\n", record.name)
}

/// Checks that Rust and WGSL agree on a record's layout. WGSL aligns vectors to 16 bytes, and Rust may not.
fn check_layout(module: &naga::Module, record: &Layout) -> Result<(), String> {
    let is_same = module.types.iter().any(|(_, kind)| {
        let naga::TypeInner::Struct { members, span } = &kind.inner else { return false };
        let offsets = members.iter().map(|member| member.offset as usize);
        kind.name.as_deref() == Some(record.name)
            && *span as usize == record.size
            && offsets.eq(record.fields.iter().map(|field| field.2))
    });
    if is_same { Ok(()) } else { Err(format!("the record `{}` has another layout in Rust", record.name)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_with_two_layouts_is_refused() {
        crate::wgsl::record! { Skewed { scalar: f32, vector: glam::Vec3, } }
        assert_eq!(Source::step().kernels().err(), None);
        let error = Source::of(shaders!("public/render"), "", &[Skewed::LAYOUT], []).kernels().unwrap_err();
        assert!(error.contains("`Skewed`"), "{error}");
    }

    #[test]
    fn errors_name_the_file_and_the_line() {
        let math = include_str!("../../shaders/runtime/math.wgsl");
        let line = math.lines().position(|line| line.starts_with("fn square(")).unwrap() + 2;
        // The first fails to parse, and the second to validate.
        for fault in ["dot(v, missing)", "v"] {
            let mut source = Source::step();
            source.text = source.text.replacen("return dot(v, v);", &format!("return {fault};"), 1);
            let message = source.kernels().unwrap_err();
            assert!(message.starts_with("shaders/runtime/math.wgsl:"), "{message}");
            assert!(fault == "v" || message.contains(&format!(".wgsl:{line}: ")), "{message}");
        }
    }
}
