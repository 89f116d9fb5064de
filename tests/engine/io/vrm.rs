//! Spring bones from VRM files.

use super::samples::sample;
use crate::spring::oracle::Oracle;
use crate::spring::{furthest, start, steps, tails};
use serde_json::{Value, json};
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::io::{Avatar, Document, Model, Options};
use tumble3d::spring::{ChainDesc, Collider, RigDesc, Transform, Tuning, Virtual};
use tumble3d::{Backend, Error, Result, World};

fn document(file: &Value) -> Document {
    Document::from_bytes("own.vrm", file.to_string().as_bytes(), &Options::default()).unwrap()
}

fn read(file: &Value) -> Result<Avatar> {
    Avatar::read(&document(file))
}

/// A file with a head and a forked lock of hair. The fork's children are not in index order.
fn with_nodes(extensions: Value) -> Value {
    let nodes = json!([
        {"name": "Head", "translation": [0, 1, 0], "children": [1]},
        {"name": "Lock", "translation": [0.1, 0, 0], "children": [3, 2]},
        {"translation": [0, 0, 0.1], "rotation": [0.6, 0, 0, 0.8], "scale": [2, 2, 2]},
        {"translation": [0.1, 0, 0], "children": [4]},
        {"name": "Tip", "translation": [0.1, 0, 0]},
    ]);
    json!({"asset": {"version": "2.0"}, "nodes": nodes, "extensions": extensions})
}

fn new_file() -> Value {
    let extended = |shape: Value| json!({"VRMC_springBone_extended_collider": {"specVersion": "1.0", "shape": shape}});
    let fallback = json!({"sphere": {"radius": 1000}});
    with_nodes(json!({
        "VRMC_vrm": {"humanoid": {"humanBones": {"head": {"node": 0}}}},
        "VRMC_springBone": {
            "specVersion": "1.0-beta",
            "colliders": [
                {"node": 0, "shape": {"sphere": {}}},
                {"node": 2, "shape": {"capsule": {"offset": [1, 2, 3], "tail": [4, 5, 6], "radius": 0.5}}},
                {"node": 0, "shape": fallback, "extensions": extended(json!({"plane": {"offset": [0, 0, -1]}}))},
                {"node": 0, "shape": fallback, "extensions": extended(json!({"capsule": {"radius": 2, "inside": true}}))},
            ],
            "colliderGroups": [{"colliders": [3, 2]}],
            "springs": [{"center": 0, "colliderGroups": [0], "joints": [
                {"node": 1.0, "stiffness": 2, "dragForce": 0.1, "gravityPower": 3, "gravityDir": [0, 0, 1], "hitRadius": 0.02},
                {"node": 4},
            ]}],
        },
    }))
}

fn old_file() -> Value {
    with_nodes(json!({"VRM": {
        "humanoid": {"humanBones": [{"bone": "head", "node": 0}, {"bone": "leftThumbProximal", "node": 2}, {"bone": "jaw", "node": -1}]},
        "secondaryAnimation": {
            "colliderGroups": [{"node": 0, "colliders": [{"offset": {"x": 1, "y": 2, "z": 3}, "radius": 0.1}]}],
            "boneGroups": [{"bones": [1], "center": -1, "colliderGroups": [0], "stiffiness": 2, "gravityPower": 1,
                "gravityDir": {"x": 0, "y": 0, "z": 1}}],
        },
    }}))
}

#[test]
fn version_one_is_read_with_its_defaults() {
    let avatar = read(&new_file()).unwrap();
    assert_eq!((avatar.facing, avatar.humanoid["head"], avatar.warnings.len()), (Vec3::Z, 0, 0));
    let rig = avatar.rig.unwrap();
    let colliders = [
        Collider::sphere(Vec3::ZERO, 0.0).on_node(0),
        Collider::capsule([1.0, 2.0, 3.0], [4.0, 5.0, 6.0], 0.5).on_node(2),
        Collider::plane(Vec3::NEG_Z, Vec3::Z).on_node(0),
        Collider::capsule(Vec3::ZERO, Vec3::ZERO, 2.0).inside().on_node(0),
    ];
    assert_eq!((&rig.colliders[..], &rig.groups[..]), (&colliders[..], &[vec![3, 2]][..]));
    let joints = [(1, Tuning::vrm(2.0, 0.1, 3.0, Vec3::Z).radius(0.02)), (4, Tuning::vrm(1.0, 0.5, 0.0, Vec3::NEG_Y))];
    assert_eq!(rig.chains, [ChainDesc::tuned(joints).end(Virtual::None).groups([0]).center(0)]);
    assert_eq!(read(&with_nodes(json!({}))).unwrap().rig, None);
}

#[test]
fn version_zero_is_mirrored_and_gets_tails_of_seven_centimetres() {
    let avatar = read(&old_file()).unwrap();
    assert_eq!((avatar.facing, avatar.humanoid.len(), avatar.humanoid["leftThumbMetacarpal"]), (Vec3::NEG_Z, 2, 2));
    let rig = avatar.rig.unwrap();
    assert_eq!(rig.colliders, [Collider::sphere([1.0, 2.0, -3.0], 0.1).on_node(0)]);
    let (springs, handle) = start(&Backend::cpu(), &rig);
    let expected = [Vec3::ZERO, vec3(0.2, 0.0, 0.0), vec3(0.1, 0.0, 0.17), vec3(0.3, 0.0, 0.0), vec3(0.37, 0.0, 0.0)];
    assert_near!(furthest(&tails(&springs, handle), &expected.map(|tail| tail + Vec3::Y)), 0.0, 1e-6);
    let tuning = Tuning::vrm(2.0, 0.4, 1.0, Vec3::NEG_Z);
    assert_eq!(springs.tunings(handle).unwrap().collect::<Vec<_>>(), [1, 2, 3, 4].map(|node| (node, tuning)));
}

#[test]
fn what_exporters_leave_behind_gets_a_warning() {
    let mut file = old_file();
    let groups = &mut file["extensions"]["VRM"]["secondaryAnimation"]["boneGroups"];
    *groups = json!([{"bones": [3, -1], "dragForce": 1}, {"bones": [1, 4], "colliderGroups": [-1]}]);
    let avatar = read(&file).unwrap();
    let places: Vec<_> =
        avatar.warnings.iter().map(|warning| warning.place.split_once("boneGroups").unwrap().1).collect();
    assert_eq!(places, ["/0/bones/1", "/1/colliderGroups/0", "/1/bones/1"]);
    let (springs, rig) = start(&Backend::cpu(), &avatar.rig.unwrap());
    assert_eq!(
        springs.tunings(rig).unwrap().map(|(_, bone)| bone.drag_force).collect::<Vec<_>>(),
        [0.4, 0.4, 1.0, 1.0]
    );

    let mut file = new_file();
    file["extensions"]["VRMC_springBone"]["springs"] = json!([
        {"joints": [{"node": 1}, {"node": 3}], "center": 2}, {"joints": [{"node": 2}]}, {"joints": [{"node": 3}, {"node": 4}]},
    ]);
    let warnings = read(&file).unwrap().warnings;
    let places: Vec<_> = warnings.iter().map(|warning| warning.place.split_once("springs").unwrap().1).collect();
    assert_eq!(places, ["/0/center", "/1", "/2/joints/0"]);
}

#[test]
fn empty_groups_are_not_copied_into_every_chain() {
    let groups =
        json!({"colliderGroups": [{"node": 0}], "boneGroups": [{"bones": [1], "colliderGroups": vec![0; 1000]}]});
    let rig = read(&with_nodes(json!({"VRM": {"secondaryAnimation": groups}}))).unwrap().rig.unwrap();
    assert_eq!(rig.chains.iter().map(|chain| chain.groups.len()).collect::<Vec<_>>(), [0, 0]);
}

#[test]
fn a_fault_is_named_by_its_file_and_place() {
    let shape = "/colliders/2/extensions/VRMC_springBone_extended_collider/shape";
    let twice = json!([{"joints": [{"node": 1}, {"node": 4}]}, {"joints": [{"node": 3}, {"node": 4}]}]);
    let new = [
        ("/specVersion", json!("2.0"), "/specVersion", "\"1.0\""),
        ("/colliders/0/node", json!(5), "/colliders/0/node", "5 nodes"),
        ("/colliders/0/shape", json!({"plane": {}}), "/colliders/0/shape", "a sphere or a capsule"),
        (shape, json!({"plane": {"normal": [0, 0, 0]}}), shape, "normal"),
        ("/colliderGroups/0/colliders/1", json!(4), "/colliderGroups/0/colliders/1", "colliders"),
        ("/colliderGroups/0/colliders", json!(vec![0; 300]), "/springs/0", "at most 256"),
        ("/springs/0/colliderGroups/0", json!(1), "/springs/0/colliderGroups/0", "collider groups"),
        ("/springs/0/joints/0/dragForce", json!(2), "/springs/0/joints/0/dragForce", "from 0 to 1"),
        ("/springs/0/joints/1/node", json!(0), "/springs/0/joints/1", "below node 1"),
        ("/springs", twice, "/springs/1/joints/1", "one chain only"),
    ];
    let old = [
        ("/boneGroups/0/bones/0", json!(9), "/boneGroups/0/bones/0", "5 nodes"),
        ("/boneGroups/0/stiffiness", json!("stiff"), "/boneGroups/0/stiffiness", "a number"),
        ("/boneGroups/0/colliderGroups", json!(vec![0; 300]), "/boneGroups/0", "at most 256"),
        ("/colliderGroups/0/colliders/0/offset/x", json!(1e9), "/colliderGroups/0/colliders/0", "a collider's point"),
    ];
    let versions = [
        (new_file(), "/extensions/VRMC_springBone", &new[..]),
        (old_file(), "/extensions/VRM/secondaryAnimation", &old),
    ];
    for (sound, extension, cases) in versions {
        for (spoiled, value, blamed, words) in cases {
            let mut file = sound.clone();
            *file.pointer_mut(&format!("{extension}{spoiled}")).unwrap() = value.clone();
            let Err(Error::File { file, place, message, .. }) = read(&file) else { panic!("{spoiled} passed") };
            assert!(
                file == "own.vrm" && place == format!("{extension}{blamed}") && message.contains(words),
                "{place}: {message}"
            );
        }
    }
}

fn sample_avatar(path: &str) -> Option<Avatar> {
    Some(Avatar::read(&Document::open(sample(path)?, &Options::default()).unwrap()).unwrap())
}

fn vector(value: &Value) -> Vec3 {
    serde_json::from_value::<[f32; 3]>(value.clone()).unwrap().into()
}

/// The lock of hair, with weight, on a head that flies along Z.
fn thrown_file() -> Value {
    let mut file = old_file();
    file["extensions"]["VRM"]["secondaryAnimation"]["boneGroups"][0]["gravityDir"] = json!({"y": -1});
    let motion = json!({"mass": 1, "linearVelocity": [0, 0, 2], "gravityFactor": 0});
    file["nodes"][0]["extensions"] = json!({"KHR_physics_rigid_bodies": {"motion": motion}});
    file
}

#[test]
fn a_baked_file_swings_as_the_simulation_did() {
    let (folder, options) = (tempfile::tempdir().unwrap(), Options::default());
    let (model, path) = (Model::new(document(&thrown_file()), &options).unwrap(), folder.path().join("baked.glb"));
    assert_eq!(model.bake(&mut World::on(&Backend::cpu()), 20, &path, || ()).unwrap().nodes, [0, 1, 2, 3, 4]);
    let (baked, mut world) = (Document::open(path, &options).unwrap(), World::on(&Backend::cpu()));
    let (mut loaded, mut locals) = (model.start(&mut world).unwrap(), [Transform::IDENTITY; 5]);
    for step in 1..=20 {
        loaded.drive(&mut world).and_then(|()| world.step()).unwrap();
        baked.animations()[0].sample(step as f32 / 60.0, &mut locals);
        for (played, simulated) in locals.iter().zip(loaded.pose(&world).unwrap().locals()) {
            assert_near!(played.rotation, simulated.rotation, 1e-4);
        }
    }
    assert!(locals[1].rotation.angle_between(Quat::IDENTITY) > 0.3);
}

#[test]
fn bones_trail_an_animation_and_start_afresh_where_it_jumps_back() {
    let mut file = old_file();
    // The times 0 and 1, and then a move from the origin to (0, 0, 2).
    let uri = "data:application/octet-stream;base64,AAAAAAAAgD8AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEA=";
    let accessor =
        |offset, kind| json!({"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": 2, "type": kind});
    file["buffers"] = json!([{"byteLength": 32, "uri": uri}]);
    file["bufferViews"] = json!([{"buffer": 0, "byteLength": 32}]);
    file["accessors"] = json!([accessor(0, "SCALAR"), accessor(8, "VEC3")]);
    file["animations"] = json!([{"channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}], "samplers": [{"input": 0, "output": 1}]}]);
    file["extensions"]["VRM"]["secondaryAnimation"]["boneGroups"][0]["gravityPower"] = json!(0);
    let mut world = World::on(&Backend::cpu());
    let mut loaded = Model::new(document(&file), &Options::default().repeat(true)).unwrap().start(&mut world).unwrap();
    let lags = [(); 90].map(|()| {
        loaded.drive(&mut world).unwrap();
        let pose = loaded.pose(&world).unwrap();
        pose.worlds()[0].w_axis.z - pose.worlds()[4].w_axis.z
    });
    assert!(lags[50] > 0.03 && lags.iter().all(|&lag| lag > -1e-5), "{lags:?}");
}

#[cfg(feature = "cli")]
#[test]
fn the_command_line_reports_spring_bones() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("own.vrm"), old_file().to_string()).unwrap();
    let report = |line: &str| -> Value {
        let output = crate::cli::command(line).current_dir(folder.path()).arg("--json").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    };
    let [early, late] = [1, 9].map(|steps| report(&format!("run own.vrm --backend cpu --steps {steps}")));
    assert_eq!((&late["bone_count"], &late["bones"][3]["name"]), (&json!(4), &json!("Tip")));
    assert!(early["state_hash"] != late["state_hash"] && vector(&late["bones"][3]["tail"]).z < -0.05);
    let bench = report("bench hair:10 --backend cpu --steps 3");
    let [springs, whole] = [&bench["phases_ms"]["springs"], &bench["ms_per_step"]].map(|ms| ms.as_f64().unwrap());
    assert!(bench["bone_count"] == 80 && springs > 0.0 && springs <= whole);
    if cfg!(feature = "gpu") {
        let check = report("check hair:10 --steps 40");
        assert!(
            check["agrees"] == true && check["bone_count"] == 80 && check["bone_difference_mm"].as_f64() < Some(0.1)
        );
    }
}

on_both! {
    fn bones_trail_a_body_or_a_posed_node_at_any_scale(backend) {
        let (mut world, options) = (World::on(backend), Options::default());
        let thrown = Model::new(document(&thrown_file()), &options).unwrap();
        let mut file = thrown_file();
        file["nodes"][0]["extensions"] = json!({});
        let models = [thrown.scaled(2.0).unwrap(), Model::new(document(&file), &options).unwrap()];
        let [mut large, mut posed] = models.map(|model| model.start(&mut world).unwrap());
        assert!(posed.is_driven() && posed.set_local("Nose", None).is_err());
        let head = |step: u32| Some(Transform::at([0.0, 1.0, step as f32 / 30.0]));
        for step in 0..30 {
            posed.set_local("Head", head(step)).unwrap();
            [&mut large, &mut posed].into_iter().for_each(|loaded| loaded.drive(&mut world).unwrap());
            world.step().unwrap();
        }
        posed.set_local("Head", head(30)).unwrap();
        let [large, posed] = [large, posed].map(|loaded| loaded.pose(&world).unwrap().worlds()[4].w_axis.truncate());
        assert_near!(large, 2.0 * posed, 1e-4);
        assert!(posed.y < 0.97 && posed.z < 0.97, "{posed}");
    }

    fn the_trajectory_is_that_of_three_vrm(backend) {
        let Some(path) = sample("vrm/three-vrm-trajectory.json") else { return };
        let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let (list, number) = (|v: &Value| v.as_array().unwrap().clone(), |v: &Value| v.as_f64().unwrap() as f32);
        let mut compared = 0;
        for case in list(&file["cases"]) {
            let (mut desc, points) = (RigDesc::new(), list(&case["restPositions"]));
            let offsets = points.windows(2).map(|pair| vector(&pair[1]) - vector(&pair[0]));
            let nodes = desc.add_nodes(None, std::iter::once(vector(&points[0])).chain(offsets));
            let spheres = list(&case["spheres"]).into_iter().map(|s| Collider::sphere(vector(&s["center"]), number(&s["radius"])));
            let [stiffness, drag, power, radius] = ["stiffness", "dragForce", "gravityPower", "hitRadius"].map(|key| number(&case[key]));
            let tuning = Tuning::vrm(stiffness, drag, power, vector(&case["gravityDir"])).radius(radius);
            let group = desc.add_group(spheres);
            desc.add_chain(ChainDesc::new(nodes).tuning(tuning).end(Virtual::None).groups([group]));
            let (mut springs, rig) = start(backend, &desc);
            for step in 1..=300 {
                springs.step().unwrap();
                let Some(expected) = case["refreshed"][step.to_string()].as_array() else { continue };
                let expected: Vec<_> = expected.iter().map(vector).collect();
                assert_near!(furthest(&tails(&springs, rig)[..points.len() - 1], &expected), 0.0, 1e-4);
                compared += 1;
            }
        }
        assert_eq!(compared, 20);
    }

    fn a_real_avatar_swings_and_comes_to_rest(backend) {
        let Some(avatar) = sample_avatar("vrm/godette/Godette_vrm_v4.vrm") else { return };
        let (desc, head) = (avatar.rig.unwrap(), avatar.humanoid["head"]);
        assert_eq!((desc.colliders.len(), head, avatar.facing, avatar.warnings), (4, 5, Vec3::NEG_Z, vec![]));
        let (mut springs, rig) = start(backend, &desc);
        let lengths = springs.transforms(rig).unwrap().iter().map(|node| node.tail.distance(node.position()));
        assert_eq!((springs.stats().bones, lengths.filter(|length| (length - 0.07).abs() < 1e-5).count()), (16, 8));
        steps(&mut springs, 200);
        let moved: Vec<_> = tails(&springs, rig).iter().map(|&tail| tail + Vec3::X * 0.05).collect();
        springs.set_root(rig, Vec3::X * 0.05, Quat::IDENTITY).unwrap();
        springs.step().unwrap();
        assert!(furthest(&tails(&springs, rig), &moved) > 0.02);
        steps(&mut springs, 300);
        assert_near!(furthest(&tails(&springs, rig), &moved), 0.0, 1e-4);
    }

    fn radii_are_in_metres_under_scaled_nodes(backend) {
        // The gap to the collider's surface, for an offset from its origin and a hit radius of 0.25 m.
        type Gap = fn(Vec3) -> f32;
        // Each case has a wind and an expected minimum gap. Restoring a bone's length undoes part of each push-out.
        let gaps: [(&str, f32, Gap, f32); 3] = [
            ("sphere", 0.003, |v| v.length() - 0.75, -0.0002),
            ("plane", -0.003, |v| v.x - 0.25, 0.0),
            ("inside", 0.003, |v| 1.0 - v.length(), -0.0162),
        ];
        for (name, wind, gap, expected) in gaps {
            let Some(avatar) = sample_avatar(&format!("vrm/three-vrm/{name}-collider.gltf")) else { return };
            let mut desc = avatar.rig.unwrap();
            desc.chains[0].joints.iter_mut().for_each(|joint| joint.tuning.spring_force = Vec3::X * wind);
            let ((mut springs, rig), mut oracle) = (start(backend, &desc), Oracle::new(&desc));
            steps(&mut springs, 400);
            (0..400).for_each(|_| oracle.step());
            assert_near!(furthest(&tails(&springs, rig), &oracle.tails()), 0.0, 1e-4);
            let nodes = springs.transforms(rig).unwrap();
            nodes[..4].iter().for_each(|bone| assert_near!(bone.tail.distance(bone.position()), 0.5, 1e-5));
            let least = nodes[..4].iter().map(|bone| gap(bone.tail - nodes[5].position())).fold(1.0, f32::min);
            assert_near!(least, expected, 1e-4);
        }
    }
}
