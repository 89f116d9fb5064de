//! Draws spring bones that have no mesh as ribbons. The shader reads their transforms from the bone buffer.

use super::colors;
use super::renderer::buffer;
use bytemuck::{Pod, Zeroable, cast_slice};
use tumble3d::Result;
use tumble3d::glam::Vec3;
use tumble3d::spring::{RigDesc, RigHandle, Springs};

/// The number of straight segments in one bone's curve.
pub const PIECES: u32 = 3;
/// A strand's width at its root, as a fraction of its length, for a rig with few strands and for one with `MANY`.
const WIDTH: [f32; 2] = [0.05, 0.016];
const MANY: f32 = 300.0;
/// One colour per rig, in sRGB.
const COLORS: [[f32; 3]; 5] =
    [[176., 78., 34.], [226., 184., 104.], [74., 50., 40.], [60., 130., 180.], [200., 84., 130.]];

/// The instance data of one bone.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Ribbon {
    /// The slots of the previous, current and next bone. At a strand's ends, the current slot is repeated.
    slots: [u32; 3],
    /// The positions of the bone's head and tail along the strand, from 0 to 1.
    along: [f32; 2],
    width: f32,
    color: [u8; 4],
}

impl Ribbon {
    pub const ATTRIBUTES: [wgpu::VertexAttribute; 4] =
        wgpu::vertex_attr_array![0 => Uint32x3, 1 => Float32x2, 2 => Float32, 3 => Unorm8x4];
}

pub struct Strands(wgpu::Buffer);

impl Strands {
    /// `None` if there are no bones.
    pub fn new(device: &wgpu::Device, springs: &Springs, rigs: &[(RigHandle, &RigDesc)]) -> Result<Option<Self>> {
        let mut ribbons = Vec::new();
        for (&(rig, desc), color) in rigs.iter().zip(COLORS.into_iter().cycle()) {
            let (first, bones) = (springs.slots(rig)?.start, springs.transforms(rig)?);
            let strands = strands(desc, |node| bones[node].swings());
            let fraction = WIDTH[0] + (WIDTH[1] - WIDTH[0]) * (strands.len() as f32 / MANY).min(1.0);
            for nodes in strands {
                let length: f32 = nodes.iter().map(|&node| bones[node].position().distance(bones[node].tail)).sum();
                let slot = |i: usize| first + nodes[i.min(nodes.len() - 1)] as u32;
                let color = (Vec3::from(color) * (0.8 + 0.3 * colors::random(slot(0)))).extend(255.0);
                ribbons.extend((0..nodes.len()).map(|i| Ribbon {
                    slots: [i.saturating_sub(1), i, i + 1].map(slot),
                    along: [i, i + 1].map(|joint| joint as f32 / nodes.len() as f32),
                    width: fraction * length,
                    color: color.to_array().map(|channel| channel as u8),
                }));
            }
        }
        ribbons.truncate(device.limits().max_buffer_size as usize / size_of::<Ribbon>());
        Ok((!ribbons.is_empty()).then(|| Self(buffer(device, cast_slice(&ribbons), wgpu::BufferUsages::VERTEX))))
    }

    pub fn draw(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_vertex_buffer(0, self.0.slice(..));
        pass.draw(0..2 * (PIECES + 1), 0..(self.0.size() / size_of::<Ribbon>() as u64) as u32);
    }
}

/// Splits a rig into strands, in which each bone is the first child of the previous one.
fn strands(desc: &RigDesc, swings: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
    let (mut next, mut starts) = (vec![None; desc.nodes.len()], Vec::new());
    for node in (0..desc.nodes.len()).filter(|&node| swings(node)) {
        match desc.nodes[node].parent.filter(|&parent| swings(parent) && next[parent].is_none()) {
            Some(parent) => next[parent] = Some(node),
            None => starts.push(node),
        }
    }
    starts.into_iter().map(|start| std::iter::successors(Some(start), |&node| next[node]).collect()).collect()
}
