//! `tumble3d shaders`: writes the shaders that drivers get, with wgpu-hal 30's options for a current desktop GPU.

use crate::{Outcome, output};
use naga::back::{hlsl, msl, pipeline_constants::process_overrides, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, EntryPoint, Module, ResourceBinding, ShaderStage, StorageAccess};
use std::{fs, path::Path};

pub fn write(folder: &Path) -> Outcome {
    let mut kernels = 0;
    let modules = modules();
    for (name, wgsl) in &modules {
        save(&folder.join(format!("{name}.wgsl")), wgsl.as_bytes())?;
        for shader in translate(wgsl)?.iter().filter(|shader| shader.stage == ShaderStage::Compute) {
            for (extension, bytes) in &shader.files {
                save(&folder.join(name).join(format!("{}.{extension}", shader.name)), bytes)?;
            }
            kernels += 1;
        }
    }
    output::line(format_args!("wrote {} modules and {kernels} kernels to {}", modules.len(), folder.display()))
}

fn modules() -> Vec<(&'static str, String)> {
    let modules = tumble3d::shaders::modules().into_iter();
    #[cfg(feature = "viewer")]
    let modules = modules.chain([("viewer", crate::view::wgsl())]);
    modules.collect()
}

fn save(path: &Path, bytes: &[u8]) -> Outcome {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(|error| format!("cannot write {}: {error}", folder.display()))?;
    }
    output::file(path, bytes)
}

/// One entry point, in each language.
struct Shader {
    name: String,
    stage: ShaderStage,
    /// Each translation's file extension and contents.
    files: [(&'static str, Vec<u8>); 4],
}

fn translate(wgsl: &str) -> Outcome<Vec<Shader>> {
    let whole = naga::front::wgsl::parse_str(wgsl).map_err(|error| error.emit_to_string(wgsl))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&whole);
    let info = info.map_err(|error| error.emit_to_string(wgsl))?;
    let shader = |entry: &EntryPoint| -> Outcome<Shader> {
        // This also strips everything that the entry point does not use.
        let (module, info) = process_overrides(&whole, &info, Some((entry.stage, &entry.name)), &Default::default())?;
        let files = [
            ("spv", spir_v(&module, &info, entry)?),
            ("fxc.hlsl", direct_3d(&module, &info, entry, hlsl::ShaderModel::V5_1)?),
            ("dxc.hlsl", direct_3d(&module, &info, entry, hlsl::ShaderModel::V6_0)?),
            ("metal", metal(&module, &info, entry)?),
        ];
        Ok(Shader { name: entry.name.clone(), stage: entry.stage, files })
    };
    let named = |entry: &EntryPoint| shader(entry).map_err(|error| format!("{}: {error}", entry.name).into());
    whole.entry_points.iter().map(named).collect()
}

/// Gives each binding a unique slot, and says whether it is writable.
fn slots(module: &Module) -> impl Iterator<Item = (u8, (ResourceBinding, bool))> {
    let is_written = |space| matches!(space, AddressSpace::Storage { access } if access.contains(StorageAccess::STORE));
    (0..).zip(module.global_variables.iter().filter_map(move |(_, var)| Some((var.binding?, is_written(var.space)))))
}

fn spir_v(module: &Module, info: &ModuleInfo, entry: &EntryPoint) -> Outcome<Vec<u8>> {
    let options = spv::Options {
        lang_version: (1, 6),
        flags: spv::WriterFlags::FORCE_POINT_SIZE,
        // The driver bounds-checks buffers and images, through robust access.
        bounds_check_policies: BoundsCheckPolicies { index: BoundsCheckPolicy::Restrict, ..Default::default() },
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: true,
        emit_int_div_checks: true,
        ..Default::default()
    };
    let pipeline = spv::PipelineOptions { shader_stage: entry.stage, entry_point: entry.name.clone() };
    Ok(spv::write_vec(module, info, &options, Some(&pipeline))?.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn direct_3d(module: &Module, info: &ModuleInfo, entry: &EntryPoint, model: hlsl::ShaderModel) -> Outcome<Vec<u8>> {
    let target = |register: u8| hlsl::BindTarget { register: register.into(), ..Default::default() };
    let options = hlsl::Options {
        shader_model: model,
        binding_map: slots(module).map(|(slot, (binding, _))| (binding, target(slot))).collect(),
        // This binding holds `num_workgroups`.
        special_constants_binding: Some(hlsl::BindTarget { space: 1, ..Default::default() }),
        zero_initialize_workgroup_memory: false,
        restrict_indexing: true,
        force_loop_bounding: true,
        ..Default::default()
    };
    let pipeline = hlsl::PipelineOptions { entry_point: Some((entry.stage, entry.name.clone())) };
    let mut text = String::new();
    let names = hlsl::Writer::new(&mut text, &options, &pipeline).write(module, info, None)?.entry_point_names;
    names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(text.into_bytes())
}

fn metal(module: &Module, info: &ModuleInfo, entry: &EntryPoint) -> Outcome<Vec<u8>> {
    let target = |slot, mutable| msl::BindTarget {
        buffer: Some(slot),
        texture: Some(slot),
        sampler: Some(msl::BindSamplerTarget::Resource(slot)),
        mutable,
        ..Default::default()
    };
    let resources = msl::EntryPointResources {
        resources: slots(module).map(|(slot, (binding, mutable))| (binding, target(slot, mutable))).collect(),
        sizes_buffer: Some(slots(module).count() as u8),
        immediates_buffer: None,
    };
    let clamp = BoundsCheckPolicy::Restrict;
    let checks = BoundsCheckPolicies { index: clamp, buffer: clamp, image_load: clamp, ..Default::default() };
    let options = msl::Options {
        lang_version: (3, 0),
        per_entry_point_map: [(entry.name.clone(), resources)].into(),
        fake_missing_bindings: false,
        bounds_check_policies: checks,
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: true,
        emit_int_div_checks: true,
        ..Default::default()
    };
    let pipeline = msl::PipelineOptions { entry_point: Some((entry.stage, entry.name.clone())), ..Default::default() };
    let (text, translation) = msl::write_string(module, info, &options, &pipeline)?;
    translation.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(text.into_bytes())
}

#[test]
fn every_entry_point_that_we_ship_translates() {
    let example = [tumble3d::render::WGSL, include_str!("../../../examples/renderer.wgsl")].concat();
    for (module, wgsl) in modules().into_iter().chain([("example", example)]) {
        let shaders = translate(&wgsl).unwrap_or_else(|error| panic!("{module}: {error}"));
        let entry_points = ["@compute", "@vertex", "@fragment"].map(|stage| wgsl.matches(stage).count());
        assert_eq!(shaders.len(), entry_points.iter().sum::<usize>());
        for Shader { name, files, .. } in shaders {
            let has_name = |bytes: &[u8]| bytes.windows(name.len()).any(|text| text == name.as_bytes());
            files.iter().for_each(|(language, bytes)| assert!(has_name(bytes), "{name} is missing in {language}"));
        }
    }
}
