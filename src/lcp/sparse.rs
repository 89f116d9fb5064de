//! A sparse matrix in compressed sparse row (CSR) form.

#[derive(Debug, Clone)]
pub(super) struct Sparse {
    starts: Vec<usize>,
    /// Column and value, in order of column within each row.
    entries: Vec<(usize, f64)>,
}

impl Sparse {
    /// Builds the matrix from `(row, column, value)` triplets, summing duplicates.
    pub fn new(rows: usize, mut triplets: Vec<(usize, usize, f64)>) -> Self {
        triplets.sort_by_key(|&(row, column, _)| (row, column));
        let (mut starts, mut entries) = (vec![0; rows + 1], Vec::new());
        for place in triplets.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            starts[place[0].0 + 1] += 1;
            entries.push((place[0].1, place.iter().map(|triplet| triplet.2).sum()));
        }
        (0..rows).for_each(|row| starts[row + 1] += starts[row]);
        Self { starts, entries }
    }

    pub fn row(&self, row: usize) -> &[(usize, f64)] {
        &self.entries[self.starts[row]..self.starts[row + 1]]
    }

    pub fn triplets(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        (0..self.starts.len() - 1)
            .flat_map(|row| self.row(row).iter().map(move |&(column, value)| (row, column, value)))
    }

    pub fn entry(&self, row: usize, column: usize) -> f64 {
        let entries = self.row(row);
        // A full row needs no search.
        if let Some(entry) = entries.get(column).filter(|entry| entry.0 == column) {
            return entry.1;
        }
        entries.binary_search_by_key(&column, |entry| entry.0).map_or(0.0, |found| entries[found].1)
    }

    #[inline]
    pub fn dot(&self, row: usize, x: &[f64]) -> f64 {
        self.row(row).iter().map(|&(column, value)| value * x[column]).sum()
    }

    /// For each column, its product with `y`, and the sum of the absolute values of that product's terms.
    pub fn transposed_product(&self, y: &[f64]) -> Vec<(f64, f64)> {
        let mut sums = vec![(0.0, 0.0); y.len()];
        for (row, column, value) in self.triplets() {
            sums[column].0 += value * y[row];
            sums[column].1 += (value * y[row]).abs();
        }
        sums
    }
}
