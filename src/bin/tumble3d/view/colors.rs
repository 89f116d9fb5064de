//! Body colours. The viewer stores each body's colour in its user data, which the shader reads from the instance.

use tumble3d::glam::Vec3;
use tumble3d::scenes::Scene;
use tumble3d::{BodyDesc, BodyKind, Shape};

/// The gradient from the bottom of a scene to its top, in sRGB.
const PALETTE: [[f32; 3]; 6] =
    [[38., 98., 156.], [34., 150., 160.], [112., 190., 140.], [245., 200., 90.], [245., 140., 66.], [226., 72., 74.]];

pub const STEEL: u64 = pack([52, 56, 66], 255);
pub const PLAYER: u64 = pack([236, 64, 200], 255);
pub const STONE: u64 = pack([176, 176, 174], 255);
const CLAY: u64 = pack([190, 166, 144], 255);
const GRASS: u64 = pack([150, 164, 132], 255);
/// A see-through wall: the shader draws only the outline of a colour that is not opaque, with no shadow.
pub const CAGE: u64 = pack([96, 112, 134], 0);

const MANNEQUIN: u64 = pack([70, 104, 120], 255);
/// Flag: the body is drawn without stripes.
pub const PLAIN: u64 = 1 << 33;
/// Flag: a file's mesh is drawn instead of the body's colliders.
pub const DRESSED: u64 = 1 << 32;

const fn pack([red, green, blue]: [u8; 3], alpha: u8) -> u64 {
    u32::from_le_bytes([red, green, blue, alpha]) as u64
}

/// Hashes a seed to a pseudo-random number from 0 to 1.
pub fn random(seed: u32) -> f32 {
    let mixed = (seed ^ 0x5bd1_e995).wrapping_mul(0x9e37_79b1);
    ((mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca77) >> 8) as f32 / (1 << 24) as f32
}

/// Samples the palette at `t`, from 0 to 1, with jitter so that neighbours can be told apart.
pub fn color(t: f32, seed: u32) -> u64 {
    let t = (t + 0.12 * (random(seed) - 0.5)).clamp(0.0, 0.999) * (PALETTE.len() - 1) as f32;
    let color = Vec3::from(PALETTE[t as usize]).lerp(PALETTE[t as usize + 1].into(), t.fract());
    pack((color * (0.9 + 0.1 * random(!seed))).to_array().map(|channel| channel as u8), 255)
}

/// Whether a body is a static wall that would hide the bodies behind it.
pub fn is_cage(body: &BodyDesc) -> bool {
    let is_wall =
        |shape: &Shape| matches!(shape, Shape::Cuboid { half_extents: half } if half.y > 2.0 * half.x.min(half.z));
    body.kind == BodyKind::Static && body.colliders.iter().all(|collider| is_wall(&collider.shape))
}

fn scenery(body: &BodyDesc) -> u64 {
    match body.colliders.first().map(|collider| &collider.shape) {
        Some(Shape::Heightfield(_)) => GRASS,
        Some(Shape::Mesh(_)) => CLAY,
        _ if is_cage(body) => CAGE,
        _ => STONE,
    }
}

/// Colours a scene's bodies by the height at which each starts, and its characters at random.
pub fn painted(scene: &Scene) -> Scene {
    let mut painted = scene.clone();
    painted.bodies = by_height(&scene.bodies).collect();
    (0..).zip(&mut painted.characters).for_each(|(i, character)| character.user_data = color(random(i), i));
    for dancer in scene.rigs.iter().filter_map(|rig| rig.dancer) {
        painted.bodies[dancer].user_data = MANNEQUIN | PLAIN;
    }
    painted
}

pub fn by_height(bodies: &[BodyDesc]) -> impl Iterator<Item = BodyDesc> {
    let heights = bodies.iter().filter(|body| body.kind != BodyKind::Static).map(|body| body.position.y);
    let (low, high) = heights.fold((f32::MAX, f32::MIN), |(low, high), y| (low.min(y), high.max(y)));
    (0..).zip(bodies).map(move |(i, body)| {
        let t = if high > low { (body.position.y - low) / (high - low) } else { 0.9 };
        body.clone().user_data(if body.kind == BodyKind::Static { scenery(body) } else { color(t, i) })
    })
}
