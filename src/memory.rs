//! Growth and accounting for the vectors that a step keeps.

/// The bytes that a vector has allocated.
pub fn bytes_of<T>(vector: &Vec<T>) -> u64 {
    (vector.capacity() * size_of::<T>()) as u64
}

/// Reserves capacity for `len` items in total. The capacity grows by at least an eighth, where `Vec` would double it.
pub fn reserve_for<T>(vector: &mut Vec<T>, len: usize) {
    if len > vector.capacity() {
        vector.reserve_exact(len.max(vector.capacity() + vector.capacity() / 8) - vector.len());
    }
}

/// Resizes a vector, growing it as [`reserve_for`] does.
pub fn fit_with<T: Clone>(vector: &mut Vec<T>, len: usize, filler: T) {
    reserve_for(vector, len);
    vector.resize(len, filler);
}

/// Shortens a vector to at most `len` items, and frees the rest of its memory.
pub fn cut<T>(vector: &mut Vec<T>, len: usize) {
    vector.truncate(len);
    vector.shrink_to_fit();
}
