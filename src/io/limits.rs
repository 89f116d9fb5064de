//! The most that a file may hold. Each is checked before the memory for it is taken.

/// A file with its buffers, and again the images that baking embeds, in bytes.
pub const BYTES: u64 = 1 << 30;
/// JSON values, counted by their commas and brackets. Each takes about 100 bytes once it is parsed.
pub const JSON_VALUES: usize = 1 << 23;
/// Nodes.
pub const NODES: usize = 1 << 18;
/// Levels of nodes. Nothing here recurses, but the programs that read a baked file may.
pub const DEPTH: usize = 4096;
/// Numbers that are decoded from accessors or derived from them, in all. Each takes 4 bytes.
pub const NUMBERS: u64 = 1 << 27;
/// Elements of an accessor with no buffer view, whose count the file's size does not bound.
pub const UNBACKED_ELEMENTS: usize = 1 << 22;
