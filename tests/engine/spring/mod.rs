//! Spring bones, tested through their visible behaviour.

pub mod oracle;
#[cfg(feature = "gpu")]
pub mod renderer;

use crate::support::*;
use std::time::Duration;
use tumble3d::glam::{Quat, Vec3, vec3};
use tumble3d::scenes::Scene;
use tumble3d::spring::{ChainDesc, Collider, RigDesc, RigHandle, Springs, Transform, Tuning, Virtual};
use tumble3d::{Backend, BodyDesc, Error, Watch, World};

/// A chain of joints 0.1 m apart along X from the origin. Each starts a bone, and the last bone has a virtual end.
pub fn rope(joints: usize, tuning: Tuning) -> RigDesc {
    let mut desc = RigDesc::new();
    let nodes = desc.add_nodes(None, (0..joints).map(|i| Vec3::X * if i == 0 { 0.0 } else { 0.1 }));
    let end = if joints == 1 { Virtual::Offset(Vec3::X * 0.1) } else { Virtual::Auto };
    desc.add_chain(ChainDesc::new(nodes).tuning(tuning).end(end));
    desc
}

pub fn droopy() -> Tuning {
    Tuning::vrm(1.0, 0.4, 0.5, Vec3::NEG_Y)
}

pub fn start(backend: &Backend, desc: &RigDesc) -> (Springs, RigHandle) {
    let mut springs = Springs::on(backend);
    let rig = springs.add(desc).unwrap();
    springs.update(Duration::ZERO).unwrap();
    (springs, rig)
}

pub fn steps(springs: &mut Springs, count: u32) {
    (0..count).for_each(|_| springs.step().unwrap());
}

pub fn tails(springs: &Springs, rig: RigHandle) -> Vec<Vec3> {
    springs.transforms(rig).unwrap().iter().map(|node| node.tail).collect()
}

pub fn tip(springs: &Springs, rig: RigHandle) -> Vec3 {
    *tails(springs, rig).last().unwrap()
}

/// The largest distance between corresponding points, or NaN if either list has a NaN.
pub fn furthest(a: &[Vec3], b: &[Vec3]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a.distance(*b).abs()).max_by(f32::total_cmp).unwrap()
}

fn with_colliders(mut desc: RigDesc, colliders: impl IntoIterator<Item = Collider>) -> RigDesc {
    desc.chains[0].groups = vec![desc.add_group(colliders)];
    desc
}

/// The root's pose at a given time.
fn path(time: f32) -> (Vec3, Quat) {
    (vec3(0.0, 0.2 * (3.0 * time).sin(), 0.5 * time * time), Quat::from_rotation_y(1.0 - (2.0 * time).cos()))
}

on_both! {
    fn one_bone_has_the_reference_values(backend) {
        let vrm = [(0.0997459, -0.0071247), (0.09859, -0.0167337), (0.0887201, -0.0461383), (0.0894427, -0.0447214)];
        let unity = [(0.1, -0.0000909), (0.0999998, -0.0002231), (0.0999956, -0.0009414), (0.099995, -0.001)];
        for (tuning, column) in [(droopy(), vrm), (Tuning::default(), unity)] {
            let mut springs = Springs::on(backend);
            let rig = springs.add(&rope(1, tuning)).unwrap();
            assert_eq!(tip(&springs, rig), Vec3::X * 0.1);
            for (more, (x, y)) in [1, 1, 8, 290].into_iter().zip(column) {
                steps(&mut springs, more);
                assert_near!(tip(&springs, rig), vec3(x, y, 0.0), 2e-7);
            }
        }
    }

    fn the_swings_get_fewer_as_drag_rises(backend) {
        let (mut springs, rig) = start(backend, &rope(1, droopy()));
        let counts = [0.02, 0.06, 0.15, 0.3, 0.9].map(|drag| {
            springs.tune(rig, |_, tuning| tuning.drag_force(drag)).unwrap();
            springs.reset(rig).unwrap();
            let mut sides: Vec<_> = (0..200).filter_map(|_| {
                springs.step().unwrap();
                Some(tip(&springs, rig).y + 0.0447214).filter(|off| off.abs() > 5e-4).map(|off| off > 0.0)
            }).collect();
            sides.dedup();
            sides.len() - 1
        });
        assert!(counts.is_sorted_by(|a, b| a > b) && counts[4] == 0, "{counts:?}");
    }

    fn tuning_keeps_the_motion(backend) {
        let (mut springs, rig) = start(backend, &rope(1, droopy()));
        steps(&mut springs, 2);
        springs.set_tuning(rig, 0, Tuning::new(0.0, 0.0, Vec3::ZERO)).unwrap();
        steps(&mut springs, 1);
        let (first, second) = (vec3(0.0997459, -0.0071247, 0.0), vec3(0.09859, -0.0167337, 0.0));
        assert_near!(tip(&springs, rig), (2.0 * second - first).normalize() * 0.1, 1e-6);
    }

    fn each_virtual_node_makes_its_bone_move(backend) {
        let settled = |start_node, end| {
            let mut desc = rope(3, droopy());
            (desc.chains[0].start, desc.chains[0].end) = (start_node, end);
            let (mut springs, rig) = start(backend, &desc);
            steps(&mut springs, 200);
            let nodes = springs.transforms(rig).unwrap().to_vec();
            assert_eq!(springs.all_transforms().unwrap().iter().filter(|slot| slot.flags != 0).count(), 3);
            let poses = [0, 1, 2].map(|node| springs.swung_pose(rig, node).unwrap());
            assert!(poses.iter().map(Transform::matrix).reduce(|a, b| a * b).unwrap().abs_diff_eq(nodes[2].matrix(), 1e-5));
            (nodes, poses)
        };
        let (nodes, poses) = settled(Virtual::None, Virtual::None);
        assert_eq!((nodes[0].position(), poses[2].rotation, nodes[2].swings()), (Vec3::ZERO, Quat::IDENTITY, false));
        for (end, length) in [(Virtual::Auto, 0.1), (Virtual::Length(0.3), 0.3), (Virtual::Offset(Vec3::Z), 1.0)] {
            let (nodes, poses) = settled(Virtual::None, end);
            assert_near!(nodes[2].tail.distance(nodes[2].position()), length, 1e-5);
            assert!(poses[2].rotation.angle_between(Quat::IDENTITY) > 0.1);
        }
        for (start, length) in [(Virtual::Auto, 0.1), (Virtual::Length(0.05), 0.05)] {
            let hung = (vec3(2.0, -1.0, 0.0).normalize() - Vec3::X) * length;
            assert_near!(settled(start, Virtual::None).1[0].translation, hung, 1e-5);
        }
    }

    fn the_frame_rate_makes_no_difference(backend) {
        let mut desc = with_colliders(rope(5, droopy().drag_force(0.2)), [Collider::plane([0.0, -0.4, 0.0], Vec3::Y)]);
        desc.nodes[0].parent = Some(desc.add_node(None, Transform::IDENTITY));
        // The path is linear between sixths of a second, so that every frame rate samples the same motion.
        let samples = |rate: u32| {
            let (mut springs, rig) = start(backend, &desc);
            let mut samples = Vec::new();
            for frame in 1..=2 * rate {
                let sixths = 6.0 * frame as f32 / rate as f32;
                let [from, to] = [0.0, 1.0].map(|next| path((sixths.floor() + next) / 6.0));
                springs.set_root(rig, from.0.lerp(to.0, sixths.fract()), Quat::IDENTITY).unwrap();
                springs.set_pose(rig, 5, Transform::IDENTITY.rotation(from.1.slerp(to.1, sixths.fract()))).unwrap();
                springs.update(Duration::from_secs(1) / rate).unwrap();
                if frame % (rate / 6) == 0 {
                    samples.extend(tails(&springs, rig));
                }
            }
            samples
        };
        let usual = samples(60);
        for rate in [18, 30, 144] {
            assert_near!(furthest(&samples(rate), &usual), 0.0, 1e-4);
        }
        // The bone also moves in the frames between steps.
        let (mut springs, rig) = start(backend, &rope(1, droopy()));
        let heights = [(); 8].map(|()| {
            springs.update(Duration::from_secs(1) / 144).unwrap();
            tip(&springs, rig).y
        });
        assert!(heights[2..].is_sorted_by(|a, b| a > b), "{heights:?}");
        assert_near!(heights[5], 0.5 * (-0.0071247 - 0.0167337), 2e-5);
    }

    fn a_long_frame_takes_four_steps_and_whips_no_hair(backend) {
        let after = |frames: u32| {
            let (mut springs, rig) = start(backend, &rope(4, droopy()));
            springs.set_root(rig, Vec3::Z * frames as f32 / 60.0, Quat::IDENTITY).unwrap();
            springs.update(Duration::from_secs_f32((frames as f32 + 1e-3) / 60.0)).unwrap();
            assert_eq!(springs.stats().steps, 4);
            tip(&springs, rig) - springs.root(rig).unwrap().translation
        };
        assert_near!(after(600), after(4), 1e-4);
    }

    fn a_blend_shows_what_lies_between_two_steps(backend) {
        let (mut springs, rig) = start(backend, &rope(3, droopy()));
        let [before, now] = [0.01, 0.03].map(|z| {
            springs.set_root(rig, Vec3::Z * z, Quat::IDENTITY).unwrap();
            springs.step().unwrap();
            tip(&springs, rig)
        });
        for (blend, tolerance) in [(0.0, 1e-6), (0.5, 1e-3), (1.0, 1e-6)] {
            springs.show(blend).unwrap();
            assert_near!(tip(&springs, rig), before.lerp(now, blend), tolerance);
        }
    }

    fn scaling_and_teleporting_carry_the_whole_motion(backend) {
        let mut desc = rope(5, droopy().radius(0.02));
        let still = desc.add_node(None, Transform::IDENTITY);
        let desc = with_colliders(desc, [Collider::sphere([0.25, -0.2, 0.02], 0.08).on_node(still)]);
        let (far, turn) = (vec3(30.0, -5.0, 8.0), Quat::from_rotation_y(2.0));
        let (mut springs, plain) = start(backend, &desc);
        let [born, grown, moved] = [3.0, 1.0, 1.0].map(|scale| springs.add(&desc.clone().scale(scale)).unwrap());
        springs.update(Duration::ZERO).unwrap();
        for frame in 1..=90 {
            if frame == 20 {
                let root = springs.root(plain).unwrap();
                springs.set_scale(grown, 3.0).unwrap();
                springs.teleport(grown, 3.0 * root.translation, root.rotation).unwrap();
                springs.teleport(moved, far + turn * root.translation, turn * root.rotation).unwrap();
            }
            let ((place, facing), same) = (path(frame as f32 / 100.0), (Vec3::ZERO, Quat::IDENTITY, 1.0));
            let (large, away) = ((Vec3::ZERO, Quat::IDENTITY, 3.0), (far, turn, 1.0));
            let maps = if frame < 20 { [same, large, same, same] } else { [same, large, large, away] };
            let rigs = || [plain, born, grown, moved].into_iter().zip(maps);
            rigs().for_each(|(rig, (to, turn, scale))| springs.set_root(rig, to + turn * place * scale, turn * facing).unwrap());
            springs.update(Duration::from_millis(10)).unwrap();
            for (rig, (to, turn, scale)) in rigs() {
                let expected: Vec<_> = tails(&springs, plain).iter().map(|&tail| to + turn * tail * scale).collect();
                assert_near!(furthest(&tails(&springs, rig), &expected), 0.0, 1e-4);
            }
        }
    }

    fn moving_the_centre_causes_no_sway(backend) {
        let mut desc = rope(4, droopy());
        desc.nodes[0].parent = Some(desc.add_node(None, Transform::IDENTITY));
        let (mut springs, loose) = start(backend, &desc);
        desc.chains[0].center = Some(4);
        let [still, centered] = [(); 2].map(|()| springs.add(&desc).unwrap());
        for step in 1..=40 {
            let (place, facing) = path(step as f32 / 20.0);
            for rig in [loose, centered] {
                springs.set_root(rig, place, Quat::IDENTITY).unwrap();
                springs.set_pose(rig, 4, Transform::IDENTITY.rotation(facing)).unwrap();
            }
            springs.step().unwrap();
            let carried = place + facing * tails(&springs, still)[3];
            assert_near!(tails(&springs, centered)[3], carried, 1e-5);
            assert!(step < 40 || tails(&springs, loose)[3].distance(carried) > 0.05);
        }
    }

    fn a_reset_and_a_first_frame_start_from_rest_wherever_that_is(backend) {
        let (mut springs, old) = start(backend, &rope(3, droopy()));
        steps(&mut springs, 3);
        let early = tails(&springs, old);
        steps(&mut springs, 2);
        springs.reset(old).unwrap();
        let new = springs.add(&rope(3, droopy())).unwrap();
        [old, new].into_iter().for_each(|rig| springs.set_root(rig, Vec3::Z * 9000.0, Quat::IDENTITY).unwrap());
        steps(&mut springs, 3);
        for rig in [old, new] {
            let flat: Vec<_> = tails(&springs, rig).iter().map(|&tail| tail - Vec3::Z * 9000.0).collect();
            assert_near!(furthest(&flat, &early), 0.0, 1e-6);
        }
    }

    fn a_collider_follows_a_rigid_body(backend) {
        let mut world = World::on(backend);
        let lift = add(&mut world, BodyDesc::kinematic(cube()).position([0.0, -1.0, 0.0]).linear_velocity([0.0, 0.5, 0.0]));
        world.watch(Watch::Everything).unwrap();
        let top = Collider::plane([0.0, 0.5, 0.0], Vec3::Y);
        let heavy = rope(1, Tuning::new(0.0, 0.4, [0.0, -0.001, 0.0]).radius(0.0).stiffness_force(0.001));
        let (mut springs, rig) = start(backend, &with_colliders(heavy.clone(), [top.on_body(lift)]));
        let by_hand = springs.add(&with_colliders(heavy, [top])).unwrap();
        for step in 0..62 {
            world.step().and_then(|()| world.wait()).unwrap();
            if step % 2 == 0 { springs.follow(&world) } else { springs.follow_latest(&world.latest().unwrap()) }.unwrap();
            springs.move_collider(by_hand, 0, world.body(lift).unwrap().position, Quat::IDENTITY).unwrap();
            springs.step().unwrap();
        }
        assert_near!(tip(&springs, rig).y, 1.0 / 60.0, 1e-3);
        assert_eq!(tip(&springs, rig), tip(&springs, by_hand));
        world.remove_body(lift).unwrap();
        springs.follow(&world).unwrap();
        steps(&mut springs, 300);
        assert_near!(tip(&springs, rig), vec3(1.0, -1.0, 0.0).normalize() * 0.1, 1e-4);
    }

    fn degenerate_bones_stay_sound(backend) {
        let free = Tuning::new(0.0, 1.0, Vec3::ZERO).radius(0.0);
        let after_a_step = |desc: &RigDesc| {
            let (mut springs, rig) = start(backend, desc);
            springs.step().unwrap();
            assert!(springs.transforms(rig).unwrap().iter().all(|node| node.matrix().is_finite()));
            tip(&springs, rig)
        };
        // The tail is pushed onto the bone's head, right past the head, and out from the centre of a collider.
        assert_near!(after_a_step(&rope(1, free.spring_force([-0.1, 0.0, 0.0]))), Vec3::X * 0.1, 1e-6);
        assert_near!(after_a_step(&rope(1, free.spring_force([-1.0, 0.0, 0.0]))), Vec3::X * -0.1, 1e-6);
        let pushed = after_a_step(&with_colliders(rope(1, free), [Collider::sphere([0.1, 0.0, 0.0], 0.02)]));
        assert_near!(pushed.distance(Vec3::X * 0.1), 0.02, 1e-3);
        let mut short = rope(3, droopy());
        short.nodes[1].pose = Transform::IDENTITY;
        assert!(after_a_step(&short).y < -0.001);
        // A rig that is hidden by a scale of zero comes back.
        short.chains[0].center = Some(0);
        let (mut springs, rig) = start(backend, &short);
        let ends = [1.0, 0.0, 1.0].map(|scale| {
            springs.set_pose(rig, 0, Transform::IDENTITY.scale([scale; 3])).unwrap();
            steps(&mut springs, 100);
            tip(&springs, rig)
        });
        assert_eq!(ends[1], Vec3::ZERO);
        assert_near!(ends[2], ends[0], 1e-5);
    }

    fn the_longest_chain_meets_the_most_colliders(backend) {
        let mut colliders = vec![Collider::sphere([0.0, 50.0, 0.0], 1.0); 255];
        colliders.push(Collider::plane(Vec3::ZERO, Vec3::Y));
        let mut desc = with_colliders(rope(1024, droopy().spring_force(Vec3::ZERO)), colliders);
        desc.chains[0].joints[1023].tuning = droopy().spring_force([0.0, -0.01, 0.01]);
        let (mut springs, rig) = start(backend, &desc);
        springs.step().unwrap();
        let end = tip(&springs, rig);
        assert!((end.x - 102.4).abs() < 0.01 && end.y.abs() < 1e-5 && end.z > 0.005, "{end}");
    }

    fn rigs_come_and_go_without_touching_the_others(backend) {
        let desc = with_colliders(rope(4, droopy()), [Collider::sphere([0.25, -0.2, 0.02], 0.08)]);
        let ((mut springs, gone), (mut alone, only)) = (start(backend, &rope(7, droopy())), start(backend, &desc));
        let (kept, mut rng, mut others) = (springs.add(&desc).unwrap(), fastrand::Rng::with_seed(1), vec![gone]);
        for step in 0..60 {
            if step % 3 == 0 {
                springs.remove(others.swap_remove(rng.usize(..others.len()))).unwrap();
            }
            let other = with_colliders(rope(rng.usize(1..9), droopy()), [Collider::plane(Vec3::ZERO, Vec3::Y)]);
            others.push(springs.add(&other).unwrap());
            [&mut springs, &mut alone].into_iter().for_each(|springs| springs.step().unwrap());
            assert_eq!(springs.transforms(kept), alone.transforms(only));
            assert!(others.iter().all(|&rig| tip(&springs, rig).y.abs() < 1e-5));
        }
        assert_eq!(springs.set_root(gone, Vec3::ZERO, Quat::IDENTITY), Err(Error::StaleRig(gone)));
        let live = springs.all_transforms().unwrap().iter().filter(|slot| slot.swings()).count();
        assert_eq!((springs.stats().bones, springs.rigs().count()), (live, 42));
    }

    fn hair_keeps_its_lengths_and_stays_out_of_the_head(backend) {
        let mut world = World::on(backend);
        let mut play = Scene::named("hair:60").unwrap().scaled(2.0).unwrap().start(&mut world).unwrap();
        let bones = |play: &tumble3d::scenes::Play| play.springs().unwrap().transforms(play.rigs()[0]).unwrap()[1..].to_vec();
        let (rest, mut most_swing) = (bones(&play), 0.0_f32);
        assert_eq!(play.springs().unwrap().stats().bones, 480);
        for _ in 0..150 {
            play.drive(&mut world).unwrap();
            world.step().unwrap();
            let body = world.body(play.bodies()[1]).unwrap();
            for (bone, rest) in bones(&play).iter().zip(&rest) {
                assert_near!(bone.tail.distance(bone.position()), rest.tail.distance(rest.position()), 1e-5);
                let tail = body.rotation.inverse() * (bone.tail - body.position);
                assert!(tail.distance(Vec3::Y * 3.2) > 0.2, "{tail}");
                most_swing = most_swing.max(tail.distance(rest.tail));
            }
        }
        assert!((0.2..1.0).contains(&most_swing), "{most_swing}");
    }

    fn a_scene_goes_on_in_a_copy_of_its_world(backend) {
        let mut world = World::on(backend);
        let mut play = Scene::named("hair:20").unwrap().start(&mut world).unwrap();
        let go = |world: &mut World, play: &mut tumble3d::scenes::Play, steps: u32| {
            (0..steps).for_each(|_| play.drive(world).and_then(|()| world.step()).unwrap());
            assert_eq!(play.springs().unwrap().backend().is_gpu(), world.backend().is_gpu());
            tails(play.springs().unwrap(), play.rigs()[0])
        };
        go(&mut world, &mut play, 50);
        let [same, other] = [backend, &threads(1)].map(|to| go(&mut world.copy_to(to).unwrap(), &mut play.clone(), 5));
        assert_eq!(go(&mut world, &mut play, 5), same);
        assert_near!(furthest(&same, &other), 0.0, 1e-4);
    }
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let [one, two, five] = [1, 2, 5].map(|count| {
        let mut world = World::on(&threads(count));
        let mut play = Scene::named("hair:1203").unwrap().start(&mut world).unwrap();
        assert_eq!(play.springs().unwrap().stats().bones, 8 * 1203);
        (0..60).for_each(|_| play.drive(&mut world).unwrap());
        play.springs().unwrap().state_hash().unwrap()
    });
    assert_eq!([one, one], [two, five]);
}

#[test]
fn bad_input_is_refused_by_name_and_changes_nothing() {
    type Spoil = fn(&mut RigDesc);
    let cases: [(Spoil, &str); 19] = [
        (|d| d.nodes[1].parent = Some(9), "a node's parent is 9 (in node 1), but must be an index under 3"),
        (|d| d.nodes[0].parent = Some(2), "a cycle (in node 0)"),
        (|d| d.nodes[2].pose.translation.x = f32::NAN, "a node's translation"),
        (|d| d.nodes[2].pose.rotation = Quat::from_array([0.0; 4]), "a node's rotation"),
        (|d| d.nodes.iter_mut().for_each(|node| node.pose.scale *= 1e5), "matrix"),
        (|d| *d = rope(1025, droopy()), "a node's depth is 1025"),
        (|d| d.scale = 0.0, "the model scale"),
        (|d| d.chains[0].joints.swap(1, 2), "is 1 (in joint 2 of chain 0), but must be below node 2"),
        (|d| d.chains[0].joints[1].node = 3, "a joint's node is 3"),
        (|d| d.chains[0].joints[1].tuning.drag_force = 1.5, "Drag Force is 1.5 (in joint 1 of chain 0)"),
        (|d| d.chains[0].joints.clear(), "at least 1"),
        (|d| d.chains = vec![ChainDesc::new([0, 2]), ChainDesc::new([1])], "chain 0 has it"),
        (|d| d.chains = vec![ChainDesc::new([0])], "no segment to continue"),
        (|d| d.chains[0].center = Some(3), "a chain's centre"),
        (|d| d.chains[0].groups.push(0), "a chain's group"),
        (|d| d.groups.push(vec![0]), "a group's collider"),
        (|d| d.colliders.push(Collider::sphere(Vec3::ZERO, -1.0)), "a collider's radius is -1.0 (in collider 0)"),
        (|d| d.colliders.push(Collider::plane(Vec3::ZERO, Vec3::ZERO)), "a plane's normal"),
        (|d| *d = with_colliders(d.clone(), [Collider::sphere(Vec3::ZERO, 1.0); 257]), "at most 256"),
    ];
    let (mut springs, rig) = start(&Backend::cpu(), &rope(3, droopy()));
    let mut untouched = springs.clone();
    for (spoil, words) in cases {
        let mut desc = rope(3, droopy());
        spoil(&mut desc);
        let message = springs.add(&desc).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    let refusals = [
        springs.set_root(rig, Vec3::INFINITY, Quat::IDENTITY),
        springs.teleport(rig, Vec3::ZERO, Quat::NAN),
        springs.set_scale(rig, -1.0),
        springs.set_pose(rig, 3, Transform::IDENTITY),
        springs.set_tuning(rig, 0, droopy().stiffness_force(-1.0)),
        springs.tune(rig, |node, tuning| tuning.drag_force(node as f32)),
        springs.move_collider(rig, 0, Vec3::ZERO, Quat::IDENTITY),
        springs.show(1.5),
    ];
    assert!(refusals.iter().all(|refusal| matches!(refusal, Err(Error::Invalid { .. }))), "{refusals:?}");
    [&mut springs, &mut untouched].into_iter().for_each(|springs| steps(springs, 5));
    assert_eq!(springs.all_transforms(), untouched.all_transforms());
}
