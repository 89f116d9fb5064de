//! Files with Draco, meshopt and instancing.
//!
//! The two bowls are 9 x 9 vertices of `y = (x² + z²) / 20`, which glTF Transform has compressed with the reference encoders.

use super::support::{File, assert_refused};
use serde_json::json;
use tumble3d::glam::{Vec2, Vec3, vec3};
use tumble3d::io::{Document, Loaded, Model, Options};
use tumble3d::{Backend, Snapshot, World};

const BOWLS: [&[u8]; 2] = [include_bytes!("../../data/bowl-draco.glb"), include_bytes!("../../data/bowl-meshopt.glb")];

fn open(bytes: &[u8]) -> tumble3d::Result<Document> {
    Document::from_bytes("bowl.glb", bytes, &Options::default())
}

fn assert_is_the_bowl(document: &Document) {
    let (part, world) = (&document.meshes()[0].primitives[0], document.nodes()[0].world);
    let points: Vec<_> = part.positions().iter().map(|&point| world.transform_point3(point)).collect();
    assert_eq!([points.len(), part.normals().len(), part.uvs().len(), part.triangles().len()], [81, 81, 81, 128]);
    for ((&Vec3 { x, y, z }, normal), uv) in points.iter().zip(part.normals()).zip(part.uvs()) {
        assert_near!(y, (x * x + z * z) / 20.0, 2e-3);
        assert_near!(*normal, vec3(-0.1 * x, 1.0, -0.1 * z).normalize(), 0.03);
        assert!(uv.abs_diff_eq((Vec2::new(x, z) + 4.0) / 8.0, 1e-3));
    }
    for [a, b, c] in part.triangles().iter().map(|corners| corners.map(|corner| points[corner as usize])) {
        assert_near!((b - a).cross(c - a).y, 1.0, 5e-3);
    }
}

#[test]
fn a_compressed_mesh_is_read_and_survives_baking_and_a_snapshot() {
    for bytes in BOWLS {
        let (options, mut world) = (Options::default().static_meshes(true), World::on(&Backend::cpu()));
        let model = Model::new(open(bytes).unwrap(), &options).unwrap();
        assert_is_the_bowl(model.document());
        let mut snapshot = Snapshot::new();
        snapshot.put("", &model.start(&mut world).unwrap()).unwrap();
        assert_is_the_bowl(snapshot.get::<Loaded>("", &Backend::cpu()).unwrap().model().document());
        let folder = tempfile::tempdir().unwrap();
        model.bake(&mut world, 1, folder.path().join("out.glb"), || ()).unwrap();
        assert_is_the_bowl(&Document::open(folder.path().join("out.glb"), &options).unwrap());
    }
}

#[test]
fn damage_to_a_compressed_file_is_an_error_and_never_a_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    for bytes in BOWLS {
        let damaged = (0..3 * bytes.len()).map(|i| {
            let mut bytes = bytes.to_vec();
            let byte = &mut bytes[i / 3];
            *byte = if byte.is_ascii_digit() { rng.u8(b'0'..=b'9') } else { rng.u8(..) };
            open(&bytes).err().map(|error| error.to_string()).unwrap_or_default()
        });
        assert!(damaged.filter(|message| message.contains("compressed data is corrupt")).count() > 20);
    }
}

#[test]
fn every_instance_of_a_mesh_is_there() {
    let mut file =
        File::new(json!({"nodes": [{"mesh": 0}, {"mesh": 0}], "extensionsRequired": ["EXT_mesh_gpu_instancing"]}));
    file.mesh(&[[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]], &[[0, 1, 2]]);
    let half = 0.5_f32.sqrt();
    let attributes = json!({
        "TRANSLATION": file.floats(&[[5.0, 0.0, 0.0], [0.0, 0.0, 7.0]]),
        "ROTATION": file.floats(&[[0.0, 0.0, half, half], [0.0, 0.0, 0.0, 1.0]]),
        "SCALE": file.floats(&[[2.0; 3], [-1.0, 1.0, 1.0]]),
    });
    let file = file.with("/nodes/1/extensions/EXT_mesh_gpu_instancing/attributes", attributes);
    let document = file.open().unwrap();
    let [plain, many] = [0, 1].map(|node| &document.meshes()[document.nodes()[node].mesh.unwrap()].primitives[0]);
    assert_eq!((plain.triangles().len(), many.triangles()), (1, &[[0, 1, 2], [3, 5, 4]][..]));
    let expected = [[5, 0, 0], [5, 2, 0], [3, 0, 0], [0, 0, 7], [-1, 0, 7], [0, 1, 7]];
    for (found, expected) in many.positions().iter().zip(expected) {
        assert_near!(*found, Vec3::from(expected.map(|it| it as f32)), 1e-5);
    }
    assert_refused(file.with("/accessors/4/count", json!(1)).open(), "/nodes/1/extensions", "differ in their counts");
}
