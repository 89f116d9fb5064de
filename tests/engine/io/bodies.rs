//! What each field of a KHR body, shape, material, filter and trigger does over time.

use super::support::{File, Running, assert_refused, khr, shape};
use crate::support::{G, STEP};
use serde_json::{Value, json};
use std::f32::consts::{FRAC_PI_2, PI};
use tumble3d::glam::{Quat, Vec3};
use tumble3d::io::{Model, Options};
use tumble3d::{Backend, MassProperties};

fn solids() -> Value {
    json!([{"type": "plane"}, {"type": "box"}, {"type": "sphere"}])
}

fn mass(running: &Running, node: usize) -> MassProperties {
    running.world.mass_properties(running.loaded.body(node).unwrap()).unwrap().unwrap()
}

on_both! {
    fn motion_sets_velocities_and_gravity(backend) {
        let turn = Quat::from_rotation_z(FRAC_PI_2).to_array();
        let mut running = khr(json!([]), json!({}), json!([
            {"rotation": turn, "scale": [3, 3, 3], "motion": {"linearVelocity": [2, 0, 0], "angularVelocity": [1, 0, 0], "gravityFactor": 0}},
            {"motion": {"gravityFactor": -0.5}, "children": [2]},
            {"motion": {"isKinematic": true, "linearVelocity": [0, 0, 1]}},
            {"motion": {"mass": 0, "linearVelocity": [1, 0, 0], "inertiaDiagonal": [1, 1, 1]}},
        ])).start(backend);
        running.run(30);
        assert_near!(running.body(0).position, Vec3::Y, 1e-4);
        assert_near!(running.body(0).angular_velocity, Vec3::Y, 1e-4);
        assert_near!(running.body(1).linear_velocity.y, 0.25 * G, 1e-3);
        assert_near!(running.body(3).position, 0.5 * Vec3::X, 1e-4);
        let pose = running.loaded.pose(&running.world).unwrap();
        assert_near!(pose.locals()[2].translation, 0.5 * Vec3::Z - running.body(1).position, 1e-4);
        assert_eq!(pose.locals()[0].scale, Vec3::splat(3.0));
    }

    fn stated_and_infinite_masses_answer_a_push(backend) {
        let turn = Quat::from_rotation_z(FRAC_PI_2).to_array();
        let motions = [
            json!({"mass": 2, "inertiaDiagonal": [1, 2, 4], "inertiaOrientation": turn}),
            json!({"mass": 0, "inertiaDiagonal": [0, 2, 0]}),
            json!({"mass": 1, "inertiaDiagonal": [0, 0, 0]}),
            json!({"mass": 1, "inertiaDiagonal": [0, 1, 1]}),
            json!({"mass": 0}),
        ];
        let mut running = khr(json!([]), json!({}), motions.map(|motion| json!({"motion": motion})).to_vec().into()).weightless(backend);
        let expected = [(0.5, [0.5, 1.0, 0.25]), (0.0, [0.0, 0.5, 0.0]), (1.0, [0.0; 3]), (1.0, [0.0, 1.0, 1.0]), (0.0, [0.0; 3])];
        for &body in running.loaded.bodies() {
            running.world.apply_impulse(body, Vec3::X).unwrap();
            running.world.apply_angular_impulse(body, Vec3::splat(0.1)).unwrap();
        }
        running.run(2);
        for (node, (speed, spin)) in expected.into_iter().enumerate() {
            assert_near!(running.body(node).linear_velocity.x, speed, 1e-5);
            assert_near!(running.body(node).angular_velocity, 0.1 * Vec3::from(spin), 1e-3);
        }
        assert!(running.warns("node 3 has an infinite moment") && running.loaded.warnings().len() == 1);
    }

    fn each_shape_rests_at_its_height(backend) {
        let cases = [
            (json!({"type": "sphere"}), [2, 2, 2], 1.0),
            (json!({"type": "box"}), [1, -2, 3], 1.0),
            (json!({"type": "capsule"}), [1, 1, 1], 0.5),
            (json!({"type": "cylinder"}), [2, 3, 2], 0.75),
            (json!({"type": "cylinder", "cylinder": {"radiusTop": 0}}), [1, 1, 1], 0.25),
            (json!({"type": "cylinder", "cylinder": {"radiusTop": 0.1}}), [1, 1, 1], 0.25),
            (json!({"type": "capsule", "capsule": {"radiusTop": 0.1, "radiusBottom": 0.4}}), [1, 1, 1], 0.65),
            (json!({"type": "sphere"}), [3, 1, 2], 0.5),
        ];
        let upright = json!({"inertiaDiagonal": [0, 0, 0]});
        let mut nodes: Vec<_> = cases.iter().enumerate().map(|(i, (_, scale, height))| {
            json!({"translation": [4 * i, height + 0.05, 0], "scale": scale, "motion": upright, "collider": shape(i)})
        }).collect();
        nodes.extend([
            json!({"translation": [-4, 0.55, 0], "motion": {}, "collider": {"geometry": {"mesh": 0}}}),
            json!({"translation": [-8, 1.05, 0], "scale": [1, 2, -1], "motion": {}, "collider": {"geometry": {"mesh": 0, "convexHull": true}}}),
            json!({"translation": [-12, 1.55, 0], "motion": {}, "collider": {"geometry": {"node": 11, "convexHull": true}}}),
            json!({"translation": [0, 50, 0], "children": [12]}),
            json!({"translation": [0, -1, 0], "mesh": 0}),
            json!({"collider": shape(cases.len())}),
            json!({"translation": [0, 1, 0], "scale": [0, 0, 0], "collider": shape(1)}),
        ]);
        let shapes: Vec<_> = cases.iter().map(|case| case.0.clone()).chain([json!({"type": "plane"})]).collect();
        let mut file = khr(shapes.into(), json!({}), nodes.into());
        file.cube();
        let mut running = file.start(backend);
        running.run(25);
        for (node, height) in cases.iter().map(|case| case.2).chain([0.5, 1.0, 1.5]).enumerate() {
            assert_near!(running.body(node).position.y, height, 2e-3);
        }
        assert!(running.warns("node 7 is round and unevenly") && running.warns("node 8 is a triangle mesh"));
        assert!(running.loaded.collider(14).is_none() && running.warns("node 14 gets no shape, as its scale is zero"));
    }

    fn a_finite_plane_ends_and_a_double_one_has_two_sides(backend) {
        let shapes = json!([{"type": "plane", "plane": {"sizeX": 4, "sizeZ": 4, "doubleSided": true}}, {"type": "sphere"}]);
        let ball = |x: f32, y: f32| json!({"translation": [x, y, 0], "motion": {"gravityFactor": y.signum()}, "collider": shape(1)});
        let mut running = khr(shapes, json!({}), json!([ball(1.5, 0.6), ball(0.0, -0.6), ball(3.0, 0.6), {"collider": shape(0)}])).start(backend);
        running.run(30);
        for (node, y) in [0.5, -0.5, 0.6 - G / 8.0].into_iter().enumerate() {
            assert_near!(running.body(node).position.y, y, 5e-3);
        }
    }

    fn combine_modes_rank_as_the_format_says(backend) {
        let modes = [json!("average"), json!("minimum"), json!("maximum"), json!("multiply"), Value::Null];
        let (mut materials, mut nodes, mut expected) = (Vec::new(), Vec::new(), Vec::new());
        for (a, b) in [(0, 1), (2, 1), (3, 2), (4, 3), (4, 4), (3, 0)] {
            let (z, first) = (5 * expected.len(), materials.len());
            materials.extend([(0.8, a), (0.5, b)].map(|(value, mode)| {
                json!({"dynamicFriction": value, "restitution": value, "frictionCombine": modes[mode], "restitutionCombine": modes[mode]})
            }));
            let made = |index, material| json!({"geometry": {"shape": index}, "physicsMaterial": material});
            nodes.extend([
                json!({"translation": [0, -0.5, z], "scale": [20, 1, 4], "collider": made(1, first)}),
                json!({"translation": [0, 0.1, z], "scale": [1, 0.2, 1], "motion": {"linearVelocity": [4, 0, 0]}, "collider": made(1, first + 1)}),
                json!({"translation": [-4, 0.7, z], "motion": {"linearVelocity": [0, -2, 0], "gravityFactor": 0}, "collider": made(2, first + 1)}),
            ]);
            expected.push([0.65, 0.5, 0.8, 0.4, 0.65][a.min(b)]);
        }
        let mut running = khr(solids(), json!({"physicsMaterials": materials}), nodes.into()).start(backend);
        running.run(15);
        for (case, value) in expected.into_iter().enumerate() {
            assert_near!(running.body(3 * case + 1).linear_velocity.x, 4.0 - value * G * 15.0 * STEP, 0.02);
            assert_near!(running.body(3 * case + 2).linear_velocity.y, 2.0 * value, 0.02);
        }
    }

    fn a_compound_trigger_is_one_volume(backend) {
        let mut running = khr(solids(), json!({}), json!([
            {"trigger": {"nodes": [1, 2]}, "children": [1, 2, 3]},
            {"trigger": shape(1)},
            {"trigger": shape(1), "translation": [1, 0, 0]},
            {"trigger": shape(1), "translation": [2, 0, 0]},
            {"translation": [-1.5, 0, 0], "motion": {"linearVelocity": [12, 0, 0]}, "collider": shape(2)},
        ])).weightless(backend);
        assert_near!(running.run(30).body(4).linear_velocity.x, 12.0, 1e-6);
        let events = running.loaded.trigger_events(&running.world.take_events());
        let told: Vec<_> = events.iter().map(|event| (event.trigger, event.entered, event.visitor_node)).collect();
        assert_eq!(told, [(0, true), (3, true), (0, false), (3, false)].map(|(trigger, entered)| (trigger, entered, Some(4))));
    }

    fn animations_override_simulation_and_carry_bodies(backend) {
        let mut file = khr(solids(), json!({}), json!([
            {"children": [1]},
            {"collider": shape(1)},
            {"translation": [0, 1, 0], "motion": {}, "collider": shape(1)},
            {"translation": [5, 0, 0], "motion": {}, "collider": shape(1)},
            {"translation": [9, 0, 0], "motion": {"gravityFactor": 0}, "children": [5]},
            {"collider": shape(1)},
        ]));
        for (node, x) in [(0, 0.0), (3, 5.0), (5, 0.0)] {
            file.animate(node, "translation", "LINEAR", &[0.0, 1.0], &[[x, 0.0, 0.0], [x, 1.0, 0.0]]);
        }
        let mut running = file.start(backend);
        running.run(30);
        for (node, y) in [(1, 0.5), (2, 1.5), (3, 0.5), (4, 0.0)] {
            assert_near!(running.body(node).position.y, y, 5e-3);
        }
        let (body, index) = running.loaded.collider(5).unwrap();
        assert_near!(running.world.colliders(body).unwrap()[index].position.y, 0.5, 1e-5);
    }
}

#[test]
fn an_animation_holds_or_repeats_at_any_scale() {
    let mut file = khr(solids(), json!({}), json!([{"collider": shape(1)}]));
    file.animate(0, "translation", "LINEAR", &[0.0, 0.21], &[[0.0; 3], [0.21, 0.0, 0.0]]);
    for (repeat, x) in [(false, 0.21), (true, 0.08)] {
        let model = Model::new(file.open().unwrap(), &Options::default().repeat(repeat)).unwrap();
        let mut running = Running::new(&model.scaled(2.0).unwrap(), &Backend::cpu());
        (0..30).for_each(|_| assert!((-1e-3..2.001).contains(&running.run(1).body(0).linear_velocity.x)));
        assert_near!(running.body(0).position.x, 2.0 * x, 1e-5);
        assert_near!(running.loaded.pose(&running.world).unwrap().worlds()[0].w_axis.x, 2.0 * x, 1e-5);
    }
}

#[test]
fn mass_comes_from_the_colliders_unless_it_is_stated() {
    let shapes =
        json!([{"type": "box"}, {"type": "capsule", "capsule": {"height": 2, "radiusBottom": 1, "radiusTop": 0}}]);
    let running = khr(
        shapes,
        json!({}),
        json!([
            {"motion": {}, "scale": [2, 2, 2], "children": [1, 2], "trigger": shape(0)},
            {"collider": shape(0), "translation": [1, 0, 0]},
            {"collider": shape(0), "translation": [3, 0, 0]},
            {"motion": {"mass": 6, "centerOfMass": [0, -0.25, 0]}, "scale": [2, 2, 2], "collider": shape(0)},
            {"motion": {}, "collider": shape(1)},
        ]),
    )
    .start(&Backend::cpu());
    assert_near!(mass(&running, 0).mass, 16_000.0, 0.1);
    assert_near!(mass(&running, 0).center, Vec3::X * 4.0, 1e-5);
    assert_near!(mass(&running, 3).center, Vec3::Y * -0.5, 1e-6);
    assert_near!(mass(&running, 3).inertia.x_axis.x, 4.0, 1e-5);
    // The volume is a spherical cap 1.5 high, plus a cone of that height with a radius of √0.75.
    assert_near!(mass(&running, 4).mass, 1000.0 * PI * (1.125 + 0.375), 2.0);
    assert_eq!(running.loaded.collider(2), Some((running.loaded.body(0).unwrap(), 2)));
}

#[test]
fn a_kinematic_body_that_would_turn_about_its_centre_gets_a_warning() {
    let spun = |center| json!({"motion": {"isKinematic": true, "angularVelocity": [0, 1, 0], "centerOfMass": center}});
    let running = khr(json!([]), json!({}), json!([spun([0, 1, 0]), spun([1, 0, 0])])).start(&Backend::cpu());
    assert!(running.warns("node 1 is kinematic, so it turns about its origin") && running.loaded.warnings().len() == 1);
}

#[test]
fn random_filters_meet_just_as_the_format_says() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..40 {
        let filters: Vec<_> = (0..12).map(|_| (rng.u8(..32), rng.u8(..32), rng.bool())).collect();
        let names = |bits: u8| (0..5).filter(|bit| bits >> bit & 1 == 1).map(|bit| bit.to_string()).collect::<Vec<_>>();
        let listed = filters.iter().map(|&(own, list, allows)| {
            json!({"collisionSystems": names(own), if allows { "collideWithSystems" } else { "notCollideWithSystems" }: names(list)})
        });
        let nodes = (0..12).map(|i| json!({"motion": {}, "collider": {"geometry": {"shape": 2}, "collisionFilter": i}, "translation": [0.01 * i as f32, 0, 0]}));
        let mut running = khr(solids(), json!({"collisionFilters": listed.collect::<Value>()}), nodes.collect())
            .start(&Backend::cpu());
        let contacts = running.run(1).world.contacts().unwrap();
        let met: Vec<_> = contacts
            .iter()
            .map(|contact| contact.colliders.map(|side| running.loaded.node_of_collider(side).unwrap()))
            .collect();
        let accepts = |a: usize, b: usize| (filters[a].1 & filters[b].0 != 0) == filters[a].2;
        for (a, b) in (0..12).flat_map(|a| (0..a).map(move |b| (a, b))) {
            assert_eq!(met.contains(&[a, b]) || met.contains(&[b, a]), accepts(a, b) && accepts(b, a));
        }
    }
    let own = (0..40).map(|i| json!({"collisionSystems": [i.to_string()], "collideWithSystems": [i.to_string()]}));
    let nodes = (0..40).map(|i| json!({"collider": {"geometry": {"shape": 2}, "collisionFilter": i}}));
    assert_refused(
        khr(solids(), json!({"collisionFilters": own.collect::<Value>()}), nodes.collect()).model(),
        "/extensions",
        "limit of 32",
    );
}

#[test]
fn a_file_without_physics_says_so_or_is_scenery() {
    let mut file = File::new(json!({"nodes": [{"mesh": 0, "translation": [0, 1, 0]}]}));
    file.cube();
    assert_refused(file.model(), "", "--static-meshes");
    for hollow in
        ["/extensions/VRMC_springBone", "/extensions/KHR_physics_rigid_bodies"].map(|at| file.with(at, json!({})))
    {
        assert!(hollow.start(&Backend::cpu()).warns("has no physics"));
        let scenery = Model::new(hollow.open().unwrap(), &Options::default().static_meshes(true)).unwrap();
        assert_eq!((scenery.scene().bodies.len(), scenery.warnings()), (1, &[][..]));
    }
    let mut running = Running::new(
        &Model::new(file.open().unwrap(), &Options::default().static_meshes(true)).unwrap(),
        &Backend::cpu(),
    );
    let ball = running
        .world
        .add_body(tumble3d::BodyDesc::dynamic(crate::support::ball(0.5)).position([0.0, 2.2, 0.0]))
        .unwrap();
    assert_near!(running.run(40).world.body(ball).unwrap().position.y, 2.0, 2e-3);
}

on_both! {
    fn omi_gravity_volumes_pull_as_their_type_says(backend) {
        let ball = json!({"OMI_physics_body": {"motion": {}, "collider": {"shape": 1}}});
        let cases = [
            (json!({"type": "directional", "directional": {"direction": [2, 0, 0]}, "stop": true}), Vec3::Y * 4.0),
            (json!({"type": "directional"}), Vec3::new(4.0, -G, 0.0)),
            (json!({"type": "point", "point": {"unitDistance": 2.5}, "stop": true}), Vec3::new(-0.6, -0.8, 0.0)),
            (json!({"type": "line", "line": {"points": [-9, 0, 0, 9, 0, 0]}, "stop": true}), Vec3::X * -4.0),
            (json!({"type": "shaped", "shaped": {"shape": 2}, "stop": true}), Vec3::Y * -4.0),
            (json!({"type": "torus", "torus": {"radius": 2}}), Vec3::Y * -G),
        ];
        for (mut gravity, expected) in cases {
            gravity["gravity"] = json!(4);
            let file = File::new(json!({
                "extensions": {"OMI_physics_shape": {"shapes": [{"type": "box", "box": {"size": [20, 20, 20]}},
                    {"type": "sphere"}, {"type": "box", "box": {"size": [1, 8, 1]}}]}},
                "nodes": [
                    {"rotation": Quat::from_rotation_z(FRAC_PI_2).to_array(), "children": [1],
                        "extensions": {"OMI_physics_body": {"trigger": {"nodes": [1]}}, "OMI_physics_gravity": gravity}},
                    {"translation": [1, 2, 0], "rotation": Quat::from_rotation_x(1.0).to_array(), "extensions": {"OMI_physics_body": {"trigger": {"shape": 0}}}},
                    {"translation": [3, 4, 0], "extensions": ball},
                ],
            }));
            let mut running = file.start(backend);
            assert_near!(running.run(1).body(2).linear_velocity, expected * STEP, 1e-5);
            assert_eq!(running.warns("is not simulated"), gravity["type"] == "torus");
        }
    }
}

#[test]
fn old_spellings_load_and_old_drafts_are_named() {
    let bare = khr(solids(), json!({}), json!([{"collider": {"shape": 1}}]));
    assert!(bare.start(&Backend::cpu()).loaded.collider(0).is_some());
    let omi = File::new(json!({
        "extensions": {"OMI_physics_gravity": {"gravity": -2, "direction": [0, 0, 3]},
            "OMI_physics_shape": {"shapes": [{"type": "capsule", "capsule": {"radius": 0.25, "height": 2}}, {"type": "blob"}]}},
        "nodes": [{"extensions": {"OMI_physics_body": {"motion": {}, "collider": {"shape": 0, "physicsMaterial": -1}, "trigger": {"shape": 1}}}}],
    }));
    let mut running = omi.start(&Backend::cpu());
    assert_eq!(running.loaded.model().scene().bodies[0].colliders[0].shape, tumble3d::Shape::capsule(0.25, 0.75));
    assert_near!(running.run(30).body(0).linear_velocity, Vec3::NEG_Z, 1e-4);
    assert!(running.warns("node 0 gets no shape, as the shape type \"blob\"") && mass(&running, 0).mass == 1.0);
    for (pointer, name) in [
        ("/extensions/MSFT_rigid_bodies", "MSFT_rigid_bodies"),
        ("/nodes/0/extensions/KHR_rigid_bodies", "KHR_rigid_bodies"),
        ("/extensions/OMI_collider", "OMI_collider"),
        ("/nodes/0/extensions/OMI_physics_body/type", "OMI_physics_body"),
        ("/extensions/OMI_physics_shape/shapes/0/radius", "OMI_physics_shape"),
        ("/nodes/0/extensions/OMI_physics_joint/nodeA", "OMI_physics_joint"),
    ] {
        assert_refused(omi.with(pointer, json!({})).model(), pointer, &format!("old draft of {name}"));
    }
}

#[test]
fn a_dynamic_mesh_at_300_scales_is_decomposed_once() {
    let length = |i: usize| 1.0 + 0.003 * i as f32;
    let nodes =
        (0..300).map(|i| json!({"scale": [length(i), 1, 1], "motion": {}, "collider": {"geometry": {"mesh": 0}}}));
    let (mut file, (points, triangles)) =
        (khr(json!([]), json!({}), nodes.collect()), crate::world::scaling::bracket());
    file.mesh(&points, &triangles);
    let running = file.start(&Backend::cpu());
    // Separate decompositions would differ by far more.
    (0..300).for_each(|i| assert_near!(mass(&running, i).mass / mass(&running, 0).mass, length(i), 1e-4));
}

#[test]
fn a_squashed_copy_of_a_mesh_does_not_change_a_later_one() {
    let [alone, after] = [1.0, 0.01].map(|height| {
        let nodes =
            [height, 1.0].map(|y| json!({"scale": [1, y, 1], "motion": {}, "collider": {"geometry": {"mesh": 0}}}));
        let (mut file, (points, triangles)) =
            (khr(json!([]), json!({}), json!(nodes)), crate::world::scaling::bracket());
        file.mesh(&points, &triangles);
        mass(&file.start(&Backend::cpu()), 1)
    });
    assert_eq!(alone, after);
}

#[test]
fn a_node_keeps_its_collider_while_others_come_and_go() {
    let nodes =
        json!([{"motion": {}, "collider": shape(1), "children": [1]}, {"translation": [2, 0, 0], "trigger": shape(2)}]);
    let Running { mut world, loaded } = khr(solids(), json!({}), nodes).start(&Backend::cpu());
    let (solid, trigger) = (loaded.collider_handle(0).unwrap(), loaded.trigger_handle(1).unwrap());
    let saved = world.colliders(solid.body()).unwrap().to_vec();
    world.set_colliders(solid.body(), saved[..1].to_vec()).and(world.set_colliders(solid.body(), saved)).unwrap();
    world.remove_collider(solid).unwrap();
    assert!(world.collider(trigger).unwrap().sensor);
}

#[test]
fn one_mesh_at_many_scales_is_refused_before_it_is_made() {
    let nodes = (1..2000).map(|i| json!({"scale": [i, 1, 1], "collider": {"geometry": {"mesh": 0}}}));
    let mut file = khr(json!([]), json!({}), nodes.collect());
    file.mesh(&[[0.0; 3]; 10_000], &[[0, 1, 2]]);
    assert_refused(file.model(), "/nodes", "limit");
}
