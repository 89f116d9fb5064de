//! Translates WGSL as wgpu does for each system. The shaders' text is private, so unit tests include this file.

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// Every entry point has to come out in Metal, HLSL and SPIR-V. Returns how many there are.
pub fn translate(wgsl: &str) -> usize {
    let module = naga::front::wgsl::parse_str(wgsl).unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module);
    let info = info.unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));

    let options = msl::Options { lang_version: (2, 0), ..Default::default() };
    let (metal, in_metal) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
    let (mut direct, options) = (String::new(), hlsl::Options::default());
    let in_direct = hlsl::Writer::new(&mut direct, &options, &Default::default()).write(&module, &info, None).unwrap();
    for (i, entry) in module.entry_points.iter().enumerate() {
        let name = &entry.name;
        let found = in_metal.entry_point_names[i].as_ref().unwrap_or_else(|error| panic!("{name} in Metal: {error}"));
        assert!(metal.contains(&format!(" {found}(")), "{name} is missing in Metal");
        let found = in_direct.entry_point_names[i].as_ref().unwrap_or_else(|error| panic!("{name} in HLSL: {error}"));
        assert!(direct.contains(&format!(" {found}(")), "{name} is missing in HLSL");
        let only = spv::PipelineOptions { shader_stage: entry.stage, entry_point: name.clone() };
        let words = spv::write_vec(&module, &info, &Default::default(), Some(&only));
        let bytes: Vec<u8> = bytemuck::pod_collect_to_vec(&words.unwrap_or_else(|error| panic!("{name}: {error}")));
        assert!(bytes.windows(name.len()).any(|text| text == name.as_bytes()), "{name} is missing in SPIR-V");
    }
    module.entry_points.len()
}
