//! A min-max quadtree over a heightfield's cells, so that a query skips whole blocks that lie below or beside it.
//!
//! A block of level `n` is `2^n` cells wide.

use super::heightfield::Grid;
use crate::geometry::bvh::{Boxes, Probe, nearest_first};
use glam::{IVec2, Vec2, Vec4};

/// The first stored level. Smaller blocks are read from the heights, so the tree takes a sixth of the heights' memory.
const FIRST_LEVEL: u32 = 2;
const QUARTERS: [IVec2; 4] = [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE];
/// The height range of a block that lies outside the grid: empty.
const NO_RANGE: [f32; 2] = [f32::MAX, f32::MIN];

/// Each block's minimum and maximum height, in row-major order, for each level from `FIRST_LEVEL` up.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Quadtree(Vec<Vec<[f32; 2]>>);

fn union(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

impl Grid {
    /// The level at which one block holds every cell.
    fn top_level(&self) -> u32 {
        (self.cells.max_element() as u32).next_power_of_two().ilog2().max(1)
    }

    fn blocks(&self, level: u32) -> IVec2 {
        ((self.cells - 1) >> level) + 1
    }

    /// Brings the quadtree and the range of heights up to date with the cells from `first` to `last`.
    pub(super) fn measure_cells(&mut self, first: IVec2, last: IVec2) {
        let merged = |grid: &Self, level: u32, block: IVec2| {
            QUARTERS.map(|step| grid.range(level - 1, 2 * block + step)).into_iter().fold(NO_RANGE, union)
        };
        self.quadtree.0.resize(self.top_level().saturating_sub(FIRST_LEVEL) as usize, Vec::new());
        for (kept, level) in (FIRST_LEVEL..self.top_level()).enumerate() {
            let (count, first, last) = (self.blocks(level), first >> level, last >> level);
            self.quadtree.0[kept].resize(count.element_product() as usize, NO_RANGE);
            for block in (first.y..=last.y).flat_map(|z| (first.x..=last.x).map(move |x| IVec2::new(x, z))) {
                let range = if level == FIRST_LEVEL { self.measure(level, block) } else { merged(self, level, block) };
                self.quadtree.0[kept][(block.y * count.x + block.x) as usize] = range;
            }
        }
        let [low, high] = merged(self, self.top_level(), IVec2::ZERO);
        (self.middle.y, self.half.y) = (f32::midpoint(low, high), 0.5 * (high - low));
    }

    fn measure(&self, level: u32, block: IVec2) -> [f32; 2] {
        let (first, last) = (block << level, ((block + 1) << level).min(self.cells));
        let row = |z: i32| &self.heights[(z * (self.cells.x + 1)) as usize..][first.x as usize..=last.x as usize];
        (first.y..=last.y).flat_map(row).map(|&y| [y; 2]).fold(NO_RANGE, union)
    }

    fn range(&self, level: u32, block: IVec2) -> [f32; 2] {
        let count = self.blocks(level);
        match level.checked_sub(FIRST_LEVEL) {
            _ if block.cmpge(count).any() => NO_RANGE,
            Some(kept) => self.quadtree.0[kept as usize][(block.y * count.x + block.x) as usize],
            None => self.measure(level, block),
        }
    }

    /// Calls `found` with each cell whose box is within `limit` (finite). It may lower the limit.
    pub(super) fn probe(&self, probe: &impl Probe, limit: &mut f32, found: &mut impl FnMut(IVec2, &mut f32)) {
        self.descend(self.top_level(), IVec2::ZERO, probe, limit, found);
    }

    fn descend(
        &self,
        level: u32,
        block: IVec2,
        probe: &impl Probe,
        limit: &mut f32,
        found: &mut impl FnMut(IVec2, &mut f32),
    ) {
        let Some(level) = level.checked_sub(1) else { return found(block, limit) };
        let quarters = QUARTERS.map(|step| 2 * block + step);
        let ranges = quarters.map(|quarter| self.range(level, quarter).map(|y| y - self.middle.y));
        let corner = |block: IVec2| -> Vec2 {
            ((block << level).min(self.cells).as_vec2() - 0.5 * self.cells.as_vec2()) * self.cell_size
        };
        let [low, high] = [0, 1].map(|side| {
            let corners = quarters.map(|quarter| corner(quarter + side));
            [corners.map(|c| c.x), ranges.map(|range| range[side as usize]), corners.map(|c| c.y)].map(Vec4::from)
        });
        nearest_first(probe.distances(&Boxes { low, high }).to_array(), limit, |lane, limit| {
            self.descend(level, quarters[lane], probe, limit, found);
        });
    }
}
