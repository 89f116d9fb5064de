//! The viewer with glTF and VRM files.

use super::{Desktop, MIDDLE, count, screenshot_in, without_display};
use crate::cli::assert_fails;
use crate::io::support::{File, khr, shape};
use base64::Engine;
use serde_json::{Value, json};
use std::fs;
use tumble3d::glam::{Mat4, Vec2, Vec3};

/// 8 by 8 pixels of magenta.
const JPEG: &str = "data:image/jpeg;base64,\
    /9j/4AAQSkZJRgABAQAAAQABAAD/2wBDABALDA4MChAODQ4SERATGCgaGBYWGDEjJR0oOjM9PDkzODdASFxOQERXRTc4UG1RV19iZ2hnPk1xeX\
    BkeFxlZ2P/2wBDARESEhgVGC8aGi9jQjhCY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2P/wAARCAAI\
    AAgDAREAAhEBAxEB/8QAFAABAAAAAAAAAAAAAAAAAAAABP/EABQQAQAAAAAAAAAAAAAAAAAAAAD/xAAUAQEAAAAAAAAAAAAAAAAAAAAG/8QAFB\
    EBAAAAAAAAAAAAAAAAAAAAAP/aAAwDAQACEQMRAD8AGUGT/9k=";
const SQUARE: [[f32; 3]; 4] = [[-0.4, -0.4, 0.0], [0.4, -0.4, 0.0], [0.4, 0.4, 0.0], [-0.4, 0.4, 0.0]];

const RED: [u8; 3] = [1, 0, 0];
const GREEN: [u8; 3] = [0, 1, 0];
const BLUE: [u8; 3] = [0, 0, 1];
const YELLOW: [u8; 3] = [1, 1, 0];
const MAGENTA: [u8; 3] = [1, 0, 1];
const CYAN: [u8; 3] = [0, 1, 1];

/// The positions of the pixels of a pure hue, whether lit or shaded.
fn spots(pixels: &[[i32; 3]], hue: [u8; 3]) -> Vec<Vec2> {
    let fits = |pixel: &[i32; 3]| (0..3).all(|i| if hue[i] == 1 { pixel[i] > 100 } else { pixel[i] < 50 });
    let found = pixels.iter().enumerate().filter(|(_, pixel)| fits(pixel));
    found.map(|(i, _)| Vec2::new((i % MIDDLE) as f32, (i / MIDDLE) as f32)).collect()
}

#[track_caller]
fn middle(pixels: &[[i32; 3]], hue: [u8; 3]) -> Vec2 {
    let spots = spots(pixels, hue);
    assert!(spots.len() > 100, "{hue:?} has {} pixels", spots.len());
    spots.iter().sum::<Vec2>() / spots.len() as f32
}

fn shot(file: &File, options: &str) -> (Vec<[i32; 3]>, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.glb"), file.glb()).unwrap();
    screenshot_in(folder.path(), &format!("a.glb {options}"))
}

fn colored([red, green, blue]: [u8; 3]) -> Value {
    json!({"pbrMetallicRoughness": {"baseColorFactor": [red, green, blue, 1]}})
}

fn paint(file: &mut File, mesh: usize, material: Value) -> usize {
    file.json["meshes"][mesh]["primitives"][0]["material"] = file.push("materials", material).into();
    mesh
}

fn attribute(file: &mut File, mesh: usize, name: &str, accessor: usize) {
    file.json["meshes"][mesh]["primitives"][0]["attributes"][name] = accessor.into();
}

/// Adds a square that faces +Z, with its texture upright.
fn square(file: &mut File, material: Value) -> usize {
    let mesh = file.mesh(&SQUARE, &[[0, 1, 2], [0, 2, 3]]);
    let uvs = file.floats(&[[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]]);
    attribute(file, mesh, "TEXCOORD_0", uvs);
    paint(file, mesh, material)
}

fn textured(file: &mut File, uri: &str) -> Value {
    let source = file.push("images", json!({"uri": uri}));
    json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": file.push("textures", json!({"source": source}))}}})
}

fn png([width, height]: [u32; 2], pixel: impl Fn(u32) -> [u8; 4]) -> String {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(&(0..width * height).flat_map(pixel).collect::<Vec<_>>()).unwrap();
    format!("data:image/png;base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes))
}

#[test]
fn meshes_have_their_colours_images_and_sides() {
    let mut file = File::new(json!({}));
    let (red, cyan) = (square(&mut file, colored(RED)), square(&mut file, colored(CYAN)));
    let (green, colors) = (square(&mut file, json!({})), file.floats(&[[0.0, 1.0, 0.0]; 4]));
    attribute(&mut file, green, "COLOR_0", colors);
    // The image's top half is yellow. The rest is a cyan that the alpha mask cuts out.
    let mut masked =
        textured(&mut file, &png([16, 16], |i| if i < 128 { [255, 255, 0, 255] } else { [0, 255, 255, 0] }));
    masked["alphaMode"] = "MASK".into();
    let (photo, mut two_sided) = (textured(&mut file, JPEG), colored(BLUE));
    two_sided["doubleSided"] = true.into();
    let [yellow, magenta, blue] = [masked, photo, two_sided].map(|material| square(&mut file, material));
    let (mirror, back) = (json!([-1, 1, 1]), json!([0, 1, 0, 0]));
    file.json["nodes"] = json!([
        {"mesh": red, "translation": [0, 3, 0]}, {"mesh": red, "translation": [1, 3, 0], "scale": mirror},
        {"mesh": green, "translation": [0, 2, 0]}, {"mesh": yellow, "translation": [1, 2, 0]},
        {"mesh": magenta, "translation": [0, 1, 0]}, {"mesh": blue, "translation": [1, 1, 0], "rotation": back},
        {"mesh": cyan, "rotation": back}, {"mesh": cyan, "translation": [1, 0, 0], "rotation": back, "scale": mirror}
    ]);
    let (pixels, messages) = shot(&file, "--static-meshes --frames 1 --backend cpu");
    assert_eq!(messages, "");
    let [red, green, yellow, magenta, blue] = [RED, GREEN, YELLOW, MAGENTA, BLUE].map(|hue| middle(&pixels, hue));
    let (down, across) = (magenta - green, blue - magenta);
    assert!(down.y > 50.0 && across.x > 50.0, "{down} {across}");
    assert!(red.distance(green - down + 0.5 * across) < 0.12 * down.y, "both red ones show: {red}");
    assert!(yellow.distance(green + across - 0.2 * down) < 0.08 * down.y, "the top half shows: {yellow}");
    assert_eq!(spots(&pixels, CYAN), []);
}

#[test]
fn a_bad_image_is_only_a_warning() {
    let mut file = File::new(json!({}));
    let huge = png([8193, 1], |_| [0; 4]);
    for (y, uri) in
        ["gone.png", &huge, &huge[..102], &JPEG[..203], "data:image/webp;base64,AAAA"].into_iter().enumerate()
    {
        let mut material = textured(&mut file, uri);
        material["pbrMetallicRoughness"]["baseColorFactor"] = json!([1, 0, 0, 1]);
        let mesh = square(&mut file, material);
        file.push("nodes", json!({"mesh": mesh, "translation": [0, y, 0]}));
    }
    let (pixels, messages) = shot(&file, "--static-meshes --frames 1 --backend cpu");
    assert!(spots(&pixels, RED).len() > 5000);
    assert_eq!(messages.lines().filter(|line| line.contains("warning: a.glb: /images/")).count(), 5, "{messages}");
    assert!(messages.contains("gone.png") && messages.contains("8193x1"), "{messages}");
}

/// A red cube with a larger collider above a green slab, and a ball with no mesh on the slab.
fn falling_cube() -> File {
    let shapes = json!([{"type": "box", "box": {"size": [1, 1, 1]}}, {"type": "sphere", "sphere": {"radius": 0.4}}]);
    let mut file = khr(
        shapes,
        json!({}),
        json!([
            {"translation": [0, 4, 0], "motion": {}, "collider": shape(0), "children": [1]}, {"mesh": 0, "scale": [0.8, 0.8, 0.8]},
            {"mesh": 1, "scale": [3, 0.2, 1], "collider": shape(0)}, {"translation": [1, 0.5, 0], "motion": {}, "collider": shape(1)}
        ]),
    );
    for hue in [RED, GREEN] {
        let mesh = file.cube();
        paint(&mut file, mesh, colored(hue));
    }
    file
}

#[test]
fn a_mesh_rides_its_body_and_stands_in_for_its_collider() {
    let [high, on_cpu, on_gpu, bare] =
        ["1 --backend cpu", "70 --backend cpu", "70 --backend gpu", "1 --show colliders"]
            .map(|options| shot(&falling_cube(), &format!("--frames {options}")).0);
    let (start, end, slab) = (middle(&high, RED), middle(&on_cpu, RED), middle(&high, GREEN));
    // The cube falls from 4 m to 0.6 m.
    assert_near!((end.y - start.y) / (slab.y - start.y), 0.85, 0.06);
    assert!(end.distance(middle(&on_gpu, RED)) < 1.0);
    let is_ball = |[r, g, b]: [i32; 3]| b > r + 50 && g > r + 20 && r < 90;
    assert!(count(&high, is_ball) > 500 && count(&bare, is_ball) > 500);
    assert!(spots(&bare, RED).is_empty() && spots(&bare, GREEN).is_empty());
}

/// One skinned mesh with a red square on the first joint and a green one on the second. The mesh's node is far away.
fn skinned(mut file: File, joints: [(usize, Vec3); 2]) -> File {
    let points: Vec<_> =
        joints.iter().flat_map(|joint| SQUARE.map(|it| (0.3 * Vec3::from(it) + joint.1).into())).collect();
    let mesh = file.mesh(&points, &[[0, 1, 2], [0, 2, 3], [4, 5, 6], [4, 6, 7]]);
    let colors = file.floats([[[1.0, 0.0, 0.0]; 4], [[0.0, 1.0, 0.0]; 4]].as_flattened());
    let indices = file.octets([[[0, 1, 0, 0]; 4], [[1, 0, 0, 0]; 4]].as_flattened());
    let weights = file.floats(&[[1.0, 0.0, 0.0, 0.0]; 8]);
    for (name, accessor) in [("COLOR_0", colors), ("JOINTS_0", indices), ("WEIGHTS_0", weights)] {
        attribute(&mut file, mesh, name, accessor);
    }
    let binds = file.floats(&joints.map(|joint| Mat4::from_translation(-joint.1).to_cols_array()));
    file.push("skins", json!({"joints": joints.map(|joint| joint.0), "inverseBindMatrices": binds}));
    file.push("nodes", json!({"mesh": mesh, "skin": 0, "translation": [50, 0, 0]}));
    file
}

#[test]
fn a_skin_follows_its_animated_joints() {
    let nodes = json!([{"children": [1]}, {"translation": [0, 1, 0]}]);
    let bones = json!({"VRMC_vrm": {"humanoid": {"humanBones": {"hips": {"node": 0}}}}, "VRMC_springBone": {}});
    let mut file = skinned(File::new(json!({"nodes": nodes, "extensions": bones})), [(0, Vec3::ZERO), (1, Vec3::Y)]);
    file.animate(1, "translation", "LINEAR", &[0.0, 1.0], &[[0.0, 1.0, 0.0], [0.0, 0.5, 0.0]]);
    let [first, last] = [1, 60].map(|frames| shot(&file, &format!("--frames {frames} --backend cpu")).0);
    let foot = middle(&first, RED);
    assert!(foot.distance(middle(&last, RED)) < 1.0, "its own animation takes the place of the dance");
    assert_near!((middle(&last, GREEN) - foot).y / (middle(&first, GREEN) - foot).y, 0.5, 0.03);
}

/// A figure with a red hand held out to its left, and a green ponytail that is modelled out to its right.
pub fn avatar() -> File {
    let nodes = json!([
        {"translation": [0, 0.6, 0], "children": [1, 2]}, {"translation": [0, 0.4, 0], "children": [4]},
        {"translation": [0.1, 0.3, 0], "children": [3]}, {"translation": [0.5, 0, 0]},
        {"translation": [-0.1, 0, 0], "children": [5]}, {"translation": [-0.3, 0, 0]}
    ]);
    let bones =
        json!({"hips": {"node": 0}, "head": {"node": 1}, "leftUpperArm": {"node": 2}, "leftLowerArm": {"node": 3}});
    let joints = json!([{"node": 4, "stiffness": 0.5, "gravityPower": 0.5, "dragForce": 0.3}, {"node": 5}]);
    let extensions =
        json!({"VRMC_vrm": {"humanoid": {"humanBones": bones}}, "VRMC_springBone": {"springs": [{"joints": joints}]}});
    let file = File::new(json!({"nodes": nodes, "extensions": extensions}));
    skinned(file, [(3, Vec3::new(0.6, 0.9, 0.0)), (5, Vec3::new(-0.4, 1.0, 0.0))])
}

#[test]
fn an_avatar_dances_with_its_arms_down_and_its_hair_swinging() {
    let [first, later, on_gpu] = ["1 --backend cpu", "50 --backend cpu", "50 --backend gpu"]
        .map(|options| shot(&avatar(), &format!("--frames {options}")).0);
    let (hand, hair) = (middle(&first, RED), middle(&first, GREEN));
    assert!(hand.y > hair.y + 100.0 && hand.x > hair.x, "{hand} {hair}");
    assert!(middle(&later, RED).distance(hand) > 5.0);
    assert!(middle(&later, GREEN).y > hair.y + 40.0, "its weight pulls it down");
    assert!(middle(&later, GREEN).distance(middle(&on_gpu, GREEN)) < 1.0);
}

#[test]
fn a_sample_avatar_is_textured_and_seen_from_its_front() {
    let Some(path) = crate::io::samples::sample("vrm/godette/Godette_vrm_v4.vrm") else { return };
    let (pixels, messages) =
        screenshot_in(tempfile::tempdir().unwrap().path(), &format!("{} --frames 1 --backend cpu", path.display()));
    assert_eq!(messages, "");
    assert!(count(&pixels, |[r, g, b]| b > r + 50 && r < 100 && g > r) > 4000, "its hair and its shirt are blue");
    assert!(count(&pixels, |[r, g, b]| r > g + 12 && r > b + 12) > 1500, "its face shows");
}

#[test]
fn a_screenshot_needs_a_good_file_and_never_replaces_it() {
    let folder = tempfile::tempdir().unwrap();
    let output = |line: &str| without_display(line).current_dir(&folder).output().unwrap();
    fs::write(folder.path().join("a.glb"), falling_cube().glb()).unwrap();
    fs::write(folder.path().join("bare.glb"), File::new(json!({})).glb()).unwrap();
    assert_fails(output("view a.glb --screenshot a.glb"), 1, "overwrite");
    assert_fails(output("view bare.glb --screenshot a.png"), 1, "no physics");
    assert_fails(output("view gone.vrm"), 1, "gone.vrm");
}

#[test]
#[cfg(target_os = "linux")]
fn a_dropped_file_opens_and_a_bad_one_leaves_the_scene_running() {
    let folder = tempfile::tempdir().unwrap();
    let (good, mut bare) = (falling_cube().glb(), File::new(json!({"nodes": [{"mesh": 0}, {"mesh": 0}]})));
    bare.cube();
    let sideways = json!({"gravity": 2, "direction": [1, 0, 0]});
    let windy = falling_cube().with("/extensions/OMI_physics_gravity", sideways).glb();
    for (name, bytes) in
        [("my cube", &good[..]), ("cut.glb", &good[..99]), ("bare.glb", &bare.glb()), ("windy.glb", &windy)]
    {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let desktop = Desktop::start_in(folder.path(), "view bare.glb --size 500x400 --backend cpu --json");
    assert_eq!(desktop.expect("error")["message"], "bare.glb has no physics.");
    desktop.expect_drawn_at([500, 400]);
    desktop.send("windowfocus --sync %1");
    desktop.click(80, 109);
    assert_eq!(desktop.expect("open")["bodies"], 2);

    // A file's gravity applies only while that file is open.
    for (name, gravity) in [("windy.glb", json!([2.0, 0.0, 0.0])), ("my cube", json!([0.0, -9.81_f32, 0.0]))] {
        desktop.drop_file(&folder.path().join(name));
        assert_eq!(desktop.expect("open")["bodies"], 3);
        desktop.let_run(10);
        desktop.key("m");
        assert_eq!(desktop.expect("colliders")["gravity"], gravity);
    }
    for (name, words) in [("cut.glb", "cut.glb: byte"), ("bare.glb", "no physics")] {
        desktop.drop_file(&folder.path().join(name));
        let error = desktop.expect("error");
        assert!(error["message"].as_str().unwrap().contains(words), "{error}");
    }
    desktop.key("g");
    let running = desktop.expect("switch");
    assert!(
        running["scene"].as_str().unwrap().ends_with("my cube") && running["steps"].as_u64() > Some(10),
        "{running}"
    );

    ["h", "m", "space", "r"].into_iter().for_each(|key| desktop.key(key));
    assert_eq!(desktop.expect("reset")["backend"], "gpu");
    desktop.mouse("mousemove 250 90");
    desktop.let_run(0);
    desktop.mouse("mousedown 1 mousemove 260 90");
    assert_eq!(desktop.expect("grab")["position"], json!([0.0, 4.0, 0.0]));
}
