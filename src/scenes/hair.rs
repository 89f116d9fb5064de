//! Dancing figures with long hair.

use super::random::Random;
use super::{Scene, SceneRig};
use crate::spring::{ChainDesc, Collider, RigDesc, Tuning};
use crate::{BodyDesc, ColliderDesc, Shape};
use glam::{Quat, Vec3, vec3};
use std::f32::consts::{FRAC_PI_2, PI};

const STRANDS_PER_HEAD: u32 = 500;
const BONES: usize = 8;
/// The distance between figures, m.
const SPACING: f32 = 1.1;
/// The ends and radius of the head, shoulder and trunk capsules, m. A figure faces +Z.
const HEAD: (Vec3, Vec3, f32) = (vec3(0.0, 1.6, 0.0), vec3(0.0, 1.6, 0.0), 0.1);
const SHOULDERS: (Vec3, Vec3, f32) = (vec3(-0.15, 1.39, 0.0), vec3(0.15, 1.39, 0.0), 0.06);
const TRUNK: (Vec3, Vec3, f32) = (vec3(0.0, 0.25, 0.0), vec3(0.0, 1.33, 0.0), 0.11);
/// VRM's stiffness force at the scalp and at the tip. `WEIGHT` about matches real gravity.
const STIFFNESS: [f32; 2] = [0.04, 0.002];
const DRAG: f32 = 0.15;
const WEIGHT: Vec3 = vec3(0.0, -0.0027, 0.0);

pub fn hair(strands: u32) -> Scene {
    let (heads, mut random) = (strands.div_ceil(STRANDS_PER_HEAD), Random::default());
    let columns = (heads as f32).sqrt().ceil();
    let reach = 0.5 * SPACING * columns;
    let floor = BodyDesc::fixed(Shape::cuboid(reach, 0.05, reach)).position([0.0, -0.05, 0.0]);
    let mut scene = Scene::of([floor]);
    for head in 0..heads {
        let cell = vec3(head as f32 % columns, 0.0, (head as f32 / columns).floor());
        let position = (cell * SPACING + 0.5 * SPACING - reach).with_y(0.0);
        let desc = wig((strands + head) / heads, &mut random).position(position);
        scene.rigs.push(SceneRig { desc, dancer: Some(scene.bodies.len()) });
        scene.bodies.push(figure().position(position));
    }
    scene
}

fn figure() -> BodyDesc {
    let limb = |(a, b, radius): (Vec3, Vec3, f32)| {
        ColliderDesc::new(Shape::capsule(radius, 0.5 * a.distance(b))).position(a.midpoint(b))
    };
    let ball = |radius: f32, center: Vec3| ColliderDesc::new(Shape::sphere(radius)).position(center);
    BodyDesc::kinematic(ball(HEAD.2, HEAD.0))
        .collider(ball(0.016, HEAD.0 + vec3(0.0, -0.02, HEAD.2)))
        .collider(limb((SHOULDERS.0.with_x(0.0), HEAD.0, 0.04)))
        .collider(limb(SHOULDERS).rotation(Quat::from_rotation_z(FRAC_PI_2)))
        .collider(limb(TRUNK))
}

fn wig(strands: u32, random: &mut Random) -> RigDesc {
    let mut rig = RigDesc::new();
    let body = rig.add_node(None, Default::default());
    let group =
        rig.add_group([HEAD, SHOULDERS, TRUNK].map(|(a, b, radius)| Collider::capsule(a, b, radius).on_node(body)));
    for strand in 0..strands {
        let root = follicle(strand, strands);
        // Hair from the crown lies over that from below.
        let layer = 0.007 + 0.01 * (root.y + 0.5) * random.between(0.6, 1.0);
        let points = combed(root, layer, random.between(0.045, 0.058) + 0.012 * root.y);
        let offsets = std::iter::once(points[0]).chain(points.windows(2).map(|pair| pair[1] - pair[0]));
        let (nodes, drag) = (rig.add_nodes(Some(body), offsets), DRAG * random.between(0.8, 1.2));
        let joints = nodes.zip(0..).map(|(node, bone)| {
            let stiffness = STIFFNESS[0] * (STIFFNESS[1] / STIFFNESS[0]).powf(bone as f32 / (BONES - 1) as f32);
            (node, Tuning::new(stiffness, drag, WEIGHT).radius(layer))
        });
        rig.add_chain(ChainDesc::tuned(joints).groups([group]));
    }
    rig
}

/// The direction of a strand's root from the head's centre. Roots evenly cover a tilted cap from the brow to the nape.
fn follicle(strand: u32, strands: u32) -> Vec3 {
    let height = 1.0 - 0.95 * (strand as f32 + 0.5) / strands as f32;
    let (sin, cos) = (strand as f32 * PI * (3.0 - 5_f32.sqrt())).sin_cos();
    let ring = (1.0 - height * height).sqrt();
    Quat::from_rotation_x(-0.6) * vec3(ring * cos, height, ring * sin)
}

/// A strand's joint positions. It runs away from a centre parting, clear of the face, and then down over the back.
fn combed(root: Vec3, layer: f32, length: f32) -> [Vec3; BONES] {
    let mut points = [HEAD.0 + root * (HEAD.2 + 0.003); BONES];
    for i in 1..BONES {
        let (last, out) = (points[i - 1], (points[i - 1] - HEAD.0).normalize());
        let aside = vec3(root.x.signum(), 0.0, -0.8) * 2.0 * (out.z + 0.35).max(0.0);
        let flow = if out.y > 0.0 { (aside - Vec3::Y).reject_from(out) } else { vec3(0.0, -1.0, -0.1) };
        let mut next = last + flow.normalize() * length;
        if out.y > 0.2 {
            next = HEAD.0 + (next - HEAD.0).normalize() * (HEAD.2 + layer);
        }
        for (a, b, radius) in [HEAD, SHOULDERS, TRUNK] {
            let nearest = next.clamp(a, b);
            next = nearest + (next - nearest).clamp_length_min(radius + layer);
        }
        points[i] = next;
    }
    points
}
