//! Resolves URIs: data URIs, and the external files that the document is allowed to read.

use super::json::Json;
use super::report::quoted;
use super::{Options, limits};
use crate::Result;
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

pub const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

#[derive(Debug, Clone)]
pub struct Files {
    /// The document's own path, unless it was read from memory.
    pub own: Option<PathBuf>,
    folder: Option<PathBuf>,
    allow_outside: bool,
}

impl Files {
    pub fn new(own: Option<&Path>, options: &Options) -> Self {
        // Make the paths absolute, as images are read later, perhaps from another working directory.
        let absolute = |path: &Path| std::path::absolute(Path::new(".").join(path)).ok();
        let own = own.and_then(absolute);
        let folder = options.folder.as_deref().and_then(absolute).or_else(|| Some(own.as_ref()?.parent()?.into()));
        Self { own, folder, allow_outside: options.allow_outside }
    }

    /// The bytes that a URI refers to. At most `wanted` bytes are read from a file.
    pub fn read(&self, uri: &Json<'_>, wanted: Option<u64>) -> Result<Vec<u8>> {
        let text = uri.text()?;
        if let Some(data) = data_of(text) {
            return decode(data).map_err(|cause| uri.error(format_args!("the data URI is broken: {cause}")));
        }
        let read = self.locate(text).and_then(|path| read_file(&path, wanted));
        read.map_err(|cause| uri.error(format_args!("cannot read {}: {cause}", quoted(text))))
    }

    /// Every path that a URI may refer to, whether reading it is allowed or not.
    pub fn candidates(&self, uri: &str) -> Vec<PathBuf> {
        let folder = self.folder.as_ref().filter(|_| data_of(uri).is_none());
        folder.map_or_else(Vec::new, |folder| spellings(uri).map(|path| folder.join(path)).collect())
    }

    /// Whether `path` is in the document's folder, so that relative URIs would resolve to the same files.
    pub fn is_beside(&self, path: &Path) -> bool {
        let real = |folder: &Path| fs::canonicalize(Path::new(".").join(folder)).ok();
        self.folder.as_deref().and_then(real).is_some_and(|own| Some(own) == path.parent().and_then(real))
    }

    fn locate(&self, uri: &str) -> io::Result<PathBuf> {
        let no_folder = "the file came as bytes, and `Options::folder` does not say where its other files are";
        let folder = self.folder.as_ref().ok_or_else(|| io::Error::other(no_folder))?;
        let message = "it is outside the file's own folder; allow that with --allow-outside (`Options::allow_outside`)";
        let outside = || io::Error::other(message);
        let scheme = scheme_of(uri);
        // A one-letter scheme is a Windows drive.
        if scheme.is_some_and(|scheme| scheme.len() > 1 && !scheme.eq_ignore_ascii_case("file")) {
            return Err(io::Error::other("only files and data URIs are read"));
        }
        let mut failure = io::ErrorKind::NotFound.into();
        for path in spellings(uri) {
            // Check the path's text first, so that an error does not reveal which files exist outside the folder.
            if !self.allow_outside && (scheme.is_some() || escapes(&path)) {
                return Err(outside());
            }
            match fs::canonicalize(folder.join(path)) {
                Ok(real) if self.allow_outside || real.starts_with(fs::canonicalize(folder)?) => return Ok(real),
                Ok(_) => return Err(outside()),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }
}

/// Reads a regular file, or its first `wanted` bytes. Opening a pipe or a device could block for ever.
pub fn read_file(path: &Path, wanted: Option<u64>) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let length = metadata.len().min(wanted.unwrap_or(u64::MAX));
    if length > limits::BYTES {
        return Err(io::Error::other(format!("it has {length} bytes, over the limit of {}", limits::BYTES)));
    }
    let mut bytes = Vec::with_capacity(length as usize);
    File::open(path)?.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Every `uri` that names a file, also in extensions that are not read.
pub fn uris(json: &Value) -> Vec<&str> {
    let (mut stack, mut found) = (vec![json], Vec::new());
    while let Some(value) = stack.pop() {
        found.extend(value["uri"].as_str().filter(|uri| data_of(uri).is_none()));
        stack.extend(value.as_array().into_iter().flatten());
        stack.extend(value.as_object().into_iter().flat_map(|fields| fields.values()));
    }
    found
}

/// What follows the scheme of a data URI.
pub fn data_of(uri: &str) -> Option<&str> {
    after(uri, "data:")
}

fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

fn decode(data: &str) -> Result<Vec<u8>, String> {
    let (header, body) = data.split_once(',').ok_or("it has no comma")?;
    let mut bytes: Vec<u8> = percent_decode_str(body).collect();
    if !header.to_ascii_lowercase().ends_with(";base64") {
        return Ok(bytes);
    }
    bytes.retain(|byte| !byte.is_ascii_whitespace());
    BASE64.decode(bytes).map_err(|error| error.to_string())
}

fn scheme_of(uri: &str) -> Option<&str> {
    let is_scheme = |name: &&str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    uri.split_once(':').map(|(name, _)| name).filter(is_scheme)
}

/// The paths to try for a URI: percent-decoded as glTF requires, then verbatim, since many exporters do not encode.
fn spellings(uri: &str) -> impl Iterator<Item = PathBuf> {
    let local = if cfg!(windows) { "file:///" } else { "file://" };
    let uri = after(uri, local).unwrap_or(uri);
    let decoded = percent_decode_str(uri).decode_utf8().ok().filter(|decoded| decoded != uri);
    decoded.into_iter().chain([uri.into()]).map(|path| path.replace('\\', "/").into())
}

fn escapes(path: &Path) -> bool {
    let depth = path.components().try_fold(0_usize, |depth, component| match component {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    });
    depth.is_none()
}
