//! Opening files: what is read, the variations that exporters write, and broken files.

use super::samples::sample;
use super::support::{File, assert_refused};
use serde_json::{Value, json};
use std::f32::consts::FRAC_PI_2;
use std::fs;
use tumble3d::glam::{Mat4, Quat, Vec3};
use tumble3d::io::{AlphaMode, Document, Options, Transform};

/// A file with a little of everything that a document exposes.
pub fn rich() -> File {
    let mut file = File::new(json!({
        "scene": 0, "scenes": [{"nodes": [0]}],
        "nodes": [
            {"name": "Tür", "children": [1], "translation": [1, 0, 0], "scale": [2, 2, 2]},
            {"mesh": 0, "skin": 0, "matrix": Mat4::from_rotation_translation(Quat::from_rotation_y(1.0), Vec3::Y).to_cols_array()},
            {"mesh": 0, "weights": [1]},
        ],
        "materials": [{"alphaMode": "MASK", "pbrMetallicRoughness": {"baseColorFactor": [1, 0.5, 0, 1], "baseColorTexture": {"index": 0}}}],
        "textures": [{"source": 0}], "images": [{"uri": "gone.png"}],
    }));
    let positions = file.floats(&[[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]]);
    let (colors, joints) = (file.octets(&[[255, 0, 51]; 4]), file.octets(&[[0, 9, 0, 0]; 4]));
    file.json["accessors"][colors]["normalized"] = true.into();
    let (weights, binds) = (file.floats(&[[1.0, 0.0, 0.0, 0.0]; 4]), file.floats(&[Mat4::IDENTITY.to_cols_array()]));
    let (at, shift) = (file.view(&[3]), file.view([0.0_f32, 0.0, 4.0].map(f32::to_le_bytes).as_flattened()));
    let sparse =
        json!({"count": 1, "indices": {"bufferView": at, "componentType": 5121}, "values": {"bufferView": shift}});
    let target = file.push("accessors", json!({"componentType": 5126, "type": "VEC3", "count": 4, "sparse": sparse}));
    let indices = file.octets(&[[0], [1], [3], [2]]);
    file.json["meshes"] = json!([{"weights": [0.5], "primitives": [
        {"mode": 5, "material": 0, "targets": [{"POSITION": target}],
         "attributes": {"POSITION": positions, "COLOR_0": colors, "JOINTS_0": joints, "WEIGHTS_0": weights}},
        {"mode": 6, "indices": indices, "attributes": {"POSITION": positions}},
    ]}]);
    file.json["skins"] = json!([{"joints": [0], "inverseBindMatrices": binds}]);
    file.animate(0, "translation", "LINEAR", &[0.0, 2.0], &[[1.0, 0.0, 0.0], [3.0, 0.0, 0.0]]);
    file
}

fn contents(document: &Document) -> String {
    format!("{:?}", (document.nodes(), document.meshes(), document.skins(), document.animations()))
}

#[test]
fn nodes_meshes_and_skins_are_read() {
    let document = rich().open().unwrap();
    let (nodes, meshes) = (document.nodes(), document.meshes());
    assert_eq!(
        (document.find("Tür"), nodes[1].parent, nodes[1].in_scene, nodes[2].in_scene),
        (Some(0), Some(0), true, false)
    );
    assert_near!(nodes[1].world.w_axis.truncate(), Vec3::new(1.0, 2.0, 0.0), 1e-6);
    assert_near!(nodes[1].local.rotation, Quat::from_rotation_y(1.0), 1e-6);
    let [strip, fan] = &meshes[0].primitives[..] else { panic!() };
    assert_eq!((strip.triangles(), fan.triangles()), (&[[0, 1, 2], [1, 3, 2]][..], &[[1, 3, 0], [3, 2, 0]][..]));
    assert_eq!((strip.positions()[3].z, meshes[nodes[2].mesh.unwrap()].primitives[0].positions()[3].z), (2.0, 4.0));
    assert_eq!((strip.colors()[0], strip.joints()[0]), ([1.0, 0.0, 0.2, 1.0], [0; 4]));
    assert_eq!((strip.paint().base_color[1], strip.paint().alpha_mode), (0.5, AlphaMode::Mask(0.5)));
    assert_refused(document.image(strip.paint().image.unwrap()), "/images/0/uri", "gone.png");
    assert_eq!(rich().with("/textures/0/source", json!(7)).open().unwrap().warnings().len(), 1);
}

#[test]
fn a_matrix_comes_apart_even_if_it_is_mirrored_or_flat() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let scale = Vec3::from([(); 3].map(|()| [-2.0, 0.0, 0.5, 3.0][rng.usize(..4)]));
        let matrix = Mat4::from_scale_rotation_translation(scale, crate::support::any_rotation(&mut rng), Vec3::X);
        assert!(Transform::from_matrix(matrix).matrix().abs_diff_eq(matrix, 1e-5), "{scale}");
    }
}

#[test]
fn animations_step_blend_and_curve() {
    let mut file = File::new(json!({"nodes": [{}]}));
    file.animate(0, "scale", "STEP", &[1.0, 3.0], &[[2.0; 3], [5.0; 3]]);
    file.animate(
        0,
        "rotation",
        "LINEAR",
        &[1.0, 3.0],
        &[Quat::IDENTITY, -Quat::from_rotation_z(FRAC_PI_2)].map(Into::<[f32; 4]>::into),
    );
    // A cubic spline of x = t³, with its tangents.
    file.animate(
        0,
        "translation",
        "CUBICSPLINE",
        &[1.0, 3.0],
        &[9.0, 1.0, 3.0, 27.0, 27.0, 9.0].map(|x| [x, 0.0, 0.0]),
    );
    let document = file.open().unwrap();
    for (time, held, scale) in [(0.0, 1.0_f32, 2.0), (1.5, 1.5, 2.0), (3.0, 3.0, 5.0), (9.0, 3.0, 5.0)] {
        let mut locals = [Transform::IDENTITY];
        document.animations().iter().for_each(|animation| animation.sample(time, &mut locals));
        assert_eq!(locals[0].scale.x, scale);
        assert_near!(locals[0].translation.x, held.powi(3), 1e-5);
        assert_near!(locals[0].rotation, Quat::from_rotation_z(FRAC_PI_2 * (held - 1.0) / 2.0), 1e-5);
    }
}

/// Rewrites every integer with a decimal point, as in `1.0`.
pub fn with_points(json: &mut Value) {
    match json {
        Value::Number(number) => *json = number.as_f64().into(),
        Value::Array(items) => items.iter_mut().for_each(with_points),
        Value::Object(fields) => fields.values_mut().for_each(with_points),
        _ => {}
    }
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let (file, folder) = (rich(), tempfile::tempdir().unwrap());
    let (clean, folder) = (contents(&file.open().unwrap()), folder.path().join("meine Szenen ü"));
    fs::create_dir_all(folder.join("sub dir")).unwrap();
    for name in ["sub dir/größe 1.bin", "100%25.bin"] {
        fs::write(folder.join(name), &file.bytes).unwrap();
    }
    let mut pointed = file.clone();
    with_points(&mut pointed.json);
    let variants = [
        file.embedded().into_bytes(),
        format!("\u{feff}{}\r\n", file.embedded().replace('\n', "\r\n")).into(),
        pointed.embedded().into(),
        file.text("sub dir/größe 1.bin").into(),
        file.text("./sub%20dir/gr%C3%B6%C3%9Fe%201.bin").into(),
        file.text("sub dir\\..\\sub dir\\größe 1.bin").into(),
        file.text("100%25.bin").into(),
        file.padded_glb(Some(0)),
        file.padded_glb(None),
        [file.glb(), vec![0; 13]].concat(),
    ];
    for (bytes, name) in variants.iter().zip(["Szene 場.GLTF", "a.Glb", "b.VRM"].iter().cycle()) {
        fs::write(folder.join(name), bytes).unwrap();
        assert_eq!(contents(&Document::open(folder.join(name), &Options::default()).unwrap()), clean);
    }
}

#[test]
fn a_broken_file_gets_an_error_with_the_place() {
    let file = rich();
    for (pointer, value, at, words) in [
        ("/nodes/1/mesh", json!(1), "/nodes/1/mesh", "1 meshes"),
        ("/nodes/1/mesh", json!(0.5), "/nodes/1/mesh", "0.5"),
        ("/nodes/1/children", json!([0]), "/nodes/", "cycle"),
        ("/nodes/2/children", json!([2]), "/nodes/2/children", "cycle"),
        ("/nodes/2/children", json!([1]), "/nodes/2/children/0", "two parents"),
        ("/nodes/0/translation/1", json!(1e39), "/nodes/0/translation/1", "finite"),
        ("/nodes/0/rotation", json!([0, 0, 0, 0]), "/nodes/0/rotation", "not zero"),
        ("/nodes/0/name", json!(["\u{1b}"]), "/nodes/0/name", "a string"),
        ("/scenes/0/nodes/0", json!(-1), "/scenes/0/nodes/0", "3 nodes"),
        ("/accessors/0/count", json!(5), "/accessors/0", "outside its view"),
        ("/accessors/0/count", json!(u32::MAX), "/accessors/0", "outside its view"),
        ("/accessors/0/type", json!("VEC2"), "/meshes/0/primitives/0/attributes/POSITION", "VEC3"),
        ("/accessors/1/count", json!(3), "/meshes/0/primitives/0/attributes/COLOR_0", "4 positions"),
        ("/accessors/5/count", json!(4_000_000_000_u32), "/accessors/5/count", "limit"),
        ("/accessors/5/count", json!(2), "/accessors/5/sparse/indices", "index 3"),
        ("/bufferViews/0/byteOffset", json!(4000), "/bufferViews/0", "outside its buffer"),
        ("/buffers/0/byteLength", json!(4000), "/buffers/0", "truncated"),
        ("/buffers/0", json!({"uri": "a.bin", "byteLength": u32::MAX}), "/buffers/0/byteLength", "limit"),
        ("/buffers/0/uri", json!("data:;base64,@"), "/buffers/0/uri", "broken"),
        ("/skins/0/joints", json!([]), "/nodes/1/skin", "joint 0"),
        ("/extensionsRequired", json!(["KHR_gaussian_splatting"]), "/extensionsRequired/0", "splatting"),
        ("/extensionsRequired", json!(["\u{1b}[2J"]), "/extensionsRequired/0", "\\u{1b}[2J"),
        ("/asset/version", json!("1.0"), "/asset/version", "2.0"),
    ] {
        assert_refused(file.with(pointer, value).open(), at, words);
    }
    let mut bad = file.clone();
    bad.bytes[12..16].copy_from_slice(&f32::NAN.to_le_bytes());
    assert_refused(bad.open(), "/accessors/0", "element 1 holds NaN");
    let mut bad = File::new(json!({}));
    bad.mesh(&[[0.0; 3]; 3], &[[0, 1, 3]]);
    assert_refused(bad.open(), "/meshes/0/primitives/0/indices", "index 3");
}

#[test]
fn nan_in_visual_data_stops_nothing() {
    let mut file = File::new(json!({}));
    file.mesh(&[[0.0; 3]; 3], &[[0, 1, 2]]);
    let (normals, uvs) = (file.floats(&[[f32::NAN, 1.0, 0.0]; 3]), file.floats(&[[0.5, f32::INFINITY]; 3]));
    file.json["meshes"][0]["primitives"][0]["attributes"] =
        json!({"POSITION": 0, "NORMAL": normals, "TEXCOORD_0": uvs});
    let document = file.open().unwrap();
    let part = &document.meshes()[0].primitives[0];
    assert_eq!((part.normals()[2].to_array(), part.uvs()[2].to_array()), ([0.0, 1.0, 0.0], [0.5, 0.0]));
    let shared = file.with("/meshes/0/primitives/0/targets", json!([{"POSITION": normals}]));
    assert_refused(shared.with("/meshes/0/weights", json!([1])).open(), "/accessors/2", "element 0 holds NaN");
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    for (bytes, at) in [(rich().glb(), "byte "), (rich().embedded().into_bytes(), "line ")] {
        for length in (4..bytes.len()).step_by(7) {
            assert_refused(Document::from_bytes("cut", &bytes[..length], &Options::default()), at, "truncated");
        }
    }
}

#[test]
fn limits_hold() {
    let chain =
        |depth: usize| (1..depth).map(|child| json!({"children": [child]})).chain([json!({})]).collect::<Vec<_>>();
    assert!(File::new(json!({"nodes": chain(4096)})).open().is_ok());
    assert_refused(File::new(json!({"nodes": chain(4097)})).open(), "/nodes/4096", "limit of 4096");
    let open = |text: String| Document::from_bytes("big", text.as_bytes(), &Options::default());
    assert_refused(open("[".repeat(100_000)), "line 1", "recursion limit");
    assert_refused(open("[0,".repeat(5_000_000)), "", "JSON values");
    assert_refused(
        open(format!(r#"{{"asset":{{"version":"2.0"}},"nodes":[{}0]}}"#, "0,".repeat(1 << 18))),
        "/nodes",
        "limit",
    );

    let folder = tempfile::tempdir().unwrap();
    fs::File::create(folder.path().join("vast.glb")).unwrap().set_len((1 << 30) + 1).unwrap();
    assert_refused(Document::open(folder.path().join("vast.glb"), &Options::default()), "", "limit");
}

#[test]
fn buffers_must_be_in_or_below_the_folder() {
    let (file, top) = (rich(), tempfile::tempdir().unwrap());
    let (folder, outside) = (top.path().join("scene"), top.path().join("outside.bin"));
    fs::create_dir_all(folder.join("folder.bin")).unwrap();
    fs::write(&outside, &file.bytes).unwrap();
    let open = |uri: &str, allow| {
        fs::write(folder.join("a.gltf"), file.text(uri)).unwrap();
        Document::open(folder.join("a.gltf"), &Options::default().allow_outside(allow))
    };
    let mut ways = vec![
        "../outside.bin".into(),
        "..\\outside.bin".into(),
        "%2e%2e%2foutside.bin".into(),
        outside.display().to_string(),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folder.join("link.bin")).unwrap();
        ways.extend(["link.bin".into(), format!("file://{}", outside.display())]);
    }
    for uri in ways {
        assert_refused(open(&uri, false), "/buffers/0/uri", "--allow-outside");
        open(&uri, true).unwrap();
    }
    assert_refused(open("other:outside.bin", true), "/buffers/0/uri", "only files");
    assert_refused(open("folder.bin", true), "/buffers/0/uri", "not a regular file");
    assert_refused(open("gone.bin", false), "/buffers/0/uri", "gone.bin");

    let from_bytes = |options| Document::from_bytes("a", file.text("outside.bin").as_bytes(), &options);
    assert_refused(from_bytes(Options::default()), "/buffers/0/uri", "Options::folder");
    from_bytes(Options::default().folder(top.path())).unwrap();
}

#[test]
fn an_avatar_reads_as_it_does_with_the_gltf_crate() {
    let Some(path) = sample("vrm/godette/Godette_vrm_v4.vrm") else { return };
    let (ours, theirs) = (Document::open(&path, &Options::default()).unwrap(), gltf::Gltf::open(&path).unwrap());
    assert!(!ours.skins().is_empty() && ours.nodes().len() == theirs.nodes().len());
    for (ours, primitive) in
        ours.meshes().iter().flat_map(|mesh| &mesh.primitives).zip(theirs.meshes().flat_map(|mesh| mesh.primitives()))
    {
        let reader = primitive.reader(|_| theirs.blob.as_deref());
        assert!(reader.read_positions().unwrap().eq(ours.positions().iter().map(Vec3::to_array)));
        assert!(reader.read_indices().unwrap().into_u32().eq(ours.triangles().as_flattened().iter().copied()));
        assert!(
            reader
                .read_weights(0)
                .into_iter()
                .flat_map(|weights| weights.into_f32())
                .eq(ours.weights().iter().copied())
        );
    }
    assert!(ours.image(0).unwrap().starts_with(b"\x89PNG"));
}
