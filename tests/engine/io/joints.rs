//! What each limit and drive of a KHR joint does over time.

use super::support::{File, khr, shape};
use crate::support::{G, STEP};
use serde_json::{Value, json};
use tumble3d::glam::{Quat, Vec3};

/// A file with one body of 2 kg and 1 kg·m² per joint, joined to the world at the origin. Case `i` has body `2 * i`.
fn held(cases: impl IntoIterator<Item = (Value, Value)>) -> File {
    let (mut joints, mut nodes) = (Vec::new(), Vec::new());
    for (joint, mut motion) in cases {
        (motion["mass"], motion["inertiaDiagonal"]) = (json!(2), json!([1, 1, 1]));
        nodes.extend([
            json!({"motion": motion}),
            json!({"joint": {"joint": joints.len(), "connectedNode": nodes.len()}}),
        ]);
        joints.push(joint);
    }
    khr(json!([]), json!({"physicsJoints": joints}), nodes.into())
}

fn twist(rotation: Quat, axis: usize) -> f32 {
    2.0 * (rotation.xyz()[axis] / rotation.w).atan()
}

on_both! {
    fn linear_limits_are_signed_radial_or_soft(backend) {
        let limits = [
            json!([{"linearAxes": [1], "min": -0.2, "max": 5}]),
            json!([{"linearAxes": [2, 1], "max": 0.3}]),
            json!([{"linearAxes": [0, 1, 2], "min": 0, "max": 0, "stiffness": 800, "damping": 80}]),
            json!([{"linearAxes": [1], "min": 0.1, "max": 0.1}]),
            json!([{"linearAxes": [1], "min": -0.4}, {"linearAxes": [1], "min": -0.1}]),
        ];
        let mut running = held(limits.map(|limits| (json!({"limits": limits}), json!({"linearVelocity": [1, 0, 0]})))).start(backend);
        running.run(45);
        for (case, (x, y)) in [(0.75, -0.2), (0.75, -0.3), (0.0, -2.0 * G / 800.0), (0.75, 0.1), (0.75, -0.1)].into_iter().enumerate() {
            assert_near!(running.body(2 * case).position, Vec3::new(x, y, 0.0), 2e-3);
        }
    }

    fn angular_limits_hold_about_every_axis(backend) {
        let cases = (0..3).flat_map(|axis| {
            let (others, spin) = ([(axis + 1) % 3, (axis + 2) % 3], |way: Vec3| json!({"angularVelocity": way.to_array()}));
            let [own, next, last] = [axis, others[0], others[1]].map(|axis| Vec3::AXES[axis]);
            let range = json!({"angularAxes": [axis], "min": -0.2, "max": 0.6});
            [
                (json!({"limits": [{"angularAxes": others, "max": 0}, range]}), spin(next - own)),
                (json!({"limits": [{"angularAxes": others, "max": 0.3}]}), spin(next + last)),
                (json!({"limits": [{"angularAxes": others, "max": 0.3}]}), spin(2.0 * own)),
                (json!({"limits": [{"angularAxes": [0, 1, 2], "max": 0.4}]}), spin(2.0 * own)),
                (json!({"limits": [{"angularAxes": [others[0]], "min": -1, "max": 1}, range]}), spin(2.0 * own)),
            ]
        });
        let mut running = held(cases).weightless(backend);
        running.run(30);
        for axis in 0..3 {
            let [hinge, cone, spinning, whole, paired] = [0, 1, 2, 3, 4].map(|case| running.body(10 * axis + 2 * case).rotation);
            let own = Vec3::AXES[axis];
            assert_near!(hinge, Quat::from_axis_angle(own, -0.2), 0.01);
            assert_near!((cone * own).angle_between(own), 0.3, 0.01);
            assert_near!(twist(spinning, axis), 1.0, 0.01);
            assert_near!(twist(whole, axis), 0.4, 0.01);
            assert_near!(twist(paired, axis), 0.6, 0.01);
        }
    }

    fn a_steered_wheel_goes_round(backend) {
        let cases = (0..6).map(|case| {
            let [axle, steer, lean] = [0, 1, 2].map(|i| (case + i) % 3);
            let mut joint = json!({"limits": [{"angularAxes": [lean], "min": 0, "max": 0}]});
            let drive = |axis: usize, mut drive: Value| {
                (drive["type"], drive["mode"], drive["axis"]) = ("angular".into(), "force".into(), axis.into());
                drive
            };
            if case < 3 {
                joint["limits"].as_array_mut().unwrap().push(json!({"angularAxes": [steer], "min": -0.1, "max": 0.4}));
            } else {
                let servo = json!({"positionTarget": 0.4, "stiffness": 400, "damping": 40});
                joint["drives"] = json!([drive(steer, servo), drive(axle, json!({"velocityTarget": 10, "damping": 10}))]);
            }
            (joint, json!({"angularVelocity": (10.0 * Vec3::AXES[axle] + Vec3::AXES[steer]).to_array()}))
        });
        let mut running = held(cases).weightless(backend);
        assert!(!running.run(90).warns("tumble"));
        for case in 0..6 {
            let (wheel, [axle, steer]) = (running.body(2 * case), [0, 1].map(|i| Vec3::AXES[(case + i) % 3]));
            let steered = Quat::from_axis_angle(steer, 0.4) * axle;
            assert_near!(wheel.rotation * axle, steered, 0.01);
            assert_near!(wheel.angular_velocity, 10.0 * steered, 0.1);
        }
    }

    fn separate_angles_hold_as_the_format_measures_them(backend) {
        // A long arm falls into a corner of its limits: with no twist, with some, and mirrored.
        let joints = [0.0, 0.3].map(|twist| json!({"limits": [{"linearAxes": [0, 1, 2], "max": 0},
            {"angularAxes": [1], "min": -twist, "max": twist}, {"angularAxes": [0], "min": -0.1, "max": 0.4}, {"angularAxes": [2], "min": -0.5, "max": 0.2}]}));
        let cases = [(0, 1), (1, 1), (0, -1)];
        let nodes = cases.iter().enumerate().flat_map(|(case, (joint, side))| [
            json!({"scale": [side, 1, 1], "motion": {"mass": 2, "inertiaDiagonal": [0.05, 0.05, 0.05], "centerOfMass": [0.4, 0, 0.4]}}),
            json!({"scale": [side, 1, 1], "joint": {"joint": joint, "connectedNode": 2 * case}}),
        ]);
        let mut running = khr(json!([]), json!({"physicsJoints": joints}), nodes.collect()).start(backend);
        for _ in 0..120 {
            running.run(1);
            (0..3).for_each(|case| assert_near!(running.body(2 * case).position, Vec3::ZERO, 1e-3));
        }
        for (case, (joint, side)) in cases.into_iter().enumerate() {
            let arm = running.body(2 * case).rotation;
            assert_near!(Vec3::new(twist(arm, 0), 0.0, twist(arm, 2)), Vec3::new(0.4, 0.0, -0.5 * side as f32), 5e-3);
            assert!(twist(arm, 1).abs() < 0.3 * joint as f32 + 5e-3);
            assert_eq!(running.loaded.joints(2 * case + 1).len(), 1 + 2 * joint);
        }
    }

    fn drives_follow_their_law(backend) {
        let drive = |kind: &str, mode: &str, axis: usize, mut drive: Value| {
            (drive["type"], drive["mode"], drive["axis"]) = (kind.into(), mode.into(), axis.into());
            (json!({"drives": [drive]}), json!({}))
        };
        let mut running = held([
            drive("linear", "force", 0, json!({"velocityTarget": 1, "damping": 4, "stiffness": 100})),
            drive("linear", "acceleration", 1, json!({"velocityTarget": 1, "damping": 4})),
            drive("linear", "force", 2, json!({"positionTarget": 1, "stiffness": 8})),
            drive("linear", "force", 0, json!({"velocityTarget": -100, "damping": 1000, "maxForce": 6})),
            drive("angular", "force", 1, json!({"velocityTarget": 12, "damping": 1000})),
            drive("angular", "force", 2, json!({"positionTarget": -0.5, "stiffness": 9})),
        ]).weightless(backend);
        let time = 30.0 * STEP;
        running.run(30);
        assert_near!(running.body(0).linear_velocity.x, 1.0 - (-2.0 * time).exp(), 5e-3);
        assert_near!(running.body(2).linear_velocity.y, 1.0 - (-4.0 * time).exp(), 5e-3);
        assert_near!(running.body(4).position.z, 1.0 - (2.0 * time).cos(), 5e-3);
        assert_near!(running.body(6).linear_velocity.x, -3.0 * time, 5e-3);
        assert_near!(running.body(8).angular_velocity, 12.0 * Vec3::Y, 0.01);
        assert_near!(twist(running.body(10).rotation, 2), -0.5 * (1.0 - (3.0 * time).cos()), 5e-3);
        assert!(running.warns("node 9 can tumble") && !running.warns("node 11 can tumble") && !running.warns("node 1 can tumble"));
    }

    fn frames_may_be_scaled_mirrored_or_on_the_world(backend) {
        let joints = json!([{"limits": [{"linearAxes": [0], "min": -0.1, "max": 0.3}]}, {"limits": [{"linearAxes": [0, 1, 2], "max": 0}]}]);
        let mut running = khr(json!([]), json!({"physicsJoints": joints}), json!([
            {"scale": [-1, 1, 1], "children": [1, 2]},
            {"joint": {"joint": 0, "connectedNode": 2}},
            {"motion": {"linearVelocity": [2, 0, 0], "gravityFactor": 0}},
            {"motion": {}, "scale": [2, 2, 2], "children": [4]},
            {"translation": [0, 1, 0], "joint": {"joint": 1, "connectedNode": 5}},
            {"translation": [0, 2, 0]},
        ])).start(backend);
        running.run(20);
        assert_near!(running.body(2).position.x, -0.3, 2e-3);
        assert_near!(running.body(3).position, Vec3::ZERO, 2e-3);
        assert_eq!(running.loaded.node_of_joint(running.loaded.joints(4)[0]), Some(4));
    }

    fn joined_bodies_collide_only_if_asked(backend) {
        for (collide, y) in [(true, 1.0), (false, 1.0 - G / 18.0)] {
            let mut running = khr(json!([{"type": "box"}]), json!({"physicsJoints": [{}]}), json!([
                {"collider": shape(0), "joint": {"joint": 0, "connectedNode": 1, "enableCollision": collide}},
                {"collider": shape(0), "motion": {}, "translation": [0, 1, 0]},
            ])).start(backend);
            assert_near!(running.run(20).body(1).position.y, y, 5e-3);
        }
    }
}
