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
/// Vertices and triangles in colliders. A mesh counts once for each scale that it has, and each gathering of nodes.
pub const COLLIDER_ELEMENTS: u64 = 1 << 24;
/// Different triangle meshes on dynamic bodies. Cutting one into hulls can take a second.
pub const DYNAMIC_MESHES: usize = 256;
/// Convex parts of colliders, and joints.
pub const PIECES: usize = 1 << 20;
/// The limits and drives of one joint.
pub const JOINT_RULES: usize = 32;
/// Different collision filters in use. Each pair of them is compared.
pub const FILTERS: usize = 1024;
/// The keys of a baked animation: its frames times the nodes that move. Each is 7 numbers.
pub const KEYS: u64 = 1 << 24;
