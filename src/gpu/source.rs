//! Puts the shaders together with the constants, records and bindings that are generated from Rust.
//!
//! Every buffer is declared under several names, and a kernel is bound to those that it uses:
//!
//! | Name | Access |
//! |---|---|
//! | `poses` | read |
//! | `poses_mut` | read and write |
//! | `poses_quads` | read and write, as raw quads |
//! | `poses_atomic` | atomic, as raw words |

use super::buffers::{Kind, Name};
use super::constraints::*;
use super::layout::{self, Contact, Params, Span, Status};
use crate::state::constraints::weld::Member;
use crate::state::*;

macro_rules! shaders {
    ($($name:literal)*) => { concat!($(include_str!(concat!("../../shaders/", $name, ".wgsl"))),*) };
}

/// Calls a generic function for each record that the shaders see, and gives an array of the results.
macro_rules! each_record {
    ($function:ident) => {
        each_record!($function: Pose Spatial Velocity SleepTest RawEvent Body Collider Bounds Manifold Joint JointCache Member Wheel
            WheelContact Span Contact Params Status JointEdge JointRows BodyRef WeldGroup Reaction Cast Suspension)
    };
    ($function:ident: $($record:ident)*) => { [$($function::<$record>()),*] };
}

const SHADERS: &str = shaders!(
    "public/render" "runtime/math" "runtime/capacity_checks" "runtime/moves" "runtime/publish" "runtime/sort" "solver/batch" "narrow_phase/shapes/surface" "narrow_phase/shapes/support"
    "narrow_phase/shapes/pair" "narrow_phase/shapes/boxes" "narrow_phase/shapes/round" "narrow_phase/shapes/gjk" "narrow_phase/shapes/features" "narrow_phase/shapes/triangle" "narrow_phase/shapes/convex" "narrow_phase/side" "narrow_phase/manifold"
    "runtime/edits" "broad_phase/overflow" "broad_phase/pairs" "narrow_phase/candidates" "narrow_phase/contacts" "narrow_phase/collide" "islands/wake" "islands/graph" "solver/prepare" "constraints/contact/penalty" "solver/substeps" "constraints/contact/restitution" "solver/finish" "faults" "events" "ccd" "islands/sleep"
    "constraints/edges" "solver/gyroscopic" "constraints/row" "constraints/joint/block" "constraints/joint/coordinates" "constraints/joint/prepare" "constraints/joint/solve" "constraints/weld/merge" "constraints/weld/reactions"
    "query/solids" "query/surfaces" "query/target" "constraints/wheel/casts" "constraints/wheel/solve"
);

/// What a binding stands for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Resource {
    Buffer(Name),
    /// These three are chosen by each dispatch: a small number, and the lists before and after a pass of the sort.
    Argument,
    Unsorted,
    Sorted,
    /// Buffers from outside the table, for one dispatch: one to read, and one to write.
    Given,
    Target,
    /// A buffer that only the rays or the springs have, by its place in their list.
    Own(usize),
}

pub struct Source {
    pub text: String,
    /// By binding number.
    pub resources: Vec<Resource>,
}

impl Source {
    /// The kernels of a step.
    pub fn step() -> Self {
        Self::of(SHADERS, [])
    }

    /// Any shaders, with the generated declarations and those of their own buffers.
    pub fn of(shaders: &str, own: impl IntoIterator<Item = &'static str>) -> Self {
        let records = each_record!(declare);
        let text = [shaders, &constants::wgsl(), &layout::wgsl(), &records.concat()].concat();
        let mut source = Self { text, resources: Vec::new() };
        source.bind(Resource::Argument, "<uniform> argument: u32");
        source.bind(Resource::Unsorted, "<storage> unsorted: array<vec2u>");
        source.bind(Resource::Unsorted, "<storage, read_write> unsorted_mut: array<vec2u>");
        source.bind(Resource::Sorted, "<storage, read_write> sorted_mut: array<vec2u>");
        source.bind(Resource::Given, "<storage> given: array<vec4u>");
        source.bind(Resource::Target, "<storage, read_write> successor_mut: array<vec4u>");
        source.bind(Resource::Target, "<storage, read_write> drawn_mut: array<BodyPose>");
        Name::ALL.iter().for_each(|&name| source.bind_buffer(name));
        own.into_iter().enumerate().for_each(|(place, declaration)| source.bind(Resource::Own(place), declaration));
        source
    }

    fn bind_buffer(&mut self, buffer: Name) {
        let (resource, spec) = (Resource::Buffer(buffer), buffer.spec());
        let (name, element) = (spec.name, spec.element);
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

    /// Each kernel's name, and the numbers of the bindings that it uses.
    pub fn kernels(&self) -> Result<Vec<(String, Vec<u32>)>, String> {
        use naga::{front::wgsl, valid};
        let module = wgsl::parse_str(&self.text).map_err(|error| error.emit_to_string(&self.text))?;
        let mut validator = valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::empty());
        let info = validator.validate(&module).map_err(|error| error.emit_to_string(&self.text))?;
        let bindings = |kernel: usize| {
            let used = module.global_variables.iter().filter(|&(var, _)| !info.get_entry_point(kernel)[var].is_empty());
            used.filter_map(|(_, var)| Some(var.binding?.binding)).collect()
        };
        Ok(module.entry_points.iter().enumerate().map(|(i, entry)| (entry.name.clone(), bindings(i))).collect())
    }
}

pub fn declare<R: Record>() -> String {
    let fields: String = R::FIELDS.iter().map(|(name, kind, _)| format!("    {name}: {kind},\n")).collect();
    format!("struct {} {{\n{fields}}}\n", R::WGSL)
}

#[cfg(test)]
mod tests {
    use super::*;
    use naga::{TypeInner, front::wgsl};

    fn assert_same_layout<R: Record>() {
        let module = wgsl::parse_str(&each_record!(declare).concat()).unwrap();
        let (_, record) = module.types.iter().find(|(_, kind)| kind.name.as_deref() == Some(R::WGSL)).unwrap();
        let TypeInner::Struct { members, span } = &record.inner else { panic!("{} is no struct", R::WGSL) };
        let offsets: Vec<_> = members.iter().map(|member| member.offset as usize).collect();
        assert_eq!(offsets, R::FIELDS.iter().map(|field| field.2).collect::<Vec<_>>(), "{}", R::WGSL);
        assert_eq!(*span as usize, size_of::<R>(), "{}", R::WGSL);
    }

    #[test]
    fn records_have_one_layout_in_rust_and_wgsl() {
        each_record!(assert_same_layout);
    }
}
