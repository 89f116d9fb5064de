//! Errors and warnings, which name a file and a place in it.

use crate::Error;
use crate::error::printable;
use std::fmt::{self, Display};

/// Something in a file that is left out, or is not simulated just as the file says.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// The file's name.
    pub file: String,
    /// A JSON pointer, such as `/nodes/3/mesh`. Empty for the file as a whole.
    pub place: String,
    /// What it is, and what is done instead.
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

pub(crate) fn error(file: &str, place: &str, message: impl Display) -> Error {
    Error::file(file, place, message)
}

/// Text from a file, in quotes, and cut short if it is long.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 120;
    let end = text.floor_char_boundary(LONGEST);
    format!("\"{}{}\"", &text[..end], if end < text.len() { "..." } else { "" })
}
