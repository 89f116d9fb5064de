//! `run --save`, and a snapshot as a `SCENE`.

use super::{assert_fails, command};
use serde_json::Value;
use std::fs;
use std::process::Output;
use tempfile::TempDir;

/// Runs the command line in the folder, so that a snapshot's name needs neither a dot nor a slash.
fn output(folder: &TempDir, line: &str) -> Output {
    command(line).current_dir(folder).output().unwrap()
}

fn json(folder: &TempDir, line: &str) -> Value {
    let output = output(folder, &format!("{line} --json"));
    assert!(output.status.success(), "{line}: {output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Checks that a saved and resumed run equals an uninterrupted one. Only the first half gets the flags, and the scene's
/// file is deleted before the second.
fn assert_goes_on(folder: &TempDir, scene: &str, steps: u32, backend: &str) {
    let whole = json(folder, &format!("run {scene} --steps {} --backend {backend}", 2 * steps));
    json(folder, &format!("run {scene} --steps {steps} --backend {backend} --save half"));
    _ = fs::remove_file(folder.path().join(scene.split(' ').next().unwrap()));
    let rest = json(folder, &format!("run half --steps {steps} --backend {backend} --save half"));
    for key in ["state_hash", "bodies", "bones", "solver", "contact"] {
        assert_eq!(whole[key], rest[key], "{key} of {scene}");
    }
    assert_eq!(json(folder, "run half --steps 0 --backend cpu")["state_hash"], whole["state_hash"]);
}

/// A head that an animation swings to and fro, with a braid.
const NODDER: &str = r#"{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}],
  "nodes": [{"name": "Head", "children": [1]}, {"name": "Braid", "translation": [0, -0.1, 0], "children": [2]},
    {"translation": [0, -0.1, 0]}],
  "buffers": [{"uri": "keys.bin", "byteLength": 32}], "bufferViews": [{"buffer": 0, "byteLength": 32}],
  "accessors": [{"bufferView": 0, "componentType": 5126, "count": 2, "type": "SCALAR"},
    {"bufferView": 0, "byteOffset": 8, "componentType": 5126, "count": 2, "type": "VEC3"}],
  "animations": [{"samplers": [{"input": 0, "output": 1}], "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}]}],
  "extensions": {"VRMC_springBone": {"specVersion": "1.0", "springs": [{"joints": [{"node": 1}, {"node": 2}]}]}}}"#;

#[test]
fn a_saved_run_goes_on_with_its_drivers_its_files_and_its_settings() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["skittles.gltf", "wrecking_ball.gltf"] {
        fs::copy(format!("{}/examples/assets/{name}", env!("CARGO_MANIFEST_DIR")), folder.path().join(name)).unwrap();
    }
    fs::write(folder.path().join("nodder.vrm"), NODDER).unwrap();
    let keys = [0.0, 0.7, 0.0, 0.0, 0.0, 0.3, 0.0, 0.1_f32];
    fs::write(folder.path().join("keys.bin"), keys.map(f32::to_le_bytes).concat()).unwrap();
    for (scene, steps) in [
        ("wall:20", 300),
        ("traffic:4", 200),
        ("crowd:6", 200),
        ("hair:40", 30),
        ("skittles.gltf --scale 2", 60),
        ("wrecking_ball.gltf", 60),
        ("nodder.vrm --repeat", 30),
        ("pile:20 --substeps 7 --no-sleep --contact penalty --damping 0.5", 30),
        ("wall:3 --solver cg --iterations 5", 10),
    ] {
        assert_goes_on(&folder, scene, steps, "cpu");
    }
    let changed = json(&folder, "run half --steps 1 --solver default --contact penalty");
    assert_eq!((changed["solver"].as_str(), changed["contact"].as_str()), (Some("default"), Some("penalty")));
}

#[cfg(feature = "gpu")]
#[test]
fn a_saved_run_goes_on_on_a_gpu_and_can_be_checked() {
    let folder = tempfile::tempdir().unwrap();
    assert_goes_on(&folder, "hair:20", 10, "gpu");
    assert_eq!(json(&folder, "check half --steps 6")["agrees"], true);
}

#[test]
fn every_command_takes_a_snapshot() {
    let folder = tempfile::tempdir().unwrap();
    json(&folder, "run wall:3 --steps 200 --save wall.glb");
    assert_eq!(json(&folder, "bench wall.glb --steps 2")["awake_count"], 0);
    let bench = json(&folder, "bench wall.glb --steps 2 --no-sleep");
    assert!(bench["awake_count"] == bench["body_count"] && bench["awake_count"] != 0);
    assert!(json(&folder, "compare wall.glb --solver dantzig")["rows"].as_u64() > Some(10));
    assert_fails(output(&folder, "bake wall.glb baked.glb"), 1, "wall.glb is a snapshot");
    let idle = output(&folder, "run wall.glb --steps 1 --no-animation");
    assert!(idle.status.success() && String::from_utf8_lossy(&idle.stderr).contains("have no effect"), "{idle:?}");
    #[cfg(feature = "viewer")]
    assert!(output(&folder, "view wall.glb --frames 2 --size 320x200 --screenshot wall.png").status.success());
}

#[test]
fn a_program_s_own_parts_run_and_are_kept() {
    use tumble3d::{Backend, Snapshot, World, character::*};
    let (folder, mut world, mut characters) =
        (tempfile::tempdir().unwrap(), crate::support::grounded(&Backend::cpu(), 0.5), Characters::new());
    let player = characters.add(&mut world, CharacterDesc::default()).unwrap();
    characters.walk(player, [2.0, 0.0, 0.0]).unwrap();
    let (mut snapshot, path) = (Snapshot::new(), folder.path().join("game"));
    snapshot.put_bytes("score", [7]);
    snapshot
        .put("level", &world)
        .and_then(|()| snapshot.put("people", &characters))
        .and_then(|()| snapshot.save(&path))
        .unwrap();
    json(&folder, "run game --steps 60 --save game");
    let snapshot = Snapshot::open(path).unwrap();
    assert_near!(snapshot.get::<World>("level", &Backend::cpu()).unwrap().body(player).unwrap().position.x, 2.0, 1e-3);
    assert_eq!(snapshot.bytes("score"), Ok(&[7][..]));
}

#[test]
fn a_program_s_own_springs_keep_time_with_its_world() {
    use tumble3d::{Backend, Snapshot, World, spring::Springs};
    let (folder, cpu) = (tempfile::tempdir().unwrap(), Backend::cpu());
    let (mut world, mut snapshot, path) = (World::on(&cpu), Snapshot::new(), folder.path().join("game"));
    world.set_settings(world.settings().time_step(1.0 / 240.0)).unwrap();
    snapshot.put("level", &world).and_then(|()| snapshot.put("hair", &Springs::on(&cpu))).unwrap();
    snapshot.save(&path).unwrap();
    json(&folder, "run game --steps 42 --backend cpu --save game");
    assert_eq!(Snapshot::open(path).unwrap().get::<Springs>("hair", &cpu).unwrap().stats().steps, 10);
}

#[test]
fn a_run_tells_of_a_body_that_is_disabled() {
    use tumble3d::{Backend, BodyDesc, Shape, World};
    let (folder, mut world) = (tempfile::tempdir().unwrap(), World::on(&Backend::cpu()));
    let ball =
        |x: f32| BodyDesc::dynamic(Shape::sphere(1.0)).position([x, 0.0, 0.0]).linear_velocity([600.0, 0.0, 0.0]);
    world.add_bodies([0.0, 999_985.0].map(ball)).and_then(|_| world.save(folder.path().join("edge"))).unwrap();
    let bodies = &json(&folder, "run edge --steps 3 --backend cpu")["bodies"];
    assert!(bodies[0].get("fault").is_none() && bodies[1]["fault"] == "it left the range of coordinates", "{bodies}");
    let said = |steps: u32| output(&folder, &format!("run edge --steps {steps} --backend cpu")).stderr;
    assert!(said(1).is_empty() && String::from_utf8_lossy(&said(3)).contains("body \"1\" is disabled, as it left"));
}

#[test]
fn bad_paths_and_files_fail_before_the_run_and_harm_nothing() {
    let folder = tempfile::tempdir().unwrap();
    json(&folder, "run wall:3 --steps 2 --save good");
    let good = fs::read(folder.path().join("good")).unwrap();
    fs::write(folder.path().join("cut"), &good[..99]).unwrap();
    fs::write(folder.path().join("empty.t3d"), "").unwrap();
    fs::write(folder.path().join("nodder.vrm"), NODDER).unwrap();
    fs::write(
        folder.path().join("keys.bin"),
        [0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0_f32].map(f32::to_le_bytes).concat(),
    )
    .unwrap();
    for (line, words) in [
        ("wall:3 --save none/slot", "cannot write none/slot"),
        ("wall:3 --save none/", "cannot write none/"),
        ("wall:3 --save .", "cannot write"),
        ("wall:3 --save same --trace ./same", "both name"),
        ("nodder.vrm --save keys.bin", "would overwrite the input"),
        ("good --trace good", "would overwrite the snapshot"),
        ("good --scale 2", "cannot have --scale"),
        ("good --substeps 0 --save good", "substeps"),
        ("cut", "cut: it is truncated"),
        ("empty.t3d", "empty.t3d: it is empty"),
    ] {
        assert_fails(output(&folder, &format!("run {line} --steps 1000000000000")), 1, words);
    }
    assert!(fs::read(folder.path().join("good")).unwrap() == good && fs::read_dir(&folder).unwrap().count() == 5);
}

/// The shell's file size limit simulates a full disk.
#[cfg(unix)]
#[test]
fn a_save_that_fails_midway_leaves_the_old_file_whole() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("slot"), "old").unwrap();
    let script = "trap '' XFSZ; ulimit -f 8; exec \"$0\" run wall:20 --steps 1 --backend cpu --save slot";
    let mut shell = std::process::Command::new("sh");
    assert_fails(
        shell.args(["-c", script, env!("CARGO_BIN_EXE_tumble3d")]).current_dir(&folder).output().unwrap(),
        1,
        "cannot write",
    );
    assert!(fs::read(folder.path().join("slot")).unwrap() == b"old" && fs::read_dir(&folder).unwrap().count() == 1);
}
