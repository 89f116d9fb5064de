//! Generational handles: a slot index, and a generation that tells the slot's successive occupants apart.

use std::sync::atomic::{AtomicU32, Ordering};

/// The world or set of springs that a handle is from. Copies have that of their original.
///
/// The default is unknown, and fits any. What is restored from a snapshot has it, since another process may have saved that.
/// All origins compare alike, so that two runs with the same calls still get equal handles.
#[derive(Debug, Clone, Copy, Default, Eq)]
pub(crate) struct Origin(u32);

impl Origin {
    pub fn unique() -> Self {
        static LAST: AtomicU32 = AtomicU32::new(0);
        Self(LAST.fetch_add(1, Ordering::Relaxed).wrapping_add(1))
    }

    pub fn fits(self, other: Self) -> bool {
        self.0 == other.0 || self.0.min(other.0) == 0
    }
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl PartialOrd for Origin {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Origin {
    fn cmp(&self, _: &Self) -> std::cmp::Ordering {
        std::cmp::Ordering::Equal
    }
}

impl std::hash::Hash for Origin {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

macro_rules! handles {
    ($($(#[$meta:meta])* $name:ident $noun:literal)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name {
            pub(crate) slot: u32,
            pub(crate) generation: u32,
            pub(crate) origin: Origin,
        }

        impl $name {
            /// The handle as a number, for your own files. It identifies the same object in a restored
            /// [`Snapshot`](crate::Snapshot), in every release.
            pub fn to_bits(self) -> u64 {
                u64::from(self.generation) << 32 | u64::from(self.slot)
            }

            /// The inverse of [`to_bits`](Self::to_bits). Any number is safe: an unknown one gives a stale handle. The
            /// number does not say which world it is from, so every world accepts the result.
            pub fn from_bits(bits: u64) -> Self {
                Self { slot: bits as u32, generation: (bits >> 32) as u32, origin: Origin::default() }
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).field("slot", &self.slot).field("generation", &self.generation).finish()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{} {} (generation {})", $noun, self.slot, self.generation)
            }
        }
    )*};
}

handles! {
    /// Identifies a body in a [`World`](crate::World). Removing the body makes it stale, even if the slot is reused.
    ///
    /// A handle is valid in its own world and in copies of that world. Any other world refuses it, even if it is equal
    /// to one of that world's. Only a world from a [`Snapshot`](crate::Snapshot) cannot tell: it accepts the handles of every
    /// world, and every world accepts its handles.
    #[doc(alias("BodyId", "RigidBodyHandle"))]
    BodyHandle "body"
    /// Identifies a joint in a [`World`](crate::World). It is stale once the joint or one of its bodies is removed.
    JointHandle "joint"
    /// Identifies a rig in a [`Springs`](crate::spring::Springs) and its copies. It goes stale when the rig is removed.
    RigHandle "rig"
}

impl BodyHandle {
    /// A small index that stays the same until the body is removed. A later body may reuse it.
    pub fn slot(self) -> u32 {
        self.slot
    }
}

/// Identifies one of a body's colliders, however the others change. It is stale once it or its body is removed.
#[doc(alias("ShapeId", "FixtureId"))]
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ColliderHandle {
    pub(crate) body: BodyHandle,
    /// The number of colliders that the body was given before this one.
    pub(crate) id: u32,
}

impl ColliderHandle {
    /// The collider's body.
    pub fn body(self) -> BodyHandle {
        self.body
    }

    /// The handle as a number, as with [`BodyHandle::to_bits`].
    pub fn to_bits(self) -> u128 {
        u128::from(self.id) << 64 | u128::from(self.body.to_bits())
    }

    /// The inverse of [`to_bits`](Self::to_bits). Any number is safe: an unknown one gives a stale handle.
    pub fn from_bits(bits: u128) -> Self {
        Self { body: BodyHandle::from_bits(bits as u64), id: u32::try_from(bits >> 64).unwrap_or(u32::MAX) }
    }
}

impl std::fmt::Display for ColliderHandle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "collider {} of {}", self.id, self.body)
    }
}
