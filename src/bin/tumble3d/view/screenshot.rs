//! Runs the viewer offscreen and saves the last frame as a PNG.

use super::Startup;
use super::graphics::Graphics;
use super::renderer::texture;
use super::viewer::Viewer;
use crate::args::View;
use crate::atomic_file::AtomicFile;
use crate::{Outcome, output};
use std::path::Path;

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const USUAL_FRAMES: u64 = 60;

pub fn take(startup: Startup, path: &Path, options: &View) -> Outcome {
    AtomicFile::rehearse(path)?;
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let mut viewer = Viewer::new(Graphics::open(&instance, None)?, FORMAT, startup, options)?;
    let target = texture(&viewer.graphics.device, options.size, FORMAT, 1, wgpu::TextureUsages::COPY_SRC);
    let [width, height] = options.size;
    let screen_rect = Some(egui::Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(width as f32, height as f32)));
    let input = egui::RawInput { screen_rect, ..Default::default() };
    viewer.lay_out(&input)?;

    let frames = options.frames.unwrap_or(USUAL_FRAMES);
    let bar = output::progress(&options.scene, frames);
    for frame in 1..=frames {
        // Only the last frame is drawn.
        viewer.frame(input.clone(), None, Some(&target).filter(|_| frame == frames))?;
        bar.inc(1);
    }
    drop(bar);

    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&read_rgb(&viewer.graphics, target.texture())?)?;
    writer.finish()?;
    output::file(path, bytes)
}

fn read_rgb(graphics: &Graphics, texture: &wgpu::Texture) -> Outcome<Vec<u8>> {
    let row = (4 * texture.width()).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let buffer = graphics.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: u64::from(row) * u64::from(texture.height()),
        usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row), ..Default::default() };
    let mut encoder = graphics.device.create_command_encoder(&Default::default());
    let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
    encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
    // If this fails, so does the read below.
    encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., drop);
    graphics.queue.submit([encoder.finish()]);
    graphics.device.poll(wgpu::PollType::wait_indefinitely())?;
    graphics.check()?;
    let bytes = buffer.get_mapped_range(..)?;
    let pixels = bytes.chunks(row as usize).flat_map(|row| row.chunks(4).take(texture.width() as usize));
    Ok(pixels.flat_map(|pixel| &pixel[..3]).copied().collect())
}
