//! The quality table of `docs/scenes.md`, with sleep off and otherwise the default settings.
//!
//! A limit is about 1.3 times the measured figure, or the largest figure seen with different rounding. None is under
//! 0.01 mm or mm/s, where rounding dominates.

use crate::support::{scene, widest_gap};
use tumble3d::scenes::{Measures, Meter, Scene};
use tumble3d::{Backend, World};

fn measure(backend: &Backend, name: &str, steps: u64) -> Measures {
    let measures = measure_scene(backend, &Scene::named(name).unwrap(), steps);
    println!("{name} on the {backend:?}: {measures:?}");
    measures
}

fn measure_scene(backend: &Backend, scene: &Scene, steps: u64) -> Measures {
    let (mut world, mut meter) = (World::on(backend), Meter::new(scene, steps));
    scene.add_to(&mut world).unwrap();
    world.set_settings(world.settings().sleep(false)).unwrap();
    for _ in 0..steps {
        world.step().unwrap();
        meter.record_world(&world).unwrap();
    }
    meter.measures()
}

/// The limits are in mm and mm/s.
fn stands(backend: &Backend, name: &str, [most_sag, most_drift, most_unrest]: [f32; 3]) {
    let Measures { sag, drift, unrest, .. } = measure(backend, name, 600);
    assert!(sag * 1e3 <= most_sag && drift * 1e3 <= most_drift && unrest * 1e3 <= most_unrest);
}

on_both! {
    fn column_20(backend) { stands(backend, "column:20", [14.3, 0.15, 1.1]) }
    fn column_40(backend) { stands(backend, "column:40", [57.0, 4.6, 3.4]) }
    fn dice_20(backend) { stands(backend, "dice:20", [3.6, 0.15, 1.1]) }
    fn jenga_18(backend) { stands(backend, "jenga:18", [1.3, 0.1, 0.2]) }
    fn wall_20(backend) { stands(backend, "wall:20", [17.1, 1.8, 0.07]) }
    fn wall_50(backend) { stands(backend, "wall:50", [108.0, 12.4, 0.18]) }
    #[ignore = "a minute on a software adapter"]
    fn wall_100(backend) { stands(backend, "wall:100", [436.0, 50.0, 1.15]) }
    fn mass_100(backend) { stands(backend, "mass:100", [7.2, 0.68, 0.01]) }
    fn mass_1000(backend) { stands(backend, "mass:1000", [17.8, 1.2, 0.3]) }
    fn tray_12(backend) { stands(backend, "tray:12", [2.2, 0.017, 0.01]) }

    #[ignore = "half a minute on a software adapter"]
    fn pyramid_15(backend) {
        let measures = measure(backend, "pyramid:15", 600);
        assert!(measures.drift <= 0.114 && measures.unrest <= 0.05e-3);
    }

    #[ignore = "two minutes on a software adapter"]
    fn all_piles_settle(backend) {
        (300..=750).step_by(50).for_each(|cubes| assert!(measure(backend, &format!("pile:{cubes}"), 900).unrest < 0.01));
    }

    fn overlap_3(backend) { assert!(measure(backend, "overlap:3", 600).rebound <= 0.74) }

    fn drop_1(backend) {
        let measures = measure(backend, "drop:1", 600);
        assert!(measures.rebound <= 0.014 && measures.drift <= 0.011e-3);
        assert_near!(measures.sag, 5.0, 0.02e-3);
    }

    fn drop_5(backend) {
        let measures = measure(backend, "drop:5", 600);
        assert!(measures.rebound <= 0.55 && measures.drift <= 0.01e-3);
    }

    fn drop_10(backend) {
        let measures = measure(backend, "drop:10", 600);
        assert!(measures.rebound <= 0.9 && measures.drift <= 0.01e-3);
        assert_near!(measures.sag, 5.0, 4e-3);
    }

    fn a_heavy_cube_that_lands_on_a_light_one_stays_there(backend) {
        for (name, speed, most_sag, most_drift) in [
            ("mass:30", 10.0, 2.3, 48.0),
            ("mass:100", 5.0, 7.2, 6.4),
            ("mass:300", 3.0, 22.0, 46.0),
            ("mass:1000", 1.0, 71.0, 5.0),
        ] {
            let mut scene = Scene::named(name).unwrap();
            scene.bodies[2].linear_velocity.y = -speed;
            let measures = measure_scene(backend, &scene, 200);
            assert!(measures.sag * 1e3 <= most_sag && measures.drift * 1e3 <= most_drift, "{name}: {measures:?}");
        }
    }

    fn a_tall_column_that_lands_gently_keeps_its_height(backend) {
        for (name, speed, most_sag) in [("column:40", 1.0, 0.057), ("column:20", 3.0, 0.0143), ("dice:20", 0.5, 0.0143)] {
            let mut scene = Scene::named(name).unwrap();
            scene.bodies[1..].iter_mut().for_each(|body| body.linear_velocity.y = -speed);
            let measures = measure_scene(backend, &scene, 180);
            assert!(measures.sag <= most_sag, "{name}: {measures:?}");
        }
    }

    fn corner_5(backend) { assert!(measure(backend, "corner:5", 600).rebound <= 0.025) }
    fn graze_30(backend) { assert!(measure(backend, "graze:30", 600).drift <= 0.01e-3) }
    fn bounce_50(backend) { assert_near!(measure(backend, "bounce:50", 600).rebound, 4.9523, 0.0032) }
    fn roll_1(backend) { assert_near!(measure(backend, "roll:1", 600).drift, 10.0, 0.5e-3) }
    fn slope_30(backend) { assert!(measure(backend, "slope:30", 600).drift <= 0.037e-3) }
    fn slope_35(backend) { assert_near!(measure(backend, "slope:35", 600).drift, 32.981, 0.028) }
    fn chain_20(backend) { assert!(measure(backend, "chain:20", 600).gap <= 0.015) }
    fn heavychain_20(backend) { assert!(measure(backend, "heavychain:20", 600).gap <= 0.002) }
    fn chain_100(backend) { assert!(measure(backend, "chain:100", 600).gap <= 0.02) }
}

#[test]
fn ragdolls_200() {
    let mut world = scene(&tumble3d::Backend::cpu(), "ragdolls:200");
    let mut overreach = 0_f32;
    let mut gaps = [(); 300].map(|()| {
        world.step().unwrap();
        for joint in world.joints() {
            let (desc, state) = (world.joint(joint).unwrap(), world.joint_state(joint).unwrap());
            for axis in [tumble3d::JointAxis::AboutX, tumble3d::JointAxis::Cone] {
                let past =
                    |limit: tumble3d::Limit| (state.position(axis) - limit.max).max(limit.min - state.position(axis));
                overreach = overreach.max(desc.limit_of(axis).map_or(0.0, past));
            }
        }
        widest_gap(&world)
    });
    gaps.sort_by(|a, b| b.total_cmp(a));
    // Whether CCD must stop a whirling limb at a stair's edge is a matter of rounding, so the widest gap says little.
    assert!(gaps[0] < 0.1 && gaps[5] < 0.025, "{:?}", &gaps[..6]);
    assert!(overreach < 0.1, "a limit is passed by {overreach} rad");
}
