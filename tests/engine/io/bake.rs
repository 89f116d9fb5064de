//! Baked files, read back by the gltf crate.

use super::support::{File, Running, assert_refused, khr, shape};
use gltf::animation::util::ReadOutputs;
use serde_json::{Value, json};
use std::{fs, path::Path};
use tumble3d::glam::{Mat4, Quat, Vec3};
use tumble3d::io::{Baked, Model, Options};
use tumble3d::{Backend, Result, World};

const IMAGE: &[u8] = b"\x89PNG and so on";

/// Writes a scene with a buffer and an image beside it: a spinning body below another, and an animated node.
fn write(folder: &Path) -> (File, Model) {
    let matrix = Mat4::from_scale_rotation_translation(Vec3::splat(2.0), Quat::from_rotation_x(1.0), Vec3::Y * 3.0);
    let mut file = khr(
        json!([{"type": "box"}]),
        json!({}),
        json!([
            {"matrix": matrix.to_cols_array(), "children": [1], "motion": {"angularVelocity": [0, 1, 0]}, "collider": shape(0)},
            {"translation": [3, 0, 0], "scale": [1, -1, 1], "motion": {"angularVelocity": [0, 0, 20], "gravityFactor": 0}, "collider": shape(0)},
            {"extras": {"z": 0.1, "a": [1]}},
            {"name": "Still"},
        ]),
    );
    file.animate(2, "translation", "LINEAR", &[0.0, 1.0], &[[0.0; 3], [1.0; 3]]);
    file.json["extensions"]["ACME_unknown"] = json!({"z": 1, "a": "ü"});
    file.json["images"] = json!([{"uri": "wood.png"}]);
    for (name, bytes) in [("in.gltf", file.text("in.bin").as_bytes()), ("in.bin", &file.bytes), ("wood.png", IMAGE)] {
        fs::write(folder.join(name), bytes).unwrap();
    }
    (file, Model::open(folder.join("in.gltf"), &Options::default()).unwrap())
}

fn bake(model: &Model, steps: u64, path: impl AsRef<Path>) -> Result<Baked> {
    model.bake(&mut World::on(&Backend::cpu()), steps, path, || ())
}

#[test]
fn a_baked_file_plays_the_run_and_keeps_the_rest() {
    let (folder, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let ((file, model), path) = (write(folder.path()), other.path().join("out.glb"));
    let baked = bake(&model, 40, &path).unwrap();
    assert_eq!((&baked.nodes[..], &baked.warnings[..]), (&[0, 1, 2][..], &[][..]));

    let theirs = gltf::Gltf::open(&path).unwrap();
    let (blob, mut keys) = (theirs.blob.as_deref().unwrap(), vec![(Vec::new(), Vec::new()); 3]);
    for channel in theirs.animations().nth(1).unwrap().channels() {
        let (reader, track) = (channel.reader(|_| Some(blob)), &mut keys[channel.target().node().index()]);
        assert_near!(reader.read_inputs().unwrap().nth(30).unwrap(), 0.5, 1e-6);
        match reader.read_outputs().unwrap() {
            ReadOutputs::Translations(values) => track.0 = values.map(Vec3::from).collect(),
            ReadOutputs::Rotations(values) => track.1 = values.into_f32().map(Quat::from_array).collect::<Vec<_>>(),
            _ => panic!("nothing else moves"),
        }
    }
    assert!(keys.iter().all(|track| track.1.len() == 41 && track.1.windows(2).all(|pair| pair[0].dot(pair[1]) > 0.9)));
    let mut running = Running::new(&model, &Backend::cpu());
    let scales: Vec<_> = theirs.nodes().map(|node| Vec3::from(node.transform().decomposed().2)).collect();
    let local = |node: usize, key: usize| {
        Mat4::from_scale_rotation_translation(scales[node], keys[node].1[key], keys[node].0[key])
    };
    for key in 0..=40 {
        let state = running.body(1);
        let expected = Mat4::from_scale_rotation_translation(Vec3::new(2.0, -2.0, 2.0), state.rotation, state.position);
        assert!((local(0, key) * local(1, key)).abs_diff_eq(expected, 1e-4), "at key {key}");
        running.run(1);
    }

    let gltf::image::Source::View { view, .. } = theirs.images().next().unwrap().source() else { panic!() };
    assert!(blob.starts_with(&file.bytes) && blob[view.offset()..][..view.length()] == *IMAGE);
    let json: Value = serde_json::from_slice(&gltf::Glb::from_slice(&fs::read(&path).unwrap()).unwrap().json).unwrap();
    for pointer in ["/extensions", "/nodes/1", "/nodes/2", "/nodes/3", "/animations/0", "/accessors/1"] {
        assert_eq!(json.pointer(pointer).unwrap().to_string(), file.json.pointer(pointer).unwrap().to_string());
    }
    assert!(json["nodes"][0].get("matrix").is_none());
}

#[test]
fn baking_harms_no_input_and_leaves_no_part() {
    let folder = tempfile::tempdir().unwrap();
    let ((_, model), at) = (write(folder.path()), |name| folder.path().join(name));
    fs::hard_link(at("in.bin"), at("hard.glb")).unwrap();
    fs::write(at("old.glb"), "old").unwrap();
    let mut inputs = vec!["in.gltf", "./in.bin", "wood.png", "hard.glb"];
    #[cfg(unix)]
    inputs.extend(std::os::unix::fs::symlink(at("in.gltf"), at("soft.glb")).map(|()| Some("soft.glb")).unwrap());
    let contents = || {
        let paths = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (fs::read(&path).unwrap(), path)).collect::<std::collections::BTreeSet<_>>()
    };
    let before = contents();
    inputs.into_iter().for_each(|name| assert_refused(bake(&model, 1, at(name)), "", "overwrite"));
    assert_refused(bake(&model, u64::MAX, at("old.glb")), "", "limit");
    assert_refused(bake(&model, 1, at("nowhere/out.glb")), "", "cannot write");
    let mut runaway = khr(json!([{"type": "box"}]), json!({}), json!([{"collider": shape(0)}]));
    runaway.animate(0, "translation", "STEP", &[0.0, 0.1], &[[0.0; 3], [1e9; 3]]);
    assert_refused(bake(&runaway.model().unwrap(), 20, at("old.glb")), "/nodes/0", "in its animation");
    assert!(contents() == before);
    // During the run, the folder holds what a killed process would leave behind.
    model.bake(&mut World::on(&Backend::cpu()), 2, at("old.glb"), || assert!(contents() == before)).unwrap();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        fs::set_permissions(at("old.glb"), fs::Permissions::from_mode(0o600)).unwrap();
        bake(&model, 1, at("old.glb")).unwrap();
        assert_eq!(fs::metadata(at("old.glb")).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[cfg(feature = "cli")]
#[test]
fn the_commands_take_files() {
    use crate::cli::{assert_fails, command};
    let folder = tempfile::tempdir().unwrap();
    write(folder.path());
    fs::copy(crate::io::files::SKITTLES, folder.path().join("A.GLTF")).unwrap();
    let output = |line: &str| command(&format!("{line} --backend cpu --json")).current_dir(&folder).output().unwrap();
    let json = |line| serde_json::from_slice::<Value>(&output(line).stdout).unwrap();
    let ball = |line| json(line)["bodies"][10].take();
    let (run, x) = (ball("run A.GLTF --steps 20"), |body: &Value| body["position"][0].as_f64().unwrap() as f32);
    assert_eq!((&run["name"], &json("bench A.GLTF --steps 2")["body_count"]), (&json!("Ball"), &json!(11)));
    assert_near!(x(&ball("run A.GLTF --steps 0 --scale 2")), -6.0, 1e-6);
    assert_eq!(json("bake A.GLTF out.glb --steps 20")["node_count"], 11);
    // The baked animation now moves the ball, and ends after 20 steps.
    assert_near!(x(&ball("run out.glb --steps 30")), x(&run), 1e-4);
    assert!(String::from_utf8_lossy(&output("run out.glb --steps 1").stderr).contains("warning: out.glb: /nodes/"));
    assert_fails(output("run in.gltf --trace in.bin"), 1, "overwrite");
    assert_fails(output("run gone.glb"), 1, "gone.glb: cannot read");
}
