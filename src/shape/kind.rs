//! The tag of each shape, and the classes that code branches on. The order of the tags means nothing.

use crate::wgsl::constants;

constants! {
    /// A sphere is a point with a radius, and a capsule a segment along Y with one.
    SPHERE: u32 = 0;
    CAPSULE: u32 = 1;
    CUBOID: u32 = 2;
    CYLINDER: u32 = 3;
    CONE: u32 = 4;
    HULL: u32 = 5;
    PLANE: u32 = 6;
    HEIGHTFIELD: u32 = 7;
    MESH: u32 = 8;
    /// One triangle of a heightfield or a mesh.
    TRIANGLE: u32 = 9;
    /// The half extent of a plane's AABB, m: large enough to cover every allowed coordinate.
    PLANE_REACH: f32 = 4.0 * crate::limits::MAX_COORDINATE;
    /// The most corners of a hull face or round cap that clipping uses. The GPU packs a face's indices into two words.
    FACE_CORNERS: u32 = 8;
    /// The material mark of a heightfield triangle that is cut out: the largest value of its byte.
    HOLE: u32 = 255;
}

/// Declares each class in Rust and in WGSL: a mask with a bit for each of its shapes, and a predicate on a tag.
macro_rules! classes {
    ($($(#[$meta:meta])* $predicate:ident, $mask:ident = $($shape:ident)|*;)*) => {
        $(
            pub const $mask: u32 = $(1 << $shape)|*;

            $(#[$meta])*
            pub const fn $predicate(shape: u32) -> bool {
                $mask >> shape & 1 != 0
            }
        )*

        #[cfg(feature = "gpu")]
        pub fn classes_wgsl() -> String {
            let declare = |(predicate, name, mask): (&str, &str, u32)| {
                let body = format!("return (({name} >> shape) & 1u) != 0u;");
                format!("const {name} = {mask}u;\nfn {predicate}(shape: u32) -> bool {{ {body} }}\n")
            };
            [$((stringify!($predicate), stringify!($mask), $mask)),*].map(declare).concat()
        }
    };
}

classes! {
    /// A point or a segment, with a radius.
    is_round, ROUND = SPHERE | CAPSULE;
    /// Pairs of these have closed-form routines. A plane is treated as a large box.
    is_primitive, PRIMITIVES = SPHERE | CAPSULE | CUBOID | PLANE;
    /// Known by its support function alone, so its pairs go through GJK.
    is_general_convex, GENERAL_CONVEX = CYLINDER | CONE | HULL;
    /// Convex and bounded. Any other shape is never dynamic, and is always side `a` of a pair.
    has_volume, VOLUMES = SPHERE | CAPSULE | CUBOID | CYLINDER | CONE | HULL;
    has_triangles, TRIANGULATED = HEIGHTFIELD | MESH | TRIANGLE;
    /// Rolls about its Y axis. The sphere, which rolls about any axis, is handled separately.
    is_roller, ROLLERS = CAPSULE | CYLINDER | CONE;
    has_rim, RIMMED = CYLINDER | CONE;
}
