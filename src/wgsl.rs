//! Declares records and constants once, for both Rust and WGSL.

/// Declares constants, and a function `wgsl` that returns their WGSL declarations.
macro_rules! constants {
    ($($(#[$meta:meta])* $name:ident: $type:ty = $value:expr;)*) => {
        $($(#[$meta])* pub const $name: $type = $value;)*

        #[cfg(feature = "gpu")]
        pub fn wgsl() -> String {
            use $crate::wgsl::WgslType;
            [$(format!("const {}: {} = {:?};\n", stringify!($name), <$type>::WGSL, $name)),*].concat().replace("Vec3(", "vec3f(")
        }
    };
}
pub(crate) use constants;

/// Declares plain records, each with a WGSL struct of the same layout.
macro_rules! record {
    ($($(#[$meta:meta])* $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$meta])*
        #[repr(C)]
        #[derive(Debug, Clone, Copy, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
        pub struct $name { $($(#[$field_meta])* pub $field: $type,)* }

        #[cfg(feature = "gpu")]
        impl $crate::wgsl::WgslType for $name {
            const WGSL: &'static str = stringify!($name);
        }

        #[cfg(feature = "gpu")]
        impl $name {
            pub const LAYOUT: $crate::wgsl::Layout = $crate::wgsl::Layout {
                name: stringify!($name),
                size: size_of::<$name>(),
                fields: &[$((stringify!($field), <$type as $crate::wgsl::WgslType>::WGSL, std::mem::offset_of!($name, $field)),)*],
            };
        }
    )*};
}
pub(crate) use record;

#[cfg(feature = "gpu")]
macro_rules! layouts {
    ($($record:ident)*) => { &[$($record::LAYOUT),*] };
}
#[cfg(feature = "gpu")]
pub(crate) use layouts;

/// A record's size in bytes, and each field's name, WGSL type and offset.
#[cfg(feature = "gpu")]
#[derive(Clone, Copy)]
pub struct Layout {
    pub name: &'static str,
    pub size: usize,
    pub fields: &'static [(&'static str, &'static str, usize)],
}

/// A type that a record's field or a constant may have.
#[cfg(feature = "gpu")]
pub trait WgslType {
    const WGSL: &'static str;
}

macro_rules! wgsl_types {
    ($($type:ty => $wgsl:literal,)*) => {$(
        #[cfg(feature = "gpu")]
        impl WgslType for $type {
            const WGSL: &'static str = $wgsl;
        }
    )*};
}

wgsl_types! {
    u32 => "u32",
    f32 => "f32",
    glam::UVec2 => "vec2u",
    glam::UVec3 => "vec3u",
    glam::UVec4 => "vec4u",
    [glam::UVec4; 2] => "array<vec4u, 2>",
    glam::IVec4 => "vec4i",
    glam::Vec2 => "vec2f",
    glam::Vec3 => "vec3f",
    glam::Vec4 => "vec4f",
    glam::Quat => "vec4f",
    [glam::Vec4; 2] => "array<vec4f, 2>",
    [glam::Vec4; 3] => "array<vec4f, 3>",
    [glam::Vec4; 8] => "array<vec4f, 8>",
    [glam::Vec4; 4] => "array<vec4f, 4>",
}
