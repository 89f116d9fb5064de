//! An opened glTF file.

use super::accessor::{Accessors, read_buffers, view_bytes};
use super::files::{Files, read_file};
use super::json::Json;
use super::mesh::MeshReader;
use super::report::quoted;
use super::{Animation, Mesh, Node, Options, Paint, Skin, Warning, container, instancing, limits, meshopt, node, skin};
use crate::{Error, Result};
use serde_json::Value;
use std::{borrow::Cow, fmt, path::Path};

/// Name prefixes of the extensions that a file may require: those that are read, and those that only affect its look or
/// sound. Old physics drafts pass here too, and get their own error when the physics is read.
const HARMLESS: &[&str] = &[
    "KHR_physics_rigid_bodies",
    "KHR_implicit_shapes",
    "KHR_collision_shapes",
    "KHR_rigid_bodies",
    "MSFT_rigid_bodies",
    "MSFT_collision_primitives",
    "OMI_",
    "VRM",
    "KHR_mesh_quantization",
    "KHR_draco_mesh_compression",
    "KHR_meshopt_compression",
    "EXT_meshopt_compression",
    "EXT_mesh_gpu_instancing",
    "KHR_materials_",
    "KHR_texture_",
    "KHR_lights_",
    "KHR_techniques_",
    "KHR_audio",
    "KHR_xmp",
    "KHR_node_",
    "KHR_animation_pointer",
    "EXT_materials_",
    "EXT_texture_",
    "EXT_lights_",
    "MSFT_texture_",
    "MSFT_packing_",
    "GODOT_single_root",
];

/// A `.gltf`, `.glb` or `.vrm` file with its buffers. Every index that it returns is in range, and every number finite.
///
/// ```
/// use tumble3d::io::{Document, Options};
/// # fn main() -> tumble3d::Result<()> {
/// let text = r#"{"asset": {"version": "2.0"}, "nodes": [{"name": "Lamp", "translation": [0, 2, 0]}]}"#;
/// let document = Document::from_bytes("lamp.gltf", text.as_bytes(), &Options::default())?;
/// assert_eq!(document.nodes()[0].world.w_axis.y, 2.0);
/// # Ok(()) }
/// ```
pub struct Document {
    name: String,
    pub(super) json: Value,
    pub(super) files: Files,
    pub(super) buffers: Vec<Vec<u8>>,
    /// The chunks of a GLB file that the format does not define.
    pub(super) chunks: Vec<([u8; 4], Vec<u8>)>,
    nodes: Vec<Node>,
    order: Vec<usize>,
    meshes: Vec<Mesh>,
    skins: Vec<Skin>,
    animations: Vec<Animation>,
    warnings: Vec<Warning>,
}

impl Document {
    /// Reads a file and its buffers. The format is detected from the content.
    ///
    /// # Errors
    /// [`Error::File`], with the location of what is invalid or exceeds a limit.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let bytes =
            read_file(path, None).map_err(|cause| Error::file(&name, "", format!("cannot read it: {cause}")))?;
        Self::read(name, &bytes, Files::new(Some(path), options))
    }

    /// Reads a file from memory. `name` is for messages. External files can be read only from an [`Options::folder`].
    pub fn from_bytes(name: &str, bytes: &[u8], options: &Options) -> Result<Self> {
        if bytes.len() as u64 > limits::BYTES {
            return Err(Error::file(name, "", format_args!("it is over the limit of {} bytes", limits::BYTES)));
        }
        Self::read(name.into(), bytes, Files::new(None, options))
    }

    fn read(name: String, bytes: &[u8], files: Files) -> Result<Self> {
        let (json, chunks) = container::unpack(&name, bytes)?;
        let (binary, chunks): (Vec<_>, Vec<_>) = chunks.into_iter().partition(|chunk| chunk.0 == container::BINARY);
        let root = Json::root(&name, &json);
        check_header(&root)?;
        let mut warnings = Vec::new();
        let (mut nodes, order) = node::read_nodes(&root)?;
        let buffers = read_buffers(&root, binary.first().map(|chunk| chunk.1), &files, bytes.len() as u64)?;
        let decompressed = meshopt::decode_views(&root, &buffers)?;
        let mut accessors = Accessors::new(&root, &buffers, &decompressed)?;
        root.get("images")?.count()?;
        let paints = root.get("materials")?.each(|material| Paint::read(material, &root, &mut warnings))?;
        let mut meshes = MeshReader { accessors: &mut accessors, paints: &paints }.read_all(&root, &mut nodes)?;
        let skins = skin::read_skins(&root, &mut accessors, &nodes, &meshes)?;
        let animations =
            root.get("animations")?.each(|json| Animation::read(json, &mut accessors, nodes.len(), &mut warnings))?;
        instancing::expand(&root, &mut accessors, (&mut nodes, &mut meshes), &mut warnings)?;
        let chunks = chunks.into_iter().map(|(kind, data)| (kind, data.to_vec())).collect();
        Ok(Self { name, json, files, buffers, chunks, nodes, order, meshes, skins, animations, warnings })
    }

    /// Its path or name, as given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every node, by its index in the file.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The index of every node, each before its descendants.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// The index of the first node with this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.name.as_deref() == Some(name))
    }

    /// The file's meshes in order, and then those of the nodes that have morph weights or instances of their own.
    pub fn meshes(&self) -> &[Mesh] {
        &self.meshes
    }

    /// Its skins.
    pub fn skins(&self) -> &[Skin] {
        &self.skins
    }

    /// Its animations.
    pub fn animations(&self) -> &[Animation] {
        &self.animations
    }

    /// Warnings about what was ignored when it was opened.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// An encoded image, usually PNG or JPEG. Images are read only on demand, so a missing one fails nothing else.
    pub fn image(&self, index: usize) -> Result<Cow<'_, [u8]>> {
        let (root, image) = (self.root(), self.root().get("images")?.at(index));
        if !image.has("bufferView") {
            return self.files.read(&image.get("uri")?, None).map(Cow::Owned);
        }
        let view = image.get("bufferView")?.pick(&root.get("bufferViews")?, "buffer views")?;
        view_bytes(&view, &self.buffers).map(Cow::Borrowed)
    }

    /// Fails if `path` is this file or one that it refers to, by any name or link. Call it before writing there.
    pub fn check_output(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, uris) = (path.as_ref(), super::files::uris(&self.json).into_iter());
        let inputs = self.files.own.iter().cloned().chain(uris.flat_map(|uri| self.files.candidates(uri)));
        // The comparison opens both files, and a pipe must not be opened.
        let mut inputs = inputs.filter(|input| input.is_file());
        if path.is_file() && inputs.any(|input| same_file::is_same_file(input, path).unwrap_or(false)) {
            let message = format!("writing it would overwrite the input {}, or a file that it refers to", self.name);
            return Err(Error::file(&path.display().to_string(), "", message));
        }
        Ok(())
    }

    /// The root of its JSON. Extensions are reached from here or from [`node_json`](Self::node_json).
    pub(crate) fn root(&self) -> Json<'_> {
        Json::root(&self.name, &self.json)
    }

    pub(crate) fn node_json(&self, node: usize) -> Result<Json<'_>> {
        Ok(self.root().get("nodes")?.at(node))
    }

    /// A node and its descendants, parents first.
    pub(crate) fn subtree(&self, node: usize) -> &[usize] {
        &self.order[self.nodes[node].span.clone()]
    }

    /// Whether `lower` is a descendant of `upper`.
    pub(crate) fn is_below(&self, lower: usize, upper: usize) -> bool {
        lower != upper && self.nodes[upper].span.contains(&self.nodes[lower].span.start)
    }

    /// A node's name or index, for a message.
    pub(crate) fn label(&self, node: usize) -> String {
        format!("node {}", self.nodes[node].name.as_deref().map_or_else(|| node.to_string(), quoted))
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document").field("name", &self.name).field("nodes", &self.nodes.len()).finish_non_exhaustive()
    }
}

fn check_header(root: &Json<'_>) -> Result<()> {
    let version = root.get("asset")?.get("version")?;
    let is_two = version.text().map_or(version.uint() == Ok(2), |text| text.split('.').next() == Some("2"));
    if !is_two {
        return Err(version.expected("\"2.0\" in a glTF 2 file"));
    }
    root.get("extensionsRequired")?.each(|json| {
        let name = json.text()?;
        let message = format_args!("the file requires {}, which is not read; export it without", quoted(name));
        json.fail_if(!HARMLESS.iter().any(|prefix| name.starts_with(prefix)), message)
    })?;
    Ok(())
}
