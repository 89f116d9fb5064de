//! The records and constants of each kind of constraint.
//!
//! Contacts come and go by themselves, and welds are joints whose bodies are merged. The other kinds are *persistent*:
//! the host adds them, each in a slot with a record that only the host writes and a cache that only a step writes.

pub mod articulation;
pub mod contact;
pub mod gear;
pub mod joint;
pub mod path;
pub mod row;
pub mod weld;
pub mod wheel;

pub use {articulation::*, contact::*, gear::*, joint::*, path::*, row::*, weld::*, wheel::*};

use crate::memory::bytes_of;

/// Declares the persistent kinds, each as `field: Record, Cache`. Every other list of kinds must have this order.
macro_rules! kinds {
    ($($field:ident: $record:ident, $cache:ident;)*) => {
        #[cfg(feature = "gpu")]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum ConstraintKind { $($record),* }

        #[derive(Debug, Clone, Copy, Default, PartialEq)]
        pub struct ByKind<T> { $(pub $field: T),* }

        /// Each kind's records, by slot.
        #[derive(Debug, Clone, Default)]
        pub struct Records { $(pub $field: Vec<$record>),* }

        /// Each kind's caches, by slot. A slot may still hold the cache of an earlier generation.
        #[derive(Debug, Clone, Default)]
        pub struct Caches { $(pub $field: Vec<$cache>),* }

        impl Records {
            pub fn slots(&self) -> ByKind<u64> {
                ByKind { $($field: self.$field.len() as u64),* }
            }

            pub fn bytes(&self) -> u64 {
                0 $(+ bytes_of(&self.$field))*
            }
        }

        impl Caches {
            #[cfg(feature = "gpu")]
            pub fn slots(&self) -> ByKind<u64> {
                ByKind { $($field: self.$field.len() as u64),* }
            }

            /// Gives each slot a cache, and clears the stale parts of the caches whose records changed.
            pub fn take_edits(&mut self, records: &Records, changed: &ByKind<Vec<u32>>) {$(
                self.$field.resize(records.$field.len(), bytemuck::Zeroable::zeroed());
                for slot in changed.$field.iter().map(|&slot| slot as usize) {
                    self.$field[slot] = records.$field[slot].cache(self.$field.get(slot));
                }
            )*}

            pub fn bytes(&self) -> u64 {
                0 $(+ bytes_of(&self.$field))*
            }
        }

        impl<T> ByKind<T> {
            pub fn map<U>(self, f: impl Fn(T) -> U) -> ByKind<U> {
                ByKind { $($field: f(self.$field)),* }
            }

            pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
                [$(&mut self.$field),*].into_iter()
            }
        }

        /// The GPU back end uploads and downloads every kind as raw bytes.
        #[cfg(feature = "gpu")]
        impl ConstraintKind {
            pub const ALL: &[Self] = &[$(Self::$record),*];

            pub fn each<T>(f: impl Fn(Self) -> T) -> ByKind<T> {
                ByKind { $($field: f(Self::$record)),* }
            }

            pub fn of<T>(self, all: &ByKind<T>) -> &T {
                match self { $(Self::$record => &all.$field),* }
            }

            pub fn record(self, records: &Records, slot: u32) -> &[u8] {
                match self { $(Self::$record => bytemuck::bytes_of(&records.$field[slot as usize])),* }
            }

            pub fn caches(self, caches: &Caches) -> &[u8] {
                match self { $(Self::$record => bytemuck::cast_slice(&caches.$field)),* }
            }

            pub fn set_caches(self, caches: &mut Caches, bytes: &[u8]) {
                match self { $(Self::$record => caches.$field = bytemuck::pod_collect_to_vec(bytes)),* }
            }
        }
    };
}

kinds! {
    joints: Joint, JointCache;
    wheels: Wheel, WheelContact;
    gears: Gear, GearCache;
    paths: PathJoint, PathCache;
}
