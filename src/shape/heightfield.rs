//! Terrain as a grid of heights.

use super::kind::HOLE;
use super::quadtree::Quadtree;
use super::surface::Paint;
use crate::geometry::bvh::Probe;
use crate::{Error, Material, Result, limits};
use glam::{IVec2, Vec2, Vec3, Vec3Swizzles};
use std::{fmt, ops::Range, sync::Arc};

/// A grid of heights over X and Z, centred on its collider's origin. Clones share the data.
///
/// Cell `(x, z)` is split along the diagonal from sample `(x + 1, z)` to sample `(x, z + 1)`. The triangle at sample
/// `(x, z)` has index `2 * (z * (samples[0] - 1) + x)`, and the cell's other triangle has the next index.
///
/// A heightfield is one-sided: a body that penetrates it is pushed up, and a body below it is left alone.
///
/// ```
/// # fn main() -> tumble3d::Result<()> {
/// let heights: Vec<f32> = (0..65 * 65).map(|i| ((i % 65) as f32 * 0.2).sin()).collect();
/// let dunes = tumble3d::Heightfield::new([65, 65], [128.0, 128.0], heights)?.with_holes([[10, 12]])?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "super::forms::HeightfieldForm", try_from = "super::forms::HeightfieldForm")
)]
pub struct Heightfield {
    pub(crate) grid: Arc<Grid>,
    pub(crate) paint: Arc<Paint>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Grid {
    /// The number of cells along X and Z.
    pub cells: IVec2,
    pub cell_size: Vec2,
    pub middle: Vec3,
    pub half: Vec3,
    pub heights: Vec<f32>,
    pub(super) quadtree: Quadtree,
}

/// A validated rectangle of new heights.
pub(crate) struct Patch<'a> {
    first: IVec2,
    samples: IVec2,
    heights: &'a [f32],
}

impl Patch<'_> {
    /// The indices of each of its rows among a heightfield's samples.
    pub fn rows(&self, field: &Heightfield) -> impl Iterator<Item = Range<usize>> + use<> {
        let (first, samples, across) = (self.first.as_usizevec2(), self.samples.as_usizevec2(), field.samples()[0]);
        (first.y..first.y + samples.y).map(move |z| z * across + first.x..z * across + first.x + samples.x)
    }
}

fn check_heights(samples: [usize; 2], heights: &[f32]) -> Result<()> {
    let (count, max) = (samples[0] * samples[1], *limits::SIZE.end());
    if heights.len() != count {
        let expected = format!("{count}, for {} x {} samples", samples[0], samples[1]);
        return Err(Error::invalid("the number of heights", heights.len(), expected));
    }
    let Some(bad) = heights.iter().position(|height| !(-max..=max).contains(height)) else { return Ok(()) };
    let value = format!("{:?} (x {}, z {})", heights[bad], bad % samples[0], bad / samples[0]);
    Err(Error::invalid("a height", value, format!("finite, and within ±{max:?}")))
}

impl Heightfield {
    /// `samples` and `size` are along X and then Z. The height of sample `(x, z)` is `heights[z * samples[0] + x]`.
    ///
    /// # Errors
    /// If a height is not finite, or if the counts do not match. For a gap, use [`with_holes`](Self::with_holes).
    pub fn new(samples: [usize; 2], size: impl Into<Vec2>, heights: impl Into<Vec<f32>>) -> Result<Self> {
        let count = samples[0].saturating_mul(samples[1]);
        if samples[0].min(samples[1]) < 2 || count > limits::MAX_SAMPLES {
            let expected = format!("at least 2 each way, and at most {} in all", limits::MAX_SAMPLES);
            return Err(Error::invalid("a heightfield's sample count", format!("{samples:?}"), expected));
        }
        let (size, cells) = (size.into(), IVec2::from(samples.map(|count| count as i32 - 1)));
        let cell_size = size / cells.as_vec2();
        for axis in 0..2 {
            limits::in_range("half a heightfield's size", 0.5 * size[axis], limits::SIZE)?;
            limits::in_range("a heightfield's cell size", cell_size[axis], *limits::SIZE.start()..=size[axis])?;
        }
        let heights: Vec<f32> = heights.into();
        check_heights(samples, &heights)?;
        let (middle, half) = (Vec3::ZERO, 0.5 * Vec3::new(size.x, 0.0, size.y));
        let mut grid = Grid { cells, cell_size, middle, half, heights, quadtree: Quadtree::default() };
        grid.measure_cells(IVec2::ZERO, cells - 1);
        Ok(Self { grid: Arc::new(grid), paint: Arc::default() })
    }

    pub(crate) fn patch<'a>(&self, first: [usize; 2], samples: [usize; 2], heights: &'a [f32]) -> Result<Patch<'a>> {
        let all = self.samples();
        if (0..2).any(|axis| samples[axis] == 0 || first[axis].saturating_add(samples[axis]) > all[axis]) {
            let expected = format!("at least one sample, within the heightfield's {} x {}", all[0], all[1]);
            return Err(Error::invalid("a patch of heights", format!("{samples:?} from {first:?}"), expected));
        }
        let [first, size] = [first, samples].map(|pair| IVec2::from(pair.map(|count| count as i32)));
        check_heights(samples, heights).map(|()| Patch { first, samples: size, heights })
    }

    /// The corners of a box around the triangles that a patch changes, before and after, and around their neighbours.
    pub(crate) fn around(&self, patch: &Patch<'_>) -> [Vec3; 2] {
        let Grid { cell_size, middle, half, .. } = *self.grid;
        let range = [middle.y - half.y, middle.y + half.y];
        let [low, high] = patch.heights.iter().fold(range, |[low, high], &y| [low.min(y), high.max(y)]);
        [(patch.first - 2, low), (patch.first + patch.samples + 1, high)].map(|(sample, y)| {
            let flat = sample.as_vec2() * cell_size - half.xz();
            Vec3::new(flat.x, y, flat.y)
        })
    }

    pub(crate) fn apply(&mut self, patch: &Patch<'_>) {
        let (rows, grid) = (patch.rows(self), Arc::make_mut(&mut self.grid));
        for (row, heights) in rows.zip(patch.heights.chunks(patch.samples.x as usize)) {
            grid.heights[row].copy_from_slice(heights);
        }
        grid.measure_cells((patch.first - 1).max(IVec2::ZERO), (patch.first + patch.samples).min(grid.cells) - 1);
    }

    /// Cuts out these cells, each given as `[x, z]`.
    pub fn with_holes(self, cells: impl IntoIterator<Item = [usize; 2]>) -> Result<Self> {
        let mut paint = Paint::clone(&self.paint);
        paint.marks.resize(self.triangle_count(), 0);
        let [across, along] = self.samples().map(|samples| samples - 1);
        for [x, z] in cells {
            if x >= across || z >= along {
                let expected = format!("one of the {across} x {along} cells");
                return Err(Error::invalid("a hole", format!("{:?}", [x, z]), expected));
            }
            paint.marks[2 * (z * across + x)..][..2].fill(HOLE as u8);
        }
        Ok(Self { paint: Arc::new(paint), ..self })
    }

    /// Overrides the collider's material: triangle `i` gets `materials[choices[i]]`. At most 254 materials.
    pub fn with_materials(self, materials: &[Material], choices: &[u8]) -> Result<Self> {
        Ok(Self { paint: Arc::new(self.paint.with(self.triangle_count(), materials, choices)?), ..self })
    }

    /// The number of samples along X and Z.
    pub fn samples(&self) -> [usize; 2] {
        self.grid.cells.to_array().map(|cells| cells as usize + 1)
    }

    /// The size along X and Z, m.
    pub fn size(&self) -> Vec2 {
        2.0 * self.grid.half.xz()
    }

    /// The heights as they were given, m.
    pub fn heights(&self) -> &[f32] {
        &self.grid.heights
    }

    /// The number of triangles: two per cell, holes included.
    pub fn triangle_count(&self) -> usize {
        2 * self.grid.cells.element_product() as usize
    }

    /// A triangle's corners, anticlockwise from above. `None` for a hole or an index out of range.
    pub fn triangle(&self, number: usize) -> Option<[Vec3; 3]> {
        let exists = number < self.triangle_count() && self.paint.mark(number as u32) != HOLE;
        exists.then(|| self.samples_of(number as u32).map(|sample| self.point(sample).with_y(self.height(sample))))
    }

    #[inline]
    fn height(&self, sample: IVec2) -> f32 {
        self.grid.heights[(sample.y * (self.grid.cells.x + 1) + sample.x) as usize]
    }

    #[inline]
    fn point(&self, sample: IVec2) -> Vec3 {
        let Grid { cells, cell_size, middle, .. } = &*self.grid;
        let flat = (sample.as_vec2() - 0.5 * cells.as_vec2()) * *cell_size;
        Vec3::new(flat.x, self.height(sample) - middle.y, flat.y)
    }

    /// A triangle's cell, and which of the cell's two it is. The second is the first, rotated by 180 degrees.
    #[inline]
    fn cell_of(&self, part: u32) -> (IVec2, i32) {
        let (cell, across) = (part as i32 / 2, self.grid.cells.x);
        (IVec2::new(cell % across, cell / across), part as i32 % 2)
    }

    fn part_at(&self, cell: IVec2, second: i32) -> u32 {
        (2 * (cell.y * self.grid.cells.x + cell.x) + second) as u32
    }

    #[inline]
    fn sample_of(cell: IVec2, second: i32, corner: usize) -> IVec2 {
        cell + second + [IVec2::ZERO, IVec2::Y, IVec2::X][corner] * (1 - 2 * second)
    }

    #[inline]
    fn samples_of(&self, part: u32) -> [IVec2; 3] {
        let (cell, second) = self.cell_of(part);
        [Self::sample_of(cell, second, 0), Self::sample_of(cell, second, 1), Self::sample_of(cell, second, 2)]
    }

    #[inline]
    pub(super) fn corners(&self, part: u32) -> [Vec3; 3] {
        let [a, b, c] = self.samples_of(part);
        [self.point(a), self.point(b), self.point(c)]
    }

    pub(super) fn beyond(&self, part: u32, edge: usize) -> Option<Vec3> {
        let (cell, second) = self.cell_of(part);
        let next = cell + [IVec2::NEG_X, IVec2::ZERO, IVec2::NEG_Y][edge] * (1 - 2 * second);
        let inside = (next.cmpge(IVec2::ZERO) & next.cmplt(self.grid.cells)).all();
        let exists = inside && self.paint.mark(self.part_at(next, 1 - second)) != HOLE;
        exists.then(|| self.point(Self::sample_of(next, 1 - second, (edge + 2) % 3)))
    }

    pub(super) fn probe(&self, probe: &impl Probe, limit: &mut f32, found: &mut impl FnMut(u32, &mut f32)) {
        self.grid.probe(probe, limit, &mut |cell, limit| {
            let parts = [0, 1].map(|second| self.part_at(cell, second));
            parts.into_iter().filter(|&part| self.paint.mark(part) != HOLE).for_each(|part| found(part, limit));
        });
    }

    pub(super) fn search(&self, low: Vec3, high: Vec3, found: &mut impl FnMut(u32)) {
        let Grid { cells, cell_size, half, .. } = &*self.grid;
        // Casts replace `floor`, which is a library call on the oldest instruction set. They agree inside the grid.
        let cell = |point: Vec3| (point + *half).xz() / *cell_size;
        if cell(high).min_element() < 0.0 {
            return;
        }
        let (first, last) = (cell(low).as_ivec2().max(IVec2::ZERO), cell(high).as_ivec2().min(*cells - 1));
        let height = |x: i32, z: i32| self.height(IVec2::new(x, z)) - self.grid.middle.y;
        for z in first.y..last.y + 1 {
            for x in first.x..last.x + 1 {
                let (right, ahead) = (height(x + 1, z), height(x, z + 1));
                for second in 0..2 {
                    let (own, part) = (height(x + second, z + second), self.part_at(IVec2::new(x, z), second));
                    let reaches = (own >= low.y) | (right >= low.y) | (ahead >= low.y);
                    let dips = (own <= high.y) | (right <= high.y) | (ahead <= high.y);
                    if reaches & dips && self.paint.mark(part) != HOLE {
                        found(part);
                    }
                }
            }
        }
    }
}

impl PartialEq for Heightfield {
    fn eq(&self, other: &Self) -> bool {
        (Arc::ptr_eq(&self.grid, &other.grid) || self.grid == other.grid)
            && (Arc::ptr_eq(&self.paint, &other.paint) || self.paint == other.paint)
    }
}

impl fmt::Debug for Heightfield {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (samples, size) = (self.samples(), self.size());
        f.debug_struct("Heightfield").field("samples", &samples).field("size", &size).finish_non_exhaustive()
    }
}
