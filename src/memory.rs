//! Growth and accounting for the vectors that a step keeps.

/// The bytes that a vector holds.
pub fn bytes_of<T>(vector: &Vec<T>) -> u64 {
    (vector.capacity() * size_of::<T>()) as u64
}

/// Makes room for this many items in all. It adds an eighth to the room that there was, where `Vec` would double it.
pub fn reserve_for<T>(vector: &mut Vec<T>, len: usize) {
    if len > vector.capacity() {
        vector.reserve_exact(len.max(vector.capacity() + vector.capacity() / 8) - vector.len());
    }
}

/// Sets a vector's length, with that much room.
pub fn fit_with<T: Clone>(vector: &mut Vec<T>, len: usize, filler: T) {
    reserve_for(vector, len);
    vector.resize(len, filler);
}
