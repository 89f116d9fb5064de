//! Third-party files, our own samples, and mutations of the samples.

use super::document::{rich, with_points};
use super::samples::sample;
use super::support::{File, Running, assert_refused};
use serde_json::{Value, json};
use std::fs;
use tumble3d::io::{Document, Model, Options};
use tumble3d::scenes::Meter;
use tumble3d::{Backend, World};

pub const SKITTLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/assets/skittles.gltf");
const WRECKING_BALL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/assets/wrecking_ball.gltf");

#[test]
fn the_validators_cases_get_its_verdicts() {
    let Some(folder) = sample("gltf-physics/khr-validation") else { return };
    let table = fs::read_to_string(folder.join("expected.tsv")).unwrap();
    assert_eq!(table.lines().skip(1).count(), 64);
    for row in table.lines().skip(1) {
        let [file, verdict, _, pointer] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let model = Model::open(folder.join(file), &Options::default());
        match verdict {
            // The validator points into a node index as if it were an array.
            "error" => assert_refused(model, pointer.trim_end_matches("/0"), file),
            "warning" => assert!(model.unwrap().warnings().iter().any(|warning| warning.place == pointer), "{row}"),
            "info" => assert!(model.unwrap().warnings()[0].message.contains("size of zero"), "{row}"),
            _ => drop(model.unwrap()),
        }
    }
}

#[test]
fn the_omi_scenes_run_as_they_should() {
    let Some(folder) = sample("gltf-physics/omi-scenes") else { return };
    let files =
        ["body", "gravity", "joint", "shape"].into_iter().flat_map(|kind| fs::read_dir(folder.join(kind)).unwrap());
    let files: Vec<_> =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "gltf").collect();
    assert_eq!(files.len(), 28);
    for path in files {
        let (name, model) =
            (path.file_stem().unwrap().to_str().unwrap(), Model::open(&path, &Options::default()).unwrap());
        assert!(model.scene().bodies.iter().any(|body| !body.colliders.is_empty()), "{name}");
        let (mut running, mut meter) = (Running::new(&model, &Backend::cpu()), Meter::new(model.scene(), 600));
        (0..600).for_each(|_| meter.record_world(&running.run(1).world).unwrap());
        let measures = meter.measures();
        assert!(running.loaded.pose(&running.world).unwrap().worlds().iter().all(|place| place.is_finite()), "{name}");
        let has_volume = model.scene().bodies.iter().flat_map(|body| &body.colliders).any(|it| it.volume.is_some());
        assert_eq!(has_volume, path.parent().unwrap().ends_with("gravity"), "{name}");
        assert!(!running.warns("gravity volume of node"), "{name}");
        assert!(measures.gap < 0.02, "{name}: {measures:?}");
        match name {
            "dynamic_box" => assert_near!(measures.sag, 490.5, 0.1),
            "dynamic_with_velocity" => assert_near!(running.body("SphereShape").position.z, 30.0, 0.01),
            "slider_ball" => assert_near!(running.body("Ball").position.x, 1.0, 0.01),
            // Both chains land with one link over the floor's edge. A pinned link swings down, and a welded one cannot.
            "simple_joint" | "weld_joint" => {
                let mut early = Running::new(&model, &Backend::cpu());
                assert_near!(early.run(34).body("BodyB").position.y, 0.2, 0.1);
                assert_eq!(early.body("BodyA").position.y < 0.0, name == "simple_joint");
            }
            "ball_pit" => assert_near!(running.body("Ball1").position.y, 0.55, 0.01),
            "hanging_rope" | "rope_railing" | "pendulum_balls" | "swing_and_slide" => {
                assert!(
                    measures.sag < 2.4 && measures.rebound > 0.01 && running.warns("Godot"),
                    "{name}: {measures:?}"
                );
            }
            _ => assert_eq!(measures.sag, 0.0, "{name}"),
        }
    }
    let soft = Model::open(folder.join("joint/hanging_rope.gltf"), &Options::default().harden_limits(false)).unwrap();
    assert!(Running::new(&soft, &Backend::cpu()).run(120).body("RopeSegmentTop").position.y < -5.0);
}

#[test]
fn our_samples_knock_things_over() {
    for (path, target, height) in [(SKITTLES, "Pin 1 neck", 0.15), (WRECKING_BALL, "Brick 42", 1.0)] {
        let model = Model::open(path, &Options::default()).unwrap();
        assert_eq!(model.warnings(), []);
        let (mut running, node) = (Running::new(&model, &Backend::cpu()), model.document().find(target).unwrap());
        let mut after = |steps| running.run(steps).loaded.clone().pose(&running.world).unwrap().worlds()[node].w_axis.y;
        assert!(after(30) > height && after(150) < height, "{target}");
    }
}

#[test]
fn whole_numbers_may_have_a_point_in_physics_too() {
    let mut file = File::new(serde_json::from_slice(&fs::read(WRECKING_BALL).unwrap()).unwrap());
    let clean = file.model().unwrap();
    with_points(&mut file.json);
    assert_eq!(file.model().unwrap().scene(), clean.scene());
}

fn pointers(json: &Value, at: String, found: &mut Vec<String>) {
    match json {
        Value::Array(items) => {
            items.iter().take(6).enumerate().for_each(|(i, item)| pointers(item, format!("{at}/{i}"), found))
        }
        Value::Object(fields) => fields.iter().for_each(|(key, field)| pointers(field, format!("{at}/{key}"), found)),
        _ => {}
    }
    found.push(at);
}

#[test]
fn no_mutation_panics_or_half_loads() {
    let mut file = rich().with("/scenes/0/nodes", json!([0, 2]));
    file.json["extensions"] = json!({
        "KHR_implicit_shapes": {"shapes": [{"type": "capsule", "capsule": {"height": 1, "radiusTop": 0.1}}, {"type": "plane", "plane": {"sizeX": 2}}]},
        "KHR_physics_rigid_bodies": {"physicsMaterials": [{"restitution": 0.5}], "collisionFilters": [{"collisionSystems": ["a"]}],
            "physicsJoints": [{"limits": [{"angularAxes": [0, 2], "min": 0, "max": 1, "stiffness": 5}],
                "drives": [{"type": "angular", "mode": "force", "axis": 1, "velocityTarget": 1, "damping": 2}]}]},
    });
    for (node, physics) in [
        json!({"collider": {"geometry": {"node": 0, "convexHull": true}}, "joint": {"joint": 0, "connectedNode": 2}}),
        json!({"trigger": {"geometry": {"shape": 1}, "collisionFilter": 0}}),
        json!({"motion": {"mass": 1, "inertiaDiagonal": [1, 0, 2], "centerOfMass": [0, 1, 0]}, "collider": {"geometry": {"shape": 0}, "physicsMaterial": 0}}),
    ].into_iter().enumerate() {
        file.json["nodes"][node]["extensions"]["KHR_physics_rigid_bodies"] = physics;
    }
    file.json["nodes"][2]["scale"] = json!([1, 1, 1]);
    let (mut rng, mut places, mut loads) = (fastrand::Rng::with_seed(6), Vec::new(), 0);
    pointers(&file.json, String::new(), &mut places);
    let values =
        json!([null, true, -1, 0, 1, 2, 3, 0.5, 1e-30, 3e38, -1e20, 1e300, u32::MAX, "", "\u{0}", [], [0], [[]], {}]);
    let folder = tempfile::tempdir().unwrap();
    for round in 0..3000 {
        let mut mutant = file.clone();
        for _ in 0..rng.usize(1..3) {
            let value = rng.choice(values.as_array().unwrap()).unwrap().clone();
            mutant.json.pointer_mut(rng.choice(&places).unwrap()).into_iter().for_each(|place| *place = value.clone());
        }
        let mut bytes = if round % 4 == 0 { file.glb() } else { mutant.glb() };
        if round % 4 == 0 {
            let at = rng.usize(..bytes.len());
            bytes[at] = rng.u8(..);
        }
        let options = Options::default();
        match Document::from_bytes("mutant", &bytes, &options).and_then(|document| Model::new(document, &options)) {
            Err(error) => assert!(matches!(error, tumble3d::Error::File { .. }), "{error}"),
            Ok(model) => {
                let (mut world, path) = (World::on(&Backend::cpu()), folder.path().join("mutant.glb"));
                let baked = model.bake(&mut world, 1, &path, || ());
                assert_eq!(world.handles().count(), model.scene().bodies.len(), "{baked:?}");
                loads += 1;
            }
        }
    }
    assert!(loads > 300, "{loads}");
}
