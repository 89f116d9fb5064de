//! Descriptions as JSON.

use crate::support::*;
use serde_json::{from_str, json, to_string};
use tumble3d::glam::{Quat, Vec3};
use tumble3d::*;

#[test]
fn a_scene_that_has_been_through_json_runs_the_same() {
    for name in ["medley:30", "ragdolls:2", "traffic:3", "terrain:10"] {
        let [mut first, mut second] = [(); 2].map(|()| World::on(&Backend::cpu()));
        let source = scene(&Backend::cpu(), name);
        for desc in source.handles().map(|body| source.description(body).unwrap()) {
            add(&mut second, from_str(&to_string(&desc).unwrap()).unwrap());
            add(&mut first, desc);
        }
        for desc in source.joints().map(|joint| source.joint(joint).unwrap()) {
            assert_eq!(&from_str::<JointDesc>(&to_string(desc).unwrap()).unwrap(), desc);
        }
        second.set_settings(from_str(&to_string(&first.settings()).unwrap()).unwrap()).unwrap();
        run(&mut first, 10);
        run(&mut second, 10);
        assert_eq!(first.state_hash(), second.state_hash(), "{name}");
    }
}

#[test]
fn holes_materials_and_paths_survive() {
    let field = Heightfield::new([3, 2], [2.0, 1.0], [0.0; 6]).unwrap().with_holes([[0, 0]]).unwrap();
    let mesh =
        TriangleMesh::new(Vec3::AXES, [[0, 1, 2]]).unwrap().with_materials(&[Material::new(0.1, 0.9)], &[0]).unwrap();
    let shape = Shape::compound([field.into(), mesh.into()].map(|it: Shape| it.at(Vec3::X, Quat::IDENTITY))).unwrap();
    assert_eq!(from_str::<Shape>(&to_string(&shape).unwrap()).unwrap(), shape);
    let path = PathDesc::new(Path::through([Vec3::ZERO, Vec3::X], false).unwrap()).motor(1.0, f32::INFINITY);
    assert_eq!(from_str::<PathDesc>(&to_string(&path).unwrap()).unwrap(), path);
}

#[test]
fn a_file_may_leave_out_defaults_and_its_mistakes_are_named() {
    let body = |shape| json!({"position": [0, 2, 0], "colliders": [{"shape": shape}]});
    let read = |json| serde_json::from_value::<BodyDesc>(json).map_err(|error| error.to_string());
    assert_eq!(
        read(body(json!({"Sphere": {"radius": 0.5}}))),
        Ok(BodyDesc::dynamic(ball(0.5)).position([0.0, 2.0, 0.0]))
    );
    let (corners, paint) = (Vec3::AXES, json!({"palette": [], "marks": [1]}));
    for (json, words) in [
        (json!({"postion": [0, 0, 0]}), "postion"),
        (json!({"colliders": [{}]}), "shape"),
        (body(json!({"Hull": {"vertices": corners}})), "at least 4"),
        (body(json!({"Mesh": {"vertices": corners, "triangles": [[0, 1, 3]]}})), "under 3"),
        (body(json!({"Mesh": {"vertices": corners, "triangles": [[0, 1, 2]], "paint": paint}})), "materials"),
    ] {
        assert!(read(json).is_err_and(|message| message.contains(words)), "{words}");
    }
    let locked = read(json!({"kind": "Kinematic", "locked_axes": 64})).unwrap();
    assert!(World::on(&Backend::cpu()).add_body(locked).unwrap_err().to_string().contains("locked axes"));
}
