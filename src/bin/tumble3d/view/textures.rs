//! Decodes a file's images within size limits, and uploads them with mipmaps.

use crate::Outcome;
use std::io::Cursor;
use wgpu::util::DeviceExt;
use zune_jpeg::zune_core::{colorspace::ColorSpace, options::DecoderOptions};

/// Limits on an image's side, and on a file's total texels. That many texels take 1.3 GiB on the device.
const MAX_SIDE: u32 = 8192;
const MAX_TEXELS: u64 = 1 << 28;

/// Texels in sRGB with alpha, row by row.
struct Image {
    size: [u32; 2],
    texels: Vec<[u8; 4]>,
}

pub struct Textures<'a> {
    device: &'a wgpu::Device,
    queue: &'a wgpu::Queue,
    texels: u64,
}

impl<'a> Textures<'a> {
    pub fn new(device: &'a wgpu::Device, queue: &'a wgpu::Queue) -> Self {
        Self { device, queue, texels: 0 }
    }

    pub fn white(&self) -> wgpu::TextureView {
        self.upload(Image { size: [1, 1], texels: vec![[255; 4]] })
    }

    pub fn decode(&mut self, bytes: &[u8]) -> Outcome<wgpu::TextureView> {
        let image = match bytes {
            [0x89, b'P', b'N', b'G', ..] => self.png(bytes)?,
            [0xff, 0xd8, ..] => self.jpeg(bytes)?,
            _ => return Err("it is neither PNG nor JPEG".into()),
        };
        Ok(self.upload(image))
    }

    /// Checks an image's size against the limits. Call before allocating its texels.
    fn check_size(&mut self, [width, height]: [u32; 2]) -> Outcome<[u32; 2]> {
        let max = MAX_SIDE.min(self.device.limits().max_texture_dimension_2d);
        if width.max(height) > max || width.min(height) == 0 {
            return Err(format!("it is {width}x{height}, and a side may be from 1 to {max}").into());
        }
        let texels = self.texels + u64::from(width * height);
        if texels > MAX_TEXELS {
            return Err(format!("a file's images may have {MAX_TEXELS} pixels in all").into());
        }
        self.texels = texels;
        Ok([width, height])
    }

    fn png(&mut self, bytes: &[u8]) -> Outcome<Image> {
        let mut decoder = png::Decoder::new(Cursor::new(bytes));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let size = self.check_size(decoder.read_header_info()?.size().into())?;
        let mut reader = decoder.read_info()?;
        let mut samples = vec![0; reader.output_buffer_size().unwrap_or(0)];
        let channels = reader.next_frame(&mut samples)?.color_type.samples();
        Image::new(size, &samples, channels)
    }

    fn jpeg(&mut self, bytes: &[u8]) -> Outcome<Image> {
        let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
        let options = options.jpeg_set_out_colorspace(ColorSpace::RGB);
        let mut decoder = zune_jpeg::JpegDecoder::new_with_options(Cursor::new(bytes), options);
        decoder.decode_headers()?;
        let size = self.check_size(decoder.info().map_or([0; 2], |info| [info.width, info.height].map(u32::from)))?;
        let samples = decoder.decode()?;
        Image::new(size, &samples, samples.len() / (size[0] * size[1]) as usize)
    }

    fn upload(&self, image: Image) -> wgpu::TextureView {
        let [width, height] = image.size;
        let levels = std::iter::successors(Some(image), Image::halved);
        let texels = levels.map(|level| level.texels).collect::<Vec<_>>().concat();
        let descriptor = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: width.max(height).ilog2() + 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8UnormSrgb,
            usage: wgpu::TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
        };
        let texture =
            self.device.create_texture_with_data(self.queue, &descriptor, Default::default(), texels.as_flattened());
        texture.create_view(&Default::default())
    }
}

impl Image {
    fn new(size: [u32; 2], samples: &[u8], channels: usize) -> Outcome<Self> {
        if !(1..=4).contains(&channels) || samples.len() != channels * (size[0] * size[1]) as usize {
            return Err("its pixels do not match its size".into());
        }
        let texel = |pixel: &[u8]| match *pixel {
            [grey, alpha] => [grey, grey, grey, alpha],
            [red, green, blue] => [red, green, blue, 255],
            [red, green, blue, alpha] => [red, green, blue, alpha],
            _ => [pixel[0], pixel[0], pixel[0], 255],
        };
        Ok(Self { size, texels: samples.chunks(channels).map(texel).collect() })
    }

    fn halved(&self) -> Option<Self> {
        let ([width, height], size) = (self.size, self.size.map(|side| (side / 2).max(1)));
        let at = |x: u32, y: u32| self.texels[(y.min(height - 1) * width + x.min(width - 1)) as usize];
        let mean = |index: u32| {
            let (x, y) = (2 * (index % size[0]), 2 * (index / size[0]));
            let four = [at(x, y), at(x + 1, y), at(x, y + 1), at(x + 1, y + 1)];
            [0, 1, 2, 3]
                .map(|channel| ((four.iter().map(|texel| u32::from(texel[channel])).sum::<u32>() + 2) / 4) as u8)
        };
        (size != self.size).then(|| Self { size, texels: (0..size[0] * size[1]).map(mean).collect() })
    }
}
