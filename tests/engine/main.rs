//! Every integration test, in one binary, since linking wgpu is slow.

#[macro_use]
mod support;

mod advice;
mod allocation;
mod bad_input;
mod characters;
#[cfg(feature = "cli")]
mod command_line;
mod contacts;
#[cfg(feature = "gpu")]
#[path = "../../src/bin/tumble3d/cross_check.rs"]
mod cross_check;
#[cfg(feature = "gpu")]
mod cross_checks;
mod diagnosis;
#[cfg(feature = "gpu")]
#[path = "../../src/bin/tumble3d/difference.rs"]
mod difference;
mod edits;
#[cfg(feature = "gpu")]
mod embedding;
mod events;
#[cfg(feature = "gpu")]
mod excuses;
mod fast_bodies;
mod faults;
mod filters;
mod frames;
#[cfg(feature = "gltf")]
mod gltf_bake;
#[cfg(feature = "gltf")]
mod gltf_bodies;
#[cfg(feature = "gltf")]
mod gltf_document;
#[cfg(feature = "gltf")]
mod gltf_files;
#[cfg(feature = "gltf")]
mod gltf_joints;
#[cfg(feature = "gltf")]
mod gltf_support;
#[cfg(feature = "gpu")]
mod growth;
#[cfg(feature = "gpu")]
mod host;
#[cfg(feature = "gpu")]
mod instances;
mod joints;
#[cfg(feature = "gpu")]
mod kernels;
mod lcp;
#[cfg(feature = "cli")]
mod lcp_compare;
mod lcp_scenes;
mod mass;
mod motion;
mod narrow_phase;
mod penalty;
mod piles;
#[cfg(feature = "gpu")]
mod planted_faults;
mod quality;
mod queries;
mod ragdolls;
mod random_edits;
mod ranges;
#[cfg(feature = "gpu")]
mod ray_batches;
#[cfg(feature = "gpu")]
mod recovery;
mod repeatability;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "gltf")]
mod samples;
#[cfg(feature = "gpu")]
mod scale;
mod scenarios;
mod scenes;
mod shape_input;
mod shapes;
mod sleep;
mod snapshots;
#[cfg(feature = "cli")]
mod snapshots_command_line;
mod snapshots_exercise;
mod snapshots_files;
mod snapshots_sample;
mod soak;
mod solids;
mod solvers;
mod springs;
mod springs_oracle;
#[cfg(feature = "gpu")]
mod springs_renderer;
mod terrain;
#[cfg(feature = "gpu")]
mod thread_order;
#[cfg(feature = "gpu")]
mod tie_checks;
#[cfg(feature = "gpu")]
#[path = "../../src/bin/tumble3d/variations.rs"]
mod variations;
mod vehicles;
#[cfg(feature = "viewer")]
mod viewer;
#[cfg(feature = "viewer")]
mod viewer_files;
#[cfg(feature = "viewer")]
mod viewer_panel;
#[cfg(feature = "gltf")]
mod vrm;
mod welds;
