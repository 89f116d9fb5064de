//! The records and constants that both back ends share, and the host's side of the state.

pub mod constants;
pub mod constraints;
pub mod drawn;
mod edit;
pub mod geometry;
mod model;
mod records;
pub mod slots;

pub use constraints::*;
pub use edit::{Edit, Push, limit};
pub use model::{Changes, FeatureCounts, Model};
pub use records::*;

/// Declares a plain record, and the WGSL struct with the same layout.
macro_rules! record {
    ($(#[$meta:meta])* $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[repr(C)]
        #[derive(Debug, Clone, Copy, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
        pub struct $name { $($(#[$field_meta])* pub $field: $type,)* }

        #[cfg(feature = "gpu")]
        impl $crate::state::WgslType for $name {
            const WGSL: &'static str = stringify!($name);
        }

        #[cfg(feature = "gpu")]
        impl $crate::state::Record for $name {
            const FIELDS: &'static [(&'static str, &'static str, usize)] = &[$((
                stringify!($field),
                <$type as $crate::state::WgslType>::WGSL,
                std::mem::offset_of!($name, $field),
            ),)*];
        }
    };
}
pub(crate) use record;

/// A struct that shaders see too.
#[cfg(feature = "gpu")]
pub trait Record: WgslType {
    /// Each field's name, WGSL type and offset in bytes.
    const FIELDS: &'static [(&'static str, &'static str, usize)];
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
    glam::UVec4 => "vec4u",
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

/// How the bodies move, by slot. The back end owns this; the host changes it through an [`Edit`].
#[derive(Debug, Clone, Default)]
pub struct Motion {
    pub poses: Vec<Pose>,
    /// The poses as the last step began, for renderers.
    pub previous: Vec<Pose>,
    pub velocities: Vec<Velocity>,
    /// For the next step only, about the centre of mass.
    pub forces: Vec<Spatial>,
    pub sleep_tests: Vec<SleepTest>,
    /// By the slots of the joints and of the wheels. A slot may still hold what an earlier tenant left.
    pub joint_caches: Vec<JointCache>,
    pub wheel_contacts: Vec<WheelContact>,
    /// The steps that lie behind it.
    pub steps: u64,
}

impl Motion {
    /// `NONE` is the world.
    pub fn pose(&self, slot: u32) -> &Pose {
        self.poses.get(slot as usize).unwrap_or(&Pose::IDENTITY)
    }

    /// `NONE` is the world, which never is.
    pub fn is_disabled(&self, slot: u32) -> bool {
        self.velocities.get(slot as usize).is_some_and(Velocity::is_disabled)
    }

    pub fn state(&self, slot: u32) -> crate::BodyState {
        self.poses[slot as usize].with(&self.velocities[slot as usize])
    }
}

/// All that a back end carries from step to step, in a form that the other can take over.
#[derive(Debug, Clone, Default)]
pub struct Carried {
    pub motion: Motion,
    /// In the order of [`Manifold::key`], and then of their parts.
    pub manifolds: Vec<Manifold>,
    /// Those that the world has not taken yet.
    pub event_buffers: Vec<StepEvents>,
}

/// The notices of one step, in any order.
#[derive(Debug, Clone, Default)]
pub struct StepEvents {
    pub step: u64,
    /// The model's, as that step saw it.
    pub epoch: u64,
    pub raw_events: Vec<RawEvent>,
}

/// What a body pass does, and what it leaves for the constraints to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Publish {
    /// Moves nothing, and predicts the velocity after the first substep.
    FirstPrediction,
    /// Takes a substep, and predicts the velocity after the next.
    Prediction,
    /// Takes the last substep, and publishes the velocity itself.
    Velocity,
    /// Adds the pushes alone, in no time, and publishes the velocity.
    Impulse,
}

/// The bytes that a vector holds.
pub fn bytes_of<T>(vector: &Vec<T>) -> u64 {
    (vector.capacity() * size_of::<T>()) as u64
}

/// FNV-1a. The standard library's hashers may change between releases.
pub fn hash(words: impl Iterator<Item = u32>) -> u64 {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    words.flat_map(u32::to_le_bytes).fold(0xcbf2_9ce4_8422_2325, mix)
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
