//! Size limits on a file. Each is checked before the memory for it is allocated.

/// Bytes of a file with its buffers. The limit applies again to the buffer in which baking embeds the images.
pub const BYTES: u64 = 1 << 30;
/// Bytes of the buffer views that meshopt has compressed, once they are decoded.
pub const DECODED_BYTES: u64 = 1 << 29;
/// JSON values, counted by their commas and brackets. Each takes about 100 bytes once it is parsed.
pub const JSON_VALUES: usize = 1 << 23;
/// Nodes in a file.
pub const NODES: usize = 1 << 18;
/// The depth of the node hierarchy. Nothing here recurses, but the programs that read a baked file may.
pub const DEPTH: usize = 4096;
/// The total of numbers decoded from accessors or derived from them. Each takes 4 bytes.
pub const NUMBERS: u64 = 1 << 27;
/// Elements of an accessor with no buffer view, whose count the file's size does not bound.
pub const UNBACKED_ELEMENTS: usize = 1 << 22;
/// Vertices and triangles in colliders. A mesh counts once per scale, and once per node subtree that includes it.
pub const COLLIDER_ELEMENTS: u64 = 1 << 24;
/// Distinct triangle meshes on dynamic bodies. The convex decomposition of one can take a second.
pub const DYNAMIC_MESHES: usize = 256;
/// Convex parts of colliders, plus joints.
pub const PIECES: usize = 1 << 20;
/// The limits and drives of one joint.
pub const JOINT_RULES: usize = 32;
/// Distinct collision filters in use. Every pair of them is compared.
pub const FILTERS: usize = 1024;
/// The keys of a baked animation: its frames times its moving nodes. Each key is 7 numbers.
pub const KEYS: u64 = 1 << 24;
