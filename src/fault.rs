//! Why a body is disabled.

use crate::wgsl::constants;

constants! {
    /// The causes of a fault, as the back ends know them.
    NOT_FINITE: u32 = 1;
    OUT_OF_RANGE: u32 = 2;
    /// A speed or a spin over this comes from a solve that has blown up, as between sizes a million times apart. A joint
    /// that is pulled across the whole range in the shortest substep asks for a twentieth of it.
    BLOWUP_SPEED: f32 = 1e15;
}

/// Why a body is disabled. It then stays where it last was, and nothing meets it, until you
/// [set its position](crate::World::set_position).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// Its solve blew up, as it can between sizes a million times apart.
    NotFinite,
    /// It would have gone further than 1,000 km from the origin along some axis.
    OutOfRange,
}

impl Fault {
    /// From the number that the back ends know it by.
    pub(crate) fn of(cause: u32) -> Option<Self> {
        match cause {
            NOT_FINITE => Some(Self::NotFinite),
            OUT_OF_RANGE => Some(Self::OutOfRange),
            _ => None,
        }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::NotFinite => "its motion was no longer finite",
            Self::OutOfRange => "it left the range of coordinates",
        })
    }
}
