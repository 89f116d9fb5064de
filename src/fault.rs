//! Faults: the reasons for which a step disables a body.

use crate::wgsl::constants;

constants! {
    /// The fault codes that the back ends use.
    NOT_FINITE: u32 = 1;
    OUT_OF_RANGE: u32 = 2;
    /// A linear or angular speed above this means that the solve blew up, as it can between sizes a million times
    /// apart. A joint stretched across the whole coordinate range needs a twentieth of this in the shortest substep.
    BLOWUP_SPEED: f32 = 1e15;
}

/// Why a body is disabled. A disabled body stays at its last pose and collides with nothing, until you
/// [set its position](crate::World::set_position).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// The solver blew up, as it can between bodies whose sizes are a million times apart.
    NotFinite,
    /// The body would have gone further than 1,000 km from the origin along some axis.
    OutOfRange,
}

impl Fault {
    /// Decodes a fault code. Zero means no fault.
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
