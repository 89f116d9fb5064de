//! Warnings, which name a file and a location in it.

use crate::error::printable;
use std::fmt::{self, Display};

/// Something in a file that is ignored, or is not simulated exactly as the file says.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// The file's name.
    pub file: String,
    /// A JSON pointer, such as `/nodes/3/mesh`. Empty for the file as a whole.
    pub place: String,
    /// The problem, and what is done instead.
    pub message: String,
}

impl Warning {
    pub(crate) fn new(file: &str, place: &str, message: impl Display) -> Self {
        Self { file: printable(file), place: printable(place), message: printable(&message.to_string()) }
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, place, message } = self;
        write!(f, "{file}: {place}{}{message}", if place.is_empty() { "" } else { ": " })
    }
}

/// Quotes text from a file, truncating it if it is long.
pub(crate) fn quoted(text: &str) -> String {
    const MAX_BYTES: usize = 120;
    let end = text.floor_char_boundary(MAX_BYTES);
    format!("\"{}{}\"", &text[..end], if end < text.len() { "..." } else { "" })
}
