//! Handles: a slot, and a generation that tells its successive users apart.

macro_rules! handles {
    ($($(#[$meta:meta])* $name:ident $noun:literal)*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name {
            pub(crate) slot: u32,
            pub(crate) generation: u32,
        }

        impl $name {
            /// A number to keep in a file of your own. It names the same thing in a restored
            /// [`Snapshot`](crate::Snapshot), in every release.
            pub fn to_bits(self) -> u64 {
                u64::from(self.generation) << 32 | u64::from(self.slot)
            }

            /// The reverse of [`to_bits`](Self::to_bits). Any number is safe: one that names nothing gives a stale handle.
            pub fn from_bits(bits: u64) -> Self {
                Self { slot: bits as u32, generation: (bits >> 32) as u32 }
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
    /// Names a body in a [`World`](crate::World). Once the body is removed the handle is stale, also if its slot is reused.
    ///
    /// It holds in its own world and in copies of that. In any other world it may name another body.
    BodyHandle "body"
    /// Names a joint in a [`World`](crate::World). Once the joint or either of its bodies is removed, the handle is stale.
    JointHandle "joint"
    /// Names a rig in a set of [`Springs`](crate::spring::Springs) and in its copies. Once the rig is removed the handle is stale.
    RigHandle "rig"
}

impl BodyHandle {
    /// A small index that the body keeps for life, and that a later body may reuse.
    pub fn slot(self) -> u32 {
        self.slot
    }
}
