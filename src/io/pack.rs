//! Writes a document as one GLB file. New items are appended to their lists, so existing indices stay valid.

use super::container::{BINARY, CHUNK_HEADER, HEADER, JSON, MAGIC, VERSION};
use super::files::{BASE64, data_of};
use super::report::quoted;
use super::{Document, Transform, Warning, accessor, limits, meshopt};
use crate::Result;
use base64::Engine;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::{io, path::Path};

const ANIMATION: &str = "Simulation";
/// For each image format: the offset of its signature, the signature, and its MIME type.
const IMAGES: [(usize, &[u8], &str); 6] = [
    (0, b"\x89PNG", "image/png"),
    (0, b"\xff\xd8\xff", "image/jpeg"),
    (8, b"WEBP", "image/webp"),
    (4, b"ftypavif", "image/avif"),
    (0, b"\xabKTX 20", "image/ktx2"),
    (0, b"DDS ", "image/vnd-ms.dds"),
];

pub struct Packer<'a> {
    document: &'a Document,
    json: Value,
    /// The first buffer, which becomes the binary chunk.
    binary: Vec<u8>,
    pub warnings: Vec<Warning>,
}

impl<'a> Packer<'a> {
    /// Embeds the document's buffers and images, so that the file is self-contained. `path` is where it will go.
    pub fn new(document: &'a Document, path: &Path) -> Result<Self> {
        let (binary, root) = (document.buffers.first().cloned().unwrap_or_default(), document.root());
        let mut packer = Self { document, json: document.json.clone(), binary, warnings: Vec::new() };
        for (index, bytes) in document.buffers.iter().enumerate() {
            let buffer = &mut packer.json["buffers"][index];
            let is_unread = meshopt::is_fallback(&root.get("buffers")?.at(index))?;
            if index == 0 {
                remove(buffer, "uri");
            } else if !is_unread && buffer["uri"].as_str().and_then(data_of).is_none() {
                buffer["uri"] = format!("data:application/octet-stream;base64,{}", BASE64.encode(bytes)).into();
            }
        }
        for index in 0..root.get("images")?.count()? {
            packer.embed_image(index)?;
        }
        if !document.files.is_beside(path) {
            for uri in super::files::uris(&packer.json) {
                let message = format_args!("{} is not embedded, and is not beside the baked file", quoted(uri));
                packer.warnings.push(root.warning(message));
            }
        }
        Ok(packer)
    }

    fn embed_image(&mut self, index: usize) -> Result<()> {
        let place = self.document.root().get("images")?.at(index);
        let is_inline = self.json["images"][index]["uri"].as_str().is_none_or(|uri| data_of(uri).is_some());
        if place.has("bufferView") || is_inline {
            return Ok(());
        }
        let bytes = match self.document.image(index) {
            Ok(bytes) => bytes,
            Err(crate::Error::File { message, .. }) => {
                self.warnings.push(place.warning(message));
                return Ok(());
            }
            Err(other) => return Err(other),
        };
        let format = IMAGES.iter().find(|(at, magic, _)| bytes.get(*at..).is_some_and(|rest| rest.starts_with(magic)));
        let Some(&(.., kind)) = format else { return Ok(()) };
        let (size, max) = ((self.binary.len() + bytes.len()) as u64, limits::BYTES);
        place.fail_if(size > max, format_args!("with its images, the file passes the limit of {max} bytes"))?;
        let (view, image) = (self.view(&bytes), &mut self.json["images"][index]);
        remove(image, "uri");
        (image["bufferView"], image["mimeType"]) = (view.into(), kind.into());
        Ok(())
    }

    /// Appends to a top-level array, whose type was checked on opening, and returns the item's index.
    fn push(&mut self, list: &str, item: Value) -> usize {
        let mut items = if let Value::Array(items) = self.json[list].take() { items } else { Vec::new() };
        let index = items.len();
        items.push(item);
        self.json[list] = items.into();
        index
    }

    fn view(&mut self, bytes: &[u8]) -> usize {
        let start = self.binary.len().next_multiple_of(4);
        self.binary.resize(start, 0);
        self.binary.extend(bytes);
        if self.json["buffers"].get(0).is_none() {
            self.push("buffers", json!({}));
        }
        self.json["buffers"][0]["byteLength"] = self.binary.len().into();
        self.push("bufferViews", json!({"buffer": 0, "byteOffset": start, "byteLength": bytes.len()}))
    }

    fn accessor<const N: usize>(&mut self, elements: impl ExactSizeIterator<Item = [f32; N]>) -> usize {
        let (count, kind) = (elements.len(), accessor::type_name(N));
        let view = self.view(&elements.flatten().flat_map(f32::to_le_bytes).collect::<Vec<_>>());
        let accessor = json!({"bufferView": view, "componentType": accessor::FLOAT, "count": count, "type": kind});
        self.push("accessors", accessor)
    }

    /// Adds an animation from each node's track of local transforms, whose keys are `interval` seconds apart.
    pub fn animate(&mut self, tracks: &BTreeMap<usize, Vec<Transform>>, interval: f32) -> Result<()> {
        let Some(frames) = tracks.values().next().map(Vec::len) else {
            self.warnings.push(self.document.root().warning("nothing moved, so no animation is added"));
            return Ok(());
        };
        let input = self.accessor((0..frames).map(|frame| [frame as f32 * interval]));
        self.json["accessors"][input]["min"] = json!([0.0]);
        self.json["accessors"][input]["max"] = json!([(frames - 1) as f32 * interval]);
        let (mut samplers, mut channels) = (Vec::new(), Vec::new());
        for (&node, track) in tracks {
            let rest = self.document.nodes()[node].local;
            let mut outputs = vec![
                ("translation", self.accessor(track.iter().map(|key| key.translation.to_array()))),
                ("rotation", self.accessor(track.iter().map(|key| key.rotation.to_array()))),
            ];
            if track.iter().any(|key| key.scale != rest.scale) {
                outputs.push(("scale", self.accessor(track.iter().map(|key| key.scale.to_array()))));
            }
            for (path, output) in outputs {
                channels.push(json!({"sampler": samplers.len(), "target": {"node": node, "path": path}}));
                samplers.push(json!({"input": input, "output": output, "interpolation": "LINEAR"}));
            }
            // The format forbids a matrix on an animated node.
            let json = &mut self.json["nodes"][node];
            if remove(json, "matrix") {
                json["translation"] = json!(rest.translation.to_array());
                json["rotation"] = json!(rest.rotation.to_array());
                json["scale"] = json!(rest.scale.to_array());
            }
        }
        let is_free = |name: &String| self.document.animations().iter().all(|animation| animation.name() != Some(name));
        let name = [ANIMATION.into()].into_iter().chain((2_u64..).map(|n| format!("{ANIMATION} {n}"))).find(is_free);
        self.push("animations", json!({"name": name, "channels": channels, "samplers": samplers}));
        Ok(())
    }

    pub fn write(&self, mut write: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let text = serde_json::to_vec(&self.json)?;
        let mut chunks = vec![(JSON, &text, b' ')];
        chunks.extend((!self.binary.is_empty()).then_some((BINARY, &self.binary, 0)));
        chunks.extend(self.document.chunks.iter().map(|(kind, data)| (*kind, data, 0)));
        let body: usize = chunks.iter().map(|chunk| CHUNK_HEADER + chunk.1.len().next_multiple_of(4)).sum();
        let length = u32::try_from(HEADER + body).map_err(|_| io::Error::other("a GLB file cannot be over 4 GiB"))?;
        write([MAGIC, VERSION.to_le_bytes(), length.to_le_bytes()].as_flattened())?;
        for (kind, data, padding) in chunks {
            let padded = data.len().next_multiple_of(4);
            write([(padded as u32).to_le_bytes(), kind].as_flattened())?;
            write(data)?;
            write(&[padding; 3][..padded - data.len()])?;
        }
        Ok(())
    }
}

/// Removes a field, keeping the order of the others. Returns whether it was there.
fn remove(object: &mut Value, key: &str) -> bool {
    object.as_object_mut().and_then(|fields| fields.shift_remove(key)).is_some()
}
