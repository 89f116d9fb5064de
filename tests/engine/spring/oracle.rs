//! Spring bones against a plain reference implementation, in `f64` and in world space.

use super::{furthest, start, tails};
use crate::support::*;
use fastrand::Rng;
use tumble3d::glam::{DAffine3, DQuat, DVec3, Quat, Vec3};
use tumble3d::spring::{
    ChainDesc, Collider, ColliderShape, Mount, RigDesc, RigHandle, Springs, Transform, Tuning, Virtual,
};

#[derive(Clone)]
struct Bone {
    chain: usize,
    tuning: Tuning,
    /// The next joint, or else the virtual end in its own frame.
    aim: Result<usize, DVec3>,
    /// The tail's position now and a step ago, in the frame of the chain's centre.
    tails: [DVec3; 2],
    swing: DQuat,
}

/// The reference implementation. Parents must come before their children, and virtual ends must be given as offsets.
pub struct Oracle {
    desc: RigDesc,
    bones: Vec<Option<Bone>>,
    pushes: [u32; 5],
}

impl Oracle {
    pub fn new(desc: &RigDesc) -> Self {
        let mut oracle = Self { desc: desc.clone(), bones: vec![None; desc.nodes.len()], pushes: [0; 5] };
        for (chain, ChainDesc { joints, end, branches, .. }) in desc.chains.iter().enumerate() {
            let mut open: Vec<_> =
                joints.iter().enumerate().map(|(i, j)| (j.node, j.tuning, joints.get(i + 1))).collect();
            while let Some((node, tuning, next)) = open.pop() {
                let children = (0..desc.nodes.len()).filter(|&n| *branches && desc.nodes[n].parent == Some(node));
                open.extend(children.clone().map(|child| (child, tuning, None)));
                let aim = match (next.map(|joint| joint.node).or(children.min()), end) {
                    (Some(next), _) => Ok(next),
                    (None, Virtual::Offset(offset)) => Err(offset.as_dvec3()),
                    _ => continue,
                };
                let tail = oracle.center(chain).inverse().transform_point3(oracle.tail(node, aim, false));
                oracle.bones[node] = Some(Bone { chain, tuning, aim, tails: [tail; 2], swing: DQuat::IDENTITY });
            }
        }
        oracle
    }

    fn frame(&self, node: Option<usize>, swung: bool) -> DAffine3 {
        let matrix = |pose: Transform, swing: DQuat| {
            let rotation = swing * pose.rotation.as_dquat().normalize();
            DAffine3::from_scale_rotation_translation(pose.scale.as_dvec3(), rotation, pose.translation.as_dvec3())
        };
        let RigDesc { position, rotation, scale, nodes, .. } = &self.desc;
        let Some(node) = node else {
            return matrix(Transform::at(*position).rotation(*rotation).scale([*scale; 3]), DQuat::IDENTITY);
        };
        let swing = self.bones[node].as_ref().filter(|_| swung).map_or(DQuat::IDENTITY, |bone| bone.swing);
        self.frame(nodes[node].parent, swung) * matrix(nodes[node].pose, swing)
    }

    fn center(&self, chain: usize) -> DAffine3 {
        self.desc.chains[chain].center.map_or(DAffine3::IDENTITY, |node| self.frame(Some(node), false))
    }

    fn tail(&self, node: usize, aim: Result<usize, DVec3>, swung: bool) -> DVec3 {
        self.frame(Some(aim.unwrap_or(node)), swung).transform_point3(aim.err().unwrap_or_default())
    }

    pub fn tails(&self) -> Vec<Vec3> {
        let aim = |node: usize| self.bones[node].as_ref().map_or(Ok(node), |bone| bone.aim);
        (0..self.bones.len()).map(|node| self.tail(node, aim(node), true).as_vec3()).collect()
    }

    /// Returns the gap, the normal and the collider's kind.
    fn gap(collider: &Collider, frame: DAffine3, scale: f64, x: DVec3, r: f64) -> (f64, DVec3, usize) {
        let point = |p: Vec3| frame.transform_point3(p.as_dvec3());
        let (v, radius, kind) = match collider.shape {
            ColliderShape::Sphere { center, radius, .. } => (x - point(center), radius, 0),
            ColliderShape::Capsule { ends, radius, .. } => {
                let [a, b] = ends.map(point);
                (x - a.lerp(b, ((x - a).dot(b - a) / a.distance_squared(b)).clamp(0.0, 1.0)), radius, 2)
            }
            ColliderShape::Plane { point: p, normal, .. } => {
                let n = (frame.matrix3.inverse().transpose() * normal.as_dvec3()).normalize();
                return ((x - point(p)).dot(n) - r, n, 4);
            }
            _ => unreachable!(),
        };
        let radius = f64::from(radius) * scale;
        if collider.inside {
            (radius - r - v.length(), -v.normalize(), kind + 1)
        } else {
            (v.length() - radius - r, v.normalize(), kind)
        }
    }

    pub fn step(&mut self) {
        let scale = f64::from(self.desc.scale);
        let mount = |collider: &Collider| match collider.mount {
            Mount::Node(node) => (self.frame(Some(node), true), scale),
            _ => (DAffine3::IDENTITY, 1.0),
        };
        let mounts: Vec<_> = self.desc.colliders.iter().map(mount).collect();
        for node in 0..self.bones.len() {
            let Some(mut bone) = self.bones[node].take() else { continue };
            let (center, tuning) = (self.center(bone.chain), bone.tuning);
            let h = self.frame(Some(node), true).translation;
            let rest = self.tail(node, bone.aim, true) - h;
            let fit = |x: DVec3| h + (x - h).normalize() * rest.length();
            let [c, p] = bone.tails.map(|tail| center.transform_point3(tail));
            let delta = rest.normalize() * f64::from(tuning.stiffness_force) + tuning.spring_force.as_dvec3();
            let mut x = fit(c + (c - p) * f64::from(1.0 - tuning.drag_force) + delta * scale);
            for &i in self.desc.chains[bone.chain].groups.iter().flat_map(|&group| &self.desc.groups[group]) {
                let r = f64::from(tuning.radius) * scale;
                let (gap, n, kind) = Self::gap(&self.desc.colliders[i], mounts[i].0, mounts[i].1, x, r);
                if gap < 0.0 {
                    (x, self.pushes[kind]) = (fit(x - gap * n), self.pushes[kind] + 1);
                }
            }
            let into_parent = self.frame(self.desc.nodes[node].parent, true).matrix3.inverse();
            bone.swing =
                DQuat::from_rotation_arc((into_parent * rest).normalize(), (into_parent * (x - h)).normalize());
            bone.tails = [x, c].map(|tail| center.inverse().transform_point3(tail));
            self.bones[node] = Some(bone);
        }
    }
}

fn any_pose(rng: &mut Rng) -> Transform {
    let scale = match rng.u32(..8) {
        0 => Vec3::splat(between(rng, 0.7, 1.3)),
        1 => Vec3::ONE + any_vector(rng, 0.2),
        2 => Vec3::new(-1.0, 1.0, 1.0),
        _ => Vec3::ONE,
    };
    Transform::at(any_rotation(rng) * Vec3::X * between(rng, 0.08, 0.15)).rotation(any_rotation(rng)).scale(scale)
}

/// A random rig under two animated nodes: trees, and chains that skip nodes and hang from each other.
fn any_rig(rng: &mut Rng) -> RigDesc {
    let mut desc = RigDesc::new().scale(between(rng, 0.5, 2.0));
    [None, Some(0)].into_iter().for_each(|parent| _ = desc.add_node(parent, any_pose(rng)));
    let mut hooks = vec![0, 1];
    for _ in 0..rng.usize(3..14) {
        let first = desc.add_node(rng.choice(hooks.clone()), any_pose(rng));
        let is_tree = rng.u32(..4) == 0;
        for last in first..first + rng.usize(1..5) {
            desc.add_node(Some(if is_tree { rng.usize(first..=last) } else { last }), any_pose(rng));
        }
        let joints: Vec<_> = (first..desc.nodes.len()).filter(|&node| node == first || rng.u32(..4) > 0).collect();
        hooks.extend((!is_tree && hooks.len() < 4).then_some(first + 1));
        let mut chain = if is_tree { ChainDesc::tree(first) } else { ChainDesc::new(joints) };
        for joint in &mut chain.joints {
            let tuning = Tuning::new(between(rng, 0.02, 0.06), between(rng, 0.4, 0.9), any_vector(rng, 0.005));
            joint.tuning = tuning.radius(between(rng, 0.0, 0.02));
        }
        chain.end = if rng.bool() { Virtual::None } else { Virtual::Offset(any_pose(rng).translation) };
        chain.center = rng.choice([None, None, Some(0), Some(1), Some(first)]).unwrap();
        desc.add_chain(chain.groups((0..rng.u32(..3)).map(|_| rng.usize(..5))));
    }
    for kind in 0..5 {
        let (a, b) = (any_vector(rng, 0.2), any_vector(rng, 0.2));
        let collider = match kind {
            0 => Collider::sphere(a, 0.07),
            1 => Collider::sphere(0.2 * a, 0.5).inside(),
            2 => Collider::capsule(a, b, 0.04),
            3 => Collider::capsule(a, b, 0.45).inside(),
            _ => Collider::plane(a.normalize() * -0.3, a),
        };
        desc.add_group([if rng.u32(..4) == 0 { collider } else { collider.on_node(rng.usize(..3)) }]);
    }
    desc
}

/// Gives the description's root and some of its nodes their next poses.
fn animate(desc: &mut RigDesc, step: u32) {
    let wave = (step as f32 * 0.2).sin();
    desc.position += Vec3::new(0.004 * wave, 0.0, 0.002);
    desc.rotation = Quat::from_rotation_y(0.2 * wave);
    for node in desc.nodes.iter_mut().skip(1).step_by(3).filter(|_| step % 20 < 15) {
        node.pose.rotation = (Quat::from_rotation_x(0.02 * wave) * node.pose.rotation).normalize();
        node.pose.translation.y += 0.001 * wave;
    }
}

fn pose(springs: &mut Springs, rig: RigHandle, desc: &RigDesc) {
    springs.set_root(rig, desc.position, desc.rotation).unwrap();
    desc.nodes.iter().enumerate().for_each(|(i, node)| springs.set_pose(rig, i, node.pose).unwrap());
}

on_both! {
    fn random_trees_follow_the_rule(backend) {
        let mut pushes = [0; 5];
        for seed in 0..60 {
            let mut oracle = Oracle::new(&any_rig(&mut Rng::with_seed(seed)));
            let (mut springs, rig) = start(backend, &oracle.desc);
            for step in 0..40 {
                animate(&mut oracle.desc, step);
                pose(&mut springs, rig, &oracle.desc);
                springs.step().unwrap();
                oracle.step();
                let apart = furthest(&tails(&springs, rig), &oracle.tails());
                assert!(apart < 1e-4, "{apart} m at step {step} of seed {seed}");
            }
            for (node, transform) in springs.transforms(rig).unwrap().iter().enumerate() {
                assert!(transform.matrix().as_dmat4().abs_diff_eq(oracle.frame(Some(node), true).into(), 2e-3));
            }
            pushes = std::array::from_fn(|kind| pushes[kind] + oracle.pushes[kind]);
        }
        assert!(pushes.iter().all(|&count| count > 100), "{pushes:?}");
    }
}

#[cfg(feature = "gpu")]
#[test]
fn the_gpu_equals_the_cpu_at_uneven_frames() {
    let mut rng = Rng::with_seed(100);
    let mut descs = [(); 8].map(|()| any_rig(&mut rng));
    descs.iter_mut().for_each(|desc| desc.chains[1].start = Virtual::Length(0.1));
    let mut sets = [Springs::on(&gpu()), Springs::on(&threads(2))];
    let [rigs, _] = sets.each_mut().map(|springs| descs.each_ref().map(|desc| springs.add(desc).unwrap()));
    let rigs = rigs.map(|rig| RigHandle::from_bits(rig.to_bits()));
    for frame in 0..60 {
        descs.iter_mut().for_each(|desc| animate(desc, frame));
        let time = std::time::Duration::from_millis(rng.u64(..40));
        for springs in &mut sets {
            rigs.iter().zip(&descs).for_each(|(&rig, desc)| pose(springs, rig, desc));
            springs.update(time).unwrap();
        }
        for rig in rigs {
            assert_near!(furthest(&tails(&sets[0], rig), &tails(&sets[1], rig)), 0.0, 1e-4);
        }
        if frame == 30 {
            sets = [0, 1].map(|i| sets[1 - i].copy_to(sets[i].backend()).unwrap());
        }
    }
}
