//! The path joints' buffers and kernels.

use super::*;
use crate::state::{PathCache, PathJoint, PathNode, PathRows};

pub const PART: Part = Part {
    kind: Some(Persistent { kind: ConstraintKind::PathJoint, name: "path", edges: 1, shares_kernels: false }),
    shaders: shaders!("constraints/path/hooks" "constraints/path/curve" "constraints/path/solve"),
    constants: &[crate::state::path::wgsl],
    records: layouts!(PathNode PathJoint PathCache PathRows),
    buffers: &[
        Spec::lasting::<PathJoint>("paths", |it| it.slots.paths),
        Spec::lasting::<PathCache>("path_caches", |it| it.slots.paths),
        Spec::scratch::<PathCache>("pending_path_caches", |it| it.slots.paths),
        Spec::scratch::<PathRows>("path_rows", |it| it.slots.paths),
        Spec::lasting::<PathNode>("path_nodes", |it| it.path_nodes),
    ],
    kernels: &[(Stage::Prepare, "prepare_paths", |it| it.step.slots.paths)],
};
